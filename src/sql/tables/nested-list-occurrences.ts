/** Finds the lists along the path of a child table in one row, with what the row states about their completeness. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { type ListSignals, readListSignals } from "./list-signals.ts";
import {
  appendNestedPath,
  findEnvelopeArrayName,
  findItemElementName,
  matchNestedPathPrefix,
  toListItems,
} from "./nested-lists.ts";

/** One occurrence of a nested list in a row. */
export interface NestedListOccurrence extends ListSignals {
  /** The lowercase field names from the row to the list, joined by `_`. */
  path: string;
  /** The name of the list, which for `lines: {data: […]}` is `lines`. */
  fieldName: string;
  items: unknown[];
  /** Set if the row has no such field, or has null in it. */
  omission?: "absent" | "null";
  /** The URL of the entire list, if its envelope has one. */
  url?: string;
  /** The outermost list that contains this list. */
  outerOccurrence?: NestedListOccurrence;
  /** Replaces the items in the row. */
  setItems(items: unknown[]): void;
}

/** Returns the lists of `row` on the way to `nestedPath`, each before the lists inside its items. */
export function findNestedListOccurrences(row: JsonObject, nestedPath: string): NestedListOccurrence[] {
  const occurrences: NestedListOccurrence[] = [];

  function visitObject(
    container: JsonObject,
    parentPath: string,
    path: string,
    outerOccurrence?: NestedListOccurrence,
  ): void {
    const matches = matchNestedPathPrefix(Object.keys(container), path);
    if (matches.length === 0) occurrences.push(createOccurrence(container, path, parentPath, outerOccurrence));
    for (const [fieldName, remainingPath] of matches) {
      const value = container[fieldName];
      if (remainingPath !== "" && isObject(value) && !isListObject(value, fieldName, remainingPath)) {
        visitObject(value, appendNestedPath(parentPath, fieldName), remainingPath, outerOccurrence);
        continue;
      }
      const occurrence = createOccurrence(container, fieldName, parentPath, outerOccurrence);
      occurrences.push(occurrence);
      if (remainingPath === "") continue;
      for (const item of occurrence.items)
        if (isObject(item)) visitObject(item, occurrence.path, remainingPath, outerOccurrence ?? occurrence);
    }
  }

  visitObject(row, "", nestedPath);
  return occurrences;
}

/** Whether `value` stands for a list, as opposed to an object in which `remainingPath` continues. */
function isListObject(value: JsonObject, fieldName: string, remainingPath: string): boolean {
  if (matchNestedPathPrefix(Object.keys(value), remainingPath).length > 0) return false;
  return toListItems(value, fieldName)?.[0] !== value;
}

function createOccurrence(
  container: JsonObject,
  fieldName: string,
  parentPath: string,
  outerOccurrence: NestedListOccurrence | undefined,
): NestedListOccurrence {
  const value = Object.hasOwn(container, fieldName) ? container[fieldName] : undefined;
  const items = toListItems(value, fieldName) ?? [];
  const envelope = isObject(value) && !value.__deferred ? value : undefined;
  const arrayName =
    envelope && (findEnvelopeArrayName(envelope, fieldName) ?? findItemElementName(envelope, fieldName));
  const outerSignals = readListSignals(container, fieldName, items, parentPath === "");
  const innerSignals = envelope && arrayName ? readListSignals(envelope, arrayName, items, false) : undefined;
  const isAbsent = value === undefined || (isObject(value) && !envelope);
  const partialReason = innerSignals?.partialReason ?? outerSignals.partialReason;
  return {
    path: appendNestedPath(parentPath, fieldName),
    fieldName,
    items,
    omission: isAbsent ? "absent" : value === null ? "null" : undefined,
    url: arrayName && typeof envelope?.url === "string" ? envelope.url : undefined,
    outerOccurrence,
    partialReason,
    isConfirmedComplete:
      !partialReason && (outerSignals.isConfirmedComplete || innerSignals?.isConfirmedComplete === true),
    totalCount: innerSignals?.totalCount ?? outerSignals.totalCount,
    nextLink: innerSignals?.nextLink ?? outerSignals.nextLink,
    setItems(newItems) {
      if (envelope && arrayName) envelope[arrayName] = newItems;
      else container[fieldName] = newItems;
    },
  };
}
