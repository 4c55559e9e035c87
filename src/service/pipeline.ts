/**
 * The call pipeline. Every transport (HTTP, stdio, chat, CLI) authenticates its caller with `service.access`, and then
 * calls a function in this file. No transport runs a tool itself, so none can skip authorization, limits or auditing.
 */
import type { Caller } from "../core/caller.ts";
import type { Cancellation } from "../core/cancellation.ts";
import { toCallError } from "../core/errors.ts";
import { MemoryReservation } from "../core/memory-budget.ts";
import type { CallContext, ProgressCallback, ToolResult } from "../core/tool.ts";
import { addFileToEvent, type CallEvent, createCallEvent, type Transport } from "../telemetry/call-event.ts";
import { endCallSpan } from "../telemetry/tracing/call-span.ts";
import { createBackgroundScope } from "./background-scope.ts";
import { authorizeTool, type ToolRequest } from "./resolve-tool.ts";
import type { Service } from "./service.ts";
import { buildToolList, type ToolList, type ToolListOptions } from "./tool-list.ts";

/** What a transport knows about one inbound request. */
export interface RequestContext {
  transport: Transport;
  /** The authenticated caller, from `service.access`. */
  caller: Caller;
  /** Cancelled when the client disconnects or cancels the request. */
  cancellation: Cancellation;
  reportProgress?: ProgressCallback;
  /** The client's W3C Trace Context header, which is forwarded to the upstream API. */
  traceparent?: string;
  /** See `CallContext.shouldAwaitLoads`. */
  shouldAwaitLoads?: boolean;
  getBaseUrl?: CallContext["getBaseUrl"];
  exportTarget?: CallContext["exportTarget"];
  /** See `CallContext.savesFiles`. */
  savesFiles?: boolean;
}

/**
 * Runs the tool that `request` names, on behalf of `requestContext.caller`. Rejects only with a `CallError`.
 *
 * The order of the steps is a security property: a caller who may not use a tool learns nothing about its arguments,
 * and no result or error is returned before its audit entry is written.
 */
export async function callTool(
  service: Service,
  requestContext: RequestContext,
  request: ToolRequest,
): Promise<ToolResult> {
  const { caller } = requestContext;
  const { rateLimiter } = service.access;
  const memory = new MemoryReservation(service.memoryPool);
  const call = createCallContext(requestContext, memory, service.settings.limits.loadTimeoutMs);
  const event = createToolCallEvent(requestContext, request, call);
  call.openBackgroundScope = () => createBackgroundScope(service, event);
  call.recordFile = (file) => addFileToEvent(event, file);
  if (service.tracer) call.span = service.tracer.startCallSpan(call.traceparent);
  try {
    // 1. Find the profile and the tool.
    const { profile, usedProfiles, tool, args } = await service.profiles.resolveTool(caller, request);
    event.profile = profile;
    event.usedProfiles = usedProfiles;
    event.tool = tool.name;
    event.isKnownTool = true;

    // 2. Check the caller's permissions.
    authorizeTool(caller, tool);

    // 3. Count the call against the rate limits. A caller with an unverified token may wait here for a slot.
    await rateLimiter.acquire(call, tool.name);

    // 4. Validate the arguments.
    const executeCall = tool.prepareCall(args, caller);

    // 5. Send the upstream requests and build the result.
    event.result = await executeCall(call);
    return event.result;
  } catch (error) {
    event.error = toCallError(error);
    throw event.error;
  } finally {
    memory.release();
    rateLimiter.release(call);
    if (call.span) endCallSpan(call.span, event);

    // 6. Record the call. If the audit entry cannot be written, this throws, and its error replaces the outcome.
    service.recorder.record(event);
  }
}

/** Returns the tools that `requestContext.caller` may use, and records the request in the audit log. */
export function listTools(service: Service, requestContext: RequestContext, options: ToolListOptions): ToolList {
  const event = createCallEvent(requestContext, "tools/list");
  const toolList = buildToolList(service, requestContext.caller, options);
  service.recorder.record(event);
  return toolList;
}

function createCallContext(
  {
    caller,
    cancellation,
    reportProgress,
    traceparent,
    getBaseUrl,
    exportTarget,
    shouldAwaitLoads,
    savesFiles,
  }: RequestContext,
  memory: MemoryReservation,
  timeoutMs: number,
): CallContext {
  const startedAt = performance.now();
  return {
    caller,
    cancellation,
    startedAt,
    deadline: startedAt + timeoutMs,
    requests: [],
    memory,
    reportProgress,
    traceparent,
    shouldAwaitLoads,
    getBaseUrl,
    exportTarget,
    savesFiles,
  };
}

/** Creates the event for `request`. It shares the `requests` array of the call, which the tool fills as it runs. */
function createToolCallEvent(
  requestContext: RequestContext,
  request: ToolRequest,
  { requests }: CallContext,
): CallEvent {
  return "uri" in request
    ? createCallEvent(requestContext, "resources/read", { arguments: request, requests })
    : createCallEvent(requestContext, "tools/call", { tool: request.name, arguments: request.arguments, requests });
}
