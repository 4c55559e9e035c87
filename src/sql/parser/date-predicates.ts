/** Converts comparisons of a truncated date, such as `year(d) = 2026`, into bounds on the date itself. */
import type { SqlAstNode } from "./ast.ts";

/** An expression that maps each date to its calendar period. */
export interface DateTruncation {
  operand?: SqlAstNode;
  unit: string;
  /** Matches the literals that the expression can be compared with. */
  literalPattern: RegExp;
}

interface DateBound {
  operator: "gte" | "lt";
  day: string;
}

const YEAR_PATTERN = /^[1-8]\d{3}$/;
const MONTH_PATTERN = /^[1-8]\d{3}-\d\d$/;
const DAY_PATTERN = /^[1-8]\d{3}-\d\d-\d\d$/;
const MONTHS_BY_UNIT = new Map(Object.entries({ year: 12, quarter: 3, month: 1 }));
const DAYS_BY_UNIT = new Map(Object.entries({ week: 7, day: 1 }));
/** The `strftime` formats whose text sorts in the order of time. */
const TRUNCATIONS_BY_FORMAT = new Map([
  ["%Y", { unit: "year", literalPattern: YEAR_PATTERN }],
  ["%Y-%m", { unit: "month", literalPattern: MONTH_PATTERN }],
  ["%Y-%m-%d", { unit: "day", literalPattern: DAY_PATTERN }],
]);

/** Recognizes `year`, `extract(year …)`, `date_trunc`, `strftime` and a cast to DATE in `node`. */
export function parseDateTruncation(node: SqlAstNode | undefined): DateTruncation | undefined {
  if (node?.class === "CAST" && /^date$/i.test(node.type_expr?.type_name ?? ""))
    return { operand: node.child, unit: "day", literalPattern: DAY_PATTERN };
  if (node?.class !== "FUNCTION") return undefined;
  const [first, second] = (node.arguments ?? []).map(({ expression }) => expression);
  const unit = first?.literal?.text?.toLowerCase() ?? "";
  switch (node.function_name?.toLowerCase()) {
    case "year":
      return { operand: first, unit: "year", literalPattern: YEAR_PATTERN };
    case "date_part":
    case "datepart":
      return unit === "year" ? { operand: second, unit, literalPattern: YEAR_PATTERN } : undefined;
    case "date_trunc":
    case "datetrunc":
      return MONTHS_BY_UNIT.has(unit) || DAYS_BY_UNIT.has(unit)
        ? { operand: second, unit, literalPattern: DAY_PATTERN }
        : undefined;
    case "strftime": {
      const truncation = TRUNCATIONS_BY_FORMAT.get(second?.literal?.text ?? "");
      return truncation && { ...truncation, operand: first };
    }
    default:
      return undefined;
  }
}

/** Returns the bounds that a date satisfies if its `truncation` compares to `literals` by `operator`, such as `eq`. */
export function getDateBounds(
  { unit, literalPattern }: DateTruncation,
  operator: string,
  literals: string[],
): DateBound[] {
  const times = literals.map((text) => (literalPattern.test(text) ? Date.parse(text) : Number.NaN));
  if (times.some(Number.isNaN)) return [];
  const [firstTime = 0, lastTime = firstTime] = [times.sort((left, right) => left - right)[0], times.at(-1)];
  const [periodStart, periodEnd] = getPeriodBounds(new Date(lastTime), unit);
  const buildBound = (boundOperator: DateBound["operator"], epochMs: number): DateBound => ({
    operator: boundOperator,
    day: new Date(epochMs).toISOString().slice(0, 10),
  });
  if (operator === "gt") return [buildBound("gte", periodEnd)];
  if (operator === "gte") return [buildBound("gte", firstTime)];
  if (operator === "lt") return [buildBound("lt", lastTime === periodStart ? periodStart : periodEnd)];
  if (operator === "lte") return [buildBound("lt", periodEnd)];
  return [buildBound("gte", firstTime), buildBound("lt", periodEnd)];
}

/** Returns the start of the `unit` that contains `date`, and the start of the next. A week starts on Monday. */
function getPeriodBounds(date: Date, unit: string): [startMs: number, endMs: number] {
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
  const monthCount = MONTHS_BY_UNIT.get(unit);
  if (monthCount) {
    const firstMonth = month - (month % monthCount);
    return [Date.UTC(year, firstMonth), Date.UTC(year, firstMonth + monthCount)];
  }
  const dayCount = DAYS_BY_UNIT.get(unit) ?? 1;
  const firstDay = date.getUTCDate() - ((date.getUTCDay() + 6) % dayCount);
  return [Date.UTC(year, month, firstDay), Date.UTC(year, month, firstDay + dayCount)];
}
