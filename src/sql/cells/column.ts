import type { CellColumnSettings } from "../../settings/sections/sql.ts";
import { type CellRow, type CellSource, quoteCells } from "./cell.ts";

/** One column of the data rows. */
export interface CellColumn {
  name: string;
  /** One for each of `rows`. */
  cells: string[];
  rows: CellRow[];
  settings: CellColumnSettings;
  source: CellSource;
}

export interface ConvertedColumn {
  kind: "number" | "date" | "text" | "boolean";
  /** The JSON of each value, or `undefined` for NULL. Text has no enclosing quotes, which saves a string for each cell. */
  jsonValues: (string | undefined)[];
  /** The message with which a query that uses the column fails. */
  rejection?: string;
  /** The currency of each value, if the cells state several. */
  currencies?: (string | undefined)[];
  /** How the values differ from the cells, where that is not obvious. */
  notes?: string[];
}

/** Creates a column that no query may use, because of its cell at `index`. `problem` continues the sentence. */
export function rejectColumn(
  { name, cells, rows, source }: CellColumn,
  kind: ConvertedColumn["kind"],
  index: number,
  problem: string,
): ConvertedColumn {
  const location = `${source.label}, row ${rows[index]?.rowNumber}, column ${quoteCells(name)}`;
  const rejection = `${location}: ${quoteCells(cells[index] ?? "")} ${problem} Queries that do not use the column still work.`;
  return { kind, jsonValues: [], rejection };
}

/** Creates the rejection for a cell at `index` that is not of the `kind` that the rest of `column` has. */
export function rejectInvalidCell(column: CellColumn, kind: "number" | "date", index: number): ConvertedColumn {
  const { settingPath } = column.source;
  const remedy = `Correct the cell, add the row to ${settingPath}.skipRows, or set ${settingPath}.columns.${column.name}.type to VARCHAR.`;
  return rejectColumn(column, kind, index, `is not a ${kind}, unlike the rest of the column. ${remedy}`);
}
