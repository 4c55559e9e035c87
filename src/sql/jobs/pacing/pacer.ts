import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { RequestPacer, ResponseHead } from "../../../core/background-load.ts";
import type { Caller } from "../../../core/caller.ts";
import { CallError } from "../../../core/errors.ts";
import { memoizeByKey } from "../../../core/memoize.ts";
import { Semaphore } from "../../../core/semaphore.ts";
import type { CallContext } from "../../../core/tool.ts";
import type { ApiClient } from "../../../proxy/api-client.ts";
import { MAX_LOAD_WAIT_MS, parseRetryAfterSeconds } from "../../../proxy/http/retry.ts";
import type { BlobStore } from "../../../storage/blobs/blob-store.ts";
import { openCallerBlobs } from "../../../storage/blobs/caller-blobs.ts";
import { ReportedLimits } from "./reported-limits.ts";
import { estimateScheduleWaitMs, recordAcceptedCount, recordRejection, takeScheduleSlot } from "./schedule.ts";
import { type ScheduleBlobs, SharedSchedule } from "./shared-schedule.ts";

/** How often a load looks for a change that another process or a response has made to its schedule. */
const RECHECK_INTERVAL_MS = 1000;
const MAX_ACCEPTED_TIMES = 10_000;

/** Paces the requests of all loads that use one credential and tenant. Requests get their slots in arrival order. */
export class LoadPacer implements RequestPacer {
  isWaiting = false;
  readonly #id = randomUUID();
  readonly #queue = new Semaphore(1);
  readonly #reportedLimits = new ReportedLimits();
  readonly #schedule: SharedSchedule;
  readonly #requestsPerMinute?: number;
  /** The times of the most recent responses other than 429, in ascending order. */
  readonly #acceptedTimes: number[] = [];
  /** A 429 that the schedule does not reflect yet. */
  #rejection?: { rejectedAt: number; retryAfterMs: number; isReportedInHeaders: boolean };
  #inFlightCount = 0;
  #refreshedAt = 0;

  constructor(blobs: Promise<ScheduleBlobs>, requestsPerMinute?: number) {
    this.#schedule = new SharedSchedule(blobs);
    this.#requestsPerMinute = requestsPerMinute;
  }

  get remainingDailyCount(): number | undefined {
    return this.#reportedLimits.getRemainingDailyCount(Date.now());
  }

  waitForSlot({ deadline, cancellation }: Pick<CallContext, "deadline" | "cancellation">): Promise<void> {
    return this.#queue.run(
      async () => {
        for (let sendTime = await this.#takeSlot(); sendTime > 0; sendTime = await this.#takeSlot()) {
          const delayMs = Math.max(1, Math.ceil(sendTime - Date.now()));
          if (performance.now() + delayMs >= deadline) throw createThrottledError(delayMs);
          this.isWaiting = true;
          await cancellation.sleep(Math.min(delayMs, RECHECK_INTERVAL_MS));
        }
        this.isWaiting = false;
        this.#inFlightCount++;
      },
      { cancellation },
    );
  }

  releaseSlot(): void {
    this.#inFlightCount--;
  }

  recordResponse(response: ResponseHead): void {
    const now = Date.now();
    this.#reportedLimits.update(response.headers, this.#inFlightCount, now);
    if (response.status !== 429) {
      if (this.#acceptedTimes.push(now) > 2 * MAX_ACCEPTED_TIMES) this.#acceptedTimes.splice(0, MAX_ACCEPTED_TIMES);
      return;
    }
    const retryAfterMs = (parseRetryAfterSeconds(response) ?? 0) * 1000;
    const pendingEnd = this.#rejection ? this.#rejection.rejectedAt + this.#rejection.retryAfterMs : now;
    if (now + retryAfterMs > pendingEnd && retryAfterMs > 0 && retryAfterMs <= MAX_LOAD_WAIT_MS)
      this.#rejection = { rejectedAt: now, retryAfterMs, isReportedInHeaders: this.#reportedLimits.isExhausted };
  }

  estimateWaitMs(requestCount: number): number {
    const now = Date.now();
    return Math.max(
      this.#reportedLimits.estimateWaitMs(requestCount, now),
      estimateScheduleWaitMs(this.#schedule.current, this.#requestsPerMinute, requestCount, now),
    );
  }

  /** Takes a slot and returns 0, or returns the `Date.now()` at which to try again. */
  async #takeSlot(): Promise<number> {
    if (Date.now() - this.#refreshedAt >= RECHECK_INTERVAL_MS) {
      await this.#schedule.refresh();
      this.#refreshedAt = Date.now();
    }
    const reportedSendTime = this.#reportedLimits.getNextSendTime(Date.now());
    if (reportedSendTime > Date.now() && !this.#rejection) return reportedSendTime;
    const { pausedUntil, learnedLimit } = this.#schedule.current;
    // Without a limit to share, a request costs no access to the store.
    if (this.#rejection || learnedLimit || this.#requestsPerMinute || pausedUntil > Date.now()) {
      const sendTime = await this.#takeSharedSlot();
      if (sendTime > 0) return sendTime;
    }
    if (reportedSendTime > Date.now()) return reportedSendTime;
    this.#reportedLimits.consumeSlot(Date.now());
    return 0;
  }

  #takeSharedSlot(): Promise<number> {
    return this.#schedule.update((schedule) => {
      const rejection = this.#rejection;
      this.#rejection = undefined;
      if (rejection) recordRejection(schedule, rejection, rejection.isReportedInHeaders ? [] : this.#acceptedTimes);
      recordAcceptedCount(schedule, this.#id, this.#acceptedTimes);
      return takeScheduleSlot(schedule, this.#requestsPerMinute, Date.now());
    });
  }
}

const getPacerCache = memoizeByKey(
  (_upstream: ApiClient["upstream"]) => new LRUCache<string, LoadPacer>({ max: 1000 }),
);

/** Returns the pacer for the credential and the tenant with which `caller` reaches the API of `apiClient`. */
export function getLoadPacer({ upstream, settings }: ApiClient, caller: Caller, blobStore: BlobStore): LoadPacer {
  // All callers without a credential of their own use the quota of the stored credential.
  const identityKey = `quota ${caller.credential ? caller.accounts[0] : ""}`;
  const cacheKey = JSON.stringify([identityKey, caller.tenantHeaders]);
  const pacers = getPacerCache(upstream);
  let pacer = pacers.get(cacheKey);
  if (!pacer) {
    // The schedule has no API data, so its key can omit the token, which differs between replicas when it rotates.
    const blobs = openCallerBlobs(blobStore, settings, {
      ...caller,
      identityKey,
      credential: undefined,
      grantId: undefined,
    });
    pacer = new LoadPacer(blobs, settings.upstream.requestsPerMinute);
    pacers.set(cacheKey, pacer);
  }
  return pacer;
}

function createThrottledError(delayMs: number): CallError {
  const retryAfterSeconds = Math.ceil(delayMs / 1000);
  const message = `The API's rate limit allows no request within limits.loadTimeoutMs (429). Try again in ${retryAfterSeconds} s.`;
  return new CallError("upstreamThrottled", message, { status: 429, retryAfterSeconds });
}
