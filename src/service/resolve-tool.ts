/** Resolves a request to a tool of one API, and authorizes the caller for that tool. */
import type { Caller } from "../core/caller.ts";
import { CallError } from "../core/errors.ts";
import type { JsonObject } from "../core/json/lossless.ts";
import { assertToolAllowed, isToolAllowed } from "../core/permissions.ts";
import { formatSuggestion } from "../core/text/suggestions.ts";
import { toUnderscoreName } from "../core/text/tool-patterns.ts";
import { truncateText } from "../core/text/words.ts";
import type { Tool, ToolDefinition } from "../core/tool.ts";
import { resolveResourceLink } from "../namespaces/resource-links.ts";
import { CALL_TOOL_NAME, unwrapDiscoveryCall } from "../tools/discovery/discovery-tools.ts";
import type { ApiInstance } from "./api-instance.ts";

const CALL_TOOL_KEY = toUnderscoreName(CALL_TOOL_NAME);

/** A `tools/call` request, or a `resources/read` request for `uri`. */
export type ToolRequest = { name: string; arguments: JsonObject } | { uri: string };

export interface ResolvedTool {
  /** Absent for the default profile. */
  profile?: string;
  /** For a SQL tool, the profiles that it uses. It appends to this array as it runs. */
  usedProfiles?: string[];
  /** Absent for `vitrine.profiles` and `vitrine.check`. */
  api?: ApiInstance;
  tool: Tool;
  args: JsonObject;
}

/**
 * Finds the tool of `api` that `request` names. A resource URI or a `vitrine.call` resolves to the tool that it refers
 * to, so that the same checks apply.
 */
export function resolveApiTool(api: ApiInstance, caller: Caller, request: ToolRequest): ResolvedTool {
  if ("uri" in request)
    return resolveApiTool(api, caller, resolveResourceLink(request.uri, api.settings.allowPrefixes, api.catalog));
  const key = toUnderscoreName(request.name);
  if (key === CALL_TOOL_KEY) return resolveApiTool(api, caller, unwrapDiscoveryCall(request.arguments));
  const tool = api.toolsByName.get(key);
  if (!tool) throw createUnknownToolError(request.name, caller, api.tools);
  return { api, tool, args: request.arguments };
}

/** Creates the error for an unknown tool `name`. It suggests only one of the `tools` that `caller` can see. */
export function createUnknownToolError(name: string, caller: Caller, tools: ToolDefinition[]): CallError {
  const visibleNames = tools.filter((tool) => isToolVisible(caller, tool)).map((tool) => tool.name);
  return new CallError(
    "unknownTool",
    `There is no tool "${truncateText(name, 100)}".${formatSuggestion(name, visibleNames)}`,
  );
}

export function isToolVisible(caller: Caller, tool: ToolDefinition): boolean {
  return tool.isVisibleTo ? tool.isVisibleTo(caller) : isToolAllowed(caller, tool.name);
}

/** Throws a 403 error unless `caller` may call `tool`. */
export function authorizeTool(caller: Caller, tool: ToolDefinition): void {
  if (!tool.isVisibleTo) assertToolAllowed(caller, tool.name);
  else if (!tool.isVisibleTo(caller)) {
    const message = `${tool.name} reads data through other tools, and none of them is allowed for this caller (403).`;
    throw new CallError("toolNotAllowed", message, { status: 403 });
  }
}

export function isToolDefined(api: ApiInstance, name: string): boolean {
  const key = toUnderscoreName(name);
  return api.toolsByName.has(key) || key === CALL_TOOL_KEY;
}
