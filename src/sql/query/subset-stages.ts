/** Runs a query on subsets of its tables first, and on more rows if those cannot determine the result. */
import { CallError } from "../../core/errors.ts";
import { MIN_SUBSET_ROWS, type TableFetchPlan } from "../load/fetch-plan.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import type { SqlQueryOutput } from "../worker-protocol.ts";
import type { SqlQueryAnalysis } from "./analyze-query.ts";

type SnapshotsByPlan = Map<TableFetchPlan, TableSnapshot>;

export interface QueryStageOperations<Result> {
  /** Restricts `fetchPlans` to the rows that the query needs. `rowLimit` is the number to read for its LIMIT. */
  planSubsets(fetchPlans: TableFetchPlan[], rowLimit: number | undefined): TableFetchPlan[];
  loadSnapshots(fetchPlans: TableFetchPlan[], isFirstAttempt: boolean): Promise<SnapshotsByPlan>;
  execute(snapshots: SnapshotsByPlan): Promise<Result>;
  /** Returns whether rows that `snapshots` lack could prevent `error`. */
  canSucceedWithMoreRows(error: unknown, snapshots: SnapshotsByPlan): boolean;
}

/** A subset is not cached, so beyond this many rows a second attempt reads the entire list. */
const MAX_ESTIMATED_ROW_LIMIT = 5000;

/** The first rows of a table had too few matches. `estimatedRowLimit` rows are likely to have enough. */
class LimitNotReachedError extends CallError {
  constructor(readonly estimatedRowLimit: number) {
    super("unfilteredRowsRequired", "The rows that were read do not fill the query's LIMIT.");
  }
}

/** Throws if `output` is from the first rows of a table, and further rows could add to it. */
export function assertLimitReached(
  output: SqlQueryOutput,
  { limit }: SqlQueryAnalysis,
  snapshots: SnapshotsByPlan,
): void {
  const prefix = [...snapshots.values()].findLast(({ subset }) => subset?.rowLimit !== undefined);
  if (!prefix || !limit || output.rowCount >= limit.rowCount) return;
  const matchRatio = output.rowCount && (limit.offset + output.rowCount) / prefix.rowCount;
  throw new LimitNotReachedError(Math.ceil((2 * (limit.offset + limit.rowCount)) / matchRatio));
}

/**
 * Executes a query on the fewest rows that determine its result. It tries subsets of `pushdownPlans`, then
 * `pushdownPlans`, and then `fetchPlans`, which have no filters from the WHERE clause.
 */
export async function executeOnFewestRows<Result>(
  fetchPlans: TableFetchPlan[],
  pushdownPlans: TableFetchPlan[],
  { limit }: SqlQueryAnalysis,
  { planSubsets, loadSnapshots, execute, canSucceedWithMoreRows }: QueryStageOperations<Result>,
): Promise<Result> {
  const firstRowLimit = limit && Math.max(MIN_SUBSET_ROWS, limit.offset + limit.rowCount);
  const firstPlans = planSubsets(pushdownPlans, firstRowLimit);
  for (let plans = firstPlans, isFirstAttempt = true; ; isFirstAttempt = false) {
    const snapshots = await loadSnapshots(plans, isFirstAttempt);
    try {
      return await execute(snapshots);
    } catch (error) {
      if (plans === fetchPlans || !canSucceedWithMoreRows(error, snapshots)) throw error;
      if (error instanceof LimitNotReachedError) {
        const isEstimateUsable = isFirstAttempt && error.estimatedRowLimit <= MAX_ESTIMATED_ROW_LIMIT;
        plans = planSubsets(pushdownPlans, isEstimateUsable ? error.estimatedRowLimit : undefined);
      } else plans = [...snapshots.values()].some(({ subset }) => subset) ? pushdownPlans : fetchPlans;
    }
  }
}
