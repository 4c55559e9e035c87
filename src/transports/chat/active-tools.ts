import { BUILT_IN_NAMESPACES } from "../../core/built-in-tools.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import { truncateText } from "../../core/text/words.ts";
import type { ToolDefinition } from "../../core/tool.ts";
import type { ChatToolDefinition } from "./model-step.ts";
import { createSharedWordCounter, flattenToolGroups, selectToolsWithinBudget } from "./tool-groups.ts";
import type { ChatInput, ChatIntent, ChatToolOutput, ChatToolsByNamespace } from "./types.ts";

/** The chat-only tool with which the model activates more tools. */
export const OPEN_TOOL_NAME = "vitrine.open";

const MAX_INACTIVE_NAMESPACE_LIST_CHARS = 20_000;

/**
 * The tools whose definitions are sent to the model during one answer. Built-in tools always come first.
 * When the budget of `selectToolsWithinBudget` is exceeded, newly activated tools evict the oldest ones.
 */
export class ActiveToolSet {
  readonly #toolsByNamespace: ChatToolsByNamespace;
  readonly #toolsByUnderscoreName: Map<string, ToolDefinition>;
  /** Scores a tool name by the words that it shares with the user's last message. */
  readonly #countSharedWords: (name: string) => number;
  #activeTools: ToolDefinition[] = [];

  constructor({ toolsByNamespace, messages }: ChatInput, intent: ChatIntent) {
    this.#toolsByNamespace = toolsByNamespace;
    this.#toolsByUnderscoreName = new Map(
      flattenToolGroups(toolsByNamespace).map((tool) => [toUnderscoreName(tool.name), tool]),
    );
    this.#countSharedWords = createSharedWordCounter(messages.at(-1)?.content ?? "");
    this.#activateTools(intent.namespaces);
  }

  /** Returns the dotted name of the tool that the model called as `calledName`. An unknown name is returned unchanged. */
  resolveToolName(calledName: string): string {
    if (calledName === toUnderscoreName(OPEN_TOOL_NAME)) return OPEN_TOOL_NAME;
    return this.#toolsByUnderscoreName.get(toUnderscoreName(calledName))?.name ?? calledName;
  }

  /** Returns the active tools, followed by `vitrine.open` if any of the caller's tools is inactive. */
  getToolDefinitions(): ChatToolDefinition[] {
    const namespacesWithInactiveTools = [...this.#toolsByNamespace]
      .filter(([, tools]) => tools.some((tool) => !this.#isActive(tool)))
      .map(([namespace]) => namespace);
    if (namespacesWithInactiveTools.length === 0) return this.#activeTools;
    return [...this.#activeTools, buildOpenToolDefinition(namespacesWithInactiveTools)];
  }

  /** Executes `vitrine.open`. Its result lists the tools that are now active, and those that exceeded the budget. */
  handleOpenCall(args: JsonObject): ChatToolOutput {
    if (!Array.isArray(args.names) || args.names.length === 0)
      return { isError: true, text: 'The argument "names" must be an array of namespaces or tools.' };
    const names = args.names.map(String);
    const unknownName = names.find((name) => this.#findTools(name).length === 0);
    if (unknownName !== undefined) {
      const suggestion = formatSuggestion(unknownName, [...this.#toolsByNamespace.keys()]);
      const text = `This user has no namespace or tool "${truncateText(unknownName, 100)}".${suggestion}`;
      return { isError: true, text };
    }
    const opened: string[] = [];
    const openTheseByName: string[] = [];
    for (const tool of this.#activateTools(names))
      (this.#isActive(tool) ? opened : openTheseByName).push(toUnderscoreName(tool.name));
    return { isError: false, text: JSON.stringify({ opened, openTheseByName }) };
  }

  #isActive(tool: ToolDefinition): boolean {
    return this.#activeTools.includes(tool);
  }

  /** Returns the tools of the namespace `name`, or else the single tool with that name, or else none. */
  #findTools(name: string): readonly ToolDefinition[] {
    const tool = this.#toolsByUnderscoreName.get(toUnderscoreName(name));
    return this.#toolsByNamespace.get(name) ?? (tool ? [tool] : []);
  }

  /** Activates as many of the tools and namespaces in `names` as the budget allows. Returns all the requested tools. */
  #activateTools(names: readonly string[]): ToolDefinition[] {
    const requestedTools = names.flatMap((name) => this.#findTools(name));
    // Sort by relevance only if necessary: an order that is independent of the question lets the provider cache the prompt.
    const exceedsBudget = selectToolsWithinBudget(requestedTools).length < requestedTools.length;
    if (exceedsBudget)
      requestedTools.sort((left, right) => this.#countSharedWords(right.name) - this.#countSharedWords(left.name));
    const builtInTools = BUILT_IN_NAMESPACES.flatMap((namespace) => this.#findTools(namespace));
    const toolsByPriority = new Set([...builtInTools, ...requestedTools, ...this.#activeTools]);
    this.#activeTools = selectToolsWithinBudget([...toolsByPriority]);
    return requestedTools;
  }
}

function buildOpenToolDefinition(namespaces: string[]): ChatToolDefinition {
  const namespaceList = truncateText(namespaces.join(", "), MAX_INACTIVE_NAMESPACE_LIST_CHARS);
  return {
    name: OPEN_TOOL_NAME,
    description: `Makes more tools available in your next step. Namespaces with tools that you do not have yet: ${namespaceList}`,
    inputSchema: {
      type: "object",
      properties: {
        names: { type: "array", items: { type: "string" }, description: "Namespaces, or single tools." },
      },
      required: ["names"],
    },
  };
}
