/**
 * Rejects queries in which DuckDB would silently drop decimal digits.
 *
 * DuckDB inserts casts that round: when two decimals have no common type within 38 digits, in the recursive term of a
 * CTE, and for a number in quotes. The target scale of each implicit cast is therefore compared with the effective scale
 * of its operand: the number of decimal digits that the values can actually have, derived from the column statistics.
 */
import { memoizeByKey } from "../../core/memoize.ts";
import { expandExponent } from "../../core/text/numbers.ts";
import { MAX_DECIMAL_PRECISION } from "../tables/row-schema.ts";
import { isQuotientFunctionName, QUOTIENT_SCALE } from "./arithmetic/quotient-function.ts";
import { type BoundConstant, type BoundExpression, type BoundType, getBoundFunctionName } from "./bound-plan.ts";
import { WorkerQueryError } from "./errors.ts";
import { isExplicitCast, type SqlSourceTexts } from "./explicit-casts.ts";
import { getSourceExpressions } from "./lineage.ts";

/** Functions whose result has no more decimal digits than their arguments. */
const SCALE_PRESERVING_FUNCTION_PATTERN = /^([-+%]|add|subtract|mod|abs|sum|round|trunc|struct_pack|row|__cast)$/;
/** Functions whose result can lie between two input values. */
const INTERPOLATING_FUNCTION_PATTERN = /^(median|mad|quantile_cont|fill)$/;
const EXACT_NUMERIC_TYPE_PATTERN = /^(DECIMAL|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER)$/;
/** Captures the digits after the decimal point, without trailing zeros. */
const FRACTION_DIGITS_PATTERN = /^[-+]?\d*\.(\d*?)0*$/;

/** Throws if an implicit cast or an interpolating function in `expressions` could drop decimal digits. */
export function assertNoImplicitRounding(expressions: BoundExpression[], sourceTexts: SqlSourceTexts): void {
  for (const expression of expressions) {
    const functionName = getBoundFunctionName(expression);
    if (functionName === "__cast") assertLosslessCast(expression, sourceTexts);
    else if (INTERPOLATING_FUNCTION_PATTERN.test(functionName)) assertLosslessInterpolation(expression, functionName);
  }
}

function assertLosslessCast(cast: BoundExpression, sourceTexts: SqlSourceTexts): void {
  const { children: [operand = {}] = [], return_type: targetType } = cast;
  const sourceType = operand.return_type ?? operand.value?.type;
  const sourceScalesByPath = collectScalesByPath(sourceType);
  for (const [path, targetScale] of collectScalesByPath(targetType)) {
    const effectiveScale = getEffectiveScale(operand);
    if (effectiveScale <= targetScale || isExplicitCast(cast, targetScale, sourceTexts)) continue;
    if (isQuotientRounding(operand, targetScale)) continue;
    const sourceScale = sourceScalesByPath.get(path) ?? 0;
    if (sourceScale > targetScale)
      throw createRoundingError(
        `The query would round a number from ${sourceScale} to ${targetScale} decimal places, where CASE, COALESCE, GREATEST, lag, a list or UNION combines it with a number of lower scale. Cast both operands to DECIMAL(38,${sourceScale}), or round() it to ${targetScale} places.`,
      );
    if (sourceType?.id === "VARCHAR" && effectiveScale < MAX_DECIMAL_PRECISION)
      throw createRoundingError(
        `The query would round a number in a string to ${targetScale} decimal places. Write it without quotes, or cast it to DECIMAL(38,${effectiveScale}).`,
      );
    if (sourceType?.id === "DOUBLE" && targetType?.id === "DECIMAL")
      throw createRoundingError(
        `The query would round a floating-point number to ${targetScale} decimal places. Cast it to DECIMAL.`,
      );
  }
}

/** DuckDB truncates an interpolated value to the scale of its input: the median of 150 and 151 cents would be 150. */
function assertLosslessInterpolation(call: BoundExpression, functionName: string): void {
  const [resultScale] = collectScalesByPath(call.return_type).values();
  if (resultScale === undefined || isQuotientRounding(call, resultScale)) return;
  const problem = `The result of ${functionName} would be truncated to ${resultScale} decimal places.`;
  if (functionName === "fill") throw createRoundingError(`${problem} Cast its argument to DOUBLE.`);
  const requiredScale = getInterpolatedScale(call, functionName);
  if (requiredScale > resultScale)
    throw createRoundingError(`${problem} Cast its argument to DECIMAL(38,${requiredScale}).`);
}

/** Whether `expression` is computed from a quotient, which is defined only to `QUOTIENT_SCALE`, and `scale` keeps that. */
function isQuotientRounding(expression: BoundExpression, scale: number): boolean {
  return scale >= QUOTIENT_SCALE && dependsOnQuotient(expression);
}

export function isQuotientCall(expression: BoundExpression): boolean {
  return isQuotientFunctionName(getBoundFunctionName(expression));
}

/** Whether the value of `expression` is computed from the result of `/` or `avg`. */
export const dependsOnQuotient: (expression: BoundExpression) => boolean = memoizeByKey(
  (expression: BoundExpression): boolean =>
    getSourceExpressions(expression).some(
      (source) => isQuotientCall(source) || (source.children ?? []).some((child) => dependsOnQuotient(child)),
    ),
);

function createRoundingError(message: string): WorkerQueryError {
  return new WorkerQueryError("implicitRounding", message);
}

/**
 * Returns the scale that the exact result of `call` needs. Interpolation adds the scale of the quantile, which is 1
 * for a median (0.5). `mad` computes a median twice, so it adds 2.
 */
function getInterpolatedScale(call: BoundExpression, functionName: string): number {
  const { children: [argument = {}] = [], function_data } = call;
  const quantileScales = function_data?.quantiles?.map(getConstantScale) ?? [1];
  return getEffectiveScale(argument) + (functionName === "mad" ? 2 : Math.max(...quantileScales));
}

/** Returns an upper bound on the number of significant decimal digits in the values of `expression`. */
export const getEffectiveScale: (expression: BoundExpression) => number = memoizeByKey(
  (expression: BoundExpression): number => {
    const sourceScale = getSourceExpressions(expression).reduce(
      (maxScale, source) => Math.max(maxScale, getSourceEffectiveScale(source)),
      0,
    );
    return expression.return_type ? Math.min(sourceScale, getMaxTypeScale(expression.return_type)) : sourceScale;
  },
);

/** Returns the effective scale of a column, constant or computation. An unknown function gets the scale of its type. */
function getSourceEffectiveScale(source: BoundExpression): number {
  const { columnStats, value: constant, children = [], return_type } = source;
  if (columnStats) return columnStats.getMismatch("number") ? MAX_DECIMAL_PRECISION : columnStats.maxScale;
  if (constant) return Math.min(getConstantScale(constant), getMaxTypeScale(constant.type));
  const functionName = getBoundFunctionName(source);
  const typeScale = getMaxTypeScale(return_type);
  const argumentScales = children.map((argument) => getEffectiveScale(argument));
  if (functionName === "*" || functionName === "multiply") {
    const productScale = argumentScales.reduce((sum, scale) => sum + scale, 0);
    return Math.min(typeScale, productScale);
  }
  if (INTERPOLATING_FUNCTION_PATTERN.test(functionName))
    return Math.min(typeScale, getInterpolatedScale(source, functionName));
  const hasExactType = collectScalesByPath(return_type).size > 0;
  if (hasExactType && SCALE_PRESERVING_FUNCTION_PATTERN.test(functionName))
    return Math.min(typeScale, Math.max(0, ...argumentScales));
  return typeScale;
}

/** Returns the number of decimal digits of a constant, not counting trailing zeros. */
function getConstantScale({ type, value }: BoundConstant): number {
  if (type?.id !== "DECIMAL") {
    if (typeof value === "object") return MAX_DECIMAL_PRECISION;
    return FRACTION_DIGITS_PATTERN.exec(expandExponent(String(value).trim()))?.[1]?.length ?? 0;
  }
  // A DECIMAL is serialized as its unscaled integer: 1.2500 is 12500 with a scale of 4.
  if (value === 0) return 0;
  const typeScale = getMaxTypeScale(type);
  if (!Number.isSafeInteger(value)) return typeScale;
  const trailingZeroCount = /0*$/.exec(String(value))?.[0].length ?? 0;
  return Math.max(0, typeScale - trailingZeroCount);
}

/** Returns the largest scale in `type`. A type without one, such as text or DOUBLE, gives `MAX_DECIMAL_PRECISION`. */
function getMaxTypeScale(type: BoundType | undefined): number {
  const { child_type, child_types } = type?.type_info ?? {};
  const nestedTypes = child_type ? [child_type] : child_types?.map(({ second }) => second);
  if (nestedTypes) return Math.max(0, ...nestedTypes.map(getMaxTypeScale));
  return collectScalesByPath(type).get("") ?? MAX_DECIMAL_PRECISION;
}

/** Maps the path of each integer or decimal in `type` to its scale: "" for `type` itself, `[].amount` if nested. */
function collectScalesByPath(
  type: BoundType | undefined,
  path = "",
  scalesByPath = new Map<string, number>(),
): Map<string, number> {
  const { scale = 0, child_type, child_types = [] } = type?.type_info ?? {};
  if (EXACT_NUMERIC_TYPE_PATTERN.test(type?.id ?? "")) scalesByPath.set(path, scale);
  if (child_type) collectScalesByPath(child_type, `${path}[]`, scalesByPath);
  for (const [index, { first: memberName, second: memberType }] of child_types.entries())
    collectScalesByPath(memberType, `${path}.${memberName?.toLowerCase() || index}`, scalesByPath);
  return scalesByPath;
}
