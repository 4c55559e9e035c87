/** Recognizes the join of a sub-collection with its parent table. */
import { flattenFromClause, getTableAlias, type SqlAstNode } from "./ast.ts";
import { canPushThroughJoins, splitConjuncts } from "./predicates.ts";
import type { SqlTableReference } from "./validate-statement.ts";

/**
 * Returns whether a row of `child` affects the result only together with the row of `parent` whose `keyColumn`, in
 * lowercase, equals its `_parent`. The rows of a parent that the WHERE clause removes are then not needed.
 */
export function isJoinedToParent(child: SqlTableReference, parent: SqlTableReference, keyColumn: string): boolean {
  const { selectNode, node: childNode } = child;
  if (!selectNode || selectNode !== parent.selectNode || childNode.sample || childNode.column_name_alias) return false;
  const fromNodes = flattenFromClause(selectNode.from_table);
  const aliases = fromNodes.map(getTableAlias).filter(Boolean);
  if (new Set(aliases).size < aliases.length) return false;
  const hasMergedColumns = fromNodes.some((node) => node.using_columns || node.ref_type === "NATURAL");

  function isColumn(node: SqlAstNode | undefined, tableNode: SqlAstNode, column: string): boolean {
    const name = node?.column_names?.join("\0").toLowerCase();
    return name === `${getTableAlias(tableNode)}\0${column}` || (name === column && !hasMergedColumns);
  }

  const isKeyPair = (childSide?: SqlAstNode, parentSide?: SqlAstNode): boolean =>
    isColumn(childSide, childNode, "_parent") && isColumn(parentSide, parent.node, keyColumn);
  const hasKeyEquality = (condition?: SqlAstNode): boolean =>
    splitConjuncts(condition).some(
      ({ type, left, right }) => type === "COMPARE_EQUAL" && (isKeyPair(left, right) || isKeyPair(right, left)),
    );

  if (hasKeyEquality(selectNode.where_clause)) return canPushThroughJoins(childNode, selectNode.from_table);
  return fromNodes.some(({ ref_type: referenceType, join_type: joinType = "", left, right, condition }) => {
    if (referenceType !== "REGULAR" || !hasKeyEquality(condition)) return false;
    const hasSides = (parentSide?: SqlAstNode, childSide?: SqlAstNode): boolean =>
      canPushThroughJoins(parent.node, parentSide) && canPushThroughJoins(childNode, childSide);
    return (
      (["INNER", "LEFT", "SEMI", "ANTI"].includes(joinType) && hasSides(left, right)) ||
      (["INNER", "RIGHT"].includes(joinType) && hasSides(right, left))
    );
  });
}
