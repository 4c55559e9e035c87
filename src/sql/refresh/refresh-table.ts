/** Refreshes a stored table with the rows that changed, and decides whether the result is shown to be complete. */
import type { JsonObject } from "../../core/json/lossless.ts";
import type { SyncTimeFormat } from "../../settings/sections/sync.ts";
import { getFilterInputs } from "../load/fetch-plan.ts";
import type { FetchedTableRows } from "../load/snapshot.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { locateRows, readChunkBytes } from "./chunk-rows.ts";
import { fetchChanges, getDeletionArguments, includesArguments, isSyncTargetInUse } from "./fetch-changes.ts";
import { countMergedRows, mergeChanges, type RowChanges } from "./merge-changes.ts";
import { recheckRows } from "./recheck-rows.ts";
import { type KeyedRow, RowIndex } from "./row-index.ts";
import {
  buildListRequest,
  getTableLists,
  type RevalidationContext,
  type RoundRobinPosition,
  readRoundRobinPage,
  type SamplePage,
} from "./sample-pages.ts";
import type { SyncPlan } from "./sync-plan.ts";
import { computeWatermark, type ReadClock, type Watermark } from "./watermark.ts";

export interface RefreshRequest extends RevalidationContext {
  syncPlan: SyncPlan;
  index: RowIndex;
  /** When the stored rows were read. */
  clock: ReadClock;
  samplePosition?: RoundRobinPosition;
}

/**
 * Why a refresh has no result:
 * - `concurrentChange`: the list may have changed between its requests, so another attempt can succeed.
 * - `unproven`: rows were deleted or left the filter, or too many changed.
 * - `unreliable`: the API does not report its changes as the plan says, so no later refresh can be trusted.
 */
export type RefreshFailure = "concurrentChange" | "unproven" | "unreliable";

export interface RefreshResult {
  /** Absent if no row changed. */
  mergedRows?: FetchedTableRows;
  samplePosition?: RoundRobinPosition;
}

/** Matches arguments that embed other records, which can change while the row's own time does not. */
const EXPANSION_ARGUMENT_PATTERN = /^(expand|embed|include|sideload|populate|with)$/i;

/** Returns whether a refresh of the table is possible at all, before any request is made. */
export function isRefreshApplicable(context: RevalidationContext, syncPlan: SyncPlan): boolean {
  return getTableLists(context.table).every(
    ({ args }) =>
      !Object.keys(args).some((name) => EXPANSION_ARGUMENT_PATTERN.test(name)) &&
      !isSyncTargetInUse(buildListRequest(context, args), syncPlan),
  );
}

/**
 * Returns whether a refresh reads only the round-robin page, and not the first page too, to make up for the request of
 * `recheck`. Rows of such a list are never removed, so two totals need not enclose the request for changes.
 */
export function usesSingleSample({ table }: RevalidationContext, { recheck, deletions }: SyncPlan): boolean {
  return recheck !== undefined && deletions !== undefined && getTableLists(table).length === 1;
}

/** Returns whether a refresh would notice a row that has left the table: by a total, or by a reported deletion. */
export function canDetectRemovals(context: RevalidationContext, syncPlan: SyncPlan, firstPages: SamplePage[]): boolean {
  if (sumTotals(firstPages) !== undefined) return true;
  const { source, table } = context;
  const [list, secondList] = getTableLists(table);
  if (!syncPlan.deletions || !list || secondList) return false;
  const declaredArgs = getDeletionArguments(source, syncPlan.deletions);
  const sentArgs = { ...list.args, ...selectDeletionArguments(context, syncPlan) };
  const filterNames = getFilterInputs(source.endpoint)
    .filter(({ parameter }) => parameter.in === "query")
    .map(({ name }) => name);
  const hasFilter = filterNames.some(
    (name) => (name in table.args || name in (table.apiDefaults ?? {})) && !(name in declaredArgs),
  );
  return !hasFilter && includesArguments(sentArgs, declaredArgs);
}

/**
 * Fetches and verifies the changes to the table. `firstPages` must have been read just before. Their totals and that of
 * the round-robin page enclose the request for changes, so that an insertion meanwhile cannot offset an earlier deletion.
 */
export async function refreshTable(
  request: RefreshRequest,
  firstPages: SamplePage[],
): Promise<RefreshResult | RefreshFailure> {
  const { syncPlan, index, clock } = request;
  const format = selectTimeFormat(syncPlan, index);
  const watermark = computeWatermark(index, clock, format);
  const deletionArgs = selectDeletionArguments(request, syncPlan);
  const changes = await fetchChanges(request, { syncPlan, index, since: watermark.since, format, deletionArgs });
  if (changes === "unsupported") return "unreliable";
  if (typeof changes === "string") return changes === "tooMany" ? "unproven" : "concurrentChange";

  const recheckPosition = await recheckRows(request, syncPlan, index, changes, request.samplePosition?.recheckState);
  if (recheckPosition === "unproven") return recheckPosition;
  const { page, samplePosition: pagePosition } = usesSingleSample(request, syncPlan)
    ? { page: undefined, samplePosition: { listIndex: 0, state: firstPages[0]?.nextState } }
    : await readRoundRobinPage(request, firstPages, request.samplePosition);
  const samplePosition = recheckPosition ? { listIndex: 0, ...pagePosition, ...recheckPosition } : pagePosition;
  if (page?.totalCount !== undefined && page.totalCount !== firstPages[page.listIndex]?.totalCount)
    return "concurrentChange";
  const rowCount = countMergedRows(index, changes);
  for (const samplePage of page ? [...firstPages, page] : firstPages) {
    const failure = await compareSamplePage(samplePage, { index, changes, watermark, isOlder: samplePage !== page });
    if (failure) return failure;
  }
  if (rowCount !== (sumTotals(firstPages) ?? rowCount) || lacksRecentRow(index, changes, watermark)) return "unproven";

  const firstRow = firstPages[0]?.rows[0] && index.parseRow(firstPages[0].rows[0]);
  const chunks = await mergeChanges(
    index,
    changes,
    Boolean(firstRow && index.findRowIndex(firstRow.key) === undefined),
  );
  return { mergedRows: chunks && { chunks, rowCount }, samplePosition };
}

/**
 * Returns whether `newRows`, a full load, has a row that a refresh of `oldRows`, which were read at `clock`, would have
 * missed. That shows an unreliable list long before the round-robin page reaches the row.
 */
export async function hasUnreportedChange(
  source: SqlTableSource,
  syncPlan: SyncPlan,
  { oldRows, newRows, clock }: { oldRows: FetchedTableRows; newRows: FetchedTableRows; clock: ReadClock },
): Promise<boolean> {
  const changedChunks = newRows.chunks.filter(
    ({ bytes }, chunkIndex) => Buffer.compare(bytes, oldRows.chunks[chunkIndex]?.bytes ?? Buffer.of()) !== 0,
  );
  const index = changedChunks.length > 0 ? await RowIndex.build(oldRows, source, syncPlan.field) : undefined;
  if (!index) return false;
  const { since } = computeWatermark(index, clock, selectTimeFormat(syncPlan, index));
  for (const chunk of changedChunks) {
    const { bytes, spans } = locateRows(await readChunkBytes(chunk));
    for (const { start, end } of spans) {
      const row = index.parseRow(bytes.subarray(start, end));
      if (row && !(row.time >= since) && !(await index.findRow(row.key))?.bytes.equals(row.bytes)) return true;
    }
  }
  return false;
}

function selectTimeFormat({ format }: SyncPlan, { timeFormat }: RowIndex): SyncTimeFormat {
  return format ?? timeFormat;
}

/** Returns the arguments that request deleted records, if the rows that they add can be recognized. */
function selectDeletionArguments({ source, table }: RevalidationContext, { deletions }: SyncPlan): JsonObject {
  const deletionArgs = getDeletionArguments(source, deletions);
  const isSentAlready = getTableLists(table).every(({ args }) => includesArguments(args, deletionArgs));
  const isOverridden = getTableLists(table).some(({ args }) => Object.keys(deletionArgs).some((name) => name in args));
  return isSentAlready || (deletions?.field !== undefined && !isOverridden) ? deletionArgs : {};
}

/** Returns the sum of the lists' totals. A list that ends with its first page has that many rows. */
function sumTotals(firstPages: SamplePage[]): number | undefined {
  const totals = firstPages.map(
    ({ totalCount, nextState, rows }) => totalCount ?? (nextState ? Number.NaN : rows.length),
  );
  const sum = totals.reduce((partialSum, total) => partialSum + total, 0);
  return Number.isNaN(sum) ? undefined : sum;
}

/** Checks that each row of `page` equals the merged table's. With `isOlder`, `page` was read before `changes`. */
async function compareSamplePage(
  page: SamplePage,
  {
    index,
    changes,
    watermark,
    isOlder,
  }: { index: RowIndex; changes: RowChanges; watermark: Watermark; isOlder: boolean },
): Promise<RefreshFailure | undefined> {
  for (const bytes of page.rows) {
    const row = index.parseRow(bytes);
    if (!row) return "unproven";
    const change = changes.get(row.key);
    const mergedRow: KeyedRow | undefined = change ?? (await index.findRow(row.key));
    if (isOlder && change && !(row.time > change.time)) continue;
    if (change?.isDeleted || !mergedRow?.bytes.equals(bytes))
      return row.time >= watermark.since ? "concurrentChange" : "unreliable";
  }
  return undefined;
}

/**
 * Returns whether `changes` lacks a stored row that is newer than the watermark. Either that row is gone, or the API
 * has applied another time than the one sent, for example by reading it in its own time zone.
 */
function lacksRecentRow({ keys, times }: RowIndex, changes: RowChanges, { certainSince }: Watermark): boolean {
  return times.some((time, rowIndex) => time >= certainSince && !changes.has(keys[rowIndex] as number));
}
