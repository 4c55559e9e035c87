/**
 * Gives the other branches of a CASE, COALESCE or UNION the scale of a quotient among them. Otherwise DuckDB would
 * round the quotient to the scale of a branch with more integer digits, such as a sum.
 */

import { buildCall, copyWithAlias, replaceNode } from "../syntax/build-nodes.ts";
import type { SyntaxNode } from "../syntax/syntax-node.ts";
import { collectNodes, getFunctionName, getOperands } from "../syntax/traverse-nodes.ts";
import { isQuotientNode } from "./rewrite-quotients.ts";

/** Functions that convert their arguments to one type, or whose result lies between two values of their argument. */
const COMBINING_FUNCTION_PATTERN = /^(if|ifnull|greatest|least|list_value|lag|lead|median|mad|quantile_cont)$/;

/**
 * Modifies the statements in `treesByName`, whose keys are the names of the views and macros. A column counts as a
 * quotient if any expression of that name contains one. A false match only adds trailing zeros.
 */
export function widenBranches(treesByName: Map<string, SyntaxNode>, scale: number): void {
  const nodes = collectNodes([...treesByName.values()]);
  const quotientNames = new Set<string>();
  const containsQuotient = (root: SyntaxNode): boolean =>
    collectNodes(root).some(
      (node) =>
        isQuotientNode(node) || quotientNames.has(node.column_names?.at(-1)?.toLowerCase() ?? getFunctionName(node)),
    );
  const definitions = [...treesByName, ...nodes.map((node) => [node.alias ?? "", node] as const)].filter(
    ([name]) => name,
  );
  for (let previousSize = -1; previousSize < quotientNames.size; ) {
    previousSize = quotientNames.size;
    for (const [name, node] of definitions) if (containsQuotient(node)) quotientNames.add(name.toLowerCase());
  }

  const branches = nodes.flatMap(getBranchGroups).filter((group) => group.some(containsQuotient));
  for (const branch of new Set(branches.flat())) {
    // A literal adapts to the other branches, and a star is not a single value.
    if (branch.class === "CONSTANT" || branch.class === "STAR") continue;
    replaceNode(branch, copyWithAlias(buildCall(`_widen_to_${scale}`, branch), branch.alias));
  }
}

/** Returns the groups of expressions that `node` converts to a common type. */
function getBranchGroups(node: SyntaxNode): SyntaxNode[][] {
  const { type, case_checks, else_expr = {}, children = [] } = node;
  if (case_checks) return [[...case_checks.map(({ then_expr }) => then_expr), else_expr]];
  if (type === "OPERATOR_COALESCE" || type === "ARRAY_CONSTRUCTOR") return [children];
  if (COMBINING_FUNCTION_PATTERN.test(getFunctionName(node))) return [getOperands(node)];
  const rows = type === "SET_OPERATION_NODE" ? getSelectLists(node) : type === "EXPRESSION_LIST" ? node.values : [];
  return rows?.[0]?.map((_, index) => rows.flatMap((row) => row[index] ?? [])) ?? [];
}

function getSelectLists({ select_list, children = [] }: SyntaxNode): SyntaxNode[][] {
  return select_list ? [select_list] : children.flatMap(getSelectLists);
}
