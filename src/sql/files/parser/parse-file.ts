/** Converts the bytes of a file to tables. */
import { CallError } from "../../../core/errors.ts";
import { SecretFieldMatcher } from "../../../core/json/secret-fields.ts";
import type { FileSettings } from "../../../settings/sections/sql.ts";
import { buildCellTable, type CellTable, type CellTableOptions } from "../../cells/build-table.ts";
import { countFilledCells } from "../../cells/cell.ts";
import { buildCsvTable } from "../../cells/csv-table.ts";
import { findFileSettings, isWorkbookName, toIdentifier, toTableName } from "../file-names.ts";
import { decodeCsv } from "./decode-csv.ts";

export interface FileParseRequest {
  fileName: string;
  bytes: Uint8Array;
  fileSettings: Record<string, FileSettings>;
  /** `tools.mask` and `tools.unmask`. */
  mask: string[];
  unmask: string[];
  /** The maximum size of a workbook's uncompressed XML. */
  maxExpandedBytes: number;
}

/** A CSV file or a worksheet. It has either a `table` or a `failure`. */
export interface ParsedSheet {
  /** The names of the table, without `files.`. The main sheet has the file's name, and then the name with a suffix. */
  tableNames: string[];
  sheetName?: string;
  description?: string;
  table?: CellTable;
  failure?: Pick<CallError, "code" | "message">;
}

/** Returns the sheets of the file that have cells. If the file as a whole cannot be read, it is one failed sheet. */
export async function parseFile(request: FileParseRequest): Promise<ParsedSheet[]> {
  try {
    return await parseSheets(request);
  } catch (error) {
    return [{ tableNames: [toTableName(request.fileName)], failure: toFailure(error) }];
  }
}

async function parseSheets(request: FileParseRequest): Promise<ParsedSheet[]> {
  const { fileName, fileSettings, mask, unmask, maxExpandedBytes } = request;
  const bytes = Buffer.from(request.bytes.buffer, request.bytes.byteOffset, request.bytes.length);
  const baseName = toTableName(fileName);
  const secretMatcher = new SecretFieldMatcher(mask, unmask);
  const sheets: ParsedSheet[] = [];
  const notes: string[] = [];

  function addSheet(
    tableNames: string[],
    sheetName: string | undefined,
    buildTable: (options: CellTableOptions) => CellTable | undefined,
  ): void {
    const settings = findFileSettings(fileSettings, fileName, tableNames);
    const label = sheetName === undefined ? fileName : `${fileName}, sheet ${JSON.stringify(sheetName)}`;
    const sheet = { tableNames, sheetName, description: settings.description };
    try {
      const table = buildTable({ label, settings, settingPath: `sql.fileSettings.${tableNames[0]}`, secretMatcher });
      if (table) sheets.push({ ...sheet, table });
    } catch (error) {
      sheets.push({ ...sheet, failure: toFailure(error) });
    }
  }

  if (isWorkbookName(fileName)) {
    const { readWorkbook } = await import("./read-workbook.ts");
    const worksheets = await readWorkbook(bytes, fileName, maxExpandedBytes);
    // A cover sheet or a sheet of notes has only one column.
    const findSheet = (minCellCount: number): (typeof worksheets)[number] | undefined =>
      worksheets.find(({ grid }) => grid.some((cells) => countFilledCells(cells) >= minCellCount));
    const mainSheet = findSheet(2) ?? findSheet(1);
    for (const { name, grid, isHidden } of new Set(mainSheet ? [mainSheet, ...worksheets] : [])) {
      const suffixedName = `${baseName}_${toIdentifier(name)}`;
      const tableNames = sheets.length === 0 ? [baseName, suffixedName] : [suffixedName];
      if (isHidden) notes.push(`The hidden sheet ${JSON.stringify(name)} is not read.`);
      else addSheet(tableNames, name, (options) => buildCellTable(grid, options));
    }
  } else {
    const { encoding, delimiter } = findFileSettings(fileSettings, fileName, [baseName]);
    const { text, detectedEncoding, uncertainText } = await decodeCsv(bytes, fileName, encoding);
    if (detectedEncoding) notes.push(`The encoding was detected as ${detectedEncoding}.`);
    addSheet([baseName], undefined, (options) => buildCsvTable(text, { ...options, uncertainText }, delimiter));
  }
  if (sheets.length === 0) throw new CallError("unreadableFile", `${fileName} is empty. Export it again.`);
  sheets[0]?.table?.notes.push(...notes);
  return sheets;
}

function toFailure(error: unknown): ParsedSheet["failure"] {
  if (!(error instanceof CallError)) throw error;
  return { code: error.code, message: error.message };
}
