/** Finds a larger page size for a long list whose spec states no maximum. */
import { LRUCache } from "lru-cache";
import { CallError } from "../../core/errors.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { MIB } from "../../core/units.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { getRequestedPageSize } from "../../proxy/pagination/page-context.ts";
import { fetchEndpointResponse } from "../../proxy/pagination/page-fetcher.ts";
import { type ListPage, Paginator } from "../../proxy/pagination/paginator.ts";
import type { ApiRequest } from "../../proxy/request/api-request.ts";

/** A paginator, and the pages that it has already returned. */
export interface StartedPaginator {
  paginator: Paginator;
  pages: ListPage[];
}

/** In the order in which they are tried. The first also reveals the limit of an API that caps the size silently. */
const CANDIDATE_PAGE_SIZES = [1000, 500, 200];
/** A list with fewer pages cannot save enough requests to justify the attempt. */
const MIN_PAGE_COUNT = 8;
/** A list without a total counts as long if it continues after this many pages. */
const MIN_PAGE_COUNT_WITHOUT_TOTAL = 3;
const MAX_PAGE_BYTES = 4 * MIB;

/** The callers for whom an endpoint has recently not honoured a larger size. */
const getCappedCallerKeys = memoizeByKey(
  (_endpoint: Endpoint) => new LRUCache<string, true>({ max: 1000, ttl: 3_600_000 }),
);

/**
 * Reads the first pages of `paginator`, which was created for `request`. If the list is long and the API honours a larger
 * page size, returns a new paginator with that size instead. It starts again at the first row, and the size never
 * changes afterwards, so page numbers stay aligned.
 */
export async function startWithLargestPageSize(paginator: Paginator, request: ApiRequest): Promise<StartedPaginator> {
  const { endpoint, call } = paginator;
  const pages: ListPage[] = [];
  let page: ListPage | undefined;
  do {
    page = await paginator.next();
    if (page) pages.push(page);
    if (!page || !canGrowPageSize(paginator, request, page)) return { paginator, pages };
  } while (paginator.totalCount === undefined && pages.length < MIN_PAGE_COUNT_WITHOUT_TOTAL);
  const { rows } = page;
  const rowBytes = ((rows.at(-1)?.end ?? 0) - (rows[0]?.start ?? 0)) / rows.length;
  for (const pageSize of CANDIDATE_PAGE_SIZES) {
    if (pageSize <= rows.length || pageSize * rowBytes > MAX_PAGE_BYTES) continue;
    const result = await tryPageSize(paginator, request, pageSize, rows.length);
    if (result === "ignored") break;
    if (result === "rejected") continue;
    paginator.close();
    return result;
  }
  getCappedCallerKeys(endpoint).set(call.caller.identityKey, true);
  return { paginator, pages };
}

function canGrowPageSize(paginator: Paginator, request: ApiRequest, { rows }: ListPage): boolean {
  const { endpoint, options, call, totalCount = Number.POSITIVE_INFINITY } = paginator;
  const { pagination: plan, odata } = endpoint;
  const { sizeParameter } = plan;
  const isSizeAssumed = sizeParameter?.preferredSize && !sizeParameter.declaredMax && !odata;
  const isSizeFixed = options.pageSize !== undefined || options.resumeState || getRequestedPageSize({ plan, request });
  return (
    Boolean(isSizeAssumed && !isSizeFixed) &&
    paginator.remainingRowCount === Number.POSITIVE_INFINITY &&
    rows.length === sizeParameter?.maxSize &&
    totalCount >= MIN_PAGE_COUNT * rows.length &&
    !paginator.hasEnded &&
    !paginator.incompleteReason &&
    paginator.isNextPageLikely &&
    !getCappedCallerKeys(endpoint).has(call.caller.identityKey)
  );
}

/** Requests the first page with `pageSize`. It is `ignored` if the page has no more than `currentSize` rows. */
async function tryPageSize(
  { client, endpoint, call, options }: Paginator,
  request: ApiRequest,
  pageSize: number,
  currentSize: number,
): Promise<StartedPaginator | "rejected" | "ignored"> {
  const createPaginator = (size: number): Paginator =>
    new Paginator(client, endpoint, request, call, { ...options, pageSize: size });
  const paginator = createPaginator(pageSize);
  const response = await fetchEndpointResponse(client, endpoint, paginator.firstRequest, call).catch(
    (error: unknown) => {
      // The request with the current size has succeeded, so any other failure of the API is attributed to the size.
      if (error instanceof CallError && error.kind === "api" && ![401, 429].includes(error.data.status ?? 0))
        return undefined;
      throw error;
    },
  );
  if (!response) return "rejected";
  const rowCount = paginator.setFirstPage(response)?.rows.length ?? 0;
  if (rowCount <= currentSize || rowCount > pageSize) {
    call.memory.release(response.reservedBytes);
    return rowCount === 0 ? "rejected" : "ignored";
  }
  const page = await paginator.next();
  if (page && (rowCount === pageSize || paginator.isComplete)) return { paginator, pages: [page] };
  // An API that caps the size may still compute a page's offset from the requested size, and so skip rows.
  paginator.close();
  return { paginator: createPaginator(rowCount), pages: [] };
}
