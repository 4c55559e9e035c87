/** Finds the columns that a query references, for result warnings and error hints. */
import { truncateText } from "../../core/text/words.ts";
import type { SqlLogicalType } from "../tables/row-schema.ts";
import type { SqlQueryJob } from "../worker-protocol.ts";
import type { ColumnStats } from "./column-stats.ts";
import type { MaterializedTable, MaterializedTablesByPlan } from "./materialize-table.ts";
import { findIdColumn, findIriColumns } from "./visible-columns.ts";

export interface ReferencedColumn {
  /** The table name and the field path, as in `invoices.tax.amount`. */
  qualifiedName: string;
  columnStats: ColumnStats;
  kind: SqlLogicalType;
  table: MaterializedTable;
}

export const MAX_DIAGNOSTIC_CHARS = 300;

/** Returns the columns, at any depth, whose name appears in the query of `job`. Empty tables are skipped. */
export function findReferencedColumns(job: SqlQueryJob, tables: MaterializedTablesByPlan): ReferencedColumn[] {
  return [...tables].flatMap(([plan, table]) =>
    [...table.inferredTypes]
      .filter(([{ name }]) => table.rowCount > 0 && job.referencedNames.names.has(name.toLowerCase()))
      .map(([columnStats, { kind }]) => ({
        qualifiedName: [plan.name, ...columnStats.path].join("."),
        columnStats,
        kind,
        table,
      })),
  );
}

/** Returns a hint to use `<name>_id` if the column contains IRIs, and otherwise an empty array. */
export function buildIriHints({ qualifiedName, columnStats, table }: ReferencedColumn): string[] {
  if (columnStats.iriCount === 0 || columnStats === findIdColumn(table)) return [];
  if (!findIriColumns(table).includes(columnStats)) return [];
  const hint = `${qualifiedName} contains IRIs, which match "@id" and never id. Compare id with ${columnStats.name}_id.`;
  return [truncateText(hint, MAX_DIAGNOSTIC_CHARS)];
}
