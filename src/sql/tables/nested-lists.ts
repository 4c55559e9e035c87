/** Recognizes the shapes in which a row embeds a list: an array, an envelope, an XML wrapper or a keyed object. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { isSameNoun, normalizeName, splitWords, toSingular } from "../../core/text/words.ts";
import {
  isRecordKey,
  isRowArrayName,
  isSummaryKey,
  selectKeyColumnName,
} from "../../namespaces/pagination/row-array.ts";
import { isEnvelopeMetadata } from "./list-signals.ts";

/** What the rows so far have shown about one field. Instances form a tree whose root represents the row. */
export interface ListFieldNode {
  children: Map<string, ListFieldNode>;
  /** Set once the field is known to be a list. */
  itemKind?: "object" | "scalar";
  /** The name of the element that wraps the items, such as `item`. */
  elementName?: string;
  /** The declared field names of an item, or else those of the first item that was sent in an array. */
  itemFieldNames?: Set<string>;
  /** A value that is not an array was left unchanged, because the field was not yet known to be a list. */
  hasUnconvertedValue?: boolean;
}

/** An OData 2 collection has only `results` and metadata such as `__next` and `__count`. */
const ODATA_ENVELOPE_KEY_PATTERN = /^(results$|__)/;
/** The element names that XML serializers give to the items of any list. */
const ITEM_ELEMENT_PATTERN = /^(item|element|entry|row|record|member)$/i;
/** An XML attribute, such as `@type` in `{"@type": "array", item: […]}`. */
const XML_ATTRIBUTE_PATTERN = /^[@$]/;
/** Fields of one record that commonly have the same shape, so that the record resembles a map of two items. */
const ROLE_NAME_PATTERN =
  /^(debit|credit|from|to|source|target|destination|origin|sender|recipient|payer|payee|buyer|seller|billing|shipping|old|new|before|after|start|end|net|gross)$/;
const LIST_SUFFIX_PATTERN = /_?(list|array|collection)$/i;

/** Returns the items of `value` if it is an array, a `{data, has_more}` envelope or an OData 2 collection. */
export function parseNestedList(value: unknown): { items: unknown[] } | undefined {
  if (Array.isArray(value)) return { items: value };
  if (!isObject(value)) return undefined;
  const arrayName = findKnownEnvelopeArrayName(value);
  return arrayName === undefined ? undefined : { items: value[arrayName] as unknown[] };
}

function findKnownEnvelopeArrayName(value: JsonObject): string | undefined {
  if (Array.isArray(value.results) && Object.keys(value).every((key) => ODATA_ENVELOPE_KEY_PATTERN.test(key)))
    return "results";
  if ((value.has_more ?? value.hasMore) === undefined) return undefined;
  return ["data", "items"].find((name) => Array.isArray(value[name]));
}

/** Returns the name of the array in `value`, the value of `fieldName`, if its other members only describe that array. */
export function findEnvelopeArrayName(value: JsonObject, fieldName: string): string | undefined {
  const knownName = findKnownEnvelopeArrayName(value);
  if (knownName !== undefined) return knownName;
  const [name, secondName] = Object.keys(value).filter((key) => !isEnvelopeMetadata(key, value[key]));
  if (name === undefined || secondName !== undefined || !Array.isArray(value[name])) return undefined;
  return isRowArrayName(name) || isSameNoun(name, fieldName) ? name : undefined;
}

/** Returns the name of the only element of `value`, if it wraps the items of `fieldName`, as `item` or `line` does. */
export function findItemElementName(value: JsonObject, fieldName: string): string | undefined {
  let elementName: string | undefined;
  for (const name in value) {
    if (XML_ATTRIBUTE_PATTERN.test(name)) continue;
    if (elementName !== undefined) return undefined;
    elementName = name;
  }
  if (elementName === undefined || ITEM_ELEMENT_PATTERN.test(elementName)) return elementName;
  const singularName = toSingular(normalizeName(fieldName.replace(LIST_SUFFIX_PATTERN, "")));
  return isListName(fieldName) && singularName.endsWith(normalizeName(elementName) || "\n") ? elementName : undefined;
}

/** Whether `fieldName` is a plural, or ends in a word such as `list`. */
export function isListName(fieldName: string): boolean {
  const lastWord = splitWords(fieldName).at(-1) ?? "";
  return toSingular(lastWord) !== lastWord || LIST_SUFFIX_PATTERN.test(lastWord);
}

/**
 * Returns the items of `value`, given that `fieldName` is a list. Returns `undefined` for a scalar that is not an
 * empty marker, and for an OData 2 relation that was not expanded.
 */
export function toListItems(value: unknown, fieldName: string): unknown[] | undefined {
  if (Array.isArray(value)) return value;
  if (value === null || value === "" || value === false) return [];
  if (!isObject(value) || value.__deferred) return undefined;
  const elementName = findItemElementName(value, fieldName);
  if (elementName !== undefined) {
    const content = value[elementName];
    if (Array.isArray(content)) return content;
    if (content === null || content === "") return [];
    if (isObject(content)) return Object.keys(content).length === 0 ? [] : [content];
  }
  const arrayName = findEnvelopeArrayName(value, fieldName);
  if (arrayName !== undefined) return value[arrayName] as unknown[];
  if (Object.keys(value).every((name) => XML_ATTRIBUTE_PATTERN.test(name) && isListAttribute(name, value[name])))
    return [];
  return getKeyedItems(value) ?? [value];
}

/** Whether an XML attribute describes the list itself, as `@type="array"` and `@xsi:nil` do. */
function isListAttribute(name: string, value: unknown): boolean {
  return value === "array" || /^.(xmlns|(xsi:)?nil$)/.test(name) || (name.endsWith("count") && Number(value) === 0);
}

/** Returns the values of `object` if it is keyed by index, id or date. A key that is not an index becomes a field. */
export function getKeyedItems(object: JsonObject): unknown[] | undefined {
  const entries = Object.entries(object);
  if (entries.length === 0 || entries.some(([key]) => isSummaryKey(key))) return undefined;
  if (entries.every(([key], index) => key === String(index))) return Object.values(object);
  if (entries.every(([key]) => ROLE_NAME_PATTERN.test(splitWords(key)[0] ?? ""))) return undefined;
  const getShape = (value: unknown): string => (isObject(value) ? Object.keys(value).join() : "");
  const firstShape = getShape(entries[0]?.[1]);
  const isMap =
    entries.every(([key]) => isRecordKey(key)) ||
    (entries.length > 1 && firstShape !== "" && entries.every(([, value]) => getShape(value) === firstShape));
  if (!isMap) return undefined;
  const keyName = selectKeyColumnName(entries.flatMap(([, value]) => (isObject(value) ? Object.keys(value) : [])));
  return entries.flatMap(([key, value]) =>
    [value].flat().map((item) => (isObject(item) ? { [keyName]: key, ...item } : { [keyName]: key, value: item })),
  );
}

/**
 * Returns each of `fieldNames` with which `nestedPath` begins, and the path that remains after it. Several can match,
 * because `_` both separates the path's segments and occurs in field names.
 */
export function matchNestedPathPrefix(
  fieldNames: Iterable<string>,
  nestedPath: string,
): [fieldName: string, remainingPath: string][] {
  const matches: [string, string][] = [];
  for (const fieldName of fieldNames) {
    const { length } = fieldName;
    const endsAtSeparator = length === nestedPath.length || nestedPath[length] === "_";
    if (endsAtSeparator && nestedPath.startsWith(fieldName.toLowerCase()))
      matches.push([fieldName, nestedPath.slice(length + 1)]);
  }
  return matches;
}

/** Appends `fieldName` to `nestedPath`, which is empty for a top-level row. */
export function appendNestedPath(nestedPath: string, fieldName: string): string {
  return nestedPath === "" ? fieldName.toLowerCase() : `${nestedPath}_${fieldName.toLowerCase()}`;
}
