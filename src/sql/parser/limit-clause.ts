/** Recognizes a query whose LIMIT can be satisfied by the first rows of its table. */
import { isAggregateFunction } from "./allowlist.ts";
import type { SqlAstNode } from "./ast.ts";

export interface SqlLimitClause {
  rowCount: number;
  offset: number;
}

/** The properties of a SELECT without grouping, HAVING, QUALIFY or sampling. */
const STREAMING_SELECT_KEYS = ["type", "modifiers", "cte_map", "select_list", "from_table", "where_clause"];

/**
 * Returns the LIMIT of `statement` if each result row depends on one row of its table, in table order. The result on
 * the first rows of that table is then the start of the result on all rows.
 */
export function findStreamingLimit(statement: SqlAstNode): SqlLimitClause | undefined {
  const { aggregate_handling: aggregateHandling, ...clauses } = statement;
  const [modifier, otherModifier] = statement.modifiers ?? [];
  const isStreaming =
    aggregateHandling === "STANDARD_HANDLING" &&
    Object.keys(clauses).every((key) => STREAMING_SELECT_KEYS.includes(key)) &&
    !statement.from_table?.sample &&
    !combinesRows([statement.select_list, statement.where_clause]);
  if (!isStreaming || modifier?.type !== "LIMIT_MODIFIER" || modifier.limit_type === "PERCENTAGE" || otherModifier)
    return undefined;
  const rowCount = parseRowCount(modifier.limit);
  const offset = modifier.offset ? parseRowCount(modifier.offset) : 0;
  return rowCount === undefined || offset === undefined ? undefined : { rowCount, offset };
}

function parseRowCount(node: SqlAstNode | undefined): number | undefined {
  const { kind, text = "" } = node?.literal ?? {};
  return kind === "INTEGER" && /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

/** Returns whether `value`, a part of a syntax tree, contains an aggregate, a window function or a subquery. */
function combinesRows(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  const node: SqlAstNode = value;
  if (node.class === "WINDOW" || node.class === "SUBQUERY") return true;
  return isAggregateFunction(node.function_name?.toLowerCase() ?? "") || Object.values(node).some(combinesRows);
}
