/** Reads what the fields beside a nested list state about its length: a count, a flag or a next link. */
import { LRUCache } from "lru-cache";
import type { JsonType } from "../../core/json/json-text.ts";
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { splitWords, toSingular, truncateText } from "../../core/text/words.ts";
import {
  classifyEnvelopeField,
  type EnvelopeFieldRole,
  normalizeEnvelopeFieldName,
} from "../../namespaces/pagination/field-roles.ts";
import { isRowArrayName } from "../../namespaces/pagination/row-array.ts";
import { hasItemField, isAmountName, isFieldSum, isQuantitySum, mayHaveAmounts } from "./list-items.ts";

export interface ListSignals {
  /** Describes the field that shows the list to be partial, as in `total is 30`. */
  partialReason?: string;
  /** A count or a flag confirms that the list has all of its items. */
  isConfirmedComplete: boolean;
  totalCount?: number;
  nextLink?: string;
}

/** A scalar that may describe a list. `name` is normalized, and `label` is the dotted path that the API sent. */
interface SignalField {
  label: string;
  name: string;
  role: EnvelopeFieldRole;
  value: unknown;
}

const METADATA_NAME_PATTERN = /^(object|kind|type|url|href|uri|@.*|__.*)$/;
const PAGINATION_OBJECT_PATTERN = /^_?(meta(data)?|links|pag(e|ing|ination)(_?info)?|next)$/i;
/** Names that are pagination fields even among a record's own data, unlike `limit`, `size` or `page`. */
const PAGINATION_NAME_PATTERN =
  /^(max(results|items|records|rows)|\w*perpage|pagesize|startindex|currentpage|startat)$/;
/** The signals that describe a list even among a record's own data, with no pagination field beside them. */
const UNAMBIGUOUS_SIGNAL_PATTERN =
  /^(total(count|results|records)|(has|is)?more(results|items|records)?|(is)?truncated|hasnextpage|next(page\w*|cursor|token))$/;
/** The role of a sibling that is named after the list, by its name with `*` in place of the list's name. */
const NAMED_SIGNAL_RULES: [RegExp, EnvelopeFieldRole][] = [
  [
    /^\*(odata|total)?count$|^\*counttotal$|^(total)?(count|n|nb|num|number)(of)?\*$|^total\*count$|^\*length$/,
    "total",
  ],
  [/^\*total$|^total\*$/, "ambiguousTotal"],
  [/^(has)?more\*(available)?$|^\*(has)?more$|^(is|are)?\*(is|are)?truncated$|^truncated\*$|^\*hasnextpage$/, "more"],
  [/^(is|are)?\*(is|are)?(partial|incomplete|capped|clipped|cutoff|abridged|overflow(ed)?)$/, "more"],
  [/^(is|are)?\*(list)?(is|are)?complete$|^(has)?all\*(loaded|included|returned|fetched)$|^hasall\*$/, "last"],
  [/^\*(total)?(size|len)$/, "count"],
  [/^(remaining|omitted|more)\*(count)?$|^\*(remaining|omitted)(count)?$/, "more"],
  [/^\*(odata)?next(page|link|url|uri|cursor|token)*$|^next\*(page\w*|cursor|token)$/, "next"],
];
const SIGNAL_WORD_PATTERN =
  /count|total|length|more|truncated|partial|complete|capped|clipped|cut ?off|abridged|overflow|remaining|omitted|summary|next|size|\b(len|all)\b|^(n|nb|num\w*) /;
const SCALAR_TYPES: JsonType[] = ["number", "string", "boolean"];
const TEXT_NAME_PATTERN = /^(text|body|content|message)$/i;
/** Lists that are an attribute of their row, so that the row's `total_count` counts something else. */
const ATTRIBUTE_LIST_NAME_PATTERN = /(tags|labels|categories|keywords|flags|topics)$/i;
const FILE_LIST_NAME_PATTERN = /(file|attachment|document|image|photo|upload|asset)s?$/i;
const PROGRESS_NAME_PATTERN = /^(is_?)?(complete|done|finished)/i;
const WORK_LIST_NAME_PATTERN = /(task|step|todo|check|milestone|payment|approval|signature)s$/i;
const COUNT_TEXT_PATTERN = /^\d{1,15}$/;
const LINK_PATTERN = /[/?]/;
const MAX_LABEL_CHARS = 200;

/** The API controls the field names, so the cache is bounded. An empty string means no role. */
const namedRoleCache = new LRUCache<string, EnvelopeFieldRole | "">({
  maxSize: 200_000,
  sizeCalculation: (_, key) => key.length + 20,
});

const signalNameCache = new LRUCache<string, boolean>({
  maxSize: 200_000,
  sizeCalculation: (_, key) => key.length + 20,
});

/** Whether a member called `name` can be a signal for any list. It runs for every member of every row. */
export function mayBeSignal(name: string): boolean {
  let isCandidate = signalNameCache.get(name);
  if (isCandidate === undefined) {
    isCandidate =
      PAGINATION_OBJECT_PATTERN.test(name) ||
      SIGNAL_WORD_PATTERN.test(splitWords(name).join(" ")) ||
      SCALAR_TYPES.some((type) => classifyEnvelopeField([name], type).role !== undefined);
    signalNameCache.set(name, isCandidate);
  }
  return isCandidate;
}

/** Whether the member `name` with `value` can describe the array beside it, as opposed to being a record's data. */
export function isEnvelopeMetadata(name: string, value: unknown): boolean {
  if (PAGINATION_OBJECT_PATTERN.test(name) || METADATA_NAME_PATTERN.test(name)) return true;
  return classifyEnvelopeField([name], getJsonType(value)).role !== undefined;
}

/** Whether the field `name` may describe the list `listName` beside it, so that a projection must keep it. */
export function isListSignalName(name: string, listName: string): boolean {
  return getNamedRole(name, listName) !== "" || UNAMBIGUOUS_SIGNAL_PATTERN.test(normalizeEnvelopeFieldName(name));
}

/** Whether a member called `name`, at any depth of a top-level row, may describe that row's array `listName`. */
export function mayDescribeRowArray(name: string, listName: string): boolean {
  const isPaginationName =
    PAGINATION_NAME_PATTERN.test(normalizeEnvelopeFieldName(name)) || /^_?(pag|limit$)/i.test(name);
  return mayBeSignal(name) && (isPaginationName || isListSignalName(name, listName));
}

/**
 * Returns what the members of `container` state about `items`, which are the items of its member `listName`.
 * `isTopLevelRow` is true if `container` is a row of the list tool, which is a record and never an envelope.
 */
export function readListSignals(
  container: JsonObject,
  listName: string,
  items: unknown[],
  isTopLevelRow: boolean,
): ListSignals {
  const fields = [
    ...findNamedSignals(container, listName, items),
    ...findUnnamedSignals(container, listName, items, isTopLevelRow),
  ];
  if (fields.length === 0) return { isConfirmedComplete: false };
  const findFields = (...roles: EnvelopeFieldRole[]): SignalField[] =>
    fields.filter(({ role }) => roles.includes(role));
  const [countField] = findFields("total", "ambiguousTotal", "count")
    .filter(({ value }) => COUNT_TEXT_PATTERN.test(String(value)) && !isQuantitySum(Number(value), items))
    .sort((left, right) => Number(right.value) - Number(left.value));
  const totalCount = countField && Number(countField.value);
  const flagFields = findFields("more", "last");
  const moreField = flagFields.find(({ role, value }) => value === (role === "more"));
  const nextFields = findFields("next");
  const nextField = nextFields.find(({ value }) => Boolean(value));
  const isEndReported = !moreField && (flagFields.length > 0 || totalCount === items.length);
  const hasEndSignal = isEndReported || totalCount !== undefined || nextFields.length > 0;
  const partialField =
    ((totalCount ?? 0) > items.length ? countField : undefined) ??
    moreField ??
    // An OData count can be that of the embedded page, so it does not overrule the next link.
    (isEndReported && !/@|__/.test(nextField?.label ?? "") ? undefined : nextField) ??
    findFields("pageCount").find(({ value }) => !isEndReported && Number(value) > 1) ??
    (hasEndSignal ? undefined : findWeakPartialSignal(fields, items.length));
  const linkField = nextFields.find(({ value }) => typeof value === "string" && LINK_PATTERN.test(value));
  return {
    partialReason: partialField && truncateText(`${partialField.label} is ${partialField.value}`, MAX_LABEL_CHARS),
    isConfirmedComplete: !partialField && isEndReported,
    totalCount,
    nextLink: linkField?.value as string | undefined,
  };
}

/** Returns a field that suggests more items, for a list of `itemCount` items with no count, flag or next link. */
function findWeakPartialSignal(fields: SignalField[], itemCount: number): SignalField | undefined {
  if (itemCount === 0) return undefined;
  const hasPosition = fields.some(({ role }) => role === "page" || role === "offset");
  return fields.find(({ name, role, value }) => {
    if (role === "cursor") return Boolean(value);
    // `size` is a page size if a page number or an offset accompanies it. Otherwise it may count all items.
    const canBeTotal = name === "size" && !hasPosition;
    return role === "size" && (canBeTotal ? Number(value) >= itemCount : Number(value) === itemCount);
  });
}

/** Returns the siblings that are named after `listName`, such as `comments_count` and `Lines@odata.nextLink`. */
function findNamedSignals(container: JsonObject, listName: string, items: unknown[]): SignalField[] {
  const fields: SignalField[] = [];
  for (const name in container) {
    const role = mayBeSignal(name) ? getNamedRole(name, listName) : "";
    if (role === "") continue;
    const value = container[name];
    const flag = parseFlag(value);
    if (role === "last") {
      // `tasks_complete` reports progress, so a true value confirms nothing, and a false one may not concern the length.
      const isProgress = WORK_LIST_NAME_PATTERN.test(listName) || hasItemField(items, PROGRESS_NAME_PATTERN);
      if (flag === false && !(isProgress && /complete$/i.test(name)))
        fields.push({ label: name, name, role, value: flag });
      continue;
    }
    // `attachments_size` is in bytes, and a size that equals the length may be the page size.
    const isByteSize = (): boolean => FILE_LIST_NAME_PATTERN.test(listName) || hasItemField(items, /size|bytes/i);
    if (role === "count" && (Number(value) === items.length || isByteSize())) continue;
    // `lines_total` and `total_taxes` are amounts, and `payments_next` may be a date.
    if (role === "ambiguousTotal" && (typeof value !== "number" || mayHaveAmounts(listName, items))) continue;
    if (role === "next" && /next$/i.test(name) && !String(value).includes("?")) continue;
    if (role !== "more") fields.push({ label: name, name, role, value });
    else if (flag !== undefined && (typeof value === "boolean" || !/remaining|omitted|count|^more/i.test(name)))
      fields.push({ label: name, name, role, value: flag });
    // `remaining_comments` counts the omitted items, but `remaining_payments` may count those that are not yet due.
    else if (Number.isInteger(Number(value)) && Number(value) > 0 && !mayHaveAmounts(listName, items))
      fields.push({ label: name, name, role: "total", value: items.length + Number(value) });
  }
  return fields;
}

/** Returns the value of a flag that is a boolean, `0` or `1`, or a word such as `"true"` or `"N"`. */
function parseFlag(value: unknown): boolean | undefined {
  const text = typeof value === "object" ? "" : String(value);
  return /^(true|1|yes|y)$/i.test(text) || (/^(false|0|no|n)$/i.test(text) ? false : undefined);
}

function getNamedRole(name: string, listName: string): EnvelopeFieldRole | "" {
  const cacheKey = `${listName}\n${name}`;
  let role = namedRoleCache.get(cacheKey);
  if (role === undefined) {
    const joinWords = (text: string): string =>
      splitWords(text)
        .map((word) => (word === "has" || word === "is" ? word : toSingular(word)))
        .join("");
    const noun = joinWords(listName);
    const templates = [noun, noun.replace(/(id|list|item)$/, "")]
      .filter(Boolean)
      .map((candidate) => joinWords(name).replace(candidate, "*"));
    role = NAMED_SIGNAL_RULES.find(([pattern]) => templates.some((template) => pattern.test(template)))?.[1] ?? "";
    namedRoleCache.set(cacheKey, role);
  }
  return role;
}

/** Returns the siblings such as `total` and `has_more`, if they describe the list and not the record around it. */
function findUnnamedSignals(
  container: JsonObject,
  listName: string,
  items: unknown[],
  isTopLevelRow: boolean,
): SignalField[] {
  const fields = flattenSignalFields(container, []);
  if (fields.length === 0) return fields;
  const otherNames = Object.keys(container).filter((name) => name !== listName);
  const hasObjects = (value: unknown): boolean => Array.isArray(value) && value.some(isObject);
  // Beside a list of records, an unnamed signal does not describe a list of scalars.
  if (!hasObjects(items) && otherNames.some((name) => hasObjects(container[name]))) return [];
  // A record's own `limit` can equal the length by chance, so it needs a position, or a total that is no amount.
  const hasPositionOrTotal = fields.some(
    ({ role, value }) =>
      role === "offset" || role === "page" || (/total/i.test(role) && !isFieldSum(Number(value), items, isAmountName)),
  );
  const hasPaginationField = fields.some(
    ({ name, role, value }) =>
      (PAGINATION_NAME_PATTERN.test(name) && Number(value) < 1e7) ||
      (role === "size" && name === "limit" && Number(value) === items.length && hasPositionOrTotal),
  );
  if (hasPaginationField) return fields;
  const isEnvelope = !isTopLevelRow && otherNames.every((name) => isEnvelopeMetadata(name, container[name]));
  if (!isEnvelope) {
    // In a nested object, `total` counts `items` or `data` unless it can be their amount.
    const isTotalCount =
      !isTopLevelRow && items.length > 0 && isRowArrayName(listName) && !mayHaveAmounts(listName, items);
    // A row's `truncated` beside a list of scalars, such as tags, describes the row's text.
    const isScalarColumn = isTopLevelRow && !hasObjects(items) && !isRowArrayName(listName);
    return fields.filter(({ name, label, role }) => {
      if (role === "ambiguousTotal" && label === "total") return isTotalCount;
      if (role === "total" && ATTRIBUTE_LIST_NAME_PATTERN.test(listName)) return false;
      if (isScalarColumn && /truncated$/.test(name) && otherNames.some((other) => TEXT_NAME_PATTERN.test(other)))
        return false;
      return UNAMBIGUOUS_SIGNAL_PATTERN.test(name) || /^_?pag.*\./i.test(label);
    });
  }
  const isPage =
    fields.some(({ role }) => role !== "ambiguousTotal") || /^(data|results|records|nodes|edges)$/.test(listName);
  return fields.filter(
    ({ name, role }) => name !== "done" && (role !== "ambiguousTotal" || isPage || !mayHaveAmounts(listName, items)),
  );
}

/** Returns the members of `object` that have a pagination role, including those of objects such as `pageInfo`. */
function flattenSignalFields(object: JsonObject, parentPath: string[]): SignalField[] {
  const fields: SignalField[] = [];
  for (const name in object) {
    const value = object[name];
    if (Array.isArray(value) || (parentPath.length === 0 && !mayBeSignal(name))) continue;
    const path = [...parentPath, name];
    if (isObject(value)) {
      if (parentPath.length < 2 && (PAGINATION_OBJECT_PATTERN.test(name) || (name === "summary" && "data" in object)))
        fields.push(...flattenSignalFields(value, path));
      continue;
    }
    const { role } = classifyEnvelopeField(path, getJsonType(value));
    if (role && role !== "ignored" && role !== "self")
      fields.push({ label: path.join("."), name: normalizeEnvelopeFieldName(name), role, value });
  }
  return fields;
}

function getJsonType(value: unknown): JsonType {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (isObject(value)) return "object";
  if (typeof value === "string") return "string";
  return typeof value === "boolean" ? "boolean" : "number";
}
