import { CallError } from "../../core/errors.ts";
import { getLastStatus } from "../../core/tool.ts";
import { EncryptedStore } from "../../storage/encrypted-store.ts";
import type { KeyValueStore } from "../../storage/store.ts";
import { createCallEvent } from "../../telemetry/call-event.ts";
import { checkConnection } from "../../tools/connection-check.ts";
import type { IdentityClaims } from "../authentication/claims.ts";
import {
  buildHashedKey,
  createCaller,
  createUnauthenticatedError,
  type Principal,
  type TenantHeaders,
} from "../authentication/principal.ts";
import { fetchIdentityClaims, runAsPrincipal } from "../authentication/userinfo.ts";
import type { AccessDependencies } from "../dependencies.ts";
import type { RateLimiter } from "../rate-limit/rate-limiter.ts";
import type { UnverifiedTokenGate } from "../rate-limit/unverified-token-gate.ts";
import { GrantRegistry } from "./grants.ts";
import type { RecordOAuthEvent } from "./types.ts";

export const DAY_MS = 86_400_000;

/** The dependencies and operations that the modules of oauth mode share. */
export interface OAuthContext {
  dependencies: AccessDependencies;
  encryptedStore: EncryptedStore;
  grants: GrantRegistry;
  rateLimiter: RateLimiter;
  unverifiedTokenGate: UnverifiedTokenGate;
  /** The scopes that a client may request. */
  supportedScopes: string[];
  grantTtlMs: number;
  /** Sends a request with the API credential `token`, and rejects if it fails. Returns claims if `identity` is set. */
  verifyCredential(token: string, tenantHeaders: TenantHeaders, account: string): Promise<IdentityClaims | undefined>;
  recordAuditEvent: RecordOAuthEvent;
}

export function createOAuthContext(
  dependencies: AccessDependencies,
  store: KeyValueStore,
  rateLimiter: RateLimiter,
  unverifiedTokenGate: UnverifiedTokenGate,
): OAuthContext {
  const { auth, identity, scopes, realm = dependencies.getApiClient().upstream.target.origin } = dependencies.settings;
  // The secret includes `realm`, so that a store reused for another API never sends it this API's credentials.
  // The derivation is part of the stored format.
  const encryptedStore = new EncryptedStore(store, buildHashedKey(realm, auth.secret));
  const recordAuditEvent: RecordOAuthEvent = (method, account, claims, error, details) => {
    const accounts = account === undefined ? [] : [account];
    const principal: Principal = { id: "", accounts, isTokenVerified: !error, permissions: [], claims };
    const caller = { ...createCaller(principal, {}), isLocal: false };
    dependencies.recorder.record(
      createCallEvent({ transport: "oauth", caller }, method, { error, arguments: details }),
    );
  };
  return {
    dependencies,
    encryptedStore,
    grants: new GrantRegistry(encryptedStore, recordAuditEvent, () => dependencies.recorder.log),
    rateLimiter,
    unverifiedTokenGate,
    supportedScopes: scopes ? Object.keys(scopes) : ["read"],
    grantTtlMs: (auth.grantDays ?? 90) * DAY_MS,
    verifyCredential(token, tenantHeaders, account) {
      const principal: Principal = {
        id: account,
        accounts: [account],
        isTokenVerified: false,
        permissions: [],
        credential: { getRequestAuth: () => ({ token }) },
      };
      return rateLimiter.runIdentityLookup(principal, () =>
        identity
          ? fetchIdentityClaims(dependencies, identity, principal, tenantHeaders)
          : verifyByConnectionCheck(dependencies, principal, tenantHeaders),
      );
    },
    recordAuditEvent,
  };
}

/** Verifies the credential of `principal` by calling a tool, for an API without `identity.path`. */
function verifyByConnectionCheck(
  dependencies: AccessDependencies,
  principal: Principal,
  tenantHeaders: TenantHeaders,
): Promise<undefined> {
  return runAsPrincipal(dependencies, principal, tenantHeaders, async (call) => {
    const { ok, tried, problem = "" } = await checkConnection(dependencies.getApiClient(), call);
    if (ok) return undefined;
    if (getLastStatus(call.requests) === 401) throw createUnauthenticatedError("upstreamRejectedCaller", problem);
    const message = tried ? problem : "No tool can verify a credential. The operator must set identity.path.";
    throw new CallError("credentialCheckFailed", message, { status: 502 });
  });
}
