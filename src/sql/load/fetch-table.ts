/** Executes one fetch plan: a list, or a sub-collection once per parent row, and then any partial nested lists. */

import { CallError } from "../../core/errors.ts";
import { type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { buildTableRequest, createIncompleteTableError, MIN_SUBSET_ROWS, type TableFetchPlan } from "./fetch-plan.ts";
import { fetchReportRows, retryAsDocument } from "./fetch-report.ts";
import { completeNestedLists } from "./nested-list-continuations.ts";
import { createSnapshotId, type FetchedTableRows, type TableSnapshot } from "./snapshot.ts";
import { fetchRowsPerParent } from "./sub-collections.ts";
import { addLookedUpRecords } from "./subsets/key-lookup.ts";
import type { TableFetcher } from "./table-fetcher.ts";

interface SnapshotFetchOptions {
  /** The snapshot of the plan's `parentPlan`. */
  parentSnapshot?: TableSnapshot;
  /** Fetch only the first page, and for a sub-collection only that of the first parent. */
  isSample?: boolean;
}

/** The statuses with which an API rejects a filter or a field selection that it does not support. */
const PUSHDOWN_REJECTION_STATUSES = [400, 422, 501];

/** Fetches the rows of `fetchPlan`. If the API rejects its pushed-down filters or fields, retries without them. */
export async function fetchTableSnapshot(
  fetchPlan: TableFetchPlan,
  fetcher: TableFetcher,
  options: SnapshotFetchOptions = {},
): Promise<TableSnapshot> {
  const { source, fields, pushdownArgs } = fetchPlan;
  try {
    let snapshot = await fetchTopLevelRows(fetchPlan, fetcher, options);
    if (snapshot.subset?.keyLookup) {
      const lookupSnapshot = await addLookedUpRecords(snapshot, source, fetcher);
      if (!lookupSnapshot) fetcher.countCachedRows(source, -snapshot.rowCount);
      snapshot = lookupSnapshot ?? (await fetchTopLevelRows({ ...fetchPlan, subset: undefined }, fetcher, options));
    }
    fetcher.hasFetchedRows = true;
    return await completeNestedLists(snapshot, fetchPlan, fetcher);
  } catch (error) {
    if (!(error instanceof CallError)) throw error;
    if (error.kind === "limit" && fetcher.remainingRequestCount <= 0)
      throw createIncompleteTableError(source, error.message);
    // The token may lack a scope for just this table, which a view does not show.
    if (error.code === "upstreamRejectedCaller")
      throw error.withMessage(`${source.name} cannot be read. ${error.message}`);
    if (error.kind !== "api") throw error;
    if ((pushdownArgs || fields) && PUSHDOWN_REJECTION_STATUSES.includes(error.data.status ?? 0))
      return fetchTableSnapshot({ ...fetchPlan, pushdownArgs: undefined, fields: undefined }, fetcher, options);
    throw new CallError("tableFetchFailed", createIncompleteTableError(source, error.message).message, error.data, {
      cause: error,
    });
  }
}

async function fetchTopLevelRows(
  fetchPlan: TableFetchPlan,
  fetcher: TableFetcher,
  { parentSnapshot, isSample = false }: SnapshotFetchOptions,
): Promise<TableSnapshot> {
  const { source, fields, subset } = fetchPlan;
  const rowLimit = parentSnapshot ? undefined : subset?.keyLookup ? MIN_SUBSET_ROWS : subset?.rowLimit;
  const args = fetchPlan.pushdownArgs ?? fetchPlan.args;
  let id = createSnapshotId();
  const fetchedAt = new Date();
  const initialRequestCount = fetcher.requestCount;
  // A sub-collection reports no partial snapshots: its chunks get their parent key and their order only at the end.
  const onChunk = source.parent
    ? undefined
    : (fetchedRows: FetchedTableRows): void => fetcher.onPartialSnapshot?.(source, { ...fetchedRows, id });

  async function fetchList(parentArgs: JsonObject): Promise<FetchedTableRows> {
    const requestArgs: JsonObject = { ...args, ...parentArgs, _fields: fields };
    const request = buildTableRequest(source, requestArgs, fetcher.apiClient, fetcher.call.caller);
    const report = { source, request, args: requestArgs, fetcher };
    if (source.isReport) return fetchReportRows(report);
    const { chunks, isRetried, ...counts } = await fetcher
      .fetchRows(source, request, { isSample, rowLimit, onChunk })
      .catch(async (error: unknown) => ({ ...(await retryAsDocument(error, report)), isRetried: true }));
    // A worker may have preloaded rows of the failed attempt under the previous id.
    if (isRetried) id = createSnapshotId();
    const parentKeyJson = source.parent && stringifyLosslessJson(requestArgs[source.parent.input.name]);
    return { ...counts, chunks: chunks.map((chunk) => ({ ...chunk, parentKeyJson })) };
  }

  const fetchedRows = parentSnapshot
    ? await fetchRowsPerParent(source, fetcher, { args, parentSnapshot, subset, isSample, fetchList })
    : await fetchList({});
  return {
    subset: fetchedRows.unreadPageCount ? subset : undefined,
    ...fetchedRows,
    id,
    args,
    fields,
    completedNestedPaths: [],
    continuationToolNames: [],
    parentSnapshotId: parentSnapshot?.id,
    requestCount: fetcher.requestCount - initialRequestCount,
    fetchedAt,
  };
}
