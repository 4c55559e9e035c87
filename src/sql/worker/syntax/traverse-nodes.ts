/** Reads, searches and copies the nodes of a syntax tree. */
import { isLosslessNumber } from "lossless-json";
import type { SyntaxNode } from "./syntax-node.ts";

/** Returns the lowercase name of the function, operator or window function that `node` calls, or "". */
export function getFunctionName(node: SyntaxNode): string {
  return node.function_name?.toLowerCase() ?? "";
}

/** Returns the arguments of a function call, or the operands of an operator. */
export function getOperands(node: SyntaxNode): SyntaxNode[] {
  return node.arguments?.map(({ expression }) => expression) ?? node.children ?? [];
}

/** Returns the expressions directly below `node`. It does not enter subqueries or type names. */
export function getChildExpressions(node: object): SyntaxNode[] {
  return Object.entries(node).flatMap(([key, child]) => {
    if (typeof child !== "object" || child === null || key === "subquery" || key === "type_expr") return [];
    return "class" in child ? [child] : getChildExpressions(child);
  });
}

/** Returns the first expression in `node`, outside subqueries, for which `isMatch` is true. */
export function findExpression(node: SyntaxNode, isMatch: (node: SyntaxNode) => boolean): SyntaxNode | undefined {
  if (isMatch(node)) return node;
  for (const child of getChildExpressions(node)) {
    const match = findExpression(child, isMatch);
    if (match) return match;
  }
  return undefined;
}

/** Calls `visit` for every object in `tree`, including those in subqueries. Children are visited before their parent. */
export function visitNodes(tree: unknown, visit: (node: SyntaxNode) => void): void {
  if (typeof tree !== "object" || tree === null) return;
  for (const child of Object.values(tree)) visitNodes(child, visit);
  if (!Array.isArray(tree)) visit(tree);
}

/** Splits `condition` at its top-level AND operators. */
export function getConjuncts(condition: SyntaxNode | undefined): SyntaxNode[] {
  if (!condition) return [];
  return condition.type === "CONJUNCTION_AND" ? getOperands(condition).flatMap(getConjuncts) : [condition];
}

export function isSameName(left: string | undefined, right: string | undefined): boolean {
  return left?.toLowerCase() === right?.toLowerCase();
}

/** Returns `value` and every object below it, parents first. */
export function collectNodes(value: unknown, nodes: SyntaxNode[] = []): SyntaxNode[] {
  if (typeof value !== "object" || value === null) return nodes;
  if (!Array.isArray(value)) nodes.push(value);
  for (const child of Object.values(value)) collectNodes(child, nodes);
  return nodes;
}

/** Returns a copy of `node` with `mapChild` applied to each nearest descendant that is an expression or a clause. */
export function mapChildren(node: SyntaxNode, mapChild: (child: SyntaxNode) => SyntaxNode): SyntaxNode {
  function mapValue(value: unknown): unknown {
    if (typeof value !== "object" || value === null || isLosslessNumber(value)) return value;
    if (Array.isArray(value)) return value.map(mapValue);
    return "type" in value ? mapChild(value as SyntaxNode) : mapProperties(value);
  }
  function mapProperties(object: object): SyntaxNode {
    return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, mapValue(value)]));
  }
  return mapProperties(node);
}

export function cloneNode(node: SyntaxNode): SyntaxNode {
  return mapChildren(node, cloneNode);
}
