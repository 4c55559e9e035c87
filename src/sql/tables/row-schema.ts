/** The schema of a row according to the spec and the settings. It is plain data, so that it can be sent to a worker. */
import type { JsonObject } from "../../core/json/lossless.ts";
import type { RefResolver } from "../../openapi/model.ts";
import { getComposedSchemas, getItemSchema, getPropertySchemas } from "../../openapi/schema-fields.ts";
import type { ColumnSettings, DateOrder } from "../../settings/sections/sql.ts";
import {
  isAnnotationFieldName,
  isMoneyFieldName,
  isTimestampFieldName,
  isUnambiguousMoneyFieldName,
} from "./column-name-hints.ts";

/** `unix` and `unixMs` are timestamps that the API sends as seconds or milliseconds since the epoch. */
export type SqlLogicalType =
  | "unknown"
  | "text"
  | "integer"
  | "decimal"
  | "boolean"
  | "date"
  | "timestamp"
  | "unix"
  | "unixMs"
  | "object"
  | "array"
  | "json";

/** `DateOrder`, for the worker, which must not import the settings. */
export type SqlDateOrder = DateOrder;

export interface SqlValueSchema {
  kind: SqlLogicalType;
  fields?: Map<string, SqlValueSchema>;
  items?: SqlValueSchema;
  /** `kind` comes from the settings, so type inference must not change it. */
  isOverridden?: boolean;
  /** The number of digits after the decimal point. */
  scale?: number;
  format?: string;
  /** The configured order of the numbers in a date. */
  dateOrder?: DateOrder;
  /** The configured value that a query sees as NULL. */
  nullValue?: string;
  /** The values are IRIs. */
  isIri?: boolean;
  /** The array is wrapped in an envelope, such as `{data, has_more}`. */
  hasEnvelope?: boolean;
  description?: string;
  enumValues?: string[];
  /** An example IRI or collection path, which identifies the collection that the field refers to. */
  example?: string;
  /** The type that a worker gave the column in a sample of rows. Absent if the sample has no value for it. */
  observedSqlType?: string;
  /** The column's cells are ambiguous or invalid. A query that uses it fails with this message. */
  rejection?: string;
}

export const UNKNOWN_VALUE_SCHEMA: SqlValueSchema = { kind: "unknown" };
/** A query can append this to the name of a timestamp column, to read its instants in UTC. */
export const UTC_COLUMN_SUFFIX = "_utc";
export const DEFAULT_DECIMAL_SCALE = 4;
export const MAX_DECIMAL_PRECISION = 38;
/**
 * The digits before the decimal point. With more, DuckDB would round when it combines the column with one of scale 18.
 * With fewer, products would overflow.
 */
const DEFAULT_INTEGER_DIGITS = 20;
/** Every integer of up to this many digits fits in a BIGINT. */
const MAX_BIGINT_DIGITS = 18;

/** Beyond these limits, and inside a recursive schema, types are inferred from the data alone. */
const MAX_ROW_SCHEMA_DEPTH = 4;
const MAX_ROW_SCHEMA_FIELDS = 3000;

/** Converts the JSON Schema `recordSchema` breadth-first, so that the field limit drops the deepest fields first. */
export function buildRowSchema(recordSchema: unknown, resolveRef: RefResolver): SqlValueSchema {
  const rowSchema: SqlValueSchema = { kind: "object" };
  const queue = [{ objectSchema: rowSchema, jsonSchema: recordSchema, ancestors: [] as unknown[] }];
  let fieldCount = 0;
  for (const { objectSchema, jsonSchema, ancestors } of queue) {
    const definition = getComposedSchemas(jsonSchema, resolveRef).find((schema) => schema.properties);
    const isRecursive = definition !== undefined && ancestors.includes(definition);
    if (isRecursive || ancestors.length > MAX_ROW_SCHEMA_DEPTH || fieldCount > MAX_ROW_SCHEMA_FIELDS) continue;
    objectSchema.fields = new Map();
    for (const [name, propertySchema] of getPropertySchemas(jsonSchema, resolveRef)) {
      if (isAnnotationFieldName(name) || resolveRef(propertySchema)?.writeOnly === true) continue;
      const fieldSchema = buildValueSchema(propertySchema, resolveRef);
      if (isDescribedAsUnixTime(name, fieldSchema)) fieldSchema.kind = "unix";
      const itemSchema = fieldSchema.kind === "array" ? findNestedItemSchema(propertySchema, resolveRef) : undefined;
      if (itemSchema !== undefined) fieldSchema.items = buildValueSchema(itemSchema, resolveRef);
      const nestedSchema = fieldSchema.items ?? fieldSchema;
      if (nestedSchema.kind === "object")
        queue.push({
          objectSchema: nestedSchema,
          jsonSchema: itemSchema ?? propertySchema,
          ancestors: [...ancestors, definition],
        });
      objectSchema.fields.set(name, fieldSchema);
      fieldCount++;
    }
  }
  return rowSchema;
}

function isDescribedAsUnixTime(name: string, { kind, description = "" }: SqlValueSchema): boolean {
  const isNumber = kind === "integer" || kind === "decimal";
  return isNumber && isTimestampFieldName(name) && /\b(unix|epoch|timestamp)\b/i.test(description);
}

/** Converts `jsonSchema` without its nested fields and items. */
function buildValueSchema(jsonSchema: unknown, resolveRef: RefResolver): SqlValueSchema {
  const composedSchemas = getComposedSchemas(jsonSchema, resolveRef);
  const findStringKeyword = (keyword: string): string | undefined =>
    [jsonSchema as JsonObject, ...composedSchemas]
      .map((schema) => schema?.[keyword])
      .find((value) => typeof value === "string");
  const format = findStringKeyword("format");
  const kind = getDeclaredLogicalType(composedSchemas, format);
  const hasEnvelope = kind === "object" && findNestedItemSchema(jsonSchema, resolveRef) !== undefined;
  const enumValues = composedSchemas
    .flatMap((schema) => (Array.isArray(schema.enum) ? schema.enum : []))
    .filter((value) => value !== null);
  return {
    kind: hasEnvelope ? "array" : kind,
    hasEnvelope,
    format,
    isIri: kind === "text" && /^iri(-reference)?$/.test(format ?? ""),
    description: findStringKeyword("description"),
    enumValues: enumValues.length > 0 ? enumValues.map(String) : undefined,
    example:
      findStringKeyword("example") ??
      composedSchemas.flatMap(({ examples }) => (Array.isArray(examples) ? examples.map(String) : []))[0],
  };
}

/** Returns the item schema of an array, or of the array inside a list envelope. */
function findNestedItemSchema(jsonSchema: unknown, resolveRef: RefResolver): unknown {
  const properties = getPropertySchemas(jsonSchema, resolveRef);
  let arraySchema: unknown;
  if (properties.has("has_more")) arraySchema = properties.get("data");
  // An OData 2 envelope has at most `results`, `__count` and `__next`.
  else if (properties.size <= 3) arraySchema = properties.get("results");
  return getItemSchema(arraySchema ?? jsonSchema, resolveRef);
}

function getDeclaredLogicalType(schemas: JsonObject[], format = ""): SqlLogicalType {
  const types = new Set(schemas.flatMap(({ type }) => type ?? []));
  const hasFlag = (keyword: string): boolean => schemas.some((schema) => schema[keyword] === true);
  if (hasFlag("x-is-msdate")) return "date";
  if (hasFlag("x-is-msdate-time")) return "timestamp";
  if (schemas.some(({ example }) => String(example).startsWith("/Date("))) return "timestamp";
  if (format === "unix-time") return "unix";
  if (types.has("number") || /^(decimal|double|float|money)$/.test(format)) return "decimal";
  if (types.has("integer")) return types.has("string") && !/^int/.test(format) ? "unknown" : "integer";
  // `string` takes precedence over `object`: an expandable reference is a string unless the request expands it.
  if (types.has("string")) return format === "date" ? "date" : format === "date-time" ? "timestamp" : "text";
  if (types.has("boolean")) return "boolean";
  if (types.has("array") || schemas.some(({ items }) => items)) return "array";
  return types.has("object") || schemas.some(({ properties }) => properties) ? "object" : "unknown";
}

const LOGICAL_TYPE_BY_SQL_TYPE: Record<string, SqlLogicalType> = {
  VARCHAR: "text",
  BIGINT: "integer",
  DECIMAL: "decimal",
  BOOLEAN: "boolean",
  DATE: "date",
  TIMESTAMP: "timestamp",
  JSON: "json",
  UNIX: "unix",
  UNIX_MS: "unixMs",
};

/** Applies `type`, such as `DECIMAL(18,2)`, `dateOrder` and `nullValue` to the field at the dotted `path`. Adds a missing field. */
export function applyTypeOverride(
  rowSchema: SqlValueSchema,
  path: string,
  { type, dateOrder, nullValue }: ColumnSettings,
): void {
  if (!type && !dateOrder && nullValue === undefined) return;
  let schema = rowSchema;
  for (const name of rowSchema.fields?.has(path) ? [path] : path.split(".")) {
    if (schema.kind === "array") schema.items ??= { kind: "object" };
    const parentSchema = schema.items ?? schema;
    parentSchema.fields ??= new Map();
    schema = parentSchema.fields.get(name) ?? { kind: "unknown" };
    parentSchema.fields.set(name, schema);
  }
  schema.dateOrder = dateOrder;
  schema.nullValue = nullValue;
  if (!type) return;
  const [typeName = "", , scale] = type.split(/[(,)]/);
  Object.assign(schema, {
    kind: LOGICAL_TYPE_BY_SQL_TYPE[typeName],
    isOverridden: true,
    scale: scale === undefined ? undefined : Number(scale),
  });
}

/** Returns a column's expected type before any row is read. A `name` that denotes money makes text a decimal. */
export function getExpectedLogicalType(name: string, schema: SqlValueSchema): SqlLogicalType {
  const { kind, description = "" } = schema;
  if (schema.isOverridden || schema.enumValues || schema.isIri) return kind;
  if (schema.dateOrder && kind !== "timestamp") return "date";
  const isAmountAsText =
    kind === "text" && isUnambiguousMoneyFieldName(name) && !/\b(id|identifier)\b/i.test(description);
  return isAmountAsText || (kind === "unknown" && isMoneyFieldName(name)) ? "decimal" : kind;
}

/** Returns a DECIMAL type with `scale` digits after the point and at least `integerDigits` before it, if they fit. */
export function formatDecimalType(scale: number, integerDigits: number): string {
  const precision = Math.max(DEFAULT_INTEGER_DIGITS, integerDigits) + scale;
  return `DECIMAL(${Math.min(MAX_DECIMAL_PRECISION, precision)},${Math.min(MAX_DECIMAL_PRECISION, scale)})`;
}

/** Returns a column's DuckDB type. `integerDigits` is the largest number of digits that a value has before the point. */
export function getSqlType(name: string, schema: SqlValueSchema, integerDigits = 0): string {
  const kind = getExpectedLogicalType(name, schema);
  if (kind === "decimal") return formatDecimalType(schema.scale ?? DEFAULT_DECIMAL_SCALE, integerDigits);
  if (kind === "integer") {
    // An integer amount keeps the API's unit: cents are not converted.
    if (isMoneyFieldName(name) && !schema.isOverridden) return formatDecimalType(0, integerDigits);
    return integerDigits > MAX_BIGINT_DIGITS ? "HUGEINT" : "BIGINT";
  }
  if (kind === "timestamp" || kind === "unix" || kind === "unixMs") return "TIMESTAMP";
  if (kind === "array") {
    const { items } = schema;
    return items?.kind === "integer" || items?.kind === "decimal" ? `${getSqlType(name, items)}[]` : "VARCHAR[]";
  }
  if (kind === "object") return "JSON";
  return kind === "text" || kind === "unknown" ? "VARCHAR" : kind.toUpperCase();
}

export function isObjectArraySchema(schema: SqlValueSchema): boolean {
  return schema.kind === "array" && schema.items?.kind === "object";
}

/** Returns every array of objects in `rowSchema`, at any depth, with its path. */
export function findNestedArrays(
  rowSchema: SqlValueSchema,
  parentPath: string[] = [],
): { path: string[]; schema: SqlValueSchema }[] {
  return [...(rowSchema.fields ?? [])].flatMap(([name, schema]) => {
    const path = [...parentPath, name];
    const descendants = findNestedArrays(schema.items ?? schema, path);
    return isObjectArraySchema(schema) ? [{ path, schema }, ...descendants] : descendants;
  });
}

/** Returns the member of `fieldNames` that matches the earliest of `keyCandidates`, ignoring case and underscores. */
export function findKeyField(fieldNames: Iterable<string>, keyCandidates: string[]): string | undefined {
  const names = [...fieldNames];
  const normalizeKey = (name: string): string => name.toLowerCase().replaceAll("_", "");
  return keyCandidates.map((key) => names.find((name) => normalizeKey(name) === normalizeKey(key))).find(Boolean);
}
