/** Decides whether a record from the `get` tool is the row that the list would have. */
import { isObject, type JsonObject, stringifyLosslessJson } from "../../../core/json/lossless.ts";
import { splitWords } from "../../../core/text/words.ts";

/** The words in the names of fields by which lists commonly omit records. */
const STATE_WORD_PATTERN = /^(status|state|stage|type|kind|visibility|deleted|archived|active|hidden)$/;
const DATE_PATTERN = /^(\d{4}-\d\d-\d\d|\/Date\()/;
/** A text field with at most this many distinct values in the listed rows is treated as a state. */
const MAX_STATE_VALUES = 5;

/** A row of the list, and the record that the `get` tool returns for it. */
export interface ReferencePair {
  row: JsonObject;
  record: JsonObject;
}

/** Returns the row with the most values, on which a difference between the list and `get` is most likely to show. */
export function selectReferenceRow(rows: JsonObject[]): JsonObject | undefined {
  const countValues = (row: JsonObject): number => Object.values(row).filter(hasValue).length;
  return rows.toSorted((left, right) => countValues(right) - countValues(left))[0];
}

export function hasSameValues({ row, record }: ReferencePair): boolean {
  return Object.keys(row).every(
    (name) => name in record && stringifyLosslessJson(row[name]) === stringifyLosslessJson(record[name]),
  );
}

/**
 * Returns `record` with only the fields that `listedRows` have. Returns `undefined` if the list may omit the record or
 * represent it differently: a field has a state or a JSON type that no listed row has.
 */
export function toListedRow(
  record: JsonObject,
  listedRows: JsonObject[],
  reference: ReferencePair,
): JsonObject | undefined {
  const listedFields = new Set(listedRows.flatMap(Object.keys));
  for (const name of new Set([...listedFields, ...Object.keys(record)])) {
    const isListed = listedFields.has(name);
    // For a field that only `get` returns, the reference record is the only one known to be listed.
    const knownValues = isListed ? listedRows.map((row) => row[name]) : [reference.record[name]];
    const hasFewValues = isListed && new Set(knownValues).size <= MAX_STATE_VALUES;
    const isState = splitWords(name).some((word) => STATE_WORD_PATTERN.test(word));
    const classify = (value: unknown): string => classifyValue(value, isState, hasFewValues);
    if (!knownValues.map(classify).includes(classify(record[name]))) return undefined;
  }
  return Object.fromEntries(Object.entries(record).filter(([name]) => listedFields.has(name)));
}

/** Returns `value` as JSON if it denotes a state, and otherwise the name of its type. */
function classifyValue(value: unknown, isState: boolean, hasFewValues: boolean): string {
  if (value === undefined) return "absent";
  if (!hasValue(value) || typeof value === "boolean") return stringifyLosslessJson(value);
  if (typeof value === "string" && DATE_PATTERN.test(value)) return "date";
  if (isState || (hasFewValues && typeof value === "string")) return stringifyLosslessJson(value);
  if (Array.isArray(value)) return `array of ${classifyValue(value[0], false, false)}`;
  if (isObject(value)) return `object with ${Object.keys(value).sort()}`;
  return typeof value === "string" ? "string" : "number";
}

function hasValue(value: unknown): boolean {
  return value !== null && value !== "" && !(Array.isArray(value) && value.length === 0);
}
