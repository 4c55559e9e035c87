import type { CheckpointRequest, ResponseCheckpoint } from "../../../core/background-load.ts";
import type { CallContext } from "../../../core/tool.ts";
import type { HttpResponse } from "../../../proxy/http/send.ts";
import type { ResponseLog } from "./response-log.ts";

/**
 * Records the responses of a load, and replays those of an interrupted one. The paginator then rebuilds its state from
 * the same pages, so its checks for duplicate and shifted rows span the interruption.
 *
 * Only the first use of a request is recorded or replayed. A repeated request is a verification, and goes to the API.
 */
export class LoadCheckpoint implements ResponseCheckpoint {
  readonly #createLog: () => ResponseLog;
  readonly #memory: CallContext["memory"];
  readonly #replayableKeys: Set<string>;
  readonly #usedKeys = new Set<string>();
  #log: ResponseLog;
  #isClosed = false;

  /** `replayableKeys` are the requests that `log` has restored. `createLog` creates an empty log with the same key. */
  constructor(log: ResponseLog, replayableKeys: string[], createLog: () => ResponseLog, memory: CallContext["memory"]) {
    this.#log = log;
    this.#replayableKeys = new Set(replayableKeys);
    this.#createLog = createLog;
    this.#memory = memory;
  }

  get replayableCount(): number {
    return this.#replayableKeys.size;
  }

  async fetchResponse(request: CheckpointRequest, send: () => Promise<HttpResponse>): Promise<HttpResponse> {
    const log = this.#log;
    const requestKey = buildRequestKey(request);
    const isFirstUse = !this.#usedKeys.has(requestKey);
    this.#usedKeys.add(requestKey);
    const replayedResponse = this.#replayableKeys.delete(requestKey) ? await log.read(requestKey) : undefined;
    if (replayedResponse) {
      this.#memory.reserve(replayedResponse.body.length);
      return replayedResponse;
    }
    const response = await send();
    if (isFirstUse && !this.#isClosed && log === this.#log) await log.append(requestKey, { ...response });
    return response;
  }

  excludeRequest(request: CheckpointRequest): void {
    const requestKey = buildRequestKey(request);
    this.#usedKeys.add(requestKey);
    this.#replayableKeys.delete(requestKey);
  }

  async reset(): Promise<void> {
    const previousLog = this.#log;
    this.#log = this.#createLog();
    this.#replayableKeys.clear();
    this.#usedKeys.clear();
    await previousLog.delete();
  }

  /** Stops recording. With `shouldKeep`, saves the responses for a later load, and otherwise deletes them. */
  close(shouldKeep: boolean): Promise<void> {
    this.#isClosed = true;
    return shouldKeep ? this.#log.save() : this.#log.delete();
  }
}

function buildRequestKey({ path, query, headers }: CheckpointRequest): string {
  return JSON.stringify({ path, query, headers });
}
