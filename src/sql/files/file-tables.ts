/** Resolves the names in the schema `files` to the sheets that a caller may read. */
import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { truncateText } from "../../core/text/words.ts";
import type { CallContext } from "../../core/tool.ts";
import type { Settings } from "../../settings/settings.ts";
import type { CellTable } from "../cells/build-table.ts";
import { getColumnCurrencies } from "../column-overrides.ts";
import type { ProvidedTable, SqlTableProvider } from "../tables/table-provider.ts";
import { type DirectoryEntry, type FileState, listDirectory, waitForStableFileState } from "./directory.ts";
import { canReadFiles, isFileAllowed } from "./file-access.ts";
import type { FileTableCache, LoadedSheet } from "./file-cache.ts";
import { FILES_SCHEMA, isWorkbookName, toIdentifier } from "./file-names.ts";

export interface FileSheet extends LoadedSheet {
  file: FileState;
}

export interface FileTable extends FileSheet {
  table: CellTable;
}

const TABLE_NAME_PATTERN = /\bfiles\."?([\p{L}\d_]+)/gu;
const MAX_PREFETCHED_TABLES = 4;

/** The tables of `sql.files`. A query supplies only a name, which is compared with those in the directory. */
export class FileTableProvider implements SqlTableProvider {
  constructor(
    readonly settings: Settings,
    readonly cache: FileTableCache,
  ) {}

  async loadTable(localName: string, call: CallContext): Promise<ProvidedTable> {
    const fileTable = await this.findTable(localName, call);
    const { table, file, sheetName } = fileTable;
    const source = {
      table: `${FILES_SCHEMA}.${localName}`,
      rows: table.rowCount,
      requests: 0,
      arguments: {},
      file: file.fileName,
      sheet: sheetName,
      modifiedAt: file.modifiedAt.toISOString(),
      skippedRows: table.skippedRows.length > 0 ? table.skippedRows : undefined,
      notes: table.notes.length > 0 ? table.notes : undefined,
      fetchedAt: new Date().toISOString(),
    };
    return { plan: buildFileTablePlan(fileTable), chunks: table.chunks, source };
  }

  prefetchTables(sql: string, call: CallContext): void {
    const names = new Set(Array.from(sql.toLowerCase().matchAll(TABLE_NAME_PATTERN), ([, name = ""]) => name));
    // `loadTable` joins the load, audits the file and reports any error. A name may also be part of a comment.
    for (const name of [...names].slice(0, MAX_PREFETCHED_TABLES))
      this.findTable(name, { ...call, recordFile: undefined }).catch(() => undefined);
  }

  /** Returns the files that `caller` may read. */
  async listFiles(caller: Caller): Promise<DirectoryEntry[]> {
    const { files: directory } = this.settings.sql;
    if (!directory || !canReadFiles(caller, this.settings)) return [];
    return (await listDirectory(directory)).filter(({ tableName }) => isFileAllowed(caller, tableName, this.settings));
  }

  /** Returns the table `localName`. Throws unless exactly one sheet of the caller's files has that name and can be read. */
  async findTable(localName: string, call: CallContext): Promise<FileTable> {
    const name = localName.normalize("NFC");
    const entries = await this.listFiles(call.caller);
    const sheets: FileSheet[] = [];
    const hasExactEntry = entries.some(({ tableName }) => tableName === name);
    for (const entry of entries) {
      const isExact = entry.tableName === name;
      if (!isExact && !(isWorkbookName(entry.fileName) && name.startsWith(`${entry.tableName}_`))) continue;
      try {
        sheets.push(...(await this.readSheets(entry, call)));
      } catch (error) {
        // An unreadable `budget.xlsx` does not affect `budget_2026.csv`.
        if (isExact || !hasExactEntry) throw error;
      }
    }
    const matches = sheets.filter(({ tableNames }) => tableNames.includes(name));
    if (matches.length > 1) {
      const origins = matches.map(({ file, sheetName }) => file.fileName + (sheetName ? ` (${sheetName})` : ""));
      throw new CallError(
        "ambiguousTableName",
        `${FILES_SCHEMA}.${name} matches ${origins.join(" and ")}. Rename one.`,
      );
    }
    // A workbook that failed as a whole may have the sheet.
    const sheet = matches[0] ?? sheets.find(({ failure, sheetName }) => failure && sheetName === undefined);
    if (sheet?.failure) throw new CallError(sheet.failure.code, sheet.failure.message);
    if (!sheet?.table) {
      const knownNames = [
        ...entries.map(({ tableName }) => tableName),
        ...sheets.flatMap(({ tableNames }) => tableNames),
      ];
      throw this.#createMissingTableError(name, knownNames, call.caller);
    }
    const { sqlRows } = this.settings.limits;
    if (sheet.table.rowCount > sqlRows)
      throw new CallError(
        "fileTooLarge",
        `${sheet.file.fileName} has ${sheet.table.rowCount} rows, and limits.sqlRows is ${sqlRows}. Split the file, or raise the limit.`,
      );
    return { ...sheet, table: sheet.table };
  }

  /**
   * Returns the current sheets of a file from `listFiles`, or none if it exceeds `maxBytes`. Adds the file to the audit
   * entry.
   */
  async readSheets(
    { fileName }: Pick<DirectoryEntry, "fileName">,
    call: CallContext,
    maxBytes = Number.POSITIVE_INFINITY,
  ): Promise<FileSheet[]> {
    call.cancellation.throwIfCancelled();
    const file = await waitForStableFileState(this.settings.sql.files as string, fileName);
    if (file.byteCount > maxBytes) return [];
    call.recordFile?.({ name: fileName, modifiedAt: file.modifiedAt.toISOString() });
    return (await this.cache.loadSheets(file, this.settings)).map((sheet) => ({ ...sheet, file }));
  }

  /** The error does not depend on whether a file exists that `caller` may not read. */
  #createMissingTableError(name: string, knownNames: string[], caller: Caller): CallError {
    const qualifiedName = `${FILES_SCHEMA}.${truncateText(name, 100)}`;
    if (isFileAllowed(caller, name, this.settings) || knownNames.some((known) => name.startsWith(`${known}_`))) {
      const suggestion = formatSuggestion(toIdentifier(name), knownNames);
      return new CallError(
        "unknownTable",
        `There is no table "${qualifiedName}".${suggestion} sql.schema lists the tables.`,
      );
    }
    return new CallError(
      "fileNotAllowed",
      `${qualifiedName} is not allowed for this caller (403). Over HTTP, it needs a verified role that names "files.*" or that file, and its organization must equal sql.filesOrganization. Scopes and agents must allow the name too.`,
      { status: 403 },
    );
  }
}

export function buildFileTablePlan({ snapshotId, table }: FileTable): ProvidedTable["plan"] {
  const { rowCount, rowSchema, columnSettings } = table;
  // Without a key, the table has the column `_row`, which tells equal rows of a statement apart.
  return { snapshotId, rowCount, rowSchema, keyCandidates: [], columnCurrencies: getColumnCurrencies(columnSettings) };
}
