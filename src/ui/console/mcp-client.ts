/** A minimal MCP client over HTTP. */
import { stringifyLosslessJson } from "../../core/json/stringify.ts";
import { SAVES_FILES_META_KEY } from "../../core/mcp-meta.ts";
import type { UiJsonObject } from "../components/json.ts";
import {
  callUntilLoaded,
  getToolContentText,
  type UiCallOptions,
  type UiToolContent,
} from "../components/tool-call.ts";
import { type ConsoleCredentials, ConsoleRequestError, readResponseMessages, requestServer } from "./http-client.ts";
import type { ConsoleUser } from "./page-config.ts";

/** The query overrides the `tools` settings, so that the console always gets every tool under its dotted name. */
const MCP_PATH = "/mcp?discovery=list&names=dotted";

export interface ConsoleInputSchema {
  type?: string | string[];
  description?: string;
  format?: string;
  enum?: unknown[];
  default?: unknown;
  items?: ConsoleInputSchema;
  properties?: Record<string, ConsoleInputSchema>;
  required?: string[];
}

export interface ConsoleTool {
  name: string;
  description: string;
  inputSchema: ConsoleInputSchema;
}

/** The credentials of the signed-in user, with the tools and profiles that they can access. */
export interface ConsoleSession {
  credentials: ConsoleCredentials;
  /** Absent if the page sends no token. */
  user?: ConsoleUser;
  tools: ConsoleTool[];
  /** The valid values of the `_profile` argument. */
  profileNames: string[];
}

/** A JSON-RPC response (`result` or `error`), or a progress notification (`params`). */
interface ConsoleRpcMessage<Result> {
  result?: Result;
  error?: { message: string };
  params?: { progress: number; total?: number; message?: string };
}

export function serializeMcpRequest(method: string, params: UiJsonObject): string {
  return stringifyLosslessJson({ jsonrpc: "2.0", id: 1, method, params });
}

async function sendMcpRequest<Result>(
  credentials: ConsoleCredentials,
  method: string,
  params: UiJsonObject,
  { signal, onProgress }: UiCallOptions = {},
): Promise<Result> {
  const response = await requestServer(credentials, MCP_PATH, serializeMcpRequest(method, params), signal);
  for await (const message of readResponseMessages<ConsoleRpcMessage<Result>>(response)) {
    if (message.error) throw new ConsoleRequestError(message.error.message);
    if (message.result) return message.result;
    if (message.params) onProgress?.({ ...message.params, done: message.params.progress });
  }
  throw new ConsoleRequestError(`The response to ${method} ended without a result. Try again.`);
}

/** Fetches the user of `credentials`, and their tools and profiles. Throws if the server rejects them. */
export async function openConsoleSession(credentials: ConsoleCredentials): Promise<ConsoleSession> {
  const { tools } = await sendMcpRequest<{ tools: ConsoleTool[] }>(credentials, "tools/list", {
    _meta: { "vitrine/fullSchemas": true },
  });
  const user = credentials.token ? await (await requestServer(credentials, "/api/session")).json() : undefined;
  if (!tools.some(({ name }) => name === "vitrine.profiles")) return { credentials, user, tools, profileNames: [] };
  const content = await callMcpTool(credentials, "vitrine.profiles", {});
  const { profiles }: { profiles: { name: string }[] } = JSON.parse(getToolContentText(content));
  return { credentials, user, tools, profileNames: profiles.map(({ name }) => name) };
}

/** Calls `toolName` until it has loaded, and returns the first content block. Throws if the call fails. */
export function callMcpTool(
  credentials: ConsoleCredentials,
  toolName: string,
  args: UiJsonObject,
  callOptions?: UiCallOptions,
): Promise<UiToolContent> {
  const params = { name: toolName, arguments: args, _meta: { progressToken: 1, [SAVES_FILES_META_KEY]: true } };
  return callUntilLoaded(() => sendMcpRequest(credentials, "tools/call", params, callOptions), callOptions);
}

export function getConsoleToolNamespace({ name }: ConsoleTool): string {
  return name.slice(0, name.indexOf("."));
}
