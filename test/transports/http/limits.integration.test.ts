import { once } from "node:events";
import { truncateSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startApi } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import { startVitrine } from "../../support/vitrine.ts";

const MIB = 1024 * 1024;
const PING_JSON = '{"jsonrpc":"2.0","id":1,"method":"ping"}';

test("limits a request to 1 MiB", async () => {
  const { post } = await startInvoiceProxy();
  expect((await post(PING_JSON.padEnd(MIB))).result).toEqual({});
  expect(await post(PING_JSON.padEnd(MIB + 1))).toMatchObject({
    status: 413,
    error: { code: -32600, message: expect.stringContaining("1 MiB") },
  });
});

test.each([
  ["Content-Length", { "content-length": 100 * MIB }, "{"],
  ["chunked body", {}, Buffer.alloc(MIB + 1, " ")],
])("rejects a request whose %s is too large, before the body ends", async (_, headers, firstChunk) => {
  const { url } = await startInvoiceProxy();
  const clientRequest = request(`${url}/mcp`, { method: "POST", headers: { authorization: "Bearer t", ...headers } });
  clientRequest.write(firstChunk);
  const [response] = await once(clientRequest, "response");
  clientRequest.destroy();
  expect(response.statusCode).toBe(413);
});

test("limits an upstream URL to 8 KiB", async () => {
  const { call, api } = await startInvoiceProxy();
  const maxIdLength = 8192 - `${api.url}/invoices/`.length;
  expect((await call("invoices.get", { id: "x".repeat(maxIdLength) })).failed).toBe(false);
  expect(await call("invoices.get", { id: "x".repeat(maxIdLength + 1) })).toMatchObject({
    errorCode: "argumentTooLong",
    text: expect.stringContaining("8 KiB"),
  });
  expect(api.requests).toHaveLength(1);
});

test("limits JSON nesting to 64 levels, in a request and in an API response", async () => {
  const buildNestedJson = (depth) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;
  const { post, call } = await startInvoiceProxy({}, ({ path }) => buildNestedJson(Number(path.split("/")[2])));
  const postPing = (depth) => post(`${PING_JSON.slice(0, -1)},"params":${buildNestedJson(depth - 1)}}`);
  expect((await postPing(64)).result).toEqual({});
  for (const depth of [65, 100_000]) {
    expect((await postPing(depth)).error).toMatchObject({ code: -32600, message: expect.stringContaining("64") });
    expect((await call("invoices.get", { id: depth })).error).toMatchObject({ data: { status: 502 } });
  }
  expect((await call("invoices.get", { id: 64 })).text).toBe(buildNestedJson(64));
});

test("limits a batch to 20 messages", async () => {
  const { post } = await startInvoiceProxy();
  expect((await post(Array(20).fill(JSON.parse(PING_JSON)))).message).toHaveLength(20);
  expect((await post(Array(21).fill(JSON.parse(PING_JSON)))).error.message).toMatch(/1 to 20.*21/);
});

const sendOversizedContentLength = (_, response) =>
  response.writeHead(200, { "content-length": 64 * MIB + 1 }).flushHeaders();

test("limits an API response to 64 MiB", async () => {
  const { call } = await startInvoiceProxy({}, sendOversizedContentLength);
  expect(await call("invoices.list")).toMatchObject({
    errorCode: "responseTooLarge",
    error: { message: expect.stringContaining("64 MiB"), data: { status: 502 } },
  });
});

test("limits a spec to 64 MiB, in a file or at a URL", async () => {
  const api = await startApi(sendOversizedContentLength);
  const specPath = join(createTempDirectory({ "openapi.json": "{}" }), "openapi.json");
  truncateSync(specPath, 64 * MIB + 1);
  for (const spec of [specPath, `${api.url}/openapi.json`])
    await expect(startVitrine({ spec, upstream: { url: api.url } })).rejects.toThrow(
      expect.objectContaining({ code: "specTooLarge", message: expect.stringContaining("64 MiB") }),
    );
});

test("limits SQL text to 20,000 characters", async () => {
  const { call } = await startInvoiceProxy();
  expect((await call("sql.query", { sql: "SELECT 1".padEnd(20_000) })).data.rows).toEqual([[1]]);
  expect(await call("sql.query", { sql: "SELECT 1".padEnd(20_001) })).toMatchObject({
    failed: true,
    text: expect.stringMatching(/20,?000/),
  });
});
