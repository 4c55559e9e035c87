import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { MIB } from "../../../src/core/units.ts";
import { ExportStores } from "../../../src/storage/exports/export-stores.ts";
import { createTempDirectory } from "../../support/files.ts";

const FILE_INFO = { name: "query.csv", mediaType: "text/csv", rowCount: 1, sizeBytes: 1, sha256: "" };

function openStores(directory, limits) {
  const stores = new ExportStores(
    {
      linkLocation: directory,
      localDirectory: join(directory, "local"),
      limits: { exportsPerCaller: 2, exportMb: 2, exportTotalMb: 3, ...limits },
    },
    expect.unreachable,
  );
  onTestFinished(() => stores.close());
  return stores;
}

/** Writes an export of `sizeMb` for `account`. Resolves to its location, or to the error's code and message. */
async function writeLinkExport(stores, account, sizeMb) {
  let writer;
  try {
    writer = await (await stores.openLinkStore()).openWriter({ accounts: [account] }, "http://localhost");
    await writer.write(Buffer.alloc(sizeMb * MIB));
    return await writer.commit(FILE_INFO);
  } catch ({ code, message }) {
    await writer?.abort();
    return `${code}: ${message}`;
  }
}

test("rejects an export beyond a limit, and evicts none", async () => {
  const stores = openStores(createTempDirectory());
  expect(await writeLinkExport(stores, "ann", 2.5)).toMatch(/^exportTooLarge.*limits\.exportMb/);
  const { url } = await writeLinkExport(stores, "ann", 1.5);
  expect(await writeLinkExport(stores, "ann", 1)).toMatch(/^exportLimitReached.*limits\.exportMb/);
  expect(await writeLinkExport(stores, "ann", 0)).toHaveProperty("url");
  expect(await writeLinkExport(stores, "ann", 0)).toMatch(/^exportLimitReached.*limits\.exportsPerCaller/);
  expect(await writeLinkExport(stores, "bob", 1.75)).toMatch(/^exportLimitReached.*limits\.exportTotalMb/);
  expect(await writeLinkExport(stores, "bob", 1)).toHaveProperty("url");
  const linkStore = await stores.openLinkStore();
  expect(await linkStore.listExports()).toHaveLength(3);
  expect(await linkStore.findDownload(url.split("/").at(-1))).toMatchObject({ file: FILE_INFO });
});

test("concurrent exports cannot exceed the size limit together", async () => {
  const stores = openStores(createTempDirectory(), { exportsPerCaller: 10 });
  const outcomes = await Promise.all([1, 2, 3].map(() => writeLinkExport(stores, "ann", 1.5)));
  expect(outcomes.filter((outcome) => outcome.url).length).toBeLessThanOrEqual(1);
});

test.each([false, true])("deletes exports on expiry without a request (after a restart: %s)", async (isRestarted) => {
  vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const directory = createTempDirectory();
  const stores = openStores(directory);
  await writeLinkExport(stores, "ann", 0);
  const writer = await (await stores.openLocalStore()).openWriter();
  await writer.write(Buffer.from("1"));
  const { path } = await writer.commit(FILE_INFO);
  expect(readFileSync(path, "utf8")).toBe("1");
  expect([path, dirname(path)].map((entry) => statSync(entry).mode & 0o777)).toEqual([0o600, 0o700]);
  const listEntries = () => ["exports", "local"].flatMap((name) => readdirSync(join(directory, name)));
  expect(listEntries()).toHaveLength(4);

  if (isRestarted) await stores.close();
  await vi.advanceTimersByTimeAsync(16 * 60_000);
  if (isRestarted) openStores(directory);
  await vi.advanceTimersByTimeAsync(60_000);
  await vi.waitFor(() => expect(listEntries()).toEqual([]), { interval: 10 });
});
