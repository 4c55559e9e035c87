/** Rejects a comparison of an enum column with a literal that no row can have, such as a guessed status. */
import { quoteSqlString } from "../../../../core/text/sql-quote.ts";
import { tokenizeSql } from "../../../../core/text/sql-tokenizer.ts";
import { findClosestMatch, isLikelyMisspelling } from "../../../../core/text/suggestions.ts";
import { truncateText } from "../../../../core/text/words.ts";
import { type BoundExpression, getBoundFunctionName } from "../../bound-plan.ts";
import type { ColumnStats } from "../../column-stats.ts";
import { NUMERIC_TYPE_PATTERN } from "../../conversions/numeric-text.ts";
import { WorkerQueryError } from "../../errors.ts";
import type { SqlSourceTexts } from "../../explicit-casts.ts";
import { type Comparison, formatColumnReference, getSourcesThroughCasts, getTypeId } from "./comparisons.ts";
import { type RowProbeContext, runProbe, toRowExpression } from "./row-probe.ts";

/** A source of the values of a comparison's subject. */
interface EnumSource {
  source: BoundExpression;
  /** Absent if `source` is a constant, such as the default in `coalesce(status, 'none')`. */
  column?: ColumnStats;
  /** The values that `source` may have according to the spec. */
  values: string[];
}

/** Casts to these types keep an enum value. */
const ENUM_TYPE_PATTERN = /^(VARCHAR|INTEGER|BIGINT|HUGEINT|DECIMAL)$/;
const CASE_CONVERSIONS: Record<string, (text: string) => string> = {
  lower: (text) => text.toLowerCase(),
  upper: (text) => text.toUpperCase(),
};
const MAX_LISTED_VALUES = 30;
const MAX_VALUE_CHARS = 60;

/** Throws if `comparison` tests an enum column for a literal of the query that is in neither its enum nor its rows. */
export async function assertKnownEnumLiteral(
  comparison: Comparison,
  context: RowProbeContext & SqlSourceTexts,
): Promise<void> {
  const { subject, operator, operand, ignoresCase } = comparison;
  if (operator !== "=" && operator !== "<>") return;
  // Several sources are a lookup table or a CASE, which may cover more values than the column has.
  const [constant, ...otherSources] = getSourcesThroughCasts(operand, ENUM_TYPE_PATTERN);
  const value = constant?.value?.value;
  const isLiteral = typeof value === "string" || (typeof value === "number" && /INT/.test(getTypeId(constant ?? {})));
  // `<> ''` tests for a missing value.
  if (!constant || !isLiteral || otherSources.length > 0 || value === "") return;
  const literal = String(value);
  const enumSources = getSourcesThroughCasts(subject, ENUM_TYPE_PATTERN).map(toEnumSource);
  if (!enumSources.every((source) => source !== undefined) || !enumSources.some(({ column }) => column)) return;
  const isNumeric = NUMERIC_TYPE_PATTERN.test(getTypeId(subject));
  const matchesLiteral = (text: string): boolean => {
    // An enum of names does not list the codes of a numeric column, and a cast can round a fraction.
    if (isNumeric) return !Number.isInteger(Number(text)) || Number(text) === Number(literal);
    return ignoresCase ? text.toLowerCase() === literal.toLowerCase() : text === literal;
  };
  if (enumSources.some(({ values }) => values.some(matchesLiteral)) || !isWrittenInQuery(constant, context)) return;

  const knownValues = new Set(enumSources.flatMap(({ values }) => values));
  for (const { source } of enumSources) {
    const { sql, table } = toRowExpression(source, context) ?? {};
    if (!table) continue;
    const valueSql = isNumeric ? `TRY_CAST(${sql} AS DOUBLE)` : sql;
    const matchSql = `${valueSql} ${ignoresCase ? "ILIKE" : "="} TRY(cast_to_type(${quoteSqlString(literal)}, ${valueSql}))`;
    const probeSql = `SELECT 1 FROM ${table.physicalName} WHERE ${matchSql} LIMIT 1`;
    if ((await runProbe(context, table, probeSql)).length > 0) return;
    const valuesSql = `SELECT DISTINCT ${sql} FROM ${table.physicalName} WHERE ${sql} IS NOT NULL ORDER BY 1 LIMIT ${MAX_LISTED_VALUES}`;
    for (const rowValue of await runProbe(context, table, valuesSql)) knownValues.add(rowValue);
  }
  const columnName = enumSources.find(({ column }) => column)?.column?.path.join(".") ?? "";
  throw createUnknownValueError(comparison, columnName, value, [...knownValues]);
}

/** Returns `undefined` unless `source` is a constant, an enum column, or `lower` or `upper` of an enum column. */
function toEnumSource(source: BoundExpression): EnumSource | undefined {
  if (source.value) return { source, values: [String(source.value.value)] };
  const convertCase = CASE_CONVERSIONS[getBoundFunctionName(source)];
  const [columnSource, ...otherSources] = convertCase
    ? getSourcesThroughCasts(source.children?.[0] ?? {}, ENUM_TYPE_PATTERN)
    : [source];
  const column = columnSource?.columnStats;
  const enumValues = column?.declaredSchema.enumValues;
  if (!enumValues || otherSources.length > 0) return undefined;
  return { source, column, values: convertCase ? enumValues.map(convertCase) : enumValues };
}

/** Whether `constant` is in `sql`, and not in a view, which the caller cannot correct and which may serve other data. */
function isWrittenInQuery(constant: BoundExpression, { sql, viewsSql }: SqlSourceTexts): boolean {
  const value = constant.value?.value;
  const literalSql = typeof value === "string" ? quoteSqlString(value) : String(Math.abs(Number(value)));
  const findOffsets = (text: string): number[] =>
    tokenizeSql(text)
      .filter((token) => token.text === literalSql)
      .map(({ start }) => Buffer.byteLength(text.slice(0, start)));
  const viewOffsets = findOffsets(viewsSql);
  const queryOffsets = findOffsets(sql);
  return viewOffsets.length === 0 || (queryOffsets.length > 0 && !viewOffsets.includes(constant.query_location ?? -1));
}

function createUnknownValueError(
  { subject, operator }: Comparison,
  columnName: string,
  literal: string | number,
  knownValues: string[],
): WorkerQueryError {
  const formatValue = (value: string): string =>
    typeof literal === "number" && /^-?\d+$/.test(value) ? value : quoteSqlString(truncateText(value, MAX_VALUE_CHARS));
  const listedValues = knownValues.slice(0, MAX_LISTED_VALUES).map(formatValue).join(", ");
  const omittedCount = knownValues.length - MAX_LISTED_VALUES;
  const closestValue = findClosestMatch(String(literal), knownValues) ?? "";
  // A distant match, such as 'void' for 'paid', has another meaning, and a model would run the suggestion unchecked.
  const isMisspelling = isLikelyMisspelling(String(literal), closestValue);
  const name = formatColumnReference(subject);
  const fragment = `${name ? `${name} ${operator} ` : ""}${isMisspelling ? formatValue(closestValue) : "<one of these values>"}`;
  return new WorkerQueryError(
    "unknownEnumValue",
    `${columnName} is never ${formatValue(String(literal))}: that value is neither in its enum nor in any row. Its values are ${listedValues}${omittedCount > 0 ? ` and ${omittedCount} more` : ""}. Write \`${fragment}\`. If none has the intended meaning, use another column.`,
  );
}
