import { isObject, type JsonObject } from "../core/json/lossless.ts";
import { toArrayOrEmpty, toNonEmptyString } from "./coercion.ts";
import type { ApiSpec, Operation, OperationParameter, RefResolver } from "./model.ts";
import { isJsonMediaType } from "./operation-object.ts";
import { extractLeafKeywords } from "./schema-keywords.ts";

const SUBSCHEMA_KEYWORD_PATTERN = /^(items|additionalProperties|not)$/;
const SUBSCHEMA_ARRAY_KEYWORD_PATTERN = /^(allOf|anyOf|oneOf|prefixItems)$/;
const FLAG_KEYWORD_PATTERN = /^(deprecated|readOnly)$/;

/** Builds an OpenAPI 3.1 document with only `operations` and the schemas that they reference. It has no `servers`. */
export function buildSubsetSpec({ title, version, resolveRef }: ApiSpec, operations: Operation[]): JsonObject {
  const schemaCopier = new SchemaCopier(resolveRef);
  const usedOperationIds = new Set<string | undefined>();
  const pathEntries = operations.map((operation) => {
    const { summary, description, tags, responseSchema, deprecated } = operation;
    // Real specs contain duplicate operationIds, but the generated document must be valid.
    const operationId = usedOperationIds.has(operation.operationId) ? undefined : operation.operationId;
    usedOperationIds.add(operationId);
    const contentEntries = operation.mediaTypes.map((mediaType) => [
      mediaType,
      responseSchema && isJsonMediaType(mediaType) ? { schema: schemaCopier.copySchema(responseSchema) } : {},
    ]);
    const operationObject = {
      operationId,
      summary,
      description,
      tags,
      ...(deprecated && { deprecated }),
      parameters: operation.parameters.map(toParameterObject),
      responses: { 200: { description: "OK", content: Object.fromEntries(contentEntries) } },
    };
    return [operation.path, { get: operationObject }];
  });
  return {
    openapi: "3.1.0",
    info: { title, version },
    paths: Object.fromEntries(pathEntries),
    components: { schemas: schemaCopier.buildComponents() },
  };
}

function toParameterObject(parameter: OperationParameter): JsonObject {
  const { name, in: location, required, description, schema, style, explode } = parameter;
  const commonFields = { name, in: location, required, description };
  if (style === "json") return { ...commonFields, content: { "application/json": { schema } } };
  // OpenAPI 3.1 has no tab-delimited style, and allows the other delimited styles only in a query.
  const isValidStyle = style !== "tabDelimited" && (location === "query" || !style.endsWith("Delimited"));
  return { ...commonFields, schema, ...(isValidStyle && { style }), explode };
}

/** Copies schemas into one document. Each referenced schema becomes a component, so cycles remain references. */
class SchemaCopier {
  readonly #componentNameBySchema = new Map<JsonObject, string>();
  readonly #usedNames = new Set<string>();
  readonly #copiedSchemas = new Set<unknown>();

  constructor(readonly resolveRef: RefResolver) {}

  /** Returns a copy of the schema `node`, or a `$ref` to its component. */
  copySchema(node: unknown): unknown {
    if (!isObject(node)) return typeof node === "boolean" ? node : {};
    const target = this.resolveRef(node);
    if (!target) return {};
    // An inline schema is copied only once, because a YAML alias can repeat it or form a cycle without any `$ref`.
    if (target === node && !this.#copiedSchemas.has(node)) return this.#copyKeywords(node);
    return { $ref: `#/components/schemas/${this.#registerComponent(target, toNonEmptyString(node.$ref) ?? "Schema")}` };
  }

  /** Returns `components.schemas`. Call it after the last `copySchema`. */
  buildComponents(): JsonObject {
    const entries: [string, JsonObject][] = [];
    // The map grows during iteration, because copying one component can register others.
    for (const [schema, name] of this.#componentNameBySchema) entries.push([name, this.#copyKeywords(schema)]);
    return Object.fromEntries(entries);
  }

  #copyKeywords(schema: JsonObject): JsonObject {
    this.#copiedSchemas.add(schema);
    const copy: JsonObject = extractLeafKeywords(schema);
    for (const [keyword, value] of Object.entries(schema)) {
      if (SUBSCHEMA_KEYWORD_PATTERN.test(keyword)) {
        copy[keyword] = this.copySchema(value);
      } else if (SUBSCHEMA_ARRAY_KEYWORD_PATTERN.test(keyword) && toArrayOrEmpty(value).length > 0) {
        copy[keyword] = toArrayOrEmpty(value).map((subschema) => this.copySchema(subschema));
      } else if (keyword === "required") {
        copy.required = [...new Set(toArrayOrEmpty(value).filter(toNonEmptyString))];
      } else if (FLAG_KEYWORD_PATTERN.test(keyword) && value === true) {
        copy[keyword] = value;
      } else if (keyword === "properties" && isObject(value)) {
        copy.properties = Object.fromEntries(
          Object.entries(value).map(([name, propertySchema]) => [name, this.copySchema(propertySchema)]),
        );
      }
    }
    // `extractLeafKeywords` omits null, which a response can contain.
    if (schema.nullable === true || schema["x-nullable"] === true || [schema.type].flat().includes("null")) {
      if (copy.type) copy.type = [copy.type, "null"].flat();
      else if (schema.type === "null") copy.type = "null";
      if (Array.isArray(copy.enum)) copy.enum = [...copy.enum, null];
    }
    return copy;
  }

  /** Returns the unique component name of `schema`, derived from the last segment of `ref` without a file extension. */
  #registerComponent(schema: JsonObject, ref: string): string {
    let name = this.#componentNameBySchema.get(schema);
    if (name === undefined) {
      const baseName = ref.replace(/^.*\/|\.(json|ya?ml)$/g, "").replace(/[^\w.-]/g, "_") || "Schema";
      name = baseName;
      for (let suffix = 2; this.#usedNames.has(name); suffix++) name = `${baseName}${suffix}`;
      this.#usedNames.add(name);
      this.#componentNameBySchema.set(schema, name);
    }
    return name;
  }
}
