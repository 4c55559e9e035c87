import type { Caller, RequestAuth } from "../core/caller.ts";
import { CallError, createBadResponseError } from "../core/errors.ts";
import { waitForImmediate } from "../core/event-loop.ts";
import type { SecretFieldMatcher } from "../core/json/secret-fields.ts";
import {
  type CallContext,
  getRemainingRequestCount,
  isSuccessfulRequest,
  type UpstreamRequestRecord,
} from "../core/tool.ts";
import type { SpanAttributes, TraceSpan } from "../core/trace-span.ts";
import type { LimitSettings } from "../settings/file.ts";
import type { UpstreamSettings } from "../settings/sections/upstream.ts";
import type { Settings } from "../settings/settings.ts";
import { AdaptiveConcurrencyLimiter } from "./concurrency-limiter.ts";
import { createHttpConnector, type HttpConnection, type HttpConnector } from "./http/connection.ts";
import {
  getRedirectUrl,
  isRedirect,
  MAX_REDIRECTS,
  type ResolvedHttpRequest,
  resolveDownloadRequest,
} from "./http/redirect.ts";
import { getHttpRetryDelayMs, getLoadRetryDelayMs } from "./http/retry.ts";
import { createUpstreamTimeoutError, type HttpResponse, sendGet } from "./http/send.ts";
import { RequestThrottle } from "./http/throttle.ts";
import { redactText } from "./redact.ts";
import { type ApiRequest, formatRequestTarget } from "./request/api-request.ts";
import type { UpstreamTarget } from "./request/upstream-target.ts";
import { createConnectionError } from "./response/upstream-errors.ts";

/** The catalog lookups and access checks that `Upstream` applies to each request. */
export interface UpstreamRequestPolicy {
  /** Throws unless `caller` is authorized to send `request`. */
  authorizeRequest(caller: Caller, request: ApiRequest): void;
  /** Returns the name of the tool whose operation matches `path`, if that operation is exposed. */
  findToolName(path: string): string | undefined;
  secretNames: SecretFieldMatcher;
  /** Called when the API responds to `caller` with 401, so that data cached for that caller can be deleted. */
  onUnauthorized(caller: Caller): void;
}

/** The state shared by all redirects and retries of one request with one `auth`. */
interface UpstreamRequestState {
  call: CallContext;
  auth: RequestAuth;
  /** The values to mask in errors and in `call.requests`. */
  secrets: string[];
  /** The `performance.now()` at which `upstream.timeoutMs` expires. */
  deadline: number;
  probeRecords?: UpstreamRequestRecord[];
}

/** Sends requests to one API with a given auth. It manages the connection pool, limits, redirects and retries. */
export class RequestSender {
  readonly #concurrencyLimiter: AdaptiveConcurrencyLimiter;
  readonly #target: UpstreamTarget;
  readonly #settings: UpstreamSettings;
  readonly #limits: LimitSettings;
  readonly #policy: UpstreamRequestPolicy;
  readonly #connect: HttpConnector;
  readonly #throttle?: RequestThrottle;
  #connectionPromise?: Promise<HttpConnection>;
  #connection?: HttpConnection;
  #hasApiResponded = false;

  constructor({ upstream, limits }: Settings, target: UpstreamTarget, policy: UpstreamRequestPolicy) {
    this.#concurrencyLimiter = new AdaptiveConcurrencyLimiter(upstream.concurrency);
    this.#target = target;
    this.#settings = upstream;
    this.#limits = limits;
    this.#policy = policy;
    this.#connect = createHttpConnector(upstream);
    this.#throttle = upstream.requestsPerMinute ? new RequestThrottle(upstream.requestsPerMinute) : undefined;
  }

  /**
   * Sends `request` with `auth`, and resolves to the last response, whatever its status is. `secrets` are masked in
   * errors and records. If `probeRecords` is given, each request is recorded as a probe, and is appended to it too.
   */
  send(
    request: ApiRequest,
    call: CallContext,
    auth: RequestAuth,
    secrets: string[],
    probeRecords?: UpstreamRequestRecord[],
  ): Promise<HttpResponse> {
    const deadline = performance.now() + this.#settings.timeoutMs;
    return this.#sendWithRedirects(request, { call, auth, secrets, deadline, probeRecords });
  }

  async close(): Promise<void> {
    const connection = await this.#connectionPromise?.catch(() => undefined);
    await connection?.destroy();
  }

  async #sendWithRedirects(initialRequest: ApiRequest, state: UpstreamRequestState): Promise<HttpResponse> {
    let request = this.#resolveRequest(initialRequest, state);
    for (let redirectCount = 0; ; redirectCount++) {
      const isApiRequest = request.url === this.#target.url;
      const response = isApiRequest
        ? await this.#sendWithRetries(this.#connection ?? (await this.#openConnection()), request, state)
        : await this.#sendToDownloadHost(request, state);
      if (!isRedirect(response)) return response;

      state.call.memory.release(response.body.length);
      const redirectUrl = getRedirectUrl(response, request.url.origin + request.target);
      if (!redirectUrl) {
        const reason = `it is a redirect (${response.status}) without a valid Location header.`;
        throw createBadResponseError("redirectRejected", reason);
      }
      if (redirectCount === MAX_REDIRECTS)
        throw createBadResponseError("redirectRejected", `it redirects more than ${MAX_REDIRECTS} times.`);
      // A redirect from a download host never becomes an API request, or that host could direct the credential.
      const apiRequest = isApiRequest ? this.#target.toApiRequest(redirectUrl, initialRequest.headers) : undefined;
      if (apiRequest && this.#policy.findToolName(apiRequest.path) !== undefined) {
        this.#policy.authorizeRequest(state.call.caller, apiRequest);
        request = this.#resolveRequest(apiRequest, state);
      } else {
        request = resolveDownloadRequest(redirectUrl, this.#target.origin, this.#settings, state.secrets);
      }
    }
  }

  #resolveRequest(request: ApiRequest, { call, auth, secrets }: UpstreamRequestState): ResolvedHttpRequest {
    const { target, headers } = this.#target.buildHttpRequest(request, call, auth);
    // A redirect or a next-page link may contain the credential under any parameter name.
    const redactedTarget = redactText(formatRequestTarget(request.path, request.query), secrets, "data");
    return { url: this.#target.url, target, headers, redactedTarget };
  }

  async #openConnection(): Promise<HttpConnection> {
    this.#connectionPromise ??= this.#connect(this.#target.url);
    this.#connection = await this.#connectionPromise;
    return this.#connection;
  }

  async #sendToDownloadHost(request: ResolvedHttpRequest, state: UpstreamRequestState): Promise<HttpResponse> {
    const connection = await this.#connect(request.url);
    try {
      const response = await this.#sendWithRetries(connection, request, state);
      // Report a 502: this host received no credential, so its 401 must not sign the caller out.
      if (response.status >= 400) {
        const reason = `the download host ${request.url.host} responded with status ${response.status}.`;
        throw createBadResponseError("downloadFailed", reason);
      }
      return response;
    } finally {
      await connection.destroy();
    }
  }

  async #sendWithRetries(
    connection: HttpConnection,
    request: ResolvedHttpRequest,
    state: UpstreamRequestState,
  ): Promise<HttpResponse> {
    const { call } = state;
    const { caller, cancellation, memory } = call;
    const { url, target, headers } = request;
    const isApiRequest = url === this.#target.url;
    const pacer = isApiRequest ? call.pacer : undefined;
    const getRemainingMs = (): number => Math.ceil(Math.min(state.deadline, call.deadline) - performance.now());
    // Time spent waiting for the throttle or for a slot does not count against `upstream.timeoutMs`.
    const sendAttempt = async (waitedMs: number): Promise<HttpResponse> => {
      state.deadline += waitedMs;
      if (call.consumeRequestQuota) await call.consumeRequestQuota();
      const timeoutMs = getRemainingMs();
      if (timeoutMs <= 0) throw createUpstreamTimeoutError();
      const record = this.#recordRequest(request, state);
      const options = { origin: url.origin, target, headers, timeoutMs, cancellation, memory };
      const response = await (call.span
        ? this.#sendInSpan(call.span, connection, request, options)
        : sendGet(connection, options));
      record.status = response.status;
      record.date = response.headers.date;
      return response;
    };
    for (let attemptCount = 1; ; attemptCount++) {
      if (pacer) {
        const queuedAt = performance.now();
        await pacer.waitForSlot(call);
        state.deadline += performance.now() - queuedAt;
      }
      let outcome: HttpResponse | Error;
      try {
        // The key "" is the stored credential.
        if (isApiRequest && this.#throttle)
          state.deadline += await this.#throttle.waitForSlot(caller.credential ? caller.identityKey : "", call);
        outcome = await (isApiRequest
          ? this.#concurrencyLimiter.run((caller.credential && caller.accounts[0]) ?? "", call, sendAttempt)
          : sendAttempt(0));
        await waitForImmediate();
      } catch (error) {
        if (error instanceof CallError) throw error;
        outcome = error as Error;
      } finally {
        pacer?.releaseSlot();
      }
      this.#hasApiResponded ||= !(outcome instanceof Error);
      if (pacer && !(outcome instanceof Error)) {
        pacer.recordResponse(outcome);
        const delayMs = getLoadRetryDelayMs(outcome, { attemptCount, remainingMs: call.deadline - performance.now() });
        if (delayMs !== undefined) {
          memory.release(outcome.body.length);
          await cancellation.sleep(delayMs);
          state.deadline = performance.now() + this.#settings.timeoutMs;
          continue;
        }
        if (outcome.status === 429) return outcome;
      }
      if (!(outcome instanceof Error) && outcome.status < 400) return outcome;
      const retryDelayMs = getHttpRetryDelayMs(outcome, {
        attemptCount,
        remainingMs: getRemainingMs(),
        hasProgress: call.requests.some(isSuccessfulRequest),
        hasApiResponded: this.#hasApiResponded,
      });
      if (retryDelayMs === undefined) {
        if (outcome instanceof Error) throw createConnectionError(outcome, url.host);
        return outcome;
      }
      if (!(outcome instanceof Error)) memory.release(outcome.body.length);
      await cancellation.sleep(retryDelayMs);
    }
  }

  /** Sends one attempt in a child span of `parentSpan`. The span names the tool, because the path contains arguments. */
  async #sendInSpan(
    parentSpan: TraceSpan,
    connection: HttpConnection,
    { url, redactedTarget }: ResolvedHttpRequest,
    options: Parameters<typeof sendGet>[1],
  ): Promise<HttpResponse> {
    const span = parentSpan.startChild("client");
    const isApiRequest = url === this.#target.url;
    if (isApiRequest) options.headers.traceparent = span.traceparent;
    const toolName = isApiRequest ? this.#policy.findToolName(redactedTarget.split("?", 1)[0] as string) : undefined;
    const name = toolName ? `GET ${toolName}` : "GET";
    const attributes: SpanAttributes = { "http.request.method": "GET", "server.address": url.hostname };
    try {
      const response = await sendGet(connection, options);
      attributes["http.response.status_code"] = response.status;
      span.end(name, attributes, response.status >= 400 ? String(response.status) : undefined);
      return response;
    } catch (error) {
      span.end(name, attributes, String((error as NodeJS.ErrnoException).code ?? "_OTHER"));
      throw error;
    }
  }

  /** Appends `request` to `call.requests`. Throws if the call was cancelled or has reached `limits.requestsPerCall`. */
  #recordRequest(request: ResolvedHttpRequest, { call, probeRecords }: UpstreamRequestState): UpstreamRequestRecord {
    call.cancellation.throwIfCancelled();
    const { requestsPerCall } = this.#limits;
    if (getRemainingRequestCount(call, requestsPerCall) <= 0) {
      const message = `This call needs more than ${call.requestBudget?.limit ?? requestsPerCall} API requests (limits.requestsPerCall, 429). Narrow it with a filter.`;
      throw new CallError("requestLimitExceeded", message, { status: 429 });
    }
    const record: UpstreamRequestRecord = { target: request.redactedTarget, profile: this.#settings.profile };
    if (probeRecords) probeRecords.push(Object.assign(record, { isProbe: true }));
    call.requests.push(record);
    call.onRequest?.(record);
    return record;
  }
}
