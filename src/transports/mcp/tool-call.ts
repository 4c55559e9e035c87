/** Handles the methods that run the pipeline: `tools/call` and `resources/read`. */
import { CallError } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { SAVES_FILES_META_KEY } from "../../core/mcp-meta.ts";
import type { ToolResult } from "../../core/tool.ts";
import { callTool, type RequestContext } from "../../service/pipeline.ts";
import type { ToolRequest } from "../../service/resolve-tool.ts";
import { isAppUri, readAppResource } from "./app.ts";
import type { DispatchContext } from "./dispatch-context.ts";
import { isValidJsonRpcId, JSON_RPC_INVALID_PARAMS, JsonRpcError, type JsonRpcResponse } from "./jsonrpc.ts";
import { createMcpProgressNotifier } from "./progress.ts";
import {
  buildCacheableResultResponse,
  buildResourceNotFoundResponse,
  buildResourceReadResponse,
  buildToolCallErrorResponse,
  buildToolCallResponse,
  type JsonRpcRequestInfo,
} from "./responses.ts";

/** A W3C Trace Context `traceparent`: a version other than ff, a nonzero trace id, a nonzero parent id, and flags. */
const TRACEPARENT_PATTERN = /^(?!ff)[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;

export async function handleToolCall(
  params: JsonObject,
  requestInfo: JsonRpcRequestInfo,
  context: DispatchContext,
): Promise<JsonRpcResponse> {
  const { name } = params;
  const args = params.arguments ?? {};
  if (typeof name !== "string") throw createInvalidParamsError("tools/call", "name", "a string");
  if (!isObject(args)) throw createInvalidParamsError("tools/call", "arguments", "an object");
  try {
    const result = await executeToolRequest({ name, arguments: args }, params, context);
    return buildToolCallResponse(requestInfo, result);
  } catch (error) {
    if (!(error instanceof CallError)) throw error;
    return buildToolCallErrorResponse(requestInfo, error, context.service.settings.errors);
  }
}

export async function handleResourceRead(
  params: JsonObject,
  requestInfo: JsonRpcRequestInfo,
  context: DispatchContext,
): Promise<JsonRpcResponse> {
  const { uri } = params;
  if (typeof uri !== "string") throw createInvalidParamsError("resources/read", "uri", "a string");
  if (isAppUri(uri)) {
    const contents = [await readAppResource(context.service, context.requestContext, uri)];
    return buildCacheableResultResponse(requestInfo, { contents });
  }
  try {
    return buildResourceReadResponse(requestInfo, uri, await executeToolRequest({ uri }, params, context));
  } catch (error) {
    if (!(error instanceof CallError) || (error.data.status !== 404 && error.data.status !== 410)) throw error;
    return buildResourceNotFoundResponse(requestInfo, uri, error);
  }
}

/** Runs `toolRequest` through the pipeline, with the trace context and progress token from `params._meta`. */
function executeToolRequest(
  toolRequest: ToolRequest,
  params: JsonObject,
  context: DispatchContext,
): Promise<ToolResult> {
  const { service, headers, sendNotification } = context;
  const meta: JsonObject = isObject(params._meta) ? params._meta : {};
  const { traceparent = headers?.traceparent, progressToken } = meta;
  let requestContext = addTraceparent(context.requestContext, traceparent);
  if (meta[SAVES_FILES_META_KEY] === true) requestContext = { ...requestContext, savesFiles: true };

  // A progress token has the same types as a request id.
  if (!sendNotification || !isValidJsonRpcId(progressToken)) return callTool(service, requestContext, toolRequest);
  const { reportProgress, stop } = createMcpProgressNotifier(sendNotification, progressToken);
  return callTool(service, { ...requestContext, reportProgress }, toolRequest).finally(stop);
}

/** Returns a copy of `requestContext` with `traceparent`. A missing or malformed `traceparent` is ignored. */
function addTraceparent(requestContext: RequestContext, traceparent: unknown): RequestContext {
  const isValid = typeof traceparent === "string" && TRACEPARENT_PATTERN.test(traceparent);
  return isValid ? { ...requestContext, traceparent } : requestContext;
}

function createInvalidParamsError(method: string, parameterName: string, expectedType: string): JsonRpcError {
  return new JsonRpcError(JSON_RPC_INVALID_PARAMS, `${method} requires params.${parameterName} to be ${expectedType}.`);
}
