import { CallError } from "./errors.ts";

/**
 * Signals that a call's result is no longer needed. Every call has one, so it avoids the much higher cost of an
 * `AbortController`.
 */
export class Cancellation {
  isCancelled = false;
  #listeners: (() => void)[] = [];

  cancel(): void {
    this.isCancelled = true;
    for (const listener of this.#listeners.splice(0)) listener();
  }

  /** Registers `listener`, or calls it immediately if already cancelled. Returns a function that removes it. */
  onCancel(listener: () => void): () => void {
    if (this.isCancelled) listener();
    else this.#listeners.push(listener);
    return () => {
      this.#listeners = this.#listeners.filter((registeredListener) => registeredListener !== listener);
    };
  }

  throwIfCancelled(): void {
    if (this.isCancelled) throw createCancellationError();
  }

  /** Resolves after `durationMs`. Rejects immediately on cancellation. */
  sleep(durationMs: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        removeListener();
        resolve();
      }, durationMs);
      const removeListener = this.onCancel(() => {
        clearTimeout(timer);
        reject(createCancellationError());
      });
    });
  }
}

export function createCancellationError(): CallError {
  return new CallError("cancelled", "The call was cancelled.");
}
