/** Maps the names of files to the names of tables and to their settings. */
import { createToolNameMatcher } from "../../core/text/tool-patterns.ts";
import type { FileSettings } from "../../settings/sections/sql.ts";

/** The schema of the file tables, and the namespace under which roles name them. */
export const FILES_SCHEMA = "files";

/** Whether `fileName` is a CSV file or a workbook, and not a hidden file or a spreadsheet program's lock file. */
export function isTableFileName(fileName: string): boolean {
  return /\.(csv|tsv|xlsx|xlsm)$/i.test(fileName) && !/^[.~]/.test(fileName);
}

export function isWorkbookName(fileName: string): boolean {
  return /\.xls[xm]$/i.test(fileName);
}

export function toTableName(fileName: string): string {
  return toIdentifier(fileName.slice(0, fileName.lastIndexOf(".")));
}

/** Returns `name` in lower case, with `_` between its words in place of spaces and punctuation. */
export function toIdentifier(name: string): string {
  const lowerCaseName = name.normalize("NFC").toLowerCase();
  return lowerCaseName.match(/[\p{L}\p{M}\d_]+/gu)?.join("_") ?? "_";
}

/** Merges, in order, the entries of `settingsByKey` whose key matches `fileName` or one of `tableNames`. */
export function findFileSettings(
  settingsByKey: Record<string, FileSettings>,
  fileName: string,
  tableNames: string[],
): FileSettings {
  const names = [fileName.normalize("NFC").toLowerCase(), ...tableNames];
  const mergedSettings: FileSettings = {};
  for (const [key, settings] of Object.entries(settingsByKey)) {
    if (names.some(createToolNameMatcher([key.toLowerCase()])))
      Object.assign(mergedSettings, settings, { columns: { ...mergedSettings.columns, ...settings.columns } });
  }
  return mergedSettings;
}
