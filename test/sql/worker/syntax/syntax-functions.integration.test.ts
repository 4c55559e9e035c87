import { expect, onTestFinished, test, vi } from "vitest";
import { openDuckDb } from "../../../../src/sql/worker/database.ts";
import { serializeSql } from "../../../../src/sql/worker/syntax/codec.ts";

test("prepares the parser once for all connections, and keeps the results of different texts apart", async () => {
  const database = await openDuckDb(256, "UTC");
  const queryConnection = await database.connect();
  onTestFinished(() => {
    queryConnection.closeSync();
    database.close();
  });
  const prepare = vi.spyOn(database.connection, "prepare");
  const firstJson = await serializeSql(queryConnection, "SELECT 'first'");
  expect(await serializeSql(database.connection, "SELECT 'second'")).toContain("second");
  expect(await serializeSql(database.connection, "SELECT 'first'")).toBe(firstJson);
  expect(firstJson).toContain("first");
  expect(prepare).toHaveBeenCalledTimes(1);
});
