/** Builds shell commands for the user to copy. */
import type { UiJsonObject } from "../components/json.ts";
import { renderSnippet } from "../components/widgets.ts";
import { type ConsoleCredentials, PAGE_CONFIG, SERVER_BASE_URL } from "./http-client.ts";
import { serializeMcpRequest } from "./mcp-client.ts";

export const PUBLIC_BASE_URL: string = PAGE_CONFIG.publicUrl ?? SERVER_BASE_URL;

/** Snippets refer to this environment variable, so that an API token is never on the screen or in the clipboard. */
export const TOKEN_ENV_VARIABLE = "VITRINE_TOKEN";

/** Single-quotes `text` for a POSIX shell, unless it has only characters that need no quoting. */
export function quoteShellArgument(text: string): string {
  return /^[\w:/.@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Builds one `flagName` option, such as `-H`, for each header that the credentials need. */
export function buildHeaderFlags({ token, tenantHeaders }: ConsoleCredentials, flagName: string): string[] {
  const tenantFlags = Object.entries(tenantHeaders).map(
    ([name, value]) => `${flagName} ${quoteShellArgument(`${name}: ${value}`)}`,
  );
  return token ? [`${flagName} "Authorization: Bearer $${TOKEN_ENV_VARIABLE}"`, ...tenantFlags] : tenantFlags;
}

/**
 * Renders the curl command that calls `toolName` with `args`, or that lists the tools if there is no `toolName`. With
 * OAuth the user has no token to put in a variable, so the Copy button inserts the session's token.
 */
export function renderCurlSnippet(
  credentials: ConsoleCredentials,
  toolName?: string,
  args: UiJsonObject = {},
): HTMLElement {
  const body = toolName
    ? serializeMcpRequest("tools/call", { name: toolName, arguments: args })
    : serializeMcpRequest("tools/list", {});
  const buildCommand = (headerFlags: string[]): string =>
    [
      `curl ${quoteShellArgument(`${PUBLIC_BASE_URL}/mcp`)}`,
      ...headerFlags,
      "-H 'Content-Type: application/json'",
      `-d ${quoteShellArgument(body)}`,
    ].join(" \\\n  ");
  if (!PAGE_CONFIG.isOAuthEnabled || !credentials.token)
    return renderSnippet(buildCommand(buildHeaderFlags(credentials, "-H")));
  const buildWithToken = (token: string): string =>
    buildCommand([`-H ${quoteShellArgument(`Authorization: Bearer ${token}`)}`]);
  const displayedCommand = buildWithToken("<Copy inserts this session’s token>");
  return renderSnippet(displayedCommand, displayedCommand, () => buildWithToken(credentials.token));
}
