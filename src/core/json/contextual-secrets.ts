/**
 * Finds the values that are secret because of what surrounds them: a card's number, a header, the value of a
 * name-and-value pair, and a column of tuples. It examines only the candidates that the scanner has recorded.
 */
import { normalizeName } from "../text/words.ts";
import { BYTE } from "./bytes.ts";
import type { JsonMember, JsonText, Span } from "./json-text.ts";
import {
  findPairIndexes,
  findSecretTupleCells,
  getMaskableText,
  isSecretPair,
  SecretCellFinder,
} from "./secret-cells.ts";
import { advanceTrigram, KEY_FLAGS, type SecretFieldMatcher } from "./secret-fields.ts";
import { maskSecretsInText } from "./secret-text.ts";
import { getFieldContext, isSecretValue, resolveWrapperName, TYPE_FIELD_PATTERN } from "./secret-values.ts";
import { findStringEnd, findValueEnd } from "./skip.ts";

/** An object, or an array of arrays. */
export interface SecretCandidate extends Span {
  /** The start of the field value that the candidate is, or is an element of. The field's key precedes it. */
  fieldValueStart: number;
}

/** Matches the normalized name of a field that lists the columns of the tuples beside it. */
export const COLUMN_LIST_NAME_PATTERN: RegExp = /^(columns?|cols|headers?|fields|column(names|headers))$/;
/** A header may follow title rows, but not more than this many. */
export const MAX_HEADER_ROW_COUNT = 10;

const { BACKSLASH, OPEN_ARRAY, QUOTE } = BYTE;
const SENSITIVE_NAME_FLAGS =
  KEY_FLAGS.containsSecret | KEY_FLAGS.containsContextual | KEY_FLAGS.endsLikeCode | KEY_FLAGS.endsLikeNumber;
/** A header with a `value` column may head name-and-value pairs. */
const HEADER_FLAGS = SENSITIVE_NAME_FLAGS | KEY_FLAGS.endsLikeValue;
const MAX_NAME_BYTES = 200;
/** How many levels below a card's field are searched for its number and code. */
const MAX_CARD_DEPTH = 3;

/** Returns the secret values in `candidates`. `bytes` is the content of `json`. */
export function findContextualSecrets(
  json: JsonText,
  bytes: Buffer,
  candidates: readonly SecretCandidate[],
  matcher: SecretFieldMatcher,
): Span[] {
  const findInTable = (table: Span, columnNames?: string[]): Span[] => {
    const finder = new SecretCellFinder(matcher, columnNames);
    return json.getElements(table).flatMap((row, index) => {
      const mayHaveSecret =
        index < MAX_HEADER_ROW_COUNT ||
        finder.hasSensitiveColumns ||
        isCandidateString(bytes, row.start + 1, matcher.candidateTrigrams);
      return mayHaveSecret ? findSecretTupleCells(json, row, finder) : [];
    });
  };
  return candidates.flatMap((candidate) => {
    if (json.getType(candidate) === "array") return findInTable(candidate);
    const members = json.getMembers(candidate);
    const { fieldValueStart } = candidate;
    const precedingText = bytes.toString("latin1", Math.max(0, fieldValueStart - 40), fieldValueStart);
    const parentName = /([\w-]+)":$/.exec(precedingText)?.[1] ?? "";
    const columnList = members.find(({ name }) => COLUMN_LIST_NAME_PATTERN.test(normalizeName(name)));
    const columnNames = (columnList ? json.getElements(columnList) : []).map((column) =>
      json.getUnmaskedText(json.findMember(column, "name") ?? json.findMember(column, "label") ?? column),
    );
    const tables = members.filter((member) => columnNames.length > 0 && member !== columnList);
    return [
      ...findSecretMembers(json, members, parentName, matcher),
      ...tables.flatMap((table) => findInTable(table, columnNames)),
    ];
  });
}

/**
 * Returns the secret values among the `members` of an object, which is in a field called `parentName`. `cardDepth` is
 * the number of levels by which the object is nested in a card's field.
 */
function findSecretMembers(
  json: JsonText,
  members: JsonMember[],
  parentName: string,
  matcher: SecretFieldMatcher,
  cardDepth = 0,
): Span[] {
  const names = members.map(({ name }) => name);
  const types = members.filter(({ name }) => TYPE_FIELD_PATTERN.test(name)).map((type) => json.getUnmaskedText(type));
  const context = getFieldContext(names, parentName, types);
  const resolveName = ({ name }: JsonMember): string => (cardDepth > 0 ? resolveWrapperName(name, parentName) : name);
  const findNestedSecrets = (member: JsonMember): Span[] => {
    const name = resolveName(member);
    if (cardDepth === MAX_CARD_DEPTH || !/^card(Number)?$/.test(matcher.getFieldKind(name) ?? "")) return [];
    return [member, ...json.getElements(member)]
      .filter((value) => json.getType(value) === "object")
      .flatMap((object) => findSecretMembers(json, json.getMembers(object), name, matcher, cardDepth + 1));
  };
  const isSecretMember = (member: JsonMember): boolean => {
    const kind = matcher.getFieldKind(member.name) ?? matcher.getFieldKind(resolveName(member));
    const isHeaderList = /headers?$/i.test(member.name);
    if (!kind && !isHeaderList) return false;
    const texts = [member, ...json.getElements(member)]
      .filter((value) => /^(string|number)$/.test(json.getType(value)))
      .map((value) => json.getUnmaskedText(value));
    if (kind) return texts.some((text) => isSecretValue(kind, text, context));
    // `headers` may be lines such as "Authorization: Bearer …", or an array in which names and values alternate.
    const headerText = texts.join(texts.every((text) => text.includes(":")) ? "\n" : ": ");
    return maskSecretsInText(headerText, matcher, { isHeaders: true }) !== headerText;
  };
  const pairValues = findPairIndexes(names).flatMap(([nameIndex, valueIndex]) => {
    const [name, value] = [members[nameIndex] as Span, members[valueIndex] as Span];
    const isSecret =
      json.getType(name) === "string" &&
      isSecretPair(json.getUnmaskedText(name), getMaskableText(json, value), matcher);
    return isSecret ? value : [];
  });
  return [...members.filter(isSecretMember), ...members.flatMap(findNestedSecrets), ...pairValues];
}

/** Whether a string value of the object from `start` to `end` may be a sensitive name, judged by its `trigrams`. */
export function hasCandidateString(bytes: Buffer, start: number, end: number, trigrams: Uint8Array): boolean {
  for (let offset = start + 1; offset < end; ) {
    const valueStart = findStringEnd(bytes, offset) + 1;
    if (isCandidateString(bytes, valueStart, trigrams)) return true;
    offset = findValueEnd(bytes, valueStart) + 1;
  }
  return false;
}

/**
 * Whether the array of arrays from `start` to `end` may have a sensitive name in a header row, or at the start of a row
 * if its rows may be pairs.
 */
export function hasCandidateCell(bytes: Buffer, start: number, end: number, trigrams: Uint8Array): boolean {
  let minCellCount = Number.POSITIVE_INFINITY;
  for (let rowStart = start + 1, rowIndex = 0; rowStart < end; rowIndex++) {
    if (rowIndex >= MAX_HEADER_ROW_COUNT && minCellCount > 2) return false;
    const rowEnd = findValueEnd(bytes, rowStart);
    let cellCount = 0;
    for (let offset = rowStart + 1; bytes[rowStart] === OPEN_ARRAY && offset < rowEnd - 1; cellCount++) {
      if (isCandidateString(bytes, offset, trigrams, rowIndex === 0 ? HEADER_FLAGS : SENSITIVE_NAME_FLAGS)) return true;
      if (rowIndex >= MAX_HEADER_ROW_COUNT) break;
      offset = findValueEnd(bytes, offset) + 1;
    }
    minCellCount = Math.min(minCellCount, cellCount);
    rowStart = rowEnd + 1;
  }
  return false;
}

function isCandidateString(bytes: Buffer, start: number, trigrams: Uint8Array, flags = SENSITIVE_NAME_FLAGS): boolean {
  if (bytes[start] !== QUOTE) return false;
  let trigram = 0;
  for (let offset = start + 1; bytes[offset] !== QUOTE && offset < start + MAX_NAME_BYTES; offset++) {
    trigram = advanceTrigram(trigram, bytes[offset] as number);
    if (bytes[offset] === BACKSLASH || (trigrams[trigram] as number) & flags) return true;
  }
  return false;
}
