import { onTestFinished, vi } from "vitest";

/** Moves `Date` forward by `ms` until the test ends, so that a token expires without a real wait. Timers are unaffected. */
export function advanceClock(ms) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}
