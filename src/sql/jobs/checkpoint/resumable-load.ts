/** Runs a full load with a checkpoint, and decides whether the checkpoint of an earlier load is safe to resume. */
import { CallError } from "../../../core/errors.ts";
import { stringifyLosslessJson } from "../../../core/json/lossless.ts";
import { MIB } from "../../../core/units.ts";
import type { HttpResponse } from "../../../proxy/http/send.ts";
import { parseEnvelope } from "../../../proxy/pagination/envelope.ts";
import { parseResponseBody } from "../../../proxy/response/body.ts";
import type { CallerBlobs } from "../../../storage/blobs/caller-blobs.ts";
import type { TableFetchPlan } from "../../load/fetch-plan.ts";
import { getMaxReuseMs, isRecent, MAX_LOAD_AGE_MS } from "../../load/row-age.ts";
import type { TableSnapshot } from "../../load/snapshot.ts";
import type { TableFetcher } from "../../load/table-fetcher.ts";
import type { LoadWaiter } from "../load-job.ts";
import { describeRowSelection } from "../row-selection.ts";
import { LoadCheckpoint } from "./load-checkpoint.ts";
import { ResponseLog } from "./response-log.ts";

/** The number of saved responses that are compared with the API's current ones. */
const SAMPLE_SIZE = 3;
/** The fraction of `limits.inFlightMb` that unsaved responses may use in addition. */
const MAX_UNSAVED_MEMORY_RATIO = 1 / 4;
const UPSTREAM_FAILURE_CODE_PATTERN = /^(upstreamError|upstreamTimeout|upstreamUnreachable)$/;

/**
 * Calls `load`, which reads all rows of `fetchPlan` through the job fetcher `fetcher`, and keeps its responses in
 * `blobs` if it is interrupted. After a resume, `fetchedAt` is the time at which the interrupted load started.
 * The saved rows may be as old as those of a stored table. Older ones are used only if a refresh can follow.
 */
export async function runResumableLoad(
  fetchPlan: TableFetchPlan,
  fetcher: TableFetcher,
  blobs: CallerBlobs,
  load: () => Promise<TableSnapshot>,
): Promise<TableSnapshot> {
  const { call, apiClient } = fetcher;
  const key = stringifyLosslessJson(describeRowSelection(fetchPlan));
  const maxUnsavedBytes = apiClient.settings.limits.inFlightMb * MIB * MAX_UNSAVED_MEMORY_RATIO;
  const createLog = (): ResponseLog => new ResponseLog(blobs, key, maxUnsavedBytes);
  const log = createLog();
  const requestKeys = await log.restore();
  const { startedAt, savedAt, idleMs } = log.manifest;
  const isOutdated = idleMs >= getMaxReuseMs(savedAt - startedAt - idleMs, apiClient.settings.sql);
  const isRecentEnough = isRecent(startedAt, MAX_LOAD_AGE_MS) && (!isOutdated || fetcher.canRefreshTable);
  const isResumed = isRecentEnough && (await matchesSamplePages(log, requestKeys, fetchPlan, fetcher));
  const checkpoint = new LoadCheckpoint(log, requestKeys, createLog, call.memory);
  if (!isResumed && log.manifest.segmentCount > 0) await checkpoint.reset();

  let isInterrupted = false;
  call.checkpoint = checkpoint;
  try {
    if (!isResumed) return await load();
    try {
      return {
        ...(await load()),
        fetchedAt: new Date(startedAt),
        resumedCheckpoint: isOutdated ? "outdated" : "recent",
      };
    } catch (error) {
      if (isInterruption(error) || (error instanceof CallError && error.data.status === 401)) throw error;
      // The saved responses may be the cause, as with a cursor that has expired.
      await checkpoint.reset();
      fetcher.countCachedRows(fetchPlan.source, -fetcher.ownRowCount);
      return await load();
    }
  } catch (error) {
    isInterrupted = isInterruption(error);
    throw error;
  } finally {
    call.checkpoint = undefined;
    await checkpoint.close(isInterrupted && !(call as LoadWaiter).job?.isEvicted);
  }
}

/**
 * Returns whether the API still returns the rows in `log` for the first, the middle and the last
 * of `requestKeys`. An insertion or a deletion moves the rows of every later page.
 */
async function matchesSamplePages(
  log: ResponseLog,
  requestKeys: string[],
  fetchPlan: TableFetchPlan,
  fetcher: TableFetcher,
): Promise<boolean> {
  const { call, apiClient } = fetcher;
  if (fetcher.isFresh || requestKeys.length <= SAMPLE_SIZE) return false;
  for (let sampleIndex = SAMPLE_SIZE - 1; sampleIndex >= 0; sampleIndex--) {
    const requestKey = requestKeys[Math.round((sampleIndex * (requestKeys.length - 1)) / (SAMPLE_SIZE - 1))] as string;
    const savedResponse = await log.read(requestKey);
    if (!savedResponse) return false;
    try {
      const response = await apiClient.upstream.get(JSON.parse(requestKey), call);
      call.memory.release(response.body.length);
      const rowBytes = getRowBytes(response, fetchPlan, fetcher);
      if (!rowBytes.equals(getRowBytes(savedResponse, fetchPlan, fetcher))) return false;
    } catch (error) {
      if (isInterruption(error) || !(error instanceof CallError) || error.data.status === 401) throw error;
      return false;
    }
  }
  return true;
}

/** Returns the rows of a list `response` without its envelope, which may have a request id or the current time. */
function getRowBytes(response: HttpResponse, { source }: TableFetchPlan, { apiClient }: TableFetcher): Buffer {
  const { operation, pagination } = source.endpoint;
  const body = parseResponseBody(response, operation, apiClient.secretNames);
  const envelope = body.type === "json" ? parseEnvelope(body.json, response.headers, pagination) : undefined;
  return envelope ? Buffer.concat(envelope.rows.map((row) => envelope.json.getMaskedBytes(row))) : response.body;
}

/** Returns whether `error` is temporary, and does not invalidate the responses before it. */
function isInterruption(error: unknown): boolean {
  if (!(error instanceof CallError)) return false;
  if (error.code === "tableFetchFailed") return isInterruption(error.cause);
  if (error.kind === "cancelled" || error.kind === "limit" || error.code === "dailyQuotaExceeded") return true;
  const { status = 0 } = error.data;
  return UPSTREAM_FAILURE_CODE_PATTERN.test(error.code) && (status === 429 || status >= 500);
}
