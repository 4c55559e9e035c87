/** Decides for which tables a query needs only a subset of the rows. */
import type { Caller } from "../../core/caller.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import { getSourceDefaultFilters } from "../load/default-filters/source-filters.ts";
import { resolveTableArguments, type TableFetchPlan, type TableSubset } from "../load/fetch-plan.ts";
import { WIDENING_FILTER_PATTERN } from "../load/filter-conventions.ts";
import { buildPushdownArguments, MAX_FILTER_VALUES } from "../load/pushdown.ts";
import { buildRowArguments, getSharedArguments } from "../load/row-requests.ts";
import { getParentKeyCandidates } from "../load/sub-collections.ts";
import { isJoinedToParent } from "../parser/parent-joins.ts";
import { extractTablePredicates, type SqlPredicate } from "../parser/predicates.ts";
import { getPathInputs } from "../tables/related-endpoints.ts";
import { findKeyField } from "../tables/row-schema.ts";
import type { SqlQueryAnalysis } from "./analyze-query.ts";
import { addFilterArguments, findSoleReference, getApplicablePredicates } from "./planner.ts";

export interface SubsetPlanningContext {
  analysis: SqlQueryAnalysis;
  apiClient: ApiClient;
  caller: Caller;
}

/** Matches a key that is one literal path segment in any API. */
const PATH_KEY_PATTERN = /^[\w-]+$/;

/**
 * Returns `fetchPlans` with a `subset` for each table that the query needs only in part. `rowLimit` is the number of
 * rows to read for the query's LIMIT. The parent of a sub-collection may also get `pushdownArgs`.
 */
export function planSubsets(
  fetchPlans: TableFetchPlan[],
  rowLimit: number | undefined,
  context: SubsetPlanningContext,
): TableFetchPlan[] {
  const { analysis, apiClient, caller } = context;
  // Whether such a parameter is a filter is decided from the rows, so they must not be a subset.
  const hasUnconfirmedFilter = ({ source, args }: TableFetchPlan): boolean =>
    getSourceDefaultFilters(source, args).some(({ requiresField }) => requiresField);
  if (fetchPlans.some(hasUnconfirmedFilter)) return fetchPlans;
  const subsetPlans = new Map<TableFetchPlan, TableFetchPlan>();
  const getChildPlans = (plan: TableFetchPlan): TableFetchPlan[] =>
    fetchPlans.filter(({ parentPlan }) => parentPlan === plan);
  const getParentPredicates = (plan: TableFetchPlan): SqlPredicate[] =>
    getChildPlans(plan).length === 0 ? findParentPredicates(plan, analysis) : [];

  function planSubset(plan: TableFetchPlan): TableFetchPlan {
    if (plan.parentPlan) {
      const parentPredicates = getParentPredicates(plan);
      return addSubset(plan, {
        rowLimit,
        parentPredicates: parentPredicates.length > 0 ? parentPredicates : undefined,
      });
    }
    const [childPlan, secondChildPlan] = getChildPlans(plan);
    if (secondChildPlan) return plan;
    const predicates = childPlan
      ? findParentTablePredicates(childPlan)
      : getApplicablePredicates(plan, fetchPlans, analysis);
    const filteredPlan =
      childPlan && predicates.length > 0 ? addFilterArguments(plan, predicates, apiClient, caller) : plan;
    const keyLookup = findKeyLookup(filteredPlan, predicates, context);
    return addSubset(filteredPlan, keyLookup ? { keyLookup } : { rowLimit });
  }

  /** If the query reads the parent table too, a condition on `_parent` says nothing about the rows that it needs. */
  function findParentTablePredicates(childPlan: TableFetchPlan): SqlPredicate[] {
    const parentSource = childPlan.source.parent?.source;
    const isParentRead = analysis.tableReferences.some(({ table }) => table.source === parentSource);
    const keyColumn = findParentKeyField(childPlan)?.toLowerCase();
    return getParentPredicates(childPlan).flatMap((predicate) => {
      if (predicate.column !== "_parent") return [predicate];
      return isParentRead || !keyColumn ? [] : [{ ...predicate, column: keyColumn }];
    });
  }

  // A parent precedes its sub-collections.
  for (const plan of fetchPlans) {
    const subsetPlan = planSubset(plan);
    const parentPlan = plan.parentPlan && subsetPlans.get(plan.parentPlan);
    subsetPlans.set(plan, parentPlan === plan.parentPlan ? subsetPlan : { ...subsetPlan, parentPlan });
  }
  return [...subsetPlans.values()];
}

function addSubset(plan: TableFetchPlan, subset: TableSubset): TableFetchPlan {
  return Object.values(subset).every((value) => value === undefined) ? plan : { ...plan, subset };
}

/** Returns the conditions on a parent row without which the query needs no row of its sub-collection `plan`. */
function findParentPredicates(plan: TableFetchPlan, analysis: SqlQueryAnalysis): SqlPredicate[] {
  const { source, parentPlan } = plan;
  const reference = parentPlan && findSoleReference(source, analysis);
  if (!parentPlan || !reference) return [];
  // Rows without a key have the column `_row`, whose numbers depend on all earlier rows.
  if (reference.selectsAllColumns && !findKeyField(source.rowSchema.fields?.keys() ?? [], source.keyCandidates))
    return [];
  const parentReference = findSoleReference(parentPlan.source, analysis);
  const keyColumn = findParentKeyField(plan)?.toLowerCase();
  // In a union, a row can also be joined to the parent of another profile that has the same key.
  const isUnion = reference.isUnionMember || parentReference?.isUnionMember;
  const isJoined = !isUnion && parentReference && keyColumn && isJoinedToParent(reference, parentReference, keyColumn);
  const { columnOverrides } = parentPlan.source;
  // A configured type can make a value mean something else than its JSON suggests.
  const isRetyped = (column: string): boolean =>
    Object.entries(columnOverrides).some(
      ([name, { type, dateOrder, nullValue }]) =>
        name.toLowerCase() === column && (type ?? dateOrder ?? nullValue) !== undefined,
    );
  return [
    ...extractTablePredicates(reference).filter(({ column }) => column === "_parent"),
    ...(isJoined ? extractTablePredicates(parentReference) : []).filter(
      ({ column }) => column !== "_parent" && !isRetyped(column),
    ),
  ];
}

function findParentKeyField({ source }: TableFetchPlan): string | undefined {
  return findKeyField(source.parent?.source.rowSchema.fields?.keys() ?? [], getParentKeyCandidates(source));
}

/** Returns the keys to read with the `get` tool, if no filter selects them and the list is not known to omit records. */
function findKeyLookup(
  { source, args, fields }: TableFetchPlan,
  predicates: SqlPredicate[],
  { apiClient, caller }: SubsetPlanningContext,
): TableSubset["keyLookup"] {
  const { endpoint, getEndpoint, rowSchema, columnOverrides } = source;
  if (predicates.length === 0 || !getEndpoint || fields || !isToolAllowed(caller, getEndpoint.name)) return undefined;
  const neutralNames = [
    ...getPathInputs(endpoint).map(({ name }) => name),
    ...Object.keys(getSharedArguments(getEndpoint, source, args)),
    ...Object.keys(resolveTableArguments({ name: source.name, endpoint: { ...endpoint, defaults: {} } })),
  ];
  const mayOmitRecords =
    Object.keys(args).some((name) => !neutralNames.includes(name)) ||
    getSourceDefaultFilters(source, args).length > 0 ||
    WIDENING_FILTER_PATTERN.test(endpoint.description) ||
    // `/invoices/search` shares the `get` tool of `/invoices`, and may list only some of its records.
    !getEndpoint.operation.path.startsWith(endpoint.operation.path);
  if (mayOmitRecords) return undefined;

  for (const predicate of predicates) {
    const { column, operator, values } = predicate;
    const fieldNames = [...(rowSchema.fields?.keys() ?? []), ...Object.keys(columnOverrides)];
    const field = fieldNames.find((name) => name.toLowerCase() === column) ?? column;
    const { filters, type } = columnOverrides[field] ?? {};
    const isKeyCondition =
      (operator === "eq" || operator === "in") &&
      values.length <= MAX_FILTER_VALUES &&
      values.every(({ kind, text }) => kind !== "boolean" && PATH_KEY_PATTERN.test(text)) &&
      filters !== false &&
      type === undefined &&
      buildRowArguments(getEndpoint, { row: { [field]: "1" }, args }, { source }) !== undefined;
    if (!isKeyCondition) continue;
    if (buildPushdownArguments(source, [predicate], args, apiClient.catalog.spec.resolveRef).length > 0)
      return undefined;
    const hasNumericLiteral = values.some(({ kind }) => kind === "number");
    return { field, values: [...new Set(values.map(({ text }) => text))], hasNumericLiteral };
  }
  return undefined;
}
