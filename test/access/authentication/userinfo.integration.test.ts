import { describe, expect, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import {
  handleMultiUserRequest,
  IDENTITY_SETTINGS,
  MULTI_USER_API_SPEC,
  startProxyWithRoles,
} from "../../support/multi-user-api.ts";
import { startVitrine } from "../../support/vitrine.ts";

describe("identity", () => {
  test("is requested once for concurrent calls, once per tenant, and again after the cache expires", async () => {
    const { createUserClient, api } = await startProxyWithRoles({ identity: { path: "/me?full=1", cacheSeconds: 1 } });
    const countLookups = () => api.requests.filter(({ url }) => url === "/me?full=1").length;
    await Promise.all(Array.from({ length: 10 }, () => createUserClient("ann-token").call()));
    expect(countLookups()).toBe(1);
    await createUserClient("ann-token", { instance: "second" }).call();
    expect(api.requests.at(-2).headers.instance).toBe("second");
    await vi.waitFor(
      async () => {
        await createUserClient("ann-token").call();
        expect(countLookups()).toBe(3);
      },
      { timeout: 5000, interval: 200 },
    );
  });

  test("reads nested fields, objects and long ids", async () => {
    const identityJson = '{"data":[{"user":{"id":9007199254740993},"org":{"id":7},"groups":[{"name":"clerk"}]}]}';
    const identity = { path: "/me", subject: "data.0.user.id", organization: "data.org", roles: "data.groups" };
    const { createUserClient, readAuditLog } = await startProxyWithRoles({ identity }, (request) =>
      request.path === "/me" ? identityJson : { id: 1 },
    );
    expect((await createUserClient("any").call()).failed).toBe(false);
    expect(readAuditLog()[0]).toMatchObject({ caller: "9007199254740993", organization: "7" });
  });

  test.each([
    ["status 500", (response) => sendJson(response, {}, 500)],
    ["a response without a subject", (response) => sendJson(response, { roles: ["controller"] })],
    ["a list of users", (response) => sendJson(response, [{ id: "eve" }, { id: "ann", roles: ["controller"] }])],
    ["an HTML page", (response) => sendJson(response, "<html>")],
    ["a connection reset", (response) => response.destroy()],
  ])("rejects the call when the lookup fails: %s", async (_, respondToLookup) => {
    const { createUserClient, getDataRequests, readAuditLog } = await startProxyWithRoles(
      {},
      (request, response) => void (request.path === "/me" ? respondToLookup(response) : sendJson(response, {})),
    );
    expect((await createUserClient("ann-token").call()).text).toContain("GET /me (identity.path)");
    expect(getDataRequests()).toEqual([]);
    expect(readAuditLog()).toMatchObject([{ caller: null, tool: "invoices.get", outcome: "api" }]);
  });

  test("a token that the API rejects gets a 401 with a challenge", async () => {
    const { rpc } = await startProxyWithRoles();
    const response = await rpc("tools/list", {}, { token: "invalid" });
    expect([response.status, response.headers.get("www-authenticate")]).toEqual([
      401,
      expect.stringContaining("invalid_token"),
    ]);
  });
});

test("no bearer token has the same identity as the local caller", async () => {
  const api = await startApi(handleMultiUserRequest);
  const upstream = { url: api.url, auth: { bearer: "stored-token" } };
  const { call } = await startVitrine(
    { spec: MULTI_USER_API_SPEC, upstream, identity: IDENTITY_SETTINGS },
    { trustLocal: true },
  );
  expect((await call("invoices.list", {}, { token: null })).failed).toBe(false);
  for (const token of ["local", '["local"]']) expect((await call("invoices.list", {}, { token })).status).toBe(401);
});
