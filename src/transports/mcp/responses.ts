/**
 * Serializes results and errors as MCP responses. Tool results and tool lists are already JSON bytes,
 * so they are spliced into the response text without being parsed again.
 */
import type { ErrorKind } from "../../core/error-codes.ts";
import type { CallError } from "../../core/errors.ts";
import { embedJsonString } from "../../core/json/escape.ts";
import { CORRECTED_SQL_META_KEY, FILE_NAME_META_KEY } from "../../core/mcp-meta.ts";
import { InsufficientScopeError } from "../../core/permissions.ts";
import { getResultChunks, type ToolResult } from "../../core/tool.ts";
import { VERSION } from "../../package.ts";
import type { Settings } from "../../settings/settings.ts";
import {
  buildJsonRpcErrorResponse,
  JSON_RPC_FORBIDDEN,
  JSON_RPC_INTERNAL_ERROR,
  JSON_RPC_INVALID_PARAMS,
  JSON_RPC_SERVER_ERROR,
  JsonRpcError,
  type JsonRpcResponse,
} from "./jsonrpc.ts";
import { LATEST_HANDSHAKE_MCP_VERSION, MCP_META_PREFIX, STATELESS_MCP_VERSION } from "./protocol-versions.ts";

/** The parts of a request that its response depends on. */
export interface JsonRpcRequestInfo {
  /** The request id as JSON text. */
  id: string;
  protocolVersion: string;
}

/** The value of the `errors` setting. */
export type McpErrorStyle = Settings["errors"];

export const MCP_SERVER_INFO = { name: "vitrine", version: VERSION };

/** How long a client may cache a list or a `server/discover` result. */
const LIST_CACHE_TTL_MS = 60_000;
/** The members that the stateless protocol version adds to every result, as JSON text. */
const STATELESS_RESULT_MEMBERS = stringifyMembers({
  resultType: "complete",
  _meta: { [`${MCP_META_PREFIX}serverInfo`]: MCP_SERVER_INFO },
});
/** A client of an earlier version rejects a result that has `resource_link` content. */
const RESOURCE_LINK_MCP_VERSION = "2025-06-18";
/** The image formats that models accept. Any other format is sent as an embedded resource, like other files. */
const IMAGE_MEDIA_TYPE_PATTERN = /^image\/(png|jpeg|gif|webp)$/;

/** Builds a success response whose `result` has the members of `fields`. */
export function buildJsonRpcResultResponse(requestInfo: JsonRpcRequestInfo, fields: object): JsonRpcResponse {
  const [prefix, suffix] = buildResultEnvelope(requestInfo);
  return { status: 200, body: prefix + stringifyMembers(fields) + suffix };
}

/** Builds a success response that the client may cache for `ttlMs`. */
export function buildCacheableResultResponse(
  requestInfo: JsonRpcRequestInfo,
  fields: object,
  ttlMs: number = LIST_CACHE_TTL_MS,
): JsonRpcResponse {
  return buildJsonRpcResultResponse(requestInfo, { ...fields, ...buildCacheFields(requestInfo, ttlMs) });
}

/** Builds the response to `tools/list`. Concatenated, `toolListChunks` is the JSON array of tool definitions. */
export function buildToolListResponse(requestInfo: JsonRpcRequestInfo, toolListChunks: Buffer[]): JsonRpcResponse {
  const [prefix, suffix] = buildResultEnvelope(requestInfo);
  const cacheMembers = stringifyMembers(buildCacheFields(requestInfo, LIST_CACHE_TTL_MS));
  const trailer = cacheMembers ? `,${cacheMembers}${suffix}` : suffix;
  return {
    status: 200,
    body: Buffer.concat([Buffer.from(`${prefix}"tools":`), ...toolListChunks, Buffer.from(trailer)]),
  };
}

/** Builds the response to `tools/call`, with `result` as text, image or embedded-resource content. */
export function buildToolCallResponse(requestInfo: JsonRpcRequestInfo, result: ToolResult): JsonRpcResponse {
  if (result.type === "text" && result.exportedFile && requestInfo.protocolVersion >= RESOURCE_LINK_MCP_VERSION) {
    const { uri, name, mediaType: mimeType, sizeBytes: size } = result.exportedFile;
    const link = { type: "resource_link", uri, name, mimeType, size };
    return buildJsonRpcResultResponse(requestInfo, {
      content: [{ type: "text", text: result.bytes.toString() }, link],
    });
  }
  if (result.type === "text") {
    const [prefix, suffix] = buildResultEnvelope(requestInfo);
    return {
      status: 200,
      body: embedJsonString(`${prefix}"content":[{"type":"text","text":`, getResultChunks(result), `}]${suffix}`),
    };
  }
  const { mediaType, uri, fileName } = result;
  const base64 = result.bytes.toString("base64");
  const content = IMAGE_MEDIA_TYPE_PATTERN.test(mediaType)
    ? { type: "image", data: base64, mimeType: mediaType }
    : { type: "resource", resource: { uri, mimeType: mediaType, blob: base64 } };
  const _meta = fileName === undefined ? undefined : { [FILE_NAME_META_KEY]: fileName };
  return buildJsonRpcResultResponse(requestInfo, { content: [{ ...content, _meta }] });
}

/** Builds the response to `resources/read`. Its TTL is 0, because `result` is live data. */
export function buildResourceReadResponse(
  requestInfo: JsonRpcRequestInfo,
  uri: string,
  result: ToolResult,
): JsonRpcResponse {
  const payload =
    result.type === "text" ? { text: result.bytes.toString() } : { blob: result.bytes.toString("base64") };
  const contents = [{ uri, mimeType: result.mediaType ?? "application/json", ...payload }];
  return buildCacheableResultResponse(requestInfo, { contents }, 0);
}

/** Builds the response to a `resources/read` of `uri` for which the API has no record. The stateless version specifies -32602. */
export function buildResourceNotFoundResponse(
  { id, protocolVersion }: JsonRpcRequestInfo,
  uri: string,
  { message, data }: CallError,
): JsonRpcResponse {
  const code = protocolVersion === STATELESS_MCP_VERSION ? JSON_RPC_INVALID_PARAMS : JSON_RPC_SERVER_ERROR;
  return buildJsonRpcErrorResponse(id, new JsonRpcError(code, message, 200, { ...data, uri }));
}

/** Builds the response to a `tools/call` that failed with `error`: a result with `isError`, or a JSON-RPC error. */
export function buildToolCallErrorResponse(
  requestInfo: JsonRpcRequestInfo,
  error: CallError,
  errorStyle: McpErrorStyle,
): JsonRpcResponse {
  const { correctedSql } = error.data;
  const _meta = correctedSql && { [CORRECTED_SQL_META_KEY]: correctedSql };
  const response = isSentAsToolResult(error.kind, requestInfo.protocolVersion, errorStyle)
    ? buildJsonRpcResultResponse(requestInfo, {
        content: [{ type: "text", text: error.message, _meta }],
        isError: true,
      })
    : buildJsonRpcErrorResponse(requestInfo.id, toJsonRpcError(error));
  return applyAuthChallenge(response, error);
}

/**
 * Converts a CallError to a JSON-RPC error. The HTTP status is 200 unless signing in would fix the error,
 * because for any other status clients show the model a transport error instead of `message`.
 */
export function toJsonRpcError({ kind, message, data }: CallError): JsonRpcError {
  switch (kind) {
    case "unknownTool":
    case "argument":
      return new JsonRpcError(JSON_RPC_INVALID_PARAMS, message);
    case "signIn":
      return new JsonRpcError(JSON_RPC_SERVER_ERROR, message, 401, data);
    case "denied":
      return new JsonRpcError(JSON_RPC_FORBIDDEN, message, 200, data);
    case "internal":
      return new JsonRpcError(JSON_RPC_INTERNAL_ERROR, message, 200, data);
    default:
      return new JsonRpcError(JSON_RPC_SERVER_ERROR, message, 200, data);
  }
}

/** Gives `response` the HTTP status that makes a client sign in again, if that would fix `error`: 401, or 403 for a missing scope. */
export function applyAuthChallenge(response: JsonRpcResponse, error: CallError): JsonRpcResponse {
  if (error instanceof InsufficientScopeError) return { ...response, status: 403, requiredScope: error.scope };
  return error.kind === "signIn" ? { ...response, status: 401 } : response;
}

/** Returns whether an error of `kind` is sent as a tool result with `isError`, and not as a JSON-RPC error. */
function isSentAsToolResult(kind: ErrorKind, protocolVersion: string, errorStyle: McpErrorStyle): boolean {
  switch (kind) {
    case "failed":
      return true;
    case "argument":
      return protocolVersion >= LATEST_HANDSHAKE_MCP_VERSION;
    case "api":
    case "limit":
    case "denied":
    case "signIn":
      return errorStyle === "result";
    default:
      return false;
  }
}

/** Returns the JSON text that goes before and after the members of a result. */
function buildResultEnvelope({ id, protocolVersion }: JsonRpcRequestInfo): [prefix: string, suffix: string] {
  return [
    `{"jsonrpc":"2.0","id":${id},"result":{`,
    protocolVersion === STATELESS_MCP_VERSION ? `,${STATELESS_RESULT_MEMBERS}}}` : "}}",
  ];
}

/** Returns the fields that allow caching for `ttlMs`, for this caller only. Versions with a handshake have no such fields. */
function buildCacheFields({ protocolVersion }: JsonRpcRequestInfo, ttlMs: number): object {
  return protocolVersion === STATELESS_MCP_VERSION ? { ttlMs, cacheScope: "private" } : {};
}

/** Serializes `fields` as JSON without the enclosing braces. */
function stringifyMembers(fields: object): string {
  return JSON.stringify(fields).slice(1, -1);
}
