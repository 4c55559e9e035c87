/** Runs the loading of a query's tables as a job that outlives the call, and builds the "loading" result. */
import { CallError } from "../../core/errors.ts";
import type { SqlLoadingResult } from "../../core/sql-result.ts";
import type { CallContext } from "../../core/tool.ts";
import type { Settings } from "../../settings/settings.ts";
import type { TableLoadProgress } from "../load/table-fetcher.ts";
import { applyLoadLimits } from "./load-limits.ts";
import type { LoadJobRegistry } from "./registry.ts";

export interface QueryJobRequest {
  /** Equal for two calls only if they load the same tables in the same way. */
  key: string;
  call: CallContext;
  settings: Settings;
}

const DEFAULT_WAIT_SECONDS = 45;
/** A repeated call waits for the load too, so a longer pause between calls would gain nothing. */
const MAX_RETRY_AFTER_SECONDS = 30;
const UNKNOWN_ESTIMATE_RETRY_AFTER_SECONDS = 5;

/**
 * Waits for the caller's job under `key`, and starts it with `loadTables` if there is none. Throws `tablesLoading`
 * after `sql.waitSeconds`, unless `call.shouldAwaitLoads` is set. The job then continues, as it does on cancellation.
 */
export function joinQueryJob<Result>(
  loadJobs: LoadJobRegistry,
  { key, call, settings }: QueryJobRequest,
  loadTables: (context: CallContext) => Promise<Result>,
): Promise<Result> {
  return loadJobs.join(
    `query\n${key}`,
    call,
    (context) => {
      applyLoadLimits(context, call, settings);
      return loadTables(context);
    },
    {
      shouldOutliveWaiters: true,
      timeout: call.shouldAwaitLoads
        ? undefined
        : {
            at: getWaitDeadline(call, settings),
            createError: (job) =>
              createLoadingError([...job.dependencies].flatMap((tableJob) => tableJob.getProgress?.() ?? [])),
          },
    },
  );
}

/** Returns the `performance.now()` time at which `call` answers "loading". */
export function getWaitDeadline({ startedAt = performance.now() }: CallContext, { sql }: Settings): number {
  return startedAt + (sql.waitSeconds ?? DEFAULT_WAIT_SECONDS) * 1000;
}

/** Ends a call whose tables are still loading. Its message is the JSON of `result`. */
export class TablesLoadingError extends CallError {
  constructor(readonly result: SqlLoadingResult) {
    super("tablesLoading", JSON.stringify(result), { retryAfterSeconds: result.retryAfterSeconds });
  }
}

/** Creates the error that reports `jobProgress`, which has one entry for each job. */
export function createLoadingError(jobProgress: TableLoadProgress[]): CallError {
  const progressByTable = new Map<string, TableLoadProgress>();
  for (const progress of jobProgress)
    if (progress.rows >= (progressByTable.get(progress.table)?.rows ?? 0))
      progressByTable.set(progress.table, progress);
  const tables = [...progressByTable.values()].map(({ table, rows, total }) => ({ table, rows, total }));
  const remainingMs = jobProgress.at(-1)?.remainingMs;
  const remainingSeconds = remainingMs === undefined ? undefined : Math.max(1, Math.ceil(remainingMs / 1000));
  const retryAfterSeconds = Math.min(remainingSeconds ?? UNKNOWN_ESTIMATE_RETRY_AFTER_SECONDS, MAX_RETRY_AFTER_SECONDS);
  const estimate = remainingSeconds === undefined ? "" : `, for about ${formatDuration(remainingSeconds)} more`;
  const result: SqlLoadingResult = {
    status: "loading",
    message: `The query's tables are still loading from the API${estimate}. Repeat this call with the same arguments to join the load and get the result.`,
    retryAfterSeconds,
    tables,
  };
  return new TablesLoadingError(result);
}

function formatDuration(seconds: number): string {
  return seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} minutes`;
}
