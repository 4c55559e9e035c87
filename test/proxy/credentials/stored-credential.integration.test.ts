import { text } from "node:stream/consumers";
import { describe, expect, test, vi } from "vitest";
import { buildSpec, sendJson, startApi } from "../../support/api.ts";
import { COMPANY_API_SPEC, createCompanyApiHandler } from "../../support/company-api.ts";
import { startVitrine } from "../../support/vitrine.ts";

/** Starts an API and a server with `auth` as its stored credential. `auth` may be a function of the API's URL. */
async function startWithStoredCredential(auth, handleRequest, { upstream, spec = COMPANY_API_SPEC } = {}) {
  const api = await startApi(handleRequest);
  const settings = {
    spec,
    upstream: { url: api.url, auth: typeof auth === "function" ? auth(api.url) : auth, ...upstream },
  };
  const vitrine = await startVitrine(settings, { trustLocal: true });
  const getInvoice = (id = 1) => vitrine.call("invoices.get", { id }, { token: null });
  const getInvoicesConcurrently = () => Promise.all(Array.from({ length: 20 }, () => getInvoice()));
  return { api, getInvoice, getInvoicesConcurrently, close: vitrine.close };
}

describe("Basic authentication and key headers", () => {
  test("sends both, and masks them when the API echoes them", async () => {
    const auth = {
      basic: { username: "żaneta", password: "a:long password here" },
      headers: { "X-Api-Key": "bob", "X-Api-Secret": "Token lazar-0123456789abcdef" },
    };
    const { api, getInvoice } = await startWithStoredCredential(auth, ({ headers }) => ({
      id: 1,
      a: headers.authorization,
      b: "lazar-0123456789abcdef",
    }));
    expect((await getInvoice()).data).toEqual({ id: 1, a: "Basic [masked]", b: "[masked]" });
    expect(api.requests[0].headers).toMatchObject({
      authorization: `Basic ${Buffer.from("żaneta:a:long password here").toString("base64")}`,
      "x-api-key": "bob",
      "x-api-secret": "Token lazar-0123456789abcdef",
    });
  });

  test("sends a wrong password once for any number of concurrent calls", async () => {
    const { api, getInvoicesConcurrently } = await startWithStoredCredential(
      { basic: { username: "u", password: "wrong" } },
      (_, response) => sendJson(response, {}, 401),
    );
    for (const result of [...(await getInvoicesConcurrently()), ...(await getInvoicesConcurrently())]) {
      expect(result).toMatchObject({ status: 200, error: { code: -32000, data: { status: 401 } } });
      expect(result.errorCode).toBe("storedCredentialRejected");
      expect(result.text).toContain("upstream.auth.basic");
    }
    expect(api.requests).toHaveLength(1);
  });

  test("sends a wrong password once when two services on one host share it", async () => {
    const api = await startApi((_, response) => sendJson(response, {}, 401));
    const auth = { basic: { username: "shared", password: "wrong" } };
    const profiles = ["sales", "stock"].map((name) => [
      name,
      { spec: `${api.url}/${name}/$metadata`, upstream: { url: `${api.url}/${name}`, auth } },
    ]);
    await expect(startVitrine({ profiles: Object.fromEntries(profiles) })).rejects.toThrow(
      /stock: .*upstream\.auth\.basic/,
    );
    expect(api.requests).toHaveLength(1);
  });

  test("keeps using an accepted password after a 401 for one operation", async () => {
    const { getInvoice } = await startWithStoredCredential(
      { basic: { username: "u", password: "right" } },
      (request, response) => (request.path.endsWith("/2") ? sendJson(response, {}, 401) : { id: 1 }),
    );
    expect([(await getInvoice(1)).failed, (await getInvoice(2)).failed, (await getInvoice(1)).failed]).toEqual([
      false,
      true,
      false,
    ]);
  });
});

describe("a Basic password and operations that respond with 401", () => {
  /** Starts an API on which only `/invoices` and `/customers` are permitted, and only while `state.isPasswordValid`. */
  async function startWithForbiddenOperations(isPasswordValid: boolean) {
    const state = { isPasswordValid };
    const spec = buildSpec({ "/invoices": {}, "/customers": {}, "/journals": {}, "/salaries": {} });
    const api = await startApi(({ path }, response) =>
      state.isPasswordValid && /invoices|customers/.test(path) ? { id: 1 } : sendJson(response, {}, 401),
    );
    const upstream = { url: api.url, auth: { basic: { username: "u", password: "p" } } };
    const { call } = await startVitrine({ spec, upstream }, { trustLocal: true });
    const list = (namespace: string) => call(`${namespace}.list`, {}, { token: null });
    const getErrorCodes = async (namespaces: string[]): Promise<(string | undefined)[]> => {
      const errorCodes = [];
      for (const namespace of namespaces) errorCodes.push((await list(namespace)).errorCode);
      return errorCodes;
    };
    return { api, state, list, getErrorCodes };
  }

  test("forbidden operations do not disable an accepted password, and are not repeated", async () => {
    const { api, list, getErrorCodes } = await startWithForbiddenOperations(true);
    expect(await getErrorCodes(["invoices", "journals", "journals", "salaries", "customers"])).toEqual([
      undefined,
      "upstreamError",
      "upstreamError",
      "upstreamError",
      undefined,
    ]);
    expect((await list("journals")).text).toMatch(/401.*permissions/);
    expect(api.requests.filter(({ path }) => path === "/journals")).toHaveLength(1);
  });

  test("a forbidden first operation does not disable the password", async () => {
    const { getErrorCodes } = await startWithForbiddenOperations(true);
    expect(await getErrorCodes(["journals", "journals", "invoices", "journals"])).toEqual([
      "storedCredentialRejected",
      "storedCredentialRejected",
      undefined,
      "upstreamError",
    ]);
  });

  test.each([
    ["wrong", false],
    ["changed", true],
  ])("a %s password is sent twice at most, whichever operations are called", async (_, wasAccepted) => {
    const { api, state, list, getErrorCodes } = await startWithForbiddenOperations(wasAccepted);
    if (wasAccepted) await list("invoices");
    state.isPasswordValid = false;
    api.requests.length = 0;
    const errorCodes = await getErrorCodes(["customers", "journals", "invoices", "salaries", "customers"]);
    expect(errorCodes).toEqual(Array(5).fill("storedCredentialRejected"));
    expect(api.requests).toHaveLength(2);
  });
});

describe("client credentials", () => {
  const buildClientAuth = (overrides) => (url) => ({
    clientCredentials: {
      tokenUrl: `${url}/token`,
      clientId: "my app",
      clientSecret: "s3cret+/=",
      scope: "read",
      ...overrides,
    },
  });

  function createTokenServer(tokenOverrides = {}) {
    const state = { tokenRequests: [], validToken: undefined };
    state.handleRequest = async (request, response) => {
      if (request.path !== "/token")
        return request.headers.authorization === `Bearer ${state.validToken}` ? { id: 1 } : sendJson(response, {}, 401);
      state.tokenRequests.push({
        authorization: request.headers.authorization,
        form: Object.fromEntries(new URLSearchParams(await text(request))),
      });
      state.validToken = `token-${state.tokenRequests.length}`;
      return { access_token: state.validToken, token_type: "Bearer", expires_in: 3600, ...tokenOverrides };
    };
    return state;
  }

  test("fetches one token for concurrent calls, and one more after it is revoked", async () => {
    const server = createTokenServer();
    const { getInvoicesConcurrently } = await startWithStoredCredential(buildClientAuth(), server.handleRequest);
    expect((await getInvoicesConcurrently()).filter(({ failed }) => failed)).toEqual([]);
    expect(server.tokenRequests).toEqual([
      {
        authorization: `Basic ${btoa("my%20app:s3cret%2B%2F%3D")}`,
        form: { grant_type: "client_credentials", scope: "read" },
      },
    ]);
    server.validToken = "another-token";
    expect((await getInvoicesConcurrently()).filter(({ failed }) => failed)).toEqual([]);
    expect(server.tokenRequests).toHaveLength(2);
  });

  test("sends the secret in the form with sendAs body, and refreshes a token before it expires", async () => {
    const server = createTokenServer({ expires_in: "0.1" });
    const { api, getInvoice } = await startWithStoredCredential(
      buildClientAuth({ sendAs: "body", parameters: { audience: "accounting" } }),
      server.handleRequest,
    );
    await getInvoice();
    await new Promise((resolve) => setTimeout(resolve, 80));
    await getInvoice();
    expect(api.requests.map(({ path }) => path)).toEqual(["/token", "/invoices/1", "/token", "/invoices/1"]);
    expect(server.tokenRequests[0].authorization).toBeUndefined();
    expect(server.tokenRequests[0].form).toMatchObject({
      client_id: "my app",
      client_secret: "s3cret+/=",
      audience: "accounting",
    });
  });

  test("names scopes and permissions when a token that was just issued gets 401", async () => {
    const server = createTokenServer();
    const { getInvoice } = await startWithStoredCredential(buildClientAuth(), (request, response) =>
      request.path.endsWith("/2") ? sendJson(response, {}, 401) : server.handleRequest(request, response),
    );
    expect(await getInvoice(2)).toMatchObject({
      errorCode: "upstreamError",
      text: expect.stringMatching(/401.*scopes.*permissions/),
    });
    expect((await getInvoice(1)).data).toEqual({ id: 1 });
  });

  test("neither retries nor displays a rejected secret", async () => {
    const { api, getInvoice } = await startWithStoredCredential(buildClientAuth(), (_, response) =>
      sendJson(response, { error: "invalid_client", error_description: "s3cret+/= is wrong" }, 400),
    );
    for (const { errorCode, text } of [await getInvoice(), await getInvoice()]) {
      expect(errorCode).toBe("storedCredentialRejected");
      expect(text).toMatch(/400.*invalid_client; \[masked] is wrong.*upstream\.auth\.clientCredentials/);
    }
    expect(api.requests).toHaveLength(1);
  });

  test.each([
    ["is aborted", (response) => void response.writeHead(401).write("{", () => response.destroy())],
    ["exceeds the size limit and never ends", (response) => void response.writeHead(401).write("x".repeat(300 * 1024))],
  ])("counts a 401 as a rejected login when its body %s", async (_, sendResponse) => {
    const { api, getInvoice } = await startWithStoredCredential(buildClientAuth(), (_, response) =>
      sendResponse(response),
    );
    for (const { errorCode } of [await getInvoice(), await getInvoice()])
      expect(errorCode).toBe("storedCredentialRejected");
    expect(api.requests).toHaveLength(1);
  });

  test.each([
    ["is unavailable", (response) => sendJson(response, {}, 503), "loginFailed", 503, /503/],
    ["redirects", (response) => response.writeHead(307, { location: "/elsewhere" }).end(), "loginFailed", 502, /307/],
    ["returns no token", (response) => sendJson(response, "<html>"), "loginFailed", 502, /bearer token/],
    [
      "returns a token that is invalid in a header",
      (response) => sendJson(response, { access_token: "a\r\nb: c" }),
      "loginFailed",
      502,
      /bearer token/,
    ],
    ["never responds", (response) => response, "upstreamTimeout", 504, /504/],
    [
      "never finishes its response",
      (response) => void response.writeHead(200).write("{"),
      "upstreamTimeout",
      504,
      /504/,
    ],
  ])(
    "fails the call and retries on the next one when the token endpoint %s",
    async (_, sendResponse, errorCode, status, messagePattern) => {
      const { api, getInvoice } = await startWithStoredCredential(
        buildClientAuth(),
        (_, response) => sendResponse(response),
        { upstream: { timeoutMs: 400 } },
      );
      expect(await getInvoice()).toMatchObject({
        errorCode,
        error: { data: { status } },
        text: expect.stringMatching(messagePattern),
      });
      await getInvoice();
      expect(api.requests.map(({ path }) => path)).toEqual(["/token", "/token"]);
    },
  );
});

test.each([
  ["Invalid password", "storedCredentialRejected", 1],
  ["Database is starting", "loginFailed", 2],
])(
  "classifies a session login that fails with 500 %j by that text, not by its URL",
  async (message, errorCode, loginCount) => {
    const auth = { serviceLayer: { companyDB: "A", username: "u", password: "p" } };
    const { api, getInvoice } = await startWithStoredCredential(
      auth,
      (_, response) => sendJson(response, { message }, 500),
      {
        spec: { ...COMPANY_API_SPEC, servers: [{ url: "/credentials/b1s/v2" }] },
      },
    );
    expect([(await getInvoice()).errorCode, (await getInvoice()).errorCode]).toEqual([errorCode, errorCode]);
    expect(api.requests).toHaveLength(loginCount);
  },
);

test("a session login uses the spec's base path when upstream.url has none", async () => {
  const auth = { serviceLayer: { companyDB: "A", username: "u", password: "p" } };
  const handleRequest = (request, response) => {
    response.setHeader("set-cookie", "B1SESSION=abc");
    return createCompanyApiHandler()(request);
  };
  const { api, getInvoice, close } = await startWithStoredCredential(auth, handleRequest, {
    spec: { ...COMPANY_API_SPEC, servers: [{ url: "/b1s/v2" }] },
  });
  await getInvoice();
  await close();
  await vi.waitFor(() =>
    expect(api.requests.map(({ path }) => path)).toEqual(["/b1s/v2/Login", "/b1s/v2/invoices/1", "/b1s/v2/Logout"]),
  );
});
