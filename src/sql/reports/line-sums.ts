/** The arithmetic that proves a total. It uses floating-point numbers, because they never reach a result. */
import { isObject } from "../../core/json/lossless.ts";

/** The numbers of one line, by column name. */
export type LineAmounts = Map<string, number>;

export interface LineGroup {
  sums: LineAmounts;
  rows: LineAmounts[];
}

const NUMBER_PATTERN = /^-?(\d+(\.\d+)?|\.\d+)(e[-+]?\d{1,2})?$/i;
/** A column with such a name has no total. */
const NON_ADDITIVE_NAME_PATTERN = /%|percent|pct|ratio\b|rate$|share$|margin$|avg|average|level|depth|indent|year$/i;
/** A computed line is compared with every choice of signs for at most this many groups. */
const MAX_SIGNED_GROUPS = 10;
/** A total is compared with the sum of all groups, and with the sums of up to this many of the last groups or rows. */
const MAX_SUFFIX_LENGTH = 200;
/** A report that rounds each line to cents can differ from its total by half a cent per line, up to this amount. */
const MAX_ROUNDING_ERROR = 0.05;

/** Returns the text of `value` if it is a JSON number, or a string that has a plain number. */
export function getNumberText(value: unknown): string | undefined {
  if (isObject(value) || Array.isArray(value)) return undefined;
  const text = String(value).trim();
  return NUMBER_PATTERN.test(text) ? text : undefined;
}

/** Returns the amounts among `entries`, which are pairs of a column name and a value. */
export function readAmounts(entries: [string, unknown][]): LineAmounts {
  return new Map(
    entries.flatMap(([name, value]) => {
      const text = NON_ADDITIVE_NAME_PATTERN.test(name) ? undefined : getNumberText(value);
      return text === undefined ? [] : [[name, Number(text)] as const];
    }),
  );
}

/** Returns `sums` after adding `amounts` times `sign` to it. */
export function addAmounts(sums: LineAmounts, amounts: LineAmounts, sign = 1): LineAmounts {
  for (const [name, amount] of amounts) sums.set(name, (sums.get(name) ?? 0) + sign * amount);
  return sums;
}

/**
 * Returns whether `reportedSums` equals `sums` of `rowCount` rows, apart from its sign, in at least half of the columns in
 * which either is not zero. The others may be prices or running balances, which have no total.
 */
export function matchesSums(reportedSums: LineAmounts, sums: LineAmounts, rowCount: number): boolean {
  const roundingError = Math.min(MAX_ROUNDING_ERROR, rowCount * 0.005);
  let matchMargin = 0;
  let hasDifference = false;
  let hasMatch = false;
  for (const [name, signedAmount] of reportedSums) {
    const [amount, sum] = [Math.abs(signedAmount), Math.abs(sums.get(name) ?? 0)];
    if (amount === 0 && sum < 1e-6) continue;
    const isMatch = Math.abs(amount - sum) <= roundingError + amount * 1e-12 + 1e-9;
    matchMargin += isMatch ? 1 : -1;
    hasMatch ||= isMatch;
    hasDifference ||= !isMatch;
  }
  return !hasDifference || (hasMatch && matchMargin >= 0);
}

/**
 * Returns the largest number of rows at the end of `groups` whose sum is `reportedSums`, or 0. If `allowsDifference`, whole
 * groups may be subtracted, and so may the later rows of the last group.
 */
export function countSummedRows(reportedSums: LineAmounts, groups: LineGroup[], allowsDifference: boolean): number {
  let summedRowCount = 0;
  const testSums = (sums: LineAmounts, rowCount: number): void => {
    if (rowCount > summedRowCount && matchesSums(reportedSums, sums, rowCount)) summedRowCount = rowCount;
  };
  let candidates: LineAmounts[] = [new Map()];
  let rowCount = 0;
  for (const [index, group] of groups.toReversed().entries()) {
    const isSigned = allowsDifference && index > 0 && index < MAX_SIGNED_GROUPS;
    const negated = isSigned ? candidates.map((sums) => addAmounts(new Map(sums), group.sums, -1)) : [];
    const retainedCandidates = index < MAX_SIGNED_GROUPS ? candidates : candidates.slice(0, 1);
    candidates = [...retainedCandidates.map((sums) => addAmounts(sums, group.sums)), ...negated];
    rowCount += group.rows.length;
    if (index < MAX_SUFFIX_LENGTH || index === groups.length - 1)
      for (const sums of candidates) testSums(sums, rowCount);
  }
  const lastGroup = groups.at(-1);
  if (!lastGroup || !allowsDifference) return summedRowCount;
  const difference = new Map(lastGroup.sums);
  for (const amounts of lastGroup.rows.slice(1).slice(-MAX_SUFFIX_LENGTH).reverse())
    testSums(addAmounts(difference, amounts, -2), lastGroup.rows.length);
  return summedRowCount;
}
