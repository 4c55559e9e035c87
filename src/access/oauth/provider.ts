/** Configures oidc-provider as the authorization server that the MCP specification requires. */
import { generateKeyPairSync } from "node:crypto";
import Provider, { type ClientMetadata, type Configuration, errors, type Interaction, type JWK } from "oidc-provider";
import { CallError } from "../../core/errors.ts";
import type { ServerSettings } from "../../settings/file.ts";
import { isLoopback } from "../../settings/network-validation.ts";
import { generateRandomId } from "../../storage/encrypted-store.ts";
import { RECORD_KIND } from "../../storage/record-kinds.ts";
import { createOidcAdapter } from "./adapter.ts";
import type { OAuthContext } from "./context.ts";
import { AUTHORIZATION_CODE_TTL_SECONDS, getAccessTokenTtlSeconds, isConsoleRedirectUri } from "./grant-lifetime.ts";
import { OAUTH_PAGE_HEADERS, renderOAuthErrorPage } from "./pages.ts";

/** The provider's secrets. The field names are part of the stored format. */
interface ProviderKeys {
  /** No token is signed, but oidc-provider requires a signing key. */
  signing: JWK;
  /** The secret that signs cookies. */
  cookies: string;
}

/** The time that a user has to complete the consent page and the sign-in at the API. */
export const SIGN_IN_TTL_SECONDS = 600;

/** The id of the `ProviderKeys` record. Part of the stored format. */
const PROVIDER_KEYS_ID = "provider";
const GRANT_TYPES = ["authorization_code", "refresh_token"];
/** The client metadata to keep. Other fields configure OpenID Connect, or contain URLs that oidc-provider would fetch. */
const ALLOWED_CLIENT_FIELD_PATTERN =
  /^(client_(id|secret|name|uri)|redirect_uris|token_endpoint_auth_|jwks|grant_types)/;

export async function createOidcProvider(baseUrl: string, context: OAuthContext): Promise<Provider> {
  const { dependencies, grants, supportedScopes, grantTtlMs } = context;
  const { server } = dependencies.settings;
  const audience = `${baseUrl}/mcp`;
  const keys = await getOrCreateProviderKeys(context);
  const configuration: Configuration = {
    adapter: (kind: string) => createOidcAdapter(context, kind),
    jwks: { keys: [keys.signing] },
    cookies: {
      keys: [keys.cookies],
      names: { session: "vitrine_session", interaction: "vitrine_consent", resume: "vitrine_resume" },
    },
    routes: {
      authorization: "/oauth/authorize",
      token: "/oauth/token",
      registration: "/oauth/register",
      revocation: "/oauth/revoke",
      jwks: "/oauth/jwks",
    },
    interactions: { url: (_, interaction) => buildConsentUrl(baseUrl, interaction) },
    responseTypes: ["code"],
    clientDefaults: { grant_types: GRANT_TYPES, id_token_signed_response_alg: "ES256" },
    extraClientMetadata: {
      // oidc-provider calls `validator` once per property, so this placeholder makes it run once per client.
      properties: ["vitrine"],
      validator: (_ctx, _key, _value, metadata) => normalizeClientMetadata(metadata),
    },
    pkce: { required: () => true },
    issueRefreshToken: async (_, client) => client.grantTypeAllowed("refresh_token"),
    rotateRefreshToken: true,
    expiresWithSession: async () => false,
    revokeGrantPolicy: () => true,
    // The server has already checked the Origin header against `server.allowedOrigins`.
    clientBasedCORS: () => true,
    async findAccount(_, accountId) {
      const upstreamGrant = await grants.loadUpstreamGrant(accountId);
      return upstreamGrant ? { accountId, claims: () => ({ sub: accountId }) } : undefined;
    },
    ttl: {
      AccessToken: getAccessTokenTtlSeconds(context),
      AuthorizationCode: AUTHORIZATION_CODE_TTL_SECONDS,
      Interaction: SIGN_IN_TTL_SECONDS,
      Session: 1,
      Grant: grantTtlMs / 1000,
      RefreshToken: (ctx) => Math.max(1, ctx.oidc.entities.Grant?.remainingTTL ?? grantTtlMs / 1000),
    },
    renderError(ctx, { error, error_description: description = error }) {
      ctx.set(OAUTH_PAGE_HEADERS);
      ctx.body = renderOAuthErrorPage(`The application's request is invalid: ${description}.`);
    },
    fetch: (url, options) => fetchClientDocument(server, new URL(String(url)), options),
    fetchResponseBodyLimits: { jwks_uri: 65_536 },
    features: {
      devInteractions: { enabled: false },
      dPoP: { enabled: false },
      pushedAuthorizationRequests: { enabled: false },
      rpInitiatedLogout: { enabled: false },
      userinfo: { enabled: false },
      registration: { enabled: true, issueRegistrationAccessToken: false },
      clientIdMetadataDocument: { enabled: true, ack: "draft-03" },
      revocation: { enabled: true, allowedPolicy: async (_, client, token) => token.clientId === client.clientId },
      resourceIndicators: {
        defaultResource: () => audience,
        useGrantedResource: () => true,
        getResourceServerInfo(_, resource) {
          // A client may send the URL as the user typed it, with `?names=underscore` or without `/mcp`.
          const resourceUrl = resource.replace(/\/?(\?.*)?$/, "");
          if (resourceUrl !== audience && resourceUrl !== baseUrl)
            throw new errors.InvalidTarget(`the only resource here is ${audience}`);
          return { audience, scope: supportedScopes.join(" "), accessTokenFormat: "opaque" };
        },
      },
    },
  };
  const provider = new Provider(baseUrl, configuration);
  provider.proxy = true;
  provider.use(async (ctx, next) => {
    await next();
    if (ctx.state.storeError) {
      ctx.status = 503;
      ctx.type = "json";
      ctx.body = { error: "temporarily_unavailable", error_description: ctx.state.storeError.message };
    } else if (ctx.oidc?.route === "discovery")
      Object.assign(ctx.body as object, { scopes_supported: supportedScopes });
  });
  provider.on("server_error", (ctx, error) => {
    if (!(error instanceof CallError)) dependencies.recorder.log.error({ err: error }, "An OAuth request failed");
    else if (error.code === "storeUnavailable") ctx.state.storeError = error;
  });
  return provider;
}

/**
 * Returns the URL of the consent page of an interaction. A sign-in of the console has the query `console`, so that the
 * page can redirect there when the browser returns to it after the interaction has ended.
 */
export function buildConsentUrl(baseUrl: string, { uid, params }: Interaction): string {
  return `${baseUrl}/oauth/consent/${uid}${isConsoleRedirectUri(baseUrl, params.redirect_uri) ? "?console" : ""}`;
}

/**
 * Fetches a client's metadata document or keys from `url`, which an unauthenticated client chose. oidc-provider's
 * `options.dispatcher` rejects private IP addresses, to prevent SSRF. It is omitted only for a loopback `url` on a
 * `server` that no other machine can reach.
 */
async function fetchClientDocument(server: ServerSettings, url: URL, options: RequestInit = {}): Promise<Response> {
  const isLoopbackOnly = !server.publicUrl && isLoopback(server.host) && isLoopback(url.hostname);
  // oidc-provider passes no dispatcher if it cannot build one, as when a host program has set its own global dispatcher.
  if (!isLoopbackOnly && !options.dispatcher)
    throw new Error("no dispatcher is available to block private IP addresses");
  return fetch(url, { ...options, redirect: "manual", dispatcher: isLoopbackOnly ? undefined : options.dispatcher });
}

/**
 * Removes unsupported fields and grant types from `metadata`, so that real clients that send them can register.
 * As `native`, a client may redirect to a custom scheme or any loopback port, but not to http on another host.
 */
function normalizeClientMetadata(metadata: ClientMetadata): void {
  for (const name of Object.keys(metadata)) if (!ALLOWED_CLIENT_FIELD_PATTERN.test(name)) delete metadata[name];
  metadata.application_type = "native";
  if (Array.isArray(metadata.grant_types))
    metadata.grant_types = metadata.grant_types.filter((type) => GRANT_TYPES.includes(type));
}

/** Returns the keys that all replicas share. The first replica to call it creates them. */
async function getOrCreateProviderKeys({ encryptedStore }: OAuthContext): Promise<ProviderKeys> {
  const signing = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" });
  const newKeys: ProviderKeys = { signing, cookies: generateRandomId() };
  await encryptedStore.writeIfAbsent(RECORD_KIND.providerKeys, PROVIDER_KEYS_ID, newKeys);
  return (await encryptedStore.read<ProviderKeys>(RECORD_KIND.providerKeys, PROVIDER_KEYS_ID)) ?? newKeys;
}
