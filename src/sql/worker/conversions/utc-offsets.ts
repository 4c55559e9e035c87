/**
 * A timestamp column holds local times, so that each value stays on its day. This module handles the queries that need
 * instants instead: durations, comparisons of two columns, and ordering across different UTC offsets.
 */
import { quoteSqlString } from "../../../core/text/sql-quote.ts";
import { UTC_COLUMN_SUFFIX } from "../../tables/row-schema.ts";
import { type BoundExpression, getBoundFunctionName } from "../bound-plan.ts";
import { WorkerQueryError } from "../errors.ts";
import { getSourceExpressions } from "../lineage.ts";
import { buildTextInstantSql, buildTextTimestampSql, parseTimestamp } from "../timestamps.ts";
import { type ColumnUse, getOtherSources, getStringLiteral, isRowValue } from "./column-uses.ts";
import { type ConversionContext, getColumnUses, type LoadedColumn } from "./loaded-column.ts";

const DIFFERENCE_FUNCTION_PATTERN = /^(-|subtract|age)$/;
const UNIT_DIFFERENCE_FUNCTION_PATTERN = /^date_?(diff|sub)$/;
/** The units of `date_diff` that count calendar boundaries, for which local times are right. */
const CALENDAR_UNIT_PATTERN = /^(d|days?|w|weeks?|mon(th)?s?|quarters?|y|yrs?|years?|decades?|centur(y|ies))$/i;
const EPOCH_FUNCTION_PATTERN = /^epoch(_[mun]s)?$/;
const UTC_ZONE_PATTERN = /^(Etc\/)?(UTC|GMT)$/i;

export function isLocalTimeColumn({ type }: LoadedColumn): boolean {
  return type.isLocalTime === true;
}

/** Reads columns in UTC if the query uses only their instants. Throws if it needs both instants and local times. */
export async function checkUtcOffsets(context: ConversionContext): Promise<void> {
  for (const use of context.uses) {
    await checkZonedLiterals(use, context);
    await checkAssignedZone(use, context);
  }
  const usesByConsumer = new Map<BoundExpression, ColumnUse[]>();
  for (const use of context.uses) {
    const { column, consumer } = use;
    if (consumer && column && context.columns.get(column)?.type.buildInstantSql && needsInstants(use))
      usesByConsumer.set(consumer, [...(usesByConsumer.get(consumer) ?? []), use]);
  }
  const useGroups = [...usesByConsumer]
    .filter(([consumer, uses]) => assumesUtc(consumer) || new Set(uses.map(({ operand }) => operand)).size > 1)
    .map(([, uses]) => uses);
  const getColumns = (uses: ColumnUse[]): LoadedColumn[] =>
    [...context.columns.values()].filter(({ stats }) => uses.some(({ column }) => column === stats));

  const instantUses = useGroups.flat();
  const columns = getColumns(instantUses);
  for (const uses of useGroups) {
    if (!(await hasOffsetError(uses, getColumns(uses), context))) continue;
    const needsLocalTime = (use: ColumnUse): boolean =>
      !instantUses.includes(use) && !/^(nullTest|order)$/.test(use.kind);
    if (columns.some((column) => getColumnUses(context, column).some(needsLocalTime)))
      throw createMixedOffsetsError(getColumns(uses));
    for (const column of columns) context.conversions.set(column.stats, buildInstantSql(column));
    break;
  }
  for (const column of context.columns.values()) await checkOrdering(column, context);
}

/** Throws if `use` compares a column with a literal that has an offset, and a row is on the wrong side as an instant. */
async function checkZonedLiterals(use: ColumnUse, context: ConversionContext): Promise<void> {
  if (use.kind !== "range" && use.kind !== "equality") return;
  const isCastToInstant =
    use.source.return_type?.id === "TIMESTAMP WITH TIME ZONE" && getBoundFunctionName(use.source) === "__cast";
  const stats = isCastToInstant ? getSourceExpressions(use.source.children?.[0] ?? {})[0]?.columnStats : use.column;
  const column = stats && context.columns.get(stats);
  if (!column?.type.buildInstantSql) return;
  const { physicalName, table, qualifiedName } = column;
  for (const literal of getOtherSources(use).flatMap((source) => getStringLiteral(source) ?? [])) {
    if ((parseTimestamp(literal)?.zone ?? "none") === "none") continue;
    const literalSql = quoteSqlString(literal);
    const utcLiteralSql = buildTextInstantSql(literalSql);
    // DuckDB drops the offset of a literal that it converts to TIMESTAMP, and reads a TIMESTAMP in the session's zone.
    const actualSql = isCastToInstant
      ? `epoch(${physicalName}::TIMESTAMPTZ) - epoch(${utcLiteralSql})`
      : `epoch(${physicalName} - ${buildTextTimestampSql(literalSql)})`;
    const conditionSql = `sign(${actualSql}) <> sign(epoch(${buildInstantSql(column)} - ${utcLiteralSql}))`;
    if (await context.testRows(table, `SELECT bool_or(${conditionSql}) FROM ${table.physicalName}`))
      throw new WorkerQueryError(
        "mixedOffsets",
        `${qualifiedName} has times without their UTC offsets, so its comparison with ${literalSql} is not that of the instants. Compare ${column.stats.path.join(".")}${UTC_COLUMN_SUFFIX} with timezone('UTC', TIMESTAMPTZ ${literalSql}).`,
      );
  }
}

/** Throws if `use` is `x AT TIME ZONE 'zone'` for a column in another zone. That assigns the zone and converts nothing. */
async function checkAssignedZone(
  { column: stats, consumer = {} }: ColumnUse,
  context: ConversionContext,
): Promise<void> {
  const column = stats && context.columns.get(stats);
  const zone = getTimeZoneArgument(consumer);
  if (!column?.type.buildInstantSql || zone === undefined || assumesUtc(consumer)) return;
  const { physicalName, table, qualifiedName } = column;
  const buildConversionSql = (utcSql: string): string =>
    `${utcSql} AT TIME ZONE 'UTC' AT TIME ZONE ${quoteSqlString(zone)}`;
  const conditionSql = `${physicalName} <> (${buildConversionSql(`(${buildInstantSql(column)})`)})`;
  if (await context.testRows(table, `SELECT bool_or(${conditionSql}) FROM ${table.physicalName}`))
    throw new WorkerQueryError(
      "mixedOffsets",
      `${qualifiedName} is a TIMESTAMP that is not in ${zone}, and AT TIME ZONE assigns that zone to it without converting it. For the local time there, use ${buildConversionSql(column.stats.path.join(".") + UTC_COLUMN_SUFFIX)}.`,
    );
}

/** Throws if the query orders by `column`, and two of its values are in a different order as instants. */
async function checkOrdering(column: LoadedColumn, context: ConversionContext): Promise<void> {
  const { stats, physicalName, table } = column;
  const hasExplicitOffsets = isLocalTimeColumn(column) && stats.dates.zonedCount > stats.dates.utcCount;
  const uses = getColumnUses(context, column);
  if (!hasExplicitOffsets || context.conversions.has(stats) || !uses.some(({ kind }) => kind === "order")) return;
  // The hour that repeats when daylight saving time ends, early on a Sunday, is sorted by local time.
  const pairsSql = `SELECT lag(instant) OVER local_order - instant > CASE WHEN isodow(local_time) = 7
      AND hour(local_time) BETWEEN 1 AND 3 AND local_time - lag(local_time) OVER local_order < INTERVAL 1 HOUR
      THEN INTERVAL 1 HOUR ELSE INTERVAL 0 HOUR END AS is_inverted
    FROM (SELECT ${physicalName} AS local_time, ${buildInstantSql(column)} AS instant FROM ${table.physicalName})
    WINDOW local_order AS (ORDER BY local_time, instant)`;
  if (!(await context.testRows(table, `SELECT bool_or(is_inverted) FROM (${pairsSql})`))) return;
  if (!uses.every(({ kind }) => kind === "order" || kind === "nullTest")) throw createMixedOffsetsError([column]);
  context.conversions.set(stats, buildInstantSql(column));
}

function buildInstantSql({ type, physicalName }: LoadedColumn): string {
  return type.buildInstantSql?.(physicalName) ?? physicalName;
}

/** Whether `call` takes its TIMESTAMP argument to be in UTC, as `epoch(x)` and `x AT TIME ZONE 'UTC'` do. */
function assumesUtc(call: BoundExpression): boolean {
  return (
    UTC_ZONE_PATTERN.test(getTimeZoneArgument(call) ?? "") || EPOCH_FUNCTION_PATTERN.test(getBoundFunctionName(call))
  );
}

/** Returns the zone of `call` if it is `x AT TIME ZONE 'zone'`. */
function getTimeZoneArgument(call: BoundExpression): string | undefined {
  return getBoundFunctionName(call) === "timezone" ? getStringLiteral(call.children?.[0] ?? {}) : undefined;
}

/** Whether the result of `use` is that of instants, and not of calendar days. */
export function needsInstants({ kind, consumer = {} }: ColumnUse): boolean {
  const functionName = getBoundFunctionName(consumer);
  if (UNIT_DIFFERENCE_FUNCTION_PATTERN.test(functionName))
    return !CALENDAR_UNIT_PATTERN.test(getStringLiteral(consumer.children?.[0] ?? {}) ?? "");
  return (
    kind === "range" || kind === "equality" || DIFFERENCE_FUNCTION_PATTERN.test(functionName) || assumesUtc(consumer)
  );
}

/** Whether the local times of `columns` can give another result in `uses`, of one expression, than their instants. */
async function hasOffsetError(
  uses: ColumnUse[],
  columns: LoadedColumn[],
  context: ConversionContext,
): Promise<boolean> {
  const [first, second] = columns;
  const { kind, consumer = {} } = uses[0] as ColumnUse;
  if (!first || !columns.some(isLocalTimeColumn)) return false;
  const isComparison = kind === "range" || kind === "equality";
  // Times that were all converted from UTC to one time zone keep their order.
  const hasSameConversion = ({ stats, table }: LoadedColumn): boolean =>
    stats.dates.zonedCount === stats.dates.utcCount && table.timeZone === first.table.timeZone;
  if (isComparison && columns.every(hasSameConversion)) return false;
  const buildOffsetSql = (column: LoadedColumn): string => `epoch(${column.physicalName} - ${buildInstantSql(column)})`;
  if (second && columns.length === 2 && isSameRow(uses, context)) {
    const buildSignSql = (left: string, right: string): string => `sign(epoch(${left} - ${right}))`;
    const conditionSql = isComparison
      ? `${buildSignSql(first.physicalName, second.physicalName)} <> ${buildSignSql(buildInstantSql(first), buildInstantSql(second))}`
      : `${buildOffsetSql(first)} <> ${buildOffsetSql(second)}`;
    return context.testRows(first.table, `SELECT bool_or(${conditionSql}) FROM ${first.table.physicalName}`);
  }
  const valueQueries = columns.map(
    (column) =>
      `SELECT ${column.physicalName} AS local_time, ${buildInstantSql(column)} AS instant, ${buildOffsetSql(column)} AS seconds FROM ${column.table.physicalName}`,
  );
  const valuesSql = `(${valueQueries.join(" UNION ALL ")}) WHERE instant IS NOT NULL`;
  if (!isComparison) {
    const conditionSql = assumesUtc(consumer) ? "bool_or(seconds <> 0)" : "min(seconds) <> max(seconds)";
    return context.testRows(first.table, `SELECT ${conditionSql} FROM ${valuesSql}`);
  }
  const ranksSql = `SELECT dense_rank() OVER (ORDER BY local_time) <> dense_rank() OVER (ORDER BY instant) AS differs FROM ${valuesSql}`;
  return context.testRows(first.table, `SELECT bool_or(differs) FROM (${ranksSql})`);
}

/** Whether the two operands in `uses` certainly come from the same row. A CTE can be joined with itself unnoticed. */
function isSameRow(uses: ColumnUse[], context: ConversionContext): boolean {
  const { sql, viewStatements } = context.job;
  return (
    uses.every(({ operand }) => isRowValue(operand)) &&
    new Set(uses.map(({ source }) => source.scan)).size === 1 &&
    !/\bwith\b/i.test([sql, ...viewStatements].join(" "))
  );
}

function createMixedOffsetsError(columns: LoadedColumn[]): WorkerQueryError {
  const names = columns.map(({ qualifiedName }) => qualifiedName).join(" and ");
  const utcNames = columns.map(({ stats }) => stats.path.join(".") + UTC_COLUMN_SUFFIX).join(" and ");
  return new WorkerQueryError(
    "mixedOffsets",
    `The values of ${names} are local times whose UTC offsets differ, so their difference, order or epoch is not that of the instants. Use ${utcNames} in that expression: it has the same instants in UTC. Keep the local times for days and months.`,
  );
}
