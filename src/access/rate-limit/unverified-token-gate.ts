import { LRUCache } from "lru-cache";
import { CallError } from "../../core/errors.ts";
import { limitEntryCount } from "../../core/lru-options.ts";
import { Semaphore } from "../../core/semaphore.ts";

/** Less than the size of an API's connection pool, so that some connections always remain for verified callers. */
const MAX_CONCURRENT_CALLS = 192;
const MAX_QUEUED_CALLS = 2000;

/**
 * Tracks which tokens have been verified, and limits the concurrent calls with all other tokens. Anyone can send an
 * invalid token, and only an API request reveals that, so such calls must not exhaust the connections to the API.
 */
export class UnverifiedTokenGate {
  readonly #verifiedAccounts = new LRUCache<string, true>(limitEntryCount(50_000));
  readonly #semaphore = new Semaphore(MAX_CONCURRENT_CALLS);

  isVerified(account: string): boolean {
    return this.#verifiedAccounts.get(account) === true;
  }

  markVerified(account: string): void {
    this.#verifiedAccounts.set(account, true);
  }

  markUnverified(account: string): void {
    this.#verifiedAccounts.delete(account);
  }

  /** Waits for a slot, or rejects with a 503 if the queue is full. Call `release` if, and only if, it resolves. */
  async acquire(): Promise<void> {
    if (this.#semaphore.waitingCount >= MAX_QUEUED_CALLS) {
      const message = `${MAX_QUEUED_CALLS} calls with unverified tokens are already queued for the API (503). Try again shortly.`;
      throw new CallError("tooManyUnverifiedTokens", message, { status: 503, retryAfterSeconds: 1 });
    }
    await this.#semaphore.acquire();
  }

  release(): void {
    this.#semaphore.release();
  }
}
