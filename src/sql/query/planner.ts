/** Turns the table references of a query into one fetch plan per table source. */

import type { Caller } from "../../core/caller.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { assertToolAllowed } from "../../core/permissions.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import { getColumnCurrencies } from "../column-overrides.ts";
import { assertDefaultsBypassable } from "../load/default-filters/bypass-plan.ts";
import { assertNoExcludedRecordsSelected } from "../load/default-filters/excluded-records.ts";
import { findWhereValues } from "../load/default-filters/where-values.ts";
import {
  buildTableRequest,
  mergePushdownArguments,
  resolveTableArguments,
  type TableFetchPlan,
} from "../load/fetch-plan.ts";
import { buildPushdownArguments } from "../load/pushdown.ts";
import { getInheritedPathArguments } from "../load/sub-collections.ts";
import { extractTablePredicates, type SqlPredicate } from "../parser/predicates.ts";
import { isListSignalName } from "../tables/list-signals.ts";
import { canHoldCurrency } from "../tables/money-names.ts";
import { matchNestedPathPrefix } from "../tables/nested-lists.ts";
import { UTC_COLUMN_SUFFIX } from "../tables/row-schema.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { ResolvedTableReference, SqlQueryAnalysis } from "./analyze-query.ts";

/**
 * Creates a plan for each of `sources` and for each parent that one needs, parents first.
 * Throws if `caller` may not use one of their list tools.
 */
export function createFetchPlans(
  sources: SqlTableSource[],
  argsBySource: Map<SqlTableSource, JsonObject>,
  caller: Caller,
): TableFetchPlan[] {
  const plansBySource = new Map<SqlTableSource, TableFetchPlan>();

  function getOrCreatePlan(source: SqlTableSource, inheritedArgs: JsonObject = {}): TableFetchPlan {
    assertToolAllowed(caller, source.endpoint.name);
    const args = resolveTableArguments(source, { ...inheritedArgs, ...argsBySource.get(source) });
    const { parent } = source;
    const parentPlan = parent?.inputs.some(({ name }) => !(name in args))
      ? getOrCreatePlan(parent.source, sources.includes(parent.source) ? {} : getInheritedPathArguments(source, args))
      : undefined;
    const fetchPlan = plansBySource.get(source) ?? { source, args, nestedPaths: [], parentPlan };
    plansBySource.set(source, fetchPlan);
    return fetchPlan;
  }

  for (const source of sources) getOrCreatePlan(source);
  return [...plansBySource.values()];
}

/**
 * Sets the `nestedPaths` and `whereValues` of each plan. Before any table is fetched, it validates the arguments of all
 * plans, and throws if one has a default filter that cannot be bypassed.
 */
export function finalizeFetchPlans(
  fetchPlans: TableFetchPlan[],
  analysis: SqlQueryAnalysis,
  apiClient: ApiClient,
  caller: Caller,
): void {
  for (const fetchPlan of fetchPlans) {
    const references = getSourceReferences(fetchPlan.source, analysis);
    fetchPlan.nestedPaths = [...new Set(references.flatMap(({ table }) => table.nestedPath ?? []))];
    const tables = references.map(({ table, selectsAllColumns }) => ({
      nestedPath: table.nestedPath ?? "",
      selectsAllColumns,
    }));
    fetchPlan.referencedColumns = { names: analysis.referencedNames.names, tables };
    // The arguments of a plan with a parent are incomplete until the parent keys are known.
    if (!fetchPlan.parentPlan) buildTableRequest(fetchPlan.source, fetchPlan.args, apiClient, caller);
    const predicates = getApplicablePredicates(fetchPlan, fetchPlans, analysis);
    assertNoExcludedRecordsSelected(fetchPlan, references, analysis);
    fetchPlan.whereValues = findWhereValues(fetchPlan, predicates, apiClient.catalog.spec.resolveRef);
    assertDefaultsBypassable(fetchPlan);
  }
}

/** Returns `fetchPlans` with `pushdownArgs` and `fields` added. Sub-collections and their parents are unchanged. */
export function applyPushdown(
  fetchPlans: TableFetchPlan[],
  analysis: SqlQueryAnalysis,
  apiClient: ApiClient,
  caller: Caller,
): TableFetchPlan[] {
  const { names } = analysis.referencedNames;
  return fetchPlans.map((fetchPlan) => {
    const { source } = fetchPlan;
    if (fetchPlan.parentPlan || isParentPlan(fetchPlan, fetchPlans)) return fetchPlan;
    const references = getSourceReferences(source, analysis);
    const predicates = getApplicablePredicates(fetchPlan, fetchPlans, analysis);
    return {
      ...addFilterArguments(fetchPlan, predicates, apiClient, caller),
      fields: getProjectedFields(fetchPlan, references, names),
    };
  });
}

/** Returns `fetchPlan` with the `pushdownArgs` that express `predicates`. */
export function addFilterArguments(
  fetchPlan: TableFetchPlan,
  predicates: SqlPredicate[],
  apiClient: ApiClient,
  caller: Caller,
): TableFetchPlan {
  const { source, args } = fetchPlan;
  const filterArgumentSets = buildPushdownArguments(source, predicates, args, apiClient.catalog.spec.resolveRef);
  return { ...fetchPlan, pushdownArgs: mergePushdownArguments(fetchPlan, filterArgumentSets, apiClient, caller) };
}

/** Returns the WHERE clause's predicates by which rows of `fetchPlan` can be omitted without changing the result. */
export function getApplicablePredicates(
  fetchPlan: TableFetchPlan,
  fetchPlans: TableFetchPlan[],
  analysis: SqlQueryAnalysis,
): SqlPredicate[] {
  const reference = findSoleReference(fetchPlan.source, analysis);
  // An argument of a report changes its amounts, such as its opening balances.
  if (fetchPlan.source.endpoint.kind !== "list") return [];
  // A filter would also remove the rows of its sub-collections.
  return reference && !isParentPlan(fetchPlan, fetchPlans) ? extractTablePredicates(reference) : [];
}

/** Returns the reference to the top-level table of `source`, if a filter for it can affect nothing else in the query. */
export function findSoleReference(
  source: SqlTableSource,
  analysis: SqlQueryAnalysis,
): ResolvedTableReference | undefined {
  const [reference, secondReference] = getSourceReferences(source, analysis);
  // All references share one snapshot, so a filter for one would remove rows from the others.
  if (!reference?.isDirect || secondReference) return undefined;
  // A filter would also change the row numbers in `_row`.
  return reference.table.nestedPath !== undefined || analysis.referencedNames.names.has("_row") ? undefined : reference;
}

function isParentPlan(fetchPlan: TableFetchPlan, fetchPlans: TableFetchPlan[]): boolean {
  return fetchPlans.some(({ parentPlan }) => parentPlan === fetchPlan);
}

/** Returns the fields for OData's `$select`, or `undefined` to fetch all. Keys and the currency are always included. */
function getProjectedFields(
  { source, args, nestedPaths }: TableFetchPlan,
  references: ResolvedTableReference[],
  referencedNames: Set<string>,
): string[] | undefined {
  const needsAllFields = references.some(({ selectsAllColumns, table }) => selectsAllColumns && !table.nestedPath);
  if (!source.endpoint.odata || "expand" in args || needsAllFields) return undefined;
  const declaredFields = [...(source.rowSchema.fields?.keys() ?? [])];
  const childTableFields = nestedPaths
    .flatMap((nestedPath) => matchNestedPathPrefix(declaredFields, nestedPath))
    .map(([fieldName]) => fieldName);
  const fields = declaredFields.filter(
    (name) =>
      referencedNames.has(name.toLowerCase()) ||
      referencedNames.has(name.toLowerCase() + UTC_COLUMN_SUFFIX) ||
      childTableFields.some((listName) => name === listName || isListSignalName(name, listName)) ||
      source.keyCandidates.includes(name) ||
      canHoldCurrency(name, getColumnCurrencies(source.columnOverrides)),
  );
  return fields.length > 0 ? fields : undefined;
}

function getSourceReferences(source: SqlTableSource, { tableReferences }: SqlQueryAnalysis): ResolvedTableReference[] {
  return tableReferences.filter(({ table }) => table.source === source);
}
