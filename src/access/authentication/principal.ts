/** The types and functions that all authentication modes share. */

import { hash } from "node:crypto";
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import {
  type AuthorizationValue,
  getNestedSecrets,
  isBearerScheme,
  isCommonScheme,
  parseAuthorizationValue,
} from "../../core/authorization-header.ts";
import type { ApiCredential, Caller, Permission } from "../../core/caller.ts";
import type { CallErrorCode } from "../../core/error-codes.ts";
import { CallError } from "../../core/errors.ts";
import { MASK } from "../../core/json/secret-fields.ts";
import type { IdentityClaims } from "./claims.ts";

/** The values that a caller sent for the headers in `upstream.forwardHeaders`. */
export type TenantHeaders = Record<string, string>;

/** An authenticated identity, before a tenant and an agent make it a `Caller`. It may be cached, so never mutate it. */
export interface Principal {
  /** A hash that stays the same when a token is refreshed, and changes when the token's access does. */
  id: string;
  /** The keys that rate limits count under. How each mode derives them is part of the stored format. */
  accounts: string[];
  isTokenVerified: boolean;
  permissions: Permission[];
  credential?: ApiCredential;
  claims?: Partial<IdentityClaims>;
  grantId?: string;
}

/** The implementation of one `auth.mode`: passthrough, jwt or oauth. */
export interface Authenticator {
  /** Resolves `token` to a principal. It may add to `tenantHeaders` the tenant that `token` was issued for. */
  authenticate(token: string, tenantHeaders: TenantHeaders, headers: IncomingHttpHeaders): Promise<Principal>;
  /** True if a token may have any scheme. Otherwise only `Bearer` and `X-Api-Key` are accepted. */
  acceptsAnyScheme?: boolean;
  /** The instruction in the error for a request without a token. */
  signInHint: string;
  /** Returns the URL of the protected resource metadata (RFC 9728), for a request to `requestUrl`. */
  getMetadataUrl?(headers: IncomingHttpHeaders, requestUrl?: string): string;
  signInRoutes?: SignInRoutes;
}

/** The HTTP routes that an authentication mode adds to the server. */
export interface SignInRoutes {
  matchesPath(path: string): boolean;
  handleRequest(request: IncomingMessage, response: ServerResponse, path: string): Promise<void>;
}

/** Shorter tokens are not redacted, since one such as `demo` may also be an ordinary word. */
const MIN_REDACTED_TOKEN_LENGTH = 8;

/** Returns the digest in base64url. The encoding is part of the stored format, since digests are used as accounts. */
export function computeSha256(text: string): string {
  return hash("sha256", text, "base64url");
}

/**
 * Hashes `parts` into one key. JSON keeps different lists of parts distinct. The leading line break cannot occur in a
 * header, so no token has the same digest as such a key. The hash input is part of the stored format.
 */
export function buildHashedKey(...parts: unknown[]): string {
  return computeSha256(`\n${JSON.stringify(parts)}`);
}

export function createUnauthenticatedError(code: CallErrorCode, message: string): CallError {
  return new CallError(code, message, { status: 401 });
}

/** Returns the bearer token, or the value of `X-Api-Key` if there is no `Authorization` header. */
export function getRequestToken(headers: IncomingHttpHeaders): string | undefined {
  const credential = getRequestCredential(headers);
  return credential && isBearerScheme(credential.scheme) ? credential.token : undefined;
}

/** Parses `Authorization` with any scheme or none. Without that header, `X-Api-Key` counts as a bearer token. */
export function getRequestCredential({
  authorization,
  "x-api-key": apiKey,
}: IncomingHttpHeaders): AuthorizationValue | undefined {
  if (authorization === undefined) return apiKey ? { scheme: "Bearer", token: String(apiKey) } : undefined;
  // A scheme alone is what a client sends when the variable that holds its token is empty.
  return authorization === "" || isCommonScheme(authorization) ? undefined : parseAuthorizationValue(authorization);
}

/** Creates the caller of one request. `token` is what the caller sent under `scheme`; a local caller has none. */
export function createCaller(
  principal: Principal,
  tenantHeaders: TenantHeaders,
  agentId?: string,
  token?: string,
  scheme?: string,
): Caller {
  const { id, claims } = principal;
  const hasAgentOrTenant = agentId !== undefined || Object.keys(tenantHeaders).length > 0;
  return {
    identityKey: hasAgentOrTenant ? buildHashedKey(id, tenantHeaders, agentId) : id,
    accounts: principal.accounts,
    isTokenVerified: principal.isTokenVerified,
    redactToken: token === undefined ? undefined : createTokenRedactor(token, scheme),
    credential: principal.credential,
    tenantHeaders,
    isLocal: token === undefined,
    permissions: principal.permissions,
    subject: claims?.subject,
    organization: claims?.organization,
    roles: claims?.roles,
    client: claims?.client,
    grantId: principal.grantId,
    agent: undefined,
  };
}

function createTokenRedactor(token: string, scheme?: string): Caller["redactToken"] {
  const secrets = [token, ...getNestedSecrets(token, scheme)].filter(
    ({ length }) => length >= MIN_REDACTED_TOKEN_LENGTH,
  );
  if (secrets.length === 0) return undefined;
  return (text) => secrets.reduce((redactedText, secret) => redactedText.replaceAll(secret, MASK), text);
}
