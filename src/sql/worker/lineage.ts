/** Column lineage: traces the values of a bound expression back to their sources. */
import { memoizeByKey } from "../../core/memoize.ts";
import { type BoundExpression, getBoundFunctionName } from "./bound-plan.ts";
import type { ColumnStats } from "./column-stats.ts";

/** Functions that return values of their first argument unchanged. A list is treated as the set of its items. */
const FIRST_ARGUMENT_PASSTHROUGH_PATTERN =
  /^(min|max|first|last|any_value|arbitrary|mode|quantile(_disc)?|arg_?(min|max)(_null)?|(min|max)_by|(first|last|nth)_value|list|array_agg|(list|array)_(extract|slice|sort|distinct))$/;
/** Functions that return values of any of their arguments unchanged. */
const ANY_ARGUMENT_PASSTHROUGH_PATTERN = /^(coalesce|greatest|least|list_value|unpivot_list)$/;
const SPLIT_FUNCTION_PATTERN = /split|^(string_to_array|regexp_extract_all)$/;

/**
 * Returns the table columns, constants and computations whose values `expression` returns unchanged.
 * NULL and `error()` produce no value, so they are omitted.
 */
export const getSourceExpressions: (expression: BoundExpression) => BoundExpression[] = memoizeByKey(
  (expression: BoundExpression): BoundExpression[] => {
    const inputs = getPassthroughInputs(expression);
    return inputs ? [...new Set(inputs.flatMap((input) => getSourceExpressions(input)))] : [expression];
  },
);

/** Returns the column whose instants in UTC `source` computes, if it is such an expression of a table's view. */
export function findInstantColumn({ origins, children = [] }: BoundExpression): ColumnStats | undefined {
  return origins?.[0]?.instantTextOf ?? children.map(findInstantColumn).find(Boolean);
}

/** Returns the direct inputs whose values `expression` returns unchanged, or `undefined` if it is itself a source. */
function getPassthroughInputs(expression: BoundExpression): BoundExpression[] | undefined {
  const { origins, value: constant, case_checks, else_expr = {}, children = [] } = expression;
  const [firstArgument = {}, secondArgument, thirdArgument] = children;
  const functionName = getBoundFunctionName(expression);
  if (origins) return origins;
  if (constant?.is_null || functionName === "error") return [];
  if (case_checks) return [...case_checks.map(({ then_expr }) => then_expr), else_expr];
  // A cast computes a new value, unless its operand produces none.
  if (functionName === "__cast") return getSourceExpressions(firstArgument).length === 0 ? [] : undefined;
  if (functionName === "struct_extract")
    return findStructMembers(firstArgument, String(secondArgument?.value?.value).toLowerCase());
  if (functionName === "bound_unnest") return [expression.child ?? firstArgument];
  // The third argument is the default value.
  if (functionName === "lag" || functionName === "lead")
    return thirdArgument ? [firstArgument, thirdArgument] : [firstArgument];
  // One part of a text, as `split_part` selects it, is a computed value.
  if (/_extract$/.test(functionName) && SPLIT_FUNCTION_PATTERN.test(getBoundFunctionName(firstArgument)))
    return undefined;
  if (FIRST_ARGUMENT_PASSTHROUGH_PATTERN.test(functionName)) return [firstArgument];
  return ANY_ARGUMENT_PASSTHROUGH_PATTERN.test(functionName) ? children : undefined;
}

/**
 * Returns the expression of the member `memberName` (lower case) in each source of `struct`.
 * Returns `undefined` unless every source is a `struct_pack` call that has this member.
 */
function findStructMembers(struct: BoundExpression, memberName: string): BoundExpression[] | undefined {
  const members = getSourceExpressions(struct).map((source) => {
    const names = getBoundFunctionName(source) === "struct_pack" ? source.named_arguments : undefined;
    return source.children?.[names?.findIndex((name) => name.toLowerCase() === memberName) ?? -1];
  });
  return members.every((member) => member !== undefined) ? members : undefined;
}
