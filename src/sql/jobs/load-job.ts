import { randomUUID } from "node:crypto";
import type { BackgroundScope } from "../../core/background-load.ts";
import type { Caller } from "../../core/caller.ts";
import { Cancellation, createCancellationError } from "../../core/cancellation.ts";
import { type CallError, toCallError } from "../../core/errors.ts";
import { MemoryReservation } from "../../core/memory-budget.ts";
import type { CallContext, ProgressCallback, UpstreamRequestRecord } from "../../core/tool.ts";
import type { TableLoadProgress } from "../load/table-fetcher.ts";

/** A call that waits for a job, or the context of another job that does. */
export interface LoadWaiter extends CallContext {
  job?: LoadJob<unknown>;
}

export interface WaitOptions {
  /** Ends the wait with `createError()` after `ms` milliseconds. The job is not affected. */
  timeout?: { ms: number; createError(): CallError };
  /** Called for each request of the job that is attributed to this waiter. */
  onRequest?(record: UpstreamRequestRecord): void;
}

export interface LoadJobOptions<Result> {
  scope: BackgroundScope;
  run(context: LoadWaiter): Promise<Result>;
  /** Called before `byteCount` more bytes are reserved for the job. */
  onReserve(byteCount: number): void;
}

/** Bounds the requests that a killed process can omit from the audit log. */
const AUDIT_FLUSH_INTERVAL_MS = 2000;

/**
 * One run of a task that reads from an API, with its own cancellation, memory and request records. Each request is
 * attributed once: to the longest-waiting waiter, or to a background audit entry if there is none.
 */
export class LoadJob<Result> {
  readonly id: string = randomUUID();
  readonly context: LoadWaiter;
  readonly scope: BackgroundScope;
  /** The jobs that this job has waited for, in order. */
  readonly dependencies = new Set<LoadJob<unknown>>();
  /** Resolves when the task has ended, whatever its outcome is. */
  readonly settled: Promise<void>;
  isSettled = false;
  /** The caller's credential was rejected or revoked, so the job must leave no checkpoint. */
  isEvicted = false;
  /** Set by a job that loads one table. */
  getProgress?: () => TableLoadProgress;
  readonly #result: Promise<Result>;
  readonly #memory: MemoryReservation;
  readonly #waiters = new Map<LoadWaiter, WaitOptions>();
  #backgroundRequests: UpstreamRequestRecord[] = [];
  #flushTimer?: NodeJS.Timeout;
  #lastProgress?: Parameters<ProgressCallback>;

  /** Starts `run` with the caller and the deadline of `call`, after the current synchronous code. */
  constructor(call: CallContext, { scope, run, onReserve }: LoadJobOptions<Result>) {
    const { caller, deadline, traceparent, span, consumeRequestQuota } = call;
    const memory = new MemoryReservation(scope.memoryPool);
    this.scope = scope;
    this.#memory = memory;
    this.context = {
      job: this,
      caller,
      deadline,
      traceparent,
      span,
      consumeRequestQuota,
      cancellation: new Cancellation(),
      requests: [],
      memory: {
        reserve(byteCount) {
          onReserve(byteCount);
          memory.reserve(byteCount);
        },
        release: (byteCount) => memory.release(byteCount),
      },
      openBackgroundScope: () => scope,
      onRequest: (record) => this.#attributeRequest(record),
      reportProgress: (...progress) => {
        this.#lastProgress = progress;
        for (const waiter of this.#waiters.keys()) waiter.reportProgress?.(...progress);
      },
    };
    this.#result = Promise.resolve(this.context).then(run);
    this.settled = this.#result.then(
      () => this.#settle(),
      (error: unknown) => this.#settle(toCallError(error)),
    );
  }

  get waiterCount(): number {
    return this.#waiters.size;
  }

  get isStopped(): boolean {
    return this.context.cancellation.isCancelled;
  }

  /** Resolves to the job's result, whose memory then counts against `waiter`. Rejects if `waiter` is cancelled. */
  async wait(waiter: LoadWaiter, options: WaitOptions = {}): Promise<Result> {
    const { timeout } = options;
    this.#setCaller(waiter.caller);
    this.#waiters.set(waiter, options);
    waiter.job?.dependencies.add(this);
    if (this.#lastProgress) waiter.reportProgress?.(...this.#lastProgress);
    let timer: NodeJS.Timeout | undefined;
    let removeListener: (() => void) | undefined;
    try {
      const result = await new Promise<Result>((resolve, reject) => {
        this.#result.then(resolve, reject);
        if (timeout) timer = setTimeout(() => reject(timeout.createError()), timeout.ms);
        removeListener = waiter.cancellation.onCancel(() => reject(createCancellationError()));
      });
      const { reservedBytes } = this.#memory;
      this.#memory.release();
      waiter.memory.reserve(reservedBytes);
      return result;
    } finally {
      clearTimeout(timer);
      removeListener?.();
      this.#waiters.delete(waiter);
      if (!this.isSettled && !waiter.job) this.#reclaimPendingRequests(waiter);
    }
  }

  /** Cancels the task, records its remaining requests, and releases its memory. */
  stop(): void {
    if (!this.isSettled) {
      this.context.cancellation.cancel();
      this.#flushBackgroundRequests(true, createCancellationError());
    }
    void this.settled.then(() => this.#memory.release());
  }

  /** Makes later requests use the credential of `caller`, because the token of an earlier call may expire first. */
  #setCaller(caller: Caller): void {
    this.context.caller = caller;
    for (const job of this.dependencies) job.#setCaller(caller);
  }

  #attributeRequest(record: UpstreamRequestRecord): void {
    const [waiter, options] = this.#waiters.entries().next().value ?? [];
    if (!waiter) {
      this.#addBackgroundRequests([record]);
      return;
    }
    waiter.requests.push(record);
    waiter.onRequest?.(record);
    options?.onRequest?.(record);
  }

  /** Takes back the job's unanswered requests from a `call` that leaves, so that the audit log gets their status. */
  #reclaimPendingRequests({ requests }: CallContext): void {
    const pendingRequests = new Set(this.context.requests.filter(({ status }) => status === undefined));
    const callRequests = requests.splice(0);
    for (const record of callRequests) if (!pendingRequests.has(record)) requests.push(record);
    this.#addBackgroundRequests(callRequests.filter((record) => pendingRequests.has(record)));
  }

  #addBackgroundRequests(records: UpstreamRequestRecord[]): void {
    if (records.length === 0) return;
    this.#backgroundRequests.push(...records);
    this.#flushTimer ??= setInterval(() => this.#flushBackgroundRequests(false), AUDIT_FLUSH_INTERVAL_MS).unref();
  }

  /** Writes an audit entry, and stops the job if that fails. Unless `isFinal`, unanswered requests wait for the next. */
  #flushBackgroundRequests(isFinal: boolean, error?: CallError): void {
    if (isFinal) clearInterval(this.#flushTimer);
    const isDue = ({ status }: UpstreamRequestRecord): boolean => isFinal || status !== undefined;
    const dueRequests = this.#backgroundRequests.filter(isDue);
    if (dueRequests.length === 0) return;
    this.#backgroundRequests = this.#backgroundRequests.filter((record) => !isDue(record));
    try {
      this.scope.recordRequests(this.id, dueRequests, error);
    } catch {
      // The recorder has logged the cause.
      this.context.cancellation.cancel();
    }
  }

  #settle(error?: CallError): void {
    this.isSettled = true;
    if (error) this.#memory.release();
    this.#flushBackgroundRequests(true, error);
  }
}
