/** Evaluates arithmetic formulas on exact fractions, so that a formula is rounded only once. */

export interface Fraction {
  numerator: bigint;
  /** Never 0. May be negative. */
  denominator: bigint;
}

export type FormulaOperator = "+" | "-" | "*" | "/";
/** An operand index, a constant integer, or an operator with its two arguments. */
export type Formula = number | { constant: number } | [FormulaOperator, Formula, Formula];

/**
 * `halfAwayFromZero` gives a final value. `round05Up` gives a value that is rounded again to fewer digits: it truncates,
 * and increments the last digit of an inexact result if that digit is 0 or 5. An inexact result thus never equals a tie
 * or a shorter number, and the second rounding gives the same value as rounding the exact fraction, in any mode.
 */
export type RoundingMode = "halfAwayFromZero" | "round05Up";

/** Returns the value of `formula` for `operands`, or `undefined` if it divides by zero. */
export function evaluateFormula(formula: Formula, operands: Fraction[]): Fraction | undefined {
  if (typeof formula === "number") return operands[formula];
  if (!Array.isArray(formula)) return { numerator: BigInt(formula.constant), denominator: 1n };
  const operator = formula[0];
  const left = evaluateFormula(formula[1], operands);
  const right = evaluateFormula(formula[2], operands);
  if (!left || !right) return undefined;
  if (operator === "/") {
    if (right.numerator === 0n) return undefined;
    return { numerator: left.numerator * right.denominator, denominator: left.denominator * right.numerator };
  }
  const denominator = left.denominator * right.denominator;
  if (operator === "*") return { numerator: left.numerator * right.numerator, denominator };
  const leftTerm = left.numerator * right.denominator;
  const rightTerm = right.numerator * left.denominator;
  return { numerator: operator === "+" ? leftTerm + rightTerm : leftTerm - rightTerm, denominator };
}

/** Returns `fraction * scaleFactor`, rounded to an integer in `roundingMode`. */
export function roundFraction(fraction: Fraction, scaleFactor: bigint, roundingMode: RoundingMode): bigint {
  const { numerator, denominator } = fraction;
  const dividend = (numerator < 0n ? -numerator : numerator) * scaleFactor;
  const divisor = denominator < 0n ? -denominator : denominator;
  const quotient = dividend / divisor;
  const remainder = dividend - quotient * divisor;
  const roundsUp = roundingMode === "round05Up" ? remainder > 0n && quotient % 5n === 0n : 2n * remainder >= divisor;
  const magnitude = roundsUp ? quotient + 1n : quotient;
  return numerator < 0n === denominator < 0n ? magnitude : -magnitude;
}
