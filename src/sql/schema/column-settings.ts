import type { ColumnSettings } from "../../settings/sections/sql.ts";

/** Returns a column's text in `sql.schema`: its configured description or `specDescription`, its currency and its unit. */
export function describeColumn(specDescription: string, settings: ColumnSettings = {}): string {
  const { description = specDescription, currency, unit } = settings;
  const currencyText = currency && `Currency: ${typeof currency === "string" ? currency : `see ${currency.column}`}.`;
  return [description, currencyText, unit && `In ${unit} units.`].filter(Boolean).join(" ");
}
