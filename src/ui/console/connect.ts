/** The Connect view: a command or configuration snippet for each MCP client. */
import { h } from "../components/dom.ts";
import { renderSnippet } from "../components/widgets.ts";
import {
  buildHeaderFlags,
  PUBLIC_BASE_URL,
  quoteShellArgument,
  renderCurlSnippet,
  TOKEN_ENV_VARIABLE,
} from "./curl.ts";
import { type ConsoleCredentials, PAGE_CONFIG } from "./http-client.ts";
import type { ConsoleSession } from "./mcp-client.ts";
import type { ConsoleView } from "./view.ts";

type ClientSetupSnippet = [clientName: string, instructions: string, snippet: string | HTMLElement];

const MCP_URL = `${PUBLIC_BASE_URL}/mcp`;
/** Several clients reject a tool name that contains a dot. */
const UNDERSCORE_NAMES_MCP_URL = `${MCP_URL}?names=underscore`;

export function createConnectView(session: ConsoleSession): ConsoleView {
  const cards = buildSetupSnippets(session).map(([clientName, instructions, snippet]) =>
    h(
      "section",
      { class: "card client-setup", "aria-label": clientName },
      h("h2", {}, clientName),
      h("p", {}, instructions),
      typeof snippet === "string" ? renderSnippet(snippet) : snippet,
    ),
  );
  const header = h("header", {}, h("h1", {}, "Connect a client"), h("p", {}, getAuthInstructions(session.credentials)));
  const content = h("div", { class: "stack connect" }, header, h("div", { class: "client-setup-list" }, cards));
  return { node: h("div", { class: "view-content" }, content) };
}

function getAuthInstructions({ token }: ConsoleCredentials): string {
  if (PAGE_CONFIG.isOAuthEnabled) return "Each client opens the sign-in page when it first connects.";
  if (token) return `Set ${TOKEN_ENV_VARIABLE} to your token first. These snippets never contain the token.`;
  return "This server needs no token from this machine.";
}

function buildSetupSnippets({ credentials, tools, profileNames }: ConsoleSession): ClientSetupSnippet[] {
  // With OAuth, each MCP client obtains its own token.
  const clientCredentials: ConsoleCredentials = PAGE_CONFIG.isOAuthEnabled
    ? { ...credentials, token: "" }
    : credentials;
  // With profiles, an API's tool needs `_profile`, and not every profile has every tool.
  const exampleToolName =
    profileNames.length > 0 ? "vitrine.profiles" : tools.find(({ inputSchema }) => !inputSchema.required?.length)?.name;
  const curlInstructions = PAGE_CONFIG.isOAuthEnabled
    ? "The copy contains this session's token, which works until you sign out or leave this page."
    : "No handshake is needed.";
  const bridgeInstructions = `In claude_desktop_config.json, with vitrine installed.${credentials.token && " Replace YOUR_TOKEN."}`;
  const webAppInstructions = `With the AI SDK, from an origin in server.allowedOrigins.${credentials.token && ` Set token to the user's ${PAGE_CONFIG.isOAuthEnabled ? "OAuth access " : ""}token.`}`;
  const webAppSnippets: ClientSetupSnippet[] = PAGE_CONFIG.hasModel
    ? [["Your web app", webAppInstructions, buildWebAppSnippet(credentials)]]
    : [];
  const chatAppSnippets: ClientSetupSnippet[] = PAGE_CONFIG.isOAuthEnabled
    ? [
        ["Claude Desktop and claude.ai", "Add a custom connector with this URL.", UNDERSCORE_NAMES_MCP_URL],
        ["ChatGPT", "In developer mode, create a connector with OAuth.", UNDERSCORE_NAMES_MCP_URL],
      ]
    : [["Claude Desktop", bridgeInstructions, buildBridgeConfig(credentials)]];
  return [
    ["Claude Code", "In a terminal.", buildMcpAddCommand("claude", MCP_URL, clientCredentials)],
    ["Gemini CLI", "In a terminal.", buildMcpAddCommand("gemini", UNDERSCORE_NAMES_MCP_URL, clientCredentials)],
    ["Cursor", "In ~/.cursor/mcp.json.", buildCursorConfig(clientCredentials)],
    ["VS Code", "In .vscode/mcp.json.", buildVsCodeConfig(clientCredentials)],
    ...chatAppSnippets,
    ["Codex", "In ~/.codex/config.toml.", buildCodexConfig(clientCredentials)],
    ["curl", curlInstructions, renderCurlSnippet(credentials, exampleToolName)],
    ...webAppSnippets,
  ];
}

function buildMcpAddCommand(program: string, url: string, credentials: ConsoleCredentials): string {
  const command = `${program} mcp add --transport http vitrine ${quoteShellArgument(url)}`;
  return [command, ...buildHeaderFlags(credentials, "--header")].join(" \\\n  ");
}

function buildCursorConfig(credentials: ConsoleCredentials): string {
  return formatJson({
    mcpServers: {
      vitrine: {
        url: UNDERSCORE_NAMES_MCP_URL,
        headers: buildClientHeaders(credentials, `\${env:${TOKEN_ENV_VARIABLE}}`),
      },
    },
  });
}

function buildVsCodeConfig(credentials: ConsoleCredentials): string {
  const tokenInput = { type: "promptString", id: "vitrine-token", description: "Your API token", password: true };
  return formatJson({
    inputs: credentials.token ? [tokenInput] : undefined,
    servers: {
      vitrine: {
        type: "http",
        url: UNDERSCORE_NAMES_MCP_URL,
        headers: buildClientHeaders(credentials, `\${input:${tokenInput.id}}`),
      },
    },
  });
}

function buildBridgeConfig({ token, tenantHeaders }: ConsoleCredentials): string {
  const headerFlags = Object.entries(tenantHeaders).flatMap(([name, value]) => ["--header", `${name}=${value}`]);
  const env = token ? { VITRINE_API_KEY: "YOUR_TOKEN" } : undefined;
  return formatJson({
    mcpServers: {
      vitrine: { command: "vitrine", args: ["stdio", "--remote", UNDERSCORE_NAMES_MCP_URL, ...headerFlags], env },
    },
  });
}

function buildCodexConfig({ token, tenantHeaders }: ConsoleCredentials): string {
  const headers = Object.entries(tenantHeaders).map(([name, value]) => `${formatJson(name)} = ${formatJson(value)}`);
  const lines = [
    "[mcp_servers.vitrine]",
    `url = ${formatJson(UNDERSCORE_NAMES_MCP_URL)}`,
    token && `bearer_token_env_var = "${TOKEN_ENV_VARIABLE}"`,
    headers.length > 0 && `http_headers = { ${headers.join(", ")} }`,
  ];
  return lines.filter(Boolean).join("\n");
}

function buildWebAppSnippet({ token, tenantHeaders }: ConsoleCredentials): string {
  const headerEntries = Object.entries(tenantHeaders).map(
    ([name, value]) => `${formatJson(name)}: ${formatJson(value)}`,
  );
  if (token) headerEntries.unshift(`Authorization: \`Bearer \${token}\``);
  const headersLine = headerEntries.length > 0 ? `\n    headers: { ${headerEntries.join(", ")} },` : "";
  return `useChat({
  transport: new DefaultChatTransport({
    api: ${formatJson(`${PUBLIC_BASE_URL}/api/chat`)},${headersLine}
  }),
});`;
}

/** Builds the `headers` of a client's configuration. `tokenPlaceholder` refers to the token, in that client's syntax. */
function buildClientHeaders(
  { token, tenantHeaders }: ConsoleCredentials,
  tokenPlaceholder: string,
): object | undefined {
  const headers = { ...(token && { Authorization: `Bearer ${tokenPlaceholder}` }), ...tenantHeaders };
  return Object.keys(headers).length > 0 ? headers : undefined;
}

function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 2);
}
