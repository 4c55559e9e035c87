/** Reads the sheets of an xlsx workbook as text cells. */
import { zipSync } from "fflate";
import readXlsxFile from "read-excel-file/node";
import { CallError } from "../../../core/errors.ts";
import { expandExponent } from "../../../core/text/numbers.ts";
import { DAY_MS } from "../../../core/units.ts";
import { formatIsoDate } from "../../cells/date-column.ts";
import { TYPED_NUMBER_PREFIX } from "../../cells/number-cell.ts";
import { expandWorkbook } from "./workbook-archive.ts";
import {
  countGridCells,
  findMergedRanges,
  findPaddedStyles,
  type MergedRange,
  preserveCellTexts,
  readWorkbookInfo,
} from "./workbook-parts.ts";

export interface Worksheet {
  name: string;
  isHidden: boolean;
  /** Empty for a hidden sheet. */
  grid: string[][];
}

const MAX_GRID_CELLS = 20_000_000;
const EMPTY_SHEET_XML = "<worksheet><sheetData></sheetData></worksheet>";
/** The digits that a spreadsheet program keeps. Further digits of a double are floating-point error. */
const SIGNIFICANT_DIGITS = 15;
/** A difference of large amounts has such an error within those digits, as in `0.0100000000093132`. */
const MAX_FLOATING_POINT_ERROR = 1e-9;
const ROUNDED_SCALE = 4;
/** A date within this time from the epoch is a time of day or a duration. */
const MAX_DURATION_MS = 60 * DAY_MS;

/** Returns the sheets of the workbook `bytes` in order. `maxExpandedBytes` limits the size of its XML. */
export async function readWorkbook(bytes: Buffer, fileName: string, maxExpandedBytes: number): Promise<Worksheet[]> {
  try {
    return await readSheets(await expandWorkbook(bytes, fileName, maxExpandedBytes), fileName);
  } catch (error) {
    if (error instanceof CallError) throw error;
    throw new CallError(
      "unreadableFile",
      `${fileName} is not a valid xlsx workbook. It may be incomplete, protected by a password, or in another format. Save it again as xlsx without a password.`,
      {},
      { cause: error },
    );
  }
}

async function readSheets(partsByPath: Map<string, Buffer>, fileName: string): Promise<Worksheet[]> {
  const { sheets, isEpoch1904 } = readWorkbookInfo(partsByPath);
  const widthsByStyle = findPaddedStyles(partsByPath.get("xl/styles.xml"));
  const mergedRangesByName = new Map<string, MergedRange[]>();
  let cellCount = 0;
  for (const { name, path, isHidden } of sheets) {
    const isRead = !isHidden && !path.includes("/chartsheets/");
    const xml = isRead ? partsByPath.get(path)?.toString() : EMPTY_SHEET_XML;
    if (xml === undefined) throw new Error(`The workbook has no part ${path}.`);
    cellCount += countGridCells(xml);
    if (cellCount > MAX_GRID_CELLS)
      throw new CallError(
        "fileTooLarge",
        `${fileName} spans ${cellCount} cells up to the sheet ${JSON.stringify(name)}, and the limit is ${MAX_GRID_CELLS}. Delete any stray cells far outside the table, or split the workbook.`,
      );
    mergedRangesByName.set(name, findMergedRanges(xml));
    partsByPath.set(path, Buffer.from(preserveCellTexts(xml, widthsByStyle)));
  }
  // The library does not recognize `date1904="true"`, which LibreOffice writes.
  const workbookXml = String(partsByPath.get("xl/workbook.xml")).replace('date1904="true"', 'date1904="1"');
  partsByPath.set("xl/workbook.xml", Buffer.from(workbookXml));
  // The library accepts only an archive. This one has the checked parts, without compression.
  const archive = zipSync(Object.fromEntries(partsByPath), { level: 0 });
  const sheetData = await readXlsxFile(Buffer.from(archive.buffer, archive.byteOffset, archive.length), {
    parseNumber: (text) => ({ numberText: text }),
  });
  const epochMs = isEpoch1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, 30);
  return sheets.map(({ name, isHidden }) => {
    const rows: unknown[][] = sheetData.find(({ sheet }) => sheet === name)?.data ?? [];
    const grid = rows.map((values) => values.map((value) => formatCell(value, epochMs)));
    fillMergedRows(grid, mergedRangesByName.get(name) ?? []);
    return { name, isHidden, grid };
  });
}

function formatCell(value: unknown, epochMs: number): string {
  if (value === null || value === undefined) return "";
  if (typeof value !== "object") return String(value).replaceAll(TYPED_NUMBER_PREFIX, "");
  if (!(value instanceof Date)) {
    const text = removeFloatingPointError((value as { numberText: string }).numberText);
    return /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text) ? TYPED_NUMBER_PREFIX + text : text;
  }
  // The library rounds down, so 10:30 can arrive as 10:29:59.999.
  const timeMs = Math.round(value.getTime() / 10) * 10;
  const durationMs = Math.abs(timeMs - epochMs);
  if (durationMs >= MAX_DURATION_MS) return formatIsoDate(new Date(timeMs));
  const hours = String(Math.floor(durationMs / 3_600_000)).padStart(2, "0");
  return `${timeMs < epochMs ? "-" : ""}${hours}${new Date(durationMs).toISOString().slice(13, 19)}`;
}

/**
 * Returns `text` as the decimal that a spreadsheet program shows: `0.30000000000000004` becomes `0.3`. An integer, and
 * an amount whose cents a double cannot hold, was written exactly and is unchanged.
 */
function removeFloatingPointError(text: string): string {
  // Some programs write the account 4000 as `4000.0`.
  const decimalText = expandExponent(text.trim()).replace(/\.0+$/, "");
  const [integerDigits = "", fractionDigits = ""] = decimalText.replace("-", "").split(".");
  const digitCount = (integerDigits + fractionDigits).replace(/^0+/, "").length;
  if (digitCount < SIGNIFICANT_DIGITS || fractionDigits === "" || integerDigits.length > SIGNIFICANT_DIGITS - 2)
    return decimalText;
  const value = Number(decimalText);
  const roundedValue = Number(value.toFixed(ROUNDED_SCALE));
  const isFloatingPointError = Math.abs(value - roundedValue) < MAX_FLOATING_POINT_ERROR;
  return expandExponent(String(Number((isFloatingPointError ? roundedValue : value).toPrecision(SIGNIFICANT_DIGITS))));
}

/** Repeats a label that is merged over several rows in each of them. An amount stays in one row, so that it counts once. */
function fillMergedRows(grid: string[][], ranges: MergedRange[]): void {
  for (const { firstRow, lastRow, column } of ranges) {
    const cell = grid[firstRow]?.[column] ?? "";
    if (cell === "" || (cell.startsWith(TYPED_NUMBER_PREFIX) && column > 0)) continue;
    // A row that has nothing else only makes the merged cell higher.
    for (const cells of grid.slice(firstRow + 1, lastRow + 1)) if (cells.some(Boolean)) cells[column] = cell;
  }
}
