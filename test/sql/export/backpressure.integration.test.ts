import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Cancellation } from "../../../src/core/cancellation.ts";
import { callTool } from "../../../src/service/pipeline.ts";
import { buildNumberedRows, startSqlProxyWithLists } from "../../support/sql.ts";

const EXPORT_REQUEST = {
  name: "sql.export",
  arguments: { sql: "SELECT repeat('x', 1000) AS text FROM range(1500)", format: "csv" },
};

/** Runs `EXPORT_REQUEST` with a target that has the methods of `writer`. */
async function exportToWriter(writer, cancellation = new Cancellation()) {
  const { service } = await startSqlProxyWithLists({ things: { rows: buildNumberedRows(1) } });
  const exportTarget = { format: "csv", openWriter: async () => writer };
  const caller = await service.access.getLocalCaller();
  return callTool(service, { transport: "cli", caller, cancellation, exportTarget }, EXPORT_REQUEST);
}

test("a slow writer gets one bounded batch at a time, and its wait does not count toward the timeout", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const events = [];
  async function write(bytes) {
    events.push(bytes.length < 300_000 ? "start" : "oversized");
    await sleep(5);
    vi.advanceTimersByTime(61_000);
    events.push("end");
  }
  const result = await exportToWriter({ write, commit: async () => ({}), abort: expect.unreachable });
  expect(result.rowCount).toBe(1500);
  expect(events.join(" ")).toMatch(/^(start end ?){6}$/);
});

test("a cancelled export deletes its file after the pending write", async () => {
  const [events, cancellation] = [[], new Cancellation()];
  async function write() {
    cancellation.cancel();
    await sleep(5);
    events.push("written");
  }
  const writer = { write, commit: expect.unreachable, abort: async () => events.push("aborted") };
  await expect(exportToWriter(writer, cancellation)).rejects.toMatchObject({ code: "cancelled" });
  expect(events).toEqual(["written", "aborted"]);
});
