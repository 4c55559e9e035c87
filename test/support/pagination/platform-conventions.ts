import { buildQueryParameter } from "../api.ts";
import {
  buildIntegerParameter,
  createCursorConvention,
  createKeysetConvention,
  createOffsetConvention,
  createPageConvention,
  encodeCursor,
  getTotalCount,
  sliceByCursor,
  sliceByOffset,
} from "./page-slices.ts";

/** Conventions modeled on frameworks and platforms, and some edge cases, in the format of COMMON_CONVENTIONS. */
export const PLATFORM_CONVENTIONS = {
  Laravel: createPageConvention(
    "page",
    "per_page",
    ({ items, page, pageCount, pageSize, startIndex, hasMore }, request) => ({
      current_page: page,
      data: items,
      from: startIndex + 1,
      to: startIndex + items.length,
      last_page: Math.max(1, pageCount),
      links: [
        { url: null, label: "Previous", active: false },
        { url: "/things?page=1", label: "1", active: true },
      ],
      next_page_url: hasMore ? `/things?page=${page + 1}` : null,
      path: "/things",
      per_page: pageSize,
      total: getTotalCount(request),
    }),
  ),
  Strapi: createPageConvention(
    "pagination[page]",
    "pagination[pageSize]",
    ({ items, page, pageCount, pageSize }, request) => ({
      data: items,
      meta: { pagination: { page, pageSize, pageCount, total: getTotalCount(request) } },
    }),
  ),
  Directus: createOffsetConvention("offset", "limit", ({ items }, request) => ({
    data: items,
    meta: { total_count: getTotalCount(request) + 13, filter_count: getTotalCount(request) },
  })),
  DataTables: createOffsetConvention("start", "length", ({ items }, request) => ({
    draw: 1,
    recordsTotal: getTotalCount(request) + 13,
    recordsFiltered: getTotalCount(request),
    data: items,
  })),
  Elasticsearch: createOffsetConvention("from", "size", ({ items }, request) => ({
    took: 2,
    timed_out: false,
    _shards: { total: 1, successful: 1, failed: 0 },
    hits: { total: { value: getTotalCount(request), relation: "eq" }, max_score: 1, hits: items },
  })),
  AWS: createCursorConvention("NextToken", "MaxResults", ({ items, nextCursor }) => ({
    Invoices: items,
    NextToken: nextCursor ?? undefined,
  })),
  "AWS markers": createCursorConvention("Marker", "MaxItems", ({ items, nextCursor, hasMore }) => ({
    Users: items,
    IsTruncated: hasMore,
    Marker: nextCursor ?? undefined,
  })),
  Google: createCursorConvention("pageToken", "maxResults", ({ items, nextCursor }) => ({
    kind: "list",
    items: items.length > 0 ? items : undefined,
    nextPageToken: nextCursor ?? undefined,
    resultSizeEstimate: 201,
    ...(!nextCursor && { nextSyncToken: "sync1" }),
  })),
  Azure: createCursorConvention("continuationToken", "$top", ({ items, nextCursor }) => ({
    body: { count: items.length, value: items },
    headers: nextCursor ? { "x-ms-continuationtoken": nextCursor } : {},
  })),
  Twitter: createCursorConvention("pagination_token", "max_results", ({ items, nextCursor }) => ({
    data: items,
    meta: { result_count: items.length, next_token: nextCursor ?? undefined },
  })),
  "a cursor that ends at 0": createOffsetConvention("cursor", "count", ({ items, endIndex, hasMore }) => ({
    users: items,
    next_cursor: hasMore ? endIndex : 0,
  })),
  Asana: createCursorConvention("offset", "limit", ({ items, nextCursor }) => ({
    data: items,
    next_page: nextCursor && { offset: nextCursor },
  })),
  Intercom: createCursorConvention(
    "starting_after",
    "per_page",
    ({ items, nextCursor, startIndex, pageSize, pageCount }, request) => ({
      type: "list",
      data: items,
      total_count: getTotalCount(request),
      pages: {
        type: "pages",
        page: startIndex / pageSize + 1,
        per_page: pageSize,
        total_pages: pageCount,
        ...(nextCursor && { next: { page: startIndex / pageSize + 2, starting_after: nextCursor } }),
      },
    }),
  ),
  Pipedrive: createOffsetConvention("start", "limit", ({ items, startIndex, endIndex, pageSize, hasMore }) => ({
    success: true,
    data: items.length > 0 ? items : null,
    additional_data: {
      pagination: {
        start: startIndex,
        limit: pageSize,
        more_items_in_collection: hasMore,
        ...(hasMore && { next_start: endIndex }),
      },
    },
  })),
  WordPress: createPageConvention("page", "per_page", ({ items, page, pageCount }, request) =>
    page > Math.max(1, pageCount)
      ? { status: 400, body: { code: "invalid_page_number" }, headers: {} }
      : { body: items, headers: { "x-wp-total": getTotalCount(request), "x-wp-totalpages": pageCount } },
  ),
  GitLab: createPageConvention("page", "per_page", ({ items, page, pageSize, hasMore }) => ({
    body: items,
    headers: { "x-page": page, "x-per-page": pageSize, "x-next-page": hasMore ? page + 1 : "" },
  })),
  PostgREST: createOffsetConvention("offset", "limit", ({ items, startIndex }, request) => ({
    body: items,
    headers: {
      "content-range": `${items.length > 0 ? `${startIndex}-${startIndex + items.length - 1}` : "*"}/${getTotalCount(request)}`,
    },
  })),
  "X-Pagination": createPageConvention(
    "PageNumber",
    "PageSize",
    ({ items, page, pageSize, pageCount, hasMore }, request) => ({
      body: items,
      headers: {
        "x-pagination": JSON.stringify({
          TotalCount: getTotalCount(request),
          PageSize: pageSize,
          CurrentPage: page,
          TotalPages: pageCount,
          HasNext: hasMore,
        }),
      },
    }),
  ),
  Fortnox: createPageConvention("page", "limit", ({ items, page, pageCount }, request) => ({
    MetaInformation: { "@TotalResources": getTotalCount(request), "@TotalPages": pageCount, "@CurrentPage": page },
    Invoices: items,
  })),
  "e-conomic": createPageConvention(
    "skipPages",
    "pageSize",
    ({ items, page, pageSize }, request) => ({
      collection: items,
      pagination: {
        skipPages: page,
        pageSize,
        maxPageSizeAllowed: 1000,
        results: getTotalCount(request),
        resultsWithoutFilter: getTotalCount(request) + 13,
      },
    }),
    0,
  ),
  Algolia: createPageConvention(
    "page",
    "hitsPerPage",
    ({ items, page, pageCount, pageSize }, request) => ({
      hits: items,
      page,
      nbHits: getTotalCount(request),
      nbPages: pageCount,
      hitsPerPage: pageSize,
    }),
    0,
  ),
  ABP: createOffsetConvention("SkipCount", "MaxResultCount", ({ items }, request) => ({
    totalCount: getTotalCount(request),
    items,
  })),
  Kubernetes: createCursorConvention("continue", "limit", ({ items, nextCursor, endIndex }, request) => ({
    kind: "List",
    metadata: {
      resourceVersion: "12",
      continue: nextCursor ?? "",
      ...(nextCursor && { remainingItemCount: getTotalCount(request) - endIndex }),
    },
    items,
  })),
  OpenAI: createKeysetConvention("after", "limit", ({ items, hasMore }) => ({
    data: items,
    first_id: items[0]?.id,
    last_id: items.at(-1)?.id,
    has_more: hasMore,
  })),
  OpenStack: createKeysetConvention("marker", "limit", ({ items }) => ({ servers: items })),
  "a next cursor on the last page too": createCursorConvention("cursor", "limit", ({ items, endIndex }, request) => ({
    items,
    next_cursor: encodeCursor(Math.min(endIndex, getTotalCount(request))),
  })),
  "a next link on the last page too": createPageConvention("page", "", ({ items, page }) => ({
    items,
    links: { next: `/things?page=${page + 1}` },
  })),
  "a total that is a sum of money": createPageConvention("page", "limit", ({ items }) => ({
    items,
    currency: "EUR",
    total: 1250,
    totalAmount: 4000,
  })),
  "a total on the first page only": createPageConvention("page", "limit", ({ items, page }, request) => ({
    items,
    total: page === 1 ? getTotalCount(request) : 0,
  })),
  "a total that is unknown": createPageConvention("page", "limit", ({ items }) => ({ items, total: -1 })),
  "a page size that is rejected above 25": {
    parameters: [buildIntegerParameter("offset"), buildIntegerParameter("limit")],
    buildResponse: (request) =>
      Number(request.query.get("limit")) > 25
        ? { status: 400, body: { error: "limit must be at most 25" } }
        : { body: { items: sliceByOffset(request, "offset", "limit").items } },
  },
  "rows that are filtered after slicing": {
    parameters: [buildQueryParameter("cursor")],
    buildResponse(request) {
      const rows = request.rows.flatMap((row, index) => (index % 4 === 1 ? [null, null, row] : [row]));
      const { items, nextCursor } = sliceByCursor({ ...request, rows }, "cursor");
      return { body: { items: items.filter(Boolean), next_cursor: nextCursor } };
    },
  },
};
