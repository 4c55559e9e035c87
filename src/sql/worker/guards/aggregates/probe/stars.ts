/** Expands `*` and `COLUMNS(…)` to column references, so that they do not include the hidden columns. */
import { buildColumn, copyWithAlias, replaceNode } from "../../../syntax/build-nodes.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../../syntax/syntax-node.ts";
import { findExpression, getFunctionName, getOperands, isSameName } from "../../../syntax/traverse-nodes.ts";
import type { Source } from "./scope.ts";

/** Returns one copy of `item` for each column that its star selects, or `[item]` if it has no star. */
export function expandStars(item: SyntaxNode, sources: Source[]): SyntaxNode[] {
  const star = findStar(item);
  if (!star) return [item];
  return getStarColumns(star, sources).map((column) => {
    const copy = structuredClone(item);
    for (let target = findStar(copy); target; target = findStar(copy))
      replaceNode(target, copyWithAlias(structuredClone(column)));
    return copyWithAlias(copy, item.alias?.replaceAll("\\0", column.alias ?? "") ?? column.alias);
  });
}

/** Returns a reference to each column of `sources`, in the order of `*`. Each has the column's name as its alias. */
export function getAllColumns(sources: Source[]): SyntaxNode[] {
  return sources.flatMap((source) =>
    source.relation.columns.flatMap(({ name }) => {
      if (source.mergedNames.has(name.toLowerCase())) return [];
      const isMerged = sources.some(({ mergedNames }) => mergedNames.has(name.toLowerCase()));
      return copyWithAlias(isMerged ? buildColumn(name) : buildColumn(source.alias, name), name);
    }),
  );
}

function findStar(item: SyntaxNode): SyntaxNode | undefined {
  // The star of `count(*)` selects no column.
  const countStar = findExpression(
    item,
    (node) => getFunctionName(node) === "count" && getOperands(node)[0]?.columns === false,
  );
  if (countStar) countStar.arguments = [];
  if (findExpression(item, ({ type }) => type === "OPERATOR_UNPACK"))
    throw new LineageAnalysisError("it unpacks COLUMNS(…)");
  return countStar ? findStar(item) : findExpression(item, (node) => node.class === "STAR");
}

function getStarColumns(star: SyntaxNode, sources: Source[]): SyntaxNode[] {
  const {
    relation_name,
    expr,
    exclude_list = [],
    qualified_exclude_list = [],
    replace_list = [],
    rename_list = [],
  } = star;
  if (expr?.class === "STAR") return getStarColumns(expr, sources);
  const source = sources.find(({ alias }) => isSameName(alias, relation_name));
  if (relation_name && !source) throw new LineageAnalysisError(`it expands the struct ${relation_name}.*`);
  const isExcluded = ({ alias: name, column_names = [] }: SyntaxNode): boolean =>
    exclude_list.some((excluded) => isSameName(excluded, name)) ||
    qualified_exclude_list.some(({ table, column }) => isSameName(column, name) && isSameName(table, column_names[0]));
  return getAllColumns(source ? [{ ...source, mergedNames: new Set() }] : sources)
    .filter((column) => !isExcluded(column) && (!expr || matchesSelector(column.alias ?? "", expr)))
    .map((column) =>
      copyWithAlias(
        replace_list.find(({ key }) => isSameName(key, column.alias))?.value ?? column,
        rename_list.find(({ key }) => isSameName(key.column, column.alias))?.value ?? column.alias,
      ),
    );
}

/** Whether the argument of `COLUMNS(…)`, a regular expression or a list of names, selects the column `name`. */
function matchesSelector(name: string, selector: SyntaxNode): boolean {
  if (selector.literal?.text !== undefined) return new RegExp(selector.literal.text).test(name);
  if (getFunctionName(selector) !== "list_value") throw new LineageAnalysisError("it selects columns with a lambda");
  return getOperands(selector).some(({ literal }) => isSameName(literal?.text, name));
}
