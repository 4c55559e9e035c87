/** DuckDB's syntax tree, as `json_serialize_sql` returns it. Only the properties that are read by name are declared. */
import { CallError } from "../../core/errors.ts";
import { isReservedFieldName } from "../../core/text/sql-quote.ts";
import { isKeyword, tokenizeSql } from "../../core/text/sql-tokenizer.ts";
import { truncateText } from "../../core/text/words.ts";

export interface SqlAstNode {
  type?: string;
  /** Set on expressions. */
  class?: string;
  alias?: string;
  query_location?: number;
  query_location_length?: number;
  qualified_name?: { path?: string[] };
  cte_map?: { map?: { key: string; value: SqlAstNode }[] };
  cte_name?: string;
  /** The names of a CTE's columns. */
  aliases?: string[];
  select_list?: SqlAstNode[];
  subquery?: { node?: SqlAstNode };
  subquery_type?: string;
  /** The ORDER BY inside an aggregate call. */
  order_bys?: { orders?: { expression: SqlAstNode }[] };
  from_table?: SqlAstNode;
  where_clause?: SqlAstNode;
  /** DISTINCT, ORDER BY and LIMIT. */
  modifiers?: SqlAstNode[];
  limit?: SqlAstNode;
  offset?: SqlAstNode;
  limit_type?: string;
  aggregate_handling?: string;
  /** The ON condition of a join. */
  condition?: SqlAstNode;
  arguments?: { expression: SqlAstNode }[];
  /** Set on a STAR node that is written as `COLUMNS(…)`. */
  columns?: boolean;
  table_name?: string;
  column_name_alias?: string[];
  join_type?: string;
  ref_type?: string;
  using_columns?: string[];
  sample?: unknown;
  function?: SqlAstNode;
  function_name?: string;
  column_names?: string[];
  relation_name?: string;
  literal?: { kind: string; text?: string };
  type_expr?: { type_name?: string };
  left?: SqlAstNode;
  right?: SqlAstNode;
  child?: SqlAstNode;
  children?: SqlAstNode[];
  input?: SqlAstNode;
  lower?: SqlAstNode;
  upper?: SqlAstNode;
}

export const SINGLE_SELECT_MESSAGE = "Only one SELECT statement is allowed, and it can read only the API's lists.";

/** How much of the text next to a syntax error is quoted, or searched for a reserved word. */
const ERROR_CONTEXT_LENGTH = 40;

/** Returns the root node from `astJson`, the worker's parse result for `sql`. Throws unless `sql` is one SELECT. */
export function parseSingleStatement(astJson: string, sql: string): SqlAstNode {
  const { error, error_type, error_message, position, statements = [] } = JSON.parse(astJson);
  if (error && error_type === "parser") {
    const byteOffset = Number(position);
    throw new CallError(
      "sqlSyntaxError",
      `${truncateText(error_message, 300)}${formatErrorPosition(sql, byteOffset)}.${formatQuotingHint(sql, byteOffset)}`,
    );
  }
  // DuckDB expands a PIVOT without a value list into several statements, which it cannot serialize.
  if (error && tokenizeSql(sql).some((token) => isKeyword(token, "pivot")))
    throw new CallError("statementNotAllowed", `${SINGLE_SELECT_MESSAGE} A PIVOT must list its values with IN (…).`);
  if (error || statements.length !== 1) throw new CallError("statementNotAllowed", SINGLE_SELECT_MESSAGE);
  return statements[0].node;
}

/** Formats `byteOffset` as a line and column. It is NaN if DuckDB reported no position. */
function formatErrorPosition(sql: string, byteOffset: number): string {
  if (!(byteOffset >= 0)) return "";
  const lines = Buffer.from(sql).toString("utf8", 0, byteOffset).split("\n");
  const linePrefix = lines.at(-1) as string;
  const context = linePrefix.trim() ? `, after "${linePrefix.slice(-ERROR_CONTEXT_LENGTH)}"` : "";
  return ` (line ${lines.length}, column ${linePrefix.length + 1}${context})`;
}

/** Suggests quotes if the word at `byteOffset`, or the word before it, is reserved. */
function formatQuotingHint(sql: string, byteOffset: number): string {
  const bytes = Buffer.from(sql);
  const textBefore = bytes.toString("utf8", Math.max(0, byteOffset - ERROR_CONTEXT_LENGTH), byteOffset);
  const textAfter = bytes.toString("utf8", byteOffset, byteOffset + ERROR_CONTEXT_LENGTH);
  const nearbyWords = [/^\w+/.exec(textAfter)?.[0], /(\w+)\W*$/.exec(textBefore)?.[1]];
  const reservedWord = nearbyWords.find((word) => isReservedFieldName(word ?? ""));
  return reservedWord ? ` To use ${reservedWord} as a name, write "${reservedWord}".` : "";
}

/** Returns the tables and joins of a FROM clause, without descending into subqueries. */
export function flattenFromClause(fromNode: SqlAstNode | undefined): SqlAstNode[] {
  if (!fromNode) return [];
  if (fromNode.type !== "JOIN") return [fromNode];
  return [fromNode, ...flattenFromClause(fromNode.left), ...flattenFromClause(fromNode.right)];
}

/** Returns the lowercase name that qualifies the columns of `tableNode`: its alias, or else its table name. */
export function getTableAlias(tableNode: SqlAstNode): string {
  return (tableNode.alias ?? tableNode.table_name ?? "").toLowerCase();
}
