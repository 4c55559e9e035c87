/** Sliding-window rate limits. A window has at most 61 buckets, so its size does not depend on its limit. */

/** Allows `limit` events under `key` in any period of `durationMs`. */
export interface RateLimitWindow {
  key: string;
  limit: number;
  durationMs: number;
}

/**
 * `[total, time, count, time, count, …]`: the total event count, and then one pair per bucket, oldest first. `time` is
 * that of the bucket's latest event. A bucket expires when that event does, so no period ever exceeds the limit.
 * This layout is part of the stored format.
 */
export type WindowBuckets = number[];

/** Identifies the window that is at its limit, and the time until it accepts another event. */
export interface LimitExceeded {
  windowIndex: number;
  retryAfterMs: number;
}

export const BUCKETS_PER_WINDOW = 60;

/** Returns the key under which a store keeps `window`. The prefix is part of the stored format. */
export function getWindowStorageKey(window: RateLimitWindow): string {
  return `window:${window.key}`;
}

/**
 * Counts one event at time `now` in all of `windows`, or in none if any is at its limit.
 * `bucketsByWindow` has the state of each window at the same index, and is updated in place.
 */
export function consumeWindowQuota(
  windows: readonly RateLimitWindow[],
  bucketsByWindow: WindowBuckets[],
  now: number,
): LimitExceeded | undefined {
  for (let windowIndex = 0; windowIndex < windows.length; windowIndex++) {
    const { limit, durationMs } = windows[windowIndex] as RateLimitWindow;
    const buckets = bucketsByWindow[windowIndex] as WindowBuckets;
    removeExpiredBuckets(buckets, now - durationMs);
    const total = buckets[0] as number;
    if (total >= limit) return { windowIndex, retryAfterMs: (buckets[1] as number) + durationMs - now };
  }
  for (let windowIndex = 0; windowIndex < windows.length; windowIndex++) {
    const { durationMs } = windows[windowIndex] as RateLimitWindow;
    addEvent(bucketsByWindow[windowIndex] as WindowBuckets, now, durationMs / BUCKETS_PER_WINDOW);
  }
  return undefined;
}

/** Removes the latest `eventCount` events from `buckets`. */
export function refundWindowQuota(buckets: WindowBuckets, eventCount: number): void {
  for (let remainingCount = eventCount; remainingCount > 0 && buckets.length > 1; remainingCount--) {
    buckets[0] = (buckets[0] as number) - 1;
    const lastBucketCount = (buckets.pop() as number) - 1;
    if (lastBucketCount > 0) buckets.push(lastBucketCount);
    else buckets.pop();
  }
}

function removeExpiredBuckets(buckets: WindowBuckets, windowStart: number): void {
  while (buckets.length > 1 && (buckets[1] as number) <= windowStart) {
    const expiredCount = buckets.splice(1, 2)[1] as number;
    buckets[0] = (buckets[0] as number) - expiredCount;
  }
}

function addEvent(buckets: WindowBuckets, now: number, bucketDurationMs: number): void {
  buckets[0] = (buckets[0] as number) + 1;
  const lastTimeIndex = buckets.length - 2;
  const lastTime = lastTimeIndex > 0 ? (buckets[lastTimeIndex] as number) : Number.NEGATIVE_INFINITY;
  // `>=` and `Math.max` keep the buckets in order if the clock moves backward.
  if (Math.floor(lastTime / bucketDurationMs) >= Math.floor(now / bucketDurationMs)) {
    buckets[lastTimeIndex] = Math.max(now, lastTime);
    buckets[lastTimeIndex + 1] = (buckets[lastTimeIndex + 1] as number) + 1;
  } else buckets.push(now, 1);
}
