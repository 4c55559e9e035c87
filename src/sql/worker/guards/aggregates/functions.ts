/** Classifies SQL functions by their effect on a total. */

import type { SyntaxNode } from "../../syntax/syntax-node.ts";
import { findExpression, getFunctionName, getOperands } from "../../syntax/traverse-nodes.ts";

/**
 * - `sum` and `average` are guarded.
 * - `list` collects values, and is guarded if a list function adds them up.
 * - `selection` returns the first argument of one input row.
 * - `statistic` returns a value in the unit of its first argument, and `count` returns a value without a unit.
 */
export type AggregateKind = "sum" | "average" | "list" | "selection" | "statistic" | "count";

const AGGREGATE_PATTERNS: [AggregateKind, RegExp][] = [
  ["sum", /^(f?sum|kahan_sum|sumkahan)$/],
  ["average", /^(f?avg|mean|exact_avg|weighted_avg|wavg|geomean|regr_avg[xy])$/],
  ["list", /^(list|array_agg)$/],
  ["selection", /^(min|max|first|last|any_value|arbitrary|arg_?(min|max)(_null)?|(min|max)_by)$/],
  ["statistic", /^(median|mode|mad|sem|(approx_)?quantile\w*|percentile_\w+|stddev\w*|var_\w+|variance|product)$/],
  ["count", /^(count(_star|_?if)?|approx_count_distinct|(bit|bool)_(and|or|xor)|corr|covar_\w+|regr_\w+|entropy)$/],
  ["count", /^(kurtosis|skewness|histogram|string_agg|group_concat|listagg|json_group_\w+)$/],
];
const LIST_TOTAL_PATTERN = /^(list|array)_(sum|avg|reduce|(dot|inner)_product)$|^reduce$/;
const LIST_AGGREGATE_PATTERN = /^((list|array)_aggr(egate)?|aggregate)$/;

/** Matches every SQL text that may contain a sum or an average. A query without a match needs no analysis. */
export const TOTAL_FUNCTION_TEXT_PATTERN = /(sum|sumkahan|avg[xy]?|mean|reduce|_product|aggr|aggregate)\b/i;

/** Returns the kind of the aggregate function that `node` calls, with or without OVER. */
export function getAggregateKind(node: SyntaxNode): AggregateKind | undefined {
  const name = getFunctionName(node);
  return name ? AGGREGATE_PATTERNS.find(([, pattern]) => pattern.test(name))?.[0] : undefined;
}

/** Whether `node` adds up the items of a list, as `list_sum` does. */
export function isListTotal(node: SyntaxNode): boolean {
  const name = getFunctionName(node);
  if (!LIST_AGGREGATE_PATTERN.test(name)) return LIST_TOTAL_PATTERN.test(name);
  const kind = getAggregateKind({ function_name: getOperands(node)[1]?.literal?.text ?? "sum" });
  return kind === "sum" || kind === "average";
}

export function isTotal(node: SyntaxNode): boolean {
  const kind = getAggregateKind(node);
  return kind === "sum" || kind === "average" || isListTotal(node);
}

export function isUnnest(node: SyntaxNode): boolean {
  return /^(unnest|unlist|generate_subscripts|regexp_split_to_table)$/.test(getFunctionName(node));
}

/** Whether `expression` aggregates the rows of its SELECT. */
export function containsAggregate(expression: SyntaxNode): boolean {
  const isAggregate = (node: SyntaxNode): boolean =>
    node.type === "GROUPING_FUNCTION" || (node.class === "FUNCTION" && getAggregateKind(node) !== undefined);
  return findExpression(expression, isAggregate) !== undefined;
}

/** Whether `expression` can be computed from one input row, before grouping. */
export function isRowExpression(expression: SyntaxNode): boolean {
  return (
    !containsAggregate(expression) && !findExpression(expression, (node) => node.class === "WINDOW" || isUnnest(node))
  );
}
