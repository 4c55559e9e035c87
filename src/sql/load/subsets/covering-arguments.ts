/** Decides whether a table that was loaded with wider filters has all rows of a narrower one. */
import { isObject, type JsonObject, stringifyLosslessJson } from "../../../core/json/lossless.ts";
import { memoizeByKey } from "../../../core/memoize.ts";
import type { SqlComparisonOperator } from "../../parser/predicates.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";
import type { TableFetchPlan } from "../fetch-plan.ts";
import { findConventionalFilters } from "../filter-conventions.ts";

/** A condition that an argument puts on a field, with values in the API's format. */
interface FieldCondition {
  field: string;
  operator: SqlComparisonOperator;
  values: string[];
}

const ODATA_TERM = String.raw`(\w+) (eq|ge|le) (\w*'(?:[^']|'')*'|[^\s()']+)`;
const ODATA_TERM_PATTERN = new RegExp(ODATA_TERM, "g");
const ODATA_CONJUNCT_PATTERN = new RegExp(String.raw`\(${ODATA_TERM}(?: or ${ODATA_TERM})+\)|${ODATA_TERM}`, "g");
const OPERATORS_BY_ODATA_NAME: Record<string, SqlComparisonOperator> = { eq: "eq", ge: "gte", le: "lte" };
/** OData 2 appends a letter for the type. */
const NUMBER_PATTERN = /^-?\d+(\.\d+)?(?=[a-z]?$)/i;
const DATE_PATTERN = /^(?:\w+')?(\d{4}-\d\d-\d\d)(?:T00:00:00Z?)?'?$/;

/**
 * Returns whether a complete table that was loaded with `storedArgs` has every row that `fetchPlan` needs. They must be
 * the plan's `args`, plus only filters that the plan's pushed-down filters imply.
 */
export function coversFetchPlan(
  storedArgs: JsonObject,
  { source, args, pushdownArgs = args }: TableFetchPlan,
): boolean {
  const storedConditions = parseConditions(source, storedArgs, args);
  const conditions = parseConditions(source, pushdownArgs, args);
  return storedConditions.every(
    (stored) => stored && conditions.some((condition) => condition && implies(condition, stored)),
  );
}

/** Returns the conditions that `args` adds to `baseArgs`, and `undefined` for each difference that is no known filter. */
function parseConditions(
  source: SqlTableSource,
  args: JsonObject,
  baseArgs: JsonObject,
): (FieldCondition | undefined)[] {
  return [...new Set([...Object.keys(args), ...Object.keys(baseArgs)])].flatMap((name) => {
    const [value, baseValue] = [args[name], baseArgs[name]];
    if (stringifyLosslessJson([value]) === stringifyLosslessJson([baseValue])) return [];
    const input = source.endpoint.inputs.find((candidate) => candidate.name === name);
    if (source.endpoint.odata && input?.wireName === "$filter") {
      const prefix = baseValue === undefined ? "" : `(${baseValue}) and `;
      return typeof value === "string" && value.startsWith(prefix)
        ? parseODataFilter(value.slice(prefix.length))
        : [undefined];
    }
    if (baseValue !== undefined) return [undefined];
    const entries = isObject(value)
      ? Object.entries(value).map(([key, item]) => [`${name}.${key}`, item] as const)
      : [[name, value] as const];
    return entries.map(([argument, item]) => {
      const filter = getFiltersByArgument(source).get(argument);
      const values = input?.wireName?.endsWith("__in") ? String(item).split(",") : [item].flat().map(String);
      return filter && { ...filter, values };
    });
  });
}

/** An argument that serves several fields or operators maps to `undefined`. */
const getFiltersByArgument = memoizeByKey((source: SqlTableSource) => {
  const { rowSchema, columnOverrides, endpoint } = source;
  const filtersByArgument = new Map<string, Omit<FieldCondition, "values"> | undefined>();
  for (const field of new Set([...(rowSchema.fields?.keys() ?? []), ...Object.keys(columnOverrides)])) {
    const filters = columnOverrides[field]?.filters ?? findConventionalFilters(source, field);
    for (const [operator, argument] of Object.entries(filters || {}) as [SqlComparisonOperator, string?][]) {
      const name = argument && (endpoint.inputs.find(({ wireName }) => wireName === argument)?.name ?? argument);
      if (name) filtersByArgument.set(name, filtersByArgument.has(name) ? undefined : { field, operator });
    }
  }
  return filtersByArgument;
});

/** Parses the conjunctions that pushdown generates. Any other `filter` yields `undefined`. */
function parseODataFilter(filter: string): (FieldCondition | undefined)[] {
  const conjuncts = filter.match(ODATA_CONJUNCT_PATTERN) ?? [];
  if (conjuncts.join(" and ") !== filter) return [undefined];
  return conjuncts.map((conjunct) => {
    const terms = [...conjunct.matchAll(ODATA_TERM_PATTERN)];
    const [, field = "", operatorName = ""] = terms[0] ?? [];
    const isSupported = terms.length === 1 || terms.every((term) => term[1] === field && term[2] === "eq");
    const operator = OPERATORS_BY_ODATA_NAME[operatorName];
    return isSupported && operator ? { field, operator, values: terms.map((term) => term[3] ?? "") } : undefined;
  });
}

/** Returns whether every row that satisfies `condition` satisfies `stored`. */
function implies(condition: FieldCondition, stored: FieldCondition): boolean {
  if (condition.field !== stored.field) return false;
  const direction = getDirection(stored.operator);
  const conditionDirection = getDirection(condition.operator);
  if (direction === 0)
    return conditionDirection === 0 && condition.values.every((value) => stored.values.includes(value));
  const [bound = "", otherBound] = stored.values;
  if (conditionDirection === -direction || otherBound !== undefined) return false;
  const includesBound = stored.operator.endsWith("e") || condition.operator === stored.operator;
  return condition.values.every((value) =>
    value === bound ? includesBound : direction * computeDifference(value, bound) > 0,
  );
}

/** Returns 1 for a lower bound, -1 for an upper bound, and 0 for an equality. */
function getDirection(operator: SqlComparisonOperator): number {
  return operator.startsWith("gt") ? 1 : operator.startsWith("lt") ? -1 : 0;
}

/** Returns `left - right` for two numbers or two dates, and otherwise NaN. */
function computeDifference(left: string, right: string): number {
  const parseDate = (text: string): number => Date.parse(DATE_PATTERN.exec(text)?.[1] ?? "");
  const parseNumber = (text: string): number => Number(NUMBER_PATTERN.exec(text)?.[0]);
  return DATE_PATTERN.test(left) ? parseDate(left) - parseDate(right) : parseNumber(left) - parseNumber(right);
}
