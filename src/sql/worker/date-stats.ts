import { isDateLikeFieldName } from "../tables/column-name-hints.ts";
import type { SqlDateOrder, SqlValueSchema } from "../tables/row-schema.ts";
import { type ParsedDate, parseCompactDate, parseFormattedDate } from "./date-formats.ts";
import type { StagedRow } from "./staging-table.ts";
import { isEmptyDate, isExistingDay, parseTimestamp, UNKNOWN_ORDER_PREFIX } from "./timestamps.ts";

/** Parsing stops once this many more values have failed than succeeded, because the field then holds other text. */
const MAX_EXCESS_PARSE_FAILURES = 20;
/** A format in a field's description, such as `DD/MM/YYYY`. Captures its first letter. */
const DESCRIBED_FORMAT_PATTERN = /\b(?:(d)d?[-/.]?mm?|(m)m?[-/.]?dd?)[-/.]?yy/i;
const MIN_DATE_CHARS = "1/1/26".length;

/** Recognizes the dates and timestamps of one field, and collects the statistics that decide how to convert them. */
export class DateStats {
  /** The number of dates, excluding the markers for "no date". */
  dateCount = 0;
  /** The number of dates that are not in ISO or Microsoft format, and how many of those are only digits. */
  nonIsoCount = 0;
  digitsOnlyCount = 0;
  /** The number of timestamps with a UTC offset, with the offset zero, and at midnight with the offset zero. */
  zonedCount = 0;
  utcCount = 0;
  utcMidnightCount = 0;
  hasTimeOfDay = false;
  hasNonMidnightTime = false;
  /** The staging column with the ISO form of each non-ISO date, and "" for each marker. Unset if there is neither. */
  isoColumnIndex?: number;
  /** The first date whose meaning depends on the order of its numbers. */
  orderDependentSample?: string;
  #canBeDayFirst = true;
  #canBeMonthFirst = true;
  #canBeYearFirst = true;
  /** The distinct first and last numbers of the dates with a two-digit year. */
  readonly #firstNumbers = new Set<string>();
  readonly #lastNumbers = new Set<string>();
  #parseFailureCount = 0;
  /** Digits alone can be a date, because the field's name or schema denotes one. */
  readonly acceptsDigitsOnly: boolean;

  constructor(
    name: string,
    readonly declaredSchema: SqlValueSchema,
  ) {
    const { kind, dateOrder } = declaredSchema;
    this.acceptsDigitsOnly = kind === "date" || kind === "timestamp" || !!dateOrder || isDateLikeFieldName(name);
  }

  /** Records `text` if it is a date in ISO or Microsoft format, or a marker for "no date". Returns whether it is. */
  recordStandardDate(text: string, row: StagedRow): boolean {
    // These two characters rule out IRIs and most numbers without a regular expression.
    if (text[4] !== "-" && text[1] !== "D") return false;
    if (isEmptyDate(text)) return this.#stageIsoText("", row);
    return this.#recordTimestamp(text);
  }

  /** Records `text` if it is a date in another format, and stages its ISO form in `row`. Returns whether it is. */
  recordNonIsoDate(text: string, row: StagedRow, isNumber: boolean): boolean {
    if (isNumber && !this.acceptsDigitsOnly) return false;
    if (isNumber && /^0(0{7})?$/.test(text)) return this.#stageIsoText("", row);
    if (text.length < MIN_DATE_CHARS || this.#parseFailureCount > this.dateCount + MAX_EXCESS_PARSE_FAILURES)
      return false;
    const { dateOrder } = this.declaredSchema;
    const date = parseCompactDate(text, dateOrder) ?? parseFormattedDate(text, dateOrder);
    if (date && isEmptyDate(`${date.year}-${date.first}-${date.second}`)) return this.#stageIsoText("", row);
    if (!date || !this.#recordDate(date, text)) {
      this.#parseFailureCount++;
      return false;
    }
    this.nonIsoCount++;
    if (isNumber) this.digitsOnlyCount++;
    const { isOrderUnknown, year, first, second, time } = date;
    return this.#stageIsoText(`${isOrderUnknown ? UNKNOWN_ORDER_PREFIX : ""}${year}-${first}-${second}${time}`, row);
  }

  /** Returns the order that the values or the description prove, or `undefined` if none does or the values conflict. */
  getDateOrder(): SqlDateOrder | undefined {
    if (this.orderDependentSample === undefined) return "MDY";
    const { description = "", format = "" } = this.declaredSchema;
    const [, dayLetter, monthLetter] = DESCRIBED_FORMAT_PATTERN.exec(`${format} ${description}`) ?? [];
    if (dayLetter && this.#canBeDayFirst) return "DMY";
    if (monthLetter && this.#canBeMonthFirst) return "MDY";
    // A list has fewer distinct years than days, so `25/12/31, 26/01/15, 26/02/01` may start with the year.
    if (this.#canBeYearFirst && this.#firstNumbers.size < this.#lastNumbers.size) return undefined;
    if (this.#canBeDayFirst === this.#canBeMonthFirst) return undefined;
    return this.#canBeDayFirst ? "DMY" : "MDY";
  }

  /** Records `date`, which was parsed from `text`. Returns false if it does not exist in any possible order. */
  #recordDate({ year, first, second, time, isOrderUnknown, hasShortYear }: ParsedDate, text: string): boolean {
    const isMonthFirst = isExistingDay(year, first, second);
    const isDayFirst = isOrderUnknown && isExistingDay(year, second, first);
    const isoText = isMonthFirst ? `${year}-${first}-${second}${time}` : `${year}-${second}-${first}${time}`;
    if (!(isMonthFirst || isDayFirst) || !this.#recordTimestamp(isoText)) return false;
    if (!isOrderUnknown) return true;
    if (first !== second) this.orderDependentSample ??= text;
    this.#canBeMonthFirst &&= isMonthFirst;
    this.#canBeDayFirst &&= isDayFirst;
    this.#canBeYearFirst &&= hasShortYear && isExistingDay(`20${first}`, second, year.slice(2));
    if (this.#canBeYearFirst) {
      this.#firstNumbers.add(first);
      this.#lastNumbers.add(year);
    }
    return true;
  }

  #recordTimestamp(text: string): boolean {
    const timestamp = parseTimestamp(text);
    if (!timestamp) return false;
    const { hasTimeOfDay, isMidnight, zone } = timestamp;
    this.dateCount++;
    this.hasTimeOfDay ||= hasTimeOfDay;
    this.hasNonMidnightTime ||= !isMidnight;
    if (zone !== "none") this.zonedCount++;
    if (zone === "utc") this.utcCount++;
    if (zone === "utc" && isMidnight) this.utcMidnightCount++;
    return true;
  }

  #stageIsoText(isoText: string, row: StagedRow): true {
    this.isoColumnIndex ??= row.allocateColumnIndex();
    row.cells[this.isoColumnIndex] = isoText;
    return true;
  }
}
