/** Extracts the column-to-literal comparisons that a row of a table must satisfy to affect a query's result. */

import { flattenFromClause, getTableAlias, type SqlAstNode } from "./ast.ts";
import { getDateBounds, parseDateTruncation } from "./date-predicates.ts";
import type { SqlTableReference } from "./validate-statement.ts";

export type SqlComparisonOperator = "eq" | "in" | "gt" | "gte" | "lt" | "lte";

export interface SqlLiteral {
  kind: "text" | "number" | "boolean";
  text: string;
}

export interface SqlPredicate {
  /** In lowercase. */
  column: string;
  operator: SqlComparisonOperator;
  values: SqlLiteral[];
}

/** The operator if the column is the left operand, and the operator if it is the right operand. */
const OPERATORS_BY_NODE_TYPE: Record<string, [SqlComparisonOperator, SqlComparisonOperator]> = {
  COMPARE_EQUAL: ["eq", "eq"],
  COMPARE_GREATERTHAN: ["gt", "lt"],
  COMPARE_GREATERTHANOREQUALTO: ["gte", "lte"],
  COMPARE_LESSTHAN: ["lt", "gt"],
  COMPARE_LESSTHANOREQUALTO: ["lte", "gte"],
};
const LITERAL_KIND_BY_AST_KIND: Record<string, SqlLiteral["kind"]> = {
  STRING: "text",
  INTEGER: "number",
  NUMERIC: "number",
  BOOLEAN: "boolean",
};
const ISO_DATE_PATTERN = /^\d{4}-\d\d-\d\d$/;
/** A number without an exponent, with at most 18 digits on each side of the point. */
const DECIMAL_LITERAL_PATTERN = /^-?\d{1,18}(\.\d{1,18})?$/;

/** Returns the WHERE clause's predicates on a table. They are valid only if the query references that table once. */
export function extractTablePredicates({ node: tableNode, selectNode }: SqlTableReference): SqlPredicate[] {
  if (!selectNode || selectNode.sample || tableNode.sample || tableNode.column_name_alias) return [];
  if (!canPushThroughJoins(tableNode, selectNode.from_table)) return [];
  // USING and NATURAL merge two columns into one, so an unqualified name may not refer to this table's column.
  const hasMergedColumns = flattenFromClause(selectNode.from_table).some(
    (fromNode) => fromNode.using_columns || fromNode.ref_type === "NATURAL",
  );

  function getColumnName(expression: SqlAstNode | undefined): string | undefined {
    const nameParts = expression?.column_names?.map((name) => name.toLowerCase()) ?? [];
    if (nameParts.length === 1) return hasMergedColumns ? undefined : nameParts[0];
    return nameParts.length === 2 && nameParts[0] === getTableAlias(tableNode) ? nameParts[1] : undefined;
  }

  function matchPredicate(
    columnNode: SqlAstNode | undefined,
    operator: SqlComparisonOperator,
    ...valueNodes: (SqlAstNode | undefined)[]
  ): SqlPredicate[] {
    const truncation = parseDateTruncation(columnNode);
    const column = getColumnName(truncation?.operand ?? columnNode);
    const values = valueNodes.map(parseLiteral);
    if (column === undefined || !values.every((value) => value !== undefined)) return [];
    if (!truncation) return [{ column, operator, values }];
    const literals = values.map(({ text }) => text);
    return getDateBounds(truncation, operator, literals).map((bound) => ({
      column,
      operator: bound.operator,
      values: [{ kind: "text", text: bound.day }],
    }));
  }

  return splitConjuncts(selectNode.where_clause).flatMap((conjunct) => {
    const { type = "", left, right, input, lower, upper, children = [] } = conjunct;
    if (type === "COMPARE_BETWEEN")
      return [...matchPredicate(input, "gte", lower), ...matchPredicate(input, "lte", upper)];
    if (type === "COMPARE_IN") {
      const [columnNode, ...valueNodes] = children;
      return matchPredicate(columnNode, valueNodes.length === 1 ? "eq" : "in", ...valueNodes);
    }
    const operators = OPERATORS_BY_NODE_TYPE[type];
    if (!operators) return [];
    return [...matchPredicate(left, operators[0], right), ...matchPredicate(right, operators[1], left)];
  });
}

/** Returns whether removing a row of `tableNode` can only remove result rows of `fromNode` that contain that row. */
export function canPushThroughJoins(tableNode: SqlAstNode, fromNode: SqlAstNode | undefined): boolean {
  if (fromNode === tableNode) return true;
  if (fromNode?.type !== "JOIN" || fromNode.sample || fromNode.alias) return false;
  const { ref_type: referenceType = "", join_type: joinType = "", left, right } = fromNode;
  // In an ASOF or POSITIONAL join, removing a row changes which other rows are paired.
  if (!["REGULAR", "CROSS", "NATURAL"].includes(referenceType)) return false;
  return (
    (["INNER", "LEFT", "SEMI", "ANTI"].includes(joinType) && canPushThroughJoins(tableNode, left)) ||
    (["INNER", "RIGHT"].includes(joinType) && canPushThroughJoins(tableNode, right))
  );
}

export function splitConjuncts(condition: SqlAstNode | undefined): SqlAstNode[] {
  return condition?.type === "CONJUNCTION_AND" ? (condition.children ?? []).flatMap(splitConjuncts) : [condition ?? {}];
}

/** Parses a constant, or a date such as `DATE '2026-01-31'`, which becomes a text literal. */
function parseLiteral(node: SqlAstNode | undefined): SqlLiteral | undefined {
  const isDateCast = node?.class === "CAST" && /^date$/i.test(node.type_expr?.type_name ?? "");
  const { kind: astKind = "", text } = (isDateCast ? node.child : node)?.literal ?? {};
  const kind = LITERAL_KIND_BY_AST_KIND[astKind];
  if (!kind || text === undefined || (isDateCast && !ISO_DATE_PATTERN.test(text))) return undefined;
  return kind === "number" && !DECIMAL_LITERAL_PATTERN.test(text) ? undefined : { kind, text };
}
