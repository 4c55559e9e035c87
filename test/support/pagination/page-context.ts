import { scanJson } from "../../../src/core/json/scanner.ts";
import { parseEnvelope } from "../../../src/proxy/pagination/envelope.ts";
import { applyPagePointer, FIRST_PAGE_POINTER } from "../../../src/proxy/pagination/page-pointer.ts";
import { parseQuery } from "../../../src/proxy/request/api-request.ts";

/** Builds `rowCount` rows with the ids 1, 2, …. */
export const buildIdRows = (rowCount) => Array.from({ length: rowCount }, (_, index) => ({ id: index + 1 }));

/**
 * Builds the `PageContext` of a response to `/things`, without a server. `plan` overrides a plan that declares
 * nothing, `query` is the query string of the first request, and `pointer` selected the page.
 */
export function buildPageContext({ body, headers = {}, plan: planOverrides = {}, query = "", pointer, ...counts }) {
  const { page, offset, cursor, lastId } = planOverrides;
  const plan = {
    pathNouns: ["things"],
    isPaginated: Boolean(page ?? offset ?? cursor ?? lastId),
    queryParameterNames: [],
    candidateKeys: [["id"]],
    mayRequireOpaqueCursor: false,
    hasDeclaredNextPointer: false,
    hasPaginationHints: false,
    ...planOverrides,
  };
  const envelope = parseEnvelope(scanJson(Buffer.from(JSON.stringify(body))), headers, plan);
  const firstRequest = { path: "/things", query: parseQuery(query), headers: {} };
  return {
    plan,
    upstreamTarget: { removeFixedParameters: (pairs) => [...pairs] },
    firstRequest,
    request: applyPagePointer(firstRequest, pointer ?? FIRST_PAGE_POINTER, plan),
    pointer: pointer ?? FIRST_PAGE_POINTER,
    envelope,
    readPageCount: counts.readPageCount ?? 1,
    receivedRowCount: counts.receivedRowCount ?? envelope.rows.length,
  };
}

/** Formats a pointer as `<style> <query>`, followed by `?` if it is speculative. */
export function formatPointer({ style, query, isSpeculative }) {
  return `${style} ${query.map((pair) => pair.join("=")).join("&")}${isSpeculative ? " ?" : ""}`;
}
