/** Reduces a page and the pagination state to the plain values that the rules in next-page-rules.ts test. */
import { type Envelope, findFieldsByRole, getNumberByRole } from "./envelope.ts";
import type { ResponseField } from "./envelope-fields.ts";
import {
  hasMoreByFlag,
  hasMoreByPageCount,
  hasMoreByResponse,
  hasOnlyAmbiguousFlags,
  isCommonPageSize,
  isPlausiblePageSize,
} from "./has-more.ts";
import { hasOpaqueToken } from "./link-pointers.ts";
import { getRequestedPageSize, type PageContext } from "./page-context.ts";
import type { PagePointerStyle } from "./page-pointer.ts";
import { hasPointerField } from "./pointer-fields.ts";
import { findNextPointers, findSpeculativePointers } from "./pointer-rules.ts";
import { hasReachedTotal, type ReadonlyPaginationState } from "./state.ts";

/** The signals that are read from every page. */
export interface PageSignals {
  rowCount: number;
  /** `rowCount` equals the requested page size, the reported page size, or a common page size. */
  isFullPage: boolean;
  isCommonPageSize: boolean;
  /** The page was selected by a time bound, and has fewer rows than an earlier page. */
  isPartialTimeBoundPage: boolean;
  /** The page has exactly the rows that OData's `$top` requests, so the service omits the next link. */
  isODataTopReached: boolean;
  /** What the response's flags, next pointer, page count or sibling links state. Absent if they state nothing. */
  hasMoreByResponse?: boolean;
  /** `hasMoreByResponse` is false only according to flags such as `isFinal`, which may describe the data. */
  isEndFlagAmbiguous: boolean;
  /** The page is empty, but a flag, the page count or a new opaque pointer indicates that more pages follow. */
  hasMoreAfterEmptyPage: boolean;
  isTotalReached: boolean;
  /** The total is known, and so is the number of rows up to this page, which is smaller. */
  isBelowTotal: boolean;
  /** The total is reached on a full first page, so it may count only the rows of that page. */
  isTotalPossiblyPerPage: boolean;
  /** The total is reached on a full page, and is a round number at which the API may stop counting. */
  isTotalPossiblyCapped: boolean;
  /** Rows have no key and some may have been received twice, so the total may be reached with rows missing. */
  mayCountDuplicates: boolean;
  /** The total is not reached, and either `hasMoreByResponse` or `isBelowTotal` is true. */
  hasMoreReported: boolean;
}

/** Further signals, which are read only if no pointer to a next page was found, because they cost more CPU. */
export interface MissingPointerSignals {
  /** The operator has set `paging: none`. */
  isPaginationDisabled: boolean;
  /** The style of the pointer that selected this page. */
  pointerStyle: PagePointerStyle;
  /** The response has a non-empty next link or cursor, although it yields no usable pointer. */
  hasPointerField: boolean;
  /** The spec declares a next link or cursor, or the response has a cursor field or a self link. */
  isPointerFieldExpected: boolean;
  hasCursorParameter: boolean;
  /** These three are copied from the `PaginationPlan`. */
  isPaginated: boolean;
  mayRequireOpaqueCursor: boolean;
  hasPaginationHints: boolean;
  /** The response reports a page number, an offset or a page size. */
  hasPagePositionField: boolean;
  /** `rowCount` is less than a page size that the spec guarantees. */
  isPartialPage: boolean;
  /** The operation has a page size parameter, but `rowCount` is no plausible maximum (15, 999), and a probe is allowed. */
  canProbePageSize: boolean;
  /** A number in the response that may be the total is greater than `rowCount`. */
  isBelowCandidateTotal: boolean;
  hasTotalLowerBound: boolean;
  /** A field with no known role suggests more rows by its name and value, as `finished: false` does. */
  hasMoreByUnclassifiedField: boolean;
  /** A string field with no known role may be a cursor. */
  hasUnclassifiedText: boolean;
  /** A field with no known role holds a link to this operation. */
  hasUnclassifiedLink: boolean;
}

/** In a field with no known role, names that suggest more rows, and names that suggest the end of the list. */
const MORE_ROWS_NAME_PATTERN = /next|more|cursor|continu|remaining|truncat|page|left|partial/i;
const END_OF_LIST_NAME_PATTERN = /complete|finish|final|exhaust|end|last|done|^all/i;
/** Tokens for incremental synchronization, which select later changes and not the next page. */
const SYNC_TOKEN_NAME_PATTERN = /sync|delta/i;
const NON_CURSOR_NAME_PATTERN = /status|object|kind|message|request|time|date|version|sync|etag/i;
/** The lowest limit at which an API is assumed to stop counting. */
const MIN_TOTAL_CAP = 500;
/** A larger page size is assumed to be one of the common sizes. */
const MAX_UNCOMMON_PAGE_SIZE = 512;

/**
 * Reads the signals of the page in `context`, which `state` already counts. `startOffset` is the number of rows that
 * the caller's own pagination arguments skip, if known.
 */
export function readPageSignals(
  context: PageContext,
  state: ReadonlyPaginationState,
  startOffset: number | undefined,
): PageSignals {
  const { plan, envelope } = context;
  const rowCount = envelope.rows.length;
  const hasRequestedSize = rowCount === getRequestedPageSize(context);
  const hasReportedSize = rowCount === getNumberByRole(envelope, "size");
  const isFullPage = hasRequestedSize || hasReportedSize || isCommonPageSize(rowCount);
  const pageCountFromStart = startOffset === 0 ? state.readPageCount : undefined;

  const isODataTopReached = hasRequestedSize && plan.sizeParameter?.name === "$top";
  const reportedHasMore = hasMoreByResponse(envelope, pageCountFromStart);
  const hasMore = reportedHasMore === false && isODataTopReached ? undefined : reportedHasMore;

  const isTotalReached = hasReachedTotal(state, startOffset);
  const isBelowTotal = state.totalCount !== undefined && startOffset !== undefined && !isTotalReached;
  return {
    rowCount,
    isFullPage,
    isCommonPageSize: isCommonPageSize(rowCount),
    isPartialTimeBoundPage: context.pointer.style === "timeBound" && rowCount < state.maxPageRowCount,
    isODataTopReached,
    hasMoreByResponse: hasMore,
    isEndFlagAmbiguous: hasMore === false && hasOnlyAmbiguousFlags(envelope),
    hasMoreAfterEmptyPage: rowCount === 0 && hasMoreAfterEmptyPage(context, pageCountFromStart),
    isTotalReached,
    isBelowTotal,
    isTotalPossiblyPerPage:
      isTotalReached &&
      state.readPageCount === 1 &&
      (hasReportedSize || ((isFullPage || mayBeFullPage(context)) && !hasCollectionTotal(envelope))),
    isTotalPossiblyCapped:
      isTotalReached && rowCount === state.maxPageRowCount && mayBeTotalCap(state.emittedRowCount, context),
    mayCountDuplicates: state.hasDuplicates === true && state.keySelector === "none",
    hasMoreReported: !isTotalReached && (hasMore === true || isBelowTotal),
  };
}

/** Reads the further signals of a page for which `findNextPointers` found nothing. */
export function readMissingPointerSignals(
  context: PageContext,
  { candidateTotal = 0, totalLowerBound }: ReadonlyPaginationState,
): MissingPointerSignals {
  const { plan, pointer, envelope } = context;
  const { fields } = envelope;
  const unclassifiedFields = fields.filter(({ role, text }) => !role && text !== "");
  const hasCursorParameter = Boolean(plan.cursor);
  return {
    isPaginationDisabled: plan.style === "none",
    pointerStyle: pointer.style,
    hasPointerField: hasPointerField(context),
    isPointerFieldExpected:
      plan.hasDeclaredNextPointer || fields.some(({ role }) => role === "cursor" || role === "self"),
    hasCursorParameter,
    isPaginated: plan.isPaginated,
    mayRequireOpaqueCursor: plan.mayRequireOpaqueCursor,
    hasPaginationHints: plan.hasPaginationHints,
    hasPagePositionField: fields.some(({ role }) => role === "page" || role === "offset" || role === "size"),
    isPartialPage: isPartialPage(context),
    canProbePageSize:
      context.canVerifyEnd === true &&
      plan.sizeParameter !== undefined &&
      plan.nonQueryStartParameters.length === 0 &&
      !isPlausiblePageSize(envelope.rows.length) &&
      !/^99+$/.test(String(envelope.rows.length)),
    isBelowCandidateTotal: candidateTotal > envelope.rows.length,
    hasTotalLowerBound: totalLowerBound !== undefined,
    hasMoreByUnclassifiedField: unclassifiedFields.some(suggestsMoreRows),
    hasUnclassifiedText: unclassifiedFields.some(mayHoldCursor),
    hasUnclassifiedLink:
      unclassifiedFields.some(({ text }) => text.includes("?")) &&
      findSpeculativePointers(context)[0]?.style === "link",
  };
}

/** Whether the row count could be the API's page size, and neither the spec nor the response shows a larger one. */
function mayBeFullPage(context: PageContext): boolean {
  const rowCount = context.envelope.rows.length;
  const reportedSize = getNumberByRole(context.envelope, "size") ?? 0;
  return (
    isPlausiblePageSize(rowCount) &&
    rowCount <= MAX_UNCOMMON_PAGE_SIZE &&
    reportedSize <= rowCount &&
    !isPartialPage(context)
  );
}

/** Whether an API might stop counting at `totalCount`. */
function mayBeTotalCap(totalCount: number, { canVerifyEnd, readPageCount }: PageContext): boolean {
  if (canVerifyEnd && readPageCount > 1 && totalCount % 50 === 0) return true;
  return totalCount >= MIN_TOTAL_CAP && totalCount % MIN_TOTAL_CAP === 0;
}

/** Whether a JSON-LD response has `totalItems`, which Hydra and Activity Streams define as the collection's size. */
function hasCollectionTotal(envelope: Envelope): boolean {
  return (
    envelope.fields.some(({ path }) => /^(@(context|id|type)$|hydra:)/.test(path.join())) &&
    findFieldsByRole(envelope, "total").some(({ path }) => /^(hydra:)?totalItems$/.test(path.join()))
  );
}

/** An API that filters rows after it slices them can send an empty page, with a new cursor, in the middle of a list. */
function hasMoreAfterEmptyPage(context: PageContext, pageCountFromStart: number | undefined): boolean {
  if (hasMoreByFlag(context.envelope) || hasMoreByPageCount(context.envelope, pageCountFromStart)) return true;
  const [pointer] = hasPointerField(context) ? findNextPointers(context) : [];
  return pointer !== undefined && hasOpaqueToken(pointer, context.request);
}

/** Uses only sizes from the spec or the settings, because a `limit` in the response may just echo the request. */
function isPartialPage(context: PageContext): boolean {
  const { declaredDefault = 0, declaredMax = 0 } = context.plan.sizeParameter ?? {};
  const requestedSize = getRequestedPageSize(context);
  const guaranteedSize =
    requestedSize === undefined ? declaredDefault : Math.min(requestedSize, Math.max(declaredMax, declaredDefault));
  return context.envelope.rows.length < guaranteedSize;
}

function suggestsMoreRows({ path, text }: ResponseField): boolean {
  const joinedPath = path.join();
  if (text === "0" || SYNC_TOKEN_NAME_PATTERN.test(joinedPath)) return false;
  return text === "false"
    ? END_OF_LIST_NAME_PATTERN.test(path.at(-1) as string)
    : MORE_ROWS_NAME_PATTERN.test(joinedPath);
}

function mayHoldCursor({ type, path }: ResponseField): boolean {
  return type === "string" && !NON_CURSOR_NAME_PATTERN.test(path.join());
}
