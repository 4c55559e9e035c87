import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";

export const STATELESS_VERSION = "2026-07-28";
export const PROTOCOL_VERSIONS = [STATELESS_VERSION, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

export function buildStatelessMeta(version = STATELESS_VERSION) {
  return { "io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {} };
}

/** Sends a request with the headers and the `_meta` that a client of `protocolVersion` would send. */
export function sendVersionedRequest({ post }, protocolVersion, method, params = {}, options = {}) {
  if (protocolVersion !== STATELESS_VERSION)
    return post({ jsonrpc: "2.0", id: 1, method, params }, { protocolVersion, ...options });
  const targetName = params.name ?? params.uri;
  return post(
    { jsonrpc: "2.0", id: 1, method, params: { ...params, _meta: { ...buildStatelessMeta(), ...params._meta } } },
    {
      protocolVersion,
      ...options,
      headers: { "mcp-method": method, ...(targetName && { "mcp-name": targetName }), ...options.headers },
    },
  );
}

export function buildToolCallRequest(name, args = {}, id = 1) {
  return { jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: args } };
}

export function buildCancelNotification(requestId) {
  return { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } };
}

/** Parses the newline-delimited messages that a stdio server wrote to `stdout`. */
export function parseJsonLines(stdout) {
  return stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** Parses the JSON data of each server-sent event in `streamText`. */
export function parseSseEvents(streamText) {
  return [...streamText.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
}

/** Sends a request with exactly `options.headers`. `fetch` would add its own, and cannot override Host. */
export async function sendRawRequest(url, { body, ...options } = {}) {
  const [response] = await once(request(url, { agent: false, ...options }).end(body), "response");
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}
