import { isNumericColumn, type SqlResultColumn } from "../sql-result.ts";
import type { RowEncoder } from "./row-encoder.ts";

/** Matches text that a spreadsheet would evaluate as a formula (CSV injection), including full-width operators. */
const FORMULA_PATTERN = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/;
/**
 * Matches text that a spreadsheet would alter by converting it to a number: leading zeros, 12 or more digits (it keeps
 * only 15), or scientific notation.
 */
const LOSSY_NUMBER_PATTERN = /^\s*(0\d+|\d{12,}|\d+(\.\d+)?e[+-]?\d+)\s*$/i;

/**
 * Formats `columns` and `rows` as RFC 4180 CSV. NULL becomes an empty field, and an empty string becomes `""`. Text
 * that a spreadsheet would evaluate or alter is prefixed with `'`.
 */
export function formatCsv(columns: readonly SqlResultColumn[], rows: readonly unknown[][]): string {
  const { encodeHeader, encodeRow } = createCsvEncoder(columns);
  return encodeHeader(rows) + rows.map(encodeRow).join("");
}

/** Creates the encoder for the format of `formatCsv`. */
export function createCsvEncoder(columns: readonly SqlResultColumn[]): RowEncoder {
  const isNumericByIndex = columns.map(isNumericColumn);
  function encodeField(value: unknown, index: number): string {
    const text = formatCellValue(value);
    // A spreadsheet would evaluate `-Infinity` as a formula.
    return value === null || (isNumericByIndex[index] && text !== "-Infinity") ? text : escapeCsvField(text);
  }
  return {
    encodeHeader: () => `${columns.map(({ name }) => escapeCsvField(name)).join(",")}\r\n`,
    encodeRow: (row) => `${row.map(encodeField).join(",")}\r\n`,
  };
}

/** Formats an SQL result value as text: NULL as an empty string, and a list or struct as JSON. */
export function formatCellValue(value: unknown): string {
  if (value === null || value === undefined) return "";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function escapeCsvField(text: string): string {
  const safeText = FORMULA_PATTERN.test(text) || LOSSY_NUMBER_PATTERN.test(text) ? `'${text}` : text;
  // Semicolons and tabs are quoted too, because some locales use them as field separators.
  return /^$|[",;\t\r\n]/.test(safeText) ? `"${safeText.replaceAll('"', '""')}"` : safeText;
}
