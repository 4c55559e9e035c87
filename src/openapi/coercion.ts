/** Lenient accessors for spec content, in which any field can have any type. */

export function toArrayOrEmpty(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Returns `value` trimmed, or `undefined` if it is blank or not a string. */
export function toNonEmptyString(value: unknown): string | undefined {
  return typeof value === "string" && value.trim() !== "" ? value.trim() : undefined;
}

/** Returns `value` as a number if it is a finite number or a numeric string. */
export function toFiniteNumber(value: unknown): number | undefined {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  return Number.isFinite(number) ? (number as number) : undefined;
}
