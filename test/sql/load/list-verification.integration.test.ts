import { expect, test } from "vitest";
import { buildQueryParameter } from "../../support/api.ts";
import { buildSequencedRows } from "../../support/pagination/irregular-conventions.ts";
import { startMultiListProxy } from "../../support/pagination/multi-list-proxy.ts";
import {
  buildIntegerParameter,
  sliceByCursor,
  sliceByOffset,
  sliceByPageNumber,
} from "../../support/pagination/page-slices.ts";

const PAGE_SIZE = 20;
const PAGINATION_STYLES = {
  page: [buildQueryParameter("page", { type: "integer", default: 1 }), sliceByPageNumber],
  offset: [buildIntegerParameter("offset"), (request) => sliceByOffset(request, "offset")],
  cursor: [buildQueryParameter("cursor"), (request) => sliceByCursor(request, "cursor")],
};

/** Builds a list that calls `modifyRows(rows, startIndex)` after each response, with the index of its first row. */
function createChangingList({ style, rowCount, hasTotal, hasIds = true }, modifyRows = () => {}) {
  const [parameter, slicePage] = PAGINATION_STYLES[style];
  return {
    rows: buildSequencedRows(rowCount, (n) => (hasIds ? { id: n } : {})),
    parameters: [parameter],
    buildResponse(request) {
      const { items, startIndex, nextCursor } = slicePage({ ...request, maxPageSize: PAGE_SIZE });
      const body = { data: items, next_cursor: nextCursor, totalCount: hasTotal ? request.rows.length : undefined };
      modifyRows(request.rows, startIndex);
      return body;
    },
  };
}

/** Deletes the row at `index` once, after the page that holds it was sent. `insertIndex` keeps the total constant. */
function createDeletion(index, insertIndex) {
  let isDeleted = false;
  return (rows, startIndex) => {
    if (isDeleted || index < startIndex || index >= startIndex + PAGE_SIZE) return;
    isDeleted = true;
    rows.splice(index, 1);
    if (insertIndex) rows.splice(insertIndex, 0, { id: 9000, n: 9000 });
  };
}

test("sql.query reads a list again if a row is deleted after its page was sent", async () => {
  const cases = [
    [{ style: "page", rowCount: 50 }, 0],
    [{ style: "page", rowCount: 50, hasTotal: true }, 0, 49],
    [{ style: "page", rowCount: 50, hasIds: false }, 19],
    [{ style: "page", rowCount: 70 }, 45],
    [{ style: "page", rowCount: 250 }, 125],
    [{ style: "page", rowCount: 250, hasTotal: true }, 125, 249],
    [{ style: "offset", rowCount: 50 }, 0],
    [{ style: "offset", rowCount: 250 }, 125],
    [{ style: "offset", rowCount: 250, hasTotal: true }, 125, 200],
    [{ style: "cursor", rowCount: 50 }, 0],
    [{ style: "cursor", rowCount: 110 }, 85],
    [{ style: "cursor", rowCount: 70, hasIds: false }, 25],
  ];
  const lists = cases.map(([options, ...indexes]) => createChangingList(options, createDeletion(...indexes)));
  const { queryRows, tableNames } = await startMultiListProxy(lists, { upstream: { concurrency: 1 } });
  for (const [index, { rows }] of lists.entries()) {
    const resultRows = await queryRows(`SELECT n FROM ${tableNames[index]}`);
    expect.soft(resultRows.join(), JSON.stringify(cases[index])).toBe(rows.map(({ n }) => n).join());
  }
});

test("sql.query rejects a list that shifts during each attempt, and accepts changes that move no row", async () => {
  let version = 0;
  const touchRows = (rows) => rows.splice(0, rows.length, ...rows.map((row) => ({ ...row, version: version++ })));
  const { runSql, queryRows, tableNames } = await startMultiListProxy([
    createChangingList({ style: "page", rowCount: 50 }, (rows, startIndex) => startIndex === 0 && rows.shift()),
    createChangingList({ style: "page", rowCount: 50 }, touchRows),
    createChangingList({ style: "page", rowCount: 50, hasIds: false }, touchRows),
    { parameters: [], buildResponse: () => buildSequencedRows(7, () => ({ asOf: version++ })) },
  ]);
  expect((await runSql(`SELECT count(*) FROM ${tableNames[0]}`)).errorCode).toBe("incompleteTable");
  const counts = tableNames.slice(1).map((table) => `(SELECT count(*) FROM ${table})`);
  expect(await queryRows(`SELECT ${counts.join()}`)).toEqual([[50, 50, 7]]);
});

test("a row that is updated and sent again is not counted twice", async () => {
  const list = createChangingList({ style: "cursor", rowCount: 50 }, (rows) => {
    if (rows[0].n === 1) rows.push({ ...rows.shift(), isPaid: true });
  });
  const { queryRows, tableNames } = await startMultiListProxy([list]);
  expect(await queryRows(`SELECT count(*), count(DISTINCT id) FROM ${tableNames[0]}`)).toEqual([[50, 50]]);
});

test("the checks of a load cost a bounded number of requests", async () => {
  const cases = [
    [{ style: "page", rowCount: 7, hasTotal: true }, 1],
    [{ style: "page", rowCount: 70, hasTotal: true }, 4 + 3],
    [{ style: "page", rowCount: 990, hasTotal: true }, 50 + 3],
    [{ style: "page", rowCount: 990 }, 51 + 16],
    [{ style: "offset", rowCount: 990, hasTotal: true }, 50 + 3],
    [{ style: "cursor", rowCount: 990 }, 50 + 4],
  ];
  const { queryRows, tableNames, countRequests } = await startMultiListProxy(
    cases.map(([options]) => createChangingList(options)),
  );
  for (const [index, [options, requestCount]] of cases.entries()) {
    expect(await queryRows(`SELECT count(*) FROM ${tableNames[index]}`)).toEqual([[options.rowCount]]);
    expect.soft(countRequests(tableNames[index]), JSON.stringify(options)).toBe(requestCount);
  }
});

test("sql.query rejects a load whose checks would exceed limits.requestsPerCall", async () => {
  const lists = [200, 140].map((rowCount) => createChangingList({ style: "page", rowCount, hasTotal: true }));
  const { runSql, queryRows, tableNames } = await startMultiListProxy(lists, { limits: { requestsPerCall: 10 } });
  const rejection = await runSql(`SELECT count(*) FROM ${tableNames[0]}`);
  expect([rejection.errorCode, rejection.text]).toEqual([
    "incompleteTable",
    expect.stringContaining("requestsPerCall"),
  ]);
  expect(await queryRows(`SELECT count(*) FROM ${tableNames[1]}`)).toEqual([[140]]);
});

/** Builds a list whose cursor is a random token. `getPosition` resolves what `createPosition` stored for it. */
function createTokenList(rows, createPosition, getPosition, modifyRows = () => {}) {
  const positionsByToken = new Map();
  return {
    rows,
    parameters: [buildQueryParameter("cursor")],
    buildResponse({ query }) {
      const startIndex = query.has("cursor") ? getPosition(positionsByToken.get(query.get("cursor"))) : 0;
      const data = rows.slice(startIndex, startIndex + PAGE_SIZE);
      const token = `token${"x".repeat(positionsByToken.size)}`;
      positionsByToken.set(token, createPosition(startIndex + PAGE_SIZE, data));
      const body = { data, next_cursor: startIndex + PAGE_SIZE < rows.length ? token : null };
      modifyRows(rows, startIndex);
      return body;
    },
  };
}

test("sql.query tells opaque offsets from opaque keys, and does not guess about a row on both sides", async () => {
  const buildRows = (rowCount) => buildSequencedRows(rowCount, (n) => ({ id: n }));
  const createOffsetList = (rows, modifyRows) => createTokenList(rows, Number, Number, modifyRows);
  const keysetRows = buildRows(70);
  const duplicateRows = buildRows(30);
  duplicateRows.splice(PAGE_SIZE, 0, duplicateRows[PAGE_SIZE - 1]);
  let isDeleted = false;
  const lists = [
    createOffsetList(buildRows(70), createDeletion(45)),
    createOffsetList(buildRows(300), (rows, startIndex) => {
      if (startIndex === 140 && !isDeleted) isDeleted = rows.shift();
    }),
    createTokenList(
      keysetRows,
      (_, data) => data.at(-1).id,
      (lastId) => keysetRows.findIndex(({ id }) => id > lastId),
      (rows, startIndex) => startIndex > 50 && rows.shift(),
    ),
    createOffsetList(duplicateRows),
  ];
  const { runSql, queryRows, tableNames } = await startMultiListProxy(lists);
  for (const index of [0, 1]) {
    const resultRows = await queryRows(`SELECT n FROM ${tableNames[index]}`);
    expect.soft(resultRows.join()).toBe(lists[index].rows.map(({ n }) => n).join());
  }
  expect(await queryRows(`SELECT count(*) FROM ${tableNames[2]}`)).toEqual([[70]]);
  expect((await runSql(`SELECT count(*) FROM ${tableNames[3]}`)).errorCode).toBe("incompleteTable");
});

test("an endpoint is probed once for each caller, and again when its list grows", async () => {
  const unpaginatedList = { rows: buildSequencedRows(7), parameters: [], buildResponse: ({ rows }) => rows };
  const paginatedList = {
    rows: buildSequencedRows(7),
    parameters: [],
    buildResponse: (request) => sliceByPageNumber({ ...request, maxPageSize: 7 }).items,
  };
  const { call, queryRows, tableNames, countRequests } = await startMultiListProxy([unpaginatedList, paginatedList]);
  const countRows = async (index, token) =>
    (await queryRows(`SELECT count(*) FROM ${tableNames[index]}`, { fresh: true }, { token }))[0][0];

  expect((await call(`${tableNames[0]}.list`)).data.complete).toBe(true);
  expect(countRequests(tableNames[0])).toBe(1);
  expect([await countRows(0, "a"), countRequests(tableNames[0])]).toEqual([7, 3]);
  expect([await countRows(0, "a"), countRequests(tableNames[0])]).toEqual([7, 4]);
  expect([await countRows(0, "b"), countRequests(tableNames[0])]).toEqual([7, 6]);

  expect(await countRows(1, "a")).toBe(7);
  paginatedList.rows = buildSequencedRows(9);
  expect(await countRows(1, "a")).toBe(9);
  expect((await call(`${tableNames[1]}.list`, { _rows: 99 }, { token: "a" })).data.items).toHaveLength(9);
});
