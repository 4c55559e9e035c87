import { BYTE } from "../../core/json/bytes.ts";
import { JsonKeyMatchCache } from "../../core/json/key-cache.ts";
import { findStringEnd, findValueEnd } from "../../core/json/skip.ts";

const { CLOSE_OBJECT, COMMA, OPEN_OBJECT } = BYTE;

/**
 * Removes unused fields from rows before they are parsed, because skipping bytes is several times faster than parsing
 * them. The first occurrence of every field name is retained, so that the table still has all of its column names.
 */
export class ColumnPruner {
  readonly #prunedNameCache: JsonKeyMatchCache;
  /** Whether the last lookup in `#prunedNameCache` was a cache miss. */
  #isNewName = false;

  constructor(isFieldRequired: (name: string) => boolean) {
    this.#prunedNameCache = new JsonKeyMatchCache((name) => {
      this.#isNewName = true;
      return !isFieldRequired(name);
    });
  }

  /** Returns a copy of `input`, a valid and minified JSON array of rows, without the fields that are not required. */
  pruneRows(input: Buffer): Buffer {
    const output = Buffer.allocUnsafe(input.length);
    let outputLength = 0;
    for (let offset = 0; offset < input.length; ) {
      // `offset` is at a bracket of the array, or at the comma before a row.
      output[outputLength++] = input[offset++] as number;
      if (input[offset] !== OPEN_OBJECT) {
        const rowEnd = findValueEnd(input, offset);
        while (offset < rowEnd) output[outputLength++] = input[offset++] as number;
        continue;
      }
      output[outputLength++] = OPEN_OBJECT;
      const firstFieldOffset = outputLength;
      for (offset++; input[offset] !== CLOSE_OBJECT; ) {
        if (input[offset] === COMMA) offset++;
        const nameEnd = findStringEnd(input, offset);
        const valueEnd = findValueEnd(input, nameEnd + 1);
        this.#isNewName = false;
        if (!this.#prunedNameCache.matchesKey(input, offset, nameEnd) || this.#isNewName) {
          if (outputLength > firstFieldOffset) output[outputLength++] = COMMA;
          while (offset < valueEnd) output[outputLength++] = input[offset++] as number;
        }
        offset = valueEnd;
      }
      output[outputLength++] = input[offset++] as number;
    }
    return output.subarray(0, outputLength);
  }
}
