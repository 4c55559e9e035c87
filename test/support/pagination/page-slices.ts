/**
 * Building blocks for mock APIs. Each `request` is `{ rows, maxPageSize, query, url }`, where `maxPageSize` is the
 * largest page that the API returns, whatever size is requested.
 */
import { buildQueryParameter } from "../api.ts";

export const buildIntegerParameter = (name, overrides) => buildQueryParameter(name, "integer", overrides);
export const clampPageSize = (requestedSize, maxPageSize) =>
  Math.min(Number(requestedSize) || maxPageSize, maxPageSize);
export const getTotalCount = (request) => request.rows.length;

/** The suffix makes the base64 text contain characters that must be percent-encoded. */
export const encodeCursor = (index) => Buffer.from(`at:${index}?>~`).toString("base64");
const decodeCursor = (cursor) => (cursor ? Number.parseInt(Buffer.from(cursor, "base64").toString().slice(3), 10) : 0);

export function sliceRows(rows, startIndex, pageSize) {
  const endIndex = startIndex + pageSize;
  return {
    items: rows.slice(startIndex, endIndex),
    startIndex,
    endIndex,
    hasMore: endIndex < rows.length,
    pageSize,
    pageCount: Math.ceil(rows.length / pageSize),
  };
}

/** Slices `rows` from `startIndex`, with the page size that the query parameter `sizeName` requests. */
function sliceFromIndex({ rows, query, maxPageSize }, startIndex, sizeName) {
  return sliceRows(rows, startIndex, clampPageSize(query.get(sizeName), maxPageSize));
}

export function sliceByPageNumber({ rows, query, maxPageSize }, pageName = "page", sizeName = "", firstPage = 1) {
  const page = Number(query.get(pageName) ?? firstPage);
  const pageSize = clampPageSize(query.get(sizeName), maxPageSize);
  return { ...sliceRows(rows, Math.max(0, page - firstPage) * pageSize, pageSize), page };
}

export function sliceByOffset(request, offsetName, sizeName, firstOffset = 0) {
  const startIndex = Math.max(0, Number(request.query.get(offsetName) ?? firstOffset) - firstOffset);
  return sliceFromIndex(request, startIndex, sizeName);
}

export function sliceByCursor(request, cursorName, sizeName) {
  const slice = sliceFromIndex(request, decodeCursor(request.query.get(cursorName)), sizeName);
  return { ...slice, nextCursor: slice.hasMore ? encodeCursor(slice.endIndex) : null };
}

export function sliceByLastId(request, lastIdName, sizeName) {
  const startIndex = request.rows.findIndex(({ id }) => String(id) === request.query.get(lastIdName)) + 1;
  return sliceFromIndex(request, startIndex, sizeName);
}

export function buildPageLink({ query }, baseUrl, queryOverrides) {
  return `${baseUrl}?${new URLSearchParams({ ...Object.fromEntries(query), ...queryOverrides })}`;
}

/** `buildBody(slice, request)` returns a response body, or a complete response if it includes `headers`. */
function createConvention(pointerParameter, sizeName, slicePage, buildBody) {
  return {
    parameters: [pointerParameter, ...(sizeName ? [buildIntegerParameter(sizeName)] : [])],
    buildResponse(request) {
      const result = buildBody(slicePage(request), request);
      return result?.headers ? result : { body: result };
    },
  };
}

export function createPageConvention(pageName, sizeName, buildBody, firstPage = 1) {
  const slicePage = (request) => sliceByPageNumber(request, pageName, sizeName, firstPage);
  return createConvention(buildIntegerParameter(pageName), sizeName, slicePage, buildBody);
}

export function createOffsetConvention(offsetName, sizeName, buildBody, firstOffset = 0) {
  const slicePage = (request) => sliceByOffset(request, offsetName, sizeName, firstOffset);
  const convention = createConvention(buildIntegerParameter(offsetName), sizeName, slicePage, buildBody);
  return { ...convention, isOneBased: firstOffset === 1 };
}

export function createCursorConvention(cursorName, sizeName, buildBody) {
  const slicePage = (request) => sliceByCursor(request, cursorName, sizeName);
  return createConvention(buildQueryParameter(cursorName), sizeName, slicePage, buildBody);
}

export function createKeysetConvention(lastIdName, sizeName, buildBody) {
  const slicePage = (request) => sliceByLastId(request, lastIdName, sizeName);
  return { ...createConvention(buildQueryParameter(lastIdName), sizeName, slicePage, buildBody), requiresIds: true };
}
