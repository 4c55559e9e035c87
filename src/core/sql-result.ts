/** The result types of `sql.query` and `sql.schema`. This file has no imports, so that browser code can use it. */

export interface SqlResultColumn {
  name: string;
  type: string;
  /** Marks a floating-point column, whose last digits may be inexact. */
  approximate?: true;
}

/** How a table was read from a file in `sql.files`. */
export interface SqlFileDetails {
  file?: string;
  sheet?: string;
  /** The rows that are not in the table, such as titles and totals, each with its reason. */
  skippedRows?: string[];
  /** How values differ from their cells, where that is not obvious. */
  notes?: string[];
}

/** A list endpoint that was fetched for a query, or a file that was read. */
export interface SqlResultSource extends SqlFileDetails {
  /** Absent if the settings define no profiles. */
  profile?: string;
  table: string;
  rows: number;
  /** Marks a list of which the query needed only some rows. `rows` counts those, and the result is complete. */
  partial?: true;
  /** The API requests that this call made for the table. */
  requests: number;
  arguments: Record<string, unknown>;
  /** The API's defaults that omitted rows from the table, such as deleted records, by argument name. */
  defaults?: Record<string, unknown>;
  currencies?: string[];
  /** When the file was last changed. */
  modifiedAt?: string;
  fetchedAt: string;
}

export interface SqlQueryResult {
  columns: SqlResultColumn[];
  rows: unknown[][];
  /** The number of rows before truncation. */
  rowCount: number;
  /** Marks a result that is too large to count completely. It has at least `rowCount` rows. */
  rowCountIsLowerBound?: true;
  truncated: boolean;
  sources: SqlResultSource[];
  /** For each `all_profiles` name, the profiles that have no such table. Absent if there are none. */
  omittedProfiles?: Record<string, string[]>;
  notes?: string[];
}

/** The result of `sql.export`. It has a `url` over HTTP, and a `path` over stdio. */
export interface SqlExportResult extends Pick<SqlQueryResult, "rowCount" | "sources" | "notes"> {
  url?: string;
  path?: string;
  bytes: number;
  expiresAt: string;
}

/** The text of the error result of a query whose tables were not loaded within `sql.waitSeconds`. */
export interface SqlLoadingResult {
  status: "loading";
  message: string;
  retryAfterSeconds: number;
  /** `total` is absent if the API reports none. */
  tables: { profile?: string; table: string; rows: number; total?: number }[];
}

/** The start of the JSON of every `SqlLoadingResult`. */
export const SQL_LOADING_PREFIX = '{"status":"loading"';

export interface SqlTableSummary extends SqlFileDetails {
  name: string;
  /** For a file, its number of rows, or why it cannot be read. */
  rows?: number;
  problem?: string;
  description?: string;
  key?: string;
  /** The SQL type of each column, by column name. Nested columns have dotted names. It is `unknown` if rows decide it. */
  columns?: Record<string, string>;
  /** The declared values of each column that has an enum. */
  enums?: Record<string, string[]>;
  joins?: string[];
  filters?: string[];
  /** The arguments that are required to fetch the table. */
  required?: string[];
  /** Each filter whose default omits rows, with what a query does about it, by argument name. */
  defaults?: Record<string, string>;
  /** The spec's descriptions of columns and filters, by name. */
  about?: Record<string, string>;
}

export interface SqlViewSummary {
  /** For a macro, it includes the parameter list. */
  name: string;
  description?: string;
  /** In the overview, the names of the columns, if the view's text determines them. */
  columnNames?: string[];
  /** In the description of one view, the SQL type of each column, by column name. */
  columns?: Record<string, string>;
  sql?: string;
}

export interface SqlSchemaSummary {
  /** The text of `sql.instructions`. */
  instructions?: string;
  /** The number of tables that `tables` omits, by a pattern that `sql.schema` accepts as its `table`. */
  moreTables?: Record<string, number>;
  /** Only in the overview for a caller who selects none of several profiles. */
  profiles?: { name: string; tables?: string[]; views?: string[]; problem?: string }[];
  tables: SqlTableSummary[];
  views: SqlViewSummary[];
  examples: string[];
  notes: string[];
}

/** Returns whether `type` is a DuckDB decimal, integer or floating-point type. */
export function isNumericColumn({ type }: SqlResultColumn): boolean {
  return /^(DECIMAL\(\d+, ?\d+\)|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|FLOAT)$/.test(type);
}

/** Returns a note that names the floating-point `columns`, or no note if there are none. */
export function describeApproximateColumns(columns: readonly SqlResultColumn[]): string[] {
  const names = columns.filter(({ approximate }) => approximate).map(({ name }) => name);
  return names.length > 0 ? [`Floating-point, so not exact: ${names.join(", ").slice(0, 1000)}.`] : [];
}

/** Formats the number of returned rows of a truncated result and its `rowCount`, as in `250 of 1,200`. */
export function formatTruncatedRowCount({ rows, rowCount, rowCountIsLowerBound }: SqlQueryResult): string {
  const formatCount = (count: number): string => Number(count).toLocaleString("en-US");
  return `${formatCount(rows.length)} of ${rowCountIsLowerBound ? "at least " : ""}${formatCount(rowCount)}`;
}
