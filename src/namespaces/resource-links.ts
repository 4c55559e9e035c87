/** Converts resource URIs and IRIs to tool calls. Only the path and the query are used: the host is never contacted. */
import { CallError } from "../core/errors.ts";
import type { JsonObject } from "../core/json/lossless.ts";
import { getSchemaTypes } from "../core/json/schema.ts";
import { truncateText } from "../core/text/words.ts";
import type { Catalog, Endpoint } from "./endpoint.ts";
import { extractPathParameters, type OperationRoute } from "./route-matcher.ts";

/** Matches a `.` or `..` segment, percent-encoded or not, and a backslash. Any of them could escape a prefix. */
const PATH_TRAVERSAL_PATTERN = /(^|\/|%2f)(\.|%2e){1,2}($|[/?#]|%2f)|\\/i;
/** Matches the origin of an HTTP(S) URL, or any other scheme up to the last slash of its `:/` or `://`. */
const URI_ORIGIN_PATTERN = /^(https?:\/\/[^/?#]*|[a-z][a-z\d+.-]*:\/?(?=\/))/i;

/** Returns the tool call that reads `uri`. It must start with one of `allowedPrefixes` and match an exposed endpoint. */
export function resolveResourceLink(
  uri: string,
  allowedPrefixes: string[],
  catalog: Catalog,
): { name: string; arguments: JsonObject } {
  const displayUri = truncateText(uri, 200);
  if (!allowedPrefixes.some((prefix) => hasUriPrefix(uri, prefix)) || PATH_TRAVERSAL_PATTERN.test(uri)) {
    throw new CallError(
      "invalidResourceLink",
      `"${displayUri}" is not under an allowed prefix: ${allowedPrefixes.join(", ")}.`,
    );
  }
  const path = getUriPath(uri);
  const endpoint = matchLinkPath(path, catalog)?.endpoint;
  const pathValues = endpoint && extractPathParameters(path, endpoint.operation.path);
  if (!endpoint || !pathValues) {
    throw new CallError("invalidResourceLink", `"${displayUri}" does not match the path of any tool.`);
  }
  const pathArguments = endpoint.inputs
    .filter(({ parameter }) => parameter.in === "path")
    .map(({ name, parameter }) => [name, pathValues[parameter.name]]);
  return {
    name: endpoint.name,
    arguments: Object.fromEntries([...parseQueryArguments(uri, endpoint), ...pathArguments]),
  };
}

/** Converts the query of `uri` to argument entries for `endpoint`. Throws for a parameter that it does not have. */
function parseQueryArguments(uri: string, endpoint: Endpoint): [string, unknown][] {
  const query = new URLSearchParams(/\?([^#]*)/.exec(uri)?.[1]);
  return [...new Set(query.keys())].map((name) => {
    const input = endpoint.inputs.find(({ parameter }) => parameter.in === "query" && parameter.name === name);
    if (!input) {
      throw new CallError("unknownArgument", `${endpoint.name} has no query parameter "${truncateText(name, 100)}".`);
    }
    const values = query.getAll(name);
    if (!getSchemaTypes(input.schema).includes("array")) return [input.name, values.length > 1 ? values : values[0]];
    return [input.name, input.parameter.explode ? values : values.flatMap((value) => value.split(","))];
  });
}

/**
 * Whether `uri` starts with `prefix` at a boundary. `/invoices` matches `/invoices/7` but not `/invoices-archive`,
 * and an origin does not match a longer host name.
 */
function hasUriPrefix(uri: string, prefix: string): boolean {
  return uri.startsWith(prefix) && (/\W$/.test(prefix) || /^($|[/?#(])/.test(uri.slice(prefix.length)));
}

/** Returns the path of `uri`. A custom scheme has no host, so the path of `books://invoices/7` is `/invoices/7`. */
function getUriPath(uri: string): string {
  return uri.replace(URI_ORIGIN_PATTERN, "").replace(/[?#].*/s, "");
}

/** Finds the route of `path`, which may or may not start with the spec's `basePath`. */
function matchLinkPath(path: string, { routeMatcher, spec }: Catalog): OperationRoute<Endpoint> | undefined {
  const { basePath } = spec;
  return routeMatcher.match(basePath && path.startsWith(`${basePath}/`) ? path.slice(basePath.length) : path);
}

/**
 * Returns the id in `value` if `value` is an IRI, such as `/invoices/7`, for the path parameter `parameterName` of
 * `endpoint`. Throws if the IRI belongs to another endpoint. Any other value is returned unchanged.
 */
export function extractIdFromIri(value: string, parameterName: string, endpoint: Endpoint, catalog: Catalog): string {
  if (!/^(\/|https?:\/\/)/.test(value)) return value;
  const { path } = endpoint.operation;
  // The template up to the parameter's segment: `/invoices/{id}` for `/invoices/{id}/lines`.
  const recordTemplate = path.slice(0, `${path}/`.indexOf("/", path.indexOf(`{${parameterName}}`)));
  const iriPath = getUriPath(value);
  // A template in which every segment starts with a placeholder would match any IRI.
  const matchesAnyIri = /^(\/\{[^/]*)+$/.test(recordTemplate);
  const id = matchesAnyIri ? undefined : extractPathParameters(iriPath, recordTemplate)?.[parameterName];
  if (id !== undefined) return id;
  const iriEndpoint = matchLinkPath(iriPath, catalog)?.endpoint;
  if (!iriEndpoint || iriEndpoint === endpoint) return value;
  throw new CallError(
    "invalidResourceLink",
    `The argument "${parameterName}" is "${truncateText(value, 200)}", which does not match ${recordTemplate}. Read it with ${iriEndpoint.name}.`,
  );
}
