/**
 * Implements API Platform's query filters. A parameter's name selects the filter, and the field's schema determines how
 * values are compared. As in API Platform, an invalid filter value is silently ignored, and null matches no comparison.
 */
import { appendWarsawOffset } from "./dataset/calendar.ts";

export type SampleRow = Record<string, unknown>;

export interface SampleFieldSchema {
  type: string | string[];
  format?: string;
}

/** A query parameter in the spec. */
export interface SampleFilterParameter {
  name: string;
  "x-match"?: "partial";
}

interface SampleSortOrder {
  fieldName: string;
  schema: SampleFieldSchema;
  isDescending: boolean;
}

type SampleValuePredicate = (value: unknown) => boolean;
type SampleComparisonKey = number | string;

const COMPARISON_BY_OPERATOR: Record<string, (value: SampleComparisonKey, bound: SampleComparisonKey) => boolean> = {
  gte: (value, bound) => value >= bound,
  gt: (value, bound) => value > bound,
  lte: (value, bound) => value <= bound,
  lt: (value, bound) => value < bound,
};
const OPERATOR_BY_DATE_FILTER: Record<string, string> = {
  after: "gte",
  strictly_after: "gt",
  before: "lte",
  strictly_before: "lt",
};
const BOOLEAN_BY_TEXT = new Map([
  ["true", true],
  ["1", true],
  ["false", false],
  ["0", false],
]);
/** A decimal number with an optional sign and exponent. */
const NUMBER_PATTERN = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** Captures a date, an optional time and an optional UTC offset. */
const DATE_TIME_PATTERN = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:[\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/i;

/** Returns the `rows` that match `query`, in the order that it requests. Rows that compare equal stay in id order. */
export function filterAndSortRows(
  rows: SampleRow[],
  query: URLSearchParams,
  filters: SampleFilterParameter[],
  schemasByField: Record<string, SampleFieldSchema>,
): SampleRow[] {
  let matchingRows = rows;
  const sortOrders: SampleSortOrder[] = [];
  for (const name of new Set(query.keys())) {
    const filter = findDeclaredFilter(name, filters);
    if (!filter) continue;
    // `name` has the form `field`, `field[]`, `field[operator]`, `order[field]` or `exists[field]`.
    const [baseName = "", subscript = ""] = name.split(/[[\]]/);
    const fieldName = baseName === "order" || baseName === "exists" ? subscript : baseName;
    const schema = schemasByField[fieldName] as SampleFieldSchema;
    // PHP uses the last value of a repeated parameter, unless its name ends in `[]`.
    const values = query.getAll(name).slice(name.endsWith("[]") ? 0 : -1);
    const [value = ""] = values;
    if (baseName === "order") {
      if (/^(asc|desc)$/i.test(value)) sortOrders.push({ fieldName, schema, isDescending: /^desc$/i.test(value) });
      continue;
    }
    let predicate: SampleValuePredicate | undefined;
    if (baseName === "exists") predicate = createExistsPredicate(value);
    else if (subscript) predicate = createRangePredicate(subscript, value, schema);
    else predicate = createSearchPredicate(values, filter, schema);
    if (predicate) matchingRows = matchingRows.filter((row) => predicate(row[fieldName]));
  }
  // Sorting is stable, so the primary sort order is applied last.
  return sortOrders.reduceRight(sortRows, matchingRows);
}

/** A search filter accepts both `field` and `field[]`, whichever of them the spec declares. */
function findDeclaredFilter(name: string, filters: SampleFilterParameter[]): SampleFilterParameter | undefined {
  const removeArraySuffix = (parameterName: string): string => parameterName.replace(/^(\w+)\[]$/, "$1");
  return filters.find((filter) => removeArraySuffix(filter.name) === removeArraySuffix(name));
}

function createExistsPredicate(text: string): SampleValuePredicate | undefined {
  const shouldExist = BOOLEAN_BY_TEXT.get(text);
  if (shouldExist === undefined) return undefined;
  return (value) => (Array.isArray(value) ? value.length > 0 : value !== null) === shouldExist;
}

function createRangePredicate(
  operator: string,
  text: string,
  schema: SampleFieldSchema,
): SampleValuePredicate | undefined {
  const bound = operator in OPERATOR_BY_DATE_FILTER ? parseDateBound(text, schema) : parseNumber(text);
  const satisfiesBound = COMPARISON_BY_OPERATOR[OPERATOR_BY_DATE_FILTER[operator] ?? operator];
  if (bound === undefined || !satisfiesBound) return undefined;
  return (value) => value !== null && satisfiesBound(toComparisonKey(value, schema), bound);
}

/** Creates a predicate that matches any of `texts`. An IRI also matches its id. */
function createSearchPredicate(
  texts: string[],
  filter: SampleFilterParameter,
  schema: SampleFieldSchema,
): SampleValuePredicate | undefined {
  if (filter["x-match"] === "partial") {
    const substrings = texts.map((text) => text.toLowerCase());
    return (value) =>
      typeof value === "string" && substrings.some((substring) => value.toLowerCase().includes(substring));
  }
  const searchValues = new Set(texts.map((text) => parseSearchValue(text, schema)));
  if (searchValues.has(undefined)) return undefined;
  if (schema.format !== "iri-reference") return (value) => searchValues.has(value);
  return (value) =>
    typeof value === "string" && (searchValues.has(value) || searchValues.has(value.slice(value.lastIndexOf("/") + 1)));
}

function parseSearchValue(text: string, { type }: SampleFieldSchema): unknown {
  if (type === "boolean") return BOOLEAN_BY_TEXT.get(text);
  return type === "integer" ? parseNumber(text) : text;
}

function parseNumber(text: string): number | undefined {
  return NUMBER_PATTERN.test(text) ? Number(text) : undefined;
}

/** For a date field, the time in `text` is ignored. For a timestamp field, a date alone means midnight in Warsaw. */
function parseDateBound(text: string, schema: SampleFieldSchema): SampleComparisonKey | undefined {
  const [, date, time = "00:00:00", offset] = DATE_TIME_PATTERN.exec(text) ?? [];
  if (!date) return undefined;
  const localTime = `${date}T${time}`;
  const epochMs = Date.parse(offset ? localTime + offset : appendWarsawOffset(localTime));
  if (Number.isNaN(epochMs)) return undefined;
  return schema.format === "date" ? date : epochMs;
}

function toComparisonKey(value: unknown, { format }: SampleFieldSchema): SampleComparisonKey {
  if (format === "date-time") return Date.parse(value as string);
  return format === "decimal" ? Number(value) : (value as SampleComparisonKey);
}

function sortRows(rows: SampleRow[], { fieldName, schema, isDescending }: SampleSortOrder): SampleRow[] {
  return rows
    .map((row) => ({ row, key: row[fieldName] === null ? null : toComparisonKey(row[fieldName], schema) }))
    .sort((left, right) => (isDescending ? compareKeys(right.key, left.key) : compareKeys(left.key, right.key)))
    .map(({ row }) => row);
}

/** Compares in ascending order. Null is the largest value, as in PostgreSQL, and strings compare by UTF-16 code unit. */
function compareKeys(left: SampleComparisonKey | null, right: SampleComparisonKey | null): number {
  if (left === right) return 0;
  return left === null || (right !== null && left > right) ? 1 : -1;
}
