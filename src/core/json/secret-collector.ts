/** Receives the scanner's flagged fields, and records the secrets and the candidates for `findContextualSecrets`. */
import { BYTE } from "./bytes.ts";
import { hasCandidateCell, hasCandidateString, type SecretCandidate } from "./contextual-secrets.ts";
import type { Span } from "./json-text.ts";
import { CONTAINS_KEY_FLAGS, KEY_FLAGS, NON_SECRET_VALUE_PATTERN, type SecretFieldMatcher } from "./secret-fields.ts";
import { isSecretValue } from "./secret-values.ts";

const { COLON, OPEN_ARRAY, OPEN_OBJECT, QUOTE } = BYTE;
const { containsSecret, containsCard, endsLikeCode, endsLikeNumber, endsLikeName, endsLikeValue, endsLikeColumns } =
  KEY_FLAGS;
/** A key with one of these flags is examined by itself. The other flags matter only in combination. */
const FIELD_FLAGS = (CONTAINS_KEY_FLAGS & ~containsCard) | endsLikeCode | endsLikeNumber;
const PAIR_FLAGS = endsLikeName | endsLikeValue;

/** The flag of an object in which a field is secret or not depending on the other fields. */
const NEEDS_CONTEXT = 0x100;
/** The flags of an object with a field like `cardCode`, and with one like `cardNumber`. Only both need context. */
const HAS_CARD_CODE = 0x200;
const HAS_CARD_NUMBER = 0x400;
const CARD_DETAIL_FLAGS = HAS_CARD_CODE | HAS_CARD_NUMBER;

const MIN_CARD_NUMBER_LENGTH = 12;
const MAX_CHECK_RESULT_LENGTH = 20;

function isDigit(byte = 0): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

export class SecretCollector {
  /** The objects and arrays in which a value may be secret because of the values around it. */
  readonly candidates: SecretCandidate[] = [];
  /** The start offset of the most recent array of arrays. */
  #lastTableStart = -1;
  /** The start offset of the most recent value that would be secret in a card, such as that of `"code":"123"`. */
  #lastDigitsStart = -1;

  /** Adds the secrets of `bytes` to `secretSpans`. `countField` is called for each, and throws at the heap limit. */
  constructor(
    readonly bytes: Buffer,
    readonly matcher: SecretFieldMatcher,
    readonly secretSpans: Span[],
    readonly countField: () => void,
  ) {}

  /**
   * Records the value from `start` to `end` if the key at `nameStart`, which has `keyFlags`, names a secret.
   * Returns the flags that the field contributes to its object.
   */
  examineField(keyFlags: number, nameStart: number, start: number, end: number): number {
    const { bytes, matcher } = this;
    const hasDigits = isDigit(bytes[start + (bytes[start] === OPEN_ARRAY ? 2 : 1)]);
    const mayBeCardNumber = hasDigits && end - start >= MIN_CARD_NUMBER_LENGTH;
    if (mayBeCardNumber || (hasDigits && keyFlags & (PAIR_FLAGS | endsLikeCode))) this.#lastDigitsStart = start;
    const fieldFlags = keyFlags & FIELD_FLAGS;
    if (fieldFlags !== 0 && (fieldFlags !== endsLikeNumber || mayBeCardNumber)) {
      if (matcher.jsonKeyCache.matchesKey(bytes, nameStart, start - 1)) {
        if (!this.#isCheckResult(nameStart, start, end)) this.#addSecret({ start, end });
        return keyFlags;
      }
      if (fieldFlags !== containsSecret && this.#isContextualKey(nameStart, start)) return NEEDS_CONTEXT;
    }
    if ((keyFlags & containsCard) === 0) return keyFlags;

    const isContainer = bytes[start] === OPEN_OBJECT || bytes[start] === OPEN_ARRAY;
    if (isContainer ? this.#lastDigitsStart > start : mayBeCardNumber)
      return this.#isContextualKey(nameStart, start) ? NEEDS_CONTEXT : keyFlags;
    if (keyFlags & endsLikeNumber && this.#isContextualKey(nameStart, start)) return keyFlags | HAS_CARD_NUMBER;
    return hasDigits && keyFlags & endsLikeName ? keyFlags | HAS_CARD_CODE : keyFlags;
  }

  /**
   * Records the object from `start` to `end` as a candidate, if the `objectFlags` of its fields call for that.
   * `arrayStart` is the start offset of the innermost array that contains it.
   */
  examineObject(objectFlags: number, start: number, end: number, arrayStart: number): void {
    const isCandidate =
      objectFlags & NEEDS_CONTEXT ||
      (objectFlags & CARD_DETAIL_FLAGS) === CARD_DETAIL_FLAGS ||
      (objectFlags & endsLikeColumns && this.#lastTableStart > start) ||
      ((objectFlags & PAIR_FLAGS) === PAIR_FLAGS &&
        hasCandidateString(this.bytes, start, end - 1, this.matcher.candidateTrigrams));
    if (isCandidate) this.#addCandidate(start, end, arrayStart);
  }

  /** Records the array of arrays from `start` to `end` as a candidate, if a cell may be a sensitive name. */
  examineTable(start: number, end: number, arrayStart: number): void {
    this.#lastTableStart = start;
    // A first row that starts with a number is neither a header nor a name-and-value pair.
    if (!isDigit(this.bytes[start + 2]) && hasCandidateCell(this.bytes, start, end - 1, this.matcher.candidateTrigrams))
      this.#addCandidate(start, end, arrayStart);
  }

  #isContextualKey(nameStart: number, valueStart: number): boolean {
    return this.matcher.contextualKeyCache.matchesKey(this.bytes, nameStart, valueStart - 1);
  }

  /** Whether the field at `nameStart` has the result of a security code's check, as `"cvv":"M"` does. */
  #isCheckResult(nameStart: number, start: number, end: number): boolean {
    const { bytes } = this;
    return (
      bytes[start] === QUOTE &&
      end - start <= MAX_CHECK_RESULT_LENGTH &&
      this.matcher.verificationCodeKeyCache.matchesKey(bytes, nameStart, start - 1) &&
      !isSecretValue("verificationCode", bytes.toString("latin1", start + 1, end - 1))
    );
  }

  #addCandidate(start: number, end: number, arrayStart: number): void {
    this.countField();
    this.candidates.push({ start, end, fieldValueStart: this.bytes[start - 1] === COLON ? start : arrayStart });
  }

  /** Adds `value` to `secretSpans`, unless it discloses nothing. */
  #addSecret(value: Span): void {
    const { bytes, secretSpans } = this;
    const isShort = value.end - value.start <= "false".length;
    if (isShort && NON_SECRET_VALUE_PATTERN.test(bytes.toString("latin1", value.start, value.end))) return;
    // Secrets nested in `value` were recorded first. Masking `value` covers them.
    while ((secretSpans.at(-1)?.start ?? -1) > value.start) secretSpans.pop();
    this.countField();
    secretSpans.push(value);
  }
}
