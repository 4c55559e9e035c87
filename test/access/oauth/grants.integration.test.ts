import { readFileSync } from "node:fs";
import { join } from "node:path";
import express from "express";
import { expect, onTestFinished, test, vi } from "vitest";
import { runGrantsListCommand, runGrantsRevokeCommand } from "../../../src/cli/commands/grants.ts";
import { createHttpHandler } from "../../../src/transports/router.ts";
import { startApi } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { handleMultiUserRequest, MULTI_USER_API_SPEC, USERS_BY_TOKEN } from "../../support/multi-user-api.ts";
import { callWithToken, registerOAuthClient, startOAuthProxy } from "../../support/oauth-flow.ts";

/** "globex-ann-token" belongs to a different person with the same subject as "ann-token". */
const USERS = { ...USERS_BY_TOKEN, "globex-ann-token": { id: "ann", organization: "globex", roles: ["clerk"] } };

/** Starts a server on which each of `keys` has a grant for the client "Assistant". */
async function startWithGrants(keys) {
  const vitrine = await startOAuthProxy({}, (request, response) => handleMultiUserRequest(request, response, USERS));
  const client = await registerOAuthClient(vitrine.url, { client_name: "Assistant" });
  const tokenSets = [];
  for (const key of keys) tokenSets.push(await client.obtainTokens({ choice: "key", key }));
  const getStatuses = () =>
    Promise.all(tokenSets.map(async ({ access_token }) => (await callWithToken(vitrine.url, access_token)).status));
  const identify = ({ access_token }) =>
    vitrine.service.access.identifyCaller({ authorization: `Bearer ${access_token}`, host: new URL(vitrine.url).host });
  return { ...vitrine, client, tokenSets, getStatuses, identify };
}

test("a user lists and revokes only their own grants, and only with the console's token", async () => {
  const vitrine = await startWithGrants(["ann-token", "bob-token", "globex-ann-token"]);
  const { url, service, tokenSets, getStatuses, identify, readAuditLog, settings } = vitrine;
  const consoleClient = await registerOAuthClient(url, {
    redirect_uris: [`${url}/console`],
    grant_types: ["authorization_code"],
  });
  const consoleTokens = await consoleClient.obtainTokens({ choice: "key", key: "ann-other-token" });
  const sendRequest = (method, path, { access_token } = consoleTokens) =>
    fetch(`${url}/api/grants${path}`, { method, headers: { authorization: `Bearer ${access_token}` } });
  const grantIds = (await Promise.all(tokenSets.map(identify))).map(({ grantId }) => grantId);
  const revokedIds = [];
  service.access.grants.addRevocationListener(({ id }) => void revokedIds.push(id));

  const { grants } = await (await sendRequest("GET", "")).json();
  expect(grants).toMatchObject([
    { id: grantIds[0], clientName: "Assistant", lastUsedAt: expect.any(Number), isCurrent: false },
    { isCurrent: true },
  ]);
  // A client without refresh tokens keeps its grant for one access token and one authorization code.
  expect(grants.map(({ createdAt, expiresAt }) => (expiresAt - createdAt) / 60_000)).toEqual([90 * 24 * 60, 61]);
  const storedKeys = await service.access.grants.encryptedStore.store.listKeys("Grant:");
  expect(Math.min(...storedKeys.map(({ expiresAt }) => expiresAt))).toBeCloseTo(grants[1].expiresAt, -4.5);

  expect((await sendRequest("GET", "", tokenSets[0])).status).toBe(403);
  expect((await sendRequest("POST", `/revoke?id=${grantIds[0]}`, tokenSets[0])).status).toBe(403);
  for (const id of [grantIds[1], grantIds[2], ""])
    expect((await sendRequest("POST", `/revoke?id=${id}`)).status).toBe(404);
  expect((await sendRequest("POST", `/revoke?id=${grantIds[0]}`)).status).toBe(200);
  expect(readAuditLog().at(-1)).toMatchObject({
    method: "oauth/revoke",
    caller: "ann",
    arguments: { grantId: grantIds[0], revokedBy: "user" },
  });
  expect(revokedIds).toEqual([grantIds[0]]);
  expect(await getStatuses()).toEqual([401, 200, 200]);
  expect(await Promise.all(grantIds.map(service.access.isGrantActive))).toEqual([false, true, true]);

  // Neither the store nor a public id gives access to a credential, and a revoked credential is deleted.
  const { encryptedStore } = service.access.grants;
  expect(await encryptedStore.store.listKeys("Connection:")).toHaveLength(3);
  expect(await encryptedStore.read("Connection", grantIds[1])).toBeUndefined();
  expect(readFileSync(join(settings.store, "store.mdb"), "latin1")).not.toMatch(/bob-token|Assistant/);
});

test("the grants commands list, and revoke by subject, id and client while the server runs", async () => {
  const vitrine = await startWithGrants(["ann-token", "globex-ann-token", "bob-token", "stored-token"]);
  const { api, settings, getStatuses, client, tokenSets, readAuditLog } = vitrine;
  const settingsFile = {
    spec: "api.json",
    upstream: { url: api.url },
    auth: { mode: "oauth" },
    store: settings.store,
    audit: { path: settings.audit.path },
    logLevel: "error",
  };
  const config = join(
    createTempDirectory({ "api.json": MULTI_USER_API_SPEC, "vitrine.json": settingsFile }),
    "vitrine.json",
  );
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const revoke = (id, flags) => runGrantsRevokeCommand(id, { config, ...flags });
  expect(await getStatuses()).toEqual([200, 200, 200, 200]);

  await runGrantsListCommand({ config, subject: "bob" });
  const [, bobRow, ...otherRows] = log.mock.lastCall[0].split("\n");
  expect([bobRow, otherRows]).toEqual([
    expect.stringMatching(/^[\da-f]{12} +bob +acme +Assistant( +[\dT:-]+Z){3} /),
    [],
  ]);
  for (const [id, flags] of [[], ["a"], [undefined, { subject: "" }], [undefined, { subject: "ann" }]])
    await expect(revoke(id, flags)).rejects.toMatchObject({ code: "invalidUsage" });
  await expect(revoke(undefined, { subject: "nobody" })).rejects.toMatchObject({ code: "unknownGrant" });

  const { credential } = await vitrine.identify(tokenSets[0]);
  await revoke(undefined, { subject: "ann", organization: "acme" });
  await revoke(bobRow.slice(0, 12));
  const revocations = readAuditLog().filter(({ arguments: details }) => details?.revokedBy === "operator");
  expect(revocations.map(({ caller }) => caller)).toEqual(["ann", "bob"]);
  // The server repeats its check of a grant after one second.
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 1000);
  onTestFinished(() => clock.mockRestore());
  // A call that was authenticated before the revocation can no longer use the credential.
  await expect(credential.getRequestAuth()).rejects.toMatchObject({ code: "grantEnded" });
  expect(await getStatuses()).toEqual([401, 200, 401, 200]);
  await revoke(undefined, { client: "Assistant" });
  for (const { refresh_token } of tokenSets)
    expect((await client.refreshTokens(refresh_token)).error).toBe("invalid_grant");
});

test("resource metadata repeats the requested URL, and a path prefix without server.publicUrl is an error", async () => {
  const { url, rpc, service } = await startOAuthProxy();
  for (const queryString of ["?names=underscore", "/", "?names=underscore&discovery=search"]) {
    const { headers } = await rpc("initialize", {}, { token: null, queryString });
    const metadataUrl = /resource_metadata="(.*?)"/.exec(headers.get("www-authenticate"))[1];
    expect((await (await fetch(metadataUrl)).json()).resource).toBe(`${url}/mcp${queryString}`);
  }
  const app = express().use("/accounting", createHttpHandler(service));
  const host = await startApi((request, response) => void app(request, response));
  for (const [requestUrl, headers] of [
    [`${host.url}/accounting/mcp`],
    [`${url}/oauth/register`, { "x-forwarded-prefix": "/accounting" }],
  ]) {
    const response = await fetch(requestUrl, { method: "POST", headers, body: "{}" });
    expect([response.status, await response.text()]).toEqual([
      500,
      expect.stringMatching(/accounting.*server\.publicUrl/),
    ]);
  }
  const { html } = await (await registerOAuthClient(url)).authorize();
  expect(html).toMatch(/Access lasts<\/dt>\s*<dd>90 days<.*href="[^"]+\/console#grants"/s);
});
