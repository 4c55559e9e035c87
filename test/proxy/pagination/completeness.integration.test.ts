import { expect, test } from "vitest";
import { buildQueryParameter } from "../../support/api.ts";
import { buildRows, fetchAllPages, startPaginatedProxy } from "../../support/pagination/list-client.ts";
import {
  buildIntegerParameter,
  clampPageSize,
  createCursorConvention,
  createOffsetConvention,
  createPageConvention,
  sliceByPageNumber,
} from "../../support/pagination/page-slices.ts";

async function fetchList(convention, dataset, args = {}) {
  const { call, api } = await startPaginatedProxy(convention, dataset);
  return { ...(await call("things.list", { _rows: 999, ...args })).data, requests: api.requests };
}

const createStaticConvention = (body, parameters = []) => ({ parameters, buildResponse: () => ({ body }) });

test.each([
  { matches: 25 },
  { summary: { total_count: 25 } },
  { total_things: 25 },
  { finished: false },
  { last: "2026-03-31", hasAdditional: true },
])("reports a list with %j as incomplete", async (metadata) => {
  expect(await fetchList(createStaticConvention({ things: buildRows(7), ...metadata }))).toMatchObject({
    complete: false,
    note: expect.any(String),
  });
});

test.each([{ year: 2026 }, { totalAmount: 4000 }, { account: 4711 }, { currency: "EUR", total: 1250 }])(
  "reports a list with %j as complete after one request",
  async (metadata) => {
    const { requests, ...list } = await fetchList(createStaticConvention({ things: buildRows(7), ...metadata }));
    expect(list).toMatchObject({ total: null, complete: true, meta: metadata });
    expect(requests).toHaveLength(1);
  },
);

test.each([
  ["a date in the field first", ({ items }) => ({ items, first: "2026-01-01" }), 1],
  ["a zero-based lastPage", ({ items, page, pageCount }) => ({ items, page, lastPage: pageCount - 1 }), 0],
])("%s does not end the list", async (_, buildBody, firstPage) => {
  const rows = buildRows(20);
  expect(
    await fetchList(createPageConvention("page", "", buildBody, firstPage), { rows, maxPageSize: 7 }),
  ).toMatchObject({
    complete: true,
    items: rows,
  });
});

test("returns the last row when the caller sends a one-based start index", async () => {
  const rows = buildRows(11);
  const convention = createOffsetConvention("startIndex", "", ({ items }) => ({ items, totalResults: 11 }), 1);
  expect(await fetchList(convention, { rows, maxPageSize: 5 }, { startIndex: 1 })).toMatchObject({
    complete: true,
    items: rows,
  });
});

test("reports a single repeated page as complete only if the API supports the page number", async () => {
  const parameters = [buildIntegerParameter("page"), buildIntegerParameter("limit")];
  const rows = buildRows(7);
  const repeatLastPage = (request) => {
    const { items, pageCount, pageSize } = sliceByPageNumber(request, "page", "limit");
    return { body: items.length > 0 ? items : rows.slice((pageCount - 1) * pageSize) };
  };
  const ignorePageNumber = ({ query }) => ({ body: rows.slice(0, clampPageSize(query.get("limit"), 7)) });
  expect(await fetchList({ parameters, buildResponse: repeatLastPage }, { rows, maxPageSize: 10 })).toMatchObject({
    complete: true,
  });
  expect(await fetchList({ parameters, buildResponse: ignorePageNumber })).toMatchObject({ complete: false });
});

test.each(["after", "offset", "cursor"])("reports one page as complete if %s accepts only cursors", async (name) => {
  const buildResponse = ({ query }) =>
    query.has(name) ? { status: 400, body: {} } : { body: { results: buildRows(10) } };
  expect(await fetchList({ parameters: [buildQueryParameter(name)], buildResponse })).toMatchObject({ complete: true });
});

test("sends the last row's id in a cursor parameter", async () => {
  const rows = buildRows(25);
  const buildResponse = ({ query }) => ({
    body: rows.slice(rows.findIndex(({ id }) => id === query.get("cursor")) + 1).slice(0, 10),
  });
  const { call } = await startPaginatedProxy({ parameters: [buildQueryParameter("cursor")], buildResponse });
  const { items, lastResult } = await fetchAllPages(call);
  expect(items).toEqual(rows);
  expect(lastResult.note).toBeUndefined();
});

test("requests the maximum page size if there is no way to request a second page", async () => {
  const convention = {
    parameters: [buildQueryParameter("limit", { type: "integer", default: 5, maximum: 60 })],
    buildResponse: (request) => ({ body: request.rows.slice(0, Number(request.query.get("limit") ?? 5)) }),
  };
  expect(await fetchList(convention, { rows: buildRows(42) })).toMatchObject({ complete: true, items: buildRows(42) });
  expect(await fetchList(convention, { rows: buildRows(3) }, { _rows: null })).toMatchObject({ complete: true });
  expect(await fetchList(convention, { rows: buildRows(61) })).toMatchObject({
    complete: false,
    note: expect.any(String),
  });
});

test("finds paginated rows inside an object with an unknown name", async () => {
  const rows = buildRows(12);
  const convention = createCursorConvention("cursor", "", ({ items, nextCursor }) => ({
    auszug: { posten: items, next_cursor: nextCursor },
  }));
  expect(await fetchList(convention, { rows, maxPageSize: 5 })).toMatchObject({ complete: true, items: rows });
});

test("does not select a warnings array instead of a row array with an unknown name", async () => {
  const rows = buildRows(12);
  const convention = createPageConvention("page", "", ({ items }) => ({ syncWarnings: ["Slow"], posten: items }));
  expect(await fetchList(convention, { rows, maxPageSize: 5 })).toMatchObject({
    items: rows,
    meta: { syncWarnings: ["Slow"] },
  });
});
