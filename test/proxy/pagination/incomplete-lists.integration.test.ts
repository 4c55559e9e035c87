import { describe, expect, test } from "vitest";
import { INCOMPLETE_LIST_MESSAGES } from "../../../src/proxy/pagination/state.ts";
import { buildQueryParameter, buildSpec, sendJson } from "../../support/api.ts";
import { COMMON_CONVENTIONS } from "../../support/pagination/conventions.ts";
import { buildRows, fetchAllPages, startPaginatedProxy } from "../../support/pagination/list-client.ts";
import { startProxy } from "../../support/vitrine.ts";

const PAGE_PARAMETERS = [buildQueryParameter("page", { type: "integer", default: 1 })];
const slicePage = (rows, page, pageSize) => rows.slice((page - 1) * pageSize, page * pageSize);
const getPageNumber = (query) => Number(query.get("page") ?? 1);
const getIds = (rows) => rows.map(({ id }) => id);

/** Asserts that no row is repeated, and that either all `rows` are returned or a note marks the list as incomplete. */
function expectAllRowsOrNote({ items, results, lastResult }, rows) {
  expect(new Set(getIds(items)).size).toBe(items.length);
  if (lastResult.note === undefined) return expect(items).toEqual(rows);
  for (const { complete } of results) expect(complete).toBe(false);
}

describe.each([
  ["in one call", () => 10_000],
  ["page by page", () => undefined],
  ["four rows at a time", () => 4],
])("%s", (_, getRowLimit) => {
  async function paginateList(parameters, buildResponse, dataset) {
    const { call, api } = await startPaginatedProxy({ parameters, buildResponse }, dataset);
    return { ...(await fetchAllPages(call, {}, getRowLimit)), api };
  }

  test("No silent part: an API that ignores the page number", async () => {
    const rows = buildRows(25);
    const { items, lastResult } = await paginateList(PAGE_PARAMETERS, () => ({ body: rows.slice(0, 7) }));
    expect(items).toEqual(rows.slice(0, 7));
    expect(lastResult).toMatchObject({ complete: false, next: null, note: INCOMPLETE_LIST_MESSAGES.duplicatePage });
  });

  test("returns every row if the API repeats its last, partial page", async () => {
    const rows = buildRows(25);
    const { items, lastResult } = await paginateList(PAGE_PARAMETERS, ({ query }) => ({
      body: slicePage(rows, Math.min(3, getPageNumber(query)), 10),
    }));
    expect(items).toEqual(rows);
    expect(lastResult.note).toBeUndefined();
  });

  test("reports a repeated full page, which may be a depth limit", async () => {
    const rows = buildRows(50);
    const { items, lastResult } = await paginateList(PAGE_PARAMETERS, ({ query }) => ({
      body: slicePage(rows, Math.min(3, getPageNumber(query)), 10),
    }));
    expect(items).toEqual(rows.slice(0, 30));
    expect(lastResult.note).toBe(INCOMPLETE_LIST_MESSAGES.duplicatePage);
  });

  test("stops if the API wraps around to the first page", async () => {
    const rows = buildRows(25);
    const { items } = await paginateList(PAGE_PARAMETERS, ({ query }) => ({
      body: slicePage(rows, ((getPageNumber(query) - 1) % 3) + 1, 10),
    }));
    expect(items).toEqual(rows);
  });

  test("does not treat a 400 after full pages as the end", async () => {
    const rows = buildRows(50);
    const buildResponse = ({ query }) =>
      getPageNumber(query) > 2 ? { status: 400, body: {} } : { body: slicePage(rows, getPageNumber(query), 10) };
    expect((await paginateList(PAGE_PARAMETERS, buildResponse)).lastResult.note).toContain(
      INCOMPLETE_LIST_MESSAGES.noNextPointer,
    );
  });

  test("adds a note if the API returns the cursor that it was sent", async () => {
    const rows = buildRows(30);
    const buildResponse = ({ query }) => ({
      body: { data: slicePage(rows, query.has("cursor") ? 2 : 1, 10), has_more: true, next_cursor: "c1" },
    });
    const { items, lastResult } = await paginateList([buildQueryParameter("cursor")], buildResponse);
    expect(items).toEqual(rows.slice(0, 20));
    expect(lastResult.note).toBeDefined();
  });

  test("stops and adds a note if cursors form a cycle", async () => {
    const rows = buildRows(30);
    const buildResponse = ({ query }) => {
      const page = Number(query.get("cursor")?.slice(1) ?? 1);
      return { body: { data: slicePage(rows, page, 10), next_cursor: `c${(page % 3) + 1}` } };
    };
    const { items, lastResult } = await paginateList([buildQueryParameter("cursor")], buildResponse);
    expect(items).toEqual(rows);
    expect(lastResult.note).toBeDefined();
  });

  test("removes the row that an inclusive cursor repeats", async () => {
    const rows = buildRows(25);
    const buildResponse = ({ query }) => {
      const startIndex = Math.max(0, getIds(rows).indexOf(query.get("cursor")));
      return {
        body: {
          data: rows.slice(startIndex, startIndex + 10),
          next_cursor: rows[startIndex + 10] ? rows[startIndex + 9].id : null,
        },
      };
    };
    const { items, lastResult } = await paginateList([buildQueryParameter("cursor")], buildResponse);
    expect(items).toEqual(rows);
    expect(lastResult.note).toBeUndefined();
  });

  test("continues after a limited number of empty pages with new cursors", async () => {
    const createResponseBuilder =
      (lastPageIndex) =>
      ({ query }) => {
        const pageIndex = Number(query.get("cursor")?.slice(1) ?? 0);
        return {
          body: {
            data: pageIndex === 0 ? buildRows(3) : pageIndex === lastPageIndex ? buildRows(3, 4) : [],
            next_cursor: pageIndex === lastPageIndex ? null : `c${pageIndex + 1}`,
          },
        };
      };
    expect((await paginateList([buildQueryParameter("cursor")], createResponseBuilder(3))).items).toEqual([
      ...buildRows(3),
      ...buildRows(3, 4),
    ]);
    expect((await paginateList([buildQueryParameter("cursor")], createResponseBuilder(1e9))).lastResult.note).toContain(
      INCOMPLETE_LIST_MESSAGES.emptyPages,
    );
  });

  describe.each([
    "Hydra with its prefix",
    "page numbers and nothing else",
    "offsets, with a total on request",
    "the Link header",
  ])("%s", (name) => {
    test.each([
      ["gains a row at its start", (rows) => rows.unshift({ id: "new" })],
      ["gains three rows at its start", (rows) => rows.unshift({ id: "a" }, { id: "b" }, { id: "c" })],
      ["gains a row at its end", (rows) => rows.push({ id: "new" })],
    ])("returns every row or a note if the list %s", async (_, modifyRows) => {
      const rows = buildRows(35);
      let requestCount = 0;
      const buildResponse = (request) => {
        if (++requestCount === 2) modifyRows(rows);
        return COMMON_CONVENTIONS[name].buildResponse(request);
      };
      expectAllRowsOrNote(
        await paginateList(COMMON_CONVENTIONS[name].parameters, buildResponse, { rows, maxPageSize: 10 }),
        rows,
      );
    });
  });

  test("reports a row deletion between two pages", async () => {
    const rows = buildRows(35);
    const convention = COMMON_CONVENTIONS["Hydra with its prefix"];
    const buildResponse = (request) => {
      if (getPageNumber(request.query) > 1 && rows.length === 35) rows.shift();
      return convention.buildResponse(request);
    };
    expect(
      (await paginateList(convention.parameters, buildResponse, { rows, maxPageSize: 10 })).lastResult.note,
    ).toContain(INCOMPLETE_LIST_MESSAGES.listChanged);
  });

  test("reports both counts if there are fewer rows than the total", async () => {
    const rows = buildRows(15);
    const { items, lastResult, api } = await paginateList(PAGE_PARAMETERS, ({ query }) => ({
      body: { totalItems: 9e14, member: slicePage(rows, getPageNumber(query), 10) },
    }));
    expect(items).toEqual(rows);
    expect(lastResult.note).toMatch(/\b15 rows\b.*\b900000000000000\b/);
    expect(api.requests.length).toBeLessThan(20);
  });

  test.each(["count", "total"])("ignores a %s that counts only one page", async (name) => {
    const rows = buildRows(25);
    const buildResponse = ({ query }) => ({
      body: {
        [name]: slicePage(rows, getPageNumber(query), 10).length,
        data: slicePage(rows, getPageNumber(query), 10),
      },
    });
    const { items, lastResult } = await paginateList(PAGE_PARAMETERS, buildResponse);
    expect(items).toEqual(rows);
    expect(lastResult.note).toBeUndefined();
  });

  test("ignores a count that equals the requested page size", async () => {
    const rows = buildRows(25);
    const buildResponse = ({ query }) => ({
      body: { count: Number(query.get("limit")), data: slicePage(rows, getPageNumber(query), 10) },
    });
    const { items, lastResult } = await paginateList(
      [...PAGE_PARAMETERS, buildQueryParameter("limit", "integer")],
      buildResponse,
    );
    expect(items).toEqual(rows);
    expect(lastResult).toMatchObject({ total: null });
  });

  test("keeps equal rows that have no id", async () => {
    const rows = Array.from({ length: 25 }, (_, index) => ({ day: `2026-01-${10 + (index >> 2)}`, amount: 5 }));
    const { items, lastResult } = await paginateList(PAGE_PARAMETERS, ({ query }) => ({
      body: { totalItems: 25, member: slicePage(rows, getPageNumber(query), 10) },
    }));
    expect(items).toEqual(rows);
    expect(lastResult.note).toBeUndefined();
  });

  test("keeps different rows that share an id", async () => {
    const rows = Array.from({ length: 25 }, (_, line) => ({ id: line >> 2, line }));
    const { items, lastResult } = await paginateList(PAGE_PARAMETERS, ({ query }) => ({
      body: slicePage(rows, getPageNumber(query), 10),
    }));
    expect(items).toEqual(rows);
    expect(lastResult.note).toBeUndefined();
  });

  test("returns every row if the API paginates only when a page number is sent", async () => {
    const rows = buildRows(120);
    const buildResponse = ({ query }) => ({
      body: { Things: query.has("page") ? slicePage(rows, getPageNumber(query), 100) : rows },
    });
    const { items, lastResult } = await paginateList([buildQueryParameter("page", "integer")], buildResponse);
    expect(items).toEqual(rows);
    expect(lastResult.note).toBeUndefined();
  });
});

test("detects an unstable sort order", async () => {
  const rows = buildRows(30).map(({ id, memo }) => ({ DocEntry: id, memo }));
  const responsePages = [rows.slice(0, 10), [...rows.slice(10, 15), rows[2], ...rows.slice(16, 20)], rows.slice(20)];
  const { call } = await startPaginatedProxy({
    parameters: PAGE_PARAMETERS,
    buildResponse: ({ query }) => ({ body: { totalItems: 30, member: responsePages[getPageNumber(query) - 1] ?? [] } }),
  });
  const { data } = await call("things.list", { _rows: 100 });
  expect(data).toMatchObject({ complete: false, next: null, note: expect.stringMatching(/\b29 rows\b.*\b30\b/) });
});

test("reports an unpaginated list of a common page size as incomplete, unless paging is none", async () => {
  const convention = { parameters: [], buildResponse: () => ({ body: buildRows(100) }) };
  expect((await (await startPaginatedProxy(convention)).call("things.list")).data).toMatchObject({
    complete: false,
    next: null,
    note: expect.stringContaining("paging"),
  });
  const { call, api } = await startPaginatedProxy(convention, {}, { namespaces: { things: { paging: "none" } } });
  expect((await call("things.list")).data.complete).toBe(true);
  expect(api.requests).toHaveLength(1);
});

test("does not treat an empty response to a speculative parameter as the end", async () => {
  const { call } = await startPaginatedProxy({
    parameters: [],
    buildResponse: ({ query }) => ({ body: query.size > 0 ? [] : buildRows(50) }),
  });
  expect((await call("things.list")).data).toMatchObject({ complete: false, note: expect.any(String) });
});

test("uses a pagination parameter that only other operations declare", async () => {
  const rows = buildRows(200);
  const spec = buildSpec({
    "/things": {},
    "/others": { parameters: [buildQueryParameter("limit", "integer"), buildQueryParameter("skip", "integer")] },
  });
  const { call } = await startProxy(spec, ({ query }) => ({
    objects: rows.slice(Number(query.get("skip"))).slice(0, 100),
  }));
  expect((await call("things.list", { _rows: 500 })).data).toMatchObject({ complete: true, items: rows });
});

test("overrides detection with the paging settings", async () => {
  const rows = buildRows(25);
  const buildResponse = ({ query }) => ({
    body: { data: ["EUR"], total: 9999, x: { n: 25, posten: slicePage(rows, Number(query.get("s")) + 1, 10) } },
  });
  const paging = { style: "page", parameter: "s", firstPage: 0, rows: "x.posten", total: "x.n" };
  const { call } = await startPaginatedProxy(
    { parameters: [], buildResponse },
    {},
    { namespaces: { things: { paging } } },
  );
  expect((await call("things.list", { _rows: 99 })).data).toEqual({
    total: 25,
    complete: true,
    next: null,
    meta: { data: ["EUR"], total: 9999 },
    items: rows,
  });
});

test("does not report a list as complete if the caller starts at a later page", async () => {
  const { call } = await startPaginatedProxy(COMMON_CONVENTIONS["Hydra with its prefix"], {
    rows: buildRows(25),
    maxPageSize: 10,
  });
  const { items, results, lastResult } = await fetchAllPages(call, { page: 2 });
  expect(items).toEqual(buildRows(25).slice(10));
  expect(results.map(({ complete }) => complete)).toEqual([false, false]);
  expect(lastResult.note).toBeUndefined();
});

test("fails the call if a page fails", async () => {
  const convention = COMMON_CONVENTIONS["Hydra with its prefix"];
  const buildResponse = (request) =>
    getPageNumber(request.query) === 3 ? { status: 404, body: { detail: "Gone" } } : convention.buildResponse(request);
  const { call } = await startPaginatedProxy(
    { ...convention, buildResponse },
    { rows: buildRows(50), maxPageSize: 10 },
  );
  expect((await call("things.list", { _rows: 50 })).error).toMatchObject({ code: -32000, data: { status: 404 } });
});

test("returns errors that accompany the rows, and reports the list as incomplete", async () => {
  const { call } = await startProxy(buildSpec({ "/things": {} }), (_, response) =>
    sendJson(response, { errors: [{ detail: "Shop 2 is down" }], things: buildRows(3) }),
  );
  expect((await call("things.list")).data).toMatchObject({
    complete: false,
    meta: { errors: [{ detail: "Shop 2 is down" }] },
  });
});

test.each(['{"message":"Slow down"}', '{"status":"throttled"}', "null", ""])(
  "fails the call for a page of %j with status 200",
  async (body) => {
    const buildResponse = ({ query }) => ({
      body: query.has("cursor") ? body : { data: buildRows(3), next_cursor: "c" },
    });
    const { call } = await startPaginatedProxy({ parameters: [buildQueryParameter("cursor")], buildResponse });
    expect((await call("things.list", { _rows: 9 })).error.data.status).toBe(502);
  },
);

test("returns the first page and a cursor if the lookahead request fails", async () => {
  const { call } = await startPaginatedProxy({
    parameters: PAGE_PARAMETERS,
    buildResponse: ({ query }) => (query.has("page") ? { status: 500, body: {} } : { body: buildRows(3) }),
  });
  expect((await call("things.list")).data).toMatchObject({
    complete: false,
    next: expect.any(String),
    items: buildRows(3),
  });
});

test("lets a next link advance the caller's range filter", async () => {
  const rows = buildRows(25);
  const buildResponse = ({ query }) => {
    const endIndex = Number(query.get("since")) + 10;
    return {
      body: { data: rows.slice(endIndex - 10, endIndex), next: endIndex < 25 ? `/things?since=${endIndex}` : null },
    };
  };
  const { call } = await startPaginatedProxy({ parameters: [buildQueryParameter("since", "integer")], buildResponse });
  expect((await call("things.list", { since: 2, _rows: 99 })).data).toMatchObject({
    complete: true,
    items: rows.slice(2),
  });
});
