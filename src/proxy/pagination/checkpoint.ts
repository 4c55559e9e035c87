import type { Span } from "../../core/json/json-text.ts";
import type { PageContext } from "./page-context.ts";
import { computeRowFingerprint } from "./row-keys.ts";
import type { PaginationState, ReadonlyPaginationState } from "./state.ts";

/** A page that the paginator has returned. */
export interface EmittedPage {
  /** The state before the page was read. */
  previousState: ReadonlyPaginationState;
  context: PageContext;
  /** The rows of the page, without duplicates. */
  rows: Span[];
}

/**
 * Returns the state from which a later call resumes, if only the first `consumedRowCount` rows of the page reach the
 * caller. That call requests the page again and skips those rows.
 */
export function createPaginationCheckpoint(
  { previousState, context, rows }: EmittedPage,
  currentState: ReadonlyPaginationState,
  consumedRowCount: number,
): PaginationState {
  if (consumedRowCount >= rows.length) return currentState;
  const { envelope, pointer } = context;
  const { pageSize, totalCount, totalFieldPath, candidateTotal, keySelector = "none", hasDuplicates } = currentState;
  // A reason that was determined at the end of the list is determined again when the later call reaches the end.
  const isEndOfListReason = currentState.nextPointers.length === 0 && currentState.incompleteReason !== "listChanged";
  const lastConsumedRow = rows[consumedRowCount - 1];
  const positionInPage = lastConsumedRow && {
    skipRowCount: envelope.rows.indexOf(lastConsumedRow) + 1,
    lastRowFingerprint: computeRowFingerprint(envelope.json, lastConsumedRow, keySelector),
  };
  return {
    ...previousState,
    ...positionInPage,
    pageSize,
    totalCount,
    totalFieldPath,
    candidateTotal,
    totalLowerBound: currentState.totalLowerBound,
    omittedRowCount: currentState.omittedRowCount,
    keySelector,
    hasDuplicates,
    incompleteReason: isEndOfListReason ? previousState.incompleteReason : currentState.incompleteReason,
    nextPointers: [pointer],
    hasMoreReported: true,
    emittedRowCount: previousState.emittedRowCount + consumedRowCount,
  };
}
