/** The session login of the SAP Business One Service Layer. */
import type { ApiCredential, RequestAuth } from "../../core/caller.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import type { ServiceLayerLogin } from "../../settings/sections/upstream-auth.ts";
import type { HttpResponse } from "../http/send.ts";
import { createLockoutGuard } from "./lockout-guard.ts";
import {
  CREDENTIAL_REJECTION_STATUSES,
  createLoginError,
  extractLoginErrorDetail,
  formatLoginFailure,
  postLoginRequest,
} from "./login-request.ts";
import { extendRequestAuth } from "./request-auth.ts";
import { type CachedSession, SessionCredential } from "./session.ts";

const SESSION_COOKIE_NAME = "B1SESSION";
const LOGOUT_TIMEOUT_MS = 2000;
/** Matches the server's error text, in case it reports a rejected login with status 500. */
const CREDENTIAL_ERROR_PATTERN = /password|credential|locked|login failed/i;

/**
 * Creates a credential that logs in on first use and logs out when closed. `getServiceRootUrl` returns a URL such as
 * `https://b1:50000/b1s/v2`. It is a function because the path may come from the spec, which is loaded later.
 */
export function createServiceLayerSession(
  { companyDB, username, password }: ServiceLayerLogin,
  baseAuth: RequestAuth,
  settings: UpstreamSettings,
  getServiceRootUrl: () => string,
): ApiCredential {
  const { origin } = new URL(getServiceRootUrl());
  const lockoutGuard = createLockoutGuard("serviceLayer", origin, companyDB, username, password);
  const fixedHeaders = { ...settings.headers, ...baseAuth.headers };

  async function login(): Promise<CachedSession> {
    const url = new URL(`${getServiceRootUrl()}/Login`);
    const body = JSON.stringify({ CompanyDB: companyDB, UserName: username, Password: password });
    const response = await postLoginRequest(
      settings,
      url,
      { ...fixedHeaders, "content-type": "application/json" },
      body,
    );
    const { status } = response;
    if (status >= 300) {
      const detail = extractLoginErrorDetail(response, [password, ...(baseAuth.secrets ?? [])]);
      const message = formatLoginFailure(url, status, detail);
      const isCredentialRejected =
        CREDENTIAL_REJECTION_STATUSES.includes(status) || (status === 500 && CREDENTIAL_ERROR_PATTERN.test(detail));
      throw isCredentialRejected ? lockoutGuard.recordRejection(message) : createLoginError(message, status);
    }
    const cookies = parseResponseCookies(response);
    const sessionId = cookies.get(SESSION_COOKIE_NAME);
    if (!sessionId)
      throw createLoginError(`Signing in at ${url.href} returned no ${SESSION_COOKIE_NAME} cookie (502).`, status);
    // Send every cookie back: a load balancer's cookie routes requests to the node that holds the session.
    const cookiePairs = [...cookies].map(([name, value]) => `${name}=${value}`);
    const cookie = cookiePairs.concat(fixedHeaders.cookie ?? []).join("; ");
    // There is no `refreshAt`. A session expires only when idle, so the first 401 triggers the next login.
    return { auth: extendRequestAuth(baseAuth, { cookie }, [sessionId, password]) };
  }

  function logout({ headers }: RequestAuth): Promise<HttpResponse> {
    const url = new URL(`${getServiceRootUrl()}/Logout`);
    return postLoginRequest({ ...settings, timeoutMs: LOGOUT_TIMEOUT_MS }, url, { ...fixedHeaders, ...headers });
  }

  return new SessionCredential(() => lockoutGuard.runAttempt(login), logout);
}

/** Returns the value of each `Set-Cookie` header by cookie name, without attributes. */
function parseResponseCookies({ headers }: HttpResponse): Map<string, string> {
  const entries = [headers["set-cookie"] ?? []].flat().flatMap((header) => {
    const [, name, value] = /^\s*([^=;\s]+)=([^;]*)/.exec(header) ?? [];
    return name && value ? [[name, value.trim()] as const] : [];
  });
  return new Map(entries);
}
