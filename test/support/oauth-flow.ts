/** The other parties of an OAuth flow: a client, a minimal user agent, and the API's own OAuth server. */
import { hash, randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { sendJson, startApi } from "./api.ts";
import {
  handleMultiUserRequest,
  IDENTITY_SETTINGS,
  ROLES,
  startMultiUserProxy,
  USERS_BY_TOKEN,
} from "./multi-user-api.ts";
import { createMcpClient } from "./vitrine.ts";

/** Port 1 marks a client's redirect URI. The user agent returns such a URL without requesting it. */
export const REDIRECT_URI = "http://127.0.0.1:1/callback";

export function startOAuthProxy({ auth, ...settings } = {}, handleApiRequest = handleMultiUserRequest) {
  return startMultiUserProxy(
    { identity: IDENTITY_SETTINGS, roles: ROLES, auth: { mode: "oauth", ...auth }, ...settings },
    handleApiRequest,
  );
}

/**
 * Creates a user agent that stores cookies by path and follows redirects until it reaches a client's redirect URI or the console.
 * `rewriteUrl` maps each URL to the one that is really requested, as DNS and a reverse proxy would.
 */
export function createUserAgent(rewriteUrl = (url) => url) {
  const pathsByCookie = new Map();
  async function navigate(targetUrl, formFields, headers = {}) {
    const url = new URL(targetUrl);
    if (url.port === "1" || url.pathname === "/console" || !/^https?:/.test(url.protocol)) return { url };
    const cookies = [...pathsByCookie].filter(([, path]) => url.pathname.startsWith(path)).map(([cookie]) => cookie);
    const response = await fetch(rewriteUrl(url.href), {
      redirect: "manual",
      method: formFields ? "POST" : "GET",
      body: formFields && new URLSearchParams(formFields),
      headers: { accept: "text/html", cookie: cookies.join("; "), ...headers },
    });
    for (const header of response.headers.getSetCookie())
      pathsByCookie.set(header.split(";")[0], /path=([^;]+)/.exec(header)[1]);
    const html = await response.text();
    const location = response.headers.get("location");
    if (location) return navigate(new URL(location, url));
    const csrfToken = /name="csrfToken" value="(.*?)"/.exec(html)?.[1];
    const formAction = /action="(.*?)"/.exec(html)?.[1];
    const submitForm = (fields, formHeaders) => navigate(formAction, { csrfToken, ...fields }, formHeaders);
    return { url, status: response.status, headers: response.headers, html, submitForm };
  }
  return { navigate };
}

/**
 * Registers a client at the server with the public URL `baseUrl`, unless `metadataOverrides` has a `client_id`.
 * `rewriteUrl` is as in `createUserAgent`.
 */
export async function registerOAuthClient(baseUrl, metadataOverrides = {}, rewriteUrl = (url) => url) {
  async function postToEndpoint(endpoint, body, headers) {
    const response = await fetch(rewriteUrl(`${baseUrl}/oauth/${endpoint}`), { method: "POST", body, headers });
    return { status: response.status, ...JSON.parse((await response.text()) || "{}") };
  }
  const metadata = {
    client_name: "Test client",
    redirect_uris: [REDIRECT_URI],
    token_endpoint_auth_method: "none",
    ...metadataOverrides,
  };
  const registration = metadata.client_id
    ? metadata
    : await postToEndpoint("register", JSON.stringify(metadata), { "content-type": "application/json" });
  const { client_id, client_secret } = registration;
  const codeVerifier = randomUUID() + randomUUID();
  const buildForm = (fields) =>
    new URLSearchParams(
      Object.entries({ client_id, client_secret, ...fields }).filter(([, value]) => value !== undefined),
    );
  const defaultParameters = {
    response_type: "code",
    redirect_uri: metadata.redirect_uris[0],
    code_challenge: hash("sha256", codeVerifier, "base64url"),
    code_challenge_method: "S256",
    state: "test-state",
    client_secret: undefined,
  };
  const client = {
    registration,
    buildAuthorizationUrl: (parameters) =>
      `${baseUrl}/oauth/authorize?${buildForm({ ...defaultParameters, ...parameters })}`,
    authorize: (parameters, userAgent = createUserAgent(rewriteUrl)) =>
      userAgent.navigate(client.buildAuthorizationUrl(parameters)),
    exchangeCode: (redirect, parameters) =>
      postToEndpoint(
        "token",
        buildForm({
          grant_type: "authorization_code",
          code: redirect.url.searchParams.get("code"),
          code_verifier: codeVerifier,
          redirect_uri: defaultParameters.redirect_uri,
          ...parameters,
        }),
      ),
    refreshTokens: (refresh_token) =>
      postToEndpoint("token", buildForm({ grant_type: "refresh_token", refresh_token })),
    revokeToken: (token) => postToEndpoint("revoke", buildForm({ token })),
    /** Runs the complete flow, and submits `formFields` on the consent page. */
    async obtainTokens(formFields = { choice: "key", key: "ann-token" }, parameters = {}) {
      const consentPage = await client.authorize(parameters);
      return client.exchangeCode(await consentPage.submitForm(formFields));
    },
  };
  return client;
}

export function callWithToken(url, token, toolName = "invoices.list") {
  return createMcpClient(url).call(toolName, {}, { token });
}

/**
 * Starts the API's own OAuth server. It signs everyone in as Ann, and its refresh tokens are single-use.
 * Set `failureStatus` to make its token endpoint fail. `handleApiRequest` is an API that accepts its tokens.
 */
export async function startUpstreamOAuthServer({ tokenTtlSeconds = 3600 } = {}) {
  const state = {
    usersByToken: { ...USERS_BY_TOKEN },
    refreshCount: 0,
    validRefreshTokens: new Set(),
    failureStatus: undefined,
    challengesByCode: new Map(),
  };
  const server = await startApi(async (request, response) => {
    const { path, query, headers } = request;
    if (path === "/authorize") {
      const code = randomUUID();
      state.challengesByCode.set(code, query.get("code_challenge"));
      const location = `${query.get("redirect_uri")}?${new URLSearchParams({ code, state: query.get("state") })}`;
      return response.writeHead(302, { location }).end();
    }
    if (path !== "/token") return response.writeHead(404).end();
    const form = new URLSearchParams(await text(request));
    if (state.failureStatus) return sendJson(response, { error: "temporarily_unavailable" }, state.failureStatus);
    if (headers.authorization !== `Basic ${btoa("vitrine:api-secret")}`)
      return sendJson(response, { error: "invalid_client" }, 401);
    const isRefresh = form.get("grant_type") === "refresh_token";
    if (isRefresh) state.refreshCount++;
    const isValidGrant = isRefresh
      ? state.validRefreshTokens.delete(form.get("refresh_token"))
      : state.challengesByCode.get(form.get("code")) === hash("sha256", form.get("code_verifier"), "base64url");
    if (!isValidGrant) return sendJson(response, { error: "invalid_grant" }, 400);
    const [access_token, refresh_token] = [`api-${randomUUID()}`, `refresh-${randomUUID()}`];
    state.usersByToken[access_token] = USERS_BY_TOKEN["ann-token"];
    state.validRefreshTokens.add(refresh_token);
    // The delay makes concurrent refreshes overlap.
    if (isRefresh) await sleep(100);
    return { access_token, refresh_token, token_type: "Bearer", expires_in: tokenTtlSeconds };
  });
  const signInSettings = {
    authorizationUrl: `${server.url}/authorize`,
    tokenUrl: `${server.url}/token`,
    clientId: "vitrine",
    clientSecret: "api-secret",
  };
  const expireTokens = () => (state.usersByToken = { ...USERS_BY_TOKEN });
  const handleApiRequest = (request, response) => handleMultiUserRequest(request, response, state.usersByToken);
  return Object.assign(state, { server, signInSettings, expireTokens, handleApiRequest });
}
