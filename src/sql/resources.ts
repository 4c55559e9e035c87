import { isDeepStrictEqual } from "node:util";
import { type BlobStoreSettings, getBlobStoreSettings, type SqlLimits } from "../settings/sections/sql.ts";
import type { Settings } from "../settings/settings.ts";
import type { BlobStore } from "../storage/blobs/blob-store.ts";
import { ExportStores, getExportStoreSettings } from "../storage/exports/export-stores.ts";
import type { TableSnapshotCache } from "./cache/memory-cache.ts";
import type { FileTableCache } from "./files/file-cache.ts";
import type { LoadJobRegistry } from "./jobs/registry.ts";
import type { SqlWorkerPool } from "./worker-pool.ts";

export interface LoadedSqlResources {
  cache: TableSnapshotCache;
  fileCache: FileTableCache;
  loadJobs: LoadJobRegistry;
  workerPool: SqlWorkerPool;
}

const RESOURCE_LIMIT_KEYS = ["sqlCacheMb", "sqlConcurrency", "sqlMemoryMb", "sqlTimeoutMs"] as const;

/**
 * The worker pool and the table cache, which are imported on first use. All profiles of a service share one instance,
 * because `limits` bounds the whole process. It is reference-counted, so that it can outlive a reload of the settings.
 */
export class SqlResources {
  /** Receives a failure of the blob store, which no call reports. */
  logWarning?: (message: string) => void;
  readonly exportStores: ExportStores;
  readonly #limits: SqlLimits;
  readonly #blobStoreSettings: BlobStoreSettings;
  #blobStorePromise?: Promise<BlobStore>;
  #loadPromise?: Promise<LoadedSqlResources>;
  #loadedResources?: LoadedSqlResources;
  #referenceCount = 0;

  constructor(settings: Settings) {
    const { limits, sql, store } = settings;
    this.exportStores = new ExportStores(getExportStoreSettings(settings), (message) => this.logWarning?.(message));
    this.#limits = limits;
    this.#blobStoreSettings = getBlobStoreSettings(sql, store, limits);
  }

  /** Returns whether a service with these settings can share this instance. */
  hasSettings(settings: Settings): boolean {
    const { limits, sql, store } = settings;
    if (!isDeepStrictEqual(this.exportStores.settings, getExportStoreSettings(settings))) return false;
    const blobStoreSettings = getBlobStoreSettings(sql, store, limits);
    return this.hasLimits(limits) && isDeepStrictEqual(this.#blobStoreSettings, blobStoreSettings);
  }

  openBlobStore(): Promise<BlobStore> {
    this.#blobStorePromise ??= import("../storage/blobs/blob-store.ts").then(({ openBlobStore }) =>
      openBlobStore(this.#blobStoreSettings, (message) => this.logWarning?.(message)),
    );
    return this.#blobStorePromise;
  }

  hasLimits(limits: SqlLimits): boolean {
    return RESOURCE_LIMIT_KEYS.every((key) => this.#limits[key] === limits[key]);
  }

  load(): Promise<LoadedSqlResources> {
    this.#loadPromise ??= Promise.all([
      import("./cache/memory-cache.ts"),
      import("./worker-pool.ts"),
      import("./jobs/registry.ts"),
      import("./files/file-cache.ts"),
    ]).then(([{ TableSnapshotCache }, { SqlWorkerPool }, { LoadJobRegistry }, { FileTableCache }]) => {
      const cache = new TableSnapshotCache(this.#limits.sqlCacheMb);
      this.#loadedResources = {
        cache,
        fileCache: new FileTableCache(this.#limits),
        loadJobs: new LoadJobRegistry(() => this.openBlobStore()),
        workerPool: new SqlWorkerPool(this.#limits),
      };
      return this.#loadedResources;
    });
    return this.#loadPromise;
  }

  /** Deletes all rows of the caller with this `identityKey`, from the cache and from workers. */
  evictCaller(identityKey: string): void {
    this.#loadedResources?.loadJobs.evictCaller(identityKey);
    this.#loadedResources?.cache.evictCaller(identityKey);
    this.#loadedResources?.workerPool.killCallerWorkers(identityKey);
  }

  /** Deletes the tables of the revoked OAuth grant `grantId`, in this process and in the blob store. */
  async evictGrant(grantId: string): Promise<void> {
    for (const identityKey of this.#loadedResources?.cache.findGrantCallers(grantId) ?? [])
      this.evictCaller(identityKey);
    await (await this.openBlobStore()).deleteGrant(grantId);
  }

  retain(): this {
    this.#referenceCount++;
    return this;
  }

  /** Clears the cache, stops the workers and finishes the writes to the blob store when the last reference is released. */
  async release(): Promise<void> {
    if (--this.#referenceCount > 0) return;
    const resources = await this.#loadPromise?.catch(() => undefined);
    await resources?.loadJobs.close();
    resources?.cache.clear();
    resources?.fileCache.close();
    await resources?.workerPool.close();
    await this.exportStores.close();
    await (await this.#blobStorePromise?.catch(() => undefined))?.close();
  }
}
