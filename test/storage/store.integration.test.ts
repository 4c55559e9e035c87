import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { createLmdbStore } from "../../src/storage/lmdb.ts";
import { createRedisStore } from "../../src/storage/redis.ts";
import { createTempDirectory } from "../support/files.ts";
import { REDIS_PATH, startRedis } from "../support/redis.ts";

const log = pino({ level: "silent" });

describe.each([
  ["embedded", createLmdbStore, createTempDirectory],
  ["Redis", createRedisStore, async () => (await startRedis()).url],
])("the %s store", (storeName, createStore, createLocation) => {
  beforeEach(({ skip }) => skip(storeName === "Redis" && !REDIS_PATH));

  async function openEmptyStore() {
    const store = await createStore(await createLocation(), log);
    onTestFinished(() => store.close());
    return store;
  }

  test("lists the keys with a prefix, and their expiry times", async () => {
    const store = await openEmptyStore();
    await Promise.all([store.set("a*:1", "x", 60_000), store.set("a*:2", "x"), store.set("ab:3", "x")]);
    const keys = (await store.listKeys("a*:")).sort((left, right) => left.key.localeCompare(right.key));
    expect(keys).toEqual([{ key: "a*:1", expiresAt: expect.closeTo(Date.now() + 60_000, -4.5) }, { key: "a*:2" }]);
  });

  test("expires a window's events individually, counts a rejected event in no window, and refunds events", async () => {
    const store = await openEmptyStore();
    const shortWindow = { key: "a", limit: 2, durationMs: 1200 };
    const longWindow = { key: "b", limit: 4, durationMs: 60_000 };
    const consumeBothWindows = () => store.consumeQuota([longWindow, shortWindow]);
    const consumeLongWindow = () => store.consumeQuota([longWindow]);
    await consumeBothWindows();
    await sleep(600);
    await consumeBothWindows();
    const exceededLimit = await consumeBothWindows();
    expect(exceededLimit.windowIndex).toBe(1);
    expect(exceededLimit.retryAfterMs).toBeLessThanOrEqual(601);
    await sleep(exceededLimit.retryAfterMs + 10);
    expect([await consumeBothWindows(), (await consumeBothWindows()).windowIndex]).toEqual([undefined, 1]);
    expect([await consumeLongWindow(), (await consumeLongWindow()).windowIndex]).toEqual([undefined, 0]);
    await store.refundQuota([longWindow], 3);
    const results = await Promise.all(Array.from({ length: 5 }, consumeLongWindow));
    expect(results.filter((result) => result === undefined)).toHaveLength(3);
  });

  test("setIfAbsent succeeds for one of several concurrent callers, and the value expires", async () => {
    const store = await openEmptyStore();
    const results = await Promise.all(
      Array.from({ length: 8 }, (_, index) => store.setIfAbsent("lock", String(index), 300)),
    );
    expect(results.filter(Boolean)).toHaveLength(1);
    await sleep(320);
    expect(await store.get("lock")).toBeUndefined();
  });

  test("rejects data of another format version", async () => {
    const location = await createLocation();
    const store = await createStore(location, log);
    await store.set("format", "2");
    await store.close();
    await expect(createStore(location, log)).rejects.toMatchObject({
      code: "unsupportedStoredFormat",
      message: expect.stringMatching(/format 2.*format 1/),
    });
  });
});
