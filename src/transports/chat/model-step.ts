/**
 * One call to the model, made directly on the AI SDK's provider adapter. `streamText` is not used: tool-loop.ts owns
 * the loop, and `streamText` would validate the entire prompt again and pipe each token through a dozen streams.
 */
import type { FinishReason } from "ai";
import { isObject } from "../../core/json/lossless.ts";
import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import type { ToolDefinition } from "../../core/tool.ts";
import { createChatModelError, quoteUnsafeNumbers } from "./model.ts";
import type { ChatModel, ChatModelMessage, ChatModelOptions, ChatModelSession } from "./types.ts";

/** A generous bound, used to stop reading from a provider that ignores `chat.maxOutputTokens`. */
const MAX_CHARS_PER_TOKEN = 16;

export type ChatToolDefinition = Pick<ToolDefinition, "name" | "description" | "inputSchema">;

type ChatModelStream = Awaited<ReturnType<ChatModel>>["stream"];
type ChatAssistantContent = Extract<ChatModelMessage, { role: "assistant" }>["content"];
/** A text part or a reasoning part of the model's message. */
type ChatTextPart = Extract<ChatAssistantContent[number], { text: string }>;
type ChatFunctionTool = Extract<NonNullable<ChatModelOptions["tools"]>[number], { type: "function" }>;

export interface ChatStepPrompt {
  systemPrompt: string;
  messages: ChatModelMessage[];
  tools: readonly ChatToolDefinition[];
}

export interface ChatToolCall {
  toolCallId: string;
  toolName: string;
  /** The parsed arguments, or their raw text if it cannot be parsed as JSON. */
  input: unknown;
}

export interface ChatStepResult {
  text: string;
  toolCalls: ChatToolCall[];
  finishReason: FinishReason;
  /** The model's message as the next step must send it back, including its reasoning and the provider's signatures. */
  assistantContent: ChatAssistantContent;
}

/**
 * Sends `prompt` to the model of `session`, and passes each text delta to `onText`.
 * Rejects with the abort reason if `session.signal` is aborted, and otherwise with a `modelFailed` error.
 */
export async function runModelStep(
  session: ChatModelSession,
  prompt: ChatStepPrompt,
  onText?: (delta: string) => void,
): Promise<ChatStepResult> {
  const { model, limits, signal, silenceMonitor } = session;
  signal.throwIfAborted();
  const requestAbortController = new AbortController();
  let step: ChatStepResult | undefined;
  silenceMonitor?.start();
  try {
    const { stream } = await model({
      prompt: [{ role: "system", content: prompt.systemPrompt }, ...prompt.messages],
      tools: prompt.tools.length > 0 ? prompt.tools.map(toFunctionTool) : undefined,
      maxOutputTokens: limits.maxOutputTokens,
      abortSignal: AbortSignal.any([signal, requestAbortController.signal]),
    });
    step = await readModelStream(stream, limits.maxOutputTokens * MAX_CHARS_PER_TOKEN, silenceMonitor, onText);
    return step;
  } catch (error) {
    signal.throwIfAborted();
    throw createChatModelError(error);
  } finally {
    silenceMonitor?.stop();
    // After an error or a truncation, the provider may still be generating output.
    if (!step || step.finishReason === "length") requestAbortController.abort();
  }
}

/** Collects `stream` into a step result. After `maxChars` of text and reasoning, it stops with the reason "length". */
async function readModelStream(
  stream: ChatModelStream,
  maxChars: number,
  silenceMonitor: ChatModelSession["silenceMonitor"],
  onText?: (delta: string) => void,
): Promise<ChatStepResult> {
  // `finishReason` stays "error" unless the provider reports one.
  const step: ChatStepResult = { text: "", toolCalls: [], finishReason: "error", assistantContent: [] };
  const textPartsByKey = new Map<string, ChatTextPart>();
  let remainingChars = maxChars;

  /** Returns the content part with `type` and `id`, appending it on first use, and stores `metadata` on it. */
  function upsertTextPart(
    type: ChatTextPart["type"],
    id: string,
    metadata: ChatTextPart["providerOptions"],
  ): ChatTextPart {
    const existingPart = textPartsByKey.get(type + id);
    const textPart: ChatTextPart = existingPart ?? { type, text: "" };
    if (!existingPart) {
      textPartsByKey.set(type + id, textPart);
      step.assistantContent.push(textPart);
    }
    if (metadata) textPart.providerOptions = metadata;
    return textPart;
  }

  for await (const part of stream) {
    silenceMonitor?.recordActivity();
    if (part.type === "text-delta" || part.type === "reasoning-delta") remainingChars -= part.delta.length;
    if (remainingChars < 0) return { ...step, finishReason: "length" };
    switch (part.type) {
      case "text-delta":
        if (part.delta === "") break;
        upsertTextPart("text", part.id, part.providerMetadata).text += part.delta;
        step.text += part.delta;
        onText?.(part.delta);
        break;
      case "reasoning-delta":
        upsertTextPart("reasoning", part.id, part.providerMetadata).text += part.delta;
        break;
      case "reasoning-start":
      case "reasoning-end":
        upsertTextPart("reasoning", part.id, part.providerMetadata);
        break;
      case "tool-call": {
        const toolCall = {
          toolCallId: part.toolCallId,
          toolName: part.toolName,
          input: parseToolCallInput(part.input),
        };
        step.toolCalls.push(toolCall);
        // Providers reject a conversation in which the arguments of a tool call are not an object.
        const input = isObject(toolCall.input) ? toolCall.input : {};
        step.assistantContent.push({ type: "tool-call", ...toolCall, input, providerOptions: part.providerMetadata });
        break;
      }
      case "finish":
        // An adapter also emits "finish" for an interrupted stream, but then without the provider's `raw` reason.
        if (part.finishReason.raw) step.finishReason = part.finishReason.unified;
        break;
      case "error":
        throw part.error;
    }
  }
  if (step.finishReason === "error") throw new Error("The response stream ended before the model had finished.");
  return step;
}

function toFunctionTool({ name, description, inputSchema }: ChatToolDefinition): ChatFunctionTool {
  return { type: "function", name: toUnderscoreName(name), description, inputSchema: inputSchema as object };
}

/** Parses the arguments in `json` without losing digits. Returns `json` itself if it cannot be parsed. */
function parseToolCallInput(json: string): unknown {
  try {
    return JSON.parse(quoteUnsafeNumbers(json.trim() || "{}"));
  } catch {
    return json;
  }
}
