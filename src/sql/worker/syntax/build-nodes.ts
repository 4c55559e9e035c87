/** Builds the nodes of a syntax tree. */
import type { SyntaxNode } from "./syntax-node.ts";

export const NULL_NODE: SyntaxNode = { class: "CONSTANT", type: "VALUE_CONSTANT", literal: { kind: "NULL_LITERAL" } };

export const STAR_NODE: SyntaxNode = { class: "STAR", type: "STAR" };

export function buildConstant(value: string | number): SyntaxNode {
  return { ...NULL_NODE, literal: { kind: typeof value === "string" ? "STRING" : "INTEGER", text: String(value) } };
}

export function buildColumn(...names: string[]): SyntaxNode {
  return { class: "COLUMN_REF", type: "COLUMN_REF", column_names: names };
}

export function buildCall(name: string, ...operands: SyntaxNode[]): SyntaxNode {
  const order_bys = { type: "ORDER_MODIFIER" };
  return { class: "FUNCTION", type: "FUNCTION", function_name: name, arguments: buildArguments(operands), order_bys };
}

/** Builds a call of `name` that has the DISTINCT, FILTER and OVER clauses of `baseCall`. */
export function buildCallFrom(baseCall: SyntaxNode, name: string, operands: SyntaxNode[]): SyntaxNode {
  return {
    ...copyWithAlias(baseCall),
    function_name: name,
    qualified_name: undefined,
    arguments: buildArguments(operands),
  };
}

export function buildArguments(operands: SyntaxNode[]): SyntaxNode["arguments"] {
  return operands.map((operand) => ({ expression: copyWithAlias(operand) }));
}

/** Builds `name(operands) OVER (PARTITION BY partitions)`. */
export function buildWindow(name: string, operands: SyntaxNode[], partitions: SyntaxNode[] = []): SyntaxNode {
  const frame = { start: "UNBOUNDED_PRECEDING", end: "CURRENT_ROW_RANGE" };
  return { ...buildCall(name, ...operands), class: "WINDOW", type: "WINDOW_AGGREGATE", partitions, ...frame };
}

export const ROW_NUMBER_NODE: SyntaxNode = { ...buildWindow("row_number", []), type: "WINDOW_ROW_NUMBER" };

/** Builds a comparison. `operator` is DuckDB's name for it, such as `EQUAL` or `GREATERTHAN`. */
export function buildComparison(left: SyntaxNode, operator: string, right: SyntaxNode): SyntaxNode {
  return { class: "COMPARISON", type: `COMPARE_${operator}`, left, right };
}

export function buildIsNotNull(operand: SyntaxNode): SyntaxNode {
  return { class: "OPERATOR", type: "OPERATOR_IS_NOT_NULL", children: [operand] };
}

export function buildCoalesce(operands: SyntaxNode[]): SyntaxNode {
  if (operands.length < 2) return operands[0] ?? NULL_NODE;
  return { class: "OPERATOR", type: "OPERATOR_COALESCE", children: operands };
}

export function buildAnd(conditions: SyntaxNode[]): SyntaxNode | undefined {
  return conditions.length < 2
    ? conditions[0]
    : { class: "CONJUNCTION", type: "CONJUNCTION_AND", children: conditions };
}

export function buildCase(condition: SyntaxNode, result: SyntaxNode, otherwise: SyntaxNode = NULL_NODE): SyntaxNode {
  const case_checks = [{ when_expr: condition, then_expr: result }];
  return { class: "CASE", type: "CASE_EXPR", case_checks, else_expr: otherwise };
}

export function buildTryCast(operand: SyntaxNode, typeName: string): SyntaxNode {
  const type_expr = { class: "TYPE", type: "TYPE", type_name: typeName };
  return { class: "CAST", type: "OPERATOR_CAST", child: operand, try_cast: true, type_expr };
}

export function buildSelect(selectList: SyntaxNode[], from: SyntaxNode): SyntaxNode {
  const aggregate_handling = "STANDARD_HANDLING";
  return { type: "SELECT_NODE", cte_map: {}, select_list: selectList, from_table: from, aggregate_handling };
}

/** Builds `(query) AS alias(columnNames)` for a FROM clause. */
export function buildDerivedTable(query: SyntaxNode, alias?: string, columnNames?: string[]): SyntaxNode {
  return { type: "SUBQUERY", subquery: { node: query }, alias, column_name_alias: columnNames };
}

export function buildScalarSubquery(query: SyntaxNode): SyntaxNode {
  return {
    class: "SUBQUERY",
    type: "SUBQUERY",
    subquery_type: "SCALAR",
    comparison_type: "INVALID",
    subquery: { node: query },
  };
}

/** Returns a shallow copy of `node` with `alias`, or with no alias if it is omitted. */
export function copyWithAlias(node: SyntaxNode, alias?: string): SyntaxNode {
  return { ...node, alias };
}

/** Overwrites `target` with the fields of `replacement`, so that every reference to `target` sees the change. */
export function replaceNode(target: SyntaxNode, replacement: SyntaxNode): void {
  const fields = { ...replacement };
  for (const key of Object.keys(target)) delete target[key as keyof SyntaxNode];
  Object.assign(target, fields);
}
