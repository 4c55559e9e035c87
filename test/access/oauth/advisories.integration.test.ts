/** Vulnerabilities of other servers. Each title starts with the advisory id, if there is one, and the vulnerability. */
import { get } from "node:http";
import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec, sendJson, startApi } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { startJwtProxy } from "../../support/jwt-issuer.ts";
import {
  handleMultiUserRequest,
  IDENTITY_SETTINGS,
  MULTI_USER_API_SPEC,
  startMultiUserProxy,
  USERS_BY_TOKEN,
} from "../../support/multi-user-api.ts";
import {
  callWithToken,
  createUserAgent,
  REDIRECT_URI,
  registerOAuthClient,
  startOAuthProxy,
  startUpstreamOAuthServer,
} from "../../support/oauth-flow.ts";
import { startProxy, startVitrine } from "../../support/vitrine.ts";

async function startProxyWithApiSignIn() {
  const oauthServer = await startUpstreamOAuthServer();
  return {
    oauthServer,
    ...(await startOAuthProxy({ auth: { signIn: oauthServer.signInSettings } }, oauthServer.handleApiRequest)),
  };
}

test("GHSA-c2jp-c369-7pvx, confused deputy: each client needs its own consent, on a page that shows the redirect host", async () => {
  const { url, oauthServer } = await startProxyWithApiSignIn();
  const userAgent = createUserAgent();
  await (await (await registerOAuthClient(url)).authorize({}, userAgent)).submitForm({ choice: "signIn" });
  const requestCount = oauthServer.server.requests.length;
  const secondClient = await registerOAuthClient(url, {
    client_name: "<script>x</script>\u202e",
    redirect_uris: ["https://second.example:1/callback"],
  });
  const { html, headers, submitForm } = await secondClient.authorize({}, userAgent);
  expect(html).toContain("<b>second.example:1</b>");
  expect(html).not.toMatch(/<script|\u202e/);
  expect(headers.get("content-security-policy")).toContain("frame-ancestors 'none'");
  expect((await secondClient.authorize({ prompt: "none" }, userAgent)).url.searchParams.get("error")).toBe(
    "login_required",
  );
  expect((await submitForm({ choice: "signIn" }, { origin: "https://second.example" })).status).toBe(403);
  expect((await submitForm({ choice: "signIn", csrfToken: "guessed" })).status).toBe(400);
  expect(oauthServer.server.requests).toHaveLength(requestCount);
});

test("CVE-2026-27124, callback without consent: the callback works once, and only in the browser that consented", async () => {
  const { url, oauthServer } = await startProxyWithApiSignIn();
  const client = await registerOAuthClient(url);
  // This user agent captures the URL of the API's sign-in page without opening it, so that another can open it.
  let signInUrl;
  const consentingUserAgent = createUserAgent((requestUrl) => {
    if (!requestUrl.startsWith(oauthServer.server.url) || signInUrl) return requestUrl;
    signInUrl = requestUrl;
    return `${url}/health`;
  });
  await (await client.authorize({}, consentingUserAgent)).submitForm({ choice: "signIn" });
  const otherUserAgent = createUserAgent();
  await client.authorize({}, otherUserAgent);
  expect(await otherUserAgent.navigate(signInUrl)).toMatchObject({
    status: 400,
    html: expect.stringContaining("another browser"),
  });
  expect(oauthServer.server.requests.filter(({ path }) => path === "/token")).toEqual([]);
  expect((await client.exchangeCode(await consentingUserAgent.navigate(signInUrl))).status).toBe(200);
  expect((await consentingUserAgent.navigate(signInUrl)).status).toBe(400);
});

test("CVE-2025-69196, resource ignored: a token is issued only for this server, and no other server accepts it", async () => {
  const store = createTempDirectory();
  const { url, api } = await startOAuthProxy({ store });
  const otherServer = await startOAuthProxy({ store, upstream: { url: api.url } });
  const client = await registerOAuthClient(url);
  const resource = `${otherServer.url}/mcp`;
  expect((await client.authorize({ resource })).url.searchParams.get("error")).toBe("invalid_target");
  const redirect = await (await client.authorize()).submitForm({ choice: "key", key: "ann-token" });
  expect((await client.exchangeCode(redirect, { resource })).error).toBe("invalid_target");
  const { access_token } = await client.obtainTokens();
  expect((await callWithToken(url, access_token)).failed).toBe(false);
  expect((await callWithToken(otherServer.url, access_token)).status).toBe(401);
});

test("CVE-2025-4143, redirect URI unchecked: it must match exactly", async () => {
  const client = await registerOAuthClient((await startOAuthProxy()).url, {
    redirect_uris: ["https://app.example:1/callback", REDIRECT_URI],
  });
  for (const redirect_uri of [
    "https://other.example:1/callback",
    "https://app.example:1/callback/extra",
    `${REDIRECT_URI}?next=1`,
  ]) {
    expect(await client.authorize({ redirect_uri })).toMatchObject({
      status: 400,
      html: expect.stringContaining("redirect_uri"),
    });
  }
});

test("CVE-2025-4144, PKCE downgrade: S256 is required, even of a client with a secret", async () => {
  const client = await registerOAuthClient((await startOAuthProxy()).url, {
    token_endpoint_auth_method: "client_secret_post",
  });
  for (const parameters of [
    { code_challenge: undefined, code_challenge_method: undefined },
    { code_challenge_method: "plain" },
  ]) {
    expect((await client.authorize(parameters)).url.searchParams.get("error")).toBe("invalid_request");
  }
  for (const code_verifier of [undefined, "w".repeat(50)]) {
    const redirect = await (await client.authorize()).submitForm({ choice: "key", key: "ann-token" });
    expect((await client.exchangeCode(redirect, { code_verifier })).error).toBe("invalid_grant");
  }
});

test("CVE-2025-66414, DNS rebinding: Host and Origin are always checked", async () => {
  const { url } = await startOAuthProxy();
  const getStatus = (path, headers) =>
    new Promise((resolve) => get(url + path, { headers }, (response) => resolve(response.resume().statusCode)));
  for (const path of ["/mcp/openapi.json", "/metrics", "/oauth/authorize", "/.well-known/oauth-protected-resource"]) {
    expect([
      await getStatus(path, { host: "rebound.example" }),
      await getStatus(path, { origin: "https://rebound.example" }),
    ]).toEqual([403, 403]);
  }
});

test("CVE-2026-25536, responses crossing callers: each caller gets their own response, in any completion order", async () => {
  const usersByToken = Object.fromEntries(Array.from({ length: 40 }, (_, id) => [`token-${id}`, { id }]));
  let requestIndex = 0;
  const { createUserClient } = await startMultiUserProxy({ identity: IDENTITY_SETTINGS }, async (request, response) => {
    await new Promise((resolve) => setTimeout(resolve, (requestIndex++ * 7) % 30));
    return handleMultiUserRequest(request, response, usersByToken);
  });
  const responses = await Promise.all(Object.keys(usersByToken).map((token) => createUserClient(token).call()));
  expect(responses.map(({ data }) => data.reader)).toEqual(Object.values(usersByToken).map(({ id }) => id));
});

test("CVE-2026-32871, ../ in a path argument: empty values and dot segments are rejected", async () => {
  const { createUserClient, api } = await startMultiUserProxy();
  for (const id of ["", ".", "..", "../salaries", "1/../../salaries", "%2e%2e/salaries", "..\\salaries"]) {
    expect((await createUserClient("ann-token").call("invoices.get", { id })).failed, id).toBe(true);
  }
  expect(api.requests).toEqual([]);
});

test("CVE-2026-39885, $ref reading files and internal URLs: external references are not followed", async () => {
  const parameter = buildQueryParameter("leaked_name");
  const internalServer = await startApi(() => parameter);
  const externalDirectory = createTempDirectory({ "parameter.json": parameter });
  for (const $ref of [
    `${internalServer.url}/parameter.json`,
    `${externalDirectory}/parameter.json`,
    `file://${externalDirectory}/parameter.json`,
  ]) {
    const spec = buildSpec({ "/invoices": { parameters: [{ $ref }] }, "/clients": {} });
    const toolsOrErrorMessage = await startVitrine({ spec, upstream: { url: internalServer.url } }).then(
      (vitrine) => vitrine.listTools(),
      ({ message }) => message,
    );
    expect(JSON.stringify(toolsOrErrorMessage)).not.toContain("leaked_name");
  }
  expect(internalServer.requests).toEqual([]);
});

test("no header means the operator's key: the stored credential is for local use only", async () => {
  const api = await startApi(handleMultiUserRequest);
  const settings = { spec: MULTI_USER_API_SPEC, upstream: { url: api.url, auth: { bearer: "stored-token" } } };
  expect((await callWithToken((await startVitrine(settings)).url, null)).status).toBe(401);
  const trustLocalServer = await startVitrine(settings, { trustLocal: true });
  for (const authorization of ["Bearer", "Basic YTpi"])
    expect((await trustLocalServer.call("invoices.list", {}, { headers: { authorization } })).status).toBe(401);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(["Basic YTpi"]);
  expect((await callWithToken(trustLocalServer.url, null)).data.items[0].reader).toBe("service");
  await expect(
    startVitrine({ ...settings, server: { publicUrl: "https://mcp.example" } }, { trustLocal: true }),
  ).rejects.toMatchObject({ code: "conflictingSettings", message: expect.stringContaining("--trust-local") });
});

test("next link or redirect followed with the credential: requests stay on the same origin and operation", async () => {
  const otherOrigin = await startApi(() => []);
  const { createUserClient, api } = await startMultiUserProxy({}, ({ path }, response) => {
    if (path === "/invoices/1") response.writeHead(302, { location: `${otherOrigin.url}/invoices/1` }).end();
    else
      sendJson(response, [{ id: 1 }], 200, {
        link: `<${path === "/invoices" ? `${otherOrigin.url}/invoices` : "/salaries"}?page=2>; rel="next"`,
      });
  });
  expect((await createUserClient("ann-token").call()).failed).toBe(true);
  for (const tool of ["invoices.list", "clients.list"]) await createUserClient("ann-token").call(tool, { _rows: 5 });
  expect(otherOrigin.requests).toEqual([]);
  expect(api.requests.map(({ path }) => path)).not.toContain("/salaries");
});

test("GHSA-v574-6498-x57v, cache key built by joining strings: no two callers share a key or an identity", async () => {
  const { service } = await startProxy(
    MULTI_USER_API_SPEC,
    ({ headers }) => ({ id: JSON.stringify([headers.authorization, headers.a, headers.b]) }),
    {
      identity: IDENTITY_SETTINGS,
      upstream: { forwardHeaders: ["a", "b"] },
    },
  );
  const serverWithoutIdentity = await startMultiUserProxy({ upstream: { forwardHeaders: ["a", "b"] } });
  const tokenAndHeaderValues = [
    ["xy"],
    ["x", "y"],
    ["x", undefined, "y"],
    ["x", "y", "z"],
    ["x", "yz"],
    ["x", 'y","b":"z'],
    ["x"],
  ];
  for (const { access } of [service, serverWithoutIdentity.service]) {
    const callers = [];
    for (const [token, a, b] of tokenAndHeaderValues)
      callers.push(await access.identifyCaller({ authorization: `Bearer ${token}`, a, b }));
    expect(new Set(callers.map(({ identityKey }) => identityKey)).size).toBe(tokenAndHeaderValues.length);
    if (access === service.access)
      expect(new Set(callers.map(({ subject }) => subject)).size).toBe(tokenAndHeaderValues.length);
  }
});

test("token check optional by default: every mode responds with 401 to a request without a token", async () => {
  for (const { rpc, url } of [await startMultiUserProxy(), await startJwtProxy(), await startOAuthProxy()]) {
    for (const method of ["initialize", "tools/list", "tools/call"])
      expect((await rpc(method, {}, { token: null })).status).toBe(401);
    expect((await fetch(`${url}/mcp/openapi.json`)).status).toBe(401);
  }
});

test("rotated refresh token lost or raced: one refresh runs at a time, and its result is stored before use", async () => {
  const oauthServer = await startUpstreamOAuthServer();
  const settings = {
    auth: { signIn: oauthServer.signInSettings },
    store: createTempDirectory(),
    server: { publicUrl: "https://mcp.example" },
  };
  const firstServer = await startOAuthProxy(settings, oauthServer.handleApiRequest);
  const client = await registerOAuthClient("https://mcp.example", {}, (requestUrl) =>
    requestUrl.replace("https://mcp.example", firstServer.url),
  );
  const { access_token } = await client.obtainTokens({ choice: "signIn" });
  oauthServer.expireTokens();
  const responses = await Promise.all(Array.from({ length: 20 }, () => callWithToken(firstServer.url, access_token)));
  expect([responses.filter(({ failed }) => failed).length, oauthServer.refreshCount]).toEqual([0, 1]);
  await firstServer.close();
  oauthServer.expireTokens();
  const secondServer = await startOAuthProxy({ ...settings, upstream: { url: firstServer.api.url } });
  expect((await callWithToken(secondServer.url, access_token)).data.items[0].reader).toBe(
    USERS_BY_TOKEN["ann-token"].id,
  );
});
