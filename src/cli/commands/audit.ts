import { once } from "node:events";
import { open } from "node:fs/promises";
import { getErrorMessage, SetupError } from "../../core/errors.ts";
import { escapeControlCharacters, truncateText } from "../../core/text/words.ts";
import { loadSettings } from "../../settings/load.ts";
import type { AuditEntry } from "../../telemetry/audit/entry.ts";
import {
  type AuditFilter,
  createAuditMatcher,
  type ParsedAuditLine,
  readAuditLog,
} from "../../telemetry/audit/reader.ts";
import { type AuditSummary, type AuditSummaryGroup, summarizeAuditLog } from "../../telemetry/audit/summary.ts";
import { formatTable } from "../format.ts";

interface AuditCommandFlags extends AuditFilter {
  config?: string;
  file?: string;
  summary?: boolean;
  json?: boolean;
}

const MAX_SUMMARY_GROUPS = 25;
const MAX_GROUP_NAME_LENGTH = 60;
const MAX_ARGUMENTS_LENGTH = 120;
/** Captures the JSON text of `arguments` in a log line. It follows `ms`, and only `argumentsCut` may come after it. */
const RAW_ARGUMENTS_PATTERN = /"ms":[\d.]+,"arguments":(.*?)(,"argumentsCut":true)?}$/s;

export async function runAuditCommand(flags: AuditCommandFlags): Promise<void> {
  const matchesFilter = createAuditMatcher(flags);
  const path = flags.file ?? (await loadSettings({ config: flags.config })).audit.path;
  await assertAuditLogReadable(path);
  let malformedCount = 0;
  async function* readMatchingLines(): AsyncGenerator<ParsedAuditLine> {
    for await (const line of readAuditLog(path, () => malformedCount++)) if (matchesFilter(line.entry)) yield line;
  }
  if (flags.summary) {
    const summary = await summarizeAuditLog(readMatchingLines());
    console.log(flags.json ? JSON.stringify(summary) : formatSummary(summary));
  } else {
    for await (const { entry, rawText } of readMatchingLines()) {
      if (!process.stdout.write(`${flags.json ? rawText : formatEntryLine(entry, rawText)}\n`))
        await once(process.stdout, "drain");
    }
  }
  if (malformedCount > 0)
    console.error(`vitrine: ${malformedCount} malformed ${malformedCount === 1 ? "line was" : "lines were"} skipped.`);
}

async function assertAuditLogReadable(path: string): Promise<void> {
  try {
    const file = await open(path);
    const stats = await file.stat().finally(() => file.close());
    if (!stats.isFile()) throw new Error(`${path} is not a file`);
  } catch (error) {
    throw new SetupError(
      "unreadableFile",
      `Cannot read the audit log: ${getErrorMessage(error)}. Set its path with --file or --config.`,
      { cause: error },
    );
  }
}

function formatEntryLine(entry: AuditEntry, rawText: string): string {
  const callerParts = [
    entry.caller ?? "-",
    entry.organization && `at ${entry.organization}`,
    entry.agent && `as ${entry.agent}`,
  ];
  const resultSize = entry.rows === undefined ? entry.bytes !== undefined && `${entry.bytes} B` : `${entry.rows} rows`;
  // Read the arguments from `rawText`, because parsing them would round a large integer id.
  const args = RAW_ARGUMENTS_PATTERN.exec(rawText)?.[1];
  const columns = [
    entry.time,
    entry.outcome.padEnd(8),
    callerParts.filter(Boolean).join(" "),
    entry.tool ?? entry.method,
    args !== "{}" && args && truncateText(args, MAX_ARGUMENTS_LENGTH),
    resultSize,
    `${entry.ms} ms`,
  ];
  return escapeControlCharacters(columns.filter(Boolean).join("  "));
}

function formatSummary({ calls, from, to, callers, tools, outcomes }: AuditSummary): string {
  if (calls === 0) return "No line matches.";
  const tables = [
    formatSummaryTable("Caller", callers),
    formatSummaryTable("Tool", tools),
    formatSummaryTable("Outcome", outcomes),
  ];
  return [`${calls} ${calls === 1 ? "line" : "lines"} from ${from} to ${to}`, ...tables].join("\n\n");
}

function formatSummaryTable(heading: string, groups: AuditSummaryGroup[]): string {
  const tableRows = groups
    .slice(0, MAX_SUMMARY_GROUPS)
    .map(({ name, calls, requests, rows, bytes }) =>
      [truncateText(name, MAX_GROUP_NAME_LENGTH), calls, requests, rows, bytes].map(String),
    );
  const header = [heading, "Calls", "API requests", "Rows", "Bytes"];
  const lines = formatTable(header, tableRows, { isRightAligned: (index) => index > 0 });
  const omittedCount = groups.length - tableRows.length;
  if (omittedCount > 0) lines.push(`and ${omittedCount} more, which --json lists`);
  return lines.join("\n");
}
