import { CallError, SetupError } from "../core/errors.ts";
import type { LimitExceeded, RateLimitWindow } from "./sliding-window.ts";

/** Persistent storage for OAuth grants and rate limits. A write has reached the store when its promise resolves. */
export interface KeyValueStore {
  /** Whether replicas on other machines use the same store. */
  isShared: boolean;
  isReady(): boolean;
  get(key: string): Promise<string | undefined>;
  /** Without `ttlMs`, the value never expires. */
  set(key: string, value: string, ttlMs?: number): Promise<void>;
  /** Sets `key` only if it has no value. Among concurrent callers, exactly one gets `true`. */
  setIfAbsent(key: string, value: string, ttlMs?: number): Promise<boolean>;
  delete(key: string): Promise<void>;
  /** Returns the keys that start with `prefix`, in any order. `expiresAt` is a `Date.now()` value. It may scan the store. */
  listKeys(prefix: string): Promise<{ key: string; expiresAt?: number }[]>;
  /** Atomically counts one event in all of `windows`, or in none if any is at its limit. */
  consumeQuota(windows: readonly RateLimitWindow[]): Promise<LimitExceeded | undefined>;
  /** Removes the latest `eventCount` events from each of `windows`. */
  refundQuota(windows: readonly RateLimitWindow[], eventCount: number): Promise<void>;
  close(): Promise<void>;
}

// The key and its value are part of the stored format.
const STORE_FORMAT_KEY = "format";
const STORE_FORMAT_VERSION = "1";

/** Writes the format version to a new `store`, and throws if an existing one has another version. */
export async function ensureStoreFormat(store: Pick<KeyValueStore, "setIfAbsent" | "get">): Promise<void> {
  await store.setIfAbsent(STORE_FORMAT_KEY, STORE_FORMAT_VERSION);
  const storedVersion = await store.get(STORE_FORMAT_KEY);
  if (storedVersion === STORE_FORMAT_VERSION) return;
  throw new SetupError(
    "unsupportedStoredFormat",
    `store: its data has format ${storedVersion}, but this Vitrine reads format ${STORE_FORMAT_VERSION}. Upgrade Vitrine, or use another store.`,
  );
}

export function createStoreUnavailableError(cause: unknown): CallError {
  const message = "Vitrine's store of rate limits and grants is unavailable (503). Try again shortly.";
  return new CallError("storeUnavailable", message, { status: 503, retryAfterSeconds: 1 }, { cause });
}
