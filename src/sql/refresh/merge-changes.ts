/** Applies changed rows to the chunks of a table. A chunk without a change is kept as it is. */
import type { Span } from "../../core/json/json-text.ts";
import { MIB } from "../../core/units.ts";
import { compressBytes } from "../../storage/blobs/caller-blobs.ts";
import type { RowChunk } from "../worker-protocol.ts";
import { joinRows } from "./chunk-rows.ts";
import type { KeyedRow, RowIndex } from "./row-index.ts";

/** The rows that the API reports as changed, by key. */
export type RowChanges = Map<number, KeyedRow & { isDeleted: boolean }>;

/** Beyond this size, rewritten chunks are compressed. */
const MAX_UNCOMPRESSED_BYTES = 64 * MIB;
const MAX_ROWS_PER_NEW_CHUNK = 1000;

/** Returns the number of rows that the table of `index` has with `changes`. */
export function countMergedRows(index: RowIndex, changes: RowChanges): number {
  let rowCount = index.table.rowCount;
  for (const { key, isDeleted } of changes.values())
    rowCount += Number(!isDeleted) - Number(index.findRowIndex(key) !== undefined);
  return rowCount;
}

/**
 * Returns the chunks of the table of `index` with `changes` applied, or `undefined` if none differs from its stored row.
 * New rows are appended, or prepended if `isNewestFirst`.
 */
export async function mergeChanges(
  index: RowIndex,
  changes: RowChanges,
  isNewestFirst: boolean,
): Promise<RowChunk[] | undefined> {
  const { chunks } = index.table;
  const newRows: Buffer[] = [];
  const editsByChunk: { rowIndex: number; bytes?: Buffer }[][] = chunks.map(() => []);
  for (const { key, bytes, isDeleted } of changes.values()) {
    const rowIndex = index.findRowIndex(key);
    if (rowIndex === undefined) {
      if (!isDeleted) newRows.push(bytes);
    } else editsByChunk[index.getChunkIndex(rowIndex)]?.push({ rowIndex, bytes: isDeleted ? undefined : bytes });
  }

  let rewrittenBytes = 0;
  async function createChunk(parts: Buffer[]): Promise<RowChunk> {
    const bytes = joinRows(parts);
    rewrittenBytes += bytes.length;
    const isCompressed = rewrittenBytes > MAX_UNCOMPRESSED_BYTES;
    return { ...chunks[0], bytes: isCompressed ? await compressBytes(bytes) : bytes, isCompressed };
  }

  const mergedChunks: RowChunk[] = [];
  let hasChanged = newRows.length > 0;
  for (const [chunkIndex, chunk] of chunks.entries()) {
    const edits = (editsByChunk[chunkIndex] ?? []).sort((left, right) => left.rowIndex - right.rowIndex);
    const parts = edits.length > 0 ? await applyEdits(index, chunkIndex, edits) : undefined;
    hasChanged ||= parts !== undefined;
    if (parts?.length !== 0) mergedChunks.push(parts ? await createChunk(parts) : chunk);
  }
  const newChunks: RowChunk[] = [];
  for (let start = 0; start < newRows.length; start += MAX_ROWS_PER_NEW_CHUNK)
    newChunks.push(await createChunk(newRows.slice(start, start + MAX_ROWS_PER_NEW_CHUNK)));
  if (!hasChanged) return undefined;
  return isNewestFirst ? [...newChunks, ...mergedChunks] : [...mergedChunks, ...newChunks];
}

/** Returns the rows of a chunk with the sorted `edits`, or `undefined` if they change nothing. No `bytes` deletes a row. */
async function applyEdits(
  index: RowIndex,
  chunkIndex: number,
  edits: { rowIndex: number; bytes?: Buffer }[],
): Promise<Buffer[] | undefined> {
  const { bytes: chunkBytes, spans } = await index.openChunk(index.table.chunks[chunkIndex] as RowChunk);
  const parts: Buffer[] = [];
  let offset = "[".length;
  for (const { rowIndex, bytes } of edits) {
    const { start, end } = spans[rowIndex - (index.chunkStartIndexes[chunkIndex] as number)] as Span;
    if (bytes?.equals(chunkBytes.subarray(start, end))) continue;
    if (start > offset) parts.push(chunkBytes.subarray(offset, start - ",".length));
    if (bytes) parts.push(bytes);
    offset = end + ",".length;
  }
  if (offset === "[".length) return undefined;
  if (offset < chunkBytes.length) parts.push(chunkBytes.subarray(offset, -"]".length));
  return parts;
}
