/** Relates endpoints by their paths: a list, the `get` of its records, and the sub-collections of those records. */
import type { Endpoint, ParameterInput } from "../../namespaces/endpoint.ts";
import { normalizePathTemplate } from "../../namespaces/route-matcher.ts";

/** Matches the placeholders that select one record: `/{id}`, `/{owner}/{repo}`, `({id})` or `(a='{a}',b={b})`. */
const RECORD_SELECTOR_PATTERN = /(\/\{_})+|\([^/]*\{_}[^/]*\)/g;
/** Where an API lists the records of a collection whose own path has no GET. `*` is the collection's path. */
const ALTERNATE_LIST_PATHS = ["*/search", "*/list", "*/all"];
/** Records that a path selects by owner and name may be listed only for the current user. */
const CURRENT_USER_LIST_PATHS = ["/user*", "/me*"];

/** Returns the path inputs of `endpoint` in the order of their placeholders. */
export function getPathInputs({ inputs, operation }: Endpoint): ParameterInput[] {
  const getOffset = ({ parameter }: ParameterInput): number => operation.path.indexOf(`{${parameter.name}}`);
  return inputs
    .filter(({ parameter }) => parameter.in === "path")
    .sort((left, right) => getOffset(left) - getOffset(right));
}

/** Returns the path of `endpoint` without placeholder names, case, a file extension and a trailing slash. */
export function getPathKey({ operation }: Endpoint): string {
  return normalizePathTemplate(operation.path).replace(/(\/|\.json)$/, "");
}

/**
 * Returns the path keys of the lists whose rows may supply the last path parameters of `endpoint`, most likely first,
 * and the part of its path that follows those parameters.
 */
export function findOwnerPathKeys(endpoint: Endpoint): { pathKeys: string[]; remainingPath: string } {
  const pathKey = getPathKey(endpoint);
  const selector = [...pathKey.matchAll(RECORD_SELECTOR_PATTERN)].at(-1);
  if (!selector) return { pathKeys: [], remainingPath: pathKey };
  const collectionPath = pathKey.slice(0, selector.index);
  const remainingPath = pathKey.slice(selector.index + selector[0].length);
  const segmentCount = selector[1] ? selector[0].length / selector[1].length : 1;
  // `/repos/{owner}/{repo}` may be listed at `/repos/{owner}` or at `/repos`.
  const prefixes = Array.from({ length: segmentCount }, (_, count) => collectionPath + "/{_}".repeat(count));
  const alternatePaths = [...ALTERNATE_LIST_PATHS, ...(segmentCount > 1 ? CURRENT_USER_LIST_PATHS : [])];
  const pathKeys = [...prefixes, ...alternatePaths.map((template) => template.replace("*", () => collectionPath))];
  return { pathKeys: remainingPath.includes("{_}") ? [] : pathKeys, remainingPath };
}
