import { expect, test } from "vitest";
import { INCOMPLETE_LIST_MESSAGES } from "../../../src/proxy/pagination/state.ts";
import { buildQueryParameter, buildSpec, sendJson } from "../../support/api.ts";
import { buildRows, startPaginatedProxy } from "../../support/pagination/list-client.ts";
import { buildIntegerParameter, sliceByCursor, sliceByPageNumber } from "../../support/pagination/page-slices.ts";
import { startProxy } from "../../support/vitrine.ts";

const ROWS = buildRows(17);
const PAGE_PARAMETERS = [buildQueryParameter("page", { type: "integer", default: 1 })];

async function fetchList(parameters, buildResponse) {
  const { call } = await startPaginatedProxy({ parameters, buildResponse }, { rows: ROWS, maxPageSize: 7 });
  return (await call("things.list", { _rows: 999 })).data;
}

test("reports a list as incomplete after many empty pages with new cursors", async () => {
  const list = await fetchList([buildQueryParameter("continuationToken")], ({ query }) => {
    const pageIndex = Number(query.get("continuationToken")?.slice(1) ?? 0);
    return {
      body: { data: pageIndex % 20 === 0 ? buildRows(3, pageIndex + 1) : [], continuationToken: `c${pageIndex + 1}` },
    };
  });
  expect(list).toMatchObject({ complete: false, items: buildRows(3), note: INCOMPLETE_LIST_MESSAGES.emptyPages });
});

test.each([1, 2])("continues after the empty page %i if the page count is higher", async (emptyPageNumber) => {
  const list = await fetchList(PAGE_PARAMETERS, (request) => {
    const { items, page, pageCount } = sliceByPageNumber(request);
    return { body: { data: page === emptyPageNumber ? [] : items, total_pages: pageCount } };
  });
  expect(list).toMatchObject({ complete: true, items: ROWS.toSpliced((emptyPageNumber - 1) * 7, 7) });
});

test.each([{ isFinal: true }, { done: true }, { truncated: false }])(
  "continues despite the ambiguous flag %j",
  async (flag) => {
    const buildCursorResponse = (request) => {
      const { items, nextCursor } = sliceByCursor(request, "cursor");
      return { body: { ...flag, data: items, next_cursor: nextCursor } };
    };
    const buildPageResponse = (request) => ({ body: { ...flag, data: sliceByPageNumber(request).items } });
    expect(await fetchList([buildQueryParameter("cursor")], buildCursorResponse)).toMatchObject({
      complete: true,
      items: ROWS,
    });
    expect(await fetchList(PAGE_PARAMETERS, buildPageResponse)).toMatchObject({ complete: true, items: ROWS });
  },
);

test.each([
  { meta: { partial: true } },
  { meta: { errors: ["Ledger B is down"] } },
  { isPartial: true },
  { incomplete: true },
])("reports a list with %j as incomplete", async (errorFields) => {
  const list = await fetchList([], () => ({ body: { ...errorFields, data: ROWS, has_more: false } }));
  expect(list).toMatchObject({ complete: false, note: INCOMPLETE_LIST_MESSAGES.reportedError });
});

test("does not treat echoed filters as a reported error", async () => {
  const body = { filters: { partial: true }, meta: { status: "failed" }, data: ROWS, has_more: false };
  expect((await fetchList([], () => ({ body }))).complete).toBe(true);
});

test("returns an error that an empty page reports", async () => {
  const list = await fetchList(PAGE_PARAMETERS, (request) => {
    const { items, page } = sliceByPageNumber(request);
    return { body: page === 1 ? { data: items } : { data: [], errors: ["Ledger B is down"] } };
  });
  expect(list).toMatchObject({ complete: false, meta: { errors: ["Ledger B is down"] } });
});

test("does not treat an empty 202 response as an empty list", async () => {
  const spec = buildSpec({ "/things": { schema: { type: "array", items: {} } } });
  const { call } = await startProxy(spec, (_, response) => sendJson(response, [], 202));
  expect((await call("things.list")).data).toMatchObject({ complete: false, note: expect.stringContaining("202") });
  expect(await call("sql.query", { sql: "select count(*) from things" })).toMatchObject({
    errorCode: "incompleteTable",
    text: expect.stringContaining("202"),
  });
});

test("reports the first and the last page of a list that is paginated by a header as incomplete", async () => {
  const parameters = [{ ...buildIntegerParameter("X-Page"), in: "header" }];
  const { call } = await startProxy(buildSpec({ "/things": { parameters } }), ({ headers }) => {
    const page = Number(headers["x-page"] ?? 1);
    return { data: ROWS.slice((page - 1) * 7, page * 7), ...(page === 3 && { has_more: false }) };
  });
  expect((await call("things.list")).data).toMatchObject({ complete: false, note: expect.any(String) });
  expect((await call("things.list", { "X-Page": 3 })).data).toMatchObject({ complete: false, items: ROWS.slice(14) });
});

test("reports a list that is paginated by its path as incomplete, unless paging is none", async () => {
  const parameters = [{ ...buildIntegerParameter("page"), in: "path", required: true }];
  const spec = buildSpec({ "/things/page/{page}": { parameters, schema: { type: "array", items: {} } } });
  const { call, listTools } = await startProxy(spec, () => ROWS.slice(7, 14));
  const [{ name }] = await listTools();
  expect((await call(name, { page: 2 })).data).toMatchObject({ complete: false, note: expect.any(String) });
  const unpaginatedProxy = await startProxy(spec, () => ROWS, { namespaces: { [name]: { paging: "none" } } });
  expect((await unpaginatedProxy.call(name, { page: 2 })).data.complete).toBe(true);
});

test("concatenates the metadata arrays of all pages, and omits a repeated array", async () => {
  const list = await fetchList(PAGE_PARAMETERS, (request) => {
    const { items, page, hasMore } = sliceByPageNumber(request);
    return { body: { data: items, has_more: hasMore, deletedIds: page === 1 ? [123] : [23] } };
  });
  expect(list.meta).toEqual({ deletedIds: [123, 23] });
});
