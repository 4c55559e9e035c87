import { expect, onTestFinished, test, vi } from "vitest";
import { openDuckDb } from "../../../src/sql/worker/database.ts";
import { SqlWorkerSession } from "../../../src/sql/worker/session.ts";

test("keeps a table for as long as its snapshot is unchanged", async () => {
  const database = await openDuckDb(256, "UTC");
  const readSnapshotIds = [];
  async function* readChunks(snapshotId) {
    readSnapshotIds.push(snapshotId);
    yield { bytes: Buffer.from(`[{"id":${snapshotId}}]`) };
  }
  const session = new SqlWorkerSession({ ...database, readChunks, timeZone: "UTC" });
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => {
    vi.useRealTimers();
    session.close();
    database.close();
  });

  for (const snapshotId of [1, 2, 1]) {
    const names = new Set(["id"]);
    const { jsonRows } = await session.runQuery({
      sql: "SELECT id FROM things",
      timeZone: "UTC",
      tablePlans: [{ name: "things", snapshotId, rowCount: 1, rowSchema: { kind: "object" }, keyCandidates: ["id"] }],
      viewStatements: [],
      referencedNames: { names, leafNames: names },
      idJoins: [],
      maxResultChars: 1000,
    });
    expect(jsonRows).toEqual([`[${snapshotId}]`]);
    vi.advanceTimersByTime(3_600_000);
  }
  expect(readSnapshotIds).toEqual([1, 2]);
});
