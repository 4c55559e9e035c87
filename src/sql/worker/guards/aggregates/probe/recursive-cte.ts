/** Instruments a recursive CTE, whose hidden columns are computed from their own values in the previous iteration. */
import {
  buildCall,
  buildCoalesce,
  buildColumn,
  buildDerivedTable,
  buildSelect,
  buildTryCast,
  copyWithAlias,
  NULL_NODE,
} from "../../../syntax/build-nodes.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../../syntax/syntax-node.ts";
import { renameColumns } from "./relation.ts";
import { buildCompositeId, type Relation, type Scope } from "./scope.ts";
import { createTerm, mergeBranches, type NodeBuilder, type Trace } from "./trace.ts";

/** The anchor or the recursive step. */
interface Branch {
  relation: Relation;
  select: SyntaxNode;
}

/** Instruments `cte` in place, and returns its result. `name` describes it in messages. */
export function traceRecursiveCte(cte: SyntaxNode, scope: Scope, name: string): Relation {
  const { context } = scope;
  const { left: anchorQuery = {}, right: stepQuery = {} } = cte;
  const anchor = renameColumns(context.traceQuery(anchorQuery, scope, name), cte.aliases);
  const names = anchor.columns.map((column) => column.name);
  const traceStep = (query: SyntaxNode, self: Relation): Relation =>
    context.traceQuery(query, { ...scope, ctes: new Map([...scope.ctes, [name.toLowerCase(), self]]) }, name);
  const createBranch = (query: SyntaxNode, relation: Relation): Branch => {
    const items = names.map((columnName) => buildColumn(columnName));
    return { relation, select: buildSelect(items, buildDerivedTable(query, context.createName(), names)) };
  };
  const branches: Branch[] = [];
  /** Requests that were made while the step was being traced. They are completed once both branches exist. */
  const pendingRequests: (() => void)[] = [];

  /** Returns a builder of a hidden column, which `getExpression` computes for each branch. */
  function createHiddenColumn(getExpression: (relation: Relation) => SyntaxNode | undefined): NodeBuilder {
    let reference: SyntaxNode | undefined;
    return () => {
      if (reference) return reference;
      // With UNION, a hidden column would make equal rows distinct, and a cycle would never end.
      if (!cte.union_all || cte.key_targets)
        throw new LineageAnalysisError(`the recursive CTE ${name} does not use UNION ALL`);
      const hiddenName = context.createName();
      reference = buildColumn(hiddenName);
      const appendColumn = (): void => {
        const items = branches.map(({ relation }) =>
          copyWithAlias(buildTryCast(getExpression(relation) ?? NULL_NODE, "VARCHAR"), hiddenName),
        );
        for (const [index, { select }] of branches.entries()) select.select_list?.push(items[index] as SyntaxNode);
      };
      if (branches.length > 0) appendColumn();
      else pendingRequests.push(appendColumn);
      return reference;
    };
  }

  // The hash keeps the id from growing with each iteration.
  const buildRowId = createHiddenColumn((relation) => buildCall("md5", buildCompositeId([relation.buildRowId()])));
  // A trial on a copy shows which columns the step makes money or totals, and which it passes on unchanged.
  const trial = traceStep(structuredClone(stepQuery), anchor);
  const columns = anchor.columns.map(({ name: columnName, trace: anchorTrace }, index) => {
    const stepTrace = trial.columns[index]?.trace ?? anchorTrace;
    const { currency, buildViolation, terms, rate, dependsOnCurrency, isNonAdditive } = mergeBranches([
      anchorTrace,
      stepTrace,
    ]);
    const buildCarriedColumn = (build: (trace: Trace) => SyntaxNode | undefined): NodeBuilder =>
      createHiddenColumn((relation) => build(relation.columns[index]?.trace ?? anchorTrace));
    const buildCarriedId = (builder: "buildSumId" | "buildAverageId"): NodeBuilder =>
      stepTrace.valueKey
        ? buildCarriedColumn((trace) => buildCoalesce(trace.terms.map((term) => term[builder]())))
        : buildRowId;
    const term = {
      ...createTerm(columnName, terms[0]?.tableName ?? name, buildCarriedId("buildSumId")),
      buildAverageId: buildCarriedId("buildAverageId"),
      ...(stepTrace.valueKey && { isDistinct: false, repeatedBy: [name] }),
    };
    const trace: Trace = {
      terms: [term],
      currency: currency && {
        ...currency,
        key: undefined,
        build: buildCarriedColumn((branch) => branch.currency?.build()),
      },
      buildViolation:
        buildViolation || currency ? buildCarriedColumn((branch) => branch.buildViolation?.()) : undefined,
      rate,
      dependsOnCurrency,
      isNonAdditive,
      // A value that the step computes from itself is a running total.
      aggregateKind: currency && !stepTrace.valueKey ? "total" : undefined,
    };
    return { name: columnName, trace };
  });
  const self: Relation = { columns, buildRowId, isUniqueKey: () => false };
  branches.push(createBranch(anchorQuery, anchor), createBranch(stepQuery, traceStep(stepQuery, self)));
  Object.assign(cte, { left: branches[0]?.select, right: branches[1]?.select, aliases: names });
  for (const completeRequest of pendingRequests) completeRequest();
  return self;
}
