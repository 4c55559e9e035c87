import { describe, expect, test } from "vitest";
import { resolveSettings } from "../../src/settings/settings.ts";

describe("profile settings", () => {
  test("a profile inherits the shared credential and headers only on the same origin", () => {
    const upstream = { url: "https://a.example", auth: { bearer: "shared" }, headers: { tenant: "1" }, timeoutMs: 5 };
    const { profiles } = resolveSettings({
      upstream,
      tools: { mask: ["iban"] },
      profiles: {
        sameOrigin: { upstream: { url: "https://a.example/v2" } },
        otherOrigin: { upstream: { url: "https://b.example" }, tools: { mask: ["tin"] } },
      },
    });
    const [sameOrigin, otherOrigin] = profiles.map(({ settings }) => settings);
    expect(sameOrigin.upstream).toMatchObject({ auth: upstream.auth, headers: upstream.headers });
    expect([
      otherOrigin.upstream.auth,
      otherOrigin.upstream.headers,
      otherOrigin.upstream.timeoutMs,
      otherOrigin.tools.mask,
    ]).toEqual([undefined, {}, 5, ["iban", "tin"]]);
  });

  test.each([
    [{ "a.b": {} }, "invalidSetting", '"a.b"'],
    [{ acme: {}, ACME: {} }, "invalidSetting", '"ACME"'],
    [{ acme: { upstream: { url: "http://api.example.com" } } }, "invalidProfile", "profiles.acme: upstream.url"],
  ])("rejects the profiles %j", (profiles, code, expectedText) => {
    expect(() => resolveSettings({ profiles })).toThrow(
      expect.objectContaining({ code, message: expect.stringContaining(expectedText) }),
    );
  });
});
