/** `POST /api/chat`: authenticates the caller, admits the request, selects namespaces, and runs the tool loop. */
import { setImmediate } from "node:timers/promises";
import { createCancellationError } from "../../core/cancellation.ts";
import { CallError, getErrorMessage, toCallError } from "../../core/errors.ts";
import { readRequestBody } from "../../core/http-body.ts";
import { truncateText } from "../../core/text/words.ts";
import { callTool, type RequestContext } from "../../service/pipeline.ts";
import type { Service } from "../../service/service.ts";
import type { Settings } from "../../settings/settings.ts";
import { createCallEvent } from "../../telemetry/call-event.ts";
import { createRequestContext } from "../http/request-context.ts";
import type { RouteHandler } from "../http/route-handler.ts";
import { MAX_INBOUND_MESSAGE_BYTES } from "../mcp/jsonrpc.ts";
import { type AdmittedChatRequest, admitChatRequest } from "./admission.ts";
import { resolveChatIntent } from "./intent-router.ts";
import { getChatProvider } from "./provider.ts";
import { type ChatRedactor, createCallerTokenRedactor, createChatRedactor } from "./redact.ts";
import { createBufferedChatWriter, createStreamingChatWriter } from "./response-writer.ts";
import { ProviderSilenceMonitor } from "./silence-monitor.ts";
import { buildChatSystemPrompt } from "./system-prompt.ts";
import { groupToolsByNamespace } from "./tool-groups.ts";
import { runToolLoop } from "./tool-loop.ts";
import type { ChatChunkEmitter, ChatToolCallRejecter, ChatToolRunner } from "./types.ts";

const MAX_LOGGED_CAUSE_CHARS = 2000;
const MAX_CAUSE_DEPTH = 4;

/**
 * Loads what the first chat request would otherwise wait for: the HTTP client, the `Intl` date data and Node's web
 * streams. It sends no request.
 */
export async function warmUpChat(settings: Settings): Promise<void> {
  getChatProvider(settings);
  buildChatSystemPrompt([], settings.timeZone);
  await new Response("").text();
}

export const serveChat: RouteHandler = async (service, request, response) => {
  // If the client disconnected while this module was being imported, `request` emits no further event.
  if (request.destroyed && !request.readableEnded) return;
  const body = await readRequestBody(request, response, MAX_INBOUND_MESSAGE_BYTES);
  const requestContext = await createRequestContext(service, request, response, "chat", () => [{ method: "chat" }]);
  const chatRequest = await admitChatRequest(service, requestContext, body);
  const redactToken = createCallerTokenRedactor(request.headers);
  const writer = chatRequest.shouldStream ? createStreamingChatWriter(response) : createBufferedChatWriter(response);
  let error: CallError | undefined;
  try {
    await generateAnswer(service, requestContext, chatRequest, redactToken, writer.emit);
  } catch (cause) {
    error = toCallError(cause);
    logErrorCause(service, error, redactToken, chatRequest.chatSettings.apiKey);
  } finally {
    chatRequest.activeRequests.delete(requestContext);
  }
  writer.end(error);
};

/** Generates the answer to `chatRequest` within `chat.timeoutMs`, and passes each of its chunks to `emit`. */
async function generateAnswer(
  service: Service,
  requestContext: RequestContext,
  chatRequest: AdmittedChatRequest,
  redactToken: ChatRedactor,
  emit: ChatChunkEmitter,
): Promise<void> {
  const { chatSettings, model, tools } = chatRequest;
  const { cancellation } = requestContext;
  const abortController = new AbortController();
  const silenceMonitor = new ProviderSilenceMonitor(chatSettings.timeoutMs, emit);
  const timer = setTimeout(() => {
    abortController.abort(silenceMonitor.createTimeoutError());
    cancellation.cancel();
  }, chatSettings.timeoutMs);
  cancellation.onCancel(() => abortController.abort(createCancellationError()));

  const session = { model, limits: chatSettings, signal: abortController.signal, silenceMonitor };
  const chatInput = {
    messages: chatRequest.messages.map(({ role, content }) => ({ role, content: redactToken(content) })),
    toolsByNamespace: groupToolsByNamespace(tools),
  };
  try {
    emit({ type: "start" });
    // Node delays a write until the pending promise callbacks have run, and preparing a model call queues many of them.
    await setImmediate();
    const toolLoopInput = {
      chatInput,
      intent: await resolveChatIntent(chatInput, session),
      systemPrompt: buildChatSystemPrompt(tools, service.settings.timeZone),
      runTool: createToolRunner(service, requestContext, redactToken),
      rejectToolCall: createToolCallRejecter(service, requestContext),
      emit,
    };
    const finishReason = await runToolLoop(toolLoopInput, session);
    emit({ type: "finish", finishReason });
  } catch (error) {
    throw abortController.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
    // If one tool call of a step has failed the answer, the step's other calls are still running.
    cancellation.cancel();
  }
}

/** Returns a runner that calls tools through the pipeline as the caller in `requestContext`, and redacts their output. */
function createToolRunner(service: Service, requestContext: RequestContext, redactToken: ChatRedactor): ChatToolRunner {
  return async (name, args, reportProgress) => {
    try {
      // An answer can take minutes, and a query over cached tables sends no request that would check the grant.
      const { grantId } = requestContext.caller;
      if (grantId && !(await service.access.isGrantActive(grantId)))
        throw new CallError("grantEnded", "The grant has expired or been revoked (401). Connect again.", {
          status: 401,
        });
      const callContext = { ...requestContext, reportProgress, shouldAwaitLoads: true };
      const result = await callTool(service, callContext, { name, arguments: args });
      if (result.type === "text") return { isError: false, text: redactToken(result.bytes.toString()) };
      const fileSummary = `${truncateText(result.mediaType, 80)}, ${result.bytes.length} bytes`;
      const message = `The result is a file (${fileSummary}), and this chat reads only text.`;
      return { isError: true, text: redactToken(message) };
    } catch (cause) {
      const error = toCallError(cause);
      // The model can correct a failed call, but it cannot sign in or undo a cancellation.
      if (error.kind === "signIn" || error.kind === "cancelled") throw error;
      return { isError: true, text: redactToken(error.message) };
    }
  };
}

function createToolCallRejecter({ recorder }: Service, requestContext: RequestContext): ChatToolCallRejecter {
  return (toolName, error) => {
    recorder.record(createCallEvent(requestContext, "tools/call", { tool: toolName, error }));
    return { isError: true, text: error.message };
  };
}

/**
 * Logs the cause of `error`, if it has one, without the caller's token or the provider's `apiKey`.
 * `apiKey` is redacted only here, since only the provider can repeat it. A local server's key may be an ordinary word,
 * which must stay in questions and tool results.
 */
function logErrorCause({ recorder }: Service, error: CallError, redactToken: ChatRedactor, apiKey: string): void {
  if (error.cause === undefined) return;
  const redactApiKey = createChatRedactor([apiKey]);
  const causeText = redactApiKey(redactToken(formatCauseChain(error)));
  if (causeText) recorder.log.warn({ cause: truncateText(causeText, MAX_LOGGED_CAUSE_CHARS) }, "A chat request failed");
}

/**
 * Joins the messages along an error's `cause` chain. Other properties are omitted, because the SDK's errors also
 * contain the entire request. A cause that is not an Error, as a provider's stream can report, is written as JSON.
 */
function formatCauseChain({ cause }: Error, remainingDepth = MAX_CAUSE_DEPTH): string {
  if (!(cause instanceof Error)) return JSON.stringify(cause) ?? "";
  return cause.cause && remainingDepth > 0
    ? `${getErrorMessage(cause)}: ${formatCauseChain(cause, remainingDepth - 1)}`
    : getErrorMessage(cause);
}
