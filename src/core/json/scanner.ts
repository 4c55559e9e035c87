/**
 * Validates JSON without building objects. Results are sliced from the upstream response's own bytes, which preserves
 * every digit and costs a fraction of parsing and serializing.
 */
import { getHeapStatistics } from "node:v8";
import { BYTE } from "./bytes.ts";
import { findContextualSecrets } from "./contextual-secrets.ts";
import { findEmbeddedJsonStrings } from "./embedded-json.ts";
import { JsonText, type ScanIndex, type SecretSpan, type Span } from "./json-text.ts";
import * as lexer from "./lexer.ts";
import { minifyJson } from "./minify.ts";
import { SecretCollector } from "./secret-collector.ts";
import type { SecretFieldMatcher } from "./secret-fields.ts";
import * as secretFields from "./secret-fields.ts";
import { maskSecretsInText } from "./secret-text.ts";

// The per-byte loops use module-level constants, because V8 inlines those but not imported bindings.
const { CLOSE_ARRAY, CLOSE_OBJECT, COLON, COMMA, NEWLINE, OPEN_ARRAY, OPEN_OBJECT, QUOTE } = BYTE;
const { scanString, scanLiteral, UNESCAPED_BYTE_TABLE, SCAN_FAILED } = lexer;
const { advanceTrigram, CONTAINS_KEY_FLAGS } = secretFields;
/** Stands for a key whose trigrams are unknown. */
const ALL_KEY_FLAGS = 0xff;

/** JSON that is embedded in more levels of strings is masked as text, which bounds the number of scans. */
const MAX_EMBEDDING_DEPTH = 3;
const MAX_NESTING_DEPTH = 64;
/**
 * Allows 256 bytes of heap per array element. Navigating to an element allocates far more than its JSON text, so a
 * response within its size limit could otherwise exhaust the heap.
 */
const MAX_ITEMS = Math.floor(getHeapStatistics().heap_size_limit / 256);
/**
 * An object field counts as this many items: it has a name, and in an envelope also a path and a role. A masked value
 * costs the same.
 */
const ITEMS_PER_FIELD = 4;

export class JsonNestingError extends SyntaxError {}

/** Shorter objects and arrays are not indexed, because scanning them again is fast. */
const MIN_INDEXED_BYTES = 128;

const NO_CANDIDATE_TRIGRAMS = new Uint8Array(secretFields.TRIGRAM_COUNT);

/**
 * Validates and indexes the UTF-8 `source`. The fields that `secretMatcher` matches are recorded for masking. Throws a
 * `SyntaxError` unless `source` is exactly one JSON value within the depth and item limits. `embeddingDepth` is the
 * number of JSON strings that `source` was decoded from.
 */
export function scanJson(source: Buffer, secretMatcher?: SecretFieldMatcher, embeddingDepth = 0): JsonText {
  // The scanner accepts only minified JSON. Most responses are minified, and an indented one fails within a few bytes.
  let scanner = new JsonScanner(source.at(-1) === NEWLINE ? source.subarray(0, -1) : source, secretMatcher);
  if (!scanner.scanDocument()) {
    scanner = new JsonScanner(minifyJson(source), secretMatcher);
    if (!scanner.scanDocument()) throw new SyntaxError("it is not JSON, or it is truncated");
  }
  const { bytes, secretCollector } = scanner;
  const json = new JsonText(bytes, scanner.scanIndex, scanner.itemCount / MAX_ITEMS);
  if (!secretCollector) return json;
  const { candidates, matcher } = secretCollector;
  if (candidates.length > 0) json.addSecretSpans(findContextualSecrets(json, bytes, candidates, matcher));

  const embeddedSecrets: SecretSpan[] = [];
  for (const span of findEmbeddedJsonStrings(bytes, matcher.candidateTrigrams)) {
    const text = json.getUnmaskedText(span);
    const maskedText = maskSecretsInText(maskJsonText(text, matcher, embeddingDepth + 1) ?? text, matcher);
    if (maskedText === text) continue;
    secretCollector.countField();
    embeddedSecrets.push({ ...span, replacement: Buffer.from(JSON.stringify(maskedText)) });
  }
  json.addSecretSpans(embeddedSecrets);
  return json;
}

/** Returns `text` with the secrets that `matcher` matches masked, or `undefined` unless it is a JSON object or array. */
export function maskJsonText(text: string, matcher: SecretFieldMatcher, embeddingDepth = 0): string | undefined {
  if (embeddingDepth > MAX_EMBEDDING_DEPTH || !/^\s*[{[]/.test(text)) return undefined;
  try {
    const json = scanJson(Buffer.from(text), matcher, embeddingDepth);
    const maskedJson = json.getMaskedJson(json.root);
    return maskedJson === json.getUnmaskedJson(json.root) ? text : maskedJson;
  } catch {
    return undefined;
  }
}

function createItemLimitError(): SyntaxError {
  return new SyntaxError("it has more items and fields than this server's memory can hold");
}

/**
 * A recursive descent validator for minified JSON. `scanValue`, `scanArray` and `scanObject` take the `start` offset of
 * a value, and return the offset after it or `SCAN_FAILED`.
 */
class JsonScanner {
  readonly scanIndex: ScanIndex = { endByStart: new Map(), elementsByStart: new Map(), secretSpans: [] };
  readonly secretCollector?: SecretCollector;
  readonly #candidateTrigrams: Uint8Array;
  readonly #view: DataView;
  /** The estimated heap cost of navigating the document, in the unit of `MAX_ITEMS`. */
  itemCount = 0;
  #isInArray = false;
  /** The start offset of the innermost open array. */
  #arrayStart = 0;

  constructor(
    readonly bytes: Buffer,
    secretMatcher: SecretFieldMatcher | undefined,
  ) {
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#candidateTrigrams = secretMatcher?.candidateTrigrams ?? NO_CANDIDATE_TRIGRAMS;
    this.secretCollector =
      secretMatcher &&
      new SecretCollector(bytes, secretMatcher, this.scanIndex.secretSpans, () => {
        this.itemCount += ITEMS_PER_FIELD;
        if (this.itemCount > MAX_ITEMS) throw createItemLimitError();
      });
  }

  scanDocument(): boolean {
    return this.scanValue(0, 0) === this.bytes.length;
  }

  scanValue(start: number, depth: number): number {
    const firstByte = this.bytes[start];
    if (firstByte === QUOTE) return scanString(this.bytes, this.#view, start + 1);
    if (firstByte !== OPEN_OBJECT && firstByte !== OPEN_ARRAY) return scanLiteral(this.bytes, start);
    if (depth === MAX_NESTING_DEPTH)
      throw new JsonNestingError(`it is nested more than ${MAX_NESTING_DEPTH} levels deep`);
    const end = firstByte === OPEN_OBJECT ? this.scanObject(start, depth + 1) : this.scanArray(start, depth + 1);
    if (!this.#isInArray && end - start >= MIN_INDEXED_BYTES) this.scanIndex.endByStart.set(start, end);
    return end;
  }

  scanArray(start: number, depth: number): number {
    const { bytes } = this;
    if (bytes[start + 1] === CLOSE_ARRAY) return start + 2;
    const elements: Span[] | undefined = this.#isInArray ? undefined : [];
    const outerArrayStart = this.#arrayStart;
    this.#arrayStart = start;
    this.#isInArray = true;
    let offset = start;
    do {
      if (++this.itemCount > MAX_ITEMS) throw createItemLimitError();
      const elementStart = offset + 1;
      offset = this.scanValue(elementStart, depth);
      if (offset === SCAN_FAILED) return SCAN_FAILED;
      elements?.push({ start: elementStart, end: offset });
    } while (bytes[offset] === COMMA);
    this.#isInArray = !elements;
    this.#arrayStart = outerArrayStart;
    if (bytes[offset] !== CLOSE_ARRAY) return SCAN_FAILED;
    if (bytes[start + 1] === OPEN_ARRAY) this.secretCollector?.examineTable(start, offset + 1, outerArrayStart);
    if (elements && offset - start >= MIN_INDEXED_BYTES) this.scanIndex.elementsByStart.set(start, elements);
    return offset + 1;
  }

  scanObject(start: number, depth: number): number {
    const { bytes, secretCollector } = this;
    const candidateTrigrams = this.#candidateTrigrams;
    const view = this.#view;
    if (bytes[start + 1] === CLOSE_OBJECT) return start + 2;
    let offset = start;
    let fieldCount = 0;
    let objectFlags = 0;
    do {
      fieldCount++;
      const nameStart = ++offset;
      if (bytes[offset++] !== QUOTE) return SCAN_FAILED;
      // Only a key that contains a candidate trigram can be the name of a secret, so no other key is decoded.
      let anyFlags = 0;
      let trigram = 0;
      for (let byte = bytes[offset] as number; UNESCAPED_BYTE_TABLE[byte] === 1; byte = bytes[++offset] as number) {
        trigram = advanceTrigram(trigram, byte);
        anyFlags |= candidateTrigrams[trigram] as number;
      }
      const nameEnd = bytes[offset] === QUOTE ? offset + 1 : scanString(bytes, view, offset);
      // An escape sequence can encode any letter, which bypasses the trigram filter.
      let keyFlags = nameEnd === offset + 1 ? anyFlags : ALL_KEY_FLAGS;
      if (keyFlags !== 0 && keyFlags !== ALL_KEY_FLAGS)
        keyFlags = (keyFlags & CONTAINS_KEY_FLAGS) | (candidateTrigrams[trigram] as number);
      if (nameEnd === SCAN_FAILED || bytes[nameEnd] !== COLON) return SCAN_FAILED;
      offset = bytes[nameEnd + 1] === QUOTE ? scanString(bytes, view, nameEnd + 2) : this.scanValue(nameEnd + 1, depth);
      if (offset === SCAN_FAILED) return SCAN_FAILED;
      if (keyFlags !== 0 && secretCollector)
        objectFlags |= secretCollector.examineField(keyFlags, nameStart, nameEnd + 1, offset);
    } while (bytes[offset] === COMMA);
    if (bytes[offset] !== CLOSE_OBJECT) return SCAN_FAILED;
    if (objectFlags !== 0) secretCollector?.examineObject(objectFlags, start, offset + 1, this.#arrayStart);
    // Array elements are navigated one at a time, so their field counts do not accumulate.
    const peakItemCount = this.itemCount + fieldCount * ITEMS_PER_FIELD;
    if (peakItemCount > MAX_ITEMS) throw createItemLimitError();
    if (!this.#isInArray) this.itemCount = peakItemCount;
    return offset + 1;
  }
}
