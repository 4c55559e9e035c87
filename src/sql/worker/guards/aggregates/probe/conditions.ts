/** Instruments WHERE, ON, HAVING and QUALIFY, and derives static properties from their equalities. */
import { getLocalName } from "../../../../parser/qualified-names.ts";
import { isDocumentKey } from "../../../../tables/money-names.ts";
import { buildAnd, buildCase } from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import { getConjuncts } from "../../../syntax/traverse-nodes.ts";
import { buildAssertion } from "../violations.ts";
import { type ExpressionContext, traceExpression } from "./expressions.ts";
import { findColumn, type ResolvedColumn, type Scope, type Source, traceResolvedColumn } from "./scope.ts";

/**
 * Returns `condition` with an assertion around each conjunct that uses a possibly wrong total, because the rows that
 * it removes never reach the result. A row that the other conjuncts remove is not tested.
 */
export function instrumentCondition(
  condition: SyntaxNode | undefined,
  context: ExpressionContext,
): SyntaxNode | undefined {
  const conjuncts = getConjuncts(condition).map((node) => ({ node, ...traceExpression(node, context) }));
  const safeCondition = buildAnd(conjuncts.flatMap(({ node, buildViolation }) => (buildViolation ? [] : node)));
  return buildAnd(
    conjuncts.map(({ node, buildViolation }) => {
      if (!buildViolation) return node;
      return buildAssertion(safeCondition ? buildCase(safeCondition, buildViolation()) : buildViolation(), node);
    }),
  );
}

/** Like `instrumentCondition`, but a comparison remains one, which hash joins and ASOF joins require. */
export function instrumentJoinCondition(
  condition: SyntaxNode | undefined,
  context: ExpressionContext,
): SyntaxNode | undefined {
  return buildAnd(
    getConjuncts(condition).map((node) => {
      const instrument = (operand: SyntaxNode | undefined): SyntaxNode | undefined =>
        instrumentCondition(operand, context);
      if (node.class !== "COMPARISON") return instrument(node) ?? node;
      return { ...node, left: instrument(node.left), right: instrument(node.right) };
    }),
  );
}

/** Returns both orders of the operands of each `=` that `condition` requires. */
export function getEqualities(condition: SyntaxNode | undefined): [SyntaxNode, SyntaxNode][] {
  return getConjuncts(condition).flatMap(({ type, left, right }): [SyntaxNode, SyntaxNode][] =>
    type === "COMPARE_EQUAL" && left && right
      ? [
          [left, right],
          [right, left],
        ]
      : [],
  );
}

/** Records in `scope` the columns that the WHERE clause `condition` equates with a text constant. */
export function recordConstants(condition: SyntaxNode | undefined, scope: Scope): void {
  for (const [reference, { literal }] of getEqualities(condition)) {
    const resolved = findColumn(scope.sources, reference);
    const valueKey = resolved && traceResolvedColumn(resolved, scope).valueKey;
    if (valueKey && literal?.kind === "STRING") scope.constantsByKey.set(valueKey, literal.text?.toUpperCase() ?? "");
  }
}

/** Marks each source that `condition` matches to the currency of another source, or to the id of a document. */
export function recordCurrencyJoins(condition: SyntaxNode | undefined, context: ExpressionContext): void {
  const { sources } = context.scope;
  for (const [side, otherSide] of getEqualities(condition)) {
    const { source, column } = findOperandColumn(side, sources) ?? {};
    const target = findOperandColumn(otherSide, sources);
    if (
      source &&
      target &&
      source !== target.source &&
      isDocumentKey(getLocalName(target.source.relation.baseTable?.name ?? ""), target.column.name)
    )
      source.document ??= target.source;
    // Every join of two `all_profiles` tables matches their profiles, which makes neither a table of exchange rates.
    const isUnionProfile = column?.trace.dependsOnProfile && column.trace.dependsOnCurrency;
    if (!source || isUnionProfile || source === target?.source) continue;
    const { dependsOnCurrency, dependsOnProfile } = traceExpression(otherSide, context);
    if (dependsOnCurrency) source[dependsOnProfile ? "isJoinedOnProfile" : "isJoinedOnCurrency"] = true;
  }
}

/** Resolves a column reference, which may be inside casts or calls such as `upper(…)`. */
function findOperandColumn(operand: SyntaxNode, sources: Source[]): ResolvedColumn | undefined {
  const inner = operand.arguments?.[0]?.expression ?? operand.child;
  return inner ? findOperandColumn(inner, sources) : findColumn(sources, operand);
}
