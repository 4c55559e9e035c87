/** Reads the properties and items of a response schema, across `allOf`, `anyOf` and `oneOf`. */
import type { JsonObject } from "../core/json/lossless.ts";
import { toArrayOrEmpty } from "./coercion.ts";
import type { RefResolver } from "./model.ts";

/** Bounds the work on a very large union. */
const MAX_COMPOSED_SCHEMAS = 200;

/** Returns `schema` and the schemas that it reaches through `allOf`, `anyOf` and `oneOf`, resolved, breadth first. */
export function getComposedSchemas(schema: unknown, resolveRef: RefResolver): JsonObject[] {
  const schemas = new Set<JsonObject>();
  const queue = [schema];
  for (const node of queue) {
    const resolved = resolveRef(node);
    if (!resolved || schemas.has(resolved) || schemas.size >= MAX_COMPOSED_SCHEMAS) continue;
    schemas.add(resolved);
    queue.push(...toArrayOrEmpty(resolved.allOf), ...toArrayOrEmpty(resolved.anyOf), ...toArrayOrEmpty(resolved.oneOf));
  }
  return [...schemas];
}

/** Returns the unresolved schema of each property of `schema`, by name. The first declaration of a name is used. */
export function getPropertySchemas(schema: unknown, resolveRef: RefResolver): Map<string, unknown> {
  const schemaByName = new Map<string, unknown>();
  for (const { properties } of getComposedSchemas(schema, resolveRef)) {
    if (typeof properties !== "object" || properties === null) continue;
    for (const [name, propertySchema] of Object.entries(properties)) {
      if (!schemaByName.has(name)) schemaByName.set(name, propertySchema);
    }
  }
  return schemaByName;
}

/** Returns the schema of the items of `schema`, or `undefined` if `schema` does not describe an array. */
export function getItemSchema(schema: unknown, resolveRef: RefResolver): unknown {
  const arraySchema = getComposedSchemas(schema, resolveRef).find(
    ({ items, type }) => items || [type].flat().includes("array"),
  );
  return arraySchema && (arraySchema.items ?? {});
}
