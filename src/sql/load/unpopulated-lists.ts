/** Decides whether a nested list that is empty in every row is empty in the records too, or only left out by the list. */
import { CallError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { isSameNoun } from "../../core/text/words.ts";
import { findColumnSetting } from "../tables/column-setting.ts";
import { findNestedListOccurrences, type NestedListOccurrence } from "../tables/nested-list-occurrences.ts";
import { findNestedArrays } from "../tables/row-schema.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { NestedListCompleter } from "./nested-list-completer.ts";
import { isFilledOnlyInGetExample } from "./record-reader.ts";
import type { SourceRow } from "./snapshot.ts";

/** A row in which the list `occurrence` has no items. */
export interface EmptyListSample extends SourceRow {
  occurrence: NestedListOccurrence;
}

/** The statuses of a `get` that the API does not implement for a record. They show nothing about its lists. */
const UNSUPPORTED_STATUSES = [404, 405, 501];
/** A name that neither the spec nor a row has is probably a typo, so fewer records are read for it. */
const MAX_SAMPLES_FOR_UNKNOWN_FIELD = 2;

/**
 * Returns whether the list tool leaves out the items on `nestedPath`, and if so adds the list's path to
 * `completer.unpopulatedPaths`. The evidence is a sub-collection, the spec's examples, or the records of `samples`.
 */
export async function isListUnpopulated(
  samples: EmptyListSample[],
  nestedPath: string,
  completer: NestedListCompleter,
): Promise<boolean> {
  const unpopulatedPath = await findUnpopulatedPath(samples, nestedPath, completer);
  if (unpopulatedPath !== undefined) completer.unpopulatedPaths.add(unpopulatedPath);
  return unpopulatedPath !== undefined;
}

/** Whether the spec shows that the list `nestedPath` of `source` can be read although the rows do not embed it. */
export function isListFetchedSeparately(source: SqlTableSource, nestedPath: string): boolean {
  const { endpoint, getEndpoint, subCollections } = source;
  if (isDeclaredEmbedded(source, nestedPath)) return false;
  if (subCollections.some(({ name }) => isSameNoun(name, nestedPath))) return true;
  return getEndpoint !== undefined && isFilledOnlyInGetExample(endpoint, getEndpoint, nestedPath);
}

/** Whether the settings declare that the list tool of the source returns the items on `nestedPath`. */
export function isDeclaredEmbedded({ columnOverrides }: SqlTableSource, nestedPath: string): boolean {
  return findColumnSetting(columnOverrides, nestedPath, [])?.embedded === true;
}

async function findUnpopulatedPath(
  samples: EmptyListSample[],
  nestedPath: string,
  completer: NestedListCompleter,
): Promise<string | undefined> {
  const { endpoint, getEndpoint, rowSchema } = completer.source;
  if (isDeclaredEmbedded(completer.source, nestedPath)) return undefined;
  const omittedOccurrence = samples.find(
    ({ occurrence }) => occurrence.omission && completer.findSubCollection(occurrence),
  )?.occurrence;
  if (omittedOccurrence) return omittedOccurrence.path;
  if (!getEndpoint) return undefined;
  if (isFilledOnlyInGetExample(endpoint, getEndpoint, nestedPath)) return nestedPath;
  const isAbsentEverywhere = samples.every(({ occurrence }) => occurrence.omission === "absent");
  const isDeclared = findNestedArrays(rowSchema).some(({ path }) => path.join("_").toLowerCase() === nestedPath);
  const sampleCount = isAbsentEverywhere && !isDeclared ? MAX_SAMPLES_FOR_UNKNOWN_FIELD : samples.length;
  for (const sample of samples.slice(0, sampleCount)) {
    const record = await completer.fetchRecord(sample, true).catch(ignoreUnsupportedGet);
    if (!record) return undefined;
    const recordOccurrences = findNestedListOccurrences(record, nestedPath);
    const recordOccurrence = recordOccurrences.find(({ path }) => path === sample.occurrence.path);
    const hasItems = recordOccurrences.some(({ path, items }) => path === nestedPath && items.length > 0);
    // A field that only the record has is left out by the list, even if this record has no items in it.
    const isOnlyInRecord =
      isAbsentEverywhere && recordOccurrence !== undefined && recordOccurrence.omission !== "absent";
    if (hasItems || isOnlyInRecord || recordOccurrence?.partialReason) return nestedPath;
  }
  return undefined;
}

function ignoreUnsupportedGet(error: unknown): JsonObject | undefined {
  if (error instanceof CallError && error.kind === "api" && UNSUPPORTED_STATUSES.includes(error.data.status ?? 0))
    return undefined;
  throw error;
}
