import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { buildSpec, sendJson, startApi } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import {
  addSqlMethods,
  buildHydraListOperation,
  buildHydraPage,
  buildNumberedRows,
  INTEGER_SCHEMA,
} from "../../support/sql.ts";
import { startVitrine } from "../../support/vitrine.ts";

const PAGE_COUNT = 20;
/** The last page is read early, and at the end the page after it, the first page and the last page again. */
const FULL_LOAD_REQUEST_COUNT = PAGE_COUNT + 4;
const COUNT_SQL = "SELECT count(*) FROM invoices";
const STATUS_FILTER = { name: "status", in: "query", schema: { type: "string" } };
const SPEC = buildSpec({ "/invoices": buildHydraListOperation({ id: INTEGER_SCHEMA }, [STATUS_FILTER]) });

/** Starts an API with 20 pages. `intercept(page, response)` may delay a response, or send it. */
async function startInvoiceApi(intercept = () => {}) {
  const rows = buildNumberedRows(PAGE_COUNT * 100);
  const api = await startApi(async (request, response) => {
    await intercept(Number(request.query.get("page") ?? 1), response);
    return buildHydraPage(rows, request);
  });
  const stateDir = createTempDirectory({});
  const startServer = async ({ upstream, ...settings } = {}) =>
    addSqlMethods(
      await startVitrine({ spec: SPEC, upstream: { url: api.url, ...upstream }, ...settings }, { stateDir }),
    );
  return { api, rows, startServer };
}

/** Returns an `intercept` that holds pages 11 to 19 until `open` is called. */
function createGate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  const gate = { open, heldCount: 0 };
  gate.intercept = (page) => page > 10 && page < PAGE_COUNT && ++gate.heldCount && opened;
  gate.waitUntilReached = () => vi.waitUntil(() => gate.heldCount >= 3, { interval: 5, timeout: 20_000 });
  return gate;
}

const readAuditEntries = ({ settings }) => readFileSync(settings.audit.path, "utf8").trim().split("\n").map(JSON.parse);

test("a load survives a disconnect halfway, and the audit log has each of its requests once", async () => {
  const gate = createGate();
  const { api, startServer } = await startInvoiceApi(gate.intercept);
  const vitrine = await startServer();
  const controller = new AbortController();
  const disconnected = vitrine.runSql(COUNT_SQL, {}, { signal: controller.signal }).catch(() => {});
  await gate.waitUntilReached();
  controller.abort();
  await disconnected;
  await vi.waitFor(() => readAuditEntries(vitrine), { interval: 5, timeout: 20_000 });
  gate.open();
  await vi.waitUntil(() => readAuditEntries(vitrine).length > 1, { interval: 5, timeout: 20_000 });

  expect(await vitrine.queryRows(COUNT_SQL)).toEqual([[2000]]);
  expect((await vitrine.runSql(COUNT_SQL)).data.sources).toMatchObject([{ rows: 2000, requests: 0 }]);
  expect(api.requests).toHaveLength(FULL_LOAD_REQUEST_COUNT);
  const entries = readAuditEntries(vitrine);
  expect(entries.flatMap(({ requests }) => requests.map(({ status }) => status))).toEqual(api.requests.map(() => 200));
  const { caller, loads } = entries[0];
  expect(loads).toHaveLength(1);
  expect(entries[1]).toMatchObject({ v: 1, method: "background/load", caller, loads, arguments: { sql: COUNT_SQL } });
});

test("four queries at once share one load, but not with another caller", async () => {
  const gate = createGate();
  const { api, startServer } = await startInvoiceApi(gate.intercept);
  const { runSql, call } = await startServer({ sql: { waitSeconds: 0.05 } });
  await call("invoices.list");
  const queries = ["count(*)", "max(id)", "min(id)", "count(id)"].map((column) => `SELECT ${column} FROM invoices`);
  for (const { errorCode } of await Promise.all(queries.map((sql) => runSql(sql))))
    expect(errorCode).toBe("tablesLoading");
  await gate.waitUntilReached();
  const loading = await runSql(COUNT_SQL);
  expect(loading.result.isError).toBe(true);
  expect(JSON.parse(loading.text)).toEqual({
    status: "loading",
    message: expect.stringMatching(/for about \d+ s more.*Repeat this call/),
    retryAfterSeconds: expect.any(Number),
    tables: [{ table: "invoices", rows: 1000, total: 2000 }],
  });

  gate.open();
  const waitForRows = (sql, options) =>
    vi.waitFor(async () => (await runSql(sql, {}, options)).data.rows[0][0], { interval: 1, timeout: 20_000 });
  expect(await Promise.all(queries.map((sql) => waitForRows(sql)))).toEqual([2000, 2000, 1, 2000]);
  expect(api.requests).toHaveLength(1 + FULL_LOAD_REQUEST_COUNT);
  await waitForRows(COUNT_SQL, { token: "other-token" });
  expect(api.requests).toHaveLength(1 + 2 * FULL_LOAD_REQUEST_COUNT);
});

test("a list call gets a slot during a load, and a restarted server resumes that load", async () => {
  const gate = createGate();
  const { api, startServer } = await startInvoiceApi(gate.intercept);
  const first = await startServer({ sql: { waitSeconds: 0.01 }, upstream: { concurrency: 4 } });
  expect((await first.runSql(COUNT_SQL)).errorCode).toBe("tablesLoading");
  await gate.waitUntilReached();
  expect((await first.call("invoices.list")).failed).toBe(false);
  const closedAt = new Date().toISOString();
  await first.close();

  gate.open();
  api.requests.length = 0;
  const { rows, sources } = (await (await startServer()).runSql(COUNT_SQL)).data;
  expect(rows).toEqual([[2000]]);
  expect(sources[0].fetchedAt <= closedAt).toBe(true);
  // The token check, three samples, ten pages and three verifications.
  expect(api.requests).toHaveLength(17);
});

test.each([
  ["resumes after a failed page", () => {}, (count) => count < FULL_LOAD_REQUEST_COUNT - 5],
  [
    "starts again after a failed page if a row was replaced meanwhile",
    (rows) => rows.splice(150, 1) && rows.push({ id: 9000 }),
    (count) => count >= FULL_LOAD_REQUEST_COUNT,
  ],
])("%s", async (_, changeRows, isExpectedRequestCount) => {
  let isFailing = true;
  const { api, rows, startServer } = await startInvoiceApi((page, response) => {
    if (isFailing && page === 15) sendJson(response, {}, 500);
  });
  const { runSql, queryRows } = await startServer();
  const sql = "SELECT sum(id) FROM invoices";
  expect((await runSql(sql)).errorCode).toBe("tableFetchFailed");
  isFailing = false;
  changeRows(rows);
  api.requests.length = 0;
  expect(Number((await queryRows(sql))[0][0])).toBe(rows.reduce((sum, { id }) => sum + id, 0));
  expect(api.requests.length).toSatisfy(isExpectedRequestCount);
});

test("a 429 on one server pauses the loads of another server that has the same store", async () => {
  const { api, startServer } = await startInvoiceApi((page, response) => {
    if (page > 1) sendJson(response, {}, 429, { "retry-after": "120" });
  });
  const settings = { store: createTempDirectory(), limits: { loadTimeoutMs: 600_000 }, sql: { waitSeconds: 0.01 } };
  const first = await startServer(settings);
  const isPaused = async () => JSON.parse((await first.runSql(COUNT_SQL)).text).retryAfterSeconds === 30;
  await vi.waitUntil(isPaused, { interval: 5, timeout: 20_000 });
  const second = await startServer({ store: settings.store, limits: { loadTimeoutMs: 60_000 } });
  const { error } = await second.runSql(COUNT_SQL, { arguments: { invoices: { status: "open" } } });
  expect(error.data).toMatchObject({ status: 429 });
  // Only the request that verifies the token.
  expect(api.requests.filter(({ query }) => query.has("status"))).toHaveLength(1);
});

test("rejects a load of over half the remaining daily quota at its first page", async () => {
  let remainingCount = 38;
  const { api, startServer } = await startInvoiceApi((_, response) => {
    response.setHeader("x-daylimit-remaining", remainingCount);
  });
  const { runSql, queryRows } = await startServer();
  const { errorCode, text } = await runSql(COUNT_SQL);
  expect(errorCode).toBe("dailyQuotaExceeded");
  expect(text).toMatch(/2000 rows need 20 requests.* 39 that remain.*any of status/);
  expect(api.requests).toHaveLength(1);
  remainingCount = 39;
  expect(await queryRows(COUNT_SQL)).toEqual([[2000]]);
});

test("a limits.loadTimeoutMs that is set ends a load that a 429 would delay", async () => {
  const { startServer } = await startInvoiceApi((page, response) => {
    if (page === 5) sendJson(response, {}, 429, { "retry-after": "120" });
  });
  const { runSql } = await startServer({ limits: { loadTimeoutMs: 60_000 } });
  expect((await runSql(COUNT_SQL)).error.data).toMatchObject({ status: 429, retryAfterSeconds: 120 });
});

test("a query answers loading if the request that verifies its token gets a 429", async () => {
  const { startServer } = await startInvoiceApi((_, response) => sendJson(response, {}, 429, { "retry-after": "55" }));
  const { text } = await (await startServer({ sql: { waitSeconds: 0.01 } })).runSql(COUNT_SQL);
  expect(JSON.parse(text)).toMatchObject({ status: "loading", tables: [{ table: "invoices", rows: 0 }] });
});
