/** Merges the tools of several profiles into one list, with one entry per tool name. */

import type { JsonSchema } from "../../core/json/schema.ts";
import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import type { ToolDefinition } from "../../core/tool.ts";
import { isSqlTool } from "../../sql/tools.ts";
import { isToolVisible } from "../resolve-tool.ts";
import type { Profile } from "./profile.ts";
import { formatProfileNames, PROFILE_ARGUMENT } from "./select-profile.ts";

/** A longer list of profile names is replaced by a reference to `vitrine.profiles`, because every tool repeats it. */
const MAX_PROFILE_NAMES_LENGTH = 200;

interface ProfileToolVariant {
  /** The name of the profile that has `tool`. */
  name: string;
  tool: ToolDefinition;
}

export function mergeProfileTools(profiles: readonly Profile[]): ToolDefinition[] {
  const variantsByToolName = new Map<string, ProfileToolVariant[]>();
  for (const { name, api } of profiles) {
    for (const tool of api?.tools ?? []) {
      const key = toUnderscoreName(tool.name);
      variantsByToolName.set(key, [...(variantsByToolName.get(key) ?? []), { name, tool }]);
    }
  }
  return [...variantsByToolName.values()].map(mergeToolVariants);
}

/** Merges same-named tools. The schema is built on access, because a client may be shown only a few of hundreds. */
function mergeToolVariants(variants: ProfileToolVariant[]): ToolDefinition {
  const tools = variants.map(({ tool }) => tool);
  const [firstTool] = tools as [ToolDefinition];
  return {
    name: firstTool.name,
    get description() {
      return firstTool.description;
    },
    get inputSchema() {
      return mergeInputSchemas(variants);
    },
    isVisibleTo: firstTool.isVisibleTo && ((caller) => tools.some((tool) => isToolVisible(caller, tool))),
  };
}

/**
 * Builds a schema that accepts the arguments of any of `variants`, and requires `_profile` unless they are SQL tools.
 * Each call is then validated against the schema of its own profile.
 */
function mergeInputSchemas(variants: ProfileToolVariant[]): JsonSchema {
  const schemas = variants.map(({ tool }) => tool.inputSchema);
  const [firstSchema] = schemas as [JsonSchema];
  const names = new Set(schemas.flatMap((schema) => Object.keys(schema.properties ?? {})));
  const properties = [...names].map((name) => [
    name,
    buildUnionSchema(schemas.map((schema) => schema.properties?.[name]).filter((schema) => schema !== undefined)),
  ]);
  const required = (firstSchema.required ?? []).filter((name) =>
    schemas.every((schema) => schema.required?.includes(name)),
  );
  const isProfileOptional = variants.some(({ tool }) => isSqlTool(tool));
  return {
    ...firstSchema,
    properties: {
      [PROFILE_ARGUMENT]: buildProfileArgumentSchema(variants, isProfileOptional),
      ...Object.fromEntries(properties),
    },
    required: isProfileOptional ? required : [PROFILE_ARGUMENT, ...required],
  };
}

function buildProfileArgumentSchema(profiles: readonly { name: string }[], isOptional: boolean): JsonSchema {
  const names = formatProfileNames(profiles);
  const choices = names.length <= MAX_PROFILE_NAMES_LENGTH ? names : "see vitrine.profiles";
  const alternative = isOptional
    ? " Or qualify each table: <profile>.<table>, or all_profiles.<table> to unite them."
    : "";
  return { type: "string", description: `The company or API to query: ${choices}.${alternative}` };
}

/** Returns the first of `schemas` if they differ only in their descriptions, and otherwise their `anyOf`. */
function buildUnionSchema(schemas: JsonSchema[]): JsonSchema {
  const [firstSchema] = schemas as [JsonSchema];
  const distinctSchemas = new Map(
    schemas.map(({ description, ...constraints }) => [JSON.stringify(constraints), constraints]),
  );
  return distinctSchemas.size === 1
    ? firstSchema
    : { description: firstSchema.description, anyOf: [...distinctSchemas.values()] };
}
