import { SetupError } from "../core/errors.ts";
import { formatSuggestion } from "../core/text/suggestions.ts";
import type { Endpoint } from "../namespaces/endpoint.ts";
import { getFilterNames, groupEndpointsByOverride } from "../namespaces/overrides.ts";
import type { ColumnSettings } from "../settings/sections/sql.ts";
import type { Settings } from "../settings/settings.ts";
import type { SqlColumnCurrency } from "./worker-protocol.ts";

/** Throws unless every filter under `namespaces.<name>.columns` names an argument of a list in that namespace. */
export function assertColumnFiltersExist(listEndpoints: Endpoint[], { namespaces }: Settings): void {
  const endpointsByEntry = groupEndpointsByOverride(listEndpoints, namespaces);
  for (const [namespace, overrides] of Object.entries(namespaces)) {
    const endpoints = endpointsByEntry.get(overrides);
    if (!overrides.columns || !endpoints) continue;
    const filterNames = endpoints.flatMap(getFilterNames);
    for (const [column, { filters }] of Object.entries(overrides.columns)) {
      for (const [operator, argumentName] of Object.entries(filters || {})) {
        if (argumentName === undefined || filterNames.includes(argumentName)) continue;
        const settingPath = `namespaces.${namespace}.columns.${column}.filters.${operator}`;
        throw new SetupError(
          "unmatchedSetting",
          `${settingPath}: the list has no filter argument "${argumentName}".${formatSuggestion(argumentName, filterNames)}`,
        );
      }
    }
  }
}

/** Returns the `currency` setting of each of `columns` that has one. */
export function getColumnCurrencies(columns: Record<string, ColumnSettings>): Record<string, SqlColumnCurrency> {
  return Object.fromEntries(
    Object.entries(columns).flatMap(([path, { currency }]) => (currency === undefined ? [] : [[path, currency]])),
  );
}
