/** The types shared by the chat route, the intent router and the tool loop. See docs/llm-intent-architecture.md. */
import type { LanguageModel, UIMessageChunk } from "ai";
import type { CallError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import type { ProgressCallback, ToolDefinition } from "../../core/tool.ts";
import type { ResolvedChatSettings } from "../../settings/sections/chat.ts";

/** The interface that every provider adapter of the AI SDK implements. */
export type ChatModelAdapter = Extract<LanguageModel, { specificationVersion: "v3" }>;
/** A function that makes one streaming model call. */
export type ChatModel = ChatModelAdapter["doStream"];
export type ChatModelOptions = Parameters<ChatModel>[0];
export type ChatModelMessage = ChatModelOptions["prompt"][number];

/** One message of a conversation. A caller can send the model nothing but text. */
export interface ChatMessage {
  role: "user" | "assistant";
  content: string;
}

/** The tools that one caller may use, by namespace. */
export type ChatToolsByNamespace = ReadonlyMap<string, readonly ToolDefinition[]>;

/** The configured model, with the limits and the abort signal of one chat request. */
export interface ChatModelSession {
  model: ChatModel;
  limits: Pick<ResolvedChatSettings, "maxSteps" | "maxOutputTokens">;
  /** Aborted when the client disconnects or `chat.timeoutMs` has passed. */
  signal: AbortSignal;
  /** Is notified when a model call starts and stops, and when the provider sends data. */
  silenceMonitor?: Record<"start" | "recordActivity" | "stop", () => void>;
}

/** The input of both the intent router and the tool loop. */
export interface ChatInput {
  /** The conversation. Its last message is from the user. */
  messages: ChatMessage[];
  toolsByNamespace: ChatToolsByNamespace;
}

/** The intent router's result: the namespaces whose tools are active in the first step of the tool loop. */
export interface ChatIntent {
  /** Keys of `ChatInput.toolsByNamespace`, the most relevant first. */
  namespaces: string[];
}

/** The result or the error message of a tool call, as the model receives it. */
export interface ChatToolOutput {
  text: string;
  isError: boolean;
}

/** Runs one tool call. It is the tool loop's only access to the API, so the loop never holds the caller's credential. */
export type ChatToolRunner = (
  toolName: string,
  args: JsonObject,
  reportProgress: ProgressCallback,
) => Promise<ChatToolOutput>;

/** Records an audit event for a tool call that is not run, and returns `error` as its output. */
export type ChatToolCallRejecter = (toolName: string, error: CallError) => ChatToolOutput;

/** Receives the answer incrementally, as chunks of the AI SDK's UI message stream. */
export type ChatChunkEmitter = (chunk: UIMessageChunk) => void;
