import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import type { CallContext } from "../../core/tool.ts";
import { loadTableSnapshots } from "../cache/load-tables.ts";
import type { SqlContext } from "../context.ts";
import { joinQueryJob } from "../jobs/query-job.ts";
import { describeRowSelection } from "../jobs/row-selection.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import { type SqlPreflightPage, TableFetcher } from "../load/table-fetcher.ts";
import { loadProfiles } from "../profiles/load-profiles.ts";
import type { SqlProfile } from "../profiles/profile-directory.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { SqlJobScope } from "../worker-protocol.ts";
import { isSourceOfProfile, type SqlQueryAnalysis } from "./analyze-query.ts";
import { TablePreloader } from "./preloader.ts";

export interface QueryLoadRequest {
  query: { sql: string; fresh?: boolean };
  analysis: SqlQueryAnalysis;
  jobScope: SqlJobScope;
  call: CallContext;
  preflightPage?: SqlPreflightPage;
  /** The requests of `call` so far. `loadQueryTables` adds to it. */
  requestCountsBySource: Map<SqlTableSource, number>;
}

/**
 * Loads the tables of `fetchPlans` in one job for each profile, which the same query joins when it is repeated. Throws
 * `tablesLoading` if that takes longer than `sql.waitSeconds`. In the result, `requestCount` counts only the requests of
 * `request.call`.
 */
export async function loadQueryTables(
  fetchPlans: TableFetchPlan[],
  request: QueryLoadRequest,
): Promise<Map<TableFetchPlan, TableSnapshot>> {
  const getPlans = (profile: SqlProfile): TableFetchPlan[] =>
    fetchPlans.filter(({ source }) => isSourceOfProfile(source, profile));
  const profiles = request.analysis.profiles.filter((profile) => getPlans(profile).length > 0);
  const startedLoads: Promise<unknown>[] = [];
  const results = await loadProfiles(profiles, request.call, (profile, call) =>
    loadProfileTables(profile.sqlContext, getPlans(profile), { ...request, call }, startedLoads),
  );
  return new Map(results.flatMap((snapshots) => [...snapshots]));
}

/** Loads the tables of one profile. If it starts a job, it adds the load of that job to `startedLoads`. */
async function loadProfileTables(
  sqlContext: SqlContext,
  fetchPlans: TableFetchPlan[],
  { query, analysis, jobScope, call, preflightPage, requestCountsBySource }: QueryLoadRequest,
  startedLoads: Promise<unknown>[],
): Promise<Map<TableFetchPlan, TableSnapshot>> {
  const { apiClient, loadJobs } = sqlContext;
  const isFresh = query.fresh === true;
  const selections = fetchPlans.map((fetchPlan) => [fetchPlan.source.id, describeRowSelection(fetchPlan)]);
  const key = stringifyLosslessJson([query.sql, isFresh, selections]);
  const jobRequest = { key, call, settings: apiClient.settings };
  const { snapshots, sourcesByRequest } = await joinQueryJob(loadJobs, jobRequest, async (context) => {
    const preloader = new TablePreloader(sqlContext, analysis, jobScope, context);
    const fetcher = new TableFetcher(apiClient, context, preflightPage, preloader.preloadSnapshot);
    fetcher.isFresh = isFresh;
    const load = loadTableSnapshots(fetchPlans, fetcher, sqlContext);
    startedLoads.push(load);
    const snapshots = await load;
    // The jobs of a query end together. A repeated call would otherwise restart those that had finished.
    await Promise.allSettled(startedLoads);
    await preloader.pendingJob;
    return { snapshots, sourcesByRequest: fetcher.sourcesByRequest };
  });
  for (const record of call.requests) {
    const source = sourcesByRequest.get(record);
    if (source) requestCountsBySource.set(source, (requestCountsBySource.get(source) ?? 0) + 1);
  }
  return new Map(
    [...snapshots].map(([fetchPlan, snapshot]) => [
      fetchPlan,
      { ...snapshot, requestCount: requestCountsBySource.get(fetchPlan.source) ?? 0 },
    ]),
  );
}
