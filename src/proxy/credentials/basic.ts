import { LRUCache } from "lru-cache";
import type { ApiCredential, RequestAuth } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import type { CallContext } from "../../core/tool.ts";
import type { BasicAuth } from "../../settings/sections/upstream-auth.ts";
import type { HttpResponse } from "../http/send.ts";
import { createLockoutGuard } from "./lockout-guard.ts";
import { encodeBasicCredentials, extendRequestAuth } from "./request-auth.ts";

export interface GuardedRequest {
  /** Absent for a spec download. */
  call?: CallContext;
  path: string;
  /** Returns a name that all requests of the same operation share. */
  getOperationName(): string;
  send(): Promise<HttpResponse>;
  /** Sends the request again as a probe of a later `call`, and resolves to the status. */
  resend(call: CallContext): Promise<number>;
}

/** Sends, delays or blocks `request`. It resolves to a 401 only if the password is known to be valid. */
export type CredentialRequestGuard = (request: GuardedRequest) => Promise<HttpResponse>;

/** One 401 may mean a forbidden operation. This many, on different operations, mean a wrong password. */
const MAX_REJECTED_OPERATIONS = 2;
/** For this long, a forbidden path is not requested again, in case the API counts each 401 as a failed login. */
const FORBIDDEN_PATH_TTL_MS = 5 * 60_000;

/**
 * Creates an HTTP Basic credential for the API at `url`. Every request is a login attempt that could lock the account,
 * so `guardRequest` sends one request at a time until the API has accepted the password. Some APIs also answer a
 * forbidden operation with 401, so a 401 is followed by a request that succeeded before, or else by another operation.
 */
export function createBasicCredential(
  { username, password }: BasicAuth,
  baseAuth: RequestAuth,
  url: URL,
  fixedHeaders: Record<string, string>,
): ApiCredential & { guardRequest: CredentialRequestGuard } {
  const encodedCredentials = encodeBasicCredentials(username, password);
  const secrets = [encodedCredentials, password || username];
  const auth = extendRequestAuth(baseAuth, { authorization: `Basic ${encodedCredentials}` }, secrets);
  // The path is omitted because services on one host share accounts. A query or a header may select another tenant.
  const accountIdentity = [url.origin, url.search, encodedCredentials, baseAuth.headers, fixedHeaders];
  const lockoutGuard = createLockoutGuard("basic", ...accountIdentity);
  const { rejectedOperations } = lockoutGuard;
  const rejectionReason = `${url.origin}${url.pathname} rejected the user name or password (401).`;
  const forbiddenPaths = new LRUCache<string, true>({ max: 1000, ttl: FORBIDDEN_PATH_TTL_MS });
  let isPasswordAccepted = false;
  let resendSuccessfulRequest: GuardedRequest["resend"] | undefined;

  function acceptPassword(): void {
    isPasswordAccepted = true;
    rejectedOperations.clear();
  }

  /** Tests the password after a 401, with the last successful request. Throws if the password is wrong. */
  async function verifyPassword({ call }: GuardedRequest): Promise<void> {
    const status = call && (await resendSuccessfulRequest?.(call));
    if (status === 401 || (status === undefined && rejectedOperations.size >= MAX_REJECTED_OPERATIONS))
      throw lockoutGuard.recordRejection(rejectionReason);
    if (status !== undefined && status < 500 && status !== 429) acceptPassword();
  }

  function createUnverifiedPasswordError(operationName: string): CallError {
    const message = `${rejectionReason} Either the server's stored credential (upstream.auth.basic) is wrong, or its user has no permission for ${operationName}. To avoid an account lockout, that operation will not be tried again until another one succeeds or Vitrine restarts.`;
    return new CallError("storedCredentialRejected", message, { status: 401 });
  }

  async function sendAndObserve(request: GuardedRequest): Promise<HttpResponse> {
    const response = await request.send();
    if (response.status < 300) resendSuccessfulRequest = request.resend;
    else if (response.status === 401) {
      isPasswordAccepted = false;
      rejectedOperations.add(request.getOperationName());
    }
    return response;
  }

  /** Resolves to `undefined`, without sending `request`, if the password is accepted in the meantime. */
  async function sendAsLoginAttempt(request: GuardedRequest): Promise<HttpResponse | undefined> {
    if (!isPasswordAccepted && rejectedOperations.size > 0) await verifyPassword(request);
    if (isPasswordAccepted) return undefined;
    const operationName = request.getOperationName();
    if (rejectedOperations.has(operationName) || rejectedOperations.size >= MAX_REJECTED_OPERATIONS)
      throw createUnverifiedPasswordError(operationName);
    const response = await sendAndObserve(request);
    if (response.status < 400) acceptPassword();
    return response;
  }

  const guardRequest: CredentialRequestGuard = async (request) => {
    const getPathKey = (): string => JSON.stringify([request.path, request.call?.caller.tenantHeaders]);
    if (isPasswordAccepted && forbiddenPaths.size > 0 && forbiddenPaths.has(getPathKey()))
      return { status: 401, headers: {}, body: Buffer.alloc(0) };
    const loginResponse = isPasswordAccepted
      ? undefined
      : await lockoutGuard.runAttempt(() => sendAsLoginAttempt(request));
    const response = loginResponse ?? (await sendAndObserve(request));
    if (response.status !== 401) return response;

    await lockoutGuard.runAttempt(async () => {
      if (!isPasswordAccepted) await verifyPassword(request);
      if (!isPasswordAccepted) throw createUnverifiedPasswordError(request.getOperationName());
    });
    forbiddenPaths.set(getPathKey(), true);
    return response;
  };
  return { getRequestAuth: () => auth, guardRequest };
}
