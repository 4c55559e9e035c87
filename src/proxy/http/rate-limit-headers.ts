/** Parses the common forms of the response headers with which an API reports its rate limits. */
import type { IncomingHttpHeaders } from "node:http";

export interface ReportedRateLimit {
  /** Distinguishes the limits of one API. */
  name: string;
  remainingCount: number;
  limit?: number;
  /** The time until the count is reset. */
  resetMs?: number;
  windowMs?: number;
}

const DAY_MS = 86_400_000;
const WINDOW_MS_BY_NAME_PATTERN: [RegExp, number][] = [
  [/month/, 30 * DAY_MS],
  [/day|daily/, DAY_MS],
  [/hour/, 3_600_000],
  [/minute|minlimit/, 60_000],
  [/second/, 1000],
];
/** Matches a header that counts something other than requests. */
const OTHER_UNIT_PATTERN = /token|byte|concurren|cost|complexity/;
const MIN_UNIX_SECONDS = 1e9;
const MIN_UNIX_MS = 1e12;
/** The `Date` header has whole seconds, so the local clock is more precise if it differs by no more than this. */
const MAX_IGNORED_SKEW_MS = 2000;

/** Returns each limit that `headers` report. `now` is the `Date.now()` at which they were received. */
export function parseRateLimitHeaders(headers: IncomingHttpHeaders, now: number): ReportedRateLimit[] {
  const limits = [...parseStructuredHeader(headers), ...parseUsageHeader(headers)];
  for (const name of Object.keys(headers)) {
    if (!name.includes("remaining") || !/limit|quota/.test(name) || OTHER_UNIT_PATTERN.test(name)) continue;
    const remainingCount = parseLeadingNumber(headers[name]);
    if (remainingCount === undefined) continue;
    limits.push({
      name,
      remainingCount,
      limit: parseLeadingNumber(headers[name.replace("remaining", "limit")]),
      resetMs: parseResetMs(headers[name.replace("remaining", "reset")], headers, now),
      windowMs: WINDOW_MS_BY_NAME_PATTERN.find(([pattern]) => pattern.test(name))?.[1],
    });
  }
  return limits;
}

/** Parses the IETF drafts' `RateLimit: limit=100, remaining=5, reset=30` and `RateLimit: "burst";r=5;t=30`. */
function parseStructuredHeader(headers: IncomingHttpHeaders): ReportedRateLimit[] {
  if (headers.ratelimit === undefined) return [];
  const text = String(headers.ratelimit);
  const policies = String(headers["ratelimit-policy"] ?? "").split(",");
  const getName = (item: string): string => item.split(";", 1)[0]?.trim() ?? "";
  return (text.includes("remaining=") ? [text] : text.split(",")).flatMap((item) => {
    const name = item.includes(";") ? getName(item) : "ratelimit";
    const policy = policies.find((candidate) => getName(candidate) === name) ?? "";
    const remainingCount = findParameter(item, "r|remaining");
    if (remainingCount === undefined || /;\s*qu="?(?!"?requests)/.test(policy)) return [];
    const limit = findParameter(item, "limit") ?? findParameter(policy, "q");
    const [resetMs, windowMs] = [findParameter(item, "t|reset"), findParameter(policy, "w")].map(
      (seconds) => seconds && seconds * 1000,
    );
    return [{ name, remainingCount, limit, resetMs, windowMs }];
  });
}

/** Parses `Sforce-Limit-Info: api-usage=25/5000`, which counts the requests of 24 hours. */
function parseUsageHeader(headers: IncomingHttpHeaders): ReportedRateLimit[] {
  const [, usedCount, limit] = /(?:^|[\s,;])api-usage=(\d+)\/(\d+)/.exec(String(headers["sforce-limit-info"])) ?? [];
  if (limit === undefined) return [];
  const remainingCount = Math.max(0, Number(limit) - Number(usedCount));
  return [{ name: "api-usage", remainingCount, limit: Number(limit), windowMs: DAY_MS }];
}

function findParameter(item: string, namePattern: string): number | undefined {
  return parseLeadingNumber(new RegExp(`(?:^|[\\s,;])(?:${namePattern})=([\\d.]+)`).exec(item)?.[1]);
}

function parseLeadingNumber(value: string | string[] | undefined): number | undefined {
  const digits = /^\s*(\d{1,15}(?:\.\d+)?)\s*(?:$|[,;])/.exec(String(value))?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** Converts a reset `value` to a duration. It is a number of seconds, a Unix time in seconds or milliseconds, or a date. */
function parseResetMs(
  value: IncomingHttpHeaders[string],
  headers: IncomingHttpHeaders,
  now: number,
): number | undefined {
  if (value === undefined) return undefined;
  const number = parseLeadingNumber(value);
  if (number !== undefined && number < MIN_UNIX_SECONDS) return number * 1000;
  const resetAt = number === undefined ? Date.parse(String(value)) : number < MIN_UNIX_MS ? number * 1000 : number;
  const serverTime = Date.parse(headers.date ?? "");
  const currentTime = Math.abs(serverTime - now) > MAX_IGNORED_SKEW_MS ? serverTime : now;
  return Number.isNaN(resetAt) ? undefined : Math.max(0, resetAt - currentTime);
}
