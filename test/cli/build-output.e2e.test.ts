/**
 * Covers what differs in dist/: the settings validator is precompiled, and lazily imported modules are separate chunks.
 */
import { connect } from "node:net";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readSettingsSchema, resolvePackagePath } from "../../src/package.ts";
import { validateSettings } from "../../src/settings/schema-validation.ts";
import { startApi } from "../support/api.ts";
import { startTestModel } from "../support/chat.ts";
import { runCli, startCliServer } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";
import { MODEL_PROVIDERS } from "../support/model-server.ts";
import { handleMultiUserRequest, IDENTITY_SETTINGS, MULTI_USER_API_SPEC } from "../support/multi-user-api.ts";
import { registerOAuthClient } from "../support/oauth-flow.ts";
import { createMcpClient } from "../support/vitrine.ts";

function createConfigDirectory(api, settings = {}) {
  const upstream = { url: api.url, ...settings.upstream };
  return createTempDirectory({
    "api.json": MULTI_USER_API_SPEC,
    "vitrine.json": { spec: "api.json", ...settings, upstream },
  });
}

/** Starts an HTTP proxy that tunnels only to loopback ports, and records each target in `tunnels`. */
async function startProxy() {
  const proxy = { ...(await startApi((_, response) => response.writeHead(405).end())), tunnels: new Set() };
  proxy.server.on("connect", ({ url }, client) => {
    proxy.tunnels.add(`http://${url}`);
    const server = connect(url.split(":")[1], "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client.on("error", () => server.destroy()).pipe(server);
    server.on("error", () => client.destroy()).pipe(client);
  });
  return proxy;
}

/**
 * Returns an arbitrary for settings that follow the keys of `schema` to a random depth, and have an arbitrary value
 * there.
 */
function createSettingsArbitrary(schema, definitions) {
  const anyValue = fc.constantFrom(null, "", "x", "😀", -1, 0.5, 1e12, true, [], [{}], { unknownKey: 1 });
  if (schema.$ref)
    return createSettingsArbitrary(definitions[decodeURIComponent(schema.$ref.split("/").at(-1))], definitions);
  const additionalProperties =
    typeof schema.additionalProperties === "object" ? { acme: schema.additionalProperties } : {};
  const alternatives = [
    ...(schema.anyOf ?? []).map((branch) => createSettingsArbitrary(branch, definitions)),
    ...Object.entries({ ...schema.properties, ...additionalProperties }).map(([key, propertySchema]) =>
      fc.record({ [key]: createSettingsArbitrary(propertySchema, definitions) }, { noNullPrototype: true }),
    ),
  ];
  return fc.oneof(anyValue, ...alternatives, ...alternatives);
}

test("the build rejects invalid settings with the same messages as the source", async () => {
  const { createVitrine } = await import(resolvePackagePath("dist/index.js"));
  const schema = readSettingsSchema();
  const property = fc.asyncProperty(createSettingsArbitrary(schema, schema.definitions), async (settings) => {
    const expectedError = await (async () => void validateSettings(settings, "Vitrine's settings"))().catch(String);
    fc.pre(settings !== null && expectedError !== undefined);
    expect(await createVitrine(settings).catch(String)).toBe(expectedError);
  });
  await fc.assert(property, { seed: 2027, numRuns: 1000 });
});

test("the CLI suggests a fix for an unknown key, and reads a number from an environment variable", async () => {
  const runInspect = (yaml) =>
    runCli(["inspect"], { cwd: createTempDirectory({ "vitrine.yaml": yaml }), env: { MS: "500" } });
  expect(await runInspect("upstream: {timeout_ms: 5}")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"timeoutMs"'),
  });
  expect((await runInspect('upstream: {timeoutMs: "${MS}"}')).code).toBe(0);
});

test.each(["directly", "through a proxy"])("the first request of a process can be a login, sent %s", async (route) => {
  const [api, proxy] = await Promise.all([startApi(handleMultiUserRequest), startProxy()]);
  const tokenServer = await startApi(() => ({ access_token: "ann-token", token_type: "Bearer" }));
  const clientCredentials = { tokenUrl: `${tokenServer.url}/token`, clientId: "vitrine", clientSecret: "a-secret" };
  const { stdout, stderr } = await runCli(["call", "invoices.get", '{"id":"1"}'], {
    cwd: createConfigDirectory(api, { upstream: { auth: { clientCredentials } } }),
    env: route === "directly" ? {} : { HTTP_PROXY: proxy.url },
  });
  expect(stdout + stderr).toContain('"reader":"ann"');
  expect([...proxy.tunnels]).toEqual(route === "directly" ? [] : [tokenServer.url, api.url]);
});

test("the bridge uses HTTP_PROXY", async () => {
  const [api, proxy] = await Promise.all([startApi(handleMultiUserRequest), startProxy()]);
  const { url } = await startCliServer(["serve"], { cwd: createConfigDirectory(api) });
  const { stdout } = await runCli(["stdio", "--remote", `${url}/mcp`], {
    env: { HTTP_PROXY: proxy.url, VITRINE_API_KEY: "ann-token" },
    input: '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"invoices.list"}}\n',
  });
  expect(stdout).toContain("Confidential Ltd");
  expect([...proxy.tunnels]).toEqual([url]);
});

test("OAuth signs in with the embedded store", async () => {
  const cwd = createConfigDirectory(await startApi(handleMultiUserRequest), {
    identity: IDENTITY_SETTINGS,
    auth: { mode: "oauth" },
  });
  const { url } = await startCliServer(["serve"], { cwd });
  const { access_token: token } = await (await registerOAuthClient(url)).obtainTokens();
  expect((await createMcpClient(url).call("invoices.get", { id: "1" }, { token })).data.reader).toBe("ann");
});

test.each(MODEL_PROVIDERS)("chat with %s calls a tool and returns the model's text", async (provider) => {
  const model = await startTestModel(provider, [
    { toolCalls: [["invoices_get", { id: "1" }]] },
    { text: "It is paid." },
  ]);
  const cwd = createConfigDirectory(await startApi(handleMultiUserRequest), {
    identity: IDENTITY_SETTINGS,
    chat: model.settings,
  });
  const { url } = await startCliServer(["serve"], { cwd });
  const response = await fetch(`${url}/api/chat`, {
    method: "POST",
    headers: { authorization: "Bearer ann-token", "content-type": "application/json" },
    body: JSON.stringify({ stream: false, messages: [{ role: "user", content: "Is it paid?" }] }),
  });
  expect(await response.text()).toContain("It is paid.");
  expect(model.requests[1].toolResults[0]).toContain("Confidential Ltd");
});
