import { expect, test } from "vitest";
import { buildQueryParameter } from "../../support/api.ts";
import { buildSequencedRows } from "../../support/pagination/irregular-conventions.ts";
import { startMultiListProxy } from "../../support/pagination/multi-list-proxy.ts";
import { buildIntegerParameter, sliceByPageNumber } from "../../support/pagination/page-slices.ts";
import { startSqlProxy } from "../../support/sql.ts";

const createSizeLimitedList = (rowCount, defaultSize, parameters) => ({
  rows: buildSequencedRows(rowCount),
  parameters,
  buildResponse: ({ rows, query }) => rows.slice(0, Number(query.get("limit") ?? defaultSize)),
});

/** Rejects `$skip`, and sends next links only without `$top`, as Dataverse does. */
function buildSkipTokenResponse({ rows, query }) {
  if (query.has("$skip")) return { status: 400, body: { error: "Skip Clause is not supported" } };
  if (query.has("$top")) return { value: rows.slice(0, Number(query.get("$top"))) };
  const startIndex = Number(query.get("$skiptoken")?.slice(1) ?? 0);
  const nextLink = startIndex + 700 < rows.length ? `?$skiptoken=c${startIndex + 700}` : undefined;
  return { value: rows.slice(startIndex, startIndex + 700), "@odata.nextLink": nextLink };
}

/** Deletes a row of the second page after sending that page. The cursor is an offset in base64. */
function buildShiftingCursorResponse({ rows, query }) {
  const offset = Number(atob(query.get("cursor") ?? "").slice("offset:".length));
  const data = rows.slice(offset, offset + 20);
  const body = { data, next_cursor: offset + 20 < rows.length ? btoa(`offset:${offset + 20}`) : null };
  if (offset === 20 && rows.length === 70) rows.splice(25, 1);
  return body;
}

test("sql.query reads all rows where the first responses suggest a wrong end of the list", async () => {
  const lists = [
    createSizeLimitedList(37, 100, [buildIntegerParameter("limit")]),
    createSizeLimitedList(137, 7, [buildIntegerParameter("limit")]),
    {
      rows: buildSequencedRows(1203),
      parameters: [buildIntegerParameter("$top"), buildIntegerParameter("$skip")],
      buildResponse: buildSkipTokenResponse,
    },
    {
      rows: buildSequencedRows(230),
      parameters: [buildIntegerParameter("page")],
      buildResponse: (request) => ({ total: 200, data: sliceByPageNumber({ ...request, maxPageSize: 100 }).items }),
    },
    {
      rows: buildSequencedRows(70),
      parameters: [buildQueryParameter("cursor")],
      buildResponse: buildShiftingCursorResponse,
    },
  ];
  const { queryRows, tableNames } = await startMultiListProxy(lists);
  for (const [index, { rows }] of lists.entries()) {
    const resultRows = await queryRows(`SELECT count(*), sum(n)::INTEGER FROM ${tableNames[index]}`);
    expect.soft(resultRows, `list ${index}`).toEqual([[rows.length, rows.reduce((sum, { n }) => sum + n, 0)]]);
  }
  expect(await queryRows(`SELECT count(*) FROM ${tableNames[1]}`, { fresh: true })).toEqual([[137]]);
});

test("sql.query rejects a list that an undeclared limit truncates, and a map with a total among its entries", async () => {
  const { runSql, tableNames } = await startMultiListProxy([
    createSizeLimitedList(45, 15, []),
    { parameters: [], buildResponse: () => ({ data: { "2026-01": { n: 1 }, "2026-02": { n: 2 }, total: { n: 3 } } }) },
  ]);
  expect((await runSql(`SELECT sum(n) FROM ${tableNames[0]}`)).errorCode).toBe("incompleteTable");
  expect((await runSql(`SELECT sum(n) FROM ${tableNames[1]}`)).errorCode).toBe("tableFetchFailed");
});

test("sql.query reads a map with push ids, a spreadsheet range, and a lone item that resembles a map", async () => {
  const side = (amount) => ({ account: "a", amount });
  const responses = [
    { "-NqA3xk_9fLm2ZtB7cQe": { n: 1 }, "-NqA3xlPaaLm2Zt-7cQf": { n: 2, note: "x" } },
    {
      range: "Sheet1!A1:B3",
      majorDimension: "ROWS",
      values: [
        ["name", "n"],
        ["a", "1"],
        ["b", "2"],
      ],
    },
    [
      { id: 1, entries: { debit: side(1), credit: side(1) }, legs: { soll: side(1), haben: side(1) } },
      { id: 2, entries: { debit: side(2), credit: side(2) }, legs: [{ soll: side(2), haben: side(2) }] },
    ],
  ];
  const { queryRows, tableNames } = await startMultiListProxy(
    responses.map((response) => ({ parameters: [], buildResponse: () => response })),
  );
  const [map, sheet, journal] = tableNames;
  for (const query of [
    `sum(n)::INT FROM ${map}`,
    `sum(n)::INT FROM ${sheet}`,
    `sum(debit.amount)::INT FROM ${journal}_entries`,
    `sum(soll.amount)::INT FROM ${journal}_legs`,
  ])
    expect.soft(await queryRows(`SELECT count(*), ${query}`), query).toEqual([[2, 3]]);
});

test("sql.query finds a partial embedded list whose signal is only in a later chunk", async () => {
  const lines = [{ amount: 1 }];
  const note = "x".repeat(600_000);
  const { runSql, tableNames } = await startMultiListProxy([
    {
      rows: [
        { id: 1, note, lines },
        { id: 2, note, lines },
        { id: 3, lines, lines_complete: false },
      ],
      parameters: [buildIntegerParameter("page")],
      buildResponse: (request) => ({ totalCount: 3, data: sliceByPageNumber({ ...request, maxPageSize: 1 }).items }),
    },
  ]);
  expect((await runSql(`SELECT count(*) FROM ${tableNames[0]}_lines`)).text).toContain("lines_complete is false");
});

test("a sub-collection of exactly 10 rows is complete only if that of another parent is longer", async () => {
  const parameters = [{ name: "id", in: "path", required: true, schema: { type: "integer" } }];
  const { runSql, queryRows } = await startSqlProxy(
    { "/orders": {}, "/orders/{id}/lines": { parameters }, "/orders/{id}/notes": { parameters } },
    ({ path }) => {
      const [, , id, name] = path.split("/");
      if (!name) return buildSequencedRows(2);
      return buildSequencedRows(name === "lines" && id === "2" ? 13 : 10);
    },
    { upstream: { concurrency: 1 } },
  );
  expect(await queryRows("SELECT count(*) FROM orders_lines")).toEqual([[23]]);
  expect((await runSql("SELECT count(*) FROM orders_notes")).errorCode).toBe("incompleteTable");
});
