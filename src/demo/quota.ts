export interface SampleQuotaResult {
  isExceeded: boolean;
  /** The rate-limit headers of the response, with `Retry-After` if `isExceeded`. */
  headers: Record<string, number>;
}

const WINDOW_MS = 60_000;

/** Returns a function that counts one request of `userId` at the time `now`. A window starts with its first request. */
export function createSampleQuota(requestsPerMinute: number): (userId: string, now: number) => SampleQuotaResult {
  const windowsByUserId = new Map<string, { endsAt: number; requestCount: number }>();
  return (userId, now) => {
    let window = windowsByUserId.get(userId);
    if (!window || now >= window.endsAt) {
      window = { endsAt: now + WINDOW_MS, requestCount: 0 };
      windowsByUserId.set(userId, window);
    }
    const isExceeded = ++window.requestCount > requestsPerMinute;
    const resetSeconds = Math.ceil((window.endsAt - now) / 1000);
    const headers = {
      "ratelimit-limit": requestsPerMinute,
      "ratelimit-remaining": Math.max(0, requestsPerMinute - window.requestCount),
      "ratelimit-reset": resetSeconds,
      ...(isExceeded && { "retry-after": resetSeconds }),
    };
    return { isExceeded, headers };
  };
}
