import { LRUCache } from "lru-cache";
import type { Span } from "../../core/json/json-text.ts";
import { normalizeName } from "../../core/text/words.ts";
import { MIB } from "../../core/units.ts";
import type { FetchedTableRows } from "../load/snapshot.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { RowChunk } from "../worker-protocol.ts";
import { type ChangeTimeFormat, detectChangeTimeFormat } from "./change-times.ts";
import { type ChunkRows, locateRows, readChunkBytes } from "./chunk-rows.ts";
import { RowScanner, readFieldText, type ScannedRows } from "./row-scanner.ts";

/** One row of a response. */
export interface KeyedRow {
  /** A hash of the row's key. */
  key: number;
  /** The modification time, or `NaN` if the row has none. */
  time: number;
  bytes: Buffer;
}

const MAX_OPEN_CHUNK_BYTES = 64 * MIB;
/** A chunk belongs to one source, and is immutable, so a later refresh need not scan it again. */
const scannedRowsByChunk = new WeakMap<RowChunk, ScannedRows>();

/** The key and the modification time of each row of a table, for the duration of one refresh. */
export class RowIndex {
  /** By row index. */
  readonly keys: Float64Array;
  readonly times: Float64Array;
  /** The index of the first row of each chunk. */
  readonly chunkStartIndexes: number[] = [];
  hasOnlyWholeDays = true;
  #indexedRowCount = 0;
  /** A hash table with linear probing. A slot has a row index plus one, or 0. A `Map` costs several times as much. */
  readonly #slots: Uint32Array;
  readonly #openChunks = new LRUCache<RowChunk, { bytes: Buffer; rows?: ChunkRows }>({
    maxSize: MAX_OPEN_CHUNK_BYTES,
    sizeCalculation: ({ bytes }) => bytes.length,
  });

  private constructor(
    readonly table: FetchedTableRows,
    readonly scanner: RowScanner,
    readonly timeFormat: ChangeTimeFormat,
  ) {
    this.keys = new Float64Array(table.rowCount);
    this.times = new Float64Array(table.rowCount);
    this.#slots = new Uint32Array(2 ** Math.ceil(Math.log2(2 * table.rowCount + 1)));
  }

  /**
   * Indexes `table`. Returns `undefined` unless every row has a unique key and a time in `timeField`. If new rows can
   * lack a time, a request for changes misses them, and a deletion can hide that from the total.
   */
  static async build(
    table: FetchedTableRows,
    source: SqlTableSource,
    timeField: string,
  ): Promise<RowIndex | undefined> {
    const firstRows = table.chunks[0] && locateRows(await readChunkBytes(table.chunks[0]));
    const firstRow = firstRows?.spans[0];
    if (!firstRows || !firstRow) return undefined;
    const timePath = timeField.split(".");
    const fieldNames = firstRows.json.getMembers(firstRow).map(({ name }) => name);
    const timeFormat = detectChangeTimeFormat(readFieldText(firstRows.json, firstRow, timePath) ?? "", timeField);
    const index = new RowIndex(table, new RowScanner(findKeyFields(fieldNames, source), timePath), timeFormat);
    for (const chunk of table.chunks) {
      let rows = scannedRowsByChunk.get(chunk);
      if (!rows) {
        const { bytes } = await index.#readChunk(chunk);
        // A warm-up may have scanned the chunk meanwhile.
        rows = scannedRowsByChunk.get(chunk) ?? index.scanner.scanRows(bytes, "[".length, bytes.length - "]".length);
        scannedRowsByChunk.set(chunk, rows);
      }
      if (!index.#addRows(rows)) return undefined;
    }
    return index.#indexedRowCount === table.rowCount ? index : undefined;
  }

  /** Reads the key and the time of the row in `bytes`. Returns `undefined` if it has no key. */
  parseRow(bytes: Buffer): KeyedRow | undefined {
    const { keys, times } = this.scanner.scanRows(bytes, 0, bytes.length);
    return Number.isNaN(keys[0]) ? undefined : { key: keys[0] as number, time: times[0] as number, bytes };
  }

  findRowIndex(key: number): number | undefined {
    const entry = this.#slots[this.#findSlot(key)] as number;
    return entry === 0 ? undefined : entry - 1;
  }

  /** Returns the stored row that has `key`. */
  async findRow(key: number): Promise<KeyedRow | undefined> {
    const rowIndex = this.findRowIndex(key);
    if (rowIndex === undefined) return undefined;
    const chunkIndex = this.getChunkIndex(rowIndex);
    const { bytes, spans } = await this.openChunk(this.table.chunks[chunkIndex] as RowChunk);
    const { start, end } = spans[rowIndex - (this.chunkStartIndexes[chunkIndex] as number)] as Span;
    return { key, time: this.times[rowIndex] as number, bytes: bytes.subarray(start, end) };
  }

  getChunkIndex(rowIndex: number): number {
    return this.chunkStartIndexes.findLastIndex((startIndex) => startIndex <= rowIndex);
  }

  async openChunk(chunk: RowChunk): Promise<ChunkRows> {
    const entry = await this.#readChunk(chunk);
    entry.rows ??= locateRows(entry.bytes);
    return entry.rows;
  }

  async #readChunk(chunk: RowChunk): Promise<{ bytes: Buffer; rows?: ChunkRows }> {
    const entry = this.#openChunks.get(chunk) ?? { bytes: await readChunkBytes(chunk) };
    this.#openChunks.set(chunk, entry);
    return entry;
  }

  /** Returns false if a row has no key, a repeated key or no time. */
  #addRows({ keys, times, hasOnlyWholeDays }: ScannedRows): boolean {
    const startIndex = this.#indexedRowCount;
    this.#indexedRowCount += keys.length;
    if (this.#indexedRowCount > this.keys.length) return false;
    this.chunkStartIndexes.push(startIndex);
    this.keys.set(keys, startIndex);
    this.times.set(times, startIndex);
    this.hasOnlyWholeDays &&= hasOnlyWholeDays;
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index] as number;
      // A time before 1970, such as `0001-01-01`, stands for none.
      if (Number.isNaN(key) || !((times[index] as number) > 0)) return false;
      const slot = this.#findSlot(key);
      if (this.#slots[slot] !== 0) return false;
      this.#slots[slot] = startIndex + index + 1;
    }
    return true;
  }

  /** Returns the slot that has `key`, or else the empty slot for it. */
  #findSlot(key: number): number {
    const slots = this.#slots;
    let slot = key & (slots.length - 1);
    while (slots[slot] !== 0 && this.keys[(slots[slot] as number) - 1] !== key) slot = (slot + 1) & (slots.length - 1);
    return slot;
  }
}

/** Returns the first candidate key of `source` whose fields are among `fieldNames`, as those spell them. */
function findKeyFields(fieldNames: string[], { endpoint, keyCandidates }: SqlTableSource): string[] {
  const findName = (field: string): string | undefined =>
    fieldNames.includes(field) ? field : fieldNames.find((name) => normalizeName(name) === normalizeName(field));
  const { candidateKeys, isKeyKnown } = endpoint.pagination;
  const candidates = isKeyKnown ? candidateKeys : [...candidateKeys, ...keyCandidates.map((field) => [field])];
  return (
    candidates.map((fields) => fields.map(findName)).find((fields) => fields.every((name) => name !== undefined)) ?? []
  );
}
