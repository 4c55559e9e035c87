/** Finds the total and balance rows of a table. A row is omitted only if its amounts or its shape prove that it is one. */
import { type CellKind, type CellRow, type CellSource, getCellKind } from "./cell.ts";
import { isCodeColumnName } from "./number-column.ts";
import {
  addRowSums,
  getMatchingRatio,
  getRoundingUnit,
  isNearSums,
  listDifferences,
  type RowSums,
  readRowSums,
} from "./running-sums.ts";
import { findSummaryLabel, isBalanceColumnName, isPlainOpeningLabel, type SummaryLabel } from "./summary-labels.ts";
import { createUnprovenRowsError } from "./unproven-rows.ts";

export interface SummarySearch {
  source: CellSource;
  names: string[];
  kinds: CellKind[];
  /** Whether `keepRows` declares `row` to be data. */
  isDeclaredData(row: CellRow): boolean;
}

/** What the data rows of a table have in common. */
interface TableShape {
  /** The columns that a total adds up: not codes, and not running balances beside other amounts. */
  numberIndexes: number[];
  startsWithNumber: boolean;
  /** The columns of text or dates that every unlabelled row with an amount fills. */
  requiredIndexes: number[];
  /** The first of `requiredIndexes` that has dates. */
  dateIndex?: number;
}

/** A row that may be a summary, with the sums of the rows above it. */
interface Candidate {
  row: CellRow;
  label?: SummaryLabel;
  amounts: RowSums;
  sumsAbove: RowSums;
  /** It has no date, although every data row has one. */
  lacksDate: boolean;
  /** It lacks a date, or another cell that every data row has. */
  isSparse: boolean;
}

/** A subtotal is compared with the sums since the first row, and since this many of the last summary or heading rows. */
const MAX_SECTION_STARTS = 200;

/**
 * Returns the summary rows among `rows`, each with a description. Throws for a row that is probably a summary but
 * cannot be proven to be one, since both keeping and omitting it could give a wrong total.
 */
export function findSummaryRows(rows: CellRow[], search: SummarySearch): Map<CellRow, string> {
  const summaries = new Map<CellRow, string>();
  const unprovenRows: CellRow[] = [];
  const labelsByRow = findLabelledRows(rows, search);
  const shape = findTableShape(rows, labelsByRow, search);
  const { numberIndexes } = shape;
  const lastRow = rows.findLast((row) => hasAmount(row, numberIndexes));
  const mayEndInTotal = lastRow && !search.isDeclaredData(lastRow) && describeGaps(lastRow, shape).isSparse;
  if (!lastRow || (labelsByRow.size === 0 && !mayEndInTotal)) return summaries;

  let sums = readRowSums({ rowNumber: 0, cells: [] }, numberIndexes);
  const sectionStarts = [sums];
  const prefixSums: RowSums[] = [];
  const balances: Candidate[] = [];
  let leadingTotal: Candidate | undefined;
  for (const row of rows) {
    const amounts = readRowSums(row, numberIndexes);
    const label = labelsByRow.get(row);
    if (label || (row === lastRow && mayEndInTotal)) {
      const candidate = { row, label, amounts, sumsAbove: sums, ...describeGaps(row, shape) };
      if (label === "balance" || label === "openingBalance") balances.push(candidate);
      else if (row === rows[0] && row !== lastRow && label === "total") leadingTotal = candidate;
      else {
        const sections = sectionStarts.map((start) => addRowSums(sums, start, -1));
        if (label === "derived" && (shape.dateIndex === undefined || candidate.isSparse))
          sections.push(...listDifferences(prefixSums, sums));
        classifyTotal(candidate, sections, row === lastRow);
      }
    }
    if (!summaries.has(row)) sums = addRowSums(sums, amounts);
    if (prefixSums.length < MAX_SECTION_STARTS) prefixSums.push(sums);
    if (summaries.has(row) || amounts.rowCount === 0 || balances.at(-1)?.row === row || leadingTotal?.row === row) {
      sectionStarts.push(sums);
      if (sectionStarts.length > MAX_SECTION_STARTS) sectionStarts.splice(1, 1);
    }
  }
  if (leadingTotal) classifyTotal(leadingTotal, [addRowSums(sums, leadingTotal.amounts, -1)], true);
  classifyBalances();
  if (unprovenRows.length > 0) throw createUnprovenRowsError(unprovenRows, rows, search.source);
  return summaries;

  /** Adds `candidate` to `summaries` if it is the total of one of `sections`, or has the shape of a total. */
  function classifyTotal(candidate: Candidate, sections: RowSums[], isAtEdge: boolean): void {
    const { row, label, amounts, lacksDate, isSparse } = candidate;
    const roundingUnit = label === "total" || (label && isSparse) ? getRoundingUnit(row, numberIndexes) : 0;
    // Rates have no total, so one column is enough, unless the row is as complete as a data row.
    const minRatio = isSparse ? 0 : 0.5;
    const matchingSections = sections.filter((section) => getMatchingRatio(amounts, section, roundingUnit) > minRatio);
    const summedRowCount = amounts.rowCount * Math.max(0, ...matchingSections.map(({ rowCount }) => rowCount));
    const isUndated = shape.dateIndex === undefined;
    const isLikelyTotal = isAtEdge && (label === "total" || isNearSums(amounts, candidate.sumsAbove));
    // One row with the same amount can be a coincidence, so it needs further evidence.
    const hasEvidence = isSparse || (isUndated && (label === "total" || sectionStarts.length > 1));
    if (summedRowCount > 1 || (summedRowCount === 1 && label && hasEvidence)) summaries.set(row, "total");
    // Below subtotals, a row of their shape is derived from them, as `Net income` is.
    else if (!label && !(isUndated && summaries.size > 0)) return;
    else if (lacksDate && (label === "total" || amounts.rowCount === 0 || hasLabelAsDate(row, shape)))
      summaries.set(row, "total without a date; it is not the sum of the other rows");
    else if (amounts.rowCount === 0) return;
    else if (isSparse || (isUndated && (summedRowCount > 0 || summaries.size > 0 || isLikelyTotal)))
      addUnprovenRow(row);
  }

  /** The search continues as if `row` were skipped, so that one error can name all such rows. */
  function addUnprovenRow(row: CellRow): void {
    unprovenRows.push(row);
    summaries.set(row, "unproven");
  }

  /** Adds to `summaries` the `balances` that differ by the sum of the rows between them, or that cannot be entries. */
  function classifyBalances(): void {
    // In a list of balances, they are the data.
    const hasEntries = sums.rowCount > balances.filter(({ amounts }) => amounts.rowCount > 0).length;
    const isStatement = hasEntries && (shape.dateIndex !== undefined || balances.length <= 2);
    if (!isStatement) return;
    for (const [index, later] of balances.entries()) {
      const earlier = balances[index - 1];
      if (!earlier) continue;
      const between = addRowSums(later.sumsAbove, addRowSums(earlier.sumsAbove, earlier.amounts), -1);
      const allOthers = addRowSums(sums, addRowSums(earlier.amounts, later.amounts), -1);
      // An opening and a closing balance that enclose or follow all transactions need no proof by sum, which fails
      // where the signs are in a column of their own.
      const isOutsideEntries = (between.rowCount === 0 || earlier.row === rows[0]) && later.row === lastRow;
      if (
        (isOutsideEntries && balances.length === 2 && earlier.label !== later.label) ||
        getMatchingRatio(addRowSums(later.amounts, earlier.amounts, -1), between.rowCount > 0 ? between : allOthers) > 0
      )
        for (const { row } of [earlier, later]) summaries.set(row, "balance");
    }
    // Several opening balances are entries, as in a journal or a ledger of several accounts.
    const isOnlyOpening = balances.filter(({ label }) => label === "openingBalance").length === 1;
    for (const { row, label, amounts, sumsAbove, lacksDate } of balances) {
      const hasOnlyBalance = search.kinds.includes("date") && amounts.rowCount === 0;
      const isAtEdge = row === lastRow || row === rows[0];
      const isClosing = label === "balance" && isAtEdge;
      if (
        lacksDate ||
        hasOnlyBalance ||
        (isClosing && sumsAbove.rowCount > 1 && getMatchingRatio(amounts, sumsAbove) > 0)
      )
        summaries.set(row, "balance");
      else if (shape.dateIndex === undefined || summaries.has(row)) continue;
      else if (isClosing) addUnprovenRow(row);
      else if (isOnlyOpening && isAtEdge) {
        if (row.cells.some(isPlainOpeningLabel)) summaries.set(row, "opening balance");
        else addUnprovenRow(row);
      }
    }
  }
}

function findLabelledRows(rows: CellRow[], { isDeclaredData }: SummarySearch): Map<CellRow, SummaryLabel> {
  const labelsByRow = new Map<CellRow, SummaryLabel>();
  for (const row of rows) {
    const label = findSummaryLabel(row.cells);
    if (label && !isDeclaredData(row)) labelsByRow.set(row, label);
  }
  return labelsByRow;
}

function findTableShape(
  rows: CellRow[],
  labelsByRow: Map<CellRow, SummaryLabel>,
  { kinds, names }: SummarySearch,
): TableShape {
  const indexes = [...kinds.keys()];
  const amountIndexes = indexes.filter((index) => kinds[index] === "number" && !isCodeColumnName(names[index] ?? ""));
  const entryIndexes = amountIndexes.filter((index) => !isBalanceColumnName(names[index] ?? ""));
  const numberIndexes = entryIndexes.length > 0 ? entryIndexes : amountIndexes;
  const amountRows = rows.filter((row) => !labelsByRow.has(row) && numberIndexes.some((index) => row.cells[index]));
  // The last row may be a total without a label.
  const dataRows = amountRows.length > 1 && amountRows.at(-1) === rows.at(-1) ? amountRows.slice(0, -1) : amountRows;
  const requiredIndexes = indexes.filter(
    (index) => kinds[index] !== "number" && dataRows.length > 0 && dataRows.every(({ cells }) => cells[index]),
  );
  return {
    numberIndexes,
    requiredIndexes,
    startsWithNumber: kinds[0] === "number",
    dateIndex: requiredIndexes.find((index) => kinds[index] === "date"),
  };
}

function describeGaps({ cells }: CellRow, shape: TableShape): Pick<Candidate, "lacksDate" | "isSparse"> {
  const { dateIndex, requiredIndexes, startsWithNumber } = shape;
  const lacksDate = dateIndex !== undefined && getCellKind(cells[dateIndex]) !== "date";
  // A label may stand in a column of account numbers.
  const hasDisplacedLabel = startsWithNumber && getCellKind(cells[0]) !== "number";
  return { lacksDate, isSparse: lacksDate || hasDisplacedLabel || requiredIndexes.some((index) => !cells[index]) };
}

function hasLabelAsDate({ cells }: CellRow, { dateIndex = -1 }: TableShape): boolean {
  return findSummaryLabel([cells[dateIndex] ?? ""]) !== undefined;
}

function hasAmount({ cells }: CellRow, columnIndexes: number[]): boolean {
  return columnIndexes.some((index) => getCellKind(cells[index]) === "number");
}
