/** Fetches a sub-collection, such as `/repos/{owner}/{repo}/times`, once for each row of its parent. */
import { CallError } from "../../core/errors.ts";
import { type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { getPathInputs } from "../tables/related-endpoints.ts";
import { findKeyField } from "../tables/row-schema.ts";
import type { SqlTableParent, SqlTableSource } from "../tables/table-catalog.ts";
import { assertWithinDailyQuota } from "./daily-quota.ts";
import { createIncompleteTableError, type TableSubset } from "./fetch-plan.ts";
import { mapConcurrently } from "./map-concurrently.ts";
import { getPathArguments } from "./row-requests.ts";
import { type FetchedTableRows, iterateSnapshotRows, type TableSnapshot } from "./snapshot.ts";
import { canSatisfyPredicates } from "./subsets/row-filter.ts";
import type { TableFetcher } from "./table-fetcher.ts";

interface SubCollectionFetchOptions {
  /** The arguments of the sub-collection. A path argument among them selects the parents that have that value. */
  args: JsonObject;
  parentSnapshot: TableSnapshot;
  subset?: TableSubset;
  /** Fetch only the sub-collection of the first parent. */
  isSample: boolean;
  fetchList(pathArgs: JsonObject): Promise<FetchedTableRows>;
}

const MAX_DEFERRED_LISTS = 10;

/**
 * Calls `fetchList` with the path arguments of each row in `parentSnapshot` that `subset` needs, and concatenates the
 * results in order. The result has a `subset` if the rows of some parent are missing.
 */
export async function fetchRowsPerParent(
  source: SqlTableSource,
  fetcher: TableFetcher,
  { args, parentSnapshot, subset, isSample, fetchList }: SubCollectionFetchOptions,
): Promise<FetchedTableRows & { subset?: TableSubset }> {
  const { source: parentSource, input } = source.parent as SqlTableParent;
  const keyCandidates = getParentKeyCandidates(source);
  const parentsByPath = new Map<string, { pathArgs: JsonObject; parentKeyJson: string }>();
  const { rowLimit, parentPredicates = [] } = subset ?? {};
  // With predicates, the parent's rows may have been filtered by the API.
  const omitsParents = parentSnapshot.subset !== undefined || parentPredicates.length > 0;
  for await (const sourceRow of iterateSnapshotRows(parentSnapshot)) {
    const { row } = sourceRow;
    const pathArgs = getPathArguments(source.endpoint, parentSource, sourceRow);
    const names = Object.keys(pathArgs);
    const missingName = names.find((name) => (pathArgs[name] ?? args[name]) === undefined);
    if (missingName)
      throw createIncompleteTableError(source, `A row of ${parentSource.name} has no value for "${missingName}".`);
    for (const name of names) pathArgs[name] ??= args[name];
    if (names.some((name) => name in args && String(args[name]) !== String(pathArgs[name]))) continue;
    const keyField = findKeyField(Object.keys(row), keyCandidates);
    const fallbackKey = isSelectedByOneValue(source) ? pathArgs[input.name] : Object.values(pathArgs).join("/");
    const parentKey = (keyField && row[keyField]) ?? fallbackKey;
    if (!canSatisfyPredicates({ ...row, _parent: parentKey }, parentPredicates)) continue;
    const parentKeyJson = stringifyLosslessJson(parentKey);
    // A parent that is listed twice has one sub-collection, whose rows must not be counted twice.
    parentsByPath.set(stringifyLosslessJson(pathArgs), { pathArgs, parentKeyJson });
    if (isSample) break;
    if (rowLimit === undefined && parentsByPath.size > fetcher.remainingRequestCount) {
      const reason = `It needs one request for ${parentPredicates.length > 0 ? "each match among" : "each of"} the ${parentSnapshot.rowCount} rows of ${parentSource.name}, and only ${fetcher.remainingRequestCount} requests remain of limits.requestsPerCall.`;
      throw createIncompleteTableError(source, reason, parentSource);
    }
  }
  const parents = [...parentsByPath.values()];
  const cost = {
    remainingCount: parents.length,
    sentCount: 0,
    subject: `For the rows of ${parentSource.name}, it needs`,
  };
  if (rowLimit === undefined && !isSample) assertWithinDailyQuota(fetcher.call, source, cost, parentSource);
  const hasDuplicateParentKey = new Set(parents.map(({ parentKeyJson }) => parentKeyJson)).size < parents.length;
  const maxConcurrency = fetcher.apiClient.settings.upstream.listConcurrency;
  const argumentSets = parents.map(({ pathArgs }) => pathArgs);
  const lists: FetchedTableRows[] = [];
  const batchSize = rowLimit === undefined ? argumentSets.length : maxConcurrency;
  for (let rowCount = 0; lists.length < parents.length && rowCount < (rowLimit ?? 1); ) {
    const batch = argumentSets.slice(lists.length, lists.length + batchSize);
    for (const list of await fetchLists(batch, maxConcurrency, fetchList)) {
      lists.push(list);
      rowCount += list.rowCount;
    }
  }
  const results = parents.slice(0, lists.length).map(({ pathArgs, parentKeyJson }, index) => {
    const { chunks, rowCount } = lists[index] as FetchedTableRows;
    const pathArgsJson = stringifyLosslessJson(pathArgs);
    return {
      rowCount,
      chunks: chunks.map((chunk) => ({ ...chunk, parentKeyJson, pathArgsJson, hasDuplicateParentKey })),
    };
  });
  return {
    chunks: results.flatMap(({ chunks }) => chunks),
    rowCount: results.reduce((sum, { rowCount }) => sum + rowCount, 0),
    subset: lists.length < parents.length ? subset : omitsParents ? { parentPredicates } : undefined,
  };
}

/**
 * Calls `fetchList` with each of `argumentSets`. A list that is rejected as incomplete is read again after the others,
 * because a longer list of another parent can show that its row count, such as 10, is no page size.
 */
async function fetchLists(
  argumentSets: JsonObject[],
  maxConcurrency: number,
  fetchList: SubCollectionFetchOptions["fetchList"],
): Promise<FetchedTableRows[]> {
  let deferredCount = 0;
  const lists = await mapConcurrently(argumentSets, maxConcurrency, (pathArgs) =>
    fetchList(pathArgs).catch((error: unknown) => {
      const isIncomplete = error instanceof CallError && error.code === "incompleteTable";
      if (!isIncomplete || argumentSets.length === 1 || ++deferredCount > MAX_DEFERRED_LISTS) throw error;
      return undefined;
    }),
  );
  for (const [index, pathArgs] of argumentSets.entries()) lists[index] ??= await fetchList(pathArgs);
  return lists as FetchedTableRows[];
}

/** Whether one path parameter selects the parent of the sub-collection `source` among the rows of its list. */
function isSelectedByOneValue({ parent }: SqlTableSource): boolean {
  return parent?.inputs.length === 1 + (parent ? getPathInputs(parent.source.endpoint).length : 0);
}

/** Returns the fields of a parent row that may supply the `_parent` of the sub-collection `source`, most likely first. */
export function getParentKeyCandidates(source: SqlTableSource): string[] {
  const { input, source: parentSource } = source.parent as SqlTableParent;
  return [...(isSelectedByOneValue(source) ? [input.parameter.name] : []), ...parentSource.keyCandidates];
}

/** Returns the path arguments in `args`, those of the sub-collection `source`, that its parent's path has too. */
export function getInheritedPathArguments(source: SqlTableSource, args: JsonObject): JsonObject {
  const inputs = getPathInputs(source.endpoint);
  const parentInputs = source.parent ? getPathInputs(source.parent.source.endpoint) : [];
  const entries = parentInputs.map(({ name }, index) => [name, args[inputs[index]?.name ?? ""]]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
