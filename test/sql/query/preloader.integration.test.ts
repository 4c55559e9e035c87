import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { SqlWorkerProcess } from "../../../src/sql/worker-process.ts";
import { sendJson } from "../../support/api.ts";
import { useDedicatedSqlWorkers } from "../../support/shared-sql-workers.ts";
import {
  buildArraySchema,
  buildHydraListOperation,
  buildHydraPage,
  buildNumberedRows,
  buildObjectSchema,
  STRING_SCHEMA,
  startSqlProxy,
} from "../../support/sql.ts";

useDedicatedSqlWorkers();

const ROW_COUNT = 8000;
const memo = "x".repeat(500);
const buildBills = (buildFields = () => ({})) =>
  buildNumberedRows(ROW_COUNT, (id) => ({ amount: 0.1, memo, ...buildFields(id) }));
/** The last page is unsuitable for a delay, because it is also requested early, to detect shifted rows. */
const isSecondToLastPage = ({ query }) => query.get("page") === String(ROW_COUNT / 100 - 1);

/** Starts a proxy whose API delays one late page until a preload job has ended. `handleRequest` then gets its worker. */
async function startPreloadingProxy(handleRequest, operations = {}) {
  const runSpy = vi.spyOn(SqlWorkerProcess.prototype, "run");
  onTestFinished(() => runSpy.mockRestore());
  const getPreloadCallIndexes = () =>
    runSpy.mock.calls.flatMap(([job], index) => (job.type === "preload" ? index : []));
  let awaitedJobCount = 0;
  return startSqlProxy({ "/bills": buildHydraListOperation(), ...operations }, async (request, response) => {
    if (!isSecondToLastPage(request)) return handleRequest(request, response);
    while (getPreloadCallIndexes().length === awaitedJobCount) await sleep(10);
    const callIndex = getPreloadCallIndexes().at(-1);
    await runSpy.mock.results[callIndex].value;
    awaitedJobCount = getPreloadCallIndexes().length;
    return handleRequest(request, response, runSpy.mock.contexts[callIndex]);
  });
}

test("infers column types also from rows that arrive after a preload", async () => {
  const lastRowFields = { amount: 0.00001, late: "x", mismatched: "n/a", mixed: { a: 1 } };
  const rows = buildBills((id) => (id < ROW_COUNT ? { mismatched: 1, mixed: "a" } : lastRowFields));
  const { runSql, queryRows } = await startPreloadingProxy((request) => buildHydraPage(rows, request));
  expect(await queryRows("SELECT count(*), sum(amount), count(late), count(DISTINCT mixed) FROM bills")).toEqual([
    [ROW_COUNT, "799.90001", 1, 2],
  ]);
  expect(await runSql("SELECT sum(mismatched) FROM bills", { fresh: true })).toMatchObject({
    errorCode: "columnTypeMismatch",
    text: expect.stringMatching(`"n/a".*row ${ROW_COUNT}`),
  });
});

test("discards the preloaded rows of a failed fetch", async () => {
  let rows = buildBills(() => ({ amount: 7 }));
  let shouldFail = true;
  const { runSql, queryRows } = await startPreloadingProxy((request, response) =>
    shouldFail && isSecondToLastPage(request) ? sendJson(response, {}, 500) : buildHydraPage(rows, request),
  );
  expect((await runSql("SELECT sum(amount) FROM bills")).errorCode).toBe("tableFetchFailed");
  [rows, shouldFail] = [buildBills(), false];
  expect(await queryRows("SELECT count(*), sum(amount) FROM bills")).toEqual([[ROW_COUNT, "800.0000"]]);
});

test("loses no rows if the worker exits after a preload", async () => {
  const rows = buildBills();
  const { queryRows } = await startPreloadingProxy((request, _, worker) => {
    worker?.kill();
    return buildHydraPage(rows, request);
  });
  expect(await queryRows("SELECT count(*), sum(amount) FROM bills")).toEqual([[ROW_COUNT, "800.0000"]]);
});

test("duplicates no rows if a nested list is completed after a preload", async () => {
  const buildLines = (id) => ({ data: [{ id: "a" }], has_more: id === 1, url: `/bills/${id}/parts` });
  const rows = buildBills((id) => ({ lines: buildLines(id) }));
  const partsOperation = {
    parameters: [{ name: "id", in: "path", required: true, schema: STRING_SCHEMA }],
    schema: buildObjectSchema({ data: buildArraySchema({}), has_more: { type: "boolean" } }),
  };
  const { queryRows } = await startPreloadingProxy(
    (request) =>
      request.path === "/bills" ? buildHydraPage(rows, request) : { data: [{ id: "a" }, { id: "b" }], has_more: false },
    { "/bills/{id}/parts": partsOperation },
  );
  expect(await queryRows("SELECT (SELECT sum(amount) FROM bills), count(*) FROM bills_lines")).toEqual([
    ["800.0000", ROW_COUNT + 1],
  ]);
});

test("isolates the rows of callers who load long lists concurrently in one worker", async () => {
  const rowsByAuthorization = { "Bearer ann": buildBills(), "Bearer bob": buildBills(() => ({ amount: 2 })) };
  const { queryRows } = await startSqlProxy(
    { "/bills": buildHydraListOperation() },
    (request) => buildHydraPage(rowsByAuthorization[request.headers.authorization], request),
    { limits: { sqlConcurrency: 1 } },
  );
  const queryAsCaller = (token, expression) => queryRows(`SELECT ${expression} FROM bills`, { fresh: true }, { token });
  expect(
    await Promise.all([
      queryAsCaller("ann", "sum(amount)"),
      queryAsCaller("bob", "sum(amount)"),
      queryAsCaller("ann", "max(id)"),
    ]),
  ).toEqual([[["800.0000"]], [["16000.0000"]], [[ROW_COUNT]]]);
});

test("kills a worker that is preloading a caller's rows when the API responds with 401", async () => {
  const rows = buildBills();
  const { run } = SqlWorkerProcess.prototype;
  let preloadingWorker;
  let finishPreload;
  const preloadFinished = new Promise((resolve) => (finishPreload = resolve));
  const runSpy = vi.spyOn(SqlWorkerProcess.prototype, "run").mockImplementation(async function (job, options) {
    const result = await run.call(this, job, options);
    if (job.type !== "preload") return result;
    preloadingWorker = this;
    return preloadFinished;
  });
  onTestFinished(() => runSpy.mockRestore());
  const { runSql } = await startSqlProxy({ "/bills": buildHydraListOperation() }, async (request, response) => {
    if (!isSecondToLastPage(request)) return buildHydraPage(rows, request);
    while (!preloadingWorker) await sleep(10);
    return sendJson(response, {}, 401);
  });
  await runSql("SELECT sum(amount) FROM bills");
  finishPreload();
  await vi.waitFor(() => expect(preloadingWorker.isAlive).toBe(false));
});

test("applies each server's timeZone to long lists that are loaded with the same token", async () => {
  const rows = buildBills(() => ({ paidAt: "2026-03-31T23:30:00Z" }));
  const startInTimeZone = (timeZone) =>
    startSqlProxy({ "/bills": buildHydraListOperation() }, (request) => buildHydraPage(rows, request), { timeZone });
  const servers = [await startInTimeZone("UTC"), await startInTimeZone("Europe/Warsaw")];
  const sql = "SELECT paidAt::DATE, count(*) FROM bills GROUP BY ALL";
  expect(await Promise.all(servers.map(({ queryRows }) => queryRows(sql)))).toEqual([
    [["2026-03-31", ROW_COUNT]],
    [["2026-04-01", ROW_COUNT]],
  ]);
});
