import { type Cancellation, createCancellationError } from "./cancellation.ts";

export interface AcquireOptions {
  cancellation?: Cancellation;
  /** Rejects the wait with `createError()` after `ms` milliseconds. */
  timeout?: { ms: number; createError(): Error };
}

/** Limits how many tasks run at once. Waiting tasks start in arrival order. */
export class Semaphore {
  readonly #waiters = new Set<() => void>();
  #activeCount = 0;

  /** A change of `limit` takes effect as slots are acquired and released. A fractional `limit` is rounded down. */
  constructor(public limit: number) {}

  get activeCount(): number {
    return this.#activeCount;
  }

  get waitingCount(): number {
    return this.#waiters.size;
  }

  /** Takes a slot if one is free and no task is waiting. After `true`, `release` must follow. */
  tryAcquire(): boolean {
    if (this.#waiters.size > 0 || !this.#hasFreeSlot()) return false;
    this.#activeCount++;
    return true;
  }

  /** Waits for a slot. Once it resolves, `release` must follow. */
  async acquire({ cancellation, timeout }: AcquireOptions = {}): Promise<void> {
    if (this.tryAcquire()) return;
    let timer: NodeJS.Timeout | undefined;
    let removeListener: (() => void) | undefined;
    try {
      await new Promise<void>((resolve, reject) => {
        const abort = (error: Error): void => {
          if (this.#waiters.delete(resolve)) reject(error);
        };
        this.#waiters.add(resolve);
        if (timeout) timer = setTimeout(() => abort(timeout.createError()), timeout.ms);
        removeListener = cancellation?.onCancel(() => abort(createCancellationError()));
      });
    } finally {
      clearTimeout(timer);
      removeListener?.();
    }
  }

  release(): void {
    this.#activeCount--;
    for (const start of this.#waiters) {
      if (!this.#hasFreeSlot()) break;
      this.#waiters.delete(start);
      this.#activeCount++;
      start();
    }
  }

  /** Runs `task` in a slot, and releases the slot when `task` settles. */
  async run<Value>(task: () => Promise<Value>, options?: AcquireOptions): Promise<Value> {
    await this.acquire(options);
    try {
      return await task();
    } finally {
      this.release();
    }
  }

  #hasFreeSlot(): boolean {
    return this.#activeCount + 1 <= this.limit;
  }
}
