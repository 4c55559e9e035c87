import { expect, test } from "vitest";
import { createTempDirectory } from "../../support/files.ts";
import { startJwtProxy } from "../../support/jwt-issuer.ts";
import { IDENTITY_SETTINGS, startMultiUserProxy } from "../../support/multi-user-api.ts";
import { registerOAuthClient, startOAuthProxy, startUpstreamOAuthServer } from "../../support/oauth-flow.ts";
import { REDIS_PATH, startRedis } from "../../support/redis.ts";

async function getJson({ url }, path, token) {
  const response = await fetch(url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  return { status: response.status, ...(await response.json()) };
}

/** Returns, for the key of each of `tokens`, the index of the first token that has the same key. */
async function groupByKey(server, tokens) {
  const keys = [];
  for (const token of tokens) keys.push((await getJson(server, "/api/history-key", token)).key);
  expect(keys.map((key) => Buffer.from(key, "base64").length)).toEqual(tokens.map(() => 32));
  return keys.map((key) => keys.indexOf(key));
}

test("the history key follows the token, or the verified user, and needs a credential", async () => {
  const tokens = ["ann-token", "ann-other-token", "bob-token", "ann-token"];
  expect(await groupByKey(await startMultiUserProxy(), tokens)).toEqual([0, 1, 2, 0]);
  const identityServer = await startMultiUserProxy({ identity: IDENTITY_SETTINGS });
  expect(await groupByKey(identityServer, tokens)).toEqual([0, 0, 2, 0]);
  for (const token of [undefined, "invalid-token"])
    expect((await getJson(identityServer, "/api/history-key", token)).status).toBe(401);

  const jwtServer = await startJwtProxy();
  const claimSets = [{}, { roles: ["clerk"] }, { sub: "bob" }, { organization: "globex" }];
  expect(
    await groupByKey(jwtServer, await Promise.all(claimSets.map((claims) => jwtServer.signToken(claims)))),
  ).toEqual([0, 0, 2, 3]);
});

test("in oauth mode, each grant of one API key has the same history key, and an anonymous sign-in has none", async () => {
  const upstream = await startUpstreamOAuthServer();
  const settings = { identity: undefined, roles: undefined, auth: { signIn: upstream.signInSettings } };
  const server = await startOAuthProxy(settings, upstream.handleApiRequest);
  const client = await registerOAuthClient(server.url);
  const tokens = [];
  for (const key of ["ann-token", "ann-token", "bob-token"])
    tokens.push((await client.obtainTokens({ choice: "key", key })).access_token);
  expect(await groupByKey(server, tokens)).toEqual([0, 0, 2]);
  const { access_token } = await client.obtainTokens({ choice: "signIn" });
  expect(await getJson(server, "/api/history-key", access_token)).toEqual({ status: 200 });
});

test.skipIf(!REDIS_PATH)("servers derive the same history key only if they share a store", async () => {
  const stores = [createTempDirectory(), (await startRedis()).url];
  const keys = [];
  for (const store of [...stores, ...stores]) {
    const server = await startMultiUserProxy({ store, upstream: { url: "http://127.0.0.1:1" } });
    keys.push((await getJson(server, "/api/history-key", "ann-token")).key);
  }
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 1, 0, 1]);
});

test("a caller sees only their own stored tables", async () => {
  const server = await startMultiUserProxy({ identity: IDENTITY_SETTINGS });
  await server.call("sql.query", { sql: "SELECT name FROM invoices" }, { token: "ann-token" });
  expect((await getJson(server, "/api/tables", "ann-token")).tables).toMatchObject([{ table: "invoices", rows: 1 }]);
  expect((await getJson(server, "/api/tables", "bob-token")).tables).toEqual([]);
  expect((await getJson(server, "/api/tables")).status).toBe(401);
});
