/** Decides which views `sql.schema` lists, and describes their columns. */

import type { SqlQueryResult, SqlSchemaSummary, SqlViewSummary } from "../../core/sql-result.ts";
import { quoteSqlIdentifier } from "../../core/text/sql-quote.ts";
import { getIdentifier, removeComments, tokenizeSql } from "../../core/text/sql-tokenizer.ts";
import type { CallContext } from "../../core/tool.ts";
import type { SqlContext } from "../context.ts";
import { SQL_GUARD_NAMES } from "../guard-names.ts";
import { TableFetcher } from "../load/table-fetcher.ts";
import { ALLOWED_TABLE_FUNCTIONS } from "../parser/allowlist.ts";
import { findFromItems } from "../parser/from-items.ts";
import { findResultColumnNames } from "../parser/select-list.ts";
import { SqlProfileResolver } from "../profiles/profile-resolver.ts";
import { analyzeQuery } from "../query/analyze-query.ts";
import { runPreflight } from "../query/preflight.ts";
import { executeQuery } from "../query/run-query.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { SqlView } from "../views.ts";
import { UNKNOWN_SQL_TYPE } from "./columns.ts";
import { isRecoverableSampleError, loadSampleSnapshots } from "./sample.ts";

/**
 * Returns the views that read only `allowedSources`, directly and through other views. It needs no worker, as the caller
 * may be unverified. It only decides what is listed: a query that uses a view is authorized from its syntax tree.
 */
export function findUsableViews({ views, tableCatalog }: SqlContext, allowedSources: SqlTableSource[]): SqlView[] {
  const isUsableByView = new Map<SqlView, boolean>();

  function isSourceAllowed(source: SqlTableSource | undefined): boolean {
    return (
      source !== undefined &&
      allowedSources.includes(source) &&
      (!source.parent || isSourceAllowed(source.parent.source))
    );
  }

  function isTableUsable(name: string): boolean {
    // A table source takes precedence over a view of the same name.
    const view = tableCatalog.findSource(name) ? undefined : views.get(name);
    return view ? !view.isMacro && isViewUsable(view) : isSourceAllowed(tableCatalog.findTable(name)?.source);
  }

  function isViewUsable(view: SqlView): boolean {
    if (isUsableByView.has(view)) return isUsableByView.get(view) as boolean;
    // A circular definition finds this entry.
    isUsableByView.set(view, false);
    const hasUsableItems = findFromItems(view.selectStatement).every(({ name, kind }) => {
      const lowerCaseName = name.toLowerCase();
      if (kind === "call") return views.get(lowerCaseName)?.isMacro || ALLOWED_TABLE_FUNCTIONS.has(lowerCaseName);
      return kind === "cte" || isTableUsable(lowerCaseName);
    });
    const isUsable = hasUsableItems && findCalledMacros(view, views).every(isViewUsable);
    isUsableByView.set(view, isUsable);
    return isUsable;
  }

  return [...views.values()].filter(
    (view) => !view.isInternal && (view.isMacro || !tableCatalog.findSource(view.name)) && isViewUsable(view),
  );
}

function findCalledMacros({ selectStatement }: SqlView, views: SqlContext["views"]): SqlView[] {
  const tokens = removeComments(tokenizeSql(selectStatement));
  return tokens.flatMap((token, index) => {
    const view = tokens[index + 1]?.text === "(" ? views.get(getIdentifier(token)?.toLowerCase() ?? "") : undefined;
    return view?.isMacro ? view : [];
  });
}

/** Describes `view` from its text alone. */
export function summarizeView(view: SqlView): SqlViewSummary {
  const { signature, description, isMacro, isScalar, parameters, selectStatement } = view;
  // The header of a view can rename its first columns.
  const columnNames = findResultColumnNames(selectStatement)?.map(
    (name, index) => (isMacro ? undefined : parameters[index]?.name) ?? name,
  );
  return { name: signature, description, columnNames: isScalar ? undefined : columnNames };
}

/** Describes `view` with its SQL, and with the column types that it has over the first page of each of its tables. */
export async function describeView(
  sqlContext: SqlContext,
  view: SqlView,
  call: CallContext,
): Promise<SqlSchemaSummary> {
  const summary = { ...summarizeView(view), sql: view.selectStatement.replace(/\s*\n\s*/g, "\n") };
  const result: SqlSchemaSummary = { tables: [], views: [summary], examples: [], notes: [] };
  if (view.isScalar) return result;
  try {
    result.views = [{ ...summary, columnNames: undefined, columns: await bindViewColumns(sqlContext, view, call) }];
  } catch (error) {
    if (!isRecoverableSampleError(error)) throw error;
    result.notes.push(`The column types could not be determined. ${error.message}`);
  }
  return result;
}

/** Returns the type of each column of `view`. A macro is called with NULL for each parameter that has no default. */
async function bindViewColumns(
  sqlContext: SqlContext,
  view: SqlView,
  call: CallContext,
): Promise<Record<string, string>> {
  const requiredParameters = view.isMacro ? view.parameters.filter(({ hasDefault }) => !hasDefault) : [];
  const buildQuery = (argumentSql: string): string =>
    `FROM ${quoteSqlIdentifier(view.name)}${view.isMacro ? `(${requiredParameters.map(() => argumentSql)})` : ""} LIMIT 0`;
  const preflightPage = await runPreflight(sqlContext, buildQuery("NULL"), new Map(), call);
  const resolver = new SqlProfileResolver(sqlContext, call.caller);
  const analysis = await analyzeQuery(resolver, buildQuery("NULL"), () => false, call);
  const sources = analysis.tableReferences.map(({ table }) => table.source);
  const fetcher = new TableFetcher(sqlContext.apiClient, call, preflightPage);
  const snapshots = await loadSampleSnapshots(sqlContext, sources, fetcher);

  async function bindColumns(argumentSql: string): Promise<SqlQueryResult["columns"]> {
    // The query returns no rows, so no total can be wrong.
    const query = { sql: buildQuery(argumentSql), allow: [...SQL_GUARD_NAMES] };
    const { bytes } = await executeQuery(resolver, query, { ...analysis, sql: query.sql }, snapshots, call);
    return (JSON.parse(bytes.toString()) as SqlQueryResult).columns;
  }

  const columns = await bindColumns("NULL");
  // A column whose type changes with the type of an argument, such as `amount * rate`, has no type of its own.
  const otherColumns = requiredParameters.length > 0 ? await bindColumns("NULL::DOUBLE").catch(() => columns) : columns;
  return Object.fromEntries(
    columns.map(({ name, type }, index) => [
      name,
      type === otherColumns[index]?.type && type !== '"NULL"' && type !== "SQLNULL" ? type : UNKNOWN_SQL_TYPE,
    ]),
  );
}
