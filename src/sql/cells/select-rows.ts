/** Separates the data rows of a table's body from repeated headers, units, comments, footers and summaries. */
import { escapeRegExp } from "../../core/text/tool-patterns.ts";
import { isCurrencyCode } from "../tables/money-names.ts";
import {
  type CellKind,
  type CellRow,
  type CellSource,
  countFilledCells,
  createRowError,
  findColumnKinds,
  getCellKind,
  getCellText,
  MISSING_VALUE_PATTERN,
} from "./cell.ts";
import { isBelowBlankRow } from "./find-header.ts";
import { findSummaryRows } from "./summary-rows.ts";

export interface SelectedRows {
  dataRows: CellRow[];
  /** Why each of the other rows was omitted. */
  reasonsByRow: Map<CellRow, string>;
}

const UNIT_PATTERN = /^(?:[([].*[)\]]|[-%\p{Sc}]|(?:in )?[kTM]?(?:EUR|USD|GBP|PLN|CHF)|zł|kg|km|pcs|h)$/u;

/** Selects the data among `rows`, which follow the row `header`. `names` are the names of the columns. */
export function selectDataRows(rows: CellRow[], header: string[], names: string[], source: CellSource): SelectedRows {
  const isDeclaredSkipped = createRowMatcher(source.settings.skipRows);
  const isDeclaredData = createRowMatcher(source.settings.keepRows);
  const kinds = findColumnKinds(rows);
  const hasValueColumns = kinds.includes("number") || kinds.includes("date");
  const reasonsByRow = new Map<CellRow, string>();
  const skipRow = (row: CellRow, reason: string): void => {
    if (!isDeclaredData(row)) reasonsByRow.set(row, reason);
  };
  for (const row of rows) {
    const { cells } = row;
    if (isDeclaredSkipped(row)) skipRow(row, "skipRows");
    else if (!hasValueColumns) continue;
    else if (header.length > 0 && header.every((name, index) => name === (cells[index] ?? "")))
      skipRow(row, "repeated header");
    else if (row === rows[0] && isUnitsRow(row, kinds)) skipRow(row, "units");
    else if (
      kinds[0] === "date" &&
      names.length > 1 &&
      countFilledCells(cells) === 1 &&
      getCellKind(cells[0]) === "text"
    )
      skipRow(row, "text without a date or an amount");
    else if (cells.length === 1 && names.length > 1 && /^(#\s|`{3})/.test(cells[0] ?? "")) skipRow(row, "comment");
  }
  for (const row of findFooterRows(rows, kinds)) skipRow(row, "footer");
  const bodyRows = reasonsByRow.size === 0 ? rows : rows.filter((row) => !reasonsByRow.has(row));
  const secondHeader = rows.find(
    (row, index) => index > 0 && isBelowBlankRow(rows, index) && !reasonsByRow.has(row) && isHeaderRow(row, kinds),
  );
  if (secondHeader && secondHeader !== rows.at(-1) && !isDeclaredData(secondHeader))
    throw createRowError(
      source,
      secondHeader,
      `looks like the header of a second table. Move that table to its own file or sheet, or add its rows to ${source.settingPath}.skipRows.`,
    );
  for (const [row, reason] of findSummaryRows(bodyRows, { source, names, kinds, isDeclaredData })) skipRow(row, reason);
  return { dataRows: reasonsByRow.size === 0 ? rows : bodyRows.filter((row) => !reasonsByRow.has(row)), reasonsByRow };
}

/** Returns a test of whether a row has one of the row numbers in `entries`, or a cell that matches one of its patterns. */
function createRowMatcher(entries: (number | string)[] = []): (row: CellRow) => boolean {
  if (entries.length === 0) return () => false;
  const patterns = entries
    .filter((entry) => typeof entry === "string")
    .map((entry) => new RegExp(`^${entry.split("*").map(escapeRegExp).join(".*")}$`, "isu"));
  return ({ rowNumber, cells }) =>
    entries.includes(rowNumber) || patterns.some((pattern) => cells.some((cell) => pattern.test(getCellText(cell))));
}

/** Whether `cells` are only text, also in several columns of numbers or dates. */
function isHeaderRow({ cells }: CellRow, kinds: CellKind[]): boolean {
  const valueCells = cells.filter((cell, index) => cell !== "" && /^(number|date)$/.test(kinds[index] ?? ""));
  const isName = (cell: string): boolean => getCellKind(cell) === "text" && !MISSING_VALUE_PATTERN.test(cell);
  return valueCells.length > 1 && cells.filter(Boolean).every(isName);
}

function isUnitsRow({ cells }: CellRow, kinds: CellKind[]): boolean {
  const isUnit = (cell: string): boolean =>
    getCellKind(cell) === "text" && (UNIT_PATTERN.test(cell) || isCurrencyCode(cell));
  return cells.every((cell, index) => cell === "" || (kinds[index] === "number" && isUnit(cell)));
}

/**
 * Returns the last rows that cannot be data: they have no value in a column of numbers or dates, and they either have
 * text in such a column and are nearly empty, or are a single sentence that is set apart from the data.
 */
function findFooterRows(rows: CellRow[], kinds: CellKind[]): CellRow[] {
  const isValueColumn = (index: number): boolean => kinds[index] === "number" || kinds[index] === "date";
  const lastDataIndex = rows.findLastIndex(({ cells }) =>
    cells.some((cell, index) => isValueColumn(index) && getCellKind(cell) === kinds[index]),
  );
  const lastDataRow = rows[lastDataIndex];
  if (!lastDataRow) return [];
  return rows.slice(lastDataIndex + 1).filter(({ cells, rowNumber }, offset) => {
    const filledCount = countFilledCells(cells);
    const isAfterBlankRow = rowNumber - lastDataRow.rowNumber > offset + 1;
    const isNearlyEmpty = filledCount === 1 ? kinds.length > 1 : filledCount * 2 <= kinds.length;
    if (!isNearlyEmpty) return false;
    const startsInValueColumn = cells[0] !== "" && isValueColumn(0);
    const wordCount = filledCount === 1 ? cells.join("").split(" ").length : 0;
    const isTransactionTable = kinds.includes("date") && kinds.includes("number");
    return startsInValueColumn || (wordCount > 2 && (isAfterBlankRow || cells.length === 1 || isTransactionTable));
  });
}
