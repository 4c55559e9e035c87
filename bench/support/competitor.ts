/** The competitor is @ivotoby/openapi-mcp-server, the MCP server that the benchmarks compare Vitrine with. */
import { once } from "node:events";
import { get } from "node:http";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { Pool } from "undici";
import type { BenchmarkTarget } from "./measure.ts";
import type { Payload } from "./payloads.ts";
import { launchServer } from "./process.ts";
import { callToolForText, MCP_HEADERS, parseRpcResult, type RpcClient } from "./rpc-client.ts";
import type { BenchmarkServer, McpProcess } from "./servers.ts";

const COMPETITOR_CLI_PATH = join(
  dirname(createRequire(import.meta.url).resolve("@ivotoby/openapi-mcp-server")),
  "../bin/mcp-server.js",
);

/** The competitor writes `id` as the last key of a message, so it can be read without parsing a large message. */
const TRAILING_ID_PATTERN = /"id":(\d+)}$/;

/** Returns the `node` arguments that start the competitor on stdio. */
export function buildCompetitorArguments(apiUrl: string, specPath: string): string[] {
  return [
    COMPETITOR_CLI_PATH,
    "-u",
    apiUrl,
    "-s",
    specPath,
    "--verbose",
    "false",
    "--headers",
    "Authorization:Bearer demo",
  ];
}

/** Starts the competitor on HTTP and connects a client. */
export async function launchCompetitor(apiUrl: string, specPath: string): Promise<BenchmarkServer> {
  const args = [...buildCompetitorArguments(apiUrl, specPath), "-t", "http", "--host", "127.0.0.1"];
  const server = await launchServer((port) => [...args, "-p", port]);
  return { ...server, rpc: await connectCompetitorClient(server.url) };
}

/** Initializes a session. The competitor requires one, and sends each tool result on the session's SSE stream. */
async function connectCompetitorClient(url: string): Promise<RpcClient> {
  const pool = new Pool(url, { connections: 65, bodyTimeout: 0 });
  const postMessage = (message: object, headers?: object): ReturnType<Pool["request"]> =>
    pool.request({
      method: "POST",
      path: "/mcp",
      headers: { ...MCP_HEADERS, ...headers },
      body: JSON.stringify({ jsonrpc: "2.0", ...message }),
    });
  const initializeResponse = await postMessage({
    id: 0,
    method: "initialize",
    params: { protocolVersion: "2025-03-26", capabilities: {}, clientInfo: { name: "bench", version: "1" } },
  });
  await initializeResponse.body.dump();
  const sessionHeaders = { "mcp-session-id": String(initializeResponse.headers["mcp-session-id"]) };

  const resolversById = new Map<number, (message: string) => void>();
  const streamRequest = get(`${url}/mcp`, { headers: { accept: "text/event-stream", ...sessionHeaders } }, (input) => {
    createInterface({ input })
      .on("error", () => {})
      .on("line", (line) => {
        const message = line.replace(/^data: /, "");
        resolversById.get(Number(TRAILING_ID_PATTERN.exec(message.slice(-30))?.[1]))?.(message);
      });
  }).on("error", () => {});
  // The response headers arrive only with the first message, so wait only until the request has been sent.
  await once(streamRequest, "finish");

  let lastId = 0;
  return async (method, params) => {
    const id = ++lastId;
    const streamedMessage = new Promise<string>((resolve) => resolversById.set(id, resolve));
    const response = await postMessage({ id, method, params }, sessionHeaders);
    const responseBody = await response.body.text();
    const message = response.statusCode === 202 ? await streamedMessage : responseBody;
    resolversById.delete(id);
    return parseRpcResult(message);
  };
}

/** Returns the name of the tool that lists invoices, which is the first tool of a `competitor` with the finance spec. */
export async function getCompetitorInvoicesToolName(competitor: McpProcess): Promise<string> {
  return (await competitor.rpc("tools/list")).tools[0]?.name ?? "";
}

/** Creates a target that requests `payload` from `competitor`, and requires `payload.endMarker` in the result. */
export function createCompetitorTarget(competitor: McpProcess, payload: Payload): BenchmarkTarget {
  return {
    processes: [competitor],
    async call() {
      const text = await callToolForText(competitor.rpc, payload.competitorToolName, payload.args);
      if (!text.includes(payload.endMarker))
        throw new Error(`The competitor's result for "${payload.label}" does not contain "${payload.endMarker}".`);
    },
  };
}
