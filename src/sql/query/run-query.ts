import { CallError } from "../../core/errors.ts";
import { type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { isLikelyMisspelling } from "../../core/text/suggestions.ts";
import type { CallContext, ToolResult } from "../../core/tool.ts";
import { traceStage } from "../../core/trace-span.ts";
import type { SqlGuardName } from "../guard-names.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import { addProfileToError, type SqlProfileResolver } from "../profiles/profile-resolver.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { MissingColumnError } from "../worker-process.ts";
import type { SqlQueryJob } from "../worker-protocol.ts";
import { analyzeQuery, isSourceOfProfile, type SqlQueryAnalysis } from "./analyze-query.ts";
import { listDocumentTables, loadDocumentTable } from "./document-tables.ts";
import { formatQueryResult } from "./format-result.ts";
import { loadQueryTables } from "./load-query-tables.ts";
import { applyPushdown, createFetchPlans, finalizeFetchPlans } from "./planner.ts";
import { runPreflightWithinQuota } from "./preflight.ts";
import { buildTablePlans, getJobScope } from "./query-job-builder.ts";
import { planSubsets, type SubsetPlanningContext } from "./subset-planner.ts";
import { assertLimitReached, executeOnFewestRows } from "./subset-stages.ts";
import { assertArgumentsApply, groupArgumentsBySource, resolveArgumentEntries } from "./table-arguments.ts";

export interface SqlQueryArguments {
  sql: string;
  arguments?: Record<string, JsonObject>;
  fresh?: boolean;
  allow?: SqlGuardName[];
}

/** Implements `sql.query`: verifies the token, validates the query, authorizes and loads its tables, and executes it. */
export async function runSqlQueryTool(
  resolver: SqlProfileResolver,
  query: SqlQueryArguments,
  call: CallContext,
): Promise<ToolResult> {
  const argumentEntries = await resolveArgumentEntries(resolver, query.arguments ?? {});
  const argsBySource = groupArgumentsBySource(argumentEntries);
  // Only a verified caller has several profiles, so there is a selected one if the token is unverified.
  const selectedProfile = await resolver.getSelectedProfile();
  const preflightPage = await traceStage(
    call,
    "sql.preflight",
    async () =>
      selectedProfile &&
      runPreflightWithinQuota(selectedProfile.sqlContext, query.sql, argsBySource, {
        ...call,
        caller: selectedProfile.caller,
      }),
  );
  const analysis = await traceStage(call, "sql.analyze", () =>
    analyzeQuery(resolver, query.sql, (source) => argsBySource.has(source), call),
  );

  const references = analysis.tableReferences.map(({ table }) => table);
  const fetchPlans = planEachProfile(analysis, references, (tables, { apiClient, caller }) => {
    const plans = createFetchPlans(
      tables.map(({ source }) => source),
      argsBySource,
      caller,
    );
    finalizeFetchPlans(plans, analysis, apiClient, caller);
    return plans;
  });
  assertArgumentsApply(
    argumentEntries,
    fetchPlans.map(({ source }) => source),
    analysis,
  );
  const pushdownPlans = planEachProfile(analysis, fetchPlans, (plans, { apiClient, caller }) =>
    applyPushdown(plans, analysis, apiClient, caller),
  );
  const jobScope = getJobScope(analysis, resolver, call.caller);
  const loadRequest = { query, analysis, jobScope, call, requestCountsBySource: new Map<SqlTableSource, number>() };

  /** Executes the query. If its line items have no currency, loads the table of their documents, such as `orders`, and retries. */
  async function executeWithDocuments(loadedSnapshots: Map<TableFetchPlan, TableSnapshot>): Promise<ToolResult> {
    try {
      return await executeQuery(resolver, query, analysis, loadedSnapshots, call);
    } catch (error) {
      if (!(error instanceof MissingColumnError) || error.code !== "documentTableRequired") throw error;
      const documentSnapshots = await traceStage(call, "sql.load", () =>
        loadDocumentTable(error.missingName, loadRequest),
      );
      return executeWithDocuments(new Map([...loadedSnapshots, ...documentSnapshots]));
    }
  }

  return executeOnFewestRows(fetchPlans, pushdownPlans, analysis, {
    planSubsets: (allPlans, rowLimit) =>
      planEachProfile(analysis, allPlans, (plans, context) => planSubsets(plans, rowLimit, context)),
    loadSnapshots: (plans, isFirstAttempt) =>
      traceStage(call, "sql.load", () =>
        loadQueryTables(plans, isFirstAttempt ? { ...loadRequest, preflightPage } : loadRequest),
      ),
    execute: executeWithDocuments,
    canSucceedWithMoreRows: canSucceedWithoutPushdown,
  });
}

/** Calls `plan` once for each profile, with only that profile's `items`, so that no profile affects another's requests. */
function planEachProfile<Item extends { source: SqlTableSource }>(
  analysis: SqlQueryAnalysis,
  items: Item[],
  plan: (profileItems: Item[], context: SubsetPlanningContext) => TableFetchPlan[],
): TableFetchPlan[] {
  return analysis.profiles.flatMap((profile) => {
    const profileItems = items.filter(({ source }) => isSourceOfProfile(source, profile));
    try {
      return plan(profileItems, { analysis, apiClient: profile.sqlContext.apiClient, caller: profile.caller });
    } catch (error) {
      throw analysis.profiles.length > 1 ? addProfileToError(error, profile) : error;
    }
  });
}

/** Returns whether the rows or fields that pushdown excluded from `snapshots` could prevent `error`. */
function canSucceedWithoutPushdown(error: unknown, snapshots: Map<TableFetchPlan, TableSnapshot>): boolean {
  if (error instanceof MissingColumnError) return canExistInUnfetchedData(error.missingName, snapshots);
  const needsOtherRows =
    error instanceof CallError && /^(unfilteredRowsRequired|ambiguousDate|unknownEnumValue)$/.test(error.code);
  return needsOtherRows && hasPushdownFilters(snapshots);
}

function hasPushdownFilters(snapshots: Map<TableFetchPlan, TableSnapshot>): boolean {
  return [...snapshots].some(([fetchPlan, snapshot]) => isFilteredByPushdown(snapshot, fetchPlan));
}

/**
 * Returns whether `columnName`, which the spec does not declare, may exist in rows or fields that pushdown excluded.
 * Returns false for a likely typo of a declared field.
 */
function canExistInUnfetchedData(columnName: string, snapshots: Map<TableFetchPlan, TableSnapshot>): boolean {
  const reducedSources = [...snapshots]
    .filter(([fetchPlan, snapshot]) => snapshot.fields || isFilteredByPushdown(snapshot, fetchPlan))
    .map(([{ source }]) => source);
  const declaredFields = reducedSources.flatMap(({ rowSchema }) => [...(rowSchema.fields?.keys() ?? [])]);
  const isLikelyTypo = declaredFields.some((field) => isLikelyMisspelling(columnName, field));
  return reducedSources.length > 0 && !isLikelyTypo;
}

/** The snapshot decides, because it may have come from the cache or from a retry without the plan's pushdown. */
function isFilteredByPushdown(snapshot: TableSnapshot, { args, pushdownArgs }: TableFetchPlan): boolean {
  if (snapshot.subset) return true;
  return pushdownArgs !== undefined && stringifyLosslessJson(snapshot.args) !== stringifyLosslessJson(args);
}

export async function executeQuery(
  resolver: SqlProfileResolver,
  { allow }: SqlQueryArguments,
  analysis: SqlQueryAnalysis,
  snapshots: Map<TableFetchPlan, TableSnapshot>,
  call: CallContext,
): Promise<ToolResult> {
  const { apiClient, workerPool } = resolver.hostContext;
  const { limits } = apiClient.settings;
  const job: SqlQueryJob = {
    type: "query",
    ...getJobScope(analysis, resolver, call.caller),
    sql: analysis.sql,
    tablePlans: buildTablePlans(analysis, snapshots),
    hasPushdownFilters: hasPushdownFilters(snapshots),
    viewStatements: analysis.viewStatements,
    referencedNames: analysis.referencedNames,
    idJoins: analysis.idJoins,
    documentTables: listDocumentTables(analysis, snapshots),
    allowedGuards: allow,
    maxResultChars: limits.resultChars,
    exportFormat: call.rowSink?.format,
  };
  const totalRowCount = [...snapshots.values()].reduce((sum, { rowCount }) => sum + rowCount, 0);
  // MCP requires progress to increase, and the fetch has already reported up to `totalRowCount`.
  if (totalRowCount > 0) call.reportProgress?.(totalRowCount + 1, totalRowCount + 1, "Computing", "computing");
  const chunksBySnapshotId = new Map([...snapshots.values()].map(({ id, chunks }) => [id, chunks]));
  for (const { plan, chunks } of analysis.providedTables.values()) chunksBySnapshotId.set(plan.snapshotId, chunks);
  const output = await traceStage(call, "sql.execute", () =>
    workerPool.run(job.callerKey, job, { cancellation: call.cancellation, chunksBySnapshotId, rowSink: call.rowSink }),
  );
  assertLimitReached(output, analysis, snapshots);
  return formatQueryResult(output, snapshots, analysis, limits, apiClient.catalog.isToolIncluded("sql.export"));
}
