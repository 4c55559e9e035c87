import type { JsonType } from "../../core/json/json-text.ts";
import type { Operation, RefResolver } from "../../openapi/model.ts";
import { getODataInfo } from "../../openapi/odata/model.ts";
import { isJsonMediaType } from "../../openapi/operation-object.ts";
import { getComposedSchemas, getItemSchema, getPropertySchemas } from "../../openapi/schema-fields.ts";
import {
  classifyEnvelopeField,
  classifyPaginationHeader,
  type EnvelopeField,
  isIgnoredEnvelopeField,
  MAX_ENVELOPE_FIELD_DEPTH,
} from "./field-roles.ts";
import { detectPaginationParameters } from "./parameters.ts";
import { extractPathNouns, findRowArrayField, isConventionalRowsPath } from "./row-array.ts";

/** What the spec declares about an operation's response. */
export interface ResponseSchemaInfo {
  kind: "list" | "get" | "other";
  recordSchema?: unknown;
  /** The path of the row array. Empty if the response itself is the array. */
  rowsPath?: string[];
  /** The declared fields and headers that have a pagination role. */
  paginationFields: EnvelopeField[];
}

interface EnvelopeSchemaField extends EnvelopeField {
  schema: unknown;
}

/** A schema with more properties than this describes a record, not an envelope, and is not searched for rows. */
const MAX_ENVELOPE_SCHEMA_FIELDS = 16;

/** A path whose last segment has a placeholder, such as `/invoices/{id}`. */
const RECORD_PATH_PATTERN = /}[^/]*\/?$/;

/** Determines whether `operation` returns a list, one record or something else, and the schema of one record. */
export function analyzeResponseSchema(operation: Operation, resolveRef: RefResolver): ResponseSchemaInfo {
  const { responseSchema, mediaTypes, path } = operation;
  if (getODataInfo(operation)?.responseKind === "record")
    return { kind: "get", recordSchema: responseSchema, paginationFields: [] };
  const { page, offset, cursor, lastId } = detectPaginationParameters(operation.parameters);
  const isPaginated = Boolean(page ?? offset ?? cursor ?? lastId);
  const headerFields = operation.responseHeaderNames.flatMap((name) =>
    /^link$/i.test(name)
      ? [classifyEnvelopeField(["next"], "string")]
      : (classifyPaginationHeader(name.toLowerCase(), "1") ?? []),
  );
  const itemSchema = getItemSchema(responseSchema, resolveRef);
  if (itemSchema !== undefined)
    return { kind: "list", recordSchema: itemSchema, rowsPath: [], paginationFields: headerFields };
  if (RECORD_PATH_PATTERN.test(path) && !isPaginated)
    return { kind: "get", recordSchema: responseSchema, paginationFields: [] };

  const fields = flattenSchemaFields(responseSchema, [], resolveRef);
  const rowsField = findRowArrayField(fields, { pathNouns: extractPathNouns(path), isPaginated });
  if (rowsField) {
    const paginationFields = [...headerFields, ...fields.filter((field) => field.role)];
    return {
      kind: "list",
      recordSchema: getItemSchema(rowsField.schema, resolveRef),
      rowsPath: rowsField.path,
      paginationFields,
    };
  }
  const mapField = fields.find(
    (field) =>
      isConventionalRowsPath(field.path, extractPathNouns(path)) && getMapValueSchema(field.schema, resolveRef),
  );
  const mapValueSchema = getMapValueSchema(mapField?.schema ?? responseSchema, resolveRef);
  if (mapValueSchema)
    return {
      kind: "list",
      recordSchema: mapValueSchema,
      paginationFields: [...headerFields, ...fields.filter((field) => field.role)],
    };
  const mayBeJson = mediaTypes.length === 0 || mediaTypes.some((type) => isJsonMediaType(type) || type === "*/*");
  const isSchemaUnspecified =
    getPropertySchemas(responseSchema, resolveRef).size === 0 &&
    getSchemaJsonType(responseSchema, resolveRef) === "object";
  return {
    kind: mayBeJson && (isPaginated || isSchemaUnspecified) ? "list" : "other",
    recordSchema: responseSchema,
    paginationFields: headerFields,
  };
}

/** Returns the schema of the values of `schema`, if it describes a map of records and has no properties of its own. */
function getMapValueSchema(schema: unknown, resolveRef: RefResolver): unknown {
  if (getPropertySchemas(schema, resolveRef).size > 0) return undefined;
  return getComposedSchemas(schema, resolveRef)
    .map(({ additionalProperties }) => additionalProperties)
    .find((valueSchema) => getPropertySchemas(valueSchema, resolveRef).size > 0);
}

function flattenSchemaFields(schema: unknown, path: string[], resolveRef: RefResolver): EnvelopeSchemaField[] {
  const propertySchemas = getPropertySchemas(schema, resolveRef);
  if (propertySchemas.size > MAX_ENVELOPE_SCHEMA_FIELDS)
    return path.length > 0 ? [{ path, type: "object", schema }] : [];
  return [...propertySchemas].flatMap(([name, propertySchema]) => {
    const propertyPath = [...path, name];
    const type = getSchemaJsonType(propertySchema, resolveRef);
    const nestedFields =
      type === "object" && propertyPath.length < MAX_ENVELOPE_FIELD_DEPTH && !isIgnoredEnvelopeField(name)
        ? flattenSchemaFields(propertySchema, propertyPath, resolveRef)
        : [];
    return nestedFields.length > 0
      ? nestedFields
      : [{ ...classifyEnvelopeField(propertyPath, type), schema: propertySchema }];
  });
}

/** Returns the first non-null type of `schema`. A schema with no type counts as an object. */
function getSchemaJsonType(schema: unknown, resolveRef: RefResolver): JsonType {
  const types = getComposedSchemas(schema, resolveRef).flatMap((part) => part.type ?? (part.items ? "array" : []));
  const type = types.find((name) => name !== "null");
  if (type === "integer" || type === "number") return "number";
  return type === "array" || type === "string" || type === "boolean" ? type : "object";
}
