/**
 * Entry point of the SQL worker process. It runs one job at a time, and stores the tables of one caller at a time.
 *
 * A query job passes through these modules, which session.ts and prepare-query.ts call in order:
 * 1. table-builder.ts reads the rows into a staging table of text, and collects statistics for each column.
 * 2. materialize-table.ts infers the column types and creates a typed table.
 * 3. table-view.ts exposes that table under the table and column names that the query uses. conversions/ decides how the
 *    query reads masks, numbers and dates in text, and local times.
 * 4. bound-plan.ts binds the query, and rounding.ts and iri-comparisons.ts reject it if it could be silently wrong.
 *    guards/ does the same for its comparisons, sums and averages.
 * 5. arithmetic/exact-query.ts rewrites `/` and `avg` so that they are exact.
 * 6. read-result.ts converts the result rows to JSON. For an export, write-result.ts encodes and sends them all.
 *
 * A repeated query skips steps 1 to 5: see prepared-query-cache.ts.
 */

import { getErrorMessage } from "../../core/errors.ts";
import type { ExportBatch } from "../../core/export.ts";
import { MIB } from "../../core/units.ts";
import type {
  MessageFromSqlWorker,
  MessageToSqlWorker,
  RowChunk,
  SqlJob,
  SqlJobResultByType,
  SqlJobScope,
} from "../worker-protocol.ts";
import { type DuckDbHandle, openDuckDb } from "./database.ts";
import { WorkerQueryError } from "./errors.ts";
import { flattenNames } from "./profiles/flatten-names.ts";
import { SqlWorkerSession } from "./session.ts";
import { serializeSql } from "./syntax/codec.ts";

interface SqlWorkerState {
  /** The caller whose tables are in `database`. It is unset until the first job that loads a table. */
  callerKey?: string;
  database: DuckDbHandle;
  session: SqlWorkerSession;
}

const MEMORY_CHECK_INTERVAL_MS = 20;
/** Messages of DuckDB, the C++ runtime and V8 after which the database may be unusable. */
const FATAL_ERROR_PATTERN = /^(FATAL|INTERNAL|Out of Memory)|bad_alloc|allocation fail/i;

const memoryLimitMb = Number(process.argv[2]);
let resolvePendingChunks: (chunks: RowChunk[]) => void = () => {};
let resolvePendingBatch: () => void = () => {};
let workerState = await createWorkerState("UTC");

function sendMessage(message: MessageFromSqlWorker): void {
  process.send?.(message);
}

/** Uses SIGKILL, because `process.exit` would wait for a running query. */
function killProcess(): void {
  process.kill(process.pid, "SIGKILL");
}

async function createWorkerState(timeZone: string): Promise<SqlWorkerState> {
  const database = await openDuckDb(memoryLimitMb, timeZone);
  return { database, session: new SqlWorkerSession({ ...database, readChunks: readSnapshotChunks, timeZone }) };
}

/** Returns the session for `callerKey` and `timeZone`. If either has changed, it discards the entire database first. */
async function getCallerSession({ callerKey, timeZone }: SqlJobScope): Promise<SqlWorkerSession> {
  const hasCallerChanged = workerState.callerKey !== undefined && workerState.callerKey !== callerKey;
  if (hasCallerChanged || workerState.session.database.timeZone !== timeZone) {
    workerState.session.close();
    workerState.database.close();
    workerState = await createWorkerState(timeZone);
  }
  workerState.callerKey = callerKey;
  return workerState.session;
}

function requestChunkBatch(snapshotId: number, startIndex: number): Promise<RowChunk[]> {
  return new Promise((resolve) => {
    resolvePendingChunks = resolve;
    sendMessage({ type: "read", snapshotId, startIndex });
  });
}

/** Yields the chunks of a snapshot from `startIndex`. It prefetches the next batch while the current one is consumed. */
async function* readSnapshotChunks(snapshotId: number, startIndex: number): AsyncGenerator<RowChunk> {
  let nextIndex = startIndex;
  let pendingBatch = requestChunkBatch(snapshotId, nextIndex);
  try {
    for (let chunks = await pendingBatch; chunks.length > 0; chunks = await pendingBatch) {
      nextIndex += chunks.length;
      pendingBatch = requestChunkBatch(snapshotId, nextIndex);
      yield* chunks;
    }
  } finally {
    // Batches carry no request id, so an outstanding batch would be delivered to the next `requestChunkBatch` call.
    await pendingBatch;
  }
}

/** Sends encoded rows to the server, and resolves when it has written them. */
function writeBatch(batch: ExportBatch, isFirst: boolean): Promise<void> {
  return new Promise((resolve) => {
    resolvePendingBatch = resolve;
    sendMessage({ type: "batch", batch, isFirst });
  });
}

async function executeJob(job: SqlJob): Promise<SqlJobResultByType[SqlJob["type"]]> {
  // Parsing reads no table, so it can run in any caller's database.
  if (job.type === "parse") return serializeSql(workerState.database.connection, job.sql);
  if (job.type === "flatten") return flattenNames(workerState.database.connection, job);
  const session = await getCallerSession(job);
  if (job.type === "query") return session.runQuery(job, job.exportFormat && { format: job.exportFormat, writeBatch });
  if (job.type === "describe") return session.describeTable(job.tablePlan);
  return session.preloadTable(job);
}

async function handleJob(job: SqlJob): Promise<void> {
  // DuckDB's `memory_limit` does not cover large strings, and not every operating system can limit a process's memory.
  const memoryCheckTimer = setInterval(() => {
    if (process.memoryUsage.rss() > memoryLimitMb * MIB) killProcess();
  }, MEMORY_CHECK_INTERVAL_MS);
  try {
    sendMessage({ type: "done", result: await executeJob(job) });
  } catch (error) {
    sendMessage(buildFailureMessage(error));
  } finally {
    clearInterval(memoryCheckTimer);
  }
}

/** Builds the `failed` message for `error`. If its `isFatal` is set, the server kills this process. */
function buildFailureMessage(error: unknown): MessageFromSqlWorker {
  if (!(error instanceof WorkerQueryError))
    return { type: "failed", code: "queryFailed", message: getErrorMessage(error), isFatal: true };
  const { code, message, missingName, correctedSql } = error;
  const isFatal = FATAL_ERROR_PATTERN.test(message);
  return { type: "failed", code, message, missingName, correctedSql, isFatal };
}

process.on("disconnect", killProcess);
process.on("message", (message: MessageToSqlWorker) => {
  if (message.type === "chunks") resolvePendingChunks(message.chunks);
  else if (message.type === "batchWritten") resolvePendingBatch();
  else void handleJob(message);
});
sendMessage({ type: "ready" });
