/** Opens the two stores of exports on first use. This module is loaded at start-up. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage } from "../../core/errors.ts";
import { isRedisUrl } from "../../settings/sections/access.ts";
import type { Settings } from "../../settings/settings.ts";
import type { ExportLimits } from "./ledger.ts";
import type { ExportLinkStore } from "./link-store.ts";
import type { LocalExportStore } from "./local-store.ts";

export interface ExportStoreSettings {
  /** The directory or Redis URL for the exports of links. Absent for a store in memory. */
  linkLocation?: string;
  localDirectory: string;
  limits: ExportLimits;
}

/** The subdirectory of `store`, and the key prefix in Redis. Part of the stored format. */
const LINK_NAMESPACE = "exports";
/** The exports of a previous process are swept after this delay, so that start-up does not wait for it. */
const FIRST_SWEEP_DELAY_MS = 1000;

/** Redis is used whatever `sql.store` is, because any replica must be able to serve a link. */
export function getExportStoreSettings({ store, stateDir, sql, limits }: Settings): ExportStoreSettings {
  const isInMemory = sql.store === "memory" && !isRedisUrl(store);
  const { exportsPerCaller, exportMb, exportTotalMb, sqlCacheMb } = limits;
  return {
    linkLocation: isInMemory ? undefined : store,
    localDirectory: join(stateDir, "exported-files"),
    limits: { exportsPerCaller, exportMb, exportTotalMb, memoryMb: isInMemory ? sqlCacheMb : undefined },
  };
}

export class ExportStores {
  readonly #logWarning: (message: string) => void;
  readonly #firstSweepTimer = setTimeout(() => this.#openExistingStores(), FIRST_SWEEP_DELAY_MS).unref();
  #linkStorePromise?: Promise<ExportLinkStore>;
  #localStorePromise?: Promise<LocalExportStore>;

  constructor(
    readonly settings: ExportStoreSettings,
    logWarning: (message: string) => void,
  ) {
    this.#logWarning = logWarning;
  }

  openLinkStore(): Promise<ExportLinkStore> {
    const { linkLocation, limits } = this.settings;
    this.#linkStorePromise ??= import("./link-store.ts").then(({ openExportLinkStore }) =>
      openExportLinkStore(linkLocation, LINK_NAMESPACE, limits, this.#logFailure),
    );
    return this.#linkStorePromise;
  }

  openLocalStore(): Promise<LocalExportStore> {
    const { localDirectory, limits } = this.settings;
    this.#localStorePromise ??= import("./local-store.ts").then(
      ({ LocalExportStore }) => new LocalExportStore(localDirectory, limits, this.#logFailure),
    );
    return this.#localStorePromise;
  }

  async close(): Promise<void> {
    clearTimeout(this.#firstSweepTimer);
    for (const storePromise of [this.#linkStorePromise, this.#localStorePromise])
      await (await storePromise?.catch(() => undefined))?.close();
  }

  /** Opens each store that has a directory, which starts its sweeps. Redis expires its keys by itself. */
  #openExistingStores(): void {
    const { linkLocation, localDirectory } = this.settings;
    if (linkLocation && existsSync(join(linkLocation, LINK_NAMESPACE))) this.openLinkStore().catch(this.#logFailure);
    if (existsSync(localDirectory)) this.openLocalStore().catch(this.#logFailure);
  }

  readonly #logFailure = (error: unknown): void =>
    this.#logWarning(`The store of exports failed: ${getErrorMessage(error)}`);
}
