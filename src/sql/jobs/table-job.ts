/** Runs the API requests for one table as a job that concurrent queries share. */
import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import { openCallerBlobs } from "../../storage/blobs/caller-blobs.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import { completeNestedLists } from "../load/nested-list-continuations.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import type { TableFetcher } from "../load/table-fetcher.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { runResumableLoad } from "./checkpoint/resumable-load.ts";
import { applyLoadLimits } from "./load-limits.ts";
import { getLoadPacer } from "./pacing/pacer.ts";
import type { LoadJobRegistry } from "./registry.ts";
import { describeRowSelection } from "./row-selection.ts";

export interface TableJobRequest {
  fetchPlan: TableFetchPlan;
  /** The fetcher of the query. The job's rows and requests are added to its counts. */
  fetcher: TableFetcher;
  /** Whatever else determines the result of the task, such as the id of a parent snapshot or of one to refresh. */
  variant?: unknown;
}

const WAIT_REPORT_INTERVAL_MS = 1000;

type TableTask = (jobFetcher: TableFetcher) => Promise<TableSnapshot>;

/**
 * Waits for the caller's job for the table in `request`, and starts it with `task` if there is none. `task` must send
 * its requests through `jobFetcher`, because the call of `request.fetcher` may end first.
 *
 * Queries that read different nested lists share the job for the rows, and then each completes its own lists.
 */
export async function joinTableJob(
  loadJobs: LoadJobRegistry,
  request: TableJobRequest,
  task: TableTask,
): Promise<TableSnapshot> {
  const { fetchPlan, fetcher, variant } = request;
  const rowsKey = [describeRowSelection(fetchPlan), fetcher.isFresh, variant];
  const nestedListsKey = describeNestedLists(fetchPlan);
  let hasStartedJob = false;
  let snapshot: TableSnapshot | undefined;
  try {
    snapshot = await joinJob(loadJobs, request, rowsKey, (jobFetcher) => {
      hasStartedJob = true;
      return task(jobFetcher).catch((error: unknown) => {
        if (jobFetcher.hasFetchedRows && error instanceof Error) nestedListErrors.add(error);
        throw error;
      });
    });
  } catch (error) {
    if (hasStartedJob || !nestedListErrors.has(error as Error)) throw error;
  }
  if (snapshot && hasStartedJob) return snapshot;
  const sharedSnapshot = snapshot;
  if (!sharedSnapshot?.continuationToolNames.every((name) => isToolAllowed(fetcher.call.caller, name)))
    return joinJob(loadJobs, request, [rowsKey, nestedListsKey], task);
  return joinJob(loadJobs, request, [sharedSnapshot.id, sharedSnapshot.revision, nestedListsKey], (jobFetcher) =>
    completeNestedLists(sharedSnapshot, fetchPlan, jobFetcher),
  );
}

/** The errors that occurred after a job had its rows. They may not apply to a query that reads other nested lists. */
const nestedListErrors = new WeakSet<Error>();

async function joinJob(
  loadJobs: LoadJobRegistry,
  { fetchPlan: { source }, fetcher }: TableJobRequest,
  key: unknown,
  task: TableTask,
): Promise<TableSnapshot> {
  const { apiClient, call } = fetcher;
  const { snapshot, rowCount } = await loadJobs.join(
    stringifyLosslessJson(["table", source.id, key]),
    call,
    async (context) => {
      applyLoadLimits(context, call, apiClient.settings);
      const blobStore = await loadJobs.openBlobStore();
      context.pacer = getLoadPacer(apiClient, context.caller, blobStore);
      const jobFetcher = fetcher.createJobFetcher(context);
      jobFetcher.runFullLoad = async (fetchPlan, load) =>
        runResumableLoad(
          fetchPlan,
          jobFetcher,
          await openCallerBlobs(blobStore, apiClient.settings, context.caller),
          load,
        );
      if (context.job) context.job.getProgress = () => jobFetcher.getProgress(source);
      const timer = setInterval(() => reportRateLimitWait(jobFetcher, source), WAIT_REPORT_INTERVAL_MS).unref();
      try {
        return { snapshot: await task(jobFetcher), rowCount: jobFetcher.ownRowCount };
      } finally {
        clearInterval(timer);
      }
    },
    { onRequest: (record) => fetcher.sourcesByRequest.set(record, source) },
  );
  fetcher.countCachedRows(source, rowCount);
  return snapshot;
}

/** Reports progress while the load of `source` waits for the API's rate limit, when no page arrives to do so. */
function reportRateLimitWait(jobFetcher: TableFetcher, source: SqlTableSource): void {
  const { pacer, reportProgress } = jobFetcher.call;
  const { rows, total, remainingMs = 0 } = jobFetcher.getProgress(source);
  if (!pacer?.isWaiting) return;
  const estimate = remainingMs > 0 ? `, about ${Math.ceil(remainingMs / 1000)} s left` : "";
  reportProgress?.(rows, total, `Reading ${source.name} (waiting for the API's rate limit${estimate})`);
}

function describeNestedLists({ nestedPaths, referencedColumns }: TableFetchPlan): unknown {
  return [nestedPaths, referencedColumns?.tables, [...(referencedColumns?.names ?? [])].sort()];
}
