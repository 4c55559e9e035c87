import {
  buildPageLink,
  createCursorConvention,
  createOffsetConvention,
  createPageConvention,
  encodeCursor,
  getTotalCount,
} from "./page-slices.ts";

/** Conventions modeled on vendors' APIs, in the format of COMMON_CONVENTIONS. */
export const VENDOR_CONVENTIONS = {
  Shopify: createCursorConvention("page_info", "limit", ({ items, nextCursor }, { url }) => ({
    body: { orders: items },
    headers: nextCursor
      ? { link: `<${url}/things?${new URLSearchParams({ page_info: nextCursor })}>; rel="next"` }
      : {},
  })),
  HubSpot: createCursorConvention("after", "limit", ({ items, nextCursor }) => ({
    results: items,
    ...(nextCursor && { paging: { next: { after: nextCursor } } }),
  })),
  "HubSpot v1": createOffsetConvention("offset", "limit", ({ items, endIndex, hasMore }) => ({
    deals: items,
    hasMore,
    offset: endIndex,
  })),
  "HubSpot contacts": createOffsetConvention("vidOffset", "count", ({ items, endIndex, hasMore }) => ({
    contacts: items,
    "has-more": hasMore,
    "vid-offset": endIndex,
  })),
  Salesforce: createCursorConvention("locator", "", ({ items, nextCursor }, request) => ({
    totalSize: getTotalCount(request),
    done: !nextCursor,
    records: items,
    ...(nextCursor && { nextRecordsUrl: buildPageLink(request, "/things", { locator: nextCursor }) }),
  })),
  QuickBooks: createOffsetConvention(
    "startPosition",
    "maxResults",
    ({ items, startIndex }) => ({
      QueryResponse:
        items.length > 0
          ? { Invoice: items, startPosition: startIndex + 1, maxResults: items.length, totalCount: items.length }
          : {},
      time: "2026-04-01T00:00:00-07:00",
    }),
    1,
  ),
  SCIM: createOffsetConvention(
    "startIndex",
    "count",
    ({ items, startIndex }, request) => ({
      schemas: ["urn:ietf:params:scim:api:messages:2.0:ListResponse"],
      totalResults: getTotalCount(request),
      startIndex: startIndex + 1,
      itemsPerPage: items.length,
      Resources: items,
    }),
    1,
  ),
  "an undeclared first offset of 1": createOffsetConvention(
    "start",
    "rows",
    ({ items }, request) => ({ docs: items, numFound: getTotalCount(request) }),
    1,
  ),
  Solr: createOffsetConvention("start", "rows", ({ items, startIndex }, request) => ({
    responseHeader: { status: 0, QTime: 1 },
    response: { numFound: getTotalCount(request), start: startIndex, docs: items },
  })),
  Zoho: createPageConvention("page", "per_page", ({ items, page, pageSize, hasMore }) => ({
    code: 0,
    message: "success",
    invoices: items,
    page_context: { page, per_page: pageSize, has_more_page: hasMore, sort_column: "date" },
  })),
  "Zoho CRM": createPageConvention("page", "per_page", ({ items, page, pageSize, hasMore }) =>
    items.length === 0
      ? { status: 204, body: "", headers: {} }
      : { data: items, info: { per_page: pageSize, count: items.length, page, more_records: hasMore } },
  ),
  NetSuite: createOffsetConvention("offset", "limit", ({ items, startIndex, hasMore }, request) => ({
    links: [{ rel: "self", href: "/things" }],
    count: items.length,
    hasMore,
    items,
    offset: startIndex,
    totalResults: getTotalCount(request),
  })),
  Zendesk: createCursorConvention("page[after]", "page[size]", ({ items, startIndex, endIndex, hasMore }, request) => ({
    tickets: items,
    meta: { has_more: hasMore, after_cursor: encodeCursor(endIndex), before_cursor: encodeCursor(startIndex) },
    links: { next: buildPageLink(request, "/things", { "page[after]": encodeCursor(endIndex) }) },
  })),
  "Zendesk exports": createCursorConvention("cursor", "per_page", ({ items, endIndex, hasMore }) => ({
    tickets: items,
    after_cursor: encodeCursor(endIndex),
    end_of_stream: !hasMore,
  })),
  Jira: createOffsetConvention("startAt", "maxResults", ({ items, startIndex, pageSize, hasMore }) => ({
    startAt: startIndex,
    maxResults: pageSize,
    isLast: !hasMore,
    values: items,
  })),
  Confluence: createOffsetConvention("start", "limit", ({ items, startIndex, pageSize }) => ({
    results: items,
    start: startIndex,
    limit: pageSize,
    size: items.length,
  })),
  Bitbucket: createOffsetConvention("start", "limit", ({ items, startIndex, endIndex, pageSize, hasMore }) => ({
    size: items.length,
    limit: pageSize,
    isLastPage: !hasMore,
    values: items,
    start: startIndex,
    ...(hasMore && { nextPageStart: endIndex }),
  })),
  Airtable: createCursorConvention("offset", "pageSize", ({ items, nextCursor }) => ({
    records: items,
    offset: nextCursor ?? undefined,
  })),
  Notion: createCursorConvention("start_cursor", "page_size", ({ items, nextCursor, hasMore }) => ({
    object: "list",
    results: items,
    next_cursor: nextCursor,
    has_more: hasMore,
    type: "page",
    page: {},
  })),
  Mollie: createCursorConvention("from", "limit", ({ items, nextCursor }, request) => ({
    count: items.length,
    _embedded: { payments: items },
    _links: {
      previous: null,
      next: nextCursor && { href: buildPageLink(request, `${request.url}/things`, { from: nextCursor }) },
      documentation: { href: "https://docs.invalid/list" },
    },
  })),
  GoCardless: createCursorConvention("after", "limit", ({ items, nextCursor, pageSize }) => ({
    payments: items,
    meta: { cursors: { before: null, after: nextCursor }, limit: pageSize },
  })),
  Chargebee: createCursorConvention("offset", "limit", ({ items, nextCursor }) => ({
    list: items,
    next_offset: nextCursor ?? undefined,
  })),
  Recurly: createCursorConvention("cursor", "limit", ({ items, nextCursor, hasMore }, request) => ({
    object: "list",
    has_more: hasMore,
    next: nextCursor && buildPageLink(request, "/things", { cursor: nextCursor }),
    data: items,
  })),
  Pennylane: createPageConvention("page", "per_page", ({ items, page, pageCount, pageSize }, request) => ({
    total_pages: pageCount,
    current_page: page,
    total_invoices: getTotalCount(request),
    per_page: pageSize,
    invoices: items,
  })),
  FreshBooks: createPageConvention("page", "per_page", ({ items, page, pageCount, pageSize }, request) => ({
    response: {
      result: { invoices: items, page, pages: pageCount, per_page: pageSize, total: getTotalCount(request) },
    },
  })),
  Plaid: createOffsetConvention("offset", "count", ({ items }, request) => ({
    accounts: [{ account_id: "a1" }, { account_id: "a2" }],
    transactions: items,
    total_transactions: getTotalCount(request),
    request_id: "r1",
  })),
  Wise: createCursorConvention("nextCursor", "size", ({ items, nextCursor }) => ({
    cursor: nextCursor,
    activities: items,
  })),
  Adyen: createPageConvention("pageNumber", "pageSize", ({ items, pageCount }, request) => ({
    data: items,
    itemsTotal: getTotalCount(request),
    pagesTotal: pageCount,
  })),
  PayPal: createPageConvention("page", "page_size", ({ items, page, pageCount }, request) => ({
    transaction_details: items,
    page,
    total_items: getTotalCount(request),
    total_pages: pageCount,
  })),
};
