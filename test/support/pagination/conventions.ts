import { buildQueryParameter } from "../api.ts";
import {
  buildIntegerParameter,
  buildPageLink,
  encodeCursor,
  sliceByCursor,
  sliceByLastId,
  sliceByOffset,
  sliceByPageNumber,
} from "./page-slices.ts";

function createHydraConvention(prefix, hasTotal) {
  return {
    parameters: [buildQueryParameter("page", { type: "integer", default: 1 }), buildIntegerParameter("itemsPerPage")],
    buildResponse(request) {
      const { items, page, hasMore, pageCount } = sliceByPageNumber(request, "page", "itemsPerPage");
      const buildLink = (pageNumber) => buildPageLink(request, "/things", { page: pageNumber });
      const view = {
        "@id": buildLink(page),
        [`${prefix}first`]: buildLink(1),
        ...(hasMore && { [`${prefix}next`]: buildLink(page + 1) }),
      };
      return {
        body: {
          "@context": "/contexts/Thing",
          "@id": "/things",
          [`${prefix}member`]: items,
          ...(hasTotal && { [`${prefix}totalItems`]: request.rows.length }),
          ...(pageCount > 1 && { [`${prefix}view`]: view }),
          [`${prefix}search`]: { "@type": "IriTemplate", [`${prefix}mapping`]: [{ variable: "name" }] },
        },
      };
    },
  };
}

function createODataConvention(buildBody, countParameter) {
  return {
    parameters: [
      buildIntegerParameter("$top"),
      buildIntegerParameter("$skip"),
      ...(countParameter ? [countParameter] : []),
    ],
    buildResponse(request) {
      const top = Number(request.query.get("$top") ?? Number.POSITIVE_INFINITY);
      const { items, endIndex, hasMore } = sliceByOffset(request, "$skip", "$top");
      const remainingTop = top - items.length;
      const nextLink =
        hasMore && remainingTop > 0
          ? buildPageLink(request, "things", { $skip: endIndex, ...(remainingTop < 1e9 && { $top: remainingTop }) })
          : undefined;
      return {
        body: buildBody(items, request.query.has(countParameter?.name) ? request.rows.length : undefined, nextLink),
      };
    },
  };
}

const INLINE_COUNT_PARAMETER = buildQueryParameter("$inlinecount", { type: "string", enum: ["allpages", "none"] });

/**
 * Common pagination conventions. Each has the `parameters` and optional response `schema` of its spec, and
 * `buildResponse({ rows, maxPageSize, query, url })`, which returns `{ body, headers, status }`. `hasNoEndSignal` means
 * that nothing marks the last page.
 */
export const COMMON_CONVENTIONS = {
  "Hydra with its prefix": createHydraConvention("hydra:", true),
  "Hydra without its prefix": createHydraConvention("", true),
  "Hydra with no total": createHydraConvention("hydra:", false),
  "page numbers, with a warnings array": {
    parameters: [buildIntegerParameter("page"), buildIntegerParameter("pageSize")],
    buildResponse(request) {
      const { items, page, pageSize, pageCount } = sliceByPageNumber(request, "page", "pageSize");
      const pagination = { page, pageSize, pageCount, itemCount: request.rows.length };
      return { body: { Id: "b3f1", Status: "OK", Warnings: [{ Message: "Slow" }], pagination, Things: items } };
    },
  },
  "undeclared page numbers": {
    parameters: [],
    buildResponse(request) {
      const { items, page, pageSize, pageCount } = sliceByPageNumber(request);
      const pagination = {
        total: request.rows.length,
        count: items.length,
        per_page: pageSize,
        current_page: page,
        total_pages: pageCount,
        links: [],
      };
      return { body: { data: items, meta: { pagination } } };
    },
  },
  "the next page's number": {
    parameters: [buildIntegerParameter("page"), buildIntegerParameter("per_page")],
    buildResponse(request) {
      const { items, page, hasMore } = sliceByPageNumber(request, "page", "per_page");
      return {
        body: {
          things: items,
          meta: { current_page: page, next_page: hasMore ? page + 1 : null, total_count: request.rows.length },
        },
      };
    },
  },
  "page numbers and nothing else": {
    parameters: [buildIntegerParameter("page")],
    buildResponse: (request) => ({ body: sliceByPageNumber(request).items }),
  },
  "page numbers from 0 and nothing else": {
    parameters: [buildIntegerParameter("pageIndex"), buildIntegerParameter("pageSize")],
    buildResponse: (request) => ({ body: sliceByPageNumber(request, "pageIndex", "pageSize", 0).items }),
  },
  "page numbers that end in a 404": {
    parameters: [buildQueryParameter("page", { type: "integer", minimum: 1 })],
    buildResponse(request) {
      const { items, page } = sliceByPageNumber(request);
      return page > 1 && items.length === 0
        ? { status: 404, body: { detail: "Invalid page." } }
        : { body: { results: items } };
    },
  },
  Spring: {
    parameters: [buildIntegerParameter("page"), buildIntegerParameter("size")],
    buildResponse(request) {
      const { items, page, pageSize, pageCount, hasMore } = sliceByPageNumber(request, "page", "size", 0);
      const totals = { totalElements: request.rows.length, totalPages: pageCount, numberOfElements: items.length };
      return {
        body: {
          content: items,
          pageable: { pageNumber: page },
          number: page,
          size: pageSize,
          last: !hasMore,
          first: page === 0,
          ...totals,
        },
      };
    },
  },
  "parameters known only by their descriptions": {
    parameters: [
      buildIntegerParameter("seite", { description: "The page number." }),
      buildIntegerParameter("anzahl", { description: "Rows per page." }),
    ],
    buildResponse: (request) => ({
      body: { zeilen: sliceByPageNumber(request, "seite", "anzahl").items, gesamt: request.rows.length },
    }),
  },
  "offsets, with a total on request": {
    parameters: [
      buildIntegerParameter("limit"),
      buildIntegerParameter("offset"),
      buildQueryParameter("countAll", "boolean"),
    ],
    buildResponse: (request) => ({
      body: {
        objects: sliceByOffset(request, "offset", "limit").items,
        ...(request.query.has("countAll") && { total: String(request.rows.length) }),
      },
    }),
  },
  "offsets, with count as the page's row count": {
    parameters: [buildIntegerParameter("limit"), buildIntegerParameter("skip")],
    buildResponse(request) {
      const { items } = sliceByOffset(request, "skip", "limit");
      return { body: { count: items.length, records: items } };
    },
  },
  "offsets, with the total in a header": {
    parameters: [buildIntegerParameter("offset"), buildIntegerParameter("limit")],
    buildResponse(request) {
      const { items, endIndex, hasMore } = sliceByOffset(request, "offset", "limit");
      const nextCursor = hasMore && {
        "x-bill-pagination-nextpageuri": buildPageLink(request, "/things", { offset: endIndex }),
      };
      return {
        body: items,
        headers: { "x-bill-pagination-totalnbrecords": request.rows.length, "x-ratelimit-limit": 5, ...nextCursor },
      };
    },
  },
  "startAt and maxResults": {
    parameters: [buildIntegerParameter("startAt"), buildIntegerParameter("maxResults")],
    buildResponse(request) {
      const { items, startIndex, pageSize } = sliceByOffset(request, "startAt", "maxResults");
      return { body: { startAt: startIndex, maxResults: pageSize, total: request.rows.length, issues: items } };
    },
  },
  "a cursor that is absent at the end": {
    parameters: [buildQueryParameter("cursor"), buildIntegerParameter("limit")],
    schema: { properties: { things: { type: "array" }, errors: { type: "array" }, cursor: { type: "string" } } },
    buildResponse(request) {
      const { items, nextCursor } = sliceByCursor(request, "cursor", "limit");
      return { body: { errors: [], things: items.length > 0 ? items : undefined, cursor: nextCursor ?? undefined } };
    },
  },
  "a nested cursor that is empty at the end": {
    parameters: [buildQueryParameter("cursor"), buildIntegerParameter("limit")],
    buildResponse(request) {
      const { items, nextCursor } = sliceByCursor(request, "cursor", "limit");
      return { body: { ok: true, members: items, response_metadata: { next_cursor: nextCursor ?? "" } } };
    },
  },
  "undeclared page tokens": {
    parameters: [],
    buildResponse(request) {
      const { items, nextCursor } = sliceByCursor(request, "pageToken");
      return { body: { items, nextPageToken: nextCursor } };
    },
  },
  "pageInfo with endCursor": {
    parameters: [buildQueryParameter("after"), buildIntegerParameter("limit")],
    buildResponse(request) {
      const { items, endIndex, hasMore } = sliceByCursor(request, "after", "limit");
      return { body: { nodes: items, pageInfo: { hasNextPage: hasMore, endCursor: encodeCursor(endIndex) } } };
    },
  },
  "a cursor field named after its parameter": {
    parameters: [buildQueryParameter("resume", "string", { description: "The cursor from the last response." })],
    buildResponse(request) {
      const { items, nextCursor } = sliceByCursor(request, "resume");
      return { body: { entries: items, resume: nextCursor } };
    },
  },
  "a cursor in a field with an unknown name": {
    parameters: [buildQueryParameter("cursor")],
    hasNoEndSignal: true,
    buildResponse(request) {
      const { items, nextCursor } = sliceByCursor(request, "cursor");
      return { body: { entries: items, weiter: nextCursor } };
    },
  },
  "a link in a field with an unknown name": {
    parameters: [],
    hasNoEndSignal: true,
    buildResponse(request) {
      const { items, endIndex, hasMore } = sliceByOffset(request, "o");
      return { body: { entries: items, suivant: hasMore ? `/things?o=${endIndex}` : null } };
    },
  },
  "a cursor in a header": {
    parameters: [buildQueryParameter("cursor")],
    buildResponse(request) {
      const { items, nextCursor } = sliceByCursor(request, "cursor");
      return { body: items, headers: { "x-next-cursor": nextCursor ?? "" } };
    },
  },
  "the last id, with has_more": {
    parameters: [
      buildIntegerParameter("limit"),
      buildQueryParameter("starting_after"),
      buildQueryParameter("ending_before"),
    ],
    buildResponse(request) {
      const { items, hasMore } = sliceByLastId(request, "starting_after", "limit");
      return { body: { object: "list", url: "/v1/things", has_more: hasMore, data: items } };
    },
  },
  "the last id and nothing else": {
    parameters: [buildQueryParameter("since_id")],
    buildResponse: (request) => ({ body: { things: sliceByLastId(request, "since_id").items } }),
  },
  "a token named page": {
    parameters: [
      buildIntegerParameter("limit"),
      buildQueryParameter("page", "string", { description: "A cursor for paging." }),
    ],
    buildResponse(request) {
      const { items, nextCursor, hasMore } = sliceByCursor(request, "page", "limit");
      return { body: { object: "search_result", has_more: hasMore, next_page: nextCursor, data: items } };
    },
  },
  "JSON:API, behind a proxy that names another host": {
    parameters: [buildIntegerParameter("page[size]")],
    buildResponse(request) {
      const { items, nextCursor } = sliceByCursor(request, "page[after]", "page[size]");
      return {
        body: {
          data: items,
          links: {
            prev: null,
            next:
              nextCursor && buildPageLink(request, "https://inner.invalid/api/things", { "page[after]": nextCursor }),
          },
        },
      };
    },
  },
  HAL: {
    parameters: [buildIntegerParameter("limit")],
    buildResponse(request) {
      const { items, nextCursor } = sliceByCursor(request, "from", "limit");
      const links = {
        self: { href: "/things" },
        ...(nextCursor && { next: { href: buildPageLink(request, `${request.url}/things`, { from: nextCursor }) } }),
      };
      return {
        body: { count: items.length, _embedded: items.length > 0 ? { things: items } : undefined, _links: links },
      };
    },
  },
  "an array of links": {
    parameters: [],
    buildResponse(request) {
      const { items, endIndex, hasMore } = sliceByOffset(request, "o");
      return {
        body: {
          items,
          links: [{ rel: "self", href: "/things" }, ...(hasMore ? [{ rel: "next", href: `?o=${endIndex}` }] : [])],
        },
      };
    },
  },
  "count, next and results": {
    parameters: [],
    buildResponse(request) {
      const { items, page, hasMore } = sliceByPageNumber(request, "p");
      return {
        body: {
          count: request.rows.length,
          next: hasMore ? `${request.url}/things?p=${page + 1}` : null,
          previous: null,
          results: items,
        },
      };
    },
  },
  "Open Banking": {
    parameters: [],
    buildResponse(request) {
      const { items, page, pageCount, hasMore } = sliceByPageNumber(request, "pg");
      const Links = { Self: `${request.url}/things`, ...(hasMore && { Next: `${request.url}/things?pg=${page + 1}` }) };
      return { body: { Data: { Thing: items }, Links, Meta: { TotalPages: pageCount } } };
    },
  },
  "the Link header": {
    parameters: [buildIntegerParameter("page"), buildIntegerParameter("per_page")],
    buildResponse(request) {
      const { items, page, hasMore } = sliceByPageNumber(request, "page", "per_page");
      const buildLink = (rel, pageNumber) =>
        `<${buildPageLink(request, `${request.url}/things`, { page: pageNumber })}>; rel="${rel}"`;
      const links = [hasMore && buildLink("next", page + 1), page > 1 && buildLink("prev", page - 1)].filter(Boolean);
      return { body: items, headers: links.length > 0 ? { link: links.join(", ") } : {} };
    },
  },
  "OData v2": createODataConvention(
    (results, count, __next) => ({ d: { results, __count: count?.toString(), __next } }),
    INLINE_COUNT_PARAMETER,
  ),
  "OData v3": createODataConvention(
    (value, count, nextLink) => ({
      "odata.metadata": "$metadata#things",
      "odata.count": count?.toString(),
      value,
      "odata.nextLink": nextLink,
    }),
    INLINE_COUNT_PARAMETER,
  ),
  "OData v4": createODataConvention(
    (value, count, nextLink) => ({
      "@odata.context": "$metadata#things",
      "@odata.count": count,
      value,
      "@odata.nextLink": nextLink,
    }),
    buildQueryParameter("$count", "boolean"),
  ),
  "OData with no count": createODataConvention((value, _, nextLink) => ({ value, "@odata.nextLink": nextLink })),
  "no pagination": {
    parameters: [],
    isUnpaginated: true,
    hasNoEndSignal: true,
    buildResponse: ({ rows }) => ({ body: rows }),
  },
};
