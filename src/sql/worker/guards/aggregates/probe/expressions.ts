/** Traces the expressions of one SELECT. */

import { isLineItemTableName, isParentOfLineItems } from "../../../../tables/money-names.ts";
import { buildCall, buildComparison, buildConstant, buildIsNotNull, NULL_NODE } from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import { getChildExpressions, getFunctionName, getOperands, isSameName } from "../../../syntax/traverse-nodes.ts";
import { getAggregateKind, isListTotal, isRowExpression, isUnnest } from "../functions.ts";
import { traceAggregateCall } from "./aggregate-calls.ts";
import { multiplyTerms, restrictToNonZero, traceAddition, traceCombination, traceProduct } from "./arithmetic.ts";
import { traceColumnReference, traceSubquery } from "./references.ts";
import { buildScopeRowId, buildSourceRowId, type Scope, traceMember } from "./scope.ts";
import {
  CONSTANT_TRACE,
  coalesceBuilders,
  createTerm,
  inheritFromOperands,
  mapTrace,
  mergeBranches,
  removeKeys,
  restrictTrace,
  type Trace,
} from "./trace.ts";

export interface ExpressionContext {
  scope: Scope;
  /** Describes the SELECT in messages. */
  name: string;
  /** Set if the expression is evaluated once for each group. `keys` has the `valueKey` of each grouping column. */
  grouping?: { keys: (string | undefined)[]; hasSeveralSets: boolean };
  /** Whether the expression is in a CASE branch that is chosen by currency. */
  isCurrencySelected?: boolean;
  /** The lower-case parameter names of the enclosing lambdas. */
  lambdaParameters?: string[];
}

const PREDICATE_TYPE_PATTERN = /^(COMPARE_|CONJUNCTION_|OPERATOR_(NOT|IS_)|GROUPING_FUNCTION)/;
/** Functions whose result is their first argument, at most with another precision or sign. */
const VALUE_PRESERVING_PATTERN = /^(abs|round\w*|trunc|floor|ceil(ing)?|nullif|cast_to_type)$/;
/** Functions whose result tells nothing about the size of their arguments. */
const INDICATOR_PATTERN =
  /^(sign|signbit|typeof|contains|starts_with|ends_with|regexp_matches|is(nan|inf|finite)|!?~~\*?)$/;
const MEMBER_ACCESS_PATTERN = /^(STRUCT_EXTRACT|ARRAY_EXTRACT|struct_extract|->>?|json_(extract(_string)?|value))$/;

export function traceExpression(node: SyntaxNode, context: ExpressionContext): Trace {
  const { scope, grouping } = context;
  if (grouping && isRowExpression(node)) {
    const trace = mapTrace(traceExpression(node, { ...context, grouping: undefined }), (part) =>
      buildCall("min", part),
    );
    // In a subtotal row, a grouping column is NULL instead of the value of the group's rows.
    return grouping.hasSeveralSets ? removeKeys(trace) : trace;
  }
  const traceChild = (child: SyntaxNode): Trace => traceExpression(child, context);
  if (node.class === "WINDOW" || getAggregateKind(node)) return traceAggregate(node, context);
  if (PREDICATE_TYPE_PATTERN.test(node.type ?? "") || INDICATOR_PATTERN.test(getFunctionName(node)))
    return inheritFromOperands(getChildExpressions(node).map(traceChild));
  switch (node.class) {
    case "CONSTANT":
      return /INTEGER|NUMERIC/.test(node.literal?.kind ?? "") ? { terms: [], rate: "candidate" } : CONSTANT_TRACE;
    case "COLUMN_REF":
    case "POSITIONAL_REFERENCE":
      if (context.lambdaParameters?.includes(node.column_names?.[0]?.toLowerCase() ?? "")) return CONSTANT_TRACE;
      return applyToLineItems(traceColumnReference(node, scope), scope);
    case "SUBQUERY":
      return applyToLineItems(traceSubquery(node, scope, getChildExpressions(node).map(traceChild)), scope);
    case "CAST":
      return { ...traceChild(node.child ?? NULL_NODE), valueKey: undefined };
    case "CASE":
      return traceCase(node, context);
    case "LAMBDA":
      return traceLambda(node, context);
    default:
      return traceFunction(node, context);
  }
}

function traceAggregate(call: SyntaxNode, context: ExpressionContext): Trace {
  const { scope, name, grouping } = context;
  const isWindow = call.class === "WINDOW";
  const inputContext = isWindow ? context : { ...context, grouping: undefined };
  const traceInput = (node: SyntaxNode): Trace => traceExpression(node, inputContext);
  return traceAggregateCall(call, {
    scope,
    name,
    traceExpression: traceInput,
    buildRowId: () => buildRowId(inputContext),
    groupKeys: isWindow ? (call.partitions ?? []).map((node) => traceInput(node).valueKey) : (grouping?.keys ?? []),
    hasOverlappingGroups: isWindow || Boolean(grouping?.hasSeveralSets),
  });
}

/** Builds a text that identifies the current row, or the current group if the expression is evaluated per group. */
export function buildRowId({ scope, grouping }: ExpressionContext): SyntaxNode {
  return grouping ? buildCall("min", buildScopeRowId(scope)) : buildScopeRowId(scope);
}

/** A unit price that is looked up for a line item belongs to that item, so several items may use the same price. */
function applyToLineItems(trace: Trace, { sources }: Scope): Trace {
  const tableName = trace.terms[0]?.tableName;
  if (!trace.isPerUnit || !tableName || isLineItemTableName(tableName)) return trace;
  const items = sources.find(({ name }) => isLineItemTableName(name) && !isParentOfLineItems(tableName, name));
  if (!items) return trace;
  const itemTerm = createTerm(items.alias, items.name, () => buildSourceRowId(items));
  return {
    ...trace,
    terms: multiplyTerms([trace, { terms: [{ ...itemTerm, isDistinct: items.repeatedBy.length === 0 }] }]),
  };
}

function traceCase(node: SyntaxNode, context: ExpressionContext): Trace {
  const checks = node.case_checks ?? [];
  const conditions = inheritFromOperands(checks.map(({ when_expr }) => traceExpression(when_expr, context)));
  const isCurrencySelected = context.isCurrencySelected || conditions.dependsOnCurrency;
  const results = [...checks.map(({ then_expr }) => then_expr), node.else_expr ?? NULL_NODE];
  const merged = mergeBranches(
    results.map((result, branchIndex) =>
      mapTrace(traceExpression(result, { ...context, isCurrencySelected }), (part) => ({
        class: "CASE",
        type: "CASE_EXPR",
        case_checks: checks.map(({ when_expr }, index) => ({
          when_expr,
          then_expr: index === branchIndex ? part : NULL_NODE,
        })),
        else_expr: branchIndex === checks.length ? part : NULL_NODE,
      })),
    ),
  );
  return {
    ...merged,
    buildViolation: coalesceBuilders([conditions.buildViolation, merged.buildViolation]),
    rate: merged.rate && conditions.dependsOnCurrency ? "byCurrency" : merged.rate,
    currency: merged.currency && {
      ...merged.currency,
      isSelected: merged.currency.isSelected || conditions.dependsOnCurrency,
    },
  };
}

/** Traces a lambda, or the JSON operator `->`, which has the same syntax. */
function traceLambda({ lhs = {}, expr = {} }: SyntaxNode, context: ExpressionContext): Trace {
  if (expr.class === "CONSTANT" && expr.literal?.kind === "STRING")
    return traceMember(traceExpression(lhs, context), expr.literal.text ?? "");
  const names = [lhs, ...getOperands(lhs)].flatMap(({ column_names = [] }) =>
    column_names.map((name) => name.toLowerCase()),
  );
  const lambdaParameters = [...(context.lambdaParameters ?? []), ...names];
  const body = traceExpression(expr, { ...context, grouping: undefined, lambdaParameters });
  // The builders of `body` may refer to the parameters, which do not exist outside the lambda.
  return { terms: [], dependsOnCurrency: body.dependsOnCurrency };
}

function traceFunction(node: SyntaxNode, context: ExpressionContext): Trace {
  const name = getFunctionName(node) || (node.type ?? "");
  const operandNodes = node.arguments || node.children ? getOperands(node) : getChildExpressions(node);
  const [firstNode = NULL_NODE, secondNode = NULL_NODE, thirdNode] = operandNodes;
  if (name === "if")
    return traceCase({ case_checks: [{ when_expr: firstNode, then_expr: secondNode }], else_expr: thirdNode }, context);
  const operands = operandNodes.map((operand) => traceExpression(operand, context));
  const [first = CONSTANT_TRACE, second = CONSTANT_TRACE] = operands;
  const variableCount = operands.filter(({ terms }) => terms.length > 0).length;
  const { buildViolation, buildListViolation } = inheritFromOperands(operands);

  if (MEMBER_ACCESS_PATTERN.test(name) && secondNode.literal?.kind === "STRING")
    return (secondNode.literal.text ?? "").replace(/^\$\./, "").split(".").reduce(traceMember, first);
  if (VALUE_PRESERVING_PATTERN.test(name) || (/^[-+]$/.test(name) && operands.length === 1))
    return { ...first, valueKey: undefined, buildViolation };
  if (/^([-+]|add|subtract)$/.test(name)) return traceAddition(node, operands, context.scope);
  if (/^(\*|multiply)$/.test(name)) return traceProduct(node, operands, false, Boolean(context.isCurrencySelected));
  if (/^(\/\/?|divide|fdiv|exact_div|decimal_division)$/.test(name)) {
    const quotient = traceProduct(node, [first, second], true, Boolean(context.isCurrencySelected));
    // Dividing by a number of rows spreads an amount over those rows.
    const isSpread = second.aggregateKind === "count" && !first.aggregateKind;
    if (!isSpread) return quotient;
    const { terms } = restrictToNonZero(first, node);
    return { ...quotient, terms: terms.map((term) => ({ ...term, buildDivisor: () => secondNode })) };
  }
  if (/^(OPERATOR_COALESCE|coalesce|ifnull)$/.test(name) || (/^(greatest|least)$/.test(name) && variableCount < 2)) {
    const isResult = (operand: SyntaxNode = NULL_NODE): SyntaxNode => buildComparison(node, "EQUAL", operand);
    const branches = operands.map((operand, index) =>
      restrictTrace(
        operand,
        index === 0 && /coalesce/i.test(name) ? buildIsNotNull(firstNode) : isResult(operandNodes[index]),
      ),
    );
    return { ...mergeBranches(branches), buildViolation };
  }
  if (name === "list_value") {
    const total = traceAddition(node, operands, context.scope);
    return { ...total, buildViolation, buildListViolation: total.buildViolation };
  }
  const combined = traceCombination(operands);
  if (isListTotal(node))
    return {
      ...combined,
      aggregateKind: "total",
      buildViolation: coalesceBuilders([buildViolation, buildListViolation]),
    };
  if (name === "struct_pack") {
    const names = node.arguments?.map(({ name, expression }) => name ?? expression.column_names?.at(-1)) ?? [];
    return {
      ...combined,
      getMember: (member) => operands[names.findIndex((candidate) => isSameName(candidate, member))],
    };
  }
  if (!isUnnest(node)) return combined;
  const buildPosition = (): SyntaxNode => buildCall("generate_subscripts", firstNode, buildConstant(1));
  const position = createTerm(context.scope.context.createName(), context.name, () =>
    buildCall("concat", buildPosition()),
  );
  return {
    ...combined,
    terms: combined.terms.length > 0 ? multiplyTerms([combined, { terms: [{ ...position, isDistinct: false }] }]) : [],
  };
}
