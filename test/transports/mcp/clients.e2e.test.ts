import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Client as ClientV2, StreamableHTTPClientTransport as HttpV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { CLI_PATH } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { buildInvoiceApiFlags, PDF_BYTES, PNG_BYTES, startInvoiceProxy } from "../../support/invoice-api.ts";
import { buildToolCallRequest, STATELESS_VERSION } from "../../support/mcp-protocol.ts";
import { findExecutable } from "../../support/prerequisites.ts";

const SDK_V1 = { Client: ClientV1, Http: HttpV1, Stdio: StdioV1 };
const SDK_V2 = { Client: ClientV2, Http: HttpV2, Stdio: StdioV2 };

describe.each([
  { name: "v1", sdk: SDK_V1 },
  { name: "v2 with a handshake", sdk: SDK_V2, protocolVersion: "2025-11-25" },
  {
    name: "v2 without a handshake",
    sdk: SDK_V2,
    protocolVersion: STATELESS_VERSION,
    options: { versionNegotiation: { mode: "auto" } },
  },
])("the official client, $name", ({ sdk, options, protocolVersion }) => {
  test.each(["http", "stdio"])("lists and calls tools over %s", async (transport) => {
    const { api, url } = await startInvoiceProxy();
    const client = new sdk.Client({ name: "test", version: "1" }, options);
    onTestFinished(() => client.close());
    const env = { VITRINE_API_KEY: "my-token", VITRINE_STATE_DIR: createTempDirectory() };
    await client.connect(
      transport === "http"
        ? new sdk.Http(new URL(`${url}/mcp`), { requestInit: { headers: { authorization: "Bearer my-token" } } })
        : new sdk.Stdio({ command: process.execPath, args: [CLI_PATH, "stdio", ...buildInvoiceApiFlags(api)], env }),
    );
    const callTool = (name, args) => client.callTool({ name, arguments: args });

    expect(client.getNegotiatedProtocolVersion?.()).toBe(protocolVersion);
    expect(client.getServerCapabilities()).toEqual({
      tools: transport === "stdio" && protocolVersion !== STATELESS_VERSION ? { listChanged: true } : {},
    });
    expect(client.getInstructions()).toContain("Read-only");
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(["invoices.list", "invoices.get"]));
    expect(tools.filter((tool) => !tool.annotations.readOnlyHint)).toEqual([]);

    expect((await callTool("invoices.get", { id: "7" })).content).toEqual([
      { type: "text", text: '{"id":"7","amount":"12.30"}' },
    ]);
    expect(api.requests[0].headers.authorization).toBe("Bearer my-token");
    expect((await callTool("invoices.scan", { id: "7" })).content[0].data).toBe(PNG_BYTES.toString("base64"));
    expect((await callTool("invoices.pdf", { id: "7" })).content[0].resource.blob).toBe(PDF_BYTES.toString("base64"));
    expect(await callTool("invoices.get", {})).toMatchObject({ isError: true });
    await expect(callTool("invoices.get", { id: "status-404" })).rejects.toMatchObject({
      code: -32000,
      message: expect.stringContaining("Upstream error detail"),
      data: { status: 404 },
    });
    await expect(callTool("invoices.gte", {})).rejects.toMatchObject({ code: -32602 });

    const progressReports = [];
    const listParams = { name: "invoices.list", arguments: { _rows: 6 } };
    const requestOptions = { onprogress: (report) => progressReports.push(report) };
    // In v1, the second parameter is the result schema.
    const listResult = await (sdk === SDK_V1
      ? client.callTool(listParams, undefined, requestOptions)
      : client.callTool(listParams, requestOptions));
    expect(JSON.parse(listResult.content[0].text)).toMatchObject({ total: 6, complete: true });
    expect(progressReports[0]).toMatchObject({ total: 6 });
  });
});

const curlPath = findExecutable("curl");

test.skipIf(!curlPath)("serves a curl POST with no handshake, Accept header or protocol version", async () => {
  const { url } = await startInvoiceProxy();
  const body = JSON.stringify(buildToolCallRequest("invoices.get", { id: 7 }));
  const args = ["-qsf", `${url}/mcp`, "-H", "Accept:", "-H", "Authorization: Bearer t", "-d", body];
  const { stdout } = await promisify(execFile)(curlPath, args);
  expect(JSON.parse(stdout).result).toEqual({ content: [{ type: "text", text: '{"id":"7","amount":"12.30"}' }] });
});
