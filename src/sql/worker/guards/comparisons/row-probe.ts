/** Evaluates bound expressions over the loaded rows, to find out whether a comparison affects any of them. */
import type { DuckDBConnection } from "@duckdb/node-api";
import { getErrorMessage } from "../../../../core/errors.ts";
import { memoizeByKey } from "../../../../core/memoize.ts";
import { formatSqlIdentifier, quoteSqlString } from "../../../../core/text/sql-quote.ts";
import { type BoundConstant, type BoundExpression, getBoundFunctionName } from "../../bound-plan.ts";
import type { ColumnStats } from "../../column-stats.ts";
import { formatPhysicalColumnName, SOURCE_TEXT_SUFFIX } from "../../internal-names.ts";
import { findInstantColumn, getSourceExpressions } from "../../lineage.ts";
import type { MaterializedTable } from "../../materialize-table.ts";
import { restartTransaction } from "../aggregates/tables/table-statistics.ts";
import { getTypeId } from "./comparisons.ts";

export interface RowProbeContext {
  connection: DuckDBConnection;
  tables: MaterializedTable[];
}

/** A SQL expression over the physical columns of `table`, or a constant expression if `table` is absent. */
export interface RowExpression {
  sql: string;
  table?: MaterializedTable;
}

const MAX_CACHED_PROBES_PER_TABLE = 100;
const MAX_EXPRESSION_CHARS = 2000;
const BIND_ERROR_PATTERN = /^(Binder|Catalog|Parser|Invalid Input|Not implemented) Error/;
const OPERATOR_NAME_PATTERN = /^\W+$/;
/** The result of a call without arguments, such as `"today"()`, and a folded `now()` can change between queries. */
const VOLATILE_SQL_PATTERN = /\(\)|make_timestamptz/;

/** A materialized table never changes, so a repeated query needs no second probe. */
const getProbeCache = memoizeByKey((_table: MaterializedTable) => new Map<string, string[]>());

/** Returns the first column of the rows of `sql`, which reads `table`, as text. */
export async function runProbe(
  { connection }: RowProbeContext,
  table: MaterializedTable | undefined,
  sql: string,
): Promise<string[]> {
  const cache = table && !VOLATILE_SQL_PATTERN.test(sql) ? getProbeCache(table) : undefined;
  const values = cache?.get(sql) ?? (await connection.runAndReadAll(sql)).getRows().map(([value]) => String(value));
  if (cache && cache.size < MAX_CACHED_PROBES_PER_TABLE) cache.set(sql, values);
  return values;
}

/**
 * Like `runProbe`, but returns no rows if `sql` does not bind. A bound call can lack arguments that are needed to
 * repeat it, such as a lambda or a collation, and that must not fail a valid query.
 */
export async function runProbeIfBindable(
  context: RowProbeContext,
  table: MaterializedTable,
  sql: string,
): Promise<string[]> {
  try {
    return await runProbe(context, table, sql);
  } catch (error) {
    if (!BIND_ERROR_PATTERN.test(getErrorMessage(error))) throw error;
    await restartTransaction(context.connection);
    return [];
  }
}

export function findColumnTable(column: ColumnStats, { tables }: RowProbeContext): MaterializedTable | undefined {
  return tables.find(({ inferredTypes }) => inferredTypes.has(column));
}

/** Returns the SQL type of `source`, a result of `getSourceExpressions`. */
export function getSourceType(source: BoundExpression, context: RowProbeContext): string {
  const { columnStats } = source;
  if (!columnStats) return getTypeId(source);
  return findColumnTable(columnStats, context)?.inferredTypes.get(columnStats)?.sqlType ?? "";
}

/** Whether `source` is computed from a date or a timestamp. */
export function isDerivedFromTime({ children = [] }: BoundExpression, context: RowProbeContext): boolean {
  return children
    .flatMap((child) => getSourceExpressions(child))
    .some((input) => /^(DATE|TIMESTAMP)/.test(getSourceType(input, context)) || isDerivedFromTime(input, context));
}

/** Builds the SQL that reads `column` in UTC. Returns `undefined` if its values have no known offset. */
export function buildColumnInstantSql(column: ColumnStats, context: RowProbeContext): string | undefined {
  const type = findColumnTable(column, context)?.inferredTypes.get(column);
  if (column.columnIndex === undefined) return undefined;
  return type?.buildInstantSql?.(formatPhysicalColumnName(column.columnIndex));
}

/**
 * Converts `source`, a result of `getSourceExpressions`, to SQL. Returns `undefined` unless it consists of scalar
 * functions, constants and the columns of one table. It is wrapped in TRY, since the query may exclude rows that fail.
 * With `usesColumnNames`, the SQL is for a message: it has the names that a query uses, and no TRY.
 */
export function toRowExpression(
  source: BoundExpression,
  context: RowProbeContext,
  usesColumnNames = false,
): RowExpression | undefined {
  const tables = new Set<MaterializedTable | undefined>();

  function formatArgument(argument: BoundExpression): string | undefined {
    const [argumentSource, ...otherSources] = getSourceExpressions(argument);
    return argumentSource && otherSources.length === 0 ? formatSource(argumentSource) : undefined;
  }

  function formatSource(expression: BoundExpression): string | undefined {
    const { columnStats, sourceTextOf, value: constant, children = [] } = expression;
    const typeId = getTypeId(expression);
    const instantColumn = findInstantColumn(expression);
    const column = columnStats ?? sourceTextOf ?? instantColumn;
    if (column?.columnIndex !== undefined) {
      tables.add(findColumnTable(column, context));
      if (usesColumnNames) return column.path.map(formatSqlIdentifier).join(".");
      if (instantColumn) return buildColumnInstantSql(instantColumn, context);
      return formatPhysicalColumnName(column.columnIndex) + (sourceTextOf ? SOURCE_TEXT_SUFFIX : "");
    }
    if (constant) return formatConstant(constant);
    const functionName = getBoundFunctionName(expression);
    if (expression.expression_class !== "BOUND_FUNCTION" || functionName === "random") return undefined;
    const argumentsSql = children.map(formatArgument);
    if (argumentsSql.includes(undefined) || argumentsSql.join().length > MAX_EXPRESSION_CHARS) return undefined;
    if (functionName === "__cast" && typeId === "VARCHAR" && getTypeId(children[0] ?? {}) === typeId)
      return argumentsSql[0];
    if (functionName === "__cast")
      return expression.return_type?.type_info ? undefined : `CAST(${argumentsSql[0]} AS ${typeId})`;
    if (OPERATOR_NAME_PATTERN.test(functionName) && children.length === 2)
      return `(${argumentsSql.join(` ${functionName} `)})`;
    return `${formatSqlIdentifier(functionName)}(${argumentsSql.join(", ")})`;
  }

  const sql = formatSource(source);
  if (sql === undefined || tables.size > 1) return undefined;
  return { sql: source.columnStats || usesColumnNames ? sql : `TRY(${sql})`, table: [...tables][0] };
}

/** DuckDB folds constant arguments, and serializes a DATE as days and a TIMESTAMP as microseconds since the epoch. */
function formatConstant({ type: { id: typeId = "" } = {}, value }: BoundConstant): string | undefined {
  if (typeId === "VARCHAR") return quoteSqlString(String(value));
  if (typeId === "INTERVAL") {
    const { months, days, micros } = value as Record<string, number>;
    return `(to_months(${months}) + to_days(${days}) + to_microseconds(${micros}))`;
  }
  if (!Number.isSafeInteger(value)) return undefined;
  if (typeId === "DATE") return `(DATE '1970-01-01' + ${value})`;
  if (typeId === "TIMESTAMP") return `make_timestamp(${value})`;
  if (typeId === "TIMESTAMP WITH TIME ZONE") return `make_timestamptz(${value})`;
  return /INT(EGER)?$/.test(typeId) ? `(${value})` : undefined;
}
