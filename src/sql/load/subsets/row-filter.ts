/** Evaluates predicates on the JSON of a row, before the types of its columns are known. */
import { isObject, type JsonObject } from "../../../core/json/lossless.ts";
import type { SqlComparisonOperator, SqlLiteral, SqlPredicate } from "../../parser/predicates.ts";
import { isDateLikeFieldName } from "../../tables/column-name-hints.ts";
import { isDateLiteral, TIME_ZONE_MARGIN_MS } from "../pushdown.ts";

const NUMBER_PATTERN = /^-?\d+(\.\d+)?$/;
const ISO_DATE_PREFIX_PATTERN = /^\d{4}-\d\d-\d\d(?=$|[T ])/;
/** Matches text that a column of another type could convert: a number, a date or time, a boolean, or JSON. */
const CONVERTIBLE_TEXT_PATTERN =
  /^([^\p{L}\d]|$)|^[\d\s.,_]+(e[-+]?\d+)?$|^\d+([-/. ]\w+[-/. ,]+\d|:\d)|^\p{L}+\.? \d.*\d{4}|^(true|false)$/iu;

/** Returns false only if `row` fails one of `predicates` whichever types its columns get. */
export function canSatisfyPredicates(row: JsonObject, predicates: SqlPredicate[]): boolean {
  return predicates.every(({ column, operator, values }) => {
    const [field, collidingField] = Object.keys(row).filter((name) => name.toLowerCase() === column);
    // A column without a field may be derived from another, as `client_id` is from an IRI.
    if (field === undefined || collidingField !== undefined) return true;
    return values.some((literal) => canSatisfyComparison(field, row[field], operator, literal));
  });
}

function canSatisfyComparison(
  field: string,
  value: unknown,
  operator: SqlComparisonOperator,
  literal: SqlLiteral,
): boolean {
  if (value === null) return false;
  if (isObject(value) || Array.isArray(value)) return true;
  const text = String(value);
  const isEquality = operator === "eq" || operator === "in";
  /** Strict comparisons are treated as inclusive, because `difference` may be rounded. */
  const isWithinBounds = (difference: number, margin: number): boolean =>
    !(difference < -margin && !operator.startsWith("lt")) && !(difference > margin && !operator.startsWith("gt"));

  if (typeof value === "boolean") return !isEquality || literal.kind !== "boolean" || literal.text === text;
  const day = ISO_DATE_PREFIX_PATTERN.exec(text)?.[0];
  if (day && isDateLiteral(literal))
    return isWithinBounds(Date.parse(day) - Date.parse(literal.text), day === text ? 0 : TIME_ZONE_MARGIN_MS);
  if (NUMBER_PATTERN.test(text) && NUMBER_PATTERN.test(literal.text) && !isDateLikeFieldName(field))
    // Text sorts differently from numbers, so a range needs a numeric literal.
    return (!isEquality && literal.kind === "text") || isWithinBounds(Number(text) - Number(literal.text), 0);
  const isPlainText = literal.kind === "text" && !literal.text.startsWith('"') && !CONVERTIBLE_TEXT_PATTERN.test(text);
  return !isEquality || !isPlainText || text === literal.text;
}
