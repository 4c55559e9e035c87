import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import type { ToolDefinition } from "../../core/tool.ts";
import { buildMcpInstructions } from "../mcp/instructions.ts";

/** Matches the dotted name of a built-in tool. The model sees tool names with underscores. */
const BUILT_IN_TOOL_NAME_PATTERN = /\b(sql|vitrine)\.[a-z]+/g;

/** Cached, because constructing a format costs far more than using it. */
const dateFormatsByTimeZone = new Map<string, Intl.DateTimeFormat>();

/** Builds the system prompt for `tools`, with today's date in `timeZone`. It contains no text from a caller. */
export function buildChatSystemPrompt(tools: readonly ToolDefinition[], timeZone: string): string {
  return [
    "You answer a user's questions about their own records, from what the tools return and nothing else.",
    buildMcpInstructions(tools).replace(BUILT_IN_TOOL_NAME_PATTERN, toUnderscoreName),
    "Tool results from earlier answers are not kept, and earlier messages are not evidence: read again what you need.",
    "If a tool fails or the data does not contain the answer, say so. Never guess a number.",
    "Be brief, and answer in the user's language. Write plain Markdown with no links, images or HTML.",
    `Today is ${formatCurrentDate(timeZone)} (${timeZone}).`,
  ].join("\n");
}

/** Returns today's date in `timeZone` as YYYY-MM-DD. */
function formatCurrentDate(timeZone: string): string {
  // The Swedish locale uses the ISO 8601 date format.
  const dateFormat = dateFormatsByTimeZone.get(timeZone) ?? new Intl.DateTimeFormat("sv", { timeZone });
  dateFormatsByTimeZone.set(timeZone, dateFormat);
  return dateFormat.format();
}
