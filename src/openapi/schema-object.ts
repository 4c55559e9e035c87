/** Converts the Schema Object of a parameter to self-contained JSON Schema. */
import { isObject, type JsonObject } from "../core/json/lossless.ts";
import type { JsonSchema } from "../core/json/schema.ts";
import { memoizeByKey } from "../core/memoize.ts";
import { toArrayOrEmpty } from "./coercion.ts";
import type { RefFollower } from "./model.ts";
import { extractLeafKeywords, getDeclaredTypes } from "./schema-keywords.ts";

/** Inlining references can grow a schema exponentially. A subschema beyond these limits is left unconstrained. */
const MAX_SCHEMA_NODES = 300;
const MAX_SCHEMA_DEPTH = 8;

/** A large spec uses the same few schemas in hundreds of operations. */
const convertSchemaMemoized = memoizeByKey(convertSchema);

/**
 * Converts the parameter schema `root`, of any OpenAPI version, to JSON Schema 2020-12 with every reference inlined.
 * Only known keywords with valid values are copied, so an error in the spec cannot reach a client.
 * The null type is omitted, because a null argument is never sent.
 */
export function toStandaloneSchema(root: unknown, followRef: RefFollower): JsonSchema {
  return isObject(root) ? convertSchemaMemoized(root, followRef) : {};
}

function convertSchema(root: JsonObject, followRef: RefFollower): JsonSchema {
  let remainingNodeCount = MAX_SCHEMA_NODES;

  function convertNode(node: unknown, ancestors: unknown[]): JsonSchema {
    const source = followRef(node);
    if (!isObject(source)) return {};
    const types = getDeclaredTypes(source);
    if (ancestors.includes(source) || ancestors.length > MAX_SCHEMA_DEPTH || --remainingNodeCount < 0) {
      return types.includes("object") ? { type: "object" } : {};
    }
    const convertChild = (child: unknown): JsonSchema => convertNode(child, [...ancestors, source]);
    let schema = extractLeafKeywords(source, types);
    if (types.includes("array")) schema.items = convertChild(mergeItemSchemas(source));
    if (types.includes("object")) Object.assign(schema, convertObjectKeywords(source, convertChild));
    for (const subschema of toArrayOrEmpty(source.allOf)) schema = mergeSchemas(convertChild(subschema), schema);

    const branches = [...toArrayOrEmpty(source.anyOf), ...toArrayOrEmpty(source.oneOf)]
      .filter((branch) => !isNullSchema(followRef(branch)))
      .map(convertChild);
    if (branches.length === 0) return schema;
    if (branches.length === 1) return mergeSchemas(branches[0] as JsonSchema, schema);
    const { description, default: defaultValue, ...sharedKeywords } = schema;
    return {
      anyOf: branches.map((branch) => mergeSchemas(sharedKeywords, branch)),
      ...(description && { description }),
      ...(defaultValue !== undefined && { default: defaultValue }),
    };
  }

  return convertNode(root, []);
}

/** Returns one schema for all items of an array. A tuple becomes a union, and the API validates each position. */
function mergeItemSchemas({ items, prefixItems = items }: JsonObject): unknown {
  return Array.isArray(prefixItems) ? { anyOf: [...prefixItems, ...(isObject(items) ? [items] : [])] } : items;
}

function convertObjectKeywords(source: JsonObject, convertChild: (child: unknown) => JsonSchema): JsonSchema {
  const properties = Object.entries(isObject(source.properties) ? source.properties : {});
  const required = toArrayOrEmpty(source.required).filter((requiredName) =>
    properties.some(([name]) => name === requiredName),
  );
  const { additionalProperties } = source;
  return {
    ...(properties.length > 0 && {
      properties: Object.fromEntries(properties.map(([name, schema]) => [name, convertChild(schema)])),
    }),
    ...(required.length > 0 && { required: [...new Set(required as string[])] }),
    // If the spec lists the properties, an unknown one is probably a misspelled filter, so the default is false.
    additionalProperties: isObject(additionalProperties)
      ? convertChild(additionalProperties)
      : additionalProperties === true || properties.length === 0 || "patternProperties" in source,
  };
}

/** Merges two converted schemas. `properties` and `required` are combined; otherwise `override` takes precedence. */
function mergeSchemas(base: JsonSchema, override: JsonSchema): JsonSchema {
  const schema = { ...base, ...override };
  if (base.properties) {
    schema.properties = { ...base.properties, ...override.properties };
    if (!override.properties) schema.additionalProperties = base.additionalProperties;
  }
  for (const { additionalProperties } of [base, override]) {
    if (isObject(additionalProperties)) schema.additionalProperties = additionalProperties;
  }
  if (base.required && override.required) schema.required = [...new Set([...base.required, ...override.required])];
  if (base.items && Object.keys(override.items ?? {}).length === 0) schema.items = base.items;
  return schema;
}

/** Whether the schema `node`, or one of its direct `allOf`, `anyOf` or `oneOf` subschemas, allows null. */
export function isNullableSchema(node: unknown, followRef: RefFollower): boolean {
  const schema = followRef(node);
  if (!isObject(schema)) return false;
  const subschemas = [schema.allOf, schema.anyOf, schema.oneOf].flatMap(toArrayOrEmpty).map(followRef);
  return hasNullDeclaration(schema) || subschemas.some(hasNullDeclaration);
}

function hasNullDeclaration(schema: unknown): boolean {
  if (!isObject(schema)) return false;
  return (
    schema.nullable === true ||
    schema["x-nullable"] === true ||
    isNullSchema(schema) ||
    toArrayOrEmpty(schema.type).includes("null") ||
    toArrayOrEmpty(schema.enum).includes(null)
  );
}

function isNullSchema(schema: unknown): boolean {
  return isObject(schema) && (schema.type === "null" || schema.type === null || schema.const === null);
}
