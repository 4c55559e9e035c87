/** Resolves a relation name, such as `client` in `expand=client`, to the tools that return the same records. */
import { memoizeByKey } from "../../core/memoize.ts";
import { normalizeNoun } from "../../core/text/words.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import type { ApiSpec } from "../../openapi/model.ts";
import { getComposedSchemas, getItemSchema, getPropertySchemas } from "../../openapi/schema-fields.ts";

/** Keyed by a normalized relation name, both alone and as `namespace.name`. */
type ToolNamesByRelation = Map<string, Set<string>>;

/** The part of a catalog that is needed to resolve a relation name. */
export interface RelationCatalog {
  spec: ApiSpec;
  endpoints: Pick<Endpoint, "name" | "namespace" | "recordSchema">[];
}

const getRelationIndex = memoizeByKey(buildRelationIndex);

/**
 * Returns the names of the tools whose records `relationName` may refer to. If the records of `namespace` have a
 * relation of that name, it takes precedence over relations of the same name elsewhere.
 */
export function findToolsForRelation(catalog: RelationCatalog, relationName: string, namespace?: string): string[] {
  const relationIndex = getRelationIndex(catalog);
  const noun = normalizeNoun(relationName);
  return [...(relationIndex.get(`${namespace}.${noun}`) ?? relationIndex.get(noun) ?? [])];
}

function buildRelationIndex({ endpoints, spec: { resolveRef } }: RelationCatalog): ToolNamesByRelation {
  const relationIndex: ToolNamesByRelation = new Map();
  function addEntry(key: string, toolName: string): void {
    relationIndex.set(key, (relationIndex.get(key) ?? new Set()).add(toolName));
  }
  function addRelation(namespace: string, relationName: string, toolName: string): void {
    addEntry(normalizeNoun(relationName), toolName);
    addEntry(`${namespace}.${normalizeNoun(relationName)}`, toolName);
  }

  // By tool name: `client` refers to `clients.list` and `clients.get`, and `line` to `invoices.lines`.
  const toolNamesBySchema = new Map<unknown, string[]>();
  for (const { name, namespace, recordSchema } of endpoints) {
    const action = name.slice(name.indexOf(".") + 1);
    if (action === "list" || action === "get") {
      addEntry(normalizeNoun(namespace), name);
      const schema = resolveRef(recordSchema);
      if (schema) toolNamesBySchema.set(schema, [...(toolNamesBySchema.get(schema) ?? []), name]);
    } else addRelation(namespace, action, name);
  }
  // By schema: a field such as `soldTo` refers to `clients.get` if it has the same schema as that tool's records.
  for (const { namespace, recordSchema } of endpoints) {
    for (const [fieldName, fieldSchema] of getPropertySchemas(recordSchema, resolveRef)) {
      for (const schema of getComposedSchemas(getItemSchema(fieldSchema, resolveRef) ?? fieldSchema, resolveRef)) {
        for (const toolName of toolNamesBySchema.get(schema) ?? []) addRelation(namespace, fieldName, toolName);
      }
    }
  }
  return relationIndex;
}
