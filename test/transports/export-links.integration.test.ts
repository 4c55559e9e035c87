import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { CallError } from "../../src/core/errors.ts";
import { createTempDirectory } from "../support/files.ts";
import { startMultiUserProxy, startProxyWithRoles } from "../support/multi-user-api.ts";
import { registerOAuthClient, startOAuthProxy } from "../support/oauth-flow.ts";
import { REDIS_PATH, startRedis } from "../support/redis.ts";

async function exportInvoices(vitrine, options, sql = "SELECT name FROM invoices") {
  return (await vitrine.call("sql.export", { sql, format: "csv" }, { token: "ann-token", ...options })).data;
}

test("a link needs no credential, is audited, is recorded nowhere, and ends after 15 minutes", async () => {
  const store = createTempDirectory();
  const vitrine = await startProxyWithRoles({ store });
  const { url, expiresAt } = await exportInvoices(vitrine);
  const secret = url.slice(-64);
  expect(Date.parse(expiresAt) - Date.now()).toBeCloseTo(15 * 60_000, -4);

  const response = await fetch(url, { headers: { origin: "null" } });
  expect(await response.text()).toBe("name\r\nConfidential Ltd\r\n");
  expect(response.headers.get("content-disposition")).toMatch(/^attachment; filename="invoices-\w+\.csv"$/);
  expect(response.headers.get("cache-control")).toBe("no-store");
  expect(response.headers.has("access-control-allow-origin")).toBe(false);
  const [exportEntry, downloadEntry] = vitrine.readAuditLog().slice(-2);
  const { sha256, bytes } = exportEntry;
  expect(downloadEntry).toMatchObject({ method: "export/download", caller: "ann", outcome: "ok", sha256, bytes });
  expect(downloadEntry.export).toMatch(new RegExp(`^${exportEntry.export}$`));
  expect((await fetch(url.replace(secret, "0".repeat(64)))).status).toBe(404);

  await vitrine.call("invoices.list", { unknown: url }, { token: "ann-token" });
  const blobNames = readdirSync(join(store, "exports"));
  const recordedText = [
    ...blobNames.flatMap((name) => [name, readFileSync(join(store, "exports", name), "latin1")]),
    readFileSync(vitrine.settings.audit.path, "utf8"),
    await (await fetch(`${vitrine.url}/metrics`)).text(),
  ].join();
  expect(recordedText).toContain("/exports/[masked]");
  expect(recordedText).not.toMatch(new RegExp(`${secret.slice(0, 16)}|Confidential`));

  vi.spyOn(vitrine.service.recorder, "record").mockImplementationOnce(() => {
    throw new CallError("auditLogUnwritable", "The audit log cannot be written.", { status: 503 });
  });
  expect((await fetch(url)).status).toBe(503);

  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse(expiresAt) });
  onTestFinished(() => vi.useRealTimers());
  expect((await fetch(url)).status).toBe(404);
  expect(vitrine.readAuditLog().at(-1)).toMatchObject({ caller: "ann", outcome: "denied" });
  expect(readdirSync(join(store, "exports"))).toEqual([]);
});

test("a download fails if a part of the file is missing, and a link follows a proxy's prefix", async () => {
  const store = createTempDirectory();
  const vitrine = await startMultiUserProxy({ store });
  const sql = "SELECT repeat('x', 1000) FROM range(2500)";
  const exported = await exportInvoices(vitrine, { headers: { "x-forwarded-prefix": "/finance/" } }, sql);
  expect(exported.url.startsWith(`${vitrine.url}/finance/exports/`)).toBe(true);
  const download = async () => (await fetch(exported.url.replace("/finance", ""))).arrayBuffer();
  expect((await download()).byteLength).toBe(exported.bytes);
  rmSync(
    join(
      store,
      "exports",
      readdirSync(join(store, "exports")).find((name) => name.endsWith(".part.1")),
    ),
  );
  await expect(download()).rejects.toThrow();
});

test("a link ends with its grant", async () => {
  const store = createTempDirectory();
  const vitrine = await startOAuthProxy({ store });
  const client = await registerOAuthClient(vitrine.url);
  const tokens = await client.obtainTokens();
  const revoked = await exportInvoices(vitrine, { token: tokens.access_token });
  const expired = await exportInvoices(vitrine, { token: (await client.obtainTokens()).access_token });
  const blobCount = readdirSync(join(store, "exports")).length;

  await client.revokeToken(tokens.refresh_token);
  expect(readdirSync(join(store, "exports"))).toHaveLength(blobCount / 2);
  expect((await fetch(revoked.url)).status).toBe(404);
  expect((await fetch(expired.url)).status).toBe(200);

  // Expiry, like a revocation by another process, removes the record and calls no listener.
  const { grants } = vitrine.service.access;
  await grants.records.deleteGrant((await grants.list()).grants[0].id);
  expect((await fetch(expired.url)).status).toBe(404);
});

test.skipIf(!REDIS_PATH)("another replica serves a link under server.publicUrl", async () => {
  const { url: store } = await startRedis();
  const settings = { store, server: { publicUrl: "https://vitrine.example/finance" } };
  const [first, second] = await Promise.all([startProxyWithRoles(settings), startProxyWithRoles(settings)]);
  const { url } = await exportInvoices(first);
  await first.close();
  expect(url.startsWith("https://vitrine.example/finance/exports/")).toBe(true);
  const response = await fetch(url.replace(settings.server.publicUrl, second.url));
  expect(await response.text()).toContain("Confidential Ltd");
  expect(second.readAuditLog().at(-1)).toMatchObject({ method: "export/download", caller: "ann" });

  const redis = new Redis(store);
  onTestFinished(() => redis.disconnect());
  const lifetimesSeconds = await Promise.all((await redis.keys("vitrine:exports:*")).map((key) => redis.ttl(key)));
  expect(lifetimesSeconds.map((seconds) => Math.ceil(seconds / 60))).toEqual([15, 15, 15, 15]);
});
