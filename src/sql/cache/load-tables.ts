/** Decides for each table of a query whether a stored one is current, and otherwise has it updated. */
import type { SqlContext } from "../context.ts";
import { joinTableJob } from "../jobs/table-job.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import { getMaxAgeMs, isRecent } from "../load/row-age.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import type { TableFetcher } from "../load/table-fetcher.ts";
import { isStoredTable, type StoredTable, type TableRecord } from "./stored-table.ts";
import { needsApiOrder, TableRepository } from "./table-repository.ts";
import { completeStoredTable, matchesParent, updateTable } from "./update-table.ts";

type Snapshots = Map<TableFetchPlan, TableSnapshot>;

/**
 * Returns a snapshot for each of `fetchPlans`, in which a parent must precede its sub-collections. If one of the tables
 * has expired, all are revalidated, because tables that were read far apart in time may contradict each other.
 * With `fetcher.isFresh`, all are loaded in full, and the caller's other tables expire.
 */
export async function loadTableSnapshots(
  fetchPlans: TableFetchPlan[],
  fetcher: TableFetcher,
  sqlContext: SqlContext,
): Promise<Snapshots> {
  const { cache, apiClient } = sqlContext;
  const { caller } = fetcher.call;
  cache.trackGrant(caller);
  if (fetcher.isFresh) cache.expireCaller(caller.identityKey);
  const startedAt = Date.now();
  const maxAgeMs = getMaxAgeMs(apiClient.settings.sql);
  let needsRevalidation = false;

  function isCurrent({ state: { checkedAt } }: TableRecord): boolean {
    if (checkedAt <= cache.getExpiredAt(caller.identityKey)) return false;
    const isCheckedSinceStart = checkedAt > startedAt && checkedAt <= Date.now();
    return isCheckedSinceStart || (!needsRevalidation && isRecent(checkedAt, maxAgeMs));
  }

  if (fetchPlans.length > 1 && !fetcher.isFresh) {
    for (const fetchPlan of fetchPlans) {
      const repository = new TableRepository(sqlContext, fetchPlan.source, caller);
      if (needsRevalidation || repository.findInMemory(fetchPlan).some(isCurrent)) continue;
      const records = await repository.find(fetchPlan);
      needsRevalidation = records.length > 0 && !records.some(isCurrent);
    }
  }

  const snapshots: Snapshots = new Map();
  const loadSnapshot = async (fetchPlan: TableFetchPlan): Promise<void> => {
    const parentSnapshot = fetchPlan.parentPlan && snapshots.get(fetchPlan.parentPlan);
    snapshots.set(fetchPlan, await getOrLoadSnapshot(sqlContext, { fetchPlan, fetcher, parentSnapshot, isCurrent }));
  };
  for (const fetchPlan of fetchPlans) await loadSnapshot(fetchPlan);

  // A table that was reused may have expired while a later one was loaded.
  const updatedPlans = new Set<TableFetchPlan | undefined>();
  for (const [fetchPlan, snapshot] of [...snapshots]) {
    const hasExpired = isStoredTable(snapshot) && snapshot.state.checkedAt < startedAt && !isCurrent(snapshot);
    if (!hasExpired && !updatedPlans.has(fetchPlan.parentPlan)) continue;
    updatedPlans.add(fetchPlan);
    fetcher.countCachedRows(fetchPlan.source, -snapshot.rowCount);
    await loadSnapshot(fetchPlan);
  }
  return snapshots;
}

/** Returns a current table in memory for `fetchPlan`, without any request or read from the blob store. */
export function findCachedTable(
  sqlContext: SqlContext,
  fetchPlan: TableFetchPlan,
  { call: { caller } }: TableFetcher,
): StoredTable | undefined {
  const { cache, apiClient } = sqlContext;
  const table = cache.get(caller.identityKey, fetchPlan.source, fetchPlan.args);
  if (!table || table.state.checkedAt <= cache.getExpiredAt(caller.identityKey)) return undefined;
  return isRecent(table.state.checkedAt, getMaxAgeMs(apiClient.settings.sql)) ? table : undefined;
}

interface SnapshotRequest {
  fetchPlan: TableFetchPlan;
  fetcher: TableFetcher;
  parentSnapshot?: TableSnapshot;
  isCurrent(record: TableRecord): boolean;
}

async function getOrLoadSnapshot(sqlContext: SqlContext, request: SnapshotRequest): Promise<TableSnapshot> {
  const { fetchPlan, fetcher, parentSnapshot, isCurrent } = request;
  const { loadJobs } = sqlContext;
  const repository = new TableRepository(sqlContext, fetchPlan.source, fetcher.call.caller);
  const found = fetcher.isFresh
    ? undefined
    : repository.findInMemory(fetchPlan).find((table) => isCurrent(table) && matchesParent(table, parentSnapshot));
  const table = found && (await repository.restore(found));
  const snapshot = table
    ? await joinTableJob(loadJobs, { fetchPlan, fetcher, variant: ["cached", table.id] }, (jobFetcher) =>
        completeStoredTable(table, fetchPlan, jobFetcher),
      )
    : await joinTableJob(
        loadJobs,
        { fetchPlan, fetcher, variant: [parentSnapshot?.id, needsApiOrder(fetchPlan)] },
        (jobFetcher) => updateTable({ ...request, repository, fetcher: jobFetcher }),
      );
  if (isStoredTable(snapshot)) repository.saveCompletion(snapshot);
  return snapshot;
}
