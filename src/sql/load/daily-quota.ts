import { CallError } from "../../core/errors.ts";
import type { CallContext } from "../../core/tool.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { createIncompleteTableError } from "./fetch-plan.ts";

export interface LoadCost {
  /** The requests that the load still needs, including those that a checkpoint can answer. */
  remainingCount: number;
  /** The requests that it has sent. */
  sentCount: number;
  /** Begins the sentence that states the cost, as in "Its 5000 rows need". */
  subject: string;
}

/**
 * Throws `dailyQuotaExceeded` if `cost` is over half of the daily quota that remained when the load of `source`
 * started. The error suggests the filters of `sourceToFilter`. Does nothing unless the API reports such a quota.
 */
export function assertWithinDailyQuota(
  { pacer, checkpoint }: CallContext,
  source: SqlTableSource,
  { remainingCount, sentCount, subject }: LoadCost,
  sourceToFilter: SqlTableSource = source,
): void {
  if (pacer?.remainingDailyCount === undefined) return;
  const quotaCount = pacer.remainingDailyCount + sentCount;
  const unsentCount = remainingCount - (checkpoint?.replayableCount ?? 0);
  if (unsentCount <= 0 || sentCount + unsentCount <= quotaCount / 2) return;
  const reason = `${subject} ${sentCount + unsentCount} requests, which is over half of the ${quotaCount} that remain of the API's daily quota.`;
  throw new CallError("dailyQuotaExceeded", createIncompleteTableError(source, reason, sourceToFilter).message);
}
