/**
 * Reads a text column of numbers as numbers in the queries that order it or compute with it. In other queries it stays
 * text, so that `1.1` and `1.10` remain two values.
 */
import { isLabelFieldName } from "../../tables/column-name-hints.ts";
import { DEFAULT_DECIMAL_SCALE, formatDecimalType, MAX_DECIMAL_PRECISION } from "../../tables/row-schema.ts";
import { type BoundExpression, getBoundFunctionName } from "../bound-plan.ts";
import type { ColumnStats } from "../column-stats.ts";
import { WorkerQueryError } from "../errors.ts";
import { getSourceExpressions } from "../lineage.ts";
import { type ColumnUse, getOtherSources, getStringLiteral, isRowValue } from "./column-uses.ts";
import { type ConversionContext, getColumnUses, type LoadedColumn } from "./loaded-column.ts";

/** A column of numbers in text that the query orders. */
interface OrderedColumn {
  column: LoadedColumn;
  /** The SQL that reads it as numbers. Unset if that would change the meaning of another use. */
  numericSql?: string;
  /** The query must be rejected unless it reads the column as numbers. */
  isTextOrderWrong: boolean;
}

const PLAIN_NUMBER_PATTERN = /^-?(0|[1-9]\d*)(\.\d+)?$/;
export const NUMERIC_TYPE_PATTERN: RegExp = /^(DECIMAL|DOUBLE|FLOAT|U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?)$/;

/** Whether `column` is text, or a list of text, with numbers whose order as text could be mistaken for their order. */
export function hasNumbersAsText(column: LoadedColumn): boolean {
  const { stats, type } = column;
  const { countByCategory, hasFormattedQuantities, declaredSchema } = getValueStats(stats);
  if (declaredSchema.isOverridden || stats.maskedCount > 0 || stats.digitGroupingEvidence) return false;
  return /^VARCHAR(\[])?$/.test(type.sqlType) && (countByCategory.number > 0 || hasFormattedQuantities);
}

/** Whether every value of `column` is a number or "", and one DECIMAL type can hold them all. */
export function canConvertToNumbers(column: LoadedColumn): boolean {
  const stats = getValueStats(column.stats);
  const fitsDecimal = stats.maxIntegerDigits + stats.maxScale <= MAX_DECIMAL_PRECISION;
  return hasNumbersAsText(column) && stats.getMismatch("number") === undefined && fitsDecimal;
}

/** Builds the SQL that reads `column` as numbers. If `keepsFormat`, it adds no decimal place that no value has. */
export function buildNumericConversionSql({ stats, type, physicalName }: LoadedColumn, keepsFormat: boolean): string {
  const { maxScale, maxIntegerDigits } = getValueStats(stats);
  const isMinimal = keepsFormat || isLabelFieldName(stats.name);
  const defaultScale = isMinimal ? 0 : Math.min(DEFAULT_DECIMAL_SCALE, MAX_DECIMAL_PRECISION - maxIntegerDigits);
  const sqlType = formatDecimalType(Math.max(maxScale, defaultScale), maxIntegerDigits);
  // TRY_CAST converts "" to NULL. Every other value is a number.
  return `TRY_CAST(${physicalName} AS ${sqlType}${type.kind === "array" ? "[]" : ""})`;
}

/** Reads as numbers each text column that the query orders, and throws where neither conversion is certain to be right. */
export async function checkNumericText(context: ConversionContext): Promise<void> {
  const orderedColumns: OrderedColumn[] = [];
  for (const column of [...context.columns.values()].filter(hasNumbersAsText)) {
    if (context.conversions.has(column.stats)) await checkNumericConversion(column, context);
    else orderedColumns.push(...(await analyzeOrdering(column, context)));
  }
  // Two columns that the query compares with each other bind only if both are read as numbers.
  for (const group of [orderedColumns, ...orderedColumns.map((ordered) => [ordered])]) {
    const newConversions = group.flatMap(({ column: { stats }, numericSql }) =>
      numericSql === undefined || context.conversions.has(stats) ? [] : [[stats, numericSql] as const],
    );
    if (newConversions.length === 0 || !(await context.findUses(new Map([...context.conversions, ...newConversions]))))
      continue;
    for (const [stats, sql] of newConversions) context.conversions.set(stats, sql);
  }
  for (const { column, isTextOrderWrong } of orderedColumns)
    if (isTextOrderWrong && !context.conversions.has(column.stats)) throw createNumericTextError(column);
}

/** Checks `column`, which the query can only bind as numbers. Its uses are those of the cast that reads it. */
async function checkNumericConversion(column: LoadedColumn, context: ConversionContext): Promise<void> {
  const uses = context.uses.filter(({ source }) => isColumnCast(source, column.stats));
  if (uses.some(isIdentityUse) && (await changesIdentity(column, context))) throw createNumericTextError(column);
  context.conversions.set(column.stats, buildNumericConversionSql(column, uses.some(isRowOutput)));
}

/** Returns how the query can order `column`, or an empty array if it does not order it or text order is right. */
async function analyzeOrdering(column: LoadedColumn, context: ConversionContext): Promise<OrderedColumn[]> {
  const stats = getValueStats(column.stats);
  const uses = getColumnUses(context, column);
  // The numbers of an enum, such as the statuses 50, 100 and 1000, are levels and have no meaningful prefix.
  const isLabel =
    isLabelFieldName(stats.name) &&
    !stats.declaredSchema.enumValues?.every((value) => PLAIN_NUMBER_PATTERN.test(value));
  const isCode = isLabel || (stats.hasLeadingZeroOrPlus && !stats.hasDecimalPoint);
  // Text order is meant by `code BETWEEN '400' AND '499'`.
  const isCompared = uses.some(
    (use) => use.kind === "range" && !(isCode && getOtherSources(use).some(getStringLiteral)),
  );
  const orderUses = uses.filter(({ kind }) => kind === "order");
  if ((!isCompared && orderUses.length === 0) || (isCode && stats.hasLeadingZeroOrPlus)) return [];
  const isMostlyNumeric = stats.countByCategory.number * 2 >= stats.valueCount - stats.emptyStringCount;
  const isFormatted = !isCode && stats.valueCount > 1 && (await hasFormattedMajority(column, context));
  if (!isMostlyNumeric && !isFormatted) return [];

  const isOutput = uses.some(isRowOutput);
  const canOrderDiffer = isCompared || isFormatted || (await hasOrderInversion(column, context));
  if (!canOrderDiffer && (isCode || isOutput)) return [];
  const isConvertible =
    canConvertToNumbers(column) &&
    uses.every((use) => isValidOnNumbers(use, stats)) &&
    !(uses.some(isIdentityUse) && (await changesIdentity(column, context))) &&
    !((isCode || isOutput) && (await hasVersionNumbers(column, context)));
  return [
    {
      column,
      numericSql: isConvertible ? buildNumericConversionSql(column, isOutput) : undefined,
      // A code that cannot be converted is sorted as text, but a function such as `max` has no certain result.
      isTextOrderWrong: canOrderDiffer && (!isCode || orderUses.some(({ consumer }) => consumer)),
    },
  ];
}

function getValueStats(stats: ColumnStats): ColumnStats {
  return stats.itemStats ?? stats;
}

export function isColumnCast(source: BoundExpression, stats: ColumnStats): boolean {
  if (getBoundFunctionName(source) !== "__cast") return false;
  return getSourceExpressions(source.children?.[0] ?? {}).some(({ columnStats }) => columnStats === stats);
}

function isRowOutput({ kind, operand }: ColumnUse): boolean {
  return kind === "output" && isRowValue(operand);
}

function isIdentityUse(use: ColumnUse): boolean {
  return use.kind === "group" || use.kind === "equality" || isRowOutput(use);
}

/** Whether `use` has the same meaning on the numbers of `stats` as on their text, apart from their order. */
function isValidOnNumbers(use: ColumnUse, stats: ColumnStats): boolean {
  if (use.kind === "cast") return NUMERIC_TYPE_PATTERN.test(use.consumer?.return_type?.id ?? "");
  if (use.kind !== "range" && use.kind !== "equality") return use.kind !== "function";
  return getOtherSources(use).every((source) => {
    const { columnStats } = source;
    if (!columnStats) return PLAIN_NUMBER_PATTERN.test(getStringLiteral(source) ?? "");
    // DuckDB converts the other side of an equality to the type of this one, which must not round it.
    if (use.kind === "equality" && (columnStats.maxScale > stats.maxScale || columnStats.emptyStringCount > 0))
      return false;
    return !columnStats.getMismatch("number") && !columnStats.hasLeadingZeroOrPlus;
  });
}

/** Builds a subquery with the distinct non-empty values of `column` as `text`, and as `number` if they are one. */
function buildValuesSql(column: LoadedColumn): string {
  const { type, physicalName, table } = column;
  const unnest = (sql: string): string => (type.kind === "array" ? `unnest(${sql})` : sql);
  return `(SELECT DISTINCT * FROM (SELECT ${unnest(physicalName)} AS text, ${unnest(buildNumericConversionSql(column, true))} AS number
    FROM ${table.physicalName}) WHERE text <> '')`;
}

/** Whether a value of `column` has a leading zero, or two different values are the same number. */
function changesIdentity(column: LoadedColumn, { testRows }: ConversionContext): Promise<boolean> {
  const conditionSql = "count(*) > count(DISTINCT number) OR bool_or(regexp_matches(text, '^0\\d|^\\+\\d+$'))";
  return testRows(column.table, `SELECT ${conditionSql} FROM ${buildValuesSql(column)}`);
}

/** Whether `column` has values such as `1.9` and `1.10`, whose trailing zeros are not padding to a common scale. */
function hasVersionNumbers(column: LoadedColumn, { testRows }: ConversionContext): Promise<boolean> {
  const conditionSql =
    "count(DISTINCT length(split_part(text, '.', 2))) > 1 AND bool_or(regexp_matches(text, '\\.\\d*[1-9]0+$'))";
  return testRows(column.table, `SELECT ${conditionSql} FROM ${buildValuesSql(column)}`);
}

/** Whether two numbers in `column` are in a different order as text. */
function hasOrderInversion(column: LoadedColumn, { testRows }: ConversionContext): Promise<boolean> {
  const pairsSql = `SELECT number < lag(number) OVER (ORDER BY text) AS is_inverted
    FROM ${buildValuesSql(column)} WHERE number IS NOT NULL`;
  return testRows(column.table, `SELECT bool_or(is_inverted) FROM (${pairsSql})`);
}

/** Whether `column` has formatted quantities, such as `1,234.50`, and most of its values have no letter. */
async function hasFormattedMajority(column: LoadedColumn, { testRows }: ConversionContext): Promise<boolean> {
  if (!getValueStats(column.stats).hasFormattedQuantities) return false;
  const conditionSql = "count_if(regexp_matches(text, '\\pL')) * 2 < count(*)";
  return testRows(column.table, `SELECT ${conditionSql} FROM ${buildValuesSql(column)}`);
}

function createNumericTextError({ qualifiedName, stats, settingPath }: LoadedColumn): WorkerQueryError {
  const { maxScale, hasFormattedQuantities } = getValueStats(stats);
  const mismatch = getValueStats(stats).getMismatch("number");
  const cause = mismatch
    ? `it also contains ${mismatch}`
    : "the query also uses it as text, or its format matters, as in 1.1 and 1.10";
  const numberSql = hasFormattedQuantities
    ? `replace(${stats.name}, <grouping separator>, '') and a cast to DECIMAL`
    : `TRY_CAST(${stats.name} AS DECIMAL(38,${Math.min(maxScale, MAX_DECIMAL_PRECISION)}))`;
  return new WorkerQueryError(
    "ambiguousNumericText",
    `${qualifiedName} has numbers as text, where "9" sorts after "10", and cannot be read as numbers because ${cause}. For numeric order, use ${numberSql}. For text order, use ${stats.name} || ''. The operator can set ${settingPath}.type to DECIMAL or VARCHAR.`,
  );
}
