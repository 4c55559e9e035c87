/** The relations that a query can name, and the resolution of column references to their traces. */

import {
  buildCall,
  buildCase,
  buildCoalesce,
  buildColumn,
  buildConstant,
  buildIsNotNull,
} from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import { isSameName } from "../../../syntax/traverse-nodes.ts";
import type { ViolationReporter } from "../violations.ts";
import { type CurrencyTrace, mapTrace, markRepeated, type NodeBuilder, type Trace, updateTrace } from "./trace.ts";

export interface RelationColumn {
  name: string;
  trace: Trace;
}

/** A table or a query result. Each of its builders returns unqualified references to its hidden columns. */
export interface Relation {
  columns: RelationColumn[];
  buildRowId: NodeBuilder;
  /** Set if each row is a row of one loaded table. `traceRowCurrency` returns the currency of that whole row. */
  baseTable?: { name: string; traceRowCurrency(): CurrencyTrace | undefined };
  /** Whether the columns with the lower-case `names` are proven to identify a row. */
  isUniqueKey(names: string[]): boolean;
}

/** A relation in a FROM clause. */
export interface Source {
  alias: string;
  /** The name of the table, view or CTE, for messages. */
  name: string;
  relation: Relation;
  /** The FROM items that may repeat the rows of this one. Empty if it is proven that none does. */
  repeatedBy: string[];
  /** The lower-case names that USING has merged into a column of an earlier source. */
  mergedNames: Set<string>;
  /** Whether a condition matches its rows to a currency, as for a table of exchange rates. */
  isJoinedOnCurrency?: boolean;
  /** Whether a condition matches its rows to a `_profile`, as for a table with one rate for each company. */
  isJoinedOnProfile?: boolean;
  /** The joined invoice, order or account that its rows refer to, whose currency applies if they have none. */
  document?: Source;
  /** Whether an outer join can yield a row in which its columns are NULL. */
  isNullable?: boolean;
}

/** The state that all parts of one probe query share. */
export interface TraceContext {
  reporter: ViolationReporter;
  /** Instruments `query` in place, and returns its result. `name` describes the result in messages. */
  traceQuery(query: SyntaxNode, scope: Scope, name: string): Relation;
  /** Returns the loaded table `name`, and the name under which the probe reads it. */
  findTable(name: string): { relation: Relation; probeName: string } | undefined;
  /** Returns a copy of the body of a view, or of a table macro with the arguments of `call`. */
  expandView(name: string, call?: SyntaxNode): SyntaxNode | undefined;
  /** Returns the columns of the view or table macro `name`, if it is a relation of a preset. */
  findRelationColumns(name: string): string[] | undefined;
  /** Returns a name that is unique in the probe query. */
  createName(): string;
}

export interface Scope {
  context: TraceContext;
  parent?: Scope;
  ctes: ReadonlyMap<string, Relation>;
  sources: Source[];
  /** The select list items that have an alias, by lower-case alias. */
  aliases: Map<string, SyntaxNode>;
  /** The references from this scope to columns of enclosing scopes. */
  outerReferences: SyntaxNode[];
  /** The constant that the WHERE clause requires of a column, by `valueKey`. */
  constantsByKey: Map<string, string>;
}

export interface ResolvedColumn {
  source: Source;
  column: RelationColumn;
  /** The names that follow the column's, which select members of a struct. */
  memberPath: string[];
}

/** Creates a scope inside `parent`. It sees the CTEs of `parent`, and has no sources yet. */
export function createScope(context: TraceContext, parent?: Scope): Scope {
  const ctes = parent?.ctes ?? new Map();
  return { context, parent, ctes, sources: [], aliases: new Map(), outerReferences: [], constantsByKey: new Map() };
}

/** Finds the column that `reference` names in `sources`. Returns `undefined` for any other expression. */
export function findColumn(sources: Source[], reference: SyntaxNode | undefined): ResolvedColumn | undefined {
  const [first, second, ...rest] = reference?.column_names ?? [];
  if (first === undefined) return undefined;
  for (const source of sources.filter(({ alias }) => isSameName(alias, first))) {
    const column = source.relation.columns.find(({ name }) => isSameName(name, second));
    if (column) return { source, column, memberPath: rest };
  }
  for (const source of sources) {
    const column = source.relation.columns.find(({ name }) => isSameName(name, first));
    if (column) return { source, column, memberPath: second === undefined ? [] : [second, ...rest] };
  }
  return undefined;
}

/** Returns the trace of a column of `source`, as an expression in `scope` sees it. */
export function bindTrace(columnTrace: Trace, source: Source, scope: Scope): Trace {
  const { document, repeatedBy, isJoinedOnCurrency, isJoinedOnProfile } = source;
  const qualifyKey = (key: string | undefined): string | undefined => key && `${source.alias}/${key}`;
  const trace = updateTrace(
    mapTrace(columnTrace, (reference) => qualifyReference(source, reference)),
    ({ terms, valueKey, currency, rate }) => {
      const key = qualifyKey(currency?.key);
      const code = scope.constantsByKey.get(key ?? "");
      return {
        terms: terms.map((term) => ({ ...term, key: `${source.alias}/${term.key}` })),
        valueKey: qualifyKey(valueKey),
        currency: currency && { ...currency, key, ...(code !== undefined && { codes: [code], isSelected: true }) },
        rate: rate === "candidate" && (isJoinedOnCurrency || isJoinedOnProfile) ? "byCurrency" : rate,
        ...(rate && isJoinedOnProfile && !isJoinedOnCurrency && { dependsOnProfile: true }),
      };
    },
  );
  const completeTrace = document ? updateTrace(trace, (part) => inheritCurrency(part, document, scope)) : trace;
  return repeatedBy.length > 0 ? markRepeated(completeTrace, repeatedBy) : completeTrace;
}

/** Gives an amount that has no currency the currency of `document`. A row that an outer join does not match keeps its own. */
function inheritCurrency(trace: Trace, document: Source, scope: Scope): Partial<Trace> {
  const {
    lacksCurrency,
    currency: referencedCurrency,
    terms: [term],
  } = trace;
  const currency = lacksCurrency ? traceSourceCurrency(document, scope) : undefined;
  if (!currency || !term) return {};
  const build = (): SyntaxNode => buildCase(buildIsNotNull(term.buildSumId()), currency.build());
  if (!document.isNullable || !referencedCurrency || currency.isSelected)
    return { lacksCurrency: false, currency: { ...currency, build } };
  const codes = [...new Set([...currency.codes, ...referencedCurrency.codes])];
  const buildWithFallback = (): SyntaxNode => buildCoalesce([build(), referencedCurrency.build()]);
  return { lacksCurrency: false, currency: { ...currency, codes, build: buildWithFallback, isKeyNullable: true } };
}

/** Returns the currency of a whole row of `source`, as an expression in `scope` sees it. */
export function traceSourceCurrency(source: Source, scope: Scope): CurrencyTrace | undefined {
  const currency = source.relation.baseTable?.traceRowCurrency();
  return bindTrace({ terms: [], currency }, { ...source, document: undefined }, scope).currency;
}

/** Returns the trace of `resolved`. A member that has no trace of its own has the trace of its struct. */
export function traceResolvedColumn({ source, column, memberPath }: ResolvedColumn, scope: Scope): Trace {
  return memberPath.reduce(traceMember, bindTrace(column.trace, source, scope));
}

export function traceMember(struct: Trace, name: string): Trace {
  return struct.getMember?.(name) ?? { ...struct, valueKey: undefined, getMember: undefined };
}

export function buildSourceRowId(source: Source): SyntaxNode {
  return qualifyReference(source, source.relation.buildRowId());
}

/** Builds a text that identifies a row of the FROM clause of `scope`, for given values of its outer references. */
export function buildScopeRowId({ sources, outerReferences }: Scope): SyntaxNode {
  return buildCompositeId([...sources.map(buildSourceRowId), ...outerReferences]);
}

/** Builds a text that is different for each combination of `parts`, and is never NULL. */
export function buildCompositeId(parts: SyntaxNode[]): SyntaxNode {
  return buildCall(
    "concat",
    buildConstant("("),
    ...parts.flatMap((part) => [part, buildConstant(",")]),
    buildConstant(")"),
  );
}

/** Qualifies the hidden columns in `reference`, which is one such column or a COALESCE of several. */
function qualifyReference(source: Source, reference: SyntaxNode): SyntaxNode {
  const { column_names, children } = reference;
  if (column_names) return buildColumn(source.alias, ...column_names);
  return { ...reference, children: children?.map((child) => qualifyReference(source, child)) };
}
