/** The entry point of access control. It assembles the authenticator, the access policy, the rate limiter and the store. */
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { type AuthorizationValue, isBearerScheme } from "../core/authorization-header.ts";
import type { Caller } from "../core/caller.ts";
import { toCallError } from "../core/errors.ts";
import { CallerDeniedError } from "../core/permissions.ts";
import { isRedisUrl } from "../settings/sections/access.ts";
import type { KeyValueStore } from "../storage/store.ts";
import { createCallEvent } from "../telemetry/call-event.ts";
import { createPassthroughAuthenticator } from "./authentication/passthrough.ts";
import {
  buildHashedKey,
  computeSha256,
  createCaller,
  createUnauthenticatedError,
  getRequestCredential,
  type Principal,
  type SignInRoutes,
  type TenantHeaders,
} from "./authentication/principal.ts";
import { createIdentityVerifier } from "./authentication/userinfo.ts";
import { createAccessPolicy } from "./authorization/policy.ts";
import type { AccessDependencies } from "./dependencies.ts";
import type { GrantRegistry } from "./oauth/grants.ts";
import { RateLimiter } from "./rate-limit/rate-limiter.ts";
import { UnverifiedTokenGate } from "./rate-limit/unverified-token-gate.ts";
import { getAccessWarnings } from "./settings-warnings.ts";

/** Authenticates callers and limits their call rate. */
export interface AccessControl {
  /** Authenticates the HTTP request with these `headers`. Rejects with a `signIn` error if it has no valid credential. */
  identifyCaller(headers: IncomingHttpHeaders): Promise<Caller>;
  /** Returns the caller on stdio and the command line: the user who runs the process. A failure is audited. */
  getLocalCaller(): Promise<Caller>;
  /** Returns whether the token in `headers` has already been verified. It makes no request. */
  isKnownCaller(headers: IncomingHttpHeaders): boolean;
  /** Builds the `WWW-Authenticate` header for a 401, or for the 403 that reports a missing `requiredScope`. */
  buildAuthChallenge(request: Pick<IncomingMessage, "headers" | "url">, requiredScope?: string): string;
  /** Returns whether the grant with the `Caller.grantId` `grantId` has neither expired nor been revoked. It reads the store. */
  isGrantActive(grantId: string): Promise<boolean>;
  /** Set in oauth mode. */
  grants?: GrantRegistry;
  rateLimiter: RateLimiter;
  signInRoutes?: SignInRoutes;
  isReady(): boolean;
  close(): Promise<void>;
}

const LOCAL_PRINCIPAL: Principal = {
  id: buildHashedKey("local"),
  // Part of the stored format, as a rate-limit key.
  accounts: ["local"],
  isTokenVerified: true,
  permissions: [],
};

/** Matches a character that RFC 6750 forbids in `scope`: a double quote, a backslash, or any but printable ASCII. */
const INVALID_SCOPE_CHARACTER_PATTERN = /[^ !#-[\]-~]/g;

export async function createAccessControl(dependencies: AccessDependencies): Promise<AccessControl> {
  const { settings, recorder } = dependencies;
  const policy = createAccessPolicy(settings);
  const unverifiedTokenGate = new UnverifiedTokenGate();
  const store = await openStore(dependencies);
  const rateLimiter = new RateLimiter(settings.limits, unverifiedTokenGate, store);
  const verifyIdentity = createIdentityVerifier(dependencies, policy, rateLimiter);

  // The jwt and oauth modules are imported only in their modes, to keep start-up fast.
  const passthroughAuthenticator = createPassthroughAuthenticator(verifyIdentity, unverifiedTokenGate);
  let authenticator = passthroughAuthenticator;
  let grants: GrantRegistry | undefined;
  if (settings.auth.mode === "jwt") {
    const { createJwtAuthenticator } = await import("./authentication/jwt.ts");
    authenticator = createJwtAuthenticator(dependencies, policy, unverifiedTokenGate);
  } else if (settings.auth.mode === "oauth" && store) {
    const [{ createOAuthContext }, { createOAuthAuthenticator }] = await Promise.all([
      import("./oauth/context.ts"),
      import("./oauth/authenticator.ts"),
    ]);
    const context = createOAuthContext(dependencies, store, rateLimiter, unverifiedTokenGate);
    grants = context.grants;
    authenticator = createOAuthAuthenticator(context, policy, verifyIdentity, passthroughAuthenticator);
  }
  for (const warning of getAccessWarnings(dependencies)) recorder.log.warn(warning);

  function getAcceptedCredential(headers: IncomingHttpHeaders): AuthorizationValue | undefined {
    const credential = getRequestCredential(headers);
    return credential && (authenticator.acceptsAnyScheme || isBearerScheme(credential.scheme)) ? credential : undefined;
  }

  async function identifyLocalCaller(tenantHeaders: TenantHeaders, agentId: string | undefined): Promise<Caller> {
    // With profiles there is no identity lookup: a local caller uses each profile's stored credential, and not one
    // for the API that callers sign in to.
    const principal =
      settings.profiles.length > 0 ? LOCAL_PRINCIPAL : await verifyIdentity(LOCAL_PRINCIPAL, tenantHeaders);
    return policy.applyAgentRestrictions(createCaller(principal, tenantHeaders, agentId), agentId);
  }

  return {
    async identifyCaller(headers) {
      const credential = getAcceptedCredential(headers);
      const agentId = headers["x-agent-id"] as string | undefined;
      const tenantHeaders: TenantHeaders = {};
      for (const name of settings.upstream.forwardHeaders)
        if (headers[name]) tenantHeaders[name] = String(headers[name]);
      if (credential) {
        const { token, scheme } = credential;
        const principal = await authenticator.authenticate(token, tenantHeaders, headers);
        return policy.applyAgentRestrictions(createCaller(principal, tenantHeaders, agentId, token, scheme), agentId);
      }
      // A malformed credential must not count as a missing one, which `--trust-local` would accept.
      if (headers.authorization !== undefined) {
        const message = `The Authorization header contains no ${authenticator.acceptsAnyScheme ? "token" : "bearer token"} (401). ${authenticator.signInHint}`;
        throw createUnauthenticatedError("unsupportedAuthScheme", message);
      }
      if (!settings.trustLocal) {
        const message = `No credential was sent (401). ${authenticator.signInHint}`;
        throw createUnauthenticatedError("missingCredential", message);
      }
      return identifyLocalCaller(tenantHeaders, agentId);
    },
    async getLocalCaller() {
      const startedAt = performance.now();
      try {
        return await identifyLocalCaller({}, process.env.VITRINE_AGENT_ID || undefined);
      } catch (cause) {
        const error = toCallError(cause);
        const caller = error instanceof CallerDeniedError ? error.caller : undefined;
        recorder.record(createCallEvent({ transport: "local", caller }, "identify", { error, startedAt }));
        throw error;
      }
    },
    isKnownCaller(headers) {
      const token = getAcceptedCredential(headers)?.token;
      return token === undefined ? settings.trustLocal : unverifiedTokenGate.isVerified(computeSha256(token));
    },
    buildAuthChallenge({ headers, url }, requiredScope) {
      const parts = ['Bearer realm="vitrine"'];
      if (requiredScope !== undefined)
        parts.push(
          'error="insufficient_scope"',
          `scope="${requiredScope.replace(INVALID_SCOPE_CHARACTER_PATTERN, "")}"`,
        );
      else if (getAcceptedCredential(headers)) parts.push('error="invalid_token"');
      if (authenticator.getMetadataUrl) parts.push(`resource_metadata="${authenticator.getMetadataUrl(headers, url)}"`);
      return parts.join(", ");
    },
    isGrantActive: async (grantId) => grants?.records.exists(grantId) ?? false,
    grants,
    rateLimiter,
    signInRoutes: authenticator.signInRoutes,
    isReady: () => store?.isReady() ?? true,
    close: async () => store?.close(),
  };
}

/** Opens Redis if `store` is a Redis URL. Opens the embedded store only if there are grants or daily quotas to persist. */
async function openStore({ settings, recorder }: AccessDependencies): Promise<KeyValueStore | undefined> {
  const { store, auth, limits } = settings;
  if (isRedisUrl(store)) return (await import("../storage/redis.ts")).createRedisStore(store, recorder.log);
  if (auth.mode !== "oauth" && limits.requestsPerDay === undefined) return undefined;
  return (await import("../storage/lmdb.ts")).createLmdbStore(store, recorder.log);
}
