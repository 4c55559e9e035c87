/** Text layout shared by the commands. */
import { escapeControlCharacters } from "../core/text/words.ts";

const COLUMN_SEPARATOR = "  ";

export interface TextTableOptions {
  isRightAligned(columnIndex: number): boolean;
  /** A longer cell is printed in full, but does not widen its column. */
  maxColumnWidth?: number;
  /** Adds a line of dashes under the header. */
  hasHeaderRule?: boolean;
}

/** Returns the lines of an aligned table. Control characters in `header` and `rows` are escaped. */
export function formatTable(
  header: string[],
  rows: string[][],
  { isRightAligned, maxColumnWidth = Number.POSITIVE_INFINITY, hasHeaderRule = false }: TextTableOptions,
): string[] {
  const escapedRows = [header, ...rows].map((row) => row.map(escapeControlCharacters));
  const columnWidths = header.map((_, index) => {
    const longestCellLength = escapedRows.reduce((maxLength, row) => Math.max(maxLength, row[index]?.length ?? 0), 0);
    return Math.min(longestCellLength, maxColumnWidth);
  });
  const padCell = (cell: string, index: number): string => {
    const width = columnWidths[index] ?? 0;
    return isRightAligned(index) ? cell.padStart(width) : cell.padEnd(width);
  };
  const lines = escapedRows.map((row) => row.map(padCell).join(COLUMN_SEPARATOR).trimEnd());
  if (hasHeaderRule) lines.splice(1, 0, columnWidths.map((width) => "-".repeat(width)).join(COLUMN_SEPARATOR));
  return lines;
}

/** Returns an indented line for each of `fields` that has a value, with its label padded to `labelWidth`. */
export function formatLabeledFields(
  fields: [label: string, value: string | undefined][],
  labelWidth: number,
): string[] {
  return fields.flatMap(([label, value]) => (value ? `  ${label.padEnd(labelWidth)} ${value}` : []));
}

/** Joins `lines` and escapes their control characters, so that untrusted text cannot control the terminal. */
export function joinEscapedLines(lines: string[]): string {
  return lines.map(escapeControlCharacters).join("\n");
}

/** Escapes control characters in `text`, except line breaks, if stdout is a terminal. Piped output stays exact. */
export function escapeForTerminal(text: string): string {
  return process.stdout.isTTY ? joinEscapedLines(text.split(/\r?\n/)) : text;
}
