/** Converts the pages of a list result to a data grid and a completeness badge. */
import { isUiJsonNumber, isUiJsonObject, type UiJsonObject } from "../../components/json.ts";
import type { DataGrid } from "../../components/table.ts";
import { summarizeNestedValue } from "../../components/values.ts";
import { formatItemCount, renderBadge } from "../../components/widgets.ts";

const MAX_GRID_COLUMNS = 120;
/** The number of rows that are inspected to order the columns. */
const SAMPLE_ROW_COUNT = 20;
const IDENTIFIER_COLUMN_PATTERN = /^(id|name|number|title)$/i;
const BUSINESS_COLUMN_PATTERN = /^(amount|total|balance|currency|status|client|customer|counterparty|(issue_?)?date)$/i;

/** The values of one record, by column name. */
type FlatRecord = Map<string, unknown>;

export interface ConsoleListPage {
  total: unknown;
  complete: boolean;
  next: string | null;
  note?: string;
  items: unknown[];
}

export function isConsoleListPage(value: unknown): value is ConsoleListPage {
  return isUiJsonObject(value) && Array.isArray(value.items) && typeof value.complete === "boolean" && "next" in value;
}

/**
 * Renders whether `pages` contain every row of the list. The server never sets `complete` on a continuation page, so
 * several pages are complete only if their row count equals the reported total.
 */
export function renderCompletenessBadge(pages: ConsoleListPage[]): HTMLElement {
  const rowCount = pages.reduce((sum, { items }) => sum + items.length, 0);
  const rowCountText = formatItemCount(rowCount, "row");
  const { next, total, complete } = pages.at(-1) as ConsoleListPage;
  const totalCount = isUiJsonNumber(total) ? Number(total.value) : undefined;
  const hasReachedEnd = pages.length > 1 && next === null && !pages.some(({ note }) => note);
  if (complete || (hasReachedEnd && totalCount === rowCount))
    return renderBadge("success", `Complete: ${rowCountText}`);
  if (totalCount !== undefined)
    return renderBadge("warning", `Partial: ${rowCount.toLocaleString("en")} of ${formatItemCount(totalCount, "row")}`);
  return hasReachedEnd
    ? renderBadge("neutral", `End of the list: ${rowCountText}`)
    : renderBadge("warning", `Partial: ${rowCountText}, total unknown`);
}

/**
 * Builds a grid with a column for each field of `items`, and for each field of an object nested one level deep. Fields
 * beyond `MAX_GRID_COLUMNS` are combined in one last column.
 */
export function buildDataGrid(items: unknown[]): DataGrid {
  const records = items.map((item) => new Map(isUiJsonObject(item) ? flattenRecord(item) : [["value", item]]));
  const allNames = getSortedColumnNames(records);
  const columnNames = allNames.slice(0, MAX_GRID_COLUMNS);
  const hasOtherFields = allNames.length > MAX_GRID_COLUMNS;
  const rows = records.map((record) => {
    const row = columnNames.map((name) => record.get(name));
    if (hasOtherFields) row.push(Object.fromEntries([...record].filter(([name]) => !columnNames.includes(name))));
    return row;
  });
  const headers = hasOtherFields ? [...columnNames, "other fields"] : columnNames;
  return { columns: headers.map((name) => ({ name })), rows };
}

function getSortedColumnNames(records: FlatRecord[]): string[] {
  const names = [...new Set(records.flatMap((record) => [...record.keys()]))];
  const sampleRecords = records.slice(0, SAMPLE_ROW_COUNT);
  const rankByName = new Map(names.map((name) => [name, getColumnRank(name, sampleRecords)]));
  return names.sort((left, right) => (rankByName.get(left) ?? 0) - (rankByName.get(right) ?? 0));
}

/**
 * Returns the sort key of the column `name`. Identifiers come first, then common business fields, then other fields.
 * Last are metadata (`@id`, `_links`) and columns that are mostly null or nested in `sampleRecords`.
 */
function getColumnRank(name: string, sampleRecords: FlatRecord[]): number {
  const scalarValues = sampleRecords
    .map((record) => record.get(name) ?? null)
    .filter((value) => value !== null && !summarizeNestedValue(value));
  if (/^[@_]/.test(name) || scalarValues.length * 2 < sampleRecords.length) return 3;
  if (IDENTIFIER_COLUMN_PATTERN.test(name)) return 0;
  return BUSINESS_COLUMN_PATTERN.test(name) ? 1 : 2;
}

function flattenRecord(record: UiJsonObject): [string, unknown][] {
  return Object.entries(record).flatMap(([name, value]): [string, unknown][] => {
    const nestedEntries = isUiJsonObject(value) ? Object.entries(value) : [];
    if (nestedEntries.length === 0) return [[name, value]];
    return nestedEntries.map(([nestedName, nestedValue]) => [`${name}.${nestedName}`, nestedValue]);
  });
}
