/** Rejects a subset of a table whose rows leave the type of a column open. */
import { isDateLikeFieldName, isMeasureFieldName, isMoneyFieldName } from "../tables/column-name-hints.ts";
import { getExpectedLogicalType } from "../tables/row-schema.ts";
import type { SqlQueryJob } from "../worker-protocol.ts";
import { canOtherRowsChangeType, isOnlyFalse } from "./conversions/choose-conversions.ts";
import { findLoadedColumns, type LoadedColumn } from "./conversions/loaded-column.ts";
import { WorkerQueryError } from "./errors.ts";
import type { MaterializedTablesByPlan } from "./materialize-table.ts";
import { hasAmbiguousDates } from "./type-inference.ts";

/** Throws if `job` reads a column of a subset whose type depends on the omitted rows. The server then loads them. */
export function assertSubsetsDetermineTypes(job: SqlQueryJob, tables: MaterializedTablesByPlan): void {
  const subsetTables = new Map([...tables].filter(([{ isSubset }]) => isSubset));
  const column =
    findLoadedColumns(job, subsetTables).find(isTypeUndetermined) ??
    // Rows that a filter has removed may show which number of a date is the day.
    (job.hasPushdownFilters ? findLoadedColumns(job, tables) : []).find(({ stats }) => hasAmbiguousDates(stats));
  if (column)
    throw new WorkerQueryError(
      "unfilteredRowsRequired",
      `The type of ${column.qualifiedName} cannot be inferred from a subset of the rows.`,
    );
}

function isTypeUndetermined(column: LoadedColumn): boolean {
  const { stats } = column;
  if (canOtherRowsChangeType(column) || hasAmbiguousDates(stats) || isOnlyFalse(column)) return true;
  const { name, declaredSchema } = stats;
  if (stats.valueCount > stats.emptyStringCount || declaredSchema.isOverridden || declaredSchema.enumValues)
    return false;
  // Without values, only the declaration is known. Values refine declared text that has the name of a date or a number.
  const isRefinable = isDateLikeFieldName(name) || isMoneyFieldName(name) || isMeasureFieldName(name);
  return declaredSchema.kind === "unknown" || (isRefinable && getExpectedLogicalType(name, declaredSchema) === "text");
}
