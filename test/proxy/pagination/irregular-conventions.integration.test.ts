import { expect, test } from "vitest";
import { buildQueryParameter } from "../../support/api.ts";
import {
  buildSequencedRows,
  DOCUMENTED_API_LISTS,
  MISLEADING_TOTAL_LISTS,
  SHARED_KEY_LISTS,
  TIME_BOUND_LISTS,
  UNDECLARED_PAGINATION_LISTS,
  UNUSUAL_POINTER_LISTS,
} from "../../support/pagination/irregular-conventions.ts";
import { startMultiListProxy } from "../../support/pagination/multi-list-proxy.ts";
import { buildIntegerParameter } from "../../support/pagination/page-slices.ts";

const SETTINGS = { limits: { resultChars: 500_000 } };
const READABLE_LISTS = {
  ...MISLEADING_TOTAL_LISTS,
  ...UNDECLARED_PAGINATION_LISTS,
  ...SHARED_KEY_LISTS,
  ...UNUSUAL_POINTER_LISTS,
  ...TIME_BOUND_LISTS,
  ...DOCUMENTED_API_LISTS,
};

/** Follows `next` to the end. Returns the `n` of all rows, joined, and the last result. */
async function readList(call, toolName, args, rowLimit) {
  const numbers = [];
  let result;
  do {
    const response = await call(toolName, { ...(result ? { _cursor: result.next } : args), _rows: rowLimit });
    if (response.failed) return { note: response.text };
    result = response.data;
    numbers.push(...result.items.map(({ n }) => n));
  } while (result.next && numbers.length < 10_000);
  return { numbers: numbers.join(), note: result.note, complete: result.complete };
}

test("a list tool returns each row once, in one call and page by page", async () => {
  const { call, tableNames } = await startMultiListProxy(Object.values(READABLE_LISTS), SETTINGS);
  for (const [index, [name, { rows, args }]] of Object.entries(READABLE_LISTS).entries()) {
    const numbers = rows.map(({ n }) => n).join();
    for (const rowLimit of rows.length > 500 ? [10_000] : [10_000, undefined, 35]) {
      const result = await readList(call, `${tableNames[index]}.list`, args, rowLimit);
      expect
        .soft({ note: result.note, hasAllRows: result.numbers === numbers }, `${name}, _rows: ${rowLimit}`)
        .toEqual({ hasAllRows: true });
      if (rowLimit === 10_000) expect.soft(result.complete, name).toBe(true);
    }
  }
});

test("sql.query reads each row once", async () => {
  const { runSql, tableNames } = await startMultiListProxy(Object.values(READABLE_LISTS));
  for (const [index, [name, { rows, args }]] of Object.entries(READABLE_LISTS).entries()) {
    const table = tableNames[index];
    const response = await runSql(
      `SELECT count(*), count(DISTINCT n) FROM ${table}`,
      args && { arguments: { [table]: args } },
    );
    expect.soft(response.failed ? response.text : response.data.rows, name).toEqual([[rows.length, rows.length]]);
  }
});

const createStaticList = (body, parameters = []) => ({ parameters, buildResponse: () => body });

const UNREADABLE_LISTS = {
  "QuickBooks, which ignores pagination parameters": createStaticList({
    QueryResponse: { Invoice: buildSequencedRows(100), startPosition: 1, maxResults: 100, totalCount: 100 },
  }),
  "a total with relation gte": createStaticList({
    total: { value: 1000, relation: "gte" },
    hits: buildSequencedRows(1000),
  }),
  "a capped total": createStaticList({ total: 77, total_is_capped: true, data: buildSequencedRows(77) }),
  "a total of 77+": createStaticList({ total: "77+", data: buildSequencedRows(77) }),
  "a total with relation gte, and no rows beyond it": {
    parameters: [buildIntegerParameter("offset")],
    buildResponse: ({ query }) => ({
      total: { value: 100, relation: "gte" },
      hits: buildSequencedRows(100).slice(Number(query.get("offset"))),
    }),
  },
  "Salesforce, whose next link has another path": createStaticList({
    totalSize: 3214,
    done: false,
    nextRecordsUrl: "/services/data/v60.0/query/01gD0000002HU6KIAW-2000",
    records: buildSequencedRows(200),
  }),
  "more rows with one time than a page holds": {
    parameters: [buildQueryParameter("before"), buildIntegerParameter("limit")],
    buildResponse: ({ query }) =>
      buildSequencedRows(90, (n) => ({ id: n, date: n < 10 ? "2026-03-03" : n < 80 ? "2026-03-02" : "2026-03-01" }))
        .filter(({ date }) => date < (query.get("before") ?? "9"))
        .slice(0, 50),
  },
  "the latest rows in ascending order": {
    parameters: [buildQueryParameter("since"), buildIntegerParameter("limit")],
    buildResponse: ({ query }) =>
      buildSequencedRows(90, (n) => ({ id: n, time: 1_800_000_000 + n }))
        .filter(({ time }) => time > Number(query.get("since")))
        .slice(-50),
  },
  "a time filter on another field than the sort order": {
    parameters: [buildQueryParameter("before"), buildIntegerParameter("limit")],
    buildResponse: ({ query }) =>
      buildSequencedRows(90, (n) => ({ id: n, time: 1_800_000_000 - n }))
        .filter(({ time }) => time + 10 < Number(query.get("before") ?? 2e9))
        .slice(0, 50),
  },
};

test("No silent part: a list that cannot be read to its end is not complete", async () => {
  const { call, runSql, tableNames } = await startMultiListProxy(Object.values(UNREADABLE_LISTS), SETTINGS);
  for (const [index, name] of Object.keys(UNREADABLE_LISTS).entries()) {
    const { complete, note } = (await call(`${tableNames[index]}.list`, { _rows: 10_000 })).data;
    expect.soft({ complete, note }, name).toEqual({ complete: false, note: expect.any(String) });
    expect.soft((await runSql(`SELECT count(*) FROM ${tableNames[index]}`)).errorCode, name).toBe("incompleteTable");
  }
});
