/** Requests tokens from the API's own OAuth server, of which Vitrine is a client. */

import { createLoginError } from "../../proxy/credentials/login-request.ts";
import { requestOAuthToken } from "../../proxy/credentials/token-endpoint.ts";
import type { SignInSettings } from "../../settings/sections/auth.ts";
import type { Settings } from "../../settings/settings.ts";
import { readPinsForUrls } from "../../settings/tls-pins.ts";
import { createUnauthenticatedError } from "../authentication/principal.ts";

/** The tokens of one user. An API key is a `token` that is never renewed. The field names are part of the stored format. */
export interface UpstreamTokens {
  token: string;
  refreshToken?: string;
  /** The `Date.now()` from which `token` is refreshed before use. Absent if the API reported no lifetime. */
  staleAt?: number;
}

/** The TTL of the refresh lock is derived from this, so that a request ends before its lock expires. */
export const TOKEN_REQUEST_TIMEOUT_MS = 20_000;

/**
 * Posts `grantParameters` to `signIn.tokenUrl`. Rejects with a `signIn` error only if the API reports that the grant is
 * invalid, so that an outage of the token endpoint does not revoke a grant.
 */
export async function requestUpstreamTokens(
  signIn: SignInSettings,
  { upstream, stateDir }: Settings,
  grantParameters: Record<string, string>,
): Promise<UpstreamTokens> {
  const connectionSettings = {
    ...upstream,
    pins: readPinsForUrls([signIn.tokenUrl], stateDir),
    timeoutMs: TOKEN_REQUEST_TIMEOUT_MS,
  };
  const result = await requestOAuthToken(connectionSettings, signIn, grantParameters);
  if ("errorMessage" in result) {
    if (result.errorCode === "invalid_grant" || result.errorCode === "bad_refresh_token")
      throw createUnauthenticatedError("grantEnded", "The API no longer accepts this sign-in (401). Connect again.");
    throw createLoginError(result.errorMessage, result.status);
  }
  // An API that does not rotate refresh tokens omits `refresh_token` from its response.
  const refreshToken = result.refreshToken ?? grantParameters.refresh_token;
  return { token: result.token, refreshToken, staleAt: result.refreshAt };
}
