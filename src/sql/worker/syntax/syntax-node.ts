/** The nodes of DuckDB's syntax tree. */

/** A node in the output of `json_serialize_sql`. Fields that are not declared here are preserved unchanged. */
export interface SyntaxNode {
  type?: string;
  /** Set on expressions only. */
  class?: string;
  alias?: string;
  query_location?: number;
  query_location_length?: number;
  qualified_name?: { path?: string[] };

  cte_map?: { map?: { key: string; value: CteDefinition }[] };
  select_list?: SyntaxNode[];
  from_table?: SyntaxNode;
  where_clause?: SyntaxNode;
  group_expressions?: SyntaxNode[];
  group_sets?: number[][];
  aggregate_handling?: string;
  having?: SyntaxNode;
  qualify?: SyntaxNode;
  modifiers?: SyntaxNode[];
  orders?: SortKey[];
  distinct_on_targets?: SyntaxNode[];
  setop_type?: string;
  setop_all?: boolean;
  cte_name?: string;
  union_all?: boolean;
  key_targets?: SyntaxNode[];
  aliases?: string[];

  table_name?: string;
  column_name_alias?: string[];
  sample?: unknown;
  join_type?: string;
  ref_type?: string;
  condition?: SyntaxNode;
  using_columns?: string[];
  function?: SyntaxNode;
  with_ordinality?: string;
  values?: SyntaxNode[][];
  source?: SyntaxNode;
  aggregates?: SyntaxNode[];
  pivots?: PivotColumn[];
  groups?: string[];
  unpivot_names?: string[];
  include_nulls?: boolean;

  column_names?: string[];
  index?: number;
  literal?: { kind: string; text?: string };
  function_name?: string;
  schema?: string;
  arguments?: { name?: string; expression: SyntaxNode }[];
  distinct?: boolean;
  order_bys?: SyntaxNode;
  filter?: SyntaxNode;
  filter_expr?: SyntaxNode;
  partitions?: SyntaxNode[];
  start?: string;
  end?: string;
  case_checks?: { when_expr: SyntaxNode; then_expr: SyntaxNode }[];
  else_expr?: SyntaxNode;
  subquery?: { node: SyntaxNode };
  subquery_type?: string;
  comparison_type?: string;
  try_cast?: boolean;
  type_expr?: SyntaxNode & { type_name?: string };
  lhs?: SyntaxNode;
  expr?: SyntaxNode;
  left?: SyntaxNode;
  right?: SyntaxNode;
  child?: SyntaxNode;
  children?: SyntaxNode[];

  relation_name?: string;
  /** Set on a STAR node that is written as `COLUMNS(…)`. */
  columns?: boolean;
  exclude_list?: string[];
  qualified_exclude_list?: { table?: string; column: string }[];
  replace_list?: { key: string; value: SyntaxNode }[];
  rename_list?: { key: { column: string }; value: string }[];
}

export interface CteDefinition {
  aliases?: string[];
  query_node: SyntaxNode;
}

export interface SortKey {
  type?: string;
  null_order?: string;
  expression: SyntaxNode;
}

export interface PivotColumn {
  pivot_expressions?: SyntaxNode[];
  unpivot_names?: string[];
  entries?: { star_expr?: SyntaxNode; alias?: string }[];
}

/** The query uses a construct that cannot be analyzed. `message` names the construct. */
export class LineageAnalysisError extends Error {}
