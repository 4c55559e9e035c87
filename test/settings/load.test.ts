import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadSettings } from "../../src/settings/load.ts";
import { createTempDirectory } from "../support/files.ts";

function loadYaml(yaml, environment = {}, flags = {}) {
  const config = join(createTempDirectory({ "vitrine.yaml": yaml }), "vitrine.yaml");
  return loadSettings({ config, ...flags }, environment);
}

test("flags and variables override individual keys, and header names are case-insensitive", async () => {
  const yaml = "server: {port: 1, host: localhost}\nupstream: {timeoutMs: 5, headers: {x-a: file, x-b: file}}";
  expect((await loadYaml(yaml, { VITRINE_PORT: "2" })).server).toMatchObject({ port: 2, host: "localhost" });
  expect(await loadYaml(yaml, { VITRINE_PORT: "2" }, { port: "3", header: ["X-A=flag"] })).toMatchObject({
    server: { port: 3 },
    upstream: { timeoutMs: 5, headers: { "x-a": "flag", "x-b": "file" } },
  });
});

test("resolves paths against the directory of the settings file", async () => {
  const directory = createTempDirectory({ "conf/vitrine.json": { spec: "../api.json" } });
  const settings = await loadSettings({ config: join(directory, "conf/vitrine.json") }, {});
  expect(settings.spec).toBe(join(directory, "api.json"));
});

describe("${NAME}", () => {
  test("expands to an environment variable, coerced to the type of its key", async () => {
    const yaml =
      'server: {port: "${N}"}\nupstream: {allowInsecureHttp: "${YES}", headers: {x-a: "${N}", x-b: "<${TEXT}>"}}';
    expect(await loadYaml(yaml, { N: "80", YES: "true", TEXT: "a: ${N} $& #" })).toMatchObject({
      server: { port: 80 },
      upstream: { allowInsecureHttp: true, headers: { "x-a": "80", "x-b": "<a: ${N} $& #>" } },
    });
  });

  test("is an error if the variable is not set", async () => {
    await expect(loadYaml('upstream: {auth: {bearer: "${KEY}"}}')).rejects.toMatchObject({
      code: "missingSetting",
      message: expect.stringMatching(/upstream\.auth\.bearer .* KEY\b/),
    });
  });
});

test.each([
  ["upstraem: {}", 'unknown key "upstraem". Did you mean "upstream"?'],
  ["upstream: {timeout_ms: 5}", 'unknown key "upstream.timeout_ms". Did you mean "timeoutMs"?'],
  ["port: 80", 'unknown key "port". Did you mean "server.port"?'],
  ["server: {errors: result}", 'unknown key "server.errors". Did you mean "errors"?'],
  ["tools: {names: underscores}", 'tools.names must be one of: auto, dotted, underscore. Did you mean "underscore"?'],
  ["limits: {inFlightMb: 0}", "limits.inFlightMb must be >= 1."],
  ['server: {port: "80"}', "server.port must be integer."],
  ["upstream: {headers: {x-firm: 7}}", "upstream.headers.x-firm must be string. Put it in quotes."],
  ["- spec", "the settings must be object."],
])("rejects %j, and names the key", async (yaml, expectedMessage) => {
  await expect(loadYaml(yaml)).rejects.toMatchObject({
    code: "settingsSchemaViolation",
    message: expect.stringContaining(`vitrine.yaml: ${expectedMessage}`),
  });
});

describe("--trust-local", () => {
  test.each(["server: {host: 0.0.0.0}", "server: {host: '::'}", "server: {publicUrl: 'https://mcp.example.com'}"])(
    "is rejected with %s",
    async (yaml) => {
      await expect(loadYaml(yaml, { VITRINE_API_KEY: "stored-key" }, { trustLocal: true })).rejects.toMatchObject({
        code: "conflictingSettings",
        message: expect.stringMatching(/--trust-local.*loopback/),
      });
    },
  );

  test("cannot be enabled by the settings file or a variable", async () => {
    await expect(loadYaml("trustLocal: true")).rejects.toMatchObject({
      code: "settingsSchemaViolation",
      message: expect.stringContaining('"trustLocal"'),
    });
    expect((await loadYaml("{}", { VITRINE_TRUST_LOCAL: "true" })).trustLocal).toBe(false);
  });
});
