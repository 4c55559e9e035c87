/** The state of a `Paginator`, and the pure functions that derive its updates. */
import { FIRST_PAGE_POINTER, type PagePointer } from "./page-pointer.ts";
import type { RowKeySelector } from "./row-keys.ts";

/**
 * Only the `Paginator` modifies this state. It is serialized into `_cursor`, so that another replica can resume the
 * list, and must contain only JSON values.
 */
export interface PaginationState {
  /** The pointers to try for the next page, in order. Empty at the end of the list. */
  nextPointers: PagePointer[];
  /** The API has reported more rows, by a field or by its total. */
  hasMoreReported: boolean;
  /** The page size that the paginator sends if the caller has specified none. */
  pageSize?: number;
  readPageCount: number;
  /** The number of rows that the API has sent, including duplicates. */
  receivedRowCount: number;
  /** The number of rows that the paginator has returned. */
  emittedRowCount: number;
  /** The row counts of the largest page and of the most recent page. */
  maxPageRowCount: number;
  lastPageRowCount: number;
  totalCount?: number;
  /** The dotted path of the field that holds `totalCount`. Empty once that field is known to count only one page. */
  totalFieldPath?: string;
  /** A number, such as `count`, that may be the total. It becomes `totalCount` if the final row count equals it. */
  candidateTotal?: number;
  /** A total that the API marks as a lower bound. The list is complete only with more rows than this. */
  totalLowerBound?: number;
  /** The number of rows that the API removed from pages after slicing them. Its total may include them. */
  omittedRowCount?: number;
  keySelector?: RowKeySelector;
  /** Fingerprints of the first page, the most recent page and the last emitted row. */
  firstPageFingerprint?: string;
  lastPageFingerprint?: string;
  lastRowFingerprint?: string;
  /** The number of leading rows of the next page that an earlier call has emitted. */
  skipRowCount?: number;
  /** Some rows were received twice. Only a total that equals the final row count then proves that none is missing. */
  hasDuplicates?: boolean;
  incompleteReason?: IncompleteReason;
}

/** The state as every module but the `Paginator` receives it. */
export type ReadonlyPaginationState = Readonly<PaginationState>;

/** New values for the `Paginator` to assign. An `incompleteReason` takes effect only if the state has none yet. */
export type PaginationStateUpdate = Partial<PaginationState>;

export const INCOMPLETE_LIST_MESSAGES = {
  listChanged: "The list changed while it was read, so rows may be missing or repeated. Read it again.",
  duplicateRows:
    "The API sent some rows twice, so others may be missing. Read it again, with a fixed sort order if it has one.",
  totalMismatch: "The number of rows read differs from the API's total.",
  totalLowerBound:
    "The API reports its total as a lower bound and returns no rows beyond it, so there may be more. Narrow the list with filters.",
  duplicatePage:
    "The API sent the same rows again instead of the next page, so there may be more rows that cannot be reached. Narrow the list with filters. If it is not paginated, the operator can set namespaces.<name>.paging to none.",
  noNextPointer:
    "The list may have more rows, but no link, cursor or parameter leads to a next page. Narrow it with filters; the operator can set namespaces.<name>.paging.",
  emptyPages: "The API keeps sending empty pages that point to further pages, so there may be more rows.",
  reportedError: "The API reported an error with the rows (see meta), so some may be missing.",
  notReady: "The API has accepted the request and has no rows ready yet (202). Retry shortly.",
} as const;

/** Why rows may be missing from a list. */
export type IncompleteReason = keyof typeof INCOMPLETE_LIST_MESSAGES;

export function createPaginationState(pageSize: number | undefined): PaginationState {
  return {
    nextPointers: [FIRST_PAGE_POINTER],
    hasMoreReported: true,
    pageSize,
    readPageCount: 0,
    receivedRowCount: 0,
    emittedRowCount: 0,
    maxPageRowCount: 0,
    lastPageRowCount: 0,
  };
}

/** Returns the counters after a page of `pageRowCount` rows, of which `newRowCount` are not duplicates. */
export function getCounterUpdate(
  state: ReadonlyPaginationState,
  pageRowCount: number,
  newRowCount: number,
): PaginationStateUpdate {
  return {
    readPageCount: state.readPageCount + 1,
    lastPageRowCount: pageRowCount,
    maxPageRowCount: Math.max(state.maxPageRowCount, pageRowCount),
    receivedRowCount: state.receivedRowCount + pageRowCount,
    emittedRowCount: state.emittedRowCount + newRowCount,
  };
}

/** `startOffset` is the number of rows that the caller's own pagination arguments skip, if known. */
export function hasReachedTotal(
  { totalCount, emittedRowCount }: ReadonlyPaginationState,
  startOffset: number | undefined,
): boolean {
  return totalCount !== undefined && (startOffset ?? 0) + emittedRowCount >= totalCount;
}

/**
 * Returns the update that ends pagination. It checks the row count against the total, unless `stopReason` or `state`
 * already marks the list as incomplete.
 */
export function getFinalUpdate(
  state: ReadonlyPaginationState,
  startOffset: number | undefined,
  stopReason?: IncompleteReason,
): PaginationStateUpdate {
  const incompleteReason = state.incompleteReason ?? stopReason ?? checkFinalRowCount(state, startOffset);
  const isCandidateConfirmed = !incompleteReason && startOffset === 0 && state.candidateTotal === state.emittedRowCount;
  const hasOmittedRows = !incompleteReason && startOffset === 0 && state.omittedRowCount && state.totalCount;
  return {
    nextPointers: [],
    incompleteReason,
    totalCount: isCandidateConfirmed || hasOmittedRows ? state.emittedRowCount : state.totalCount,
  };
}

function checkFinalRowCount(
  { totalCount, totalLowerBound, emittedRowCount, omittedRowCount = 0, hasDuplicates }: ReadonlyPaginationState,
  startOffset: number | undefined,
): IncompleteReason | undefined {
  if (totalLowerBound && startOffset !== undefined && startOffset + emittedRowCount <= totalLowerBound)
    return "totalLowerBound";
  if (totalCount === undefined || startOffset === undefined) return hasDuplicates ? "duplicateRows" : undefined;
  const missingRowCount = Math.max(0, totalCount - startOffset) - emittedRowCount;
  return missingRowCount === 0 || (missingRowCount === omittedRowCount && !hasDuplicates) ? undefined : "totalMismatch";
}

/** Returns the note for an incomplete list, with both counts if the list has ended and they differ. */
export function formatIncompleteMessage(state: ReadonlyPaginationState): string | undefined {
  const { incompleteReason, nextPointers, emittedRowCount, totalCount } = state;
  if (!incompleteReason) return undefined;
  const message = INCOMPLETE_LIST_MESSAGES[incompleteReason];
  const hasCountMismatch = nextPointers.length === 0 && totalCount !== undefined && emittedRowCount !== totalCount;
  return hasCountMismatch ? `${message} ${emittedRowCount} rows were read, and the API counts ${totalCount}.` : message;
}
