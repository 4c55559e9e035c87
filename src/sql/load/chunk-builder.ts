import type { CallContext } from "../../core/tool.ts";
import { MIB } from "../../core/units.ts";
import type { ListPage } from "../../proxy/pagination/paginator.ts";
import { compressBytes } from "../../storage/blobs/caller-blobs.ts";
import type { RowChunk } from "../worker-protocol.ts";

/** The bytes that a query may still keep uncompressed. All of its lists share one. */
export interface UncompressedBudget {
  remainingBytes: number;
}

const TARGET_CHUNK_BYTES = MIB / 2;
/** Once a query's rows exceed this fraction of `limits.inFlightMb`, further chunks are compressed in the thread pool. */
const MAX_UNCOMPRESSED_MEMORY_RATIO = 1 / 4;
/** A chunk of up to this size is never compressed. */
const SMALL_CHUNK_BYTES = 4096;
const OPEN_BRACKET_BUFFER = Buffer.from("[");
const COMMA_BUFFER = Buffer.from(",");
const CLOSE_BRACKET_BUFFER = Buffer.from("]");

export function createUncompressedBudget(inFlightMb: number): UncompressedBudget {
  return { remainingBytes: inFlightMb * MIB * MAX_UNCOMPRESSED_MEMORY_RATIO };
}

/** Collects the rows of one list into chunks, each a JSON array whose size is reserved in `memory`. */
export class ChunkBuilder {
  readonly chunks: RowChunk[] = [];
  #pendingBuffers: Buffer[] = [];
  #pendingBytes = 0;

  constructor(
    readonly memory: CallContext["memory"],
    readonly budget: UncompressedBudget,
  ) {}

  get isChunkFull(): boolean {
    return this.#pendingBytes >= TARGET_CHUNK_BYTES;
  }

  /** Appends `buffers`, each the JSON of one row or of several with commas between them. */
  appendRows(buffers: Buffer[]): void {
    for (const buffer of buffers) {
      this.#pendingBuffers.push(this.#pendingBuffers.length === 0 ? OPEN_BRACKET_BUFFER : COMMA_BUFFER, buffer);
      this.#pendingBytes += buffer.length;
    }
  }

  /** Moves the appended rows, if there are any, to a new chunk. It is compressed if `budget` is used up. */
  async closeChunk(): Promise<void> {
    if (this.#pendingBuffers.length === 0) return;
    const jsonBytes = Buffer.concat([...this.#pendingBuffers, CLOSE_BRACKET_BUFFER]);
    this.#pendingBuffers = [];
    this.#pendingBytes = 0;
    this.budget.remainingBytes -= jsonBytes.length;
    const isCompressed = this.budget.remainingBytes < 0 && jsonBytes.length > SMALL_CHUNK_BYTES;
    const bytes = isCompressed ? await compressBytes(jsonBytes) : jsonBytes;
    this.memory.reserve(bytes.length);
    this.chunks.push({ bytes, isCompressed });
  }
}

/** Returns the JSON of a page's rows with secret fields masked, as a single buffer unless the paginator dropped rows. */
export function getPageRowBuffers({ envelope, rows }: ListPage): Buffer[] {
  const [firstRow, lastRow] = [rows[0], rows.at(-1)];
  if (firstRow && lastRow && rows.length === envelope.rows.length)
    return [envelope.json.getMaskedBytes({ start: firstRow.start, end: lastRow.end })];
  return rows.map((row) => envelope.json.getMaskedBytes(row));
}
