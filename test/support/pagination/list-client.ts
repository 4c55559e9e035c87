import { buildSpec, sendJson } from "../api.ts";
import { startProxy } from "../vitrine.ts";

const MAX_LIST_CALLS = 500;

/** Builds rows with the ids `t<firstId>`, … and multi-byte text of varying length. */
export function buildRows(rowCount, firstId = 1) {
  return Array.from({ length: rowCount }, (_, index) => ({
    id: `t${firstId + index}`,
    memo: "żółć ".repeat((index * 7) % 11),
  }));
}

/**
 * Starts a proxy for an API whose `/things` is paginated by `convention`. `dataset` is `{ rows, maxPageSize }`. It is
 * read on each request, so a test may change it at any time.
 */
export async function startPaginatedProxy(convention, dataset, settings) {
  const spec = buildSpec({ "/things": { parameters: convention.parameters, schema: convention.schema } });
  const proxy = await startProxy(
    spec,
    async ({ query }, response) => {
      const { body, headers, status } = await convention.buildResponse({ ...dataset, query, url: proxy.api.url });
      sendJson(response, body, status, headers);
    },
    settings,
  );
  return proxy;
}

/** Calls `things.list` and follows `next` to the end. `getRowLimit(callIndex)` returns the `_rows` of each call. */
export async function fetchAllPages(call, args = {}, getRowLimit = () => undefined) {
  const results = [];
  do {
    if (results.length > MAX_LIST_CALLS) throw new Error(`things.list has not ended after ${MAX_LIST_CALLS} calls.`);
    const cursor = results.at(-1)?.next;
    const { data, text } = await call("things.list", {
      ...(cursor ? { _cursor: cursor } : args),
      _rows: getRowLimit(results.length),
    });
    results.push({ ...data, textLength: text.length });
  } while (results.at(-1).next !== null);
  return { results, items: results.flatMap(({ items }) => items), lastResult: results.at(-1) };
}
