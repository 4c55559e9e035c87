/** Scripted model servers that use the providers' wire formats. The benchmark uses them too. */
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { getResponse, HttpResponse, http } from "msw";

export const MODEL_PROVIDERS = ["anthropic", "openai-compatible"];
export const MODEL_API_KEY = "sk-operator-0123456789abcdef";

/** The limits that real providers enforce on tool definitions. */
const TOOL_NAME_PATTERN = /^[\w-]{1,64}$/;
const MAX_TOOL_COUNT = 128;

const toJsonText = (args) => (typeof args === "string" ? args : JSON.stringify(args));
const splitInHalf = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
const toTextDeltas = (text) => (typeof text === "string" ? splitInHalf(text) : text);

async function* generateAnthropicEvents({ text = [], toolCalls = [], finishReason }) {
  yield { type: "message_start", message: { id: "msg_1", model: "scripted", usage: { input_tokens: 1 } } };
  yield { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } };
  for await (const delta of toTextDeltas(text))
    yield { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: delta } };
  yield { type: "content_block_stop", index: 0 };
  for (const [callIndex, [name, args]] of toolCalls.entries()) {
    // Block 0 is the text.
    const index = callIndex + 1;
    const content_block = { type: "tool_use", id: `t${callIndex}`, name, input: {} };
    yield { type: "content_block_start", index, content_block };
    for (const partial_json of splitInHalf(toJsonText(args)))
      yield { type: "content_block_delta", index, delta: { type: "input_json_delta", partial_json } };
    yield { type: "content_block_stop", index };
  }
  if (finishReason === "disconnect") return;
  const defaultStopReason = toolCalls.length > 0 ? "tool_use" : "end_turn";
  const stop_reason = finishReason === "length" ? "max_tokens" : defaultStopReason;
  yield { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 1 } };
  yield { type: "message_stop" };
}

async function* generateOpenAiEvents({ text = [], toolCalls = [], finishReason }) {
  const buildChunk = (delta, finish_reason = null) => ({ id: "c1", choices: [{ index: 0, delta, finish_reason }] });
  for await (const content of toTextDeltas(text)) yield buildChunk({ content });
  for (const [index, [name, args]] of toolCalls.entries()) {
    const [firstHalf, secondHalf] = splitInHalf(toJsonText(args));
    yield buildChunk({
      tool_calls: [{ index, id: `t${index}`, type: "function", function: { name, arguments: firstHalf } }],
    });
    yield buildChunk({ tool_calls: [{ index, function: { arguments: secondHalf } }] });
  }
  if (finishReason !== "disconnect")
    yield buildChunk({}, finishReason ?? (toolCalls.length > 0 ? "tool_calls" : "stop"));
}

async function* encodeSseEvents(events) {
  for await (const event of events)
    yield Buffer.from(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
}

function extractText(content) {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");
}

/**
 * Parses the request body `raw` into the same shape for both providers. `messageTexts` has one "role: text" string for each
 * user or assistant message with text, and `toolResults` has the content of each tool result.
 */
function parseModelRequest(raw, headers) {
  const body = JSON.parse(raw);
  const systemMessages = body.messages.filter(({ role }) => role === "system");
  return {
    raw,
    headers,
    body,
    systemPrompt: extractText(body.system) + systemMessages.map(({ content }) => content).join(""),
    toolNames: (body.tools ?? []).map((tool) => tool.name ?? tool.function.name),
    messageTexts: body.messages
      .filter(({ role, content }) => (role === "user" || role === "assistant") && extractText(content))
      .map(({ role, content }) => `${role}: ${extractText(content)}`),
    toolResults: body.messages.flatMap(({ role, content }) => {
      if (role === "tool") return [content];
      return Array.isArray(content) ? content.filter((part) => part.tool_use_id).map((part) => part.content) : [];
    }),
  };
}

function hasValidTools({ toolNames }) {
  return toolNames.length <= MAX_TOOL_COUNT && toolNames.every((name) => TOOL_NAME_PATTERN.test(name));
}

/**
 * Starts a model server on a loopback port. `script` is an array of steps, or a function from (request, index) to a
 * step. A step is a Response, or an object with any of:
 * - `text`: a string, or an async iterable of deltas
 * - `toolCalls`: tool calls, each as [name, arguments]
 * - `finishReason`: "length", or "disconnect" to end the stream without a finish event
 *
 * In the result, `requests` has each parsed request, and `abortedUrls` has the URL of each request that the client aborted.
 */
export async function startModelServer(provider, script) {
  const requests = [];
  const abortedUrls = [];

  async function handleModelRequest(request, generateEvents) {
    const modelRequest = parseModelRequest(await request.text(), Object.fromEntries(request.headers));
    const index = requests.push(modelRequest) - 1;
    const step = await (typeof script === "function" ? script(modelRequest, index) : script[index]);
    if (step instanceof Response) return step;
    if (!hasValidTools(modelRequest) || !step) {
      const message = `The tool definitions are invalid, or the script has no step at index ${index}.`;
      return HttpResponse.json({ error: { message } }, { status: 400 });
    }
    return new HttpResponse(ReadableStream.from(encodeSseEvents(generateEvents(step))), {
      headers: { "content-type": "text/event-stream" },
    });
  }

  const handlers = [
    http.post("*/v1/messages", ({ request }) => handleModelRequest(request, generateAnthropicEvents)),
    http.post("*/v1/chat/completions", ({ request }) => handleModelRequest(request, generateOpenAiEvents)),
  ];
  const server = createServer(async (request, response) => {
    response.on("close", () => {
      if (!response.writableEnded) abortedUrls.push(request.url);
    });
    const { method, headers } = request;
    const body = await buffer(request);
    const fetchRequest = new Request(`http://${headers.host}${request.url}`, { method, headers, body });
    const fetchResponse = (await getResponse(handlers, fetchRequest)) ?? HttpResponse.json({}, { status: 404 });
    response.writeHead(fetchResponse.status, Object.fromEntries(fetchResponse.headers));
    await pipeline(Readable.fromWeb(fetchResponse.body), response).catch(() => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  return {
    requests,
    abortedUrls,
    settings: { provider, model: "scripted", baseUrl, apiKey: MODEL_API_KEY, maxOutputTokens: 1000 },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
