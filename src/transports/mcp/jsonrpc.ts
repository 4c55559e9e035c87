/** JSON-RPC 2.0 messages: parsing, validation and errors. Numbers keep every digit. */
import { LosslessNumber } from "lossless-json";
import { getErrorMessage } from "../../core/errors.ts";
import { isObject, type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { JsonNestingError } from "../../core/json/scanner.ts";

const JSON_RPC_PARSE_ERROR = -32700;
export const JSON_RPC_INVALID_REQUEST = -32600;
export const JSON_RPC_METHOD_NOT_FOUND = -32601;
export const JSON_RPC_INVALID_PARAMS = -32602;
export const JSON_RPC_INTERNAL_ERROR = -32603;
export const JSON_RPC_SERVER_ERROR = -32000;
export const JSON_RPC_FORBIDDEN = -32003;

export const MAX_INBOUND_MESSAGE_BYTES: number = 1024 * 1024;
export const MAX_JSON_RPC_BATCH_SIZE = 20;
/** The length to which a value from a client is truncated in an error message or an audit event. */
export const MAX_QUOTED_VALUE_CHARS = 100;

/** The first byte of a UTF-8 byte order mark. No JSON text starts with it. */
const BOM_FIRST_BYTE = 0xef;
/** An integer, optionally with a fraction of zeros such as `1.0`. */
const INTEGER_PATTERN = /^-?\d+(\.0+)?$/;

export interface JsonRpcRequest {
  /** The id as JSON text, so that the response repeats it exactly. Absent on a notification. */
  id?: string;
  method: string;
  params: JsonObject;
}

/** A serialized JSON-RPC response. */
export interface JsonRpcResponse {
  /** The HTTP status to send it with. Ignored on stdio. */
  status: number;
  body: Buffer | string;
  /** With status 403: the OAuth scope that would allow the call. */
  requiredScope?: string;
}

/** A JSON-RPC error object, plus the HTTP `status` to send it with. */
export class JsonRpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly status: number = 200,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

export function createMessageTooLargeError(): JsonRpcError {
  return new JsonRpcError(JSON_RPC_INVALID_REQUEST, "The request is larger than 1 MiB.", 413);
}

export function createInvalidJsonRpcRequestError(reason: string): JsonRpcError {
  return new JsonRpcError(JSON_RPC_INVALID_REQUEST, `Invalid JSON-RPC request: ${reason}.`, 400);
}

/**
 * Parses `bytes` as JSON, and does not validate the value. If they cannot be parsed, it returns a JsonRpcError
 * instead of throwing, so that a transport can pass the result on like any other message.
 */
export function parseJsonRpcMessage(bytes: Buffer): unknown {
  try {
    // TextDecoder removes the byte order mark.
    return parseLosslessJson(bytes[0] === BOM_FIRST_BYTE ? Buffer.from(new TextDecoder().decode(bytes)) : bytes);
  } catch (error) {
    const code = error instanceof JsonNestingError ? JSON_RPC_INVALID_REQUEST : JSON_RPC_PARSE_ERROR;
    return new JsonRpcError(code, `The request cannot be parsed: ${getErrorMessage(error)}.`, 400);
  }
}

/** Returns the items of a batch. Any other `message`, an empty array included, counts as a single message. */
export function splitBatch(message: unknown): unknown[] {
  return isNonEmptyBatch(message) ? message : [message];
}

export function isNonEmptyBatch(message: unknown): message is unknown[] {
  return Array.isArray(message) && message.length > 0;
}

/** Returns whether `id` is a string or an integer of any size. MCP does not allow `null`. */
export function isValidJsonRpcId(id: unknown): boolean {
  if (typeof id === "string" || Number.isInteger(id)) return true;
  return id instanceof LosslessNumber && INTEGER_PATTERN.test(id.value);
}

/** Returns the id of `message` as JSON text, or `undefined` if it has no valid id. */
export function getJsonRpcId(message: unknown): string | undefined {
  return isObject(message) && isValidJsonRpcId(message.id) ? stringifyLosslessJson(message.id) : undefined;
}

/**
 * Validates `message` as a request or a notification, and throws a JsonRpcError if it is malformed.
 * Returns `undefined` if `message` is a response from the client.
 */
export function parseJsonRpcRequest(message: unknown): JsonRpcRequest | undefined {
  if (message instanceof JsonRpcError) throw message;
  if (!isObject(message) || message.jsonrpc !== "2.0")
    throw createInvalidJsonRpcRequestError('the message must be an object with "jsonrpc": "2.0"');
  const { method, params } = message;
  if (method === undefined && ("result" in message || "error" in message)) return undefined;
  if (typeof method !== "string") throw createInvalidJsonRpcRequestError('"method" must be a string');
  const id = getJsonRpcId(message);
  if (id === undefined && "id" in message)
    throw createInvalidJsonRpcRequestError('"id" must be a string or an integer');
  if (params !== undefined && params !== null && !isObject(params))
    throw createInvalidJsonRpcRequestError('"params" must be an object');
  return { id, method, params: params ?? {} };
}

/** Serializes an error response. `id` is JSON text; if it is `undefined`, the response has no `id` member. */
export function buildJsonRpcErrorResponse(
  id: string | undefined,
  { code, message, status, data }: JsonRpcError,
): JsonRpcResponse {
  const idMember = id === undefined ? "" : `"id":${id},`;
  return { status, body: `{"jsonrpc":"2.0",${idMember}"error":${JSON.stringify({ code, message, data })}}` };
}
