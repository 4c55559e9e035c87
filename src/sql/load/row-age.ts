/** How old the rows of a stored table or of a checkpoint may be. */
import { DAY_MS } from "../../core/units.ts";
import type { SqlSettingsFile } from "../../settings/sections/sql.ts";

const DEFAULT_MAX_AGE_SECONDS = 60;
/** A table is loaded in full at least this often. */
export const MAX_LOAD_AGE_MS: number = DAY_MS;
export const REUSE_TIME_PER_LOAD_TIME = 10;
export const MAX_REUSE_MS: number = 60 * 60_000;
/** A time further in the future than this shows that the local clock was set back. */
const MAX_CLOCK_DIFFERENCE_MS = 1000;

export function getMaxAgeMs({ maxAgeSeconds = DEFAULT_MAX_AGE_SECONDS }: SqlSettingsFile): number {
  return maxAgeSeconds * 1000;
}

/** Returns whether the local time `time` is less than `maxAgeMs` ago. */
export function isRecent(time: number, maxAgeMs: number): boolean {
  const ageMs = Date.now() - time;
  return ageMs >= -MAX_CLOCK_DIFFERENCE_MS && Math.max(0, ageMs) < maxAgeMs;
}

/** Returns how long rows that took `loadDurationMs` to load may be used while sample pages show no change. */
export function getMaxReuseMs(loadDurationMs: number, settings: SqlSettingsFile): number {
  const slowReuseMs = Math.min(loadDurationMs * REUSE_TIME_PER_LOAD_TIME, MAX_REUSE_MS);
  return Math.max(getMaxAgeMs(settings), settings.maxAgeSeconds === undefined ? slowReuseMs : 0);
}
