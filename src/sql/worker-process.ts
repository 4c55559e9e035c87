import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { type Cancellation, createCancellationError } from "../core/cancellation.ts";
import type { CallErrorCode } from "../core/error-codes.ts";
import { CallError } from "../core/errors.ts";
import type { ExportBatch, RowSink } from "../core/export.ts";
import { truncateText } from "../core/text/words.ts";
import { MIB } from "../core/units.ts";
import { resolvePackagePath } from "../package.ts";
import type { SqlLimits } from "../settings/sections/sql.ts";
import type {
  MessageFromSqlWorker,
  MessageToSqlWorker,
  RowChunk,
  SqlJob,
  SqlJobResultByType,
} from "./worker-protocol.ts";

export interface SqlJobOptions {
  cancellation: Cancellation;
  /** The chunks of each snapshot that the job refers to. The worker requests them in batches. */
  chunksBySnapshotId?: ReadonlyMap<number, RowChunk[]>;
  /** Receives the rows of a job that has an `exportFormat`. */
  rowSink?: RowSink;
}

/** The query refers to `missingName`, a column or array that no fetched row has. */
export class MissingColumnError extends CallError {
  constructor(
    code: CallErrorCode,
    message: string,
    readonly missingName: string,
  ) {
    super(code, message);
  }
}

const WORKER_START_TIMEOUT_MS = 60_000;
/** Added to the process's data limit, for address space that threads and allocators reserve but never use. */
const ADDRESS_SPACE_HEADROOM_MB = 512;
const CHUNK_BATCH_BYTES = MIB / 2;
/** An export has `limits.sqlTimeoutMs` for each batch, and this multiple of it for all batches. */
const EXPORT_TIMEOUT_FACTOR = 5;
const MAX_ERROR_TEXT_CHARS = 2000;
/** Matches the allocation errors of DuckDB, the C++ runtime and V8, which have no error code. */
const OUT_OF_MEMORY_PATTERN = /^Out of Memory|bad_alloc|allocation fail/i;
/** Matches the line of Node's crash output that states the error, such as `TypeError: …` or `[Error: …]`. */
const ERROR_LINE_PATTERN = /^\[?\w*Error.*/m;
/** Matches a file path or `file:` URL, which must not be shown to a caller. */
const FILE_PATH_PATTERN = /(file:|[A-Z]:)?[/\\][^\s'"]{8,}/g;

/** One DuckDB child process. A job that times out, runs out of memory or is cancelled is stopped by killing it. */
export class SqlWorkerProcess {
  /** The `identityKey` of the caller whose tables the worker holds. */
  callerKey?: string;
  isAlive = true;
  readonly exited: Promise<void>;
  readonly #childProcess: ChildProcess;
  readonly #limits: SqlLimits;
  #isReady = false;
  #stderr = "";
  #onMessage?: (message: MessageFromSqlWorker) => void;
  #onExit?: () => void;

  constructor(limits: SqlLimits) {
    this.#limits = limits;
    this.#childProcess = spawnWorkerProcess(limits.sqlMemoryMb);
    this.#childProcess.stderr?.on("data", (text) => {
      this.#stderr = (this.#stderr + text).slice(0, MAX_ERROR_TEXT_CHARS);
    });
    this.#childProcess.on("message", (message: MessageFromSqlWorker) => {
      this.#isReady = true;
      this.#onMessage?.(message);
    });
    this.exited = new Promise<void>((resolve) => {
      this.#childProcess.on("close", resolve).on("error", () => {
        this.kill();
        resolve();
      });
    }).then(() => {
      this.isAlive = false;
      this.#onExit?.();
    });
  }

  /** Runs `job`. `limits.sqlTimeoutMs` starts when the worker is ready, and excludes the waits for `rowSink`. The previous job must have ended. */
  run<Job extends SqlJob>(
    job: Job,
    { cancellation, chunksBySnapshotId, rowSink }: SqlJobOptions,
  ): Promise<SqlJobResultByType[Job["type"]]> {
    let timer: NodeJS.Timeout | undefined;
    let removeCancelListener: (() => void) | undefined;
    const { sqlTimeoutMs } = this.#limits;
    let remainingMs = sqlTimeoutMs * EXPORT_TIMEOUT_FACTOR;
    let timerStartedAt = 0;
    if (job.type !== "parse" && job.type !== "flatten") this.callerKey = job.callerKey;
    return new Promise<SqlJobResultByType[Job["type"]]>((resolve, reject) => {
      const abortJob = (error: Error): void => {
        this.kill();
        reject(error);
      };
      const sendWithTimeout = (message: MessageToSqlWorker): void => {
        clearTimeout(timer);
        const factor = remainingMs < sqlTimeoutMs ? EXPORT_TIMEOUT_FACTOR : 1;
        timerStartedAt = performance.now();
        timer = setTimeout(() => abortJob(this.#createTimeoutError(factor)), Math.min(sqlTimeoutMs, remainingMs));
        this.#childProcess.send(message);
      };
      const startJob = (): void => sendWithTimeout(job);
      const writeBatch = async (batch: ExportBatch, isFirst: boolean): Promise<void> => {
        clearTimeout(timer);
        remainingMs -= performance.now() - timerStartedAt;
        if (remainingMs <= 0) throw this.#createTimeoutError(EXPORT_TIMEOUT_FACTOR);
        await rowSink?.writeBatch(batch, isFirst);
        if (this.isAlive) sendWithTimeout({ type: "batchWritten" });
      };
      // The most common cause of an exit during a job is that the worker or the system enforced the memory limit.
      this.#onExit = () => reject(this.#isReady ? this.#createOutOfMemoryError() : this.#createStartupError());
      this.#onMessage = (message) => {
        if (message.type === "ready") startJob();
        else if (message.type === "read") {
          const chunks = getChunkBatch(chunksBySnapshotId?.get(message.snapshotId) ?? [], message.startIndex);
          this.#childProcess.send({ type: "chunks", chunks });
        } else if (message.type === "batch") writeBatch(message.batch, message.isFirst).catch(abortJob);
        else if (message.type === "done") resolve(message.result as SqlJobResultByType[Job["type"]]);
        else if (message.isFatal) abortJob(this.#createJobError(message));
        else reject(this.#createJobError(message));
      };
      if (this.#isReady) startJob();
      else timer = setTimeout(() => abortJob(this.#createStartupError()), WORKER_START_TIMEOUT_MS);
      removeCancelListener = cancellation.onCancel(() => abortJob(createCancellationError()));
    }).finally(() => {
      clearTimeout(timer);
      removeCancelListener?.();
      this.#onMessage = this.#onExit = undefined;
    });
  }

  kill(): void {
    this.isAlive = false;
    this.#childProcess.kill("SIGKILL");
  }

  #createJobError({
    code,
    message,
    missingName,
    correctedSql,
  }: Extract<MessageFromSqlWorker, { type: "failed" }>): CallError {
    // Only `queryFailed` carries DuckDB's or V8's text. The worker's own messages can quote row values.
    if (code === "queryFailed" && OUT_OF_MEMORY_PATTERN.test(message)) return this.#createOutOfMemoryError();
    const truncatedMessage = truncateText(message, MAX_ERROR_TEXT_CHARS);
    if (missingName === undefined) return new CallError(code, truncatedMessage, { correctedSql });
    return new MissingColumnError(code === "queryFailed" ? "unknownColumn" : code, truncatedMessage, missingName);
  }

  #createTimeoutError(factor: number): CallError {
    return new CallError(
      "sqlTimeout",
      `The query exceeded ${factor > 1 ? `${factor} times ` : ""}the ${this.#limits.sqlTimeoutMs} ms of limits.sqlTimeoutMs and was stopped. Check its joins, or read fewer rows.`,
    );
  }

  #createOutOfMemoryError(): CallError {
    return new CallError(
      "sqlOutOfMemory",
      `The query was stopped, most likely because it exceeded the ${this.#limits.sqlMemoryMb} MB of limits.sqlMemoryMb. Check its joins, or select fewer columns and rows.`,
    );
  }

  #createStartupError(): CallError {
    const cause =
      ERROR_LINE_PATTERN.exec(this.#stderr)?.[0].replace(FILE_PATH_PATTERN, "…") ??
      `limits.sqlMemoryMb (${this.#limits.sqlMemoryMb}) may be too low.`;
    return new CallError(
      "sqlUnavailable",
      `SQL is unavailable: the DuckDB worker process did not start. ${truncateText(cause, 300)} The list tools still work.`,
    );
  }
}

function spawnWorkerProcess(memoryMb: number): ChildProcess {
  const entryPath = resolvePackagePath("dist/worker/main.js");
  // Parsed rows are short-lived, so a young generation that starts at its full size saves garbage collections.
  const heapFlags = [`--max-old-space-size=${memoryMb}`, "--min-semi-space-size=16"];
  const nodeCommand = [process.execPath, ...heapFlags, entryPath, String(memoryMb)];
  // `-c 0` disables core dumps, which would write the caller's rows to disk. `-d` limits the data segment, in KiB.
  const ulimitScript = `ulimit -c 0; ulimit -d ${(memoryMb + ADDRESS_SPACE_HEADROOM_MB) * 1024}; exec "$@"`;
  const canUseUlimit = process.platform === "linux" && existsSync("/bin/sh");
  const [command, ...args] = canUseUlimit ? ["/bin/sh", "-c", ulimitScript, "sh", ...nodeCommand] : nodeCommand;
  return spawn(command as string, args, {
    // Environment variables hold credentials, so the worker inherits only `SystemRoot`, which Windows requires.
    env: { SystemRoot: process.env.SystemRoot },
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    serialization: "advanced",
    windowsHide: true,
  });
}

/** Returns the chunks from `startIndex` on, up to and including the one that reaches `CHUNK_BATCH_BYTES`. */
function getChunkBatch(chunks: RowChunk[], startIndex: number): RowChunk[] {
  let endIndex = startIndex;
  for (let byteCount = 0; endIndex < chunks.length && byteCount < CHUNK_BATCH_BYTES; endIndex++)
    byteCount += (chunks[endIndex] as RowChunk).bytes.length;
  return chunks.slice(startIndex, endIndex);
}
