import { ok } from "node:assert";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { PAYLOADS } from "./payloads.ts";
import { launchProcess } from "./process.ts";
import { parseRpcResult, type RpcClient } from "./rpc-client.ts";
import type { McpProcess } from "./servers.ts";

/** Finds a message's `id` without parsing a large line. Vitrine writes it near the start, and the competitor at the end. */
const MESSAGE_ID_PATTERN = /^\{"jsonrpc":"2\.0","id":(\d+),|"id":(\d+)}$/;

/** Runs `node ...args` as a stdio MCP server, and waits for its responses to `initialize` and `tools/list`. */
export async function launchStdioServer(args: string[]): Promise<McpProcess> {
  const server = launchProcess(args, { pipeStdio: true, env: { VITRINE_API_KEY: "demo" } });
  const resolversById = new Map<number, (line: string) => void>();
  createInterface({ input: server.child.stdout as Readable }).on("line", (line) => {
    const [, leadingId, trailingId] = MESSAGE_ID_PATTERN.exec(line.slice(0, 40) + line.slice(-30)) ?? [];
    resolversById.get(Number(leadingId ?? trailingId))?.(line);
  });
  server.child.on("exit", (exitCode) => {
    for (const resolve of resolversById.values()) resolve(`{"error":"The server exited with code ${exitCode}."}`);
  });
  let lastId = 0;
  const rpc: RpcClient = async (method, params) => {
    const id = ++lastId;
    server.child.stdin?.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    const line = await new Promise<string>((resolve) => resolversById.set(id, resolve));
    resolversById.delete(id);
    return parseRpcResult(line);
  };
  await rpc("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  const toolCount = (await rpc("tools/list")).tools.length;
  ok(toolCount >= PAYLOADS.length, `tools/list returned ${toolCount} tools; expected at least ${PAYLOADS.length}.`);
  return { ...server, rpc };
}
