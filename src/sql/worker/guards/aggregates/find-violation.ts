/** Finds a wrong total in a query: statically where that is possible, and otherwise by running a probe query. */

import type { DuckDBConnection } from "@duckdb/node-api";
import { getErrorMessage } from "../../../../core/errors.ts";
import type { SqlGuardName } from "../../../guard-names.ts";
import { getCurrencyQualifiers } from "../../../tables/money-names.ts";
import type { SqlReferencedNames } from "../../../worker-protocol.ts";
import { findPeerPlans } from "../../profiles/peer-tables.ts";
import { buildCall, buildDerivedTable, buildSelect, NULL_NODE } from "../../syntax/build-nodes.ts";
import { formatQuery } from "../../syntax/codec.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../syntax/syntax-node.ts";
import { findExpression, getFunctionName, getOperands, isSameName, visitNodes } from "../../syntax/traverse-nodes.ts";
import type { ColumnConversions } from "../../table-view.ts";
import { traceQuery } from "./probe/query.ts";
import { createScope, type TraceContext } from "./probe/scope.ts";
import { inheritFromOperands } from "./probe/trace.ts";
import { LOCAL_CURRENCY_PREFIX } from "./tables/currency-source.ts";
import { ProbeTable } from "./tables/probe-table.ts";
import type { LoadedTable, TableStatistics } from "./tables/table-statistics.ts";
import { restartTransaction } from "./tables/table-statistics.ts";
import { expandView, normalizeCalls, type ViewDefinitions } from "./view-definitions.ts";
import { type Violation, ViolationReporter } from "./violations.ts";

/** What the analysis of one query needs, apart from the query. */
export interface AnalysisInput {
  /** A connection that has the query's views, and is in a read-only transaction. */
  connection: DuckDBConnection;
  tables: LoadedTable[];
  referencedNames: SqlReferencedNames;
  conversions: ColumnConversions;
  views: ViewDefinitions;
  statistics: TableStatistics;
  enabledGuards: SqlGuardName[];
}

interface Probe {
  query: SyntaxNode;
  tables: ProbeTable[];
  reporter: ViolationReporter;
}

export const MISSING_CURRENCY_CODE = "no currency";
/** Starts the names of hidden columns and tables. */
const HIDDEN_NAME_PREFIX = "vitrine:";

/** Returns a violation in `query`, if it has one. Throws an `LineageAnalysisError` if that cannot be decided. */
export async function findViolation(query: SyntaxNode, input: AnalysisInput): Promise<Violation | undefined> {
  let probe = buildProbe(query, input, false);
  while (await input.statistics.loadMissingStatistics()) probe = buildProbe(query, input, false);
  const violation = await runProbe(probe, input);
  return violation ?? (probe.reporter.hasSkippedIdLists ? runProbe(buildProbe(query, input, true), input) : undefined);
}

/** Whether the money columns that the query names can have several currencies between them. */
export async function hasSeveralCurrencies(input: AnalysisInput): Promise<boolean> {
  let codes: string[];
  do {
    const columns = createProbeTables(input, MISSING_CURRENCY_CODE).flatMap(({ relation }) => relation.columns);
    const members = columns.flatMap(({ trace }) =>
      [...input.referencedNames.names].map((name) => trace.getMember?.(name)),
    );
    codes = [...columns.map(({ trace }) => trace), ...members].flatMap((trace) => trace?.currency?.codes ?? []);
  } while (await input.statistics.loadMissingStatistics());
  return new Set(codes).size > 1;
}

/** Returns an instrumented copy of `original`, whose one result value is a report of a violation, or NULL. */
function buildProbe(original: SyntaxNode, input: AnalysisInput, comparesIdLists: boolean): Probe {
  const query = structuredClone(original);
  normalizeCalls(query, input.views);
  const tables = createProbeTables(
    input,
    findDefaultCurrency([query, ...input.views.values()]) ?? MISSING_CURRENCY_CODE,
  );
  const reporter = new ViolationReporter(input.enabledGuards, comparesIdLists);
  let nameCount = 0;
  const context: TraceContext = {
    reporter,
    traceQuery,
    findTable: (name) => tables.find(({ loadedTable }) => isSameName(loadedTable.plan.name, name)),
    expandView: (name, call) => expandView(input.views, name, call),
    findRelationColumns: (name) => input.views.get(name.toLowerCase())?.relationColumns,
    createName: () => `${HIDDEN_NAME_PREFIX}${nameCount++}`,
  };
  const { columns } = traceQuery(query, createScope(context), "the query");
  const report = inheritFromOperands(columns.map(({ trace }) => trace)).buildViolation?.() ?? NULL_NODE;
  return { query: buildSelect([buildCall("min", report)], buildDerivedTable(query)), tables, reporter };
}

function createProbeTables({ tables, referencedNames, statistics }: AnalysisInput, missingCode: string): ProbeTable[] {
  const plans = tables.map(({ plan }) => plan);
  return tables.map((table, index) => {
    const profile = findPeerPlans(table.plan, plans).length > 0 ? table.plan.profile : undefined;
    const isLocal = profile !== undefined && missingCode === MISSING_CURRENCY_CODE;
    const lookup = { statistics, profile, missingCode: isLocal ? LOCAL_CURRENCY_PREFIX + profile : missingCode };
    return new ProbeTable(table, `${HIDDEN_NAME_PREFIX}table${index}`, referencedNames, lookup);
  });
}

async function runProbe(
  { query, tables, reporter }: Probe,
  { connection, conversions }: AnalysisInput,
): Promise<Violation | undefined> {
  if (!reporter.hasChecks) return undefined;
  const withClause =
    tables.length > 0 ? `WITH ${tables.map((table) => table.buildCteSql(conversions)).join(", ")} ` : "";
  try {
    const result = await connection.runAndReadAll(withClause + (await formatQuery(connection, query)));
    return reporter.parseReport(String(result.getRows()[0]?.[0]));
  } catch (error) {
    const message = getErrorMessage(error);
    if (/^(FATAL|INTERNAL|Out of Memory)/.test(message)) throw error;
    await restartTransaction(connection);
    const violation = reporter.parseReport(message.split("\n")[0] ?? "");
    if (violation) return violation;
    throw new LineageAnalysisError(`its probe query failed (${message.split("\n")[0]})`);
  }
}

/** Returns the code that `trees` give to rows without a currency, as in `coalesce(currency, 'EUR')`. */
function findDefaultCurrency(trees: object[]): string | undefined {
  let code: string | undefined;
  visitNodes(trees, (node) => {
    if (node.type !== "OPERATOR_COALESCE" && getFunctionName(node) !== "ifnull") return;
    const [first = {}, ...others] = getOperands(node);
    const isCurrency = findExpression(first, ({ column_names }) => Boolean(column_names?.some(getCurrencyQualifiers)));
    if (isCurrency && /^[a-z]{3}$/i.test(others.at(-1)?.literal?.text ?? ""))
      code = others.at(-1)?.literal?.text?.toUpperCase();
  });
  return code;
}
