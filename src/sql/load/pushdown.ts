/**
 * Translates a query's predicates into list arguments. DuckDB applies the WHERE clause again to the fetched rows, so a
 * pushed-down filter may return extra rows, but must never exclude a matching row.
 */
import type { JsonObject } from "../../core/json/lossless.ts";
import type { ParameterInput } from "../../namespaces/endpoint.ts";
import type { RefResolver } from "../../openapi/model.ts";
import { formatODataLiteral, inferEdmType } from "../../openapi/odata/edm.ts";
import { getPropertySchemas } from "../../openapi/schema-fields.ts";
import type { SqlComparisonOperator, SqlLiteral, SqlPredicate } from "../parser/predicates.ts";
import { isLabelFieldName, isTimestampFieldName } from "../tables/column-name-hints.ts";
import {
  getExpectedLogicalType,
  type SqlLogicalType,
  type SqlValueSchema,
  UNKNOWN_VALUE_SCHEMA,
} from "../tables/row-schema.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { findConventionalFilters, hasConventionalFilters } from "./filter-conventions.ts";

/** A predicate with the API's field name and value format. */
interface PushdownFilter {
  field: string;
  schema: SqlValueSchema;
  operator: SqlComparisonOperator;
  values: string[];
}

const DAY_MS = 86_400_000;
/** Exceeds the difference between any two time zones. */
export const TIME_ZONE_MARGIN_MS = 2 * DAY_MS;
export const MAX_FILTER_VALUES = 50;
const DATE_COMPARABLE_TYPES: SqlLogicalType[] = ["date", "timestamp", "unix", "unixMs", "unknown"];
/** The year range keeps a date at four digits after the time zone margin is applied. */
const DATE_LITERAL_PATTERN = /^[1-8]\d{3}-\d\d-\d\d$/;
/** Matches text that an API may not compare literally: empty, padded, or with a separator, escape or wildcard. */
export const UNSAFE_TEXT_PATTERN = /^$|^\s|\s$|[,\\%*]/;
/** Strict comparisons are sent as inclusive ones, which return a superset of the rows. */
const ODATA_OPERATORS: Record<SqlComparisonOperator, string> = {
  eq: "eq",
  in: "eq",
  gt: "ge",
  gte: "ge",
  lt: "le",
  lte: "le",
};
/** For a list that lacks a filter for an operator, the operator that returns at least the same rows. */
const FALLBACK_OPERATORS: Partial<Record<SqlComparisonOperator, SqlComparisonOperator>> = {
  gt: "gte",
  lt: "lte",
  eq: "in",
};

/** Returns the argument sets that express `predicates`, to be merged into the caller's and default `existingArgs`. */
export function buildPushdownArguments(
  source: SqlTableSource,
  predicates: SqlPredicate[],
  existingArgs: JsonObject,
  resolveRef: RefResolver,
): JsonObject[] {
  const filters = predicates.flatMap((predicate) => toPushdownFilters(predicate, source));
  const unconfiguredFilters = filters.filter(({ field }) => source.columnOverrides[field]?.filters === undefined);
  return [
    ...filters.map((filter) => buildFilterArgument(filter, source, existingArgs)),
    buildODataFilterArgument(unconfiguredFilters, source, existingArgs, resolveRef),
  ].filter((args) => args !== undefined);
}

/** Returns whether `source` has filters from a convention or from the settings. OData is not considered. */
export function hasPushdownFilters(source: SqlTableSource): boolean {
  return hasConventionalFilters(source) || Object.values(source.columnOverrides).some(({ filters }) => filters);
}

/** Returns the filters that can safely replace a predicate: none, one, or the two bounds of a range. */
function toPushdownFilters({ column, operator, values }: SqlPredicate, source: SqlTableSource): PushdownFilter[] {
  const fieldNames = [...(source.rowSchema.fields?.keys() ?? []), ...Object.keys(source.columnOverrides)];
  const field = fieldNames.find((name) => name.toLowerCase() === column);
  if (field === undefined || values.length > MAX_FILTER_VALUES) return [];
  const schema = source.rowSchema.fields?.get(field) ?? UNKNOWN_VALUE_SCHEMA;
  // The worker needs rows to tell whether a value outside the enum is a mistake, and the API may return none for it.
  const isEquality = operator === "eq" || operator === "in";
  if (isEquality && values.some(({ text }) => schema.enumValues?.includes(text) === false)) return [];
  const columnType = getExpectedLogicalType(field, schema);
  const filter = { field, schema, operator, values: values.map(({ text }) => text) };
  if (values.every(isDateLiteral)) {
    if (!DATE_COMPARABLE_TYPES.includes(columnType)) return [];
    return toRangeFilters(filter).map((rangeFilter) => toDateFilter(rangeFilter, columnType));
  }
  if (values.every(({ kind }) => kind === "number")) return toNumberFilters(filter, columnType);
  if (operator !== "eq" && operator !== "in") return [];
  if (columnType === "boolean") return operator === "eq" && values[0]?.kind === "boolean" ? [filter] : [];
  if (mayConfuseIdWithIri(filter) || (columnType !== "text" && columnType !== "unknown")) return [];
  return values.every((value) => isSafeTextLiteral(value, field)) ? [filter] : [];
}

function toNumberFilters(filter: PushdownFilter, columnType: SqlLogicalType): PushdownFilter[] {
  if (isTimestampFieldName(filter.field)) return [];
  if (columnType === "integer") return filter.values.some((value) => value.includes(".")) ? [] : [filter];
  // An equality filter may compare 1.5 and 1.50 as text, so a decimal is sent as a range.
  return columnType === "decimal" || columnType === "unknown" ? toRangeFilters(filter) : [];
}

/**
 * Returns whether the filter compares an `id` with an IRI, or an IRI with an id. The API would return no rows, and the
 * worker needs rows to detect that mistake.
 */
function mayConfuseIdWithIri({ field, schema, values }: PushdownFilter): boolean {
  return values.some((value) => (value.includes("/") ? field.toLowerCase() === "id" : schema.isIri));
}

/** Converts `eq` into `gte` and `lte`, and drops `in`. */
function toRangeFilters(filter: PushdownFilter): PushdownFilter[] {
  if (filter.operator === "eq") return (["gte", "lte"] as const).map((operator) => ({ ...filter, operator }));
  return filter.operator === "in" ? [] : [filter];
}

export function isDateLiteral({ text }: SqlLiteral): boolean {
  return DATE_LITERAL_PATTERN.test(text) && !Number.isNaN(Date.parse(text));
}

/** Makes a date bound inclusive. For a time column it widens the bound, because the API may use another time zone. */
function toDateFilter(filter: PushdownFilter, columnType: SqlLogicalType): PushdownFilter {
  const isLowerBound = filter.operator === "gt" || filter.operator === "gte";
  const marginMs = columnType === "date" ? 0 : TIME_ZONE_MARGIN_MS;
  const epochMs = Date.parse(filter.values[0] as string) + (isLowerBound ? -marginMs : marginMs);
  return { ...filter, operator: isLowerBound ? "gte" : "lte", values: [formatDateBound(epochMs, columnType)] };
}

function formatDateBound(epochMs: number, columnType: SqlLogicalType): string {
  if (columnType === "unix") return String(epochMs / 1000);
  return columnType === "unixMs" ? String(epochMs) : new Date(epochMs).toISOString().slice(0, 10);
}

function isSafeTextLiteral({ kind, text }: SqlLiteral, field: string): boolean {
  // If the column turns out to be numeric, DuckDB treats '1.5' and '1.50' as equal, and the API may not.
  const mayBeNumber = /^[-+.\d]/.test(text) && !isLabelFieldName(field);
  return kind === "text" && !UNSAFE_TEXT_PATTERN.test(text) && !mayBeNumber;
}

/** Expresses `filter` as a configured or conventional argument, unless `existingArgs` already sets that argument. */
function buildFilterArgument(
  filter: PushdownFilter,
  source: SqlTableSource,
  existingArgs: JsonObject,
): JsonObject | undefined {
  const { field } = filter;
  const { inputs } = source.endpoint;
  const argumentNames = source.columnOverrides[field]?.filters ?? findConventionalFilters(source, field);
  if (!argumentNames) return undefined;
  const sentFilter = listEquivalentFilters(filter).find((other) => argumentNames[other.operator]) ?? filter;
  const { operator, values } = sentFilter;
  const argumentName = argumentNames[operator];
  if (!argumentName) return undefined;
  const input = inputs.find(({ name, wireName }) => argumentName === name || argumentName === wireName);
  if (!input) {
    // `created.gte` is the property `gte` of the object argument `created`.
    const [objectName = "", propertyName = ""] = argumentName.split(".");
    return objectName in existingArgs ? undefined : { [objectName]: { [propertyName]: values[0] } };
  }
  // `status` and `status[]` set the same filter.
  const baseName = removeArraySuffix(input.wireName);
  const isAlreadySet = inputs.some(
    ({ name, wireName }) => name in existingArgs && removeArraySuffix(wireName) === baseName,
  );
  return isAlreadySet ? undefined : { [input.name]: formatArgumentValue(input, sentFilter) };
}

/** Returns `filter`, and then the filters with other operators that return at least the same rows. */
function listEquivalentFilters(filter: PushdownFilter): PushdownFilter[] {
  const { operator, values } = filter;
  const fallbackOperator = FALLBACK_OPERATORS[operator];
  if (fallbackOperator) return [filter, { ...filter, operator: fallbackOperator }];
  const [value = ""] = values;
  if (operator === "in" || !isDateLiteral({ kind: "text", text: value })) return [filter];
  const isLowerBound = operator === "gte";
  const adjacentDay = formatDateBound(Date.parse(value) + (isLowerBound ? -DAY_MS : DAY_MS), "date");
  return [filter, { ...filter, operator: isLowerBound ? "gt" : "lt", values: [adjacentDay] }];
}

function formatArgumentValue(
  { parameter }: ParameterInput,
  { schema, operator, values }: PushdownFilter,
): string | string[] {
  const [value = ""] = values;
  // django-filter declares no format, and rejects a date without a time as the bound of a timestamp.
  const isDjangoTimeBound = schema.kind === "timestamp" && /__[gl]te?$/.test(parameter.name);
  const needsTime = (parameter.schema.format ?? (isDjangoTimeBound && "date-time")) === "date-time";
  if (operator !== "in") return needsTime && DATE_LITERAL_PATTERN.test(value) ? `${value}T00:00:00Z` : value;
  // django-filter splits one value at its commas, and uses only the last value of a repeated parameter.
  const isJoinedByStyle = parameter.schema.type === "array" && !parameter.explode;
  return parameter.name.endsWith("__in") && !isJoinedByStyle ? values.join(",") : values;
}

function removeArraySuffix(wireName = ""): string {
  return wireName.replace(/\[]$/, "");
}

/** Combines `filters`, and any `$filter` in `existingArgs`, into one OData `$filter` argument. */
function buildODataFilterArgument(
  filters: PushdownFilter[],
  { endpoint }: SqlTableSource,
  existingArgs: JsonObject,
  resolveRef: RefResolver,
): JsonObject | undefined {
  const { odata } = endpoint;
  const input = endpoint.inputs.find(({ wireName }) => wireName === "$filter");
  if (!odata || !input) return undefined;
  const propertySchemas = getPropertySchemas(endpoint.recordSchema, resolveRef);
  const conditions = filters.flatMap(({ field, operator, values }) => {
    const edmType = inferEdmType(propertySchemas.get(field), resolveRef, odata.version);
    if (!edmType || odata.unfilterableProperties.has(field) || !/^\w+$/.test(field)) return [];
    // A single-precision value may differ from its decimal text.
    if (edmType === "Edm.Single") return [];
    // Strings sort differently from the numbers or dates that they contain.
    if (edmType === "Edm.String" && ODATA_OPERATORS[operator] !== "eq") return [];
    const literals = values.map((value) => formatODataLiteral(value, edmType, odata.version));
    if (literals.includes(undefined)) return [];
    const comparisons = literals.map((literal) => `${field} ${ODATA_OPERATORS[operator]} ${literal}`);
    return comparisons.length > 1 ? `(${comparisons.join(" or ")})` : comparisons;
  });
  if (conditions.length === 0) return undefined;
  if (existingArgs[input.name] !== undefined) conditions.unshift(`(${existingArgs[input.name]})`);
  return { [input.name]: conditions.join(" and ") };
}
