/** Applies the `namespaces` setting: renames, pagination overrides and default arguments. */
import { BUILT_IN_NAMESPACES } from "../core/built-in-tools.ts";
import { getErrorMessage, SetupError } from "../core/errors.ts";
import type { JsonObject } from "../core/json/lossless.ts";
import { formatSuggestion } from "../core/text/suggestions.ts";
import type { NamespaceSettings } from "../settings/file.ts";
import type { PagingSettings } from "../settings/sections/pagination.ts";
import { ArgumentParser } from "./arguments/argument-parser.ts";
import type { Endpoint, ToolInput } from "./endpoint.ts";
import { MAX_TOOL_NAME_LENGTH } from "./naming/tool-names.ts";
import { getPaginationParameterNames } from "./pagination/plan.ts";

/** The `namespaces` setting. A key is a namespace (`invoices`) or a tool name (`invoices.list`). */
export type NamespaceOverrides = Record<string, NamespaceSettings>;

export function getToolNamespace(toolName: string): string {
  return toolName.slice(0, toolName.indexOf("."));
}

/** Returns `toolNames` with every `namespaces.<key>.name` applied. Throws for an unknown key or an invalid name. */
export function applyNamespaceRenames(toolNames: string[], overrides: NamespaceOverrides): string[] {
  const newNames = toolNames.map((toolName) =>
    toolName.replace(/^[^.]+/, (namespace) => findOverride(namespace, overrides)?.name ?? namespace),
  );
  assertValidOverrideKeys(overrides, [...toolNames, ...newNames]);
  for (const [index, newName] of newNames.entries()) {
    if (newName !== toolNames[index]) assertValidRename(toolNames[index] as string, newName, newNames);
  }
  return newNames;
}

function assertValidOverrideKeys(overrides: NamespaceOverrides, toolNames: string[]): void {
  const validKeys = toolNames.flatMap((toolName) => [getToolNamespace(toolName), toolName]);
  for (const [key, { name }] of Object.entries(overrides)) {
    if (!validKeys.includes(key)) {
      throw new SetupError(
        "unmatchedSetting",
        `namespaces.${key}: there is no such namespace or tool.${formatSuggestion(key, validKeys)}`,
      );
    }
    if (name === undefined) continue;
    if (key.includes(".")) {
      throw new SetupError(
        "invalidSetting",
        `namespaces.${key}.name: a single tool cannot be renamed. Set namespaces.${getToolNamespace(key)}.name instead.`,
      );
    }
    if (BUILT_IN_NAMESPACES.includes(name.toLowerCase())) {
      throw new SetupError(
        "invalidSetting",
        `namespaces.${key}.name: "${name}" is reserved for built-in tools. Choose another name.`,
      );
    }
  }
}

function assertValidRename(oldName: string, newName: string, allNewNames: string[]): void {
  const createError = (problem: string): SetupError =>
    new SetupError(
      "invalidSetting",
      `namespaces.${getToolNamespace(oldName)}.name: the tool name "${newName}" ${problem}. Choose another name.`,
    );
  if (newName.length > MAX_TOOL_NAME_LENGTH) throw createError(`is longer than ${MAX_TOOL_NAME_LENGTH} characters`);
  const isDuplicate = allNewNames.filter((name) => name.toLowerCase() === newName.toLowerCase()).length > 1;
  if (isDuplicate) throw createError("is already in use (case is ignored)");
}

/**
 * Returns the entries of `overrides` that apply to `toolName`: namespace entries first, then tool entries.
 * A key may use the original or the new name of a renamed namespace.
 */
export function getToolOverrides(toolName: string, overrides: NamespaceOverrides): NamespaceSettings[] {
  const namespace = getToolNamespace(toolName);
  const namespaceKeys = Object.keys(overrides).filter((key) => key === namespace || overrides[key]?.name === namespace);
  const toolKeys = new Set([namespace, ...namespaceKeys].map((key) => key + toolName.slice(namespace.length)));
  return [...namespaceKeys, ...toolKeys].flatMap((key) => findOverride(key, overrides) ?? []);
}

/** Returns the `endpoints` to which each entry of `overrides` applies. An entry that applies to none is omitted. */
export function groupEndpointsByOverride(
  endpoints: Endpoint[],
  overrides: NamespaceOverrides,
): Map<NamespaceSettings, Endpoint[]> {
  const endpointsByEntry = new Map<NamespaceSettings, Endpoint[]>();
  for (const endpoint of endpoints)
    for (const entry of getToolOverrides(endpoint.name, overrides))
      endpointsByEntry.set(entry, [...(endpointsByEntry.get(entry) ?? []), endpoint]);
  return endpointsByEntry;
}

function findOverride(key: string, overrides: NamespaceOverrides): NamespaceSettings | undefined {
  return Object.hasOwn(overrides, key) ? overrides[key] : undefined;
}

/** Returns the most specific `paging` setting that applies to `toolName`. */
export function getPaginationOverride(toolName: string, overrides: NamespaceOverrides): PagingSettings | undefined {
  return getToolOverrides(toolName, overrides).findLast((entry) => entry.paging)?.paging;
}

/**
 * Whether `paging.rows` is set for `toolName`. On a namespace entry it counts only for the `.list` tool, and not for
 * a tool such as `invoices.pdf`.
 */
export function hasRowsOverride(toolName: string, overrides: NamespaceOverrides): boolean {
  // A name with an empty action matches the namespace entries and no tool entry.
  const ignoredEntries = toolName.endsWith(".list")
    ? []
    : getToolOverrides(`${getToolNamespace(toolName)}.`, overrides);
  return getToolOverrides(toolName, overrides).some(
    (entry) => !ignoredEntries.includes(entry) && typeof entry.paging === "object" && entry.paging.rows !== undefined,
  );
}

/**
 * Returns the `description` setting of `endpoint`. A namespace's description belongs to its `.list` tool, and to each of
 * its tools only if `endpoints` has no such tool.
 */
export function getToolDescriptionOverride(
  { name, namespace }: Endpoint,
  endpoints: Endpoint[],
  overrides: NamespaceOverrides,
): string | undefined {
  const entry = getToolOverrides(name, overrides).findLast(({ description }) => description);
  if (!entry || !getToolOverrides(`${namespace}.`, overrides).includes(entry)) return entry?.description;
  const listName = `${namespace}.list`;
  return name === listName || !endpoints.some((other) => other.name === listName) ? entry.description : undefined;
}

/** Returns the validated `defaults` that apply to `toolName`. A default that is not among `inputs` is skipped. */
export function getConfiguredDefaults(
  toolName: string,
  inputs: ToolInput[],
  overrides: NamespaceOverrides,
): JsonObject {
  const configuredEntries = getToolOverrides(toolName, overrides).flatMap(({ defaults }) =>
    Object.entries(defaults ?? {}),
  );
  // Keyed by argument name, so that a tool's default replaces its namespace's even if one of them uses the wire name.
  const applicableEntries = configuredEntries.flatMap(([name, value]) => {
    const input = inputs.find((candidate) => hasInputName(candidate, name));
    return input ? [[input.name, value]] : [];
  });
  if (applicableEntries.length === 0) return {};
  try {
    const optionalInputs = inputs.map((input) => ({ ...input, required: false }));
    return new ArgumentParser(optionalInputs).parseArguments(Object.fromEntries(applicableEntries));
  } catch (error) {
    throw new SetupError(
      "invalidSetting",
      `namespaces.${getToolNamespace(toolName)}.defaults: ${getErrorMessage(error)}`,
      { cause: error },
    );
  }
}

/** Throws if an entry of `overrides` has a default that none of its endpoints accepts. */
export function assertNoUnusedDefaults(endpoints: Endpoint[], overrides: NamespaceOverrides): void {
  const endpointsByEntry = groupEndpointsByOverride(endpoints, overrides);
  for (const [key, entry] of Object.entries(overrides)) {
    const inputs = (endpointsByEntry.get(entry) ?? []).flatMap((endpoint) => endpoint.inputs);
    const unusedName = Object.keys(entry.defaults ?? {}).find(
      (name) => !inputs.some((input) => hasInputName(input, name)),
    );
    if (unusedName === undefined) continue;
    const argumentNames = inputs.map(({ name }) => name);
    throw new SetupError(
      "unmatchedSetting",
      `namespaces.${key}.defaults: no matching tool has the argument "${unusedName}".${formatSuggestion(unusedName, argumentNames)}`,
    );
  }
}

/** Returns every name by which a setting can refer to a filter: argument name, parameter name or `argument.field`. */
export function getFilterNames({ inputs, pagination }: Endpoint): string[] {
  return inputs
    .filter(({ parameter }) => !getPaginationParameterNames(pagination).includes(parameter.name))
    .flatMap(({ name, parameter, schema }) => {
      const fields = [schema, ...(schema.anyOf ?? [])].flatMap(({ properties = {} }) => Object.keys(properties));
      return [name, parameter.name, ...fields.map((field) => `${name}.${field}`)];
    });
}

export function hasInputName(input: ToolInput, name: string): boolean {
  return input.name === name || input.wireName === name;
}
