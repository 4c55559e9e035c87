import { expect, test } from "vitest";
import { resolveChatSettings } from "../../../src/settings/sections/chat.ts";

test.each([
  [{ provider: "anthropic" }, "missingSetting", /chat\.apiKey/],
  [{ provider: "openai-compatible" }, "missingSetting", /chat\.baseUrl/],
  [{ provider: "openai-compatible", baseUrl: "models.example" }, "invalidSetting", /chat\.baseUrl.*https/],
  [{ provider: "openai-compatible", baseUrl: "http://models.example/v1" }, "insecureTransport", /allowInsecureHttp/],
])("rejects the chat settings %j with %s", (chatSettings, code, messagePattern) => {
  expect(() => resolveChatSettings({ model: "m", ...chatSettings })).toThrow(
    expect.objectContaining({ code, message: expect.stringMatching(messagePattern) }),
  );
});
