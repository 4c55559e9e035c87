/** The contracts between a table load, which can outlive the call that began it, and the layers above and below it. */
import type { IncomingHttpHeaders } from "node:http";
import type { Cancellation } from "./cancellation.ts";
import type { CallError } from "./errors.ts";
import type { MemoryPool } from "./memory-budget.ts";

export interface UpstreamRequestRecord {
  /** The path and query, without any value that comes from the settings or the credential. */
  target: string;
  /** The profile whose API received the request. */
  profile?: string;
  /** Absent if no response was received. */
  status?: number;
  /** The `Date` header of the response, which shows the API's clock. */
  date?: string;
  /** True if the request only tested a credential or its form, and the response was discarded. */
  isProbe?: boolean;
}

/** What the pipeline provides to work that continues after its call has returned. */
export interface BackgroundScope {
  memoryPool: MemoryPool;
  /** Cancelled when the service starts to close. A listener can still call `recordRequests`. */
  shutdown: Cancellation;
  /** Adds `loadId` to the audit entry of the call. */
  recordLoadId(loadId: string): void;
  /** Writes an audit entry for `requests`, with the call's caller, tool and arguments. Throws if the write fails. */
  recordRequests(loadId: string, requests: UpstreamRequestRecord[], error?: CallError): void;
}

/** Replaces `limits.requestsPerCall` for a load. */
export interface RequestBudget {
  limit: number;
  /** The requests that count against `limit` in addition to those in `CallContext.requests`. */
  spentCount: number;
}

export interface ResponseHead {
  status: number;
  headers: IncomingHttpHeaders;
}

/** Schedules the requests of loads within the API's rate limits. */
export interface RequestPacer {
  /** Waits until a request may be sent. Once it resolves, `releaseSlot` must follow when the request has ended. */
  waitForSlot(call: { deadline: number; cancellation: Cancellation }): Promise<void>;
  releaseSlot(): void;
  /** Updates the schedule from the status and the rate-limit headers of `response`. */
  recordResponse(response: ResponseHead): void;
  /** Estimates how long `requestCount` further requests will wait for slots. */
  estimateWaitMs(requestCount: number): number;
  /** A request is being delayed. */
  readonly isWaiting: boolean;
  /** What remains of the API's daily quota, if the API reports it. */
  readonly remainingDailyCount: number | undefined;
}

export interface CheckpointRequest {
  path: string;
  query: unknown[];
  headers: Record<string, string>;
}

type CheckpointResponse = ResponseHead & { body: Buffer };

/** Saves the responses of a load, so that a later load can resume it. */
export interface ResponseCheckpoint {
  /** Returns the response to `request` that an interrupted load saved, or else calls `send` and saves its result. */
  fetchResponse(request: CheckpointRequest, send: () => Promise<CheckpointResponse>): Promise<CheckpointResponse>;
  /** Marks `request` as answered by other means, so that a repetition of it goes to the API. */
  excludeRequest(request: CheckpointRequest): void;
  /** Discards all saved responses, and starts to record again. */
  reset(): Promise<void>;
  /** The saved responses that have not been replayed yet. */
  readonly replayableCount: number;
}
