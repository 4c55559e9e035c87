/** Captures the sign, the integer digits, the fraction digits and the exponent. */
const SCIENTIFIC_NOTATION_PATTERN = /^(-?)(\d+)(?:\.(\d*))?e([+-]?\d+)$/i;
/** Covers the range of a double, and bounds the length of the output. */
const MAX_EXPONENT = 400;

/**
 * Converts `text` from scientific to decimal notation without losing a digit: `1e-7` becomes `0.0000001`. Returns
 * `text` unchanged if it is not in scientific notation, or if its exponent exceeds `MAX_EXPONENT`.
 */
export function expandExponent(text: string): string {
  const match = text.includes("e") || text.includes("E") ? SCIENTIFIC_NOTATION_PATTERN.exec(text) : null;
  if (!match) return text;
  const [, sign, integerDigits = "", fractionDigits = "", exponent] = match;
  if (Math.abs(Number(exponent)) > MAX_EXPONENT) return text;
  const pointIndex = integerDigits.length + Number(exponent);
  const leadingZeros = "0".repeat(Math.max(0, 1 - pointIndex));
  const digits = leadingZeros + (integerDigits + fractionDigits).padEnd(pointIndex, "0");
  const integerLength = Math.max(1, pointIndex);
  const integerPart = digits.slice(0, integerLength).replace(/^0+(?=\d)/, "");
  const fractionPart = digits.slice(integerLength);
  return `${sign}${integerPart}${fractionPart && `.${fractionPart}`}`;
}
