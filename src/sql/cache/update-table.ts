/** Obtains a table that is not current: from another process, by revalidating a stored one, or by a full load. */
import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import { describeRowSelection } from "../jobs/row-selection.ts";
import { fetchSnapshotBypassingDefaults } from "../load/default-filters/fetch-bypassing.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import { completeNestedLists } from "../load/nested-list-continuations.ts";
import { createSnapshotId, type TableSnapshot } from "../load/snapshot.ts";
import { selectSnapshotPrefix } from "../load/subsets/snapshot-prefix.ts";
import type { TableFetcher } from "../load/table-fetcher.ts";
import { hasUnreportedChange } from "../refresh/refresh-table.ts";
import { revalidateTable } from "../refresh/revalidate-table.ts";
import { getSyncPlan, type SyncPlan } from "../refresh/sync-plan.ts";
import { hasClockMovedBack, measureReadClock } from "../refresh/watermark.ts";
import { waitForLock } from "./persistent-tables.ts";
import {
  allowsSampleCheck,
  createTableVersion,
  hasSameArguments,
  isStoredTable,
  isWorthRevalidating,
  type StoredTable,
  type TableRecord,
  type TableState,
} from "./stored-table.ts";
import { type FoundTable, needsApiOrder, type TableRepository } from "./table-repository.ts";

export interface TableUpdate {
  fetchPlan: TableFetchPlan;
  repository: TableRepository;
  /** The fetcher of the table's job. */
  fetcher: TableFetcher;
  parentSnapshot?: TableSnapshot;
  isCurrent(record: TableRecord): boolean;
}

/** A load that was resumed counts only its last requests, so at least one is assumed for this many rows. */
const MAX_ASSUMED_PAGE_SIZE = 1000;
/** The `checkedAt` of a resumed load until it is refreshed. No query uses its rows, even if that refresh fails. */
const NEVER_CHECKED = 0;

/**
 * Returns the snapshot for `update.fetchPlan`. A lock makes other processes wait until the table is in the blob store,
 * which is after this function has returned.
 */
export async function updateTable(update: TableUpdate): Promise<TableSnapshot> {
  const { fetchPlan, repository, fetcher } = update;
  const { blobStore } = repository.sqlContext;
  const lockId = { kind: "load", key: stringifyLosslessJson(describeRowSelection(fetchPlan)) };
  const releaseLock =
    blobStore.isPersistent && !fetchPlan.subset
      ? await waitForLock((await repository.openPersistentTables()).blobs, lockId, fetcher.call)
      : undefined;
  const writes: Promise<void>[] = [];
  try {
    const previousTables = await repository.list();
    const reusedTable = fetcher.isFresh ? undefined : await reuseStoredTable(update, writes);
    if (reusedTable) return await completeStoredTable(reusedTable, fetchPlan, fetcher);
    const canRefresh = !update.parentSnapshot && !fetchPlan.subset && !needsApiOrder(fetchPlan);
    fetcher.canRefreshTable = canRefresh && (await findUsableSyncPlan(repository)) !== undefined;
    const snapshot = await loadTable(update, previousTables, writes);
    if (!isStoredTable(snapshot) || snapshot.state.checkedAt !== NEVER_CHECKED) return snapshot;
    // The rows from the checkpoint may have been edited since they were saved.
    await Promise.all(writes);
    fetcher.canRefreshTable = false;
    fetcher.countCachedRows(fetchPlan.source, -fetcher.ownRowCount);
    const refreshedTable = await reuseStoredTable({ ...update, isCurrent: () => false }, writes);
    return await (refreshedTable
      ? completeStoredTable(refreshedTable, fetchPlan, fetcher)
      : loadTable(update, [], writes));
  } finally {
    void blobStore.runTask(() => Promise.all(writes).then(releaseLock));
  }
}

/** Returns whether `table`, which was just loaded, has rows from a checkpoint that must or can cheaply be refreshed. */
function needsRefreshAfterLoad(table: StoredTable, { fetchPlan, fetcher }: TableUpdate): boolean {
  if (table.resumedCheckpoint !== "recent") return table.resumedCheckpoint === "outdated";
  const hasTotal = fetcher.getProgress(fetchPlan.source).total !== undefined;
  return fetcher.canRefreshTable && hasTotal && table.continuationToolNames.length === 0 && isWorthRevalidating(table);
}

/** Counts the rows of `table`, which is current, and completes the nested lists that `fetchPlan` reads. */
export function completeStoredTable(
  table: StoredTable,
  fetchPlan: TableFetchPlan,
  fetcher: TableFetcher,
): Promise<TableSnapshot> {
  fetcher.countCachedRows(fetchPlan.source, table.rowCount);
  fetcher.hasFetchedRows = true;
  return completeNestedLists(selectSnapshotPrefix(table, fetchPlan), fetchPlan, fetcher);
}

/** Returns whether `record`, if it is a sub-collection, was loaded for the rows of `parentSnapshot`. */
export function matchesParent({ state }: TableRecord, parentSnapshot: TableSnapshot | undefined): boolean {
  if (!parentSnapshot) return state.parentVersion === undefined;
  return isStoredTable(parentSnapshot) && state.parentVersion === parentSnapshot.state.version;
}

async function reuseStoredTable(update: TableUpdate, writes: Promise<void>[]): Promise<StoredTable | undefined> {
  const { fetchPlan, repository, fetcher, parentSnapshot, isCurrent } = update;
  const { source } = fetchPlan;
  const candidates = (await repository.find(fetchPlan)).filter((record) => matchesParent(record, parentSnapshot));
  const currentRecord = candidates.find(isCurrent);
  const currentTable = currentRecord && (await repository.restore(currentRecord, fetcher.call));
  if (currentTable) {
    repository.cache(currentTable);
    return currentTable;
  }

  // A subset takes no more requests than a revalidation.
  // The rows of a report are not those of its pages, so they cannot be compared.
  const record = fetchPlan.subset || source.isReport ? undefined : candidates.find(isWorthRevalidating);
  if (!record) return undefined;
  const syncPlan = parentSnapshot || needsApiOrder(fetchPlan) ? undefined : await findUsableSyncPlan(repository);
  const canUseSampleCheck = allowsSampleCheck(record, fetcher.apiClient.settings.sql);
  const storedTable = (syncPlan || canUseSampleCheck) && (await repository.restore(record, fetcher.call));
  if (!storedTable) return undefined;

  const table = { ...removeCompletedLists(storedTable), parentSnapshotId: parentSnapshot?.id };
  const { clock, rotation: samplePosition } = table.state;
  const result = await revalidateTable({ source, table, fetcher, syncPlan, canUseSampleCheck, clock, samplePosition });
  if (result === "unreliable") await (await repository.openPersistentTables()).blockRefresh();
  if (!result || result === "unreliable") {
    // Otherwise each narrower query would try to revalidate it again.
    await repository.delete(table);
    return undefined;
  }
  const { mergedRows, refresh } = result;
  const mergedTable = mergedRows
    ? { ...table, ...mergedRows, id: createSnapshotId(), completedNestedPaths: [] }
    : table;
  const state: TableState = {
    ...table.state,
    ...(mergedRows && { version: createTableVersion(mergedTable), isMerged: true }),
    checkedAt: getCheckTime(repository),
    clock: refresh?.clock ?? clock,
    rotation: result.samplePosition,
  };
  const revalidatedTable = {
    ...mergedTable,
    state,
    fetchedAt: refresh ? new Date(refresh.startedAt) : table.fetchedAt,
  };
  writes.push(repository.save(revalidatedTable));
  return revalidatedTable;
}

async function loadTable(
  update: TableUpdate,
  previousTables: FoundTable[],
  writes: Promise<void>[],
): Promise<TableSnapshot> {
  const { fetchPlan, repository, fetcher, parentSnapshot } = update;
  const { source } = fetchPlan;
  const startedAt = Date.now();
  const syncPlan = getSyncPlan(source, fetcher.apiClient);
  const fields = fetcher.apiClient.settings.loadsAllFields
    ? undefined
    : selectFields(fetchPlan, previousTables, syncPlan);
  const loadPlan = { ...fetchPlan, fields };
  const snapshot = await fetchSnapshotBypassingDefaults(loadPlan, fetcher, parentSnapshot);
  if (snapshot.subset || (parentSnapshot && !isStoredTable(parentSnapshot))) return snapshot;

  const previous = previousTables.find((record) => hasSameArguments(record, snapshot));
  const fetchedAt = snapshot.fetchedAt.getTime();
  const requestCount = Math.max(snapshot.requestCount, Math.ceil(snapshot.rowCount / MAX_ASSUMED_PAGE_SIZE));
  const state: TableState = {
    version: createTableVersion(snapshot),
    parentVersion: parentSnapshot?.state.version,
    checkedAt: getCheckTime(repository),
    load: { startedAt: fetchedAt, endedAt: Date.now(), durationMs: Date.now() - startedAt, requestCount },
    clock: measureReadClock(fetcher.call, Math.min(startedAt, fetchedAt)),
    // The sample check compares by position, which a saved cursor loses with a new load.
    rotation: previous?.state.isMerged ? previous.state.rotation : undefined,
  };
  const table = { ...snapshot, state };
  if (needsRefreshAfterLoad(table, update)) state.checkedAt = NEVER_CHECKED;
  // The sample check must not replace the refresh.
  if (table.resumedCheckpoint === "outdated") state.load.durationMs = 0;
  const comparable =
    syncPlan && previous && !table.resumedCheckpoint && isComparable(previous, table) ? previous : undefined;
  // The previous rows are read first, because `save` deletes them.
  const previousTable = comparable && (await repository.restore(comparable));
  writes.push(repository.save(table));
  if (previousTable)
    void repository.sqlContext.blobStore.runTask(() => auditSyncPlan(repository, previousTable, table));
  return table;
}

/**
 * Returns the fields to load: those of `fetchPlan`, the one that a refresh needs, and those of the table that the load
 * replaces. Otherwise two queries that read different fields would each replace the other's table.
 */
function selectFields(
  fetchPlan: TableFetchPlan,
  previousTables: TableRecord[],
  syncPlan?: SyncPlan,
): string[] | undefined {
  const { source, fields, subset, args, pushdownArgs = args } = fetchPlan;
  const previous = subset
    ? undefined
    : previousTables.find((record) => hasSameArguments(record, { args: pushdownArgs }));
  if (!fields || (previous && !previous.fields)) return undefined;
  const syncFields = syncPlan && source.rowSchema.fields?.has(syncPlan.field) ? [syncPlan.field] : [];
  return [...new Set([...(previous?.fields ?? []), ...fields, ...syncFields])];
}

/** Returns whether the differences between `previous` and its new load `table` show what a refresh would miss. */
function isComparable(previous: TableRecord, table: StoredTable): boolean {
  return (
    isWorthRevalidating(table) &&
    !table.state.parentVersion &&
    String(previous.fields) === String(table.fields) &&
    !hasClockMovedBack(previous.state.clock, table.state.clock)
  );
}

/** Turns refresh off for the list if a row differs between two loads although its time shows no change. */
async function auditSyncPlan(repository: TableRepository, oldTable: StoredTable, newTable: StoredTable): Promise<void> {
  const syncPlan = await findUsableSyncPlan(repository);
  const [oldRows, newRows] = [removeCompletedLists(oldTable), removeCompletedLists(newTable)];
  const comparison = { oldRows, newRows, clock: oldTable.state.clock };
  if (syncPlan && (await hasUnreportedChange(repository.source, syncPlan, comparison)))
    await (await repository.openPersistentTables()).blockRefresh();
}

export async function findUsableSyncPlan(repository: TableRepository): Promise<SyncPlan | undefined> {
  const syncPlan = getSyncPlan(repository.source, repository.sqlContext.apiClient);
  return syncPlan && !(await (await repository.openPersistentTables()).isRefreshBlocked()) ? syncPlan : undefined;
}

/** Returns `table` with its rows as the list sent them. Items from other requests can change without their row. */
function removeCompletedLists({ originalChunks, ...table }: StoredTable): StoredTable {
  if (!originalChunks) return table;
  const completion = { revision: undefined, completedNestedPaths: [], continuationToolNames: [] };
  return { ...table, ...completion, id: createSnapshotId(), chunks: originalChunks };
}

function getCheckTime({ sqlContext, caller }: TableRepository): number {
  return Math.max(Date.now(), sqlContext.cache.getExpiredAt(caller.identityKey) + 1);
}
