/** Finds the header of a table below any title rows, and names its columns. */
import { isAnnotationFieldName } from "../tables/column-name-hints.ts";
import {
  type CellKind,
  type CellRow,
  type CellSource,
  countFilledCells,
  createRowError,
  findColumnKinds,
  getCellKind,
  getCellText,
  MISSING_VALUE_PATTERN,
  sampleItems,
} from "./cell.ts";
import { findSummaryLabel } from "./summary-labels.ts";

export interface TableHeader {
  /** Absent if the table has no header. */
  row?: CellRow;
  /** The index of the first row below the header, or of the first data row if there is no header. */
  bodyIndex: number;
}

/** A row near the top of the document, compared with the kinds of the columns. */
interface RowProfile {
  index: number;
  filledCount: number;
  numberCount: number;
  hasDate: boolean;
  /** In the columns of numbers or dates: the cells that can be a name, and those that are values of the column. */
  nameCount: number;
  valueCount: number;
  isSummary: boolean;
  /** The first cell ends in a colon, as in `Account:;1234`. */
  isKeyValue: boolean;
}

const MAX_TITLE_ROWS = 100;
/** The kinds of the columns are taken from the last rows, so that a long preamble does not decide them. */
const BODY_ROW_RATIO = 0.7;
const MIN_BODY_ROWS = 4;
const YEAR_PATTERN = /^(19|20)\d\d$/;

/** Finds the header among `rows`, which are not blank. Throws if rows above it look like data. */
export function findHeader(rows: CellRow[], source: CellSource): TableHeader {
  const { headerRow } = source.settings;
  if (headerRow !== undefined) {
    const bodyIndex = rows.filter(({ rowNumber }) => rowNumber <= headerRow).length;
    return { row: rows.find(({ rowNumber }) => rowNumber === headerRow), bodyIndex };
  }
  const { kinds, medianFilledCount } = buildBodyProfile(rows);
  const typedCount = kinds.filter(isValueKind).length;
  const profiles = rows.slice(0, MAX_TITLE_ROWS).map((row, index) => buildRowProfile(row, index, kinds));
  const wideProfiles = profiles.filter(
    ({ filledCount, isKeyValue }) => filledCount * 2 >= medianFilledCount && !isKeyValue,
  );
  if (typedCount === 0) return toHeader(rows, findTextHeader(wideProfiles));

  const isData = ({ nameCount, valueCount, filledCount, isSummary }: RowProfile): boolean =>
    valueCount > nameCount && valueCount * 3 >= typedCount && filledCount * 4 >= medianFilledCount * 3 && !isSummary;
  const dataProfiles = wideProfiles.filter(isData);
  const candidates = wideProfiles.filter(({ nameCount, valueCount }) => nameCount > valueCount * 2);
  const dataIndex = dataProfiles[0]?.index ?? profiles.length;
  const header = selectHeader(
    candidates.filter(({ index }) => index < dataIndex),
    rows,
  );
  // Title rows such as `Account,1234` can match the columns of a narrow table, or some of a wide one.
  const laterHeader = candidates.find(
    ({ index, nameCount, valueCount, filledCount }) =>
      index > dataIndex &&
      valueCount === 0 &&
      nameCount * 2 >= typedCount &&
      filledCount >= Math.max(2, medianFilledCount) &&
      dataProfiles.some((profile) => profile.index > index),
  );
  // If the header is repeated, the table starts at its first occurrence.
  const getText = ({ index }: RowProfile): string | undefined => rows[index]?.cells.join("\0");
  if (header)
    return toHeader(
      rows,
      candidates.find((candidate) => getText(candidate) === getText(header)),
    );
  if (!laterHeader) {
    const firstRow = profiles.find(
      ({ valueCount, filledCount, isKeyValue }) => !isKeyValue && (valueCount > 0 || filledCount > 2),
    );
    return { bodyIndex: firstRow?.index ?? 0 };
  }
  const row = rows[laterHeader.index] as CellRow;
  const isTitle = ({ index, nameCount, filledCount }: RowProfile): boolean =>
    index > laterHeader.index || nameCount > 0 || filledCount > laterHeader.filledCount;
  if (isBelowBlankRow(rows, laterHeader.index) && (medianFilledCount <= 2 || dataProfiles.every(isTitle)))
    return toHeader(rows, laterHeader);
  throw createRowError(
    source,
    row,
    `looks like the header, but row ${rows[dataIndex]?.rowNumber} above it looks like data. Set ${source.settingPath}.headerRow to the number of the header row, or to 0 if there is none.`,
  );
}

/** Returns the kinds of the columns, and the median number of filled cells, among the rows that are likely to be data. */
function buildBodyProfile(rows: CellRow[]): { kinds: CellKind[]; medianFilledCount: number } {
  const lastRows = sampleItems(rows.slice(-Math.max(MIN_BODY_ROWS, Math.ceil(rows.length * BODY_ROW_RATIO))));
  const maxCount = Math.max(0, ...lastRows.map(({ cells }) => countFilledCells(cells)));
  const wideRows = lastRows.filter(({ cells }) => countFilledCells(cells) * 2 > maxCount);
  const bodyRows = wideRows.length > 1 ? wideRows : lastRows;
  const counts = bodyRows.map(({ cells }) => countFilledCells(cells)).sort((left, right) => left - right);
  // The first row is omitted, unless it is alone and has an amount. A header of years must not make its columns numeric.
  const isOnlyDataRow =
    rows.length === 1 && rows[0]?.cells.some((cell) => /\d[.,]\d+\D*$/.test(cell) && getCellKind(cell) === "number");
  const kinds = findColumnKinds(bodyRows.filter((row) => isOnlyDataRow || row !== rows[0]));
  return { kinds, medianFilledCount: counts[counts.length >> 1] ?? 0 };
}

function buildRowProfile({ cells }: CellRow, index: number, kinds: CellKind[]): RowProfile {
  const cellKinds = cells.map((cell) => (MISSING_VALUE_PATTERN.test(cell) ? "empty" : getCellKind(cell)));
  const numbers = cells.filter((_, column) => cellKinds[column] === "number").map(getCellText);
  const hasPeriodNames = isPeriodSeries(numbers) && !cellKinds.includes("date");
  let [nameCount, valueCount] = [0, 0];
  for (const [column, kind] of cellKinds.entries()) {
    if (kind === "empty" || !isValueKind(kinds[column])) continue;
    // A budget has periods as column names: dates, years or month numbers above columns of amounts.
    if (kind === "number" ? hasPeriodNames : kind !== kinds[column]) nameCount++;
    else valueCount++;
  }
  return {
    index,
    filledCount: countFilledCells(cells),
    numberCount: numbers.length,
    hasDate: cellKinds.includes("date"),
    nameCount,
    valueCount,
    isSummary: findSummaryLabel(cells) !== undefined && !cellKinds.includes("date"),
    isKeyValue: countFilledCells(cells) === 2 && cells.find(Boolean)?.endsWith(":") === true,
  };
}

/** Whether `numbers` are consecutive years, or at least six consecutive month numbers. */
function isPeriodSeries(numbers: string[]): boolean {
  const getSteps = (): number[] => numbers.slice(1).map((text, index) => Number(text) - Number(numbers[index]));
  if (numbers.every((text) => YEAR_PATTERN.test(text))) return getSteps().every((step) => Math.abs(step) <= 1);
  const hasOnlyMonths = numbers.every((text) => /^(0?[1-9]|1[0-2]|20\d\d(0[1-9]|1[0-2]))$/.test(text));
  return numbers.length > 5 && hasOnlyMonths && getSteps().every((step) => [1, -11, 89].includes(step));
}

/**
 * Returns the candidate that names the most columns of numbers or dates, and then the most columns. Among equals, a
 * later one is preferred only below a blank row or a row with a date, because it may be data such as `Rent,2000`.
 */
function selectHeader(candidates: RowProfile[], rows: CellRow[]): RowProfile | undefined {
  let header: RowProfile | undefined;
  for (const candidate of candidates) {
    const extraCellCount = candidate.numberCount === 1 ? 0 : candidate.filledCount - (header?.filledCount ?? 0);
    const scoreDifference = candidate.nameCount - (header?.nameCount ?? 0) || extraCellCount;
    const isPlainText = candidate.numberCount === 0 && !candidate.hasDate;
    const isPreferredOnTie = isPlainText && (header?.hasDate || isBelowBlankRow(rows, candidate.index));
    if (scoreDifference > 0 || (scoreDifference === 0 && isPreferredOnTie)) header = candidate;
  }
  return header;
}

export function isBelowBlankRow(rows: CellRow[], index: number): boolean {
  return (rows[index]?.rowNumber ?? 0) - (rows[index - 1]?.rowNumber ?? 0) > 1;
}

/** In a table of only text, the header is the first row that is about as wide as the widest. */
function findTextHeader(profiles: RowProfile[]): RowProfile | undefined {
  const maxCount = Math.max(...profiles.map(({ filledCount }) => filledCount));
  return profiles.find(({ filledCount }) => filledCount * 3 >= maxCount * 2);
}

function toHeader(rows: CellRow[], profile: RowProfile | undefined): TableHeader {
  const index = profile?.index ?? 0;
  return { row: rows[index], bodyIndex: index + 1 };
}

function isValueKind(kind: CellKind | undefined): boolean {
  return kind === "number" || kind === "date";
}

/**
 * Returns `columnCount` distinct names from the cells of `header`. The cells of `groupCells`, the row directly above
 * it, complete the names that are missing or repeated, as in `January Budget`.
 */
export function buildColumnNames(header: string[], groupCells: string[], columnCount: number): string[] {
  const formatName = (cell = ""): string =>
    getCellText(cell)
      .replace(/^#\s*(?=\p{L})/u, header.every((other) => other === "" || other.startsWith("#")) ? "" : "$&")
      .replace(/[\s\p{Control}]+/gu, " ")
      .trim();
  const names = Array.from({ length: columnCount }, (_, index) => formatName(header[index]));
  const hasGroups = countFilledCells(groupCells) > 1;
  const usedNames = new Set(["_row", "__proto__"]);
  let groupName = "";
  return names.map((name, index) => {
    const ownGroupName = hasGroups ? formatName(groupCells[index]) : "";
    groupName = ownGroupName || groupName;
    const isRepeated = name !== "" && names.indexOf(name) !== names.lastIndexOf(name);
    const fullName = isRepeated ? `${groupName} ${name}`.trim() : name || ownGroupName;
    const baseName = fullName === "" || isAnnotationFieldName(fullName) ? `column${index + 1}` : fullName;
    let uniqueName = baseName;
    for (let suffix = 2; usedNames.has(uniqueName.toLowerCase()); suffix++) uniqueName = `${baseName}_${suffix}`;
    usedNames.add(uniqueName.toLowerCase());
    return uniqueName;
  });
}
