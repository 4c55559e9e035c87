/** Reads DuckDB's bound logical plan of a query, and resolves each column reference in it to its origin. */

import type { DuckDBConnection } from "@duckdb/node-api";
import { PROFILE_COLUMN } from "../parser/qualified-names.ts";
import type { ColumnStats } from "./column-stats.ts";
import { WorkerQueryError } from "./errors.ts";
import { formatPhysicalColumnName, INSTANT_TEXT_SUFFIX, SOURCE_TEXT_SUFFIX } from "./internal-names.ts";
import type { MaterializedTable } from "./materialize-table.ts";

/** An expression in the output of `json_serialize_plan`. Only the fields that are accessed by name are declared. */
export interface BoundExpression {
  expression_class?: string;
  type?: string;
  alias?: string;
  /** The byte offset of the expression in its SQL text. */
  query_location?: number;
  /** The length in bytes, or 0 if the expression does not appear in the SQL text. */
  query_location_length?: number;
  /** The qualified name of a function. */
  qname?: { path?: string[] };
  return_type?: BoundType;
  /** For a column reference, the index into the input columns of its operator. */
  index?: number;
  /** Replaces `index` in the arguments of a table function. */
  binding?: { table_index: number; column_index: number };
  children?: BoundExpression[];
  child?: BoundExpression;
  named_arguments?: string[];
  /** `DISTINCT` for an aggregate of distinct values. A window function has `distinct` instead. */
  aggregate_type?: string;
  distinct?: boolean;
  filter?: BoundExpression;
  case_checks?: { when_expr: BoundExpression; then_expr: BoundExpression }[];
  else_expr?: BoundExpression;
  value?: BoundConstant;
  function_data?: { quantiles?: BoundConstant[] };
  /** Added by this module: the expressions that a reference resolves to, one per UNION branch. Absent if unresolved. */
  origins?: BoundExpression[];
  /** Added by this module: set if the expression is a column of a materialized table. */
  columnStats?: ColumnStats;
  /** Added by this module: set if the expression is the text of this date column, as the API wrote it. */
  sourceTextOf?: ColumnStats;
  /** Added by this module: set if the expression is the text from which the instants of this column are computed. */
  instantTextOf?: ColumnStats;
  /** Added by this module: for a table column, the operator that reads it. A self-join has two. */
  scan?: object;
  /** Added by this module: for the `_profile` of one branch of an `all_profiles` table, the scans in that branch. */
  profileScans?: object[];
  /** Added by this module: for such a `_profile` in a CTE that has several references, the expressions of that CTE. */
  sharedCteExpressions?: BoundExpression[];
  /** Added by this module: for a column of one branch of an `all_profiles` table, the `_profile` of that branch. */
  branchProfile?: BoundExpression;
  /** Added by this module: set if the expression must be true for a row to pass a filter or to be joined. */
  isCondition?: boolean;
  /** Added by this module: set if the expression is a sort key, or a key of GROUP BY, DISTINCT or PARTITION BY. */
  keyRole?: "order" | "group";
}

export interface BoundConstant {
  type?: BoundType;
  is_null?: boolean;
  value?: unknown;
}

export interface BoundType {
  id?: string;
  type_info?: {
    scale?: number;
    /** The item type of a list. */
    child_type?: BoundType;
    /** The members of a struct: `first` is the name, and `second` is the type. */
    child_types?: { first: string; second: BoundType }[];
  };
}

/** A logical operator in the output of `json_serialize_plan`. */
interface BoundOperator {
  type: string;
  children?: BoundOperator[];
  table_index?: number;
  cte_index?: number;
  qname?: BoundExpression["qname"];
  expressions?: BoundExpression[];
  groups?: BoundExpression[];
  grouping_functions?: unknown[];
  chunk_types?: unknown[];
  expr_types?: unknown[];
  names?: string[];
  column_indexes?: { index: number }[];
  projected_input?: number[];
  function_data?: { schema?: string; table?: string };
  join_type?: string;
  condition?: BoundExpression;
  conditions?: { left: BoundExpression; right?: BoundExpression; comparison: string }[];
  left_projection_map?: number[];
  right_projection_map?: number[];
}

/** The output columns of an operator, or `undefined` if their count is unknown. */
type BoundColumns = BoundExpression[] | undefined;

const SERIALIZE_PLAN_SQL =
  "SELECT json_serialize_plan($1::VARCHAR, skip_null := true, skip_empty := true, optimize := false)";
/** Represents a column whose origin is unknown. */
const OPAQUE_EXPRESSION: BoundExpression = {};
/** Keys of a plan node that are not traversed: they contain types, constants or already visited expressions. */
const SKIPPED_KEY_PATTERN = /^(origins|profileScans|sharedCteExpressions|branchProfile|return_type|arguments|value)$/;
const GROUP_KEY_PATTERN = /^(groups|distinct_targets|partitions)$/;

/**
 * Returns every expression in `sql` and in the views that it uses, except references that only pass a column through
 * a projection. Join conditions, EXCEPT and INTERSECT are included as comparisons. The result row is included as one
 * reference whose `origins` are the result columns.
 */
export async function getBoundExpressions(
  connection: DuckDBConnection,
  sql: string,
  tables: MaterializedTable[],
): Promise<BoundExpression[]> {
  const planJson = String((await connection.runAndReadAll(SERIALIZE_PLAN_SQL, [sql])).getRows()[0]?.[0]);
  const { plans, error_message }: { plans?: BoundOperator[]; error_message?: string } = JSON.parse(planJson);
  if (plans) return collectPlanExpressions(plans, tables);
  // The most common cause is an invalid query, for which `prepare` throws DuckDB's full error message.
  await connection.prepare(sql);
  throw new WorkerQueryError(
    "queryNotVerifiable",
    `The query cannot be verified, because DuckDB cannot serialize its plan. Rewrite the query. Cause: ${error_message}`,
  );
}

/** Returns the unqualified function name of a plan node. Without `qname`, derives it from `type`: `WINDOW_LAG` → `lag`. */
export function getBoundFunctionName({ qname, type = "" }: Pick<BoundExpression, "qname" | "type">): string {
  return qname?.path?.at(-1) ?? type.replace(/^(WINDOW|OPERATOR)_/, "").toLowerCase();
}

function collectPlanExpressions(plans: BoundOperator[], tables: MaterializedTable[]): BoundExpression[] {
  const expressions: BoundExpression[] = [];
  const scans: BoundOperator[] = [];
  const passthroughReferences = new Set<BoundExpression>();
  /** The columns of each CTE and of each reference to a CTE. */
  const cteColumnsByTableIndex = new Map<number | undefined, BoundColumns>();
  const cteExpressionsByTableIndex = new Map<number | undefined, BoundExpression[]>();
  const referencedCteIndexes = new Set<number | undefined>();

  /** Collects every expression under `value`, and sets `origins` on each reference to one of `inputColumns`. */
  function resolveReferences(value: unknown, inputColumns: BoundColumns): void {
    if (typeof value !== "object" || value === null) return;
    const node: BoundExpression = value;
    if ("expression_class" in node) expressions.push(node);
    const { type, index = 0, binding } = node;
    const origin =
      type === "BOUND_REF"
        ? inputColumns?.[index]
        : binding && cteColumnsByTableIndex.get(binding.table_index)?.[binding.column_index];
    if (origin && origin !== OPAQUE_EXPRESSION) node.origins = [origin];
    for (const [key, child] of Object.entries(node)) {
      if (key === "expression" && "null_order" in node) child.keyRole = "order";
      if (GROUP_KEY_PATTERN.test(key)) for (const groupKey of child) groupKey.keyRole = "group";
      // References in a lambda index its parameters. Those in a list aggregate index the items of the list argument.
      if (key === "lambda_expr") resolveReferences(child, undefined);
      else if (key === "function_data") resolveReferences(child, node.children?.slice(0, 1));
      else if (!SKIPPED_KEY_PATTERN.test(key)) resolveReferences(child, inputColumns);
    }
  }

  /** Collects the expressions of `operator` and its descendants, and returns its output columns. */
  function visitOperator(operator: BoundOperator): BoundColumns {
    const { type, children = [], conditions = [], ...otherFields } = operator;
    const childColumns: BoundColumns[] = [];
    const firstScanIndex = scans.length;
    const firstExpressionIndex = expressions.length;
    if (type === "LOGICAL_GET") scans.push(operator);
    for (const child of children) {
      childColumns.push(visitOperator(child));
      // The first child defines the CTE, and the second child references it.
      if (type === "LOGICAL_MATERIALIZED_CTE" && childColumns.length === 1) {
        cteColumnsByTableIndex.set(operator.table_index, childColumns[0]);
        cteExpressionsByTableIndex.set(operator.table_index, expressions.slice(firstExpressionIndex));
      }
    }
    const [leftColumns, rightColumns] = childColumns;
    const inputColumns = childColumns.length === 2 ? concatColumns(leftColumns, rightColumns) : leftColumns;
    resolveReferences(otherFields, inputColumns);
    if (type === "LOGICAL_PROJECTION") {
      for (const expression of operator.expressions ?? []) {
        if (expression.origins) passthroughReferences.add(expression);
        if (expression.value && expression.alias === PROFILE_COLUMN)
          expression.profileScans = scans.slice(firstScanIndex);
      }
    }
    if (type === "LOGICAL_UNION") for (const columns of childColumns) markProfileBranch(columns);
    for (const condition of type === "LOGICAL_FILTER" ? (operator.expressions ?? []) : [operator.condition])
      markCondition(condition);
    for (const { left, right, comparison } of conditions) {
      // A condition without `right` is a predicate over both inputs of the join.
      resolveReferences(left, right ? leftColumns : inputColumns);
      resolveReferences(right, rightColumns);
      if (right) expressions.push({ type: comparison, children: [left, right], isCondition: true });
      else markCondition(left);
    }
    if (/_(EXCEPT|INTERSECT)$/.test(type)) {
      for (const [index, leftColumn] of (leftColumns ?? []).entries())
        expressions.push({ type: "COMPARE_EQUAL", children: [leftColumn, getColumn(rightColumns, index)] });
    }
    if (type === "LOGICAL_GET") return getScanColumns(operator, leftColumns, tables);
    if (type !== "LOGICAL_CTE_REF") return getOperatorColumns(operator, childColumns);
    if (referencedCteIndexes.has(operator.cte_index)) markSharedCte(cteExpressionsByTableIndex.get(operator.cte_index));
    referencedCteIndexes.add(operator.cte_index);
    const cteColumns = cteColumnsByTableIndex.get(operator.cte_index) ?? getOperatorColumns(operator, childColumns);
    cteColumnsByTableIndex.set(operator.table_index, cteColumns);
    return cteColumns;
  }

  for (const plan of plans) expressions.push({ origins: visitOperator(plan) });
  return expressions.filter((expression) => !passthroughReferences.has(expression));
}

/** Sets `branchProfile` on the `columns` of a branch of a UNION BY NAME, if that branch starts with a `_profile`. */
function markProfileBranch(columns: BoundColumns = []): void {
  const profile = columns[0]?.origins?.[0];
  if (profile?.profileScans) for (const column of columns) column.branchProfile = profile;
}

function markSharedCte(cteExpressions: BoundExpression[] = []): void {
  for (const expression of cteExpressions)
    if (expression.profileScans) expression.sharedCteExpressions = cteExpressions;
}

function markCondition(condition: BoundExpression | undefined): void {
  if (condition) condition.isCondition = true;
  if (condition?.type === "CONJUNCTION_AND") for (const child of condition.children ?? []) markCondition(child);
}

/** Returns the output columns of `scan`, which reads a table or calls a table function. */
function getScanColumns(scan: BoundOperator, inputColumns: BoundColumns, tables: MaterializedTable[]): BoundColumns {
  const { function_data, names = [], column_indexes = [], projected_input = [] } = scan;
  const table = tables.find(({ physicalName }) => physicalName === `${function_data?.schema}.${function_data?.table}`);
  const columnsByPhysicalName = new Map<string | undefined, BoundExpression>();
  for (const column of table?.inferredTypes.keys() ?? []) {
    if (column.columnIndex === undefined) continue;
    const physicalName = formatPhysicalColumnName(column.columnIndex);
    columnsByPhysicalName
      .set(physicalName, { columnStats: column, scan })
      .set(physicalName + SOURCE_TEXT_SUFFIX, { sourceTextOf: column })
      .set(physicalName + INSTANT_TEXT_SUFFIX, { instantTextOf: column });
  }
  const scannedColumns = column_indexes.map(({ index }): BoundExpression => {
    if (index === 0 && getBoundFunctionName(scan) === "unnest") return getColumn(inputColumns, 0);
    return columnsByPhysicalName.get(names[index]) ?? OPAQUE_EXPRESSION;
  });
  // If the query uses no column of the table, DuckDB scans a row number.
  return [
    ...(scannedColumns.length > 0 ? scannedColumns : [OPAQUE_EXPRESSION]),
    ...projected_input.map((index) => getColumn(inputColumns, index)),
  ];
}

/** Returns the output columns of `operator`. `childColumns` has the output columns of each of its children. */
function getOperatorColumns(operator: BoundOperator, childColumns: BoundColumns[]): BoundColumns {
  const { expressions = [], groups = [], grouping_functions = [] } = operator;
  const [leftColumns, rightColumns] = childColumns;
  switch (operator.type.replace("LOGICAL_", "")) {
    case "PROJECTION":
      return expressions;
    case "AGGREGATE_AND_GROUP_BY":
      return [...groups, ...expressions, ...grouping_functions.map(() => OPAQUE_EXPRESSION)];
    case "WINDOW":
    case "UNNEST":
      return concatColumns(leftColumns, expressions);
    case "FILTER":
    case "ORDER_BY":
    case "LIMIT":
    case "DISTINCT":
    case "SAMPLE":
    case "EXCEPT":
    case "INTERSECT":
      return leftColumns;
    case "MATERIALIZED_CTE":
      return rightColumns;
    case "UNION":
    case "RECURSIVE_CTE":
      return leftColumns?.map((_, index) => ({ origins: childColumns.map((columns) => getColumn(columns, index)) }));
    case "COMPARISON_JOIN":
    case "ANY_JOIN":
    case "ASOF_JOIN":
    case "POSITIONAL_JOIN":
    case "CROSS_PRODUCT":
      return getJoinColumns(operator, leftColumns, rightColumns);
    case "EXPRESSION_GET": {
      // A VALUES list. Its `expressions` has one array per row.
      const rows = expressions as unknown as BoundExpression[][];
      return operator.expr_types?.map((_, index) => ({ origins: rows.map((row) => getColumn(row, index)) }));
    }
    case "DUMMY_SCAN":
      return [OPAQUE_EXPRESSION];
    default:
      return operator.chunk_types?.map(() => OPAQUE_EXPRESSION);
  }
}

function getJoinColumns(join: BoundOperator, leftInput: BoundColumns, rightInput: BoundColumns): BoundColumns {
  const leftColumns = projectColumns(leftInput, join.left_projection_map);
  const rightColumns = projectColumns(rightInput, join.right_projection_map);
  // A mark join appends one boolean column, which tells whether the left row has a match.
  if (join.join_type === "MARK") return concatColumns(leftColumns, [OPAQUE_EXPRESSION]);
  if (join.join_type?.startsWith("RIGHT_")) return rightColumns;
  if (join.join_type === "SEMI" || join.join_type === "ANTI") return leftColumns;
  return concatColumns(leftColumns, rightColumns);
}

/** Selects the `columns` at `indexes`. An empty `indexes` selects all of them. */
function projectColumns(columns: BoundColumns, indexes: number[] = []): BoundColumns {
  return indexes.length > 0 ? indexes.map((index) => getColumn(columns, index)) : columns;
}

function getColumn(columns: BoundColumns, index: number): BoundExpression {
  return columns?.[index] ?? OPAQUE_EXPRESSION;
}

function concatColumns(left: BoundColumns, right: BoundColumns): BoundColumns {
  return left && right && [...left, ...right];
}
