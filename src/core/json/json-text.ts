import { BYTE } from "./bytes.ts";
import { computeChecksum } from "./checksum.ts";
import { MASK } from "./secret-fields.ts";
import { findStringEnd, findValueEnd } from "./skip.ts";

/** The byte range of one value in a `JsonText`. `end` is exclusive. */
export interface Span {
  start: number;
  end: number;
}

/** A value that is masked. */
export interface SecretSpan extends Span {
  /** The JSON that replaces a string of which only parts are secret. By default, the mask replaces the value. */
  replacement?: Buffer;
}

/** An object member: its decoded name and the span of its value. */
export interface JsonMember extends Span {
  name: string;
}

/**
 * Offsets that the scanner recorded, so that lookups need not scan again. The two maps omit short values and values
 * that are nested in an array.
 */
export interface ScanIndex {
  /** The end offset of an object or array, by its start offset. */
  endByStart: Map<number, number>;
  /** The element spans of an array, by its start offset. */
  elementsByStart: Map<number, Span[]>;
  /** The value spans of all secret fields at any depth, in document order. */
  secretSpans: SecretSpan[];
}

export type JsonType = "object" | "array" | "string" | "number" | "boolean" | "null";

const { BACKSLASH, OPEN_ARRAY, OPEN_OBJECT, QUOTE } = BYTE;
const TYPE_BY_FIRST_CHARACTER: Record<string, JsonType> = {
  "{": "object",
  "[": "array",
  '"': "string",
  t: "boolean",
  f: "boolean",
  n: "null",
};
const MASK_JSON = Buffer.from(JSON.stringify(MASK));

/** A read-only view of valid, minified UTF-8 JSON that is navigated without parsing it. `scanJson` creates it. */
export class JsonText {
  readonly root: Span;
  readonly #bytes: Buffer;
  readonly #scanIndex: ScanIndex;
  #view?: DataView;

  /** `heapFraction` estimates the fraction of the heap, from 0 to 1, that navigating the document may allocate. */
  constructor(
    bytes: Buffer,
    scanIndex: ScanIndex,
    readonly heapFraction: number,
  ) {
    this.root = { start: 0, end: bytes.length };
    this.#bytes = bytes;
    this.#scanIndex = scanIndex;
  }

  getType(value: Span): JsonType {
    return TYPE_BY_FIRST_CHARACTER[String.fromCharCode(this.#bytes[value.start] as number)] ?? "number";
  }

  /** Returns whether `value` is `null`, `""`, `[]` or `{}`. */
  isEmpty(value: Span): boolean {
    const type = this.getType(value);
    return type === "null" || (type !== "number" && value.end - value.start === 2);
  }

  /**
   * Returns the bytes of `value` with secret fields masked. All JSON that is sent to a caller must be masked this way.
   */
  getMaskedBytes(value: Span): Buffer {
    const parts: Buffer[] = [];
    let offset = value.start;
    for (let index = this.#findNextSecretIndex(offset); ; index++) {
      const secretSpan = this.#scanIndex.secretSpans[index];
      if (!secretSpan || secretSpan.start >= value.end) break;
      const { replacement = MASK_JSON } = secretSpan;
      if (secretSpan.start <= value.start) return replacement;
      parts.push(this.#bytes.subarray(offset, secretSpan.start), replacement);
      offset = secretSpan.end;
    }
    const remainingBytes = this.#bytes.subarray(offset, value.end);
    return parts.length === 0 ? remainingBytes : Buffer.concat([...parts, remainingBytes]);
  }

  /**
   * Returns `getMaskedBytes(value)` as a string. It runs for every projected field of every row, so it allocates a
   * buffer only if `value` contains a secret.
   */
  getMaskedJson(value: Span): string {
    const secretSpan = this.#scanIndex.secretSpans[this.#findNextSecretIndex(value.start)];
    return secretSpan && secretSpan.start < value.end
      ? this.getMaskedBytes(value).toString()
      : this.getUnmaskedJson(value);
  }

  /** Returns a 32-bit checksum of `getMaskedBytes(value)`. It allocates only if `value` contains a secret. */
  computeMaskedChecksum(value: Span): number {
    const secretSpan = this.#scanIndex.secretSpans[this.#findNextSecretIndex(value.start)];
    if (secretSpan && secretSpan.start < value.end) {
      const bytes = this.getMaskedBytes(value);
      return computeChecksum(new DataView(bytes.buffer, bytes.byteOffset), 0, bytes.length);
    }
    this.#view ??= new DataView(this.#bytes.buffer, this.#bytes.byteOffset);
    return computeChecksum(this.#view, value.start, value.end);
  }

  /** Marks `values` as secret. It is for values that the scanner cannot recognize by their key. */
  addSecretSpans(values: readonly SecretSpan[]): void {
    if (values.length === 0) return;
    // For the same value, the mask takes precedence over a replacement.
    const spans = [...this.#scanIndex.secretSpans, ...values].sort(
      (left, right) => left.start - right.start || Number(!!left.replacement) - Number(!!right.replacement),
    );
    const outermostSpans: SecretSpan[] = [];
    for (const span of spans) if (span.start >= (outermostSpans.at(-1)?.end ?? 0)) outermostSpans.push(span);
    this.#scanIndex.secretSpans = outermostSpans;
  }

  /** Returns whether `value` is, or is nested in, the value of a secret field. */
  isSecret(value: Span): boolean {
    return this.getMaskedBytes(value) === MASK_JSON;
  }

  /** Returns the JSON of `value`, including secrets. Use it for pagination, and never in output. */
  getUnmaskedJson(value: Span): string {
    return this.#bytes.toString("utf8", value.start, value.end);
  }

  /** Returns the decoded content of a string `value`, or the JSON of any other value. Secrets are not masked. */
  getUnmaskedText(value: Span): string {
    if (this.#bytes[value.start] !== QUOTE) return this.getUnmaskedJson(value);
    const content = this.#bytes.toString("utf8", value.start + 1, value.end - 1);
    return content.includes("\\") ? JSON.parse(`"${content}"`) : content;
  }

  /** Returns the elements of `array`, or an empty list if it is not an array. */
  getElements(array: Span): Span[] {
    const indexedElements = this.#scanIndex.elementsByStart.get(array.start);
    if (indexedElements) return indexedElements.slice();
    const elements: Span[] = [];
    if (this.#bytes[array.start] !== OPEN_ARRAY) return elements;
    for (let start = array.start + 1; start < array.end - 1; ) {
      const end = this.#findEnd(start);
      elements.push({ start, end });
      start = end + 1;
    }
    return elements;
  }

  /**
   * Returns the members of `object`, or an empty list if it is not an object. Stops after the first member for which
   * `shouldStop` returns true.
   */
  getMembers(object: Span, shouldStop?: (member: JsonMember) => boolean): JsonMember[] {
    const members: JsonMember[] = [];
    if (this.#bytes[object.start] !== OPEN_OBJECT) return members;
    for (let offset = object.start + 1; offset < object.end - 1; ) {
      const nameEnd = findStringEnd(this.#bytes, offset);
      const name = this.getUnmaskedText({ start: offset, end: nameEnd });
      const member = { name, start: nameEnd + 1, end: this.#findEnd(nameEnd + 1) };
      members.push(member);
      if (shouldStop?.(member)) break;
      offset = member.end + 1;
    }
    return members;
  }

  /**
   * Returns the value of the first member of `object` called `name`. It runs for every row of a list, so it compares
   * keys as bytes, and decodes only those with an escape or a non-ASCII character.
   */
  findMember(object: Span, name: string): Span | undefined {
    const bytes = this.#bytes;
    if (bytes[object.start] !== OPEN_OBJECT) return undefined;
    for (let offset = object.start + 1; offset < object.end - 1; ) {
      const start = findStringEnd(bytes, offset) + 1;
      const end = this.#findEnd(start);
      if (this.#matchesName(offset, start - 1, name)) return { start, end };
      offset = end + 1;
    }
    return undefined;
  }

  #matchesName(start: number, end: number, name: string): boolean {
    for (let offset = start + 1; offset < end - 1; offset++) {
      const byte = this.#bytes[offset] as number;
      if (byte === BACKSLASH || byte > 0x7f) return this.getUnmaskedText({ start, end }) === name;
      if (byte !== name.charCodeAt(offset - start - 1)) return false;
    }
    return end - start - 2 === name.length;
  }

  #findEnd(start: number): number {
    const firstByte = this.#bytes[start];
    const indexedEnd =
      firstByte === OPEN_OBJECT || firstByte === OPEN_ARRAY ? this.#scanIndex.endByStart.get(start) : undefined;
    return indexedEnd ?? findValueEnd(this.#bytes, start);
  }

  /** Binary search for the index of the first secret span that ends after `offset`. */
  #findNextSecretIndex(offset: number): number {
    let low = 0;
    let high = this.#scanIndex.secretSpans.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#scanIndex.secretSpans[middle] as Span).end > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
