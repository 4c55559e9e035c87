import { createRequire } from "node:module";
import { escapeRegExp } from "../text/tool-patterns.ts";

type CsvParserModule = typeof import("papaparse");

export interface CsvDocument {
  delimiter: string;
  /** Every record as text cells, including header, title and blank rows. Their lengths may differ. */
  rows: string[][];
}

/** In order of preference. The comma is last, because it is also a decimal separator. */
const DELIMITERS = ["\t", ";", "|", ","];
const MAX_SAMPLE_LENGTH = 16_384;
/** Excel's first line, which names the delimiter. */
const DELIMITER_HINT_PATTERN = /^\ufeff?"?sep=(.)"?[,;\t]*[\r\n]/i;

/**
 * Parses `text` as CSV with `delimiter`, by default one of `DELIMITERS`, and any line ends. Throws if a quoted cell
 * is never closed. The parser is loaded on first use.
 */
export function readCsv(text: string, delimiter: string = detectDelimiter(text)): CsvDocument {
  const { parse } = createRequire(import.meta.url)("papaparse") as CsvParserModule;
  // The parser takes one line end. With LF, a CR stays in the last cell of a record unless that cell is quoted.
  const content = text.replace(/^\ufeff/, "").replace(/\r(?!\n)/g, "\n");
  const parseRecords = (input: string) => parse<string[]>(input, { delimiter, newline: "\n", fastMode: false });
  let result = delimiter !== "\t" && content.includes(`${delimiter} "`) ? undefined : parseRecords(content);
  if (!result || result.errors.length > 0) result = parseRecords(normalizeQuotes(content, delimiter));
  if (result.errors.length > 0) throw new Error("The CSV document has a quoted cell that is never closed.");
  const rows = result.data;
  if (content.endsWith("\n")) rows.pop();
  for (const cells of rows) if (cells.at(-1)?.endsWith("\r")) cells.push((cells.pop() as string).slice(0, -1));
  return { delimiter, rows };
}

/**
 * Rewrites the cells of `text` that have spaces around their quotes, or text after them as in `"Acme" Ltd`, as RFC 4180
 * requires. The parser would otherwise extend such a cell over the following records.
 */
function normalizeQuotes(text: string, delimiter: string): string {
  const boundary = `${escapeRegExp(delimiter)}\\r\\n`;
  const pattern = new RegExp(`(?<![^${boundary}]) *("[^"]*(?:""[^"]*)*")(?!")([^${boundary}]*)`, "g");
  return text.replace(pattern, (_, quotedText: string, suffix: string) =>
    suffix.trim() === "" ? quotedText : `"${(quotedText + suffix).replaceAll('"', '""')}"`,
  );
}

/** Returns the delimiter that the most lines at the start of `text` have equally often outside quotes, or else a comma. */
function detectDelimiter(text: string): string {
  const hint = DELIMITER_HINT_PATTERN.exec(text)?.[1];
  if (hint) return hint;
  const lines = text
    .slice(0, MAX_SAMPLE_LENGTH)
    .replace(/"[^"]*"/g, "")
    .split(/[\r\n]+/);
  const hasOnlyDecimalCommas = (line: string): boolean => !/(?<!\d),|,(?!\d)/.test(line);
  // One column of numbers with decimal commas, below its name.
  if (
    /^[^,;|\t]*\p{L}[^,;|\t]*$/u.test(lines[0] ?? "") &&
    lines.slice(1).every((line) => /^(-?[\d.]+(,\d+)?)?$/.test(line))
  )
    return ";";
  const lineCounts = DELIMITERS.map((delimiter) => {
    const votingLines = lines.filter(
      (line) => delimiter !== "," || !(/[;|\t]/.test(line) && hasOnlyDecimalCommas(line)),
    );
    return countMostFrequent(votingLines.map((line) => line.split(delimiter).length - 1).filter(Boolean));
  });
  const maxLineCount = Math.max(...lineCounts);
  return maxLineCount === 0 ? "," : (DELIMITERS[lineCounts.indexOf(maxLineCount)] as string);
}

/** Returns how often the most frequent of `values` occurs. */
function countMostFrequent(values: number[]): number {
  const countsByValue = new Map<number, number>();
  for (const value of values) countsByValue.set(value, (countsByValue.get(value) ?? 0) + 1);
  return Math.max(0, ...countsByValue.values());
}
