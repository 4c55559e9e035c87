import type { DuckDBConnection } from "@duckdb/node-api";
import { memoizeByKey } from "../../../core/memoize.ts";
import { truncateText } from "../../../core/text/words.ts";
import type { SqlQueryJob } from "../../worker-protocol.ts";
import type { ColumnStats } from "../column-stats.ts";
import { formatPhysicalColumnName, PLACEHOLDER_COLUMN } from "../internal-names.ts";
import type { MaterializedTable, MaterializedTablesByPlan } from "../materialize-table.ts";
import { isColumnSelected } from "../table-builder.ts";
import type { ColumnConversions } from "../table-view.ts";
import type { InferredColumnType } from "../type-inference.ts";
import type { ColumnUse } from "./column-uses.ts";

/** A column of a typed table that a query may read. */
export interface LoadedColumn {
  stats: ColumnStats;
  type: InferredColumnType;
  table: MaterializedTable;
  /** The table name and the field path, as in `invoices.tax.amount`. */
  qualifiedName: string;
  /** The name of the column in the typed table. A column without values is read from one that is always NULL. */
  physicalName: string;
  /** The column's key in the settings, as in `namespaces.<name>.columns.tax.amount`. */
  settingPath: string;
}

/** What a rule needs to check one query, and to change how it reads a column. */
export interface ConversionContext {
  job: SqlQueryJob;
  columns: Map<ColumnStats, LoadedColumn>;
  uses: ColumnUse[];
  /** Rules add to this map. */
  conversions: ColumnConversions;
  /** Returns the uses of the query if it is bound with `conversions`, or `undefined` if it does not bind. */
  findUses(conversions: ColumnConversions): Promise<ColumnUse[] | undefined>;
  /** Returns whether the boolean aggregate query `sql` over `table` is true. The answer is cached with the table. */
  testRows(table: MaterializedTable, sql: string): Promise<boolean>;
}

const MAX_NAME_CHARS = 200;
const MAX_CACHED_ROW_TESTS = 200;
const getRowTestCache = memoizeByKey((_table: MaterializedTable) => new Map<string, boolean>());

/** Returns the columns that the query of `job` can read, by name or through a star or a whole object. */
export function findLoadedColumns(job: SqlQueryJob, tables: MaterializedTablesByPlan): LoadedColumn[] {
  return [...tables].flatMap(([plan, table]) =>
    [...table.inferredTypes].flatMap(([stats, type]): LoadedColumn[] => {
      const { columnIndex, path } = stats;
      if (type.typeMismatch || stats.hasObjectItems) return [];
      if (!plan.selectsAllColumns && !isColumnSelected(path[0] ?? "", job.referencedNames.names)) return [];
      const fieldPath = truncateText(path.join("."), MAX_NAME_CHARS);
      const arrayPrefix = plan.nestedPath === undefined ? "" : "<array>.";
      return [
        {
          stats,
          type,
          table,
          qualifiedName: `${plan.name}.${fieldPath}`,
          physicalName: columnIndex === undefined ? PLACEHOLDER_COLUMN : formatPhysicalColumnName(columnIndex),
          settingPath: `namespaces.<name>.columns.${arrayPrefix}${fieldPath}`,
        },
      ];
    }),
  );
}

/** Implements `ConversionContext.testRows` on `connection`. */
export async function testTableRows(
  connection: DuckDBConnection,
  table: MaterializedTable,
  sql: string,
): Promise<boolean> {
  const cache = getRowTestCache(table);
  const result = cache.get(sql) ?? (await connection.runAndReadAll(sql)).getRows()[0]?.[0] === true;
  if (cache.size < MAX_CACHED_ROW_TESTS) cache.set(sql, result);
  return result;
}

export function getColumnUses({ uses }: ConversionContext, { stats }: LoadedColumn): ColumnUse[] {
  return uses.filter(({ column }) => column === stats);
}

/** Whether `column` is VARCHAR only because no loaded row has a value, as after a filter that matches no row. */
export function isEmptyTextColumn({ stats, type }: LoadedColumn): boolean {
  return (
    type.sqlType === "VARCHAR" && stats.valueCount === stats.emptyStringCount && !stats.declaredSchema.isOverridden
  );
}
