import type { Caller } from "../core/caller.ts";
import type { ToolDefinition } from "../core/tool.ts";
import type { ToolSettings } from "../settings/file.ts";
import { isDiscoveryTool } from "../tools/discovery/discovery-tools.ts";
import { isToolVisible } from "./resolve-tool.ts";
import type { Service } from "./service.ts";
import { serializeToolDefinitions } from "./tool-definitions.ts";

/** The tool name style and the discovery mode that a client uses. */
export type ToolListOptions = Pick<ToolSettings, "names" | "discovery">;

export interface ToolList {
  tools: ToolDefinition[];
  /** Returns chunks whose concatenation is the `tools` array of an MCP `tools/list` result. Its schemas are compacted unless `hasFullSchemas`. */
  toJsonChunks(hasFullSchemas?: boolean): Buffer[];
}

/**
 * Lists the tools that `caller` may use. With `discovery: "search"`, the discovery tools replace the endpoint tools,
 * and the other built-in tools (those with `isVisibleTo`) remain.
 */
export function buildToolList(service: Service, caller: Caller, options: ToolListOptions): ToolList {
  const matchesDiscoveryMode = (tool: ToolDefinition): boolean =>
    options.discovery === "search"
      ? isDiscoveryTool(tool.name) || tool.isVisibleTo !== undefined
      : !isDiscoveryTool(tool.name);
  const tools = service.profiles
    .getTools(caller)
    .filter((tool) => matchesDiscoveryMode(tool) && isToolVisible(caller, tool));
  return { tools, toJsonChunks: (hasFullSchemas) => serializeToolDefinitions(tools, options.names, hasFullSchemas) };
}
