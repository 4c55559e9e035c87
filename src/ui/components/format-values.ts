/** Formats and compares values as text, so that no digit passes through a double. */
import { expandExponent } from "../../core/text/numbers.ts";

export const DECIMAL_PATTERN: RegExp = /^(-?\d+)(?:\.(\d+))?$/;
/** Matches the dates of Xero and OData 2: milliseconds since 1970 in UTC, and an optional offset. */
const EPOCH_DATE_PATTERN = /^\/Date\((-?\d{1,14})(?:([+-]\d\d)(\d\d))?\)\/$/;
const MONEY_SCALE = 2;
const AGE_UNITS: [name: string, seconds: number][] = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
];

/** Returns the fewest decimal places that show every digit of `numberTexts`. Trailing zeros count for two places. */
export function getDisplayScale(numberTexts: string[]): number {
  return numberTexts.reduce((scale, text) => {
    const fraction = DECIMAL_PATTERN.exec(text)?.[2] ?? "";
    return Math.max(scale, Math.min(fraction.length, MONEY_SCALE), fraction.search(/[1-9]0*$/) + 1);
  }, 0);
}

/** Adds or removes trailing zeros so that `numberText` has `scale` decimal places. It never removes another digit. */
export function formatDecimal(numberText: string, scale: number): string {
  const [, integerPart, fraction = ""] = DECIMAL_PATTERN.exec(numberText) ?? [];
  if (integerPart === undefined) return numberText;
  const digits = fraction.slice(0, fraction.search(/[1-9]0*$/) + 1).padEnd(scale, "0");
  return digits ? `${integerPart}.${digits}` : integerPart;
}

/** Compares two numbers exactly. NaN is the greatest value, as in DuckDB. */
export function compareNumberTexts(left: string, right: string): number {
  const [, leftInteger, leftFraction = ""] = DECIMAL_PATTERN.exec(expandExponent(left)) ?? [];
  const [, rightInteger, rightFraction = ""] = DECIMAL_PATTERN.exec(expandExponent(right)) ?? [];
  if (leftInteger === undefined || rightInteger === undefined) {
    const [leftValue, rightValue] = [left, right].map((text) => Number(text.replace(/inf$/, "Infinity"))) as [
      number,
      number,
    ];
    return Number(Number.isNaN(leftValue)) - Number(Number.isNaN(rightValue)) || Math.sign(leftValue - rightValue) || 0;
  }
  const scale = Math.max(leftFraction.length, rightFraction.length);
  const difference =
    BigInt(leftInteger + leftFraction.padEnd(scale, "0")) - BigInt(rightInteger + rightFraction.padEnd(scale, "0"));
  return Math.sign(Number(difference));
}

/** Converts `/Date(1518685950940+0000)/` to ISO 8601, with no time if that is midnight. Other text is unchanged. */
export function formatEpochDate(text: string): string {
  const [, epochMs, offsetHours = "+00", offsetMinutes = "00"] = EPOCH_DATE_PATTERN.exec(text) ?? [];
  if (epochMs === undefined) return text;
  const offsetMs = (Number(offsetHours) * 60 + Number(offsetHours[0] + offsetMinutes)) * 60_000;
  const localTime = new Date(Number(epochMs) + offsetMs).toISOString().replace(/(\.000)?Z$/, "");
  if (localTime.endsWith("T00:00:00")) return localTime.slice(0, localTime.indexOf("T"));
  return localTime + (offsetMs === 0 ? "Z" : `${offsetHours}:${offsetMinutes}`);
}

/** Formats `ageMs` in its largest whole unit, such as "5 min ago". */
export function formatAge(ageMs: number): string {
  const unit = AGE_UNITS.find(([, seconds]) => ageMs >= seconds * 1000);
  return unit ? `${Math.floor(ageMs / 1000 / unit[1])} ${unit[0]} ago` : "just now";
}
