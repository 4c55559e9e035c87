import { expect, test } from "vitest";
import { buildQueryParameter, sendJson } from "../../../support/api.ts";
import { buildInvoices, INVOICE_COUNT, startBillingProxy } from "../../../support/billing-api.ts";
import {
  buildArraySchema,
  buildNumberedRows,
  buildObjectSchema,
  INTEGER_SCHEMA,
  startSqlProxy,
  startSqlProxyWithLists,
} from "../../../support/sql.ts";

const getPaths = ({ urls }) => urls.map((url) => url.replace(/\?.*/, ""));

test("LIMIT stops paging, and its rows never replace the table", async () => {
  const { runCounted } = await startBillingProxy();
  const result = await runCounted("SELECT id FROM invoices LIMIT 2 OFFSET 3");
  expect(result).toMatchObject({ rows: [[4], [5]], sources: [{ rows: 20, partial: true, requests: 1 }] });
  expect(result.urls).toHaveLength(1);
  const filteredResult = await runCounted("SELECT id FROM invoices WHERE status = 'void' AND id % 2 = 0 LIMIT 2", {});
  expect(filteredResult).toMatchObject({ rows: [[2], [8]], urls: [expect.stringContaining("status=void")] });
  const sparseResult = await runCounted("SELECT id FROM invoices WHERE id % 10 = 0 LIMIT 3", {});
  expect(sparseResult).toMatchObject({ rows: [[10], [20], [30]], sources: [{ rows: 60, partial: true }] });
  expect((await runCounted("SELECT count(*) FROM invoices LIMIT 1", {})).rows).toEqual([[INVOICE_COUNT]]);
});

test("reads the entire list if the first rows leave a column's type open", async () => {
  const { runCounted, state } = await startBillingProxy();
  state.rows = buildInvoices().map((row) => ({
    ...row,
    discount: row.id > 100 ? 0.5 : null,
    due_date: row.id > 100 ? "25/04/2026" : "03/04/2026",
  }));
  expect((await runCounted("SELECT discount FROM invoices LIMIT 1")).columns[0].type).toBe("DECIMAL(24,4)");
  expect((await runCounted("SELECT due_date FROM invoices LIMIT 1")).rows).toEqual([["2026-04-03"]]);
  const filteredSql = "SELECT due_date FROM invoices WHERE issued_on < '2025-12-16' AND id = 1";
  expect((await runCounted(filteredSql)).rows).toEqual([["2026-04-03"]]);
});

test("LIMIT on a large cached table sends only its first rows to the worker", async () => {
  const rows = buildNumberedRows(5100);
  const { runSql } = await startSqlProxyWithLists({ things: { fields: { id: INTEGER_SCHEMA }, rows } });
  const countSql = "SELECT count(*) FROM things";
  await runSql(countSql);
  expect((await runSql("FROM things LIMIT 2 OFFSET 1200")).data).toMatchObject({
    rows: [[1201], [1202]],
    sources: [{ rows: 1202, partial: true, requests: 0 }],
  });
  expect((await runSql("FROM things WHERE id > 5098 LIMIT 1")).data.rows).toEqual([[5099]]);
  expect((await runSql(countSql)).data).toMatchObject({ rows: [[5100]], sources: [{ requests: 0 }] });
});

test("a key lookup uses the get tool only where it returns what the list would", async () => {
  const { runCounted, state } = await startBillingProxy();
  const firstPageResult = await runCounted("SELECT id FROM invoices WHERE id = 7");
  expect([firstPageResult.rows, firstPageResult.urls.length]).toEqual([[[7]], 2]);

  const result = await runCounted("FROM invoices WHERE id IN (999, 77, 3, 50)");
  expect(result.rows.map(([id]) => id)).toEqual([3, 50, 77]);
  expect(result.columns.map(({ name }) => name)).toEqual(Object.keys(state.rows[0]));
  expect(getPaths(result).sort()).toEqual(["", "/1", "/50", "/77", "/999"].map((suffix) => `/invoices${suffix}`));

  const { getRecord } = state;
  state.getRecord = (id) => getRecord(id) ?? { ...getRecord(1), id, status: "deleted" };
  expect((await runCounted("SELECT id FROM invoices WHERE id = 500")).rows).toEqual([]);
  state.getRecord = (id) => ({ ...getRecord(id), total: id * 250 });
  expect((await runCounted("SELECT total FROM invoices WHERE id = 100")).rows).toEqual([["250.0000"]]);
  // No field shows that the list omits every tenth record.
  state.getRecord = (id) => buildInvoices()[id - 1];
  state.rows = state.rows.filter(({ id }) => id % 10 !== 0);
  expect((await runCounted("SELECT id FROM invoices WHERE id = 90")).rows).toEqual([]);
  state.rows = buildInvoices();
  const filterArgs = { arguments: { invoices: { total__gte: "100" } } };
  expect((await runCounted("SELECT id FROM invoices WHERE id = 30", filterArgs)).rows).toEqual([]);
});

test("a key lookup reads the list if the caller may not use the get tool", async () => {
  const { runCounted } = await startBillingProxy({ agents: { bot: { tools: ["invoices.list", "sql.*"] } } });
  const result = await runCounted("SELECT id FROM invoices WHERE id = 77", {}, { headers: { "x-agent-id": "bot" } });
  expect([result.rows, new Set(getPaths(result))]).toEqual([[[77]], new Set(["/invoices"])]);
});

test("reads a sub-collection only for the parents that the query keeps", async () => {
  const { runCounted } = await startBillingProxy();
  const countNoteRequests = (result) => getPaths(result).filter((path) => path.endsWith("/notes")).length;
  const join = "SELECT count(n.id) FROM invoices i JOIN invoices_notes n ON n._parent = i.id";
  const joinResult = await runCounted(`${join} WHERE i.status = 'void' AND i.id <= 11`);
  expect([joinResult.rows, countNoteRequests(joinResult)]).toEqual([[[8]], 4]);
  const parentResult = await runCounted("SELECT id FROM invoices_notes WHERE _parent = 77");
  expect([parentResult.rows, parentResult.urls.length]).toEqual([[[771], [772]], 4]);
  const limitResult = await runCounted("SELECT id FROM invoices_notes LIMIT 2");
  expect([limitResult.rows, countNoteRequests(limitResult)]).toEqual([[[11], [21]], 20]);
  // The notes of other invoices match here, so all are needed. The earlier subsets are not reused.
  const otherJoin = "SELECT count(*) FROM invoices i JOIN invoices_notes n ON n._parent > i.id WHERE i.id = 1";
  expect((await runCounted(otherJoin, {})).rows).toEqual([[INVOICE_COUNT - 1]]);
});

test("pushes down date functions, and answers a narrower range from the stored table", async () => {
  const { runCounted } = await startBillingProxy();
  const count = (where) => runCounted(`SELECT count(*) FROM invoices WHERE ${where}`, {});
  expect((await count("year(issued_on) = 2026 AND status IN ('open', 'paid')")).sources[0].arguments).toEqual({
    issued_on_after: "2025-12-31",
    issued_on_before: "2027-01-02",
    status__in: "open,paid",
  });
  const januaryCount = buildInvoices().filter(
    (row) => row.status === "paid" && row.issued_on.startsWith("2026-01"),
  ).length;
  const january = "date_trunc('month', issued_on) = '2026-01-01'";
  expect(await count(`${january} AND status = 'paid'`)).toMatchObject({ rows: [[januaryCount]], urls: [] });
  expect((await count(january)).urls).not.toEqual([]);
});

test.each([
  ["honours any size", (size) => size, 1000, 4],
  ["caps the size silently", (size) => Math.min(size, 300), 300, 12],
  ["rejects a size above 500", (size) => (size > 500 ? undefined : size), 500, 8],
  ["ignores a larger size", () => 100, 100, 16],
])(
  "the page size grows only as far as an API that %s allows",
  async (_name, getSize, expectedSize, maxRequestCount) => {
    const rows = buildNumberedRows(1210);
    const { queryRows, api } = await startSqlProxy(
      {
        "/things": {
          parameters: [
            buildQueryParameter("page", { type: "integer", default: 1 }),
            buildQueryParameter("per_page", "integer"),
          ],
          schema: buildObjectSchema({
            total: INTEGER_SCHEMA,
            data: buildArraySchema(buildObjectSchema({ id: INTEGER_SCHEMA })),
          }),
        },
      },
      ({ query }, response) => {
        const requestedSize = Number(query.get("per_page"));
        const size = getSize(requestedSize);
        if (!size) return sendJson(response, { error: "per_page is too large" }, 400);
        // The offset follows from the requested size, so a client that exceeds the cap skips rows.
        const offset = (Number(query.get("page") ?? 1) - 1) * requestedSize;
        return { total: rows.length, data: rows.slice(offset, offset + size) };
      },
    );
    expect(await queryRows("SELECT count(DISTINCT id) FROM things")).toEqual([[rows.length]]);
    expect(Number(api.requests.at(-1).query.get("per_page"))).toBe(expectedSize);
    expect(api.requests.length).toBeLessThanOrEqual(maxRequestCount + 1);
  },
);
