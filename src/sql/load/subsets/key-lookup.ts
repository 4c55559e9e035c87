/** Answers a condition on a table's key with the first page of its list and one `get` request per key. */
import { CallError } from "../../../core/errors.ts";
import { isObject, type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../../core/json/lossless.ts";
import { assertToolAllowed } from "../../../core/permissions.ts";
import { getChunkBytes } from "../../chunks.ts";
import { isLabelFieldName } from "../../tables/column-name-hints.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";
import { mapConcurrently } from "../map-concurrently.ts";
import { fetchRecord } from "../record-reader.ts";
import { buildRowArguments } from "../row-requests.ts";
import type { TableSnapshot } from "../snapshot.ts";
import type { TableFetcher } from "../table-fetcher.ts";
import { hasSameValues, selectReferenceRow, toListedRow } from "./record-comparison.ts";

/** An integer in the only form in which it equals a key both as a number and as text. */
const CANONICAL_INTEGER_PATTERN = /^(0|[1-9]\d{0,14})$/;

/**
 * Adds the records of the `keyLookup` of `snapshot` to its rows, which are the first of the list. Those rows show what
 * the list's records look like, and supply the column types. Returns `undefined` if the entire list must be read:
 * because `get` may not return what the list would, or because the list's `unreadPageCount` pages cost no more.
 */
export async function addLookedUpRecords(
  snapshot: TableSnapshot,
  source: SqlTableSource,
  fetcher: TableFetcher,
): Promise<TableSnapshot | undefined> {
  const { getEndpoint } = source;
  const { args, chunks, subset, unreadPageCount = 0 } = snapshot;
  const rows = chunks.flatMap((chunk) => parseLosslessJson(getChunkBytes(chunk)) as unknown[]);
  if (!getEndpoint || !subset?.keyLookup || !rows.every(isObject)) return undefined;
  const { field: column, values, hasNumericLiteral } = subset.keyLookup;
  const referenceRow = selectReferenceRow(rows) ?? {};
  const field = Object.keys(referenceRow).find((name) => name.toLowerCase() === column.toLowerCase()) ?? column;
  const keys = rows.map((row) => row[field]);
  const hasIntegerKeys = keys.every((key) => typeof key === "number" && Number.isSafeInteger(key));
  const isComparedExactly = hasIntegerKeys
    ? values.every((value) => CANONICAL_INTEGER_PATTERN.test(value))
    : !hasNumericLiteral && isLabelFieldName(field) && keys.every((key) => typeof key === "string");
  const listedKeys = new Set(keys.map(String));
  const buildArguments = (row: JsonObject): JsonObject | undefined =>
    buildRowArguments(getEndpoint, { row, args }, { source });
  const referenceKey = String(referenceRow[field]);
  // The path of `get` may take another field if the row has it.
  const isPathKey =
    stringifyLosslessJson(buildArguments(referenceRow) ?? null) ===
    stringifyLosslessJson(buildArguments({ [field]: referenceRow[field] }) ?? false);
  if (!isComparedExactly || !isPathKey || listedKeys.size < rows.length) return undefined;

  const missingKeys = values.filter((value) => !listedKeys.has(value));
  if (missingKeys.length === 0) return snapshot;
  if (missingKeys.length > unreadPageCount || missingKeys.length >= fetcher.remainingRequestCount) return undefined;
  const sortDirection = hasIntegerKeys ? getSortDirection(keys as number[]) : 0;
  // If `get` returns a key that the list skips, the list omits records by a criterion that no field may show.
  const skippedKey = findSkippedKey(keys as number[], sortDirection);
  if (skippedKey && !missingKeys.includes(skippedKey)) missingKeys.push(skippedKey);
  missingKeys.sort((left, right) => sortDirection && sortDirection * (Number(left) - Number(right)));
  const initialRequestCount = fetcher.requestCount;
  const context = { source, fetcher, authorizeTool: (name: string) => assertToolAllowed(fetcher.call.caller, name) };

  /** Returns `null` if the API has no record with `key`, and `undefined` if its response is unusable. */
  async function fetchByKey(key: string): Promise<JsonObject | null | undefined> {
    const row = { [field]: key };
    try {
      return getEndpoint && (await fetchRecord(getEndpoint, buildArguments(row) ?? {}, row, context));
    } catch (error) {
      if (!(error instanceof CallError) || error.kind === "limit" || [401, 429].includes(error.data.status ?? 0))
        throw error;
      if (fetcher.call.cancellation.isCancelled) throw error;
      return error.kind === "api" && error.data.status === 404 ? null : undefined;
    }
  }

  const referenceRecord = await fetchByKey(referenceKey);
  const reference = referenceRecord && { row: referenceRow, record: referenceRecord };
  if (!reference || !hasSameValues(reference)) return undefined;
  const records = await mapConcurrently(missingKeys, fetcher.apiClient.settings.upstream.listConcurrency, fetchByKey);
  const newRows = records.flatMap((record) =>
    record === null ? [] : [record && toListedRow(record, rows, reference)],
  );
  // In a sorted list, a record whose key precedes the last listed key would have been on the first page.
  const isSkippedByList = (row: JsonObject): boolean => sortDirection * (Number(row[field]) - Number(keys.at(-1))) < 0;
  if (newRows.some((row) => !row || isSkippedByList(row))) return undefined;
  const bytes = Buffer.from(stringifyLosslessJson(newRows));
  fetcher.call.memory.reserve(bytes.length);
  return {
    ...snapshot,
    chunks: [...chunks, { bytes, parentKeyJson: chunks[0]?.parentKeyJson }],
    rowCount: snapshot.rowCount + newRows.length,
    continuationToolNames: [getEndpoint.name],
    requestCount: snapshot.requestCount + fetcher.requestCount - initialRequestCount,
  };
}

/** Returns 1 if `keys` ascend, -1 if they descend, and otherwise 0. */
function getSortDirection(keys: number[]): number {
  const [direction = 0, otherDirection] = new Set(
    keys.slice(1).map((key, index) => Math.sign(key - (keys[index] ?? 0))),
  );
  return otherDirection === undefined ? direction : 0;
}

/** Returns the first integer that is missing between two adjacent `keys`, which are sorted in `sortDirection`. */
function findSkippedKey(keys: number[], sortDirection: number): string | undefined {
  const keyBeforeGap = keys.slice(0, -1).find((key, index) => keys[index + 1] !== key + sortDirection);
  return sortDirection === 0 || keyBeforeGap === undefined ? undefined : String(keyBeforeGap + sortDirection);
}
