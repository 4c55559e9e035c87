import { CallError } from "../../core/errors.ts";
import type { CallContext, UpstreamRequestRecord } from "../../core/tool.ts";
import type { HttpResponse } from "../http/send.ts";
import {
  createResponseFingerprint,
  findDifferingPaths,
  hasStableDifference,
  type ResponseFingerprint,
} from "./response-fingerprint.ts";

/** Sends one fixed request with `token` after `prefix`, or with no token. Appends what it sends to `probeRecords`. */
export type ProbeSender = (
  form: { prefix: string; token: string } | undefined,
  probeRecords: UpstreamRequestRecord[],
) => Promise<HttpResponse>;

export interface TokenProbe {
  /** "" for the bare token, and also for a request without a token. */
  prefix: string;
  /** `rejected`: the API did not accept the credential. `unavailable`: the response does not show whether it did. */
  outcome: "succeeded" | "rejected" | "failed" | "unavailable";
  response: HttpResponse;
  fingerprint: ResponseFingerprint;
  /** Set if the API redirected to a login page. `response` is then a substitute. */
  redirectError?: CallError;
  records: UpstreamRequestRecord[];
}

const UNAVAILABLE_STATUSES = new Set([429, 502, 503, 504]);

/** Sends one request in several forms, and compares the responses with the response to no credential. */
export class TokenProber {
  /** The probes whose bodies are reserved in `call.memory`. */
  readonly #retainedProbes = new Set<TokenProbe>();
  readonly #volatilePaths = new Set<string>();
  #anonymousProbe?: TokenProbe;
  /** The invalid token that stands for no credential, behind a gateway that requires a header and does not check it. */
  #anonymousForm?: Parameters<ProbeSender>[0];

  constructor(
    readonly token: string,
    readonly sendRequest: ProbeSender,
    readonly memory: CallContext["memory"],
  ) {}

  /** Sends the token after `prefix`. The body stays reserved until `release`. */
  async sendToken(prefix: string): Promise<TokenProbe> {
    const probe = await this.#sendProbe({ prefix, token: this.token });
    this.#retainedProbes.add(probe);
    return probe;
  }

  /** Sends the request without a token, once. */
  async getAnonymousProbe(): Promise<TokenProbe> {
    this.#anonymousProbe ??= await this.#sendAndDiscard(undefined);
    return this.#anonymousProbe;
  }

  /** Whether the API rejects an invalid token after `prefix`, which shows that it reads that form. */
  async rejectsInvalidToken(prefix: string): Promise<boolean> {
    return (await this.#sendAndDiscard(this.#createInvalidForm(prefix))).outcome === "rejected";
  }

  /**
   * Whether the successful `probe`, which must be the latest, shows other data than the request without a token. A
   * difference between two bodies is confirmed by repeating the earlier request, unless `isExpected`.
   */
  async differsFromAnonymous(probe: TokenProbe, isExpected: boolean): Promise<boolean> {
    let isAnonymousEarlier = this.#anonymousProbe !== undefined;
    let anonymous = await this.getAnonymousProbe();
    if (anonymous.outcome === "rejected") {
      const invalidForm = this.#createInvalidForm(probe.prefix);
      anonymous = await this.#sendAndDiscard(invalidForm);
      if (anonymous.outcome !== "succeeded") return true;
      [this.#anonymousProbe, this.#anonymousForm, isAnonymousEarlier] = [anonymous, invalidForm, false];
    }
    // A 429 may be the smaller quota of anonymous users, so it is confirmed like any other difference.
    if (anonymous.outcome === "unavailable" && anonymous.response.status !== 429) throw createProbeError(anonymous);
    const differingPaths = findDifferingPaths(probe.fingerprint, anonymous.fingerprint);
    if (differingPaths.every((path) => this.#volatilePaths.has(path))) return false;
    if (isExpected) return true;

    const [before, middle] = isAnonymousEarlier ? [anonymous, probe] : [probe, anonymous];
    const after = await this.#sendAndDiscard(
      isAnonymousEarlier ? this.#anonymousForm : { prefix: probe.prefix, token: this.token },
    );
    if (after.outcome !== before.outcome) throw createProbeError(after.outcome === "succeeded" ? before : after);
    for (const path of findDifferingPaths(before.fingerprint, after.fingerprint)) this.#volatilePaths.add(path);
    return hasStableDifference(before.fingerprint, middle.fingerprint, after.fingerprint);
  }

  /** Makes `probe` the result of the request: its body stays reserved, and its records are no longer probes. */
  selectResult(probe: TokenProbe): HttpResponse {
    this.#retainedProbes.delete(probe);
    for (const record of probe.records) record.isProbe = undefined;
    if (probe.redirectError) throw probe.redirectError;
    return probe.response;
  }

  /** Releases the body of every probe that was not selected. */
  release(): void {
    for (const { response } of this.#retainedProbes) this.memory.release(response.body.length);
    this.#retainedProbes.clear();
  }

  #createInvalidForm(prefix: string): Parameters<ProbeSender>[0] {
    return { prefix, token: this.token.replace(/[a-z\d]/gi, "0") };
  }

  async #sendAndDiscard(form: Parameters<ProbeSender>[0]): Promise<TokenProbe> {
    const probe = await this.#sendProbe(form);
    this.memory.release(probe.response.body.length);
    return { ...probe, response: { ...probe.response, body: Buffer.alloc(0) } };
  }

  async #sendProbe(form: Parameters<ProbeSender>[0]): Promise<TokenProbe> {
    const records: UpstreamRequestRecord[] = [];
    let redirectError: CallError | undefined;
    const response = await this.sendRequest(form, records).catch((error: unknown): HttpResponse => {
      if (!(error instanceof CallError && error.code === "redirectRejected")) throw error;
      redirectError = error;
      return { status: 401, headers: {}, body: Buffer.alloc(0) };
    });
    const fingerprint = createResponseFingerprint(response, this.token);
    const outcome = classifyResponse(response, fingerprint);
    return { prefix: form?.prefix ?? "", outcome, response, fingerprint, redirectError, records };
  }
}

function classifyResponse({ status }: HttpResponse, { isErrorBody }: ResponseFingerprint): TokenProbe["outcome"] {
  if (status >= 200 && status < 300) return isErrorBody ? "rejected" : "succeeded";
  // Some frameworks answer an invalid token with 403.
  if (status === 401 || status === 403) return "rejected";
  return UNAVAILABLE_STATUSES.has(status) ? "unavailable" : "failed";
}

function createProbeError({ response }: TokenProbe): CallError {
  const message = `The API responded with ${response.status} to a request that tests whether it reads the token (502). Try again. To skip this test, set upstream.tokenPrefix.`;
  return new CallError("tokenFormUnverified", message, { status: 502 });
}
