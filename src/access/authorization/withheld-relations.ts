/** Finds the relations that lead to operations withheld because they return credentials or have `x-mcp: false`. */
import { memoizeByKey } from "../../core/memoize.ts";
import { normalizeNoun } from "../../core/text/words.ts";
import type { Catalog, Endpoint } from "../../namespaces/endpoint.ts";
import { analyzeResponseSchema } from "../../namespaces/pagination/response-schema.ts";
import { normalizePathTemplate } from "../../namespaces/route-matcher.ts";
import { findConfidentialResourceName } from "../../namespaces/safety/withheld-operations.ts";
import { getPropertySchemas } from "../../openapi/schema-fields.ts";
import { getListedResources } from "./excluded-tools.ts";
import { findToolsForRelation, type RelationCatalog } from "./relations.ts";

/** Values that request every relation, as in `expand=*`, `expand=all` and `depth=2`. */
export const EXPAND_ALL_PATTERN = /^(\*|all|true|\d+)$/i;

interface WithheldRecords {
  /** The path of each withheld operation, keyed by a placeholder name that no real tool can have, such as `#0.list`. */
  pathsByToolName: Map<string, string>;
  /** The real tools and the placeholders, so that a relation name can resolve to either. */
  relationCatalog: RelationCatalog;
}

const getWithheldRecords = memoizeByKey((catalog: Catalog): WithheldRecords => {
  const { spec, excludedEndpoints } = catalog;
  const { operations, resolveRef } = spec;
  const toolEndpoints = [...catalog.endpoints, ...excludedEndpoints];
  const toolOperations = new Set(toolEndpoints.map(({ operation }) => operation));
  const exposedSchemas = new Set(catalog.endpoints.map(({ recordSchema }) => resolveRef(recordSchema)));
  const listedResources = getListedResources(catalog);
  const pathsByToolName = new Map<string, string>();
  const endpoints: RelationCatalog["endpoints"] = [...toolEndpoints];
  for (const operation of operations) {
    const resourceName = toolOperations.has(operation) ? undefined : findConfidentialResourceName(operation);
    if (resourceName === undefined || listedResources.has(normalizeNoun(resourceName))) continue;
    const name = `#${pathsByToolName.size}.list`;
    const schema = resolveRef(analyzeResponseSchema(operation, resolveRef).recordSchema);
    pathsByToolName.set(name, operation.path);
    // A schema that an exposed tool also returns is not confidential: `/auth/session` may return an ordinary user.
    endpoints.push({ name, namespace: resourceName, recordSchema: exposedSchemas.has(schema) ? undefined : schema });
  }
  return { pathsByToolName, relationCatalog: { spec, endpoints } };
});

export function hasWithheldRecords(catalog: Catalog): boolean {
  return getWithheldRecords(catalog).pathsByToolName.size > 0;
}

function findWithheldPathByRelation(catalog: Catalog, relationName: string, namespace?: string): string | undefined {
  const { pathsByToolName, relationCatalog } = getWithheldRecords(catalog);
  return findToolsForRelation(relationCatalog, relationName, namespace)
    .map((toolName) => pathsByToolName.get(toolName))
    .find(Boolean);
}

/** Returns the path of a withheld operation that is below the endpoint's path, or that a field of its record refers to. */
const findWithheldPathFromEndpoint = memoizeByKey(
  ({ namespace, operation, recordSchema }: Endpoint, catalog: Catalog) => {
    const pathPrefix = `${normalizePathTemplate(operation.path)}/`;
    const nestedPath = [...getWithheldRecords(catalog).pathsByToolName.values()].find((path) =>
      normalizePathTemplate(path).startsWith(pathPrefix),
    );
    const fieldNames = [...getPropertySchemas(recordSchema, catalog.spec.resolveRef).keys()];
    return nestedPath ?? fieldNames.map((name) => findWithheldPathByRelation(catalog, name, namespace)).find(Boolean);
  },
);

/**
 * Returns the path of a withheld operation that `relationName` leads to. `parentEndpoint` is the tool whose record has
 * the relation, if that is certain. A name that resolves to nothing is allowed, since most APIs have a withheld
 * operation and would otherwise lose every unresolved expansion.
 */
export function findWithheldPath(
  catalog: Catalog,
  relationName: string,
  parentEndpoint?: Endpoint,
): string | undefined {
  if (!EXPAND_ALL_PATTERN.test(relationName))
    return findWithheldPathByRelation(catalog, relationName, parentEndpoint?.namespace);
  // A depth above 1 may pass through the records of any endpoint.
  const endpoints = parentEndpoint === undefined || Number(relationName) > 1 ? catalog.endpoints : [parentEndpoint];
  return endpoints.map((endpoint) => findWithheldPathFromEndpoint(endpoint, catalog)).find(Boolean);
}
