/** Replaces `/` and `avg` in a syntax tree with calls of the exact quotient function. */

import { buildCall, buildCallFrom, buildConstant } from "../syntax/build-nodes.ts";
import type { SyntaxNode } from "../syntax/syntax-node.ts";
import { getFunctionName, getOperands, mapChildren } from "../syntax/traverse-nodes.ts";
import type { Formula, FormulaOperator } from "./fraction.ts";
import { EXTENDED_QUOTIENT_SCALE, getQuotientFunctionName, type QuotientProgram } from "./quotient-function.ts";

export interface QuotientRewriteOptions {
  /** The number of decimal places of a quotient. */
  scale: number;
  /** Computes the `+`, `-`, `*` and `/` around a quotient in the same call, so that `a / b * c` is rounded once. */
  mergesOperators: boolean;
  /** Keeps the original expression for operands that are not exact, such as DOUBLE or INTERVAL. It binds more slowly. */
  dispatchesOnType: boolean;
}

interface RewriteContext extends QuotientRewriteOptions {
  /** The expression is an aggregate of a PIVOT, which may contain only one aggregate call. */
  isPivotAggregate?: boolean;
}

const OPERATOR_PATTERN = /^[-+*/]$/;
const AVERAGE_FUNCTION_PATTERN = /^(avg|mean)$/;
const ROUNDING_FUNCTION_PATTERN = /^(round|round_even|roundbankers|trunc|floor|ceil|ceiling)$/;
/** Functions that convert their arguments to DOUBLE, for which a rounded quotient would only lose precision. */
const FLOATING_POINT_FUNCTION_PATTERN = /^(pow|power|\*\*|\^|sqrt|cbrt|exp|ln|log|log2|log10|a?(sin|cos|tan))$/;
const FLOATING_POINT_TYPE_PATTERN = /^(double|float[48]?|real)$/i;
const INTEGER_TYPE_PATTERN = /^u?(tiny|small|big|huge)?int(eger|\d+)?$/i;
const DECIMAL_TYPE_PATTERN = /^(dec|decimal|numeric)$/i;

/** Whether `node` itself is a division or an average. */
export function isQuotientNode(node: SyntaxNode): boolean {
  const functionName = getFunctionName(node);
  if (functionName === "/") return node.arguments?.length === 2;
  return (AVERAGE_FUNCTION_PATTERN.test(functionName) || functionName === "list_avg") && node.arguments?.length === 1;
}

/** Returns a copy of `node` in which every quotient is exact. */
export function rewriteQuotients(node: SyntaxNode, context: RewriteContext): SyntaxNode {
  if (isFormulaNode(node, context)) return buildQuotientCall(node, context);
  const [firstArgument, ...otherArguments] = node.child ? [node.child] : getOperands(node);
  if (convertsToFloatingPoint(node))
    return mapChildren(node, (child) =>
      rewriteOperands(child, context, (operand) => rewriteQuotients(operand, context)),
    );
  const roundingScale = getRoundingScale(node, otherArguments[0]);
  return mapChildren(node, (child) => {
    if (child === firstArgument && roundingScale !== undefined && isFormulaNode(child, context))
      return buildQuotientCall(child, context, roundingScale);
    if (!node.aggregates?.includes(child)) return rewriteQuotients(child, context);
    // Type dispatch repeats the aggregate call, which a PIVOT does not allow.
    return context.dispatchesOnType ? child : rewriteQuotients(child, { ...context, isPivotAggregate: true });
  });
}

/** Whether `node` is a quotient, or an operator that is computed together with a quotient among its operands. */
function isFormulaNode(node: SyntaxNode, context: RewriteContext): boolean {
  if (isQuotientNode(node)) return true;
  const isMergeable = context.mergesOperators && OPERATOR_PATTERN.test(getFunctionName(node));
  return isMergeable && getOperands(node).some((operand) => isFormulaNode(operand, context));
}

/** Builds the call that computes the formula at `root`. `roundingScale` is given if its parent rounds it to that many places. */
function buildQuotientCall(root: SyntaxNode, context: RewriteContext, roundingScale?: number): SyntaxNode {
  const operands: SyntaxNode[] = [];
  const addOperand = (operand: SyntaxNode): number => operands.push(operand) - 1;
  const rewrittenOperands = new Map<SyntaxNode, SyntaxNode>();

  function rewriteOperand(operand: SyntaxNode): SyntaxNode {
    const rewrittenOperand = rewrittenOperands.get(operand) ?? rewriteQuotients(operand, context);
    rewrittenOperands.set(operand, rewrittenOperand);
    return rewrittenOperand;
  }

  function buildFormula(node: SyntaxNode): Formula {
    if (node !== root && !(context.mergesOperators && isFormulaNode(node, context)))
      return addOperand(rewriteOperand(node));
    const functionName = getFunctionName(node);
    const [left = {}, right] = getOperands(node);
    if (OPERATOR_PATTERN.test(functionName)) {
      const operator = functionName as FormulaOperator;
      return right
        ? [operator, buildFormula(left), buildFormula(right)]
        : [operator, { constant: 0 }, buildFormula(left)];
    }
    if (functionName === "list_avg") return addOperand(rewriteOperand(left));
    // The window and FILTER clauses may contain quotients too.
    const average = mapChildren(node, rewriteOperand);
    const values = context.dispatchesOnType
      ? [buildCall("_null_if_inexact", ...getOperands(average))]
      : getOperands(average);
    if (context.isPivotAggregate) return addOperand(buildCallFrom(average, "list", values));
    return [
      "/",
      addOperand(buildCallFrom(average, "sum", values)),
      addOperand(buildCallFrom(average, "count", values)),
    ];
  }

  const scale = roundingScale !== undefined && roundingScale > context.scale ? EXTENDED_QUOTIENT_SCALE : context.scale;
  const roundingMode = roundingScale !== undefined && roundingScale < scale ? "round05Up" : "halfAwayFromZero";
  const program: QuotientProgram = { formula: buildFormula(root), roundingMode };
  const exactCall = buildCall(getQuotientFunctionName(scale), buildConstant(JSON.stringify(program)), ...operands);
  if (!context.dispatchesOnType) return { ...exactCall, alias: root.alias };
  const condition = operands
    .map((operand) => buildCall("_is_exact", operand))
    .reduce((left, right) => buildCall("_logical_and", left, right));
  const original = context.mergesOperators
    ? rewriteOperands(root, context, rewriteOperand)
    : mapChildren(root, rewriteOperand);
  return { ...buildCall("_static_if", condition, exactCall, original), alias: root.alias };
}

/** Keeps the operators of the formula at `node` unchanged, and applies `rewriteOperand` to its operands. */
function rewriteOperands(
  node: SyntaxNode,
  context: RewriteContext,
  rewriteOperand: (operand: SyntaxNode) => SyntaxNode,
): SyntaxNode {
  if (!isFormulaNode(node, context)) return rewriteOperand(node);
  const isOperator = OPERATOR_PATTERN.test(getFunctionName(node));
  return mapChildren(node, (child) =>
    isOperator ? rewriteOperands(child, context, rewriteOperand) : rewriteOperand(child),
  );
}

function convertsToFloatingPoint(node: SyntaxNode): boolean {
  return (
    FLOATING_POINT_FUNCTION_PATTERN.test(getFunctionName(node)) ||
    FLOATING_POINT_TYPE_PATTERN.test(node.type_expr?.type_name ?? "")
  );
}

/** Returns the places to which the call or cast `node` rounds, or `undefined` if it does not. Unknown places count as 0. */
function getRoundingScale(node: SyntaxNode, scaleArgument: SyntaxNode | undefined): number | undefined {
  const parseScale = (roundingScale: SyntaxNode | undefined): number => Number(roundingScale?.literal?.text) || 0;
  const { type_name: typeName = "", children: typeParameters } = node.type_expr ?? {};
  if (ROUNDING_FUNCTION_PATTERN.test(getFunctionName(node))) return parseScale(scaleArgument);
  if (DECIMAL_TYPE_PATTERN.test(typeName) || INTEGER_TYPE_PATTERN.test(typeName))
    return parseScale(typeParameters?.[1]);
  return undefined;
}
