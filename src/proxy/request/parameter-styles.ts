/**
 * Serializes parameters in the OpenAPI styles. Values are percent-encoded here, exactly once. Delimiters are added
 * afterwards.
 */
import { CallError } from "../../core/errors.ts";
import { isObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { expandExponent } from "../../core/text/numbers.ts";
import type { OperationParameter } from "../../openapi/model.ts";

/** A percent-encoded query parameter. */
export type QueryPair = [name: string, value: string];

type ParameterEncoder = (text: string) => string;

const DELIMITERS_BY_STYLE: Record<string, string> = {
  spaceDelimited: "%20",
  pipeDelimited: "%7C",
  tabDelimited: "%09",
};

/** Like `encodeURIComponent`, but also encodes `!'()*`, which RFC 3986 reserves. */
export function percentEncode(text: string): string {
  if (/^[\w.-]*$/.test(text)) return text;
  try {
    return encodeURIComponent(text).replace(
      /[!'()*]/g,
      (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  } catch {
    throw new CallError(
      "invalidArgument",
      "An argument contains an unpaired Unicode surrogate, which cannot be encoded in a URL.",
    );
  }
}

/** Percent-encodes `name` except for a leading `$`, because some OData servers do not recognize `%24filter`. */
export function encodeQueryName(name: string): string {
  return percentEncode(name).replace(/^%24/, "$");
}

/**
 * Implements `allowReserved`: leaves `:/?@!$'()*,[]` unencoded. `&=#+;` would end or alter the value, so they stay
 * encoded.
 */
function encodeAllowingReserved(text: string): string {
  return percentEncode(text).replace(/%(3A|2F|3F|40|21|24|27|28|29|2A|2C|5B|5D)/g, decodeURIComponent);
}

function isComposite(value: unknown): boolean {
  return Array.isArray(value) || isObject(value);
}

function stringifyParameterValue(value: unknown): string {
  if (typeof value === "string") return value;
  return isComposite(value) ? stringifyLosslessJson(value) : expandExponent(stringifyLosslessJson(value));
}

/**
 * Encodes the items of an array, or the keys and values of an object. With `explode`, each entry is one `key=value`
 * part.
 */
function encodeValueParts(name: string, value: unknown, explode: boolean, encodeText: ParameterEncoder): string[] {
  if (!isObject(value)) return toNonNullItems(name, value).map((item) => encodeText(stringifyParameterValue(item)));
  return Object.entries(value).flatMap(([key, fieldValue]) => {
    const pair = [encodeText(key), encodeText(stringifyParameterValue(fieldValue))];
    return explode ? pair.join("=") : pair;
  });
}

/**
 * Returns `value` as an array. Throws on a null item: no style can represent it, and omitting it would change the
 * filter.
 */
function toNonNullItems(name: string, value: unknown): unknown[] {
  if (!Array.isArray(value)) return [value];
  if (value.includes(null))
    throw new CallError(
      "invalidArgument",
      `The argument "${name}" has a null in a list, which cannot be sent. Remove the null.`,
    );
  return value;
}

/**
 * Joins `parts`. Throws if an item of a composite `value` contains `delimiter`, because the API would split it in two.
 */
function joinValueParts(name: string, parts: string[], delimiter: string, value: unknown): string {
  if (isComposite(value) && parts.some((part) => part.includes(delimiter))) {
    const quotedDelimiter = JSON.stringify(decodeURIComponent(delimiter));
    throw new CallError(
      "invalidArgument",
      `A value in the argument "${name}" contains ${quotedDelimiter}, which this API uses as the delimiter between values.`,
    );
  }
  return parts.join(delimiter);
}

export function serializePathParameter({ name, style, explode }: OperationParameter, value: unknown): string {
  if (style === "json") return percentEncode(stringifyLosslessJson(value));
  const parts = encodeValueParts(name, value, explode, percentEncode);
  if (style === "label") return `.${parts.join(explode ? "." : ",")}`;
  if (style !== "matrix") return joinValueParts(name, parts, DELIMITERS_BY_STYLE[style] ?? ",", value);
  if (!explode) return `;${percentEncode(name)}=${parts.join(",")}`;
  return parts.map((part) => (isObject(value) ? `;${part}` : `;${percentEncode(name)}=${part}`)).join("");
}

export function serializeHeaderParameter({ name, style, explode }: OperationParameter, value: unknown): string {
  if (style === "json") return stringifyLosslessJson(value);
  const parts = encodeValueParts(name, value, explode, (text) => text);
  return joinValueParts(name, parts, decodeURIComponent(DELIMITERS_BY_STYLE[style] ?? ","), value);
}

/** Serializes `value` for a query parameter or a cookie parameter. */
export function serializeQueryParameter(
  { name, style, explode, allowReserved }: OperationParameter,
  value: unknown,
): QueryPair[] {
  const encodeText = allowReserved ? encodeAllowingReserved : percentEncode;
  if (style === "json") return [[encodeQueryName(name), percentEncode(stringifyLosslessJson(value))]];
  if (isComposite(value) && Object.keys(value as object).length === 0) return [];
  if (style === "deepObject") return serializeDeepObject(name, value, encodeText);
  if (!explode) {
    const parts = encodeValueParts(name, value, false, encodeText);
    // A comma inside an item is encoded even with `allowReserved`, to distinguish it from the delimiter.
    const items = isComposite(value) ? parts.map((part) => part.replaceAll(",", "%2C")) : parts;
    return [[encodeQueryName(name), joinValueParts(name, items, DELIMITERS_BY_STYLE[style] ?? ",", value)]];
  }
  const entries = isObject(value) ? Object.entries(value) : [[name, value] as const];
  return entries.flatMap(([key, fieldValue]) =>
    isObject(fieldValue)
      ? serializeDeepObject(key, fieldValue, encodeText)
      : toNonEmptyItems(key, fieldValue).map(
          (item): QueryPair => [encodeQueryName(key), encodeText(stringifyParameterValue(item))],
        ),
  );
}

/**
 * Serializes `value` as `name[key]=…`. OpenAPI defines only one level, so nesting and arrays follow PHP, Rails and
 * Stripe.
 */
function serializeDeepObject(name: string, value: unknown, encodeText: ParameterEncoder): QueryPair[] {
  if (isObject(value))
    return Object.entries(value).flatMap(([key, fieldValue]) =>
      serializeDeepObject(`${name}[${key}]`, fieldValue, encodeText),
    );
  if (!Array.isArray(value))
    return value === null ? [] : [[encodeQueryName(name), encodeText(stringifyParameterValue(value))]];
  return toNonEmptyItems(name, value).flatMap((item, index) =>
    serializeDeepObject(`${name.replace(/\[]$/, "")}[${isComposite(item) ? index : ""}]`, item, encodeText),
  );
}

/**
 * Like `toNonNullItems`, but also throws on an empty list: it produces no pair, so the API would return unfiltered
 * rows.
 */
function toNonEmptyItems(name: string, value: unknown): unknown[] {
  const items = toNonNullItems(name, value);
  if (items.length === 0) throw createEmptyListError(name);
  return items;
}

export function createEmptyListError(name: string): CallError {
  return new CallError(
    "invalidArgument",
    `The argument "${name}" is an empty list, which would filter nothing. Pass at least one value, or omit the argument.`,
  );
}
