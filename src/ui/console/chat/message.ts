/** Renders one assistant message from the chunks of the AI SDK's UI message stream. */
import { h, setChildren } from "../../components/dom.ts";
import { renderMarkdown } from "../../components/markdown.ts";
import { createLoadingIndicator, type LoadingProgress } from "../../components/widgets.ts";
import type { ConsoleSession } from "../mcp-client.ts";
import { createToolCallView, type ToolCallView } from "./tool-call.ts";

export type ConsoleChatChunk =
  | { type: "text-start" | "finish" }
  | { type: "text-delta"; delta: string }
  | { type: "tool-input-available"; toolCallId: string; toolName: string; input: unknown }
  | { type: "tool-output-available"; toolCallId: string; output: string }
  | { type: "tool-output-error"; toolCallId: string; errorText: string }
  | { type: "data-progress"; data: LoadingProgress }
  | { type: "data-provider-status"; data: { message: string | null } }
  | { type: "error"; errorText: string };

export interface AssistantMessageView {
  node: HTMLElement;
  appendChunk(chunk: ConsoleChatChunk): void;
  /** Ends the message, and returns its text. `notice` explains why it ended early, if it did. */
  finish(notice?: HTMLElement): string;
}

export function createAssistantMessageView(session: ConsoleSession): AssistantMessageView {
  const loadingIndicator = createLoadingIndicator("Working…");
  const node = h(
    "article",
    { class: "assistant-message", "aria-label": "Answer", "aria-busy": "true" },
    loadingIndicator.node,
  );
  const textParts: { node: HTMLElement; text: string }[] = [];
  const pendingToolCalls = new Map<string, ToolCallView>();
  let animationFrameId = 0;

  function renderLastTextPart(): void {
    cancelAnimationFrame(animationFrameId);
    const textPart = textParts.at(-1);
    if (textPart) setChildren(textPart.node, renderMarkdown(textPart.text));
  }

  function startTextPart(): void {
    renderLastTextPart();
    const textPart = { node: h("div", { class: "markdown" }), text: "" };
    textParts.push(textPart);
    loadingIndicator.node.before(textPart.node);
  }

  /** Appends `delta` to the last text part, which is rendered at most once per animation frame. */
  function appendText(delta: string): void {
    const textPart = textParts.at(-1);
    if (textPart) textPart.text += delta;
    cancelAnimationFrame(animationFrameId);
    animationFrameId = requestAnimationFrame(renderLastTextPart);
  }

  function startToolCall(toolCallId: string, toolCall: ToolCallView): void {
    pendingToolCalls.set(toolCallId, toolCall);
    loadingIndicator.node.before(toolCall.node);
  }

  /** Removes `toolCallId` from the pending calls, resets the progress bar, and returns the call's view. */
  function endToolCall(toolCallId: string): ToolCallView | undefined {
    const toolCall = pendingToolCalls.get(toolCallId);
    pendingToolCalls.delete(toolCallId);
    loadingIndicator.setProgress({ done: 0 });
    return toolCall;
  }

  return {
    node,
    appendChunk(chunk) {
      switch (chunk.type) {
        case "text-start":
          return startTextPart();
        case "text-delta":
          return appendText(chunk.delta);
        case "tool-input-available":
          return startToolCall(chunk.toolCallId, createToolCallView(chunk.toolName, chunk.input, session));
        case "tool-output-available":
          return endToolCall(chunk.toolCallId)?.showResult(chunk.output);
        case "tool-output-error":
          return endToolCall(chunk.toolCallId)?.showError(chunk.errorText);
        case "data-progress":
          return loadingIndicator.setProgress(chunk.data);
        case "data-provider-status":
          return loadingIndicator.setProgress({ done: 0, message: chunk.data.message ?? undefined });
      }
    },
    finish(notice) {
      renderLastTextPart();
      for (const toolCall of pendingToolCalls.values())
        toolCall.showError("The response ended before this tool call finished.");
      loadingIndicator.node.replaceWith(notice ?? "");
      node.removeAttribute("aria-busy");
      return textParts.map(({ text }) => text).join("\n\n");
    },
  };
}
