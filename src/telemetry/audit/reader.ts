/** Reads and filters the audit log, including its rotated and overflow files, in chronological order. */
import { createReadStream, existsSync } from "node:fs";
import { SetupError } from "../../core/errors.ts";
import { isObject } from "../../core/json/lossless.ts";
import { readLines } from "../../core/text/lines.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { createToolNameMatcher } from "../../core/text/tool-patterns.ts";
import { truncateText } from "../../core/text/words.ts";
import { MIB } from "../../core/units.ts";
import { AUDIT_FORMAT_VERSION, type AuditEntry } from "./entry.ts";
import { listRotatedFiles } from "./rotating-file.ts";
import { getOverflowPath } from "./writer.ts";

export interface AuditFilter {
  caller?: string;
  organization?: string;
  agent?: string;
  tool?: string;
  outcome?: string;
  since?: string;
  until?: string;
}

export interface ParsedAuditLine {
  entry: AuditEntry;
  /** The line as stored, which preserves every digit of its arguments. */
  rawText: string;
}

const OUTCOMES = [
  "ok",
  "denied",
  "signIn",
  "limit",
  "argument",
  "unknownTool",
  "api",
  "failed",
  "cancelled",
  "internal",
];
const MAX_LINE_BYTES = 256 * MIB;
const MS_BY_UNIT: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** Returns a predicate for the entries that match `filter`. Throws a `SetupError` if `filter` is invalid. */
export function createAuditMatcher(filter: AuditFilter): (entry: AuditEntry) => boolean {
  const { outcome, tool } = filter;
  if (outcome !== undefined && !OUTCOMES.includes(outcome)) {
    throw new SetupError(
      "invalidUsage",
      `--outcome is "${truncateText(outcome, 100)}", but must be one of: ${OUTCOMES.join(", ")}.${formatSuggestion(outcome, OUTCOMES)}`,
    );
  }
  // ISO timestamps are compared as strings. "" sorts before all of them, and "~" after.
  const since = filter.since === undefined ? "" : parseTimeOption(filter.since, "--since");
  const until = filter.until === undefined ? "~" : parseTimeOption(filter.until, "--until");
  const matchesToolName = tool === undefined ? undefined : createToolNameMatcher([tool]);
  const exactMatchKeys = (["caller", "organization", "agent", "outcome"] as const).filter(
    (key) => filter[key] !== undefined,
  );
  return (entry) =>
    entry.time >= since &&
    entry.time < until &&
    exactMatchKeys.every((key) => entry[key] === filter[key]) &&
    (!matchesToolName || (entry.tool !== undefined && matchesToolName(entry.tool)));
}

/** Converts `text`, an ISO time or an age such as `12h`, to an ISO timestamp in UTC. `flag` names it in the error. */
function parseTimeOption(text: string, flag: string): string {
  const [, count, unit = ""] = /^(\d{1,6})([smhdw])$/.exec(text) ?? [];
  const timeMs = count === undefined ? parseIsoTime(text) : Date.now() - Number(count) * (MS_BY_UNIT[unit] as number);
  if (Number.isNaN(timeMs)) {
    const message = `${flag} is "${truncateText(text, 100)}", but must be an ISO time such as 2026-01-31T09:00Z, or an age such as 12h.`;
    throw new SetupError("invalidUsage", message);
  }
  return new Date(timeMs).toISOString();
}

/** Parses an ISO date or time to epoch milliseconds, or NaN. Without an offset it is UTC, like the audit log. */
function parseIsoTime(text: string): number {
  // `Date.parse` would interpret a time without an offset as local time.
  if (/^\d{4}-\d\d-\d\dT[\d:.]+$/.test(text)) return Date.parse(`${text}Z`);
  return /^\d{4}-\d\d-\d\d(T|$)/.test(text) ? Date.parse(text) : Number.NaN;
}

/**
 * Yields the lines of the audit log at `path`, merged by time with those of its overflow log. Calls `onCorruptLine`
 * for each line that cannot be parsed.
 */
export async function* readAuditLog(path: string, onCorruptLine: () => void): AsyncGenerator<ParsedAuditLine> {
  const overflowLines = readRotatedLog(getOverflowPath(path), onCorruptLine);
  let nextOverflow = await overflowLines.next();
  for await (const line of readRotatedLog(path, onCorruptLine)) {
    while (!nextOverflow.done && nextOverflow.value.entry.time < line.entry.time) {
      yield nextOverflow.value;
      nextOverflow = await overflowLines.next();
    }
    yield line;
  }
  if (nextOverflow.done) return;
  yield nextOverflow.value;
  yield* overflowLines;
}

async function* readRotatedLog(path: string, onCorruptLine: () => void): AsyncGenerator<ParsedAuditLine> {
  for (const file of [...listRotatedFiles(path), path]) {
    if (!existsSync(file)) continue;
    // `node:readline` is not used, because newer Node versions also split at U+2028, which JSON does not escape.
    for await (const bytes of readLines(createReadStream(file), MAX_LINE_BYTES)) {
      const rawText = bytes?.toString().trimEnd();
      if (rawText === "") continue;
      const entry = rawText && parseAuditEntry(rawText, file);
      if (entry) yield { entry, rawText };
      else onCorruptLine();
    }
  }
}

/** Parses one line of `file`. Returns `undefined` if it is corrupt, and throws if it has another format version. */
function parseAuditEntry(text: string, file: string): AuditEntry | undefined {
  let entry: unknown;
  try {
    entry = JSON.parse(text);
  } catch {
    return undefined;
  }
  if (!isObject(entry) || typeof entry.v !== "number") return undefined;
  if (entry.v !== AUDIT_FORMAT_VERSION)
    throw new SetupError(
      "unsupportedStoredFormat",
      `${file} has an entry with format version ${entry.v}, but this version of Vitrine reads only format version ${AUDIT_FORMAT_VERSION}.`,
    );
  const { time, method, outcome, tool = "", requests } = entry;
  const hasRequiredFields =
    [time, method, outcome, tool].every((field) => typeof field === "string") && Array.isArray(requests);
  return hasRequiredFields ? (entry as unknown as AuditEntry) : undefined;
}
