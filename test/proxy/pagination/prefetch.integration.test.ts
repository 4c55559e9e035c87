import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { COMMON_CONVENTIONS } from "../../support/pagination/conventions.ts";
import { buildRows, startPaginatedProxy } from "../../support/pagination/list-client.ts";

/** Delays the convention `name`, counts the requests in flight, and responds with 429 above `maxConcurrency`. */
function createSlowConvention(name, maxConcurrency = Number.POSITIVE_INFINITY) {
  const load = { inFlightCount: 0, peakInFlightCount: 0, rejectedCount: 0 };
  async function buildResponse(request) {
    if (load.inFlightCount >= maxConcurrency) {
      load.rejectedCount++;
      return { status: 429, body: {} };
    }
    load.peakInFlightCount = Math.max(load.peakInFlightCount, ++load.inFlightCount);
    await sleep(30);
    load.inFlightCount--;
    return COMMON_CONVENTIONS[name].buildResponse(request);
  }
  return { convention: { ...COMMON_CONVENTIONS[name], buildResponse }, load };
}

test.each([
  "Hydra with its prefix",
  "the next page's number",
  "offsets, with the total in a header",
  "count, next and results",
  "OData v4",
  "Spring",
])("%s: fetches pages concurrently, each once, if the total is known", async (name) => {
  const { convention, load } = createSlowConvention(name);
  const rows = buildRows(195);
  const { call, api } = await startPaginatedProxy(
    convention,
    { rows, maxPageSize: 10 },
    { upstream: { concurrency: 4 } },
  );
  expect((await call("things.list", { _rows: 1000 })).data).toMatchObject({ complete: true, items: rows });
  expect(load.peakInFlightCount).toBeGreaterThan(1);
  expect(load.peakInFlightCount).toBeLessThanOrEqual(4);
  expect(api.requests).toHaveLength(20);
});

test("applies upstream.concurrency to the later pages of all of a caller's calls together", async () => {
  const { convention, load } = createSlowConvention("Hydra with its prefix");
  const buildResponse = (request) =>
    (request.query.has("page") ? convention : COMMON_CONVENTIONS["Hydra with its prefix"]).buildResponse(request);
  const { call } = await startPaginatedProxy(
    { ...convention, buildResponse },
    { rows: buildRows(100), maxPageSize: 10 },
    { upstream: { concurrency: 3 } },
  );
  const results = await Promise.all([1, 2, 3].map(() => call("things.list", { _rows: 100 })));
  expect(results.map(({ data }) => data.complete)).toEqual([true, true, true]);
  expect(load.peakInFlightCount).toBeLessThanOrEqual(3);
});

test("lowers the concurrency after a 429, and still returns the complete list", async () => {
  const { convention, load } = createSlowConvention("Hydra with its prefix", 1);
  const rows = buildRows(300);
  const { call } = await startPaginatedProxy(convention, { rows, maxPageSize: 10 });
  expect((await call("things.list", { _rows: 1000 })).data).toMatchObject({ complete: true, items: rows });
  expect(load.rejectedCount).toBeLessThan(20);
});

test("fetches only the pages that _rows requires", async () => {
  const { call, api } = await startPaginatedProxy(COMMON_CONVENTIONS["Hydra with its prefix"], {
    rows: buildRows(1000),
    maxPageSize: 10,
  });
  expect((await call("things.list", { _rows: 25 })).data.items).toHaveLength(25);
  expect(api.requests).toHaveLength(3);
});

test("sends progress notifications if the request has a progressToken", async () => {
  const { convention } = createSlowConvention("the last id, with has_more");
  const { rpc } = await startPaginatedProxy(convention, { rows: buildRows(100), maxPageSize: 10 });
  const params = { name: "things.list", arguments: { _rows: 100 }, _meta: { progressToken: "p" } };
  const { raw } = await rpc("tools/call", params, { headers: { accept: "application/json, text/event-stream" } });
  const messages = [...raw.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
  expect(messages[0]).toMatchObject({ method: "notifications/progress", params: { progressToken: "p", progress: 10 } });
  expect(JSON.parse(messages.at(-1).result.content[0].text).items).toHaveLength(100);
});
