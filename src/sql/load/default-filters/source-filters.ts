/** Refines the default filters of a list with what SQL knows about its rows. */
import { CallError } from "../../../core/errors.ts";
import { isObject, type JsonObject } from "../../../core/json/lossless.ts";
import { memoizeByKey } from "../../../core/memoize.ts";
import { normalizeName } from "../../../core/text/words.ts";
import { ArgumentParser } from "../../../namespaces/arguments/argument-parser.ts";
import { findUnsetDefaultFilters } from "../../../namespaces/default-filters/detect.ts";
import type { DefaultFilter } from "../../../namespaces/default-filters/model.ts";
import { isDeletedValue, toPhrase } from "../../../namespaces/default-filters/vocabulary.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";

export interface SourceDefaultFilter extends DefaultFilter {
  /** Why `bypass` is unavailable, if the rules had found one. */
  reason?: string;
  /** The spec declares a field with the name of the filter. */
  isFieldDeclared?: boolean;
}

const getArgumentParser = memoizeByKey(
  ({ endpoint }: SqlTableSource) => new ArgumentParser(endpoint.inputs.map((input) => ({ ...input, required: false }))),
);
const refineFilterMemoized = memoizeByKey(refineFilter);

/** Returns the default filters of `source` that `args` does not set. */
export function getSourceDefaultFilters(source: SqlTableSource, args: JsonObject): SourceDefaultFilter[] {
  if (source.endpoint.kind !== "list") return [];
  return findUnsetDefaultFilters(source.endpoint, args).flatMap((filter) => refineFilterMemoized(filter, source) ?? []);
}

/** Returns `args` with `value` for `argument`, which is dotted for a property of an object argument. */
export function setArgument(args: JsonObject, argument: string, value: unknown): JsonObject {
  const [name = "", property] = argument.split(/\.(.*)/);
  return { ...args, [name]: property ? { ...(args[name] as JsonObject), [property]: value } : value };
}

/** Returns the value of `argument` in `args`. It is the inverse of `setArgument`. */
export function getArgument(args: JsonObject, argument: string): unknown {
  const [name = "", property] = argument.split(/\.(.*)/);
  const value = args[name];
  if (!property) return value;
  return isObject(value) ? value[property] : undefined;
}

/** Converts `value` to the type of `argument`. Returns `undefined` if the parameter's schema does not allow it. */
export function parseFilterValue(source: SqlTableSource, argument: string, value: unknown): unknown {
  try {
    return getArgument(getArgumentParser(source).parseArguments(setArgument({}, argument, value)), argument);
  } catch (error) {
    if (error instanceof CallError) return undefined;
    throw error;
  }
}

/** Returns whether `fieldName` is the field that `filter` compares, as `archived` is for `filter[is_archived]`. */
export function isFilteredField({ declaration }: DefaultFilter, fieldName: string): boolean {
  const toSubject = (name: string): string => normalizeName(toPhrase(name).replace(/^(filter |is )+| (eq|in)$/g, ""));
  return toSubject(declaration.name) === toSubject(fieldName);
}

/** Returns whether `rows`, which were read with the default of `filter`, suggest that this default omits rows. */
export function isFilterConfirmed(filter: SourceDefaultFilter, rows: JsonObject[]): boolean {
  const isAmbiguous = filter.rule === "ambiguousDefault";
  // An empty list has no fields, and a bypass then cannot alter any row.
  if (rows.length === 0) return (filter.isFieldDeclared && !isAmbiguous) || filter.bypass.kind !== "unavailable";
  const fieldName = [...new Set(rows.flatMap(Object.keys))].find((name) => isFilteredField(filter, name));
  if (fieldName === undefined) return false;
  if (isAmbiguous && filter.bypass.kind === "unavailable")
    return rows.every(
      (row) => normalizeName(String(row[fieldName] ?? "")) === normalizeName(String(filter.apiDefault)),
    );
  if (filter.bypass.kind !== "unavailable" || typeof filter.declaration.schema.default !== "string") return true;
  // A filter with one default value would have omitted the rows that have another.
  const values = new Set(rows.map((row) => row[fieldName]).filter((value) => typeof value === "string"));
  return !values.has(filter.declaration.schema.default) || values.size === 1;
}

/** Returns `filter` with validated values, or `undefined` if the declared fields show that it is no filter. */
function refineFilter(filter: DefaultFilter, source: SqlTableSource): SourceDefaultFilter | undefined {
  const { bypass, argument } = filter;
  const declaredFields = [...(source.rowSchema.fields ?? [])].filter(([, { isOverridden }]) => !isOverridden);
  const [fieldName, fieldSchema] = declaredFields.find(([name]) => isFilteredField(filter, name)) ?? [];
  if (filter.requiresField && declaredFields.length > 0 && !fieldSchema) return undefined;
  // A declared field justifies a bypass, but a rejection needs the evidence of the rows.
  const requiresField = filter.requiresField && (!fieldSchema || bypass.kind === "unavailable");
  const refinedFilter = { ...filter, requiresField, isFieldDeclared: fieldSchema !== undefined };
  if (bypass.kind === "keep" || bypass.kind === "unavailable") return refinedFilter;

  function markUnavailable(reason: string): SourceDefaultFilter | undefined {
    const bound = bypass.kind === "value" ? bypass.bound : undefined;
    return filter.isSpeculative ? undefined : { ...refinedFilter, bypass: { kind: "unavailable", bound }, reason };
  }

  if (filter.rule === "enumValues") {
    const filterValues = filter.enumValues.map((value) => normalizeName(String(value)));
    const unreachableValues = (fieldSchema?.enumValues ?? []).filter(
      (value) => !filterValues.includes(normalizeName(value)) && !isDeletedValue(value),
    );
    if (unreachableValues.length > 0)
      return markUnavailable(`It has no value for rows whose ${fieldName} is ${unreachableValues.join(" or ")}.`);
  }
  const values = (bypass.kind === "value" ? [bypass.value] : bypass.values).map((value) =>
    value === null ? null : parseFilterValue(source, argument, value),
  );
  if (values.includes(undefined)) return markUnavailable("Its schema allows no value that returns every row.");
  return {
    ...refinedFilter,
    bypass: bypass.kind === "value" ? { ...bypass, value: values[0] } : { ...bypass, values },
  };
}
