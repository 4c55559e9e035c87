/** Looks up the user of a credential at the API endpoint in `identity.path`. */
import { LRUCache } from "lru-cache";
import { Cancellation } from "../../core/cancellation.ts";
import { CallError } from "../../core/errors.ts";
import { parseLosslessJson } from "../../core/json/lossless.ts";
import { limitEntryCount } from "../../core/lru-options.ts";
import { MemoryReservation } from "../../core/memory-budget.ts";
import { SingleFlight } from "../../core/single-flight.ts";
import type { CallContext } from "../../core/tool.ts";
import { parseQuery } from "../../proxy/request/api-request.ts";
import type { IdentitySettings } from "../../settings/sections/access.ts";
import type { AccessPolicy } from "../authorization/policy.ts";
import type { AccessDependencies } from "../dependencies.ts";
import type { RateLimiter } from "../rate-limit/rate-limiter.ts";
import { type IdentityClaims, parseIdentityClaims } from "./claims.ts";
import { buildHashedKey, createCaller, type Principal, type TenantHeaders } from "./principal.ts";

/** Returns `principal` extended with the claims that the API reports for its credential. Rejects if the lookup fails. */
export type IdentityVerifier = (principal: Principal, tenantHeaders: TenantHeaders) => Promise<Principal>;

/** Creates a verifier that caches lookups per principal and tenant. Without `identity`, it returns its input unchanged. */
export function createIdentityVerifier(
  dependencies: AccessDependencies,
  policy: AccessPolicy,
  rateLimiter: RateLimiter,
): IdentityVerifier {
  const { identity, auth } = dependencies.settings;
  if (!identity) return async (principal) => principal;
  // At least 1 ms, because a `ttl` of 0 means no expiry.
  const ttl = Math.max(1, (identity.cacheSeconds ?? 30) * 1000);
  const principalCache = new LRUCache<string, Principal>({ ...limitEntryCount(20_000), ttl, ttlResolution: 0 });
  const lookupFlight = new SingleFlight<Principal>();
  // In oauth mode the scopes come from Vitrine's own token. The API's scopes also apply only if `identity.scopes` is set.
  const usesApiScopes = auth.mode !== "oauth" || identity.scopes !== undefined;

  function addClaims(principal: Principal, tenantHeaders: TenantHeaders, claims: IdentityClaims): Principal {
    // All tokens of one user share this account, and so one quota. A subject is unique only within its tenant.
    const userAccount = buildHashedKey(claims.subject, claims.organization ?? tenantHeaders);
    return {
      id: buildHashedKey(principal.id, claims),
      accounts: [...principal.accounts, userAccount],
      isTokenVerified: true,
      permissions: [
        ...policy.getRolePermissions(claims.roles),
        ...(usesApiScopes ? policy.getScopePermissions(claims.scopes, { canRequestMore: false }) : []),
        ...principal.permissions,
      ],
      credential: principal.credential,
      grantId: principal.grantId,
      claims: { ...principal.claims, ...claims },
    };
  }

  return async (principal, tenantHeaders) => {
    const cacheKey = principal.id + JSON.stringify(tenantHeaders);
    const cachedPrincipal = principalCache.get(cacheKey);
    if (cachedPrincipal) return cachedPrincipal;
    return lookupFlight.run(async () => {
      const claims = await rateLimiter.runIdentityLookup(principal, () =>
        fetchIdentityClaims(dependencies, identity, principal, tenantHeaders),
      );
      const verifiedPrincipal = addClaims(principal, tenantHeaders, claims);
      principalCache.set(cacheKey, verifiedPrincipal);
      return verifiedPrincipal;
    }, cacheKey);
  };
}

/** Runs `task` with a call context for `principal`, so that Vitrine can send its own request with that credential. */
export async function runAsPrincipal<Result>(
  dependencies: AccessDependencies,
  principal: Principal,
  tenantHeaders: TenantHeaders,
  task: (call: CallContext) => Promise<Result>,
): Promise<Result> {
  const memory = new MemoryReservation(dependencies.memoryPool);
  const deadline = performance.now() + dependencies.settings.upstream.timeoutMs;
  try {
    return await task({
      caller: createCaller(principal, tenantHeaders),
      cancellation: new Cancellation(),
      deadline,
      requests: [],
      memory,
    });
  } finally {
    memory.release();
  }
}

/** Requests `identity.path` with the credential of `principal`, and parses the claims in the response. */
export async function fetchIdentityClaims(
  dependencies: AccessDependencies,
  identity: IdentitySettings,
  principal: Principal,
  tenantHeaders: TenantHeaders,
): Promise<IdentityClaims> {
  const [path = "", queryString = ""] = identity.path.split(/\?(.*)/);
  const request = { path, query: parseQuery(queryString), headers: { accept: "application/json, */*;q=0.5" } };
  const messagePrefix = `The caller cannot be identified by GET ${path} (identity.path)`;
  const { upstream } = dependencies.getApiClient();
  const { body } = await runAsPrincipal(dependencies, principal, tenantHeaders, (call) =>
    upstream.get(request, call, { isAllowlisted: true }),
  ).catch((error: unknown) => {
    if (!(error instanceof CallError) || error.kind === "signIn") throw error;
    throw error.withMessage(`${messagePrefix}. ${error.message}`);
  });
  const claimPaths = { subject: "id", organization: "organization", roles: "roles", scopes: "scopes", ...identity };
  const claims = parseIdentityClaims(tryParseJson(body), claimPaths);
  if (claims) return claims;
  const message = `${messagePrefix}: the response does not have exactly one "${claimPaths.subject}" (502). Check identity.subject.`;
  throw new CallError("identityUnavailable", message, { status: 502 });
}

function tryParseJson(body: Buffer): unknown {
  try {
    return parseLosslessJson(body);
  } catch {
    return undefined;
  }
}
