import { isObject, type JsonObject } from "../core/json/lossless.ts";

/**
 * Indexes the schemas in a file's `content` that a `$ref` can name without a JSON Pointer from the file's root.
 * The keys are `$id` values, `#anchor` and `#/$defs/name`. A key that two schemas declare is omitted.
 */
export function collectSchemaAnchors(content: unknown): Map<string, JsonObject> {
  const schemaByAnchor = new Map<string, JsonObject>();
  const ambiguousAnchors = new Set<string>();
  const addAnchor = (anchor: string, schema: unknown): void => {
    if (schemaByAnchor.has(anchor) && schemaByAnchor.get(anchor) !== schema) ambiguousAnchors.add(anchor);
    if (isObject(schema)) schemaByAnchor.set(anchor, schema);
  };
  // The loop also visits the nodes that it adds to the set, each of them once.
  const nodes = new Set([content]);
  for (const node of nodes) {
    if (typeof node !== "object" || node === null) continue;
    for (const value of Object.values(node)) if (typeof value === "object") nodes.add(value);
    if (!isObject(node)) continue;
    if (typeof node.$id === "string") addAnchor(node.$id, node);
    for (const name of [node.$anchor, node.$dynamicAnchor]) if (typeof name === "string") addAnchor(`#${name}`, node);
    for (const keyword of ["$defs", "definitions"]) {
      const definitions = node[keyword];
      if (!isObject(definitions)) continue;
      for (const name of Object.keys(definitions)) addAnchor(`#/${keyword}/${name}`, definitions[name]);
    }
  }
  for (const anchor of ambiguousAnchors) schemaByAnchor.delete(anchor);
  return schemaByAnchor;
}
