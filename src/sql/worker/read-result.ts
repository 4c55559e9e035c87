import type { DuckDBResult, DuckDBValue } from "@duckdb/node-api";
import type { SqlResultColumn } from "../../core/sql-result.ts";
import type { SqlQueryOutput } from "../worker-protocol.ts";
import { duckdb } from "./duckdb.ts";
import { WorkerQueryError } from "./errors.ts";

const { DuckDBArrayValue, DuckDBDateValue, DuckDBListValue, DuckDBMapValue, DuckDBStructValue } = duckdb;

/** A floating-point type, alone or inside a list, struct or map type. */
const FLOATING_POINT_TYPE_PATTERN = /(^|[ (])(DOUBLE|FLOAT)\b/;

/** The rows of a truncated result are counted until one of these limits is exceeded. */
const MAX_COUNTED_ROWS = 10_000_000;
const MAX_COUNTING_MS = 2000;

/**
 * Serializes the rows of `result` until they and the column list would exceed `maxChars`, and counts the remaining rows.
 * `result` is streamed, so those are never in memory together.
 */
export async function readQueryResult(
  result: DuckDBResult,
  maxChars: number,
): Promise<Pick<SqlQueryOutput, "columns" | "jsonRows" | "isTruncated" | "rowCount" | "isRowCountLowerBound">> {
  const columns = readResultColumns(result);
  const jsonRows: string[] = [];
  let remainingChars = maxChars - JSON.stringify(columns).length;
  if (remainingChars < 0)
    throw new WorkerQueryError(
      "resultTooLarge",
      `The names and types of the result's ${columns.length} columns exceed limits.resultChars. Select fewer columns.`,
    );
  let rowCount = 0;
  for await (const chunk of result) {
    rowCount += chunk.rowCount;
    for (let index = 0; index < chunk.rowCount; index++) {
      const jsonRow = JSON.stringify(chunk.getRowValues(index).map(toJsonValue));
      remainingChars -= jsonRow.length + ",".length;
      if (remainingChars < 0)
        return { columns, jsonRows, isTruncated: true, ...(await countRemainingRows(result, rowCount)) };
      jsonRows.push(jsonRow);
    }
  }
  return { columns, jsonRows, isTruncated: false, rowCount };
}

export function readResultColumns(result: DuckDBResult): SqlResultColumn[] {
  return result.columnNames().map((name, index) => {
    const type = result.columnType(index).alias ?? result.columnType(index).toString();
    return FLOATING_POINT_TYPE_PATTERN.test(type) ? { name, type, approximate: true } : { name, type };
  });
}

/** Adds the unread rows of `result` to `readRowCount`. The count is a lower bound if it stops at a limit. */
async function countRemainingRows(
  result: DuckDBResult,
  readRowCount: number,
): Promise<Pick<SqlQueryOutput, "rowCount" | "isRowCountLowerBound">> {
  const deadline = performance.now() + MAX_COUNTING_MS;
  let rowCount = readRowCount;
  for await (const chunk of result) {
    rowCount += chunk.rowCount;
    // Frees the values now. The garbage collector does not see their native memory.
    chunk.reset();
    if (rowCount > MAX_COUNTED_ROWS || performance.now() > deadline) return { rowCount, isRowCountLowerBound: true };
  }
  return { rowCount };
}

/** Converts `value` to JSON data. Decimals, unsafe integers and non-finite numbers become strings, so no digit is lost. */
export function toJsonValue(value: DuckDBValue): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (value === null || typeof value !== "object") return value;
  // The client library formats an infinite date as a day in the year 5,881,580.
  if (value instanceof DuckDBDateValue && Math.abs(value.days) === DuckDBDateValue.PosInf.days)
    return value.days > 0 ? "infinity" : "-infinity";
  if (value instanceof DuckDBListValue || value instanceof DuckDBArrayValue) return value.items.map(toJsonValue);
  if (value instanceof DuckDBStructValue)
    return Object.fromEntries(Object.entries(value.entries).map(([name, member]) => [name, toJsonValue(member)]));
  if (value instanceof DuckDBMapValue)
    return Object.fromEntries(value.entries.map((entry) => [String(entry.key), toJsonValue(entry.value)]));
  return String(value);
}
