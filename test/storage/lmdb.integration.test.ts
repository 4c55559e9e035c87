import { readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLmdbStore } from "../../src/storage/lmdb.ts";
import { createTempDirectory } from "../support/files.ts";
import { callWithToken, registerOAuthClient, startOAuthProxy } from "../support/oauth-flow.ts";

const CORRUPTION_ERROR = {
  code: "storeUnavailable",
  message: expect.stringContaining("store.mdb, is truncated or corrupt"),
};

async function openStore(directory) {
  const store = await createLmdbStore(directory, pino({ level: "silent" }));
  onTestFinished(() => store.close());
  return store;
}

/** Moves `performance.now()` past the delay before a corrupt file is opened again. */
function skipReopenDelay() {
  const getTime = performance.now.bind(performance);
  const spy = vi.spyOn(performance, "now").mockImplementation(() => getTime() + 1000);
  onTestFinished(() => spy.mockRestore());
}

function overwritePages(path, byte) {
  writeFileSync(path, readFileSync(path).fill(byte, 8192), { flag: "r+" });
}

test.each([
  ["emptied", (path) => truncateSync(path, 0)],
  ["truncated to its meta pages", (path) => truncateSync(path, 8192)],
  ["truncated by one byte", (path) => truncateSync(path, readFileSync(path).length - 1)],
  ["overwritten with zeros", (path) => overwritePages(path, 0)],
  ["overwritten with other bytes", (path) => overwritePages(path, 0x5b)],
])(
  "a file that is %s fails operations in use and at start-up, is not changed, and can be restored",
  async (_, corruptFile) => {
    const directory = createTempDirectory();
    const path = join(directory, "store.mdb");
    const store = await openStore(directory);
    await Promise.all(Array.from({ length: 200 }, (_, index) => store.set(`grant:${index}`, "x".repeat(200))));
    const backup = readFileSync(path);

    corruptFile(path);
    const corruptBytes = readFileSync(path);

    await expect(store.get("grant:7")).rejects.toMatchObject(CORRUPTION_ERROR);
    expect(store.isReady()).toBe(false);
    const restartedStore = await openStore(directory);
    await expect(restartedStore.set("grant:7", "y")).rejects.toMatchObject(CORRUPTION_ERROR);
    expect(readFileSync(path).equals(corruptBytes)).toBe(true);

    writeFileSync(`${path}.backup`, backup);
    renameSync(`${path}.backup`, path);
    skipReopenDelay();
    expect(await store.get("grant:7")).toBe("x".repeat(200));
    expect(store.isReady()).toBe(true);
  },
);

test("a file that is deleted in use is not replaced by an empty one", async () => {
  const directory = createTempDirectory();
  const store = await openStore(directory);
  rmSync(join(directory, "store.mdb"));
  await expect(store.set("grant", "x")).rejects.toMatchObject(CORRUPTION_ERROR);
});

test("a server with a truncated store names the file, stays alive, and keeps its grants for a restored file", async () => {
  const { url, settings } = await startOAuthProxy({ logLevel: "silent" });
  const client = await registerOAuthClient(url);
  const tokens = await client.obtainTokens();
  const path = join(settings.store, "store.mdb");
  const backup = readFileSync(path);

  truncateSync(path, 12_288);

  expect(await client.refreshTokens(tokens.refresh_token)).toMatchObject({
    status: 503,
    error_description: CORRUPTION_ERROR.message,
  });
  expect((await callWithToken(url, tokens.access_token)).text).toEqual(CORRUPTION_ERROR.message);
  expect([(await fetch(`${url}/health`)).status, (await fetch(`${url}/ready`)).status]).toEqual([200, 503]);
  writeFileSync(path, backup);
  skipReopenDelay();
  expect((await callWithToken(url, tokens.access_token)).failed).toBe(false);
  expect((await client.refreshTokens(tokens.refresh_token)).status).toBe(200);
});
