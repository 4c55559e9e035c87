/**
 * Lists whose pagination is undeclared, misleading or unusual. Each has its `rows`, the `parameters` of its spec, and
 * `buildResponse({ rows, query })`, which returns a body or `{ body, headers, status }`. `args` are sent with each read.
 */
import { buildQueryParameter } from "../api.ts";
import { buildIntegerParameter, encodeCursor, sliceByCursor, sliceByOffset, sliceByPageNumber } from "./page-slices.ts";

/** Builds rows in which `n` counts from 1. `buildFields(n)` returns the other fields. */
export const buildSequencedRows = (rowCount, buildFields = (n) => ({ id: n })) =>
  Array.from({ length: rowCount }, (_, index) => ({ ...buildFields(index + 1), n: index + 1 }));

const buildIntegerParameters = (...names) => names.map((name) => buildIntegerParameter(name));
const readPage = (request, maxPageSize, pageName = "page", sizeName = "", firstPage = 1) =>
  sliceByPageNumber({ ...request, maxPageSize }, pageName, sizeName, firstPage);
const readOffset = (request, maxPageSize, offsetName = "offset", sizeName = "limit", firstOffset = 0) =>
  sliceByOffset({ ...request, maxPageSize }, offsetName, sizeName, firstOffset);
const readCursor = (request, maxPageSize, cursorName = "cursor") =>
  sliceByCursor({ ...request, maxPageSize }, cursorName, "");
const buildErrorResponse = (status) => ({ status, body: { error: "Rejected" } });

const ODATA_PARAMETERS = [...buildIntegerParameters("$top", "$skip"), buildQueryParameter("$count", "boolean")];
const OFFSET_PARAMETERS = buildIntegerParameters("offset", "limit");

export const MISLEADING_TOTAL_LISTS = {
  "a total and a page size that both count the page": {
    rows: buildSequencedRows(250),
    parameters: [],
    buildResponse(request) {
      const { items, startIndex } = readOffset(request, 100, "startPosition", "", 1);
      const counts = { startPosition: startIndex + 1, maxResults: items.length, totalCount: items.length };
      return { QueryResponse: items.length > 0 ? { Invoice: items, ...counts } : { Invoice: [] } };
    },
  },
  "totalCount that counts the page": {
    rows: buildSequencedRows(120),
    parameters: buildIntegerParameters("page"),
    buildResponse: (request) => ({ data: readPage(request, 50).items, totalCount: readPage(request, 50).items.length }),
  },
  "totalItems that counts a page of 15": {
    rows: buildSequencedRows(40),
    parameters: buildIntegerParameters("page"),
    buildResponse: (request) => ({ data: readPage(request, 15).items, totalItems: readPage(request, 15).items.length }),
  },
  "a total that equals a full page and is correct": {
    rows: buildSequencedRows(50),
    parameters: [],
    buildResponse: (request) => ({ data: readOffset(request, 50).items, offset: 0, limit: 50, total: 50 }),
  },
  "a total with relation gte": {
    rows: buildSequencedRows(130),
    parameters: buildIntegerParameters("from", "size"),
    buildResponse: (request) => ({
      hits: { total: { value: 100, relation: "gte" }, hits: readOffset(request, 50, "from", "size").items },
    }),
  },
  "an estimated total": {
    rows: buildSequencedRows(70),
    parameters: OFFSET_PARAMETERS,
    buildResponse: (request) => ({ numFound: 90, numFoundExact: false, docs: readOffset(request, 30).items }),
  },
  "a total that stops at 500, with offsets": {
    rows: buildSequencedRows(620),
    parameters: OFFSET_PARAMETERS,
    buildResponse: (request) => ({ totalCount: 500, data: readOffset(request, 100).items }),
  },
  "a total of the remaining rows": {
    rows: buildSequencedRows(70),
    parameters: OFFSET_PARAMETERS,
    buildResponse(request) {
      const { items, startIndex } = readOffset(request, 30);
      return { totalCount: 70 - startIndex, data: items };
    },
  },
  "OData that counts after $top": {
    rows: buildSequencedRows(2500),
    parameters: ODATA_PARAMETERS,
    buildResponse(request) {
      const { items } = readOffset(request, 1000, "$skip", "$top");
      return { "@odata.count": items.length, value: items };
    },
  },
  "OData that counts after $top and sends next links": {
    rows: buildSequencedRows(2500),
    parameters: ODATA_PARAMETERS,
    buildResponse(request) {
      const { items, startIndex } = readOffset(request, 1000, "$skip", "$top");
      const nextLink = items.length > 400 ? `?$skip=${startIndex + 400}&$top=${items.length - 400}` : undefined;
      return { "@odata.count": items.length, value: items.slice(0, 400), "@odata.nextLink": nextLink };
    },
  },
  "Dataverse, whose count stops at 5,000": {
    rows: buildSequencedRows(5200),
    parameters: [buildQueryParameter("$count", "boolean")],
    buildResponse(request) {
      const { items, nextCursor } = readCursor(request, 1000, "$skiptoken");
      const nextLink = nextCursor ? `?$count=true&$skiptoken=${encodeURIComponent(nextCursor)}` : undefined;
      return { "@odata.count": 5000, value: items, "@odata.nextLink": nextLink };
    },
  },
};

const createUndeclaredList = (rowCount, buildResponse, buildFields) => ({
  rows: buildSequencedRows(rowCount, buildFields),
  parameters: [],
  buildResponse,
});

export const UNDECLARED_PAGINATION_LISTS = {
  "undeclared pages of 15": createUndeclaredList(100, (request) => readPage(request, 15).items),
  "undeclared pages from 0": createUndeclaredList(20, (request) => readPage(request, 15, "page", "", 0).items),
  "undeclared offsets": createUndeclaredList(100, (request) => readOffset(request, 40).items),
  "an undeclared skip": createUndeclaredList(100, (request) => readOffset(request, 24, "skip").items),
  "an undeclared start": createUndeclaredList(40, (request) => readOffset(request, 15, "start").items),
  "an undeclared pageNumber": createUndeclaredList(40, (request) => readPage(request, 15, "pageNumber").items),
  "no pagination, and unknown parameters forbidden": createUndeclaredList(15, ({ rows, query }) =>
    query.size > 0 ? buildErrorResponse(403) : rows,
  ),
  "undeclared pages of rows without ids": createUndeclaredList(
    40,
    (request) => readPage(request, 15).items,
    () => ({}),
  ),
  "undeclared pages that end in a 404": createUndeclaredList(20, (request) => {
    const { items } = readPage(request, 15, "page", "", 0);
    return items.length > 0 ? items : buildErrorResponse(404);
  }),
  "exactly one undeclared page": createUndeclaredList(20, (request) => readPage(request, 20).items),
  "no pagination, and unknown parameters rejected": createUndeclaredList(15, ({ rows, query }) =>
    query.size > 0 ? buildErrorResponse(400) : rows,
  ),
};

/** Rows 50 and 51 are a payment and its fee, and so are rows 100 and 101. */
const SHARED_ID_ROWS = buildSequencedRows(150, (n) => ({ id: n % 50 === 1 ? n - 1 : n }));

export const SHARED_KEY_LISTS = {
  "two rows that share an id across a cursor": {
    rows: SHARED_ID_ROWS,
    parameters: [buildQueryParameter("cursor")],
    buildResponse(request) {
      const { items, nextCursor } = readCursor(request, 50);
      return { data: items, next_cursor: nextCursor };
    },
  },
  "two rows that share an id across page numbers": {
    rows: SHARED_ID_ROWS,
    parameters: buildIntegerParameters("page"),
    buildResponse: (request) => ({ data: readPage(request, 50).items, total: 150 }),
  },
  "two rows that share an id within a later page": {
    rows: SHARED_ID_ROWS,
    parameters: buildIntegerParameters("page"),
    buildResponse: (request) => readPage(request, 40).items,
  },
};

/** Sends a token that encodes the filter `status`, and rejects a request that has both. */
function createStandaloneTokenList(parameters, buildResult) {
  return {
    rows: buildSequencedRows(120),
    args: { status: "any" },
    parameters: [buildQueryParameter("status"), buildIntegerParameter("limit"), ...parameters],
    buildResponse(request) {
      if (request.query.has("page_info") === request.query.has("status")) return buildErrorResponse(400);
      const { items, nextCursor } = readCursor(request, 50, "page_info");
      return buildResult(items, nextCursor);
    },
  };
}

function createFilteredSliceList(hiddenNumbers, rowCount, hasTotal) {
  const allRows = buildSequencedRows(rowCount);
  const isVisible = ({ n }) => !hiddenNumbers.includes(n);
  return {
    rows: allRows.filter(isVisible),
    parameters: OFFSET_PARAMETERS,
    buildResponse: ({ query }) => ({
      data: readOffset({ rows: allRows, query }, 100).items.filter(isVisible),
      total: hasTotal ? rowCount : undefined,
    }),
  };
}

function createKeyBoundList(description) {
  return {
    rows: buildSequencedRows(250, (n) => ({ JournalID: `j${n}`, JournalNumber: 1000 + n * 3 })),
    parameters: [buildIntegerParameter("offset", { description })],
    buildResponse: ({ rows, query }) => ({
      Journals: rows.filter(({ JournalNumber }) => JournalNumber > Number(query.get("offset"))).slice(0, 100),
    }),
  };
}

export const UNUSUAL_POINTER_LISTS = {
  "Shopify's page_info link": createStandaloneTokenList([buildQueryParameter("since_id")], (orders, cursor) => ({
    body: { orders },
    headers: {
      link: `<?limit=50&page_info=${encodeURIComponent(cursor ?? "")}>; rel="${cursor ? "next" : "previous"}"`,
    },
  })),
  "a cursor that is rejected beside a filter": createStandaloneTokenList(
    [buildQueryParameter("page_info")],
    (orders, cursor) => ({ orders, next_cursor: cursor }),
  ),
  ...Object.fromEntries(
    [7, 100, 250].map((rowCount) => [
      `Magento's searchCriteria, with ${rowCount} rows`,
      {
        rows: buildSequencedRows(rowCount),
        parameters: buildIntegerParameters("searchCriteria[currentPage]", "searchCriteria[pageSize]"),
        buildResponse({ rows, query }) {
          const size = Number(query.get("searchCriteria[pageSize]") ?? 20);
          const page = Math.min(Number(query.get("searchCriteria[currentPage]") ?? 1), Math.ceil(rowCount / size));
          const items = rows.slice((page - 1) * size, page * size);
          return { items, search_criteria: { filter_groups: [], page_size: size }, total_count: rowCount };
        },
      },
    ]),
  ),
  "X-Pagination with strings": {
    rows: buildSequencedRows(120),
    parameters: buildIntegerParameters("page", "limit"),
    buildResponse(request) {
      const { items, page, pageCount, startIndex, hasMore } = readPage(request, 50, "page", "limit");
      const values = { total_records: 120, total_pages: pageCount, offset: startIndex, page, last_page: !hasMore };
      const header = JSON.stringify(values, (key, value) => (key ? String(value) : value));
      return { body: { data: items }, headers: { "x-pagination": header } };
    },
  },
  "an offset that is a journal number": createKeyBoundList("journals whose JournalNumber is greater than this"),
  "Xero's description of that offset": createKeyBoundList(
    "Offset by a specified journal number. e.g. journals with a JournalNumber greater than the offset will be returned",
  ),
  "an offset that is the last journal number": createKeyBoundList("The last journal number that was received."),
  "a row removed after slicing": createFilteredSliceList([37], 250, false),
  "a row removed after slicing, with a total": createFilteredSliceList([137], 250, true),
  "rows removed from several slices": createFilteredSliceList([3, 4, 100, 160, 240], 250, true),
  "a row removed from the only slice": createFilteredSliceList([3], 12, true),
  "API Platform's descending cursor": {
    rows: buildSequencedRows(70, (n) => ({ id: 71 - n })),
    parameters: [buildIntegerParameter("id[lt]")],
    buildResponse({ rows, query }) {
      const bound = Number(query.get("id[lt]") ?? 1000);
      const member = rows.filter(({ id }) => id < bound).slice(0, 30);
      return { member, view: { next: `?order%5Bid%5D=desc&id%5Blt%5D=${member.at(-1)?.id ?? bound - 30}` } };
    },
  },
};

const START_TIME = Date.UTC(2026, 5, 1);

/** Three rows share each time, so that some of them lie on both sides of each page boundary. */
function createTimeBoundList(parameter, options = {}) {
  const { rowCount = 130, step = -1, isInclusive, isUnixTime, hasIds = true, buildBody = (data) => data } = options;
  const getTime = (n) => START_TIME + step * Math.ceil(n / 3) * 60_000;
  return {
    rows: buildSequencedRows(rowCount, (n) => ({ ...(hasIds && { id: n }), time: new Date(getTime(n)).toISOString() })),
    parameters: [parameter, buildIntegerParameter("limit")],
    buildResponse({ rows, query }) {
      const text = query.get(parameter.name);
      const bound = isUnixTime ? Number(text) * 1000 : Date.parse(text);
      const matchingRows = rows.filter(
        ({ n }) => !text || (getTime(n) - bound) * step > 0 || (isInclusive && getTime(n) === bound),
      );
      return buildBody(matchingRows.slice(0, 50), matchingRows.length > 50);
    },
  };
}

const BEFORE_PARAMETER = buildQueryParameter("before", { type: "string", format: "date-time" });

export const TIME_BOUND_LISTS = {
  "an exclusive before": createTimeBoundList(BEFORE_PARAMETER),
  "an inclusive before": createTimeBoundList(BEFORE_PARAMETER, { isInclusive: true }),
  "before, with one partial page": createTimeBoundList(BEFORE_PARAMETER, { rowCount: 13 }),
  "before, with one full page": createTimeBoundList(BEFORE_PARAMETER, { rowCount: 50 }),
  "before, with rows that have no id": createTimeBoundList(BEFORE_PARAMETER, { hasIds: false }),
  "before, with has_more": createTimeBoundList(BEFORE_PARAMETER, {
    buildBody: (data, hasMore) => ({ data, has_more: hasMore }),
  }),
  "before, in the API's next link": createTimeBoundList(BEFORE_PARAMETER, {
    buildBody: (data, hasMore) => ({ data, next: hasMore ? `?before=${data.at(-1).time}` : null }),
  }),
  "since, in ascending order": createTimeBoundList(buildQueryParameter("since"), { step: 1 }),
  "a Unix time in created[lt]": createTimeBoundList(buildIntegerParameter("created[lt]"), { isUnixTime: true }),
};

/** The response shapes that these APIs document. */
export const DOCUMENTED_API_LISTS = {
  "Zoho Books": {
    rows: buildSequencedRows(450, (n) => ({ invoice_id: `i${n}` })),
    parameters: [],
    buildResponse(request) {
      const { items, page, hasMore } = readPage(request, 200, "page", "per_page");
      const page_context = { page, per_page: 200, has_more_page: hasMore, sort_column: "date" };
      return { code: 0, message: "success", invoices: items, page_context };
    },
  },
  "NetSuite, whose offset must be a multiple of the limit": {
    rows: buildSequencedRows(650),
    parameters: OFFSET_PARAMETERS,
    buildResponse(request) {
      const { items, startIndex, endIndex, pageSize, hasMore } = readOffset(request, 1000);
      if (startIndex % pageSize !== 0) return buildErrorResponse(400);
      const links = hasMore ? [{ rel: "next", href: `?limit=${pageSize}&offset=${endIndex}` }] : [];
      return { links, count: items.length, hasMore, items, offset: startIndex, totalResults: 650 };
    },
  },
  "offsets that must be a multiple of the limit, without links": {
    rows: buildSequencedRows(250),
    parameters: OFFSET_PARAMETERS,
    buildResponse(request) {
      const { items, startIndex, pageSize } = readOffset(request, 100);
      return startIndex % pageSize === 0 ? { items, totalResults: 250 } : buildErrorResponse(400);
    },
  },
  "offsets that are rounded down to a page": {
    rows: buildSequencedRows(250),
    parameters: OFFSET_PARAMETERS,
    buildResponse({ rows, query }) {
      const size = Number(query.get("limit"));
      return { items: rows.slice(Math.floor(query.get("offset") / size) * size).slice(0, size) };
    },
  },
  "Odoo REST modules, whose count is the page's": {
    rows: buildSequencedRows(170),
    parameters: OFFSET_PARAMETERS,
    buildResponse: (request) => ({ count: readOffset(request, 80).items.length, data: readOffset(request, 80).items }),
  },
  "Jira's token search": {
    rows: buildSequencedRows(120),
    parameters: [buildQueryParameter("nextPageToken"), buildIntegerParameter("maxResults")],
    buildResponse(request) {
      const { items, nextCursor, hasMore } = readCursor(request, 50, "nextPageToken");
      return { issues: items, nextPageToken: nextCursor ?? undefined, isLast: !hasMore };
    },
  },
  "HubSpot v3": {
    rows: buildSequencedRows(120),
    parameters: [buildQueryParameter("after", "string", { description: "The paging cursor token." })],
    buildResponse(request) {
      const { items, endIndex, hasMore } = readOffset(request, 50, "after");
      return {
        results: items,
        paging: hasMore ? { next: { after: `${endIndex}`, link: `?after=${endIndex}` } } : undefined,
      };
    },
  },
  "HubSpot v1, whose offset is the next position": {
    rows: buildSequencedRows(120, (n) => ({ dealId: n * 7 })),
    parameters: OFFSET_PARAMETERS,
    buildResponse({ rows, query }) {
      const remainingRows = rows.filter(({ dealId }) => dealId > Number(query.get("offset")));
      const deals = remainingRows.slice(0, 50);
      return { deals, hasMore: remainingRows.length > 50, offset: deals.at(-1)?.dealId ?? 0 };
    },
  },
  "Strapi's start and limit": {
    rows: buildSequencedRows(120),
    parameters: buildIntegerParameters("pagination[start]", "pagination[limit]"),
    buildResponse(request) {
      const { items, startIndex, pageSize } = readOffset(request, 25, "pagination[start]", "pagination[limit]");
      return { data: items, meta: { pagination: { start: startIndex, limit: pageSize, total: 120 } } };
    },
  },
  "Spring Data REST": {
    rows: buildSequencedRows(45),
    parameters: [],
    buildResponse(request) {
      const { items, page, hasMore } = readPage(request, 20, "page", "size", 0);
      const _links = { self: { href: "?" }, next: hasMore ? { href: `?page=${page + 1}&size=20` } : undefined };
      return {
        _embedded: { things: items },
        _links,
        page: { size: 20, totalElements: 45, totalPages: 3, number: page },
      };
    },
  },
  "Laravel's cursorPaginate": {
    rows: buildSequencedRows(40),
    parameters: [],
    buildResponse(request) {
      const { items, nextCursor } = readCursor(request, 15);
      const next_page_url = nextCursor && `?cursor=${encodeURIComponent(nextCursor)}`;
      return { data: items, per_page: 15, next_cursor: nextCursor, next_page_url, prev_cursor: null };
    },
  },
  "Directus without meta": {
    rows: buildSequencedRows(230),
    parameters: buildIntegerParameters("limit", "offset", "page"),
    buildResponse: (request) => ({ data: readOffset(request, 100).items }),
  },
  "Gitea, which limits pages to 50": {
    rows: buildSequencedRows(120),
    parameters: buildIntegerParameters("page", "limit"),
    buildResponse: (request) => ({
      body: readPage(request, 50, "page", "limit").items,
      headers: { "x-total-count": 120 },
    }),
  },
  "fastapi-pagination's CursorPage": {
    rows: buildSequencedRows(120),
    parameters: [buildQueryParameter("cursor"), buildIntegerParameter("size")],
    buildResponse(request) {
      const { items, nextCursor, startIndex } = readCursor(request, 50);
      return { items, total: null, current_page: encodeCursor(startIndex), previous_page: null, next_page: nextCursor };
    },
  },
  "fastapi-pagination's Page": {
    rows: buildSequencedRows(120),
    parameters: buildIntegerParameters("page", "size"),
    buildResponse(request) {
      const { items, page, pageSize, pageCount } = readPage(request, 100, "page", "size");
      return { items, total: 120, page, size: pageSize, pages: pageCount };
    },
  },
  "Django REST framework's LimitOffsetPagination": {
    rows: buildSequencedRows(120),
    parameters: OFFSET_PARAMETERS,
    buildResponse(request) {
      const { items, endIndex, pageSize, hasMore } = readOffset(request, 25);
      return { count: 120, next: hasMore ? `?limit=${pageSize}&offset=${endIndex}` : null, results: items };
    },
  },
  "Django REST framework's CursorPagination": {
    rows: buildSequencedRows(120),
    parameters: [buildQueryParameter("cursor")],
    buildResponse(request) {
      const { items, nextCursor } = readCursor(request, 25);
      return { next: nextCursor && `?cursor=${encodeURIComponent(nextCursor)}`, previous: null, results: items };
    },
  },
};
