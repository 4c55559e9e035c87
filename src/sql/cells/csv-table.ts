import { CallError } from "../../core/errors.ts";
import { type CsvDocument, readCsv } from "../../core/formats/csv-reader.ts";
import { buildCellTable, type CellTable, type CellTableOptions } from "./build-table.ts";
import { type CellRow, createRowError } from "./cell.ts";
import { TYPED_NUMBER_PREFIX } from "./number-cell.ts";

/**
 * Converts the CSV document `text` to a table, as `buildCellTable` does. It also throws if a row's cells do not line up
 * with the header. `delimiter` overrides the detected one.
 */
export function buildCsvTable(text: string, options: CellTableOptions, delimiter?: string): CellTable | undefined {
  let document: CsvDocument;
  try {
    // A Ctrl-Z at the end is the end-of-file mark of DOS.
    const content = text.endsWith("\u001a") ? text.slice(0, -1) : text;
    document = readCsv(content.replaceAll(TYPED_NUMBER_PREFIX, ""), delimiter);
  } catch {
    // The parser's message is not used, because it may quote a secret cell.
    throw new CallError(
      "unreadableFile",
      `${options.label} has a quoted cell that is never closed. It may be incomplete. Export it again.`,
    );
  }
  if (/^sep=/i.test(document.rows[0]?.[0] ?? "")) document.rows[0] = [];
  const isLastRowTerminated = /[\r\n]\s*$/.test(text.slice(-100));
  return buildCellTable(document.rows, { ...options, validateRows });

  function validateRows(dataRows: CellRow[], header: CellRow | undefined): void {
    const headerLength = (header ?? dataRows[0])?.cells.length ?? 0;
    const fullRowCount = dataRows.filter(({ cells }) => cells.length === headerLength).length;
    // If the last column may be empty, an unquoted delimiter can shift the other cells and add only an empty one.
    const canHideShift =
      fullRowCount * 2 >= dataRows.length && dataRows.some(({ cells }) => cells[headerLength - 1] === "");
    for (const row of dataRows) {
      const { cells } = row;
      const isTooLong =
        cells.length > headerLength &&
        (cells.slice(headerLength).some(Boolean) || (canHideShift && cells[headerLength - 1] !== ""));
      if (header && isTooLong)
        throw createRowError(
          options,
          { ...row, cells: [] },
          `has ${cells.length} cells, but the header in row ${header.rowNumber} has ${headerLength}. Quote the cell that contains ${JSON.stringify(document.delimiter)}, or set headerRow or delimiter in ${options.settingPath}.`,
        );
      if (cells.some((cell) => cell[0] === '"' && /[\r\n]/.test(cell) && cell.includes(document.delimiter)))
        throw createRowError(
          options,
          { ...row, cells: [] },
          "has a quote that is closed only on a later line, which merges several rows. Correct the quotes.",
        );
    }
    const lastRow = dataRows.at(-1);
    const isCutOff = lastRow?.rowNumber === document.rows.length && lastRow.cells.length < headerLength;
    if (isCutOff && !isLastRowTerminated && fullRowCount === dataRows.length - 1)
      throw createRowError(
        options,
        lastRow,
        "ends before its last cell, so the file may be incomplete. Export it again.",
      );
  }
}
