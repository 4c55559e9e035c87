import { CallError } from "../../core/errors.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import type { PagePointer } from "./page-pointer.ts";
import type { ReadonlyPaginationState } from "./state.ts";

/** Why a pointer returned no page. */
export type PageMissReason = "pointerRejected" | "pastLastPage";

/** Statuses that can refer to the pointer. Others, such as 401 and 429, say nothing about the list. */
const POINTER_ERROR_STATUSES = [400, 404, 416, 422];

/** Returns the HTTP status of an `error` that the API responded with, or 0 for any other error. */
export function getApiErrorStatus(error: unknown): number {
  return error instanceof CallError && error.kind === "api" ? (error.data.status ?? 0) : 0;
}

/** Whether an error `status` can be the API's response to an unsupported parameter or a position past the end. */
export function isPointerErrorStatus(status: number): boolean {
  return [405, 406, 500, 501].includes(status) || POINTER_ERROR_STATUSES.includes(status);
}

/** Interprets the `error` of the request for `pointer`. Returns `undefined` if the error must fail the call. */
export function getPageMissReason(
  error: unknown,
  { isSpeculative, isEndProbe, isOverlapping }: PagePointer,
  { hasMoreReported, readPageCount, lastPageRowCount, maxPageRowCount, nextPointers }: ReadonlyPaginationState,
  plan: Pick<PaginationPlan, "mayRequireOpaqueCursor">,
): PageMissReason | undefined {
  const status = getApiErrorStatus(error);
  // An end probe sends a row id as a cursor, which an API may fail to parse.
  if (isEndProbe && status === 500) return "pointerRejected";
  if (!POINTER_ERROR_STATUSES.includes(status)) return undefined;
  if (isSpeculative || isOverlapping) return "pointerRejected";
  if (hasMoreReported) return nextPointers.length > 1 ? "pointerRejected" : undefined;
  // A 400 or 422 may also mean that the API limits the pagination depth, so it needs further evidence of the end.
  const isEndLikely = lastPageRowCount < maxPageRowCount || (readPageCount === 1 && plan.mayRequireOpaqueCursor);
  return status === 404 || status === 416 || isEndLikely ? "pastLastPage" : "pointerRejected";
}
