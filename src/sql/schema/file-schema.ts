/** Adds the tables of `sql.files` to `sql.schema`. */
import { CallError } from "../../core/errors.ts";
import { measureResultText } from "../../core/result-limit.ts";
import type { SqlSchemaSummary, SqlTableSummary } from "../../core/sql-result.ts";
import { quoteSqlIdentifier } from "../../core/text/sql-quote.ts";
import { type CallContext, createTextResult, type ToolResult } from "../../core/tool.ts";
import { MIB } from "../../core/units.ts";
import type { SqlContext } from "../context.ts";
import { FILES_SCHEMA } from "../files/file-names.ts";
import { buildFileTablePlan, type FileSheet, type FileTable } from "../files/file-tables.ts";
import { describeColumn } from "./column-settings.ts";
import { listColumns } from "./columns.ts";
import { isRecoverableSampleError } from "./sample.ts";

/** The overview reads only this many tables, from files of up to this size. It names the others. */
const MAX_DETAILED_TABLES = 12;
const MAX_OVERVIEW_FILE_BYTES = 2 * MIB;
const FILES_NOTE = `Tables in "${FILES_SCHEMA}" are the user's own files. Quote a column name that has spaces or punctuation. _row numbers the rows. Pass "table" for a file's columns and skipped rows.`;

/** Describes the table `files.<localName>`, and names the other sheets of its workbook. */
export async function describeFileTable(
  sqlContext: SqlContext,
  localName: string,
  call: CallContext,
): Promise<ToolResult> {
  const { fileTables, apiClient } = sqlContext;
  const fileTable = await fileTables.findTable(localName.replace(/^"(.*)"$/, "$1").toLowerCase(), call);
  const { fileName } = fileTable.file;
  const otherSheets = (await fileTables.readSheets({ fileName }, call)).filter(
    ({ sheetName }) => sheetName !== fileTable.sheetName,
  );
  const tables = [await summarizeTable(sqlContext, fileTable, call), ...otherSheets.map(summarizeSheet)];
  const text = JSON.stringify({ tables, views: [], examples: [], notes: [] } satisfies SqlSchemaSummary);
  const { limits } = apiClient.settings;
  if (measureResultText(text, limits) > limits.resultChars)
    throw new CallError("resultTooLarge", `The columns of ${fileName} exceed limits.resultChars. Raise the limit.`);
  return createTextResult(text);
}

/** Returns `overview` with the file tables of `call.caller`, in as much detail as fits in a result. */
export async function addFileTables(
  overview: ToolResult,
  sqlContext: SqlContext,
  call: CallContext,
): Promise<ToolResult> {
  const fileTables: SqlTableSummary[] = [];
  let note = FILES_NOTE;
  try {
    for (const entry of await sqlContext.fileTables.listFiles(call.caller)) {
      const fileSummary = { name: formatTableName(entry.tableName), file: entry.fileName };
      try {
        const maxBytes = fileTables.length < MAX_DETAILED_TABLES ? MAX_OVERVIEW_FILE_BYTES : -1;
        const sheets = await sqlContext.fileTables.readSheets(entry, call, maxBytes);
        if (sheets.length === 0) fileTables.push(fileSummary);
        for (const { table, ...sheet } of sheets) {
          const isDetailed = table && fileTables.length < MAX_DETAILED_TABLES;
          fileTables.push(
            isDetailed ? await summarizeTable(sqlContext, { ...sheet, table }, call) : summarizeSheet(sheet),
          );
        }
      } catch (error) {
        if (!isRecoverableSampleError(error)) throw error;
        fileTables.push({ ...fileSummary, problem: error.message });
      }
    }
    if (fileTables.length === 0) return overview;
  } catch (error) {
    if (!isRecoverableSampleError(error)) throw error;
    note = error.message;
  }
  const summary: SqlSchemaSummary = JSON.parse(overview.bytes.toString());
  const names = fileTables.map(({ name }) => ({ name }));
  const variants: [SqlTableSummary[], string][] = [
    [fileTables, note],
    [fileTables.map(({ name, columns }) => ({ name, columns })), note],
    [names, note],
    [names.slice(0, MAX_DETAILED_TABLES), `Only some of the ${names.length} tables in "${FILES_SCHEMA}" are listed.`],
  ];
  const { limits } = sqlContext.apiClient.settings;
  const text = variants
    .map(([tables, extraNote]) =>
      JSON.stringify({ ...summary, tables: [...summary.tables, ...tables], notes: [...summary.notes, extraNote] }),
    )
    .find((candidate) => measureResultText(candidate, limits) <= limits.resultChars);
  return text === undefined ? overview : createTextResult(text);
}

function summarizeSheet({ tableNames, file, sheetName, description, failure }: FileSheet): SqlTableSummary {
  const name = formatTableName(tableNames[0] ?? "");
  return { name, description, file: file.fileName, sheet: sheetName, problem: failure?.message };
}

/** Describes `fileTable` with the types that a worker infers from its first rows. */
async function summarizeTable(
  { workerPool, apiClient }: SqlContext,
  fileTable: FileTable,
  { caller, cancellation }: CallContext,
): Promise<SqlTableSummary> {
  const { chunks, rowCount, rowSchema, columnSettings, skippedRows, notes } = fileTable.table;
  const summary = summarizeSheet(fileTable);
  const tablePlan = { ...buildFileTablePlan(fileTable), name: summary.name, selectsAllColumns: true };
  const callerKey = caller.identityKey;
  const observedSchema = await workerPool.run(
    callerKey,
    { type: "describe", callerKey, timeZone: apiClient.settings.timeZone, tablePlan },
    { cancellation, chunksBySnapshotId: new Map([[tablePlan.snapshotId, chunks.slice(0, 1)]]) },
  );
  const descriptions = [...(rowSchema.fields ?? [])]
    .map(([name, { rejection }]) => [name, rejection ?? describeColumn("", columnSettings[name])])
    .filter(([, description]) => description);
  return {
    ...summary,
    rows: rowCount,
    columns: Object.fromEntries(listColumns(observedSchema).map(({ path, sqlType }) => [path.join("."), sqlType])),
    about: descriptions.length > 0 ? Object.fromEntries(descriptions) : undefined,
    skippedRows: skippedRows.length > 0 ? skippedRows : undefined,
    notes: notes.length > 0 ? notes : undefined,
  };
}

/** Returns the qualified name of the table `localName`, as a query must write it. */
function formatTableName(localName: string): string {
  return `${FILES_SCHEMA}.${/^\d/.test(localName) ? quoteSqlIdentifier(localName) : localName}`;
}
