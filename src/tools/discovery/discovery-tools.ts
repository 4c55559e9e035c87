/** `vitrine.search` and `vitrine.call`, which replace the endpoint tools when a catalog is too large to list. */

import type { Caller } from "../../core/caller.ts";
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import { measureResultText, type ResultLimit } from "../../core/result-limit.ts";
import { splitWords } from "../../core/text/words.ts";
import { createTextResult, type Tool, type ToolDefinition } from "../../core/tool.ts";
import { ArgumentParser } from "../../namespaces/arguments/argument-parser.ts";
import { buildInputSchema } from "../../namespaces/arguments/input-schema.ts";
import type { Catalog, Endpoint, ToolInput } from "../../namespaces/endpoint.ts";

/** Above this many tools, `discovery: search` is recommended. Several clients accept at most 100 or 128 tools. */
export const MAX_LISTED_TOOLS = 100;

const SEARCH_TOOL_NAME = "vitrine.search";
export const CALL_TOOL_NAME = "vitrine.call";

/** The part of `limits.resultChars` that is reserved for the JSON around the `tools` array. */
const RESULT_OVERHEAD_CHARS = 40;
/** The part of `limits.resultChars` that is budgeted for each listed namespace. */
const CHARS_PER_NAMESPACE = 50;

const SEARCH_INPUTS: ToolInput[] = [
  {
    name: "query",
    required: true,
    description: "What you want to read, in a few words, or a tool's name.",
    schema: { type: "string", maxLength: 500 },
  },
  { name: "limit", required: false, schema: { type: "integer", minimum: 1, maximum: 25, default: 5 } },
];
const CALL_INPUTS: ToolInput[] = [
  {
    name: "name",
    wireName: "tool",
    required: true,
    description: "A tool's name, from vitrine.search.",
    schema: { type: "string" },
  },
  { name: "arguments", required: false, description: "Must match its input schema.", schema: { type: "object" } },
];
const searchArgumentParser = new ArgumentParser(SEARCH_INPUTS);
const callArgumentParser = new ArgumentParser(CALL_INPUTS);

export function isDiscoveryTool(toolName: string): boolean {
  return toolName === SEARCH_TOOL_NAME || toolName === CALL_TOOL_NAME;
}

/**
 * Returns the tool request in the `args` of a `vitrine.call`. It then passes through the same checks as a direct call.
 */
export function unwrapDiscoveryCall(args: JsonObject): { name: string; arguments: JsonObject } {
  const { name } = callArgumentParser.parseArguments(args);
  return { name: name as string, arguments: isObject(args.arguments) ? args.arguments : {} };
}

export function createDiscoveryTools(
  { endpoints }: Catalog,
  resultLimit: ResultLimit,
): { searchTool: Tool; callToolDefinition: ToolDefinition } {
  const isVisibleTo = (caller: Caller): boolean => endpoints.some(({ name }) => isToolAllowed(caller, name));
  let searchPromise: Promise<(query: string) => Endpoint[]> | undefined;
  const searchTool: Tool = {
    name: SEARCH_TOOL_NAME,
    description:
      "Finds the API's read tools by topic, best first, with their input schemas. Run one with vitrine.call.",
    inputSchema: buildInputSchema(SEARCH_INPUTS),
    isVisibleTo,
    prepareCall(args, caller) {
      const { query, limit = 5 } = searchArgumentParser.parseArguments(args) as { query: string; limit?: number };
      return async () => {
        searchPromise ??= import("./search-index.ts").then(({ createEndpointSearch }) =>
          createEndpointSearch(endpoints),
        );
        const searchEndpoints = await searchPromise;
        const queryWords = splitWords(query).join();
        const exactMatches = endpoints.filter(({ name }) => splitWords(name).join() === queryWords);
        const isAllowed = (endpoint: Endpoint): boolean => isToolAllowed(caller, endpoint.name);
        const matches = [...new Set([...exactMatches, ...searchEndpoints(query)])].filter(isAllowed);
        if (matches.length > 0) return createTextResult(formatSearchResults(matches, limit, resultLimit));
        // With no match, the namespaces show the model what it can search for.
        const namespaces = [...new Set(endpoints.filter(isAllowed).map(({ namespace }) => namespace))];
        return createTextResult(
          JSON.stringify({
            matches: 0,
            tools: [],
            namespaces: namespaces.slice(0, resultLimit.resultChars / CHARS_PER_NAMESPACE),
          }),
        );
      };
    },
  };
  const callToolDefinition: ToolDefinition = {
    name: CALL_TOOL_NAME,
    description: "Runs one read tool that vitrine.search found.",
    inputSchema: buildInputSchema(CALL_INPUTS),
    isVisibleTo,
  };
  return { searchTool, callToolDefinition };
}

/**
 * Formats the first `limit` of `matches` within `resultLimit`. A tool whose definition does not fit is listed by name.
 */
function formatSearchResults(matches: Endpoint[], limit: number, resultLimit: ResultLimit): string {
  const tools: string[] = [];
  let remainingChars = resultLimit.resultChars - RESULT_OVERHEAD_CHARS;
  for (const { name, description, inputSchema } of matches.slice(0, limit)) {
    const entry = [{ name, description, inputSchema }, { name }]
      .map((definition) => JSON.stringify(definition))
      .find((text) => measureResultText(text, resultLimit) < remainingChars);
    if (entry === undefined) break;
    tools.push(entry);
    remainingChars -= measureResultText(entry, resultLimit) + 1;
  }
  return `{"matches":${matches.length},"tools":[${tools.join(",")}]}`;
}
