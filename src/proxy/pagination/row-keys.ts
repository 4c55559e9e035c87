import { hash } from "node:crypto";
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { memoize } from "../../core/memoize.ts";
import { normalizeName, splitWords } from "../../core/text/words.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import type { Envelope } from "./envelope.ts";

/**
 * How duplicate rows are recognized: by the named key fields; by `content`, if rows have a unique field but the key
 * is unknown; or not at all (`none`), if distinct rows may have equal content.
 */
export type RowKeySelector = string[] | "content" | "none";

/** The keys of a page's rows, in order and as a set. */
interface PageRowKeys {
  keys: string[];
  distinctKeys: Set<string>;
}

const ID_SUFFIX_PATTERN = /(id|uuid|guid|entry|number|num|no|code|key)$/;
const ID_WORD_PATTERN = new RegExp(`^${ID_SUFFIX_PATTERN.source}`);
const MAX_ID_LIKE_FIELDS = 3;
/** With fewer rows, a field can be unique by chance. */
const MIN_ROWS_FOR_CONTENT_KEY = 3;
const FINGERPRINT_LENGTH = 8;
const CONTENT_FINGERPRINT_LENGTH = 4;

/** Selects the row key on the first page: the first of `candidateKeys` that is unique among that page's rows. */
export function detectRowKey(
  { json, rows }: Envelope,
  { candidateKeys, isKeyKnown }: PaginationPlan,
): { keySelector: RowKeySelector } & Partial<PageRowKeys> {
  const fieldNames = rows[0] ? json.getMembers(rows[0]).map(({ name }) => name) : [];
  const getNormalizedNames = memoize(() => fieldNames.map(normalizeName));
  const findFieldName = (name: string): string | undefined =>
    fieldNames.includes(name) ? name : fieldNames[getNormalizedNames().indexOf(normalizeName(name))];
  for (const candidateKey of candidateKeys) {
    const keyFields = candidateKey.map(findFieldName);
    if (!keyFields.every((name) => name !== undefined)) continue;
    const pageRowKeys = findDistinctRowKeys(json, rows, keyFields);
    if (pageRowKeys) return { keySelector: keyFields, ...pageRowKeys };
  }
  if (isKeyKnown || rows.length < MIN_ROWS_FOR_CONTENT_KEY) return { keySelector: "none" };
  // The suffix is tested first, because a row may have hundreds of fields and `splitWords` is slow.
  const idLikeNames = fieldNames
    .filter(
      (name, index) =>
        ID_SUFFIX_PATTERN.test(getNormalizedNames()[index] as string) &&
        ID_WORD_PATTERN.test(splitWords(name).at(-1) ?? ""),
    )
    .slice(0, MAX_ID_LIKE_FIELDS);
  const hasUniqueField = idLikeNames.some((name) => findDistinctRowKeys(json, rows, [name]));
  return { keySelector: hasUniqueField ? "content" : "none" };
}

/** Returns the keys of `rows`, or `undefined` if two rows with different content have equal `keyFields`. */
function findDistinctRowKeys(json: JsonText, rows: Span[], keyFields: string[]): PageRowKeys | undefined {
  const keys = rows.map((row) => getRowKey(json, row, keyFields));
  const distinctKeys = new Set(keys);
  const isUnique =
    distinctKeys.size === keys.length ||
    distinctKeys.size === new Set(rows.map((row) => getRowKey(json, row, "content"))).size;
  return isUnique ? { keys, distinctKeys } : undefined;
}

/** Returns the values of the key fields of `row`, or a hash of `row` if there are none or one is null or missing. */
export function getRowKey(json: JsonText, row: Span, keySelector: RowKeySelector): string {
  let key = "";
  for (const name of typeof keySelector === "string" ? [] : keySelector) {
    const member = json.findMember(row, name);
    if (!member || json.getType(member) === "null") return getRowKey(json, row, "content");
    key += key ? `,${json.getUnmaskedJson(member)}` : json.getUnmaskedJson(member);
  }
  return key || hash("sha1", json.getMaskedBytes(row), "base64url");
}

/** Returns `getRowKey` of each row of `envelope`. */
export function getRowKeys({ json, rows }: Envelope, keySelector: RowKeySelector): string[] {
  return rows.map((row) => getRowKey(json, row, keySelector));
}

/** Returns a short hash of `key`, which identifies a row or a page in `_cursor` without including its data. */
export function computeKeyFingerprint(key: string): string {
  return hash("sha1", key, "base64url").slice(0, FINGERPRINT_LENGTH);
}

/** Returns the fingerprint of the key of `row`, followed by a fingerprint of its content. */
export function computeRowFingerprint(json: JsonText, row: Span, keySelector: RowKeySelector): string {
  const contentFingerprint = getRowKey(json, row, "content").slice(0, CONTENT_FINGERPRINT_LENGTH);
  return computeKeyFingerprint(getRowKey(json, row, keySelector)) + contentFingerprint;
}

/** Whether `rowFingerprint` belongs to a row that has `key`. */
export function matchesRowKey(rowFingerprint: string | undefined, key: string): boolean {
  return rowFingerprint?.startsWith(computeKeyFingerprint(key)) ?? false;
}
