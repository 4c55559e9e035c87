/** Finds the columns that a corrected query needs, in the scope of the aggregate that was rejected. */
import { getUnionName, PROFILE_COLUMN } from "../../../../parser/qualified-names.ts";
import {
  buildAnd,
  buildColumn,
  buildComparison,
  buildScalarSubquery,
  buildSelect,
} from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import { findExpression, getOperands, isSameName } from "../../../syntax/traverse-nodes.ts";
import { bindTrace, findColumn, type Scope, type Source } from "./scope.ts";
import type { CurrencyOrigin, CurrencyTrace } from "./trace.ts";

/** Returns the key columns of the one source that the argument of `call` reads, if it has a proven key. */
export function findRowKey(call: SyntaxNode, scope: Scope): SyntaxNode[] | undefined {
  const [source, ...otherSources] = findArgumentSources(call, scope);
  if (!source || otherSources.length > 0) return undefined;
  const { columns, isUniqueKey } = source.relation;
  let names = columns.map(({ name }) => name);
  const isKey = (candidates: string[]): boolean => isUniqueKey(candidates.map((name) => name.toLowerCase()));
  if (!isKey(names)) return undefined;
  for (const name of [...names].reverse()) {
    const remainingNames = names.filter((other) => other !== name);
    if (remainingNames.length > 0 && isKey(remainingNames)) names = remainingNames;
  }
  return names.map((name) => buildColumn(source.alias, name));
}

/** Returns an expression for the `currency` of the argument of `call`, which the query could group by. */
export function findCurrencyExpression(
  call: SyntaxNode,
  currency: CurrencyTrace,
  scope: Scope,
): SyntaxNode | undefined {
  const { tableName, ancestors, currencyPath } = currency.origin;
  // With ancestors, the key is a reference such as `_parent`. It determines the currency, but has a group for each document.
  for (const source of ancestors.length === 0 ? scope.sources : []) {
    const qualifier = scope.sources.length > 1 ? [source.alias] : [];
    for (const { name, trace } of source.relation.columns) {
      if (currency.key && bindTrace(trace, source, scope).valueKey === currency.key)
        return buildColumn(...qualifier, name);
    }
  }
  const [source] = findArgumentSources(call, scope);
  if (currencyPath.length === 0) {
    const hasProfileColumn = source?.relation.columns.some(({ name }) => name === PROFILE_COLUMN);
    return source && hasProfileColumn ? buildColumn(source.alias, PROFILE_COLUMN) : undefined;
  }
  const owner = scope.sources.find(({ name }) => isSameName(name, ancestors.at(-1)?.tableName ?? tableName));
  if (owner) return buildColumn(owner.alias, ...currencyPath);
  if (!source) return undefined;
  if (isSameName(source.name, tableName)) return buildCurrencyLookup(source.alias, currency.origin);
  const candidates = source.relation.columns.filter(
    ({ name, trace }) => trace.dependsOnCurrency && !trace.currency && name !== PROFILE_COLUMN,
  );
  const column = candidates.find(({ name }) => isSameName(name, currencyPath.at(-1))) ?? candidates[0];
  return column && buildColumn(source.alias, column.name);
}

/**
 * Builds an expression for the currency of a row of `origin.tableName`, which the query calls `alias`. If `isUnion`,
 * the row is from an `all_profiles` table, and its parent is the one in the same profile.
 */
export function buildCurrencyLookup(alias: string, origin: CurrencyOrigin, isUnion = false): SyntaxNode {
  const { ancestors, currencyPath } = origin;
  const [parent, ...remainingAncestors] = ancestors;
  if (!parent) return buildColumn(alias, ...currencyPath);
  const parentAlias = `parent_${ancestors.length}`;
  const parentOrigin = { ...parent, amountPath: [], ancestors: remainingAncestors, currencyPath };
  const buildMatch = (parentName: string, path: string[]): SyntaxNode =>
    buildComparison(buildColumn(parentAlias, parentName), "EQUAL", buildColumn(alias, ...path));
  const tableName = isUnion ? getUnionName(parent.tableName) : parent.tableName;
  return buildScalarSubquery({
    ...buildSelect([buildCurrencyLookup(parentAlias, parentOrigin, isUnion)], {
      type: "BASE_TABLE",
      table_name: tableName,
      alias: parentAlias,
    }),
    where_clause: buildAnd([
      buildMatch(parent.keyName, parent.referencePath ?? ["_parent"]),
      ...(isUnion ? [buildMatch(PROFILE_COLUMN, [PROFILE_COLUMN])] : []),
    ]),
  });
}

function findArgumentSources(call: SyntaxNode, scope: Scope): Source[] {
  const [argument = {}] = getOperands(call);
  return scope.sources.filter((source) =>
    findExpression(argument, (node) => findColumn(scope.sources, node)?.source === source),
  );
}
