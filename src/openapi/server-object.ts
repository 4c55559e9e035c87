/** Reads the API's URL from the `servers` of a spec, or from `host` and `basePath` in Swagger 2.0. */
import { isObject, type JsonObject } from "../core/json/lossless.ts";
import { toArrayOrEmpty, toNonEmptyString } from "./coercion.ts";

/**
 * Matches what precedes the path of a server URL. The alternatives are `scheme://host` or `//host`, a leading
 * `{variable}`, `example.com:8080` without a scheme, and a leading `.`.
 */
const URL_ORIGIN_PATTERN = /^(([^/]*:)?\/\/[^/]*|\{[^/]*|[^/]+\.[a-z]{2,}(:\d+)?(?=\/|$)|\.(?=\/|$))/i;

/**
 * Returns the default `servers` list. `operationServerLists` has each GET's own list. The default is the list of
 * `document`, unless every GET overrides it with different servers: then it is the first GET's list.
 */
export function getDefaultServers(document: JsonObject, operationServerLists: unknown[]): unknown {
  const overridesDocumentServers = (servers: unknown): boolean =>
    getServerUrls(document.servers).length === 0
      ? getServerUrls(servers).length > 0
      : findAlternateServerUrl(servers, document.servers) !== undefined;
  return operationServerLists.length > 0 && operationServerLists.every(overridesDocumentServers)
    ? operationServerLists[0]
    : document.servers;
}

/** Returns the first URL of `operationServers`, if `defaultServers` has URLs and shares none with it. */
export function findAlternateServerUrl(operationServers: unknown, defaultServers: unknown): string | undefined {
  if (operationServers === undefined) return undefined;
  const operationUrls = getServerUrls(operationServers);
  const defaultUrls = getServerUrls(defaultServers);
  const usesDefault = defaultUrls.length === 0 || operationUrls.some((url) => defaultUrls.includes(url));
  return usesDefault ? undefined : operationUrls[0];
}

/** Returns the URL of each server without its trailing slash. The URL `/` is unchanged. */
function getServerUrls(servers: unknown): string[] {
  return toArrayOrEmpty(servers).flatMap(
    (server) => (isObject(server) && toNonEmptyString(server.url)?.replace(/(?<=.)\/$/, "")) || [],
  );
}

/** Returns the URL of the first of `servers`, with each variable replaced by its default. It may be empty. */
export function getFirstServerUrl(document: JsonObject, servers: unknown): string {
  if ("swagger" in document) {
    const origin = toNonEmptyString(document.host)
      ? `${toArrayOrEmpty(document.schemes)[0] ?? "https"}://${document.host}`
      : "";
    return origin + (toNonEmptyString(document.basePath) ?? "");
  }
  const [server] = toArrayOrEmpty(servers);
  if (!isObject(server)) return "";
  return (toNonEmptyString(server.url) ?? "").replace(/\{([^{}]+)}/g, (placeholder, name: string) => {
    const variable = isObject(server.variables) ? server.variables[name] : undefined;
    return isObject(variable) && variable.default !== undefined ? String(variable.default) : placeholder;
  });
}

/**
 * Returns the path of `url` without trailing slashes. `new URL` cannot be used, because `url` may be relative, lack
 * a scheme, or have a variable as its host.
 */
export function getServerBasePath(url: string): string {
  const path = url
    .replace(URL_ORIGIN_PATTERN, "")
    .replace(/[?#].*/s, "")
    .replace(/(?<!\/)\/+$/, "");
  return path === "" || path.startsWith("/") ? path : `/${path}`;
}
