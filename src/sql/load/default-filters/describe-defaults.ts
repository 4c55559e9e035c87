import { type JsonObject, stringifyLosslessJson } from "../../../core/json/lossless.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";
import { getFilterInputs } from "../fetch-plan.ts";
import { getSourceDefaultFilters, type SourceDefaultFilter } from "./source-filters.ts";

/** Describes, for `sql.schema`, each default that affects the rows of `source`. Returns `undefined` if there is none. */
export function describeSourceDefaults(source: SqlTableSource): Record<string, string> | undefined {
  const { endpoint } = source;
  const configuredDefaults: JsonObject = endpoint.defaults;
  const entries = [
    ...getFilterInputs(endpoint)
      .filter(({ name, required }) => !required && name in configuredDefaults)
      .map(({ name }) => [
        name,
        `The settings send ${stringifyLosslessJson(configuredDefaults[name])}, unless \`arguments\` sets it.`,
      ]),
    ...getSourceDefaultFilters(source, configuredDefaults).map((filter) => [
      filter.argument,
      `API default: ${stringifyLosslessJson(filter.apiDefault)}. ${filter.requiresField ? "If the rows have this field: " : ""}${describeBypass(filter)}`,
    ]),
  ];
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function describeBypass({ bypass }: SourceDefaultFilter): string {
  switch (bypass.kind) {
    case "value":
      return `SQL sends ${stringifyLosslessJson(bypass.value)} to read every row.`;
    case "partition":
      return `SQL reads each of ${stringifyLosslessJson(bypass.values)} in turn.`;
    case "keep":
      return "It stays in force: deleted records and test data are not in the table.";
    case "unavailable":
      return "It omits rows and cannot be bypassed: set it in `arguments`.";
  }
}
