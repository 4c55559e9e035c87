import { acquireBuffer, releaseBuffer } from "../buffer-pool.ts";
import { BYTE, countChunkBytes, joinChunks } from "./bytes.ts";

const { BACKSLASH, QUOTE } = BYTE;

/**
 * Lookup tables indexed by a little-endian pair of bytes: the pair's JSON-escaped bytes (2 to 4, packed into an
 * integer), and their count. Pairs with a control character have no entry.
 */
const ESCAPED_PAIRS = new Int32Array(0x10000);
const ESCAPED_PAIR_LENGTHS = new Uint8Array(0x10000);
for (let secondByte = 0x20; secondByte < 0x100; secondByte++) {
  for (let firstByte = 0x20; firstByte < 0x100; firstByte++) {
    ESCAPED_PAIRS[firstByte | (secondByte << 8)] =
      escapeByte(firstByte) | (escapeByte(secondByte) << (8 * getEscapedLength(firstByte)));
    ESCAPED_PAIR_LENGTHS[firstByte | (secondByte << 8)] = getEscapedLength(firstByte) + getEscapedLength(secondByte);
  }
}

/**
 * Shorter text is escaped as a string. Allocating buffers would cost more than the loop saves, and Node sends a string
 * body in the same write as the headers.
 */
const MIN_BUFFERED_BYTES = 2048;

/**
 * Text is copied through these fixed buffers one window at a time, because V8 compiles a much faster loop over arrays
 * that are constants.
 */
const WINDOW_BYTES = 0x10000;
const INPUT_VIEW = new DataView(new ArrayBuffer(WINDOW_BYTES + 8));
const OUTPUT_VIEW = new DataView(new ArrayBuffer(WINDOW_BYTES * 2 + 16));
const [INPUT_BUFFER, OUTPUT_BUFFER] = [Buffer.from(INPUT_VIEW.buffer), Buffer.from(OUTPUT_VIEW.buffer)];

function getEscapedLength(byte: number): number {
  return byte === QUOTE || byte === BACKSLASH ? 2 : 1;
}

function escapeByte(byte: number): number {
  return getEscapedLength(byte) === 2 ? BACKSLASH | (byte << 8) : byte;
}

/**
 * Returns `prefix`, the UTF-8 text in `chunks` as a JSON string literal, and `suffix`, concatenated. Long text is escaped
 * as bytes, which avoids decoding and re-encoding it. The result is then a buffer that `releaseBuffer` accepts.
 */
export function embedJsonString(prefix: string, chunks: readonly Buffer[], suffix: string): Buffer | string {
  const embedAsString = (): string => prefix + JSON.stringify(joinChunks(chunks).toString()) + suffix;
  const textBytes = countChunkBytes(chunks);
  if (textBytes < MIN_BUFFERED_BYTES) return embedAsString();
  const overheadBytes = Buffer.byteLength(`${prefix}""${suffix}`);
  // Allow 25% for escapes at first. Always allocating for the worst case would cause more garbage collection.
  let output = acquireBuffer(overheadBytes + textBytes + (textBytes >> 2));
  let outputLength = output.write(`${prefix}"`);
  for (const chunk of chunks) {
    for (let start = 0; start < chunk.length; start += WINDOW_BYTES) {
      const windowLength = chunk.copy(INPUT_BUFFER, 0, start, Math.min(start + WINDOW_BYTES, chunk.length));
      const escapedLength = escapeWindow(windowLength);
      // Minified JSON has no control characters, so only non-JSON text takes this fallback.
      if (escapedLength < 0) return embedAsString();
      if (outputLength + escapedLength + overheadBytes > output.length) {
        const smallerOutput = output;
        output = acquireBuffer(overheadBytes + textBytes * 2);
        smallerOutput.copy(output, 0, 0, outputLength);
        releaseBuffer(smallerOutput);
      }
      outputLength += OUTPUT_BUFFER.copy(output, outputLength, 0, escapedLength);
    }
  }
  return output.subarray(0, outputLength + output.write(`"${suffix}`, outputLength));
}

/**
 * Escapes the first `windowLength` bytes of `INPUT_VIEW` into `OUTPUT_VIEW`. Returns the output length, or -1 if the
 * input contains a control character.
 */
function escapeWindow(windowLength: number): number {
  // Spaces complete the last step. The returned length omits them.
  const paddingLength = -windowLength & 7;
  INPUT_BUFFER.fill(" ", windowLength, windowLength + paddingLength);
  let outputLength = 0;
  let controlBits = 0;
  for (let offset = 0; offset < windowLength; offset += 8) {
    const firstWord = INPUT_VIEW.getInt32(offset, true);
    const secondWord = INPUT_VIEW.getInt32(offset + 4, true);
    // The subtraction sets the high bit of a byte that is less than a space. `~word` excludes non-ASCII bytes.
    controlBits |= ((firstWord - 0x20202020) & ~firstWord) | ((secondWord - 0x20202020) & ~secondWord);
    outputLength = writePair(firstWord >>> 16, writePair(firstWord & 0xffff, outputLength));
    outputLength = writePair(secondWord >>> 16, writePair(secondWord & 0xffff, outputLength));
  }
  return controlBits & ~0x7f7f7f7f ? -1 : outputLength - paddingLength;
}

/** Writes the escaped `pair` of bytes to `OUTPUT_VIEW` at `offset`, and returns the offset after it. */
function writePair(pair: number, offset: number): number {
  OUTPUT_VIEW.setInt32(offset, ESCAPED_PAIRS[pair] as number, true);
  return (offset + (ESCAPED_PAIR_LENGTHS[pair] as number)) | 0;
}
