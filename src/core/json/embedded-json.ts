/** Finds the strings that contain JSON text, such as a logged request or a webhook's payload. */
import { BYTE } from "./bytes.ts";
import type { Span } from "./json-text.ts";
import { advanceTrigram, CONTAINS_KEY_FLAGS, KEY_FLAGS } from "./secret-fields.ts";
import { findStringEnd } from "./skip.ts";

const { BACKSLASH, COLON, QUOTE } = BYTE;
/** The end of an object key, as it is written inside a string. */
const ESCAPED_KEY_END = Buffer.from('\\":');
const LOWERCASE_U = 0x75;
const SENSITIVE_NAME_FLAGS = CONTAINS_KEY_FLAGS | KEY_FLAGS.endsLikeCode | KEY_FLAGS.endsLikeNumber;

/**
 * Yields the spans of the string values that contain an object key and may contain a sensitive name, judged by
 * `trigrams`. `bytes` is valid, minified JSON. The search is native, so it adds no work to the scanner's loops.
 */
export function* findEmbeddedJsonStrings(bytes: Buffer, trigrams: Uint8Array): Generator<Span> {
  for (let offset = bytes.indexOf(ESCAPED_KEY_END); offset >= 0; ) {
    let start = bytes.lastIndexOf(QUOTE, offset);
    // An opening quote never follows a backslash, and a quote inside a string always does.
    while (bytes[start - 1] === BACKSLASH) start = bytes.lastIndexOf(QUOTE, start - 1);
    const end = findStringEnd(bytes, start);
    if (bytes[end] !== COLON && hasSensitiveTrigram(bytes, start, end, trigrams)) yield { start, end };
    offset = bytes.indexOf(ESCAPED_KEY_END, end);
  }
}

function hasSensitiveTrigram(bytes: Buffer, start: number, end: number, trigrams: Uint8Array): boolean {
  let trigram = 0;
  for (let offset = start; offset < end; offset++) {
    const byte = bytes[offset] as number;
    trigram = byte === QUOTE ? 0 : advanceTrigram(trigram, byte);
    // A Unicode escape can encode any letter.
    if (byte === BACKSLASH && bytes[offset + 1] === LOWERCASE_U) return true;
    if ((trigrams[trigram] as number) & SENSITIVE_NAME_FLAGS) return true;
  }
  return false;
}
