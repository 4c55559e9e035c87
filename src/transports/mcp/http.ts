/**
 * `POST /mcp`: MCP's Streamable HTTP transport, without sessions. This file reads the body, authenticates the caller
 * and writes the response. dispatch.ts handles the JSON-RPC message itself, for stdio too.
 */
import { type IncomingMessage, ServerResponse } from "node:http";
import { Socket } from "node:net";
import { releaseBuffer } from "../../core/buffer-pool.ts";
import { type CallError, toCallError } from "../../core/errors.ts";
import { waitForImmediate } from "../../core/event-loop.ts";
import { readRequestBody, sendJson } from "../../core/http-body.ts";
import { truncateText } from "../../core/text/words.ts";
import type { Service } from "../../service/service.ts";
import type { ToolListOptions } from "../../service/tool-list.ts";
import { createRequestContext } from "../http/request-context.ts";
import { createUnderscoreSessionId } from "./client-names.ts";
import { dispatchMcpMessage } from "./dispatch.ts";
import {
  createMessageTooLargeError,
  getJsonRpcId,
  JSON_RPC_INVALID_REQUEST,
  JsonRpcError,
  type JsonRpcResponse,
  MAX_INBOUND_MESSAGE_BYTES,
  MAX_QUOTED_VALUE_CHARS,
  parseJsonRpcMessage,
} from "./jsonrpc.ts";
import { DEFAULT_MCP_VERSION } from "./protocol-versions.ts";
import { buildRejectionResponse, parseCallAttempt, parseCallAttempts, rejectMcpMessage } from "./rejection.ts";
import { buildToolCallErrorResponse, type McpErrorStyle, toJsonRpcError } from "./responses.ts";

/** Serves one JSON-RPC message or batch. `queryString` can override the settings `tools.names` and `tools.discovery`. */
export async function serveMcp(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
  queryString: string,
): Promise<void> {
  const { headers } = request;
  const negotiatedVersion = headers["mcp-protocol-version"] as string | undefined;

  // 1. Read the message. An unreadable body becomes a JsonRpcError value, which is reported only after authentication.
  const body = await readRequestBody(request, response, MAX_INBOUND_MESSAGE_BYTES);
  // Yielding once lets concurrent requests run each later step together, which costs less CPU under load.
  await waitForImmediate();
  const message = body ? parseJsonRpcMessage(body) : createMessageTooLargeError();

  let rpcResponse: JsonRpcResponse | undefined;
  try {
    // 2. Authenticate the caller. This is the only step that throws.
    const getCallAttempts = () => parseCallAttempts(message);
    const requestContext = await createRequestContext(service, request, response, "http", getCallAttempts);

    // 3. Dispatch the message.
    const toolListOptions = parseToolListOptions(queryString, service.settings.tools);
    if (toolListOptions instanceof JsonRpcError) {
      rpcResponse = rejectMcpMessage(message, { service, requestContext, negotiatedVersion }, toolListOptions);
    } else {
      const sessionId = toolListOptions.names === "auto" && createUnderscoreSessionId(message, headers);
      if (sessionId) response.setHeader("mcp-session-id", sessionId);
      const acceptsEventStream = headers.accept?.includes("text/event-stream");
      rpcResponse = await dispatchMcpMessage(message, {
        service,
        requestContext,
        toolListOptions,
        negotiatedVersion,
        headers,
        sendNotification: acceptsEventStream ? (notification) => writeSseEvent(response, notification) : undefined,
      });
    }
  } catch (cause) {
    const error = toCallError(cause);
    rpcResponse = buildAuthenticationErrorResponse(message, negotiatedVersion, error, service.settings.errors);
  }

  // 4. Write the response.
  sendRpcResponse(service, request, response, rpcResponse);
}

/** Reads the query parameters `names` and `discovery`, falling back on `defaults`. Returns an error for a bad value. */
function parseToolListOptions(queryString: string, defaults: ToolListOptions): ToolListOptions | JsonRpcError {
  if (queryString === "") return defaults;
  const query = new URLSearchParams(queryString);
  const names = query.get("names") ?? defaults.names;
  const discovery = query.get("discovery") ?? defaults.discovery;
  if (names !== "auto" && names !== "dotted" && names !== "underscore")
    return createQueryParameterError("names", names, "auto, dotted or underscore");
  if (discovery !== "list" && discovery !== "search")
    return createQueryParameterError("discovery", discovery, "list or search");
  return { names, discovery };
}

function createQueryParameterError(name: string, value: string, allowedValues: string): JsonRpcError {
  const message = `The query parameter ${name} is "${truncateText(value, MAX_QUOTED_VALUE_CHARS)}". Use ${allowedValues}.`;
  return new JsonRpcError(JSON_RPC_INVALID_REQUEST, message, 400);
}

/**
 * Builds the response to a `message` whose caller failed authentication with `error`.
 * A tool call gets the format that `errorStyle` selects, and any other message gets a JSON-RPC error.
 */
function buildAuthenticationErrorResponse(
  message: unknown,
  negotiatedVersion: string | undefined,
  error: CallError,
  errorStyle: McpErrorStyle,
): JsonRpcResponse {
  const id = getJsonRpcId(message);
  const isToolCall = id !== undefined && parseCallAttempt(message).method === "tools/call";
  if (!isToolCall) return buildRejectionResponse(message, negotiatedVersion, toJsonRpcError(error));
  const protocolVersion = negotiatedVersion ?? DEFAULT_MCP_VERSION;
  return buildToolCallErrorResponse({ id, protocolVersion }, error, errorStyle);
}

/** Sends `rpcResponse` as JSON, or as the last event of a stream that has started. Sends 202 if it is `undefined`. */
function sendRpcResponse(
  { access }: Service,
  request: IncomingMessage,
  response: ServerResponse,
  rpcResponse: JsonRpcResponse | undefined,
): void {
  if (!rpcResponse) {
    response.writeHead(202, { "content-length": 0 }).end();
    return;
  }
  const { status, body, requiredScope } = rpcResponse;
  if (response.headersSent) {
    writeSseEvent(response, body);
    response.end();
    return;
  }
  if (status === 401 || requiredScope)
    response.setHeader("www-authenticate", access.buildAuthChallenge(request, requiredScope));
  // Node has handed `body` to the kernel by "finish". A host's wrapper of `end`, or its mock socket, may retain it.
  if (typeof body !== "string" && response.socket instanceof Socket && response.end === ServerResponse.prototype.end)
    response.once("finish", () => releaseBuffer(body));
  sendJson(response, status, body);
}

/**
 * Writes `data` to `response` as one server-sent event. The stream starts only with the first event,
 * so that a call that fails before any notification can still set its own HTTP status.
 */
function writeSseEvent(response: ServerResponse, data: string | Buffer): void {
  if (!response.headersSent) {
    response.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-store",
      // Tells nginx not to buffer the events.
      "x-accel-buffering": "no",
    });
  }
  response.write(`event: message\ndata: ${data}\n\n`);
}
