import { LRUCache } from "lru-cache";
import { CallError } from "../core/errors.ts";
import { Semaphore } from "../core/semaphore.ts";
import type { CallContext } from "../core/tool.ts";

/** A response adds this value divided by the current limit, so a limit of N grows by 1 after about 10 × N responses. */
const LIMIT_INCREASE_FACTOR = 0.1;

/** Enforces `upstream.concurrency`: limits the requests that each credential has in flight, across all tool calls. */
export class AdaptiveConcurrencyLimiter {
  readonly #semaphoresByCredentialKey = new LRUCache<string, Semaphore>({ max: 10_000 });
  /** For each semaphore above, the one that the requests of loads must pass first. */
  readonly #loadSemaphores = new WeakMap<Semaphore, Semaphore>();

  constructor(readonly maxConcurrency: number) {}

  /**
   * Calls `sendRequest` when `credentialKey` has a free slot, with the milliseconds that it waited. The wait ends with
   * an error at `call.deadline` or on cancellation. A 429 lowers the limit to half of the requests in flight, and any other response raises
   * it slightly, up to `maxConcurrency`. Loads, which have a `pacer`, leave one slot free for list and get calls.
   */
  run<Response extends { status: number }>(
    credentialKey: string,
    call: Pick<CallContext, "deadline" | "cancellation" | "pacer">,
    sendRequest: (waitedMs: number) => Promise<Response>,
  ): Promise<Response> {
    const semaphore = this.#getSemaphore(credentialKey);
    if (!call.pacer) return this.#runInSlot(semaphore, call, sendRequest);
    const loadSemaphore = this.#loadSemaphores.get(semaphore) ?? new Semaphore(1);
    this.#loadSemaphores.set(semaphore, loadSemaphore);
    loadSemaphore.limit = Math.max(1, semaphore.limit - 1);
    const queuedAt = performance.now();
    return loadSemaphore.run(() => this.#runInSlot(semaphore, call, () => sendRequest(performance.now() - queuedAt)), {
      cancellation: call.cancellation,
    });
  }

  async #runInSlot<Response extends { status: number }>(
    semaphore: Semaphore,
    call: Pick<CallContext, "deadline" | "cancellation">,
    sendRequest: (waitedMs: number) => Promise<Response>,
  ): Promise<Response> {
    let waitedMs = 0;
    if (!semaphore.tryAcquire()) {
      const queuedAt = performance.now();
      // Timers of equal duration share one list in Node, so the duration is rounded to an integer.
      const timeout = { ms: Math.max(1, Math.ceil(call.deadline - queuedAt)), createError: this.#createTimeoutError };
      await semaphore.acquire({ cancellation: call.cancellation, timeout });
      waitedMs = performance.now() - queuedAt;
    }
    try {
      const response = await sendRequest(waitedMs);
      semaphore.limit =
        response.status === 429
          ? Math.max(1, Math.min(semaphore.limit, semaphore.activeCount) / 2)
          : Math.min(this.maxConcurrency, semaphore.limit + LIMIT_INCREASE_FACTOR / semaphore.limit);
      return response;
    } finally {
      semaphore.release();
    }
  }

  #getSemaphore(credentialKey: string): Semaphore {
    let semaphore = this.#semaphoresByCredentialKey.get(credentialKey);
    if (!semaphore) {
      semaphore = new Semaphore(this.maxConcurrency);
      this.#semaphoresByCredentialKey.set(credentialKey, semaphore);
    }
    return semaphore;
  }

  readonly #createTimeoutError = (): CallError => {
    const message = `Other requests with this credential used all slots of upstream.concurrency (${this.maxConcurrency}) until this call's deadline (504). Send fewer calls at once, or try again later.`;
    return new CallError("upstreamTimeout", message, { status: 504 });
  };
}
