import { SetupError } from "../../core/errors.ts";
import type { RequestContext } from "../../service/pipeline.ts";
import { type ResolvedChatSettings, resolveChatSettings } from "../../settings/sections/chat.ts";
import type { Settings } from "../../settings/settings.ts";
import { createChatModel } from "./model.ts";
import { createProviderFetch } from "./provider-fetch.ts";
import type { ChatModel } from "./types.ts";

/** The state that all chat requests under the same settings share. */
export interface ChatProvider {
  chatSettings: ResolvedChatSettings;
  model: ChatModel;
  /** The admitted requests that have not finished. They count against the concurrency limits in admission.ts. */
  activeRequests: Set<RequestContext>;
}

const providersBySettings = new WeakMap<Settings, ChatProvider>();

/** Returns the provider for `settings`, creating it on first use. Throws a SetupError if `settings.chat` is missing or invalid. */
export function getChatProvider(settings: Settings): ChatProvider {
  if (!settings.chat) {
    throw new SetupError(
      "chatNotConfigured",
      "No model is configured. In the settings, set chat.provider (anthropic or openai-compatible), chat.model, and chat.apiKey or chat.baseUrl.",
    );
  }
  let provider = providersBySettings.get(settings);
  if (!provider) {
    const chatSettings = resolveChatSettings(settings.chat);
    const model = createChatModel(chatSettings, createProviderFetch(new URL(chatSettings.baseUrl), settings.stateDir));
    provider = { chatSettings, model, activeRequests: new Set() };
    providersBySettings.set(settings, provider);
  }
  return provider;
}
