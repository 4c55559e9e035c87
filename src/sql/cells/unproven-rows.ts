import type { CallError } from "../../core/errors.ts";
import { type CellRow, type CellSource, createRowError, getCellKind, quoteCells } from "./cell.ts";

const MAX_LISTED_ROWS = 20;
const MAX_LABEL_CHARS = 60;

/** Creates the error for the `unprovenRows` among `rows`, with the setting that skips or keeps all of them. */
export function createUnprovenRowsError(unprovenRows: CellRow[], rows: CellRow[], source: CellSource): CallError {
  const { settingPath, settings } = source;
  const listedRows = unprovenRows.toSorted((left, right) => left.rowNumber - right.rowNumber).slice(0, MAX_LISTED_ROWS);
  const entries = listedRows.map((row) => findUniqueLabel(row, rows) ?? row.rowNumber);
  const formatSetting = (key: "skipRows" | "keepRows"): string =>
    `${settingPath}.${key} to ${JSON.stringify([...(settings[key] ?? []), ...entries])}`;
  const otherRows = listedRows.slice(1).map(({ rowNumber, cells }) => `row ${rowNumber} (${quoteCells(...cells)})`);
  return createRowError(
    source,
    listedRows[0] as CellRow,
    `looks like a total or a balance, but the other rows do not add up to it, so rows may be missing.${otherRows.length > 0 ? ` The same holds for ${otherRows.join(", ")}.` : ""} To omit such rows, set ${formatSetting("skipRows")}. If they are data, set ${formatSetting("keepRows")}.`,
  );
}

/** Returns a text cell that only `row` has. Unlike a row number, it still matches when the file gains rows. */
function findUniqueLabel(row: CellRow, rows: CellRow[]): string | undefined {
  const label = row.cells.find((cell) => getCellKind(cell) === "text");
  if (!label || label.length > MAX_LABEL_CHARS || label.includes("*")) return undefined;
  const lowerCaseLabel = label.toLowerCase();
  const isShared = rows.some(
    (other) => other !== row && other.cells.some((cell) => cell.toLowerCase() === lowerCaseLabel),
  );
  return isShared ? undefined : label;
}
