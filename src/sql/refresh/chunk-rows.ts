/** Navigates the rows of a chunk without parsing them, so that they keep every digit. */
import { setImmediate } from "node:timers/promises";
import { JsonText, type Span } from "../../core/json/json-text.ts";
import { decompressBytes } from "../../storage/blobs/caller-blobs.ts";
import { getChunkBytes } from "../chunks.ts";
import type { RowChunk } from "../worker-protocol.ts";

export interface ChunkRows {
  bytes: Buffer;
  json: JsonText;
  spans: Span[];
}

const COMMA_BUFFER = Buffer.from(",");

/** Returns a view of `bytes`, which must be valid, minified JSON whose secrets are masked already. */
export function createJsonView(bytes: Buffer): JsonText {
  return new JsonText(bytes, { endByStart: new Map(), elementsByStart: new Map(), secretSpans: [] }, 0);
}

/** Returns the uncompressed JSON of `chunk`. It yields to the event loop, because this runs in the server process. */
export function readChunkBytes(chunk: RowChunk): Promise<Buffer> {
  return chunk.isCompressed ? decompressBytes(chunk.bytes) : setImmediate(getChunkBytes(chunk));
}

/** Locates the elements of the JSON array in `bytes`. */
export function locateRows(bytes: Buffer): ChunkRows {
  const json = createJsonView(bytes);
  return { bytes, json, spans: json.getElements(json.root) };
}

/** Returns up to `rowCount` rows of `chunks`, from the row at `startIndex` on. */
export async function sliceChunkRows(chunks: RowChunk[], startIndex: number, rowCount: number): Promise<Buffer[]> {
  const rows: Buffer[] = [];
  let skipCount = startIndex;
  for (const chunk of chunks) {
    if (rows.length === rowCount) break;
    const { bytes, spans } = locateRows(await readChunkBytes(chunk));
    for (const { start, end } of spans.slice(skipCount, skipCount + rowCount - rows.length))
      rows.push(bytes.subarray(start, end));
    skipCount = Math.max(0, skipCount - spans.length);
  }
  return rows;
}

/** Builds a JSON array from `parts`, each of which is one row or several with commas between them. */
export function joinRows(parts: Buffer[]): Buffer {
  const separatedParts = parts.flatMap((part, index) => (index === 0 ? [part] : [COMMA_BUFFER, part]));
  return Buffer.concat([Buffer.from("["), ...separatedParts, Buffer.from("]")]);
}
