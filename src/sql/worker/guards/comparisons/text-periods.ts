/** Rejects a comparison of a month or quarter in text, such as `2026-10` or `2026-Q4`, with a date. */
import { WorkerQueryError } from "../../errors.ts";
import { getSourceExpressions } from "../../lineage.ts";
import {
  type Comparison,
  type ComparisonOperator,
  formatColumnReference,
  getCastOperand,
  getSourcesThroughCasts,
  getTypeId,
} from "./comparisons.ts";
import { type RowProbeContext, runProbe, toRowExpression } from "./row-probe.ts";

interface Period {
  text: string;
  unit: "month" | "quarter";
  /** As `YYYY-MM-DD`. */
  firstDay: string;
  lastDay: string;
}

/** Captures the year, the separator, and the month or the quarter. */
const PERIOD_PATTERN = /^(\d{4})(?:([-/]?)(0[1-9]|1[0-2])|([-/ ]?Q)([1-4]))$/i;
/** Captures the date of a date or timestamp. */
const DATE_LITERAL_PATTERN = /^(\d{4}-\d\d-\d\d)(?:$|[ T]\d)/;
/** A column with more distinct values than this does not hold periods. */
const MAX_PERIOD_COUNT = 2400;
const COMPARE_BY_OPERATOR: Record<ComparisonOperator, (left: string, right: string) => boolean> = {
  "=": (left, right) => left === right,
  "<>": (left, right) => left !== right,
  "<": (left, right) => left < right,
  "<=": (left, right) => left <= right,
  ">": (left, right) => left > right,
  ">=": (left, right) => left >= right,
};

/** Throws if `comparison` compares periods with a date, and gives a wrong result for a loaded period or cannot run. */
export async function assertNoPeriodDateComparison(comparison: Comparison, context: RowProbeContext): Promise<void> {
  const { subject, operator, operand } = comparison;
  // DuckDB casts the text to DATE for `=` with a DATE, which fails for every period.
  const isCastToDate = /^(DATE|TIMESTAMP)/.test(getTypeId(subject));
  const text = isCastToDate ? getCastOperand(subject) : subject;
  if (!text || getTypeId(text) !== "VARCHAR") return;
  const literals = getSourcesThroughCasts(operand, /./).flatMap(({ value }) => (value ? String(value.value) : []));
  const dateLiterals = literals.filter((literal) => DATE_LITERAL_PATTERN.test(literal));
  if (dateLiterals.length === 0) return;
  for (const source of getSourceExpressions(text)) {
    const { sql, table } = toRowExpression(source, context) ?? {};
    if (!table) continue;
    const probeSql = `SELECT DISTINCT ${sql} FROM ${table.physicalName} WHERE ${sql} <> '' LIMIT ${MAX_PERIOD_COUNT}`;
    const periods = (await runProbe(context, table, probeSql)).map(parsePeriod);
    if (!periods.every((period) => period !== undefined)) continue;
    for (const literal of dateLiterals) {
      const affectedPeriod = periods.find((period) => isCastToDate || isTextComparisonWrong(period, operator, literal));
      if (affectedPeriod) throw createPeriodError(comparison, affectedPeriod, literal);
    }
  }
}

function parsePeriod(text: string): Period | undefined {
  const [, year, , month, , quarter] = PERIOD_PATTERN.exec(text) ?? [];
  if (!year) return undefined;
  const lastMonth = month ? Number(month) : Number(quarter) * 3;
  const formatDay = (monthIndex: number, day: number): string =>
    new Date(Date.UTC(Number(year), monthIndex, day)).toISOString().slice(0, 10);
  const firstDay = formatDay(lastMonth - (month ? 1 : 3), 1);
  return { text, unit: month ? "month" : "quarter", firstDay, lastDay: formatDay(lastMonth, 0) };
}

/** Whether the text comparison of `period` with `literal` differs from the comparison of the days in that period. */
function isTextComparisonWrong(
  { text, firstDay, lastDay }: Period,
  operator: ComparisonOperator,
  literal: string,
): boolean {
  const date = literal.slice(0, 10);
  const compare = COMPARE_BY_OPERATOR[operator];
  if (operator === "=" || operator === "<>") return firstDay <= date && date <= lastDay;
  // The first day of a period commonly stands for the entire period.
  const comparedDays = date === firstDay ? [firstDay] : [firstDay, lastDay];
  return comparedDays.some((day) => compare(day, date) !== compare(text, literal));
}

function createPeriodError(
  { subject, operator }: Comparison,
  { text, unit }: Period,
  literal: string,
): WorkerQueryError {
  const name = formatColumnReference(subject);
  const [year, month = ""] = literal.split("-");
  const [, , monthSeparator, , quarterSeparator] = PERIOD_PATTERN.exec(text) ?? [];
  const period =
    unit === "month" ? `${year}${monthSeparator}${month}` : `${year}${quarterSeparator}${Math.ceil(Number(month) / 3)}`;
  const correction = name ? `${name} ${operator} '${period}'` : `'${period}'`;
  return new WorkerQueryError(
    "periodComparedWithDate",
    `${name ?? "An operand"} is a ${unit} as text, such as '${text}', so its comparison with the date '${literal}' selects the wrong rows. Compare it with a ${unit}, also in BETWEEN and IN: \`${correction}\`. For a part of a ${unit}, filter a date column.`,
  );
}
