import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import express from "express";
import { expect, onTestFinished, test } from "vitest";
import { createVitrine, SetupError } from "../src/index.ts";
import { startApi } from "./support/api.ts";
import { createTempDirectory } from "./support/files.ts";
import { handleInvoiceRequest, INVOICE_API_SPEC } from "./support/invoice-api.ts";
import { createMcpClient } from "./support/vitrine.ts";

async function startEmbeddedVitrine(createApp, upstream = {}) {
  const api = await startApi(handleInvoiceRequest);
  const spec = join(createTempDirectory({ "openapi.json": INVOICE_API_SPEC }), "openapi.json");
  const vitrine = await createVitrine({ spec, upstream: { url: api.url, ...upstream } });
  const server = createServer(createApp(vitrine.handler));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await vitrine.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

const LARGE_ID_ARGUMENTS = '{"id":9007199254740993}';

test("serves the tools and the filtered spec in node:http, and requires a credential", async () => {
  const url = await startEmbeddedVitrine((handler) => handler);
  expect((await createMcpClient(url).call("invoices.get", LARGE_ID_ARGUMENTS)).data.id).toBe("9007199254740993");
  expect((await createMcpClient(url).call("invoices.get", LARGE_ID_ARGUMENTS, { token: null })).status).toBe(401);
  expect((await fetch(`${url}/other`)).status).toBe(404);

  expect((await fetch(`${url}/mcp/openapi.json`)).status).toBe(401);
  const { paths } = await (await fetch(`${url}/mcp/openapi.json`, { headers: { "x-api-key": "t" } })).json();
  expect(Object.keys(paths).sort()).toEqual([
    "/invoices",
    "/invoices/{id}",
    "/invoices/{id}/pdf",
    "/invoices/{id}/scan",
  ]);
});

test("works under an express path prefix, and passes other routes to the application", async () => {
  const url = await startEmbeddedVitrine((handler) =>
    express()
      .use("/books", handler)
      .use(express.json())
      .post("/books/echo", (request, response) => response.json(request.body)),
  );
  expect((await createMcpClient(`${url}/books`).call("invoices.get", LARGE_ID_ARGUMENTS)).data.id).toBe(
    "9007199254740993",
  );
  const echo = await fetch(`${url}/books/echo`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: "[1]",
  });
  expect(await echo.json()).toEqual([1]);
});

test("accepts a body buffered by express.raw, and rejects one parsed by express.json", async () => {
  const callBehindParser = async (parser) =>
    createMcpClient(await startEmbeddedVitrine((handler) => express().use(parser, handler))).call(
      "invoices.get",
      LARGE_ID_ARGUMENTS,
    );
  expect((await callBehindParser(express.raw({ type: "*/*" }))).data.id).toBe("9007199254740993");
  expect(await callBehindParser(express.json())).toMatchObject({
    status: 500,
    text: expect.stringContaining("body parser"),
  });
});

test("uses the default for a setting that is undefined", async () => {
  const url = await startEmbeddedVitrine((handler) => handler, { timeoutMs: undefined, concurrency: undefined });
  expect((await createMcpClient(url).call("invoices.list", { _rows: 6 })).data.complete).toBe(true);
});

test("rejects invalid settings with a SetupError", async () => {
  const vitrinePromise = createVitrine({ upstream: { uri: "x" } });
  await expect(vitrinePromise).rejects.toThrow(SetupError);
  await expect(vitrinePromise).rejects.toMatchObject({
    code: "settingsSchemaViolation",
    message: expect.stringMatching(/uri.*"url"/),
  });
});
