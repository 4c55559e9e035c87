/** The requests that loads may still send in one window of a rate limit. All times are `Date.now()` values. */

export interface QuotaWindow {
  endsAt: number;
  remainingCount: number;
  /** The last requests of the window, which are spread over its remaining time. */
  reserveCount: number;
  lastSentAt: number;
}

/**
 * Returns when a load may send its next request in `window`. Requests above the reserve go at once. The others are
 * spaced so that one is left when the window ends, so a list or get call finds quota at any time.
 */
export function getNextSendTime({ endsAt, remainingCount, reserveCount, lastSentAt }: QuotaWindow): number {
  if (remainingCount > reserveCount) return 0;
  return remainingCount <= 1 ? endsAt : lastSentAt + (endsAt - lastSentAt) / remainingCount;
}

export function consumeWindowSlot(window: QuotaWindow, now: number): void {
  window.remainingCount--;
  window.lastSentAt = now;
}

/** Estimates the wait for `requestCount` requests, if each window after `window` allows `limit` in `windowMs`. */
export function estimateWaitMs(
  window: QuotaWindow,
  { limit, windowMs }: { limit: number; windowMs: number },
  requestCount: number,
  now: number,
): number {
  if (requestCount <= window.remainingCount) return 0;
  const fullWindowCount = Math.floor((requestCount - Math.max(0, window.remainingCount)) / limit);
  return Math.max(0, window.endsAt - now) + fullWindowCount * windowMs;
}
