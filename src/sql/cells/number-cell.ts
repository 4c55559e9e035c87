/** Parses numbers as banks and spreadsheets write them. */
import { expandExponent } from "../../core/text/numbers.ts";
import type { DecimalSeparator } from "../../settings/sections/sql.ts";
import { isCurrencyCode } from "../tables/money-names.ts";

/** Precedes the decimal text of a cell that a workbook stores as a number. Its point is never ambiguous. */
export const TYPED_NUMBER_PREFIX = "\u0001";

export interface NumberCell {
  /** The value as a JSON number, if the decimal separator is a point or a comma. At least one of them is set. */
  pointValue?: string;
  commaValue?: string;
  /** An ISO code, or a symbol that several currencies share. */
  currency?: string;
  /** From a suffix such as `DR` or `H`. It is not applied to the values. */
  side?: "debit" | "credit";
  isPercentage?: boolean;
}

const MAX_NUMBER_CHARS = 64;
const PLAIN_NUMBER_PATTERN = /^-?(?:0|[1-9]\d*)(?:([.,])(\d+))?$/;
/** Captures the thousands separator and the decimal separator of an amount that has both. */
const GROUPED_NUMBER_PATTERN = /^-?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?!\1)([.,])\d+$/;
const CURRENCY_SOURCE = String.raw`[A-Z]{0,2}\p{Sc}|[A-Z]{3}|zł|kr\.?|Kč|Ft|Fr\.|lei`;
/** Captures the text before the digits, the digits with their separators, the exponent, and the text after it. */
const NUMBER_PARTS_PATTERN = /^((?:Fr\.|kr\.|[^\d.,])*)([.,]?\d(?:[\d.,' ]*\d)?)([eE][-+]\d+)?(?:[.,]--?)?(\D*)$/;
/** Captures the currency before the digits. */
const PREFIX_PATTERN = new RegExp(`^[-+(]?(${CURRENCY_SOURCE})?[-+(]?$`, "u");
/** Captures the percent sign, the currency and the debit or credit mark after the digits. */
const SUFFIX_PATTERN = new RegExp(
  String.raw`^(%)?[-+)]?(${CURRENCY_SOURCE})?[-+)]?([DC][Rr]|[dc]r|DB|[DCSH])?\.?$`,
  "u",
);
/** Each captures the integer part, whose groups have three digits or follow the Indian system, and the fraction. */
const POINT_NUMBER_PATTERN =
  /^(?<integer>\d*|[1-9]\d{0,2}([,' ])\d{3}(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(?<fraction>\d+))?$/;
const COMMA_NUMBER_PATTERN = /^(?<integer>\d*|[1-9]\d{0,2}([.' ])\d{3}(?:\2\d{3})*)(?:,(?<fraction>\d+))?$/;
const CODE_BY_SYMBOL: Record<string, string> = { "€": "EUR", "£": "GBP", zł: "PLN", Kč: "CZK", Ft: "HUF", US$: "USD" };

/** Returns the possible values of `cell`, or `undefined` if it is not a number. */
export function parseNumberCell(cell: string): NumberCell | undefined {
  if (cell.startsWith(TYPED_NUMBER_PREFIX)) {
    const value = cell.slice(TYPED_NUMBER_PREFIX.length);
    return { pointValue: value, commaValue: value };
  }
  if (cell.length > MAX_NUMBER_CHARS) return undefined;
  // Most cells are plain, and need only this test.
  const plainMatch = PLAIN_NUMBER_PATTERN.exec(cell);
  if (!plainMatch || plainMatch[2]?.length === 3) return parseFormattedNumber(cell);
  if (plainMatch[1] === undefined) return { pointValue: cell, commaValue: cell };
  return plainMatch[1] === "." ? { pointValue: cell } : { commaValue: cell.replace(",", ".") };
}

export function getNumberValue(number: NumberCell, separator: DecimalSeparator): string | undefined {
  return separator === "." ? number.pointValue : number.commaValue;
}

function parseFormattedNumber(cell: string): NumberCell | undefined {
  const decimalSeparator = GROUPED_NUMBER_PATTERN.exec(cell)?.[2];
  if (decimalSeparator === ".") return { pointValue: cell.replaceAll(",", "") };
  if (decimalSeparator === ",") return { commaValue: cell.replaceAll(".", "").replace(",", ".") };
  // NFKC converts no-break spaces and full-width digits. An accounting format shows zero as `$ -`.
  const text = cell
    .normalize("NFKC")
    .replace(/[−–‐]/g, "-")
    .replace(/[’ʼ]/g, "'")
    .replace(/^(\p{Sc}) *-$|^- +(\p{Sc})$/u, "0$1$2");
  const [, spacedPrefix = "", digits, exponent = "", spacedSuffix = ""] = NUMBER_PARTS_PATTERN.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const [prefix, suffix] = [spacedPrefix.replaceAll(" ", ""), spacedSuffix.replaceAll(" ", "")];
  const [prefixMatch, suffixMatch] = [PREFIX_PATTERN.exec(prefix), SUFFIX_PATTERN.exec(suffix)];
  if (!prefixMatch || !suffixMatch || suffix === "." || (prefixMatch[1] && suffixMatch[2])) return undefined;
  const [, percentSign, currency = prefixMatch[1], sideMark] = suffixMatch;
  if (currency && /^[A-Z]{3}$/.test(currency) && !isCurrencyCode(currency)) return undefined;
  const signs = (prefix + suffix).replace(/[^-+()]/g, "");
  if (!/^(?:[-+]|\(\))?$/.test(signs) || (signs && sideMark)) return undefined;

  function readValue(pattern: RegExp): string | undefined {
    const { integer, fraction } = pattern.exec(digits as string)?.groups ?? {};
    if (integer === undefined) return undefined;
    const integerDigits = integer.replace(/\D/g, "").replace(/^0+/, "") || "0";
    const sign = signs === "" || signs === "+" ? "" : "-";
    return expandExponent(`${sign}${integerDigits}${fraction ? `.${fraction}` : ""}${exponent}`);
  }

  const [pointValue, commaValue] = [readValue(POINT_NUMBER_PATTERN), readValue(COMMA_NUMBER_PATTERN)];
  if (pointValue === undefined && commaValue === undefined) return undefined;
  return {
    pointValue,
    commaValue,
    currency: currency && (CODE_BY_SYMBOL[currency] ?? currency),
    side: sideMark === undefined ? undefined : /^[DS]/i.test(sideMark) ? "debit" : "credit",
    isPercentage: percentSign !== undefined,
  };
}
