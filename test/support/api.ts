import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/**
 * Starts an API on a loopback port for one test. `handle(request, response)` either writes the response or returns a
 * value to send as JSON. Each request gets `path` and `query`, and is appended to `requests`.
 */
export async function startApi(handle) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const [path, search] = request.url.split(/\?(.*)/s);
    requests.push(Object.assign(request, { path, query: new URLSearchParams(search) }));
    const value = await handle(request, response);
    if (value !== undefined && value !== response && !response.headersSent) sendJson(response, value);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, server, close };
}

/** Sends `value` as JSON. A string is taken to be JSON text already. */
export function sendJson(response, value, status = response.statusCode, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof value === "string" ? value : JSON.stringify(value));
}

/** Builds a spec with one GET per path. An operation takes its response's `schema` and `mediaType`, and any OpenAPI field. */
export function buildSpec(operations, overrides = {}) {
  const paths = Object.entries(operations).map(([path, { schema, mediaType = "application/json", ...get }]) => [
    path,
    { get: { responses: { 200: { description: "OK", content: { [mediaType]: { schema } } } }, ...get } },
  ]);
  return { openapi: "3.1.0", info: { title: "Ledger", version: "1" }, paths: Object.fromEntries(paths), ...overrides };
}

export function buildQueryParameter(name, type = "string", overrides = {}) {
  return { name, in: "query", schema: typeof type === "string" ? { type } : type, ...overrides };
}
