import { Cancellation } from "../../core/cancellation.ts";
import { CallError, SetupError } from "../../core/errors.ts";
import type { ExportFormat } from "../../core/export.ts";
import { formatCellValue, formatCsv } from "../../core/formats/csv.ts";
import {
  describeApproximateColumns,
  formatTruncatedRowCount,
  isNumericColumn,
  type SqlQueryResult,
} from "../../core/sql-result.ts";
import { escapeControlCharacters } from "../../core/text/words.ts";
import type { ProgressCallback } from "../../core/tool.ts";
import { MIB } from "../../core/units.ts";
import { callTool, type RequestContext } from "../../service/pipeline.ts";
import { openService } from "../../service/service.ts";
import { loadSettings, type SettingsFlags } from "../../settings/load.ts";
import { escapeForTerminal, formatTable } from "../format.ts";
import { parseCliJsonArguments } from "../json-arguments.ts";
import { type OutputFile, openOutputFile } from "../output-file.ts";
import { waitForShutdownSignal } from "../shutdown-signal.ts";

type OutputFormat = ExportFormat | "table";

interface SqlCommandFlags extends SettingsFlags {
  format?: OutputFormat;
  output?: string;
  arguments?: string;
  allow?: string[];
  profile?: string;
}

/** Replaces `limits.resultChars`, which is sized for a model's context window and is too small for a shell. */
const MAX_CLI_RESULT_CHARS = 128 * MIB;
const MAX_COLUMN_WIDTH = 80;
const PROGRESS_INTERVAL_MS = 80;
export const ANSI_CLEAR_LINE = "\r\x1b[K";

export async function runSqlCommand(sql: string, flags: SqlCommandFlags): Promise<void> {
  const format = resolveFormat(flags);
  const hasOutputPath = flags.output !== undefined;
  // A table needs the widths of all rows, and text for a terminal must be escaped, so neither is streamed.
  const isStreamed = format !== "table" && (hasOutputPath || !process.stdout.isTTY);
  const isExport = hasOutputPath && (format === "csv" || format === "xlsx");
  const args = {
    sql,
    ...(isExport && { format }),
    arguments: flags.arguments && parseCliJsonArguments(flags.arguments),
    allow: flags.allow,
    ...(flags.profile !== undefined && { _profile: flags.profile }),
  };
  const settings = await loadSettings(flags);
  for (const { limits } of [settings, ...settings.profiles.map((profile) => profile.settings)])
    limits.resultChars = MAX_CLI_RESULT_CHARS;
  const service = await openService(settings);
  const reportProgress = process.stderr.isTTY ? createProgressPrinter() : undefined;
  const cancellation = new Cancellation();
  // A signal cancels the call instead of ending the process, so that the load saves its checkpoint and is audited.
  void waitForShutdownSignal().then(() => cancellation.cancel());
  let outputFile: OutputFile | undefined;
  try {
    if (isStreamed || hasOutputPath) outputFile = await openOutputFile(flags.output);
    const caller = await service.access.getLocalCaller();
    const requestContext: RequestContext = {
      transport: "cli",
      caller,
      cancellation,
      reportProgress,
      shouldAwaitLoads: true,
      exportTarget: isStreamed && outputFile ? { format, openWriter: outputFile.openWriter } : undefined,
    };
    const result = await callTool(service, requestContext, {
      name: isExport ? "sql.export" : "sql.query",
      arguments: args,
    }).finally(() => {
      if (reportProgress) process.stderr.write(ANSI_CLEAR_LINE);
    });
    const resultJson = result.bytes.toString();
    if (!isStreamed) await writeBufferedResult(resultJson, format, outputFile);
    await outputFile?.publish();
    const { columns = [], notes = [], rowCount }: Partial<SqlQueryResult> = JSON.parse(resultJson);
    if (format !== "json")
      for (const note of [...describeApproximateColumns(columns), ...notes])
        console.error(escapeControlCharacters(note));
    if (hasOutputPath && process.stderr.isTTY)
      console.error(escapeControlCharacters(`Wrote ${rowCount?.toLocaleString("en")} rows to ${flags.output}.`));
  } finally {
    await outputFile?.close();
    await service.close();
  }
}

/** Returns a callback that overwrites one line of stderr. Updates are throttled, except when `done` equals `total`. */
export function createProgressPrinter(): ProgressCallback {
  let lastPrintedAt = 0;
  return (done, total, message, stage) => {
    if (Date.now() - lastPrintedAt < PROGRESS_INTERVAL_MS && done !== total) return;
    lastPrintedAt = Date.now();
    const rowCounts = [done, total].flatMap((rowCount) => rowCount?.toLocaleString("en") ?? []).join(" of ");
    process.stderr.write(`${ANSI_CLEAR_LINE}${message}${stage === "computing" ? "…" : `: ${rowCounts} rows`}`);
  };
}

/** Returns `--format`, or else the format that the extension of `--output` names. */
function resolveFormat({ format, output }: SqlCommandFlags): OutputFormat {
  if (format === "xlsx" && output === undefined)
    throw new SetupError("invalidUsage", "--format xlsx needs a file. Add --output result.xlsx.");
  const extension = /\.(csv|json|xlsx)$/i.exec(output ?? "")?.[1]?.toLowerCase();
  return format ?? (extension as OutputFormat | undefined) ?? "table";
}

/** Prints a result that was not streamed, or writes it to `outputFile`. Throws if it is truncated, and then writes no file. */
async function writeBufferedResult(resultJson: string, format: OutputFormat, outputFile?: OutputFile): Promise<void> {
  const result: SqlQueryResult = JSON.parse(resultJson);
  const output =
    format === "json"
      ? `${resultJson}\n`
      : format === "csv"
        ? formatCsv(result.columns, result.rows)
        : formatResultTable(result);
  if (!outputFile) process.stdout.write(escapeForTerminal(output));
  if (result.truncated)
    throw new CallError(
      "resultTruncated",
      `The result is too large. Only the first ${formatTruncatedRowCount(result)} rows fit. Use --output with the format csv, json or xlsx.`,
    );
  await (await outputFile?.openWriter())?.write(Buffer.from(output));
}

function formatResultTable({ columns, rows, sources }: SqlQueryResult): string {
  const isNumericByIndex = columns.map(isNumericColumn);
  const lines = formatTable(
    columns.map(({ name }) => name),
    rows.map((row) => row.map((value) => (value === null ? "NULL" : formatCellValue(value)))),
    {
      isRightAligned: (index) => isNumericByIndex[index] === true,
      maxColumnWidth: MAX_COLUMN_WIDTH,
      hasHeaderRule: true,
    },
  );
  const sourceList = sources.map((source) => `${source.table} (${source.rows})`).join(", ");
  const footer = `${rows.length} ${rows.length === 1 ? "row" : "rows"}${sourceList && `, from ${sourceList}`}`;
  return `${lines.join("\n")}\n${footer}\n`;
}
