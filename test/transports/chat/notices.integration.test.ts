import { expect, test } from "vitest";
import { CONTROLLER_TOKEN, startChat } from "../../support/chat.ts";
import { registerOAuthClient } from "../../support/oauth-flow.ts";

const QUESTION = { role: "user", content: "How much?" };

test("a question that was stopped before any text reaches the model, and an empty answer gets a notice", async () => {
  const { requestCompletion, model } = await startChat("openai-compatible", [{ text: " " }]);
  const messages = [QUESTION, { role: "assistant", content: "" }, { role: "user", content: "shorter please" }];
  expect((await requestCompletion(messages)).text).toContain("the model ended without any text");
  expect(model.requests[0].messageTexts).toEqual(["user: How much?\n\nshorter please"]);
});

test("a silent provider is reported before the timeout, and the timeout error names it", async () => {
  const { postChat } = await startChat("openai-compatible", () => new Promise(() => {}), { chat: { timeoutMs: 200 } });
  const stream = await (await postChat({ messages: [QUESTION] })).text();
  expect(stream).toMatch(/"data-provider-status".*has sent nothing.*"errorText":"[^"]*provider has sent nothing/s);
  expect(stream).not.toContain("narrower");
});

test("an answer calls no tool after its grant is revoked", async () => {
  async function revokeAndCallTool() {
    await chat.service.access.grants.revokeMatching({ subject: "controller" });
    return { toolCalls: [["invoices_list", {}]] };
  }
  const chat = await startChat("anthropic", revokeAndCallTool, { auth: { mode: "oauth" } });
  const tokens = await (await registerOAuthClient(chat.url)).obtainTokens({ choice: "key", key: CONTROLLER_TOKEN });
  expect((await chat.requestCompletion("How much?", { token: tokens.access_token })).status).toBe(401);
  expect([chat.model.requests.length, chat.getDataRequests()]).toEqual([1, []]);
});
