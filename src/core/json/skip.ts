/** Finds the end offset of a value in JSON that is known to be valid and minified. */
import { BYTE } from "./bytes.ts";

const { BACKSLASH, CLOSE_ARRAY, CLOSE_OBJECT, COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE } = BYTE;

/** Returns the offset after the string whose opening quote is at `start`. */
export function findStringEnd(bytes: Buffer, start: number): number {
  let offset = start + 1;
  for (let byte = bytes[offset]; byte !== QUOTE; byte = bytes[offset]) offset += byte === BACKSLASH ? 2 : 1;
  return offset + 1;
}

/** Returns the offset after the value that begins at `start`. */
export function findValueEnd(bytes: Buffer, start: number): number {
  let depth = 0;
  let offset = start;
  for (; offset < bytes.length; offset++) {
    const byte = bytes[offset];
    if (byte === QUOTE) offset = findStringEnd(bytes, offset) - 1;
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
    else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
      if (depth === 0) break;
      depth--;
    } else if (byte === COMMA && depth === 0) break;
  }
  return offset;
}
