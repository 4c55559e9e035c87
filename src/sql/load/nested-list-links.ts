/** Reads a nested list from a link in its row. Only the link's path and query are used: its host is never contacted. */
import { CallError } from "../../core/errors.ts";
import { isObject, type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { isSameNoun } from "../../core/text/words.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { resolveResourceLink } from "../../namespaces/resource-links.ts";
import { findFieldsByRole, hasReportedError, parseEnvelope } from "../../proxy/pagination/envelope.ts";
import { hasMoreByResponse } from "../../proxy/pagination/has-more.ts";
import { fetchEndpointResponse } from "../../proxy/pagination/page-fetcher.ts";
import { type ApiRequest, formatRequestTarget, hasDotSegment, parseQuery } from "../../proxy/request/api-request.ts";
import { buildApiRequest } from "../../proxy/request/build-request.ts";
import { getChunkBytes } from "../chunks.ts";
import type { NestedListOccurrence } from "../tables/nested-list-occurrences.ts";
import { buildTableRequest, resolveTableArguments } from "./fetch-plan.ts";
import { getSharedArguments, type RowRequestContext } from "./row-requests.ts";
import type { SourceRow } from "./snapshot.ts";

/** Matches the query parameters with which a link starts after the first item of a list. */
const POSITION_PARAMETER_PATTERN = /skip|offset|cursor|after|start|token|marker|continu|^page(\[number]|_?n\w+)?$/i;
const PLACEHOLDER_ORIGIN = "http://api";

/** Fetches all pages of the list `endpoint` with `args`, and returns its rows. */
export async function fetchListItems(
  endpoint: Endpoint,
  args: JsonObject,
  context: RowRequestContext,
): Promise<unknown[]> {
  const { source, fetcher } = context;
  context.authorizeTool(endpoint.name);
  const request = buildTableRequest({ name: source.name, endpoint }, args, fetcher.apiClient, fetcher.call.caller);
  const { chunks } = await fetcher.fetchRows(source, request, { endpoint });
  // The items are reserved again as part of their row.
  for (const { bytes } of chunks) fetcher.call.memory.release(bytes.length);
  return chunks.flatMap((chunk) => parseLosslessJson(getChunkBytes(chunk)) as unknown[]);
}

/** Fetches the entire list at `url` through its list tool. Returns `undefined` if `url` matches none. */
export async function fetchListAtUrl(
  url: string,
  { args }: SourceRow,
  context: RowRequestContext,
): Promise<unknown[] | undefined> {
  const { source, fetcher } = context;
  const { catalog } = fetcher.apiClient;
  let call: { endpoint: Endpoint; args: JsonObject } | undefined;
  try {
    const link = resolveResourceLink(url, ["/", "http://", "https://"], catalog);
    const endpoint = catalog.endpoints.find(({ name, kind }) => name === link.name && kind === "list");
    const linkArgs = endpoint && { ...getSharedArguments(endpoint, source, args), ...link.arguments };
    call = endpoint && { endpoint, args: resolveTableArguments({ name: source.name, endpoint }, linkArgs) };
  } catch (error) {
    if (!(error instanceof CallError)) throw error;
  }
  return call && fetchListItems(call.endpoint, call.args, context);
}

/**
 * Follows the next link of `occurrence` to the end, and returns all items, including those that the row embeds.
 * Returns `undefined` if a link is not usable, or if the last response does not show that the list has ended.
 */
export async function followNextLinks(
  occurrence: NestedListOccurrence,
  { args }: SourceRow,
  context: RowRequestContext,
): Promise<unknown[] | undefined> {
  const { source, fetcher } = context;
  const { apiClient, call } = fetcher;
  const listRequest = buildApiRequest(source.endpoint, getNonQueryArguments(source.endpoint, args));
  const firstRequest = resolveLink(occurrence.nextLink ?? "", listRequest, context);
  const endpoint = firstRequest && findLinkEndpoint(firstRequest.path, listRequest.path, occurrence.fieldName, context);
  if (!firstRequest || !endpoint) return undefined;
  context.authorizeTool(endpoint.name);
  const pathNouns = [...endpoint.pagination.pathNouns, occurrence.fieldName];
  const plan = { ...endpoint.pagination, pathNouns, isPaginated: true };
  if (endpoint === source.endpoint) plan.rowsPathOverride = plan.totalPathOverride = plan.nextPathOverride = undefined;
  let fetchedItems: unknown[] = [];
  const visitedTargets = new Set<string>();
  for (let request: ApiRequest | undefined = firstRequest; request?.path === firstRequest.path; ) {
    const target = formatRequestTarget(request.path, request.query);
    if (visitedTargets.has(target)) return undefined;
    visitedTargets.add(target);
    const { response, body } = await fetchEndpointResponse(apiClient, endpoint, request, call);
    const envelope = body.type === "json" ? parseEnvelope(body.json, response.headers, plan) : undefined;
    if (!envelope || hasReportedError(envelope.json, envelope.fields)) return undefined;
    fetcher.countCachedRows(source, envelope.rows.length);
    fetchedItems = fetchedItems.concat(
      envelope.rows.map((row) => parseLosslessJson(envelope.json.getMaskedBytes(row))),
    );
    const hasMore = hasMoreByResponse(envelope, undefined);
    const nextLink = findFieldsByRole(envelope, "next").find(({ text }) => text !== "")?.text;
    if (nextLink !== undefined && hasMore !== false) {
      request = resolveLink(nextLink, request, context);
      continue;
    }
    const items = mergeItems(occurrence.items, fetchedItems, firstRequest);
    const [totalField] = findFieldsByRole(envelope, "total");
    const totalCount = totalField ? Number(totalField.text) : occurrence.totalCount;
    const isBelowTotal = items.length < (totalCount ?? 0);
    // In OData, the absence of a next link is the end of the collection.
    const isOData =
      Boolean(source.endpoint.odata) || /\$skip|%24skip|@odata|__next/.test(target + occurrence.partialReason);
    return !isBelowTotal && (hasMore === false || (!hasMore && (isOData || totalCount !== undefined)))
      ? items
      : undefined;
  }
  return undefined;
}

function getNonQueryArguments({ inputs }: Endpoint, args: JsonObject): JsonObject {
  const nonQueryInputs = inputs.filter(({ name, parameter }) => parameter.in !== "query" && name in args);
  return Object.fromEntries(nonQueryInputs.map(({ name }) => [name, args[name]]));
}

/** Converts `link`, which the response to `baseRequest` contained, to a request with the headers of `baseRequest`. */
function resolveLink(link: string, baseRequest: ApiRequest, { fetcher }: RowRequestContext): ApiRequest | undefined {
  const { basePath } = fetcher.apiClient.upstream.target;
  const baseUrl = PLACEHOLDER_ORIGIN + basePath + baseRequest.path;
  if (link === "" || hasDotSegment(link.replace(/\?.*/s, "")) || !URL.canParse(link, baseUrl)) return undefined;
  const { pathname, search } = new URL(link, baseUrl);
  const path = pathname.startsWith(`${basePath}/`) ? pathname.slice(basePath.length) : pathname;
  // OData resolves a relative link against the service root, so `Orders(1)/Lines` can repeat the path of its page.
  const isSamePath = baseRequest.path.endsWith(`/${link.replace(/\?.*/s, "")}`);
  return { path: isSamePath ? baseRequest.path : path, query: parseQuery(search), headers: baseRequest.headers };
}

/**
 * Returns the endpoint as which a request to `path` is authorized: its own list tool. If the spec has no operation for
 * `path`, and `path` is the list `fieldName` of a record below `listPath`, it is the tool that embedded that list.
 */
function findLinkEndpoint(
  path: string,
  listPath: string,
  fieldName: string,
  { source, fetcher }: RowRequestContext,
): Endpoint | undefined {
  const routes = fetcher.apiClient.catalog.routeMatcher.matchPathVariants(path);
  const endpoint = routes[0]?.endpoint;
  if (routes.length > 0)
    return endpoint?.kind === "list" && routes.every((route) => route.endpoint === endpoint) ? endpoint : undefined;
  const collectionPath = listPath.replace(/\/$/, "");
  const match =
    path.startsWith(collectionPath) && /^(?:\/[^/]+|\([^/]+\))\/(\w[\w-]*)\/?$/.exec(path.slice(collectionPath.length));
  return match && !/%2f|%5c|%25|;/i.test(path) && isSameNoun(match[1] as string, fieldName)
    ? source.endpoint
    : undefined;
}

/** Combines the `embeddedItems` of a row with the `fetchedItems` of `request`, which may repeat them or follow them. */
function mergeItems(embeddedItems: unknown[], fetchedItems: unknown[], { query }: ApiRequest): unknown[] {
  const getId = (item: unknown): string | undefined => {
    const idName = isObject(item) ? Object.keys(item).find((name) => /^(@?id|uuid)$/i.test(name)) : undefined;
    return idName && stringifyLosslessJson((item as JsonObject)[idName]);
  };
  if (query.some(([name]) => POSITION_PARAMETER_PATTERN.test(decodeQueryComponent(name)))) {
    // Equal items without an id may be distinct, so only an item with an id can be a repetition.
    const embeddedTexts = new Set(embeddedItems.filter(getId).map(stringifyLosslessJson));
    return [...embeddedItems, ...fetchedItems.filter((item) => !embeddedTexts.has(stringifyLosslessJson(item)))];
  }
  const isSameItem = (embeddedItem: unknown, item: unknown): boolean => {
    if (!isObject(embeddedItem) || !isObject(item)) return String(embeddedItem) === String(item);
    if (getId(embeddedItem)) return getId(embeddedItem) === getId(item);
    return Object.entries(embeddedItem).every(
      ([name, value]) => name.includes("@") || stringifyLosslessJson(value) === stringifyLosslessJson(item[name]),
    );
  };
  const startsAtFirstItem = fetchedItems.some((item) => isSameItem(embeddedItems[0], item));
  return startsAtFirstItem ? fetchedItems : [...embeddedItems, ...fetchedItems];
}
