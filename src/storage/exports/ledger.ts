/** Bounds the exports of one store in count, size and age. An export is never evicted before it expires. */
import { CallError } from "../../core/errors.ts";
import type { ExportWriter } from "../../core/export.ts";
import { MIB } from "../../core/units.ts";
import type { SqlLimits } from "../../settings/sections/sql.ts";

export const EXPORT_LIFETIME_MS: number = 15 * 60_000;
/** The limit for all callers together. It bounds the cost of listing a store. */
export const MAX_EXPORT_COUNT = 1000;
/** Other calls and processes write too, so the store is measured again after this many bytes. */
const MAX_UNMEASURED_BYTES = 8 * MIB;
const MAX_SWEEP_INTERVAL_MS = 60_000;

export interface ExportLimits extends Pick<SqlLimits, "exportsPerCaller" | "exportMb" | "exportTotalMb"> {
  /** `limits.sqlCacheMb`, if the exports of links are kept in memory. */
  memoryMb?: number;
}

/** A complete or unfinished export. */
export interface StoredExport {
  id: string;
  ownerKey?: string;
  sizeBytes: number;
  /** The `Date.now()` of its last write. */
  writtenAt: number;
}

export interface ExportInventory {
  listExports(): Promise<StoredExport[]>;
  deleteExport(id: string): Promise<void>;
  /** Returns how many more bytes the medium can take. */
  getAvailableBytes(): Promise<number>;
}

export class ExportLedger {
  #sweepTimer?: NodeJS.Timeout;
  #pendingSweep: Promise<void>;
  #isClosed = false;

  /** Starts to sweep `inventory`. `logFailure` receives each error of the store, which callers see only as a 503. */
  constructor(
    readonly inventory: ExportInventory,
    readonly limits: ExportLimits,
    readonly logFailure: (error: unknown) => void,
  ) {
    this.#pendingSweep = this.#sweepAndReschedule();
  }

  /**
   * Returns a writer for the export `id` that enforces the limits. `createWriter` must add that export to the
   * inventory, so that concurrent exports count each other.
   */
  async openWriter(id: string, createWriter: () => Promise<Omit<ExportWriter, "abort">>): Promise<ExportWriter> {
    const abort = (): Promise<void> => this.inventory.deleteExport(id).catch(this.logFailure);
    let sizeBytes = 0;
    let allowedBytes = 0;
    try {
      const writer = await createWriter();
      allowedBytes = await this.#checkLimits(id, 0, true);
      return {
        write: (bytes) =>
          this.runOperation(async () => {
            sizeBytes += bytes.length;
            if (sizeBytes > allowedBytes) allowedBytes = await this.#checkLimits(id, sizeBytes, false);
            await writer.write(bytes);
          }),
        commit: (file) =>
          this.runOperation(async () => {
            await this.#checkLimits(id, sizeBytes, false);
            return writer.commit(file);
          }),
        abort,
      };
    } catch (error) {
      await abort();
      throw this.#toCallError(error);
    }
  }

  /** Runs `operation` on the store, and converts its failure to a `CallError`. */
  runOperation<Result>(operation: () => Promise<Result>): Promise<Result> {
    return operation().catch((error: unknown) => Promise.reject(this.#toCallError(error)));
  }

  /** Deletes the expired exports, and returns the others. */
  async sweep(): Promise<StoredExport[]> {
    const liveExports: StoredExport[] = [];
    for (const storedExport of await this.inventory.listExports()) {
      if (getRemainingMs(storedExport) > 0) liveExports.push(storedExport);
      else await this.inventory.deleteExport(storedExport.id);
    }
    return liveExports;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#sweepTimer);
    await this.#pendingSweep;
  }

  async #sweepAndReschedule(): Promise<void> {
    const liveExports = (await this.sweep().catch(this.logFailure)) ?? [];
    if (this.#isClosed) return;
    const delayMs = Math.min(MAX_SWEEP_INTERVAL_MS, ...liveExports.map(getRemainingMs));
    this.#sweepTimer = setTimeout(() => (this.#pendingSweep = this.#sweepAndReschedule()), delayMs).unref();
  }

  /** Throws if the export `id` cannot have `sizeBytes`. Otherwise returns the size at which to check again. */
  async #checkLimits(id: string, sizeBytes: number, isNew: boolean): Promise<number> {
    const { exportsPerCaller, exportMb, exportTotalMb, memoryMb = Number.POSITIVE_INFINITY } = this.limits;
    const liveExports = await this.sweep();
    const current = liveExports.find((storedExport) => storedExport.id === id);
    if (!current) throw new CallError("exportInterrupted", "The export was deleted while it was written. Repeat it.");
    const allExports = liveExports.filter((storedExport) => storedExport !== current);
    const ownExports = allExports.filter(({ ownerKey }) => ownerKey === current.ownerKey);
    if (isNew && ownExports.length >= exportsPerCaller)
      throw createLimitError(`${exportsPerCaller} exports of one caller (limits.exportsPerCaller)`, ownExports);
    if (isNew && allExports.length >= MAX_EXPORT_COUNT)
      throw createLimitError(`${MAX_EXPORT_COUNT} exports of all callers`, allExports);

    const storableBytes = sumBytes(liveExports) + (await this.inventory.getAvailableBytes());
    const sizeLimits: [maxMb: number, label: string, countedExports: StoredExport[]][] = [
      [exportMb, "of one caller (limits.exportMb)", ownExports],
      [exportTotalMb, "of all callers (limits.exportTotalMb)", allExports],
      [memoryMb, "in memory (limits.sqlCacheMb)", allExports],
      [Math.max(0, Math.floor(storableBytes / MIB)), "in the store's free space", allExports],
    ];
    let allowedBytes = sizeBytes + MAX_UNMEASURED_BYTES;
    for (const [maxMb, label, countedExports] of sizeLimits) {
      const limit = `${maxMb} MB for the exports ${label}`;
      if (sizeBytes > maxMb * MIB)
        throw new CallError(
          "exportTooLarge",
          `The file exceeds the ${limit}. No file was written. Select fewer rows or columns, or use the format xlsx, which is compressed.`,
        );
      allowedBytes = Math.min(allowedBytes, maxMb * MIB - sumBytes(countedExports));
      if (sizeBytes > allowedBytes) throw createLimitError(limit, countedExports);
    }
    return allowedBytes;
  }

  #toCallError(cause: unknown): CallError {
    if (cause instanceof CallError) return cause;
    this.logFailure(cause);
    const message = "Vitrine's store of exports is unavailable (503). Its log has the cause. Try again shortly.";
    return new CallError("storeUnavailable", message, { status: 503, retryAfterSeconds: 1 }, { cause });
  }
}

function getRemainingMs({ writtenAt }: StoredExport): number {
  return writtenAt + EXPORT_LIFETIME_MS - Date.now();
}

function sumBytes(storedExports: StoredExport[]): number {
  return storedExports.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
}

/** Creates the error for a `limit` that `countedExports` have used up. */
function createLimitError(limit: string, countedExports: StoredExport[]): CallError {
  const remainingMs = Math.min(EXPORT_LIFETIME_MS, ...countedExports.map(getRemainingMs));
  const retryAfterSeconds = Math.max(1, Math.ceil(remainingMs / 1000));
  const message = `The limit of ${limit} is reached (429). No file was written. The oldest export expires in ${retryAfterSeconds} s.`;
  return new CallError("exportLimitReached", message, { status: 429, retryAfterSeconds });
}
