import { readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { SqlWorkerProcess } from "../../src/sql/worker-process.ts";
import { sendJson } from "../support/api.ts";
import { useDedicatedSqlWorkers } from "../support/shared-sql-workers.ts";
import {
  buildHydraListOperation,
  buildHydraPage,
  buildNumberedRows,
  INTEGER_SCHEMA,
  startSqlProxy,
  startSqlProxyWithLists,
} from "../support/sql.ts";

useDedicatedSqlWorkers();

const things = { fields: { id: INTEGER_SCHEMA }, rows: buildNumberedRows(3) };
const SLOW_QUERY = "SELECT levenshtein(repeat('a', 60000), repeat('b', 60000) || x) FROM range(1000) t(x)";
const testOnLinux = test.runIf(process.platform === "linux");

/** Returns the process ids of the SQL workers that are children of this process. */
function listWorkerPids() {
  const childPids = readdirSync("/proc/self/task").flatMap((task) =>
    readFileSync(`/proc/self/task/${task}/children`, "utf8").split(" "),
  );
  return childPids.filter((pid) => pid && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("worker/main"));
}

test("stops a query at limits.sqlTimeoutMs without affecting other queries", async () => {
  const { runSql, queryRows } = await startSqlProxyWithLists({ things }, { limits: { sqlTimeoutMs: 3000 } });
  await queryRows("SELECT 1");
  const slowResponse = runSql(SLOW_QUERY);
  expect(await queryRows("SELECT count(*) FROM things", {}, { token: "other" })).toEqual([[3]]);
  expect(await slowResponse).toMatchObject({
    result: { isError: true },
    errorCode: "sqlTimeout",
    text: expect.stringContaining("limits.sqlTimeoutMs"),
  });
  expect(await queryRows("SELECT count(*) FROM things")).toEqual([[3]]);
});

test("rejects a query when 64 are already queued, and completes the queued ones", async () => {
  const limits = { sqlConcurrency: 1, sqlTimeoutMs: 2000, callsPerMinute: 1000 };
  const { runSql, queryRows } = await startSqlProxyWithLists({ things }, { limits });
  await queryRows("SELECT 1");
  const [, ...responses] = await Promise.all([SLOW_QUERY, ...Array(100).fill("SELECT 7")].map((sql) => runSql(sql)));
  expect(responses.filter(({ text }) => text.includes("[[7]]")).length).toBeGreaterThanOrEqual(63);
  expect(responses.find(({ text }) => !text.includes("[[7]]"))).toMatchObject({
    errorCode: "sqlBusy",
    text: expect.stringMatching(/limits\.sqlConcurrency.*503/),
  });
});

test("stops a query that exceeds limits.sqlMemoryMb", async () => {
  const { runSql, queryRows } = await startSqlProxyWithLists({ things }, { limits: { sqlMemoryMb: 300 } });
  for (const sql of [
    "SELECT length(repeat('x', 1000000000) || id) FROM things",
    "SELECT len(list(x)) FROM range(1000000000) t(x)",
  ])
    expect(await runSql(sql)).toMatchObject({
      errorCode: "sqlOutOfMemory",
      text: expect.stringContaining("limits.sqlMemoryMb"),
    });
  expect(await queryRows("SELECT count(*) FROM things")).toEqual([[3]]);
});

test("truncates a result to limits.resultChars, and reports the truncation", async () => {
  const { runSql } = await startSqlProxyWithLists({ things }, { limits: { resultChars: 2000 } });
  const { text, data } = await runSql("SELECT x, 'żółć' FROM range(1000000000000) t(x)");
  expect(text.length).toBeLessThanOrEqual(2000);
  expect(data.rows.length).toBeGreaterThan(100);
  expect(data).toMatchObject({ truncated: true, notes: [expect.stringContaining("LIMIT")] });
  expect((await runSql("SELECT repeat('x', 5000)")).data).toMatchObject({ rows: [], truncated: true });
  expect((await runSql("FROM things")).data.truncated).toBe(false);
});

test("fails a query whose error occurs after many result rows", async () => {
  const { runSql } = await startSqlProxyWithLists({ things }, { limits: { resultChars: 50_000_000 } });
  const { text } = await runSql("SELECT if(x = 1500000, error('late'), 1) FROM range(1600000) t(x)");
  expect(text.slice(0, 200)).toMatch(/^[^{]*late/);
});

testOnLinux("kills the worker when the caller disconnects", async () => {
  const { runSql, queryRows } = await startSqlProxyWithLists({ things }, { limits: { sqlConcurrency: 1 } });
  await queryRows("SELECT 1");
  const runSpy = vi.spyOn(SqlWorkerProcess.prototype, "run");
  onTestFinished(() => runSpy.mockRestore());
  const controller = new AbortController();
  const response = runSql(SLOW_QUERY, {}, { signal: controller.signal });
  await vi.waitFor(() => expect(runSpy.mock.calls.map(([job]) => job.type)).toContain("query"));
  controller.abort();
  await expect(response).rejects.toThrow();
  await vi.waitFor(() => expect(listWorkerPids()).toEqual([]));
  expect(await queryRows("SELECT 2")).toEqual([[2]]);
});

testOnLinux("passes no credential to a worker, and stops the workers with the server", async () => {
  vi.stubEnv("LEDGER_KEY", "stored-secret");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { queryRows, close } = await startSqlProxyWithLists({ things }, { limits: { sqlConcurrency: 2 } });
  await Promise.all(buildNumberedRows(8).map(({ id }) => queryRows("FROM things", {}, { token: `token-${id}` })));
  expect(listWorkerPids()).toHaveLength(2);
  for (const pid of listWorkerPids())
    for (const file of ["environ", "cmdline"])
      expect(readFileSync(`/proc/${pid}/${file}`, "utf8")).not.toMatch(/stored-secret|token-/);
  await close();
  expect(listWorkerPids()).toEqual([]);
});

testOnLinux("starts no worker for a token that the API rejects", async () => {
  const { runSql, call } = await startSqlProxy({ "/things": buildHydraListOperation() }, (_, response) =>
    sendJson(response, {}, 401),
  );
  const responses = await Promise.all([
    ...["SELECT 1", "FROM things", "nonsense"].map((sql) => runSql(sql, {}, { token: `invalid-${sql.length}` })),
    call("sql.schema", { table: "things" }, { token: "invalid" }),
  ]);
  expect(responses.map(({ status }) => status)).toEqual([401, 401, 401, 401]);
  expect((await call("sql.schema")).failed).toBe(false);
  expect(listWorkerPids()).toEqual([]);
});

test("isolates the tables of each token and tenant in a shared worker", async () => {
  const { queryRows } = await startSqlProxy(
    { "/things": buildHydraListOperation() },
    (request) =>
      buildHydraPage([{ id: 1, owner: `${request.headers.authorization} ${request.headers.instance}` }], request),
    { limits: { sqlConcurrency: 1 } },
  );
  const callers = ["a", "b"].flatMap((token) => ["x", "y"].map((instance) => ({ token, headers: { instance } })));
  await Promise.all(
    [...callers, ...callers, ...callers].map(async (caller) => {
      expect(await queryRows("SELECT owner FROM things", {}, caller)).toEqual([
        [`Bearer ${caller.token} ${caller.headers.instance}`],
      ]);
    }),
  );
});
