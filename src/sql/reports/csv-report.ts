/** Reads a CSV response as a table. Its pages are presented to the paginator as JSON, so that it checks them as a list. */
import { createBadResponseError } from "../../core/errors.ts";
import { readCsv } from "../../core/formats/csv-reader.ts";
import type { JsonText } from "../../core/json/json-text.ts";
import { type JsonObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { scanJson } from "../../core/json/scanner.ts";
import type { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import type { DocumentResponseBody } from "../../proxy/response/body.ts";
import { isCsvBody } from "../../proxy/response/text-masking.ts";
import { buildCsvTable } from "../cells/csv-table.ts";
import { getChunkBytes, parseChunkRows } from "../chunks.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { RowChunk } from "../worker-protocol.ts";
import { splitTotalRecords } from "./record-lines.ts";
import { findLabelKind } from "./total-lines.ts";

/** One record of a page. `id` lets the paginator detect a repeated or shifted row. */
export interface CsvRecord {
  id?: string;
  cells: string[];
}

const COMPUTED_LABEL_HINT_PATTERN = /"(gross|net|operating|profit|ebit)/i;

export class CsvReportReader {
  readonly #delimiter: string;
  /** The first record of the first page. Later pages may repeat it. */
  readonly #firstCells: string[];

  constructor(firstBody: DocumentResponseBody) {
    const { delimiter, rows } = parseCsvBody(firstBody);
    this.#delimiter = delimiter;
    this.#firstCells = rows[0] ?? [];
  }

  /** Returns the records of `body` without the header, as a JSON array of `CsvRecord`. They are not masked. */
  convertPage(body: DocumentResponseBody): JsonText | undefined {
    if (body.bytes.length > 0 && !isCsvBody(body)) return undefined;
    const { rows } = parseCsvBody(body, this.#delimiter);
    const hasHeader = JSON.stringify(rows[0]) === JSON.stringify(this.#firstCells);
    const idIndex = this.#firstCells.findIndex((name) => /^id$/i.test(name));
    const records = rows
      .slice(hasHeader ? 1 : 0)
      .filter((cells) => cells.some(Boolean))
      .map((cells): CsvRecord => ({ id: cells[idIndex], cells }));
    return scanJson(Buffer.from(JSON.stringify(records)));
  }

  /** Returns the table of `records`, the records of all pages, with secret cells masked and total rows omitted. */
  buildRows(records: CsvRecord[], source: SqlTableSource, secretMatcher: SecretFieldMatcher): CsvRows {
    const formatRecord = (cells: string[]): string =>
      cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(this.#delimiter);
    const text = `${[this.#firstCells, ...records.map(({ cells }) => cells)].map(formatRecord).join("\n")}\n`;
    return buildCsvRows(text, source, secretMatcher, this.#delimiter);
  }
}

interface CsvRows {
  chunks: RowChunk[];
  rowCount: number;
}

/** Converts the whole CSV document `text`. The first chunk has the columns, which the spec cannot declare. */
export function buildCsvRows(
  text: string,
  { name, endpoint, columnOverrides, csvSettings }: SqlTableSource,
  secretMatcher: SecretFieldMatcher,
  delimiter?: string,
): CsvRows {
  const options = {
    label: `The CSV response of ${name}`,
    settingPath: `namespaces."${endpoint.name}".csv`,
    settings: { ...csvSettings, columns: { ...columnOverrides, ...csvSettings?.columns } },
    secretMatcher,
  };
  const table = buildCsvTable(text, options, delimiter);
  if (!table) return { chunks: [], rowCount: 0 };
  const { chunks, rowCount } = removeComputedLines(table, name);
  const [firstChunk = { bytes: Buffer.from("[]") }, ...otherChunks] = chunks;
  const columns = [...(table.rowSchema.fields ?? [])].map(([columnName, schema]) => ({
    name: columnName,
    schema,
    currency: table.columnSettings[columnName]?.currency,
  }));
  return { chunks: [{ ...firstChunk, columns }, ...otherChunks], rowCount };
}

/** Returns the rows of `table` without lines such as "Gross Profit", which are differences and not sums. */
function removeComputedLines(table: CsvRows, tableName: string): CsvRows {
  if (!table.chunks.some((chunk) => COMPUTED_LABEL_HINT_PATTERN.test(getChunkBytes(chunk).toString()))) return table;
  const records = table.chunks.flatMap((chunk) => parseChunkRows(getChunkBytes(chunk)));
  const hasComputedLabel = (record: JsonObject): boolean =>
    findLabelKind({ labels: Object.values(record).map(String) }) === "computed";
  if (!records.some(hasComputedLabel)) return table;
  const { rows } = splitTotalRecords(records, tableName);
  return { chunks: [{ bytes: Buffer.from(stringifyLosslessJson(rows)) }], rowCount: rows.length };
}

function parseCsvBody({ bytes }: DocumentResponseBody, delimiter?: string): ReturnType<typeof readCsv> {
  try {
    return readCsv(bytes.toString(), delimiter);
  } catch {
    // The parser's message is not used, because it may quote a secret cell.
    throw createBadResponseError("malformedResponse", "it is CSV with a quoted cell that is never closed. Try again.");
  }
}
