/** Takes the values of default filters from a query's WHERE clause. */
import { normalizeName } from "../../../core/text/words.ts";
import {
  formatBoundValue,
  LOWER_BOUND_WORD_PATTERN,
  UPPER_BOUND_WORD_PATTERN,
} from "../../../namespaces/default-filters/date-bounds.ts";
import { extractFilterFeatures } from "../../../namespaces/default-filters/filter-features.ts";
import { toPhrase } from "../../../namespaces/default-filters/vocabulary.ts";
import type { RefResolver } from "../../../openapi/model.ts";
import type { SqlPredicate } from "../../parser/predicates.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";
import type { TableFetchPlan } from "../fetch-plan.ts";
import { buildPushdownArguments, isDateLiteral, TIME_ZONE_MARGIN_MS, UNSAFE_TEXT_PATTERN } from "../pushdown.ts";
import { MAX_VALUE_COMBINATIONS } from "./bypass-plan.ts";
import {
  getArgument,
  getSourceDefaultFilters,
  isFilteredField,
  parseFilterValue,
  type SourceDefaultFilter,
} from "./source-filters.ts";

const DATE_KINDS = ["date", "timestamp", "unix", "unixMs"];

/** Returns, for each default filter of `fetchPlan` that `predicates` restrict, values that return all matching rows. */
export function findWhereValues(
  { source, args }: TableFetchPlan,
  predicates: SqlPredicate[],
  resolveRef: RefResolver,
): TableFetchPlan["whereValues"] {
  const filters = getSourceDefaultFilters(source, args);
  if (filters.length === 0 || predicates.length === 0) return undefined;
  const pushdownArgumentSets = buildPushdownArguments(source, predicates, args, resolveRef);
  const entries = filters.flatMap((filter) => {
    if (filter.bypass.kind === "keep") return [];
    const { argument } = filter;
    const pushdownValue = pushdownArgumentSets
      .map((set) => getArgument(set, argument))
      .find((value) => value !== undefined);
    const rawValues = pushdownValue === undefined ? matchPredicates(filter, predicates, source) : [pushdownValue];
    const values = rawValues.map((value) => parseFilterValue(source, argument, value));
    return values.length === 0 || values.includes(undefined) ? [] : [[argument, values]];
  });
  return Object.fromEntries(entries);
}

function matchPredicates(filter: SourceDefaultFilter, predicates: SqlPredicate[], source: SqlTableSource): unknown[] {
  const { bypass } = filter;
  const disabledColumns = Object.keys(source.columnOverrides)
    .filter((name) => source.columnOverrides[name]?.filters === false)
    .map((name) => name.toLowerCase());
  const enabledPredicates = predicates.filter(({ column }) => !disabledColumns.includes(column));
  if ("bound" in bypass && bypass.bound)
    return matchDateBound(filter, bypass.bound === "lower", enabledPredicates, source);
  const isPeriod = filter.rule === "period";
  // A parameter such as `days` is the length of the period, whatever a column of that name means.
  if (isPeriod && filter.argument.endsWith("s")) return [];
  const fieldPredicates = enabledPredicates.filter(({ column }) => isFilteredField(filter, column));
  const predicate = fieldPredicates.find(({ operator }) => operator === "eq" || operator === "in");
  if (!predicate) return isPeriod ? enumerateIntegerRange(fieldPredicates) : [];
  const values = [...new Set(predicate.values.map(({ text }) => text))];
  return values.some((value) => UNSAFE_TEXT_PATTERN.test(value)) ? [] : values;
}

/** Returns the integers between the bounds in `predicates`, as in `year BETWEEN 2024 AND 2026`, if there are few. */
function enumerateIntegerRange(predicates: SqlPredicate[]): string[] {
  const [minimum = Number.NaN, maximum = Number.NaN] = ["gt", "lt"].map((direction) => {
    const literal = predicates.find(({ operator }) => operator.startsWith(direction))?.values[0];
    return literal?.kind === "number" && /^\d+$/.test(literal.text) ? Number(literal.text) : undefined;
  });
  const length = maximum - minimum + 1;
  return length <= MAX_VALUE_COMBINATIONS ? Array.from({ length }, (_, index) => String(minimum + index)) : [];
}

/** Returns the bound that `predicates` put on the column of `filter`, widened because the API may use another time zone. */
function matchDateBound(
  filter: SourceDefaultFilter,
  isLowerBound: boolean,
  predicates: SqlPredicate[],
  source: SqlTableSource,
): unknown[] {
  const operators = isLowerBound ? ["eq", "gt", "gte"] : ["eq", "lt", "lte"];
  const literal = predicates.find(
    ({ column, operator, values }) =>
      operators.includes(operator) && values.every(isDateLiteral) && isBoundedColumn(filter, column, source),
  )?.values[0];
  if (!literal) return [];
  const epochMs = Date.parse(literal.text) + (isLowerBound ? -TIME_ZONE_MARGIN_MS : TIME_ZONE_MARGIN_MS);
  const isoTime = new Date(epochMs).toISOString().replace(".000", "");
  return [formatBoundValue(extractFilterFeatures(filter.declaration), isoTime) ?? []].flat();
}

/** Returns whether the bound applies to `column`: by its name, by its description, or as the only declared date. */
function isBoundedColumn({ declaration }: SourceDefaultFilter, column: string, { rowSchema }: SqlTableSource): boolean {
  const dateFields = [...(rowSchema.fields ?? [])].filter(([, { kind }]) => DATE_KINDS.includes(kind));
  const subject = normalizeName(
    toPhrase(declaration.name).replace(LOWER_BOUND_WORD_PATTERN, "").replace(UPPER_BOUND_WORD_PATTERN, ""),
  );
  // `start_date` may be a bound on any date, so a generic subject identifies no column.
  if (!/^(date|time|datetime|timestamp|at)?$/.test(subject))
    return [subject, `${subject}at`, `${subject}date`].includes(normalizeName(column));
  if (declaration.description?.toLowerCase().includes(`\`${column}\` field`)) return true;
  return dateFields.length === 1 && dateFields[0]?.[0].toLowerCase() === column;
}
