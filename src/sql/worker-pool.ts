import { type Cancellation, createCancellationError } from "../core/cancellation.ts";
import { CallError } from "../core/errors.ts";
import { Semaphore } from "../core/semaphore.ts";
import type { SqlLimits } from "../settings/sections/sql.ts";
import { type SqlJobOptions, SqlWorkerProcess } from "./worker-process.ts";
import { includesIdentityKey, type SqlJob, type SqlJobResultByType } from "./worker-protocol.ts";

const MAX_QUEUED_JOBS = 64;
/** Added to `limits.sqlTimeoutMs` for a queued job, so that it outlasts a running job that reaches its timeout. */
const QUEUE_TIMEOUT_MARGIN_MS = 10_000;
/** A worker that is idle for this long is killed, which also deletes its tables. */
const WORKER_IDLE_TIMEOUT_MS = 90_000;

/** Runs jobs in at most `limits.sqlConcurrency` worker processes, one job per worker at a time. */
export class SqlWorkerPool {
  readonly #limits: SqlLimits;
  readonly #semaphore: Semaphore;
  readonly #workers = new Set<SqlWorkerProcess>();
  readonly #idleTimerByWorker = new Map<SqlWorkerProcess, NodeJS.Timeout>();
  /** Busy workers to kill when their current job ends. */
  readonly #workersPendingKill = new WeakSet<SqlWorkerProcess>();
  #isClosed = false;

  constructor(limits: SqlLimits) {
    this.#limits = limits;
    this.#semaphore = new Semaphore(limits.sqlConcurrency);
  }

  /** Waits for a free slot and runs `job`, preferably in the worker that already holds the tables of `callerKey`. */
  async run<Job extends SqlJob>(
    callerKey: string,
    job: Job,
    options: SqlJobOptions,
  ): Promise<SqlJobResultByType[Job["type"]]> {
    await this.#acquireSlot(options.cancellation);
    let worker: SqlWorkerProcess | undefined;
    try {
      if (this.#isClosed || options.cancellation.isCancelled) throw createCancellationError();
      worker = this.#acquireWorker(callerKey, !("callerKey" in job));
      return await worker.run(job, options);
    } finally {
      if (worker) this.#releaseWorker(worker);
      this.#semaphore.release();
    }
  }

  get hasWorker(): boolean {
    return this.#workers.size > 0;
  }

  /** Starts a worker for an upcoming job, unless one is running. */
  startFirstWorker(): void {
    if (!this.hasWorker && !this.#isClosed) this.#releaseWorker(this.#startWorker());
  }

  /** Returns whether a job of `callerKey` would start at once in a running worker, and evict no other caller's tables. */
  hasIdleWorker(callerKey: string): boolean {
    return (
      this.#semaphore.activeCount < this.#limits.sqlConcurrency &&
      this.#getIdleWorkers().some((worker) => worker.callerKey === undefined || worker.callerKey === callerKey)
    );
  }

  /** Kills the workers that hold tables of `callerKey`, alone or with other profiles. A busy worker first finishes its job. */
  killCallerWorkers(callerKey: string): void {
    for (const worker of this.#workers) {
      if (!includesIdentityKey(worker.callerKey, callerKey)) continue;
      if (this.#idleTimerByWorker.has(worker)) worker.kill();
      else this.#workersPendingKill.add(worker);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const worker of this.#workers) worker.kill();
    await Promise.all([...this.#workers].map(({ exited }) => exited));
  }

  async #acquireSlot(cancellation: Cancellation): Promise<void> {
    if (this.#semaphore.waitingCount >= MAX_QUEUED_JOBS) throw this.#createBusyError();
    const timeout = {
      ms: this.#limits.sqlTimeoutMs + QUEUE_TIMEOUT_MARGIN_MS,
      createError: () => this.#createBusyError(),
    };
    await this.#semaphore.acquire({ cancellation, timeout });
  }

  /**
   * Selects the idle worker of `callerKey`, else an idle worker without tables, else a new worker. Another caller's
   * worker is taken only if the pool is full, or for a parse job, which does not evict that caller's tables.
   */
  #acquireWorker(callerKey: string, isParseJob: boolean): SqlWorkerProcess {
    const idleWorkers = this.#getIdleWorkers();
    // `activeCount` already includes this job.
    const isPoolFull = this.#semaphore.activeCount + idleWorkers.length > this.#limits.sqlConcurrency;
    const worker =
      idleWorkers.find((idleWorker) => idleWorker.callerKey === callerKey) ??
      idleWorkers.find((idleWorker) => idleWorker.callerKey === undefined) ??
      (isParseJob || isPoolFull ? idleWorkers[0] : undefined) ??
      this.#startWorker();
    this.#clearIdleTimer(worker);
    return worker;
  }

  #releaseWorker(worker: SqlWorkerProcess): void {
    if (this.#workersPendingKill.has(worker)) worker.kill();
    if (!worker.isAlive) return;
    this.#idleTimerByWorker.set(worker, setTimeout(() => worker.kill(), WORKER_IDLE_TIMEOUT_MS).unref());
  }

  #startWorker(): SqlWorkerProcess {
    const worker = new SqlWorkerProcess(this.#limits);
    this.#workers.add(worker);
    void worker.exited.then(() => {
      this.#workers.delete(worker);
      this.#clearIdleTimer(worker);
    });
    return worker;
  }

  #getIdleWorkers(): SqlWorkerProcess[] {
    return [...this.#idleTimerByWorker.keys()].filter(({ isAlive }) => isAlive);
  }

  #clearIdleTimer(worker: SqlWorkerProcess): void {
    clearTimeout(this.#idleTimerByWorker.get(worker));
    this.#idleTimerByWorker.delete(worker);
  }

  #createBusyError(): CallError {
    const message = `Too many SQL queries are waiting, and limits.sqlConcurrency is ${this.#limits.sqlConcurrency} (503). Retry after 2 s.`;
    return new CallError("sqlBusy", message, { status: 503, retryAfterSeconds: 2 });
  }
}
