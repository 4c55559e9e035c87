/** The size- and age-bounded store for all callers' tables and load checkpoints. It is a cache: any blob can be evicted. */
import { hash } from "node:crypto";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { getErrorMessage } from "../../core/errors.ts";
import { DAY_MS, MIB } from "../../core/units.ts";
import { isRedisUrl } from "../../settings/sections/access.ts";
import type { BlobStoreSettings } from "../../settings/sections/sql.ts";
import type { BlobBackend } from "./backend.ts";
import { createDiskBackend } from "./disk-backend.ts";
import { createMemoryBackend } from "./memory-backend.ts";

/** The subdirectory of the store's directory, and the key prefix in Redis. Part of the stored format. */
const NAMESPACE = "tables";
const SWEEP_INTERVAL_MS = 60_000;
/** A blob counts as at least 1/this of the size limit, which bounds the number of blobs and so the cost of a sweep. */
const MAX_BLOB_COUNT = 20_000;
/** Other processes write too, so the used size is measured again after this fraction of the limit has been written. */
const MAX_UNMEASURED_RATIO = 1 / 20;

/** Opens the store that `settings` describes. `logWarning` receives the first error of each outage. */
export async function openBlobStore(
  settings: BlobStoreSettings,
  logWarning?: (message: string) => void,
): Promise<BlobStore> {
  const backend = await createBlobBackend(settings.location, NAMESPACE, settings.retentionDays * DAY_MS);
  return new BlobStore(backend, settings, logWarning);
}

/** Opens the blobs under `namespace` at `location`: a directory, a Redis URL, or `undefined` for memory. `ttlMs` is for Redis. */
export async function createBlobBackend(
  location: string | undefined,
  namespace: string,
  ttlMs: number,
): Promise<BlobBackend> {
  if (location === undefined) return createMemoryBackend();
  if (!isRedisUrl(location)) return createDiskBackend(join(location, namespace));
  return (await import("./redis-backend.ts")).createRedisBackend(location, namespace, ttlMs);
}

/** Returns the prefix of the names of all blobs of the OAuth grant `grantId`. Deleting them needs no key. */
export function getGrantPrefix(grantId: string): string {
  return `${hash("sha256", `grant ${grantId}`).slice(0, 32)}.`;
}

export class BlobStore {
  /** False if the blobs end with the process. */
  readonly isPersistent: boolean;
  /** The most recent failure of any task. */
  lastError?: unknown;
  readonly #maxBytes: number;
  readonly #retentionMs: number;
  readonly #logWarning?: (message: string) => void;
  readonly #pendingTasks = new Set<Promise<unknown>>();
  readonly #revokedPrefixes = new LRUCache<string, true>({ max: 1000 });
  readonly #sweepTimer: NodeJS.Timeout;
  /** Writes and sweeps run one at a time, so that each sees the space that the previous one left. */
  #queue: Promise<unknown> = Promise.resolve();
  /** The bytes that may be written before the next sweep. */
  #allowanceBytes = 0;
  #isFailing = false;

  constructor(
    readonly backend: BlobBackend,
    { location, maxMb, retentionDays }: BlobStoreSettings,
    logWarning?: (message: string) => void,
  ) {
    this.isPersistent = location !== undefined;
    this.#maxBytes = maxMb * MIB;
    this.#retentionMs = retentionDays * DAY_MS;
    this.#logWarning = logWarning;
    this.#sweepTimer = setInterval(() => void this.sweep(), SWEEP_INTERVAL_MS).unref();
  }

  /** Writes a blob, after evicting the least recently used ones if necessary. Returns whether it was written. */
  async write(name: string, bytes: Buffer): Promise<boolean> {
    if (this.#revokedPrefixes.has(name.slice(0, name.indexOf(".") + 1))) return false;
    const isWritten = await this.#enqueue(async () => {
      const sizeBytes = this.#getCountedBytes(bytes.length);
      const hasCapacity = sizeBytes <= Math.min(this.#allowanceBytes, await this.backend.getAvailableBytes());
      if (!hasCapacity && !(await this.#evictBlobs(sizeBytes)))
        throw new Error(`${bytes.length} bytes exceed sql.storeMb, or the free space less its headroom`);
      await this.backend.write(name, bytes);
      this.#allowanceBytes -= sizeBytes;
      this.#isFailing = false;
      return true;
    });
    return isWritten ?? false;
  }

  /** Deletes expired blobs, and evicts others until the size limit and the headroom hold. */
  async sweep(): Promise<void> {
    await this.#enqueue(() => this.#evictBlobs(0));
  }

  /** Deletes the blobs whose names start with `prefix`, and returns their total size in bytes. Rejects on failure. */
  async deleteByPrefix(prefix: string): Promise<number> {
    await this.flush();
    const blobs = await this.backend.list(prefix);
    for (const { name } of blobs) await this.backend.delete(name);
    return blobs.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  }

  /** Deletes the blobs of the OAuth grant `grantId`, and drops any that this process writes for it later. */
  async deleteGrant(grantId: string): Promise<void> {
    this.#revokedPrefixes.set(getGrantPrefix(grantId), true);
    await this.deleteByPrefix(getGrantPrefix(grantId));
  }

  /** Runs `task`, which `flush` and `close` wait for. If it rejects, logs the error and resolves to `undefined`. */
  runTask<Result>(task: () => Promise<Result>): Promise<Result | undefined> {
    const pendingTask = task()
      .catch((error: unknown) => {
        if (!this.#isFailing)
          this.#logWarning?.(`The table store failed, so tables may be loaded again: ${getErrorMessage(error)}`);
        this.#isFailing = true;
        this.lastError = error;
        return undefined;
      })
      .finally(() => this.#pendingTasks.delete(pendingTask));
    this.#pendingTasks.add(pendingTask);
    return pendingTask;
  }

  /** Waits for the tasks that have been started. */
  async flush(): Promise<void> {
    await Promise.all(this.#pendingTasks);
  }

  async close(): Promise<void> {
    clearInterval(this.#sweepTimer);
    while (this.#pendingTasks.size > 0) await this.flush();
    await this.backend.close();
  }

  #enqueue<Result>(task: () => Promise<Result>): Promise<Result | undefined> {
    const previousTask = this.#queue;
    const result = this.runTask(() => previousTask.then(task));
    this.#queue = result;
    return result;
  }

  #getCountedBytes(sizeBytes: number): number {
    return Math.max(sizeBytes, this.#maxBytes / MAX_BLOB_COUNT);
  }

  /** Deletes expired blobs, and evicts others until `requiredBytes` fit. Returns false if they cannot fit at all. */
  async #evictBlobs(requiredBytes: number): Promise<boolean> {
    const blobs = (await this.backend.list("")).sort((left, right) => left.usedAt - right.usedAt);
    let availableBytes = await this.backend.getAvailableBytes();
    let unusedBytes = blobs.reduce((rest, { sizeBytes }) => rest - this.#getCountedBytes(sizeBytes), this.#maxBytes);
    const availableBytesIfEmpty = blobs.reduce((sum, { sizeBytes }) => sum + sizeBytes, availableBytes);
    const canFit = requiredBytes <= Math.min(this.#maxBytes, availableBytesIfEmpty);
    const targetBytes = canFit ? requiredBytes : 0;
    for (const { name, sizeBytes, usedAt } of blobs) {
      if (Math.min(availableBytes, unusedBytes) >= targetBytes && Date.now() - usedAt < this.#retentionMs) break;
      await this.backend.delete(name);
      availableBytes += sizeBytes;
      unusedBytes += this.#getCountedBytes(sizeBytes);
    }
    this.#allowanceBytes = Math.min(unusedBytes, this.#maxBytes * MAX_UNMEASURED_RATIO);
    return canFit;
  }
}
