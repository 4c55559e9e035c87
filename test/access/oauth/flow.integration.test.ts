import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTempDirectory } from "../../support/files.ts";
import { handleMultiUserRequest, USERS_BY_TOKEN } from "../../support/multi-user-api.ts";
import {
  callWithToken,
  REDIRECT_URI,
  registerOAuthClient,
  startOAuthProxy,
  startUpstreamOAuthServer,
} from "../../support/oauth-flow.ts";
import { advanceClock } from "../advance-clock.ts";

describe("discovery", () => {
  test("a 401 links to the resource metadata, which links to the authorization server's metadata", async () => {
    const { url, rpc } = await startOAuthProxy();
    const response = await rpc("initialize", {}, { token: null });
    expect(response.status).toBe(401);
    const metadataUrl = /resource_metadata="(.*?)"/.exec(response.headers.get("www-authenticate"))[1];
    const resourceMetadata = await (await fetch(metadataUrl)).json();
    expect(resourceMetadata).toMatchObject({ resource: `${url}/mcp`, authorization_servers: [url] });
    expect(await (await fetch(`${url}/.well-known/oauth-protected-resource`)).json()).toEqual(resourceMetadata);
    const forgedHostOptions = { headers: { "x-forwarded-host": "other.example" } };
    expect(
      await (await fetch(`${url}/.well-known/oauth-authorization-server`, forgedHostOptions)).json(),
    ).toMatchObject({
      issuer: url,
      token_endpoint: `${url}/oauth/token`,
      registration_endpoint: `${url}/oauth/register`,
      revocation_endpoint: `${url}/oauth/revoke`,
      code_challenge_methods_supported: ["S256"],
      client_id_metadata_document_supported: true,
      authorization_response_iss_parameter_supported: true,
      scopes_supported: ["read"],
    });
  });

  test("the flow works behind a reverse proxy that terminates TLS and strips a path prefix", async () => {
    const baseUrl = "https://mcp.example/tools";
    const { url } = await startOAuthProxy({ server: { publicUrl: baseUrl } });
    const client = await registerOAuthClient(baseUrl, {}, (publicUrl) => publicUrl.replace(baseUrl, url));
    const { access_token } = await client.obtainTokens(undefined, { resource: `${baseUrl}/mcp` });
    expect((await callWithToken(url, access_token)).failed).toBe(false);
    const metadata = await (await fetch(`${url}/.well-known/oauth-authorization-server/tools`)).json();
    expect(metadata.authorization_endpoint).toBe(`${baseUrl}/oauth/authorize`);
  });
});

describe("connecting with an API key", () => {
  test("issues tokens that map to the key and are never sent to the API", async () => {
    const { url, api, readAuditLog, call } = await startOAuthProxy();
    const client = await registerOAuthClient(url);
    const redirect = await (await client.authorize()).submitForm({ choice: "key", key: " bob-token " });
    expect(Object.fromEntries(redirect.url.searchParams)).toMatchObject({ state: "test-state", iss: url });
    const tokens = await client.exchangeCode(redirect);
    expect((await callWithToken(url, tokens.access_token)).data.items[0].reader).toBe("bob");
    expect((await callWithToken(url, tokens.access_token, "salaries.list")).error.code).toBe(-32003);
    for (const token of [tokens.access_token, tokens.refresh_token]) {
      expect((await call("invoices.list", {}, { token: null, headers: { "x-api-key": token } })).status).toBe(401);
    }
    expect((await callWithToken(url, tokens.refresh_token)).status).toBe(401);
    expect(new Set(api.requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer bob-token"]));
    const expectedCaller = { caller: "bob", organization: "acme", client: client.registration.client_id };
    expect(readAuditLog().slice(0, 2)).toMatchObject([
      { method: "oauth/sign-in", outcome: "ok", ...expectedCaller },
      { tool: "invoices.list", ...expectedCaller },
    ]);
  });

  test.each([{}, { identity: undefined, roles: undefined }])(
    "rejects an invalid key on the consent page, and allows a retry: %j",
    async (settings) => {
      const { url, readAuditLog } = await startOAuthProxy(settings);
      const client = await registerOAuthClient(url);
      const errorPage = await (await client.authorize()).submitForm({ choice: "key", key: "wrong-key-123" });
      expect([errorPage.status, errorPage.html]).toEqual([
        400,
        expect.stringContaining(">That API key was not accepted.<"),
      ]);
      expect(readAuditLog()).toMatchObject([{ method: "oauth/sign-in", outcome: "signIn", caller: null }]);
      const { access_token } = await client.exchangeCode(
        await errorPage.submitForm({ choice: "key", key: "ann-token" }),
      );
      expect((await callWithToken(url, access_token)).failed).toBe(false);
    },
  );

  test("redirects with access_denied when the user denies access", async () => {
    const { url } = await startOAuthProxy();
    const redirect = await (await (await registerOAuthClient(url)).authorize()).submitForm({ choice: "deny" });
    expect(redirect.url.searchParams.get("error")).toBe("access_denied");
  });

  test("sends a tenant entered on the consent page with every request", async () => {
    const { url, api } = await startOAuthProxy({ upstream: { forwardHeaders: ["instance"] } });
    const { access_token } = await (await registerOAuthClient(url)).obtainTokens({
      choice: "key",
      key: "ann-token",
      "header:instance": "north",
    });
    await callWithToken(url, access_token);
    expect(api.requests.map(({ headers }) => headers.instance)).toEqual(["north", "north", "north"]);
  });

  test("revokes the grant when the API revokes the key, but not after a 401 for one operation", async () => {
    const usersByToken = { ...USERS_BY_TOKEN };
    const { url } = await startOAuthProxy({}, (request, response) =>
      handleMultiUserRequest(request, response, request.path === "/salaries" ? {} : usersByToken),
    );
    const client = await registerOAuthClient(url);
    const tokens = await client.obtainTokens();
    expect((await callWithToken(url, tokens.access_token, "salaries.list")).status).toBe(401);
    expect((await callWithToken(url, tokens.access_token)).failed).toBe(false);
    delete usersByToken["ann-token"];
    expect((await callWithToken(url, tokens.access_token)).status).toBe(401);
    expect((await client.refreshTokens(tokens.refresh_token)).error).toBe("invalid_grant");
  });

  test("accepts X-Api-Key unless auth.apiKeys is false, and rejects the API's token as a bearer", async () => {
    const apiKeyOptions = { token: null, headers: { "x-api-key": "ann-token" } };
    const defaultServer = await startOAuthProxy();
    expect((await defaultServer.call("invoices.list", {}, apiKeyOptions)).failed).toBe(false);
    expect((await callWithToken(defaultServer.url, "ann-token")).status).toBe(401);
    const signInOnlyServer = await startOAuthProxy({
      auth: { apiKeys: false, signIn: (await startUpstreamOAuthServer()).signInSettings },
    });
    expect((await signInOnlyServer.call("invoices.list", {}, apiKeyOptions)).status).toBe(401);
    const consentPage = await (await registerOAuthClient(signInOnlyServer.url)).authorize();
    expect((await consentPage.submitForm({ choice: "key", key: "ann-token" })).status).toBe(400);
  });

  test("never sends one API's key to another API that later uses the same store and public URL", async () => {
    const baseUrl = "https://mcp.example";
    const settings = { store: createTempDirectory(), server: { publicUrl: baseUrl } };
    const firstServer = await startOAuthProxy(settings);
    const { access_token } = await (
      await registerOAuthClient(baseUrl, {}, (publicUrl) => publicUrl.replace(baseUrl, firstServer.url))
    ).obtainTokens();
    await firstServer.close();
    const secondServer = await startOAuthProxy(settings);
    expect((await callWithToken(secondServer.url, access_token)).status).toBe(401);
    expect(secondServer.api.requests).toEqual([]);
  });

  test("the store file has mode 0600, and contains neither the key nor a token", async () => {
    const { url, settings } = await startOAuthProxy();
    const tokens = await (await registerOAuthClient(url)).obtainTokens();
    const storePath = join(settings.store, "store.mdb");
    const storedText = readFileSync(storePath, "latin1");
    expect(storedText).toContain("AccessToken:");
    for (const secret of ["ann-token", tokens.access_token, tokens.refresh_token])
      expect(storedText).not.toContain(secret);
    expect(statSync(storePath).mode & 0o777).toBe(0o600);
  });
});

describe("clients", () => {
  test.each([
    [{ redirect_uris: ["cursor://anysphere.cursor-mcp/oauth/callback"] }, {}],
    [{ redirect_uris: ["https://client.example:1/callback"], token_endpoint_auth_method: "client_secret_post" }, {}],
    [
      { scope: "openid mcp:tools", grant_types: ["authorization_code", "refresh_token", "client_credentials"] },
      { scope: "openid offline_access", nonce: "n" },
    ],
  ])("a client with real-world metadata connects and gets a refresh token: %j", async (metadata, parameters) => {
    const { url } = await startOAuthProxy();
    const tokens = await (await registerOAuthClient(url, metadata)).obtainTokens(undefined, {
      resource: `${url}/mcp?names=underscore`,
      ...parameters,
    });
    expect(tokens).toMatchObject({ status: 200, scope: "read", refresh_token: expect.any(String) });
    expect((await callWithToken(url, tokens.access_token)).failed).toBe(false);
  });

  test("a loopback redirect URI may use another port", async () => {
    const { url } = await startOAuthProxy();
    const client = await registerOAuthClient(url, { redirect_uris: ["http://127.0.0.1:4000/callback"] });
    const redirect = await (await client.authorize({ redirect_uri: REDIRECT_URI })).submitForm({
      choice: "key",
      key: "ann-token",
    });
    expect((await client.exchangeCode(redirect, { redirect_uri: REDIRECT_URI })).status).toBe(200);
  });

  test.each([
    { redirect_uris: ["http://client.example/callback"] },
    { redirect_uris: ["javascript:alert(1)"] },
    { client_name: "x".repeat(5000) },
  ])("rejects unsafe or oversized metadata: %#", async (metadata) => {
    const { url } = await startOAuthProxy();
    expect((await registerOAuthClient(url, metadata)).registration.status).toBe(400);
  });

  test("a scope restricts a token, and a missing scope causes a 403 that names it", async () => {
    const { url } = await startOAuthProxy({ scopes: { accounting: ["invoices.*"], payroll: ["salaries.*"] } });
    const client = await registerOAuthClient(url);
    expect((await client.authorize({ scope: "accounting" })).html).not.toContain("payroll");
    const { access_token } = await client.obtainTokens(undefined, { scope: "accounting" });
    expect((await callWithToken(url, access_token)).failed).toBe(false);
    const response = await callWithToken(url, access_token, "salaries.list");
    expect([response.status, response.error.code]).toEqual([403, -32003]);
    expect(response.headers.get("www-authenticate")).toMatch(/insufficient_scope.*scope="payroll".*resource_metadata/);
  });
});

describe("tokens", () => {
  test("a refresh token rotates, and reusing it revokes the grant", async () => {
    const { url, readAuditLog } = await startOAuthProxy();
    const client = await registerOAuthClient(url);
    const firstTokens = await client.obtainTokens();
    const secondTokens = await client.refreshTokens(firstTokens.refresh_token);
    expect(secondTokens.refresh_token).not.toBe(firstTokens.refresh_token);
    expect((await callWithToken(url, secondTokens.access_token)).failed).toBe(false);
    expect((await client.refreshTokens(firstTokens.refresh_token)).error).toBe("invalid_grant");
    expect(readAuditLog().at(-1)).toMatchObject({ method: "oauth/revoke", caller: "ann", outcome: "denied" });
    expect((await callWithToken(url, secondTokens.access_token)).status).toBe(401);
    expect((await client.refreshTokens(secondTokens.refresh_token)).error).toBe("invalid_grant");
  });

  test("a client that refreshes in a loop gets slow_down, and keeps its grant", async () => {
    const { url } = await startOAuthProxy();
    const client = await registerOAuthClient(url);
    let tokens = await client.obtainTokens();
    for (let round = 1; round < 60; round++) tokens = await client.refreshTokens(tokens.refresh_token);
    expect((await client.refreshTokens(tokens.refresh_token)).error).toBe("slow_down");
    expect((await callWithToken(url, tokens.access_token)).failed).toBe(false);
  });

  test("only one of several concurrent requests can exchange a code", async () => {
    const { url } = await startOAuthProxy();
    const client = await registerOAuthClient(url);
    const redirect = await (await client.authorize()).submitForm({ choice: "key", key: "ann-token" });
    const responses = await Promise.all(Array.from({ length: 6 }, () => client.exchangeCode(redirect)));
    expect(responses.filter(({ status }) => status === 200)).toHaveLength(1);
  });

  test.each(["access_token", "refresh_token"])(
    "revoking the %s revokes the grant immediately, and only its own client can do so",
    async (tokenType) => {
      const { url, readAuditLog } = await startOAuthProxy();
      const client = await registerOAuthClient(url);
      const [tokens, otherTokens] = [await client.obtainTokens(), await client.obtainTokens()];
      await (await registerOAuthClient(url)).revokeToken(tokens[tokenType]);
      expect((await callWithToken(url, tokens.access_token)).failed).toBe(false);
      expect((await client.revokeToken(tokens[tokenType])).status).toBe(200);
      expect(readAuditLog().at(-1)).toMatchObject({ method: "oauth/revoke", outcome: "ok" });
      expect((await callWithToken(url, tokens.access_token)).status).toBe(401);
      expect((await client.refreshTokens(tokens.refresh_token)).error).toBe("invalid_grant");
      expect((await callWithToken(url, otherTokens.access_token)).failed).toBe(false);
    },
  );

  test("a cached access token expires, and a refresh keeps the caller's identity key", async () => {
    const { url, service } = await startOAuthProxy({ auth: { accessTokenSeconds: 60 } });
    const client = await registerOAuthClient(url);
    const getIdentityKey = async ({ access_token }) =>
      (await service.access.identifyCaller({ authorization: `Bearer ${access_token}`, host: new URL(url).host }))
        .identityKey;
    const firstTokens = await client.obtainTokens();
    const identityKey = await getIdentityKey(firstTokens);
    advanceClock(61_000);
    expect((await callWithToken(url, firstTokens.access_token)).status).toBe(401);
    expect(await getIdentityKey(await client.refreshTokens(firstTokens.refresh_token))).toBe(identityKey);
  });
});

describe("signing in at the API", () => {
  async function startSignedInProxy(oauthServerOptions, settings) {
    const oauthServer = await startUpstreamOAuthServer(oauthServerOptions);
    const vitrine = await startOAuthProxy(
      { auth: { signIn: oauthServer.signInSettings }, ...settings },
      oauthServer.handleApiRequest,
    );
    const client = await registerOAuthClient(vitrine.url);
    const tokens = await client.obtainTokens({ choice: "signIn" });
    return {
      ...vitrine,
      oauthServer,
      client,
      tokens,
      listInvoices: () => callWithToken(vitrine.url, tokens.access_token),
    };
  }

  test("renews the API's token before it expires, with no failed request", async () => {
    const { listInvoices, oauthServer, readAuditLog } = await startSignedInProxy(
      { tokenTtlSeconds: 60 },
      { identity: undefined, roles: undefined },
    );
    advanceClock(31_000);
    oauthServer.expireTokens();
    expect((await listInvoices()).data.items[0].reader).toBe("ann");
    expect(readAuditLog().at(-1)).toMatchObject({
      caller: expect.stringMatching(/^person:/),
      requests: [{ status: 200 }],
    });
  });

  test("keeps the grant during an outage of the API's token endpoint, and revokes it on invalid_grant", async () => {
    const { listInvoices, oauthServer, client, tokens } = await startSignedInProxy();
    oauthServer.expireTokens();
    oauthServer.failureStatus = 503;
    expect(await listInvoices()).toMatchObject({ status: 200, error: { code: -32000, data: { status: 503 } } });
    oauthServer.failureStatus = undefined;
    expect((await listInvoices()).failed).toBe(false);
    oauthServer.expireTokens();
    oauthServer.validRefreshTokens.clear();
    expect((await listInvoices()).status).toBe(401);
    expect((await client.refreshTokens(tokens.refresh_token)).error).toBe("invalid_grant");
  });
});
