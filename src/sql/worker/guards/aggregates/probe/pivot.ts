/** Rewrites PIVOT and UNPIVOT as plain SELECTs, which can carry hidden columns. */

import {
  buildAnd,
  buildCall,
  buildColumn,
  buildComparison,
  buildConstant,
  buildDerivedTable,
  buildIsNotNull,
  buildSelect,
  copyWithAlias,
  STAR_NODE,
} from "../../../syntax/build-nodes.ts";
import { LineageAnalysisError, type PivotColumn, type SyntaxNode } from "../../../syntax/syntax-node.ts";
import {
  findExpression,
  getFunctionName,
  getOperands,
  isSameName,
  visitNodes,
} from "../../../syntax/traverse-nodes.ts";
import { getAggregateKind } from "../functions.ts";
import type { Source } from "./scope.ts";
import { expandStars, getAllColumns } from "./stars.ts";

/** One combination of the values in the IN lists of a PIVOT. */
interface PivotCell {
  names: string[];
  conditions: SyntaxNode[];
}

/** Returns a SELECT that is equivalent to `pivot`. `sources` describes its input. */
export function rewritePivot(pivot: SyntaxNode, sources: Source[]): SyntaxNode {
  if (pivot.unpivot_names) return rewriteUnpivot(pivot, sources);
  const { pivots = [], aggregates = [buildCall("count_star")], source = {} } = pivot;
  const groupNames =
    pivot.groups ??
    getOtherColumnNames(sources, [...aggregates, ...pivots.flatMap((column) => column.pivot_expressions ?? [])]);
  const cells = pivots.reduce(splitCells, [{ names: [], conditions: [] }]);
  const cellItems = cells.flatMap(({ names, conditions }) =>
    aggregates.map((aggregate) => {
      const item = structuredClone(aggregate);
      visitNodes(item, (node) => {
        if (getAggregateKind(node)) node.filter = buildAnd(structuredClone(conditions));
      });
      const suffix = aggregate.alias ?? (aggregates.length > 1 ? getDefaultColumnName(aggregate) : undefined);
      return copyWithAlias(item, [...names, ...(suffix ? [suffix] : [])].join("_"));
    }),
  );
  const select = buildSelect([...groupNames.map((name) => buildColumn(name)), ...cellItems], source);
  return { ...select, aggregate_handling: "FORCE_AGGREGATES" };
}

/** Returns the name that DuckDB gives to a column or a simple call without an alias, such as `sum(amount)`. */
export function getDefaultColumnName(item: SyntaxNode): string | undefined {
  if (item.class !== "FUNCTION") return item.column_names?.at(-1);
  return `${getFunctionName(item)}(${getOperands(item)
    .map(({ column_names }) => column_names?.join("."))
    .join(", ")})`;
}

function splitCells(cells: PivotCell[], { pivot_expressions = [], entries = [] }: PivotColumn): PivotCell[] {
  return cells.flatMap(({ names, conditions }) =>
    entries.map(({ star_expr = {}, alias }) => {
      const values = (pivot_expressions.length > 1 ? getOperands(star_expr) : [star_expr]).map((value) =>
        value.column_names ? buildConstant(value.column_names.join(".")) : copyWithAlias(value),
      );
      const equalities = pivot_expressions.map((expression, index) =>
        buildComparison(expression, "NOT_DISTINCT_FROM", values[index] ?? {}),
      );
      const name = alias ?? star_expr.alias ?? values.map(({ literal }) => literal?.text ?? "NULL").join("_");
      return { names: [...names, name], conditions: [...conditions, ...equalities] };
    }),
  );
}

function rewriteUnpivot(
  { pivots = [], unpivot_names = [], source = {}, include_nulls }: SyntaxNode,
  sources: Source[],
): SyntaxNode {
  const [valueName = "", ...otherValueNames] = unpivot_names;
  if (otherValueNames.length > 0) throw new LineageAnalysisError("an UNPIVOT has several value columns");
  const values = (pivots[0]?.entries ?? []).flatMap(({ star_expr = {}, alias }) => {
    const column = star_expr.literal?.text ? buildColumn(star_expr.literal.text) : star_expr;
    return expandStars(column, sources).map((value) => {
      const name = findExpression(value, ({ column_names }) => Boolean(column_names))?.column_names?.at(-1) ?? "";
      return copyWithAlias(value.column_names ? buildColumn(name) : value, alias ?? value.alias ?? name);
    });
  });
  const unnest = (items: SyntaxNode[], alias?: string): SyntaxNode =>
    copyWithAlias(buildCall("unnest", buildCall("list_value", ...items)), alias);
  const items = [
    ...getOtherColumnNames(sources, values).map((name) => buildColumn(name)),
    unnest(
      values.map(({ alias = "" }) => buildConstant(alias)),
      pivots[0]?.unpivot_names?.[0],
    ),
    unnest(values, valueName),
  ];
  const select = buildSelect([STAR_NODE], buildDerivedTable(buildSelect(items, source)));
  return { ...select, where_clause: include_nulls ? undefined : buildIsNotNull(buildColumn(valueName)) };
}

/** Returns the names of the columns of `sources` that none of `expressions` uses. */
function getOtherColumnNames(sources: Source[], expressions: SyntaxNode[]): string[] {
  const isUsed = (name: string): boolean =>
    expressions.some((expression) =>
      findExpression(expression, ({ column_names }) => isSameName(column_names?.at(-1), name)),
    );
  return getAllColumns(sources).flatMap(({ alias = "" }) => (isUsed(alias) ? [] : alias));
}
