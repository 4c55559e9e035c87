/** One caller's tables of one source in the blob store: a catalog blob that lists them, and one blob of rows for each. */
import { Cancellation } from "../../core/cancellation.ts";
import type { BlobId, CallerBlobs } from "../../storage/blobs/caller-blobs.ts";
import { hasSameArguments, type StoredTable, selectRecordsToEvict, type TableRecord } from "./stored-table.ts";
import {
  type CatalogEntry,
  decodeCatalogEntries,
  decodeRows,
  encodeCatalogEntries,
  encodeRows,
  type TableCatalogBlob,
  type TableChunks,
} from "./table-format.ts";

/** The kinds of blob. They are part of the stored format. */
export const CATALOG_BLOB_KIND = "catalog";
const ROWS_BLOB_KIND = "rows";
const REFRESH_BLOCK_BLOB_KIND = "unreliable";

const MIN_LOCK_POLL_MS = 5;
const MAX_LOCK_POLL_MS = 250;

/** Waits for the lock `id`, and returns the function that releases it. At `deadline`, it goes on without the lock. */
export async function waitForLock(
  blobs: CallerBlobs,
  id: BlobId,
  { cancellation, deadline }: { cancellation: Cancellation; deadline: number },
): Promise<() => Promise<void>> {
  for (let delayMs = MIN_LOCK_POLL_MS; ; delayMs = Math.min(2 * delayMs, MAX_LOCK_POLL_MS)) {
    const releaseLock = await blobs.tryLock(id);
    if (releaseLock || performance.now() >= deadline) return releaseLock ?? (async () => {});
    await cancellation.sleep(delayMs);
  }
}

export class PersistentTables {
  readonly #catalogId: BlobId;

  /** Tables that were stored under another `fingerprint` are ignored, and deleted at the next write. */
  constructor(
    readonly blobs: CallerBlobs,
    readonly tableName: string,
    readonly fingerprint: string,
  ) {
    this.#catalogId = { kind: CATALOG_BLOB_KIND, key: tableName };
  }

  async list(): Promise<CatalogEntry[]> {
    const catalog = await this.blobs.readJson<TableCatalogBlob>(this.#catalogId);
    return catalog?.fingerprint === this.fingerprint ? decodeCatalogEntries(catalog.entriesJson) : [];
  }

  async readRows({ rowsKey }: CatalogEntry): Promise<TableChunks | undefined> {
    const blob = await this.blobs.read({ kind: ROWS_BLOB_KIND, key: rowsKey });
    return blob && decodeRows(blob);
  }

  /** Stores `table` in place of the one with the same arguments. Rows that are stored already are not written again. */
  async write(table: StoredTable): Promise<void> {
    const { id: _id, revision: _revision, chunks: _chunks, originalChunks, ...record } = table;
    // Completed nested lists come from other requests, so they can differ between two loads of one version.
    const completion = originalChunks && [table.fetchedAt, table.state.checkedAt, table.completedNestedPaths];
    const rowsKey = JSON.stringify([this.tableName, this.fingerprint, table.state.version, completion]);
    const rowsId = { kind: ROWS_BLOB_KIND, key: rowsKey };
    let sizeBytes = (await this.list()).find((entry) => entry.rowsKey === rowsKey)?.sizeBytes;
    if (sizeBytes === undefined || !(await this.blobs.touch(rowsId))) {
      const blob = await encodeRows(table);
      sizeBytes = (await this.blobs.write(rowsId, blob)) ? blob.length : undefined;
    }
    await this.#replaceEntry(table, sizeBytes === undefined ? undefined : { ...record, rowsKey, sizeBytes });
  }

  /** Deletes the table that has the arguments of `record`. */
  delete(record: TableRecord): Promise<void> {
    return this.#replaceEntry(record, undefined);
  }

  /** Returns whether `blockRefresh` was called for this list, in any process. */
  isRefreshBlocked(): Promise<boolean> {
    return this.blobs.touch({ kind: REFRESH_BLOCK_BLOB_KIND, key: this.fingerprint });
  }

  async blockRefresh(): Promise<void> {
    await this.blobs.writeJson({ kind: REFRESH_BLOCK_BLOB_KIND, key: this.fingerprint }, true);
  }

  async #replaceEntry(record: TableRecord, newEntry: CatalogEntry | undefined): Promise<void> {
    const { blobs, tableName, fingerprint } = this;
    const wait = { cancellation: new Cancellation(), deadline: performance.now() + 10_000 };
    const releaseLock = await waitForLock(blobs, this.#catalogId, wait);
    try {
      const catalog = await blobs.readJson<TableCatalogBlob>(this.#catalogId);
      const oldEntries = catalog ? decodeCatalogEntries(catalog.entriesJson) : [];
      const otherEntries = oldEntries.filter(
        (entry) => catalog?.fingerprint === fingerprint && !hasSameArguments(entry, record),
      );
      const entriesToEvict = selectRecordsToEvict(otherEntries);
      const entries = [
        ...otherEntries.filter((entry) => !entriesToEvict.includes(entry)),
        ...(newEntry ? [newEntry] : []),
      ];
      const newCatalog: TableCatalogBlob = { tableName, fingerprint, entriesJson: encodeCatalogEntries(entries) };
      // An outdated catalog must not remain, because it could pass for current.
      if (entries.length === 0 || !(await blobs.writeJson(this.#catalogId, newCatalog)))
        await blobs.delete(this.#catalogId);
      for (const { rowsKey } of oldEntries)
        if (!entries.some((entry) => entry.rowsKey === rowsKey))
          await blobs.delete({ kind: ROWS_BLOB_KIND, key: rowsKey });
    } finally {
      await releaseLock();
    }
  }
}
