/** Error responses and audit events for messages that are rejected before they reach the pipeline. */
import { CallError, toCallError } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { truncateText } from "../../core/text/words.ts";
import type { RequestContext } from "../../service/pipeline.ts";
import type { Service } from "../../service/service.ts";
import { createCallEvent } from "../../telemetry/call-event.ts";
import type { CallAttempt } from "../http/request-context.ts";
import {
  buildJsonRpcErrorResponse,
  getJsonRpcId,
  type JsonRpcError,
  type JsonRpcResponse,
  MAX_JSON_RPC_BATCH_SIZE,
  MAX_QUOTED_VALUE_CHARS,
  splitBatch,
} from "./jsonrpc.ts";
import { getFallbackResponseId } from "./protocol-versions.ts";
import { toJsonRpcError } from "./responses.ts";

interface RejectionContext {
  service: Service;
  requestContext: RequestContext;
  negotiatedVersion?: string;
}

/**
 * Returns the response that rejects `message` with `error`, and records an audit event for each tool call or resource
 * read in `message`. If the audit log cannot be written, the response reports that failure instead of `error`.
 */
export function rejectMcpMessage(message: unknown, context: RejectionContext, error: JsonRpcError): JsonRpcResponse {
  const { service, requestContext, negotiatedVersion } = context;
  try {
    for (const { method, ...details } of parseCallAttempts(message)) {
      if (method !== "tools/call" && method !== "resources/read") continue;
      const callError = new CallError("invalidArgument", error.message);
      service.recorder.record(createCallEvent(requestContext, method, { ...details, error: callError }));
    }
    return buildRejectionResponse(message, negotiatedVersion, error);
  } catch (auditError) {
    return buildRejectionResponse(message, negotiatedVersion, toJsonRpcError(toCallError(auditError)));
  }
}

/** Builds the response that carries `error`, for a `message` that may have no valid id. Records nothing. */
export function buildRejectionResponse(
  message: unknown,
  negotiatedVersion: string | undefined,
  error: JsonRpcError,
): JsonRpcResponse {
  return buildJsonRpcErrorResponse(getJsonRpcId(message) ?? getFallbackResponseId(negotiatedVersion), error);
}

/** Returns one attempt for a single `message`, or one for each message of a batch, up to the maximum batch size. */
export function parseCallAttempts(message: unknown): CallAttempt[] {
  return splitBatch(message).slice(0, MAX_JSON_RPC_BATCH_SIZE).map(parseCallAttempt);
}

/** Extracts the method, tool name and arguments from `message`, which may have any shape. */
export function parseCallAttempt(message: unknown): CallAttempt {
  const { method, params }: JsonObject = isObject(message) ? message : {};
  const { name, arguments: args }: JsonObject = isObject(params) ? params : {};
  return {
    method: typeof method === "string" ? truncateText(method, MAX_QUOTED_VALUE_CHARS) : "unknown",
    tool: typeof name === "string" ? truncateText(name, MAX_QUOTED_VALUE_CHARS) : undefined,
    arguments: args,
  };
}
