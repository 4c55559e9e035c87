/** Parses dates that are not written in ISO 8601. */
import { memoize } from "../../core/memoize.ts";
import type { SqlDateOrder } from "../tables/row-schema.ts";

export interface ParsedDate {
  /** Four digits. */
  year: string;
  /** The month and then the day, as two digits each. If `isOrderUnknown`, they are in the order of the text. */
  first: string;
  second: string;
  isOrderUnknown: boolean;
  /** The text has three numbers of at most two digits, so its first number could also be the year. */
  hasShortYear: boolean;
  /** The time and UTC offset in ISO 8601, starting with `T`, or "" if the text has no time. */
  time: string;
}

/** Captures the text before the time, the hour, minute, second, AM or PM, the zone, and a trailing year. */
const TIME_PATTERN =
  /^(.+?)(?:T|,? +(?:at |- )?|:)(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?((?:GMT|UTC)?[+-]\d\d(?::?\d\d)?|[a-z]{1,4})?(?: \([\w ]+\)|\[[\w/]+])?( \d{4})?$/i;
/** `20260115`, `20260115103000` or `20260115T103000Z`. Captures the date, hour, minute, second and zone. */
const COMPACT_PATTERN =
  /^(\d{8}|\d{6}$)(?:[T ]?([01]\d|2[0-3])([0-5]\d)([0-5]\d(?:\.\d+)?)?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const NUMERIC_DATE_PATTERN = /^(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?$/;
const WEEKDAY_PATTERN = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +/i;
/** `15 Jan 2026`, `15-JAN-26`, `15JAN2026` or `15th of January, 2026`. Captures the day, month name and year. */
const DAY_FIRST_PATTERN = /^(\d\d?)(?:st|nd|rd|th|er)?[-/. ]*(?:of |de )?(\p{L}{3,12})[-/., ]*(?:de )?(\d{4}|\d\d)$/iu;
/** `Jan 15, 2026` or `January 15th 2026`. Captures the month name, day and year. */
const MONTH_FIRST_PATTERN = /^(\p{L}{3,12})[-/. ]+(\d\d?)(?:st|nd|rd|th)?[-/, ]+(\d{4}|\d\d)$/iu;
/** `2026-Jan-15`. Captures the year, month name and day. */
const YEAR_FIRST_PATTERN = /^(\d{4})[-/. ](\p{L}{3,12})[-/. ](\d\d?)$/u;

const ENGLISH_MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
/** No month name of one of these languages denotes a different month in another. */
const MONTH_NAME_LOCALES = ["de", "fr", "es", "it", "nl", "pt", "pl"];
/** The zone names of RFC 2822 and of Central Europe. Many others denote different offsets in different countries. */
const OFFSET_BY_ZONE_NAME: Record<string, string> = {
  Z: "Z",
  UT: "Z",
  UTC: "Z",
  GMT: "Z",
  CET: "+01:00",
  CEST: "+02:00",
  EST: "-05:00",
  EDT: "-04:00",
  CST: "-06:00",
  CDT: "-05:00",
  MST: "-07:00",
  MDT: "-06:00",
  PST: "-08:00",
  PDT: "-07:00",
};
/** A two-digit year below this is in the 2000s, and otherwise in the 1900s. */
const CENTURY_PIVOT = 69;
const MAX_DATE_CHARS = 80;

const getLocalizedMonthNumbers = memoize((): Map<string, number> => {
  const monthByName = new Map<string, number>();
  for (const locale of MONTH_NAME_LOCALES) {
    for (const month of ["long", "short"] as const) {
      const format = new Intl.DateTimeFormat(locale, { day: "numeric", month, timeZone: "UTC" });
      for (let index = 0; index < ENGLISH_MONTHS.length; index++) {
        const name = format.formatToParts(Date.UTC(2000, index)).find(({ type }) => type === "month")?.value ?? "";
        monthByName.set(name.toLowerCase().replace(".", ""), index + 1);
      }
    }
  }
  return monthByName;
});

/**
 * Parses `text` as a date with separators or a month name, and an optional time. `order` is the configured order of
 * its numbers. The caller must check that the day exists in the month.
 */
export function parseFormattedDate(text: string, order?: SqlDateOrder): ParsedDate | undefined {
  if (text.length > MAX_DATE_CHARS) return undefined;
  if (!text.includes(":")) return parseDatePart(text.trim(), "", order);
  const [, date, hour = "", minute, second = "00", meridiem, zone, year = ""] = TIME_PATTERN.exec(text.trim()) ?? [];
  const offset = zone === undefined ? "" : parseZone(zone.toUpperCase());
  if (date === undefined || offset === undefined || Number(hour) > (meridiem ? 12 : 23)) return undefined;
  const hourOfDay = meridiem ? (Number(hour) % 12) + (meridiem.toLowerCase() === "p" ? 12 : 0) : hour;
  return parseDatePart(date + year, `T${padNumber(hourOfDay)}:${minute}:${second.replace(",", ".")}${offset}`, order);
}

/** Parses `text` as a date without separators, such as `20260115`. Six digits are a date only if `order` is set. */
export function parseCompactDate(text: string, order?: SqlDateOrder): ParsedDate | undefined {
  const [, digits, hour, minute, second = "00", zone = ""] = COMPACT_PATTERN.exec(text) ?? [];
  if (digits === undefined || (digits.length === 6 && !order)) return undefined;
  const time = hour === undefined ? "" : `T${hour}:${minute}:${second}${zone}`;
  // The two patterns exclude each other, because 19 and 20 are not months.
  const [, ...numbers] =
    /^((?:19|20)\d\d|0001|9999)([01][0-2]|0\d)(\d\d)$/.exec(digits) ??
    /^(\d\d)(\d\d)((?:19|20)?\d\d)$/.exec(digits) ??
    [];
  return numbers.length > 0 ? orderNumbers(numbers, time, order) : undefined;
}

function parseDatePart(text: string, time: string, order?: SqlDateOrder): ParsedDate | undefined {
  const [, start, separator, middle = "", end = ""] = NUMERIC_DATE_PATTERN.exec(text) ?? [];
  if (start !== undefined) {
    // `1.2.10` is a version number.
    const isVersionNumber = separator === "." && !order && text.length < "01.02.10".length;
    return isVersionNumber ? undefined : orderNumbers([start, middle, end], time, order);
  }
  const date = text.replace(WEEKDAY_PATTERN, "").replace(/ +/g, " ");
  let [, day, monthName, year] = DAY_FIRST_PATTERN.exec(date) ?? [];
  if (!year) [, monthName, day, year] = MONTH_FIRST_PATTERN.exec(date) ?? [];
  if (!year) [, year, monthName, day] = YEAR_FIRST_PATTERN.exec(date) ?? [];
  const month = monthName && findMonthNumber(monthName.toLowerCase());
  return year && month && day ? createDate(year, month, day, time) : undefined;
}

/** Assigns the three `numbers` of a date to the year, month and day, as far as their lengths and `order` decide. */
function orderNumbers(numbers: string[], time: string, order?: SqlDateOrder): ParsedDate | undefined {
  const [start = "", middle = "", end = ""] = numbers;
  if (start.length === 4 || order === "YMD") return end.length > 2 ? undefined : createDate(start, middle, end, time);
  if (end.length === 1) return undefined;
  if (order === "DMY") return createDate(end, middle, start, time);
  const date = createDate(end, start, middle, time);
  return order ? date : { ...date, isOrderUnknown: true, hasShortYear: end.length === 2 };
}

function createDate(year: string, month: string | number, day: string, time: string): ParsedDate {
  const century = year.length === 4 ? "" : Number(year) < CENTURY_PIVOT ? "20" : "19";
  return {
    year: century + padNumber(year),
    first: padNumber(month),
    second: padNumber(day),
    isOrderUnknown: false,
    hasShortYear: false,
    time,
  };
}

function findMonthNumber(lowerCaseName: string): number | undefined {
  const index = ENGLISH_MONTHS.findIndex((month) => month.startsWith(lowerCaseName));
  return index >= 0 ? index + 1 : getLocalizedMonthNumbers().get(lowerCaseName);
}

function parseZone(upperCaseZone: string): string | undefined {
  return /[+-].*/.exec(upperCaseZone)?.[0] ?? OFFSET_BY_ZONE_NAME[upperCaseZone];
}

function padNumber(value: string | number): string {
  return String(value).padStart(2, "0");
}
