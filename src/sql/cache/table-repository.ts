/** One caller's tables of one source, in memory and in the blob store. */
import type { Caller } from "../../core/caller.ts";
import { memoize } from "../../core/memoize.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import type { CallContext } from "../../core/tool.ts";
import { openCallerBlobs } from "../../storage/blobs/caller-blobs.ts";
import type { SqlContext } from "../context.ts";
import { getRowSelections } from "../load/default-filters/bypass-plan.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import { createSnapshotId } from "../load/snapshot.ts";
import { coversFetchPlan } from "../load/subsets/covering-arguments.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { PersistentTables } from "./persistent-tables.ts";
import { hasSameArguments, type StoredTable, type TableRecord } from "./stored-table.ts";
import { computeTableFingerprint } from "./table-fingerprint.ts";
import type { CatalogEntry } from "./table-format.ts";

/** A table in memory, or the catalog entry of one in the blob store. */
export type FoundTable = StoredTable | CatalogEntry;

export class TableRepository {
  readonly openPersistentTables: () => Promise<PersistentTables>;

  constructor(
    readonly sqlContext: SqlContext,
    readonly source: SqlTableSource,
    readonly caller: Caller,
  ) {
    const { blobStore, apiClient } = sqlContext;
    this.openPersistentTables = memoize(async () => {
      const blobs = await openCallerBlobs(blobStore, apiClient.settings, caller);
      return new PersistentTables(blobs, source.name, computeTableFingerprint(source, apiClient, caller));
    });
  }

  /** Returns the tables in memory that have the rows and fields of `fetchPlan`, whatever their age is. */
  findInMemory(fetchPlan: TableFetchPlan): StoredTable[] {
    const tables = this.sqlContext.cache.list(this.caller.identityKey, this.source);
    return this.#selectSufficient(tables, fetchPlan);
  }

  /** Like `findInMemory`, but adds the tables in the blob store. Another process may have revalidated one there. */
  async find(fetchPlan: TableFetchPlan): Promise<FoundTable[]> {
    return this.#selectSufficient(await this.list(), fetchPlan);
  }

  /** Returns the most recently checked table for each set of arguments. */
  async list(): Promise<FoundTable[]> {
    const { cache, blobStore } = this.sqlContext;
    const entries = blobStore.isPersistent ? await (await this.openPersistentTables()).list() : [];
    const tables: FoundTable[] = [...cache.list(this.caller.identityKey, this.source), ...entries];
    return tables
      .sort((left, right) => right.state.checkedAt - left.state.checkedAt)
      .filter((table, index) => tables.findIndex((otherTable) => hasSameArguments(otherTable, table)) === index);
  }

  /** Returns `found` with its rows, or `undefined` if they are corrupt or were evicted. They count against `call.memory`. */
  async restore(found: FoundTable, call?: CallContext): Promise<StoredTable | undefined> {
    const cachedTable = this.sqlContext.cache.get(this.caller.identityKey, this.source, found.args);
    if ("chunks" in found) return found;
    const { rowsKey: _rowsKey, sizeBytes, ...record } = found;
    const hasSameRows = cachedTable?.state.version === record.state.version && !cachedTable.originalChunks;
    if (hasSameRows) return { ...cachedTable, state: record.state, fetchedAt: record.fetchedAt };
    call?.memory.reserve(sizeBytes);
    const rows = await (await this.openPersistentTables()).readRows(found);
    return rows && { ...record, ...rows, id: createSnapshotId() };
  }

  cache(table: StoredTable): void {
    this.sqlContext.cache.set(this.caller.identityKey, this.source, table);
  }

  /** Caches `table` at once, and writes it to the blob store. The promise never rejects, and no call needs to await it. */
  save(table: StoredTable): Promise<void> {
    this.cache(table);
    return this.#updatePersistentTables((tables) => tables.write(table));
  }

  /** Saves `table`, which is a cached table with more nested lists completed, unless that has been replaced. */
  saveCompletion(table: StoredTable): void {
    const cachedTable = this.sqlContext.cache.get(this.caller.identityKey, this.source, table.args);
    if (cachedTable?.state !== table.state) return;
    if (cachedTable.completedNestedPaths.length < table.completedNestedPaths.length) void this.save(table);
  }

  delete(record: TableRecord): Promise<void> {
    this.sqlContext.cache.delete(this.caller.identityKey, this.source, record.args);
    return this.#updatePersistentTables((tables) => tables.delete(record));
  }

  async #updatePersistentTables(update: (tables: PersistentTables) => Promise<void>): Promise<void> {
    const { blobStore } = this.sqlContext;
    if (blobStore.isPersistent) await blobStore.runTask(async () => update(await this.openPersistentTables()));
  }

  /** Returns the `tables` that suffice for `fetchPlan`, with the unfiltered one first. */
  #selectSufficient<Table extends TableRecord>(tables: Table[], fetchPlan: TableFetchPlan): Table[] {
    const selections = [fetchPlan, ...getRowSelections(fetchPlan).map(({ cacheArgs }) => ({ args: cacheArgs }))];
    return tables
      .filter(
        (table) =>
          (selections.some((selection) => hasSameArguments(table, selection)) ||
            coversFetchPlan(table.args, fetchPlan)) &&
          hasRequiredFields(table, fetchPlan) &&
          !(table.state.isMerged && needsApiOrder(fetchPlan)) &&
          // A table may hold nested lists from tools that this caller is not allowed to use.
          table.continuationToolNames.every((name) => isToolAllowed(this.caller, name)),
      )
      .sort((left, right) => Number(hasSameArguments(right, fetchPlan)) - Number(hasSameArguments(left, fetchPlan)));
  }
}

/** Returns whether the query reads `_row`, which numbers the rows in the API's order. */
export function needsApiOrder({ referencedColumns }: TableFetchPlan): boolean {
  return referencedColumns?.names.has("_row") ?? false;
}

function hasRequiredFields({ fields: storedFields }: TableRecord, { fields: requiredFields }: TableFetchPlan): boolean {
  if (!storedFields) return true;
  return requiredFields?.every((field) => storedFields.includes(field)) ?? false;
}
