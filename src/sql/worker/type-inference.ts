/** Infers the type of a column from its declared schema, its name and the statistics of its values. */
import {
  isDateLikeFieldName,
  isLabelFieldName,
  isMeasureFieldName,
  isMoneyFieldName,
  isTimestampFieldName,
} from "../tables/column-name-hints.ts";
import {
  DEFAULT_DECIMAL_SCALE,
  formatDecimalType,
  getExpectedLogicalType,
  getSqlType,
  MAX_DECIMAL_PRECISION,
  type SqlLogicalType,
} from "../tables/row-schema.ts";
import type { ColumnStats, SqlValueCategory } from "./column-stats.ts";
import {
  buildTextTimeConversion,
  buildUnixTimeConversion,
  type TimeConversion,
  UNIX_TIME_FORMATS,
} from "./time-conversion.ts";

export interface InferredColumnType extends TimeConversion {
  kind: SqlLogicalType;
  sqlType: string;
  /** Describes a value that `sqlType` cannot represent, and its row. */
  typeMismatch?: string;
}

type CountedValueCategory = keyof ColumnStats["countByCategory"];

/** The category that every value of a column must belong to. */
const CATEGORY_BY_LOGICAL_TYPE: Partial<Record<SqlLogicalType, SqlValueCategory>> = {
  text: "scalar",
  integer: "number",
  decimal: "number",
  unix: "number",
  unixMs: "number",
  boolean: "boolean",
  date: "time",
  timestamp: "time",
  object: "object",
  array: "array",
};
/** Numbers are detected as Unix times only in this range, which is from 1979 to 2103. */
const [MIN_UNIX_SECONDS, MAX_UNIX_SECONDS] = [3e8, 4.2e9];

/** Returns the scale of a decimal type, or `undefined` for any other type. */
export function getDecimalScale({ kind, sqlType }: InferredColumnType): number | undefined {
  return kind === "decimal" ? Number(/(\d+)\)/.exec(sqlType)?.[1]) : undefined;
}

/** Returns the SQL type of `column`, and the conversion to it. Timestamps in UTC are converted to `timeZone`. */
export function inferColumnType(column: ColumnStats, timeZone: string): InferredColumnType {
  const { name, declaredSchema, maxIntegerDigits, maxIntegerDigitsSample, maxScale } = column;
  const kind = inferLogicalType(column);
  const category = CATEGORY_BY_LOGICAL_TYPE[kind];
  const categoryMismatch = category && column.getMismatch(category);
  const createType = (sqlType: string, rangeMismatch?: string): InferredColumnType => ({
    kind,
    sqlType,
    typeMismatch: declaredSchema.rejection ?? column.keyConflict ?? categoryMismatch ?? rangeMismatch,
    buildCastSql: (textSql) => `${textSql}::${sqlType}`,
  });
  switch (kind) {
    case "integer":
      return createType(
        getSqlType(name, { ...declaredSchema, kind }, maxIntegerDigits),
        maxIntegerDigits > MAX_DECIMAL_PRECISION ? maxIntegerDigitsSample : column.getMismatch("integer"),
      );
    case "decimal": {
      const defaultScale = Math.min(DEFAULT_DECIMAL_SCALE, MAX_DECIMAL_PRECISION - maxIntegerDigits);
      const scale = declaredSchema.scale ?? Math.max(maxScale, defaultScale);
      return createType(formatDecimalType(scale, maxIntegerDigits), findDecimalMismatch(column, scale));
    }
    case "date":
    case "timestamp":
      return { ...createType(kind.toUpperCase()), ...buildTextTimeConversion(column, kind, timeZone) };
    case "unix":
    case "unixMs":
      return {
        ...createType(
          "TIMESTAMP",
          maxIntegerDigits > UNIX_TIME_FORMATS[kind].maxDigits ? maxIntegerDigitsSample : undefined,
        ),
        ...buildUnixTimeConversion(column, kind, timeZone),
      };
    case "array": {
      const sqlType = inferArraySqlType(column, timeZone);
      return { ...createType(sqlType), buildCastSql: (textSql) => `${textSql}::JSON::VARCHAR[]::${sqlType}` };
    }
    default:
      return createType(getSqlType(name, { kind, isOverridden: true }));
  }
}

/** Returns a list of numbers if every item of every array in `column` is one, and otherwise `VARCHAR[]`. */
function inferArraySqlType({ name, declaredSchema, itemStats }: ColumnStats, timeZone: string): string {
  if (!itemStats || itemStats.valueCount + itemStats.falseCount === 0)
    return getSqlType(name, { kind: "array", items: declaredSchema.items });
  if (itemStats.getMismatch("number") || itemStats.emptyStringCount + itemStats.falseCount > 0) return "VARCHAR[]";
  const { kind, sqlType, typeMismatch } = inferColumnType(itemStats, timeZone);
  if (typeMismatch || kind === "text") return "VARCHAR[]";
  // The items are not converted, so dates in digits and Unix times remain numbers.
  return `${kind === "integer" || kind === "decimal" ? sqlType : formatDecimalType(itemStats.maxScale, 0)}[]`;
}

/** Whether `column` is text only because its values do not show which number is the day and which is the month. */
export function hasAmbiguousDates(column: ColumnStats): boolean {
  return column.dates.getDateOrder() === undefined && /^(date|timestamp)$/.test(inferUnrestrictedType(column));
}

/** Describes a value of `column` that a DECIMAL with `scale` cannot represent, or returns `undefined` if all fit. */
function findDecimalMismatch(column: ColumnStats, scale: number): string | undefined {
  const { maxScale, maxIntegerDigits } = column;
  if (maxScale <= scale && maxIntegerDigits + scale <= MAX_DECIMAL_PRECISION) return undefined;
  const isFractionTooLong = maxScale > scale || maxScale > MAX_DECIMAL_PRECISION / 2;
  return isFractionTooLong ? column.maxScaleSample : column.maxIntegerDigitsSample;
}

/** Returns the logical type of `column`. Masks and ambiguous values are text, on which conversions/ sets limits. */
export function inferLogicalType(column: ColumnStats): SqlLogicalType {
  if (column.isStagedAsJson || column.exceedsLimits) return "json";
  const isMaskedScalar = column.maskedCount > 0 && column.getMismatch("scalar") === undefined;
  return isMaskedScalar || column.digitGroupingEvidence || hasAmbiguousDates(column)
    ? "text"
    : inferUnrestrictedType(column);
}

/**
 * Returns the type that the schema and the values of `column` denote. The declared type applies unless no value matches
 * it, and is widened where that is lossless: integer to decimal, and date to timestamp. Declared text is refined.
 */
function inferUnrestrictedType(column: ColumnStats): SqlLogicalType {
  const { name, declaredSchema, dates } = column;
  if (declaredSchema.isOverridden) return declaredSchema.kind;
  const expectedType = getExpectedLogicalType(name, declaredSchema);
  // The column has no values, or only empty strings and `false`.
  if (column.valueCount === column.emptyStringCount) {
    if (column.falseCount > 0 && declaredSchema.kind === "unknown") return "boolean";
    return column.emptyStringCount > 0 && declaredSchema.kind === "text" ? "text" : expectedType;
  }
  const category = CATEGORY_BY_LOGICAL_TYPE[expectedType];
  const hasMatchingValue =
    category !== undefined &&
    (column.hasCategory(category) ||
      (category === "number" && column.hasFormattedNumbers) ||
      (category === "boolean" && column.falseCount > 0));
  if (!hasMatchingValue) return inferLogicalTypeFromValues(column, false);
  if (expectedType === "text") return inferLogicalTypeFromValues(column, true);
  if (expectedType === "integer" && dates.digitsOnlyCount > 0 && !column.getMismatch("time"))
    return dates.hasTimeOfDay ? "timestamp" : "date";
  if (category === "number")
    return detectUnixTimeType(column) ?? (expectedType === "integer" && column.maxScale > 0 ? "decimal" : expectedType);
  return expectedType === "date" && dates.hasNonMidnightTime ? "timestamp" : expectedType;
}

/** Infers a type from the values and name of `column`. If `isDeclaredText`, all values must match the inferred type. */
function inferLogicalTypeFromValues(column: ColumnStats, isDeclaredText: boolean): SqlLogicalType {
  const { name, declaredSchema, valueCount, stringCount, countByCategory, dates } = column;
  const matchesAllValues = (category: SqlValueCategory): boolean => column.getMismatch(category) === undefined;
  // A minority of invalid values is reported as a type mismatch. Falling back to text would change the sort order.
  const isDominant = (category: CountedValueCategory): boolean =>
    matchesAllValues(category) ||
    (!isDeclaredText && !isLabelFieldName(name) && countByCategory[category] * 2 > valueCount);
  // The values of `category` are JSON numbers or booleans, and only the other values are strings.
  const isUnquoted = (category: CountedValueCategory): boolean =>
    stringCount + countByCategory[category] === valueCount;
  const hasNumericName = (): boolean => isMoneyFieldName(name) || isMeasureFieldName(name);

  if (!matchesAllValues("scalar") && !isDeclaredText) {
    if (matchesAllValues("array")) return "array";
    return matchesAllValues("object") ? "object" : "json";
  }
  if (declaredSchema.enumValues && isDeclaredText) return "text";
  // Digits are dates only if all of them are. A code such as `10-11-12` is a date only if its name does not deny it.
  const canBeDates =
    (countByCategory.number === 0 ||
      (dates.dateCount > 0 && (dates.digitsOnlyCount === 0 || matchesAllValues("time")))) &&
    (dates.nonIsoCount === 0 || !isLabelFieldName(name) || isDateLikeFieldName(name));
  if (
    canBeDates &&
    (isDominant("time") || (column.hasCategory("time") && isTimestampFieldName(name) && !isDeclaredText))
  )
    return dates.hasTimeOfDay ? "timestamp" : "date";
  if (isDominant("boolean") && isUnquoted("boolean")) return "boolean";
  if (isDominant("number") && isUnquoted("number"))
    return detectUnixTimeType(column) ?? (column.maxScale === 0 && !hasNumericName() ? "integer" : "decimal");

  // Digits in strings are often codes, so they become a decimal only with further evidence. Otherwise they stay
  // text, which numeric-text.ts reads as numbers in the queries that order them or compute with them.
  if (isLabelFieldName(name) || column.hasLeadingZeroOrPlus || !isDominant("number")) return "text";
  const hasUnquotedValues = stringCount < valueCount;
  const isDecimal =
    (column.hasDecimalPoint && !isDeclaredText) ||
    hasUnquotedValues ||
    (matchesAllValues("number") && hasNumericName());
  return isDecimal ? "decimal" : "text";
}

/** Returns `unix` or `unixMs` if `column` has a timestamp name and its non-zero values are plausible Unix times. */
function detectUnixTimeType({ name, minNonZeroValue, maxValue }: ColumnStats): SqlLogicalType | undefined {
  if (!isTimestampFieldName(name) || minNonZeroValue > maxValue) return undefined;
  return (["unix", "unixMs"] as const).find((kind) => {
    const { unitsPerSecond } = UNIX_TIME_FORMATS[kind];
    return minNonZeroValue >= MIN_UNIX_SECONDS * unitsPerSecond && maxValue < MAX_UNIX_SECONDS * unitsPerSecond;
  });
}
