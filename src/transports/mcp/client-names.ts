/** Recognizes the clients that reject a dot in a tool name, for `tools.names: auto`. */
import { randomUUID } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { isObject } from "../../core/json/lossless.ts";
import { MCP_META_PREFIX } from "./protocol-versions.ts";

/**
 * Matches the start of a `clientInfo.name` or a User-Agent: of claude.ai and Claude Desktop (`Anthropic/ClaudeAI`,
 * `claude-ai`, `Claude-User`), ChatGPT, Codex and GitHub Copilot CLI. Claude Code replaces dots itself.
 */
const UNDERSCORE_CLIENT_PATTERN =
  /^(anthropic|claude-(ai|user)|openai-mcp|codex-mcp-client|github-copilot|copilot-cli)\b/i;
const CLIENT_INFO_META_KEY = `${MCP_META_PREFIX}clientInfo`;
const UNDERSCORE_SESSION_ID_PREFIX = "underscore-";

/** Returns whether the `params` of a request name such a client, as those of `initialize` and of a stateless request do. */
export function hasUnderscoreClientInfo(params: unknown): boolean {
  if (!isObject(params)) return false;
  const clientInfo = params.clientInfo ?? (isObject(params._meta) ? params._meta[CLIENT_INFO_META_KEY] : undefined);
  return isObject(clientInfo) && typeof clientInfo.name === "string" && UNDERSCORE_CLIENT_PATTERN.test(clientInfo.name);
}

/** Returns whether `headers` identify such a client. */
export function hasUnderscoreClientHeaders(headers: IncomingHttpHeaders): boolean {
  return (
    UNDERSCORE_CLIENT_PATTERN.test(headers["user-agent"] ?? "") ||
    headers["x-anthropic-client"] !== undefined ||
    String(headers["mcp-session-id"]).startsWith(UNDERSCORE_SESSION_ID_PREFIX)
  );
}

/**
 * Returns a session id if `message` is the `initialize` of such a client, and its `headers` do not identify it.
 * The client repeats the id in each request, so any replica knows the name style, and nothing is stored.
 */
export function createUnderscoreSessionId(message: unknown, headers: IncomingHttpHeaders): string | undefined {
  if (!isObject(message) || message.method !== "initialize" || !hasUnderscoreClientInfo(message.params))
    return undefined;
  const isIdentified = hasUnderscoreClientHeaders({ ...headers, "mcp-session-id": undefined });
  return isIdentified ? undefined : UNDERSCORE_SESSION_ID_PREFIX + randomUUID();
}
