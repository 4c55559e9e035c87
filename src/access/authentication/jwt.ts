/** jwt mode: an external identity provider issues the tokens, and the API receives the stored credential. */
import { errors, type JWTPayload, jwtVerify } from "jose";
import { LRUCache } from "lru-cache";
import { CallError } from "../../core/errors.ts";
import { parseLosslessJson } from "../../core/json/lossless.ts";
import { limitEntryCount } from "../../core/lru-options.ts";
import { CallerDeniedError } from "../../core/permissions.ts";
import { JWT_ALGORITHMS } from "../../settings/sections/auth.ts";
import type { AccessPolicy } from "../authorization/policy.ts";
import type { AccessDependencies } from "../dependencies.ts";
import type { UnverifiedTokenGate } from "../rate-limit/unverified-token-gate.ts";
import { getClaimStrings, parseIdentityClaims } from "./claims.ts";
import { createIssuerKeyResolver } from "./jwks.ts";
import {
  type Authenticator,
  buildHashedKey,
  computeSha256,
  createCaller,
  createUnauthenticatedError,
  type Principal,
  type TenantHeaders,
} from "./principal.ts";
import { getResourceMetadataUrl, isResourceMetadataPath, serveResourceMetadata } from "./resource-metadata.ts";

interface JwtPrincipal extends Principal {
  /** The `Date.now()` from which the token must be verified again. */
  cacheExpiresAt: number;
  /** The values that the caller may send in a header of `upstream.forwardHeaders`. */
  allowedTenants: string[];
}

const JWT_CACHE_TTL_MS = 30_000;
/** The claims in which identity providers put the OAuth client id, in order of preference. */
const CLIENT_ID_CLAIMS = ["client_id", "azp", "appid", "cid"];

export function createJwtAuthenticator(
  dependencies: AccessDependencies,
  policy: AccessPolicy,
  unverifiedTokenGate: UnverifiedTokenGate,
): Authenticator {
  const { settings } = dependencies;
  const { issuer = "", audience, algorithms = [...JWT_ALGORITHMS], claims: claimSettings = {} } = settings.auth;
  const principalsByToken = new LRUCache<string, JwtPrincipal>(limitEntryCount(20_000));
  const resolveKey = createIssuerKeyResolver(dependencies);

  async function verifyToken(token: string): Promise<JwtPrincipal> {
    const options = { issuer, audience, algorithms, requiredClaims: ["exp"] };
    const { payload } = await jwtVerify(token, resolveKey, options).catch((error: unknown) => {
      if (error instanceof CallError) throw error;
      const reason = error instanceof errors.JOSEError ? error.message : "it cannot be parsed";
      throw createUnauthenticatedError("invalidToken", `The token is not valid here (401): ${reason}. Sign in again.`);
    });
    const principal = createPrincipal(token, payload);
    principalsByToken.set(token, principal);
    unverifiedTokenGate.markVerified(computeSha256(token));
    return principal;
  }

  function createPrincipal(token: string, payload: JWTPayload): JwtPrincipal {
    const scopes = "scope" in payload ? "scope" : "scp";
    const claimPaths = { subject: "sub", organization: "organization", roles: "roles", scopes, ...claimSettings };
    // In `payload`, two long numeric ids may have been rounded to the same double.
    const losslessPayload = parseLosslessJson(Buffer.from(token.split(".")[1] as string, "base64url"));
    const userClaims = parseIdentityClaims(losslessPayload, claimPaths);
    if (!userClaims) {
      const message = `The token does not have exactly one "${claimPaths.subject}" claim (401).`;
      throw createUnauthenticatedError("invalidToken", message);
    }
    const client = CLIENT_ID_CLAIMS.flatMap((name) => getClaimStrings(losslessPayload, name))[0];
    const claims = { ...userClaims, client };
    return {
      id: buildHashedKey(issuer, { ...claims, roles: claims.roles.toSorted(), scopes: claims.scopes.toSorted() }),
      accounts: [buildHashedKey(issuer, claims.subject)],
      isTokenVerified: true,
      permissions: [
        ...policy.getRolePermissions(claims.roles),
        ...policy.getScopePermissions(claims.scopes, { canRequestMore: true }),
      ],
      claims,
      cacheExpiresAt: Math.min(Date.now() + JWT_CACHE_TTL_MS, (payload.exp as number) * 1000),
      allowedTenants: getClaimStrings(losslessPayload, claimSettings.tenants ?? claimPaths.organization),
    };
  }

  /**
   * Throws unless `principal` may use each of `tenantHeaders`. The stored credential may have access to every tenant,
   * so a header alone must not select one. With `auth.claims.tenants` set, each forwarded header is also required.
   */
  function assertTenantAllowed(principal: JwtPrincipal, tenantHeaders: TenantHeaders, token: string): void {
    const hasTenantsClaim = claimSettings.tenants !== undefined;
    // The operator chose to forward headers unchecked, and `getAccessWarnings` reports that at start-up.
    if (settings.hasExplicitForwardHeaders && !hasTenantsClaim) return;
    for (const name of settings.upstream.forwardHeaders) {
      const tenant = tenantHeaders[name];
      const isAllowed = tenant === undefined ? !hasTenantsClaim : principal.allowedTenants.includes(tenant);
      if (isAllowed) continue;
      const message = `The header "${name}" must name a tenant that the token lists (403): see auth.claims.tenants.`;
      throw new CallerDeniedError("tenantMismatch", message, createCaller(principal, tenantHeaders, undefined, token));
    }
  }

  return {
    async authenticate(token, tenantHeaders) {
      let principal = principalsByToken.get(token);
      if (!principal || Date.now() >= principal.cacheExpiresAt) principal = await verifyToken(token);
      assertTenantAllowed(principal, tenantHeaders, token);
      return principal;
    },
    signInHint: `Sign in at ${issuer}, and send its token as "Authorization: Bearer …".`,
    // The `resource` omits the URL's query. A client sends it to the identity provider, which accepts only the identifier
    // that is registered there, and makes it the token's audience.
    getMetadataUrl: (headers) => getResourceMetadataUrl(settings, headers),
    signInRoutes: {
      matchesPath: (path) => isResourceMetadataPath(settings, path),
      handleRequest: async (request, response) =>
        serveResourceMetadata(settings, issuer, settings.scopes && Object.keys(settings.scopes), request, response),
    },
  };
}
