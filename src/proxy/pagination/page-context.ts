import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import { type ApiRequest, getQueryValue } from "../request/api-request.ts";
import type { UpstreamTarget } from "../request/upstream-target.ts";
import type { Envelope } from "./envelope.ts";
import type { PagePointer } from "./page-pointer.ts";

/** The page that was just read, with the request that returned it. It is the input of the pointer rules. */
export interface PageContext {
  plan: PaginationPlan;
  upstreamTarget: Pick<UpstreamTarget, "removeFixedParameters">;
  /** The request for the first page of the list. */
  firstRequest: ApiRequest;
  /** The request for this page, which is `pointer` applied to `firstRequest`. */
  request: ApiRequest;
  pointer: PagePointer;
  envelope: Envelope;
  /** The numbers of pages and rows that the API has sent, including this page. */
  readPageCount: number;
  receivedRowCount: number;
  /** The paginator may spend an extra request to confirm the end of the list, as it does for SQL. */
  canVerifyEnd?: boolean;
}

/** Returns the page size that `request` specifies, if any. */
export function getRequestedPageSize({ plan, request }: Pick<PageContext, "plan" | "request">): number | undefined {
  return (plan.sizeParameter && Number(getQueryValue(request.query, plan.sizeParameter.name))) || undefined;
}
