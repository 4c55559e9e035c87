/** Each test is named after a promise in SECURITY.md. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec, sendJson, startApi } from "./support/api.ts";
import { startCliServer } from "./support/cli.ts";
import { createTempDirectory } from "./support/files.ts";
import { handleInvoiceRequest, ID_PARAMETER, INVOICE_API_SPEC, startInvoiceProxy } from "./support/invoice-api.ts";
import { createMcpClient, startProxy } from "./support/vitrine.ts";

const SOURCE_DIRECTORY = join(import.meta.dirname, "../src");
/** Code here sends requests to sign in, to a chat model, to a Vitrine server, or from the browser. */
const EXEMPT_DIRECTORIES = ["proxy/credentials/", "access/", "transports/chat/", "transports/bridge/", "ui/"];
/** Matches an undici `dispatch` or `request` call, a global `fetch` call, or an import of Node's HTTP client. */
const SEND_PATTERN =
  /\.(dispatch|request)\(|(?<![.#\w]|async )fetch\(|import \{[^}]*\b(request|get)\b[^}]*\} from "node:http/g;

function readFilesRecursively(directory) {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => [join(parentPath, name), readFileSync(join(parentPath, name), "utf8")]);
}

test("Reads only", async () => {
  const methodOverrideHeader = { name: "X-HTTP-Method-Override", in: "header", schema: { type: "string" } };
  const spec = buildSpec({
    "/invoices": {
      parameters: [methodOverrideHeader, buildQueryParameter("_method"), buildQueryParameter("filter", "object")],
    },
    "/invoices/{id}": { parameters: [ID_PARAMETER] },
    "/invoices/{id}/delete": { parameters: [ID_PARAMETER] },
  });
  for (const method of ["post", "put", "patch", "delete"]) spec.paths["/invoices"][method] = { responses: {} };
  const { api, call, listTools } = await startProxy(spec, handleInvoiceRequest, { tools: { exclude: ["sql.*"] } });

  expect((await listTools()).map(({ name }) => name).sort()).toEqual(["invoices.get", "invoices.list"]);
  for (const args of [
    {},
    { _method: "DELETE" },
    { filter: { _method: "DELETE" } },
    { [methodOverrideHeader.name]: "DELETE" },
  ])
    await call("invoices.list", args, { headers: { [methodOverrideHeader.name]: "DELETE" } });
  await call("invoices.get", { id: "7/delete" });
  expect(new Set(api.requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
  expect(JSON.stringify(api.requests.map(({ url, headers }) => [url, headers]))).not.toMatch(/delete/i);

  // Outside the exempt directories, the source has exactly one statement that sends a request, and it sends a GET.
  const sendSites = readFilesRecursively(SOURCE_DIRECTORY)
    .map(([path, text]) => [path.slice(SOURCE_DIRECTORY.length + 1).replaceAll("\\", "/"), text])
    .filter(([path]) => !EXEMPT_DIRECTORIES.some((directory) => path.startsWith(directory)))
    .flatMap(([path, text]) =>
      [...text.matchAll(SEND_PATTERN)].map(({ index }) => [path, text.slice(index, index + 80)]),
    );
  expect(sendSites).toEqual([
    [expect.stringMatching(/^proxy\/http\//), expect.stringMatching(/^\.dispatch\(\s*\{\s*method: "GET",/)],
  ]);
});

test("A credential reaches one origin and no log", async () => {
  const token = "secret-0123456789abcdef";
  const otherOrigin = await startApi(() => ({}));
  const spec = structuredClone(INVOICE_API_SPEC);
  spec.paths["/contracts"] = { get: { parameters: [{ $ref: `${otherOrigin.url}/parameter.json` }], responses: {} } };
  const api = await startApi(({ path }, response) => {
    if (path === "/openapi.json") return spec;
    if (path === "/invoices/cross-origin")
      return response.writeHead(302, { location: `${otherOrigin.url}/?t=${token}` }).end();
    if (path === "/invoices/same-origin") return response.writeHead(302, { location: `echo?t=${token}` }).end();
    if (path === "/invoices/echo") return sendJson(response, { message: `${token} is not valid` }, 403);
    sendJson(response, [{ id: 1 }], 200, { link: `<${otherOrigin.url}/invoices?page=2>; rel="next"` });
  });
  const stateDirectory = createTempDirectory();
  const server = await startCliServer(["serve", "--spec", `${api.url}/openapi.json`, "--upstream", api.url], {
    env: { VITRINE_STATE_DIR: stateDirectory, VITRINE_LOG_LEVEL: "debug" },
  });
  const { call } = createMcpClient(server.url);

  const responses = [await call("invoices.list", { _rows: 5 }, { token })];
  for (const id of ["cross-origin", "same-origin", "echo"])
    responses.push(await call("invoices.get", { id }, { token }));
  server.child.kill();
  const { stdout, stderr } = await server.exited;

  expect(api.requests.at(-1).headers.authorization).toBe(`Bearer ${token}`);
  expect(otherOrigin.requests).toEqual([]);
  const stateFileText = readFilesRecursively(stateDirectory).join();
  for (const log of [stderr, stateFileText]) expect(log).toContain("invoices.get");
  expect([stdout, stderr, stateFileText, ...responses.map(({ raw }) => raw)].join()).not.toContain(token);
});

test("Callers never meet", async () => {
  const { call } = await startInvoiceProxy({}, (request, response) => {
    const owner = `${request.headers.authorization.slice(7)}/${request.headers.instance}`;
    const { total, items } = handleInvoiceRequest(request, response);
    return { total, items: items.map((item) => ({ ...item, owner })) };
  });
  const owners = ["ann/north", "bob/north", "ann/south"];
  const [ann, ...otherCallers] = owners.map((owner) => ({
    token: owner.slice(0, 3),
    headers: { instance: owner.slice(4) },
  }));
  const callAsEachCaller = (...callArgs) =>
    Promise.all([ann, ...otherCallers].map(async (caller) => (await call(...callArgs, caller)).data));

  const pages = await callAsEachCaller("invoices.list", {});
  expect(pages.map(({ items }) => items[0].owner)).toEqual(owners);
  for (const otherCaller of otherCallers)
    expect((await call("invoices.list", { _cursor: pages[0].next }, otherCaller)).errorCode).toBe("invalidCursor");
  expect((await call("invoices.list", { _cursor: pages[0].next }, ann)).data.items[0]).toEqual({
    id: 3,
    owner: owners[0],
  });

  for (const _ of ["loaded", "cached"]) {
    const results = await callAsEachCaller("sql.query", { sql: "SELECT DISTINCT owner FROM invoices" });
    expect(results.map(({ rows }) => rows.join())).toEqual(owners);
  }
});

test("No lost digit", async () => {
  const record = '{"id":9007199254740993,"amount":12345678901234567.89,"rate":0.10,"at":"2026-01-31T23:30:00+05:30"}';
  const parameters = [
    buildQueryParameter("id", "integer"),
    buildQueryParameter("amount", "number"),
    buildQueryParameter("at", { type: "string", format: "date-time" }),
  ];
  const spec = buildSpec({
    "/invoices": { parameters },
    "/invoices/{id}": { parameters: [{ ...ID_PARAMETER, schema: { type: "integer" } }] },
  });
  const { call, api } = await startProxy(spec, ({ path }) =>
    path === "/invoices" ? `{"total":1,"items":[${record}]}` : record,
  );

  expect((await call("invoices.get", '{"id":9007199254740993}')).text).toBe(record);
  expect((await call("invoices.list", record.replace('"rate":0.10,', ""))).text).toContain(`[${record}]`);
  expect(api.requests.map(({ url }) => decodeURIComponent(url))).toEqual([
    "/invoices/9007199254740993",
    "/invoices?id=9007199254740993&amount=12345678901234567.89&at=2026-01-31T23:30:00+05:30",
  ]);
  expect((await call("invoices.list", { _fields: ["id", "amount", "rate", "at"] })).text).toContain(record);
  const { rows } = (await call("sql.query", { sql: "SELECT id, amount FROM invoices" })).data;
  expect(rows).toEqual([["9007199254740993", expect.stringMatching(/^12345678901234567\.890*$/)]]);
});

test("Everything is bounded", async () => {
  const megabyte = Buffer.alloc(1024 * 1024, " ");
  const failureHandlers = {
    silent: () => {},
    stalled: (response) => response.write("{"),
    reset: (response) => response.socket.resetAndDestroy(),
    garbled: (response) => response.socket.end("not HTTP\r\n\r\n"),
    upgraded: (response) => response.writeHead(101, { connection: "upgrade", upgrade: "other" }).end(),
    hugeHeader: (response) => response.writeHead(200, { etag: "x".repeat(100_000) }).end("{}"),
    endless: (response) => response.on("drain", () => response.write(megabyte)).write(megabyte),
    bomb: (response) =>
      response.setHeader("content-encoding", "gzip").end(Buffer.concat(Array(100).fill(gzipSync(megabyte)))),
    deep: (response) => sendJson(response, "[".repeat(1_000_000)),
    circular: (response) => response.writeHead(302, { location: "circular" }).end(),
    busy: (response) => response.writeHead(503, { "retry-after": "86400" }).end(),
  };
  let lastRowId = 0;
  const { call, service } = await startInvoiceProxy(
    { upstream: { timeoutMs: 2000 }, limits: { inFlightMb: 8, requestsPerCall: 20 } },
    (request, response) => {
      const handleFailure = failureHandlers[request.path.split("/")[2]];
      if (handleFailure) return void handleFailure(response);
      if (request.path !== "/invoices") return handleInvoiceRequest(request, response);
      sendJson(response, [{ id: ++lastRowId }], 200, { link: `</invoices?page=${lastRowId + 1}>; rel="next"` });
    },
  );

  const responses = await Promise.all(Object.keys(failureHandlers).map((id) => call("invoices.get", { id })));
  for (const { error, raw } of responses) expect([502, 503, 504], raw).toContain(error?.data.status);
  const endlessList = await call("invoices.list", { _rows: 1000 });
  expect(endlessList.failed || !endlessList.data.complete).toBe(true);
  expect(lastRowId).toBeLessThanOrEqual(20);
  expect(service.memoryPool.reservedBytes).toBe(0);
  expect((await call("invoices.get", { id: 7 })).data.id).toBe("7");
});
