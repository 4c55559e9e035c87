/** Exposes the traces of a query's columns to the enclosing query, through hidden columns. */
import { memoize } from "../../../../../core/memoize.ts";
import { buildColumn, copyWithAlias } from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import type { Relation, TraceContext } from "./scope.ts";
import { mapTrace } from "./trace.ts";

/**
 * Returns the result of `select` as a relation. The builders of `output` return expressions that are valid in the select
 * list. Each is appended to that list when it is first needed.
 */
export function createRelation(select: SyntaxNode, context: TraceContext, output: Relation): Relation {
  const appendHiddenColumn = (expression: SyntaxNode): SyntaxNode => {
    const name = context.createName();
    select.select_list?.push(copyWithAlias(expression, name));
    return buildColumn(name);
  };
  const { baseTable } = output;
  return {
    columns: output.columns.map(({ name, trace }) => ({ name, trace: mapTrace(trace, appendHiddenColumn) })),
    buildRowId: memoize(() => appendHiddenColumn(output.buildRowId())),
    isUniqueKey: output.isUniqueKey,
    baseTable: baseTable && {
      name: baseTable.name,
      traceRowCurrency: () =>
        mapTrace({ terms: [], currency: baseTable.traceRowCurrency() }, appendHiddenColumn).currency,
    },
  };
}

/** Gives the first columns of `relation` the names in `aliases`, and adds a suffix to duplicate names as DuckDB does. */
export function renameColumns(relation: Relation, aliases: string[] = []): Relation {
  const usedNames = new Set<string>();
  const originalNames = new Map<string, string>();
  const columns = relation.columns.map(({ name: originalName, trace }, index) => {
    const baseName = aliases[index] ?? originalName;
    let name = baseName;
    for (let suffix = 1; usedNames.has(name.toLowerCase()); suffix++) name = `${baseName}_${suffix}`;
    usedNames.add(name.toLowerCase());
    if (name === baseName) originalNames.set(name.toLowerCase(), originalName.toLowerCase());
    return { name, trace };
  });
  const isUniqueKey = (names: string[]): boolean =>
    relation.isUniqueKey(names.flatMap((name) => originalNames.get(name) ?? []));
  return { ...relation, columns, isUniqueKey };
}
