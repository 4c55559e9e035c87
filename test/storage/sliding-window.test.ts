import fc from "fast-check";
import { expect, test } from "vitest";
import { consumeWindowQuota } from "../../src/storage/sliding-window.ts";

/** The total, and a time and a count for each of 61 buckets. */
const MAX_BUCKETS_LENGTH = 123;

test("a window never exceeds its limit in any period, rejects only within one bucket of it, and has a bounded size", () => {
  const intervals = fc.array(fc.oneof(fc.nat(50), fc.nat(3000), fc.nat(70_000)), { minLength: 50, maxLength: 300 });
  const property = fc.property(fc.integer({ min: 1, max: 40 }), intervals, (limit, intervalsMs) => {
    const buckets = [0];
    const acceptedTimes = [];
    let now = 0;
    const countAcceptedWithin = (durationMs) => acceptedTimes.filter((time) => time > now - durationMs).length;
    for (const intervalMs of intervalsMs) {
      now += intervalMs;
      const exceededLimit = consumeWindowQuota([{ key: "", limit, durationMs: 60_000 }], [buckets], now);
      if (exceededLimit) expect(countAcceptedWithin(61_000)).toBeGreaterThanOrEqual(limit);
      else {
        acceptedTimes.push(now);
        expect(countAcceptedWithin(60_000)).toBeLessThanOrEqual(limit);
      }
      expect(buckets.length).toBeLessThanOrEqual(MAX_BUCKETS_LENGTH);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 40 });
});
