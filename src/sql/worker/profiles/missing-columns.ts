/**
 * Rejects a computation on a column that one profile of an `all_profiles` table lacks. The column is NULL in the rows
 * of that profile, so a total or a filter would omit the company.
 */
import { memoizeByKey } from "../../../core/memoize.ts";
import { quoteSqlIdentifier, quoteSqlString } from "../../../core/text/sql-quote.ts";
import { PROFILE_COLUMN } from "../../parser/qualified-names.ts";
import type { SqlQueryJob } from "../../worker-protocol.ts";
import { type BoundExpression, type BoundType, getBoundFunctionName } from "../bound-plan.ts";
import { getStringLiteral } from "../conversions/column-uses.ts";
import { WorkerQueryError } from "../errors.ts";
import { getSourceExpressions } from "../lineage.ts";
import type { MaterializedTablesByPlan } from "../materialize-table.ts";

/** The expressions that turn a NULL into a value, or into the omission of a row. */
const COMPUTATION_TYPE_PATTERN = /^(BOUND_AGGREGATE|WINDOW_|COMPARE_|OPERATOR_IS_|CASE_EXPR)/;
/** The aggregates that only select a value, which is then visibly NULL. */
const SELECTION_FUNCTION_PATTERN = /^(any_value|first|last|arbitrary)$/;
/** With one of these clauses, a sort key decides which rows or values the result has. */
const ORDER_DEPENDENT_PATTERN = /\b(limit|fetch|over|distinct\s+on)\b/i;

/** Throws if `expressions` compute on a column or member that a profile lacks, and the rows of that profile reach them. */
export function assertNoMissingColumns(
  expressions: BoundExpression[],
  job: SqlQueryJob,
  tables: MaterializedTablesByPlan,
): void {
  const emptyTableNames = [...tables.values()].flatMap((table) => (table.rowCount === 0 ? table.physicalName : []));
  const isEmptyScan = ({ function_data: data }: { function_data?: { schema?: string; table?: string } }): boolean =>
    emptyTableNames.includes(`${data?.schema}.${data?.table}`);
  for (const profile of expressions.filter(({ profileScans }) => profileScans && !profileScans.every(isEmptyScan))) {
    const name = findComputedMissingColumn(expressions, profile, ORDER_DEPENDENT_PATTERN.test(job.sql));
    if (name === undefined) continue;
    const profileSql = quoteSqlString(getStringLiteral(profile) ?? "");
    const columnSql = name.split(".").map(quoteSqlIdentifier).join(".");
    throw new WorkerQueryError(
      "columnMissingInProfile",
      `The rows of the profile ${profileSql} have no column ${columnSql}, so the result would omit or misclassify them. If it has another name there, use coalesce(${columnSql}, <other column>). Otherwise state its value, as in CASE WHEN ${PROFILE_COLUMN} = ${profileSql} THEN 0 ELSE ${columnSql} END, or exclude the profile with WHERE ${PROFILE_COLUMN} <> ${profileSql}.`,
      // Rows that pushdown excluded may have the column.
      name.split(".").at(-1),
    );
  }
}

/** Returns the name of a column that the branch of `profile` lacks, and that one of `expressions` computes on. */
function findComputedMissingColumn(
  expressions: BoundExpression[],
  profile: BoundExpression,
  dependsOnOrder: boolean,
): string | undefined {
  // A condition on one reference to a CTE does not filter its other references.
  const conditions = (profile.sharedCteExpressions ?? expressions).filter(({ isCondition }) => isCondition);
  if (conditions.some((condition) => evaluateForProfile(condition, profile) === false)) return undefined;

  /** Returns the operands of `expression` that affect its value in the rows of `profile`. */
  function getReachedOperands(expression: BoundExpression): BoundExpression[] {
    const { case_checks: checks = [], else_expr: elseResult, filter, child, children = [] } = expression;
    if (evaluateForProfile(expression, profile) !== undefined) return [];
    if (filter && evaluateForProfile(filter, profile) === false) return [];
    const operands = [child ?? [], filter ?? [], children].flat();
    for (const { when_expr: condition, then_expr: result } of checks) {
      const isMet = evaluateForProfile(condition, profile);
      if (isMet !== false) operands.push(condition, result);
      if (isMet) return operands;
    }
    // Another column is a substitute. A constant is not, because `coalesce(x, 0)` is written by habit.
    const hasSubstitute =
      getBoundFunctionName(expression) === "coalesce" &&
      children.some((operand) => !isConstant(operand) && findMissingName(operand) === undefined);
    return hasSubstitute ? [] : operands.concat(elseResult ?? []);
  }

  /** Returns the name of a missing column from which the value of `expression` is derived. */
  const findMissingName = memoizeByKey((expression: BoundExpression): string | undefined => {
    const { origins, alias } = expression;
    if (expression.branchProfile === profile && expression.value?.is_null) return "";
    const names = (origins ?? getReachedOperands(expression)).map(findMissingName);
    const name = names.find((candidate) => candidate !== undefined) ?? findMissingMember(expression, profile);
    // The padding of a branch has no name, so it takes that of the nearest reference to it.
    return name === "" ? (alias ?? "") : name;
  });

  const skippedExpressions = new Set<BoundExpression>();
  // An expression precedes its operands in `expressions`.
  for (const expression of expressions) {
    const { type = "", isCondition, keyRole, case_checks: checks } = expression;
    const reachedOperands = skippedExpressions.has(expression) ? [] : getReachedOperands(expression);
    for (const operand of getAllOperands(expression))
      if (!reachedOperands.includes(operand)) skippedExpressions.add(operand);
    if (skippedExpressions.has(expression)) continue;
    const isComputation =
      COMPUTATION_TYPE_PATTERN.test(type) && !SELECTION_FUNCTION_PATTERN.test(getBoundFunctionName(expression));
    if (!isComputation && !isCondition && !(keyRole === "order" && dependsOnOrder)) continue;
    const inputs = checks
      ? reachedOperands.filter((operand) => checks.some(({ when_expr }) => when_expr === operand))
      : [expression];
    const name = inputs.map(findMissingName).find((candidate) => candidate !== undefined);
    if (name !== undefined) return name;
  }
  return undefined;
}

/** If `expression` extracts a member that the struct in the branch of `profile` lacks, returns the member's path. */
function findMissingMember(expression: BoundExpression, profile: BoundExpression): string | undefined {
  const path: string[] = [];
  let struct = expression;
  for (; getBoundFunctionName(struct) === "struct_extract"; struct = struct.children?.[0] ?? {})
    path.unshift(getStringLiteral(struct.children?.[1] ?? {}) ?? "");
  if (path.length === 0) return undefined;
  // The union casts the struct of each branch to one that has the members of all.
  const cast = getSourceExpressions(struct).find(({ branchProfile }) => branchProfile === profile);
  let type: BoundType | undefined = cast?.children?.[0]?.return_type;
  if (type?.id !== "STRUCT") return undefined;
  for (const name of path)
    type = type?.type_info?.child_types?.find(({ first }) => first.toLowerCase() === name.toLowerCase())?.second;
  return type ? undefined : [struct.alias ?? [], path].flat().join(".");
}

/** Returns the value of `condition` in the rows of `profile`, if their `_profile` alone decides it. */
function evaluateForProfile(condition: BoundExpression, profile: BoundExpression): boolean | undefined {
  const { type = "", children = [] } = condition;
  if (/^(CONJUNCTION_|OPERATOR_NOT)/.test(type)) {
    const values = children.map((child) => evaluateForProfile(child, profile));
    if (type === "OPERATOR_NOT") return values[0] === undefined ? undefined : !values[0];
    const decisiveValue = type === "CONJUNCTION_OR";
    if (values.includes(decisiveValue)) return decisiveValue;
    return values.includes(undefined) ? undefined : !decisiveValue;
  }
  if (!/^COMPARE_(NOT_?)?(EQUAL|IN)$/.test(type)) return undefined;
  const [operand, ...otherOperands] = children.filter((child) => getStringLiteral(child) === undefined);
  if (!operand || otherOperands.length > 0 || !getSourceExpressions(operand).includes(profile)) return undefined;
  return children.map(getStringLiteral).includes(getStringLiteral(profile)) !== type.includes("NOT");
}

function getAllOperands({ case_checks = [], else_expr, filter, child, children }: BoundExpression): BoundExpression[] {
  const branches = case_checks.flatMap(({ when_expr, then_expr }) => [when_expr, then_expr]);
  return [branches, else_expr ?? [], filter ?? [], child ?? [], children ?? []].flat();
}

function isConstant(expression: BoundExpression): boolean {
  return expression.type !== "BOUND_REF" && getAllOperands(expression).every(isConstant);
}
