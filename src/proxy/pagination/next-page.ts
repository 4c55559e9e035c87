import { buildLastIdCursorPointers } from "./cursor-pointers.ts";
import { findEndOfListRule, findMissingPointerRule, type MissingPointerAction } from "./next-page-rules.ts";
import type { PageContext } from "./page-context.ts";
import type { PagePointer } from "./page-pointer.ts";
import { type PageSignals, readMissingPointerSignals, readPageSignals } from "./page-signals.ts";
import { findNextPointers, findSpeculativePointers } from "./pointer-rules.ts";
import type { IncompleteReason, ReadonlyPaginationState } from "./state.ts";

export interface NextPageDecision {
  /** The pointers to try, in order. Empty if pagination stops. */
  nextPointers: PagePointer[];
  hasMoreReported?: boolean;
  /** More rows are so likely that the caller can be given a cursor without a request for the next page. */
  isNextPageLikely?: boolean;
  /** Set if pagination stops although the list may have more rows. */
  incompleteReason?: IncompleteReason;
  /** Nothing suggests a next page, but nothing proves that there is none. */
  isEndUnproven?: boolean;
  /** Only the row count suggests a next page, so the list is complete if the endpoint has sent a longer response. */
  isRowCountOnlyEvidence?: boolean;
  /** The total may count only this page. */
  isTotalUnreliable?: boolean;
}

const END_OF_LIST: NextPageDecision = { nextPointers: [] };
const INCOMPLETE_LIST: NextPageDecision = { nextPointers: [], incompleteReason: "noNextPointer" };

/**
 * Decides how pagination continues after the page in `context`, by three tables of rules in turn: END_OF_LIST_RULES,
 * NEXT_POINTER_RULES and MISSING_POINTER_RULES. `state` already counts the page. `startOffset` is the number of rows
 * that the caller's own pagination arguments skip, if known.
 */
export function decideNextPage(
  context: PageContext,
  state: ReadonlyPaginationState,
  startOffset: number | undefined,
): NextPageDecision {
  const signals = readPageSignals(context, state, startOffset);
  if (findEndOfListRule(signals)) return END_OF_LIST;

  const nextPointers = findNextPointers(context);
  if (nextPointers.length > 0)
    return {
      nextPointers,
      hasMoreReported: signals.hasMoreReported,
      isNextPageLikely: isNextPageLikely(signals, nextPointers),
    };

  const { action } = findMissingPointerRule(signals, readMissingPointerSignals(context, state));
  return resolveMissingPointerAction(action, context, signals);
}

function isNextPageLikely(signals: PageSignals, nextPointers: PagePointer[]): boolean {
  if (signals.isTotalReached || nextPointers[0]?.isSpeculative) return false;
  return signals.hasMoreReported || (signals.isFullPage && nextPointers.length === 1);
}

function resolveMissingPointerAction(
  action: MissingPointerAction,
  context: PageContext,
  signals: PageSignals,
): NextPageDecision {
  const { hasMoreReported, isTotalReached } = signals;
  switch (action) {
    case "endList":
      return END_OF_LIST;
    case "reportIncomplete":
      return INCOMPLETE_LIST;
    case "probeForPagination":
      return { nextPointers: [], isEndUnproven: true };
    case "compareWithLongestResponse":
      return {
        ...resolveMissingPointerAction("trySpeculativePointers", context, signals),
        isRowCountOnlyEvidence: true,
      };
    case "verifyTotal": {
      const nextPointers = findSpeculativePointers(context);
      return { ...(nextPointers.length > 0 ? { nextPointers } : INCOMPLETE_LIST), isTotalUnreliable: true };
    }
    case "probeWithLastId":
      return { nextPointers: buildLastIdCursorPointers(context).map((pointer) => ({ ...pointer, isEndProbe: true })) };
    case "trySpeculativePointers": {
      const nextPointers = findSpeculativePointers(context);
      if (nextPointers.length > 0) return { nextPointers, hasMoreReported };
      return isTotalReached ? END_OF_LIST : INCOMPLETE_LIST;
    }
  }
}
