import { getNestedSecrets, parseAuthorizationValue } from "../core/authorization-header.ts";
import type { Caller, RequestAuth } from "../core/caller.ts";
import { CallError, createBadResponseError } from "../core/errors.ts";
import { BYTE } from "../core/json/bytes.ts";
import type { CallContext } from "../core/tool.ts";
import type { ApiSpec } from "../openapi/model.ts";
import type { Settings } from "../settings/settings.ts";
import type { GuardedRequest } from "./credentials/basic.ts";
import { sendWithAuthRenewal } from "./credentials/renewal.ts";
import type { StoredCredential } from "./credentials/stored-credential.ts";
import type { HttpResponse } from "./http/send.ts";
import { redactBuffer, redactText } from "./redact.ts";
import type { ApiRequest } from "./request/api-request.ts";
import { UpstreamTarget } from "./request/upstream-target.ts";
import { RequestSender, type UpstreamRequestPolicy } from "./request-sender.ts";
import { type CredentialSource, createUpstreamStatusError, UpstreamStatusError } from "./response/upstream-errors.ts";
import type { TokenFormDetector } from "./token-form/detector.ts";
import { isTokenScheme, type TokenPlacement } from "./token-form/placement.ts";

export interface UpstreamGetOptions {
  /** Skips `authorizeRequest`, for a path that comes from the settings and is not a tool, such as `identity.path`. */
  isAllowlisted?: boolean;
}

/** The HTTP client for one API. It authenticates each request, and converts a failure to an error. */
export class Upstream {
  readonly target: UpstreamTarget;
  readonly #sender: RequestSender;
  readonly #policy: UpstreamRequestPolicy;
  readonly #storedCredential?: StoredCredential;
  readonly #fixedSecrets: string[];
  #tokenFormDetector?: Promise<TokenFormDetector>;

  constructor(settings: Settings, spec: ApiSpec, policy: UpstreamRequestPolicy, storedCredential?: StoredCredential) {
    this.target = new UpstreamTarget(settings.upstream, spec);
    this.#sender = new RequestSender(settings, this.target, policy);
    this.#policy = policy;
    this.#storedCredential = storedCredential;
    this.#fixedSecrets = this.target.getFixedSecrets(policy.secretNames);
  }

  /**
   * Sends `request` with the caller's credential, or with the stored credential if the caller has none. Resolves to a
   * successful response, whose body remains reserved in `call.memory`. Rejects with a `CallError` otherwise.
   */
  async get(request: ApiRequest, call: CallContext, options: UpstreamGetOptions = {}): Promise<HttpResponse> {
    const { caller, memory } = call;
    if (!options.isAllowlisted) this.#policy.authorizeRequest(caller, request);
    if (call.checkpoint)
      return call.checkpoint.fetchResponse(request, () =>
        this.get(request, { ...call, checkpoint: undefined }, options),
      );
    const { response, auth, isRenewed } = await sendWithAuthRenewal(
      caller.credential ?? this.#storedCredential,
      (auth) => this.#sendWithAuth(request, auth, call),
      (discardedResponse) => memory.release(discardedResponse.body.length),
    );
    const secrets = this.#collectSecrets(auth);
    if (isSuccessResponse(response, request)) return redactResponse(response, auth, secrets);

    memory.release(response.body.length);
    if (response.status === 401) this.#policy.onUnauthorized(caller);
    throw this.#createResponseError(response, this.#getCredentialSource(caller, isRenewed), secrets);
  }

  hasCredential(caller: Caller): boolean {
    return (caller.credential ?? this.#storedCredential) !== undefined;
  }

  /**
   * Sends `request` as a probe without any credential. Resolves to `undefined` unless it succeeds. The response is
   * only for a comparison: it is not redacted, and its body is not reserved in `call.memory`.
   */
  async probeAnonymously(request: ApiRequest, call: CallContext): Promise<HttpResponse | undefined> {
    this.#policy.authorizeRequest(call.caller, request);
    try {
      const response = await this.#sender.send(request, call, {}, this.#fixedSecrets, []);
      call.memory.release(response.body.length);
      return isSuccessResponse(response, request) ? response : undefined;
    } catch (error) {
      if (error instanceof CallError && error.kind === "api") return undefined;
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#sender.close();
  }

  #collectSecrets({ token, scheme, secrets = [] }: RequestAuth): string[] {
    if (token === undefined) return [...this.#fixedSecrets, ...secrets];
    return [token, ...getNestedSecrets(token, scheme), ...this.#fixedSecrets, ...secrets];
  }

  #getCredentialSource({ credential }: Caller, isRenewed: boolean): CredentialSource {
    if (isRenewed || (!credential && this.#storedCredential?.guardRequest)) return "verified";
    return credential ? "caller" : this.#storedCredential ? "stored" : "none";
  }

  #createResponseError(response: HttpResponse, credentialSource: CredentialSource, secrets: string[]): CallError {
    if (response.status === 206)
      return createBadResponseError("malformedResponse", "its status is 206, so the body is incomplete.");
    const redactedResponse = { ...response, body: redactBuffer(response.body, secrets, "error") };
    const error = createUpstreamStatusError(redactedResponse, this.#policy.secretNames, credentialSource);
    // Redact again: in a charset such as UTF-16, a secret matches only after the body has been decoded.
    const redactSecrets = (text: string): string => redactText(text, secrets, "data");
    return new UpstreamStatusError(
      error.code,
      redactSecrets(error.message),
      error.data,
      redactSecrets(error.explanation),
    );
  }

  #sendWithAuth(request: ApiRequest, auth: RequestAuth, call: CallContext): Promise<HttpResponse> {
    const placement = this.target.getTokenPlacement(auth);
    if (placement && placement.prefixes.length > 1) return this.#sendWithDetectedPrefix(request, auth, call, placement);
    const send = (): Promise<HttpResponse> => this.#sender.send(request, call, auth, this.#collectSecrets(auth));
    const guardRequest = call.caller.credential ? undefined : this.#storedCredential?.guardRequest;
    if (!guardRequest) return send();
    return guardRequest({
      call,
      path: request.path,
      getOperationName: () => this.#getOperationName(request),
      send,
      resend: this.#createResender(request, auth, call.caller.tenantHeaders),
    });
  }

  async #sendWithDetectedPrefix(
    request: ApiRequest,
    auth: RequestAuth,
    call: CallContext,
    placement: TokenPlacement,
  ): Promise<HttpResponse> {
    // Most APIs declare how they take a token, so the detector is loaded on first use.
    this.#tokenFormDetector ??= import("./token-form/detector.ts").then((module) => new module.TokenFormDetector());
    const secrets = this.#collectSecrets(auth);
    return (await this.#tokenFormDetector).send({
      request,
      call,
      placement,
      getOperationName: () => this.#getOperationName(request),
      sendWithPrefix: (prefix) => this.#sender.send(request, call, { ...auth, prefix }, secrets),
      sendProbe: (form, probeRecords) =>
        this.#sender.send(request, call, { ...auth, token: undefined, ...form }, secrets, probeRecords),
    });
  }

  /** The returned function outlives the call of `request`, so it is created where it cannot capture that call. */
  #createResender(
    request: ApiRequest,
    auth: RequestAuth,
    tenantHeaders: Caller["tenantHeaders"],
  ): GuardedRequest["resend"] {
    return async (call) => {
      const probeCall = { ...call, caller: { ...call.caller, tenantHeaders } };
      const { status, body } = await this.#sender.send(request, probeCall, auth, this.#collectSecrets(auth), []);
      call.memory.release(body.length);
      return status;
    };
  }

  #getOperationName({ path }: ApiRequest): string {
    return this.#policy.findToolName(path) ?? path;
  }
}

/**
 * A 304 is a success only for a conditional request. Otherwise its empty body would be mistaken for an empty result.
 */
function isSuccessResponse({ status }: HttpResponse, { headers }: ApiRequest): boolean {
  if (status === 304) return "if-modified-since" in headers || "if-none-match" in headers;
  return status >= 200 && status < 300 && status !== 206;
}

/** Masks `secrets` in the body and the `Link` and `Content-Disposition` headers of a successful `response`, in place. */
function redactResponse(response: HttpResponse, auth: RequestAuth, secrets: string[]): HttpResponse {
  // JSON data may contain the token that the caller supplied. Any other body may be a login page, whose title is
  // quoted in an error message, so the token is masked there.
  const startsAsJson = response.body[0] === BYTE.OPEN_OBJECT || response.body[0] === BYTE.OPEN_ARRAY;
  const secretsToMask = auth.isCallerSupplied && startsAsJson ? removeCallerToken(secrets, auth) : secrets;
  if (secretsToMask.length === 0) return response;
  // A next-page link is copied into the cursor that the caller receives, and a file name into the result.
  for (const name of ["link", "content-disposition"]) {
    const value = response.headers[name];
    if (value !== undefined) response.headers[name] = redactText(String(value), secretsToMask, "data");
  }
  response.body = redactBuffer(response.body, secretsToMask, "data");
  return response;
}

/** Returns `secrets` without the caller's token. A Basic credential is kept, because it contains a password. */
function removeCallerToken(secrets: string[], { token = "", scheme = "" }: RequestAuth): string[] {
  const nested = parseAuthorizationValue(token);
  if (!isTokenScheme(scheme) || !isTokenScheme(nested.scheme)) return secrets;
  return secrets.filter((secret) => secret !== token && secret !== nested.token);
}
