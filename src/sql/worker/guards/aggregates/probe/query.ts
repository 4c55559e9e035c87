/** Instruments a query with its CTEs and set operations. */
import { memoize } from "../../../../../core/memoize.ts";
import {
  buildAnd,
  buildColumn,
  buildComparison,
  buildConstant,
  buildDerivedTable,
  buildSelect,
  copyWithAlias,
  NULL_NODE,
  replaceNode,
  STAR_NODE,
} from "../../../syntax/build-nodes.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../../syntax/syntax-node.ts";
import { isSameName } from "../../../syntax/traverse-nodes.ts";
import { restrictToNonZero } from "./arithmetic.ts";
import { traceRecursiveCte } from "./recursive-cte.ts";
import { renameColumns } from "./relation.ts";
import { buildCompositeId, createScope, type Relation, type Scope } from "./scope.ts";
import { traceSelect } from "./select.ts";
import { CONSTANT_TRACE, createTerm, mapTrace, mergeBranches, prefixTermKeys, removeKeys } from "./trace.ts";

/** Instruments `query` in place, inside `outerScope`, and returns its result. `name` describes it in messages. */
export function traceQuery(query: SyntaxNode, outerScope: Scope, name: string): Relation {
  if (query.type === "SET_OPERATION_NODE") rewriteSetOperation(query, outerScope);
  const scope = createScope(outerScope.context, outerScope);
  for (const { key, value } of query.cte_map?.map ?? []) {
    const relation = renameColumns(traceQuery(value.query_node, scope, key), value.aliases);
    value.aliases = relation.columns.map((column) => column.name);
    scope.ctes = new Map([...scope.ctes, [key.toLowerCase(), relation]]);
  }
  if (query.type === "RECURSIVE_CTE_NODE") return traceRecursiveCte(query, scope, name);
  return query.type === "SELECT_NODE" ? traceSelect(query, scope, name) : traceUnionAll(query, scope, name);
}

/** Rewrites a set operation as a SELECT, unless it is a plain UNION ALL. Hidden columns must not take part in matching rows. */
function rewriteSetOperation(query: SyntaxNode, scope: Scope): void {
  const { cte_map, setop_type = "", setop_all, children = [], modifiers = [] } = query;
  const isUnion = setop_type.startsWith("UNION");
  if (isUnion && setop_all && modifiers.length === 0) return;
  if (!isUnion && setop_all) throw new LineageAnalysisError(`it uses ${setop_type} ALL`);
  let from = buildDerivedTable({ ...query, cte_map: {}, modifiers: undefined, setop_all: true });
  if (!isUnion) {
    const [left = {}, right = {}] = children;
    const { context } = scope;
    const leftCopy = structuredClone({ ...buildSelect([STAR_NODE], buildDerivedTable(left)), cte_map });
    const names = traceQuery(leftCopy, scope, "").columns.map((column) => column.name);
    const [leftAlias, rightAlias] = [context.createName(), context.createName()];
    const matches = names.map((name) =>
      buildComparison(buildColumn(leftAlias, name), "NOT_DISTINCT_FROM", buildColumn(rightAlias, name)),
    );
    from = {
      type: "JOIN",
      join_type: setop_type === "EXCEPT" ? "ANTI" : "SEMI",
      ref_type: "REGULAR",
      left: buildDerivedTable(left, leftAlias),
      right: buildDerivedTable(right, rightAlias, names),
      condition: buildAnd(matches),
    };
  }
  // Without LIMIT the order has no effect on a total, and its keys may name the columns of any branch.
  const limitModifiers = modifiers.some(({ type }) => type?.startsWith("LIMIT")) ? modifiers : [];
  const distinctModifiers = setop_all ? [] : [{ type: "DISTINCT_MODIFIER" }];
  replaceNode(query, {
    ...buildSelect([STAR_NODE], from),
    cte_map,
    modifiers: [...distinctModifiers, ...limitModifiers],
  });
}

/** Traces UNION ALL. A hidden column of one branch is NULL in the others, so each branch has its own terms. */
function traceUnionAll(union: SyntaxNode, scope: Scope, name: string): Relation {
  const { context } = scope;
  const branches = (union.children ?? []).map((query) => ({
    query,
    relation: renameColumns(traceQuery(query, scope, name)),
  }));
  const isByName = union.setop_type === "UNION_BY_NAME";
  const names = (isByName ? branches : branches.slice(0, 1))
    .flatMap(({ relation }) => relation.columns.map((column) => column.name))
    .filter((columnName, index, all) => all.findIndex((other) => isSameName(other, columnName)) === index);
  const alignedBranches = branches.map(({ query, relation }) => {
    const columns = names.map((columnName, index) =>
      isByName ? relation.columns.find((column) => isSameName(column.name, columnName)) : relation.columns[index],
    );
    const items = columns.map((column, index) =>
      copyWithAlias(column ? buildColumn(column.name) : NULL_NODE, names[index]),
    );
    const table = buildDerivedTable(
      query,
      context.createName(),
      relation.columns.map((column) => column.name),
    );
    return { relation, columns, select: buildSelect(items, table) };
  });
  Object.assign(union, { setop_type: "UNION", children: alignedBranches.map(({ select }) => select) });

  const appendHiddenColumn = (getExpression: (branchIndex: number) => SyntaxNode): SyntaxNode => {
    const hiddenName = context.createName();
    const expressions = alignedBranches.map((_, index) => copyWithAlias(getExpression(index), hiddenName));
    for (const [index, { select }] of alignedBranches.entries())
      select.select_list?.push(expressions[index] as SyntaxNode);
    return buildColumn(hiddenName);
  };
  const columns = names.map((columnName, columnIndex) => {
    const traces = alignedBranches.map(({ relation, columns: branchColumns }, branchIndex) => {
      const column = branchColumns[columnIndex];
      if (!column) return CONSTANT_TRACE;
      const rowTrace = { ...column.trace, terms: [createTerm(columnName, name, relation.buildRowId)] };
      const trace =
        column.trace.terms.length > 0 ? column.trace : restrictToNonZero(rowTrace, buildColumn(column.name));
      return mapTrace(prefixTermKeys(removeKeys(trace), branchIndex), (node) =>
        appendHiddenColumn((index) => (index === branchIndex ? node : NULL_NODE)),
      );
    });
    return { name: columnName, trace: mergeBranches(traces) };
  });
  const buildRowId = memoize(() =>
    appendHiddenColumn((index) =>
      buildCompositeId([buildConstant(index), branches[index]?.relation.buildRowId() ?? NULL_NODE]),
    ),
  );
  return { columns, buildRowId, isUniqueKey: () => false };
}
