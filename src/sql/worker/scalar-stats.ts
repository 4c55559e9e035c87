import { BYTE } from "../../core/json/bytes.ts";
import { MASK } from "../../core/json/secret-fields.ts";
import { expandExponent } from "../../core/text/numbers.ts";
import { truncateText } from "../../core/text/words.ts";
import { isCurrencyCode } from "../tables/money-names.ts";
import type { SqlValueSchema } from "../tables/row-schema.ts";
import { DateStats } from "./date-stats.ts";
import { quoteLongFractions } from "./json-cells.ts";
import type { StagedRow } from "./staging-table.ts";
import { DAY_SECONDS } from "./timestamps.ts";

/** The bits of the first four entries of `VALUE_CATEGORIES`. */
export const [NUMBER_BIT, INTEGER_BIT, BOOLEAN_BIT, TIME_BIT] = [1, 2, 4, 8];

/** A decimal number. Captures the integer digits without leading zeros, and the fraction without trailing zeros. */
const DECIMAL_NUMBER_PATTERN = /^[-+]?(?=\.?\d)0*(\d*)(?:\.(?=\d)(\d*?)0*)?$/;
/** Digits with separators, a trailing minus or parentheses, such as `12,50`, `1 000-` or `(1'000)`. */
const FORMATTED_NUMBER_PATTERN = /^[-+(]?\d[\d\s.,']*[-)]?$/;
/** A quantity that is formatted for display, such as `1,234.50`, `12,50 €`, `($5.00)` or `7.5%`. */
const FORMATTED_QUANTITY_PATTERN =
  /^[-+(]?(?:\p{Sc} ?)?-?(?:\d{1,3}(?:[,'\s]\d{3})+(?:[.,]\d+)?|\d{1,3}(?:\.\d{3})+,\d+|\d+(?:[.,]\d+)?)(?:\s?[\p{Sc}%])?[-)]?$/u;
/** A time of day or a duration that may not sort as text: its hours do not have two digits, or it has AM or PM. */
const CLOCK_TIME_PATTERN = /^(?:(?:\d|\d{3,}):\d\d(?::\d\d)?|\d\d?:\d\d(?::\d\d)? ?[ap]m)$/i;
/** A number whose point is either a decimal point or a thousands separator, such as `1.200`. */
const GROUPED_NUMBER_PATTERN = /^[-+]?[1-9]\d{0,2}\.\d{3}$/;
/** A number that has a decimal comma or several points, such as `12,50`, `1.200,50 €` or `1.200.000`. */
const DECIMAL_COMMA_PATTERN = /^[-+]?(?:\d{1,3}(?:\.\d{3})+(?:,\d+|\.\d{3})|\d+,(?:\d\d?|\d{4,}))(?:\s?[\p{Sc}%])?-?$/u;
const LEADING_ZERO_OR_PLUS_PATTERN = /^[-+]?0\d|^\+/;
/** A path or HTTP URL with at least two segments and no query but `format`. Captures the last two: the collection and the id. */
export const IRI_PATTERN: RegExp =
  /^(?:https?:\/\/[^/]+)?(?:\/[^/?#\s]+)*\/([^/?#\s]+)\/([^/?#\s]+)\/?(?:\?format=\w+)?$/;
/** An id that converts to BIGINT and back unchanged: at most 18 digits, with no leading zero. */
const INTEGER_ID_PATTERN = /^(0|[1-9]\d{0,17})$/;

const CHAR_CODE_SLASH = 47;
const CHAR_CODE_NINE = 57;
const CHAR_CODE_LOWERCASE_H = 104;
const CHAR_CODE_MAX_ASCII = 127;
const MAX_SAMPLE_CHARS = 60;

/** Classifies the strings and numbers of one field, and collects their statistics. */
export class ScalarStats {
  /** The number of JSON strings, including empty ones. */
  stringCount = 0;
  emptyStringCount = 0;
  /** The number of values that are the mask of a secret, or that contain one as an item or a JSON member. */
  maskedCount = 0;
  zeroCount = 0;
  /** The number of values that are at midnight UTC if they are Unix times in seconds or in milliseconds. */
  readonly midnightCounts = { unix: 0, unixMs: 0 };
  readonly dates: DateStats;
  /** The maximum number of digits before the decimal point, and the first such value with its row label. */
  maxIntegerDigits = 0;
  maxIntegerDigitsSample = "";
  /** The maximum number of digits after the decimal point, and the first such value with its row label. */
  maxScale = 0;
  maxScaleSample = "";
  minNonZeroValue = Number.POSITIVE_INFINITY;
  maxValue = Number.NEGATIVE_INFINITY;
  iriCount = 0;
  sampleIri?: string;
  /** The collections that the IRIs refer to. At most two are stored, which proves that an id alone is ambiguous. */
  readonly iriCollections = new Set<string>();
  /** The number of strings that are the code of a currency, such as `EUR` or `btc`. */
  currencyCodeCount = 0;
  /** At most two of those codes, in upper case. */
  readonly currencyCodes = new Set<string>();
  /** The first strings that match `GROUPED_NUMBER_PATTERN` and `DECIMAL_COMMA_PATTERN`, with their row labels. */
  groupedNumberSample?: string;
  decimalCommaSample?: string;
  /** Describes the value which shows that the points of this field may separate thousands. */
  digitGroupingEvidence?: string;
  // Each of these flags is set if at least one value has the property.
  hasDecimalPoint = false;
  hasDigitsInString = false;
  /** At least one string is a number whose point cannot separate thousands, such as `1.25` or `0.125`. */
  hasProvenDecimalPoint = false;
  hasLeadingZeroOrPlus = false;
  hasFormattedNumbers = false;
  /** At least one IRI ends in an id that does not match `INTEGER_ID_PATTERN`. */
  hasNonIntegerIds = false;
  /** At least one string is a quantity with a decimal comma, digit grouping, a currency symbol or a percent sign. */
  hasFormattedQuantities = false;
  /** At least one string matches `CLOCK_TIME_PATTERN`. */
  hasClockTimes = false;
  /** At least one string is a JSON document with a number that a double would change. */
  hasLongJsonNumbers = false;

  constructor(
    readonly name: string,
    readonly declaredSchema: SqlValueSchema,
  ) {
    this.dates = new DateStats(name, declaredSchema);
  }

  /** Updates the statistics for the JSON string `text`, and returns its category bits. */
  protected classifyString(text: string, row: StagedRow): number {
    this.stringCount++;
    this.hasDigitsInString ||= /\d/.test(text);
    // The first character rules out most patterns. Digits, signs, `.`, `(` and `/` all have codes up to that of `9`.
    const firstCharCode = text.charCodeAt(0);
    if (text === "") this.emptyStringCount++;
    else if (text === "true" || text === "false") return BOOLEAN_BIT;
    else if (isCurrencyCode(text)) this.#recordCurrencyCode(text);
    else if (text === MASK) this.maskedCount++;
    else if (firstCharCode === BYTE.OPEN_OBJECT || firstCharCode === BYTE.OPEN_ARRAY)
      this.hasLongJsonNumbers ||= quoteLongFractions(text) !== text;
    else if (firstCharCode <= CHAR_CODE_NINE && this.dates.recordStandardDate(text, row)) return TIME_BIT;
    else if (firstCharCode === CHAR_CODE_SLASH || firstCharCode === CHAR_CODE_LOWERCASE_H) this.#recordIri(text);
    else if (firstCharCode <= CHAR_CODE_NINE) {
      const categoryBits = this.classifyNumber(expandExponent(text), row);
      if (categoryBits) {
        this.hasLeadingZeroOrPlus ||= LEADING_ZERO_OR_PLUS_PATTERN.test(text);
        if (!this.hasProvenDecimalPoint && text.includes(".")) {
          if (GROUPED_NUMBER_PATTERN.test(text)) this.groupedNumberSample ??= formatValueSample(`"${text}"`, row);
          else this.hasProvenDecimalPoint = true;
        }
        return categoryBits;
      }
      if (this.dates.recordNonIsoDate(text, row, false)) return TIME_BIT;
      if (!this.decimalCommaSample && DECIMAL_COMMA_PATTERN.test(text))
        this.decimalCommaSample = formatValueSample(`"${text}"`, row);
      this.hasClockTimes ||= CLOCK_TIME_PATTERN.test(text);
      this.hasFormattedNumbers ||= FORMATTED_NUMBER_PATTERN.test(text);
      this.hasFormattedQuantities ||= FORMATTED_QUANTITY_PATTERN.test(text);
    } else if (firstCharCode > CHAR_CODE_MAX_ASCII && FORMATTED_QUANTITY_PATTERN.test(text))
      this.hasFormattedQuantities = true;
    else if (this.dates.recordNonIsoDate(text, row, false)) return TIME_BIT;
    return 0;
  }

  /** Updates the numeric statistics and returns the category bits of `text`, or 0 if it is not a decimal number. */
  protected classifyNumber(text: string, row: StagedRow): number {
    const match = DECIMAL_NUMBER_PATTERN.exec(text);
    if (!match) return 0;
    const integerDigits = match[1] as string;
    const fractionDigits = match[2];
    if (integerDigits.length > this.maxIntegerDigits) {
      this.maxIntegerDigits = integerDigits.length;
      this.maxIntegerDigitsSample = formatValueSample(text, row);
    }
    if (fractionDigits && fractionDigits.length > this.maxScale) {
      this.maxScale = fractionDigits.length;
      this.maxScaleSample = formatValueSample(text, row);
    }
    this.hasDecimalPoint ||= fractionDigits !== undefined;
    const value = Number(text);
    if (value !== 0) this.minNonZeroValue = Math.min(this.minNonZeroValue, value);
    this.maxValue = Math.max(this.maxValue, value);
    if (value === 0) this.zeroCount++;
    else if (value > DAY_SECONDS && value % DAY_SECONDS === 0) {
      this.midnightCounts.unix++;
      if (value % (DAY_SECONDS * 1000) === 0) this.midnightCounts.unixMs++;
    }
    if (fractionDigits) return NUMBER_BIT;
    return NUMBER_BIT | INTEGER_BIT | (this.dates.recordNonIsoDate(text, row, true) ? TIME_BIT : 0);
  }

  #recordCurrencyCode(code: string): void {
    this.currencyCodeCount++;
    if (this.currencyCodes.size < 2) this.currencyCodes.add(code.toUpperCase());
  }

  /** Updates the IRI statistics if `text` is an IRI. */
  #recordIri(text: string): void {
    const [, collection = "", id] = IRI_PATTERN.exec(text) ?? [];
    if (id === undefined) return;
    if (this.iriCollections.size < 2) this.iriCollections.add(collection);
    this.iriCount++;
    this.sampleIri ??= text;
    this.hasNonIntegerIds ||= !INTEGER_ID_PATTERN.test(id);
  }
}

/** Describes `valueText` and its row for an error message, as in `"n/a" in row 150`. */
export function formatValueSample(valueText: string, row: StagedRow): string {
  return `${truncateText(valueText, MAX_SAMPLE_CHARS)} in ${row.formatLabel()}`;
}
