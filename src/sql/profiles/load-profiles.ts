/** Loads the tables of several profiles concurrently, as one step of a query. */
import { Cancellation } from "../../core/cancellation.ts";
import type { SqlLoadingResult } from "../../core/sql-result.ts";
import type { CallContext, ProgressCallback } from "../../core/tool.ts";
import { TablesLoadingError } from "../jobs/query-job.ts";
import type { SqlProfile } from "./profile-directory.ts";
import { addProfileToError } from "./profile-resolver.ts";

/**
 * Calls `load` for each of `profiles`, with a context that has that profile's caller. The first failure ends the other
 * waits, and is thrown with the name of its profile. If profiles are still loading, throws one error for all of them.
 */
export async function loadProfiles<Result>(
  profiles: SqlProfile[],
  call: CallContext,
  load: (profile: SqlProfile, profileCall: CallContext) => Promise<Result>,
): Promise<Result[]> {
  const cancellation = new Cancellation();
  const removeListener = call.cancellation.onCancel(() => cancellation.cancel());
  const createProgressCallback = createProgressMerger(profiles.length, call.reportProgress);
  const loadingResults: SqlLoadingResult[] = [];
  const failures: unknown[] = [];
  // Every wait must have ended before the call does, or its requests would miss the audit log.
  const results = await Promise.all(
    profiles.map(async (profile, index) => {
      try {
        const reportProgress = createProgressCallback?.(index);
        return [await load(profile, { ...call, caller: profile.caller, cancellation, reportProgress })];
      } catch (error) {
        if (error instanceof TablesLoadingError) {
          const { result } = error;
          loadingResults.push({
            ...result,
            tables: result.tables.map((table) => ({ profile: profile.name, ...table })),
          });
        } else {
          failures.push(addProfileToError(error, profile));
          cancellation.cancel();
        }
        return [];
      }
    }),
  );
  removeListener();
  if (failures.length > 0) throw failures[0];
  if (loadingResults.length > 0) throw mergeLoadingResults(loadingResults);
  return results.flat() as Result[];
}

/** Creates the error with the tables of all `results`, and the message of the slowest. */
function mergeLoadingResults(results: SqlLoadingResult[]): TablesLoadingError {
  const slowest = results.reduce((left, right) => (right.retryAfterSeconds > left.retryAfterSeconds ? right : left));
  return new TablesLoadingError({ ...slowest, tables: results.flatMap(({ tables }) => tables) });
}

/** Returns a factory of one callback for each load. They report their sums, because MCP requires progress to increase. */
function createProgressMerger(
  loadCount: number,
  reportProgress?: ProgressCallback,
): ((index: number) => ProgressCallback) | undefined {
  if (!reportProgress) return undefined;
  const counts = Array.from({ length: loadCount }, () => ({ completed: 0, total: Number.NaN }));
  return (index) => (completed, total, message, stage) => {
    counts[index] = { completed, total: total ?? Number.NaN };
    const sumCounts = (key: "completed" | "total"): number => counts.reduce((sum, count) => sum + count[key], 0);
    reportProgress(
      sumCounts("completed"),
      Number.isNaN(sumCounts("total")) ? undefined : sumCounts("total"),
      message,
      stage,
    );
  };
}
