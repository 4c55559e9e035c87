import { expect, test } from "vitest";
import { buildRows, fetchAllPages, startPaginatedProxy } from "../../support/pagination/list-client.ts";
import { buildIntegerParameter, sliceByPageNumber } from "../../support/pagination/page-slices.ts";

const ROWS = buildRows(17).map((row) => ({ ...row, lines: [{ amount: 1 }] }));
const DATASET = { rows: ROWS, maxPageSize: 7 };

/** Without a page number, Xero returns all rows, but omits their line items. */
const buildXeroResponse = (request) => ({
  body: request.query.has("page")
    ? sliceByPageNumber(request).items
    : request.rows.map((row) => ({ ...row, lines: [] })),
});

test.each([
  [
    "the parameter's description",
    { description: "e.g. page=1 – Up to 100 invoices will be returned with line items shown" },
  ],
  ["the parameter's example", { description: "Up to 100 payments will be returned in a single API call", example: 1 }],
  ["paging.firstPage", {}, { namespaces: { things: { paging: { firstPage: 1 } } } }],
])("sends page=1 in the first request according to %s", async (_, parameterOverrides, settings) => {
  const { call } = await startPaginatedProxy(
    { parameters: [buildIntegerParameter("page", parameterOverrides)], buildResponse: buildXeroResponse },
    DATASET,
    settings,
  );
  expect((await fetchAllPages(call, {}, () => 4)).items).toEqual(ROWS);
  expect((await call("things.list", { _rows: 99 })).data).toMatchObject({ complete: true, items: ROWS });
  expect((await call("things.list", { page: 3 })).data).toMatchObject({ complete: false, items: ROWS.slice(14) });
  expect((await call("sql.query", { sql: "select count(*) from things_lines" })).data.rows).toEqual([[17]]);
});

test.each([
  { description: "The page, e.g. page=1", example: 1 },
  { description: "Up to 100 rows. Starts at 0, so page=1 is the next." },
  { description: "Up to 100 rows", example: 1, schema: { type: "integer", minimum: 0 } },
])("does not infer the first page number from an example alone: %j", async (parameterOverrides) => {
  const buildResponse = (request) => ({ body: sliceByPageNumber(request, "page", "", 0).items });
  const { call } = await startPaginatedProxy(
    { parameters: [buildIntegerParameter("page", parameterOverrides)], buildResponse },
    DATASET,
  );
  expect((await call("things.list", { _rows: 99 })).data).toMatchObject({ complete: true, items: ROWS });
});
