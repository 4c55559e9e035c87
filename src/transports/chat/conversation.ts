/** Parses the body of a chat request, and keeps only the text that may be sent to the model. */
import { CallError, getErrorMessage } from "../../core/errors.ts";
import { isObject } from "../../core/json/lossless.ts";
import type { ChatMessage } from "./types.ts";

const MAX_HISTORY_MESSAGES = 40;
/** The roles that a request may contain. Only "user" and "assistant" messages reach the model. */
const MESSAGE_ROLES = ["user", "assistant", "system", "developer", "tool"];
const ATTACHMENT_PART_TYPES = ["file", "image", "image_url", "document", "input_audio"];
const ATTACHMENT_PLACEHOLDER = "[An attachment was omitted: this chat reads only text.]";
const REQUEST_FORMAT_HINT = 'Send {"messages":[{"role":"user","content":"…"}]}, or what useChat sends.';

export interface ChatConversation {
  messages: ChatMessage[];
  shouldStream: boolean;
}

/**
 * Parses and validates the request body `bytes`, which is `undefined` if it exceeded the size limit.
 * The oldest messages are dropped until the conversation has at most `historyChars` characters.
 */
export function parseChatConversation(bytes: Buffer | undefined, historyChars: number): ChatConversation {
  if (!bytes) {
    const message = "The request is larger than 1 MiB. Start a new conversation, or send only its text.";
    throw createInvalidChatRequestError(message, 413);
  }
  const body = parseJsonBody(bytes);
  const { messages: rawMessages, stream: shouldStream = true } = isObject(body) ? body : {};
  if (!Array.isArray(rawMessages))
    throw createInvalidChatRequestError(`"messages" must be an array. ${REQUEST_FORMAT_HINT}`);
  if (typeof shouldStream !== "boolean") throw createInvalidChatRequestError('"stream" must be true or false.');

  const messages = rawMessages.flatMap(parseChatMessage);
  const lastMessage = messages.at(-1);
  if (lastMessage?.role !== "user") {
    const message = `The last message must have the role "user" and contain text. ${REQUEST_FORMAT_HINT}`;
    throw createInvalidChatRequestError(message);
  }
  if (lastMessage.content.length > historyChars) {
    const message = `The last message has ${lastMessage.content.length} characters, and chat.historyChars is ${historyChars}. Shorten it.`;
    throw createInvalidChatRequestError(message, 413);
  }
  return { messages: mergeConsecutiveMessages(truncateHistory(messages, historyChars)), shouldStream };
}

function parseJsonBody(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    throw createInvalidChatRequestError(`The request is not JSON: ${getErrorMessage(error)}.`);
  }
}

/**
 * Converts `rawMessage`, the item at `index` of "messages", to zero or one text message. System, developer and tool
 * messages are dropped, because a caller could use them to impersonate the operator or to forge API data.
 */
function parseChatMessage(rawMessage: unknown, index: number): ChatMessage[] {
  const { role, parts, content } = isObject(rawMessage) ? rawMessage : {};
  if (typeof role !== "string" || !MESSAGE_ROLES.includes(role))
    throw createInvalidChatRequestError(`messages[${index}].role must be "user" or "assistant".`);
  if (role !== "user" && role !== "assistant") return [];
  const rawContent = parts ?? content ?? "";
  if (typeof rawContent !== "string" && !Array.isArray(rawContent))
    throw createInvalidChatRequestError(`messages[${index}] must have text in "content" or "parts".`);
  const text = typeof rawContent === "string" ? rawContent : rawContent.flatMap(extractPartText).join("\n\n");
  return text.trim() === "" ? [] : [{ role, content: text }];
}

/**
 * Returns the text of a message `part`, if it has any. An attachment becomes a placeholder,
 * because the SDK would otherwise download its URL from inside the operator's network.
 */
function extractPartText(part: unknown): string[] {
  if (!isObject(part) || typeof part.type !== "string") return [];
  if (ATTACHMENT_PART_TYPES.includes(part.type)) return [ATTACHMENT_PLACEHOLDER];
  return part.type === "text" && typeof part.text === "string" ? [part.text] : [];
}

/** Returns the newest `messages` that fit in `maxChars`, starting with a user message as model APIs require. */
function truncateHistory(messages: ChatMessage[], maxChars: number): ChatMessage[] {
  const recentMessages = messages.slice(-MAX_HISTORY_MESSAGES);
  let remainingChars = maxChars;
  const lastDroppedIndex = recentMessages.findLastIndex(({ content }) => {
    remainingChars -= content.length;
    return remainingChars < 0;
  });
  const startIndex = recentMessages.findIndex(({ role }, index) => index > lastDroppedIndex && role === "user");
  return recentMessages.slice(startIndex);
}

/**
 * Joins consecutive `messages` of one role, as after a question that was stopped before any text. Many chat templates
 * reject roles that do not alternate.
 */
function mergeConsecutiveMessages(messages: ChatMessage[]): ChatMessage[] {
  const mergedMessages: ChatMessage[] = [];
  for (const { role, content } of messages) {
    const previousMessage = mergedMessages.at(-1);
    if (previousMessage?.role === role) previousMessage.content += `\n\n${content}`;
    else mergedMessages.push({ role, content });
  }
  return mergedMessages;
}

function createInvalidChatRequestError(message: string, status = 400): CallError {
  return new CallError("invalidChatRequest", message, { status });
}
