/**
 * The rules that decide whether a list has ended. In each table, the first rule that matches decides. To support a new
 * convention, add a rule here, any signal that it needs to page-signals.ts, and a case to
 * test/proxy/pagination/next-page-rules.test.ts.
 */
import type { MissingPointerSignals, PageSignals } from "./page-signals.ts";

export interface EndOfListRule {
  name: string;
  matches(page: PageSignals): boolean;
}

/** Conditions that end the list even if a pointer to a next page could be built. */
export const END_OF_LIST_RULES: readonly EndOfListRule[] = [
  {
    name: "responseReportsEnd",
    matches: (page) => page.hasMoreByResponse === false && !page.isBelowTotal && !page.isEndFlagAmbiguous,
  },
  {
    name: "emptyPage",
    matches: (page) => page.rowCount === 0 && !page.hasMoreAfterEmptyPage,
  },
  {
    name: "reliableTotalReached",
    matches: (page) =>
      page.isTotalReached &&
      page.hasMoreByResponse !== true &&
      !page.isTotalPossiblyPerPage &&
      !page.isTotalPossiblyCapped &&
      !page.mayCountDuplicates,
  },
  {
    name: "partialTimeBoundPage",
    matches: (page) => page.isPartialTimeBoundPage && !page.hasMoreReported,
  },
];

export type MissingPointerAction =
  | "endList"
  /** Ends the list with the reason `noNextPointer`. */
  | "reportIncomplete"
  /** Sends the last row's id as the cursor. If that returns no new rows, the list is complete. */
  | "probeWithLastId"
  /** The list appears complete. `PaginationProbe` decides whether to test that with undeclared parameters. */
  | "probeForPagination"
  /** Like `trySpeculativePointers`, unless a longer response of the endpoint shows that this one is no full page. */
  | "compareWithLongestResponse"
  /** Like `trySpeculativePointers`, but the total counts as evidence only if the next page is empty. */
  | "verifyTotal"
  /** Tries SPECULATIVE_POINTER_RULES. If none returns new rows, the list is incomplete unless its total is reached. */
  | "trySpeculativePointers";

export interface MissingPointerRule {
  name: string;
  matches(page: PageSignals, details: MissingPointerSignals): boolean;
  action: MissingPointerAction;
}

/** What to do if no END_OF_LIST_RULES entry matches and no pointer to a next page is found. */
export const MISSING_POINTER_RULES: readonly MissingPointerRule[] = [
  // Weaker evidence of the end than END_OF_LIST_RULES require is sufficient when there is no pointer.
  {
    name: "unconfirmedEndReported",
    matches: (page) => page.hasMoreByResponse === false,
    action: "endList",
  },
  {
    name: "totalMayCountOnePage",
    matches: (page, details) =>
      isTotalOnlyEvidence(page, details) &&
      (page.isCommonPageSize || page.isODataTopReached) &&
      (details.hasPagePositionField || details.hasPaginationHints),
    action: "verifyTotal",
  },
  {
    name: "totalEqualsFullPage",
    matches: isTotalOnlyEvidence,
    action: "probeForPagination",
  },
  {
    name: "unconfirmedTotalReached",
    matches: (page) => page.isTotalReached && page.hasMoreByResponse !== true,
    action: "endList",
  },

  // The setting `paging: none` allows no further request.
  {
    name: "moreRowsWithPaginationDisabled",
    matches: (page, details) => details.isPaginationDisabled && page.hasMoreByResponse === true,
    action: "reportIncomplete",
  },
  {
    name: "paginationDisabled",
    matches: (_, details) => details.isPaginationDisabled,
    action: "endList",
  },

  // The response states that more rows exist.
  {
    name: "moreRowsReported",
    matches: (page) => page.hasMoreReported,
    action: "trySpeculativePointers",
  },
  {
    name: "unusablePointerField",
    matches: (_, details) => details.hasPointerField,
    action: "trySpeculativePointers",
  },

  // An API that sends links or cursors marks the last page by omitting them.
  {
    name: "pointerChainEnded",
    matches: (_, details) => details.pointerStyle === "link" || details.pointerStyle === "cursor",
    action: "endList",
  },
  {
    name: "rowsMayExceedLowerBoundOrQueryLimit",
    matches: (page, details) =>
      details.hasTotalLowerBound || details.pointerStyle === "timeBound" || page.isODataTopReached,
    action: "trySpeculativePointers",
  },
  {
    name: "unclassifiedFieldSuggestsMore",
    matches: (_, details) => details.hasMoreByUnclassifiedField,
    action: "trySpeculativePointers",
  },
  {
    name: "expectedPointerOmitted",
    matches: (_, details) => details.isPointerFieldExpected,
    action: "endList",
  },

  // The operation has a cursor parameter, but no response field is known to hold its value.
  {
    name: "cursorMayBeUnclassified",
    matches: (_, details) =>
      details.hasCursorParameter && (details.hasUnclassifiedText || details.isBelowCandidateTotal),
    action: "trySpeculativePointers",
  },
  {
    name: "cursorMayTakeLastId",
    matches: (page, details) => details.hasCursorParameter && (page.isFullPage || details.mayRequireOpaqueCursor),
    action: "probeWithLastId",
  },
  {
    name: "cursorOmitted",
    matches: (_, details) => details.hasCursorParameter,
    action: "endList",
  },

  // Only indirect evidence remains.
  {
    name: "onlyRowCountSuggestsMore",
    matches: (page, details) =>
      page.isCommonPageSize &&
      !(details.isPaginated || details.isBelowCandidateTotal || details.hasUnclassifiedLink) &&
      !(details.hasPagePositionField || details.hasPaginationHints),
    action: "compareWithLongestResponse",
  },
  {
    name: "listAppearsTruncated",
    matches: (page, details) =>
      page.isFullPage || details.isPaginated || details.isBelowCandidateTotal || details.hasUnclassifiedLink,
    action: "trySpeculativePointers",
  },
  {
    name: "partialPage",
    matches: (_, details) => details.isPartialPage,
    action: "endList",
  },
  {
    name: "noSignOfPagination",
    matches: (_, details) => !details.hasPagePositionField && (!details.hasPaginationHints || details.canProbePageSize),
    action: "probeForPagination",
  },
  {
    name: "inconclusive",
    matches: () => true,
    action: "trySpeculativePointers",
  },
];

/** Whether a total that may count only the first page is the only indication that the list has ended. */
function isTotalOnlyEvidence(page: PageSignals, details: MissingPointerSignals): boolean {
  const isPointerOmitted = (details.isPointerFieldExpected || details.hasCursorParameter) && !page.isODataTopReached;
  return page.isTotalPossiblyPerPage && !isPointerOmitted && !details.isPaginationDisabled;
}

export function findEndOfListRule(page: PageSignals): EndOfListRule | undefined {
  return END_OF_LIST_RULES.find((rule) => rule.matches(page));
}

export function findMissingPointerRule(page: PageSignals, details: MissingPointerSignals): MissingPointerRule {
  // The last rule always matches.
  return MISSING_POINTER_RULES.find((rule) => rule.matches(page, details)) as MissingPointerRule;
}
