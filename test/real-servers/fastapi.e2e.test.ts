import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { checkSchemaAgainstEngine } from "../support/schema-agreement.ts";
import { addSqlMethods } from "../support/sql.ts";
import { startVitrine } from "../support/vitrine.ts";
import { hasPythonModules, normalizeDecimals, PYTHON_PATH, startServerProcess } from "./server-process.ts";

/** The default token of the test client. */
const TOKEN = "test-token";

describe.runIf(hasPythonModules("fastapi", "uvicorn"))("FastAPI", () => {
  let server;

  beforeAll(async () => {
    server = await startServerProcess(({ port }) => ({
      program: PYTHON_PATH,
      args: ["-m", "uvicorn", "expenses:app", "--host", "127.0.0.1", "--port", port],
      env: { PYTHONPATH: join(import.meta.dirname, "fastapi"), API_TOKEN: TOKEN },
    }));
  });
  afterAll(() => server?.stop());

  async function startFastApiProxy() {
    const settings = { spec: `${server.url}/openapi.json`, upstream: { url: server.url }, timeZone: "Europe/Berlin" };
    return addSqlMethods(await startVitrine(settings));
  }

  async function fetchMonthlyTotals(queryString) {
    const headers = { authorization: `Bearer ${TOKEN}` };
    const totals = await (await fetch(`${server.url}/monthly-totals?${queryString}`, { headers })).json();
    expect(totals.length).toBeGreaterThan(0);
    return normalizeDecimals(totals.map(Object.values));
  }

  test("month-end totals include the rows that default filters hide, in the company's time zone", async () => {
    const { queryRows } = await startFastApiProxy();
    for (const [queryString, clauses] of [
      ["", ""],
      ["status=reimbursed", "WHERE status = 'reimbursed'"],
      ["vendor_archived=true", "JOIN vendors v ON v.id = e.vendor_id WHERE v.archived"],
    ]) {
      const rows = await queryRows(`SELECT strftime(booked_at, '%Y-%m'), amount.currency, sum(amount.value), count(*)
        FROM expenses e ${clauses} GROUP BY ALL ORDER BY ALL`);
      expect(normalizeDecimals(rows), queryString).toEqual(await fetchMonthlyTotals(queryString));
    }
    expect(await queryRows("SELECT count(*), count(*) FILTER (archived) FROM vendors")).toEqual([[130, 26]]);
  });

  test("rejects a sum over a nested currency, and a text month that is compared with a date", async () => {
    const { runSql } = await startFastApiProxy();
    for (const [sql, expectedName] of [
      ["SELECT sum(amount.value) FROM expenses", "mixedCurrencies"],
      ["SELECT count(*) FROM monthlyTotals WHERE month >= '2026-02-01'", "2026-02"],
    ])
      expect(await runSql(sql), sql).toMatchObject({ failed: true, text: expect.stringContaining(expectedName) });
  });

  test("sql.schema agrees with the engine", async () => {
    const { disagreements, tableNames, joins } = await checkSchemaAgainstEngine((await startFastApiProxy()).call);
    expect(disagreements).toEqual([]);
    expect(tableNames).toEqual(["vendors", "expenses", "monthlyTotals"]);
    expect(joins).toEqual(["expenses.vendor_id = vendors.id"]);
  });
});
