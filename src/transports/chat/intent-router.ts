/** Selects the namespaces that a question needs. The model sees only names and short descriptions, and calls no tool. */
import { BUILT_IN_NAMESPACES } from "../../core/built-in-tools.ts";
import { normalizeName, truncateText } from "../../core/text/words.ts";
import { runModelStep } from "./model-step.ts";
import { createSharedWordCounter, flattenToolGroups, selectToolsWithinBudget } from "./tool-groups.ts";
import type { ChatInput, ChatIntent, ChatModelSession, ChatToolsByNamespace } from "./types.ts";

const MAX_SELECTED_NAMESPACES = 8;
const MAX_NAMESPACE_LIST_CHARS = 40_000;
const MAX_NAMESPACE_LINE_CHARS = 200;
const MAX_DESCRIPTION_CHARS = 80;
const RECENT_MESSAGE_COUNT = 5;
const MAX_MESSAGE_CHARS = 4000;
/** Matches a run of characters that cannot be part of a namespace: anything but letters, digits, "_" and "-". */
const NAME_SEPARATOR_PATTERN = /[^\p{L}\d_-]+/u;

/**
 * Returns every namespace if all of the caller's tools fit in one prompt. Otherwise it asks the model of `session`,
 * and falls back on word matching if the model names no namespace that the caller has.
 * Built-in namespaces are never listed, because their tools are always active.
 */
export async function resolveChatIntent(
  { messages, toolsByNamespace }: ChatInput,
  session: ChatModelSession,
): Promise<ChatIntent> {
  const namespaces = [...toolsByNamespace.keys()].filter((namespace) => !BUILT_IN_NAMESPACES.includes(namespace));
  const tools = flattenToolGroups(toolsByNamespace);
  if (selectToolsWithinBudget(tools).length === tools.length) return { namespaces };

  const transcript = messages
    .slice(-RECENT_MESSAGE_COUNT)
    .map(({ role, content }) => `${role}: ${truncateText(content, MAX_MESSAGE_CHARS)}`)
    .join("\n");
  const { text } = await runModelStep(session, {
    systemPrompt: buildRoutingPrompt(namespaces, toolsByNamespace),
    messages: [{ role: "user", content: [{ type: "text", text: transcript }] }],
    tools: [],
  });
  const modelSelection = extractNamespaces(text, namespaces);
  const selection = modelSelection.length > 0 ? modelSelection : rankBySharedWords(namespaces, transcript);
  return { namespaces: selection.slice(0, MAX_SELECTED_NAMESPACES) };
}

function buildRoutingPrompt(namespaces: string[], toolsByNamespace: ChatToolsByNamespace): string {
  return [
    `You route questions about an API. Name the namespaces, ${MAX_SELECTED_NAMESPACES} at most, whose data the user's last message needs.`,
    "Respond with only their names, separated by commas, the most relevant first. The namespaces:",
    formatNamespaceList(namespaces, toolsByNamespace),
  ].join("\n");
}

/** Formats one line for each of `namespaces`. They share one character budget, but a name is never truncated. */
function formatNamespaceList(namespaces: string[], toolsByNamespace: ChatToolsByNamespace): string {
  const maxLineChars = Math.min(MAX_NAMESPACE_LINE_CHARS, Math.floor(MAX_NAMESPACE_LIST_CHARS / namespaces.length));
  const lines = namespaces.map((namespace) => {
    const tools = toolsByNamespace.get(namespace) ?? [];
    const description = truncateText(tools[0]?.description ?? "", MAX_DESCRIPTION_CHARS);
    const actions = tools.map((tool) => tool.name.slice(namespace.length + 1)).join(", ");
    const line = `${namespace}: ${description} (${actions})`.replace(/\s+/g, " ");
    // The two extra characters are the colon and the ellipsis.
    return truncateText(line, Math.max(maxLineChars, namespace.length + 2));
  });
  return lines.join("\n");
}

/** Returns those of `namespaces` that `modelOutput` names, in order of first occurrence. Names are compared normalized. */
function extractNamespaces(modelOutput: string, namespaces: string[]): string[] {
  const namespacesByNormalizedName = new Map(namespaces.map((namespace) => [normalizeName(namespace), namespace]));
  const words = modelOutput.split(NAME_SEPARATOR_PATTERN);
  return [...new Set(words.flatMap((word) => namespacesByNormalizedName.get(normalizeName(word)) ?? []))];
}

/** Returns those of `namespaces` that share a word with `transcript`, ordered by the number of shared words. */
function rankBySharedWords(namespaces: string[], transcript: string): string[] {
  const countSharedWords = createSharedWordCounter(transcript);
  return namespaces
    .filter((namespace) => countSharedWords(namespace) > 0)
    .sort((left, right) => countSharedWords(right) - countSharedWords(left));
}
