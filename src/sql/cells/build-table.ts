/** Converts the text cells of a CSV document or a worksheet to the JSON rows of a table. It does no I/O. */
import { CallError } from "../../core/errors.ts";
import type { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import type { CellColumnSettings } from "../../settings/sections/sql.ts";
import { applyTypeOverride, type SqlValueSchema } from "../tables/row-schema.ts";
import type { RowChunk } from "../worker-protocol.ts";
import { type CellRow, type CellSource, getCellText, quoteCells } from "./cell.ts";
import type { CellColumn, ConvertedColumn } from "./column.ts";
import { convertColumns } from "./convert-columns.ts";
import { findDateOrderInText } from "./date-column.ts";
import { buildColumnNames, findHeader } from "./find-header.ts";
import { maskBodyRows, maskSkippedRows } from "./mask-cells.ts";
import { selectDataRows } from "./select-rows.ts";

export interface CellTable {
  chunks: RowChunk[];
  rowCount: number;
  /** Has every column in order. A column with ambiguous or invalid cells has a `rejection`. */
  rowSchema: SqlValueSchema;
  /** The settings of the columns by their exact names, with the `currency` that the cells state. */
  columnSettings: Record<string, CellColumnSettings>;
  /** Describes the rows that are not in the table. */
  skippedRows: string[];
  notes: string[];
}

export interface CellTableOptions extends CellSource {
  secretMatcher: SecretFieldMatcher;
  /** Throws if `dataRows` do not fit below `header`, as in a CSV document with an unquoted delimiter. */
  validateRows?(dataRows: CellRow[], header: CellRow | undefined): void;
}

const ROWS_PER_CHUNK = 2000;
const MAX_COLUMNS = 2000;
const MAX_DESCRIBED_ROWS = 20;
/** Matches a cell that `cleanCell` may change. */
const NEEDS_CLEANING_PATTERN = /^[\s='\0]|[\s\0]$|[\u0300-\u036f\u3099\u309a]/;

/**
 * Finds the header and the data rows in `grid`, masks secrets, and converts numbers and dates. It modifies `grid`.
 * Returns `undefined` if every cell is empty. Throws a `CallError` if the rows of the table cannot be determined.
 */
export function buildCellTable(grid: string[][], options: CellTableOptions): CellTable | undefined {
  const rows = toCellRows(grid);
  if (rows.length === 0) return undefined;
  const { row: header, bodyIndex } = findHeader(rows, options);
  const titleRows = rows.slice(0, bodyIndex).filter((row) => row !== header);
  const bodyRows = rows.slice(bodyIndex);
  const headerCells = header?.cells ?? [];
  const groupCells = titleRows.find(({ rowNumber }) => rowNumber + 1 === header?.rowNumber)?.cells ?? [];
  const columnCount = bodyRows.reduce((count, { cells }) => Math.max(count, cells.length), headerCells.length);
  if (columnCount > MAX_COLUMNS)
    throw new CallError("tooManyColumns", `${options.label} has ${columnCount} columns. The limit is ${MAX_COLUMNS}.`);
  const names = buildColumnNames(headerCells, groupCells, columnCount);
  const titleDateOrder = findDateOrderInText(titleRows.flatMap(({ cells }) => cells));
  // A group name or a suffix must not hide a secret name.
  const ownNames = names.map((name, index) => getCellText(headerCells[index] ?? "") || name);
  maskBodyRows(bodyRows, ownNames, options.secretMatcher);
  const { dataRows, reasonsByRow } = selectDataRows(bodyRows, headerCells, names, options);
  options.validateRows?.(dataRows, header);

  const columns = names
    .map((name, index) => createColumn(name, index, dataRows, options))
    .filter(({ cells }, index) => headerCells[index] || cells.some(Boolean));
  const table = assembleTable(columns, convertColumns(columns, titleDateOrder), dataRows.length);
  if (!header) table.notes.unshift("There is no header row, so the columns are numbered.");
  table.notes.push(...describeUnmatchedSettings(names, options));
  for (const row of titleRows) reasonsByRow.set(row, "above the table");
  return { ...table, skippedRows: describeSkippedRows(reasonsByRow, options.secretMatcher) };
}

function toCellRows(grid: string[][]): CellRow[] {
  const rows: CellRow[] = [];
  for (const [rowIndex, cells] of grid.entries()) {
    for (let index = 0; index < cells.length; index++)
      if (NEEDS_CLEANING_PATTERN.test(cells[index] as string)) cells[index] = cleanCell(cells[index] as string);
    if (cells.some(Boolean)) rows.push({ rowNumber: rowIndex + 1, cells });
  }
  return rows;
}

/** Trims `cell`, composes its accents, and removes what only makes a spreadsheet keep it as text: `="0012"`, `'0012`. */
function cleanCell(cell: string): string {
  return cell
    .replaceAll("\0", "")
    .trim()
    .replace(/^="(.*)"$|^'(?=[\d=+@-])(?!.*'$)/s, "$1")
    .normalize("NFC");
}

function createColumn(name: string, index: number, rows: CellRow[], source: CellSource): CellColumn {
  const [, settings = {}] = Object.entries(source.settings.columns ?? {}).find(([key]) => isSameName(key, name)) ?? [];
  return { name, cells: rows.map(({ cells }) => cells[index] ?? ""), rows, settings, source };
}

function assembleTable(
  columns: CellColumn[],
  convertedColumns: ConvertedColumn[],
  rowCount: number,
): Omit<CellTable, "skippedRows"> {
  const fields = new Map<string, SqlValueSchema>();
  const rowSchema: SqlValueSchema = { kind: "object", fields };
  const columnSettings: CellTable["columnSettings"] = {};
  const valuesByName = new Map<string, ConvertedColumn>();
  const notes: string[] = [];
  for (const [index, { name, settings }] of columns.entries()) {
    const { kind, jsonValues, rejection, currencies, notes: columnNotes } = convertedColumns[index] as ConvertedColumn;
    const rejectedKind = kind === "date" || kind === "text" ? kind : "decimal";
    // The worker infers the exact type from the values, as it does for the rows of an API.
    const schema: SqlValueSchema = { kind: kind === "text" && jsonValues.some(Boolean) ? "text" : "unknown" };
    fields.set(name, rejection ? { kind: rejectedKind, isOverridden: true, rejection } : schema);
    valuesByName.set(name, { kind, jsonValues });
    applyTypeOverride(rowSchema, name, { type: settings.type, nullValue: settings.nullValue });
    columnSettings[name] = settings;
    if (columnNotes?.length) notes.push(`${name}: ${columnNotes.join(" ")}`);
    if (!currencies) continue;
    let currencyName = `${name}_currency`;
    while (columns.some((column) => isSameName(column.name, currencyName))) currencyName += "_code";
    fields.set(currencyName, { kind: "text" });
    valuesByName.set(currencyName, { kind: "text", jsonValues: currencies });
    columnSettings[name] = { currency: { column: currencyName }, ...settings };
  }
  return { chunks: serializeRows(valuesByName, rowCount), rowCount, rowSchema, columnSettings, notes };
}

function serializeRows(valuesByName: Map<string, ConvertedColumn>, rowCount: number): RowChunk[] {
  // Concatenations dominate the cost, so each prefix includes the closing quote of the previous value.
  const columns = [...valuesByName].map(([name, { kind, jsonValues }]) => {
    const keyJson = `${JSON.stringify(name)}:${kind === "text" ? '"' : ""}`;
    return { jsonValues, prefixes: [keyJson, `,${keyJson}`, `",${keyJson}`], nextPrefixIndex: kind === "text" ? 2 : 1 };
  });
  const chunks: RowChunk[] = [];
  for (let startIndex = 0; startIndex < rowCount; startIndex += ROWS_PER_CHUNK) {
    let json = "";
    for (let index = startIndex; index < Math.min(rowCount, startIndex + ROWS_PER_CHUNK); index++) {
      json += index === startIndex ? "[{" : ",{";
      let prefixIndex = 0;
      for (const { jsonValues, prefixes, nextPrefixIndex } of columns) {
        const value = jsonValues[index];
        if (value === undefined) continue;
        json += prefixes[prefixIndex] + value;
        prefixIndex = nextPrefixIndex;
      }
      json += prefixIndex === 2 ? '"}' : "}";
    }
    chunks.push({ bytes: Buffer.from(`${json}]`) });
  }
  return chunks;
}

function describeUnmatchedSettings(names: string[], { settings, settingPath }: CellSource): string[] {
  return Object.keys(settings.columns ?? {})
    .filter((key) => !names.some((name) => isSameName(key, name)))
    .map((key) => `${settingPath}.columns.${key} matches no column.${formatSuggestion(key, names)}`);
}

function describeSkippedRows(reasonsByRow: Map<CellRow, string>, secretMatcher: SecretFieldMatcher): string[] {
  const rows = [...reasonsByRow.keys()].sort((left, right) => left.rowNumber - right.rowNumber);
  // The last rows are described too, because totals and balances matter more than titles.
  const omittedRows = rows.splice(MAX_DESCRIBED_ROWS / 2, Math.max(0, rows.length - MAX_DESCRIBED_ROWS));
  maskSkippedRows(rows, secretMatcher);
  const descriptions = rows.map(
    (row) => `row ${row.rowNumber} (${reasonsByRow.get(row)}): ${quoteCells(...row.cells)}`,
  );
  if (omittedRows.length > 0) descriptions.splice(MAX_DESCRIBED_ROWS / 2, 0, `${omittedRows.length} further rows`);
  return descriptions;
}

function isSameName(left: string, right: string): boolean {
  return left.toLowerCase() === right.toLowerCase();
}
