/** Builds the temporary view through which a query reads a materialized table. */
import { quoteSqlIdentifier, quoteSqlString } from "../../core/text/sql-quote.ts";
import { truncateText } from "../../core/text/words.ts";
import { UTC_COLUMN_SUFFIX } from "../tables/row-schema.ts";
import type { SqlReferencedNames, SqlTablePlan } from "../worker-protocol.ts";
import type { BoundExpression } from "./bound-plan.ts";
import type { ColumnStats } from "./column-stats.ts";
import { buildRaiseErrorSql, WorkerQueryError } from "./errors.ts";
import { formatPhysicalColumnName, PLACEHOLDER_COLUMN } from "./internal-names.ts";
import { getSourceExpressions } from "./lineage.ts";
import type { MaterializedTable } from "./materialize-table.ts";
import { isColumnSelected } from "./table-builder.ts";
import type { InferredColumnType } from "./type-inference.ts";
import { findIriColumns, getVisibleColumns } from "./visible-columns.ts";

interface TableViewContext {
  table: MaterializedTable;
  plan: SqlTablePlan;
  referencedNames: SqlReferencedNames;
  conversions: ColumnConversions;
}

/** The SQL expressions that replace the plain values of some columns in one query. */
export type ColumnConversions = Map<ColumnStats, string>;

/** Captures the last segment of an IRI, which is the id. A trailing slash and a query may follow it. */
export const IRI_ID_SQL_PATTERN = "([^/?]*)/?(?:[?].*)?$";
/** Identifies the expression of `buildUnloadedColumnSql` in a bound plan. */
const UNLOADED_COLUMN_MARKER = "[vitrine:columnNotLoaded]";

/** Builds the statement that exposes `table` as the view `plan.name`, for a query that contains `referencedNames`. */
export function buildTableViewSql(
  table: MaterializedTable,
  plan: SqlTablePlan,
  referencedNames: SqlReferencedNames,
  conversions: ColumnConversions = new Map(),
): string {
  const selectList = buildTableSelectList(table, plan, referencedNames, conversions);
  return `CREATE TEMP VIEW ${quoteSqlIdentifier(plan.name)} AS SELECT ${selectList} FROM ${table.physicalName}`;
}

/** Builds the select list that converts the physical columns of `table` to the columns that a query sees. */
export function buildTableSelectList(
  table: MaterializedTable,
  plan: SqlTablePlan,
  referencedNames: SqlReferencedNames,
  conversions: ColumnConversions,
): string {
  const context = { table, plan, referencedNames, conversions };
  const { names } = referencedNames;
  const columnItems = getVisibleColumns(table.rootStats).map(([sqlName, column]) => {
    const isReferenced =
      plan.selectsAllColumns || isColumnSelected(sqlName, names) || isColumnSelected(column.name, names);
    const columnSql = isReferenced
      ? buildColumnSql(column, context, plan.selectsAllColumns)
      : buildUnloadedColumnSql(sqlName);
    return `${columnSql} AS ${quoteSqlIdentifier(sqlName)}`;
  });
  const idItems = findIriColumns(table).map(
    (column) => `${buildIriIdSql(column)} AS ${quoteSqlIdentifier(`${column.name}_id`)}`,
  );
  return (
    [...columnItems, ...idItems, ...buildUtcItems(table.rootStats, context, "AS")].join(", ") ||
    `${PLACEHOLDER_COLUMN} AS value`
  );
}

/**
 * Throws if `expressions` use a column that the analysis of the query reported as unreferenced, since the view returns
 * NULL for it. The column cannot call `error()` itself: under EXISTS, for example, DuckDB may compute unused columns.
 */
export function assertNoUnloadedColumns(expressions: BoundExpression[]): void {
  const references = expressions.filter(({ origins }) => origins);
  for (const source of references.flatMap((reference) => getSourceExpressions(reference))) {
    // The constant may be inside a cast.
    const text = (source.children?.[0] ?? source).value?.value;
    if (typeof text === "string" && text.startsWith(UNLOADED_COLUMN_MARKER))
      throw new WorkerQueryError(
        "columnNotLoaded",
        `The column ${text.slice(UNLOADED_COLUMN_MARKER.length)} was not loaded. Reference each column that the query needs by name.`,
      );
  }
}

/** Returns the fields of `parent` whose `<name>_utc` column is among `names`, each with its SQL name. */
export function findUtcColumns(
  table: MaterializedTable,
  parent: ColumnStats,
  names: Set<string>,
): [sqlName: string, column: ColumnStats][] {
  const columns = getVisibleColumns(parent);
  return columns.filter(([sqlName, column]) => {
    const utcName = `${sqlName}${UTC_COLUMN_SUFFIX}`.toLowerCase();
    const isTimestamp = table.inferredTypes.get(column)?.sqlType === "TIMESTAMP";
    return isTimestamp && names.has(utcName) && !columns.some(([name]) => name.toLowerCase() === utcName);
  });
}

/** Builds a select item or a struct member for each `<name>_utc` that the query references among the fields of `parent`. */
function buildUtcItems(parent: ColumnStats, context: TableViewContext, syntax: "AS" | ":="): string[] {
  return findUtcColumns(context.table, parent, context.referencedNames.names).map(([sqlName, column]) => {
    const { typeMismatch, buildInstantSql } = context.table.inferredTypes.get(column) as InferredColumnType;
    const sql =
      column.columnIndex === undefined || typeMismatch || !buildInstantSql
        ? buildColumnSql(column, context, true)
        : buildInstantSql(formatPhysicalColumnName(column.columnIndex));
    const quotedName = quoteSqlIdentifier(sqlName + UTC_COLUMN_SUFFIX);
    return syntax === "AS" ? `${sql} AS ${quotedName}` : `${quotedName} := ${sql}`;
  });
}

/** Builds an expression that is always NULL, and that `assertNoUnloadedColumns` can recognize. */
function buildUnloadedColumnSql(sqlName: string): string {
  return `CASE WHEN false THEN ${quoteSqlString(UNLOADED_COLUMN_MARKER + sqlName)} END`;
}

/** Builds the expression of the `<name>_id` column, which extracts the id from each IRI in `column`. */
function buildIriIdSql({ columnIndex, hasNonIntegerIds, iriCount }: ColumnStats): string {
  // Without IRIs the type of the ids is unknown. An untyped NULL combines with an id of either type, as in `coalesce`.
  if (columnIndex === undefined || iriCount === 0) return "NULL";
  const idSql = `url_decode(regexp_extract(${formatPhysicalColumnName(columnIndex)}, '${IRI_ID_SQL_PATTERN}', 1))`;
  return `${idSql}::${hasNonIntegerIds ? "VARCHAR" : "BIGINT"}`;
}

/**
 * Builds the expression that reads `column`. `isAncestorSelected` is true if the query selects the entire row, or an
 * entire object that contains `column`.
 *
 * A column with a type mismatch becomes a call of `error()`. The optimizer removes unused columns, so only the queries
 * that use the column fail. It does not remove unused struct members, so for those the referenced names decide.
 */
function buildColumnSql(column: ColumnStats, context: TableViewContext, isAncestorSelected: boolean): string {
  const { table, plan, referencedNames } = context;
  const inferredType = table.inferredTypes.get(column) as InferredColumnType;
  const { kind, sqlType, typeMismatch } = inferredType;
  if (typeMismatch) {
    if (!isAncestorSelected && !isColumnSelected(column.name, referencedNames.names)) return `NULL::${sqlType}`;
    const message = column.declaredSchema.rejection ?? formatTypeMismatchMessage(plan.name, column, inferredType);
    return `${buildRaiseErrorSql("columnTypeMismatch", quoteSqlString(message))}::${sqlType}`;
  }
  const cellSql = column.columnIndex === undefined ? "NULL" : formatPhysicalColumnName(column.columnIndex);
  if (kind !== "object") {
    const { nullValue } = column.declaredSchema;
    const valueSql =
      nullValue === undefined
        ? cellSql
        : `nullif(${cellSql}::${sqlType}, TRY_CAST(${quoteSqlString(nullValue)} AS ${sqlType}))`;
    return context.conversions.get(column) ?? `${valueSql}::${sqlType}`;
  }
  // A spec can declare hundreds of nested members, and each one slows down every stage that reads the plan.
  if (!isAncestorSelected && !isColumnSelected(column.name, referencedNames.names) && column.valueCount === 0)
    return "NULL::JSON";
  // An object that was always empty is treated as a map, so that a query can look up any key in it.
  if (column.children.size === 0) return `CASE WHEN ${cellSql} IS NOT NULL THEN '{}'::JSON END`;
  const isObjectSelected = isAncestorSelected || referencedNames.leafNames.has(column.name.toLowerCase());
  const members = getVisibleColumns(column).map(
    ([sqlName, member]) => `${quoteSqlIdentifier(sqlName)} := ${buildColumnSql(member, context, isObjectSelected)}`,
  );
  return `CASE WHEN ${cellSql} IS NOT NULL THEN struct_pack(${[...members, ...buildUtcItems(column, context, ":=")].join(", ")}) END`;
}

function formatTypeMismatchMessage(
  tableName: string,
  column: ColumnStats,
  { kind, sqlType, typeMismatch }: InferredColumnType,
): string {
  const qualifiedName = `${tableName}.${truncateText(column.path.join("."), 200)}`;
  const hint =
    "Omit the column, or exclude that row with `arguments`. The operator can set its type in namespaces.<name>.columns.";
  return `${qualifiedName} is ${kind === "object" ? "an object" : sqlType}, and cannot hold ${typeMismatch}. ${hint}`;
}
