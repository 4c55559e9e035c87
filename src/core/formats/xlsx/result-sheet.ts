/** Encodes a SQL result as the XML of a worksheet, with typed cells and a frozen header. */
import { CallError } from "../../errors.ts";
import { isNumericColumn, type SqlResultColumn } from "../../sql-result.ts";
import { truncateText } from "../../text/words.ts";
import { formatCellValue } from "../csv.ts";
import type { RowEncoder } from "../row-encoder.ts";
import {
  encodeNumberCell,
  encodeTextCell,
  getColumnLetters,
  isExactInSpreadsheet,
  MAX_CELL_CHARS,
  MAX_NUMBER_DIGITS,
  toDateSerial,
  toTimeSerial,
} from "./cells.ts";
import { getNumberStyleIndex, SPREADSHEET_NAMESPACE, STYLE_INDEX, XML_DECLARATION } from "./styles.ts";

export const MAX_SHEET_ROWS = 1_048_576;
export const MAX_SHEET_COLUMNS = 16_384;
const MAX_COLUMN_WIDTH = 60;
const MAX_NOTE_COLUMN_CHARS = 500;
const FROZEN_HEADER_XML =
  '<sheetViews><sheetView tabSelected="1" workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>';

/** How the values of one SQL type become numbers. */
interface NumberConversion {
  styleIndex: number;
  /** A number that is wider than its column shows as `###`, and later rows can be wider than the sample. */
  minWidth: number;
  /** Returns the cell's number, or `undefined` if the value must be text. */
  convert(text: string): string | number | undefined;
  /** Completes the note "Some values of <columns> are text, because …". */
  fallbackReason: string;
}

interface SheetColumn {
  name: string;
  letters: string;
  isBoolean: boolean;
  conversion?: NumberConversion;
  hasTextFallback?: boolean;
}

/** Creates the encoder for a result with `resultColumns`. It throws `sheetLimitExceeded` for what a sheet cannot hold. */
export function createSheetEncoder(resultColumns: readonly SqlResultColumn[]): RowEncoder {
  if (resultColumns.length > MAX_SHEET_COLUMNS)
    throw createLimitError(
      `The result has ${formatCount(resultColumns.length)} columns, and a sheet holds ${formatCount(MAX_SHEET_COLUMNS)}`,
      "select fewer columns",
    );
  const columns = resultColumns.map(
    (column, index): SheetColumn => ({
      name: column.name,
      letters: getColumnLetters(index),
      isBoolean: column.type === "BOOLEAN",
      conversion: getNumberConversion(column),
    }),
  );
  let rowNumber = 1;

  function encodeText(column: SheetColumn, text: string, styleIndex: number): string {
    if (text.length <= MAX_CELL_CHARS) return encodeTextCell(column.letters + rowNumber, text, styleIndex);
    throw createLimitError(
      `Column "${truncateText(column.name, 100)}" has ${formatCount(text.length)} characters in sheet row ${rowNumber}, and a cell holds ${formatCount(MAX_CELL_CHARS)}`,
      "shorten or omit that column",
    );
  }

  function encodeCell(column: SheetColumn, value: unknown): string {
    if (value === null) return "";
    if (column.isBoolean) return `<c r="${column.letters}${rowNumber}" t="b"><v>${value ? 1 : 0}</v></c>`;
    const text = formatCellValue(value);
    const { conversion } = column;
    if (!conversion)
      return encodeText(column, text, /^[\s=+\-@\d]/.test(text) ? STYLE_INDEX.quotedText : STYLE_INDEX.general);
    const cellNumber = conversion.convert(text);
    if (cellNumber !== undefined)
      return encodeNumberCell(column.letters + rowNumber, cellNumber, conversion.styleIndex);
    column.hasTextFallback = true;
    return encodeText(column, text, STYLE_INDEX.rightAlignedText);
  }

  return {
    encodeHeader(sampleRows) {
      const widths = columns.map(
        (column, index) =>
          `<col min="${index + 1}" max="${index + 1}" width="${getColumnWidth(column, index, sampleRows)}" customWidth="1"/>`,
      );
      const cells = columns.map((column) => encodeText(column, column.name, STYLE_INDEX.header));
      return `${XML_DECLARATION}<worksheet xmlns="${SPREADSHEET_NAMESPACE}">${FROZEN_HEADER_XML}<cols>${widths.join("")}</cols><sheetData><row r="1">${cells.join("")}</row>`;
    },
    encodeRow(row) {
      if (++rowNumber > MAX_SHEET_ROWS)
        throw createLimitError(
          `The result has more than ${formatCount(MAX_SHEET_ROWS - 1)} rows, and a sheet holds ${formatCount(MAX_SHEET_ROWS)} with its header`,
          "split the query with WHERE",
        );
      let xml = `<row r="${rowNumber}">`;
      for (let index = 0; index < columns.length; index++) xml += encodeCell(columns[index] as SheetColumn, row[index]);
      return `${xml}</row>`;
    },
    encodeFooter: () => "</sheetData></worksheet>",
    getNotes: () => buildTextFallbackNotes(columns),
  };
}

function getNumberConversion(column: SqlResultColumn): NumberConversion | undefined {
  const { type } = column;
  const dateRule = { convert: toDateSerial, fallbackReason: "a sheet has dates only from March 1900 to the year 9999" };
  if (type === "DATE") return { ...dateRule, styleIndex: STYLE_INDEX.date, minWidth: 12 };
  if (/^TIMESTAMP(_[MN]?S)?$/.test(type)) return { ...dateRule, styleIndex: STYLE_INDEX.timestamp, minWidth: 20 };
  if (type === "TIME")
    return { styleIndex: STYLE_INDEX.time, minWidth: 10, convert: toTimeSerial, fallbackReason: "they are 24:00:00" };
  if (!isNumericColumn(column)) return undefined;
  // A cell holds a double, so a floating-point value loses nothing, whatever its number of digits.
  if (column.approximate)
    return {
      styleIndex: STYLE_INDEX.general,
      minWidth: 14,
      convert: (text) => (Number.isFinite(Number(text)) ? text : undefined),
      fallbackReason: "they are not finite",
    };
  const scale = Number(/(\d+)\)$/.exec(type)?.[1] ?? 0);
  return {
    styleIndex: getNumberStyleIndex(scale),
    minWidth: scale > 0 ? 14 + Math.min(scale, 12) : 12,
    convert: (text) => (isExactInSpreadsheet(text) ? text : undefined),
    fallbackReason: `they have more than ${MAX_NUMBER_DIGITS} significant digits. A spreadsheet's SUM skips text: round() them in the query if those digits are not needed`,
  };
}

/** Returns the width in characters of `column`, whose values are at `index` in `sampleRows`. */
function getColumnWidth({ name, conversion }: SheetColumn, index: number, sampleRows: readonly unknown[][]): number {
  const maxLength = sampleRows.reduce((length, row) => Math.max(length, formatCellValue(row[index]).length), 0);
  // A fifth more leaves room for wide letters and thousands separators.
  const contentWidth = Math.ceil(Math.max(maxLength, name.length) * 1.2) + 1;
  return Math.min(MAX_COLUMN_WIDTH, Math.max(contentWidth, conversion?.minWidth ?? 8));
}

function buildTextFallbackNotes(columns: SheetColumn[]): string[] {
  const fallbackColumns = columns.filter(({ hasTextFallback }) => hasTextFallback);
  return [...new Set(fallbackColumns.map(({ conversion }) => conversion?.fallbackReason))].map((reason) => {
    const names = fallbackColumns.filter(({ conversion }) => conversion?.fallbackReason === reason);
    const nameList = truncateText(names.map(({ name }) => name).join(", "), MAX_NOTE_COLUMN_CHARS);
    return `Some values of ${nameList} are text, because ${reason}.`;
  });
}

function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

function createLimitError(cause: string, remedy: string): CallError {
  return new CallError("sheetLimitExceeded", `${cause}. No file was written. Use the format csv, or ${remedy}.`);
}
