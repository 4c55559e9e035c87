/**
 * The SQL function that computes a quotient exactly. DuckDB's `/` and `avg` use floating point, its `decimal_division`
 * rejects wide operands such as two sums, and HUGEINT overflows in intermediate products. BigInt has none of these limits.
 */
import type { DuckDBConnection, DuckDBDataChunk, DuckDBValue, DuckDBVector } from "@duckdb/node-api";
import { MAX_DECIMAL_PRECISION } from "../../tables/row-schema.ts";
import { duckdb } from "../duckdb.ts";
import { formatErrorMarker } from "../errors.ts";
import { evaluateFormula, type Formula, type Fraction, type RoundingMode, roundFraction } from "./fraction.ts";

/** The first argument of the function, as JSON. The other arguments are the operands of `formula`. */
export interface QuotientProgram {
  formula: Formula;
  roundingMode: RoundingMode;
}

/** The number of decimal places of a quotient. */
export const QUOTIENT_SCALE = 12;
/** Replaces `QUOTIENT_SCALE` if an operand, or an enclosing round() or cast, has more places than that. */
export const EXTENDED_QUOTIENT_SCALE = 18;

/** Matches the name of an integer or decimal type, of the type of a NULL literal, or of a list of one of these. */
export const EXACT_TYPE_PATTERN =
  /^(DECIMAL(\(\d+,\d+\))?|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|"?(SQL)?NULL"?)(\[\])?$/;

const { DuckDBDecimalValue, DuckDBListValue } = duckdb;

const FUNCTION_NAME_PREFIX = "_quotient_";
const UNSCALED_VALUE_LIMIT = 10n ** BigInt(MAX_DECIMAL_PRECISION);
const POWERS_OF_TEN = Array.from({ length: MAX_DECIMAL_PRECISION + 1 }, (_, exponent) => 10n ** BigInt(exponent));

/** Returns the name of the function whose result has `scale` places. It is not in the function allowlist. */
export function getQuotientFunctionName(scale: number): string {
  return FUNCTION_NAME_PREFIX + scale;
}

export function isQuotientFunctionName(functionName: string): boolean {
  return functionName.startsWith(FUNCTION_NAME_PREFIX);
}

/** Registers one function per scale in the database of `connection`. */
export function registerQuotientFunctions(connection: DuckDBConnection): void {
  for (const scale of [QUOTIENT_SCALE, EXTENDED_QUOTIENT_SCALE])
    connection.registerScalarFunction(
      duckdb.DuckDBScalarFunction.create({
        name: getQuotientFunctionName(scale),
        parameterTypes: [duckdb.VARCHAR],
        varArgsType: duckdb.ANY,
        returnType: duckdb.DECIMAL(MAX_DECIMAL_PRECISION, scale),
        mainFunction: (_, input, output) => computeQuotients(input, output, scale),
      }),
    );
}

function computeQuotients(input: DuckDBDataChunk, output: DuckDBVector, scale: number): void {
  const { rowCount, columnCount } = input;
  if (rowCount === 0) return;
  const { formula, roundingMode }: QuotientProgram = JSON.parse(String(input.getColumnVector(0).getItem(0)));
  const operandVectors = Array.from({ length: columnCount - 1 }, (_, index) => input.getColumnVector(index + 1));
  // DuckDB evaluates some constant calls while it binds, so they are absent from the plan that is checked for this.
  const inexactType = operandVectors.map(({ type }) => String(type)).find((type) => !EXACT_TYPE_PATTERN.test(type));
  if (inexactType) throw new Error(`An operand of an exact quotient has the type ${inexactType}.`);
  for (let rowIndex = 0; rowIndex < rowCount; rowIndex++) {
    const operands = operandVectors.map((vector) => toFraction(vector.getItem(rowIndex)));
    if (!operands.every((operand) => operand !== undefined)) {
      output.setItem(rowIndex, null);
      continue;
    }
    const quotient = evaluateFormula(formula, operands);
    if (!quotient)
      throw new Error(
        `${formatErrorMarker("divisionByZero")}Division by zero. To get NULL for such rows, write a / nullif(b, 0).`,
      );
    const unscaledValue = roundFraction(quotient, POWERS_OF_TEN[scale] as bigint, roundingMode);
    if (unscaledValue >= UNSCALED_VALUE_LIMIT || unscaledValue <= -UNSCALED_VALUE_LIMIT)
      throw new Error(
        `${formatErrorMarker("quotientOverflow")}A quotient has more than ${MAX_DECIMAL_PRECISION - scale} digits before the decimal point. For an approximate value, cast an operand to DOUBLE.`,
      );
    output.setItem(rowIndex, new DuckDBDecimalValue(unscaledValue, MAX_DECIMAL_PRECISION, scale));
  }
  output.flush();
}

/** Converts an integer or decimal `value`, or `undefined` for NULL. A list stands for the average of its items. */
function toFraction(value: DuckDBValue): Fraction | undefined {
  if (value === null) return undefined;
  if (value instanceof DuckDBDecimalValue)
    return { numerator: value.value, denominator: POWERS_OF_TEN[value.scale] as bigint };
  if (!(value instanceof DuckDBListValue)) return { numerator: BigInt(value as number), denominator: 1n };
  const items = value.items.flatMap((item) => toFraction(item) ?? []);
  // The items have one type, and therefore one denominator.
  return (
    items[0] && {
      numerator: items.reduce((sum, { numerator }) => sum + numerator, 0n),
      denominator: items[0].denominator * BigInt(items.length),
    }
  );
}
