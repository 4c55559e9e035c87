/** Finds the comparisons in a bound plan, and describes their operands. */
import { quoteSqlIdentifier } from "../../../../core/text/sql-quote.ts";
import { type BoundConstant, type BoundExpression, getBoundFunctionName } from "../../bound-plan.ts";
import { getSourceExpressions } from "../../lineage.ts";

export type ComparisonOperator = "=" | "<>" | "<" | "<=" | ">" | ">=";

/** `subject operator operand`. */
export interface Comparison {
  subject: BoundExpression;
  operator: ComparisonOperator;
  operand: BoundExpression;
  /** Set for ILIKE. */
  ignoresCase?: boolean;
}

/** The operator as written, and the operator if the operands are swapped. */
const OPERATORS_BY_EXPRESSION_TYPE: Record<string, [ComparisonOperator, ComparisonOperator]> = {
  COMPARE_EQUAL: ["=", "="],
  COMPARE_NOT_DISTINCT_FROM: ["=", "="],
  COMPARE_IN: ["=", "="],
  COMPARE_NOTEQUAL: ["<>", "<>"],
  COMPARE_DISTINCT_FROM: ["<>", "<>"],
  COMPARE_NOT_IN: ["<>", "<>"],
  COMPARE_LESSTHAN: ["<", ">"],
  COMPARE_LESSTHANOREQUALTO: ["<=", ">="],
  COMPARE_GREATERTHAN: [">", "<"],
  COMPARE_GREATERTHANOREQUALTO: [">=", "<="],
};
const MEMBERSHIP_FUNCTION_PATTERN = /^(list_contains|list_has|array_contains|array_has|contains)$/;
/** The function names of LIKE and ILIKE. Captures the negation, and the marker of ILIKE. */
const LIKE_FUNCTION_PATTERN = /^(!?)~~(\*?)$/;
const PLAIN_NAME_PATTERN = /^[a-z_]\w*$/i;

/** Returns each comparison in `expressions` twice, once with either side as the subject. IN gives one per item. */
export function findComparisons(expressions: BoundExpression[]): Comparison[] {
  return expressions.flatMap((expression): Comparison[] => {
    const [left = {}, ...rightOperands] = expression.children ?? [];
    const [firstRight = {}, secondRight = {}] = rightOperands;
    // DuckDB keeps BETWEEN as one node only if it must not evaluate the left side twice.
    if (expression.type === "COMPARE_BETWEEN")
      return [
        ...buildComparisons(left, [">=", "<="], firstRight),
        ...buildComparisons(left, ["<=", ">="], secondRight),
      ];
    if (MEMBERSHIP_FUNCTION_PATTERN.test(getBoundFunctionName(expression)) && getTypeId(left) === "LIST")
      return getListItems(left).flatMap((item) => buildComparisons(firstRight, ["=", "="], item));
    const [, negation, caseMarker] = LIKE_FUNCTION_PATTERN.exec(getBoundFunctionName(expression)) ?? [];
    // A pattern without wildcards tests for equality.
    if (negation !== undefined && /^[^%_]+$/.test(String(removeCasts(firstRight).value?.value ?? "")))
      return [{ subject: left, operator: negation ? "<>" : "=", operand: firstRight, ignoresCase: caseMarker === "*" }];
    const operators = OPERATORS_BY_EXPRESSION_TYPE[expression.type ?? ""];
    return operators ? rightOperands.flatMap((right) => buildComparisons(left, operators, right)) : [];
  });
}

/** Returns the sources of the items of `list`. DuckDB folds a list of literals into one constant. */
function getListItems(list: BoundExpression): BoundExpression[] {
  return getSourceExpressions(removeCasts(list)).flatMap((source) => {
    const items = (source.value?.value as { children?: BoundConstant[] } | undefined)?.children;
    const type = source.value?.type?.type_info?.child_type;
    return items?.map((item) => ({ value: { ...item, type } })) ?? [source];
  });
}

function buildComparisons(
  left: BoundExpression,
  [operator, swappedOperator]: [ComparisonOperator, ComparisonOperator],
  right: BoundExpression,
): Comparison[] {
  return [
    { subject: left, operator, operand: right },
    { subject: right, operator: swappedOperator, operand: left },
  ];
}

export function getTypeId({ return_type, value }: BoundExpression): string {
  return (return_type ?? value?.type)?.id ?? "";
}

export function getCastOperand(expression: BoundExpression): BoundExpression | undefined {
  return getBoundFunctionName(expression) === "__cast" ? expression.children?.[0] : undefined;
}

export function removeCasts(expression: BoundExpression): BoundExpression {
  const operand = getCastOperand(expression);
  return operand ? removeCasts(operand) : expression;
}

/** Returns the sources of `expression`, and looks through each cast whose target type matches `typePattern`. */
export function getSourcesThroughCasts(expression: BoundExpression, typePattern: RegExp): BoundExpression[] {
  return getSourceExpressions(expression).flatMap((source) => {
    const operand = getCastOperand(source);
    return operand && typePattern.test(getTypeId(source)) ? getSourcesThroughCasts(operand, typePattern) : [source];
  });
}

/** Returns the name by which the query refers to `expression`, or `undefined` if it is not a column or struct member. */
export function formatColumnReference(expression: BoundExpression): string | undefined {
  const reference = removeCasts(expression);
  const formatName = (name: string): string => (PLAIN_NAME_PATTERN.test(name) ? name : quoteSqlIdentifier(name));
  if (reference.origins)
    return reference.alias && !reference.alias.includes("(") ? formatName(reference.alias) : undefined;
  if (getBoundFunctionName(reference) !== "struct_extract") return undefined;
  const [struct = {}, member] = reference.children ?? [];
  const structName = formatColumnReference(struct);
  return structName && `${structName}.${formatName(String(member?.value?.value))}`;
}
