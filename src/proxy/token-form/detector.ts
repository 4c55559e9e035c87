/**
 * Finds the prefix with which an API reads a token in `Authorization`. A success does not prove a prefix, because many
 * APIs ignore a header that they cannot parse and serve their anonymous view.
 */
import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { CallError } from "../../core/errors.ts";
import { Semaphore } from "../../core/semaphore.ts";
import type { CallContext, UpstreamRequestRecord } from "../../core/tool.ts";
import { createUpstreamTimeoutError, type HttpResponse } from "../http/send.ts";
import { type ApiRequest, formatRequestTarget } from "../request/api-request.ts";
import { deduplicatePrefixes, isTokenScheme, type TokenPlacement } from "./placement.ts";
import { type ProbeSender, type TokenProbe, TokenProber } from "./prober.ts";

export interface DetectionRequest {
  request: ApiRequest;
  call: CallContext;
  placement: TokenPlacement;
  /** Returns a name that all requests of the same operation share. */
  getOperationName(): string;
  sendWithPrefix(prefix: string): Promise<HttpResponse>;
  sendProbe: ProbeSender;
}

interface CredentialState {
  /** Once set, no other prefix is sent for this credential, so an expired token fails instead of being ignored. */
  provenPrefix?: string;
  /** The prefix to send while none is proven. It is absent until the first detection has ended. */
  defaultPrefix?: string;
  /** Held during a detection, so that concurrent requests use its result. */
  detectionLock: Semaphore;
  /** The prefix of the responses that a call received without a comparison. The key is `call.requests`. */
  uncomparedPrefixByCall: WeakMap<UpstreamRequestRecord[], string>;
}

const MAX_CACHE_ENTRIES = 10_000;
const OBSERVATION_TTL_MS = 10 * 60_000;
const MAX_PREFIX_COUNT = 6;
/** A page with fewer rows is probably the last one, where a difference in the number of rows would show. */
const MIN_FULL_PAGE_ROW_COUNT = 10;

/** Holds what was learned about one API and about each credential that was sent to it. */
export class TokenFormDetector {
  readonly #statesByCredentialKey = new LRUCache<string, CredentialState>({ max: MAX_CACHE_ENTRIES });
  /**
   * The keys of recent observations that make a probe unnecessary: an operation is protected, a prefix is ignored, or
   * a detection was inconclusive.
   */
  readonly #observations = new LRUCache<string, true>({ max: MAX_CACHE_ENTRIES, ttl: OBSERVATION_TTL_MS });
  /** The prefix that was last proven for any credential. It is only tried first, as an API may have several schemes. */
  #apiPrefix?: string;

  /** Sends the request with the proven prefix of its credential, and first detects that prefix if there is none. */
  async send(detection: DetectionRequest): Promise<HttpResponse> {
    const { call, placement } = detection;
    const credentialKey = hashParts(placement.token, placement.prefixes);
    const state = this.#getState(credentialKey);
    if (state.provenPrefix !== undefined) {
      assertSamePrefix(state, call);
      return detection.sendWithPrefix(state.provenPrefix);
    }
    const prober = new TokenProber(placement.token, detection.sendProbe, call.memory);
    try {
      const probe = await this.#findResult(detection, prober, state, credentialKey);
      if (probe) {
        assertSamePrefix(state, call);
        return prober.selectResult(probe);
      }
    } finally {
      prober.release();
    }
    return this.send(detection);
  }

  /** Resolves to `undefined` if a concurrent detection has changed `state`, so that the request must start again. */
  async #findResult(
    detection: DetectionRequest,
    prober: TokenProber,
    state: CredentialState,
    credentialKey: string,
  ): Promise<TokenProbe | undefined> {
    const { call } = detection;
    const getInconclusiveKey = (probe: TokenProbe): string =>
      hashParts(credentialKey, call.caller.tenantHeaders, probe.prefix, describeResponse(probe, detection));
    const canSkipDetection = (probe: TokenProbe): boolean => {
      if (state.provenPrefix !== undefined) return probe.prefix === state.provenPrefix;
      if (probe.outcome === "unavailable") return true;
      if (!this.#observations.has(getInconclusiveKey(probe))) return false;
      if (probe.outcome === "succeeded") state.uncomparedPrefixByCall.set(call.requests, probe.prefix);
      return true;
    };

    const firstProbe = state.defaultPrefix === undefined ? undefined : await prober.sendToken(state.defaultPrefix);
    if (firstProbe && canSkipDetection(firstProbe)) return firstProbe;
    const timeout = { ms: Math.max(1, call.deadline - performance.now()), createError: createUpstreamTimeoutError };
    await state.detectionLock.acquire({ cancellation: call.cancellation, timeout });
    const prefixes = this.#orderPrefixes(detection.placement, firstProbe);
    try {
      if (firstProbe && canSkipDetection(firstProbe)) return firstProbe;
      if (state.provenPrefix !== undefined || (!firstProbe && state.defaultPrefix !== undefined)) return undefined;
      const { probe, isProven } = await this.#detectPrefix(detection, prober, prefixes, firstProbe);
      if (isProven) state.provenPrefix = this.#apiPrefix = probe.prefix;
      else if (probe.outcome !== "unavailable") {
        state.defaultPrefix = probe.prefix;
        this.#observations.set(getInconclusiveKey(probe), true);
      }
      return probe;
    } finally {
      state.defaultPrefix ??= prefixes[0];
      state.detectionLock.release();
    }
  }

  #orderPrefixes({ prefixes, describedPrefix }: TokenPlacement, firstProbe?: TokenProbe): string[] {
    const isCallersChoice = describedPrefix === undefined && prefixes[0] !== "Bearer";
    const preferred = [firstProbe?.prefix, isCallersChoice ? prefixes[0] : describedPrefix, this.#apiPrefix];
    return deduplicatePrefixes([...preferred.filter((prefix) => prefix !== undefined), ...prefixes]);
  }

  /** Tries `prefixes` in order until one is proven. Otherwise resolves to the probe that best represents the caller. */
  async #detectPrefix(
    detection: DetectionRequest,
    prober: TokenProber,
    prefixes: string[],
    firstProbe?: TokenProbe,
  ): Promise<{ probe: TokenProbe; isProven: boolean }> {
    const operationName = detection.getOperationName();
    const protectedKey = hashParts("protected", operationName, detection.call.caller.tenantHeaders);
    const probes: TokenProbe[] = [];
    for (const prefix of prefixes) {
      const probe = prefix === firstProbe?.prefix ? firstProbe : await prober.sendToken(prefix);
      probes.push(probe);
      const isDescribed = prefix === detection.placement.describedPrefix;
      const isExpected = isDescribed || prefix === this.#apiPrefix;
      if (probe.outcome === "unavailable" || (probe.outcome === "failed" && isExpected && probes.length === 1))
        return { probe, isProven: false };
      if (probe.outcome !== "succeeded") {
        addChallengeScheme(prefixes, probe.response);
        continue;
      }
      // After a rejection, a success with the described prefix may be the anonymous view, so it is compared too.
      const isTrusted = probes.length === 1 && (isDescribed || (isExpected && this.#observations.has(protectedKey)));
      if (isTrusted) return { probe, isProven: true };
      if (await prober.differsFromAnonymous(probe, isExpected)) {
        if ((await prober.getAnonymousProbe()).outcome === "rejected") this.#observations.set(protectedKey, true);
        return { probe, isProven: true };
      }
    }

    // Every success equals the anonymous view: either the resource is public, or the API ignores that prefix.
    const successes = probes.filter(({ outcome }) => outcome === "succeeded");
    const rejection = probes.find(({ outcome }) => outcome === "rejected");
    for (const probe of successes) {
      const ignoredKey = hashParts("ignored", probe.prefix, rejection && operationName);
      if (this.#observations.has(ignoredKey)) continue;
      if (await prober.rejectsInvalidToken(probe.prefix)) return { probe, isProven: true };
      this.#observations.set(ignoredKey, true);
    }
    const probe =
      successes.length === 0
        ? await selectFailure(probes, prober)
        : (successes.find(({ prefix }) => prefix === this.#apiPrefix) ?? rejection ?? (probes[0] as TokenProbe));
    return { probe, isProven: false };
  }

  #getState(credentialKey: string): CredentialState {
    let state = this.#statesByCredentialKey.get(credentialKey);
    if (!state) {
      state = { detectionLock: new Semaphore(1), uncomparedPrefixByCall: new WeakMap() };
      this.#statesByCredentialKey.set(credentialKey, state);
    }
    return state;
  }
}

/** Selects the failure for which the API read the token: one whose status differs from that of no credential. */
async function selectFailure(probes: TokenProbe[], prober: TokenProber): Promise<TokenProbe> {
  const [firstProbe] = probes as [TokenProbe];
  if (probes.every(({ response }) => response.status === firstProbe.response.status)) return firstProbe;
  const anonymousStatus = (await prober.getAnonymousProbe()).response.status;
  const candidates = probes.filter(({ response }) => response.status !== anonymousStatus);
  // A 400 or a 401 may mean that the API rejects the prefix.
  return candidates.find(({ response }) => response.status > 401) ?? candidates[0] ?? firstProbe;
}

/** Appends to `prefixes` the scheme that `WWW-Authenticate` names, such as `Api-Key`. */
function addChallengeScheme(prefixes: string[], { headers }: HttpResponse): void {
  const scheme = /^[a-z][\w-]{0,30}(?=$|[ ,])/i.exec(String(headers["www-authenticate"] ?? ""))?.[0];
  if (scheme === undefined || !isTokenScheme(scheme) || prefixes.length >= MAX_PREFIX_COUNT) return;
  if (deduplicatePrefixes([...prefixes, scheme]).length > prefixes.length) prefixes.push(scheme);
}

/**
 * Describes the responses for which an inconclusive detection is not repeated. The full pages of one list share a
 * description, and so do the records of one operation, so that a public API is not probed on every request. A failure
 * and a short page are described by their exact target.
 */
function describeResponse({ outcome, response, fingerprint }: TokenProbe, detection: DetectionRequest): unknown[] {
  const { path, query } = detection.request;
  const { rowCount, nextPagePaths } = fingerprint;
  const isShortPage = query.length > 0 ? (rowCount ?? 0) < MIN_FULL_PAGE_ROW_COUNT : rowCount === 0;
  return outcome !== "succeeded" || isShortPage
    ? [response.status, formatRequestTarget(path, query), rowCount]
    : [detection.getOperationName(), rowCount, nextPagePaths];
}

/** Throws if `call` has already received responses with another prefix than the one that is now proven. */
function assertSamePrefix({ provenPrefix, uncomparedPrefixByCall }: CredentialState, call: CallContext): void {
  const usedPrefix = uncomparedPrefixByCall.get(call.requests);
  if (provenPrefix === undefined || usedPrefix === undefined || usedPrefix === provenPrefix) return;
  const message = `The API reads the token only with the prefix "${provenPrefix}", so earlier responses of this call may lack rows (502). Repeat the call. To skip this detection, set upstream.tokenPrefix to "${provenPrefix}".`;
  throw new CallError("tokenFormUnverified", message, { status: 502 });
}

function hashParts(...parts: unknown[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url");
}
