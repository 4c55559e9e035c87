/** Encodes values as SpreadsheetML cells (ECMA-376, part 1). No function here writes a formula. */
import { DAY_MS } from "../../units.ts";

export const MAX_CELL_CHARS = 32_767;
/** A spreadsheet keeps this many significant digits of a number. */
export const MAX_NUMBER_DIGITS = 15;

/**
 * Matches what text cannot contain literally: XML's markup, a carriage return (which a parser would drop), a character
 * that XML forbids, and an underscore that would be read as the start of an `_xHHHH_` escape.
 */
const ESCAPED_CHARACTER_PATTERN =
  /[&<>\r]|[^\t\n -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]|_(?=[xX][\da-fA-F]{1,4}(?:_|[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]))/gu;
const ENTITY_BY_CHARACTER: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;" };
const DATE_TIME_PATTERN = /^(\d{4}-\d\d-\d\d)(?: (.+))?$/;
const TIME_PATTERN = /^([01]\d|2[0-3]):(\d\d):(\d\d(?:\.\d+)?)$/;
/** Excel counts a 29 February 1900, and LibreOffice does not, so they agree on serial numbers only from this date. */
const MIN_SERIAL_DATE = "1900-03-01";
const UNIX_EPOCH_SERIAL = 25_569;

/** The XML between the reference and the value of a cell, for each kind of value. */
type CellMarkup = Record<"numberMarkup" | "textMarkup" | "preservedTextMarkup", string>;

const markupByStyleIndex: CellMarkup[] = [];

/** Returns the letters of the column with the zero-based `index`: A, B, …, AA. */
export function getColumnLetters(index: number): string {
  const letter = String.fromCharCode(65 + (index % 26));
  return index < 26 ? letter : getColumnLetters(Math.floor(index / 26) - 1) + letter;
}

/** Encodes `text`, of at most `MAX_CELL_CHARS`, as the cell at `reference`, such as `B7`. */
export function encodeTextCell(reference: string, text: string, styleIndex: number): string {
  const escapedText = text.replace(ESCAPED_CHARACTER_PATTERN, escapeCharacter);
  const { textMarkup, preservedTextMarkup } = getCellMarkup(styleIndex);
  return `<c r="${reference}${/^\s|\s$|\n/.test(text) ? preservedTextMarkup : textMarkup}${escapedText}</t></is></c>`;
}

export function encodeNumberCell(reference: string, value: string | number, styleIndex: number): string {
  return `<c r="${reference}${getCellMarkup(styleIndex).numberMarkup}${value}</v></c>`;
}

/** Returns whether a spreadsheet keeps every digit of `decimalText`. Trailing zeros of a fraction do not count. */
export function isExactInSpreadsheet(decimalText: string): boolean {
  if (decimalText.length <= MAX_NUMBER_DIGITS) return true;
  const trimmedText = decimalText.includes(".") ? decimalText.replace(/0+$/, "") : decimalText;
  return trimmedText.replace(/\D/g, "").replace(/^0+/, "").length <= MAX_NUMBER_DIGITS;
}

/** Converts DuckDB's `text` of a date or timestamp to a serial number, or to `undefined` if it has none. */
export function toDateSerial(text: string): number | undefined {
  const [, date, time] = DATE_TIME_PATTERN.exec(text) ?? [];
  if (date === undefined || date < MIN_SERIAL_DATE) return undefined;
  const dayFraction = time === undefined ? 0 : toTimeSerial(time);
  return dayFraction === undefined ? undefined : Date.parse(date) / DAY_MS + UNIX_EPOCH_SERIAL + dayFraction;
}

/** Converts DuckDB's `text` of a time to a fraction of a day, or to `undefined` for `24:00:00`. */
export function toTimeSerial(text: string): number | undefined {
  const match = TIME_PATTERN.exec(text);
  return match ? (Number(match[1]) * 3600 + Number(match[2]) * 60 + Number(match[3])) / (DAY_MS / 1000) : undefined;
}

/** Returns the markup of a cell with `styleIndex`. The default index 0 is omitted. */
function getCellMarkup(styleIndex: number): CellMarkup {
  markupByStyleIndex[styleIndex] ??= buildCellMarkup(styleIndex === 0 ? "" : ` s="${styleIndex}"`);
  return markupByStyleIndex[styleIndex];
}

/** `join` returns flat strings. V8 would traverse the parts of a concatenation again for every cell that has it. */
function buildCellMarkup(styleAttribute: string): CellMarkup {
  return {
    numberMarkup: ['"', styleAttribute, "><v>"].join(""),
    textMarkup: ['"', styleAttribute, ' t="inlineStr"><is><t>'].join(""),
    preservedTextMarkup: ['"', styleAttribute, ' t="inlineStr"><is><t xml:space="preserve">'].join(""),
  };
}

function escapeCharacter(character: string): string {
  return ENTITY_BY_CHARACTER[character] ?? `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`;
}
