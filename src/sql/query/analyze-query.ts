/** Parses and validates a query, and resolves its references, through any views, to the tables of profiles. */
import { CallError } from "../../core/errors.ts";
import type { CallContext } from "../../core/tool.ts";
import type { SqlAstNode } from "../parser/ast.ts";
import { findIdJoins } from "../parser/id-comparisons.ts";
import { findStreamingLimit, type SqlLimitClause } from "../parser/limit-clause.ts";
import { getNamePrefix, splitQualifiedName } from "../parser/qualified-names.ts";
import type { SqlStatementInfo, SqlTableReference } from "../parser/validate-statement.ts";
import type { SqlProfile } from "../profiles/profile-directory.ts";
import { addProfileToError, type SqlProfileResolver } from "../profiles/profile-resolver.ts";
import { buildUnionStatement, findView, selectUnionMembers } from "../profiles/union-members.ts";
import type { SqlTable, SqlTableSource } from "../tables/table-catalog.ts";
import type { ProvidedTable } from "../tables/table-provider.ts";
import { assertViewNotOmitted } from "../view-catalog.ts";
import { renameView, type SqlView } from "../views.ts";
import type { SqlIdJoin, SqlReferencedNames } from "../worker-protocol.ts";
import { createUnknownSchemaError, createUnknownTableError } from "./name-errors.ts";
import { type NameScope, parseStatement, parseView } from "./parse-statement.ts";

export interface ResolvedTableReference extends SqlTableReference {
  table: SqlTable;
  profile: SqlProfile;
  /** Precedes the table's name in the worker. It is "" unless the query reaches the table by a qualified name. */
  prefix: string;
  /** The reference is in the query text, and not in a view. */
  isDirect: boolean;
  /** `node` is an `all_profiles` table, so it also stands for the rows of other profiles. */
  isUnionMember?: boolean;
}

export interface SqlQueryAnalysis {
  /** The query that a worker runs. It has flat names: `north.invoices` is one quoted identifier. */
  sql: string;
  /** The root node of the query. */
  statement: SqlAstNode;
  tableReferences: ResolvedTableReference[];
  /** The profiles that have a table in `tableReferences`. */
  profiles: SqlProfile[];
  /** The tables of `SqlContext.tableProviders`, by flat name. */
  providedTables: Map<string, ProvidedTable & { selectsAllColumns: boolean }>;
  /** The CREATE statements of the views and macros that the query uses, each after its dependencies. */
  viewStatements: string[];
  /** For each `all_profiles` name in the query, the profiles that have no such table. */
  omittedProfilesByUnion: Map<string, string[]>;
  referencedNames: SqlReferencedNames;
  idJoins: SqlIdJoin[];
  /** Set if the first rows of the query's only table can determine its result. */
  limit?: SqlLimitClause;
}

/** A name in a statement. A macro call has no `reference`. */
interface NameUse {
  name: string;
  reference?: SqlTableReference;
  /** The flat names of the views through which the query reaches it. */
  enclosingViews: string[];
  isUnionMember?: boolean;
}

/**
 * Analyzes `sql` with a worker's parser. `hasArguments` returns whether the call has arguments for a source.
 * It does not authorize the tables of profiles: `createFetchPlans` does.
 */
export async function analyzeQuery(
  resolver: SqlProfileResolver,
  sql: string,
  hasArguments: (source: SqlTableSource) => boolean,
  call: CallContext,
): Promise<SqlQueryAnalysis> {
  const tableReferences: ResolvedTableReference[] = [];
  const providedTables: SqlQueryAnalysis["providedTables"] = new Map();
  const statementsByViewName = new Map<string, string>();
  const omittedProfilesByUnion = new Map<string, string[]>();
  const referencedNames: SqlReferencedNames = { names: new Set(), leafNames: new Set() };
  const expressionsByAlias: SqlStatementInfo["expressionsByAlias"] = new Map();

  /** Resolves the names of one statement, and those of each view that it uses. */
  async function resolveStatement(info: SqlStatementInfo, scope: NameScope, enclosingViews: string[]): Promise<void> {
    for (const name of info.names) referencedNames.names.add(name);
    for (const name of info.leafNames) referencedNames.leafNames.add(name);
    for (const [alias, expressions] of info.expressionsByAlias)
      expressionsByAlias.set(alias, [...(expressionsByAlias.get(alias) ?? []), ...expressions]);
    for (const reference of info.tableReferences)
      await resolveName({ name: reference.name, reference, enclosingViews }, scope);
    for (const { name } of info.macroCalls) await resolveName({ name, enclosingViews }, scope);
  }

  async function resolveName(use: NameUse, scope: NameScope): Promise<void> {
    const { name, reference, enclosingViews } = use;
    const qualified = await resolver.resolveQualifiedName(name);
    if (qualified?.isUnion) return resolveUnion(use, qualified.localName, qualified.profiles);
    if (qualified) return resolveInProfile({ ...use, name: qualified.localName }, qualified.profiles[0] as SqlProfile);
    const [schemaName, localName] = splitQualifiedName(name);
    const provider = resolver.hostContext.tableProviders.get(schemaName);
    if (provider && reference) {
      const previous = providedTables.get(name);
      const table = previous ?? (await provider.loadTable(localName, call));
      providedTables.set(name, {
        ...table,
        selectsAllColumns: previous?.selectsAllColumns || reference.selectsAllColumns,
      });
      return;
    }
    // The name of a child table can contain a dot.
    if (schemaName && !(reference && !scope.prefix && scope.profile?.sqlContext.tableCatalog.findTable(name)))
      throw createUnknownSchemaError(name, resolver, enclosingViews.at(-1));
    if (!scope.profile) throw resolver.createProfileRequiredError(name);
    return resolveInProfile(use, scope.profile, "");
  }

  async function resolveUnion(use: NameUse, localName: string, profiles: SqlProfile[]): Promise<void> {
    const members = selectUnionMembers(profiles, localName);
    if (members.length === 0) throw createUnknownTableError(localName, profiles, use.name);
    const statement = buildUnionStatement(localName, members);
    for (const member of members) await resolveInProfile({ ...use, name: localName, isUnionMember: true }, member);
    statementsByViewName.set(use.name, statement);
    const omittedNames = profiles.flatMap((profile) => (members.includes(profile) ? [] : (profile.name ?? [])));
    omittedProfilesByUnion.set(use.name, omittedNames);
  }

  async function resolveInProfile(
    use: NameUse,
    profile: SqlProfile,
    prefix = getNamePrefix(profile.name),
  ): Promise<void> {
    const { name, reference, enclosingViews, isUnionMember } = use;
    const { views, tableCatalog } = profile.sqlContext;
    resolver.useProfile(profile);
    try {
      const view = reference && tableCatalog.findSource(name) ? undefined : views.get(name);
      if (reference && view?.isMacro)
        throw new CallError("invalidViewCall", `${view.name} takes arguments: write ${view.signature}.`);
      if (!reference && !view?.isMacro && (findView(profile.sqlContext, name) || tableCatalog.findSource(name)))
        throw new CallError("invalidViewCall", `${name} takes no arguments: write it without parentheses.`);
      if (view) return await resolveView(view, { profile, prefix }, enclosingViews);
      if (!reference || !tableCatalog.findSource(name)) assertViewNotOmitted(name, profile.sqlContext);
      const tableName = reference?.node.table_name?.slice(-name.length) ?? name;
      const table = reference && tableCatalog.findTable(tableName, hasArguments);
      if (!table) throw createUnknownTableError(tableName, [profile]);
      tableReferences.push({
        ...reference,
        table,
        profile,
        prefix,
        isDirect: enclosingViews.length === 0,
        isUnionMember,
      });
    } catch (error) {
      throw prefix ? addProfileToError(error, profile) : error;
    }
  }

  async function resolveView(view: SqlView, scope: Required<NameScope>, enclosingViews: string[]): Promise<void> {
    const flatName = scope.prefix + view.name;
    if (enclosingViews.includes(flatName))
      throw new CallError("invalidViewCall", `The view ${view.name} has a circular definition.`);
    if (statementsByViewName.has(flatName)) return;
    const parsed = await parseView(view, scope, resolver, call);
    await resolveStatement(parsed.info, scope, [...enclosingViews, flatName]);
    statementsByViewName.set(flatName, renameView(view, flatName, parsed.sql));
  }

  for (const provider of resolver.hostContext.tableProviders.values()) provider.prefetchTables?.(sql, call);
  const scope = { profile: await resolver.getSelectedProfile(), prefix: "" };
  const query = await parseStatement(sql, scope, resolver, call);
  const { statement } = query;
  await resolveStatement(query.info, scope, []);
  const getTableNames = ({ node }: SqlTableReference): string[] =>
    tableReferences.filter((reference) => reference.node === node).map(getFlatTableName);
  const isSingleTable =
    tableReferences.length === 1 && providedTables.size === 0 && tableReferences[0]?.node === statement.from_table;
  return {
    sql: query.sql,
    statement,
    tableReferences,
    profiles: [...new Set(tableReferences.map(({ profile }) => profile))],
    providedTables,
    viewStatements: [...statementsByViewName.values()],
    omittedProfilesByUnion,
    referencedNames,
    idJoins: findIdJoins({ ...query.info, expressionsByAlias }, getTableNames),
    limit: isSingleTable ? findStreamingLimit(statement) : undefined,
  };
}

/** Returns the name that the table of `reference` has in a worker. */
export function getFlatTableName({ prefix, table }: ResolvedTableReference): string {
  return prefix + table.name;
}

/** Returns whether the query may read any column of `table`, for example through `*`. */
export function isEveryColumnSelected({ name, source }: SqlTable, { tableReferences }: SqlQueryAnalysis): boolean {
  return tableReferences.some(
    ({ table, selectsAllColumns }) =>
      selectsAllColumns && table.source === source && table.name.toLowerCase() === name.toLowerCase(),
  );
}

/** Returns whether `source` is a list of `profile`. */
export function isSourceOfProfile(source: SqlTableSource, { sqlContext }: SqlProfile): boolean {
  return sqlContext.tableCatalog.findSource(source.name) === source;
}
