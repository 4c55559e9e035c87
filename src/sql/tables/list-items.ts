/** Inspects the items of a nested list, to tell a number that counts them from one that sums their values. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { splitWords, toSingular } from "../../core/text/words.ts";
import { isMeasureFieldName, isMoneyFieldName } from "./column-name-hints.ts";

const QUANTITY_NAME_PATTERN = /quantity|qty|count$|units$/i;

export function isAmountName(name: string): boolean {
  return [name, splitWords(name).map(toSingular).join("_")].some(
    (form) => isMoneyFieldName(form) || isMeasureFieldName(form),
  );
}

/** Whether a `total` beside the list `listName` may be the sum of amounts in `items`. */
export function mayHaveAmounts(listName: string, items: unknown[]): boolean {
  const [firstItem] = items;
  return (
    isAmountName(listName) ||
    (isObject(firstItem) ? Object.keys(firstItem).some(isAmountName) : typeof firstItem === "number")
  );
}

/** Whether `count` is the sum of a quantity field of `items`, as a cart's `item_count` is. */
export function isQuantitySum(count: number, items: unknown[]): boolean {
  const isQuantityName = (name: string): boolean =>
    QUANTITY_NAME_PATTERN.test(splitWords(name).at(-1) ?? "") && !/(ac|dis)count$/i.test(name);
  return count > items.length && isFieldSum(count, items, isQuantityName);
}

/** Whether `total` is the sum of a field of `items` whose name passes `isCandidate`. */
export function isFieldSum(total: number, items: unknown[], isCandidate: (name: string) => boolean): boolean {
  const [firstItem] = items;
  const sumField = (name: string): number =>
    items.reduce<number>((sum, item) => sum + Number((item as JsonObject | null)?.[name]), 0);
  return (
    isObject(firstItem) &&
    Object.keys(firstItem).some((name) => isCandidate(name) && Math.abs(sumField(name) - total) < 1e-6)
  );
}

export function hasItemField([firstItem]: unknown[], namePattern: RegExp): boolean {
  return isObject(firstItem) && Object.keys(firstItem).some((name) => namePattern.test(name));
}
