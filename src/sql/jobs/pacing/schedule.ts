/**
 * The schedule that the loads of all processes follow for one credential: the pause after a 429, the limit that was
 * learned from it, and the use of `upstream.requestsPerMinute`. It is plain JSON, and its times are `Date.now()` values.
 */
import { consumeWindowQuota, type WindowBuckets } from "../../../storage/sliding-window.ts";
import { consumeWindowSlot, estimateWaitMs, getNextSendTime, type QuotaWindow } from "./quota-window.ts";

export interface LoadSchedule {
  pausedUntil: number;
  learnedLimit?: LearnedLimit;
  minuteBuckets?: WindowBuckets;
}

interface LearnedLimit {
  windowMs: number;
  /** When the first 429 of the most recent pause arrived. */
  rejectedAt: number;
  /** The requests that the API accepted from each process in the window before `rejectedAt`. Their sum is the limit. */
  acceptedCountsByProcess: Record<string, number>;
  /** The windows since then that loads have used up without a 429. */
  fullWindowCount: number;
  /** The pause was shorter than half a window, so most of a sliding window is still in use when it ends. */
  isEvenlySpaced: boolean;
  window?: QuotaWindow;
}

const MINUTE_MS = 60_000;
/** This fraction of a learned limit is sent at once, and the rest is spread over the window. */
const BURST_RATIO = 0.8;
/** Other clients may have used part of the quota, so the limit grows by this fraction, doubled with each full window. */
const GROWTH_RATIO = 1 / 20;
/** Lengthens each window, because the API counts a request when it arrives, and not when it is sent. */
const WINDOW_MARGIN_RATIO = 1.02;
const MAX_FULL_WINDOW_COUNT = 12;
const LEARNED_LIMIT_IDLE_MS = 10 * MINUTE_MS;

/** Takes a slot from `schedule` and returns 0, or returns when to try again. */
export function takeScheduleSlot(schedule: LoadSchedule, requestsPerMinute: number | undefined, now: number): number {
  if (now < schedule.pausedUntil) return schedule.pausedUntil;
  const window = getCurrentWindow(schedule, now);
  if (window && now < getNextSendTime(window)) return getNextSendTime(window);
  if (requestsPerMinute) {
    schedule.minuteBuckets ??= [0];
    const minuteWindow = { key: "", limit: getLoadRequestLimit(requestsPerMinute), durationMs: MINUTE_MS };
    const exceededLimit = consumeWindowQuota([minuteWindow], [schedule.minuteBuckets], now);
    if (exceededLimit) return now + exceededLimit.retryAfterMs;
  }
  if (window) consumeWindowSlot(window, now);
  return 0;
}

/**
 * Pauses `schedule` after a 429 that arrived at `rejectedAt`, and starts to learn the limit. `acceptedTimes` has the
 * times of this process's recent responses. The window began with the first of them, and ends after `retryAfterMs`.
 */
export function recordRejection(
  schedule: LoadSchedule,
  { rejectedAt, retryAfterMs }: { rejectedAt: number; retryAfterMs: number },
  acceptedTimes: number[],
): void {
  const isNewPause = rejectedAt >= schedule.pausedUntil;
  schedule.pausedUntil = Math.max(schedule.pausedUntil, rejectedAt + retryAfterMs);
  const firstAcceptedAt = acceptedTimes.find((time) => time > rejectedAt - MINUTE_MS);
  if (!isNewPause || firstAcceptedAt === undefined) return;
  const estimatedMs = Math.min(MINUTE_MS, schedule.pausedUntil - firstAcceptedAt);
  const windowMs = Math.max(retryAfterMs, schedule.learnedLimit?.windowMs ?? estimatedMs);
  const isEvenlySpaced = retryAfterMs < windowMs / 2;
  schedule.learnedLimit = { windowMs, rejectedAt, isEvenlySpaced, acceptedCountsByProcess: {}, fullWindowCount: 0 };
}

/** During a pause, adds the responses of the process `processId` to the limit that is being learned. */
export function recordAcceptedCount(schedule: LoadSchedule, processId: string, acceptedTimes: number[]): void {
  const { learnedLimit } = schedule;
  if (!learnedLimit || learnedLimit.window) return;
  const windowStart = learnedLimit.rejectedAt - learnedLimit.windowMs;
  learnedLimit.acceptedCountsByProcess[processId] = acceptedTimes.filter((time) => time > windowStart).length;
}

export function estimateScheduleWaitMs(
  { pausedUntil, learnedLimit, minuteBuckets = [0] }: LoadSchedule,
  requestsPerMinute: number | undefined,
  requestCount: number,
  now: number,
): number {
  const pauseWindow = { endsAt: pausedUntil, remainingCount: 0, reserveCount: 0, lastSentAt: 0 };
  const waitsMs = [Math.max(0, pausedUntil - now)];
  if (learnedLimit) {
    const rate = { limit: getAcceptedCount(learnedLimit) || 1, windowMs: learnedLimit.windowMs };
    waitsMs.push(estimateWaitMs(learnedLimit.window ?? pauseWindow, rate, requestCount, now));
  }
  if (requestsPerMinute) {
    const limit = getLoadRequestLimit(requestsPerMinute);
    const [usedCount = 0, oldestSentAt = now] = minuteBuckets;
    const window = { ...pauseWindow, endsAt: oldestSentAt + MINUTE_MS, remainingCount: limit - usedCount };
    waitsMs.push(estimateWaitMs(window, { limit, windowMs: MINUTE_MS }, requestCount, now));
  }
  return Math.max(...waitsMs);
}

/** Returns the part of `upstream.requestsPerMinute` that loads may use. The rest is left for list and get calls. */
function getLoadRequestLimit(requestsPerMinute: number): number {
  return requestsPerMinute - Math.floor(requestsPerMinute / 10);
}

function getAcceptedCount({ acceptedCountsByProcess }: LearnedLimit): number {
  return Object.values(acceptedCountsByProcess).reduce((sum, count) => sum + count, 0);
}

/** Returns the window of the learned limit that contains `now`. Starts a new one, or drops the limit, if it is due. */
function getCurrentWindow(schedule: LoadSchedule, now: number): QuotaWindow | undefined {
  const { learnedLimit } = schedule;
  if (!learnedLimit) return undefined;
  const { window, windowMs } = learnedLimit;
  if (window && now < window.endsAt) return window;
  if (window && window.remainingCount <= 2) learnedLimit.fullWindowCount++;
  const acceptedCount = getAcceptedCount(learnedLimit);
  const isIdle = now - (window?.endsAt ?? schedule.pausedUntil) > LEARNED_LIMIT_IDLE_MS;
  if (acceptedCount === 0 || isIdle || learnedLimit.fullWindowCount > MAX_FULL_WINDOW_COUNT) {
    schedule.learnedLimit = undefined;
    return undefined;
  }
  const growthCount = Math.floor(
    (2 ** (learnedLimit.fullWindowCount - 1) - 1) * Math.max(1, acceptedCount * GROWTH_RATIO),
  );
  const remainingCount = acceptedCount + Math.max(0, growthCount);
  const burstCount = learnedLimit.isEvenlySpaced ? 1 : Math.max(1, Math.floor(acceptedCount * BURST_RATIO));
  const reserveCount = remainingCount - burstCount;
  learnedLimit.window = { endsAt: now + windowMs * WINDOW_MARGIN_RATIO, remainingCount, reserveCount, lastSentAt: now };
  return learnedLimit.window;
}
