/** Validates single JSON tokens. Each `scan` function returns the offset after the token, or `SCAN_FAILED`. */
import { BYTE, createByteTable } from "./bytes.ts";

export const SCAN_FAILED = -1;

const { BACKSLASH, QUOTE } = BYTE;
const [MINUS, PLUS, DECIMAL_POINT, ZERO, LOWERCASE_E, UPPERCASE_E] = Buffer.from("-+.0eE");
const [LOWERCASE_F, LOWERCASE_N, LOWERCASE_T, LOWERCASE_U] = Buffer.from("fntu");
const DIGIT_TABLE = createByteTable((character) => /\d/.test(character));
const HEX_DIGIT_TABLE = createByteTable((character) => /[\da-f]/i.test(character));
const SHORT_ESCAPE_TABLE = createByteTable((character) => /["\\/bfnrt]/.test(character));

/** 1 for each byte that a JSON string may contain unescaped. */
export const UNESCAPED_BYTE_TABLE: Uint8Array = createByteTable(
  (character) => character >= " " && character !== '"' && character !== "\\",
);

/** Scans the remainder of a string. `start` is after the opening quote, and `view` is a view of `bytes`. */
export function scanString(bytes: Buffer, view: DataView, start: number): number {
  let offset = start;
  for (const lastWordOffset = bytes.length - 4; offset <= lastWordOffset; offset += 4) {
    // Tests four bytes at once (SWAR). Each subtraction borrows, and so sets a byte's high bit, if that byte is a quote
    // or control character (first term) or a backslash (second term). `~word` excludes non-ASCII bytes.
    const word = view.getInt32(offset, true);
    const stopBits = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & ~0x7f7f7f7f;
    if (stopBits === 0) continue;
    // Advance to the first such byte, which has the lowest set bit.
    offset += (31 - Math.clz32(stopBits & -stopBits)) >> 3;
    break;
  }
  return bytes[offset] === QUOTE ? offset + 1 : scanEscapedString(bytes, offset);
}

function scanEscapedString(bytes: Buffer, start: number): number {
  let offset = start;
  for (;;) {
    while (UNESCAPED_BYTE_TABLE[bytes[offset] as number] === 1) offset++;
    if (bytes[offset] === QUOTE) return offset + 1;
    if (bytes[offset] !== BACKSLASH) return SCAN_FAILED;
    if (SHORT_ESCAPE_TABLE[bytes[offset + 1] as number]) offset += 2;
    else if (bytes[offset + 1] === LOWERCASE_U && hasFourHexDigits(bytes, offset + 2)) offset += 6;
    else return SCAN_FAILED;
  }
}

function hasFourHexDigits(bytes: Buffer, start: number): boolean {
  for (let offset = start; offset < start + 4; offset++)
    if (HEX_DIGIT_TABLE[bytes[offset] as number] !== 1) return false;
  return true;
}

/** Scans the number, `true`, `false` or `null` at `start`. */
export function scanLiteral(bytes: Buffer, start: number): number {
  const keyword = getKeyword(bytes[start]);
  if (keyword === undefined) return scanNumber(bytes, start);
  for (let index = 1; index < keyword.length; index++)
    if (bytes[start + index] !== keyword.charCodeAt(index)) return SCAN_FAILED;
  return start + keyword.length;
}

function getKeyword(firstByte: number | undefined): string | undefined {
  if (firstByte === LOWERCASE_N) return "null";
  if (firstByte === LOWERCASE_T) return "true";
  return firstByte === LOWERCASE_F ? "false" : undefined;
}

function scanNumber(bytes: Buffer, start: number): number {
  let offset = bytes[start] === MINUS ? start + 1 : start;
  offset = bytes[offset] === ZERO ? offset + 1 : scanDigits(bytes, offset);
  if (offset !== SCAN_FAILED && bytes[offset] === DECIMAL_POINT) offset = scanDigits(bytes, offset + 1);
  if (offset === SCAN_FAILED || (bytes[offset] !== LOWERCASE_E && bytes[offset] !== UPPERCASE_E)) return offset;
  return scanDigits(bytes, bytes[offset + 1] === PLUS || bytes[offset + 1] === MINUS ? offset + 2 : offset + 1);
}

function scanDigits(bytes: Buffer, start: number): number {
  let offset = start;
  while (DIGIT_TABLE[bytes[offset] as number] === 1) offset++;
  return offset > start ? offset : SCAN_FAILED;
}
