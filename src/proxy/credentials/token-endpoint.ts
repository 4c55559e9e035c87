/** A client for an OAuth token endpoint (RFC 6749, section 3.2), for any grant type. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import { extractLoginErrorDetail, formatLoginFailure, postLoginRequest } from "./login-request.ts";
import { encodeBasicCredentials } from "./request-auth.ts";

export interface TokenEndpointClient {
  tokenUrl: string;
  clientId: string;
  /** Absent for a public client. */
  clientSecret?: string;
  sendAs?: "basic" | "body";
}

export interface IssuedToken {
  token: string;
  type: string;
  refreshToken?: string;
  /** The `Date.now()` from which the token should be refreshed before use. Absent if it has no `expires_in`. */
  refreshAt?: number;
}

export interface TokenRequestFailure {
  /** A full sentence that contains no secret. */
  errorMessage: string;
  status: number;
  /** The OAuth `error` field, which some servers send with status 200. */
  errorCode?: unknown;
}

const REFRESH_MARGIN_SECONDS = 30;
/** Visible ASCII characters only, so that the token is valid in a header. */
const HEADER_SAFE_TOKEN_PATTERN = /^[!-~]+$/;

/**
 * Posts `grantParameters` to `tokenUrl`. Returns a failure for any response without a token; throws on network errors.
 */
export async function requestOAuthToken(
  settings: UpstreamSettings,
  { tokenUrl, clientId, clientSecret, sendAs = "basic" }: TokenEndpointClient,
  grantParameters: Record<string, string>,
): Promise<IssuedToken | TokenRequestFailure> {
  const form = new URLSearchParams(grantParameters);
  const headers: Record<string, string> = { "content-type": "application/x-www-form-urlencoded" };
  const encodedCredentials =
    clientSecret && encodeBasicCredentials(encodeURIComponent(clientId), encodeURIComponent(clientSecret));
  if (encodedCredentials && sendAs === "basic") headers.authorization = `Basic ${encodedCredentials}`;
  else {
    form.set("client_id", clientId);
    if (clientSecret) form.set("client_secret", clientSecret);
  }

  const url = new URL(tokenUrl);
  const requestedAt = Date.now();
  const response = await postLoginRequest(settings, url, headers, form.toString());
  const { status } = response;
  const fields = parseTokenResponseBody(response.body);
  if (status >= 300) {
    const secrets = [encodedCredentials, clientSecret, grantParameters.code, grantParameters.refresh_token];
    const detail = extractLoginErrorDetail(
      response,
      secrets.flatMap((secret) => secret || []),
    );
    return { errorMessage: formatLoginFailure(url, status, detail), status, errorCode: fields.error };
  }
  const issuedToken = parseIssuedToken(fields, requestedAt);
  return issuedToken ?? { errorMessage: formatMissingTokenMessage(tokenUrl), status, errorCode: fields.error };
}

export function formatMissingTokenMessage(tokenUrl: string): string {
  const { origin, pathname } = new URL(tokenUrl);
  return `Signing in at ${origin}${pathname} returned no bearer token (502).`;
}

function parseIssuedToken(fields: JsonObject, requestedAt: number): IssuedToken | undefined {
  const { access_token: token, token_type: type = "bearer", refresh_token: refreshToken } = fields;
  if (typeof token !== "string" || !HEADER_SAFE_TOKEN_PATTERN.test(token)) return undefined;
  const lifetimeSeconds = Number(fields.expires_in);
  // A short-lived token is still used for half of its lifetime.
  const usableSeconds = Math.max(lifetimeSeconds - REFRESH_MARGIN_SECONDS, lifetimeSeconds / 2);
  return {
    token,
    type: String(type),
    refreshToken: typeof refreshToken === "string" && refreshToken ? refreshToken : undefined,
    refreshAt: lifetimeSeconds > 0 ? requestedAt + usableSeconds * 1000 : undefined,
  };
}

function parseTokenResponseBody(body: Buffer): JsonObject {
  try {
    const value: unknown = JSON.parse(body.toString());
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}
