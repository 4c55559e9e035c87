/** Serializes tool definitions for `tools/list`. Each tool's JSON is cached. */
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { APP_DOCUMENT_PATH, APP_URI_PREFIX } from "../core/mcp-meta.ts";
import { memoizeByKey } from "../core/memoize.ts";
import { toUnderscoreName } from "../core/text/tool-patterns.ts";
import type { ToolDefinition } from "../core/tool.ts";
import { compactInputSchema } from "../namespaces/arguments/compact-schema.ts";
import { CURSOR_INPUT } from "../namespaces/arguments/input-schema.ts";
import { resolvePackagePath } from "../package.ts";
import type { ToolSettings } from "../settings/file.ts";

const [OPEN_BRACKET, CLOSE_BRACKET] = [Buffer.from("["), Buffer.from("]")];
/** The schema as it is, or compacted with or without the descriptions of `_rows`, `_cursor` and `_fields`. */
type SchemaDetail = "full" | "builtIns" | "compact";

/** The JSON of one tool, keyed by name style and `SchemaDetail`. */
const getJsonCache = memoizeByKey((_tool: ToolDefinition) => new Map<string, Buffer>());

/** Returns chunks whose concatenation is the JSON array of `tools`. Only an explicit `underscore` changes the names. */
export function serializeToolDefinitions(
  tools: ToolDefinition[],
  nameStyle: ToolSettings["names"],
  hasFullSchemas = false,
): Buffer[] {
  const firstListTool = tools.find(({ inputSchema }) => inputSchema.properties?.[CURSOR_INPUT.name]) ?? tools[0];
  const serializeTool = (tool: ToolDefinition): Buffer => {
    const detail = hasFullSchemas ? "full" : tool === firstListTool ? "builtIns" : "compact";
    const jsonCache = getJsonCache(tool);
    const json = jsonCache.get(nameStyle + detail) ?? serializeWithLeadingComma(tool, nameStyle, detail);
    jsonCache.set(nameStyle + detail, json);
    return json;
  };
  return [
    OPEN_BRACKET,
    ...tools.map((tool, index) => (index ? serializeTool(tool) : serializeTool(tool).subarray(1))),
    CLOSE_BRACKET,
  ];
}

/**
 * Serializes one tool as `,{…}`. Non-ASCII characters are escaped, because a single one makes a JavaScript client
 * decode the entire list, which can be a megabyte, on its slow path.
 */
function serializeWithLeadingComma(
  tool: ToolDefinition,
  nameStyle: ToolSettings["names"],
  detail: SchemaDetail,
): Buffer {
  const json = JSON.stringify({
    name: nameStyle === "underscore" ? toUnderscoreName(tool.name) : tool.name,
    description: tool.description,
    inputSchema: detail === "full" ? tool.inputSchema : compactInputSchema(tool, detail === "builtIns"),
    annotations: { readOnlyHint: true },
    // Sent to every client, because a stateless server does not know which ones declared the Apps extension.
    _meta: tool.name === "sql.query" ? { ui: { resourceUri: getAppUri() } } : undefined,
  });
  return Buffer.from(
    `,${json.replace(/[^ -~]/g, (codeUnit) => `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, "0")}`)}`,
  );
}

let appUri: string | undefined;

/** Returns the App's URI. It ends with a hash of the document, because a host caches a resource by its URI. */
function getAppUri(): string {
  appUri ??= APP_URI_PREFIX + hash("sha256", readFileSync(resolvePackagePath(APP_DOCUMENT_PATH))).slice(0, 16);
  return appUri;
}
