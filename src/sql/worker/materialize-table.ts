/** Converts a staging table to a typed table in the internal schema. */
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { findNestedArrays, type SqlLogicalType } from "../tables/row-schema.ts";
import type { SqlTablePlan } from "../worker-protocol.ts";
import { type ColumnStats, FALSE_CELL } from "./column-stats.ts";
import { WorkerQueryError } from "./errors.ts";
import {
  formatPhysicalColumnName,
  INTERNAL_SCHEMA,
  PLACEHOLDER_COLUMN,
  SYNTHETIC_KEY_PREFIX,
} from "./internal-names.ts";
import { hasAmbiguousDecimalPoint, markDigitGrouping } from "./number-formats.ts";
import { SqlTableBuilder } from "./table-builder.ts";
import { type InferredColumnType, inferColumnType, inferLogicalType } from "./type-inference.ts";

export interface MaterializedTable {
  /** The schema-qualified name. The table has a column for each field that has values and no type mismatch. */
  physicalName: string;
  rootStats: ColumnStats;
  /** The type of every field, at any depth. */
  inferredTypes: Map<ColumnStats, InferredColumnType>;
  rowCount: number;
  /** The lower-case names of the loaded columns, or `undefined` if all columns were loaded. */
  selectedColumns?: Set<string>;
  /** The zone to which its times in UTC were converted. */
  timeZone: string;
  /** False for a table of a profile whose zone is not the `TimeZone` of the database. */
  isInSessionTimeZone: boolean;
  currencies: string[];
  /** These two are those of the `TableRowReader`. They tell what `_parent` refers to. */
  keyField?: string;
  parentPathLength?: number;
}

export type MaterializedTablesByPlan = Map<SqlTablePlan, MaterializedTable>;

let nextTableId = 0;

/**
 * Reads the remaining rows into `initialBuilder`, creates the typed table, and drops the staging table.
 * `plan` describes the complete snapshot, whereas a preloading builder was created with the plan of a partial one.
 */
export async function materializeTable(
  initialBuilder: SqlTableBuilder,
  plan: SqlTablePlan,
): Promise<MaterializedTable> {
  let builder = initialBuilder;
  try {
    await builder.appendPendingChunks();
    const requiredColumns = getRequiredColumns(builder);
    if (requiredColumns !== builder.selectedColumns) {
      await builder.stagingTable.drop();
      builder = new SqlTableBuilder(builder.database, plan, requiredColumns);
      await builder.appendPendingChunks();
    }
    // A list inside a lone item can be found only in the pass after the one that found the outer list.
    while (builder.rowReader.listNormalizer.needsSecondPass) {
      await builder.stagingTable.drop();
      const listFields = builder.rowReader.listNormalizer.root;
      builder = new SqlTableBuilder(builder.database, { ...plan, listFields }, builder.selectedColumns);
      await builder.appendPendingChunks();
    }
    if (getDescendantColumns(builder.rootStats).some(needsRestagingAsJson)) {
      await builder.stagingTable.drop();
      builder = new SqlTableBuilder(
        builder.database,
        { ...plan, listFields: builder.rowReader.listNormalizer.root },
        builder.selectedColumns,
        builder.rootStats,
      );
      await builder.appendPendingChunks();
    }
    assertMaterializable(builder, plan);
    return await createTypedTable(builder, plan);
  } finally {
    await builder.stagingTable.drop();
  }
}

/** Returns the `selectedColumns` of `builder`, or a superset if a skipped field can change the meaning of a loaded one. */
function getRequiredColumns({ rootStats, selectedColumns }: SqlTableBuilder): Set<string> | undefined {
  if (!selectedColumns || getDescendantColumns(rootStats).some(hasAmbiguousDecimalPoint)) return undefined;
  const currencyFields = [...rootStats.children.values()].filter((field) => field.hasSkippedCurrencyCode);
  if (currencyFields.length === 0) return selectedColumns;
  return new Set([...selectedColumns, ...currencyFields.map(({ name }) => name.toLowerCase())]);
}

/** Whether the values of `column` have no common structure, so that a second pass must stage them as JSON. */
function needsRestagingAsJson(column: ColumnStats): boolean {
  return !column.isStagedAsJson && inferLogicalType(column) === "json";
}

function assertMaterializable({ rootStats, rowReader }: SqlTableBuilder, plan: SqlTablePlan): void {
  if (rootStats.exceedsLimits)
    throw new WorkerQueryError(
      "tooManyColumns",
      `${plan.name} cannot be loaded as a table: its rows have thousands of distinct fields. Use its list tool.`,
    );
  if (rowReader.notListDescription)
    throw new WorkerQueryError("unknownTable", `${plan.name} cannot be loaded: ${rowReader.notListDescription}.`);
  if (plan.nestedPath === undefined || rowReader.hasNestedArray || plan.rowCount === 0 || plan.isAbsentListEmpty)
    return;
  const parentPrefix = plan.name.slice(0, -plan.nestedPath.length);
  const declaredChildTables = findNestedArrays(plan.rowSchema).map(({ path }) => parentPrefix + path.join("_"));
  const hint =
    declaredChildTables.length === 0 || declaredChildTables.includes(plan.name)
      ? " If the API sends it only on request, request it in `arguments`."
      : formatSuggestion(plan.name, declaredChildTables);
  throw new WorkerQueryError(
    "unknownTable",
    `There is no table ${plan.name}: no row has such an array.${hint}`,
    plan.name,
  );
}

async function createTypedTable(builder: SqlTableBuilder, plan: SqlTablePlan): Promise<MaterializedTable> {
  const { database, rootStats, rowCount, rowReader, stagingTable, selectedColumns } = builder;
  // `_row` is a surrogate key, which only child tables and tables without a key field need.
  if (plan.nestedPath === undefined && rowReader.keyField !== undefined)
    rootStats.children.delete(`${SYNTHETIC_KEY_PREFIX}_row`);
  markDigitGrouping(getDescendantColumns(rootStats));
  const timeZone = plan.timeZone ?? database.timeZone;
  const inferredTypes = new Map(
    getDescendantColumns(rootStats).map((column) => [column, inferColumnType(column, timeZone)]),
  );
  // A missing or duplicate parent key would make joins wrong, so it fails the queries that use `_parent`.
  const parentColumn = rootStats.children.get(`${SYNTHETIC_KEY_PREFIX}_parent`);
  const parentType = parentColumn && inferredTypes.get(parentColumn);
  if (parentType) parentType.typeMismatch ??= rowReader.invalidKeyDescription;

  const selectList = [PLACEHOLDER_COLUMN];
  for (const [column, { kind, typeMismatch, buildCastSql, buildRetainedColumns }] of inferredTypes) {
    if (column.columnIndex === undefined || typeMismatch || column.hasObjectItems) continue;
    const columnName = formatPhysicalColumnName(column.columnIndex);
    const textSql = buildStagedTextSql(columnName, column, kind);
    selectList.push(`${kind === "object" ? textSql : buildCastSql(textSql)} AS ${columnName}`);
    for (const [suffix, sql] of buildRetainedColumns?.(textSql) ?? [])
      selectList.push(`${sql} AS ${columnName}${suffix}`);
  }
  const physicalName = `${INTERNAL_SCHEMA}.table_${nextTableId++}`;
  const stagingName = await stagingTable.ensureTable();
  await database.connection.run(`CREATE TABLE ${physicalName} AS SELECT ${selectList.join(", ")} FROM ${stagingName}`);
  return {
    physicalName,
    rootStats,
    inferredTypes,
    rowCount,
    selectedColumns,
    timeZone,
    isInSessionTimeZone: timeZone === database.timeZone,
    currencies: [...rowReader.currencies].sort(),
    keyField: rowReader.keyField,
    parentPathLength: rowReader.parentPathLength,
  };
}

/** Builds SQL that reads the staged text of `column` from `columnName`, with NULL for the markers of an empty value. */
function buildStagedTextSql(columnName: string, column: ColumnStats, kind: SqlLogicalType): string {
  let textSql = columnName;
  if (column.falseCount > 0) {
    // In a column that also has `true`, `false` is a value.
    const falseSql = kind === "boolean" || (kind === "text" && column.hasCategory("boolean")) ? "'false'" : "NULL";
    textSql = `(CASE WHEN ${textSql} = '${FALSE_CELL}' THEN ${falseSql} ELSE ${textSql} END)`;
  }
  return column.emptyStringCount > 0 && kind !== "text" ? `nullif(${textSql}, '')` : textSql;
}

function getDescendantColumns(parent: ColumnStats): ColumnStats[] {
  return [...parent.children.values()].flatMap((child) => [child, ...getDescendantColumns(child)]);
}
