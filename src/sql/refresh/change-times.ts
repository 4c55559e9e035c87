/** Parses the modification times of rows, and formats the time from which changes are requested. */
import type { SyncTimeFormat } from "../../settings/sections/sync.ts";

/** The form of a modification time. A time without a UTC offset, and a date, are parsed as UTC. */
export type ChangeTimeFormat = Exclude<SyncTimeFormat, "httpDate">;

/** Captures the date, the time and the UTC offset. */
const ISO_TIME_PATTERN = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/;
/** Captures the milliseconds and the offset of `/Date(1769817600000+0000)/`. The offset does not shift the instant. */
const DOT_NET_TIME_PATTERN = /^\/Date\((\d+)([+-]\d+)?\)\/$/;
/** These accept the years 2001 to 2286, so that a revision counter is not taken for a time. */
const UNIX_SECONDS_PATTERN = /^[1-9]\d{9}(\.\d+)?$/;
const UNIX_MS_PATTERN = /^[1-9]\d{12}$/;
const MIDNIGHT_PATTERN = /^\d{4}-\d\d-\d\d($|[T ]00:00(:00(\.0+)?)?(?![:.\d]))/;

/** Returns the time in `text` in milliseconds since 1970, or `NaN` if it has no known form. */
export function parseChangeTime(text: string): number {
  // The common forms need no pattern, which matters for a million rows.
  const offsetSign = text.at(-"+00:00".length);
  if (text[10] === "T" && (text.endsWith("Z") || offsetSign === "+" || offsetSign === "-")) return Date.parse(text);
  const [, date, time = "00:00", offset = "Z"] = ISO_TIME_PATTERN.exec(text) ?? [];
  if (date) return Date.parse(`${date}T${time}${offset === "UTC" ? "Z" : offset.replace(/^[+-]\d\d$/, "$&:00")}`);
  if (UNIX_SECONDS_PATTERN.test(text)) return Number(text) * 1000;
  return Number(UNIX_MS_PATTERN.test(text) ? text : DOT_NET_TIME_PATTERN.exec(text)?.[1]);
}

/** Returns the form of `text`, a value of `field` that `parseChangeTime` accepts. */
export function detectChangeTimeFormat(text: string, field: string): ChangeTimeFormat {
  if (UNIX_SECONDS_PATTERN.test(text)) return "unix";
  if (UNIX_MS_PATTERN.test(text)) return "unixMs";
  const [, date, time, offset] = ISO_TIME_PATTERN.exec(text) ?? [];
  if (date && !time) return "date";
  const isInstant = offset ?? DOT_NET_TIME_PATTERN.exec(text)?.[2] ?? /(utc|gmt)$/i.test(field);
  return isInstant ? "dateTime" : "localDateTime";
}

/** Returns whether `text`, which was parsed as `timeMs`, has no time of day. */
export function isWholeDay(text: string, timeMs: number): boolean {
  return timeMs % 86_400_000 === 0 || MIDNIGHT_PATTERN.test(text);
}

/** Formats `timeMs`, which is a whole number of seconds. */
export function formatChangeTime(timeMs: number, format: SyncTimeFormat): string {
  if (format === "unix" || format === "unixMs") return String(format === "unix" ? timeMs / 1000 : timeMs);
  if (format === "httpDate") return new Date(timeMs).toUTCString();
  const localTime = new Date(timeMs).toISOString().slice(0, "YYYY-MM-DDThh:mm:ss".length);
  if (format === "date") return localTime.slice(0, "YYYY-MM-DD".length);
  return format === "dateTime" ? `${localTime}Z` : localTime;
}
