import { LosslessNumber, parse } from "lossless-json";
import { scanJson } from "./scanner.ts";

export { stringifyLosslessJson } from "./stringify.ts";

export type JsonObject = Record<string, unknown>;

/**
 * Matches JSON that may contain a number whose text a double would change: `-0`, 16 or more digits, a fraction or an
 * exponent. A false match inside a string only selects the slower parser.
 */
const UNSAFE_NUMBER_PATTERN = /(?:^|[:,[])\s*(?:-0|-?\d{16}|-?\d+[.eE])/;

/** Returns whether `value` is a JSON object, as opposed to an array, a `LosslessNumber` or a primitive. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof LosslessNumber);
}

/** Parses `digits` as a `number` if that formats back to the same text, and otherwise as a `LosslessNumber`. */
export function parseLosslessNumber(digits: string): number | LosslessNumber {
  const number = Number(digits);
  return String(number) === digits ? number : new LosslessNumber(digits);
}

/** Parses `bytes` like `JSON.parse`, but preserves every digit and limits the nesting depth. Throws a `SyntaxError`. */
export function parseLosslessJson(bytes: Buffer): unknown {
  scanJson(bytes);
  const text = bytes.toString();
  if (!UNSAFE_NUMBER_PATTERN.test(text)) return JSON.parse(text);
  return parse(text, null, { parseNumber: parseLosslessNumber, onDuplicateKey: ({ newValue }) => newValue });
}
