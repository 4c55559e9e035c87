/** oauth mode: Vitrine issues its own tokens, and each one maps to a stored credential for the API. */
import type { IncomingHttpHeaders } from "node:http";
import { LRUCache } from "lru-cache";
import { RECORD_KIND } from "../../storage/record-kinds.ts";
import {
  type Authenticator,
  buildHashedKey,
  computeSha256,
  createUnauthenticatedError,
  type Principal,
  type TenantHeaders,
} from "../authentication/principal.ts";
import {
  getResourceMetadataUrl,
  getResourceSuffix,
  getServerBaseUrl,
  isResourceMetadataPath,
  serveResourceMetadata,
} from "../authentication/resource-metadata.ts";
import type { IdentityVerifier } from "../authentication/userinfo.ts";
import type { AccessPolicy } from "../authorization/policy.ts";
import type { OAuthContext } from "./context.ts";
import type { OAuthRouteHandler } from "./routes.ts";
import { createInvalidTokenError, GRANT_CHECK_INTERVAL_MS, UpstreamGrantCredential } from "./upstream-credential.ts";

/** The fields of oidc-provider's access token record that are read here. They are part of the stored format. */
interface AccessTokenRecord {
  grantId: string;
  aud: string;
  scope?: string;
  exp: number;
}

interface VerifiedAccessToken {
  principal: Principal;
  /** The base URL of the server that the token was issued for. */
  baseUrl: string;
  expiresAt: number;
  /** The tenant headers that were entered on the consent page. */
  tenantEntries: [name: string, value: string][];
  isGrantActive(): Promise<boolean>;
  recordUse(): void;
  /** The `performance.now()` at the start of the last successful `isGrantActive` check. */
  grantCheckedAt: number;
}

/** The format of oidc-provider's opaque tokens: 43 base64url characters. */
const ISSUED_TOKEN_PATTERN = /^[\w-]{43}$/;
/** Paths under `/oauth/`, and the two well-known paths of the authorization server's metadata. */
const SIGN_IN_PATH_PATTERN = /^\/(oauth\/|\.well-known\/(oauth-authorization-server|openid-configuration)(\/|$))/;

/** `passthroughAuthenticator` handles requests that send the API's own key in `X-Api-Key`. */
export function createOAuthAuthenticator(
  context: OAuthContext,
  policy: AccessPolicy,
  verifyIdentity: IdentityVerifier,
  passthroughAuthenticator: Authenticator,
): Authenticator {
  const { dependencies, encryptedStore, grants, unverifiedTokenGate } = context;
  const { settings } = dependencies;
  const acceptsApiKey = settings.auth.apiKeys ?? true;
  // Redis is checked on every call.
  const grantCheckIntervalMs = encryptedStore.store.isShared ? 0 : GRANT_CHECK_INTERVAL_MS;
  const accessTokenCache = new LRUCache<string, VerifiedAccessToken>({ max: 20_000 });
  const credentialsByGrantId = new LRUCache<string, UpstreamGrantCredential>({ max: 20_000 });
  let routeHandlerPromise: Promise<OAuthRouteHandler> | undefined;

  async function loadAccessToken(token: string): Promise<VerifiedAccessToken> {
    if (!ISSUED_TOKEN_PATTERN.test(token)) throw createInvalidTokenError();
    const record = await encryptedStore.read<AccessTokenRecord>(RECORD_KIND.accessToken, token);
    if (!record) throw createInvalidTokenError();
    const { grantId, scope = "" } = record;
    const upstreamGrant = await grants.loadUpstreamGrant(grantId);
    if (!upstreamGrant) throw createInvalidTokenError();
    const credential =
      credentialsByGrantId.get(grantId) ?? new UpstreamGrantCredential(context, grantId, upstreamGrant);
    credentialsByGrantId.set(grantId, credential);
    const publicGrantId = grants.records.getPublicId(grantId);
    const scopes = scope.split(" ").sort();
    return {
      principal: {
        id: buildHashedKey(grantId, scopes),
        accounts: [upstreamGrant.account],
        isTokenVerified: true,
        permissions: policy.getScopePermissions(scopes, { canRequestMore: true }),
        credential,
        claims: upstreamGrant.holder,
        grantId: publicGrantId,
      },
      baseUrl: record.aud.replace(/\/mcp$/, ""),
      expiresAt: record.exp * 1000,
      tenantEntries: Object.entries(upstreamGrant.tenant),
      isGrantActive: () => credential.checkGrant(),
      recordUse: () => grants.recordUse(publicGrantId, upstreamGrant.until),
      grantCheckedAt: 0,
    };
  }

  /** Returns whether the token's grant was checked recently, and after the last revocation by this process. */
  function isGrantCheckFresh({ grantCheckedAt }: VerifiedAccessToken): boolean {
    return grantCheckedAt > grants.lastRevokedAt && performance.now() - grantCheckedAt < grantCheckIntervalMs;
  }

  /** Loads `token` unless `cachedToken` is given, and checks in the store that its grant still exists. */
  async function verifyAccessToken(token: string, cachedToken?: VerifiedAccessToken): Promise<VerifiedAccessToken> {
    const accessToken = cachedToken ?? (await loadAccessToken(token));
    // Taken before the read, so that a revocation during the read makes this check stale.
    const checkStartedAt = performance.now();
    if (!(await accessToken.isGrantActive())) throw createInvalidTokenError();
    accessToken.grantCheckedAt = checkStartedAt;
    if (Date.now() < accessToken.expiresAt) accessToken.recordUse();
    if (!cachedToken) {
      accessTokenCache.set(token, accessToken);
      unverifiedTokenGate.markVerified(computeSha256(token));
    }
    return accessToken;
  }

  async function isIssuedToken(token: string): Promise<boolean> {
    if (!ISSUED_TOKEN_PATTERN.test(token)) return false;
    const record =
      (await encryptedStore.read(RECORD_KIND.accessToken, token)) ??
      (await encryptedStore.read(RECORD_KIND.refreshToken, token));
    return record !== undefined;
  }

  async function authenticateApiKey(
    apiKey: string,
    tenantHeaders: TenantHeaders,
    headers: IncomingHttpHeaders,
  ): Promise<Principal> {
    if (!acceptsApiKey) {
      const message = "This server does not accept API keys (401). Connect with OAuth.";
      throw createUnauthenticatedError("apiKeysDisabled", message);
    }
    // A token that Vitrine issued must never be forwarded to the API, even if it arrives in the wrong header.
    if (await isIssuedToken(apiKey)) {
      throw createUnauthenticatedError(
        "tokenInWrongHeader",
        'X-Api-Key contains a token issued by this server, not an API key (401). Send an access token as "Authorization: Bearer …".',
      );
    }
    return passthroughAuthenticator.authenticate(apiKey, tenantHeaders, headers);
  }

  return {
    async authenticate(token, tenantHeaders, headers) {
      if (headers.authorization === undefined) return authenticateApiKey(token, tenantHeaders, headers);
      let accessToken = accessTokenCache.get(token);
      if (!accessToken || !isGrantCheckFresh(accessToken)) accessToken = await verifyAccessToken(token, accessToken);
      if (Date.now() >= accessToken.expiresAt || accessToken.baseUrl !== getServerBaseUrl(settings, headers))
        throw createInvalidTokenError();
      for (const [name, value] of accessToken.tenantEntries) tenantHeaders[name] ??= value;
      return verifyIdentity(accessToken.principal, tenantHeaders);
    },
    signInHint: `Connect with OAuth${acceptsApiKey ? ', or send the API\'s key as "X-Api-Key"' : ""}.`,
    getMetadataUrl: (headers, requestUrl) => getResourceMetadataUrl(settings, headers) + getResourceSuffix(requestUrl),
    signInRoutes: {
      matchesPath: (path) => isResourceMetadataPath(settings, path) || SIGN_IN_PATH_PATTERN.test(path),
      async handleRequest(request, response, path) {
        if (isResourceMetadataPath(settings, path)) {
          const issuer = getServerBaseUrl(settings, request.headers);
          const resourceSuffix = getResourceSuffix(request.url);
          return serveResourceMetadata(settings, issuer, context.supportedScopes, request, response, resourceSuffix);
        }
        // Tool calls need only the store, so oidc-provider is loaded on the first sign-in request.
        routeHandlerPromise ??= import("./routes.ts").then(({ createOAuthRouteHandler }) =>
          createOAuthRouteHandler(context),
        );
        const handleRoute = await routeHandlerPromise;
        return handleRoute(request, response, path);
      },
    },
  };
}
