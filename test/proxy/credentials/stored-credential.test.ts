import { expect, test } from "vitest";
import { resolveSettings } from "../../../src/settings/settings.ts";

test.each([
  [{ serviceLayer: { companyDB: "A", username: "u", password: "" } }, "missingSetting", /serviceLayer\.password/],
  [{ basic: { username: "u" } }, "missingSetting", /basic\.password/],
  [{ basic: { username: "a:b", password: "p" } }, "invalidSetting", /basic\.username/],
  [{ bearer: "a", basic: { username: "u", password: "p" } }, "conflictingSettings", /bearer.*basic/],
  [{ bearer: "a\nb" }, "invalidSetting", /upstream\.auth\.bearer/],
  [{ headers: { Host: "a" } }, "invalidSetting", /"Host"/],
  [
    { clientCredentials: { tokenUrl: "http://id.example.com", clientId: "a", clientSecret: "b" } },
    "insecureTransport",
    /tokenUrl/,
  ],
])("rejects upstream.auth %j with %s", (auth, code, messagePattern) => {
  expect(() => resolveSettings({ upstream: { url: "http://127.0.0.1", auth } })).toThrow(
    expect.objectContaining({ code, message: expect.stringMatching(messagePattern) }),
  );
});
