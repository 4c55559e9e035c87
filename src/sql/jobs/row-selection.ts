import type { TableFetchPlan } from "../load/fetch-plan.ts";

/** Returns the fields of `fetchPlan` that determine its top-level rows, as JSON. They are the same in every process. */
export function describeRowSelection(fetchPlan: TableFetchPlan): unknown {
  const { source, parentPlan, nestedPaths: _nestedPaths, referencedColumns: _columns, ...selection } = fetchPlan;
  return { ...selection, source: source.name, parentPlan: parentPlan && describeRowSelection(parentPlan) };
}
