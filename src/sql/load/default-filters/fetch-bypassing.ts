/** Fetches a table with its default filters bypassed. */
import { createHash } from "node:crypto";
import { CallError } from "../../../core/errors.ts";
import { type JsonObject, stringifyLosslessJson } from "../../../core/json/lossless.ts";
import { formatBoundValue, OPEN_BOUNDS } from "../../../namespaces/default-filters/date-bounds.ts";
import { describeApiDefaults } from "../../../namespaces/default-filters/detect.ts";
import { extractFilterFeatures } from "../../../namespaces/default-filters/filter-features.ts";
import { getChunkBytes } from "../../chunks.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";
import type { TableFetchPlan } from "../fetch-plan.ts";
import { fetchTableSnapshot } from "../fetch-table.ts";
import { completeNestedLists } from "../nested-list-continuations.ts";
import { iterateSnapshotRows, type TableSnapshot } from "../snapshot.ts";
import type { TableFetcher } from "../table-fetcher.ts";
import { createBypassPlan, type FilterBypassPlan, getRowSelections, type RowSelection } from "./bypass-plan.ts";
import { createDefaultFilterError, isDefaultFilterError, isFilterRejection } from "./errors.ts";
import { PartitionMerger } from "./merge-partitions.ts";
import {
  getArgument,
  getSourceDefaultFilters,
  isFilterConfirmed,
  parseFilterValue,
  type SourceDefaultFilter,
  setArgument,
} from "./source-filters.ts";

interface BypassFetchContext {
  fetchPlan: TableFetchPlan;
  fetcher: TableFetcher;
  parentSnapshot?: TableSnapshot;
}

/** The number of rows that are inspected to decide whether a parameter is a filter. */
const MAX_SAMPLE_ROW_COUNT = 1000;

/** The date bounds that the API was shown to apply. Each is tested once per process. */
const verifiedDateBounds = new WeakSet<SourceDefaultFilter>();

/**
 * Fetches the rows of `fetchPlan`, including those that the API's defaults omit. If the API rejects a value, or the
 * values of a filter are no partition, it tries the next row selection, and throws when none is left.
 */
export function fetchSnapshotBypassingDefaults(
  fetchPlan: TableFetchPlan,
  fetcher: TableFetcher,
  parentSnapshot?: TableSnapshot,
): Promise<TableSnapshot> {
  const load = (): Promise<TableSnapshot> => fetchFirstValidSelection({ fetchPlan, fetcher, parentSnapshot });
  return fetcher.runFullLoad?.(fetchPlan, load) ?? load();
}

async function fetchFirstValidSelection({
  fetchPlan,
  fetcher,
  parentSnapshot,
}: BypassFetchContext): Promise<TableSnapshot> {
  if (getSourceDefaultFilters(fetchPlan.source, fetchPlan.args).length === 0)
    return fetchTableSnapshot(fetchPlan, fetcher, { parentSnapshot });
  const initialRequestCount = fetcher.requestCount;
  let lastError: CallError | undefined;
  for (const selection of getRowSelections(fetchPlan)) {
    try {
      const snapshot = await fetchSelection(selection, { fetchPlan, fetcher, parentSnapshot });
      return { ...snapshot, args: selection.cacheArgs, requestCount: fetcher.requestCount - initialRequestCount };
    } catch (error) {
      if (!isDefaultFilterError(error) && !isFilterRejection(error)) throw error;
      lastError = error;
    }
  }
  throw lastError;
}

/** Fetches `selection`, and fetches it again if its rows show that a further parameter is a filter. */
async function fetchSelection(selection: RowSelection, context: BypassFetchContext): Promise<TableSnapshot> {
  const filters = getSourceDefaultFilters(context.fetchPlan.source, selection.cacheArgs);
  const snapshot = await fetchWithBypasses(selection, [], context);
  const unconfirmedFilters = filters.filter(({ requiresField }) => requiresField);
  if (unconfirmedFilters.length === 0) return snapshot;
  const sampleRows: JsonObject[] = [];
  for await (const { row } of iterateSnapshotRows(snapshot)) if (sampleRows.push(row) === MAX_SAMPLE_ROW_COUNT) break;
  const confirmedFilters = unconfirmedFilters.filter((filter) => isFilterConfirmed(filter, sampleRows));
  if (confirmedFilters.length === 0) return snapshot;
  context.fetcher.countCachedRows(context.fetchPlan.source, -snapshot.rowCount);
  return fetchWithBypasses(selection, confirmedFilters, context);
}

/** Fetches `selection` with all bypasses. If the API rejects them, retries without the speculative ones. */
async function fetchWithBypasses(
  selection: RowSelection,
  confirmedFilters: SourceDefaultFilter[],
  context: BypassFetchContext,
  allowsSpeculation = true,
): Promise<TableSnapshot> {
  const { source } = context.fetchPlan;
  const bypassPlan = createBypassPlan(
    source,
    selection,
    (filter) =>
      (!filter.requiresField || confirmedFilters.includes(filter)) && (allowsSpeculation || !filter.isSpeculative),
  );
  const isSpeculative = allowsSpeculation && bypassPlan.bypassedFilters.some((filter) => filter.isSpeculative);
  let snapshot: TableSnapshot;
  try {
    snapshot = await fetchArgumentSets(bypassPlan, context);
  } catch (error) {
    if (!isFilterRejection(error) || bypassPlan.bypassedFilters.length === 0) throw error;
    if (isSpeculative) return fetchWithBypasses(selection, confirmedFilters, context, false);
    // If the list also fails without the bypass values, they are not the cause, and this throws that failure.
    await fetchSample(selection.args, context);
    const apiMessage = error.cause instanceof Error ? error.cause.message : `The status was ${error.data.status}.`;
    throw createBypassError(source, bypassPlan, `failed. ${apiMessage}`);
  }
  // An API may respond with an empty list to a value that it cannot parse, such as a date before 1970.
  const isUnexpectedlyEmpty =
    snapshot.rowCount === 0 &&
    bypassPlan.bypassedFilters.some(({ bypass }) => bypass.kind === "value") &&
    Object.keys(selection.whereValues).length === 0 &&
    (await fetchSample(selection.args, context)).rowCount > 0;
  if (!isUnexpectedlyEmpty) {
    if (snapshot.rowCount > 0) await assertDateBoundsApplied(snapshot, bypassPlan, context);
    return { ...snapshot, sentArgs: bypassPlan.sentArgs, apiDefaults: describeApiDefaults(bypassPlan.retainedFilters) };
  }
  if (isSpeculative) return fetchWithBypasses(selection, confirmedFilters, context, false);
  throw createBypassError(source, bypassPlan, "returned no rows, although the default returns some.");
}

/**
 * Throws if the API ignores a date bound that `bypassPlan` sets, which makes `snapshot` its default view. The test sends
 * the opposite end of the date range, to which an API that applies the bound responds with no rows or with an error.
 */
async function assertDateBoundsApplied(
  snapshot: TableSnapshot,
  bypassPlan: FilterBypassPlan,
  context: BypassFetchContext,
): Promise<void> {
  const { fetchPlan, fetcher } = context;
  for (const filter of bypassPlan.bypassedFilters) {
    const bound = "bound" in filter.bypass ? filter.bypass.bound : undefined;
    if (!bound || filter.isSpeculative || verifiedDateBounds.has(filter)) continue;
    const oppositeTime = OPEN_BOUNDS[bound === "lower" ? "upper" : "lower"];
    const boundValue = formatBoundValue(extractFilterFeatures(filter.declaration), oppositeTime);
    const value = parseFilterValue(fetchPlan.source, filter.argument, boundValue);
    if (value === undefined) continue;
    const argumentSets = bypassPlan.argumentSets.map((args) => setArgument(args, filter.argument, value));
    let isIgnored = false;
    try {
      const sample = await fetchSample(argumentSets[0] ?? {}, context);
      if (sample.rowCount > 0) {
        fetcher.countCachedRows(fetchPlan.source, -sample.rowCount - snapshot.rowCount);
        const control = await fetchArgumentSets({ ...bypassPlan, argumentSets }, context);
        fetcher.countCachedRows(fetchPlan.source, snapshot.rowCount - control.rowCount);
        isIgnored = computeRowsDigest(control) === computeRowsDigest(snapshot);
      }
    } catch (error) {
      if (!(error instanceof CallError) || error.kind !== "api") throw error;
      // Any other failure shows nothing about the bound, so the next load tests it again.
      if (!isFilterRejection(error)) continue;
    }
    if (isIgnored) {
      const outcome = `returned the same rows as one with ${stringifyLosslessJson(value)}, so the API ignores that value.`;
      throw createBypassError(fetchPlan.source, { ...bypassPlan, bypassedFilters: [filter] }, outcome);
    }
    verifiedDateBounds.add(filter);
  }
}

function computeRowsDigest({ chunks }: TableSnapshot): string {
  return chunks.reduce((digest, chunk) => digest.update(getChunkBytes(chunk)), createHash("sha1")).digest("base64");
}

/** Fetches the first rows of the list with exactly `args`. */
function fetchSample(
  args: JsonObject,
  { fetchPlan, fetcher, parentSnapshot }: BypassFetchContext,
): Promise<TableSnapshot> {
  const samplePlan = { source: fetchPlan.source, args, nestedPaths: [], subset: fetchPlan.subset };
  return fetchTableSnapshot(samplePlan, fetcher, { parentSnapshot, isSample: true });
}

/** Creates the error for bypass values that did not work. `outcome` completes "The request with …". */
function createBypassError(
  source: SqlTableSource,
  { bypassedFilters, sentArgs }: FilterBypassPlan,
  outcome: string,
): CallError {
  const values = bypassedFilters.map(
    ({ argument }) => `${argument}=${stringifyLosslessJson(getArgument(sentArgs, argument))}`,
  );
  return createDefaultFilterError(source, bypassedFilters, `The request with ${values.join(" and ")} ${outcome}`);
}

async function fetchArgumentSets(
  bypassPlan: FilterBypassPlan,
  { fetchPlan, fetcher, parentSnapshot }: BypassFetchContext,
): Promise<TableSnapshot> {
  const { source } = fetchPlan;
  const basePlan = { ...fetchPlan, pushdownArgs: undefined };
  const [firstArgs = {}, ...otherArgumentSets] = bypassPlan.argumentSets;
  if (otherArgumentSets.length === 0) {
    const snapshot = await fetchTableSnapshot({ ...basePlan, args: firstArgs }, fetcher, { parentSnapshot });
    return { ...snapshot, lists: [{ args: firstArgs, rowCount: snapshot.rowCount }] };
  }

  const merger = new PartitionMerger(source, bypassPlan);
  const lists: TableSnapshot["lists"] = [];
  let firstSnapshot: TableSnapshot | undefined;
  for (const args of bypassPlan.argumentSets) {
    // The merger compares entire rows. Nested lists are completed afterwards, once for each distinct row.
    const listPlan = { ...basePlan, args, fields: undefined, nestedPaths: [], referencedColumns: undefined };
    const snapshot = await fetchTableSnapshot(listPlan, fetcher, { parentSnapshot });
    lists.push({ args, rowCount: snapshot.rowCount });
    const previousRowCount = merger.rowCount;
    await merger.addList(snapshot.chunks, args);
    // Duplicates do not count against limits.sqlRows.
    fetcher.countCachedRows(source, merger.rowCount - previousRowCount - snapshot.rowCount);
    firstSnapshot = { ...(firstSnapshot ?? snapshot), subset: snapshot.subset };
    // The rows of further lists follow the unread rows of this one.
    if (snapshot.subset?.rowLimit !== undefined) break;
  }
  // A worker may have preloaded the chunks of the first list under its id. They are a prefix of the merged chunks.
  const mergedSnapshot = { ...(firstSnapshot as TableSnapshot), chunks: merger.chunks, rowCount: merger.rowCount };
  return completeNestedLists({ ...mergedSnapshot, lists }, fetchPlan, fetcher);
}
