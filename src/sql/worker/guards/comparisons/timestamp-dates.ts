/** Rejects a comparison of a timestamp with a date that excludes, or includes, that day's rows after midnight. */
import { quoteSqlString } from "../../../../core/text/sql-quote.ts";
import { type BoundExpression, getBoundFunctionName } from "../../bound-plan.ts";
import { WorkerQueryError } from "../../errors.ts";
import {
  type Comparison,
  formatColumnReference,
  getCastOperand,
  getSourcesThroughCasts,
  getTypeId,
  removeCasts,
} from "./comparisons.ts";
import { getSourceType, type RowExpression, type RowProbeContext, runProbe, toRowExpression } from "./row-probe.ts";

const TIMESTAMP_TYPE_PATTERN = /^TIMESTAMP/;
/** A date without a time, in the formats that DuckDB converts. */
const DATE_TEXT_PATTERN = /^\s*\d{4}[-/]\d\d?[-/]\d\d?\s*$/;
const MICROSECONDS_PER_DAY = 86_400_000_000;
const WHOLE_DAYS_FUNCTION_PATTERN = /^to_(days|weeks|months|quarters|years)$/;

/** Throws if `comparison` gives another result for a loaded row than it would for the date of that row's timestamp. */
export async function assertNoDayCutoff(comparison: Comparison, context: RowProbeContext): Promise<void> {
  const { operator } = comparison;
  const subject = removeTimeConversion(comparison.subject);
  const operand = removeTimeConversion(comparison.operand);
  if (operator === ">=" || operator === "<" || !TIMESTAMP_TYPE_PATTERN.test(getTypeId(subject))) return;
  const dateSources = getTimestampSources(operand).filter(
    (source) => isDate(source, context) || isLastDay(source, comparison, context),
  );
  if (dateSources.length === 0) return;
  for (const source of getTimestampSources(subject)) {
    const timestamp = isTimestamp(source, context) ? toRowExpression(source, context) : undefined;
    if (!timestamp?.table) continue;
    for (const dateSource of dateSources) {
      // `ts = ts::DATE` tests for midnight on purpose.
      if (operator !== "<=" && operator !== ">" && isDateOf(dateSource, source)) continue;
      // A filter on a column that is declared as a date is pushed down without a margin, so the day's rows may be absent.
      const mayLackRows = operator !== ">" && source.columnStats?.declaredSchema.kind === "date";
      const probeSql = buildProbeSql(timestamp, mayLackRows ? undefined : toRowExpression(dateSource, context));
      const [affectedTimestamp] = await runProbe(context, timestamp.table, probeSql);
      if (affectedTimestamp) throw createCutoffError(comparison, dateSource, affectedTimestamp);
    }
  }
}

/** Returns the operand of a cast to text or of `epoch`, whose results have the order of the times. */
function removeTimeConversion(expression: BoundExpression): BoundExpression {
  if (/^epoch(_[mun]s)?$/.test(getBoundFunctionName(expression)) && !TIMESTAMP_TYPE_PATTERN.test(getTypeId(expression)))
    return expression.children?.[0] ?? expression;
  return getTypeId(expression) === "VARCHAR" ? (getCastOperand(expression) ?? expression) : expression;
}

function getTimestampSources(expression: BoundExpression): BoundExpression[] {
  return getSourcesThroughCasts(expression, TIMESTAMP_TYPE_PATTERN);
}

/** Whether `date` is a direct cast of the column `timestamp`, without an aggregate in between. */
function isDateOf(date: BoundExpression, timestamp: BoundExpression): boolean {
  let origin = removeCasts(date);
  while (origin.origins?.length === 1) origin = removeCasts(origin.origins[0] as BoundExpression);
  return origin === timestamp;
}

function isTimestamp(source: BoundExpression, context: RowProbeContext): boolean {
  return TIMESTAMP_TYPE_PATTERN.test(getSourceType(source, context));
}

function isDate(source: BoundExpression, context: RowProbeContext): boolean {
  return getSourceType(source, context) === "DATE" || DATE_TEXT_PATTERN.test(String(source.value?.value));
}

/**
 * Whether `source` is an inclusive bound such as `first_day + INTERVAL 1 MONTH - INTERVAL 1 DAY`, which is a date of
 * the type TIMESTAMP. Other intervals do not count: `> current_date - INTERVAL 30 DAY` means an instant.
 */
function isLastDay(source: BoundExpression, { operator }: Comparison, context: RowProbeContext): boolean {
  return operator !== ">" && getBoundFunctionName(source) === "-" && isMidnight(source, context);
}

/** Whether `expression` is a date, a truncated timestamp, or one of these plus or minus whole days. */
function isMidnight(expression: BoundExpression, context: RowProbeContext): boolean {
  return getTimestampSources(expression).every((source) => {
    const functionName = getBoundFunctionName(source);
    const [left = {}, right = {}] = source.children ?? [];
    if (isDate(source, context)) return true;
    if (source.value) return Number(source.value.value) % MICROSECONDS_PER_DAY === 0;
    if (/^date_?trunc$/.test(functionName)) return /^(day|week|month|quarter|year)/i.test(String(left.value?.value));
    const addsWholeDays =
      (right.value?.value as { micros?: number } | undefined)?.micros === 0 ||
      WHOLE_DAYS_FUNCTION_PATTERN.test(getBoundFunctionName(right)) ||
      /^\d+ *(day|week|month|year)s?$/i.test(String(removeCasts(right).value?.value));
    return (functionName === "+" || functionName === "-") && addsWholeDays && isMidnight(left, context);
  });
}

/** Selects a timestamp after midnight on `date`. If `date` is unknown, any day counts. */
function buildProbeSql(timestamp: RowExpression, date: RowExpression | undefined): string {
  const daySql = `CAST(${timestamp.sql} AS DATE)`;
  const conditions = [`${timestamp.sql} > ${daySql}`];
  const dateSql = `TRY_CAST(${date?.sql} AS DATE)`;
  // Two columns of one table may belong to different rows in a self-join, so all dates of the column count.
  if (date?.table) conditions.unshift(`${daySql} IN (SELECT ${dateSql} FROM ${date.table.physicalName})`);
  else if (date) conditions.unshift(`${daySql} = ${dateSql}`);
  return `SELECT ${timestamp.sql} FROM ${timestamp.table?.physicalName} WHERE ${conditions.join(" AND ")} LIMIT 1`;
}

function createCutoffError(
  { subject, operator, operand }: Comparison,
  dateSource: BoundExpression,
  affectedTimestamp: string,
): WorkerQueryError {
  const timestampName = formatColumnReference(subject);
  const literal = removeCasts(dateSource).value?.value;
  const dateText =
    formatColumnReference(operand) ?? (typeof literal === "string" ? quoteSqlString(literal) : undefined);
  const castSql = timestampName ? `${timestampName}::DATE` : "CAST(… AS DATE)";
  const correction = dateText && timestampName ? `${castSql} ${operator} ${dateText}` : castSql;
  const effect = operator === ">" || operator === "<>" ? "includes" : "excludes";
  return new WorkerQueryError(
    "timestampComparedWithDate",
    `${timestampName ?? "An operand"} is a timestamp, and ${dateText ?? "a date"} means 00:00 on that day, so the comparison ${effect} the day's later rows, such as ${affectedTimestamp}. Compare dates, also in BETWEEN and IN: \`${correction}\`. If midnight is meant, write the time as well: 'YYYY-MM-DD 00:00:00', or date + TIME '00:00'.`,
  );
}
