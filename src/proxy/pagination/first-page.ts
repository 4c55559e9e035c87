import { normalizeName } from "../../core/text/words.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import { type ApiRequest, getQueryValue } from "../request/api-request.ts";
import { UpstreamStatusError } from "../response/upstream-errors.ts";
import type { FetchedResponse } from "./page-fetcher.ts";
import { addPaginationParameters } from "./page-pointer.ts";

export interface FirstPageResponse extends FetchedResponse {
  /** The API rejected the page size, so this page was requested without one, as all later pages must be. */
  isPageSizeRejected?: boolean;
}

/**
 * Fetches `firstRequest`, which is `callerRequest` with pagination parameters added. If the API rejects a page size
 * that was added, retries without one. An error for a page size that the caller specified is rethrown.
 */
export async function fetchFirstPage(
  firstRequest: ApiRequest,
  callerRequest: ApiRequest,
  plan: PaginationPlan,
  fetchResponse: (request: ApiRequest) => Promise<FetchedResponse>,
): Promise<FirstPageResponse> {
  try {
    return await fetchResponse(firstRequest);
  } catch (error) {
    const sizeName = plan.sizeParameter?.name;
    const isSizeAdded =
      sizeName !== undefined &&
      getQueryValue(firstRequest.query, sizeName) !== getQueryValue(callerRequest.query, sizeName);
    if (!isSizeAdded || !(error instanceof UpstreamStatusError) || !isPageSizeRejection(error, sizeName)) throw error;
    const response = await fetchResponse(addPaginationParameters(callerRequest, plan, undefined));
    return { ...response, isPageSizeRejected: true };
  }
}

/** Whether the error is a 400 or 422 in which the API names `sizeName`, "page size" or "per page". */
function isPageSizeRejection({ data, explanation }: UpstreamStatusError, sizeName: string): boolean {
  if (data.status !== 400 && data.status !== 422) return false;
  const normalizedExplanation = normalizeName(explanation);
  return normalizedExplanation.includes(normalizeName(sizeName)) || /pagesize|perpage/.test(normalizedExplanation);
}
