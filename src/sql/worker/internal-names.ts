/** Names of the physical tables and columns. A query cannot reference them: it reads the views of table-view.ts. */

export const INTERNAL_SCHEMA = "internal";

/** Returns the name of the physical column at `columnIndex`. Staging tables and typed tables use the same names. */
export function formatPhysicalColumnName(columnIndex: number): string {
  return `column_${columnIndex}`;
}

/** The suffixes of the retained columns with the text as the API wrote it, and with the text that has the offset. */
export const SOURCE_TEXT_SUFFIX = "_source";
export const INSTANT_TEXT_SUFFIX = "_instant";

/** Always NULL. SQL requires a table to have a column, even if its rows have no fields. */
export const PLACEHOLDER_COLUMN: string = formatPhysicalColumnName(0);

/**
 * Prefixes the keys of `_parent`, `_index` and `_row` in `ColumnStats.children`, so that these synthetic columns do
 * not collide with API fields of the same names.
 */
export const SYNTHETIC_KEY_PREFIX = "\0";
