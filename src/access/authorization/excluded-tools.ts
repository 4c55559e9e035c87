/** Determines which records `tools.include` and `tools.exclude` hide from every caller. */
import { memoizeByKey } from "../../core/memoize.ts";
import { normalizeNoun } from "../../core/text/words.ts";
import type { Catalog, Endpoint } from "../../namespaces/endpoint.ts";

export interface ExcludedTools {
  /** The excluded tools, except those whose records an exposed `.list` tool returns anyway. */
  endpoints: Endpoint[];
  /**
   * Whether any of `endpoints` returns records, to which a relation of any name may lead.
   * A file or a report is reachable only under its own name.
   */
  hasRecordEndpoints: boolean;
  /** The catalog with `endpoints` added, so that a relation name can be resolved to an excluded tool. */
  unfilteredCatalog: Catalog;
}

export const getExcludedTools = memoizeByKey((catalog: Catalog): ExcludedTools => {
  const listedResources = getListedResources(catalog);
  const endpoints = catalog.excludedEndpoints.filter((endpoint) => !listedResources.has(getResourceNoun(endpoint)));
  const unfilteredCatalog = { ...catalog, endpoints: [...catalog.endpoints, ...endpoints] };
  return { endpoints, hasRecordEndpoints: endpoints.some(({ kind }) => kind !== "other"), unfilteredCatalog };
});

/** Returns the normalized nouns of the resources that have an exposed `.list` tool. */
export function getListedResources({ endpoints }: Catalog): Set<string> {
  return new Set(endpoints.filter(({ name }) => name.endsWith(".list")).map(getResourceNoun));
}

/** Returns the resource that a tool reads: `subscription` for both `subscriptions.get` and `customers.subscriptions`. */
function getResourceNoun({ name, namespace }: Endpoint): string {
  const action = name.slice(namespace.length + 1);
  return normalizeNoun(action === "list" || action === "get" ? namespace : action);
}
