/** Reads the key and the modification time of rows in one pass over their bytes. It runs for every row of a table. */
import { BYTE } from "../../core/json/bytes.ts";
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { findStringEnd, findValueEnd } from "../../core/json/skip.ts";
import { isWholeDay, parseChangeTime } from "./change-times.ts";
import { createJsonView } from "./chunk-rows.ts";

export interface ScannedRows {
  /** A 53-bit hash of each row's key, or `NaN` if the row has none. */
  keys: number[];
  /** The modification time of each row, or `NaN`. */
  times: number[];
  hasOnlyWholeDays: boolean;
}

const { OPEN_OBJECT, CLOSE_OBJECT, QUOTE } = BYTE;
const NULL_FIRST_BYTE = "n".charCodeAt(0);

export class RowScanner {
  readonly #keyNames: Buffer[];
  readonly #timeName: Buffer;
  readonly #nestedTimePath: string[];

  constructor(keyFields: string[], [timeField = "", ...nestedTimePath]: string[]) {
    this.#keyNames = keyFields.map((name) => Buffer.from(JSON.stringify(name)));
    this.#timeName = Buffer.from(JSON.stringify(timeField));
    this.#nestedTimePath = nestedTimePath;
  }

  /** Scans the comma-separated rows from `start` to `end` in `bytes`, which must be valid, minified JSON. */
  scanRows(bytes: Buffer, start: number, end: number): ScannedRows {
    const rows: ScannedRows = { keys: [], times: [], hasOnlyWholeDays: true };
    for (let offset = start; offset < end; offset++) offset = this.#scanRow(bytes, offset, rows);
    return rows;
  }

  /** Adds the row at `start` to `rows`, and returns the offset after it. */
  #scanRow(bytes: Buffer, start: number, rows: ScannedRows): number {
    const keyNames = this.#keyNames;
    let key = 0;
    let keyPartCount = 0;
    let timeText = "";
    let offset = start;
    // `offset` is that of the brace or comma before a member, or of the closing brace.
    while (bytes[start] === OPEN_OBJECT && bytes[offset] !== CLOSE_OBJECT && bytes[offset + 1] === QUOTE) {
      const nameStart = offset + 1;
      const valueStart = findStringEnd(bytes, nameStart) + 1;
      offset = findValueEnd(bytes, valueStart);
      for (let keyIndex = 0; keyIndex < keyNames.length; keyIndex++) {
        if (!startsWith(bytes, nameStart, keyNames[keyIndex] as Buffer) || bytes[valueStart] === NULL_FIRST_BYTE)
          continue;
        key += hashBytes(bytes, valueStart, offset, keyIndex) / keyNames.length;
        keyPartCount++;
      }
      if (startsWith(bytes, nameStart, this.#timeName)) timeText = this.#readTimeText(bytes, valueStart, offset);
    }
    const time = parseChangeTime(timeText);
    rows.keys.push(keyPartCount > 0 && keyPartCount === keyNames.length ? key : Number.NaN);
    rows.times.push(time);
    rows.hasOnlyWholeDays &&= isWholeDay(timeText, time);
    return offset === start ? findValueEnd(bytes, start) : offset + 1;
  }

  #readTimeText(bytes: Buffer, start: number, end: number): string {
    // Of the known forms, only `\/Date(…)\/` can have an escape.
    if (bytes[start] === QUOTE && bytes[start + 1] !== BYTE.BACKSLASH)
      return bytes.toString("latin1", start + 1, end - 1);
    return readFieldText(createJsonView(bytes), { start, end }, this.#nestedTimePath) ?? "";
  }
}

/** Returns the text of the value at `path` in `row`, or `undefined` if there is none. */
export function readFieldText(json: JsonText, row: Span, path: string[]): string | undefined {
  let value: Span | undefined = row;
  for (const name of path) value = value && json.findMember(value, name);
  return value && json.getUnmaskedText(value);
}

function startsWith(bytes: Buffer, start: number, prefix: Buffer): boolean {
  for (let index = 1; index < prefix.length; index++) if (bytes[start + index] !== prefix[index]) return false;
  return true;
}

/** Combines two 32-bit multiplicative hashes. A million keys collide about once in 20,000 tables, which costs a load. */
function hashBytes(bytes: Buffer, start: number, end: number, seed: number): number {
  let low = 0x811c9dc5 ^ seed;
  let high = 0x9e3779b9 + seed;
  for (let offset = start; offset < end; offset++) {
    low = Math.imul(low ^ (bytes[offset] as number), 0x85ebca6b);
    low ^= low >>> 15;
    high = Math.imul(high ^ (bytes[offset] as number), 0xc2b2ae35);
    high ^= high >>> 13;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
