/** The store's operations, which run synchronously. main.ts runs each that writes inside a transaction. */
import { consumeWindowQuota, getWindowStorageKey, refundWindowQuota, type WindowBuckets } from "../sliding-window.ts";
import type { DatabaseFile, LmdbEntry, LmdbValue } from "./database-file.ts";
import type { LmdbOperations } from "./protocol.ts";

export type SyncLmdbOperations = {
  [Name in keyof LmdbOperations]: (
    ...args: Parameters<LmdbOperations[Name]>
  ) => Awaited<ReturnType<LmdbOperations[Name]>> | undefined;
};

/** The operations that need no write transaction. */
export const READ_OPERATION_NAMES: ReadonlySet<keyof LmdbOperations> = new Set(["get", "listKeys", "close"]);

/**
 * Returns the operations on `file` at the time `now`. `setIfAbsent` and `consumeQuota` fail before the disk is entirely full, and `set`
 * and `delete` can then use the reserved space. A token refresh starts with `setIfAbsent`, so it either changes nothing
 * or can store its new tokens.
 */
export function createLmdbOperations(file: DatabaseFile, now: number): SyncLmdbOperations {
  const { database } = file;
  const isExpired = ([, expiresAt]: LmdbEntry): boolean => expiresAt !== null && expiresAt <= now;

  function readValue(key: string): LmdbValue | undefined {
    const entry = database.get(key);
    return entry && !isExpired(entry) ? entry[0] : undefined;
  }

  /** An omitted `ttlMs` arrives as `null`, because requests are serialized as JSON. */
  function writeValue(key: string, value: LmdbValue, ttlMs?: number | null): undefined {
    database.putSync(key, [value, typeof ttlMs === "number" ? now + ttlMs : null]);
  }

  function readBuckets(storageKey: string): WindowBuckets {
    return (readValue(storageKey) as WindowBuckets | undefined) ?? [0];
  }

  return {
    get: (key) => readValue(key) as string | undefined,
    set: writeValue,
    setIfAbsent(key, value, ttlMs) {
      if (readValue(key) !== undefined) return false;
      file.reserveSpace();
      writeValue(key, value, ttlMs);
      return true;
    },
    delete: (key) => void database.removeSync(key),
    listKeys: (prefix) =>
      [...database.getRange({ start: prefix, end: `${prefix}\u{10ffff}` })]
        .filter(({ value }) => !isExpired(value))
        .map(({ key, value: [, expiresAt] }) => ({ key, expiresAt: expiresAt ?? undefined })),
    consumeQuota(windows) {
      const bucketsByWindow = windows.map((window) => readBuckets(getWindowStorageKey(window)));
      const exceededLimit = consumeWindowQuota(windows, bucketsByWindow, now);
      if (exceededLimit) return exceededLimit;
      file.reserveSpace();
      for (const [index, window] of windows.entries())
        writeValue(getWindowStorageKey(window), bucketsByWindow[index] as WindowBuckets, window.durationMs);
      return undefined;
    },
    refundQuota(windows, eventCount) {
      for (const window of windows) {
        const storageKey = getWindowStorageKey(window);
        const buckets = readBuckets(storageKey);
        refundWindowQuota(buckets, eventCount);
        if (buckets[0] === 0) database.removeSync(storageKey);
        else writeValue(storageKey, buckets, window.durationMs);
      }
    },
    deleteExpiredEntries() {
      for (const { key } of [...database.getRange().filter(({ value }) => isExpired(value))]) database.removeSync(key);
    },
    // main.ts closes the file after the batch that contains this operation.
    close: () => undefined,
  };
}
