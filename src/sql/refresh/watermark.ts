/** Chooses the time from which a refresh requests changes. It must precede every change since the previous read. */
import type { CallContext } from "../../core/tool.ts";
import { DAY_MS } from "../../core/units.ts";
import type { SyncTimeFormat } from "../../settings/sections/sync.ts";
import type { RowIndex } from "./row-index.ts";

/** When the rows of a table were read. */
export interface ReadClock {
  /** The start of the read on the API's clock, or earlier. */
  apiStartedAt: number;
  /** The API's clock minus the local clock. */
  offsetMs: number;
  durationMs: number;
}

export interface Watermark {
  /** The time to send to the API. */
  since: number;
  /** The API must return each row from this time on, however it rounds `since` and whether or not it includes it. */
  certainSince: number;
}

/** Covers a transaction that commits after the time that it wrote, and servers whose clocks differ. */
export const OVERLAP_MS = 120_000;
/** How far a local time can be behind UTC. */
const MAX_ZONE_LAG_MS = DAY_MS / 2;
/** How many of the newest rows may be requested again although the API's clock shows that they are old. */
const MAX_RECHECKED_ROWS = 25;

/** Measures the read that began at the local time `startedAt`, by the `Date` headers of the responses to `call`. */
export function measureReadClock({ requests }: CallContext, startedAt: number): ReadClock {
  const durationMs = Math.max(0, Date.now() - startedAt);
  const firstDate = Date.parse(requests.find(({ date }) => date)?.date ?? "");
  const lastDate = Date.parse(requests.findLast(({ date }) => date)?.date ?? "");
  // The first response does not bound a load that was resumed, and the last does not if the API's clock has jumped.
  const apiStartedAt = Math.min(firstDate, lastDate - durationMs) || startedAt;
  return { apiStartedAt, offsetMs: apiStartedAt - startedAt, durationMs };
}

/** Returns whether the API's clock was set back so far between two reads that the overlap may not cover it. */
export function hasClockMovedBack(previousClock: ReadClock, clock: ReadClock): boolean {
  return clock.offsetMs < previousClock.offsetMs - OVERLAP_MS / 2;
}

/**
 * Returns the watermark for the rows in `index`, which were read at `clock`. `format` is that of the request.
 *
 * It is never later than the API's clock at the start of that read, less the overlap, so a row with a time in the
 * future cannot hide changes. It also precedes the newest rows, in case their times come from a slower clock. That
 * second bound is dropped where it would request many rows, as after a bulk import.
 */
export function computeWatermark(index: RowIndex, clock: ReadClock, format: SyncTimeFormat): Watermark {
  const unitMs = format === "date" || index.hasOnlyWholeDays ? DAY_MS : 1000;
  const roundDown = (timeMs: number): number => Math.floor(timeMs / unitMs) * unitMs;
  const isZoneUnknown = unitMs === DAY_MS || [format, index.timeFormat].includes("localDateTime");
  const clockBound = roundDown(clock.apiStartedAt - OVERLAP_MS - (isZoneUnknown ? MAX_ZONE_LAG_MS : 0)) - unitMs;

  const readEndedAt = clock.apiStartedAt + clock.durationMs + 1000;
  const sortedTimes = index.times.toSorted();
  const pastTimes = sortedTimes.subarray(0, sortedTimes.findLastIndex((timeMs) => timeMs <= readEndedAt) + 1);
  const newestRowBound = roundDown((pastTimes.at(-1) ?? readEndedAt) - clock.durationMs - OVERLAP_MS) - unitMs;
  const rowCountBound = roundDown(pastTimes.at(-1 - MAX_RECHECKED_ROWS) ?? 0) + unitMs;
  const since = Math.min(clockBound, Math.max(newestRowBound, rowCountBound));
  return { since, certainSince: since + 2 * unitMs };
}
