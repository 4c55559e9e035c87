/** Instruments a FROM clause, and determines which of its sources a join may repeat. */
import {
  buildAnd,
  buildColumn,
  buildComparison,
  buildDerivedTable,
  buildSelect,
  copyWithAlias,
  ROW_NUMBER_NODE,
  replaceNode,
  STAR_NODE,
} from "../../../syntax/build-nodes.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../../syntax/syntax-node.ts";
import { findExpression, getFunctionName, getOperands } from "../../../syntax/traverse-nodes.ts";
import { multiplyTerms, traceCombination } from "./arithmetic.ts";
import { getEqualities, instrumentJoinCondition, recordCurrencyJoins } from "./conditions.ts";
import { traceExpression } from "./expressions.ts";
import { rewritePivot } from "./pivot.ts";
import { tracePresetRelation } from "./preset-relation.ts";
import { KEYWORD_VALUE_PATTERN } from "./references.ts";
import { createRelation, renameColumns } from "./relation.ts";
import { buildCompositeId, createScope, findColumn, type Relation, type Scope, type Source } from "./scope.ts";
import { createTerm, type Trace } from "./trace.ts";

const JSON_TABLE_COLUMNS = ["key", "value", "type", "atom", "id", "parent", "fullkey", "path"];

/** Instruments `from` in place, and appends its sources to `scope`. */
export function traceFromClause(from: SyntaxNode, scope: Scope): void {
  if (from.type === "EMPTY") return;
  if (from.type === "JOIN") {
    traceJoin(from, scope);
    return;
  }
  const tableName = from.qualified_name?.path?.join(".") ?? from.table_name;
  const name = tableName ?? (from.function && getFunctionName(from.function)) ?? from.alias ?? "a subquery";
  const alias = from.alias ?? from.table_name ?? (from.function ? name : scope.context.createName());
  // A separate scope detects references to earlier sources, which make `from` a lateral join.
  const itemScope = createScope(scope.context, scope);
  const relation = renameColumns(traceFromItem(from, name, itemScope), from.column_name_alias);
  Object.assign(from, { alias, column_name_alias: relation.columns.map((column) => column.name) });
  const isLateral = itemScope.outerReferences.some((reference) => findColumn(scope.sources, reference));
  const repeatedBy = isLateral ? scope.sources.map((source) => source.name) : [];
  scope.sources.push({ alias, name, relation, repeatedBy, mergedNames: new Set() });
}

function traceFromItem(from: SyntaxNode, name: string, scope: Scope): Relation {
  const { context } = scope;
  const traceAsSubquery = (query: SyntaxNode, queryScope = scope): Relation => {
    replaceNode(from, { ...buildDerivedTable(query, from.alias, from.column_name_alias), sample: from.sample });
    return context.traceQuery(query, queryScope, name);
  };
  if (from.subquery) return context.traceQuery(from.subquery.node, scope, name);
  if (from.values) {
    const readsRows = from.values.flat().some((value) => findExpression(value, isRowReference));
    return readsRows ? traceAsSubquery(buildValuesUnion(from.values)) : traceValues(from.values, from, scope);
  }
  if (from.source) {
    const sourceScope = createScope(context, scope);
    traceFromClause(structuredClone(from.source), sourceScope);
    return traceAsSubquery(rewritePivot(from, sourceScope.sources));
  }
  const relationColumns =
    from.function || !scope.ctes.has(name.toLowerCase()) ? context.findRelationColumns(name) : undefined;
  if (relationColumns) return tracePresetRelation(from, name, relationColumns, context);
  if (from.function) {
    const macroBody = context.expandView(name, from.function);
    return macroBody ? traceAsSubquery(macroBody) : traceTableFunction(from, name, scope);
  }
  const cte = scope.ctes.get(name.toLowerCase());
  if (cte) return cte;
  const table = context.findTable(name);
  if (table) {
    replaceNode(from, {
      type: "BASE_TABLE",
      table_name: table.probeName,
      column_name_alias: from.column_name_alias,
      sample: from.sample,
    });
    return table.relation;
  }
  const viewBody = context.expandView(name);
  if (viewBody) return traceAsSubquery(viewBody, createScope(context));
  throw new LineageAnalysisError(`the rows of ${name} cannot be identified`);
}

function isRowReference(node: SyntaxNode): boolean {
  return (
    node.class === "SUBQUERY" ||
    (node.class === "COLUMN_REF" && !KEYWORD_VALUE_PATTERN.test(node.column_names?.[0] ?? ""))
  );
}

/** Builds the UNION ALL that has the same `rows` as a VALUES list. */
function buildValuesUnion(rows: SyntaxNode[][]): SyntaxNode {
  const children = rows.map((row) =>
    buildSelect(
      row.map((value, index) => copyWithAlias(value, `col${index}`)),
      { type: "EMPTY" },
    ),
  );
  if (children.length === 1) return children[0] as SyntaxNode;
  return { type: "SET_OPERATION_NODE", cte_map: {}, setop_type: "UNION", setop_all: true, children };
}

/** Traces a VALUES list whose `rows` are constants. */
function traceValues(rows: SyntaxNode[][], from: SyntaxNode, scope: Scope): Relation {
  const traces = (rows[0] ?? []).map((_, index): [string, Trace] => [`col${index}`, { terms: [], rate: "candidate" }]);
  return numberRows(from, "a VALUES list", traces, [], scope);
}

/** Traces `unnest`, `range` and the like. Each row belongs to the rows that the arguments come from. */
function traceTableFunction(from: SyntaxNode, name: string, scope: Scope): Relation {
  const input = traceCombination(
    getOperands(from.function ?? {}).map((node) => traceExpression(node, { scope, name })),
  );
  const names = name.startsWith("json_") ? JSON_TABLE_COLUMNS : [name];
  const traces = names.map((columnName): [string, Trace] => [columnName, input]);
  if (from.with_ordinality === "WITH_ORDINALITY") traces.push(["ordinality", { terms: [] }]);
  return numberRows(from, name, traces, scope.outerReferences, scope);
}

/** Replaces `from` with a subquery that numbers its rows. The numbers restart for each value of `outerReferences`. */
function numberRows(
  from: SyntaxNode,
  name: string,
  traces: [string, Trace][],
  outerReferences: SyntaxNode[],
  { context }: Scope,
): Relation {
  const names = traces.map(() => context.createName());
  const select = buildSelect(
    names.map((columnName) => buildColumn(columnName)),
    {
      ...(from.values ? buildDerivedTable(buildSelect([STAR_NODE], { ...from })) : from),
      alias: context.createName(),
      column_name_alias: names,
    },
  );
  replaceNode(from, buildDerivedTable(select, from.alias, from.column_name_alias));
  const buildRowId = (): SyntaxNode => buildCompositeId([ROW_NUMBER_NODE, ...outerReferences]);
  const columns = traces.map(([columnName, trace]) => {
    const terms = multiplyTerms([trace, { terms: [createTerm(columnName, name, buildRowId)] }]);
    return { name: columnName, trace: { ...trace, terms } };
  });
  return createRelation(select, context, { columns, buildRowId, isUniqueKey: () => false });
}

function traceJoin(join: SyntaxNode, scope: Scope): void {
  const traceSide = (side: SyntaxNode = {}): Source[] => {
    const startIndex = scope.sources.length;
    traceFromClause(side, scope);
    return scope.sources.slice(startIndex);
  };
  const [left, right] = [traceSide(join.left), traceSide(join.right)];
  for (const source of left) source.isNullable ||= /^(RIGHT|FULL|OUTER)$/.test(join.join_type ?? "");
  for (const source of right) source.isNullable ||= /^(LEFT|FULL|OUTER)$/.test(join.join_type ?? "");
  if (join.ref_type === "NATURAL") {
    // The sides may have hidden columns in common, so the visible ones are listed.
    const rightNames = right.flatMap(({ relation }) => relation.columns.map(({ name }) => name));
    Object.assign(join, {
      ref_type: "REGULAR",
      using_columns: rightNames.filter((name) => findColumn(left, buildColumn(name))),
    });
  }
  const usingEqualities = (join.using_columns ?? []).map((name) => {
    for (const source of right) source.mergedNames.add(name.toLowerCase());
    const [leftColumn = {}, rightColumn = {}] = [left, right].map((side) =>
      buildColumn(findColumn(side, buildColumn(name))?.source.alias ?? "", name),
    );
    return buildComparison(leftColumn, "EQUAL", rightColumn);
  });
  const condition = join.condition ?? buildAnd(usingEqualities);
  const context = { scope, name: "a join" };
  recordCurrencyJoins(condition, context);
  join.condition = instrumentJoinCondition(join.condition, context);
  if (join.join_type === "SEMI" || join.join_type === "ANTI") {
    scope.sources.splice(-right.length);
    return;
  }
  if (join.ref_type === "POSITIONAL") return;
  const isAsOf = join.ref_type === "ASOF";
  const repeatsLeft = !isAsOf && !matchesOneRow(right, left, condition);
  const repeatsRight = isAsOf || !matchesOneRow(left, right, condition);
  if (repeatsLeft) for (const source of left) source.repeatedBy.push(...right.map(({ name }) => name));
  if (repeatsRight) for (const source of right) source.repeatedBy.push(...left.map(({ name }) => name));
}

/** Whether `condition` matches at most one row of `side` to each row of `otherSide`, by a unique key. */
function matchesOneRow(side: Source[], otherSide: Source[], condition: SyntaxNode | undefined): boolean {
  const sources = [...side, ...otherSide];
  return side.some((source) => {
    const names = getEqualities(condition).flatMap(([reference, other]) => {
      const [resolved, otherResolved] = [findColumn(sources, reference), findColumn(sources, other)];
      const isJoinKey = resolved?.source === source && resolved.memberPath.length === 0;
      return isJoinKey && otherResolved && otherSide.includes(otherResolved.source)
        ? resolved.column.name.toLowerCase()
        : [];
    });
    return source.repeatedBy.length === 0 && source.relation.isUniqueKey(names);
  });
}
