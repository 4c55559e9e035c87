import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import { STATELESS_VERSION, sendVersionedRequest } from "../../support/mcp-protocol.ts";
import { STRING_SCHEMA, startSqlProxyWithLists } from "../../support/sql.ts";
import { startStdioClient } from "../../support/stdio-client.ts";
import { startVitrine } from "../../support/vitrine.ts";

const startFinanceServer = (settings) => startVitrine({ upstream: { url: "http://127.0.0.1:1" }, ...settings });
const getFirstName = (tools) => tools[0].name;

test("a client that rejects dots gets underscores, however it identifies itself", async () => {
  const vitrine = await startFinanceServer();
  const listFirstName = async (options) => getFirstName(await vitrine.listTools(options));
  for (const userAgent of ["Claude-User", "codex-mcp-client/0.153.4", "openai-mcp/1.0.0 (ChatGPT)"])
    expect(await listFirstName({ headers: { "user-agent": userAgent } })).toBe("invoices_list");
  expect(await listFirstName({ headers: { "x-anthropic-client": "ClaudeAI" } })).toBe("invoices_list");
  expect(await listFirstName({ headers: { "user-agent": "claude-code/2.1.358" } })).toBe("invoices.list");
  expect(await listFirstName({ headers: { "user-agent": "Claude-User" }, queryString: "?names=dotted" })).toBe(
    "invoices.list",
  );

  const _meta = { "io.modelcontextprotocol/clientInfo": { name: "Anthropic/ClaudeAI", version: "1" } };
  const { result } = await sendVersionedRequest(vitrine, STATELESS_VERSION, "tools/list", { _meta });
  expect(getFirstName(result.tools)).toBe("invoices_list");

  for (const [name, expectedName] of [
    ["github-copilot-developer", "invoices_list"],
    ["copilot-cli", "invoices_list"],
    ["other", "invoices.list"],
  ]) {
    const client = new Client({ name, version: "1" });
    onTestFinished(() => client.close());
    const requestInit = { headers: { authorization: "Bearer test-token" } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${vitrine.url}/mcp`), { requestInit }));
    expect(getFirstName((await client.listTools()).tools)).toBe(expectedName);
  }
});

test("Claude Desktop gets underscores over stdio and through the bridge", async () => {
  const { url } = await startFinanceServer();
  const listFirstName = async (flags) => {
    const { rpc } = startStdioClient(flags, { env: { VITRINE_API_KEY: "test-token" } });
    await rpc("initialize", { protocolVersion: "2025-11-25", clientInfo: { name: "claude-ai", version: "0.1.0" } });
    return getFirstName((await rpc("tools/list", {})).result.tools);
  };
  const names = await Promise.all([listFirstName(["--upstream", url]), listFirstName(["--remote", `${url}/mcp`])]);
  expect(names).toEqual(["invoices_list", "invoices_list"]);
});

test("the finance tool list is under 16,000 characters, with every argument and each remark that a name does not imply", async () => {
  const { rpc } = await startFinanceServer();
  const { raw, result } = await rpc("tools/list", {});
  const fullTools = (await rpc("tools/list", { _meta: { "vitrine/fullSchemas": true } })).result.tools;
  const summarizeArguments = ({ inputSchema: { properties, required } }) => [
    required,
    Object.entries(properties).map(([name, schema]) => [name, schema.type, schema.enum, schema.default, schema.format]),
  ];
  expect(raw.length).toBeLessThan(16_000);
  expect(result.tools.map(summarizeArguments)).toEqual(fullTools.map(summarizeArguments));
  const { properties } = result.tools.find(({ name }) => name === "transactions.list").inputSchema;
  expect(properties.bookedAt_after.description).toContain("Warsaw");
  expect(properties.amount_gte.description).toContain("own currency");
  expect(properties.title.description).toContain("Partial match");
  expect(result.tools[0].inputSchema.properties._cursor.description).toContain("`next`");
});

test.each(["x", "ż", "円", "😀"])(
  "by default, results of %s fit 40,000 characters and 48,000 bytes",
  async (character) => {
    const rows = Array.from({ length: 30 }, (_, id) => ({ id, memo: character.repeat(2000) }));
    const lists = await startSqlProxyWithLists({ things: { fields: { memo: STRING_SCHEMA }, rows } });
    const records = await startInvoiceProxy({}, ({ path }, response) => {
      if (path.endsWith("/json")) return { memo: character.repeat(Math.ceil(40_001 / Buffer.byteLength(character))) };
      response.writeHead(200, { "content-type": "text/plain; charset=utf-8" }).end(character.repeat(60_000));
    });
    const results = [
      await lists.call("things.list", { _rows: 30 }),
      await lists.call("things.list", { _rows: 30, _fields: ["memo"] }),
      await lists.call("sql.query", { sql: "SELECT memo FROM things" }),
      await records.call("invoices.get", { id: "text" }),
    ];
    for (const { text } of results) {
      expect(Buffer.byteLength(text)).toBeGreaterThan(30_000);
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(39_000);
    }
    expect([results[0].data.complete, results[2].data.truncated]).toEqual([false, true]);
    expect((await records.call("invoices.get", { id: "json" })).errorCode).toBe("resultTooLarge");
  },
);

test("resources/read of a missing record is -32602 in the stateless version", async () => {
  const vitrine = await startInvoiceProxy(
    { allowPrefixes: ["/invoices"] },
    (_, response) => void response.writeHead(404).end(),
  );
  const readError = async (version) =>
    (await sendVersionedRequest(vitrine, version, "resources/read", { uri: "/invoices/9" })).error;
  expect(await readError(STATELESS_VERSION)).toMatchObject({ code: -32602, data: { status: 404, uri: "/invoices/9" } });
  expect((await readError("2025-11-25")).code).toBe(-32000);
});
