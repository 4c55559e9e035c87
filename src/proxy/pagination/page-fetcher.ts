import { Cancellation } from "../../core/cancellation.ts";
import { CallError } from "../../core/errors.ts";
import type { CallContext } from "../../core/tool.ts";
import { MIB } from "../../core/units.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import type { ApiClient } from "../api-client.ts";
import type { HttpResponse } from "../http/send.ts";
import { type ApiRequest, formatRequestTarget } from "../request/api-request.ts";
import { parseResponseBody, type ResponseBody } from "../response/body.ts";

export interface FetchedResponse {
  response: HttpResponse;
  body: ResponseBody;
  /** The number of bytes that the response has reserved in `call.memory`. */
  reservedBytes: number;
}

const MAX_PREFETCH_RETRY_AFTER_SECONDS = 10;

/** Sends `request` and parses the response. */
export async function fetchEndpointResponse(
  apiClient: ApiClient,
  endpoint: Endpoint,
  request: ApiRequest,
  call: CallContext,
): Promise<FetchedResponse> {
  return parseAndReserveResponse(await apiClient.upstream.get(request, call), apiClient, endpoint, call);
}

/**
 * Parses `response`, and raises its memory reservation to its share of the heap if that exceeds its byte length.
 * Responses with many tiny values would otherwise exhaust the heap before they reached `limits.inFlightMb`.
 */
function parseAndReserveResponse(
  response: HttpResponse,
  { secretNames, settings }: ApiClient,
  { operation }: Endpoint,
  { memory }: CallContext,
): FetchedResponse {
  const body = parseResponseBody(response, operation, secretNames);
  const heapBytes = body.type === "json" ? Math.floor(body.json.heapFraction * settings.limits.inFlightMb * MIB) : 0;
  const reservedBytes = Math.max(response.body.length, heapBytes);
  memory.reserve(reservedBytes - response.body.length);
  return { response, body, reservedBytes };
}

/**
 * Fetches and prefetches the pages of one list. The paginator still requests each page in order, so a wrong
 * prediction wastes a request but never loses a row.
 */
export class PageFetcher {
  readonly #apiClient: ApiClient;
  readonly #endpoint: Endpoint;
  readonly #call: CallContext;
  readonly #prefetchesByTarget = new Map<string, Promise<HttpResponse>>();
  readonly #prefetchCancellation = new Cancellation();
  #removeCancelListener?: () => void;
  #hasMispredicted = false;

  constructor(apiClient: ApiClient, endpoint: Endpoint, call: CallContext) {
    this.#apiClient = apiClient;
    this.#endpoint = endpoint;
    this.#call = call;
  }

  /** Returns the prefetched response to `request`, or else sends `request`. */
  async fetch(request: ApiRequest): Promise<FetchedResponse> {
    const target = formatRequestTarget(request.path, request.query);
    const prefetchedResponse = this.#prefetchesByTarget.get(target);
    this.#hasMispredicted ||= !prefetchedResponse && this.#prefetchesByTarget.size > 0;
    this.#prefetchesByTarget.delete(target);
    const response = await (prefetchedResponse
      ? prefetchedResponse.catch((error: unknown) => this.#retryPrefetch(error, request))
      : this.#apiClient.upstream.get(request, this.#call));
    return parseAndReserveResponse(response, this.#apiClient, this.#endpoint, this.#call);
  }

  /** Sends `request` even if it has been prefetched, for a response that reflects the current state of the list. */
  async fetchCurrent(request: ApiRequest): Promise<FetchedResponse> {
    const response = await this.#apiClient.upstream.get(request, this.#call);
    return parseAndReserveResponse(response, this.#apiClient, this.#endpoint, this.#call);
  }

  /** Starts those of `requests` that are not yet in flight. Does nothing after the first wrong prediction. */
  prefetch(requests: ApiRequest[]): void {
    if (this.#hasMispredicted) return;
    const cancellation = this.#prefetchCancellation;
    this.#removeCancelListener ??= this.#call.cancellation.onCancel(() => cancellation.cancel());
    for (const request of requests) {
      const target = formatRequestTarget(request.path, request.query);
      if (this.#prefetchesByTarget.has(target)) continue;
      const pendingResponse = this.#apiClient.upstream.get(request, { ...this.#call, cancellation });
      // Prevents an unhandled rejection. The error matters only if `fetch` is later called for this page.
      pendingResponse.catch(() => {});
      this.#prefetchesByTarget.set(target, pendingResponse);
    }
  }

  /** Cancels the prefetches that are still in flight. */
  close(): void {
    this.#removeCancelListener?.();
    this.#prefetchCancellation.cancel();
  }

  /**
   * Retries a prefetch that failed with upstream 429 or local 503 (`limits.inFlightMb`), because the concurrency limit
   * has since been lowered and memory released. Rethrows any other `error`, and one with a long `retryAfterSeconds`.
   */
  #retryPrefetch(error: unknown, request: ApiRequest): Promise<HttpResponse> {
    const isOverloadError = error instanceof CallError && error.data.status === (error.kind === "limit" ? 503 : 429);
    if (!isOverloadError || (error.data.retryAfterSeconds ?? 0) > MAX_PREFETCH_RETRY_AFTER_SECONDS) throw error;
    return this.#apiClient.upstream.get(request, this.#call);
  }
}
