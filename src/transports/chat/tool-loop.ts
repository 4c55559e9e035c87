/** The tool loop: calls the model, runs the tools that it requests, and repeats until the model requests none. */
import type { FinishReason } from "ai";
import { CallError } from "../../core/errors.ts";
import { isObject } from "../../core/json/lossless.ts";
import { ActiveToolSet, OPEN_TOOL_NAME } from "./active-tools.ts";
import { type ChatStepResult, type ChatToolCall, runModelStep } from "./model-step.ts";
import type {
  ChatChunkEmitter,
  ChatInput,
  ChatIntent,
  ChatModelMessage,
  ChatModelSession,
  ChatToolCallRejecter,
  ChatToolOutput,
  ChatToolRunner,
} from "./types.ts";

const MAX_TOOL_CALLS_PER_STEP = 10;
/** The budget for all tool results of one answer. Each result is sent, and billed, again in every later step. */
const MAX_TOTAL_RESULT_CHARS = 400_000;
const RESULT_BUDGET_EXCEEDED_OUTPUT: ChatToolOutput = {
  isError: true,
  text: `Tool results reached the limit of ${MAX_TOTAL_RESULT_CHARS} characters.`,
};
const LAST_STEP_INSTRUCTION = "\nYou can call no more tools. Answer now, and say what you could not find out.";

type ChatToolResultPart = Extract<ChatModelMessage, { role: "tool" }>["content"][number];

export interface ToolLoopInput {
  chatInput: ChatInput;
  intent: ChatIntent;
  systemPrompt: string;
  runTool: ChatToolRunner;
  rejectToolCall: ChatToolCallRejecter;
  emit: ChatChunkEmitter;
}

/**
 * Runs at most `chat.maxSteps` steps, and resolves to the finish reason of the last one. A step is one model call
 * followed by its tool calls, which run concurrently. Text, tool calls and tool results go to `loopInput.emit`.
 */
export async function runToolLoop(loopInput: ToolLoopInput, session: ChatModelSession): Promise<FinishReason> {
  const { chatInput, intent, systemPrompt, runTool, rejectToolCall, emit } = loopInput;
  const activeTools = new ActiveToolSet(chatInput, intent);
  const messages: ChatModelMessage[] = chatInput.messages.map(({ role, content }) => ({
    role,
    content: [{ type: "text", text: content }],
  }));
  let remainingResultChars = MAX_TOTAL_RESULT_CHARS;

  for (let stepNumber = 1; ; stepNumber++) {
    const isLastStep = stepNumber >= session.limits.maxSteps || remainingResultChars <= 0;
    emit({ type: "start-step" });
    const textWriter = createTextPartWriter(`text-${stepNumber}`, emit);
    const prompt = {
      systemPrompt: isLastStep ? systemPrompt + LAST_STEP_INSTRUCTION : systemPrompt,
      messages,
      tools: activeTools.getToolDefinitions(),
    };
    const step = await runModelStep(session, prompt, textWriter.write);
    const truncationReason = getTruncationReason(step, isLastStep);
    if (truncationReason) {
      const separator = step.text ? "\n\n" : "";
      textWriter.write(`${separator}[This answer is incomplete: ${truncationReason}.]`);
    }
    textWriter.end();
    if (truncationReason || step.toolCalls.length === 0) {
      emit({ type: "finish-step" });
      return step.finishReason;
    }
    const toolResults = await Promise.all(step.toolCalls.map(handleToolCall));
    messages.push({ role: "assistant", content: step.assistantContent }, { role: "tool", content: toolResults });
    emit({ type: "finish-step" });
  }

  /** Executes the `toolCall` at `index` in its step, reports it to the client, and returns its result for the model. */
  async function handleToolCall(toolCall: ChatToolCall, index: number): Promise<ChatToolResultPart> {
    const { toolCallId, toolName, input } = toolCall;
    // Some providers reuse their ids in each step, which would make a client overwrite an earlier call.
    const clientCallId = `call-${messages.length}-${index}`;
    const chunkFields = { toolCallId: clientCallId, dynamic: true };
    const dottedName = activeTools.resolveToolName(toolName);
    emit({ type: "tool-input-available", ...chunkFields, toolName: dottedName, input });

    const output = await executeToolCall(dottedName, input, index, clientCallId);
    const { isError, text } = remainingResultChars > 0 ? output : RESULT_BUDGET_EXCEEDED_OUTPUT;
    remainingResultChars -= text.length;

    if (isError) emit({ type: "tool-output-error", ...chunkFields, errorText: text });
    else emit({ type: "tool-output-available", ...chunkFields, output: text });
    return {
      type: "tool-result",
      toolCallId,
      toolName,
      output: { type: isError ? "error-text" : "text", value: text },
    };
  }

  function executeToolCall(
    toolName: string,
    input: unknown,
    index: number,
    clientCallId: string,
  ): ChatToolOutput | Promise<ChatToolOutput> {
    if (index >= MAX_TOOL_CALLS_PER_STEP) {
      const message = `A step allows at most ${MAX_TOOL_CALLS_PER_STEP} tool calls, so this one was not run.`;
      return rejectToolCall(toolName, new CallError("chatToolLimitExceeded", message));
    }
    if (!isObject(input))
      return rejectToolCall(toolName, new CallError("invalidArgument", "The arguments must be one JSON object."));
    if (toolName === OPEN_TOOL_NAME) return activeTools.handleOpenCall(input);
    return runTool(toolName, input, (done, total, message) =>
      emit({ type: "data-progress", transient: true, data: { toolCallId: clientCallId, done, total, message } }),
    );
  }
}

/** Returns why the answer ends before the model has finished it, or `undefined` if this step does not truncate it. */
function getTruncationReason(
  { finishReason, toolCalls, text }: ChatStepResult,
  isLastStep: boolean,
): string | undefined {
  if (finishReason === "length") return "it reached chat.maxOutputTokens";
  if (finishReason === "content-filter") return "the model provider's content filter stopped it";
  if (isLastStep && toolCalls.length > 0)
    return "it reached chat.maxSteps or the size limit for tool results. Ask a narrower question";
  if (toolCalls.length === 0 && text.trim() === "") return "the model ended without any text. Ask again";
  return undefined;
}

/** Returns a writer for the text part `id`. The part starts on the first write, so a step without text emits none. */
function createTextPartWriter(id: string, emit: ChatChunkEmitter): { write(delta: string): void; end(): void } {
  let hasStarted = false;
  return {
    write(delta) {
      if (!hasStarted) emit({ type: "text-start", id });
      hasStarted = true;
      emit({ type: "text-delta", id, delta });
    },
    end() {
      if (hasStarted) emit({ type: "text-end", id });
    },
  };
}
