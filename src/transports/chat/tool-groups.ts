/** Groups a caller's tools by namespace, and limits how many tool definitions one model call contains. */
import { memoizeByKey } from "../../core/memoize.ts";
import { splitWords, toSingular } from "../../core/text/words.ts";
import type { ToolDefinition } from "../../core/tool.ts";
import type { ChatToolsByNamespace } from "./types.ts";

/** Providers accept at most 128 tools, and every definition is billed again in every step. */
const MAX_ACTIVE_TOOLS = 64;
/** The budget for the descriptions and input schemas of all active tools together. */
const MAX_TOTAL_DEFINITION_CHARS = 80_000;

export function groupToolsByNamespace(tools: readonly ToolDefinition[]): ChatToolsByNamespace {
  const toolsByNamespace = new Map<string, ToolDefinition[]>();
  for (const tool of tools) {
    const namespace = tool.name.slice(0, tool.name.indexOf("."));
    const group = toolsByNamespace.get(namespace);
    if (group) group.push(tool);
    else toolsByNamespace.set(namespace, [tool]);
  }
  return toolsByNamespace;
}

export function flattenToolGroups(toolsByNamespace: ChatToolsByNamespace): ToolDefinition[] {
  return [...toolsByNamespace.values()].flat();
}

const getDefinitionLength = memoizeByKey(
  (tool: ToolDefinition): number => tool.description.length + JSON.stringify(tool.inputSchema).length,
);

/** Returns the first `MAX_ACTIVE_TOOLS` of `tools`, skipping each one that exceeds the remaining character budget. */
export function selectToolsWithinBudget(tools: readonly ToolDefinition[]): ToolDefinition[] {
  let remainingChars = MAX_TOTAL_DEFINITION_CHARS;
  return tools.slice(0, MAX_ACTIVE_TOOLS).filter((tool) => {
    const definitionLength = getDefinitionLength(tool);
    if (definitionLength > remainingChars) return false;
    remainingChars -= definitionLength;
    return true;
  });
}

/** Returns a function that counts the words of `name` that also occur in `text`, treating plurals as singulars. */
export function createSharedWordCounter(text: string): (name: string) => number {
  const textWords = new Set(splitWords(text).map(toSingular));
  return (name) => splitWords(name).filter((word) => textWords.has(toSingular(word))).length;
}
