/** Every check that a chat request must pass before the first model call, which the operator pays for. */
import type { Caller } from "../../core/caller.ts";
import { CallError, SetupError, toCallError } from "../../core/errors.ts";
import type { ToolDefinition } from "../../core/tool.ts";
import type { RequestContext } from "../../service/pipeline.ts";
import type { Service } from "../../service/service.ts";
import { buildToolList } from "../../service/tool-list.ts";
import { createCallEvent } from "../../telemetry/call-event.ts";
import { type ChatConversation, parseChatConversation } from "./conversation.ts";
import { type ChatProvider, getChatProvider } from "./provider.ts";

const MAX_ACTIVE_REQUESTS = 256;
const MAX_ACTIVE_REQUESTS_PER_CALLER = 16;

export interface AdmittedChatRequest extends ChatProvider, ChatConversation {
  /** The tools that the caller may use. */
  tools: ToolDefinition[];
}

/**
 * Validates `body` and checks the caller's permissions and limits. Records one audit event, whether the request is
 * admitted or rejected. On success it adds `requestContext` to `activeRequests`, and the route must remove it later.
 */
export async function admitChatRequest(
  service: Service,
  requestContext: RequestContext,
  body: Buffer | undefined,
): Promise<AdmittedChatRequest> {
  const { caller } = requestContext;
  const event = createCallEvent(requestContext, "chat");
  let chatRequest: AdmittedChatRequest;
  try {
    const provider = getChatProvider(service.settings);
    assertCallerVerified(service, caller);
    const conversation = parseChatConversation(body, provider.chatSettings.historyChars);
    const tools = requireAllowedTools(service, caller);
    await service.access.rateLimiter.consumeCallQuota(caller, "chat");
    assertConcurrencyAvailable(provider.activeRequests, caller);
    chatRequest = { ...provider, ...conversation, tools };
  } catch (cause) {
    const error = cause instanceof SetupError ? createChatUnavailableError(cause.message) : toCallError(cause);
    service.recorder.record({ ...event, error });
    throw error;
  }
  service.recorder.record(event);
  chatRequest.activeRequests.add(requestContext);
  return chatRequest;
}

/** Throws if nothing has verified the token of `caller`, since any string would then be enough to use the model. */
function assertCallerVerified({ settings }: Service, caller: Caller): void {
  if (caller.subject !== undefined || caller.isLocal) return;
  const alternative = settings.auth.mode === "passthrough" ? ", or auth.mode jwt" : "";
  throw createChatUnavailableError(`Chat must verify a token before it calls the model. Set identity${alternative}.`);
}

/** Returns the tools that `caller` may use, and throws if there are none. */
function requireAllowedTools(service: Service, caller: Caller): ToolDefinition[] {
  const { tools } = buildToolList(service, caller, { names: "underscore", discovery: "list" });
  if (tools.length > 0) return tools;
  const message = "Chat requires at least one tool, and this caller is not allowed to use any (403).";
  throw new CallError("toolNotAllowed", message, { status: 403 });
}

/**
 * Throws if `activeRequests` is at the server's limit or at the limit for `caller`. Requests are counted by account,
 * as in the rate limits, so that a different tenant header or a second token does not raise a caller's limit.
 */
function assertConcurrencyAvailable(activeRequests: Set<RequestContext>, caller: Caller): void {
  if (activeRequests.size >= MAX_ACTIVE_REQUESTS) throw createChatBusyError("The server", MAX_ACTIVE_REQUESTS);
  const callerRequests = [...activeRequests].filter((activeRequest) =>
    activeRequest.caller.accounts.some((account) => caller.accounts.includes(account)),
  );
  if (callerRequests.length >= MAX_ACTIVE_REQUESTS_PER_CALLER)
    throw createChatBusyError("This caller", MAX_ACTIVE_REQUESTS_PER_CALLER);
}

function createChatBusyError(subjectLabel: string, limit: number): CallError {
  const message = `${subjectLabel} has reached the limit of ${limit} concurrent chat requests (429). Retry when one has finished.`;
  return new CallError("chatBusy", message, { status: 429, retryAfterSeconds: 5 });
}

function createChatUnavailableError(reason: string): CallError {
  return new CallError("chatUnavailable", `Chat is not available (503). ${reason}`, { status: 503 });
}
