import type { CallContext } from "../../core/tool.ts";
import type { SqlContext } from "../context.ts";
import type { PartialTableSnapshot } from "../load/snapshot.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import {
  MAX_UNPRUNED_TABLE_ROWS,
  type SqlJobScope,
  type SqlPreloadJob,
  selectColumnsToLoad,
} from "../worker-protocol.ts";
import type { SqlQueryAnalysis } from "./analyze-query.ts";
import { buildProfileTablePlan } from "./query-job-builder.ts";

/** Each job has a fixed overhead, so one is sent only after this many new chunks. */
const MIN_CHUNKS_PER_PRELOAD = 4;

/**
 * Sends the first rows of a long list to an idle worker while the remaining pages are fetched. This is only an
 * optimization: when the query runs, the worker reads whatever it still lacks.
 */
export class TablePreloader {
  /** The preload job in flight. It never rejects. */
  pendingJob?: Promise<void>;
  /** The count is infinite after a failed job, so that the snapshot is not preloaded again. */
  readonly #sentChunkCountBySnapshotId = new Map<number, number>();

  constructor(
    readonly sqlContext: SqlContext,
    readonly analysis: SqlQueryAnalysis,
    readonly jobScope: SqlJobScope,
    readonly call: CallContext,
  ) {}

  /** Starts a preload job if `snapshot` is large, has enough new chunks, and a worker is idle. */
  readonly preloadSnapshot = (source: SqlTableSource, snapshot: PartialTableSnapshot): void => {
    const { id, chunks, rowCount } = snapshot;
    const newChunkCount = chunks.length - (this.#sentChunkCountBySnapshotId.get(id) ?? 0);
    if (this.pendingJob || rowCount <= MAX_UNPRUNED_TABLE_ROWS || newChunkCount < MIN_CHUNKS_PER_PRELOAD) return;
    const { analysis, call } = this;
    const { workerPool } = this.sqlContext;
    const reference = analysis.tableReferences.find(
      ({ table }) => table.source === source && table.nestedPath === undefined,
    );
    const { callerKey } = this.jobScope;
    if (!reference || !workerPool.hasIdleWorker(callerKey)) return;
    const job: SqlPreloadJob = {
      type: "preload",
      ...this.jobScope,
      tablePlan: buildProfileTablePlan(reference.table, snapshot, reference, analysis),
      names: selectColumnsToLoad(
        analysis.referencedNames.names,
        analysis.tableReferences.length + analysis.providedTables.size,
      ),
    };
    // `chunks` is copied because the fetcher continues to append to it.
    const chunksBySnapshotId = new Map([[id, [...chunks]]]);
    this.#sentChunkCountBySnapshotId.set(id, chunks.length);
    this.pendingJob = workerPool
      .run(callerKey, job, { cancellation: call.cancellation, chunksBySnapshotId })
      .catch(() => this.#sentChunkCountBySnapshotId.set(id, Number.POSITIVE_INFINITY))
      .then(() => {
        this.pendingJob = undefined;
      });
  };
}
