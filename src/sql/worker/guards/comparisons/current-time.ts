/**
 * Rejects a comparison with, or a difference from, an instant such as `now()` if it shifts a row's time. DuckDB reads a
 * TIMESTAMP in `timeZone` there, but a time with an explicit offset and a `<name>_utc` column can be in another zone.
 */
import { UTC_COLUMN_SUFFIX } from "../../../tables/row-schema.ts";
import { type BoundExpression, getBoundFunctionName } from "../../bound-plan.ts";
import { type ColumnUse, findColumnUses, getOtherSources, getStringLiteral } from "../../conversions/column-uses.ts";
import { needsInstants } from "../../conversions/utc-offsets.ts";
import { WorkerQueryError } from "../../errors.ts";
import { findInstantColumn, getSourceExpressions } from "../../lineage.ts";
import { parseTimestamp } from "../../timestamps.ts";
import { getCastOperand, getTypeId } from "./comparisons.ts";
import { buildColumnInstantSql, type RowProbeContext, runProbe, toRowExpression } from "./row-probe.ts";

const INSTANT_TYPE = "TIMESTAMP WITH TIME ZONE";
const MICROSECONDS_PER_MINUTE = 60_000_000;
const INSTANT_FUNCTION_PATTERN = /^(now|get_current_timestamp|transaction_timestamp|to_timestamp)$/;

/** Throws if an expression in `expressions` gives another result for a loaded row than it would for that row's instant. */
export async function assertNoShiftedInstants(expressions: BoundExpression[], context: RowProbeContext): Promise<void> {
  if (!expressions.some(isCastToInstant)) return;
  for (const use of findColumnUses(expressions)) {
    const instant = isCastToInstant(use.source) && needsInstants(use) && getOtherSources(use).find(isInstant);
    if (!instant) continue;
    for (const source of getSourceExpressions(getCastOperand(use.source) ?? {}))
      await assertNotShifted(source, instant, use, context);
  }
}

function isCastToInstant(expression: BoundExpression): boolean {
  return getTypeId(expression) === INSTANT_TYPE && getCastOperand(expression) !== undefined;
}

/** Whether `source` is `now()` or a literal with an offset, plus or minus intervals. The start of a month is not. */
function isInstant(source: BoundExpression): boolean {
  const functionName = getBoundFunctionName(source);
  if (functionName === "+" || functionName === "-")
    return getSourceExpressions(source.children?.[0] ?? {}).some(isInstant);
  // DuckDB folds `now()` into a constant if it is an argument. A calendar boundary is a whole minute, and `now()` is not.
  if (source.value?.type?.id === INSTANT_TYPE) return Number(source.value.value) % MICROSECONDS_PER_MINUTE !== 0;
  const zone = parseTimestamp(getStringLiteral(source) ?? "")?.zone ?? "none";
  return INSTANT_FUNCTION_PATTERN.test(functionName) || zone !== "none";
}

/** Throws if `source`, which `use` compares with `instant` or subtracts from it, is a column with a shifted row. */
async function assertNotShifted(
  source: BoundExpression,
  instant: BoundExpression,
  { kind }: ColumnUse,
  context: RowProbeContext,
): Promise<void> {
  const { columnStats } = source;
  const { sql, table } = toRowExpression(source, context) ?? {};
  // Times in UTC were converted to the zone of their table when they were loaded.
  if (columnStats && table?.isInSessionTimeZone && columnStats.dates.zonedCount === columnStats.dates.utcCount) return;
  const column = columnStats ?? findInstantColumn(source);
  const utcSql = column && buildColumnInstantSql(column, context);
  if (!utcSql || !table) return;
  const expectedSql = `timezone('UTC', ${utcSql})`;
  const conditions = [`${sql} <> ${expectedSql}::TIMESTAMP`];
  const bound = kind === "function" ? undefined : toRowExpression(instant, context);
  const buildSignSql = (operandSql: string): string => `sign(epoch(${operandSql}) - epoch(${bound?.sql}))`;
  if (bound && !bound.table) conditions.push(`${buildSignSql(`${sql}::TIMESTAMPTZ`)} <> ${buildSignSql(expectedSql)}`);
  const probeSql = `SELECT 1 FROM ${table.physicalName} WHERE ${conditions.join(" AND ")} LIMIT 1`;
  if ((await runProbe(context, table, probeSql)).length === 0) return;
  const name = column.path.join(".");
  throw new WorkerQueryError(
    "mixedOffsets",
    `${columnStats ? name : name + UTC_COLUMN_SUFFIX} has times that are not in the configured timeZone, so its comparison with an instant such as now(), or its difference from one, is off by the UTC offset. Use timezone('UTC', ${name}${UTC_COLUMN_SUFFIX}) in that expression.`,
  );
}
