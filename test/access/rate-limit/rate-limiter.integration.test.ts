import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { open } from "lmdb";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { DEFAULT_ACCESS_LIMITS } from "../../../src/settings/sections/access.ts";
import { sendJson } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import {
  handleMultiUserRequest,
  IDENTITY_SETTINGS,
  readJsonLines,
  startMultiUserProxy,
} from "../../support/multi-user-api.ts";

/** Runs `calls` in sequence, and returns the status of each one's error, or 200. */
async function collectStatuses(calls) {
  const statuses = [];
  for (const call of calls) statuses.push((await call()).error?.data.status ?? 200);
  return statuses;
}

test("the defaults are 120 calls a minute for a caller and 600 for an organization", async () => {
  const { createUserClient, getDataRequests } = await startMultiUserProxy({ limits: DEFAULT_ACCESS_LIMITS });
  const responses = await Promise.all(Array.from({ length: 125 }, () => createUserClient("ann-token").call()));
  expect(getDataRequests()).toHaveLength(120);
  const rejectedCall = responses.find(({ failed }) => failed);
  expect(rejectedCall).toMatchObject({ status: 200, error: { code: -32000, data: { status: 429 } } });
  expect(rejectedCall.error.data.retryAfterSeconds).toBeGreaterThan(40);
  expect((await createUserClient("bob-token").call()).failed).toBe(false);
  expect(DEFAULT_ACCESS_LIMITS.organizationCallsPerMinute).toBe(600);
});

test("a batch, a header or a second token does not raise a caller's limit", async () => {
  const { createUserClient, post } = await startMultiUserProxy({
    identity: IDENTITY_SETTINGS,
    agents: { a: { tools: ["*"] } },
    limits: { callsPerMinute: 3 },
  });
  const buildMessage = (id) => ({ jsonrpc: "2.0", id, method: "tools/call", params: { name: "invoices.list" } });
  const { message } = await post([1, 2, 3, 4].map(buildMessage), { token: "ann-token" });
  expect(message.filter(({ error }) => error)).toHaveLength(1);
  const otherClients = [
    createUserClient("ann-token", { instance: "x" }),
    createUserClient("ann-token", { "x-agent-id": "a" }),
    createUserClient("ann-other-token"),
  ];
  expect(await collectStatuses(otherClients.map(({ call }) => call))).toEqual([429, 429, 429]);
});

test("limits the identity lookups that changing a tenant header causes", async () => {
  const { createUserClient, api } = await startMultiUserProxy({
    identity: IDENTITY_SETTINGS,
    limits: { callsPerMinute: 3 },
  });
  for (let index = 0; index < 10; index++) await createUserClient("ann-token", { instance: `t${index}` }).call();
  expect(api.requests).toHaveLength(6);
});

test("an organization shares one limit", async () => {
  const { createUserClient } = await startMultiUserProxy({
    identity: IDENTITY_SETTINGS,
    limits: { organizationCallsPerMinute: 2 },
  });
  expect(
    await collectStatuses(["ann", "bob", "bob", "eve"].map((name) => createUserClient(`${name}-token`).call)),
  ).toEqual([200, 200, 429, 200]);
});

test.each([
  [1, [200, 429, 200, 200, 429]],
  [{ "invoices.*": 1 }, [200, 429, 429, 200, 200]],
])("applies limits.toolCallsPerMinute: %j", async (toolCallsPerMinute, expected) => {
  const { createUserClient } = await startMultiUserProxy({ limits: { toolCallsPerMinute } });
  const { call } = createUserClient("ann-token");
  const calls = [
    call,
    () => call("invoices_get"),
    () => call("invoices.list", {}),
    () => call("clients.get"),
    () => call("clients.get"),
  ];
  expect(await collectStatuses(calls)).toEqual(expected);
});

test("the daily quota counts API requests, and survives a restart", async () => {
  const settings = { store: createTempDirectory(), limits: { requestsPerDay: 3 } };
  const handleWithRedirect = (request, response) =>
    request.path === "/invoices/1"
      ? response.writeHead(302, { location: "/invoices/2" }).end()
      : handleMultiUserRequest(request, response);
  const firstServer = await startMultiUserProxy(settings, handleWithRedirect);
  expect((await firstServer.createUserClient("ann-token").call()).failed).toBe(false);
  await firstServer.close();
  const secondServer = await startMultiUserProxy(settings, handleWithRedirect);
  const rejectedCall = await secondServer.createUserClient("ann-token").call();
  expect(rejectedCall.errorCode).toBe("rateLimited");
  expect(rejectedCall.text).toContain("requestsPerDay");
  expect(rejectedCall.error.data.retryAfterSeconds).toBeGreaterThan(80_000);
  expect(secondServer.getDataRequests()).toHaveLength(1);
});

describe("a flood of invalid tokens", () => {
  test("leaves nothing in the store, and does not rotate successful calls out of the audit log", async () => {
    const { createUserClient, settings, close } = await startMultiUserProxy({
      audit: { maxMb: 1, keep: 1 },
      limits: { requestsPerDay: 100 },
    });
    await createUserClient("ann-token").call();
    const args = { id: "1", q: "x".repeat(3900) };
    for (let round = 0; round < 45; round++) {
      await Promise.all(
        Array.from({ length: 25 }, (_, index) =>
          createUserClient(`invalid-${round}-${index}`).call("invoices.get", args),
        ),
      );
    }
    await createUserClient("ann-token").call();
    await close();
    const auditDirectory = dirname(settings.audit.path);
    const logFileNames = readdirSync(auditDirectory).filter((name) => name.startsWith("audit"));
    const entries = logFileNames.flatMap((name) => readJsonLines(join(auditDirectory, name)));
    expect(entries.filter(({ outcome }) => outcome === "ok")).toHaveLength(2);
    expect(logFileNames).toContain("audit.jsonl.overflow");
    expect(logFileNames.reduce((sum, name) => sum + statSync(join(auditDirectory, name)).size, 0)).toBeLessThan(
      3.1 * 2 ** 20,
    );
    const database = open({ path: join(settings.store, "store.mdb"), encoding: "json" });
    expect([...database.getKeys()]).toEqual(["fileSize", "format", expect.stringMatching(/^window:/)]);
    await database.close();
  });

  test("starts no SQL worker", async () => {
    // With a SQL limit of its own, the server does not use the running workers of other tests.
    const { createUserClient } = await startMultiUserProxy({ limits: { sqlConcurrency: 1 } });
    let spawnCount = 0;
    const countSpawn = () => spawnCount++;
    subscribe("child_process", countSpawn);
    onTestFinished(() => void unsubscribe("child_process", countSpawn));
    for (const sql of ["SELECT 1", "SELECT * FROM invoices", "not sql"]) {
      expect((await createUserClient("invalid").call("sql.query", { sql })).status).toBe(401);
    }
    expect(spawnCount).toBe(0);
    expect((await createUserClient("ann-token").call("sql.query", { sql: "SELECT 1" })).data.rows).toEqual([[1]]);
    expect(spawnCount).toBeGreaterThan(0);
  });

  test("does not evict a verified caller's rate-limit window", async () => {
    const { createUserClient, service } = await startMultiUserProxy({ limits: { callsPerMinute: 2 } });
    await collectStatuses([createUserClient("ann-token").call, createUserClient("ann-token").call]);
    for (let index = 0; index < 70_000; index++) {
      await service.access.rateLimiter.consumeCallQuota(
        await service.access.identifyCaller({ authorization: `Bearer invalid-${index}` }),
        "invoices.get",
      );
    }
    expect((await createUserClient("ann-token").call()).error.data.status).toBe(429);
  });

  test("does not block a verified caller while the API is slow to reject the tokens", async () => {
    const pendingResponses = [];
    let isDelayingResponses = true;
    const { createUserClient, service } = await startMultiUserProxy(
      { limits: { callsAtOnce: 400 } },
      (request, response) =>
        isDelayingResponses && request.headers.authorization.includes("invalid")
          ? void pendingResponses.push(response)
          : handleMultiUserRequest(request, response),
    );
    await createUserClient("ann-token").call();
    const floodCalls = Array.from({ length: 420 }, (_, index) => createUserClient(`invalid-${index}`).call());
    await vi.waitFor(() => expect(service.recorder.metrics.shedRequestCount).toBe(120), 20_000);
    expect((await createUserClient("ann-token").call()).failed).toBe(false);
    isDelayingResponses = false;
    for (const response of pendingResponses) sendJson(response, {}, 401);
    expect(new Set((await Promise.all(floodCalls)).map(({ status }) => status))).toEqual(new Set([401, 503]));
    await vi.waitFor(() => expect(service.recorder.metrics.inFlightRequestCount).toBe(0));
  });
});
