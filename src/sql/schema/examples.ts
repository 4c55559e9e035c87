/** Builds example queries. A model copies them, so each must run unchanged and give a meaningful result. */
import { formatSqlIdentifier, quoteSqlString } from "../../core/text/sql-quote.ts";
import { splitWords } from "../../core/text/words.ts";
import { isCurrencyFieldName, isMoneyFieldName } from "../tables/column-name-hints.ts";
import type { SqlValueSchema } from "../tables/row-schema.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { SqlView } from "../views.ts";
import { type ListedColumn, listColumns } from "./columns.ts";
import { formatColumnReference, formatJoinCondition } from "./joins.ts";
import { getRequiredArguments, hasUnbypassableDefault } from "./required-arguments.ts";
import type { DescribedTable } from "./summary.ts";

/** A status, or the name of a flag, of a row that does not belong in a total. */
const EXCLUDED_STATE_PATTERN =
  /^(is|pro|forma|proforma|draft|void(ed)?|cancell?ed|deleted|failed|rejected|declined|submitted)$/;
const STATUS_NAME_PATTERN = /^(\w*_?status|state)$/i;
const TYPE_NAME_PATTERN = /^(type|kind|direction)$/i;
/** The value of a type column for a row whose amount is meant to be added to those of the other types. */
const CORRECTION_TYPE_PATTERN = /^correction$/i;
/** The sum of these amounts over rows has no meaning. */
const NON_ADDITIVE_WORD_PATTERN = /^(price|balance|rate|unit|limit|per)$/;

/** Bounds the search for a table with amounts, because inspecting a source builds its row schema. */
const MAX_INSPECTED_SOURCES = 60;

/** Returns the one of `sources` that makes the best example: one with amounts, or else with dates. */
export function findExampleSource(
  sources: SqlTableSource[],
  getRowSchema: (source: SqlTableSource) => SqlValueSchema,
): SqlTableSource | undefined {
  // A sub-collection costs one request for each parent.
  const candidates = sources
    .filter((source) => !source.parent && getRequiredArguments(source, sources).length === 0)
    .slice(0, MAX_INSPECTED_SOURCES);
  const findSource = (predicate: (columns: ListedColumn[]) => unknown): SqlTableSource | undefined =>
    candidates.find((source) => predicate(listColumns(getRowSchema(source))) && !hasUnbypassableDefault(source));
  return findSource(findMoneyColumns) ?? findSource(findDateColumn) ?? findSource(() => true);
}

/** Builds up to three queries: an aggregate over the first of `tables`, a join of one of them, and a call of one of `views`. */
export function buildExampleQueries(tables: DescribedTable[], views: SqlView[]): string[] {
  const [table] = tables;
  if (!table || table.summary.required?.length || hasUnbypassableDefault(table.source)) return [];
  const asOfMacro = views.find(({ signature, isScalar }) => !isScalar && signature.endsWith("(as_of)"));
  return [
    buildAggregateExample(table),
    buildJoinExample(tables),
    asOfMacro && `SELECT * FROM ${formatSqlIdentifier(asOfMacro.name)}(current_date)`,
  ].filter((example) => example !== undefined);
}

function buildAggregateExample({ summary, columns }: DescribedTable): string {
  const formatColumn = ({ path }: ListedColumn): string => formatColumnReference(...path);
  const dateColumn = findDateColumn(columns);
  const moneyColumns = findMoneyColumns(columns);
  const selectItems = [
    dateColumn && `strftime(${formatColumn(dateColumn)}, '%Y-%m') AS month`,
    ...(moneyColumns ? [...columns.filter(isCategoryColumn), moneyColumns.currency].map(formatColumn) : []),
    moneyColumns && `sum(${formatColumn(moneyColumns.amount)}) AS ${getUnusedAlias("total", columns)}`,
    "count(*) AS n",
  ].filter(Boolean);
  const grouping = selectItems.length > 1 ? " GROUP BY ALL ORDER BY ALL" : "";
  return `SELECT ${selectItems.join(", ")} FROM ${formatSqlIdentifier(summary.name)}${buildWhereClause(columns)}${grouping}`;
}

/** Counts the rows for each target of the first join between two different tables, which repeats no counted row. */
function buildJoinExample(tables: DescribedTable[]): string | undefined {
  const join = tables.flatMap(({ joins }) => joins).find(({ table, targetTable }) => table !== targetTable);
  if (!join) return undefined;
  const { table, targetTable, targetKey } = join;
  const filteredTable = tables.find(({ summary }) => [table, targetTable].includes(summary.name)) as DescribedTable;
  const whereClause = buildWhereClause(filteredTable.columns, filteredTable.summary.name);
  const fromClause = `${formatSqlIdentifier(table)} JOIN ${formatSqlIdentifier(targetTable)} ON ${formatJoinCondition(join)}`;
  return `SELECT ${formatColumnReference(targetTable, targetKey)}, count(*) AS n FROM ${fromClause}${whereClause} GROUP BY ALL ORDER BY n DESC LIMIT 10`;
}

/** Builds a WHERE clause that excludes drafts and voided rows, or returns "" if `columns` identify none. */
function buildWhereClause(columns: ListedColumn[], ...qualifier: string[]): string {
  const conditions = columns.flatMap(({ path, schema: { enumValues = [] }, sqlType }) => {
    const name = path.join(".");
    const columnSql = formatColumnReference(...qualifier, ...path);
    if (sqlType === "BOOLEAN") return isExcludedState(name) ? `${columnSql} IS NOT TRUE` : [];
    const includedValues = enumValues.filter((value) => !isExcludedState(value)).map(quoteSqlString);
    if (!STATUS_NAME_PATTERN.test(name) || [0, enumValues.length].includes(includedValues.length)) return [];
    return `${columnSql} ${includedValues.length > 1 ? `IN (${includedValues.join(", ")})` : `= ${includedValues}`}`;
  });
  return conditions.length > 0 ? ` WHERE ${conditions.join(" AND ")}` : "";
}

function isExcludedState(text: string): boolean {
  const words = splitWords(text);
  return words.some((word) => word.length > 3) && words.every((word) => EXCLUDED_STATE_PATTERN.test(word));
}

/** Returns whether the values of a column may separate amounts that must not be added, such as sales and bills. */
function isCategoryColumn({ path, schema: { enumValues }, sqlType }: ListedColumn): boolean {
  const name = path.join(".");
  // Without named values, a status cannot be filtered on.
  if (STATUS_NAME_PATTERN.test(name)) return !enumValues || enumValues.some((value) => /^\d+$/.test(value));
  const hasOnlyCorrections =
    enumValues?.length === 2 && enumValues.some((value) => CORRECTION_TYPE_PATTERN.test(value));
  return TYPE_NAME_PATTERN.test(name) && sqlType === "VARCHAR" && !hasOnlyCorrections;
}

/** Returns an additive amount and the currency column beside it, at the top level or in a nested object. */
function findMoneyColumns(columns: ListedColumn[]): { amount: ListedColumn; currency: ListedColumn } | undefined {
  const getParentPath = ({ path }: ListedColumn): string => path.slice(0, -1).join(".");
  const amounts = columns.filter(({ path, sqlType }) => {
    const name = path.join("_");
    const isAdditive = !splitWords(name).some((word) => NON_ADDITIVE_WORD_PATTERN.test(word));
    return sqlType.startsWith("DECIMAL") && !sqlType.endsWith("]") && isMoneyFieldName(name) && isAdditive;
  });
  const preferredAmounts = amounts.filter(({ path }) => /^(amount|total)$/i.test(path[0] as string));
  for (const amount of [...preferredAmounts, ...amounts.filter(({ path }) => path.length === 1)]) {
    const currency = columns.find(
      (column) => isCurrencyFieldName(column.path.at(-1) as string) && getParentPath(column) === getParentPath(amount),
    );
    if (currency) return { amount, currency };
  }
  return undefined;
}

/** Prefers the date of the document to a due date or to the time of a change. */
function findDateColumn(columns: ListedColumn[]): ListedColumn | undefined {
  const dateColumns = columns.filter(({ path, sqlType }) => path.length === 1 && /^(DATE|TIMESTAMP)$/.test(sqlType));
  const findByName = (pattern: RegExp): ListedColumn | undefined =>
    dateColumns.find(({ path }) => pattern.test(path[0] as string));
  return findByName(/^date$|issue|book|post|^doc/i) ?? findByName(/^created/i) ?? dateColumns[0];
}

/** An alias that is also a column's name would make a later WHERE or HAVING ambiguous to the reader. */
function getUnusedAlias(alias: string, columns: ListedColumn[]): string {
  return columns.some(({ path }) => path[0]?.toLowerCase() === alias) ? `${alias}_sum` : alias;
}
