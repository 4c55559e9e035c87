import { MASK } from "../../core/json/secret-fields.ts";
import type { DateOrder } from "../../settings/sections/sql.ts";
import { getCellText } from "./cell.ts";
import { type CellColumn, type ConvertedColumn, rejectColumn } from "./column.ts";
import { convertDateColumn, parseDateColumn } from "./date-column.ts";
import { convertNumberColumn, parseNumberColumn } from "./number-column.ts";

/** Matches a quote, a backslash, or a control character such as the prefix of a typed number. */
const ESCAPED_CHARACTER_PATTERN = /[^ !#-[\]-\uffff]/;

/**
 * Converts the `columns` of one table to JSON values. One program wrote them all, so a column whose own cells are
 * ambiguous follows the others, or `titleDateOrder`, which the title rows prove.
 */
export function convertColumns(columns: CellColumn[], titleDateOrder?: DateOrder): ConvertedColumn[] {
  const isText = columns.map(
    ({ cells, settings }) => /^(VARCHAR|JSON)$/.test(settings.type ?? "") || cells.includes(MASK),
  );
  const dateColumns = columns.map((column, index) =>
    isText[index] || /^(DECIMAL|BIGINT|UNIX)/.test(column.settings.type ?? "") ? undefined : parseDateColumn(column),
  );
  const numberColumns = columns.map((column, index) =>
    isText[index] || dateColumns[index] ? undefined : parseNumberColumn(column),
  );
  const tableOrder = findOnlyValue([titleDateOrder, ...dateColumns.map((column) => column?.provenOrder)]);
  const tableSeparator = findOnlyValue(numberColumns.map((column) => column?.provenSeparator));
  return columns.map((column, index) => {
    const [dateColumn, numberColumn] = [dateColumns[index], numberColumns[index]];
    if (dateColumn) return convertDateColumn(dateColumn, tableOrder, tableSeparator === ",");
    return numberColumn ? convertNumberColumn(numberColumn, tableSeparator) : convertTextColumn(column);
  });
}

function convertTextColumn(column: CellColumn): ConvertedColumn {
  const { cells, settings, source } = column;
  const { uncertainText } = source;
  const uncertainIndex = uncertainText ? cells.findIndex((cell) => uncertainText.pattern.test(cell)) : -1;
  if (uncertainText && uncertainIndex >= 0) return rejectColumn(column, "text", uncertainIndex, uncertainText.problem);
  const isBoolean =
    settings.type !== "VARCHAR" && cells.some(Boolean) && cells.every((cell) => /^(true|false|)$/i.test(cell));
  if (isBoolean) return { kind: "boolean", jsonValues: cells.map((cell) => cell.toLowerCase() || undefined) };
  // `JSON.stringify` is several times slower than this test, which few cells match.
  const escapeText = (cell: string): string =>
    ESCAPED_CHARACTER_PATTERN.test(cell) ? JSON.stringify(getCellText(cell)).slice(1, -1) : cell;
  return { kind: "text", jsonValues: cells.map((cell) => (cell ? escapeText(cell) : undefined)) };
}

/** Returns the defined member of `values` if all defined members are equal. */
function findOnlyValue<Value>(values: (Value | undefined)[]): Value | undefined {
  const distinctValues = new Set(values.filter((value) => value !== undefined));
  return distinctValues.size === 1 ? [...distinctValues][0] : undefined;
}
