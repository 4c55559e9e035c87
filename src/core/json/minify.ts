/**
 * Removes the whitespace between JSON tokens, using a table-driven state machine.
 *
 * The loop has no data-dependent branch, because a CPU cannot predict where a run of spaces or letters ends. A loop
 * with branches measured 0.6 to 3.5 ms more CPU for 1 MB of indented JSON, where the entire call takes about 6 ms.
 *
 * `getNextState` and `shouldEmit` define the machine. Both are precomputed into one 32-bit integer per input byte,
 * which has a 5-bit field for each of the six states. A state's value is the bit offset of its field, so a lookup is
 * `(table[byte] >> state) & FIELD_MASK`.
 */

const FIELD_BITS = 5;
const FIELD_MASK = (1 << FIELD_BITS) - 1;

const BETWEEN_TOKENS = 0;
const IN_STRING = 1 * FIELD_BITS;
const AFTER_BACKSLASH = 2 * FIELD_BITS;
/** Inside a number, `true`, `false` or `null`. */
const IN_LITERAL = 3 * FIELD_BITS;
/** In the whitespace that follows a literal. */
const AFTER_LITERAL = 4 * FIELD_BITS;
/** Only whitespace separated two literals. Removing it would turn the invalid `1 2` into the valid `12`. */
const INVALID = 5 * FIELD_BITS;
const STATES = [BETWEEN_TOKENS, IN_STRING, AFTER_BACKSLASH, IN_LITERAL, AFTER_LITERAL, INVALID];

const WHITESPACE_PATTERN = /[ \t\r\n]/;
const LITERAL_CHARACTER_PATTERN = /[\w.+-]/;

const NEXT_STATE_TABLE = buildPackedTable(getNextState);
const EMIT_TABLE = buildPackedTable((state, character) => Number(shouldEmit(state, character)));

/** The input is copied through this buffer, because V8 compiles a much faster loop over an array that is a constant. */
const WINDOW_BUFFER = Buffer.allocUnsafeSlow(0x10000);

/** Returns `source` without whitespace between tokens. Invalid JSON stays invalid: for `1 2`, the result is empty. */
export function minifyJson(source: Buffer): Buffer {
  const output = Buffer.allocUnsafe(source.length);
  const machine = { state: BETWEEN_TOKENS };
  let outputLength = 0;
  for (let start = 0; start < source.length; start += WINDOW_BUFFER.length) {
    const windowLength = source.copy(WINDOW_BUFFER, 0, start);
    const minifiedLength = minifyWindow(windowLength, machine);
    outputLength += WINDOW_BUFFER.copy(output, outputLength, 0, minifiedLength);
  }
  return output.subarray(0, machine.state === INVALID ? 0 : outputLength);
}

/** Minifies the first `windowLength` bytes of `WINDOW_BUFFER` in place, and returns their new length. */
function minifyWindow(windowLength: number, machine: { state: number }): number {
  let { state } = machine;
  let writeOffset = 0;
  for (let readOffset = 0; readOffset < windowLength; readOffset++) {
    const byte = WINDOW_BUFFER[readOffset] as number;
    // Every byte is written. If it is not emitted, `writeOffset` does not advance and the next byte overwrites it.
    WINDOW_BUFFER[writeOffset] = byte;
    const emitBit = ((EMIT_TABLE[byte] as number) >> state) & 1;
    writeOffset = (writeOffset + emitBit) | 0;
    state = ((NEXT_STATE_TABLE[byte] as number) >> state) & FIELD_MASK;
  }
  machine.state = state;
  return writeOffset;
}

function getNextState(state: number, character: string): number {
  if (state === INVALID) return INVALID;
  if (state === AFTER_BACKSLASH) return IN_STRING;
  if (state === IN_STRING) {
    if (character === "\\") return AFTER_BACKSLASH;
    return character === '"' ? BETWEEN_TOKENS : IN_STRING;
  }
  if (WHITESPACE_PATTERN.test(character)) return state === BETWEEN_TOKENS ? BETWEEN_TOKENS : AFTER_LITERAL;
  if (LITERAL_CHARACTER_PATTERN.test(character)) return state === AFTER_LITERAL ? INVALID : IN_LITERAL;
  return character === '"' ? IN_STRING : BETWEEN_TOKENS;
}

function shouldEmit(state: number, character: string): boolean {
  return state === IN_STRING || state === AFTER_BACKSLASH || !WHITESPACE_PATTERN.test(character);
}

/** Returns one integer per byte value, which contains the result of `getField` for each state at that state's offset. */
function buildPackedTable(getField: (state: number, character: string) => number): Int32Array {
  return Int32Array.from({ length: 256 }, (_, byte) =>
    STATES.reduce((bits, state) => bits | (getField(state, String.fromCharCode(byte)) << state), 0),
  );
}
