import { generateKeyPair, UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { startJwtProxy } from "../../support/jwt-issuer.ts";
import { advanceClock } from "../advance-clock.ts";

test("sends the stored credential to the API, and never the caller's token", async () => {
  const { createUserClient, signToken, api, readAuditLog, issuer } = await startJwtProxy();
  const token = await signToken({ organization: "acme", azp: "portal" });
  for (let callIndex = 0; callIndex < 3; callIndex++)
    expect((await createUserClient(token).call()).data.reader).toBe("service");
  expect(JSON.stringify(api.requests.map(({ headers, url }) => [headers, url]))).not.toContain(token);
  expect(readAuditLog()[0]).toMatchObject({ caller: "ann", organization: "acme", client: "portal" });
  expect(issuer.requests.map(({ path }) => path)).toEqual(["/.well-known/openid-configuration", "/keys"]);
});

test("verifies the issuer, audience, algorithm, signature and validity period", async () => {
  const { createUserClient, signToken, api, issuer } = await startJwtProxy();
  const tokens = {
    issuer: await signToken({ iss: "https://other.example" }),
    audience: await signToken({ aud: "another-service" }),
    expired: await signToken({ exp: Date.now() / 1000 - 5 }),
    noExpiry: await signToken({ exp: undefined }),
    notYetValid: await signToken({ nbf: Date.now() / 1000 + 600 }),
    noSubject: await signToken({ sub: undefined }),
    signature: await signToken({}, (await generateKeyPair("ES256")).privateKey),
    unknownKey: await signToken({}, undefined, { kid: "key-2" }),
    symmetric: await signToken({}, new Uint8Array(32), { alg: "HS256" }),
    unsigned: new UnsecuredJWT({ iss: issuer.url, aud: "vitrine", sub: "ann" }).setExpirationTime("1h").encode(),
    apiToken: "ann-token",
  };
  for (const [caseName, token] of Object.entries(tokens))
    expect(await createUserClient(token).call(), caseName).toMatchObject({ status: 401, errorCode: "invalidToken" });
  expect(api.requests).toEqual([]);
  const rs256Server = await startJwtProxy({ auth: { algorithms: ["RS256"] } });
  expect((await rs256Server.createUserClient(await rs256Server.signToken()).call()).status).toBe(401);
});

test("rejects a cached token after it expires", async () => {
  const { createUserClient, signToken } = await startJwtProxy();
  // The token expires before its 30-second cache entry would.
  const exp = Math.ceil(Date.now() / 1000) + 10;
  const ann = createUserClient(await signToken({ exp }));
  expect((await ann.call()).failed).toBe(false);
  advanceClock(exp * 1000 - Date.now() + 20);
  expect((await ann.call()).status).toBe(401);
});

test("reports a 503 instead of a 401 when the issuer's keys cannot be fetched", async () => {
  const { createUserClient, signToken, issuer } = await startJwtProxy({ logLevel: "silent" });
  issuer.close();
  expect(await createUserClient(await signToken()).call()).toMatchObject({
    status: 200,
    errorCode: "issuerUnavailable",
    error: { data: { status: 503 } },
  });
});

test("claims may be nested or named by a URL, and an agent may be bound to a client", async () => {
  const { createUserClient, signToken } = await startJwtProxy({
    auth: { claims: { roles: "https://example.com/claims.groups" } },
    agents: { portal: { tools: ["invoices.get", "salaries.list"], client: "portal" } },
  });
  const claims = { "https://example.com/claims": { groups: "clerk" } };
  expect(await createUserClient(await signToken(claims)).listToolNames()).toHaveLength(3);
  expect(await createUserClient(await signToken({ ...claims, client_id: "portal" })).listToolNames()).toEqual([
    "invoices.get",
  ]);
});

test("scopes restrict a token, and the resource metadata names the issuer", async () => {
  const { createUserClient, signToken, url, issuer } = await startJwtProxy({
    scopes: { accounting: ["invoices.*"], payroll: ["salaries.*"] },
  });
  expect(await createUserClient(await signToken({ scp: ["payroll"] })).listToolNames()).toEqual(["salaries.list"]);
  expect(await createUserClient(await signToken()).listToolNames()).toEqual([]);
  const challenge = (await createUserClient(null).call()).headers.get("www-authenticate");
  const metadata = await (await fetch(/resource_metadata="(.*?)"/.exec(challenge)[1])).json();
  expect(metadata).toMatchObject({
    resource: `${url}/mcp`,
    authorization_servers: [issuer.url],
    scopes_supported: ["accounting", "payroll"],
  });
});

test("the resource omits the query, because the identity provider knows only one identifier", async () => {
  const { url } = await startJwtProxy();
  const { headers } = await fetch(`${url}/mcp?names=underscore`, { method: "POST", body: "{}" });
  const metadataUrl = /resource_metadata="(.*?)"/.exec(headers.get("www-authenticate"))[1];
  expect((await (await fetch(metadataUrl)).json()).resource).toBe(`${url}/mcp`);
});

test("two tokens of one subject share an identity key and a rate limit", async () => {
  const { createUserClient, signToken, service } = await startJwtProxy({ limits: { callsPerMinute: 1 } });
  const [firstToken, secondToken, bobToken] = [
    await signToken({ jti: "1" }),
    await signToken({ jti: "2" }),
    await signToken({ sub: "bob" }),
  ];
  const getIdentityKey = async (token) =>
    (await service.access.identifyCaller({ authorization: `Bearer ${token}` })).identityKey;
  expect(await getIdentityKey(firstToken)).toBe(await getIdentityKey(secondToken));
  expect(await getIdentityKey(firstToken)).not.toBe(await getIdentityKey(bobToken));
  await createUserClient(firstToken).call();
  expect((await createUserClient(secondToken).call()).error.data.status).toBe(429);
});

test("rejects a tenant header whose value the token does not list", async () => {
  const defaultServer = await startJwtProxy();
  const token = await defaultServer.signToken({ organization: "acme" });
  expect((await defaultServer.createUserClient(token, { instance: "acme" }).call()).failed).toBe(false);
  expect((await defaultServer.createUserClient(token, { instance: "globex" }).call()).error.code).toBe(-32003);

  const tenantsClaimServer = await startJwtProxy({
    auth: { claims: { tenants: "companies" } },
    upstream: { forwardHeaders: ["company"] },
  });
  const twoTenantToken = await tenantsClaimServer.signToken({ companies: ["north", "south"] });
  expect((await tenantsClaimServer.createUserClient(twoTenantToken, { company: "south" }).call()).failed).toBe(false);
  for (const headers of [{ company: "west" }, {}])
    expect((await tenantsClaimServer.createUserClient(twoTenantToken, headers).call()).error.code).toBe(-32003);
});

test("takes roles from the token, and not from the stored credential, even when identity is set", async () => {
  const { createUserClient, signToken, api } = await startJwtProxy({ identity: { path: "/me" } });
  expect(await createUserClient(await signToken({ roles: [] })).listToolNames()).toEqual([]);
  expect(await createUserClient(await signToken()).listToolNames()).toContain("salaries.list");
  expect(api.requests).toEqual([]);
});

test("redacts a token in an argument from the audit entry of a rejected tenant", async () => {
  const { createUserClient, signToken, readAuditLog } = await startJwtProxy();
  const token = await signToken();
  await createUserClient(token, { instance: "globex" }).call("invoices.list", { q: token });
  expect(readAuditLog()).toMatchObject([{ caller: "ann", outcome: "denied" }]);
  expect(JSON.stringify(readAuditLog())).not.toContain(token);
});
