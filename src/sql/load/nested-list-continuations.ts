/**
 * Completes the nested lists that a query reads. A list is partial if a count, a flag or a next link beside it says so,
 * if its row omits it while a sub-collection of that name exists, or if only the `get` tool fills it.
 */
import { setImmediate } from "node:timers/promises";
import { CallError } from "../../core/errors.ts";
import { type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { assertToolAllowed } from "../../core/permissions.ts";
import { isSameNoun } from "../../core/text/words.ts";
import { getChunkBytes, parseChunkRows, toTableRow } from "../chunks.ts";
import { findNestedListOccurrences, type NestedListOccurrence } from "../tables/nested-list-occurrences.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { RowChunk } from "../worker-protocol.ts";
import { assertWithinDailyQuota } from "./daily-quota.ts";
import { createIncompleteTableError, type TableFetchPlan } from "./fetch-plan.ts";
import { mapConcurrently } from "./map-concurrently.ts";
import { findListColumns } from "./nested-list-columns.ts";
import { NestedListCompleter } from "./nested-list-completer.ts";
import { ListSignalSearch } from "./nested-list-signal-search.ts";
import { getChunkArguments, type TableSnapshot } from "./snapshot.ts";
import type { TableFetcher } from "./table-fetcher.ts";
import { type EmptyListSample, isListUnpopulated } from "./unpopulated-lists.ts";

/** What the rows of a snapshot show about the lists on one path. */
interface NestedPathScan {
  /** The chunks that have a list whose items must be fetched. */
  pendingChunks: Set<RowChunk>;
  pendingListCount: number;
  /** Rows, spread over the snapshot, whose outermost list on the path is empty. None if any row has items in it. */
  emptySamples: EmptyListSample[];
}

/** How many records are read before lists that are empty in every row are assumed to be empty. */
const MAX_SAMPLED_RECORDS = 8;

let lastRevision = 0;

/** Returns `snapshot` with all items of each nested list that the query of `fetchPlan` reads, or throws. */
export async function completeNestedLists(
  snapshot: TableSnapshot,
  fetchPlan: TableFetchPlan,
  fetcher: TableFetcher,
): Promise<TableSnapshot> {
  // A cached snapshot may contain items from tools that this call is not allowed to use.
  for (const toolName of snapshot.continuationToolNames) assertToolAllowed(fetcher.call.caller, toolName);
  const listColumns = await findListColumns(snapshot.chunks, fetchPlan);
  let completedSnapshot = snapshot;
  for (const nestedPath of [...fetchPlan.nestedPaths, ...listColumns]) {
    if (!completedSnapshot.completedNestedPaths.includes(nestedPath))
      completedSnapshot = await completeNestedPath(completedSnapshot, nestedPath, fetchPlan, fetcher);
  }
  return completedSnapshot;
}

async function completeNestedPath(
  snapshot: TableSnapshot,
  nestedPath: string,
  { source }: TableFetchPlan,
  fetcher: TableFetcher,
): Promise<TableSnapshot> {
  const initialRequestCount = fetcher.requestCount;
  const completer = new NestedListCompleter(source, fetcher, snapshot.completedNestedPaths);
  let scan = await scanNestedPath(snapshot, nestedPath, completer);
  if (scan.emptySamples.length > 0 && (await isListUnpopulated(scan.emptySamples, nestedPath, completer)))
    scan = await scanNestedPath(snapshot, nestedPath, completer);
  const { pendingChunks, pendingListCount } = scan;
  if (pendingListCount - completer.sampledRecords.size > fetcher.remainingRequestCount) {
    const reason = `${pendingListCount} of its nested lists "${nestedPath}" need separate requests, and only ${fetcher.remainingRequestCount} requests remain of limits.requestsPerCall.`;
    throw createIncompleteTableError(source, reason);
  }
  const subject = `Its nested lists "${nestedPath}" need`;
  assertWithinDailyQuota(fetcher.call, source, { remainingCount: pendingListCount, sentCount: 0, subject });
  const maxConcurrency = fetcher.apiClient.settings.upstream.listConcurrency;
  const chunks = await mapConcurrently(snapshot.chunks, maxConcurrency, async (chunk) =>
    pendingChunks.has(chunk) ? completeChunk(chunk, getChunkArguments(snapshot, chunk), nestedPath, completer) : chunk,
  );
  const toolNames = pendingChunks.size > 0 ? completer.toolNames : [];
  return {
    ...snapshot,
    chunks,
    originalChunks: snapshot.originalChunks ?? (pendingChunks.size > 0 ? snapshot.chunks : undefined),
    revision: pendingChunks.size > 0 ? ++lastRevision : snapshot.revision,
    completedNestedPaths: [...snapshot.completedNestedPaths, nestedPath],
    continuationToolNames: [...new Set([...snapshot.continuationToolNames, ...toolNames])],
    requestCount: snapshot.requestCount + fetcher.requestCount - initialRequestCount,
  };
}

/**
 * Finds the pending lists of `snapshot`. This runs in the server process, so it parses only the chunks that may have
 * one, and yields to the event loop after each chunk.
 */
async function scanNestedPath(
  snapshot: TableSnapshot,
  nestedPath: string,
  completer: NestedListCompleter,
): Promise<NestedPathScan> {
  const scan: NestedPathScan = { pendingChunks: new Set(), pendingListCount: 0, emptySamples: [] };
  const sampleInterval = Math.max(1, (snapshot.rowCount - 1) / (MAX_SAMPLED_RECORDS - 1));
  let hasItems = false;
  let rowIndex = 0;
  // Otherwise a list without any signal is pending too, if it is empty or absent.
  const needsSignal = completer.unpopulatedPaths.size === 0 && !mayMatchSubCollection(completer.source, nestedPath);
  const signalSearch = new ListSignalSearch(nestedPath);
  for (const chunk of snapshot.chunks) {
    const args = getChunkArguments(snapshot, chunk);
    const bytes = getChunkBytes(chunk);
    const mayHavePendingList = !needsSignal || signalSearch.mayHaveSignal(bytes);
    for (const row of mayHavePendingList || !hasItems ? parseChunkRows(bytes) : []) {
      if (hasItems && !mayHavePendingList) break;
      const occurrences = findNestedListOccurrences(row, nestedPath);
      const pendingCount = occurrences.filter((occurrence) => completer.isPending(occurrence, row)).length;
      if (pendingCount > 0) scan.pendingChunks.add(chunk);
      scan.pendingListCount += pendingCount;
      hasItems ||= occurrences.some(({ path, items }) => path === nestedPath && items.length > 0);
      const isSampleDue = rowIndex++ >= Math.floor(scan.emptySamples.length * sampleInterval);
      const occurrence =
        isSampleDue && !hasItems && pendingCount === 0 ? occurrences.find(isPossiblyUnpopulated) : undefined;
      if (occurrence) scan.emptySamples.push({ row, args, occurrence });
    }
    await setImmediate();
  }
  return hasItems ? { ...scan, emptySamples: [] } : scan;
}

/** Whether a sub-collection of `source` may be named after a list on `nestedPath`. */
function mayMatchSubCollection({ subCollections }: SqlTableSource, nestedPath: string): boolean {
  const segments = nestedPath.split("_");
  const listNames = segments.flatMap((_, start) =>
    segments.slice(start).map((_segment, index) => segments.slice(start, start + index + 1).join("_")),
  );
  return subCollections.some(({ name }) => listNames.some((listName) => isSameNoun(name, listName)));
}

function isPossiblyUnpopulated({ items, isConfirmedComplete }: NestedListOccurrence): boolean {
  return items.length === 0 && !isConfirmedComplete;
}

/** Returns a copy of `chunk`, whose rows were fetched with `args`, in which the lists on `nestedPath` are complete. */
async function completeChunk(
  chunk: RowChunk,
  args: JsonObject,
  nestedPath: string,
  completer: NestedListCompleter,
): Promise<RowChunk> {
  const { source, fetcher } = completer;
  const originalBytes = getChunkBytes(chunk);
  const rows = (parseLosslessJson(originalBytes) as unknown[]).map(toTableRow);
  try {
    const maxConcurrency = fetcher.apiClient.settings.upstream.listConcurrency;
    await mapConcurrently(rows, maxConcurrency, (row) => completer.completeRow({ row, args }, nestedPath));
  } catch (error) {
    if (!(error instanceof CallError) || error.kind !== "api") throw error;
    const reason = `A request for its nested list "${nestedPath}" failed. ${error.message}`;
    throw new CallError("tableFetchFailed", createIncompleteTableError(source, reason).message, error.data);
  }
  const bytes = Buffer.from(stringifyLosslessJson(rows));
  fetcher.call.memory.reserve(Math.max(0, bytes.length - chunk.bytes.length));
  return { ...chunk, bytes, isCompressed: false };
}
