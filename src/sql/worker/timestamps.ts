/** Recognizes timestamps in ISO 8601 and Microsoft format, and builds the SQL that converts them from staged text. */
import { quoteSqlString } from "../../core/text/sql-quote.ts";
import type { SqlDateOrder } from "../tables/row-schema.ts";

export interface TimestampProperties {
  hasTimeOfDay: boolean;
  /** The text has no time, or the time 00:00 in its own time zone. */
  isMidnight: boolean;
  /** Whether the text states no offset, the offset zero, or another offset. */
  zone: "none" | "utc" | "offset";
}

/** How the UTC timestamps of a column become local times. */
export interface TimeZoneConversion {
  timeZone: string;
  /** Midnight UTC denotes a calendar day, which a conversion would change. */
  keepsMidnights: boolean;
}

/**
 * An ISO 8601 date with an optional time and UTC offset. It also accepts a space instead of `T`, a space before the
 * offset, and the suffix ` UTC`. Captures the year, month, day, time and offset.
 */
const ISO_TIMESTAMP_PATTERN =
  /^(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(?:[T ]((?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)(Z| UTC| ?[+-]\d\d(?::?\d\d)?)?)?$/;
/** `/Date(1767225600000+0000)/`, which Xero and OData 2 send. Captures the milliseconds since 1970 in UTC. */
const MICROSOFT_DATE_PATTERN = /^\/Date\((-?\d{1,15})(?:[+-]\d{1,4})?\)\/$/;
/**
 * The values that mean "no date": MySQL's zero date, and the minimum dates of .NET (also in Microsoft format, in any
 * time zone), SQL Server and OLE Automation.
 */
const EMPTY_DATE_PATTERN = /^(?:(?:0000-00-00|0001-01-01|1753-01-01|1899-12-30)(?:$|[T ]\d\d:)|\/Date\(-62135\d{9}\D)/;
const NON_ZERO_DIGIT_PATTERN = /[1-9]/;
/** Any time zone suffix of an ISO timestamp. */
const TIME_ZONE_SUFFIX_SQL_PATTERN = "(Z| UTC| ?[+-]\\d\\d(:?\\d\\d)?)$";
/** The suffixes that mean UTC. `/` is the last character of a Microsoft date. */
const UTC_SUFFIX_SQL_PATTERN = "(Z|UTC|/|[+-]00(:?00)?)$";
/** Captures the sign, hours and minutes of the offset that follows a time. */
const OFFSET_SQL_PATTERN = ":[\\d.]+ ?([+-])(\\d\\d):?(\\d\\d)?$";
export const DAY_SECONDS = 86_400;
const DATE_TEXT_LENGTH = "YYYY-MM-DD".length;
/** Precedes a staged date whose month and day are still in the order in which the API wrote them. */
export const UNKNOWN_ORDER_PREFIX = "?";

/** Returns the properties of `text`, or `undefined` if it is not a valid date or timestamp in ISO or Microsoft format. */
export function parseTimestamp(text: string): TimestampProperties | undefined {
  const match = ISO_TIMESTAMP_PATTERN.exec(text);
  if (!match) {
    const milliseconds = MICROSOFT_DATE_PATTERN.exec(text)?.[1];
    if (milliseconds === undefined) return undefined;
    return { hasTimeOfDay: true, isMidnight: Number(milliseconds) % (DAY_SECONDS * 1000) === 0, zone: "utc" };
  }
  const day = match[3] as string;
  if (day > "28" && !isExistingDay(match[1] as string, match[2] as string, day)) return undefined;
  const time = match[4];
  const offset = match[5];
  return {
    hasTimeOfDay: time !== undefined,
    isMidnight: time === undefined || !NON_ZERO_DIGIT_PATTERN.test(time),
    zone: offset === undefined ? "none" : offset !== "Z" && NON_ZERO_DIGIT_PATTERN.test(offset) ? "offset" : "utc",
  };
}

/** Whether the calendar has the date. `month` and `day` have two digits each. */
export function isExistingDay(year: string, month: string, day: string): boolean {
  if (month < "01" || month > "12" || day < "01") return false;
  // Every month has 28 days. `Date.UTC` moves a later day that does not exist into the next month.
  return day <= "28" || new Date(Date.UTC(Number(year), Number(month) - 1, Number(day))).getUTCDate() === Number(day);
}

/** Whether `text`, in ISO or Microsoft format, is a marker for "no date". */
export function isEmptyDate(text: string): boolean {
  return text[0] !== "2" && EMPTY_DATE_PATTERN.test(text);
}

/** Builds SQL that converts the staged date `textSql` to ISO 8601, if it starts with `UNKNOWN_ORDER_PREFIX`. */
export function buildDateOrderSql(textSql: string, order: SqlDateOrder): string {
  const isoSql =
    order === "DMY" ? `${textSql}[2:6] || ${textSql}[10:11] || ${textSql}[6:8] || ${textSql}[12:]` : `${textSql}[2:]`;
  return `CASE WHEN ${textSql}[1] = '${UNKNOWN_ORDER_PREFIX}' THEN ${isoSql} ELSE ${textSql} END`;
}

/** Builds SQL that converts the text `textSql` to the TIMESTAMP as written. `conversion` applies to those in UTC. */
export function buildTextTimestampSql(textSql: string, conversion?: TimeZoneConversion): string {
  const timestampSql = `CASE WHEN ${textSql} = '' THEN NULL
    WHEN ${textSql}[1] = '/' THEN epoch_ms(regexp_extract(${textSql}, '-?\\d+')::BIGINT)
    WHEN length(${textSql}) = ${DATE_TEXT_LENGTH} THEN ${textSql}::TIMESTAMP
    ELSE regexp_replace(${textSql}, '${TIME_ZONE_SUFFIX_SQL_PATTERN}', '')::TIMESTAMP END`;
  if (conversion === undefined || conversion.timeZone === "UTC") return timestampSql;
  return `CASE WHEN regexp_matches(${textSql}, '${UTC_SUFFIX_SQL_PATTERN}')
    THEN ${buildLocalTimeSql(timestampSql, conversion)} ELSE ${timestampSql} END`;
}

/** Builds SQL that converts the text `textSql` to a TIMESTAMP in UTC. A time without an offset is not converted. */
export function buildTextInstantSql(textSql: string): string {
  const buildGroupSql = (group: number): string => `regexp_extract(${textSql}, '${OFFSET_SQL_PATTERN}', ${group})`;
  const buildNumberSql = (group: number): string => `(${buildGroupSql(1)} || '0' || ${buildGroupSql(group)})::BIGINT`;
  return `(${buildTextTimestampSql(textSql)} - to_minutes(${buildNumberSql(2)} * 60 + ${buildNumberSql(3)}))`;
}

/** Builds SQL that converts the Unix time in the text `textSql` to a TIMESTAMP in UTC. */
export function buildUnixInstantSql(textSql: string, unitsPerSecond: number): string {
  return `make_timestamp((${textSql}::DECIMAL(38,6) * ${1_000_000 / unitsPerSecond})::BIGINT)`;
}

/** Builds SQL that converts `utcSql`, a TIMESTAMP in UTC, to a local time. */
export function buildLocalTimeSql(utcSql: string, { timeZone, keepsMidnights }: TimeZoneConversion): string {
  if (timeZone === "UTC") return utcSql;
  const localSql = `timezone(${quoteSqlString(timeZone)}, timezone('UTC', ${utcSql}))`;
  return keepsMidnights ? `CASE WHEN (${utcSql})::TIME = TIME '00:00' THEN ${utcSql} ELSE ${localSql} END` : localSql;
}
