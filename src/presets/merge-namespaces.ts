/** Converts a preset's `namespaces` to entries for single tools, without the keys that this version of the spec lacks. */
import { CallError } from "../core/errors.ts";
import type { JsonObject } from "../core/json/lossless.ts";
import { createToolNameMatcher } from "../core/text/tool-patterns.ts";
import { ArgumentParser } from "../namespaces/arguments/argument-parser.ts";
import type { Catalog, Endpoint } from "../namespaces/endpoint.ts";
import { getFilterNames, getToolOverrides, hasInputName, type NamespaceOverrides } from "../namespaces/overrides.ts";
import type { RefResolver } from "../openapi/model.ts";
import { getItemSchema, getPropertySchemas } from "../openapi/schema-fields.ts";
import type { NamespaceSettings } from "../settings/file.ts";
import type { PagingSettings } from "../settings/sections/pagination.ts";
import type { ColumnSettings } from "../settings/sections/sql.ts";

type ColumnOverrides = Record<string, ColumnSettings>;

/**
 * Returns `operatorOverrides` with an entry for each tool of `catalog` that `presetOverrides` applies to. A key of
 * `presetOverrides` is a namespace or a tool pattern, or several of them with commas. A later one takes precedence.
 */
export function mergePresetNamespaces(
  presetOverrides: NamespaceOverrides,
  operatorOverrides: NamespaceOverrides,
  { endpoints, spec }: Catalog,
): NamespaceOverrides {
  const presetRules = Object.entries(presetOverrides).map(([key, entry]) => {
    const patterns = key.split(/\s*,\s*/).map((pattern) => (pattern.includes(".") ? pattern : `${pattern}.*`));
    return { isMatch: createToolNameMatcher(patterns), entry };
  });
  const mergedOverrides = { ...operatorOverrides };
  for (const endpoint of endpoints) {
    const [namespace, action] = endpoint.name.split(".");
    const originalNamespace = Object.keys(operatorOverrides).find((key) => operatorOverrides[key]?.name === namespace);
    const originalName = `${originalNamespace ?? namespace}.${action}`;
    const presetEntries = presetRules.flatMap(({ isMatch, entry }) => (isMatch(originalName) ? entry : []));
    if (presetEntries.length === 0) continue;
    const preset = combineEntries(presetEntries);
    const operator = combineEntries(getToolOverrides(endpoint.name, operatorOverrides));
    // `getToolOverrides` returns the entry of the original tool name last, so it takes precedence.
    const toolEntry = operatorOverrides[originalName];
    mergedOverrides[originalName] = {
      ...toolEntry,
      defaults: { ...selectDefaults(preset, operator, endpoint), ...toolEntry?.defaults },
      ...(endpoint.kind === "list" && {
        description: operator.description ?? preset.description,
        paging: mergePaging(preset.paging, operator.paging, endpoint),
        sync: operator.sync ?? preset.sync,
        columns: { ...toolEntry?.columns, ...selectColumns(preset, operator, endpoint, spec.resolveRef) },
      }),
    };
  }
  return mergedOverrides;
}

function combineEntries(entries: NamespaceSettings[]): NamespaceSettings {
  return Object.assign({}, ...entries, {
    defaults: Object.assign({}, ...entries.map(({ defaults }) => defaults)),
    columns: Object.assign({}, ...entries.map(({ columns }) => columns)),
  });
}

/**
 * Returns the defaults of `preset` that `endpoint` accepts and `operator` does not set. Only query parameters count,
 * because a header or a path parameter can select a tenant.
 */
function selectDefaults(preset: NamespaceSettings, operator: NamespaceSettings, { inputs }: Endpoint): JsonObject {
  const entries = Object.entries(preset.defaults ?? {}).filter(([name, value]) => {
    const input = inputs.find((candidate) => candidate.parameter.in === "query" && hasInputName(candidate, name));
    if (!input || Object.keys(operator.defaults ?? {}).some((key) => hasInputName(input, key))) return false;
    try {
      new ArgumentParser([input]).parseArguments({ [input.name]: value });
      return true;
    } catch (error) {
      if (error instanceof CallError) return false;
      throw error;
    }
  });
  return Object.fromEntries(entries);
}

/** An operator's `style` replaces the preset's pagination, and any other key adds to it. */
function mergePaging(
  preset: PagingSettings | undefined,
  operator: PagingSettings | undefined,
  { pagination }: Endpoint,
): PagingSettings | undefined {
  // A later version may paginate a list that the preset declares as complete.
  if (typeof preset !== "object") return operator ?? (pagination.isPaginated ? undefined : preset);
  if (operator === "none" || operator?.style) return operator;
  const isDeclared = (name?: string): boolean => name === undefined || pagination.queryParameterNames.includes(name);
  if (!isDeclared(preset.parameter)) return operator;
  const { sizeParameter, maxSize, ...sizeIndependentKeys } = preset;
  return { ...(isDeclared(sizeParameter) ? preset : sizeIndependentKeys), ...operator };
}

/** Returns the columns of `preset` that the rows of `endpoint` have, each with the keys that `operator` sets for it. */
function selectColumns(
  preset: NamespaceSettings,
  operator: NamespaceSettings,
  endpoint: Endpoint,
  resolveRef: RefResolver,
): ColumnOverrides {
  const operatorEntries = Object.entries(operator.columns ?? {});
  const columns: ColumnOverrides = {};
  for (const [pathList, presetColumn] of Object.entries(preset.columns ?? {})) {
    for (const path of pathList.split(/\s*,\s*/)) {
      if (!hasField(endpoint.recordSchema, path, resolveRef)) continue;
      const operatorEntry = operatorEntries.find(([key]) => key.toLowerCase() === path.toLowerCase());
      const key = operatorEntry?.[0] ?? path;
      const { filters, ...column } = { ...columns[key], ...presetColumn, ...operatorEntry?.[1] };
      const hasFilterArguments = Object.values(filters || {}).every((name) => getFilterNames(endpoint).includes(name));
      columns[key] = hasFilterArguments ? { ...column, filters } : column;
    }
  }
  return columns;
}

/** Returns whether the records of `recordSchema` declare the field at the dotted `path`. */
function hasField(recordSchema: unknown, path: string, resolveRef: RefResolver): boolean {
  let schema = recordSchema;
  for (const name of path.split(".")) {
    const properties = getPropertySchemas(getItemSchema(schema, resolveRef) ?? schema, resolveRef);
    // An embedded list may be wrapped in an envelope such as `{data, has_more}`.
    const envelopeItemSchemas = schema === recordSchema ? [] : [getItemSchema(properties.get("data"), resolveRef)];
    schema = properties.get(name) ?? getPropertySchemas(envelopeItemSchemas[0], resolveRef).get(name);
    if (schema === undefined) return false;
  }
  return true;
}
