/**
 * Rejects a query in which a sum or an average counts a row more than once (`fanOut`), or adds amounts in different
 * currencies (`mixedCurrencies`).
 *
 * 1. probe/ traces each value of the syntax tree to its rows and its currency, with views and macros inlined.
 * 2. Most totals are proven safe from keys, groupings and the statistics in tables/.
 * 3. For the others, a copy of the query with hidden columns runs on the loaded rows, and reports the first violation.
 */
import type { DuckDBConnection } from "@duckdb/node-api";
import { SQL_GUARD_NAMES, type SqlGuardName, UNLOADED_CURRENCY_PREFIX } from "../../../guard-names.ts";
import type { SqlQueryJob, SqlTablePlan } from "../../../worker-protocol.ts";
import { WorkerQueryError } from "../../errors.ts";
import type { MaterializedTable, MaterializedTablesByPlan } from "../../materialize-table.ts";
import { parseQuery } from "../../syntax/codec.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../syntax/syntax-node.ts";
import { visitNodes } from "../../syntax/traverse-nodes.ts";
import type { ColumnConversions } from "../../table-view.ts";
import { type AnalysisInput, findViolation, hasSeveralCurrencies } from "./find-violation.ts";
import { isTotal, isUnnest, TOTAL_FUNCTION_TEXT_PATTERN } from "./functions.ts";
import { createViolationError } from "./rejection.ts";
import { TableStatistics } from "./tables/table-statistics.ts";
import { parseViewDefinitions } from "./view-definitions.ts";

export interface AggregateGuardContext {
  /** A connection that has the query's views, and is in a read-only transaction. */
  connection: DuckDBConnection;
  job: SqlQueryJob;
  tablesByPlan: MaterializedTablesByPlan;
  conversions: ColumnConversions;
  /** Materializes a parent table that the query does not name. */
  loadParentTable(plan: SqlTablePlan): Promise<MaterializedTable>;
}

/** Throws if `sql`, the valid query of `job`, has a wrong total. */
export async function assertValidAggregates(
  sql: string,
  { connection, job, tablesByPlan, conversions, loadParentTable }: AggregateGuardContext,
): Promise<void> {
  const enabledGuards = SQL_GUARD_NAMES.filter((name) => !job.allowedGuards?.includes(name));
  const fullText = [sql, ...job.viewStatements].join("\n");
  if (enabledGuards.length === 0 || !TOTAL_FUNCTION_TEXT_PATTERN.test(fullText)) return;
  await checkQuery(job, sql, {
    connection,
    tables: [...tablesByPlan].map(([plan, table]) => ({ plan, table })),
    referencedNames: job.referencedNames,
    conversions,
    views: await parseViewDefinitions(connection, job.viewStatements),
    statistics: new TableStatistics(
      connection,
      loadParentTable,
      enabledGuards.includes("mixedCurrencies") ? (job.documentTables ?? []) : [],
    ),
    enabledGuards,
  });
}

async function checkQuery({ hasPushdownFilters }: SqlQueryJob, sql: string, input: AnalysisInput): Promise<void> {
  const query = await parseQuery(input.connection, sql);
  const trees = [query, ...input.views.values()];
  if (!containsNode(trees, isTotal)) return;
  try {
    const violation = await findViolation(query, input);
    if (hasPushdownFilters && violation?.values.some((code) => code.startsWith(UNLOADED_CURRENCY_PREFIX)))
      throw new WorkerQueryError("unfilteredRowsRequired", "A filter omitted rows that have the currency of a total.");
    if (violation) throw await createViolationError(query, violation, input);
  } catch (error) {
    if (!(error instanceof LineageAnalysisError)) throw error;
    const guards = await findGuardsAtRisk(trees, input);
    if (guards.length === 0) return;
    // If the probe failed because the query does, the query's own error is the useful one.
    await input.connection.run(sql);
    const risks = guards.map((name) => (name === "fanOut" ? "count a row twice" : "mix currencies")).join(" or ");
    throw new WorkerQueryError(
      "queryNotVerifiable",
      `The totals of this query could ${risks}, and cannot be verified because ${error.message}. Rewrite that part, or pass allow: ${JSON.stringify(guards)} if the totals are right.`,
    );
  }
}

/** Returns the guards that a query of unknown lineage could violate, given its constructs and the loaded rows. */
async function findGuardsAtRisk(trees: object[], input: AnalysisInput): Promise<SqlGuardName[]> {
  const canRepeatRows = (node: SyntaxNode): boolean =>
    node.type === "JOIN" ||
    node.class === "WINDOW" ||
    node.subquery_type === "SCALAR" ||
    Boolean(node.unpivot_names) ||
    isUnnest(node);
  const isAtRisk = {
    fanOut: containsNode(trees, canRepeatRows),
    mixedCurrencies: await hasSeveralCurrencies(input).catch(() => true),
  };
  return input.enabledGuards.filter((name) => isAtRisk[name]);
}

function containsNode(trees: object[], isMatch: (node: SyntaxNode) => boolean): boolean {
  let hasMatch = false;
  visitNodes(trees, (node) => {
    hasMatch ||= isMatch(node);
  });
  return hasMatch;
}
