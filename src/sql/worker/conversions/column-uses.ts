/** Lists how a query uses the values of table columns, wherever those values travel through its plan. */
import { type BoundExpression, getBoundFunctionName } from "../bound-plan.ts";
import type { ColumnStats } from "../column-stats.ts";
import { getSourceExpressions } from "../lineage.ts";

/**
 * - `output`: a result column.
 * - `group`: a key of GROUP BY, DISTINCT or PARTITION BY.
 * - `order`: a sort key, or the argument of a function that selects by order, such as `max`.
 * - `range`: an operand of `<`, `<=`, `>`, `>=` or BETWEEN.
 * - `equality`: an operand of `=`, `<>`, IN or a similar join condition.
 * - `nullTest`: an operand of IS NULL, IS NOT NULL or `count`.
 * - `cast` and `function`: any other operand.
 */
export type ColumnUseKind = "output" | "group" | "order" | "range" | "equality" | "nullTest" | "cast" | "function";

export interface ColumnUse {
  kind: ColumnUseKind;
  /** The table column or the computation that produced the values. */
  source: BoundExpression;
  /** Set if `source` is a table column. */
  column?: ColumnStats;
  /** The expression that delivers the values of `source`. */
  operand: BoundExpression;
  /** The expression that has `operand` as an operand. Unset for an output or a key. */
  consumer?: BoundExpression;
}

const RANGE_TYPE_PATTERN = /^COMPARE_(LESSTHAN|GREATERTHAN|(NOT_)?BETWEEN)/;
const NULL_TEST_PATTERN = /^(is_(not_)?null|count)$/;
/** Functions that select or sort by the order of their first argument, and by that of their second argument. */
const FIRST_ARGUMENT_ORDER_PATTERN = /^(min|max|median|quantile(_disc)?|(list|array)_((reverse_)?sort|grade_up))$/;
const SECOND_ARGUMENT_ORDER_PATTERN = /^(arg_?(min|max)(_null)?|(min|max)_by)$/;
/** Functions that only move values. The aggregate inside `list_aggr` is listed as an expression of its own. */
const CONTAINER_FUNCTION_PATTERN = /^(struct_pack|struct_extract|((list|array)_)?aggr(egate)?)$/;
const STRUCT_FUNCTION_PATTERN = /^(struct_pack|row)$/;
/** Functions that clean the text in their first argument. The result sorts as that text does. */
const TEXT_CLEANING_FUNCTION_PATTERN = /^([lr]?trim|lower|upper|[lu]case|replace)$/;
const GROUPING_FUNCTION_PATTERN = /^(mode|(list|array)_distinct)$/;

/** Returns every use of a value in `expressions`, the result of `getBoundExpressions`. */
export function findColumnUses(expressions: BoundExpression[]): ColumnUse[] {
  const uses: ColumnUse[] = [];
  function addUses(kind: ColumnUseKind, operand: BoundExpression, consumer?: BoundExpression): void {
    const sources = getLeafSources(operand);
    for (const source of kind === "order" || kind === "range" ? sources.flatMap(expandCleaningCalls) : sources)
      uses.push({ kind, source, column: source.columnStats, operand, consumer });
  }

  for (const expression of expressions) {
    const { type, origins = [], keyRole } = expression;
    if (type === undefined) for (const resultColumn of origins) addUses("output", resultColumn);
    if (keyRole) addUses(keyRole, expression);
    for (const [index, operand] of getOperands(expression).entries()) {
      if (isDistinctAggregate(expression)) addUses("group", operand, expression);
      const kind = classifyOperand(expression, operand, index);
      if (kind) addUses(kind, operand, expression);
    }
  }
  return uses;
}

/** Returns the sources of the other operands of the comparison or function in `use`. */
export function getOtherSources({ consumer, operand }: ColumnUse): BoundExpression[] {
  return getOperands(consumer ?? {})
    .filter((other) => other !== operand)
    .flatMap((other) => getSourceExpressions(other));
}

/** Returns the text of `expression` if it is a string constant, possibly inside casts. */
export function getStringLiteral(expression: BoundExpression): string | undefined {
  if (getBoundFunctionName(expression) === "__cast") return getStringLiteral(expression.children?.[0] ?? {});
  const value = expression.value?.value;
  return typeof value === "string" ? value : undefined;
}

/** Whether `operand` delivers the values of a column row by row, with no aggregate or window function between. */
export function isRowValue(operand: BoundExpression): boolean {
  if (/^(BOUND_AGGREGATE|WINDOW_)/.test(operand.type ?? "")) return false;
  const { origins, children, case_checks = [] } = operand;
  return (origins ?? children ?? case_checks.map(({ then_expr }) => then_expr)).every(isRowValue);
}

function getOperands({ children = [], child }: BoundExpression): BoundExpression[] {
  return child ? [child, ...children] : children;
}

/** Returns the sources of `operand`, with each struct replaced by the sources of its members. */
function getLeafSources(operand: BoundExpression): BoundExpression[] {
  return getSourceExpressions(operand).flatMap((source) =>
    STRUCT_FUNCTION_PATTERN.test(getBoundFunctionName(source))
      ? (source.children ?? []).flatMap(getLeafSources)
      : source,
  );
}

/** Returns `source` and, if it is a call such as `trim(x)`, the sources of `x`. */
function expandCleaningCalls(source: BoundExpression): BoundExpression[] {
  if (!TEXT_CLEANING_FUNCTION_PATTERN.test(getBoundFunctionName(source))) return [source];
  return [source, ...getSourceExpressions(source.children?.[0] ?? {}).flatMap(expandCleaningCalls)];
}

function isDistinctAggregate({ aggregate_type, distinct }: BoundExpression): boolean {
  return aggregate_type === "DISTINCT" || distinct === true;
}

/** Returns how `consumer` uses `operand`, its operand at `index`, or `undefined` if it only passes the values on. */
function classifyOperand(
  consumer: BoundExpression,
  operand: BoundExpression,
  index: number,
): ColumnUseKind | undefined {
  const { type = "" } = consumer;
  const functionName = getBoundFunctionName(consumer);
  if (type.startsWith("COMPARE_")) return RANGE_TYPE_PATTERN.test(type) ? "range" : "equality";
  if (NULL_TEST_PATTERN.test(functionName)) return "nullTest";
  if (functionName === "greatest" || functionName === "least") return "order";
  if (index === 0 && FIRST_ARGUMENT_ORDER_PATTERN.test(functionName)) return "order";
  if (index === 1 && SECOND_ARGUMENT_ORDER_PATTERN.test(functionName)) return "order";
  if (GROUPING_FUNCTION_PATTERN.test(functionName)) return "group";
  if (CONTAINER_FUNCTION_PATTERN.test(functionName)) return undefined;
  const consumerSources = getSourceExpressions(consumer);
  if (getSourceExpressions(operand).every((source) => consumerSources.includes(source))) return undefined;
  return functionName === "__cast" ? "cast" : "function";
}
