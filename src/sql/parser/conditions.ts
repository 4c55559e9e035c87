/** Finds the column values that a statement asks for, in any of its conditions. */
import type { SqlAstNode } from "./ast.ts";

/** A test of one column. Without `literal`, it is the test of a flag, or `IS NOT NULL`. */
export interface SqlColumnTest {
  /** The lowercase parts of the column's name, with any qualifier first. */
  nameParts: string[];
  literal?: string;
  /** The condition is false for the rows that pass the test. */
  isNegated: boolean;
}

const CONDITION_KEYS = ["where_clause", "having", "qualify", "condition", "filter"];
const NEGATING_TYPES = [
  "OPERATOR_NOT",
  "OPERATOR_IS_NULL",
  "COMPARE_NOTEQUAL",
  "COMPARE_DISTINCT_FROM",
  "COMPARE_NOT_IN",
];
const EQUALITY_TYPE_PATTERN = /^COMPARE_((NOT_?)?(EQUAL|IN)|(NOT_)?DISTINCT_FROM)$/;

/**
 * Returns the tests in each WHERE, HAVING, QUALIFY, ON, FILTER, `count_if` and CASE below `node`, except below
 * `skippedNodes`.
 */
export function findColumnTests(node: unknown, skippedNodes: unknown[]): SqlColumnTest[] {
  if (typeof node !== "object" || node === null || skippedNodes.includes(node)) return [];
  const members = node as Record<string, SqlAstNode | undefined>;
  const { function_name: functionName = "", children = [] } = node as SqlAstNode;
  const conditions = CONDITION_KEYS.map((key) => members[key]);
  if (/^count_?if$/i.test(functionName)) conditions.push(...children);
  // `CASE WHEN deleted THEN 0 ELSE amount END` leaves the rows out.
  const thenLiteral = members.then_expr?.literal;
  if (thenLiteral?.kind !== "NULL_LITERAL" && Number(thenLiteral?.text) !== 0) conditions.push(members.when_expr);
  return [
    ...conditions.flatMap((condition) => parseCondition(condition, false)),
    ...Object.values(node).flatMap((member) => findColumnTests(member, skippedNodes)),
  ];
}

function parseCondition(node: SqlAstNode | undefined, isParentNegated: boolean): SqlColumnTest[] {
  if (!node) return [];
  const { type = "", left, right, child, children = [], column_names: columnNames } = node;
  const isNegated = isParentNegated !== NEGATING_TYPES.includes(type);
  if (columnNames) return [{ nameParts: columnNames.map((name) => name.toLowerCase()), isNegated }];
  if (node.class !== "COMPARISON" && !EQUALITY_TYPE_PATTERN.test(type) && type !== "COMPARE_BETWEEN") {
    const isTransparent = /^(CONJUNCTION_|OPERATOR_(NOT|IS_|CAST|COALESCE))/.test(type);
    return isTransparent ? [child, ...children].flatMap((operand) => parseCondition(operand, isNegated)) : [];
  }
  const operands = [left, right, node.input, ...children];
  const tests = operands.flatMap((operand) => parseCondition(operand, isNegated));
  if (!EQUALITY_TYPE_PATTERN.test(type)) return tests;
  const literals = operands.flatMap((operand) => (operand?.child ?? operand)?.literal?.text ?? []);
  return tests.flatMap((test) => literals.map((literal) => ({ ...test, literal })));
}
