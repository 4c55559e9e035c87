/** Decides whether a column has dates and in which order their numbers are, and converts them to ISO 8601. */
import { DAY_MS } from "../../core/units.ts";
import type { DateOrder } from "../../settings/sections/sql.ts";
import { isDateLikeFieldName, isLabelFieldName } from "../tables/column-name-hints.ts";
import { DateStats } from "../worker/date-stats.ts";
import type { StagedRow } from "../worker/staging-table.ts";
import { getCellText, MISSING_VALUE_PATTERN, sampleValues } from "./cell.ts";
import { type CellColumn, type ConvertedColumn, rejectColumn, rejectInvalidCell } from "./column.ts";

export interface DateColumn extends CellColumn {
  distinctCells: string[];
  /** The first cell whose meaning depends on the order of its numbers. */
  orderDependentCell?: string;
  /** The order that the cells or the column's name prove. */
  provenOrder?: DateOrder;
}

const DATE_NAME_PATTERN = /\bdate|date\b|_date|datum|^data\b|(buchungs|valuta)tag|fecha/i;
/** The serial numbers of 1982 to 2064, as a spreadsheet shows a date that has lost its format. */
const SERIAL_NUMBER_PATTERN = /^[3-5]\d{4}(?:[.,]\d+)?$/;
/** What banks write in place of the date of a transaction that is not yet booked. */
const PENDING_PATTERN = /^(pending|vorgemerkt|offen)$/i;
const UNIX_EPOCH_SERIAL_NUMBER = 25_569;

/** Returns `column` with the evidence for the order of its dates, or `undefined` if most of its cells are no dates. */
export function parseDateColumn(column: CellColumn): DateColumn | undefined {
  const { name, cells, settings } = column;
  const isDeclared = /^(DATE|TIMESTAMP)$/.test(settings.type ?? "") || settings.dateOrder !== undefined;
  const isValue = (cell: string): boolean =>
    cell !== "" && !MISSING_VALUE_PATTERN.test(cell) && !PENDING_PATTERN.test(cell);
  if (!isDeclared) {
    const sample = sampleValues(cells, isValue);
    const sampleStats = createDateStats(column);
    for (const cell of sample) readIsoDate(cell, sampleStats);
    // A sort code such as `20-11-12` is not a date.
    const isCode = sampleStats.nonIsoCount > 0 && isLabelFieldName(name) && !isDateLikeFieldName(name);
    if (isCode || sampleStats.dateCount === 0 || sampleStats.dateCount * 2 < sample.length) return undefined;
  }
  const distinctCells = [...new Set(cells)].filter(isValue);
  const stats = createDateStats(column);
  for (const cell of distinctCells) readIsoDate(cell, stats);
  const orderDependentCell = stats.orderDependentSample;
  return {
    ...column,
    distinctCells,
    orderDependentCell,
    provenOrder: orderDependentCell ? stats.getDateOrder() : undefined,
  };
}

/** Converts `column`. `tableOrder` and `hasDecimalCommas` are what the rest of the document proves. */
export function convertDateColumn(
  column: DateColumn,
  tableOrder: DateOrder | undefined,
  hasDecimalCommas: boolean,
): ConvertedColumn {
  const { cells, distinctCells, orderDependentCell, provenOrder, settings, source } = column;
  // No convention combines decimal commas with `MM.DD.YYYY`.
  const isContinental = hasDecimalCommas && /^\d\d?\. ?\d\d?\. ?\d{4}/.test(orderDependentCell ?? "");
  const inferredOrder = provenOrder ?? tableOrder ?? (isContinental ? "DMY" : undefined);
  const order = settings.dateOrder ?? source.settings.dateOrder ?? inferredOrder;
  if (!order && orderDependentCell !== undefined) {
    const index = cells.findIndex((cell) => getCellText(cell) === orderDependentCell);
    const remedy = `Set ${source.settingPath}.dateOrder to DMY, MDY or YMD.`;
    return rejectColumn(
      column,
      "date",
      index,
      `is ambiguous: the dates prove no single order of day and month. ${remedy}`,
    );
  }
  // Without `orderDependentCell`, every order gives the same dates.
  const stats = createDateStats(column, order ?? "DMY");
  const jsonByCell = new Map<string, string>();
  for (const cell of distinctCells) {
    const isoDate = readIsoDate(cell, stats);
    if (isoDate === undefined) return rejectInvalidCell(column, "date", cells.indexOf(cell));
    if (isoDate !== "") jsonByCell.set(cell, JSON.stringify(isoDate));
  }
  return { kind: "date", jsonValues: cells.map((cell) => jsonByCell.get(cell)) };
}

/** Returns the order that the dates in `texts` prove, such as the period in a title row. */
export function findDateOrderInText(texts: string[]): DateOrder | undefined {
  const stats = new DateStats("", { kind: "unknown" });
  for (const date of texts.join(" ").match(/\b\d\d?([-/.])\d\d?\1\d{4}\b/g) ?? []) readIsoDate(date, stats);
  return stats.orderDependentSample === undefined ? undefined : stats.getDateOrder();
}

function createDateStats({ name, settings }: CellColumn, dateOrder?: DateOrder): DateStats {
  const isNamedDate = DATE_NAME_PATTERN.test(name) && !/ to date$|_to_date$/i.test(name);
  const isDate = isNamedDate || settings.dateOrder !== undefined || /^(DATE|TIMESTAMP)$/.test(settings.type ?? "");
  // A name such as `Date (DD/MM/YYYY)` states the order.
  return new DateStats("", { kind: isDate ? "date" : "unknown", description: name, dateOrder });
}

/** Records `cell` in `stats`. Returns its ISO form, "" if it means "no date", or `undefined` if it is not a date. */
function readIsoDate(cell: string, stats: DateStats): string | undefined {
  let text = getCellText(cell).replace(/[\u00a0\u202f]/g, " ");
  if (stats.acceptsDigitsOnly && SERIAL_NUMBER_PATTERN.test(text)) {
    const seconds = Math.round(((Number(text.replace(",", ".")) - UNIX_EPOCH_SERIAL_NUMBER) * DAY_MS) / 1000);
    text = formatIsoDate(new Date(seconds * 1000));
  }
  const row: StagedRow = { cells: [], allocateColumnIndex: () => 0, formatLabel: () => "" };
  const isDate = stats.recordStandardDate(text, row) || stats.recordNonIsoDate(text, row, /^\d+$/.test(text));
  return isDate ? (row.cells[0] ?? text) : undefined;
}

/** Formats the UTC fields of `date` without a zone, and without the time if that is midnight. */
export function formatIsoDate(date: Date): string {
  return date.toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, "");
}
