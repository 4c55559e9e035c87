/**
 * Turns one JSON-RPC message into one response, for both HTTP and stdio. A tool call passes through
 * `dispatchMcpMessage`, `handleMessage` and `handleRequest`, and continues in `handleToolCall` of tool-call.ts.
 */
import { CallError, toCallError } from "../../core/errors.ts";
import { truncateText } from "../../core/text/words.ts";
import { isAppUri } from "./app.ts";
import { handleDiscover, handleInitialize, handleToolList, supportsResources } from "./discovery.ts";
import type { DispatchContext } from "./dispatch-context.ts";
import {
  createInvalidJsonRpcRequestError,
  JSON_RPC_METHOD_NOT_FOUND,
  JsonRpcError,
  type JsonRpcRequest,
  type JsonRpcResponse,
  MAX_JSON_RPC_BATCH_SIZE,
  MAX_QUOTED_VALUE_CHARS,
  parseJsonRpcRequest,
} from "./jsonrpc.ts";
import { DEFAULT_MCP_VERSION, resolveProtocolVersion, STATELESS_MCP_VERSION } from "./protocol-versions.ts";
import { buildRejectionResponse, rejectMcpMessage } from "./rejection.ts";
import {
  applyAuthChallenge,
  buildCacheableResultResponse,
  buildJsonRpcResultResponse,
  type JsonRpcRequestInfo,
  toJsonRpcError,
} from "./responses.ts";
import { handleResourceRead, handleToolCall } from "./tool-call.ts";

/**
 * Handles `message`, which is an unvalidated result of `parseJsonRpcMessage`. Resolves to `undefined` if the message
 * needs no response, as a notification does not. Never rejects: every failure becomes an error response.
 */
export function dispatchMcpMessage(message: unknown, context: DispatchContext): Promise<JsonRpcResponse | undefined> {
  return Array.isArray(message) ? handleBatch(message, context) : handleMessage(message, context);
}

/** Validates one `message`, handles it if it is a request, and converts any error to a response. */
async function handleMessage(
  message: unknown,
  context: DispatchContext,
  isInBatch = false,
): Promise<JsonRpcResponse | undefined> {
  try {
    const request = parseJsonRpcRequest(message);
    // A notification, or a response from the client.
    if (request?.id === undefined) return undefined;
    const protocolVersion = resolveProtocolVersion(request, context.negotiatedVersion, context.headers);
    if (isInBatch && protocolVersion !== DEFAULT_MCP_VERSION) throw createBatchUnsupportedError(protocolVersion);
    return await handleRequest(request, { id: request.id, protocolVersion }, context);
  } catch (cause) {
    if (cause instanceof JsonRpcError) return rejectMcpMessage(message, context, cause);
    if (!(cause instanceof CallError)) context.service.recorder.log.error({ err: cause }, "A request failed");
    const error = toCallError(cause);
    return applyAuthChallenge(buildRejectionResponse(message, context.negotiatedVersion, toJsonRpcError(error)), error);
  }
}

/** Routes a request by its `method`. Throws if the protocol version or the settings do not provide that method. */
function handleRequest(
  { method, params }: JsonRpcRequest,
  requestInfo: JsonRpcRequestInfo,
  context: DispatchContext,
): JsonRpcResponse | Promise<JsonRpcResponse> {
  if (method === "tools/call") return handleToolCall(params, requestInfo, context);
  if (method === "tools/list") return handleToolList(params, requestInfo, context);

  const isStateless = requestInfo.protocolVersion === STATELESS_MCP_VERSION;
  if (isStateless) {
    if (method === "server/discover") return handleDiscover(params, requestInfo, context);
  } else {
    if (method === "initialize") return handleInitialize(params, requestInfo, context);
    if (method === "ping") return buildJsonRpcResultResponse(requestInfo, {});
  }

  if (method === "resources/read" && (isAppUri(params.uri) || supportsResources(context.service)))
    return handleResourceRead(params, requestInfo, context);
  // Clients find resources through tool definitions and the links in tool results, so both lists are empty.
  if (method === "resources/list") return buildCacheableResultResponse(requestInfo, { resources: [] });
  if (method === "resources/templates/list")
    return buildCacheableResultResponse(requestInfo, { resourceTemplates: [] });

  // In the protocol versions that have a handshake, HTTP 404 means that a session has expired.
  const status = isStateless ? 404 : 200;
  const message = `There is no method "${truncateText(method, MAX_QUOTED_VALUE_CHARS)}".`;
  throw new JsonRpcError(JSON_RPC_METHOD_NOT_FOUND, message, status);
}

/** Handles `messages` concurrently, without progress notifications, and joins their responses in request order. */
async function handleBatch(messages: unknown[], context: DispatchContext): Promise<JsonRpcResponse | undefined> {
  const { negotiatedVersion = DEFAULT_MCP_VERSION } = context;
  if (negotiatedVersion !== DEFAULT_MCP_VERSION)
    return rejectMcpMessage(messages, context, createBatchUnsupportedError(negotiatedVersion));
  if (messages.length === 0 || messages.length > MAX_JSON_RPC_BATCH_SIZE)
    return rejectMcpMessage(messages, context, createBatchSizeError(messages.length));

  const batchContext = { ...context, sendNotification: undefined };
  const optionalResponses = await Promise.all(messages.map((message) => handleMessage(message, batchContext, true)));
  const responses = optionalResponses.filter((response) => response !== undefined);
  if (responses.length === 0) return undefined;
  return {
    // A 403 for a missing scope is not applied to the batch, because the client would discard the other responses.
    status: responses.some(({ status }) => status === 401) ? 401 : 200,
    body: `[${responses.map(({ body }) => body).join(",")}]`,
  };
}

function createBatchUnsupportedError(protocolVersion: string): JsonRpcError {
  const quotedVersion = truncateText(protocolVersion, MAX_QUOTED_VALUE_CHARS);
  return createInvalidJsonRpcRequestError(
    `a batch requires protocol version ${DEFAULT_MCP_VERSION}, not ${quotedVersion}`,
  );
}

function createBatchSizeError(messageCount: number): JsonRpcError {
  return createInvalidJsonRpcRequestError(
    `a batch must contain 1 to ${MAX_JSON_RPC_BATCH_SIZE} messages, not ${messageCount}`,
  );
}
