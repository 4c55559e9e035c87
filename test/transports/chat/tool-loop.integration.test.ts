import { setTimeout as sleep } from "node:timers/promises";
import { DefaultChatTransport, readUIMessageStream } from "ai";
import { HttpResponse } from "msw";
import { describe, expect, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { CONTROLLER_TOKEN, INVOICE_JSON, startChat } from "../../support/chat.ts";
import { getErrorCode } from "../../support/error-codes.ts";
import { MODEL_API_KEY, MODEL_PROVIDERS } from "../../support/model-server.ts";
import { readJsonLines } from "../../support/multi-user-api.ts";

const CHAT_REQUEST_BODY = { messages: [{ role: "user", content: "How much?" }] };

/** Yields `delta` every 5 ms, for longer than any test waits. */
async function* generateSlowText(delta) {
  for (let count = 0; count < 2000; count++) {
    yield delta;
    await sleep(5);
  }
}

test("an export gives the model a link, and none of the rows", async () => {
  const script = [{ toolCalls: [["sql_export", { sql: "FROM invoices", format: "csv" }]] }, { text: "Exported." }];
  const { requestCompletion, model } = await startChat("anthropic", script);
  await requestCompletion("Export the invoices");
  const { toolResults, raw } = model.requests.at(-1);
  expect(raw).not.toContain("12345678901234567");
  expect(await (await fetch(JSON.parse(toolResults[0]).url)).text()).toContain("12345678901234567.89");
});

describe.each(MODEL_PROVIDERS)("%s", (provider) => {
  test("runs several steps, and preserves every digit in arguments and results", async () => {
    const { requestCompletion, model, getDataRequests } = await startChat(provider, [
      { text: "Looking.", toolCalls: [["invoices_list", '{"min":12345678901234567.89}']] },
      { toolCalls: [["invoices_get", '{"id":9007199254740993}']] },
      { text: "It is 12345678901234567.89." },
    ]);
    const { body } = await requestCompletion("How much?", { headers: { instance: "acme" } });
    expect(body).toEqual({
      text: "Looking.\n\nIt is 12345678901234567.89.",
      toolCalls: [
        {
          name: "invoices.list",
          arguments: { min: "12345678901234567.89" },
          result: expect.stringContaining(INVOICE_JSON),
        },
        { name: "invoices.get", arguments: { id: "9007199254740993" }, result: INVOICE_JSON },
      ],
    });
    expect(getDataRequests().map(({ url }) => url)).toEqual([
      "/invoices?min=12345678901234567.89",
      "/invoices/9007199254740993",
    ]);
    for (const { headers } of getDataRequests())
      expect(headers).toMatchObject({ authorization: `Bearer ${CONTROLLER_TOKEN}`, instance: "acme" });
    expect(model.requests).toHaveLength(3);
    expect(model.requests[2].toolResults[1]).toBe(INVOICE_JSON);
    expect(model.requests[2].raw).not.toContain("9007199254740992");
    expect(JSON.stringify(model.requests[0].headers)).toContain(MODEL_API_KEY);
  });

  test("streams a response that the AI SDK's client can read", async () => {
    const { url } = await startChat(provider, [
      { toolCalls: [["invoices_get", { id: 7 }]] },
      { toolCalls: [["invoices_get", { id: 404 }]] },
      { text: "One of two." },
    ]);
    const transport = new DefaultChatTransport({ api: `${url}/api/chat`, headers: { "x-api-key": CONTROLLER_TOKEN } });
    const messages = [{ id: "1", role: "user", parts: [{ type: "text", text: "How much?" }] }];
    const stream = await transport.sendMessages({ chatId: "c", trigger: "submit-message", messages });
    let finalMessage;
    for await (finalMessage of readUIMessageStream({ stream, terminateOnError: true }));
    expect(finalMessage.parts.filter(({ type }) => type !== "step-start")).toMatchObject([
      {
        type: "dynamic-tool",
        toolName: "invoices.get",
        state: "output-available",
        input: { id: 7 },
        output: INVOICE_JSON,
      },
      { type: "dynamic-tool", state: "output-error", errorText: expect.stringContaining("No such invoice.") },
      { type: "text", text: "One of two.", state: "done" },
    ]);
  });

  test("reports each failed tool call to the model, and continues", async () => {
    const calls = [
      ["invoices_get", { id: 404 }],
      ["invoices_list", { mim: 1 }],
      ["invoice_list", {}],
      ["invoices_get", '{"id":'],
      ["delete_everything", {}],
      ["invoices.get", { id: 7 }],
    ];
    const { requestCompletion, model } = await startChat(provider, [{ toolCalls: calls }, { text: "Sorry." }]);
    const { text, toolCalls } = await requestCompletion();
    expect(text).toBe("Sorry.");
    const patterns = [/404.*No such invoice/s, /"mim".*"min"/s, /invoices.list/, /JSON object/, /delete_everything/];
    const expectedErrors = patterns.map((pattern) => expect.stringMatching(pattern));
    expect(toolCalls.map(({ error }) => getErrorCode(error))).toEqual([
      "upstreamError",
      "unknownArgument",
      "unknownTool",
      "invalidArgument",
      "unknownTool",
      undefined,
    ]);
    expect(toolCalls.map(({ error }) => error)).toEqual([...expectedErrors, undefined]);
    expect(model.requests[1].toolResults).toEqual([...expectedErrors, INVOICE_JSON]);
  });

  test("audits tool calls that it rejects, and applies the nesting limit to their arguments", async () => {
    const buildNestedJson = (depth) => `{"id":9007199254740993,"more":${"[".repeat(depth)}${"]".repeat(depth)}}`;
    const validCalls = Array.from({ length: 8 }, () => ["invoices_get", { id: 7 }]);
    const calls = [
      ["invoices_get", buildNestedJson(64)],
      ["invoices_get", buildNestedJson(6000)],
      ...validCalls,
      ["invoices_list", {}],
    ];
    const { requestCompletion, settings } = await startChat(provider, [{ toolCalls: calls }, { text: "Sorry." }]);
    const { text, toolCalls } = await requestCompletion();
    expect(text).toBe("Sorry.");
    expect(toolCalls.slice(0, 2)).toMatchObject(
      [64, 6000].map((depth) => ({ arguments: buildNestedJson(depth), error: expect.stringContaining("JSON object") })),
    );
    const auditEntries = readJsonLines(settings.audit.path).filter(({ method }) => method === "tools/call");
    expect(auditEntries.map(({ tool, outcome }) => `${tool} ${outcome}`).sort()).toEqual([
      ...Array(2).fill("invoices.get argument"),
      ...Array(8).fill("invoices.get ok"),
      "invoices.list limit",
    ]);
  });

  test("reports a provider error as 502, and writes its text only to the log", async () => {
    const error = { type: "authentication_error", message: `Incorrect key ${MODEL_API_KEY} of Acme's account` };
    const { requestCompletion, postChat, service } = await startChat(provider, () =>
      HttpResponse.json({ type: "error", error }, { status: 401 }),
    );
    const warnSpy = vi.spyOn(service.recorder.log, "warn");
    const completion = await requestCompletion();
    expect(completion).toMatchObject({ status: 502, error: expect.stringMatching(/status 401.*chat.apiKey/) });
    const streamText = await (await postChat(CHAT_REQUEST_BODY)).text();
    expect(streamText).toContain(JSON.stringify({ type: "error", errorText: completion.error }));
    expect(streamText).not.toMatch(/sk-operator|Acme|"finish"/);
    expect(JSON.stringify(warnSpy.mock.calls)).toContain("Incorrect key");
    expect(JSON.stringify(warnSpy.mock.calls)).not.toContain(MODEL_API_KEY);
  });

  test("retries once if the provider is overloaded", async () => {
    const createBusyResponse = () => HttpResponse.json({}, { status: 503, headers: { "retry-after-ms": "1" } });
    const { requestCompletion } = await startChat(provider, [
      createBusyResponse(),
      { text: "Now." },
      createBusyResponse(),
      createBusyResponse(),
    ]);
    expect((await requestCompletion()).text).toBe("Now.");
    expect(await requestCompletion()).toMatchObject({ status: 502, error: expect.stringContaining("status 503") });
  });

  test("accepts a non-streaming response, with one request per step", async () => {
    const args = '{"id":9007199254740993}';
    const usage = '"usage":{"input_tokens":1,"output_tokens":1}';
    const toolCall = { id: "t", type: "function", function: { name: "invoices_get", arguments: args } };
    const bodies =
      provider === "anthropic"
        ? [
            `{"type":"message","content":[{"type":"tool_use","id":"t","name":"invoices_get","input":${args}}],"stop_reason":"tool_use",${usage}}`,
            `{"type":"message","content":[{"type":"text","text":"Found."}],"stop_reason":"end_turn",${usage}}`,
          ]
        : [
            { message: { role: "assistant", content: null, tool_calls: [toolCall] }, finish_reason: "tool_calls" },
            { message: { role: "assistant", content: "Found." }, finish_reason: "stop" },
          ].map((choice) => JSON.stringify({ choices: [choice] }));
    const script = bodies.map((body) => new Response(body, { headers: { "content-type": "application/json" } }));
    const { requestCompletion, model, getDataRequests } = await startChat(provider, script);
    expect(await requestCompletion()).toMatchObject({ text: "Found.", toolCalls: [{ result: INVOICE_JSON }] });
    expect(getDataRequests().map(({ url }) => url)).toEqual(["/invoices/9007199254740993"]);
    expect(model.requests).toHaveLength(2);
  });

  test("does not redact an API key that is an ordinary word from questions and results", async () => {
    const script = [{ toolCalls: [["invoices_get", { id: 7 }]] }, { text: "No." }];
    const handleApiRequest = () => ({ note: "anything" });
    const { requestCompletion, model } = await startChat(provider, script, {
      chat: { apiKey: "anything" },
      handleApiRequest,
    });
    await requestCompletion("Is anything overdue?");
    expect(model.requests[1]).toMatchObject({
      messageTexts: ["user: Is anything overdue?"],
      toolResults: ['{"note":"anything"}'],
    });
  });

  test("reports an interrupted model stream as 502", async () => {
    const { requestCompletion } = await startChat(provider, [{ text: "The total is 12", finishReason: "disconnect" }]);
    expect(await requestCompletion()).toMatchObject({ status: 502, error: expect.stringContaining("interrupted") });
  });

  test("does not follow a redirect from the provider", async () => {
    const redirectTarget = await startApi(() => ({}));
    const { requestCompletion } = await startChat(provider, [
      HttpResponse.json({}, { status: 307, headers: { location: redirectTarget.url } }),
    ]);
    expect((await requestCompletion()).status).toBe(502);
    expect(redirectTarget.requests).toEqual([]);
  });

  test("limits output to chat.maxOutputTokens, and marks a truncated answer", async () => {
    const script = [{ text: "The total is 12", finishReason: "length" }, { text: generateSlowText("x".repeat(100)) }];
    const { requestCompletion, model } = await startChat(provider, script, { chat: { maxOutputTokens: 50 } });
    expect((await requestCompletion()).text).toBe(
      "The total is 12\n\n[This answer is incomplete: it reached chat.maxOutputTokens.]",
    );
    expect(model.requests[0].body.max_tokens).toBe(50);
    expect((await requestCompletion()).text).toMatch(/^x{800}\n\n\[This answer is incomplete/);
    await vi.waitFor(() => expect(model.abortedUrls).toHaveLength(1));
  });

  test("aborts the model request when the client disconnects", async () => {
    const { postChat, model } = await startChat(provider, [
      { text: generateSlowText("x"), toolCalls: [["invoices_list", {}]] },
    ]);
    for await (const chunk of (await postChat(CHAT_REQUEST_BODY)).body)
      if (Buffer.from(chunk).includes("text-delta")) break;
    await vi.waitFor(() => expect(model.abortedUrls).toHaveLength(1));
  });
});

test("uses max_completion_tokens once the provider has rejected max_tokens", async () => {
  const message =
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
  const { model, requestCompletion } = await startChat("openai-compatible", ({ body }) =>
    "max_tokens" in body ? Response.json({ error: { message } }, { status: 400 }) : { text: "42" },
  );
  expect([(await requestCompletion()).status, (await requestCompletion()).status]).toEqual([200, 200]);
  expect(model.requests.map(({ body }) => body.max_completion_tokens)).toEqual([undefined, 1000, 1000]);
});

test("reports a permanent provider error as permanent, without a retry", async () => {
  const cases = [
    [400, "invalid_value", /chat\.model/],
    [400, "context_length_exceeded", /start a new one/],
    [429, "insufficient_quota", /credit/],
    [405, "method_not_allowed", /chat\.baseUrl/],
  ];
  const script = cases.map(([status, code]) => Response.json({ error: { message: "No.", code } }, { status }));
  const { model, requestCompletion } = await startChat("openai-compatible", script, { logLevel: "silent" });
  for (const [, , hintPattern] of cases) {
    const { error } = await requestCompletion();
    expect(error).toContain("Repeating the request will not help.");
    expect(error).toMatch(hintPattern);
  }
  expect(model.requests).toHaveLength(cases.length);
});

test("sends the model's reasoning and its signature back in the next step", async () => {
  const buildBlockEvents = (index, content_block, ...deltas) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const reasoningDeltas = [
    { type: "thinking_delta", thinking: "Hmm." },
    { type: "signature_delta", signature: "signed" },
  ];
  const events = [
    { type: "message_start", message: { usage: { input_tokens: 1 } } },
    ...buildBlockEvents(0, { type: "thinking", thinking: "" }, ...reasoningDeltas),
    ...buildBlockEvents(1, { type: "tool_use", id: "t", name: "invoices_list", input: {} }),
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 1 } },
    { type: "message_stop" },
  ];
  const stream = new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  const { requestCompletion, model } = await startChat("anthropic", [stream, { text: "One." }]);
  expect((await requestCompletion()).text).toBe("One.");
  expect(model.requests[1].body.messages[1].content).toEqual([
    { type: "thinking", thinking: "Hmm.", signature: "signed" },
    { type: "tool_use", id: "t", name: "invoices_list", input: {} },
  ]);
});

describe("limits", () => {
  test("limits the number of steps, and the tool calls in each step", async () => {
    const calls = Array.from({ length: 12 }, () => ["invoices_list", {}]);
    const { requestCompletion, model, getDataRequests } = await startChat("anthropic", () => ({ toolCalls: calls }), {
      chat: { maxSteps: 3 },
    });
    const { text, toolCalls } = await requestCompletion();
    expect(text).toMatch(/^\[This answer is incomplete: it reached chat\.maxSteps/);
    expect(model.requests.map(({ systemPrompt }) => systemPrompt.includes("Answer now"))).toEqual([false, false, true]);
    expect(getDataRequests()).toHaveLength(20);
    expect(toolCalls.filter(({ error }) => error)).toHaveLength(4);
  });

  test("limits the total size of the tool results in one answer", async () => {
    const calls = Array.from({ length: 10 }, () => ["invoices_get", { id: 7 }]);
    const handleApiRequest = () => ({ id: 7, note: "x".repeat(47_000) });
    const { requestCompletion, model } = await startChat("anthropic", () => ({ toolCalls: calls }), {
      handleApiRequest,
      limits: { resultChars: 48_000 },
    });
    const { toolCalls } = await requestCompletion();
    expect(model.requests).toHaveLength(2);
    expect(toolCalls.flatMap(({ error }) => error ?? [])).toEqual([expect.stringContaining("400000")]);
  });

  test.each([
    ["the model", () => ({ text: generateSlowText("x") })],
    ["the API", () => ({ toolCalls: [["invoices_list", {}]] })],
  ])("enforces chat.timeoutMs while %s is slow", async (_, script) => {
    const { requestCompletion } = await startChat("anthropic", script, {
      chat: { timeoutMs: 400 },
      handleApiRequest() {},
    });
    expect(await requestCompletion()).toMatchObject({ status: 504, error: expect.stringContaining("chat.timeoutMs") });
  });

  test("cancels the tool call and the loop when the client disconnects", async () => {
    const script = () => ({ toolCalls: [["invoices_list", {}]] });
    const { postChat, model, getDataRequests } = await startChat("anthropic", script, { handleApiRequest() {} });
    const abortController = new AbortController();
    await postChat(CHAT_REQUEST_BODY, { signal: abortController.signal });
    await vi.waitFor(() => expect(getDataRequests()).toHaveLength(1), 5000);
    abortController.abort();
    await vi.waitFor(() => expect(getDataRequests()[0].socket.destroyed).toBe(true), 5000);
    await sleep(100);
    expect(model.requests).toHaveLength(1);
  });

  test("ends with 401 if the token expires during the loop", async () => {
    const handleApiRequest = (_, response) => sendJson(response, { message: "Expired." }, 401);
    const { requestCompletion, model } = await startChat("anthropic", () => ({ toolCalls: [["invoices_list", {}]] }), {
      handleApiRequest,
    });
    expect((await requestCompletion()).status).toBe(401);
    expect(model.requests).toHaveLength(1);
  });

  test("limits one caller's concurrent requests, regardless of the tenant header", async () => {
    let resolveStep;
    const pendingStep = new Promise((resolve) => (resolveStep = resolve));
    const { postChat, requestCompletion } = await startChat("anthropic", () => pendingStep);
    const openResponses = await Promise.all(Array.from({ length: 16 }, () => postChat(CHAT_REQUEST_BODY)));
    const { status, error } = await requestCompletion();
    expect([status, getErrorCode(error)]).toEqual([429, "chatBusy"]);
    expect(error).toContain("16");
    expect((await postChat(CHAT_REQUEST_BODY, { headers: { instance: "another" } })).status).toBe(429);
    resolveStep({ text: "Done." });
    await Promise.all(openResponses.map((response) => response.text()));
    expect((await requestCompletion()).text).toBe("Done.");
  });
});

test("waits for a load beyond sql.waitSeconds, so that the model gets the result", async () => {
  const script = [{ toolCalls: [["sql_query", { sql: "SELECT count(*) FROM salaries" }]] }, { text: "Two." }];
  const { requestCompletion, model } = await startChat("anthropic", script, {
    sql: { waitSeconds: 0.001 },
    handleApiRequest: () => new Promise((resolve) => setTimeout(resolve, 30, [{ id: 1 }, { id: 2 }])),
  });
  await requestCompletion();
  expect(model.requests[1].toolResults).toEqual([expect.stringContaining('"rows":[[2]]')]);
});
