/** This file imports nothing from Node, so that browser code can use it. */
import { LosslessNumber } from "lossless-json";

/**
 * Serializes `value` like `JSON.stringify`, but writes each `LosslessNumber` with its original digits. The `stringify`
 * of lossless-json is not used, because it treats any object with an `isLosslessNumber` field as a number.
 */
export function stringifyLosslessJson(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  if (value instanceof LosslessNumber) return value.value;
  if (Array.isArray(value)) return `[${value.map(stringifyLosslessJson).join(",")}]`;
  let members = "";
  for (const [name, member] of Object.entries(value)) {
    if (member !== undefined) members += `${members && ","}${JSON.stringify(name)}:${stringifyLosslessJson(member)}`;
  }
  return `{${members}}`;
}
