import { isAscii } from "node:buffer";

/**
 * The byte values of JSON punctuation. A module with a per-byte loop destructures them into its own constants, because
 * V8 inlines module-level constants but not imported bindings.
 */
export const BYTE = {
  NEWLINE: 0x0a,
  QUOTE: 0x22,
  COMMA: 0x2c,
  COLON: 0x3a,
  BACKSLASH: 0x5c,
  OPEN_ARRAY: 0x5b,
  CLOSE_ARRAY: 0x5d,
  OPEN_OBJECT: 0x7b,
  CLOSE_OBJECT: 0x7d,
} as const;

/** Returns a 256-entry lookup table, with 1 for each byte whose Latin-1 character satisfies `predicate`. */
export function createByteTable(predicate: (character: string) => boolean): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => Number(predicate(String.fromCharCode(byte))));
}

/** Returns the length of the UTF-8 `bytes` in UTF-16 code units, which is how clients measure a result. */
export function countCharacters(bytes: Buffer): number {
  return isAscii(bytes) ? bytes.length : bytes.toString().length;
}

export function countChunkBytes(chunks: readonly Buffer[]): number {
  return chunks.reduce((sum, { length }) => sum + length, 0);
}

/** Returns the concatenation of `chunks`. A single chunk is not copied. */
export function joinChunks(chunks: readonly Buffer[]): Buffer {
  return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
}
