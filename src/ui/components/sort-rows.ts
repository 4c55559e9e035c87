/** Sorts a table: in the browser if it has every row, and otherwise with a new query. */
import { tokenizeSql } from "../../core/text/sql-tokenizer.ts";
import { compareNumberTexts, DECIMAL_PATTERN, formatEpochDate } from "./format-values.ts";
import { toDisplayText } from "./json.ts";

export interface SortOrder {
  columnIndex: number;
  isDescending: boolean;
}

const SORTED_SQL_PATTERN = /^SELECT \* FROM \(\n(.*)\n\) ORDER BY (\d+) (ASC|DESC)$/s;
/** Matches an ISO 8601 date, time, or both. */
const DATE_TIME_PATTERN = /^(\d{4}-\d\d-\d\d)?(?:[T ]?(\d\d:\d\d(?::[\d.]+)?)(?:Z|([+-]\d\d):?(\d\d)?)?)?$/;
const TEXT_COLLATOR = new Intl.Collator(undefined, { numeric: true });

/** Returns a sorted copy of `rows`, with nulls last. With `isNumeric`, the column's values are compared as numbers. */
export function sortRows(rows: unknown[][], { columnIndex, isDescending }: SortOrder, isNumeric: boolean): unknown[][] {
  const entries = rows.map((row) => {
    const value = row[columnIndex] ?? null;
    return { row, text: value === null ? null : formatEpochDate(toDisplayText(value)) };
  });
  const compareTexts = isNumeric ? compareNumberTexts : selectTextComparator(entries.flatMap(({ text }) => text ?? []));
  entries.sort(({ text: left }, { text: right }) => {
    if (left === null || right === null) return Number(left === null) - Number(right === null);
    return isDescending ? compareTexts(right, left) : compareTexts(left, right);
  });
  return entries.map(({ row }) => row);
}

/** Selects the order of `texts`. The collator alone would put `1.5` before `1.25`, and ignore a sign or a UTC offset. */
function selectTextComparator(texts: string[]): (left: string, right: string) => number {
  if (texts.every((text) => DECIMAL_PATTERN.test(text))) return compareNumberTexts;
  if (!texts.every((text) => DATE_TIME_PATTERN.test(text))) return TEXT_COLLATOR.compare;
  const timesByText = new Map(texts.map((text) => [text, parseEpochMs(text)]));
  return (left, right) =>
    Number(timesByText.get(left)) - Number(timesByText.get(right)) || (left < right ? -1 : Number(left > right));
}

/** Parses `text`, which matches `DATE_TIME_PATTERN`. Without an offset, it is read as UTC. */
function parseEpochMs(text: string): number {
  const [, date = "1970-01-01", time = "00:00", offsetHours = "+00", offsetMinutes = "00"] =
    DATE_TIME_PATTERN.exec(text) ?? [];
  return Date.parse(`${date}T${time}${offsetHours}:${offsetMinutes}`);
}

/** Returns `sql` without the wrapper that `buildSortedSql` added, if it did. */
export function removeSortWrapper(sql: string): string {
  return SORTED_SQL_PATTERN.exec(sql)?.[1] ?? sql;
}

/** Wraps `sql` in a query that sorts all of its rows. An earlier wrapper is replaced. */
export function buildSortedSql(sql: string, { columnIndex, isDescending }: SortOrder): string {
  const innerSql = removeSortWrapper(sql);
  const lastToken = tokenizeSql(innerSql).findLast(({ kind, text }) => kind !== "comment" && text !== ";");
  return `SELECT * FROM (\n${innerSql.slice(0, lastToken?.end)}\n) ORDER BY ${columnIndex + 1} ${isDescending ? "DESC" : "ASC"}`;
}

/** Returns the order that `buildSortedSql` added to `sql`, if it did. */
export function parseSortOrder(sql: string): SortOrder | undefined {
  const [, , columnNumber, direction] = SORTED_SQL_PATTERN.exec(sql) ?? [];
  return direction ? { columnIndex: Number(columnNumber) - 1, isDescending: direction === "DESC" } : undefined;
}
