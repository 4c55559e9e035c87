/** Finds comparisons of a column with an `id`. A column of IRIs never equals an id, so the worker rewrites them. */
import type { SqlIdJoin } from "../worker-protocol.ts";
import { getTableAlias, type SqlAstNode } from "./ast.ts";
import type { SqlComparisonOperand, SqlStatementInfo, SqlTableReference } from "./validate-statement.ts";

/**
 * Returns each `x = b.id` and `x IN (SELECT id …)` in which `x` may be a column of a table in the enclosing FROM clause.
 * `getTableNames` returns no name for a reference to a view, and several for an `all_profiles` table.
 */
export function findIdJoins(
  { tableReferences, equalityComparisons, expressionsByAlias }: SqlStatementInfo,
  getTableNames: (reference: SqlTableReference) => string[],
): SqlIdJoin[] {
  function findCandidateTables({ node, selectNode }: SqlComparisonOperand): string[] {
    const [, alias] = getReversedNameParts(node);
    return tableReferences
      .filter((reference) => reference.selectNode === selectNode)
      .filter((reference) => alias === undefined || alias === getTableAlias(reference.node))
      .flatMap(getTableNames);
  }

  function matchIdJoins(columnOperand: SqlComparisonOperand, idOperand: SqlComparisonOperand): SqlIdJoin[] {
    const [column, alias, outerQualifier] = getReversedNameParts(columnOperand.node);
    if (column === undefined || column === "id" || outerQualifier !== undefined) return [];
    const [targetName, targetQualifier] = getReversedNameParts(idOperand.node);
    const targetTables = findCandidateTables(idOperand);
    const isTableColumn = Boolean(targetQualifier) && targetTables.length > 0;
    const originalName = isTableColumn ? targetName : resolveOriginalColumnName(idOperand.node, expressionsByAlias);
    if (originalName !== "id") return [];
    const { query_location: byteOffset = 0, query_location_length: byteLength = 0 } = columnOperand.node;
    return findCandidateTables(columnOperand).map((table) => ({
      table,
      column,
      alias,
      targetTables,
      byteOffset,
      byteLength,
    }));
  }

  return equalityComparisons.flatMap(([left, right]) => [...matchIdJoins(left, right), ...matchIdJoins(right, left)]);
}

/** Follows `AS` aliases back to a column's original name. Returns `undefined` for an ambiguous or computed alias. */
function resolveOriginalColumnName(
  node: SqlAstNode,
  expressionsByAlias: SqlStatementInfo["expressionsByAlias"],
): string | undefined {
  const visitedNames = new Set<string>();
  let [name] = getReversedNameParts(node);
  while (name !== undefined && !visitedNames.has(name)) {
    visitedNames.add(name);
    const aliasedNames = expressionsByAlias.get(name)?.map((expression) => getReversedNameParts(expression)[0]);
    const originalNames = new Set(aliasedNames ?? [name]);
    [name] = originalNames.size === 1 ? originalNames : [];
  }
  return name;
}

/** Returns the lowercase segments of a column reference in reverse: `["id", "b"]` for `b.ID`. */
function getReversedNameParts({ column_names = [] }: SqlAstNode): string[] {
  return column_names.map((name) => name.toLowerCase()).reverse();
}
