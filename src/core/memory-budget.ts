import { CallError } from "./errors.ts";
import { MIB } from "./units.ts";

/** The total size of the upstream responses that all calls have buffered, and its limit (`limits.inFlightMb`). */
export interface MemoryPool {
  reservedBytes: number;
  readonly limitMb: number;
}

/** The bytes that one call has reserved from `pool`. */
export class MemoryReservation {
  #reservedBytes = 0;

  constructor(readonly pool: MemoryPool) {}

  get reservedBytes(): number {
    return this.#reservedBytes;
  }

  /** Reserves `byteCount` more bytes. Throws `memoryLimitExceeded` if the pool would exceed its limit. */
  reserve(byteCount: number): void {
    if (this.pool.reservedBytes + byteCount > this.pool.limitMb * MIB) {
      const message = `Buffered API responses would exceed the ${this.pool.limitMb} MB of limits.inFlightMb (503). Retry after 1 s, or request fewer rows.`;
      throw new CallError("memoryLimitExceeded", message, { status: 503, retryAfterSeconds: 1 });
    }
    this.#reservedBytes += byteCount;
    this.pool.reservedBytes += byteCount;
  }

  /** Returns `byteCount` bytes to the pool, or by default the entire reservation. */
  release(byteCount: number = this.#reservedBytes): void {
    const releasedBytes = Math.min(byteCount, this.#reservedBytes);
    this.#reservedBytes -= releasedBytes;
    this.pool.reservedBytes -= releasedBytes;
  }
}
