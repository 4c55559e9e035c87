/** The options of a `Paginator`, and the initial state and first request that follow from them. */
import type { JsonText } from "../../core/json/json-text.ts";
import { selectPageSize } from "../../namespaces/pagination/page-size.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import type { HttpResponse } from "../http/send.ts";
import type { ApiRequest } from "../request/api-request.ts";
import type { DocumentResponseBody } from "../response/body.ts";
import { addPaginationParameters, applyPagePointer, FIRST_PAGE_POINTER } from "./page-pointer.ts";
import { createPaginationState, type PaginationState } from "./state.ts";

export interface PaginatorOptions {
  /** The number of rows that the caller has requested. Absent means one page. */
  requestedRowCount?: number;
  /** The checkpoint at which an earlier call stopped. */
  resumeState?: PaginationState;
  /** Spend extra requests to test for undeclared pagination, and for rows that shift while the list is read. */
  shouldVerify?: boolean;
  /** Replaces the page size that follows from `requestedRowCount`. With 0, none is sent. */
  pageSize?: number;
  /** Returns the rows of a page that is not JSON as a JSON array, or `undefined` if it has none. */
  convertDocument?(body: DocumentResponseBody, response: HttpResponse): JsonText | undefined;
}

/** Returns the first request that a `Paginator` with these `options` would send. */
export function buildFirstPageRequest(
  request: ApiRequest,
  plan: PaginationPlan,
  options: PaginatorOptions = {},
): ApiRequest {
  const { pageSize, nextPointers } = createInitialState(plan, options);
  const firstRequest = addPaginationParameters(request, plan, pageSize);
  return applyPagePointer(firstRequest, nextPointers[0] ?? FIRST_PAGE_POINTER, plan);
}

/** Returns a copy of `resumeState`, or else the state before the first page. */
export function createInitialState(
  plan: PaginationPlan,
  { requestedRowCount = 0, resumeState, pageSize }: PaginatorOptions,
): PaginationState {
  if (resumeState) return { ...resumeState };
  return createPaginationState(pageSize ?? selectPageSize(plan.sizeParameter, requestedRowCount));
}
