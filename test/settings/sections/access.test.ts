import { expect, test } from "vitest";
import { resolveSettings } from "../../../src/settings/settings.ts";

const PATTERNS_BY_NAME = { clerk: ["invoices.*"] };

test.each([
  [{ roles: PATTERNS_BY_NAME }, "missingSetting", /^roles .*identity\.path/],
  [{ scopes: PATTERNS_BY_NAME }, "missingSetting", /^scopes /],
  [{ agents: { a: { subject: "ann" } } }, "missingSetting", /^agents\.a\.subject /],
  [{ agents: { a: { client: "x" } } }, "conflictingSettings", /^agents\.a\.client /],
  [{ auth: { mode: "jwt", issuer: "https://id.example" } }, "missingSetting", /auth\.audience/],
  [{ auth: { mode: "jwt", issuer: "http://id.example", audience: "v" } }, "insecureTransport", /auth\.issuer.*https/],
  [
    { auth: { mode: "passthrough", issuer: "https://id.example" } },
    "conflictingSettings",
    /auth\.issuer.*auth\.mode jwt/,
  ],
  [{ store: "postgres://db" }, "invalidSetting", /^store /],
])("rejects access settings that cannot be enforced: %j", (settingsFile, code, messagePattern) => {
  expect(() => resolveSettings(settingsFile)).toThrow(
    expect.objectContaining({ code, message: expect.stringMatching(messagePattern) }),
  );
});

test("upstream.allowInsecureHttp does not allow an http URL under auth", () => {
  const upstream = { url: "http://api.example", allowInsecureHttp: true };
  expect(resolveSettings({ upstream }).upstream.url).toBe(upstream.url);
  expect(() =>
    resolveSettings({ upstream, auth: { mode: "jwt", issuer: "http://id.example", audience: "v" } }),
  ).toThrow(
    expect.objectContaining({ code: "insecureTransport", message: expect.not.stringContaining("allowInsecureHttp") }),
  );
});
