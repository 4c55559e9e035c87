import { getSourceDefaultFilters } from "../load/default-filters/source-filters.ts";
import { getFilterInputs } from "../load/fetch-plan.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";

/** Returns the arguments of `source` without which a caller who may use `allowedSources` cannot read it. */
export function getRequiredArguments(source: SqlTableSource, allowedSources: SqlTableSource[]): string[] {
  const { endpoint, parent } = source;
  const canListParents =
    parent &&
    allowedSources.includes(parent.source) &&
    getRequiredArguments(parent.source, allowedSources).length === 0;
  return getFilterInputs(endpoint)
    .filter((input) => input.required && !(input.name in endpoint.defaults))
    .filter((input) => !(canListParents && parent.inputs.includes(input)))
    .map(({ name }) => name);
}

/** Returns whether `source`, or its parent, has a default filter for which a query is rejected until it sets a value. */
export function hasUnbypassableDefault(source: SqlTableSource): boolean {
  const filters = getSourceDefaultFilters(source, source.endpoint.defaults);
  return (
    filters.some(({ bypass }) => bypass.kind === "unavailable") ||
    (source.parent !== undefined && hasUnbypassableDefault(source.parent.source))
  );
}
