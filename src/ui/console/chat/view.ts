/** The Chat view: a conversation with the configured model, through `POST /api/chat`. */
import { h, setChildren } from "../../components/dom.ts";
import { renderIcon } from "../../components/icons.ts";
import {
  renderButton,
  renderEmptyState,
  renderErrorNotice,
  renderNotice,
  renderSnippet,
} from "../../components/widgets.ts";
import { type ConsoleCredentials, PAGE_CONFIG, readResponseMessages, requestServer } from "../http-client.ts";
import type { ConsoleSession } from "../mcp-client.ts";
import type { ConsoleView } from "../view.ts";
import { type AssistantMessageView, type ConsoleChatChunk, createAssistantMessageView } from "./message.ts";

const MAX_HISTORY_MESSAGES = 40;
/** Ends a stopped answer in the history, so that the model does not take a truncated number as complete. */
const STOPPED_MARKER = "[The user stopped this answer before it was complete.]";
const AUTO_SCROLL_THRESHOLD_PX = 80;
const EXAMPLE_CHAT_SETTINGS = `chat:\n  provider: anthropic\n  model: MODEL_NAME\n  apiKey: \${ANTHROPIC_API_KEY}`;
const SUGGESTED_PROMPTS = [
  { prompt: "Which invoices are overdue, and by how much?", requiredTool: "invoices.list" },
  { prompt: "Show the monthly cash flow.", requiredTool: "transactions.list" },
  { prompt: "What data can you read?" },
];

interface ConsoleChatMessage {
  role: "user" | "assistant";
  content: string;
}

export function createChatView(session: ConsoleSession): ConsoleView {
  const { credentials, tools } = session;
  if (!PAGE_CONFIG.hasModel) return { node: renderSetupInstructions() };
  let messageHistory: ConsoleChatMessage[] = [];
  /** Set while a response is streaming. */
  let abortController: AbortController | undefined;
  const suggestionButtons = SUGGESTED_PROMPTS.filter(
    ({ requiredTool }) => !requiredTool || tools.some(({ name }) => name === requiredTool),
  ).map(({ prompt }) => renderButton(prompt, () => sendMessage(prompt)));
  const emptyState = renderEmptyState(
    "chat",
    "Ask about your records",
    h("p", {}, "The model reads with your permissions, and you can open each call that it makes."),
    suggestionButtons,
  );
  const chatLog = h("div", { class: "chat-log", role: "log" }, emptyState);
  const scrollArea = h("div", { class: "chat-scroll-area" }, chatLog);
  const messageInput = h("textarea", {
    rows: 1,
    "aria-label": "Question",
    placeholder: "Ask a question",
    onkeydown: handleKeyDown,
  });
  const sendButton = renderButton([renderIcon("send"), "Send"], submitInput, "primary");
  const stopButton = renderButton("Stop", abortResponse);
  const newChatButton = renderButton("New chat", clearChat, "subtle");
  const toolbar = h("div", { class: "toolbar" }, sendButton);
  // A click replaces the buttons, so the second click of a double-click would activate another one.
  for (const eventType of ["mousedown", "click"] as const)
    toolbar.addEventListener(eventType, ignoreRepeatedClick, { capture: true });

  function handleKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void submitInput();
  }

  async function submitInput(): Promise<void> {
    const content = messageInput.value.trim();
    if (abortController || !content) return;
    messageInput.value = "";
    await sendMessage(content);
  }

  async function sendMessage(content: string): Promise<void> {
    abortController = new AbortController();
    const { signal } = abortController;
    const messages = [...messageHistory.slice(-MAX_HISTORY_MESSAGES), { role: "user" as const, content }];
    const messageView = createAssistantMessageView(session);
    emptyState.remove();
    chatLog.append(h("p", { class: "user-message" }, content), messageView.node);
    scrollArea.scrollTop = scrollArea.scrollHeight;
    setChildren(toolbar, stopButton);
    messageInput.focus();
    try {
      await streamResponse(credentials, messages, messageView, signal);
      messageHistory = [...messages, { role: "assistant", content: messageView.finish() }];
    } catch (error) {
      if (signal.aborted) {
        const partialText = messageView.finish(renderNotice("warning", "Stopped. This answer is incomplete."));
        messageHistory = [...messages, { role: "assistant", content: `${partialText}\n\n${STOPPED_MARKER}`.trim() }];
      } else {
        messageView.finish(renderErrorNotice(error));
        // The failed message is not in the history. Restore it to the input, so that the user can send it again.
        messageInput.value ||= content;
      }
    }
    abortController = undefined;
    if (toolbar.contains(document.activeElement)) messageInput.focus();
    setChildren(toolbar, newChatButton, sendButton);
  }

  function abortResponse(): void {
    abortController?.abort();
  }

  function clearChat(): void {
    messageHistory = [];
    setChildren(chatLog, emptyState);
    setChildren(toolbar, sendButton);
    messageInput.focus();
  }

  enableAutoScroll(scrollArea, chatLog);
  const composer = h("div", { class: "card composer" }, messageInput, toolbar);
  return { node: h("div", { class: "chat" }, scrollArea, composer), dispose: abortResponse };
}

function ignoreRepeatedClick(event: MouseEvent): void {
  if (event.detail <= 1) return;
  event.preventDefault();
  event.stopPropagation();
}

function renderSetupInstructions(): HTMLElement {
  const instructions =
    "Chat needs a hosted or local model. Set the chat section in vitrine.yaml, and start the server with that file.";
  const example = renderSnippet(EXAMPLE_CHAT_SETTINGS);
  return renderEmptyState("chat", "No model is configured", h("p", {}, instructions), example);
}

/** Posts `messages`, and appends each chunk to `messageView`. Throws if the stream fails or has no `finish` chunk. */
async function streamResponse(
  credentials: ConsoleCredentials,
  messages: ConsoleChatMessage[],
  messageView: AssistantMessageView,
  signal: AbortSignal,
): Promise<void> {
  const response = await requestServer(credentials, "/api/chat", JSON.stringify({ messages }), signal);
  let isFinished = false;
  for await (const chunk of readResponseMessages<ConsoleChatChunk>(response)) {
    if (chunk.type === "error") throw new Error(chunk.errorText);
    isFinished ||= chunk.type === "finish";
    messageView.appendChunk(chunk);
  }
  if (!isFinished) throw new Error("The response stream ended early, so this answer is incomplete. Try again.");
}

/** Keeps `scrollArea` scrolled to the bottom while `content` grows, unless the user has scrolled up. */
function enableAutoScroll(scrollArea: HTMLElement, content: HTMLElement): void {
  let previousScrollHeight = 0;
  new ResizeObserver(() => {
    const wasAtBottom =
      scrollArea.scrollTop + scrollArea.clientHeight > previousScrollHeight - AUTO_SCROLL_THRESHOLD_PX;
    if (wasAtBottom) scrollArea.scrollTop = scrollArea.scrollHeight;
    previousScrollHeight = scrollArea.scrollHeight;
  }).observe(content);
}
