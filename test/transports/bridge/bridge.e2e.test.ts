import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Client as ClientV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioTransportV2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { CLI_PATH, runCli } from "../../support/cli.ts";
import { COMPANY_API_SPEC, createCompanyApiHandler } from "../../support/company-api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { parseJsonLines } from "../../support/mcp-protocol.ts";
import { startStdioClient } from "../../support/stdio-client.ts";
import { startProxy } from "../../support/vitrine.ts";

const env = { VITRINE_API_KEY: "key-of-ann" };
const PING_RESPONSE = { jsonrpc: "2.0", id: 1, result: {} };
const PING_LINE = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" })}\n`;

test.each([
  ["with a handshake", () => new Client({ name: "test", version: "1" }), StdioClientTransport],
  [
    "without a handshake",
    () => new ClientV2({ name: "test", version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    StdioTransportV2,
  ],
])("forwards calls from the official client %s", async (_, createClient, Transport) => {
  const { api, url } = await startProxy(COMPANY_API_SPEC, (_, response) =>
    sendJson(response, '{"id":9007199254740993,"sum":12345678901234567.89}'),
  );
  const client = createClient();
  onTestFinished(() => client.close());
  await client.connect(
    new Transport({
      command: process.execPath,
      args: [CLI_PATH, "stdio", "--remote", `${url}/mcp?names=underscore`],
      env,
    }),
  );
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("invoices_get");
  const { content } = await client.callTool({ name: "invoices_get", arguments: { id: 1 } });
  expect(content[0].text).toBe('{"id":9007199254740993,"sum":12345678901234567.89}');
  expect(api.requests[0].headers.authorization).toBe("Bearer key-of-ann");
  await expect(client.callTool({ name: "faktury żółte", arguments: {} })).rejects.toMatchObject({
    code: -32602,
    message: expect.stringContaining("faktury żółte"),
  });
});

test("sends the key, the agent id, --header and the negotiated version, with the request body unchanged", async () => {
  const bodies = [];
  const server = await startApi(async (request, response) => {
    bodies.push(String((await once(request, "data"))[0]));
    sendJson(response, '{\n "jsonrpc": "2.0",\r\n "id": 1, "result": {"protocolVersion": "2025-06-18"}}\n');
  });
  const lines = [
    '{"jsonrpc":"2.0","id":1,"method":"initialize"}',
    '{"jsonrpc":"2.0", "id":9007199254740993,"method":"x","params":{"a":1.10}}',
  ];
  const { stdout } = await runCli(["stdio", "--remote", server.url, "--header", "instance=acme"], {
    env: { ...env, VITRINE_AGENT_ID: "month-end" },
    input: lines.join("\n"),
  });
  expect(bodies).toEqual(lines);
  expect(stdout.trim().split("\n")).toHaveLength(2);
  expect(server.requests[1]).toMatchObject({
    path: "/mcp",
    headers: {
      authorization: "Bearer key-of-ann",
      "x-agent-id": "month-end",
      instance: "acme",
      "mcp-protocol-version": "2025-06-18",
    },
  });
});

test("forwards progress notifications to the client, and a cancellation to the API", async () => {
  const { api, url } = await startProxy(COMPANY_API_SPEC, (request, response) =>
    request.path === "/invoices/9" ? response : createCompanyApiHandler()(request),
  );
  const client = startStdioClient(["--remote", url], { env });
  await client.initialize();
  const { result } = await client.rpc("tools/call", {
    name: "invoices.list",
    arguments: { _rows: 4 },
    _meta: { progressToken: "p" },
  });
  expect(JSON.parse(result.content[0].text).complete).toBe(true);
  expect(client.notifications[0]).toMatchObject({
    method: "notifications/progress",
    params: { progressToken: "p", progress: 2 },
  });

  client.send({ id: "slow", method: "tools/call", params: { name: "invoices.get", arguments: { id: 9 } } });
  await vi.waitFor(() => expect(api.requests.at(-1).path).toBe("/invoices/9"), 10_000);
  client.send({ method: "notifications/cancelled", params: { requestId: "slow" } });
  await vi.waitFor(() => expect(api.requests.at(-1).socket.destroyed).toBe(true), 10_000);
  expect((await client.closeStdin()).stdout).not.toContain("slow");
});

test("converts each HTTP failure to a JSON-RPC error with a hint, and keeps running", async () => {
  let sendResponse;
  const server = await startApi((_, response) => void sendResponse(response));
  const client = startStdioClient(["--remote", server.url], { env });
  const cases = [
    [(response) => response.writeHead(307, { location: "/other?token=x" }).end(), /redirects to \/other, .*--remote/],
    [(response) => response.writeHead(502).end("<html>Bad gateway"), /502.*Retry/],
    [(response) => response.writeHead(200).end("<html>Sign in"), /200.*no MCP message.*\/mcp/],
    [(response) => sendJson(response, { status: "ok" }), /200.*no MCP message/],
    [(response) => response.writeHead(202).end(), /202.*no MCP message/],
    [
      (response) => sendJson(response, { error: { code: -32000, message: "Expired (401)." } }, 401),
      /Expired.*VITRINE_API_KEY/,
    ],
    [
      (response) => response.writeHead(200, { "content-type": "text/event-stream" }).end(": hi\n\n"),
      /502.*event stream/,
    ],
    [(response) => response.destroy(), /502.*(UND_ERR_SOCKET|ECONNRESET)/],
  ];
  for (const [sendFailure, expectedPattern] of cases) {
    sendResponse = sendFailure;
    expect((await client.rpc("tools/list")).error).toMatchObject({
      code: -32000,
      message: expect.stringMatching(expectedPattern),
    });
  }
  expect(new Set(server.requests.map(({ path }) => path))).toEqual(new Set(["/mcp"]));
});

test("returns an error for invalid JSON and for each request of a failed batch, but not for a notification", async () => {
  const server = await startApi((_, response) => response.writeHead(503).end());
  const notification = { jsonrpc: "2.0", method: "notifications/initialized" };
  const input = [
    "{",
    JSON.stringify(notification),
    JSON.stringify([{ ...notification, id: 0 }, notification, { ...notification, id: "b" }]),
  ].join("\n");
  const { stdout } = await runCli(["stdio", "--remote", server.url], { input });
  expect(parseJsonLines(stdout)).toMatchObject([
    { id: null, error: { code: -32700 } },
    [{ id: 0, error: { data: { status: 503 } } }, { id: "b" }],
  ]);
});

test.each([
  [["stdio", "--remote", "http://vitrine.invalid/mcp"], /vitrine\.invalid.*https/],
  [["login", "http://vitrine.invalid/mcp"], /vitrine\.invalid.*https/],
  [["stdio", "--remote"], /vitrine login URL/],
  [["stdio", "--remote", "https://vitrine.invalid", "--spec", "a.yaml"], /--spec.*--remote/],
])("exits with 2 for %j", async (args, expectedPattern) => {
  expect(await runCli(args, { env })).toMatchObject({ code: 2, stderr: expect.stringMatching(expectedPattern) });
});

describe("login", () => {
  test("saves a key, and sends it only to the URL that it was saved for", async () => {
    const [server, otherServer] = [await startApi(() => PING_RESPONSE), await startApi(() => PING_RESPONSE)];
    const env = { VITRINE_STATE_DIR: createTempDirectory() };
    const loginResult = await runCli(["login", server.url], { env, input: "saved-key\n" });
    expect(loginResult.code).toBe(0);
    expect(loginResult.stdout + loginResult.stderr).not.toContain("saved-key");
    const loginPath = join(env.VITRINE_STATE_DIR, "login.json");
    expect(statSync(loginPath).mode & 0o777).toBe(0o600);
    expect(JSON.parse(readFileSync(loginPath, "utf8"))).toEqual({
      version: 1,
      url: `${server.url}/mcp`,
      key: "saved-key",
    });

    for (const urlArgs of [[], [`${server.url}/mcp?names=underscore`], [`${server.url}/other/mcp`], [otherServer.url]])
      await runCli(["stdio", "--remote", ...urlArgs], { env, input: PING_LINE });
    const authorizations = [...server.requests.slice(1), ...otherServer.requests].map(
      ({ headers }) => headers.authorization,
    );
    expect(authorizations).toEqual(["Bearer saved-key", "Bearer saved-key", undefined, undefined]);
  });

  test("does not save a key that the server rejects", async () => {
    const server = await startApi((_, response) => sendJson(response, {}, 401));
    const stateDirectory = createTempDirectory();
    const loginResult = await runCli(["login", server.url], { env: { ...env, VITRINE_STATE_DIR: stateDirectory } });
    expect(loginResult).toMatchObject({ code: 1, stderr: expect.stringMatching(/401.*saved/) });
    expect(() => statSync(join(stateDirectory, "login.json"))).toThrow();
  });
});
