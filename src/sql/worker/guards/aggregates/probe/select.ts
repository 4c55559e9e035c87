/** Instruments one SELECT. */

import { PROFILE_COLUMN } from "../../../../parser/qualified-names.ts";
import {
  buildAnd,
  buildCase,
  buildConstant,
  buildIsNotNull,
  copyWithAlias,
  ROW_NUMBER_NODE,
  replaceNode,
} from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import { findExpression, getChildExpressions, isSameName } from "../../../syntax/traverse-nodes.ts";
import { containsAggregate, getAggregateKind, isRowExpression, isUnnest } from "../functions.ts";
import { buildAssertion } from "../violations.ts";
import { restrictToNonZero } from "./arithmetic.ts";
import { instrumentCondition, recordConstants, recordCurrencyJoins } from "./conditions.ts";
import { buildRowId, type ExpressionContext, traceExpression } from "./expressions.ts";
import { traceFromClause } from "./from-clause.ts";
import { limitTerms } from "./limit-terms.ts";
import { getDefaultColumnName } from "./pivot.ts";
import { createRelation } from "./relation.ts";
import { buildCompositeId, findColumn, type Relation, type Scope, traceSourceCurrency } from "./scope.ts";
import { expandStars, getAllColumns } from "./stars.ts";
import { createTerm, inheritFromOperands, markRepeated, type Trace } from "./trace.ts";

/** Instruments `select` in place, in its own `scope`, and returns its result. `name` describes it in messages. */
export function traceSelect(select: SyntaxNode, scope: Scope, name: string): Relation {
  traceFromClause(select.from_table ?? { type: "EMPTY" }, scope);
  const items = normalizeSelectList(select, scope);
  const rowContext: ExpressionContext = { scope, name };
  const whereClause = select.where_clause && inlineAliases(select.where_clause, scope);
  recordCurrencyJoins(whereClause, rowContext);
  select.where_clause = instrumentCondition(whereClause, rowContext);
  recordConstants(whereClause, scope);

  const groups = normalizeGroups(select, items, scope);
  const groupTraces = groups.map((group) => traceExpression(group, rowContext));
  const { buildViolation: buildGroupViolation } = inheritFromOperands(groupTraces);
  if (buildGroupViolation) {
    const assertion = buildAssertion(buildGroupViolation(), buildIsNotNull(buildConstant(1)));
    select.where_clause = buildAnd([select.where_clause ?? [], assertion].flat());
  }
  const groupSets = select.group_sets ?? [];
  const keys = groupTraces.map(({ valueKey }, index) =>
    groupSets.every((set) => set.includes(index)) ? valueKey : undefined,
  );
  const isGrouped =
    groupSets.length > 0 ||
    select.having ||
    [...items, ...getChildExpressions(select.modifiers ?? []), select.qualify ?? {}].some(containsAggregate);
  const grouping = isGrouped ? { keys, hasSeveralSets: groupSets.length > 1 } : undefined;
  const context: ExpressionContext = { ...rowContext, grouping };
  // After grouping, a name that is both an alias and an ungrouped column can only mean the alias.
  const isColumnVisible = (reference: SyntaxNode): boolean =>
    !grouping ||
    groups.some((group) =>
      findExpression(group, (node) => isSameName(node.column_names?.at(-1), reference.column_names?.[0])),
    );
  const resolveAliases = (node: SyntaxNode): SyntaxNode => inlineAliases(node, scope, isColumnVisible);
  select.having = instrumentCondition(select.having && resolveAliases(select.having), context);
  select.qualify = instrumentCondition(select.qualify && resolveAliases(select.qualify), context);
  instrumentModifiers(select, items, context, resolveAliases);

  const unnests = items.flatMap((item) => findExpression(item, isUnnest) ?? []);
  const buildOutputRowId = (): SyntaxNode => buildCompositeId([buildRowId(context), ...unnests]);
  const columns = items.map((item) => {
    let trace: Trace = traceExpression(item, context);
    // Each profile has its own local currency, so a factor that is chosen by profile is an exchange rate.
    if (item.alias === PROFILE_COLUMN && item.literal)
      trace = { ...trace, dependsOnCurrency: true, dependsOnProfile: true };
    // A constant that is selected for each row becomes a value of that row, which a later join can repeat.
    if (trace.terms.length === 0 && scope.sources.length > 0)
      trace = restrictToNonZero(
        { ...trace, terms: [createTerm(scope.context.createName(), name, buildOutputRowId)] },
        item,
      );
    // The rows of a correlated subquery are not identified by its own row id.
    if (unnests.length === 0 && scope.outerReferences.length === 0) {
      const rowTerm = createTerm(scope.context.createName(), name, buildOutputRowId);
      trace = { ...trace, terms: limitTerms(trace.terms, rowTerm) };
    }
    return { name: item.alias ?? "", trace: unnests.length > 0 ? markRepeated(trace, ["unnest"]) : trace };
  });
  const isUniqueKey = (names: string[]): boolean => {
    const keyItems = items.filter(({ alias = "" }) => names.includes(alias.toLowerCase()));
    return unnests.length === 0 && isKeyOfSelect(keyItems, groups, context);
  };
  const [onlySource] = grouping || scope.sources.length > 1 ? [] : scope.sources;
  const baseTable = onlySource?.relation.baseTable && {
    name: onlySource.relation.baseTable.name,
    traceRowCurrency: () => traceSourceCurrency(onlySource, scope),
  };
  return createRelation(select, scope.context, { columns, buildRowId: buildOutputRowId, isUniqueKey, baseTable });
}

/** Expands the stars of the select list, inlines references to aliases, and gives every item an alias. */
function normalizeSelectList(select: SyntaxNode, scope: Scope): SyntaxNode[] {
  const items = (select.select_list ?? []).flatMap((item) => expandStars(item, scope.sources));
  for (const item of items) {
    const alias = item.alias ?? getDefaultColumnName(item) ?? scope.context.createName();
    const hasOwnAlias = item.alias !== undefined;
    inlineAliases(item, scope).alias = alias;
    if (hasOwnAlias) scope.aliases.set(alias.toLowerCase(), item);
  }
  select.select_list = [...items];
  return items;
}

/**
 * Replaces each reference to a select list alias in `node` with the aliased expression, and each `#n` with its column.
 * A column takes precedence over an alias of the same name where `isColumnVisible` is true, and inside aggregates.
 */
function inlineAliases(
  node: SyntaxNode,
  scope: Scope,
  isColumnVisible?: (reference: SyntaxNode) => boolean,
): SyntaxNode {
  const [name = "", ...memberPath] = node.column_names ?? [];
  const aliased = memberPath.length === 0 ? scope.aliases.get(name.toLowerCase()) : undefined;
  if (node.class === "POSITIONAL_REFERENCE")
    replaceNode(node, copyWithAlias(getAllColumns(scope.sources)[(node.index ?? 1) - 1] ?? {}));
  else if (aliased) {
    if (!findColumn(scope.sources, node) || isColumnVisible?.(node) === false)
      replaceNode(node, copyWithAlias(aliased, node.alias));
  } else if (node.class !== "LAMBDA") {
    const isAggregate = node.class === "FUNCTION" && getAggregateKind(node);
    for (const child of getChildExpressions(node))
      inlineAliases(child, scope, isAggregate ? undefined : isColumnVisible);
  }
  return node;
}

/** Makes the grouping explicit, so that GROUP BY ALL does not include the hidden columns. Returns its expressions. */
function normalizeGroups(select: SyntaxNode, items: SyntaxNode[], scope: Scope): SyntaxNode[] {
  if (select.aggregate_handling !== "FORCE_AGGREGATES")
    return (select.group_expressions ?? []).map(
      (group) => findItemByPosition(group, items) ?? inlineAliases(group, scope),
    );
  const groups = items.filter(
    (item) =>
      isRowExpression(item) && findExpression(item, (node) => node.class === "COLUMN_REF" || node.class === "SUBQUERY"),
  );
  select.aggregate_handling = "STANDARD_HANDLING";
  select.group_expressions = groups.map((group) => buildConstant(items.indexOf(group) + 1));
  select.group_sets = groups.length > 0 ? [groups.map((_, index) => index)] : undefined;
  return groups;
}

/** Limits DISTINCT and ORDER BY ALL to the visible columns, and asserts that no sort key is a wrong total. */
function instrumentModifiers(
  select: SyntaxNode,
  items: SyntaxNode[],
  context: ExpressionContext,
  resolveAliases: (node: SyntaxNode) => SyntaxNode,
): void {
  const positions = items.map((_, index) => buildConstant(index + 1));
  for (const modifier of select.modifiers ?? []) {
    if (modifier.type === "DISTINCT_MODIFIER") modifier.distinct_on_targets ??= positions;
    if (!modifier.orders) continue;
    modifier.orders = modifier.orders.flatMap((order) =>
      order.expression.class === "STAR" ? positions.map((expression) => ({ ...order, expression })) : order,
    );
    const sortKeys = modifier.orders.map(({ expression }) => {
      const item =
        findItemByPosition(expression, items) ??
        items.find(({ alias }) => isSameName(alias, expression.column_names?.join(".")));
      return traceExpression(item ?? resolveAliases(expression), context);
    });
    const { buildViolation } = inheritFromOperands(sortKeys);
    if (!buildViolation) continue;
    // An assertion in ORDER BY could be optimized away. QUALIFY is evaluated for every row before LIMIT.
    const assertion = buildAssertion(
      select.qualify ? buildCase(select.qualify, buildViolation()) : buildViolation(),
      select.qualify ?? buildIsNotNull(ROW_NUMBER_NODE),
    );
    select.qualify = assertion;
  }
}

function findItemByPosition({ literal }: SyntaxNode, items: SyntaxNode[]): SyntaxNode | undefined {
  return literal?.kind === "INTEGER" ? items[Number(literal.text) - 1] : undefined;
}

/** Whether `keyItems` identify a row: they include all `groups`, or the key of a source that no join repeats. */
function isKeyOfSelect(keyItems: SyntaxNode[], groups: SyntaxNode[], { scope, grouping }: ExpressionContext): boolean {
  const keyColumns = keyItems
    .flatMap((item) => findColumn(scope.sources, item) ?? [])
    .filter(({ memberPath }) => memberPath.length === 0);
  if (grouping) {
    const isSelected = (group: SyntaxNode): boolean => {
      const resolved = findColumn(scope.sources, group);
      return (
        keyItems.includes(group) ||
        keyColumns.some(({ source, column }) => source === resolved?.source && column === resolved.column)
      );
    };
    return !grouping.hasSeveralSets && groups.every(isSelected);
  }
  return (
    scope.sources.length === 0 ||
    scope.sources.some(
      (source) =>
        source.repeatedBy.length === 0 &&
        source.relation.isUniqueKey(
          keyColumns.flatMap((key) => (key.source === source ? key.column.name.toLowerCase() : [])),
        ),
    )
  );
}
