/** Encodes tool calls as URL hashes (`#explore/TOOL/ARGUMENTS`), and links the references in a record to such calls. */
import { isSameNoun, normalizeName, normalizeNoun, splitWords } from "../../../core/text/words.ts";
import { isUiJsonNumber, toDisplayText, type UiJsonObject } from "../../components/json.ts";
import type { RecordFields, RecordLinkResolver } from "../../components/values.ts";
import { type ConsoleTool, getConsoleToolNamespace } from "../mcp-client.ts";
import { decodeHashArguments, encodeHashArguments } from "../navigation.ts";

const MEDIA_TYPE_NAME_PATTERN = /^(content|mime|media)type$/;
/** Matches the path of a record, such as `/api/invoices/7`, and captures its collection (`invoices`). */
const RECORD_PATH_PATTERN = /^(?:\/[\w.-]+)*\/([\w-]+)\/[^/?#\s]+$/;

export function buildExploreHash(toolName: string, args?: UiJsonObject): string {
  const toolHash = `#explore/${toolName}`;
  return args ? `${toolHash}/${encodeHashArguments(args)}` : toolHash;
}

/** Parses `hash`. `hasInvalidArguments` is true if it has arguments that cannot be read. */
export function parseExploreHash(hash: string): {
  toolName: string;
  args?: UiJsonObject;
  hasInvalidArguments: boolean;
} {
  const [, toolName = "", ...argumentParts] = hash.split("/");
  const encodedArgs = argumentParts.join("/");
  const args = decodeHashArguments(encodedArgs);
  return { toolName, args, hasInvalidArguments: encodedArgs !== "" && !args };
}

/**
 * Creates a resolver for the records that `sourceTool` returned for `sourceArgs`. It links the key of a listed record to
 * the tool that reads it, such as an invoice's attachment. It links IRIs such as `/invoices/7`, and fields such as
 * `invoice_id`, to the `.get` tool of their collection.
 */
export function createRecordLinkResolver(
  tools: ConsoleTool[],
  sourceTool: ConsoleTool,
  sourceArgs: UiJsonObject,
): RecordLinkResolver {
  const { _profile } = sourceArgs;
  const recordTools = tools.filter((tool) => tool.name.endsWith(".get") && findKeyArgument(tool));
  const toolByCollection = new Map<string, ConsoleTool | undefined>();
  const resolveItemLink = createItemLinkResolver(tools, sourceTool, sourceArgs);
  return (fieldPath, value, fields) => {
    if ((typeof value !== "string" && !isUiJsonNumber(value)) || value === "") return undefined;
    const collection = inferReferencedCollection(fieldPath, toDisplayText(value), sourceTool);
    if (collection && !toolByCollection.has(collection)) {
      const matchingTool = recordTools.find((tool) => isSameNoun(getConsoleToolNamespace(tool), collection));
      toolByCollection.set(collection, matchingTool);
    }
    const targetTool = toolByCollection.get(collection ?? "");
    if (!targetTool) return resolveItemLink(fieldPath, value, fields);
    // An IRI is passed unchanged, so that the server rejects one that belongs to a different collection.
    return buildExploreHash(targetTool.name, { [findKeyArgument(targetTool) as string]: value, _profile });
  };
}

/**
 * Creates a resolver for the tools in the namespace of `sourceTool` that need its required arguments, and a key from
 * the record. Any further required argument must be in the record too.
 */
function createItemLinkResolver(
  tools: ConsoleTool[],
  sourceTool: ConsoleTool,
  sourceArgs: UiJsonObject,
): RecordLinkResolver {
  const namespace = getConsoleToolNamespace(sourceTool);
  const parentNames = getRequiredNames(sourceTool);
  const itemNoun = normalizeNoun(
    sourceTool.name.endsWith(".list") ? namespace : sourceTool.name.slice(namespace.length + 1),
  );
  const candidates = tools
    .filter(
      (tool) =>
        getConsoleToolNamespace(tool) === namespace &&
        parentNames.every((name) => getRequiredNames(tool).includes(name)),
    )
    .sort((left, right) => left.name.length - right.name.length);
  return (fieldPath, value, fields) => {
    for (const tool of candidates) {
      const [keyName, ...otherNames] = getRequiredNames(tool).filter((name) => !parentNames.includes(name));
      if (keyName === undefined || !normalizeName(tool.name + keyName).includes(itemNoun)) continue;
      const keyNames = fieldPath === "id" ? ["id", `${itemNoun}id`] : [normalizeName(fieldPath)];
      if (!keyNames.includes(normalizeName(keyName))) continue;
      const otherEntries = otherNames.map((name) => [name, findFieldValue(fields, name)]);
      if (otherEntries.some(([, otherValue]) => otherValue === undefined)) continue;
      return buildExploreHash(tool.name, {
        ...selectSharedArguments(tool, sourceArgs),
        [keyName]: value,
        ...Object.fromEntries(otherEntries),
      });
    }
    return undefined;
  };
}

function findFieldValue(fields: RecordFields, argumentName: string): unknown {
  const normalize = (name: string): string => normalizeName(name).replace(MEDIA_TYPE_NAME_PATTERN, "mediatype");
  return fields.find(([name]) => normalize(name) === normalize(argumentName))?.[1] ?? undefined;
}

/** Returns those of `args` that `tool` also has, such as a parent's key or a tenant. Of the built-in ones, only `_profile`. */
function selectSharedArguments({ inputSchema }: ConsoleTool, args: UiJsonObject): UiJsonObject {
  const isShared = (name: string): boolean =>
    name === "_profile" || (!name.startsWith("_") && Object.hasOwn(inputSchema.properties ?? {}, name));
  return Object.fromEntries(Object.entries(args).filter(([name]) => isShared(name)));
}

/** Returns links to the other tools in the namespace of `sourceTool` with the same key, such as a contract's schedule. */
export function findRelatedToolLinks(
  tools: ConsoleTool[],
  sourceTool: ConsoleTool,
  args: UiJsonObject,
): { name: string; href: string }[] {
  const keyName = findKeyArgument(sourceTool);
  if (!keyName) return [];
  const namespace = getConsoleToolNamespace(sourceTool);
  return tools
    .filter(
      (tool) => tool !== sourceTool && getConsoleToolNamespace(tool) === namespace && findKeyArgument(tool) === keyName,
    )
    .map((tool) => ({ name: tool.name, href: buildExploreHash(tool.name, selectSharedArguments(tool, args)) }));
}

function getRequiredNames({ inputSchema }: ConsoleTool): string[] {
  return (inputSchema.required ?? []).filter((name) => name !== "_profile");
}

/** Returns the name of the tool's required argument, if it has exactly one besides `_profile`. */
function findKeyArgument(tool: ConsoleTool): string | undefined {
  const requiredNames = getRequiredNames(tool);
  return requiredNames.length === 1 ? requiredNames[0] : undefined;
}

/** Infers a collection from `value` if it is an IRI, or else from `fieldPath` (`clientId`, `client.id` or `id`). */
function inferReferencedCollection(fieldPath: string, value: string, sourceTool: ConsoleTool): string | undefined {
  const path = fieldPath.endsWith("@id") ? value.replace(/^https?:\/\/[^/]+/, "") : value;
  const iriCollection = RECORD_PATH_PATTERN.exec(path)?.[1];
  if (iriCollection) return iriCollection;
  const nameSegments = fieldPath.split(".").slice(fieldPath.endsWith(".id") ? -2 : -1);
  const words = splitWords(nameSegments.join(" "));
  if (words.pop() !== "id") return undefined;
  return words.join("") || (sourceTool.name.endsWith(".list") ? getConsoleToolNamespace(sourceTool) : undefined);
}
