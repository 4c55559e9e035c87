/** A minimal MCP client for Vitrine's HTTP endpoint. */
import { Pool } from "undici";

export interface RpcResult {
  content: { text: string }[];
  tools: { name: string }[];
  nextCursor?: string;
  isError?: boolean;
}

/** Sends one JSON-RPC request and returns its result. Throws on a protocol error or a tool error. */
export type RpcClient = (method: string, params?: Record<string, unknown>) => Promise<RpcResult>;

export const MCP_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

/** Creates a client for the server at `url`. With `isStateless`, it uses protocol version 2026-07-28. */
export function createRpcClient(url: string, { token = "demo", isStateless = false } = {}): RpcClient {
  const pool = new Pool(url, { connections: 64 });
  const protocolVersion = isStateless ? "2026-07-28" : "2025-11-25";
  const _meta = isStateless
    ? { "io.modelcontextprotocol/protocolVersion": protocolVersion, "io.modelcontextprotocol/clientCapabilities": {} }
    : undefined;
  return async (method, params = {}) => {
    const headers = {
      ...MCP_HEADERS,
      ...(token && { authorization: `Bearer ${token}` }),
      "mcp-protocol-version": protocolVersion,
      ...(isStateless && { "mcp-method": method, "mcp-name": String(params.name) }),
    };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } });
    const response = await pool.request({ method: "POST", path: "/mcp", headers, body });
    return parseRpcResult(await response.body.text());
  };
}

export function parseRpcResult(responseJson: string): RpcResult {
  const { result } = JSON.parse(responseJson);
  if (!result || result.isError) throw new Error(`The call failed: ${responseJson.slice(0, 500)}`);
  return result;
}

export async function callToolForText(rpc: RpcClient, name: string, args: object = {}): Promise<string> {
  return (await rpc("tools/call", { name, arguments: args })).content[0]?.text ?? "";
}
