/** Lossless JSON for the browser. A parsed number keeps its source text, and is never converted to a double. */
import { LosslessNumber, parse } from "lossless-json";
import { stringifyLosslessJson } from "../../core/json/stringify.ts";

export type UiJsonObject = Record<string, unknown>;

export function isUiJsonNumber(value: unknown): value is LosslessNumber {
  return value instanceof LosslessNumber;
}

export function isUiJsonObject(value: unknown): value is UiJsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isUiJsonNumber(value);
}

/** Parses `text`, or returns `undefined` if it is not JSON. Of duplicate keys, the last is used, as in `JSON.parse`. */
export function parseUiJson(text: string): unknown {
  try {
    return parse(text, null, { onDuplicateKey: ({ newValue }) => newValue });
  } catch {
    return undefined;
  }
}

/** Returns a string `value` unchanged, `undefined` as an empty string, and any other value as JSON. */
export function toDisplayText(value: unknown): string {
  if (value === undefined) return "";
  return typeof value === "string" ? value : stringifyLosslessJson(value);
}
