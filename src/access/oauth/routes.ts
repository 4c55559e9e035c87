/** Routes OAuth requests to oidc-provider, the consent page, or the callback from the API's sign-in. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { LRUCache } from "lru-cache";
import type Provider from "oidc-provider";
import { CallError } from "../../core/errors.ts";
import { ensureStoreFormat } from "../../storage/store.ts";
import { getServerBaseUrl } from "../authentication/resource-metadata.ts";
import type { RateLimiter } from "../rate-limit/rate-limiter.ts";
import { serveConsent, serveOAuthCallback } from "./consent.ts";
import type { OAuthContext } from "./context.ts";
import { createOidcProvider } from "./provider.ts";

export type OAuthRouteHandler = (request: IncomingMessage, response: ServerResponse, path: string) => Promise<void>;

/** These routes are rate-limited because each writes to the store for an unauthenticated caller. */
const MAX_REQUESTS_PER_MINUTE_BY_ROUTE = new Map([
  ["/oauth/register", 300],
  ["/oauth/authorize", 1200],
]);
/** The parameters of an authorization request that are passed to oidc-provider, besides `scope`. */
const AUTHORIZE_PARAMETER_PATTERN =
  /^(response_(type|mode)|client_id|redirect_uri|state|code_challenge(_method)?|resource|prompt)$/;

export function createOAuthRouteHandler(context: OAuthContext): OAuthRouteHandler {
  const { settings } = context.dependencies;
  // Without `server.publicUrl`, each loopback host name is a separate issuer.
  const providersByBaseUrl = new LRUCache<string, Provider>({
    max: 8,
    ignoreFetchAbort: true,
    fetchMethod: (baseUrl) => createOidcProvider(baseUrl, context),
  });

  return async (request, response, path) => {
    // Throws the store's own error, which states the cause.
    if (!context.encryptedStore.store.isReady()) await ensureStoreFormat(context.encryptedStore.store);
    // oidc-provider's router ignores case and trailing slashes, so the checks here must too.
    const route = path.toLowerCase().replace(/\/+$/, "");
    consumeRouteQuota(context.rateLimiter, route);
    const baseUrl = getServerBaseUrl(settings, request.headers);
    const provider = await providersByBaseUrl.forceFetch(baseUrl);
    const query = new URLSearchParams(request.url?.slice(path.length));
    if (route === "/oauth/authorize")
      request.url = `${route}?${normalizeAuthorizeQuery(query, context.supportedScopes)}`;
    else if (path.startsWith("/.well-known/")) request.url = "/.well-known/oauth-authorization-server";
    setRequestBaseUrl(baseUrl, request);
    const consentContext = { context, provider, baseUrl, request, response, query };
    if (route === "/oauth/callback") return serveOAuthCallback(consentContext);
    if (route.startsWith("/oauth/consent/")) return serveConsent(consentContext, route.endsWith("/callback"));
    return provider.callback()(request, response);
  };
}

function consumeRouteQuota(rateLimiter: RateLimiter, route: string): void {
  const maxPerMinute = MAX_REQUESTS_PER_MINUTE_BY_ROUTE.get(route);
  const exceededLimit = maxPerMinute && rateLimiter.throttleEvent(route, maxPerMinute);
  if (!exceededLimit) return;
  const retryAfterSeconds = Math.ceil(exceededLimit.retryAfterMs / 1000);
  const message = `The limit of ${maxPerMinute} requests a minute to ${route} is reached (429). Try again in ${retryAfterSeconds} s.`;
  throw new CallError("signInRateLimited", message, { status: 429, retryAfterSeconds });
}

/**
 * Overwrites the parts of `request` from which oidc-provider builds its URLs. Those URLs must come from `baseUrl`,
 * whatever headers a proxy or a caller sends.
 */
function setRequestBaseUrl(baseUrl: string, request: IncomingMessage): void {
  const { protocol, host, pathname } = new URL(baseUrl);
  Object.assign(request.headers, { "x-forwarded-proto": protocol.slice(0, -1), "x-forwarded-host": host });
  Object.assign(request, { originalUrl: undefined, baseUrl: pathname.replace(/\/$/, "") });
}

/**
 * Drops unsupported parameters and scopes from `query`. Many clients request no scope, or only OpenID Connect's.
 * Those get all of `supportedScopes`, which the consent page lists.
 */
function normalizeAuthorizeQuery(query: URLSearchParams, supportedScopes: string[]): URLSearchParams {
  const requestedScopes = query.get("scope")?.split(" ") ?? [];
  const matchingScopes = supportedScopes.filter((scope) => requestedScopes.includes(scope));
  const scopes = matchingScopes.length > 0 ? matchingScopes : supportedScopes;
  const parameters = [...query].filter(([name]) => AUTHORIZE_PARAMETER_PATTERN.test(name));
  return new URLSearchParams([...parameters, ["scope", scopes.join(" ")]]);
}
