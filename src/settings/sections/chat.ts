import { SetupError } from "../../core/errors.ts";
import type { Count, Milliseconds } from "../../core/units.ts";
import { parseSecureUrl } from "../network-validation.ts";

/** The model that serves `POST /api/chat` and the console's Chat view. */
export interface ChatSettings {
  /** The protocol of the provider's API. */
  provider: "anthropic" | "openai-compatible";
  /**
   * The provider's name for the model. The model must support tool calls.
   * @minLength 1
   */
  model: string;
  /** The base URL of the provider's API, such as `http://127.0.0.1:11434/v1`. Required for `openai-compatible`. */
  baseUrl?: string;
  /** Your API key for the provider. A local server may not need one. */
  apiKey?: string;
  /** Allows an `http` base URL on a host that is not loopback. Messages, tool results and the key are then sent unencrypted. */
  allowInsecureHttp?: boolean;
  /**
   * The maximum number of model calls for one answer, not counting the routing call.
   * @default 12
   */
  maxSteps?: Count;
  /**
   * The maximum number of tokens that the model may generate in one step.
   * @default 4096
   */
  maxOutputTokens?: Count;
  /**
   * The maximum length of the conversation sent to the model, in characters. Older messages are dropped.
   * @default 32000
   */
  historyChars?: Count;
  /**
   * The timeout for one answer, including its tool calls, in milliseconds.
   * @default 300000
   */
  timeoutMs?: Milliseconds;
}

export type ResolvedChatSettings = Required<ChatSettings>;

export function resolveChatSettings(chat: ChatSettings): ResolvedChatSettings {
  const isAnthropic = chat.provider === "anthropic";
  if (!chat.baseUrl && !isAnthropic)
    throw new SetupError(
      "missingSetting",
      "chat.baseUrl is required for openai-compatible, such as http://127.0.0.1:11434/v1.",
    );
  if (!chat.baseUrl && !chat.apiKey) throw new SetupError("missingSetting", "chat.apiKey is required for anthropic.");
  const url = parseSecureUrl(chat.baseUrl || "https://api.anthropic.com", "chat.baseUrl", {
    settingKey: "chat.allowInsecureHttp",
    isEnabled: chat.allowInsecureHttp ?? false,
  });
  if (isAnthropic && url.pathname === "/") url.pathname = "/v1";
  return {
    apiKey: "",
    allowInsecureHttp: false,
    maxSteps: 12,
    maxOutputTokens: 4096,
    historyChars: 32_000,
    timeoutMs: 300_000,
    ...chat,
    baseUrl: url.href.replace(/\/$/, ""),
  };
}
