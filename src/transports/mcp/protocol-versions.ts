/** The supported MCP protocol versions, and how a request selects one. Versions are ISO dates, so they sort as strings. */
import type { IncomingHttpHeaders } from "node:http";
import { isObject } from "../../core/json/lossless.ts";
import { truncateText } from "../../core/text/words.ts";
import { JSON_RPC_INVALID_PARAMS, JsonRpcError, type JsonRpcRequest, MAX_QUOTED_VALUE_CHARS } from "./jsonrpc.ts";

/** The first version without a handshake. Each request states its version in `params._meta`. */
export const STATELESS_MCP_VERSION = "2026-07-28";
/** The last version with a handshake. From this version on, an invalid argument is a tool result that the model can read. */
export const LATEST_HANDSHAKE_MCP_VERSION = "2025-11-25";
/** The version of a request that states none. It is also the only version that allows batches. */
export const DEFAULT_MCP_VERSION = "2025-03-26";
export const SUPPORTED_MCP_VERSIONS: readonly string[] = [
  STATELESS_MCP_VERSION,
  LATEST_HANDSHAKE_MCP_VERSION,
  "2025-06-18",
  DEFAULT_MCP_VERSION,
  "2024-11-05",
];

/** The prefix of the `_meta` keys that MCP reserves. */
export const MCP_META_PREFIX = "io.modelcontextprotocol/";
export const PROTOCOL_VERSION_META_KEY: string = `${MCP_META_PREFIX}protocolVersion`;
export const CLIENT_CAPABILITIES_META_KEY: string = `${MCP_META_PREFIX}clientCapabilities`;

const JSON_RPC_HEADER_MISMATCH = -32020;
const JSON_RPC_UNSUPPORTED_VERSION = -32022;

/** MCP's encoding for a header value that is not plain ASCII: `=?base64?VALUE?=`. */
const BASE64_HEADER_PATTERN = /^=\?base64\?(.*)\?=$/;

/** Returns the version that `initialize` selects: `requestedVersion` if it is a supported handshake version, else the latest. */
export function negotiateProtocolVersion(requestedVersion: unknown): string {
  const isHandshakeVersion =
    typeof requestedVersion === "string" &&
    isSupportedVersion(requestedVersion) &&
    requestedVersion !== STATELESS_MCP_VERSION;
  return isHandshakeVersion ? requestedVersion : LATEST_HANDSHAKE_MCP_VERSION;
}

/**
 * Returns the protocol version of `request`, or throws a JsonRpcError if it is unsupported or inconsistent.
 * `negotiatedVersion` comes from the MCP-Protocol-Version header or from a handshake. `headers` is absent on stdio.
 */
export function resolveProtocolVersion(
  request: JsonRpcRequest,
  negotiatedVersion: string | undefined,
  headers?: IncomingHttpHeaders,
): string {
  const meta = isObject(request.params._meta) ? request.params._meta : {};
  const bodyVersion = meta[PROTOCOL_VERSION_META_KEY];
  if (bodyVersion === undefined && negotiatedVersion !== STATELESS_MCP_VERSION)
    return resolveHandshakeVersion(request.method, negotiatedVersion);

  if (typeof bodyVersion !== "string" || !isObject(meta[CLIENT_CAPABILITIES_META_KEY])) {
    const message = `params._meta requires "${PROTOCOL_VERSION_META_KEY}" and "${CLIENT_CAPABILITIES_META_KEY}".`;
    throw new JsonRpcError(JSON_RPC_INVALID_PARAMS, message, 400);
  }
  if (headers) assertHeaderMatchesBody(headers, "MCP-Protocol-Version", bodyVersion, "the version in params._meta");
  if (!isSupportedVersion(bodyVersion)) throw createUnsupportedVersionError(bodyVersion);
  if (headers && bodyVersion === STATELESS_MCP_VERSION) assertRoutingHeadersMatchBody(headers, request);
  return bodyVersion;
}

/**
 * Returns the id, as JSON text, for the error response to a message that has no valid id.
 * JSON-RPC specifies `null`, but the MCP schemas from 2025-11-25 on require the id to be omitted.
 */
export function getFallbackResponseId(negotiatedVersion: string | undefined): string | undefined {
  return negotiatedVersion && negotiatedVersion >= LATEST_HANDSHAKE_MCP_VERSION ? undefined : "null";
}

/** Returns the protocol version of a request whose body states none. */
function resolveHandshakeVersion(method: string, negotiatedVersion: string | undefined): string {
  if (negotiatedVersion === undefined) return DEFAULT_MCP_VERSION;
  if (isSupportedVersion(negotiatedVersion)) return negotiatedVersion;
  // `initialize` is how a client finds a supported version, so an unsupported header must not fail it.
  if (method === "initialize") return DEFAULT_MCP_VERSION;
  throw createUnsupportedVersionError(negotiatedVersion);
}

function isSupportedVersion(version: string): boolean {
  return SUPPORTED_MCP_VERSIONS.includes(version);
}

function createUnsupportedVersionError(version: string): JsonRpcError {
  const requested = truncateText(version, MAX_QUOTED_VALUE_CHARS);
  const message = `Protocol version ${requested} is not supported. Use one of ${SUPPORTED_MCP_VERSIONS.join(", ")}.`;
  return new JsonRpcError(JSON_RPC_UNSUPPORTED_VERSION, message, 400, { supported: SUPPORTED_MCP_VERSIONS, requested });
}

/** Checks the headers in which the stateless version repeats the method and the tool name or resource URI. */
function assertRoutingHeadersMatchBody(headers: IncomingHttpHeaders, { method, params }: JsonRpcRequest): void {
  assertHeaderMatchesBody(headers, "Mcp-Method", method, "method");
  if (method === "tools/call") assertHeaderMatchesBody(headers, "Mcp-Name", params.name, "params.name");
  if (method === "resources/read") assertHeaderMatchesBody(headers, "Mcp-Name", params.uri, "params.uri");
}

/** Throws unless the header `headerName` equals `bodyValue`. The error names `bodyField`, and quotes neither value. */
function assertHeaderMatchesBody(
  headers: IncomingHttpHeaders,
  headerName: string,
  bodyValue: unknown,
  bodyField: string,
): void {
  const headerValue = headers[headerName.toLowerCase()];
  if (typeof headerValue === "string" && decodeHeaderValue(headerValue) === bodyValue) return;
  const problem = headerValue === undefined ? "is missing" : "does not match the request body";
  const message = `The ${headerName} header ${problem}. It must equal ${bodyField}.`;
  throw new JsonRpcError(JSON_RPC_HEADER_MISMATCH, message, 400);
}

function decodeHeaderValue(headerValue: string): string {
  const base64 = BASE64_HEADER_PATTERN.exec(headerValue)?.[1];
  return base64 === undefined ? headerValue : Buffer.from(base64, "base64").toString();
}
