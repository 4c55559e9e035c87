import { type CellRow, getCellText } from "./cell.ts";
import { getNumberValue, parseNumberCell } from "./number-cell.ts";

/** The sums of a range of rows. Each column has two entries, one for each decimal separator. */
export interface RowSums {
  values: number[];
  /** The number of rows that have an amount. */
  rowCount: number;
}

/** A total of rounded amounts may differ from their sum by at most this fraction. */
const MAX_ROUNDING_RATIO = 0.001;
const FLOAT_TOLERANCE = 1e-11;

/**
 * Returns the amounts of `row` in the columns at `columnIndexes`. They are floating-point numbers, because they only
 * decide whether a row is a total, and never reach a result.
 */
export function readRowSums({ cells }: CellRow, columnIndexes: number[]): RowSums {
  const values: number[] = [];
  let rowCount = 0;
  for (const index of columnIndexes) {
    const number = cells[index] ? parseNumberCell(cells[index]) : undefined;
    const sign = number?.side === "debit" ? -1 : 1;
    for (const separator of [".", ","] as const)
      values.push(sign * Number((number && getNumberValue(number, separator)) ?? 0));
    if (number) rowCount = 1;
  }
  return { values, rowCount };
}

/** Returns `left` plus `right`, or minus `right` if `sign` is -1. */
export function addRowSums(left: RowSums, right: RowSums, sign: 1 | -1 = 1): RowSums {
  return {
    values: left.values.map((value, index) => value + sign * (right.values[index] as number)),
    rowCount: left.rowCount + sign * right.rowCount,
  };
}

/**
 * Returns the fraction of the non-zero columns of `reportedSums` that equal `sums`, apart from the sign. `roundingUnit` is the
 * error that each row may contribute.
 */
export function getMatchingRatio(reportedSums: RowSums, sums: RowSums, roundingUnit = 0): number {
  if (sums.rowCount === 0) return 0;
  const isZero = (value: number): boolean => Math.abs(value) < 1e-6;
  if (reportedSums.values.every(isZero)) return sums.values.every(isZero) ? 1 : 0;
  const nonZeroColumns = new Set<number>();
  const matchingColumns = new Set<number>();
  for (const [index, signedValue] of reportedSums.values.entries()) {
    const value = Math.abs(signedValue);
    if (isZero(value)) continue;
    const roundingError = Math.min(value * MAX_ROUNDING_RATIO, (roundingUnit * sums.rowCount) / 2);
    const tolerance = roundingError + value * FLOAT_TOLERANCE + 1e-6;
    nonZeroColumns.add(index >> 1);
    if (Math.abs(value - Math.abs(sums.values[index] as number)) <= tolerance) matchingColumns.add(index >> 1);
  }
  return matchingColumns.size / nonZeroColumns.size;
}

/** Whether a non-zero column of `stated` differs from `sums` by at most a quarter, as a total that is out of date does. */
export function isNearSums(stated: RowSums, sums: RowSums): boolean {
  const isNear = (value: number, index: number): boolean =>
    Math.abs(value - (sums.values[index] as number)) < Math.abs(value) / 4;
  return sums.rowCount > 1 && stated.values.some(isNear);
}

/** Returns, for each of `prefixes`, its rows minus the remaining rows of `sums`, as in revenue minus costs. */
export function listDifferences(prefixes: RowSums[], sums: RowSums): RowSums[] {
  return prefixes.map((prefix) => ({
    ...addRowSums(prefix, addRowSums(sums, prefix, -1), -1),
    rowCount: sums.rowCount,
  }));
}

/** Returns the unit of the last digit that the amounts of `row` show: 0.01 or 1. */
export function getRoundingUnit({ cells }: CellRow, columnIndexes: number[]): number {
  return columnIndexes.some((index) => /[.,]\d\d?(?!\d)/.test(getCellText(cells[index] ?? ""))) ? 0.01 : 1;
}
