import { expect, test } from "vitest";
import { buildSpec, sendJson, startApi } from "../../support/api.ts";
import { buildRows } from "../../support/pagination/list-client.ts";
import { buildIntegerParameter } from "../../support/pagination/page-slices.ts";
import { startProxy, startVitrine } from "../../support/vitrine.ts";

const LIST_OPERATION = {
  parameters: [buildIntegerParameter("offset"), buildIntegerParameter("limit")],
  schema: { type: "array", items: {} },
};
const SPEC = buildSpec({ "/things": LIST_OPERATION });
const ROWS = buildRows(12);

/** Returns pages of five rows, and rejects any request that has a `limit`. */
function handleFixedSizeRequest({ query }, response) {
  if (query.has("limit")) return sendJson(response, { error: "limit must be 5" }, 400);
  const startIndex = Number(query.get("offset") ?? 0);
  return { total: ROWS.length, items: ROWS.slice(startIndex, startIndex + 5) };
}

const getQueryStrings = (api) => api.requests.map(({ query }) => String(query));

test("reads a list without a page size after the API rejects the added one", async () => {
  const { call, api } = await startProxy(SPEC, handleFixedSizeRequest);
  expect((await call("things.list", { _rows: 99 })).data).toMatchObject({ complete: true, items: ROWS });
  expect(getQueryStrings(api).sort()).toEqual(["", "limit=99", "offset=10", "offset=5"]);
});

test("reads a table without a page size, and reuses the preflight response as its first page", async () => {
  const { call, api } = await startProxy(SPEC, handleFixedSizeRequest);
  expect((await call("sql.query", { sql: "select count(*) from things" })).data.rows).toEqual([[12]]);
  // The first two pages are requested again at the end, to detect shifted rows.
  expect(getQueryStrings(api).sort()).toEqual(["", "", "limit=100", "offset=10", "offset=5", "offset=5"]);
});

test("passes the preflight of a query that reads no table", async () => {
  const { call, api } = await startProxy(SPEC, handleFixedSizeRequest);
  expect((await call("sql.query", { sql: "select 1" })).data.rows).toEqual([[1]]);
  expect(getQueryStrings(api)).toEqual(["limit=1", ""]);
});

test("passes the connection check", async () => {
  const upstream = { url: (await startApi(handleFixedSizeRequest)).url, auth: { bearer: "key" } };
  const { call } = await startVitrine({ spec: SPEC, profiles: { acme: { upstream } } }, { trustLocal: true });
  expect((await call("vitrine.check", {}, { token: null })).data).toMatchObject({ ok: true, tried: "things.list" });
});

test("returns the error if the rejected page size is the caller's", async () => {
  const { call, api } = await startProxy(SPEC, handleFixedSizeRequest);
  expect((await call("things.list", { limit: 70 })).error.data.status).toBe(400);
  expect(getQueryStrings(api)).toEqual(["limit=70"]);
});
