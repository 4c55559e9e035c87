/** Wraps the AI SDK adapter of the configured provider with one retry and a fallback for non-streaming servers. */
import { setTimeout as sleep } from "node:timers/promises";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { APICallError, simulateStreamingMiddleware, wrapLanguageModel } from "ai";
import { LosslessNumber } from "lossless-json";
import { CallError } from "../../core/errors.ts";
import { parseLosslessJson } from "../../core/json/lossless.ts";
import type { ResolvedChatSettings } from "../../settings/sections/chat.ts";
import type { ChatModel, ChatModelAdapter } from "./types.ts";

const DEFAULT_RETRY_DELAY_MS = 1000;
const MAX_RETRY_DELAY_MS = 30_000;
/** Matches an error that names the new parameter, or that calls the old one unsupported. */
const MAX_TOKENS_REJECTION_PATTERN =
  /max_completion_tokens|(unsupported|unknown|unrecognized).{0,40}max_tokens|max_tokens.{0,40}(not supported|unsupported)/i;
/** Matches the errors of OpenAI and Anthropic for an account without credit. OpenAI sends it with status 429. */
const NO_CREDIT_PATTERN = /insufficient_quota|credit balance/i;
const CONTEXT_OVERFLOW_PATTERN = /context[_ ](length|window|size)|prompt is too long/i;

/**
 * Carries the `body` of an `application/json` response out of the adapter. Some servers respond that way although
 * a stream was requested, and the adapter would find no event in the body.
 */
class NonStreamingResponseError extends Error {
  constructor(readonly body: string) {
    super("The provider's response is not an event stream.");
  }
}

/** Returns the function that calls the model in `chatSettings` through `providerFetch`. It retries a failed call once. */
export function createChatModel(chatSettings: ResolvedChatSettings, providerFetch: typeof fetch): ChatModel {
  const compatibleFetch = adaptTokenLimitParameter(providerFetch);
  const adapter = createModelAdapter(chatSettings, async (url, init) => {
    const response = await compatibleFetch(url, init);
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    if (response.ok && isJson) throw new NonStreamingResponseError(await response.text());
    return response;
  });

  const callModel: ChatModel = async (options) => {
    try {
      return await adapter.doStream(options);
    } catch (error) {
      if (!(error instanceof NonStreamingResponseError)) throw error;
      return createReplayAdapter(chatSettings, error.body).doStream(options);
    }
  };

  return async (options) => {
    try {
      return await callModel(options);
    } catch (error) {
      if (!isRetryableError(error)) throw error;
      await sleep(getRetryDelayMs(error), undefined, { signal: options.abortSignal });
      return callModel(options);
    }
  };
}

/**
 * Returns a `fetch` that renames `max_tokens` to `max_completion_tokens` once the provider has asked for it, as OpenAI's
 * newer models do. The new name is not sent first, because a server that does not know it would apply no limit.
 */
function adaptTokenLimitParameter(providerFetch: typeof fetch): typeof fetch {
  let usesCompletionTokens = false;
  return async (url, init) => {
    if (!usesCompletionTokens) {
      const response = await providerFetch(url, init);
      if (response.status !== 400 && response.status !== 422) return response;
      const errorText = await response.text();
      if (!MAX_TOKENS_REJECTION_PATTERN.test(errorText)) return new Response(errorText, response);
    }
    const { max_tokens, ...otherFields } = JSON.parse(String(init?.body));
    const body = JSON.stringify({ ...otherFields, max_completion_tokens: max_tokens });
    const response = await providerFetch(url, { ...init, body });
    usesCompletionTokens ||= response.ok;
    return response;
  };
}

function createModelAdapter(chatSettings: ResolvedChatSettings, adapterFetch: typeof fetch): ChatModelAdapter {
  const { provider, model, baseUrl, apiKey } = chatSettings;
  const options = { baseURL: baseUrl, apiKey, fetch: adapterFetch };
  const sdkProvider =
    provider === "anthropic" ? createAnthropic(options) : createOpenAICompatible({ ...options, name: provider });
  return sdkProvider.languageModel(model);
}

/** Returns an adapter that streams `responseBody`, which has already been received, without a second request. */
function createReplayAdapter(chatSettings: ResolvedChatSettings, responseBody: string): ChatModelAdapter {
  const createFixedAdapter = (body: string): ChatModelAdapter =>
    createModelAdapter(chatSettings, async () => new Response(body));
  // A body that is not a JSON object is an event stream with the wrong content type.
  if (!responseBody.trimStart().startsWith("{")) return createFixedAdapter(responseBody);
  const model = createFixedAdapter(quoteUnsafeNumbers(responseBody));
  return wrapLanguageModel({ model, middleware: simulateStreamingMiddleware() });
}

/** Returns true for an HTTP error that the SDK marks as retryable, and for a connection error. */
function isRetryableError(error: unknown): boolean {
  if (APICallError.isInstance(error)) return error.isRetryable && !getPermanentErrorHint(error);
  // A SyntaxError is malformed JSON. Any other error comes from the connection.
  return !(error instanceof SyntaxError);
}

/** Returns the delay that the provider requested in `retry-after-ms` or `retry-after`, capped, or else the default. */
function getRetryDelayMs(error: unknown): number {
  const headers = APICallError.isInstance(error) ? error.responseHeaders : undefined;
  // NaN if neither header holds a number.
  const requestedDelayMs = Number(headers?.["retry-after-ms"] ?? Number(headers?.["retry-after"]) * 1000);
  return requestedDelayMs >= 0 ? Math.min(requestedDelayMs, MAX_RETRY_DELAY_MS) : DEFAULT_RETRY_DELAY_MS;
}

/**
 * Rewrites `json` so that each number that would lose precision as a double becomes a string of its digits.
 * The SDK and its clients use JSON.parse, which would round it. Throws if `json` is malformed or nested too deeply.
 */
export function quoteUnsafeNumbers(json: string): string {
  const parsedJson = parseLosslessJson(Buffer.from(json));
  return JSON.stringify(parsedJson, (_key, value) => (value instanceof LosslessNumber ? value.value : value));
}

/**
 * Creates the error for a failed model call. The provider's own message may quote the API key or name the operator's
 * account, so it stays in `cause`, which goes only to the log.
 */
export function createChatModelError(cause: unknown): CallError {
  const status = APICallError.isInstance(cause) ? cause.statusCode : undefined;
  const problem =
    status && status >= 300
      ? `responded with status ${status}`
      : "could not be reached, or its response was interrupted";
  const permanentHint = getPermanentErrorHint(cause);
  const hint = permanentHint ? `Repeating the request will not help. ${permanentHint}` : "Try again shortly.";
  const message = `The model call failed (502): the provider ${problem}. ${hint} The server's log has the cause.`;
  return new CallError("modelFailed", message, { status: 502 }, { cause });
}

/** Returns the remedy for an `error` that the same request would cause again, or `undefined` if it may be transient. */
function getPermanentErrorHint(error: unknown): string | undefined {
  if (!APICallError.isInstance(error) || !error.statusCode || error.statusCode < 300) return undefined;
  const { statusCode: status, responseBody = "" } = error;
  if (status === 402 || NO_CREDIT_PATTERN.test(responseBody)) return "The operator should check the account's credit.";
  if (status === 401 || status === 403) return "The operator should check chat.apiKey.";
  if (status === 413 || (status === 400 && CONTEXT_OVERFLOW_PATTERN.test(responseBody)))
    return "The conversation is too long for the model, so start a new one.";
  if (status === 400 || status === 422) return "The operator should check chat.model and chat.maxOutputTokens.";
  return error.isRetryable && status !== 501 ? undefined : "The operator should check chat.model and chat.baseUrl.";
}
