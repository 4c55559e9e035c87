import { expect, onTestFinished, test, vi } from "vitest";
import {
  isVolatileSql,
  MAX_PREPARED_QUERIES,
  PreparedQueryCache,
} from "../../../src/sql/worker/prepared-query-cache.ts";

/** Creates a cache whose `runQuery` returns whether it had to prepare the query. */
function createCache() {
  vi.useFakeTimers({ now: new Date("2026-10-01T23:50:00Z") });
  onTestFinished(() => void vi.useRealTimers());
  const cache = new PreparedQueryCache();
  const openConnections = new Set();
  async function runQuery(jobFields = {}, { physicalName = "table_1", plan = {}, execute = async () => {} } = {}) {
    const job = { sql: "SELECT sum(amount) FROM bills", viewStatements: [], ...jobFields };
    const tables = new Map([[{ name: "bills", ...plan }, { physicalName }]]);
    const prepare = vi.fn(async () => {
      const connection = { run: async () => {}, closeSync: () => openConnections.delete(connection) };
      openConnections.add(connection);
      return { connection, sql: job.sql } as never;
    });
    await cache.runPrepared(job as never, tables as never, prepare, execute);
    return prepare.mock.calls.length > 0;
  }
  return { cache, openConnections, runQuery };
}

test("prepares a query once per text, views, allow, tables and date", async () => {
  const { runQuery } = createCache();
  expect([await runQuery(), await runQuery(), await runQuery()]).toEqual([true, false, false]);
  for (const jobFields of [
    { sql: "SELECT 1" },
    { viewStatements: ["CREATE TEMP VIEW v AS SELECT 1"] },
    { allowedGuards: ["fanOut"] },
    { hasPushdownFilters: true },
  ])
    expect([await runQuery(jobFields), await runQuery(jobFields)]).toEqual([true, false]);
  expect(await runQuery({}, { physicalName: "table_2" })).toBe(true);
  expect(await runQuery({}, { plan: { parentTablePlan: { snapshotId: 7 } } })).toBe(true);
  expect(await runQuery()).toBe(false);
  vi.setSystemTime(new Date("2026-10-02T00:00:00Z"));
  expect(await runQuery()).toBe(true);
});

test("does not keep a volatile or a failed query", async () => {
  const { runQuery, openConnections } = createCache();
  for (const jobFields of [{ sql: "SELECT now()" }, { viewStatements: ["CREATE TEMP VIEW v AS SELECT random()"] }])
    expect([await runQuery(jobFields), await runQuery(jobFields)]).toEqual([true, true]);
  await runQuery();
  await expect(runQuery({}, { execute: () => Promise.reject(new RangeError()) })).rejects.toThrow(RangeError);
  expect(openConnections.size).toBe(0);
});

test("closes the least recently used connection beyond the limit, and all of them when cleared", async () => {
  const { cache, runQuery, openConnections } = createCache();
  await runQuery();
  for (let index = 0; index < MAX_PREPARED_QUERIES; index++) {
    await runQuery({ sql: `SELECT ${index}` });
    expect(await runQuery()).toBe(false);
  }
  expect(openConnections.size).toBe(MAX_PREPARED_QUERIES);
  expect(await runQuery({ sql: "SELECT 0" })).toBe(true);
  cache.clear();
  expect(openConnections.size).toBe(0);
});

test.each([
  ['SELECT "NOW" /* comment */ ()', true],
  ["SELECT created.age() FROM bills", true],
  ["SELECT ago(INTERVAL 1 HOUR)", true],
  ["SELECT CURRENT_TIMESTAMP", true],
  ["SELECT localtime", true],
  ["SELECT get_current_time()", true],
  ["SELECT current_localtimestamp()", true],
  ["SELECT transaction_timestamp()", true],
  ["FROM bills USING SAMPLE 5", true],
  ["FROM bills TABLESAMPLE 5%", true],
  ["SELECT age, uuid, 'now()', current_date, today() FROM bills -- random()", false],
])("isVolatileSql(%s) is %s", (sql, expected) => {
  expect(isVolatileSql(sql)).toBe(expected);
});
