/**
 * The relations that a preset defines for public/presets/finance.sql. The guards treat each as a table whose rows are
 * distinct and have their own `currency`, because a probe of its joins would take several times as long as the query.
 */
const BALANCE_COLUMNS = ["id", "name", "party", "party_id", "currency", "issueDate", "dueDate", "amount", "paid"];
const DOCUMENT_COLUMNS = ["day", "currency", "party_id", "party", "net", "gross"];

export const COLUMNS_BY_PRESET_RELATION: ReadonlyMap<string, string[]> = new Map([
  ["_receivables", BALANCE_COLUMNS],
  ["_payables", BALANCE_COLUMNS],
  ["_sales", DOCUMENT_COLUMNS],
  ["_purchases", [...DOCUMENT_COLUMNS, "cost_group"]],
  ["_cash_movements", ["day", "currency", "amount"]],
]);
export const PRESET_MONEY_COLUMNS = ["amount", "paid", "net", "gross"];

/** Returns the SQL comment that marks the CREATE statement of the relation `name`, which a profile's prefix may rename. */
export function formatPresetRelationMarker(name: string): string {
  return `/* vitrine:${name} */`;
}

/** Returns the columns of the relation whose marker starts `sql`, if there is one. */
export function findPresetRelationColumns(sql: string): string[] | undefined {
  return COLUMNS_BY_PRESET_RELATION.get(/^\s*\/\* vitrine:(\w+) \*\//.exec(sql)?.[1] ?? "");
}
