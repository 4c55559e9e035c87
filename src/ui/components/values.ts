/** Renders JSON values and records. */
import { type DomChild, h } from "./dom.ts";
import { formatDecimal, formatEpochDate } from "./format-values.ts";
import { isUiJsonNumber, isUiJsonObject, toDisplayText } from "./json.ts";
import { formatItemCount } from "./widgets.ts";

/** Matches a decimal with a fraction and at least four integer digits. An integer, such as an id, is not grouped. */
const GROUPABLE_DECIMAL_PATTERN = /^(-?\d{4,})(\.\d+)$/;
/** Matches each position between digits that is followed by a multiple of three digits. */
const DIGIT_GROUP_BOUNDARY_PATTERN = /\B(?=(?:\d{3})+$)/;

/**
 * Returns the URL hash of the record that `value` refers to, or `undefined` if `value` is not a reference. `fields` is
 * the record that contains it.
 */
export type RecordLinkResolver = (fieldPath: string, value: unknown, fields: RecordFields) => string | undefined;

export type RecordFields = [name: string, value: unknown][];

/** Renders `numberText` with thousands separated by CSS margins, so that copied text has no separator characters. */
export function renderAmount(numberText: string): DomChild {
  const [, integerPart, fractionPart] = GROUPABLE_DECIMAL_PATTERN.exec(numberText) ?? [];
  if (!integerPart) return numberText;
  const [firstGroup, ...otherGroups] = integerPart.split(DIGIT_GROUP_BOUNDARY_PATTERN);
  return [firstGroup, otherGroups.map((digits) => h("span", { class: "digit-group" }, digits)), fractionPart];
}

/** Returns a summary such as "3 items" or "2 fields" if `value` is an array or an object. */
export function summarizeNestedValue(value: unknown): string | undefined {
  if (Array.isArray(value)) return formatItemCount(value.length, "item");
  return isUiJsonObject(value) ? formatItemCount(Object.keys(value).length, "field") : undefined;
}

/** Renders `value` for one cell, as a link if `href` is set. With `scale`, it is an amount with that many decimal places. */
export function renderValue(value: unknown, href?: string, scale?: number): DomChild {
  const placeholder = value === null ? "null" : summarizeNestedValue(value);
  if (placeholder) return h("span", { class: "muted" }, placeholder);
  const text = toDisplayText(value);
  if (href) return h("a", { href }, text);
  if (scale !== undefined) return renderAmount(formatDecimal(text, scale));
  return isUiJsonNumber(value) ? renderAmount(text) : formatEpochDate(text);
}

/** Renders `fields` as a description list, recursively. `pathPrefix` is the dotted path of the enclosing object. */
export function renderRecord(fields: RecordFields, resolveLink?: RecordLinkResolver, pathPrefix = ""): HTMLElement {
  function renderField(fieldPath: string, value: unknown): DomChild {
    if (isUiJsonObject(value) && Object.keys(value).length > 0)
      return renderRecord(Object.entries(value), resolveLink, `${fieldPath}.`);
    if (Array.isArray(value) && value.length > 0) {
      const listItems = value.map((item) => h("li", {}, renderField(fieldPath, item)));
      return h("ol", {}, listItems);
    }
    return renderValue(value, resolveLink?.(fieldPath, value, fields));
  }

  const entries = fields
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [h("dt", {}, name), h("dd", {}, renderField(pathPrefix + name, value))]);
  return h("dl", { class: "record" }, entries);
}
