/** The rows of a CSV document or a worksheet, before their header and types are known. */
import { CallError } from "../../core/errors.ts";
import { escapeControlCharacters, truncateText } from "../../core/text/words.ts";
import type { CellTableSettings } from "../../settings/sections/sql.ts";
import { parseFormattedDate } from "../worker/date-formats.ts";
import { parseTimestamp } from "../worker/timestamps.ts";
import { parseNumberCell, TYPED_NUMBER_PREFIX } from "./number-cell.ts";

export interface CellRow {
  /** The 1-based position of the row, as a spreadsheet program shows it. */
  rowNumber: number;
  /** Trimmed text. An empty cell is "". */
  cells: string[];
}

export interface CellSource {
  /** Names the document in messages, as in `budget.xlsx, sheet "Q1"`. */
  label: string;
  /** The key of `settings` in the settings file, as in `sql.fileSettings.budget`. */
  settingPath: string;
  settings: CellTableSettings;
  /** Matches the cells that may be decoded wrongly. A text column that has one is rejected with `problem`. */
  uncertainText?: { pattern: RegExp; problem: string };
}

export type CellKind = "empty" | "number" | "date" | "text";

/** The spellings of a missing value in a column of numbers or dates. */
export const MISSING_VALUE_PATTERN: RegExp = /^(?:[-–—]{1,3}|n\/?a|n\.a\.|null|\\N)$/i;
const SAMPLE_SIZE = 300;
const MAX_QUOTED_CHARS = 80;

export function getCellKind(cell = ""): CellKind {
  if (cell === "") return "empty";
  if (parseNumberCell(cell)) return "number";
  return parseTimestamp(cell) || parseFormattedDate(cell) ? "date" : "text";
}

/** Returns the text of `cell` as a spreadsheet program shows it. */
export function getCellText(cell: string): string {
  return cell[0] === TYPED_NUMBER_PREFIX ? cell.slice(1) : cell;
}

export function countFilledCells(cells: string[]): number {
  let count = 0;
  for (const cell of cells) if (cell !== "") count++;
  return count;
}

/** Returns at most `SAMPLE_SIZE` evenly spaced items of `items`. */
export function sampleItems<Item>(items: Item[]): Item[] {
  if (items.length <= SAMPLE_SIZE) return items;
  const step = items.length / SAMPLE_SIZE;
  return Array.from({ length: SAMPLE_SIZE }, (_, index) => items[Math.floor(index * step)] as Item);
}

/** Returns a sample of the `cells` that satisfy `isValue`. Only a sparse column is searched in full. */
export function sampleValues(cells: string[], isValue: (cell: string) => boolean): string[] {
  const sample = sampleItems(cells).filter(isValue);
  return sample.length * 2 >= SAMPLE_SIZE ? sample : sampleItems(cells.filter(isValue));
}

/** Returns the kind of each column of `rows`: `number` or `date` if at least half of its sampled values have that kind. */
export function findColumnKinds(rows: CellRow[]): CellKind[] {
  const sample = sampleItems(rows);
  const columnCount = Math.max(0, ...sample.map(({ cells }) => cells.length));
  return Array.from({ length: columnCount }, (_, index) => {
    const kinds = sample
      .map(({ cells }) => cells[index] ?? "")
      .filter((cell) => cell !== "" && !MISSING_VALUE_PATTERN.test(cell))
      .map(getCellKind);
    const isDominant = (kind: CellKind): boolean => kinds.filter((other) => other === kind).length * 2 >= kinds.length;
    return kinds.length === 0 ? "empty" : ((["date", "number"] as const).find(isDominant) ?? "text");
  });
}

/** Quotes the non-empty `cells` for a message. */
export function quoteCells(...cells: string[]): string {
  const text = cells.filter(Boolean).map(getCellText).join(" | ");
  return `"${escapeControlCharacters(truncateText(text, MAX_QUOTED_CHARS))}"`;
}

/** Creates the error for a `row` that makes the whole table unreliable. `problem` continues the sentence. */
export function createRowError({ label }: CellSource, { rowNumber, cells }: CellRow, problem: string): CallError {
  const quotation = cells.length > 0 ? ` (${quoteCells(...cells)})` : "";
  return new CallError("ambiguousTableLayout", `${label}, row ${rowNumber}${quotation} ${problem}`);
}
