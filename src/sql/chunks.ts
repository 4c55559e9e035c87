import { brotliDecompressSync } from "node:zlib";
import { isObject, type JsonObject, parseLosslessJson } from "../core/json/lossless.ts";
import type { RowChunk } from "./worker-protocol.ts";

/**
 * Matches a number that `JSON.parse` could round: one of 16 or more characters, or one with an exponent.
 * A double represents every number of up to 15 digits, so other chunks do not need the slower lossless parser.
 */
const UNSAFE_NUMBER_PATTERN = /[:,[]-?(?:[\d.]{16}|[\d.]+[eE][-+]?\d+[,}\]])/;

/** Returns the uncompressed JSON of a chunk. */
export function getChunkBytes({ bytes, isCompressed }: RowChunk): Buffer {
  return isCompressed ? brotliDecompressSync(bytes) : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Parses the JSON array in `bytes` into rows, without loss of numeric precision. */
export function parseChunkRows(bytes: Buffer): JsonObject[] {
  const text = bytes.toString();
  const values = (UNSAFE_NUMBER_PATTERN.test(text) ? parseLosslessJson(bytes) : JSON.parse(text)) as unknown[];
  return values.map(toTableRow);
}

/** Converts `value` to an object: a tuple gets the columns `column1`, `column2` and so on, and a scalar gets `value`. */
export function toTableRow(value: unknown): JsonObject {
  if (Array.isArray(value)) return Object.fromEntries(value.map((cell, index) => [`column${index + 1}`, cell]));
  return isObject(value) ? value : { value };
}
