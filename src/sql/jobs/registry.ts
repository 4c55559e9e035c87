import { setTimeout as sleep } from "node:timers/promises";
import type { Caller } from "../../core/caller.ts";
import { createCancellationError } from "../../core/cancellation.ts";
import type { CallError } from "../../core/errors.ts";
import type { MemoryPool } from "../../core/memory-budget.ts";
import { MIB } from "../../core/units.ts";
import type { BlobStore } from "../../storage/blobs/blob-store.ts";
import { LoadJob, type LoadWaiter, type WaitOptions } from "./load-job.ts";

export interface JoinOptions {
  /** The job continues without a waiter. Otherwise it stops when its last waiter leaves. */
  shouldOutliveWaiters?: boolean;
  /** Ends the wait with `createError(job)` at the `performance.now()` time `at`. The job then keeps its outcome. */
  timeout?: { at: number; createError(job: LoadJob<unknown>): CallError };
  /** Called for each request of the job that is attributed to the waiter. */
  onRequest?: WaitOptions["onRequest"];
}

interface RegistryEntry {
  key: string;
  callerKey: string;
  job: LoadJob<unknown>;
  shouldOutliveWaiters: boolean;
  /** A call has timed out and got a "loading" result. */
  isRepeatExpected?: boolean;
  /** The results of the jobs that this call had joined before, by key. Its repetition reuses them. */
  earlierResults?: Map<string, unknown>;
  idleTimer?: NodeJS.Timeout;
  removeShutdownListener?(): void;
}

export const IDLE_JOB_TIMEOUT_MS: number = 10 * 60_000;
/** How long the outcome of a job is kept for a call that got a "loading" result. */
export const OUTCOME_RETENTION_MS = 60_000;
export const MAX_IDLE_JOBS_PER_CALLER = 4;
const MAX_IDLE_JOBS = 64;
/** Above this fraction of `limits.inFlightMb`, jobs without a waiter give way to other work. */
const MAX_IDLE_MEMORY_RATIO = 3 / 4;
const MAX_CLOSE_WAIT_MS = 2000;

/**
 * The running load jobs of all callers and APIs. A job that has a waiter is bounded by the limits on calls. One
 * that has none is idle, and is bounded here in number, time and memory.
 */
export class LoadJobRegistry {
  readonly #entriesByKey = new Map<string, RegistryEntry>();
  /** In the order in which they became idle. */
  readonly #idleEntries = new Set<RegistryEntry>();
  /** Includes stopped jobs that are still saving their checkpoints. */
  readonly #unsettledJobs = new Set<LoadJob<unknown>>();
  /** A query may load in stages. If each repetition loaded the first again, it might never reach the last. */
  readonly #resultsByCall = new WeakMap<LoadWaiter, Map<string, unknown>>();

  /** `openBlobStore` opens the store in which jobs keep their checkpoints and share their schedules. */
  constructor(readonly openBlobStore: () => Promise<BlobStore>) {}

  /**
   * Waits for the job that the caller of `waiter` has under `jobKey`, and starts it with `run` if there is none.
   * `jobKey` must determine the result of `run`, including the API that it reads.
   */
  async join<Result>(
    jobKey: string,
    waiter: LoadWaiter,
    run: (context: LoadWaiter) => Promise<Result>,
    { shouldOutliveWaiters = false, timeout, onRequest }: JoinOptions = {},
  ): Promise<Result> {
    const scope = waiter.openBackgroundScope?.();
    if (!scope) return run(waiter);
    const key = `${buildCallerScopeKey(waiter.caller)}\n${jobKey}`;
    const results = this.#resultsByCall.get(waiter) ?? new Map<string, unknown>();
    if (timeout) {
      this.#resultsByCall.set(waiter, results);
      for (const { earlierResults } of this.#entriesByKey.values())
        if (earlierResults?.has(key)) return results.set(key, earlierResults.get(key)).get(key) as Result;
    }
    for (;;) {
      if (waiter.cancellation.isCancelled || scope.shutdown.isCancelled) throw createCancellationError();
      let entry = this.#entriesByKey.get(key);
      if (!entry) {
        const onReserve = (byteCount: number): void => this.#relieveMemoryPressure(scope.memoryPool, byteCount);
        const job = new LoadJob(waiter, { scope, run, onReserve });
        entry = this.#register({ key, callerKey: waiter.caller.identityKey, job, shouldOutliveWaiters });
      }
      const joinedEntry = entry;
      const { job } = entry;
      const createError = (): CallError => {
        joinedEntry.isRepeatExpected = true;
        joinedEntry.earlierResults = results;
        return timeout?.createError(job) as CallError;
      };
      clearTimeout(entry.idleTimer);
      this.#idleEntries.delete(entry);
      const wasSettled = job.isSettled;
      try {
        const waitTimeout = timeout && { ms: Math.max(1, Math.ceil(timeout.at - performance.now())), createError };
        const result = await job.wait(waiter, { timeout: waitTimeout, onRequest });
        results.set(key, result);
        return result as Result;
      } catch (error) {
        // After a reload of the settings, the job may belong to the previous service, whose shutdown has stopped it.
        if (!job.isStopped || !job.scope.shutdown.isCancelled) throw error;
      } finally {
        if (shouldOutliveWaiters && (!job.isSettled || wasSettled || entry.isRepeatExpected || job.scope !== scope))
          scope.recordLoadId(job.id);
        this.#releaseEntry(entry);
      }
    }
  }

  /**
   * Stops the idle jobs of the caller with `identityKey`. A job that has a waiter can no longer be joined, and stops
   * when its waiters leave, so that they get the API's own error if it has rejected their credential.
   */
  evictCaller(identityKey: string): void {
    for (const entry of this.#entriesByKey.values()) {
      if (entry.callerKey !== identityKey) continue;
      entry.shouldOutliveWaiters = false;
      entry.job.isEvicted = true;
      this.#entriesByKey.delete(entry.key);
      if (entry.job.waiterCount === 0) this.#stopEntry(entry);
    }
  }

  /** Stops all jobs, and waits briefly for them to save their checkpoints. */
  async close(): Promise<void> {
    for (const entry of this.#entriesByKey.values()) this.#stopEntry(entry);
    const allSettled = Promise.all([...this.#unsettledJobs].map(({ settled }) => settled));
    await Promise.race([allSettled, sleep(MAX_CLOSE_WAIT_MS, undefined, { ref: false })]);
  }

  #register(entry: RegistryEntry): RegistryEntry {
    const { key, job } = entry;
    this.#entriesByKey.set(key, entry);
    this.#unsettledJobs.add(job);
    entry.removeShutdownListener = job.scope.shutdown.onCancel(() => this.#stopEntry(entry));
    void job.settled.then(() => {
      this.#unsettledJobs.delete(job);
      if (!this.#idleEntries.has(entry)) return;
      if (entry.isRepeatExpected && !job.isStopped) this.#stopEntryAfter(entry, OUTCOME_RETENTION_MS);
      else this.#stopEntry(entry);
    });
    return entry;
  }

  /** Handles the departure of a waiter from the job of `entry`. */
  #releaseEntry(entry: RegistryEntry): void {
    const { job, callerKey } = entry;
    if (job.waiterCount > 0) return;
    if (job.isSettled || job.isStopped || !entry.shouldOutliveWaiters) {
      this.#stopEntry(entry);
      return;
    }
    this.#idleEntries.add(entry);
    this.#stopEntryAfter(entry, IDLE_JOB_TIMEOUT_MS);
    const idleEntries = [...this.#idleEntries];
    const callerEntries = idleEntries.filter((idleEntry) => idleEntry.callerKey === callerKey);
    if (callerEntries.length > MAX_IDLE_JOBS_PER_CALLER) this.#stopEntry(callerEntries[0] as RegistryEntry);
    else if (idleEntries.length > MAX_IDLE_JOBS) this.#stopEntry(idleEntries[0] as RegistryEntry);
  }

  /** Stops the longest-idle job if `byteCount` more bytes would nearly fill `pool`, unless it is the only load. */
  #relieveMemoryPressure(pool: MemoryPool, byteCount: number): void {
    const [idleEntry] = this.#idleEntries;
    if (!idleEntry || pool.reservedBytes + byteCount <= pool.limitMb * MIB * MAX_IDLE_MEMORY_RATIO) return;
    const hasOtherLoad = [...this.#entriesByKey.values()].some(
      (entry) => entry !== idleEntry && entry.shouldOutliveWaiters,
    );
    if (hasOtherLoad) this.#stopEntry(idleEntry);
  }

  #stopEntryAfter(entry: RegistryEntry, delayMs: number): void {
    clearTimeout(entry.idleTimer);
    entry.idleTimer = setTimeout(() => this.#stopEntry(entry), delayMs).unref();
  }

  #stopEntry(entry: RegistryEntry): void {
    clearTimeout(entry.idleTimer);
    entry.removeShutdownListener?.();
    this.#idleEntries.delete(entry);
    if (this.#entriesByKey.get(entry.key) === entry) this.#entriesByKey.delete(entry.key);
    entry.job.stop();
  }
}

/** Combines the identity and the permissions of `caller`. One identity can hold tokens with different scopes or roles. */
function buildCallerScopeKey({ identityKey, permissions, roles, client, grantId }: Caller): string {
  return JSON.stringify([identityKey, client, grantId, roles, permissions.map(({ subjectLabel }) => subjectLabel)]);
}
