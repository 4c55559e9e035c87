/** Finds the list parameters that filter on a field, by the naming conventions of API frameworks. */
import { memoizeByKey } from "../../core/memoize.ts";
import type { ColumnFilters } from "../../settings/sections/sql.ts";
import { findKeyField } from "../tables/row-schema.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { getFilterInputs } from "./fetch-plan.ts";

/**
 * Matches a description which suggests that the unfiltered list omits some rows. A filter could then add rows to the
 * table, and pushing it down would change the result.
 */
export const WIDENING_FILTER_PATTERN =
  /\b(unless|by default|defaults? to|(left|leaves?) out|hidden|omitted|excluded|not included)\b/i;
const DJANGO_LOOKUP_PATTERN = /\w__(gte?|lte?|in|i?exact|i?contains|isnull)$/;

/** Returns whether a convention yields a filter for a declared field of `source`. */
export const hasConventionalFilters = memoizeByKey((source: SqlTableSource): boolean =>
  [...(source.rowSchema.fields?.keys() ?? [])].some((field) =>
    Object.values(findConventionalFilters(source, field) ?? {}).some(Boolean),
  ),
);

/** Returns the filters of API Platform and django-filter for `field`. A substring search is safe: it returns extra rows. */
export function findConventionalFilters(source: SqlTableSource, field: string): ColumnFilters | undefined {
  const { endpoint, rowSchema, keyCandidates } = source;
  const kind = rowSchema.fields?.get(field)?.kind ?? "unknown";
  if (kind === "unknown") return undefined;
  const { argumentsByParameter, isHydra, isDjango } = getFilterParameters(source);
  const findArgument = (...suffixes: string[]): string | undefined =>
    suffixes.map((suffix) => argumentsByParameter.get(field + suffix)).find(Boolean);
  const findHydraArgument = (suffix: string): string | undefined => (isHydra ? findArgument(suffix) : undefined);
  const isTime = kind === "date" || kind === "timestamp";
  const rangeFilters = {
    // Other frameworks have `_after` and `_before` too, and may exclude the bound.
    gt: isTime ? findArgument("__gt", "_after") : (findHydraArgument("[gt]") ?? findArgument("__gt")),
    lt: isTime ? findArgument("__lt", "_before") : (findHydraArgument("[lt]") ?? findArgument("__lt")),
    gte: findHydraArgument(isTime ? "[after]" : "[gte]") ?? findArgument("__gte"),
    lte: findHydraArgument(isTime ? "[before]" : "[lte]") ?? findArgument("__lte"),
  };
  if (isTime || WIDENING_FILTER_PATTERN.test(endpoint.description)) return rangeFilters;
  // In other APIs, a parameter with the name of a field may select a representation, as `currency` does.
  const hasExactFilter = isHydra || isDjango || field === findKeyField(rowSchema.fields?.keys() ?? [], keyCandidates);
  return {
    ...rangeFilters,
    eq: hasExactFilter ? findArgument("", "__exact") : undefined,
    in: findHydraArgument("[]") ?? findArgument("__in"),
  };
}

/** Only filter inputs qualify, because a field may have the name of a pagination or sort parameter. */
const getFilterParameters = memoizeByKey(({ endpoint }: SqlTableSource) => {
  const inputs = getFilterInputs(endpoint).filter(({ parameter }) => parameter.in === "query");
  const narrowingInputs = inputs.filter(
    ({ parameter }) =>
      parameter.schema.default === undefined && !WIDENING_FILTER_PATTERN.test(parameter.description ?? ""),
  );
  return {
    argumentsByParameter: new Map(narrowingInputs.map(({ name, parameter }) => [parameter.name, name])),
    isHydra: endpoint.operation.mediaTypes.some((mediaType) => mediaType.includes("ld+json")),
    isDjango: inputs.some(({ parameter }) => DJANGO_LOOKUP_PATTERN.test(parameter.name)),
  };
});
