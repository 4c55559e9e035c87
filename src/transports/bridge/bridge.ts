/**
 * `vitrine stdio --remote`: forwards a stdio client's messages to a remote Vitrine server over HTTP. A request is parsed
 * only to derive its headers. Requests and successful responses are forwarded without being serialized again.
 */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import type { HttpConnection } from "../../proxy/http/connection.ts";
import { createHttpConnector } from "../../proxy/http/connection.ts";
import { buildJsonRpcErrorResponse, getJsonRpcId, isNonEmptyBatch, JsonRpcError, splitBatch } from "../mcp/jsonrpc.ts";
import { getFallbackResponseId, PROTOCOL_VERSION_META_KEY } from "../mcp/protocol-versions.ts";
import type { InboundStdioMessage, StdioLine } from "../mcp/stdio-transport.ts";
import { createBridgeConnectionError, createBridgeResponseError } from "./errors.ts";
import { createEventStreamParser, sendBridgeRequest } from "./http-client.ts";
import type { RemoteServerConfig } from "./remote-config.ts";

const CONNECT_TIMEOUT_MS = 10_000;
/** Matches an object whose first key, after an optional "jsonrpc", is "method" or "params". Any other event is the response. */
const NOTIFICATION_PATTERN = /^\{\s*("jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"(method|params)"/;
/** Matches the start of a JSON-RPC response or of a batch of responses, by its first key. */
const JSON_RPC_RESPONSE_PATTERN = /^\s*\[?\s*\{\s*"(jsonrpc|id|result|error)"/;
/** How many bytes of a body are tested against `JSON_RPC_RESPONSE_PATTERN`. */
const RESPONSE_PREFIX_BYTES = 64;
/** Captures the protocol version in the response to `initialize`. */
const PROTOCOL_VERSION_PATTERN = /"protocolVersion"\s*:\s*"([\d-]+)"/;
/** Matches a header value that needs no encoding: visible ASCII that does not start like an encoded value. */
const PLAIN_HEADER_VALUE_PATTERN = /^(?!=\?)[!-~]+$/;
const LINE_FEED = 0x0a;

export class StdioBridge {
  readonly #connection: Promise<HttpConnection>;
  /** The protocol version that the most recent `initialize` selected. */
  #negotiatedVersion?: string;
  /** The session id from the most recent `initialize`, with which the server remembers the client's tool name style. */
  #sessionHeaders: Record<string, string> = {};
  #pendingHandshake?: Promise<unknown>;

  /** `sendNotification` receives each notification that the server streams before a response. */
  constructor(
    readonly remoteConfig: RemoteServerConfig,
    readonly sendNotification: (line: StdioLine) => void,
  ) {
    this.#connection = createHttpConnector({ timeoutMs: CONNECT_TIMEOUT_MS })(remoteConfig.url);
  }

  /** Forwards `inboundMessage`, and resolves to the response line if one is due. A failure becomes an error response. */
  async handleMessage(inboundMessage: InboundStdioMessage): Promise<StdioLine | undefined> {
    const { message } = inboundMessage;
    // A message that directly follows `initialize` must carry the negotiated version too.
    if (this.#pendingHandshake) await this.#pendingHandshake;
    const pendingResponse = this.forwardMessage(inboundMessage).catch((error: Error) => {
      const rpcError = error instanceof JsonRpcError ? error : createBridgeConnectionError(error, this.remoteConfig);
      return this.#buildErrorLine(message, rpcError);
    });
    if (isObject(message) && message.method === "initialize") {
      this.#pendingHandshake = pendingResponse.then((responseLine) => {
        this.#negotiatedVersion = PROTOCOL_VERSION_PATTERN.exec(String(responseLine))?.[1];
        this.#pendingHandshake = undefined;
      });
    }
    return pendingResponse;
  }

  /**
   * Posts one message to the server, and resolves to its response, or to `undefined` if none is due.
   * Rejects if the connection fails, the HTTP status is an error, or the body contains no JSON-RPC response.
   */
  async forwardMessage({ bytes, message, cancellation }: InboundStdioMessage): Promise<StdioLine | undefined> {
    // Without `bytes`, `message` is the error for an oversized line.
    if (!bytes || message instanceof JsonRpcError) throw message;
    let streamedResponse: string | undefined;
    let parseStreamChunk: ((chunk: Buffer) => void) | undefined;
    const handleEventData = (data: string): void => {
      if (!NOTIFICATION_PATTERN.test(data)) streamedResponse = data;
      else if (!cancellation.isCancelled) this.sendNotification(data);
    };
    const response = await sendBridgeRequest(await this.#connection, {
      url: this.remoteConfig.url,
      headers: {
        ...this.remoteConfig.headers,
        ...this.#sessionHeaders,
        ...buildMcpHeaders(message, this.#negotiatedVersion),
      },
      body: bytes,
      cancellation,
      onStreamChunk(chunk) {
        parseStreamChunk ??= createEventStreamParser(handleEventData);
        parseStreamChunk(chunk);
      },
    });
    if (isObject(message) && message.method === "initialize") {
      const sessionId = response.headers["mcp-session-id"];
      this.#sessionHeaders = typeof sessionId === "string" ? { "mcp-session-id": sessionId } : {};
    }
    if (streamedResponse !== undefined) return streamedResponse;
    if (response.status === 200 && isJsonRpcResponse(response.body)) return toSingleLine(response.body);
    if (response.status === 202 && getExpectedResponseIds(message).length === 0) return undefined;
    if (parseStreamChunk) throw new Error("the event stream ended without a JSON-RPC response");
    throw createBridgeResponseError(response, this.remoteConfig);
  }

  async close(): Promise<void> {
    await (await this.#connection).destroy();
  }

  /** Builds the line that reports `error` for each request in `message`. Returns `undefined` if it has no request. */
  #buildErrorLine(message: unknown, error: JsonRpcError): StdioLine | undefined {
    const fallbackId = getFallbackResponseId(this.#negotiatedVersion);
    const bodies = getExpectedResponseIds(message).map((id) => buildJsonRpcErrorResponse(id ?? fallbackId, error).body);
    if (bodies.length === 0) return undefined;
    return isNonEmptyBatch(message) ? `[${bodies.join(",")}]` : bodies[0];
  }
}

/** Returns one id for each response that the client expects to `message`, or `undefined` where a request has no valid id. */
function getExpectedResponseIds(message: unknown): (string | undefined)[] {
  return splitBatch(message).filter(requiresResponse).map(getJsonRpcId);
}

/** Returns false for a notification or a response from the client, and true for a request or a malformed message. */
function requiresResponse(message: unknown): boolean {
  if (!isObject(message)) return true;
  if ("method" in message) return "id" in message;
  return !("result" in message || "error" in message);
}

/**
 * Builds the MCP headers for `message`. A stateless request repeats its version, method and tool name or resource URI
 * in headers. Any other message but `initialize` carries `negotiatedVersion`.
 */
function buildMcpHeaders(message: unknown, negotiatedVersion: string | undefined): Record<string, string> {
  const { method, params }: JsonObject = isObject(message) ? message : {};
  const { _meta, name, uri }: JsonObject = isObject(params) ? params : {};
  const bodyVersion = isObject(_meta) ? _meta[PROTOCOL_VERSION_META_KEY] : undefined;
  if (typeof bodyVersion !== "string")
    return negotiatedVersion && method !== "initialize" ? { "mcp-protocol-version": negotiatedVersion } : {};
  const targetName = method === "resources/read" ? uri : name;
  return {
    "mcp-protocol-version": encodeHeaderValue(bodyVersion),
    "mcp-method": encodeHeaderValue(String(method)),
    ...(typeof targetName === "string" && { "mcp-name": encodeHeaderValue(targetName) }),
  };
}

function encodeHeaderValue(value: string): string {
  return PLAIN_HEADER_VALUE_PATTERN.test(value) ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

function isJsonRpcResponse(body: Buffer): boolean {
  return JSON_RPC_RESPONSE_PATTERN.test(body.toString("latin1", 0, RESPONSE_PREFIX_BYTES));
}

/** Replaces the line breaks in `json`, which a proxy may have added, with spaces. In JSON they can only be whitespace. */
function toSingleLine(json: Buffer): StdioLine {
  return json.includes(LINE_FEED) ? json.toString().replace(/[\r\n]+/g, " ") : json;
}
