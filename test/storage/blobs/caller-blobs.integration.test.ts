import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { describe, expect, onTestFinished, test } from "vitest";
import { resolveSettings } from "../../../src/settings/settings.ts";
import { getGrantPrefix, openBlobStore } from "../../../src/storage/blobs/blob-store.ts";
import { openCallerBlobs } from "../../../src/storage/blobs/caller-blobs.ts";
import { createTempDirectory } from "../../support/files.ts";
import { REDIS_PATH, startRedis } from "../../support/redis.ts";

const SETTINGS = resolveSettings({ upstream: { url: "https://api.example.com" } });
const BLOB_ID = { kind: "table", key: "invoices" };

async function openStore(location, overrides = {}, logWarning = undefined) {
  const store = await openBlobStore({ location, maxMb: 1, retentionDays: 30, ...overrides }, logWarning);
  onTestFinished(() => store.close());
  return store;
}

function openBlobs(store, { token = "token-a", ...caller } = {}, settings = SETTINGS) {
  const credential = { getRequestAuth: () => ({ token, isCallerSupplied: true }) };
  return openCallerBlobs(store, settings, { identityKey: "identity", tenantHeaders: {}, credential, ...caller });
}

function listFiles(directory) {
  return readdirSync(join(directory, "tables")).map((name) => join(directory, "tables", name));
}

describe.for([
  ["memory", async () => undefined],
  ["disk", async () => createTempDirectory()],
  ["Redis", async () => (await startRedis()).url],
])("in %s", ([name, createLocation]) => {
  test.skipIf(name === "Redis" && !REDIS_PATH)("blobs are private, bounded, and deleted with their grant", async () => {
    const location = await createLocation();
    const store = await openStore(location);
    const blobs = await openBlobs(store, { grantId: "grant-1" });
    await blobs.writeJson(BLOB_ID, { total: "12.50" });
    expect(await blobs.listJson("table")).toEqual([{ total: "12.50" }]);
    const otherSettings = { ...SETTINGS, upstream: { ...SETTINGS.upstream, profile: "north" } };
    for (const otherBlobs of [
      await openBlobs(store, { grantId: "grant-1", token: "token-b" }),
      await openBlobs(store, { grantId: "grant-1", identityKey: "other" }),
      await openBlobs(store, { grantId: "grant-1", tenantHeaders: { instance: "2" } }),
      await openBlobs(store, { grantId: "grant-1" }, otherSettings),
    ])
      expect(await otherBlobs.readJson(BLOB_ID)).toBeUndefined();

    if (location) {
      const replicaBlobs = await openBlobs(await openStore(location), { grantId: "grant-1" });
      expect(await replicaBlobs.readJson(BLOB_ID)).toEqual({ total: "12.50" });
      const releaseLock = await blobs.tryLock(BLOB_ID);
      expect(await replicaBlobs.tryLock(BLOB_ID)).toBeUndefined();
      await releaseLock();
      await (await replicaBlobs.tryLock(BLOB_ID))();
    }
    await store.deleteByPrefix(getGrantPrefix("grant-2"));
    expect(await blobs.touch(BLOB_ID)).toBe(true);
    await store.deleteByPrefix(getGrantPrefix("grant-1"));
    expect(await blobs.touch(BLOB_ID)).toBe(false);

    for (const key of ["a", "b", "c"]) await blobs.write({ kind: "rows", key }, Buffer.alloc(400_000));
    expect(await blobs.write({ kind: "rows", key: "oversized" }, Buffer.alloc(2_000_000))).toBe(false);
    expect(await store.backend.list("")).toHaveLength(2);
    expect(await blobs.read({ kind: "rows", key: "c" })).toHaveLength(400_000);
  });
});

test("a corrupt, swapped or newer blob counts as absent, and an unused one is deleted", async () => {
  const directory = createTempDirectory();
  const store = await openStore(directory);
  const blobs = await openBlobs(store);
  await blobs.writeJson(BLOB_ID, 1);
  const [path] = listFiles(directory);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  const original = readFileSync(path);
  await blobs.writeJson({ kind: "table", key: "payments" }, 2);
  const otherBlob = readFileSync(listFiles(directory).find((otherPath) => otherPath !== path));
  const changeByte = (changedIndex) => original.map((byte, index) => (index === changedIndex ? byte + 1 : byte));
  for (const bytes of [otherBlob, changeByte(0), changeByte(14), original.subarray(0, 5), ""]) {
    writeFileSync(path, bytes);
    expect(await blobs.readJson(BLOB_ID)).toBeUndefined();
  }
  const expiredDate = new Date(Date.now() - 31 * 86_400_000);
  utimesSync(path, expiredDate, expiredDate);
  await store.sweep();
  expect(await blobs.listJson("table")).toEqual([2]);
  expect(listFiles(directory)).toHaveLength(1);
});

test("a store that cannot be written logs one warning, and blocks no work", async () => {
  const warnings = [];
  const location = join(createTempDirectory({ file: "" }), "file");
  const blobs = await openBlobs(await openStore(location, {}, (message) => warnings.push(message)));
  expect(await blobs.writeJson(BLOB_ID, 1)).toBe(false);
  expect(await blobs.readJson(BLOB_ID)).toBeUndefined();
  await (await blobs.tryLock(BLOB_ID))();
  expect(warnings).toHaveLength(1);
});

test.skipIf(!REDIS_PATH)("blobs are evicted when other data needs the headroom in Redis", async () => {
  const { url } = await startRedis();
  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());
  await redis.config("SET", "maxmemory", "16mb");
  const store = await openStore(url, { maxMb: 100 });
  const blobs = await openBlobs(store);
  expect(await blobs.write(BLOB_ID, Buffer.alloc(1_000_000))).toBe(true);
  await redis.setrange("vitrine:grants", 7_000_000, "x");
  await store.sweep();
  expect(await blobs.write(BLOB_ID, Buffer.alloc(2_000_000))).toBe(false);
  expect(await redis.keys("*")).toEqual(["vitrine:grants"]);
});
