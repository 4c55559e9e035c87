/** Shows with a few requests that a stored table may be used again: by a refresh, or else by the sample check. */
import { CallError } from "../../core/errors.ts";
import { createIncompleteTableError } from "../load/fetch-plan.ts";
import { checkListsUnchanged, checkSubCollectionUnchanged } from "./check-unchanged.ts";
import {
  canDetectRemovals,
  isRefreshApplicable,
  type RefreshResult,
  refreshTable,
  usesSingleSample,
} from "./refresh-table.ts";
import { RowIndex } from "./row-index.ts";
import {
  isRequestRejection,
  type RevalidationContext,
  type RoundRobinPosition,
  readFirstPages,
} from "./sample-pages.ts";
import type { SyncPlan } from "./sync-plan.ts";
import { hasClockMovedBack, measureReadClock, type ReadClock } from "./watermark.ts";

export interface RevalidationRequest extends RevalidationContext {
  /** Absent if the table must not be refreshed. */
  syncPlan?: SyncPlan;
  /** A table that cannot be refreshed may be reused if the sample check shows no change. */
  canUseSampleCheck: boolean;
  clock: ReadClock;
  samplePosition?: RoundRobinPosition;
}

export interface Revalidation extends RefreshResult {
  /** Set after a refresh, which shows that the rows are current. The sample check does not. */
  refresh?: { startedAt: number; clock: ReadClock };
}

const MAX_REFRESH_ATTEMPTS = 3;

/**
 * Revalidates the table of `request`. Returns `undefined` if it must be loaded again, and `unreliable` if, in
 * addition, its list must no longer be refreshed. Throws if the API rejects the credential or is unavailable.
 */
export async function revalidateTable(request: RevalidationRequest): Promise<Revalidation | "unreliable" | undefined> {
  try {
    if (request.table.parentSnapshotId === undefined) return await revalidateLists(request);
    return request.canUseSampleCheck ? await checkSubCollectionUnchanged(request, request.samplePosition) : undefined;
  } catch (error) {
    // A CSV response has no array of rows.
    if (isRequestRejection(error) || (error instanceof CallError && error.code === "rowsNotFound")) return undefined;
    if (!(error instanceof CallError) || error.kind !== "api") throw error;
    const { message } = createIncompleteTableError(request.source, error.message);
    throw new CallError("tableFetchFailed", message, error.data, { cause: error });
  }
}

async function revalidateLists(request: RevalidationRequest): Promise<Revalidation | "unreliable" | undefined> {
  const { source, table, fetcher, syncPlan, canUseSampleCheck } = request;
  const index =
    syncPlan && isRefreshApplicable(request, syncPlan)
      ? await RowIndex.build(table, source, syncPlan.field)
      : undefined;
  if (!index && !canUseSampleCheck) return undefined;
  for (let attemptCount = 1; attemptCount <= MAX_REFRESH_ATTEMPTS; attemptCount++) {
    const startedAt = Date.now();
    const resumeState =
      index && syncPlan && usesSingleSample(request, syncPlan) ? request.samplePosition?.state : undefined;
    const firstPages = await readFirstPages(request, resumeState);
    if (!syncPlan || !index || !canDetectRemovals(request, syncPlan, firstPages))
      return canUseSampleCheck && !resumeState
        ? checkListsUnchanged(request, firstPages, request.samplePosition)
        : undefined;
    const result = await refreshTable({ ...request, syncPlan, index }, firstPages);
    const clock = measureReadClock(fetcher.call, startedAt);
    if (result === "unproven" || hasClockMovedBack(request.clock, clock)) return undefined;
    if (result === "unreliable") return result;
    if (result !== "concurrentChange") return { ...result, refresh: { startedAt, clock } };
  }
  return undefined;
}
