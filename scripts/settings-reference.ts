import { readFileSync } from "node:fs";
import { resolvePackagePath } from "../src/package.ts";
import { resolveSettings } from "../src/settings/settings.ts";
import { generateSettingsSchema } from "./settings-schema.ts";

interface SettingsSchemaNode {
  $ref?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  items?: SettingsSchemaNode;
  anyOf?: SettingsSchemaNode[];
  required?: string[];
  properties?: Record<string, SettingsSchemaNode>;
  additionalProperties?: SettingsSchemaNode | boolean;
  definitions?: Record<string, SettingsSchemaNode>;
}

export interface SettingsReferenceEntry {
  /** The dotted path, with `<name>` for a segment that the operator chooses. */
  key: string;
  description: string;
  choices: unknown[];
  defaultValue: unknown;
  /** Whether its section requires it. The section itself may be optional. */
  isRequired: boolean;
}

const KEYS_HEADING = "## Keys\n";
/** The defaults of these keys depend on the machine, so their descriptions state them. */
const MACHINE_DEPENDENT_KEYS = ["spec", "store", "audit.path"];
/** Every other key is listed under "General". */
const KEYS_BY_SECTION: Record<string, string[]> = {
  "The API": ["spec", "upstream"],
  Tools: ["tools", "namespaces"],
  Server: ["server"],
  Access: ["auth", "identity", "roles", "scopes", "agents", "audit", "store"],
  Limits: ["limits"],
  Chat: ["chat"],
  Profiles: ["profiles"],
};

/** Lists every key of the schema `root`, each section before its own keys. */
export function listSettingsReferenceEntries(root: SettingsSchemaNode): SettingsReferenceEntry[] {
  const resolveRef = ({ $ref, ...node }: SettingsSchemaNode): SettingsSchemaNode =>
    $ref ? { ...resolveRef(root.definitions?.[decodeURIComponent($ref.replace(/.*\//, ""))] ?? {}), ...node } : node;

  function listSectionEntries(
    section: SettingsSchemaNode,
    prefix: string,
    resolvedSection: unknown,
  ): SettingsReferenceEntry[] {
    const valueSchema = section.additionalProperties;
    if (typeof valueSchema === "object")
      return listSectionEntries(resolveRef(valueSchema), `${prefix}<name>.`, undefined);
    const { properties = {}, required = [] } =
      section.anyOf?.map(resolveRef).find((variant) => variant.properties) ?? section;
    return Object.entries(properties).flatMap(([name, propertySchema]) => {
      const [key, node] = [prefix + name, resolveRef(propertySchema)];
      const resolvedValue = (resolvedSection as Record<string, unknown> | undefined)?.[name];
      // A profile's sections take the same keys as those at the top.
      const childEntries = prefix.startsWith("profiles.") ? [] : listSectionEntries(node, `${key}.`, resolvedValue);
      const choices = resolveRef(node.items ?? node).enum ?? [];
      const entry = {
        key,
        description: node.description ?? "",
        // A single choice is the `false` of a key that otherwise takes text.
        choices: choices.length > 1 ? choices : [],
        defaultValue:
          childEntries.length > 0 || MACHINE_DEPENDENT_KEYS.includes(key) ? undefined : (resolvedValue ?? node.default),
        isRequired: required.includes(name),
      };
      return [entry, ...childEntries];
    });
  }
  return listSectionEntries(root, "", resolveSettings({}));
}

function formatEntryRow({ key, description, choices, defaultValue, isRequired }: SettingsReferenceEntry): string {
  const json = JSON.stringify(defaultValue ?? null);
  const defaultText = /^(null|\[]|{})$/.test(json) ? (isRequired ? "required" : "") : `\`${json}\``;
  const choicesText = choices.length > 0 ? ` Choices: ${choices.map((choice) => `\`${choice}\``).join(", ")}.` : "";
  return `| \`${key}\` | ${defaultText} | ${`${description}${choicesText}`.replace(/\s+/g, " ").replaceAll("|", "\\|")} |`;
}

/** Generates docs/settings.md: keeps its text above the heading "Keys", and writes a table row for each key below it. */
export function generateSettingsReference(): string {
  const keys = listSettingsReferenceEntries(JSON.parse(generateSettingsSchema()));
  const getTopLevelKey = ({ key }: SettingsReferenceEntry): string => key.replace(/\..*/, "");
  const generalKeys = [...new Set(keys.map(getTopLevelKey))].filter(
    (topKey) => !Object.values(KEYS_BY_SECTION).flat().includes(topKey),
  );
  const tables = Object.entries({ ...KEYS_BY_SECTION, General: generalKeys }).map(([title, topKeys]) => {
    const rows = topKeys
      .flatMap((topKey) => keys.filter((entry) => getTopLevelKey(entry) === topKey))
      .map(formatEntryRow);
    return [`### ${title}\n`, "| Key | Default | Meaning |", "|---|---|---|", ...rows, ""].join("\n");
  });
  const [text] = readFileSync(resolvePackagePath("docs/settings.md"), "utf8").split(KEYS_HEADING);
  return [`${text}${KEYS_HEADING}`, ...tables].join("\n");
}
