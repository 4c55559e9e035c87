/** The stored format of a table. A change to it needs a new `BLOB_FORMAT_VERSION`. */
import { type JsonObject, parseLosslessJson, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { compressBytes } from "../../storage/blobs/caller-blobs.ts";
import type { RowChunk } from "../worker-protocol.ts";
import type { StoredTable, TableRecord } from "./stored-table.ts";

export type TableChunks = Pick<StoredTable, "chunks" | "originalChunks">;

/** One entry of a source's catalog. */
export interface CatalogEntry extends TableRecord {
  /** The key of the blob that has the rows. */
  rowsKey: string;
  sizeBytes: number;
}

/** The blob that lists one caller's stored tables of one source. */
export interface TableCatalogBlob {
  tableName: string;
  fingerprint: string;
  /** Lossless JSON of the `CatalogEntry` array, because an argument can be a long number. */
  entriesJson: string;
}

interface RowsHeader {
  /** The attributes and the length of each distinct chunk, in the order in which their bytes follow. */
  descriptions: (Omit<RowChunk, "bytes"> & { length: number })[];
  /** Indexes into `descriptions`. */
  chunks: number[];
  originalChunks?: number[];
}

const HEADER_LENGTH_BYTES = 4;
/** A smaller chunk does not shrink. */
const MIN_COMPRESSED_CHUNK_BYTES = 256;

export function encodeCatalogEntries(entries: CatalogEntry[]): string {
  return stringifyLosslessJson(entries.map((entry) => ({ ...entry, fetchedAt: entry.fetchedAt.getTime() })));
}

export function decodeCatalogEntries(entriesJson: string): CatalogEntry[] {
  const entries = parseLosslessJson(Buffer.from(entriesJson)) as JsonObject[];
  return entries.map((entry) => ({ ...entry, fetchedAt: new Date(entry.fetchedAt as number) }) as CatalogEntry);
}

/**
 * Returns the length of a JSON header, the header, and the bytes of each chunk. The chunks are compressed one by one in
 * the thread pool, in the form that a worker reads, so that `decodeRows` has nothing to decompress.
 */
export async function encodeRows({ chunks, originalChunks }: TableChunks): Promise<Buffer> {
  const indexesByChunk = new Map<RowChunk, number>();
  const descriptions: RowsHeader["descriptions"] = [];
  const parts: Uint8Array[] = [];
  for (const chunk of new Set([...chunks, ...(originalChunks ?? [])])) {
    const { bytes, ...attributes } = chunk;
    const shouldCompress = !chunk.isCompressed && bytes.length >= MIN_COMPRESSED_CHUNK_BYTES;
    const part = shouldCompress ? await compressBytes(bytes) : bytes;
    indexesByChunk.set(chunk, parts.push(part) - 1);
    descriptions.push({ ...attributes, isCompressed: chunk.isCompressed || shouldCompress, length: part.length });
  }
  const getIndex = (chunk: RowChunk): number => indexesByChunk.get(chunk) as number;
  const header: RowsHeader = {
    descriptions,
    chunks: chunks.map(getIndex),
    originalChunks: originalChunks?.map(getIndex),
  };
  const headerBytes = Buffer.from(JSON.stringify(header));
  const lengthBytes = Buffer.alloc(HEADER_LENGTH_BYTES);
  lengthBytes.writeUInt32BE(headerBytes.length);
  return Buffer.concat([lengthBytes, headerBytes, ...parts]);
}

export function decodeRows(blob: Buffer): TableChunks {
  let offset = HEADER_LENGTH_BYTES + blob.readUInt32BE();
  const header: RowsHeader = JSON.parse(blob.toString("utf8", HEADER_LENGTH_BYTES, offset));
  const distinctChunks = header.descriptions.map(({ length, ...attributes }): RowChunk => {
    offset += length;
    return { ...attributes, bytes: blob.subarray(offset - length, offset) };
  });
  const getChunk = (index: number): RowChunk => distinctChunks[index] as RowChunk;
  return { chunks: header.chunks.map(getChunk), originalChunks: header.originalChunks?.map(getChunk) };
}
