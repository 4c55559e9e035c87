import { exec } from "node:child_process";
import { promisify } from "node:util";
import { auth } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { DefaultChatTransport } from "ai";
import { expect, test } from "vitest";
import { BROWSER_PATH } from "../../support/browser.ts";
import { startTestModel } from "../../support/chat.ts";
import { CLI_PATH, SHORT_PROCESS_FLAGS } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { startJwtProxy } from "../../support/jwt-issuer.ts";
import { startProxyWithRoles } from "../../support/multi-user-api.ts";
import { createUserAgent, REDIRECT_URI, startOAuthProxy } from "../../support/oauth-flow.ts";
import { openConsole } from "./console-page.ts";

const TENANT = `O'Neil "north" $HOME`;
const CONSENT_FIELDS = { choice: "key", key: "ann-token", "header:instance": TENANT };

async function runShell(command, token) {
  return (await promisify(exec)(command, { env: { PATH: process.env.PATH, VITRINE_TOKEN: token } })).stdout;
}

/** Parses a `PROGRAM mcp add` command, after a shell has expanded it. */
async function parseAddCommand(command, token) {
  const output = await runShell(command.replace(/^\w+ mcp add --transport http vitrine/, "printf '%s\\n'"), token);
  const [url, ...flags] = output.trimEnd().split("\n--header\n");
  return { url, headers: Object.fromEntries(flags.map((flag) => flag.split(": "))) };
}

/** Each function reads a snippet as its client does, and returns the server's `url` and `headers`, or its `command`. */
const PARSER_BY_CLIENT_NAME = {
  "Claude Code": parseAddCommand,
  "Gemini CLI": parseAddCommand,
  Cursor: (json, token) => JSON.parse(json.replace(/\$\{env:VITRINE_TOKEN\}/, token)).mcpServers.vitrine,
  "VS Code": (json, token) =>
    JSON.parse(json.replace(`\${input:${JSON.parse(json).inputs?.[0].id}}`, token)).servers.vitrine,
  "Claude Desktop": (json, token) => JSON.parse(json.replace("YOUR_TOKEN", token)).mcpServers.vitrine,
  "Claude Desktop and claude.ai": (url) => ({ url }),
  ChatGPT: (url) => ({ url }),
  Codex(toml, token) {
    const [, ...lines] = toml.split("\n");
    const config = JSON.parse(`{${lines.map((line) => line.replace(/^\w+/, '"$&"').replaceAll('" = ', '": '))}}`);
    const authorization = config.bearer_token_env_var === "VITRINE_TOKEN" && { Authorization: `Bearer ${token}` };
    return { url: config.url, headers: { ...authorization, ...config.http_headers } };
  },
};

/** Runs the SDK's OAuth flow from discovery at `serverUrl`, and returns the provider that holds its tokens. */
async function authorizeClient(serverUrl) {
  const state = {};
  const provider = {
    redirectUrl: REDIRECT_URI,
    clientMetadata: { redirect_uris: [REDIRECT_URI], token_endpoint_auth_method: "none" },
    clientInformation: () => state.client,
    saveClientInformation: (client) => void Object.assign(state, { client }),
    tokens: () => state.tokens,
    saveTokens: (tokens) => void Object.assign(state, { tokens }),
    codeVerifier: () => state.verifier,
    saveCodeVerifier: (verifier) => void Object.assign(state, { verifier }),
    async redirectToAuthorization(url) {
      const consentPage = await createUserAgent().navigate(url);
      state.code = (await consentPage.submitForm(CONSENT_FIELDS)).url.searchParams.get("code");
    },
  };
  await auth(provider, { serverUrl });
  await auth(provider, { serverUrl, authorizationCode: state.code });
  return provider;
}

async function createTransport({ url, headers, command, args, env }, isOAuth) {
  if (command === "vitrine")
    return new StdioClientTransport({
      command: process.execPath,
      args: [...SHORT_PROCESS_FLAGS, CLI_PATH, ...args],
      env: { ...env, HOME: createTempDirectory() },
    });
  const authProvider = isOAuth ? await authorizeClient(url) : undefined;
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers }, authProvider });
}

/** Uses the `snippet` of `clientName` to list invoices, and returns the response as text. */
async function listInvoices(clientName, snippet, token, isOAuth) {
  if (clientName === "curl") return runShell(snippet, token);
  if (clientName === "Your web app") {
    const evaluateSnippet = new Function("useChat", "DefaultChatTransport", "token", `return ${snippet}`);
    const transport = evaluateSnippet((options) => options.transport, DefaultChatTransport, token);
    const messages = [{ role: "user", parts: [{ type: "text", text: "Which invoices?" }] }];
    let text = "";
    for await (const chunk of await transport.sendMessages({ messages })) text += chunk.output ?? "";
    return text;
  }
  const client = new Client({ name: "test", version: "1" });
  await client.connect(await createTransport(await PARSER_BY_CLIENT_NAME[clientName](snippet, token), isOAuth));
  try {
    const { name } = (await client.listTools()).tools.find((tool) => /^invoices[._]list$/.test(tool.name));
    return (await client.callTool({ name })).content[0].text;
  } finally {
    await client.close();
  }
}

test.skipIf(!BROWSER_PATH).each([
  ["passthrough", startProxyWithRoles, 8],
  ["jwt", startJwtProxy, 8],
  ["oauth", startOAuthProxy, 9],
])("each snippet of the Connect view works as copied in %s mode", async (mode, startServer, expectedSnippetCount) => {
  const model = await startTestModel("anthropic", [{ toolCalls: [["invoices_list", {}]] }, { text: "One." }]);
  const { url, signToken, getDataRequests } = await startServer({
    upstream: { forwardHeaders: ["instance"] },
    chat: model.settings,
  });
  const isOAuth = mode === "oauth";
  const permissions = ["clipboard-read", "clipboard-write"];
  const { page, clickControl, submitText } = await openConsole(url, "#connect", { permissions });
  let token = signToken ? await signToken() : "ann-token";
  if (isOAuth) {
    await clickControl("Sign in");
    await page.fill("[name='header:instance']", TENANT);
    await page.fill("[name=key]", token);
    await page.click("button[value=key]");
    token = (await authorizeClient(`${url}/mcp`)).tokens().access_token;
  } else {
    await page.getByLabel("instance").fill(TENANT);
    await submitText("Token", token);
  }
  await page.waitForSelector(".client-setup");
  const snippets = await page.locator(".client-setup").evaluateAll(async (cards) => {
    const entries = [];
    for (const card of cards) {
      card.querySelector("[aria-label=Copy]").click();
      entries.push([card.ariaLabel, await navigator.clipboard.readText()]);
    }
    return entries;
  });
  expect(snippets).toHaveLength(expectedSnippetCount);
  for (const [clientName, snippet] of snippets)
    expect(await listInvoices(clientName, snippet, token, isOAuth), clientName).toContain("Confidential Ltd");
  expect(new Set(getDataRequests().map(({ headers }) => headers.instance))).toEqual(new Set([TENANT]));
});
