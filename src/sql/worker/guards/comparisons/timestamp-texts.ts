/** Rejects a comparison of a time in text with a less precise bound, such as `'2026-11-30 15:30' <= '2026-11-30'`. */
import { quoteSqlString } from "../../../../core/text/sql-quote.ts";
import { truncateText } from "../../../../core/text/words.ts";
import { getStringLiteral } from "../../conversions/column-uses.ts";
import { WorkerQueryError } from "../../errors.ts";
import { getSourceExpressions } from "../../lineage.ts";
import { type Comparison, formatColumnReference, getTypeId } from "./comparisons.ts";
import {
  isDerivedFromTime,
  type RowExpression,
  type RowProbeContext,
  runProbeIfBindable,
  toRowExpression,
} from "./row-probe.ts";

/** A year, a month, a day or a time, with the year first. */
const TIME_BOUND_PATTERN = /^\d{4}([-/.]?\d\d){0,2}([ T]\d\d[\d:.]*Z?)?$/;
/** The values of a text column that are checked: a month, a day or a time in ISO 8601. */
const ISO_TEXT_SQL_PATTERN = String.raw`^\d{4}-\d\d(-\d\d([ T]\d\d:.*)?)?$`;
const DATE_TEXT_LENGTH = "YYYY-MM-DD".length;
const MAX_VALUE_CHARS = 60;

/** Throws if `comparison` gives another result for a loaded text than for the part of it that the bound states. */
export async function assertNoTextCutoff(comparison: Comparison, context: RowProbeContext): Promise<void> {
  const { subject, operator, operand } = comparison;
  if (getTypeId(subject) !== "VARCHAR") return;
  for (const source of getSourceExpressions(subject)) {
    const isFormatted = isDerivedFromTime(source, context);
    for (const boundSource of getSourceExpressions(operand)) {
      const literal = getStringLiteral(boundSource);
      if (literal === undefined ? !isFormatted : !TIME_BOUND_PATTERN.test(literal)) continue;
      // With these operators, only the separator before a time can change the result.
      if ((operator === ">=" || operator === "<") && (literal ?? "").length <= DATE_TEXT_LENGTH) continue;
      const [text, bound] = [toRowExpression(source, context), toRowExpression(boundSource, context)];
      if (!text?.table || !bound) continue;
      const formatSql = isFormatted ? "true" : `regexp_matches(${text.sql}, '${ISO_TEXT_SQL_PATTERN}')`;
      const probeSql = `SELECT ${text.sql} FROM ${text.table.physicalName}
        WHERE ${formatSql} AND ${buildCutoffSql(text.sql, comparison, bound)} LIMIT 1`;
      const [affectedText] = await runProbeIfBindable(context, text.table, probeSql);
      if (affectedText)
        throw createTextCutoffError(comparison, toRowExpression(source, context, true)?.sql, affectedText, literal);
    }
  }
}

/** Builds the condition under which `textSql` is miscompared with `bound`. Any date in a column counts as a bound. */
function buildCutoffSql(textSql: string, { operator }: Comparison, { sql, table }: RowExpression): string {
  if (table)
    return `length(${textSql}) > ${DATE_TEXT_LENGTH} AND left(${textSql}, ${DATE_TEXT_LENGTH}) IN (SELECT ${sql} FROM ${table.physicalName})`;
  const intendedSql = `left(replace(${textSql}, 'T', ' '), length(${sql})) ${operator} replace(${sql}, 'T', ' ')`;
  return `(${textSql} ${operator} ${sql}) <> (${intendedSql})`;
}

function createTextCutoffError(
  { subject, operator }: Comparison,
  sourceSql: string | undefined,
  affectedText: string,
  literal: string | undefined,
): WorkerQueryError {
  const name = formatColumnReference(subject) ?? sourceSql;
  const length = literal?.length ?? DATE_TEXT_LENGTH;
  const separator = affectedText[DATE_TEXT_LENGTH] === "T" ? "T" : " ";
  const boundSql = literal ? quoteSqlString(literal.replace(/[ T]/, separator)) : "<date>";
  return new WorkerQueryError(
    "timestampComparedWithDate",
    `${name} is a time as text, such as ${quoteSqlString(truncateText(affectedText, MAX_VALUE_CHARS))}, and its bound is shorter or has another format, so the comparison selects the wrong rows at the bound. Compare the same part of both, also in BETWEEN and IN: \`left(${name}, ${length}) ${operator} ${boundSql}\`, or cast the timestamp with ::DATE.`,
  );
}
