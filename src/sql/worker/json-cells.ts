/** Prepares the values of JSON columns and of array columns for the staging table. */
import { isObject, stringifyLosslessJson } from "../../core/json/lossless.ts";
import { MASK } from "../../core/json/secret-fields.ts";

/** A double preserves every decimal number of up to this many significant digits. */
const MAX_EXACT_DIGITS = 15;
const LONG_DIGIT_RUN_PATTERN = /[\d.]{16}/;
/** Matches a JSON string, or a JSON number with a fraction or an exponent. Captures the mantissa of the number. */
const STRING_OR_FRACTION_PATTERN = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d+(?:\.\d+|(?=[eE])))(?:[eE][-+]?\d+)?/g;
const MAX_MASKED_KEYS = 1000;

/**
 * Serializes `value` for a JSON column. A number that a double would change becomes a string, because DuckDB's JSON
 * functions parse fractions as doubles. They preserve integers of any length.
 */
export function stringifyJsonCell(value: unknown): string {
  return quoteLongFractions(stringifyLosslessJson(value));
}

/** Returns `json` with quotes around each number that DuckDB's JSON functions would change. */
export function quoteLongFractions(json: string): string {
  if (!LONG_DIGIT_RUN_PATTERN.test(json)) return json;
  return json.replace(STRING_OR_FRACTION_PATTERN, (token: string, mantissa?: string) => {
    const digitCount = mantissa?.replace(/\D/g, "").replace(/^0+/, "").length ?? 0;
    return digitCount > MAX_EXACT_DIGITS && String(Number(token)) !== token ? `"${token}"` : token;
  });
}

/** Serializes `items` as a JSON array of strings and nulls, which DuckDB converts to `VARCHAR[]`. */
export function stringifyArrayCell(items: unknown[]): string {
  return JSON.stringify(
    items.map((item) => (item === null || typeof item === "string" ? item : stringifyLosslessJson(item))),
  );
}

/** Adds to `keys` every object key on a path from `value` to a mask. Returns whether `value` contains a mask. */
export function collectMaskedKeys(value: unknown, keys: Set<string>): boolean {
  if (!isObject(value) && !Array.isArray(value)) return value === MASK;
  let hasMask = false;
  for (const [key, child] of Object.entries(value)) {
    if (!collectMaskedKeys(child, keys)) continue;
    hasMask = true;
    keys.add(keys.size < MAX_MASKED_KEYS ? key : "*");
  }
  return hasMask;
}
