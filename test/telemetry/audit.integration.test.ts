import { hash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { readAuditLog } from "../../src/telemetry/audit/reader.ts";
import { summarizeAuditLog } from "../../src/telemetry/audit/summary.ts";
import { getErrorCode } from "../support/error-codes.ts";
import { createTempDirectory } from "../support/files.ts";
import { IDENTITY_SETTINGS, ROLES, startMultiUserProxy } from "../support/multi-user-api.ts";

test("Every call is on record", async () => {
  const { createUserClient, readAuditLog, rpc } = await startMultiUserProxy({
    identity: IDENTITY_SETTINGS,
    roles: ROLES,
    limits: { toolCallsPerMinute: { "invoices.lines": 1 } },
  });
  const bob = createUserClient("bob-token");
  const attempts = [
    ["ok", bob.listToolNames],
    ["ok", () => bob.call("invoices.lines")],
    ["limit", () => bob.call("invoices.lines")],
    ["denied", () => bob.call("salaries.list", {})],
    ["unknownTool", () => bob.call("nothing.here")],
    ["argument", () => bob.call("invoices.get", {})],
    ["argument", () => rpc("tools/call", {}, { token: "bob-token" })],
    ["denied", createUserClient("bob-token", { "x-agent-id": "nobody" }).call],
    ["signIn", createUserClient("invalid-token").call],
    ["signIn", createUserClient(null).call],
  ];
  for (const [index, [outcome, sendRequest]] of attempts.entries()) {
    await sendRequest();
    expect(readAuditLog().slice(index)).toMatchObject([{ outcome }]);
  }
});

test("an entry has the caller, tool and requests, and no token or result data", async () => {
  const { createUserClient, readAuditLog, settings } = await startMultiUserProxy({
    identity: IDENTITY_SETTINGS,
    agents: { close: { tools: ["*"] } },
  });
  const { text } = await createUserClient("ann-token", { "x-agent-id": "close", instance: "north" }).call(
    "invoices_list",
    {
      q: "late",
    },
  );
  expect(readAuditLog()).toEqual([
    {
      v: 1,
      time: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/),
      door: "http",
      method: "tools/call",
      caller: "ann",
      organization: "acme",
      agent: "close",
      tenant: { instance: "north" },
      tool: "invoices.list",
      arguments: { q: "late" },
      requests: [{ target: "/invoices?q=late", status: 200 }],
      outcome: "ok",
      rows: 1,
      bytes: text.length,
      sha256: hash("sha256", text),
      ms: expect.any(Number),
    },
  ]);
  expect(Math.abs(Date.parse(readAuditLog()[0].time) - Date.now())).toBeLessThan(5000);
  expect(statSync(settings.audit.path).mode & 0o777).toBe(0o600);
});

test("logs arguments with every digit, masks their secrets, and truncates them at 4 KiB", async () => {
  const { createUserClient, readAuditLog, settings } = await startMultiUserProxy();
  const { call } = createUserClient("ann-token");
  await call("invoices.get", '{"id":9007199254740993}');
  await call("invoices.list", { api_secret: "s3cr3t/+value" });
  await call("vitrine.call", { name: "invoices.list", arguments: { api_secret: "s3cr3t" } });
  await call("invoices.list", { q: 'my key is ann-token\n{"forged":1}' });
  await call("invoices.list", { q: "ż".repeat(50_000) });
  const log = readFileSync(settings.audit.path, "utf8");
  expect(log).toContain('{"id":9007199254740993}');
  expect(log).not.toMatch(/s3cr3t|ann-token/);
  expect(readAuditLog()).toHaveLength(5);
  expect(readAuditLog()[3].arguments).toEqual({ q: 'my key is [masked]\n{"forged":1}' });
  expect(readAuditLog()[4].argumentsCut).toBe(true);
  expect(Buffer.byteLength(readAuditLog()[4].arguments)).toBeOneOf([4095, 4096]);
});

test("logs an exact prefix of very large arguments, and sets argumentsCut", async () => {
  const { createUserClient, readAuditLog } = await startMultiUserProxy();
  const buildLargeArray = (createItem) => Array.from({ length: 10_000 }, (_, index) => createItem(index));
  const fields = Object.fromEntries(buildLargeArray((index) => [`a${index}`, index]));
  for (const args of [
    fields,
    { q: buildLargeArray(() => 0) },
    { q: buildLargeArray(() => [[]]) },
    { q: [{ ...fields }], last: 1 },
  ]) {
    await createUserClient("ann-token").call("invoices.list", { password: buildLargeArray(() => "s3cr3t"), ...args });
    const expectedPrefix = JSON.stringify({ password: "[masked]", ...args }).slice(0, 4096);
    expect(readAuditLog().at(-1)).toMatchObject({ arguments: expectedPrefix, argumentsCut: true });
  }
});

test("reads back an entry that contains line separators, and skips only a corrupt line", async () => {
  const { createUserClient, settings } = await startMultiUserProxy();
  const q = "a\u2028b\u2029c\u0085\r\n";
  await createUserClient("ann-token").call("invoices.list", { q });
  const text = readFileSync(settings.audit.path, "utf8");
  const path = join(createTempDirectory(), "log");
  // The version field is not mutated, because another version is an error and not a corrupt line.
  const offsetArbitrary = fc.integer({ min: '{"v":1,'.length, max: text.length - 2 });
  const property = fc.asyncProperty(
    offsetArbitrary,
    fc.nat(3),
    fc.constantFrom(...'x1"\0\n', ""),
    async (index, deleteCount, insertedText) => {
      writeFileSync(path, `${text}${text.slice(0, index)}${insertedText}${text.slice(index + deleteCount)}\n${text}`);
      const entries = [];
      let corruptLineCount = 0;
      for await (const entry of readAuditLog(path, () => corruptLineCount++)) entries.push(entry);
      expect([entries[0], entries.at(-1)].map(({ entry }) => entry.arguments)).toEqual([{ q }, { q }]);
      expect(entries.length + corruptLineCount).toBeGreaterThanOrEqual(3);
      const { tools, outcomes } = await summarizeAuditLog(entries);
      for (const { name } of [...tools, ...outcomes]) expect(name).toBeTypeOf("string");
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 300 });
});

test("writes exactly one JSON line for arbitrary arguments", async () => {
  const { createUserClient, readAuditLog } = await startMultiUserProxy();
  const key = fc.constantFrom("password", "toString", "__proto__", "uri", "_cursor", "q", "ann-token", "\ud800");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.jsonValue({ maxDepth: 0 }),
      fc.array(tie("value")),
      fc.dictionary(key, tie("value")),
    ),
  }));
  const samples = fc.sample(fc.dictionary(key, value), { seed: 6, numRuns: 60 });
  for (const args of [...samples, { password: [{ toString: 1 }] }])
    await createUserClient("ann-token").call("invoices.list", args);
  expect(readAuditLog()).toHaveLength(61);
  expect(JSON.stringify(readAuditLog())).not.toContain("ann-token");
});

test("rejects a call and returns no data if its entry cannot be written", async () => {
  const { createUserClient, settings, url, readAuditLog, rpc } = await startMultiUserProxy({ logLevel: "silent" });
  rmSync(settings.audit.path);
  mkdirSync(settings.audit.path);
  // The writer checks every 10 ms whether the file was replaced.
  await sleep(30);
  const rejectedCall = await createUserClient("ann-token").call();
  expect(rejectedCall).toMatchObject({ errorCode: "auditLogUnwritable", text: expect.stringContaining("audit.path") });
  expect(rejectedCall.raw).not.toContain("Confidential");
  expect(getErrorCode((await rpc("tools/list")).error.message)).toBe("auditLogUnwritable");
  expect(await (await fetch(`${url}/ready`)).json()).toMatchObject({ failing: ["audit"] });
  await expect(startMultiUserProxy({ audit: settings.audit })).rejects.toMatchObject({
    code: "unwritableFile",
    message: expect.stringContaining("audit.path"),
  });
  rmSync(settings.audit.path, { recursive: true });
  expect((await createUserClient("ann-token").call()).failed).toBe(false);
  expect([readAuditLog().length, (await fetch(`${url}/ready`)).status]).toEqual([1, 200]);
});

test("starts a new line if the log ends with a partial line", async () => {
  const path = join(createTempDirectory({ log: '{"v":1,"ti' }), "log");
  const { createUserClient } = await startMultiUserProxy({ audit: { path } });
  await createUserClient("ann-token").call();
  await vi.waitFor(() => expect(JSON.parse(readFileSync(path, "utf8").split("\n")[1]).outcome).toBe("ok"));
});

test("writes rejected calls to audit.path while their quota lasts", async () => {
  const { createUserClient, readAuditLog } = await startMultiUserProxy({
    audit: { maxMb: 1 },
    limits: { callsPerMinute: 1 },
  });
  const args = { id: "1", q: "x".repeat(3900) };
  for (let callIndex = 0; callIndex < 100; callIndex++) await createUserClient("ann-token").call("invoices.get", args);
  expect(readAuditLog().map(({ outcome }) => outcome)).toEqual(["ok", ...Array(99).fill("limit")]);
});

test("rejects X-Agent-Id if no agents are configured, and redacts a long token in it", async () => {
  const { createUserClient, readAuditLog, api } = await startMultiUserProxy();
  const token = "secret-".repeat(30);
  for (const id of ["month-end", token])
    expect((await createUserClient(token, { "x-agent-id": id }).call()).error.code).toBe(-32003);
  expect(api.requests).toEqual([]);
  expect(readAuditLog()).toMatchObject([{ agent: "month-end", outcome: "denied" }, { outcome: "denied" }]);
  expect(JSON.stringify(readAuditLog())).not.toContain("secret-");
});
