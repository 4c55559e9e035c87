import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadSettings } from "../../src/settings/load.ts";
import { createTempDirectory } from "../support/files.ts";

describe("a settings file that other users can read", () => {
  function loadWithMode(settings, mode = 0o644) {
    const config = join(createTempDirectory({ "vitrine.json": settings }), "vitrine.json");
    chmodSync(config, mode);
    return loadSettings({ config }, { KEY: "from-the-environment" });
  }
  const url = "http://127.0.0.1";
  const buildSettingsWithSecret = (secret) => [
    { upstream: { url, auth: { bearer: secret } } },
    { upstream: { url, auth: { headers: { "x-one": `Token ${secret}` } } } },
    { upstream: { url, auth: { basic: { username: secret, password: "" } } } },
    { upstream: { url, auth: { clientCredentials: { tokenUrl: url, clientId: "id", clientSecret: secret } } } },
    { upstream: { url: `${url}/?api_key=${secret}` } },
    {
      profiles: {
        a: { upstream: { url, auth: { serviceLayer: { companyDB: "A", username: "u", password: secret } } } },
      },
    },
    { chat: { provider: "anthropic", model: "m", apiKey: secret } },
    { server: { metricsToken: secret } },
  ];

  test.each(buildSettingsWithSecret("hunter2"))("is rejected if it contains a literal secret: %j", async (settings) => {
    for (const mode of [0o644, 0o640])
      await expect(loadWithMode(settings, mode)).rejects.toMatchObject({
        code: "exposedSecret",
        message: expect.stringMatching(/^(?!.*hunter2).*chmod 600/),
      });
    await expect(loadWithMode(settings, 0o600)).resolves.toBeDefined();
  });

  test.each([...buildSettingsWithSecret("${KEY}"), { namespaces: { a: { defaults: { token: "EUR" } } } }])(
    "is accepted if it contains no literal secret: %j",
    async (settings) => {
      await expect(loadWithMode(settings)).resolves.toBeDefined();
    },
  );
});
