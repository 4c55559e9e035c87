/** Encodes every row of a result for an export. The worker has no file access, so it sends the bytes to the server. */
import type { DuckDBResult } from "@duckdb/node-api";
import { CallError } from "../../core/errors.ts";
import type { ExportBatch, ExportFormat, RowSink } from "../../core/export.ts";
import { createCsvEncoder } from "../../core/formats/csv.ts";
import type { RowEncoder } from "../../core/formats/row-encoder.ts";
import { createSheetEncoder } from "../../core/formats/xlsx/result-sheet.ts";
import { createSheetDeflater } from "../../core/formats/xlsx/sheet-deflater.ts";
import { describeApproximateColumns, type SqlResultColumn } from "../../core/sql-result.ts";
import type { SqlQueryOutput } from "../worker-protocol.ts";
import { WorkerQueryError } from "./errors.ts";
import { readResultColumns, toJsonValue } from "./read-result.ts";

const BATCH_CHARS = 256 * 1024;
/** The header is encoded once this many rows are known, because column widths depend on them. */
const SAMPLE_ROW_COUNT = 200;

const ENCODER_FACTORIES: Record<ExportFormat, (columns: SqlResultColumn[]) => RowEncoder> = {
  csv: createCsvEncoder,
  json: createJsonEncoder,
  xlsx: createSheetEncoder,
};

/**
 * Sends the rows of `result` to `sink`, and returns an output without columns and rows. It encodes one batch while the
 * previous two are compressed and written, and no more, so its memory does not depend on the number of rows.
 */
export async function writeQueryResult(
  result: DuckDBResult,
  sink: RowSink,
): Promise<Pick<SqlQueryOutput, "columns" | "jsonRows" | "isTruncated" | "rowCount" | "warnings">> {
  const columns = readResultColumns(result);
  const deflateSheet = sink.format === "xlsx" ? createSheetDeflater() : undefined;
  let pendingDeflate: Promise<ExportBatch> | undefined;
  let pendingWrite: Promise<void> | undefined;
  let text = "";
  let rowCount = 0;

  async function sendBatch(batch: ExportBatch): Promise<void> {
    await pendingWrite;
    pendingWrite = sink.writeBatch(batch, pendingWrite === undefined);
  }

  /** Sends `text` as a batch. For a workbook, it starts to compress `text`, and sends the previous batch. */
  async function flushText(): Promise<void> {
    const bytes = Buffer.from(text);
    text = "";
    if (!deflateSheet) return sendBatch({ bytes });
    const previousBatch = await pendingDeflate;
    pendingDeflate = deflateSheet(bytes);
    if (previousBatch) await sendBatch(previousBatch);
  }

  try {
    const encoder = ENCODER_FACTORIES[sink.format](columns);
    let hasHeader = false;
    for await (const rows of readRowGroups(result)) {
      if (!hasHeader) text = encoder.encodeHeader(rows);
      hasHeader = true;
      rowCount += rows.length;
      for (const row of rows) {
        text += encoder.encodeRow(row);
        if (text.length >= BATCH_CHARS) await flushText();
      }
    }
    text += encoder.encodeFooter?.() ?? "";
    await flushText();
    if (pendingDeflate) await sendBatch(await pendingDeflate);
    // In JSON, each floating-point column is marked already.
    const approximateNotes = sink.format === "json" ? [] : describeApproximateColumns(columns);
    const warnings = [...approximateNotes, ...(encoder.getNotes?.() ?? [])];
    return { columns: [], jsonRows: [], isTruncated: false, rowCount, warnings };
  } catch (error) {
    throw error instanceof CallError ? new WorkerQueryError(error.code, error.message) : error;
  } finally {
    await pendingWrite;
  }
}

/** Yields the rows of `result` in groups of `SAMPLE_ROW_COUNT`. The last group is shorter, and may be empty. */
async function* readRowGroups(result: DuckDBResult): AsyncGenerator<unknown[][]> {
  let rows: unknown[][] = [];
  for await (const chunk of result) {
    const vectors = Array.from({ length: chunk.columnCount }, (_, index) => chunk.getColumnVector(index));
    for (let index = 0, { rowCount } = chunk; index < rowCount; index++) {
      if (rows.push(vectors.map((vector) => toJsonValue(vector.getItem(index)))) < SAMPLE_ROW_COUNT) continue;
      yield rows;
      rows = [];
    }
    // Frees the values now. The garbage collector does not see their native memory.
    chunk.reset();
  }
  yield rows;
}

/** Encodes the start of a `SqlQueryResult`, up to the end of `rows`. The server appends the other fields. */
function createJsonEncoder(columns: SqlResultColumn[]): RowEncoder {
  let rowCount = 0;
  return {
    encodeHeader: () => `{"columns":${JSON.stringify(columns)},"rows":[`,
    encodeRow: (row) => (rowCount++ > 0 ? "," : "") + JSON.stringify(row),
    encodeFooter: () => "]",
  };
}
