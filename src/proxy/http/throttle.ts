import { LRUCache } from "lru-cache";
import { CallError } from "../../core/errors.ts";
import type { CallContext } from "../../core/tool.ts";

const THROTTLE_WINDOW_MS = 60_000;

/** Delays requests so that each credential stays within `upstream.requestsPerMinute`. */
export class RequestThrottle {
  /** The send times of the last minute's requests and of the scheduled ones, in ascending order. */
  readonly #sendTimesByCredentialKey = new LRUCache<string, number[]>({ max: 10_000 });

  constructor(readonly requestsPerMinute: number) {}

  /**
   * Waits until `credentialKey` may send a request, and resolves to the milliseconds waited. Rejects immediately if
   * the wait would reach `call.deadline`.
   */
  async waitForSlot(credentialKey: string, call: Pick<CallContext, "deadline" | "cancellation">): Promise<number> {
    const now = performance.now();
    const sendTimes = this.#sendTimesByCredentialKey.get(credentialKey) ?? [];
    while ((sendTimes[0] ?? now) <= now - THROTTLE_WINDOW_MS) sendTimes.shift();
    // A slot becomes free one window after the request that is `requestsPerMinute` positions earlier.
    const slotFreeTime = (sendTimes.at(-this.requestsPerMinute) ?? -THROTTLE_WINDOW_MS) + THROTTLE_WINDOW_MS;
    const sendTime = Math.max(now, sendTimes.at(-1) ?? now, slotFreeTime);
    const delayMs = sendTime - now;
    if (delayMs > 0 && sendTime >= call.deadline) {
      const retryAfterSeconds = Math.ceil(delayMs / 1000);
      const message = `upstream.requestsPerMinute (${this.requestsPerMinute}) allows no request before this call's deadline (429). Try again in ${retryAfterSeconds} s.`;
      throw new CallError("upstreamThrottled", message, { status: 429, retryAfterSeconds });
    }
    sendTimes.push(sendTime);
    this.#sendTimesByCredentialKey.set(credentialKey, sendTimes);
    try {
      if (delayMs > 0) await call.cancellation.sleep(delayMs);
      return delayMs;
    } catch (error) {
      // Free the slot, or a client that cancels and retries would be scheduled later each time.
      sendTimes.splice(sendTimes.lastIndexOf(sendTime), 1);
      throw error;
    }
  }
}
