/** The OAuth client credentials grant (RFC 6749, section 4.4). */
import type { ApiCredential, RequestAuth } from "../../core/caller.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import type { ClientCredentials } from "../../settings/sections/upstream-auth.ts";
import { createLockoutGuard } from "./lockout-guard.ts";
import { CREDENTIAL_REJECTION_STATUSES, createLoginError } from "./login-request.ts";
import { extendRequestAuth } from "./request-auth.ts";
import { type CachedSession, SessionCredential } from "./session.ts";
import { formatMissingTokenMessage, requestOAuthToken } from "./token-endpoint.ts";

/** Creates a credential that fetches a bearer token for `client` on first use, and again before the token expires. */
export function createClientCredentialsSession(
  client: ClientCredentials,
  baseAuth: RequestAuth,
  settings: UpstreamSettings,
): ApiCredential {
  const { tokenUrl, clientSecret, scope, parameters } = client;
  const lockoutGuard = createLockoutGuard("clientCredentials", client);
  const grantParameters = { ...parameters, grant_type: "client_credentials", ...(scope && { scope }) };

  async function fetchToken(): Promise<CachedSession> {
    const result = await requestOAuthToken(settings, client, grantParameters);
    if ("errorMessage" in result) {
      const { errorMessage, status } = result;
      throw CREDENTIAL_REJECTION_STATUSES.includes(status)
        ? lockoutGuard.recordRejection(errorMessage)
        : createLoginError(errorMessage, status);
    }
    if (!/^bearer/i.test(result.type)) throw createLoginError(formatMissingTokenMessage(tokenUrl), 200);
    const auth = extendRequestAuth(baseAuth, { authorization: `Bearer ${result.token}` }, [result.token, clientSecret]);
    return { auth, refreshAt: result.refreshAt };
  }

  return new SessionCredential(() => lockoutGuard.runAttempt(fetchToken));
}
