/** Finds and explains the rows of a page that repeat the end of the previous page. */
import { isPlausiblePageSize } from "./has-more.ts";
import { computeRowFingerprint, matchesRowKey, type RowKeySelector } from "./row-keys.ts";
import type { KeyedPage } from "./seen-rows.ts";
import type { PaginationStateUpdate, ReadonlyPaginationState } from "./state.ts";

/** For each row of a page, whether it has been emitted, and what the comparison revealed about the list. */
export interface RowComparison {
  isRepeated: boolean[];
  stateUpdate: PaginationStateUpdate;
}

/** Matches each of `previousKeys` with at most one of `keys`, because rows without a key may be equal and distinct. */
export function matchRowsByContent(keys: string[], previousKeys: string[]): boolean[] {
  const countsByKey = new Map<string, number>();
  for (const key of previousKeys) countsByKey.set(key, (countsByKey.get(key) ?? 0) + 1);
  return keys.map((key) => {
    const count = countsByKey.get(key) ?? 0;
    countsByKey.set(key, count - 1);
    return count > 0;
  });
}

/**
 * Finds the first unread row by the fingerprint of the last emitted row. Nothing else is known of the rows of an
 * earlier call, or of rows without a key.
 */
export function compareWithLastRow(
  { envelope: { json, rows }, pointer, keys }: KeyedPage,
  keySelector: RowKeySelector,
  { skipRowCount = 0, lastRowFingerprint }: ReadonlyPaginationState,
): RowComparison {
  const resumeAt = (startIndex: number, stateUpdate: PaginationStateUpdate = {}): RowComparison => ({
    isRepeated: keys.map((_, index) => index < startIndex),
    stateUpdate,
  });
  if (lastRowFingerprint === undefined) return resumeAt(0);
  if (skipRowCount > 0 && matchesRowKey(lastRowFingerprint, keys[skipRowCount - 1] ?? ""))
    return resumeAt(skipRowCount);
  const lastRowIndex = keys.findIndex((key) => matchesRowKey(lastRowFingerprint, key));
  const row = rows[lastRowIndex];
  if (row && pointer.style === "timeBound") {
    const isAmbiguous = keys.lastIndexOf(keys[lastRowIndex] as string) !== lastRowIndex;
    return resumeAt(lastRowIndex + 1, isAmbiguous ? { hasDuplicates: true } : {});
  }
  // A cursor that 0.2.0 issued has no content fingerprint, so it is a prefix of the current form.
  const isIdentical = row && computeRowFingerprint(json, row, keySelector).startsWith(lastRowFingerprint);
  if (row && keySelector !== "none" && (isIdentical || skipRowCount > 0)) return resumeAt(lastRowIndex + 1);
  if (skipRowCount > 0) return resumeAt(skipRowCount, { incompleteReason: "listChanged" });
  // The row may be a distinct record, so it is kept. Rows do not shift past a cursor, so there a changed row is distinct.
  const isDistinct = !row || (!isIdentical && pointer.style === "cursor");
  return resumeAt(0, isDistinct ? {} : { hasDuplicates: true });
}

/**
 * Whether `page` starts with rows of the previous page because the API removed rows from that page after slicing it.
 * The offset advances by the rows received, so it then falls short of the end of the slice. If the previous page was
 * full, the cause is an insertion instead.
 */
export function followsOmittedRows(
  { pointer, keys }: KeyedPage,
  isRepeated: boolean[],
  { lastPageRowCount, maxPageRowCount, lastRowFingerprint }: ReadonlyPaginationState,
  requestedSize = 0,
): boolean {
  const repeatedRowCount = isRepeated.lastIndexOf(true) + 1;
  if (pointer.style !== "offset" || repeatedRowCount === 0 || isRepeated.slice(0, repeatedRowCount).includes(false))
    return false;
  if (!matchesRowKey(lastRowFingerprint, keys[repeatedRowCount - 1] as string)) return false;
  const sliceSize = lastPageRowCount + repeatedRowCount;
  if (sliceSize <= Math.max(maxPageRowCount, keys.length) || sliceSize === requestedSize) return true;
  // No page shows the size of a slice, so the previous page may instead be full, at a maximum that the API imposes.
  const isPreviousPagePartial =
    (repeatedRowCount === keys.length && keys.length < lastPageRowCount) ||
    (lastPageRowCount * 2 > requestedSize && !isPlausiblePageSize(lastPageRowCount));
  return sliceSize < requestedSize && isPreviousPagePartial;
}
