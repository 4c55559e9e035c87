/** A virtualized table: only the rows in or near the viewport are in the DOM. */
import { h, setChildren } from "./dom.ts";
import { formatDecimal, formatEpochDate, getDisplayScale } from "./format-values.ts";
import { renderIcon } from "./icons.ts";
import { isUiJsonNumber, toDisplayText } from "./json.ts";
import { type SortOrder, sortRows } from "./sort-rows.ts";
import {
  type RecordFields,
  type RecordLinkResolver,
  renderRecord,
  renderValue,
  summarizeNestedValue,
} from "./values.ts";
import { showDialog } from "./widgets.ts";

/** Must equal the height of `.grid tr` in styles/data.css. */
const ROW_HEIGHT_PX = 34;
/** The number of extra rows that are rendered above and below the viewport. */
const OVERSCAN_ROW_COUNT = 3;
/** Rows are added and removed in batches, because any DOM change repaints the table. Most frames then have none. */
const BATCH_ROW_COUNT = 6;
const MIN_COLUMN_WIDTH_CHARS = 4;
const DRILL_DOWN_WIDTH_CHARS = 3.5;
const MAX_TEXT_WIDTH_CHARS = 36;
/** The estimated width of one character, in `ch` units. The value for digits includes the gaps between digit groups. */
const TEXT_CHAR_WIDTH = 1.1;
const DIGIT_WIDTH = 1.12;
const NUMBER_PATTERN = /^-?\d[\d.eE+-]*$/;
const MIDNIGHT_PATTERN = /^\d{4}-\d\d-\d\d 00:00:00$/;
const SAMPLE_DATE = "2026-01-01";
const PRINTABLE_ASCII_PATTERN = /^[ -~]*$/;
/** Characters that are at most about 1ch wide: digits, lowercase letters except m and w, and some punctuation. */
const NARROW_CHAR_PATTERN = /[\da-ln-vx-z ./:-]/g;

export interface DataGrid {
  columns: DataGridColumn[];
  rows: unknown[][];
  resolveLink?: RecordLinkResolver;
  isSortable?: boolean;
  /** The order that `rows` is known to have. */
  sortOrder?: SortOrder;
  /** Replaces sorting in the browser. */
  onSort?(order: SortOrder): void;
  /** Adds a button to each row, which opens the rows behind it. */
  onDrillDown?(row: unknown[]): void;
}

interface DataGridColumn {
  name: string;
  /** If omitted, the column is numeric when all of its non-null values are numbers. */
  isNumeric?: boolean;
  tooltip?: string;
}

interface MeasuredColumn extends DataGridColumn {
  isNumeric: boolean;
  /** The number of decimal places of every value in a numeric column. */
  scale?: number;
  /** Every value is a timestamp at midnight, as `date_trunc` returns, so only its date is displayed. */
  isDateOnly: boolean;
  widthChars: number;
}

/** Renders `grid` in a scroll container, scrolled so that the row at `initialRowIndex` is near the top. */
export function renderDataGrid(grid: DataGrid, initialRowIndex = 0): HTMLElement {
  let { rows, sortOrder } = grid;
  const columns = grid.columns.map((column, columnIndex) => measureColumn(column, columnIndex, rows));
  const body = h("tbody");
  body.style.height = `${rows.length * ROW_HEIGHT_PX}px`;
  const headerCells = columns.map(({ name, isNumeric, tooltip }, columnIndex) => {
    const label = grid.isSortable
      ? h("button", { type: "button", onclick: () => sortByColumn(columnIndex) }, name)
      : name;
    return h("th", { class: isNumeric && "number", title: tooltip }, label);
  });
  const viewport = h(
    "div",
    { class: "grid", tabindex: 0, role: "group", "aria-label": "Rows", onscroll: updateViewport },
    renderTable(grid, columns, headerCells, body),
  );
  let renderedStart = 0;
  let renderedEnd = 0;
  /** The last scroll position, which a browser resets when the viewport is hidden or leaves the document. */
  let scrollPosition = { top: Math.max(0, initialRowIndex - 2) * ROW_HEIGHT_PX, left: 0 };
  let isDisplayed = false;

  /** Sorts numbers in descending order first, and text in ascending order. A second call reverses the order. */
  function sortByColumn(columnIndex: number): void {
    const { isNumeric } = columns[columnIndex] as MeasuredColumn;
    sortOrder = {
      columnIndex,
      isDescending: sortOrder?.columnIndex === columnIndex ? !sortOrder.isDescending : isNumeric,
    };
    if (grid.onSort) {
      grid.onSort(sortOrder);
      return;
    }
    rows = sortRows(grid.rows, sortOrder, isNumeric);
    setChildren(body, renderRows(renderedStart, renderedEnd));
    viewport.scrollTop = 0;
    showSortOrder();
  }

  function showSortOrder(): void {
    const direction = sortOrder?.isDescending ? "descending" : "ascending";
    for (const [index, cell] of headerCells.entries())
      cell.ariaSort = index === sortOrder?.columnIndex ? direction : null;
  }

  /** Renders the rows from index `start` up to, and not including, `end`. */
  function renderRows(start: number, end: number): HTMLElement[] {
    return rows.slice(start, end).map((row, offset) => renderRow(row, start + offset, columns, grid));
  }

  /** Renders the rows for the scroll position. Rows that stay in range are reused, to keep focus and selection. */
  function updateViewport(): void {
    if (!isDisplayed && viewport.clientHeight > 0) viewport.scrollTo(scrollPosition);
    const { classList, scrollLeft, scrollTop, scrollWidth, clientWidth, clientHeight } = viewport;
    isDisplayed = clientHeight > 0;
    if (isDisplayed) scrollPosition = { top: scrollTop, left: scrollLeft };
    classList.toggle("has-overflow-right", scrollLeft + clientWidth < scrollWidth - 1);
    classList.toggle("is-scrolled-right", scrollLeft > 0);
    const batchStart = Math.floor(scrollPosition.top / ROW_HEIGHT_PX / BATCH_ROW_COUNT) * BATCH_ROW_COUNT;
    // `clientHeight` is 0 until the viewport is in the document.
    const visibleRowCount = Math.ceil((clientHeight || innerHeight) / ROW_HEIGHT_PX);
    const start = Math.max(0, batchStart - OVERSCAN_ROW_COUNT);
    const end = Math.min(rows.length, batchStart + visibleRowCount + BATCH_ROW_COUNT + OVERSCAN_ROW_COUNT);
    if (start === renderedStart && end === renderedEnd) return;
    if (start >= renderedEnd || end <= renderedStart) setChildren(body, renderRows(start, end));
    else {
      for (let index = renderedStart; index < start; index++) body.firstChild?.remove();
      for (let index = end; index < renderedEnd; index++) body.lastChild?.remove();
      body.prepend(...renderRows(start, renderedStart));
      body.append(...renderRows(renderedEnd, end));
    }
    renderedStart = start;
    renderedEnd = end;
    body.style.paddingTop = `${start * ROW_HEIGHT_PX}px`;
  }

  updateViewport();
  new ResizeObserver(updateViewport).observe(viewport);
  showSortOrder();
  return viewport;
}

function renderTable(
  grid: DataGrid,
  columns: MeasuredColumn[],
  headerCells: HTMLElement[],
  body: HTMLElement,
): HTMLElement {
  const rowCount = grid.rows.length;
  const headerRow = h("tr", { "aria-rowindex": 1 }, h("th", { class: "row-number", "aria-label": "Row" }), headerCells);
  // The role is explicit because some browsers drop it from a table whose CSS `display` is not `table`.
  const table = h("table", { role: "table", "aria-rowcount": rowCount + 1 }, h("thead", {}, headerRow), body);
  const rowNumberWidthChars = String(rowCount).length + 0.5 + (grid.onDrillDown ? DRILL_DOWN_WIDTH_CHARS : 0);
  const cssWidths = [rowNumberWidthChars, ...columns.map((column) => column.widthChars)].map(
    (widthChars) => `calc(${widthChars}ch + 2 * var(--cell-padding))`,
  );
  table.style.gridTemplateColumns = cssWidths.join(" ");
  table.style.minWidth = `calc(${cssWidths.join(" + ")})`;
  return table;
}

function renderRow(
  row: unknown[],
  rowIndex: number,
  columns: MeasuredColumn[],
  { resolveLink, onDrillDown }: DataGrid,
): HTMLElement {
  const rowNumber = rowIndex + 1;
  const fields: RecordFields = columns.map(({ name }, columnIndex) => [name, row[columnIndex]]);
  const showRowDialog = (): unknown => showDialog(`Row ${rowNumber}`, renderRecord(fields, resolveLink));
  const cells = columns.map(({ name, isNumeric, isDateOnly, scale, widthChars }, columnIndex) => {
    const value =
      isDateOnly && row[columnIndex] ? String(row[columnIndex]).slice(0, SAMPLE_DATE.length) : row[columnIndex];
    const cell = h("td", {}, renderValue(value, resolveLink?.(name, value, fields), scale));
    if (isNumeric) cell.className = "number";
    else if (!canSkipClipping(cell.textContent ?? "", widthChars)) cell.className = "truncated";
    return cell;
  });
  const openButton = h(
    "button",
    { type: "button", "aria-label": `Open row ${rowNumber}`, onclick: showRowDialog },
    `${rowNumber}`,
  );
  const drillDownLabel = `Show the rows behind row ${rowNumber}`;
  const drillDownButton =
    onDrillDown &&
    h(
      "button",
      {
        type: "button",
        class: "drill-down",
        "aria-label": drillDownLabel,
        title: drillDownLabel,
        onclick: () => onDrillDown(row),
      },
      renderIcon("rows"),
    );
  // The header row has aria-rowindex 1.
  return h(
    "tr",
    { "aria-rowindex": rowNumber + 1 },
    h("th", { class: "row-number" }, openButton, drillDownButton),
    cells,
  );
}

/**
 * Returns whether `text` is certain to fit in `widthChars`, counting each wide character twice. Clipping is the most
 * expensive part of painting a cell, so it is enabled only where it may be needed.
 */
function canSkipClipping(text: string, widthChars: number): boolean {
  if (!PRINTABLE_ASCII_PATTERN.test(text)) return false;
  const wideCharCount = text.replace(NARROW_CHAR_PATTERN, "").length;
  return text.length + wideCharCount <= widthChars;
}

function measureColumn(column: DataGridColumn, columnIndex: number, rows: unknown[][]): MeasuredColumn {
  const values = rows.map((row) => row[columnIndex]).filter((value) => value !== null && value !== undefined);
  const isNumeric = column.isNumeric ?? (values.length > 0 && values.every(isUiJsonNumber));
  const scale = isNumeric ? getDisplayScale(values.map(toDisplayText)) : undefined;
  const isDateOnly =
    values.length > 0 && values.every((value) => typeof value === "string" && MIDNIGHT_PATTERN.test(value));
  // The header has room for the sort indicator.
  let widthChars = Math.max(estimateTextWidth(column.name) + 1, MIN_COLUMN_WIDTH_CHARS);
  for (const value of isDateOnly ? [SAMPLE_DATE] : values)
    widthChars = Math.max(widthChars, estimateCellWidth(value, scale));
  return { ...column, isNumeric, isDateOnly, scale, widthChars: Math.ceil(widthChars) };
}

/** Returns the width of `value` in `ch` units. Only text has a maximum width, so a number is never truncated. */
function estimateCellWidth(value: unknown, scale: number | undefined): number {
  const valueText = summarizeNestedValue(value) ?? toDisplayText(value);
  const text = scale === undefined ? formatEpochDate(valueText) : formatDecimal(valueText, scale);
  if (NUMBER_PATTERN.test(text)) return text.length * DIGIT_WIDTH;
  return Math.min(estimateTextWidth(text), MAX_TEXT_WIDTH_CHARS);
}

function estimateTextWidth(text: string): number {
  return text.length * TEXT_CHAR_WIDTH + 1;
}
