/** Decides whether a column has numbers and which decimal separator they use, and converts them. */
import { expandExponent } from "../../core/text/numbers.ts";
import { splitWords } from "../../core/text/words.ts";
import type { DecimalSeparator } from "../../settings/sections/sql.ts";
import { isLabelFieldName, isMoneyFieldName, isPeriodFieldName } from "../tables/column-name-hints.ts";
import { classifyRateName, isMoneyPath } from "../tables/money-names.ts";
import { getCellText, MISSING_VALUE_PATTERN, quoteCells, sampleValues } from "./cell.ts";
import { type CellColumn, type ConvertedColumn, rejectColumn, rejectInvalidCell } from "./column.ts";
import { getNumberValue, type NumberCell, parseNumberCell } from "./number-cell.ts";

export interface NumberColumn extends CellColumn {
  /** `undefined` for a cell that is empty or not a number. */
  numbers: (NumberCell | undefined)[];
  /** The index of the first cell that is neither a number nor a missing value, or -1. */
  invalidIndex: number;
  /** The separator of the first cell that only one separator can explain. */
  provenSeparator?: DecimalSeparator;
}

/** Digits that would change if they became a number: a leading zero or plus sign, or more than a spreadsheet keeps. */
const CODE_PATTERN = /^(?:0\d(?!\d+[.,]\d\d\D*$)|\+[\d ]{7,}$|\d{16,}$)/;
const SPREADSHEET_ERROR_PATTERN = /^#[A-Z]/;
const PERCENT_NAME_PATTERN = /%|percent|prozent|procent|pourcent|pct/i;

/** Whether the digits in the column `name` identify something, and are no quantity. */
export function isCodeColumnName(name: string): boolean {
  return isLabelFieldName(name) && !isAmountName(name) && !/^(count|items|pages)$/.test(splitWords(name).at(-1) ?? "");
}

/** Whether `name` denotes money, also if it ends like a label, as `Amount in local currency` does. */
function isAmountName(name: string): boolean {
  return isMoneyPath([name], false) || (splitWords(name).some(isMoneyFieldName) && /currency$|to date$/i.test(name));
}

/** Parses the cells of `column`, or returns `undefined` if they are text or codes. */
export function parseNumberColumn(column: CellColumn): NumberColumn | undefined {
  const { name, cells, settings } = column;
  const isDeclared = /^(DECIMAL|BIGINT|UNIX)/.test(settings.type ?? "") || settings.decimalSeparator !== undefined;
  const isAmount = isDeclared || isAmountName(name);
  if (!isDeclared && isCodeColumnName(name)) return undefined;
  const isValue = (cell: string): boolean => cell !== "" && !MISSING_VALUE_PATTERN.test(cell);
  const sample = sampleValues(cells, isValue);
  const numberCount = sample.filter((cell) => parseNumberCell(cell) || SPREADSHEET_ERROR_PATTERN.test(cell)).length;
  if (!isDeclared && (numberCount === 0 || numberCount * 2 < sample.length)) return undefined;

  const numbers = cells.map((cell) => (cell === "" ? undefined : parseNumberCell(cell)));
  const invalidIndex = cells.findIndex((cell, index) => !numbers[index] && isValue(cell));
  const provenNumber = numbers.find((number) => number && !(number.pointValue && number.commaValue));
  const hasFraction = numbers.some((number) => (number?.pointValue ?? number?.commaValue)?.includes("."));
  if (!isAmount) {
    const hasCodes = cells.some((cell, index) => numbers[index] && CODE_PATTERN.test(cell));
    // Among integers, other text shows that they are references, and a letter after them is no debit or credit mark.
    const hasReferences = !hasFraction && (invalidIndex >= 0 || numbers.some((number) => number?.side));
    const hasErrorCell = SPREADSHEET_ERROR_PATTERN.test(cells[invalidIndex] ?? "");
    if (hasCodes || (hasReferences && !hasErrorCell) || (hasFraction && isPeriodFieldName(name))) return undefined;
  }
  if (!isAmount && !numbers.some(Boolean)) return undefined;
  const provenSeparator = provenNumber && (provenNumber.pointValue ? "." : ",");
  return { ...column, numbers, invalidIndex, provenSeparator };
}

/** Converts `column`. `tableSeparator` is the decimal separator that the other columns prove, if they agree. */
export function convertNumberColumn(column: NumberColumn, tableSeparator?: DecimalSeparator): ConvertedColumn {
  const { name, cells, numbers, invalidIndex, settings, source, provenSeparator } = column;
  if (invalidIndex >= 0) return rejectInvalidCell(column, "number", invalidIndex);
  const reject = (index: number, problem: string): ConvertedColumn => rejectColumn(column, "number", index, problem);
  const configuredSeparator = settings.decimalSeparator ?? source.settings.decimalSeparator;
  const separator = configuredSeparator ?? provenSeparator ?? tableSeparator;
  const ambiguousIndex = numbers.findIndex((number) => number && number.pointValue !== number.commaValue);
  // A rate often has three decimals, and may have been pasted from a source with another convention.
  const isGroupedRate = (): boolean =>
    classifyRateName(name, "") !== undefined && !cells[ambiguousIndex]?.includes(separator ?? "");
  if (!configuredSeparator && !provenSeparator && ambiguousIndex >= 0 && (!separator || isGroupedRate())) {
    const { pointValue, commaValue } = numbers[ambiguousIndex] as NumberCell;
    const settingPath = separator ? `${source.settingPath}.columns.${name}` : source.settingPath;
    return reject(
      ambiguousIndex,
      `is ${pointValue} with a decimal point and ${commaValue} with a decimal comma, and no other value shows which. Set ${settingPath}.decimalSeparator to "." or ",".`,
    );
  }
  const values = numbers.map((number) => number && getNumberValue(number, separator ?? "."));
  const conflictIndex = numbers.findIndex((number, index) => number && values[index] === undefined);
  if (conflictIndex >= 0) {
    const evidence = configuredSeparator ? "decimalSeparator is" : "earlier rows have the decimal separator";
    const remedy = `Correct the cell, or the setting ${source.settingPath}.columns.${name}.decimalSeparator.`;
    return reject(conflictIndex, `cannot be read, because ${evidence} "${separator}". ${remedy}`);
  }
  return applyMarks(column, values);
}

/** Applies the debit and credit marks, percent signs and currencies of the cells of `column` to their `values`. */
function applyMarks(column: NumberColumn, values: (string | undefined)[]): ConvertedColumn {
  const { name, cells, numbers } = column;
  const notes: string[] = [];
  const findNonZeroIndex = (isMatch: (number: NumberCell) => boolean): number =>
    numbers.findIndex((number, index) => number && isMatch(number) && Number(values[index]) !== 0);
  const rejectUnmarked = (index: number, mark: string): ConvertedColumn =>
    rejectColumn(column, "number", index, `has no ${mark}, unlike other cells of the column. Correct the cell.`);

  const sides = new Set(numbers.map((number) => number?.side).filter(Boolean));
  if (sides.size > 0) {
    const unmarkedIndex = findNonZeroIndex(({ side }) => !side);
    if (sides.size > 1 && unmarkedIndex >= 0) return rejectUnmarked(unmarkedIndex, "debit or credit mark");
    // A card statement marks only its credits, which then have the opposite sign of the unmarked amounts.
    const negativeSide = unmarkedIndex >= 0 ? [...sides][0] : "debit";
    for (const [index, number] of numbers.entries())
      if (number?.side === negativeSide) values[index] = `-${values[index]}`;
    notes.push(`Amounts that are marked as ${negativeSide} are negative.`);
  }
  if (numbers.some((number) => number?.isPercentage)) {
    const unmarkedIndex = findNonZeroIndex(({ isPercentage }) => !isPercentage);
    if (PERCENT_NAME_PATTERN.test(name)) notes.push("7.5% is 7.5.");
    else if (unmarkedIndex >= 0) return rejectUnmarked(unmarkedIndex, "percent sign");
    else {
      for (const [index, value] of values.entries()) values[index] = value && expandExponent(`${value}e-2`);
      notes.push("7.5% is 0.075.");
    }
  }
  const currencies = numbers.map((number) => number?.currency);
  const distinctCurrencies = [...new Set(currencies)].filter(Boolean);
  if (distinctCurrencies.length === 1) notes.push(`The amounts are in ${distinctCurrencies[0]}.`);
  const missingCell = cells.find((cell, index) => cell !== "" && !numbers[index]);
  if (missingCell) notes.push(`${quoteCells(getCellText(missingCell))} is NULL.`);
  return {
    kind: "number",
    jsonValues: values,
    currencies: distinctCurrencies.length > 1 ? currencies : undefined,
    notes,
  };
}
