/** Plans the requests that return every row of a list in spite of its default filters. */
import type { JsonObject } from "../../../core/json/lossless.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";
import type { TableFetchPlan } from "../fetch-plan.ts";
import { createDefaultFilterError, isDefaultFilterError } from "./errors.ts";
import { getSourceDefaultFilters, type SourceDefaultFilter, setArgument } from "./source-filters.ts";

/** A set of rows that is sufficient for a query. */
export interface RowSelection {
  /** The caller's and the operator's arguments, with or without pushed-down filters. */
  args: JsonObject;
  /** The entries of the plan's `whereValues` that replace a bypass. */
  whereValues: Record<string, unknown[]>;
  /** `args` merged with `whereValues`. Bypass values follow from them, so they identify the rows in the cache. */
  cacheArgs: JsonObject;
}

/** A filter whose values are requested in turn. */
export interface FilterPartition {
  filter: SourceDefaultFilter;
  values: unknown[];
  /** The values come from the WHERE clause, so they need not cover every row. */
  isFromWhere?: boolean;
}

export interface FilterBypassPlan {
  /** The arguments of each list to read: one set per combination of the values in `partitions`. */
  argumentSets: JsonObject[];
  partitions: FilterPartition[];
  /** The arguments as `sources` reports them, with an array of values for each partition. */
  sentArgs: JsonObject;
  bypassedFilters: SourceDefaultFilter[];
  /** The filters whose default stays in force. */
  retainedFilters: SourceDefaultFilter[];
}

/** Bounds the lists that are read for one table. Each needs at least one request. */
export const MAX_VALUE_COMBINATIONS = 64;

/**
 * Returns the selections that satisfy `fetchPlan`, in the order in which to try them. A value from the WHERE clause
 * replaces a bypass only as a fallback, because a parameter need not compare the column of the same name exactly.
 */
export function getRowSelections({ source, args, pushdownArgs, whereValues = {} }: TableFetchPlan): RowSelection[] {
  return (pushdownArgs ? [pushdownArgs, args] : [args]).flatMap((baseArgs) => {
    const filters = getSourceDefaultFilters(source, baseArgs).filter(({ argument }) => argument in whereValues);
    const unbypassableFilters = filters.filter(({ bypass }) => bypass.kind === "unavailable");
    return (unbypassableFilters.length < filters.length ? [unbypassableFilters, filters] : [filters]).map(
      (usedFilters) => {
        const entries = usedFilters.map(({ argument }) => [argument, whereValues[argument] ?? []] as const);
        const cacheArgs = entries.reduce((merged, [argument, values]) => setValues(merged, argument, values), baseArgs);
        return { args: baseArgs, whereValues: Object.fromEntries(entries), cacheArgs };
      },
    );
  });
}

/**
 * Plans the requests for `selection`. A filter for which `shouldBypass` returns false retains its default.
 * Throws if another filter cannot be bypassed.
 */
export function createBypassPlan(
  source: SqlTableSource,
  { args, whereValues }: Pick<RowSelection, "args" | "whereValues">,
  shouldBypass: (filter: SourceDefaultFilter) => boolean = ({ requiresField }) => !requiresField,
): FilterBypassPlan {
  const plan: FilterBypassPlan = {
    argumentSets: [args],
    partitions: [],
    sentArgs: args,
    bypassedFilters: [],
    retainedFilters: [],
  };
  const unbypassableFilters: SourceDefaultFilter[] = [];

  function addValues(filter: SourceDefaultFilter, values: unknown[], isFromWhere = false): void {
    if (values.length > 1) plan.partitions.push({ filter, values, isFromWhere });
    plan.bypassedFilters.push(filter);
    if (plan.argumentSets.length * values.length > MAX_VALUE_COMBINATIONS) {
      const reason = `Reading each value in turn needs more than ${MAX_VALUE_COMBINATIONS} lists.`;
      throw createDefaultFilterError(
        source,
        plan.partitions.map((partition) => partition.filter),
        reason,
      );
    }
    plan.sentArgs = setValues(plan.sentArgs, filter.argument, values);
    plan.argumentSets = plan.argumentSets.flatMap((argumentSet) =>
      values.map((value) => (value === null ? argumentSet : setArgument(argumentSet, filter.argument, value))),
    );
  }

  for (const filter of getSourceDefaultFilters(source, args)) {
    const { bypass, argument } = filter;
    const values = whereValues[argument];
    if (values) addValues(filter, values, true);
    else if (bypass.kind === "keep") plan.retainedFilters.push(filter);
    else if (!shouldBypass(filter)) plan.retainedFilters.push(...(filter.requiresField ? [] : [filter]));
    else if (bypass.kind === "unavailable") unbypassableFilters.push(filter);
    else addValues(filter, bypass.kind === "value" ? [bypass.value] : bypass.values);
  }
  if (unbypassableFilters.length > 0) {
    const reasons = unbypassableFilters.map(({ reason }) => reason ?? "No known value returns every row.");
    throw createDefaultFilterError(source, unbypassableFilters, [...new Set(reasons)].join(" "));
  }
  return plan;
}

/** Throws if `fetchPlan` has a default filter that neither a bypass nor the WHERE clause replaces. */
export function assertDefaultsBypassable({ source, args, whereValues = {} }: TableFetchPlan): void {
  createBypassPlan(source, { args, whereValues });
}

/**
 * Returns the arguments of the first request for `source`, which are `args` itself if it has no default to bypass.
 * Returns `undefined` if they depend on the WHERE clause.
 */
export function getFirstRequestArguments(source: SqlTableSource, args: JsonObject): JsonObject | undefined {
  try {
    return createBypassPlan(source, { args, whereValues: {} }).argumentSets[0];
  } catch (error) {
    if (isDefaultFilterError(error)) return undefined;
    throw error;
  }
}

function setValues(args: JsonObject, argument: string, values: unknown[]): JsonObject {
  return setArgument(args, argument, values.length === 1 ? values[0] : values);
}
