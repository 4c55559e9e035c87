import { once } from "node:events";
import jsonServer from "json-server";
import { expect, onTestFinished, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../../support/api.ts";
import { fetchAllPages } from "../../support/pagination/list-client.ts";
import { startVitrine } from "../../support/vitrine.ts";

const things = Array.from({ length: 437 }, (_, index) => ({ id: index + 1, state: index % 3 ? "paid" : "open" }));

async function startJsonServerProxy(parameters) {
  const server = jsonServer.create().use(jsonServer.router({ things })).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const spec = buildSpec({ "/things": { parameters: [buildQueryParameter("state"), ...parameters] } });
  return startVitrine({ spec, upstream: { url: `http://127.0.0.1:${server.address().port}` } });
}

test.each([
  ["_page and _limit", [buildQueryParameter("_page", "integer"), buildQueryParameter("_limit", "integer")]],
  ["_page alone", [buildQueryParameter("_page", "integer")]],
  ["_start and _limit", [buildQueryParameter("_start", "integer"), buildQueryParameter("_limit", "integer")]],
  ["no pagination", []],
])("reads every row from json-server when the spec declares %s", async (_, parameters) => {
  const { call } = await startJsonServerProxy(parameters);

  expect((await call("things.list", { _rows: 1000 })).data).toMatchObject({
    complete: true,
    next: null,
    items: things,
  });

  const { items, lastResult } = await fetchAllPages(call, { state: "open" });
  expect(items).toEqual(things.filter(({ state }) => state === "open"));
  expect(lastResult.note).toBeUndefined();
});
