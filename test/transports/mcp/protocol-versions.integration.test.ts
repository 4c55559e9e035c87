import { describe, expect, test } from "vitest";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import {
  buildStatelessMeta,
  buildToolCallRequest,
  PROTOCOL_VERSIONS,
  parseSseEvents,
  STATELESS_VERSION,
  sendRawRequest,
  sendVersionedRequest,
} from "../../support/mcp-protocol.ts";

const buildPing = (id) => ({ jsonrpc: "2.0", id, method: "ping" });
const NOTIFICATION = { jsonrpc: "2.0", method: "notifications/initialized" };

describe("every protocol version", () => {
  test("acknowledges a notification or a client's response with an empty 202, and runs no tool", async () => {
    const { post, api } = await startInvoiceProxy();
    const { id: _, ...callWithoutId } = buildToolCallRequest("invoices.list");
    for (const message of [NOTIFICATION, callWithoutId, { jsonrpc: "2.0", id: 1, result: {} }])
      expect(await post(message)).toMatchObject({ status: 202, raw: "" });
    expect(api.requests).toEqual([]);
  });

  test("rejects GET and DELETE with 405, issues no session id, and ignores one that it receives", async () => {
    const { url, rpc } = await startInvoiceProxy();
    for (const method of ["GET", "DELETE"]) expect((await sendRawRequest(`${url}/mcp`, { method })).status).toBe(405);
    const { status, headers } = await rpc("initialize", {}, { headers: { "mcp-session-id": "stale" } });
    expect([status, headers.get("mcp-session-id")]).toEqual([200, null]);
  });

  test.each(["0", '""', '"a\\"b"', "-1", "9007199254740993"])("returns the id %s unchanged", async (id) => {
    const { post } = await startInvoiceProxy();
    expect((await post(`{"jsonrpc":"2.0","id":${id},"method":"ping"}`)).raw).toBe(
      `{"jsonrpc":"2.0","id":${id},"result":{}}`,
    );
  });

  test("applies the query parameters names and discovery to a single request", async () => {
    const { listTools, rpc } = await startInvoiceProxy();
    const listToolNames = async (queryString) => (await listTools({ queryString })).map(({ name }) => name);
    expect(await listToolNames("?names=underscore")).toContain("invoices_list");
    expect(await listToolNames("?discovery=search")).toContain("vitrine.search");
    expect(await listToolNames("?discovery=search")).not.toContain("invoices.list");
    expect(await listToolNames("")).toContain("invoices.list");
    expect(await rpc("tools/list", {}, { queryString: "?names=snake" })).toMatchObject({
      status: 400,
      error: { message: expect.stringMatching(/names.*"snake"/) },
    });
  });

  test("streams progress only if the client sends a progress token and accepts an event stream", async () => {
    const { rpc } = await startInvoiceProxy();
    const params = { name: "invoices.list", arguments: { _rows: 6 } };
    const paramsWithProgress = { ...params, _meta: { progressToken: "p" } };
    const streamingOptions = { headers: { accept: "application/json, text/event-stream" } };
    expect((await rpc("tools/call", params, streamingOptions)).result).toBeDefined();
    expect((await rpc("tools/call", paramsWithProgress)).result).toBeDefined();

    const { headers, raw } = await rpc("tools/call", paramsWithProgress, streamingOptions);
    expect(headers.get("content-type")).toBe("text/event-stream");
    expect(parseSseEvents(raw)[0].params).toMatchObject({ progressToken: "p", total: 6 });
    expect(JSON.parse(parseSseEvents(raw).at(-1).result.content[0].text).complete).toBe(true);
  });
});

describe("protocol versions with a handshake", () => {
  test("initialize returns the requested version if it is supported, and otherwise 2025-11-25", async () => {
    const { rpc } = await startInvoiceProxy();
    const sendInitialize = async (protocolVersion) => (await rpc("initialize", { protocolVersion })).result;
    for (const protocolVersion of PROTOCOL_VERSIONS.slice(1))
      expect((await sendInitialize(protocolVersion)).protocolVersion).toBe(protocolVersion);
    for (const unsupportedVersion of [STATELESS_VERSION, "1999-01-01", 7])
      expect((await sendInitialize(unsupportedVersion)).protocolVersion).toBe("2025-11-25");
    expect((await sendInitialize("2025-06-18")).capabilities).toEqual({ tools: {} });
  });

  test("rejects an unknown method with HTTP 200, and an unknown version with HTTP 400", async () => {
    const { rpc } = await startInvoiceProxy();
    expect(await rpc("prompts/list")).toMatchObject({ status: 200, error: { code: -32601 } });
    expect(await rpc("resources/read", { uri: "/invoices/7" })).toMatchObject({ error: { code: -32601 } });
    expect(await rpc("ping", {}, { protocolVersion: "2023-01-01" })).toMatchObject({
      status: 400,
      error: { code: -32022 },
    });
  });

  test("responds to the requests of a batch in order, and not to its notifications", async () => {
    const { post } = await startInvoiceProxy();
    const { message } = await post([
      buildToolCallRequest("invoices.get", { id: 7 }, "a"),
      NOTIFICATION,
      5,
      buildPing("b"),
    ]);
    expect(message).toMatchObject([
      { id: "a", result: { content: [{ text: '{"id":"7","amount":"12.30"}' }] } },
      { id: null, error: { code: -32600 } },
      { id: "b", result: {} },
    ]);
    expect((await post([NOTIFICATION, NOTIFICATION])).status).toBe(202);
    expect(await post([])).toMatchObject({ status: 400, error: { code: -32600 } });
    expect((await post([buildPing(1), buildToolCallRequest("invoices.get", { id: "status-401" }, 2)])).status).toBe(
      401,
    );
  });

  test.each(PROTOCOL_VERSIONS)("accepts a batch only in 2025-03-26: %s", async (protocolVersion) => {
    const { post } = await startInvoiceProxy();
    expect((await post([buildPing(1)], { protocolVersion })).status).toBe(protocolVersion === "2025-03-26" ? 200 : 400);
  });
});

describe(STATELESS_VERSION, () => {
  const headers = {
    "mcp-protocol-version": STATELESS_VERSION,
    "mcp-method": "tools/call",
    "mcp-name": "invoices.list",
  };
  const buildRequest = (_meta = buildStatelessMeta(), name = "invoices.list") => ({
    ...buildToolCallRequest(name),
    params: { name, _meta },
  });
  const { "io.modelcontextprotocol/clientCapabilities": _, ...metaWithoutCapabilities } = buildStatelessMeta();

  test.each([
    ["invalid JSON", "{", {}, 400, -32700],
    ["an array", [buildRequest()], {}, 400, -32600],
    ["no _meta", buildRequest({}), {}, 400, -32602],
    ["no capabilities", buildRequest(metaWithoutCapabilities), {}, 400, -32602],
    ["no version header", buildRequest(), { "mcp-protocol-version": undefined }, 400, -32020],
    ["a different version in the header", buildRequest(), { "mcp-protocol-version": "2025-11-25" }, 400, -32020],
    [
      "an unsupported version",
      buildRequest(buildStatelessMeta("2099-01-01")),
      { "mcp-protocol-version": "2099-01-01" },
      400,
      -32022,
    ],
    ["no Mcp-Method", buildRequest(), { "mcp-method": undefined }, 400, -32020],
    ["no Mcp-Name", buildRequest(), { "mcp-name": undefined }, 400, -32020],
    ["a different Mcp-Name", buildRequest(), { "mcp-name": "invoices.get" }, 400, -32020],
    ["initialize", { ...buildRequest(), method: "initialize" }, { "mcp-method": "initialize" }, 404, -32601],
    ["ping", { ...buildRequest(), method: "ping" }, { "mcp-method": "ping" }, 404, -32601],
    ["an unknown tool", buildRequest(undefined, "x"), { "mcp-name": "x" }, 200, -32602],
  ])("rejects %s", async (_, body, headerOverrides, status, code) => {
    const { post, api } = await startInvoiceProxy();
    // The JSON round trip removes the headers that are overridden with `undefined`.
    const requestHeaders = JSON.parse(JSON.stringify({ ...headers, ...headerOverrides }));
    expect(await post(body, { headers: requestHeaders })).toMatchObject({ status, error: { code } });
    expect(api.requests).toEqual([]);
  });

  test("decodes a base64 header value", async () => {
    const { post } = await startInvoiceProxy();
    const encodedHeaders = { ...headers, "mcp-name": `=?base64?${btoa("invoices.list")}?=` };
    expect((await post(buildRequest(), { headers: encodedHeaders })).result.resultType).toBe("complete");
  });

  test("server/discover lists every version, and tools/list has a private cache scope", async () => {
    const vitrine = await startInvoiceProxy();
    expect((await sendVersionedRequest(vitrine, STATELESS_VERSION, "server/discover")).result).toMatchObject({
      supportedVersions: PROTOCOL_VERSIONS,
      capabilities: { tools: {} },
      _meta: { "io.modelcontextprotocol/serverInfo": { name: "vitrine" } },
    });
    expect((await sendVersionedRequest(vitrine, STATELESS_VERSION, "tools/list")).result).toMatchObject({
      ttlMs: 60_000,
      cacheScope: "private",
    });
  });
});
