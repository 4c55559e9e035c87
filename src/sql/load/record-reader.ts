/** Reads the record of a row through the `get` tool of its table, for nested lists that the list tool leaves empty. */
import { isObject, type JsonObject, parseLosslessJson } from "../../core/json/lossless.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { fetchEndpointResponse } from "../../proxy/pagination/page-fetcher.ts";
import { findNestedListOccurrences } from "../tables/nested-list-occurrences.ts";
import { buildTableRequest } from "./fetch-plan.ts";
import type { RowRequestContext } from "./row-requests.ts";

/** A record is at most this deep in a response, as in `{data: {invoices: [{…}]}}`. */
const MAX_RECORD_DEPTH = 3;

/** Fetches the record of `row` from `endpoint` with `args`. Returns `undefined` if the response has no such record. */
export async function fetchRecord(
  endpoint: Endpoint,
  args: JsonObject,
  row: JsonObject,
  context: RowRequestContext,
): Promise<JsonObject | undefined> {
  const { source, fetcher } = context;
  const { apiClient, call } = fetcher;
  context.authorizeTool(endpoint.name);
  const request = buildTableRequest({ name: source.name, endpoint }, args, apiClient, call.caller);
  const { body, reservedBytes } = await fetchEndpointResponse(apiClient, endpoint, request, call);
  call.memory.release(reservedBytes);
  if (body.type !== "json") return undefined;
  return findMatchingRecord(parseLosslessJson(body.json.getMaskedBytes(body.json.root)), row);
}

/** Returns the object in `response` that has the most scalar fields in common with `row`, names and values alike. */
function findMatchingRecord(response: unknown, row: JsonObject): JsonObject | undefined {
  const scalarFields = Object.entries(row).filter(
    ([, value]) => value !== null && !isObject(value) && !Array.isArray(value),
  );
  let bestMatch: { record?: JsonObject; matchCount: number } = { matchCount: 0 };
  for (const record of listObjects(response)) {
    const matchCount = scalarFields.filter(([name, value]) => String(record[name]) === String(value)).length;
    if (matchCount > bestMatch.matchCount) bestMatch = { record, matchCount };
  }
  return bestMatch.record;
}

/** Returns the objects in `response` that may be its record, outermost first. */
function listObjects(response: unknown): JsonObject[] {
  const objects: JsonObject[] = [];
  let level = [response].flat().filter(isObject);
  for (let depth = 0; depth < MAX_RECORD_DEPTH; depth++) {
    for (const object of level) objects.push(object);
    level = level.flatMap((object) => Object.values(object).flat()).filter(isObject);
  }
  return objects;
}

/** Whether the spec's examples have items at `nestedPath` in the response of `getEndpoint`, and none in the list's. */
export function isFilledOnlyInGetExample(listEndpoint: Endpoint, getEndpoint: Endpoint, nestedPath: string): boolean {
  const hasItems = ({ operation }: Endpoint): boolean =>
    listObjects(operation.responseExample).some((record) =>
      findNestedListOccurrences(record, nestedPath).some(({ path, items }) => path === nestedPath && items.length > 0),
    );
  return (
    isObject([listEndpoint.operation.responseExample].flat()[0]) && hasItems(getEndpoint) && !hasItems(listEndpoint)
  );
}
