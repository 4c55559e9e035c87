/** Builds page pointers by incrementing an offset or a page number. */
import { isSkipParameterName } from "../../namespaces/pagination/plan.ts";
import { getQueryValue } from "../request/api-request.ts";
import { getNumberByRole } from "./envelope.ts";
import type { PageContext } from "./page-context.ts";
import {
  createPagePointer,
  getPointerParameterName,
  type PagePointer,
  type PagePointerOptions,
} from "./page-pointer.ts";

/** Increments the offset parameter that is in use or declared, unless the first request has a page number. */
export function findOffsetPointers(context: PageContext): PagePointer[] {
  const { plan, firstRequest, pointer } = context;
  const parameterName = getPointerParameterName(pointer, "offset") ?? plan.offset;
  const hasPageNumber = plan.page !== undefined && getQueryValue(firstRequest.query, plan.page) !== undefined;
  if (!parameterName || hasPageNumber || !canIncrementParameter(context, parameterName)) return [];
  return buildOffsetPointers(context, parameterName);
}

/** Increments the page number parameter that is in use or declared. */
export function findPageNumberPointers(context: PageContext): PagePointer[] {
  const parameterName = getPointerParameterName(context.pointer, "page") ?? context.plan.page;
  if (!parameterName || !canIncrementParameter(context, parameterName)) return [];
  return buildPageNumberPointers(context, parameterName);
}

/**
 * Incrementing is correct only if the current page is the first or was selected by `parameterName`. OData's `$skip`
 * and a style that the operator has set are always accepted.
 */
function canIncrementParameter({ pointer, plan }: PageContext, parameterName: string): boolean {
  return (
    pointer.style === "first" ||
    getQueryValue(pointer.query, parameterName) !== undefined ||
    parameterName === "$skip" ||
    plan.style !== undefined
  );
}

/** Returns a pointer to the next offset in `parameterName`, or two if it is unknown whether offsets start at 0 or 1. */
export function buildOffsetPointers(
  context: PageContext,
  parameterName: string,
  options?: PagePointerOptions,
): PagePointer[] {
  return getNextOffsets(context, parameterName).map((offset) =>
    createPagePointer("offset", parameterName, offset, options),
  );
}

function getNextOffsets(context: PageContext, parameterName: string): number[] {
  const { plan, firstRequest, pointer, envelope, receivedRowCount } = context;
  // Only an offset pointer is incremented. The offset in a link may come with a token that skips further rows.
  const currentOffset = pointer.style === "offset" ? Number(getQueryValue(pointer.query, parameterName)) : 0;
  if (currentOffset > 0) return [currentOffset + envelope.rows.length];
  const callerOffset = Number(getQueryValue(firstRequest.query, parameterName));
  if (callerOffset > 0) return [callerOffset + receivedRowCount];
  const reportedOffset = pointer.style === "first" ? getNumberByRole(envelope, "offset") : undefined;
  const firstOffset = plan.firstOffset ?? (isSkipParameterName(parameterName) ? 0 : reportedOffset);
  if (firstOffset === 0 || firstOffset === 1) return [firstOffset + receivedRowCount];
  // If offsets start at 1, the first candidate repeats the last row of this page, which the deduplicator detects.
  return [receivedRowCount, receivedRowCount + 1];
}

/** Returns a pointer to the next page number in `parameterName`, or two if the current page number is unknown. */
export function buildPageNumberPointers(
  context: PageContext,
  parameterName: string,
  options?: PagePointerOptions,
): PagePointer[] {
  return getNextPageNumbers(context, parameterName).map((pageNumber) =>
    createPagePointer("page", parameterName, pageNumber, options),
  );
}

function getNextPageNumbers({ plan, request, envelope }: PageContext, parameterName: string): number[] {
  const currentPage =
    getQueryValue(request.query, parameterName) ?? getNumberByRole(envelope, "page") ?? plan.firstPageNumber;
  // Page 1 is the next page if numbers start at 0. Otherwise it repeats this page, which the deduplicator detects.
  if (currentPage === undefined) return [1, 2];
  return /^\d+$/.test(String(currentPage)) ? [Number(currentPage) + 1] : [];
}
