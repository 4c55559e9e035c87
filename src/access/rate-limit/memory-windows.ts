import { LRUCache } from "lru-cache";
import { limitEntryCount } from "../../core/lru-options.ts";
import {
  consumeWindowQuota,
  type LimitExceeded,
  type RateLimitWindow,
  type WindowBuckets,
} from "../../storage/sliding-window.ts";

/**
 * The rate-limit windows of one process. Verified and unverified tokens use separate caches, so that a flood of
 * invalid tokens cannot evict the window of a verified caller.
 */
export class InMemoryRateLimitWindows {
  readonly #verifiedBuckets = new LRUCache<string, WindowBuckets>(limitEntryCount(50_000));
  readonly #unverifiedBuckets = new LRUCache<string, WindowBuckets>(limitEntryCount(10_000));

  /** Counts one event in all of `windows`, or in none if any is at its limit. `isTokenVerified` selects the cache. */
  consumeQuota(windows: readonly RateLimitWindow[], isTokenVerified: boolean): LimitExceeded | undefined {
    const bucketsByWindow = windows.map(({ key }) => {
      let buckets = this.#verifiedBuckets.get(key);
      if (buckets) return buckets;
      // A token that has just been verified keeps the count that it accumulated before.
      buckets = this.#unverifiedBuckets.get(key) ?? [0];
      (isTokenVerified ? this.#verifiedBuckets : this.#unverifiedBuckets).set(key, buckets);
      return buckets;
    });
    return consumeWindowQuota(windows, bucketsByWindow, performance.now());
  }
}
