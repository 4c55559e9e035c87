import type { Count, Milliseconds } from "../../core/units.ts";

/** The order of day, month and year in a date such as `01/02/03`. */
export type DateOrder = "DMY" | "MDY" | "YMD";

export interface ColumnSettings {
  /**
   * Overrides the column type inferred from the spec and the data: VARCHAR, BIGINT, DECIMAL, DECIMAL(18,2),
   * BOOLEAN, DATE, TIMESTAMP or JSON. UNIX and UNIX_MS read a number as a timestamp.
   * @pattern ^(VARCHAR|BIGINT|DECIMAL(\(\d\d?, ?\d\d?\))?|BOOLEAN|DATE|TIMESTAMP|JSON|UNIX|UNIX_MS)$
   */
  type?: string;
  /** The order of the numbers in the column's dates, such as `01/02/2026`. By default, the values must prove it. */
  dateOrder?: DateOrder;
  /** The value that the API sends for "none", such as `"-1"`. It is NULL in SQL. */
  nullValue?: string;
  /** The list tool's arguments that filter on this column, so that a WHERE condition can be sent to the API. `false` disables that for the column. */
  filters?: ColumnFilters | false;
  /** What the column means. `sql.schema` shows it instead of the spec's description. */
  description?: string;
  /** The currency of the column's amounts: a code such as `EUR`, or the column that has it. `local` is the company's own currency, which may differ between profiles. `false` means that the column is not money, or is in one currency already. By default it is inferred from the field names. */
  currency?: string | CurrencyColumn | false;
  /** Whether the amounts are in `major` units, such as euros, or `minor` units, such as cents. `sql.schema` shows it. The values are not changed. */
  unit?: "major" | "minor";
  /** For an array of records: the list tool returns its items, so an empty or absent array has none, and no record is read to verify that. */
  embedded?: boolean;
}

export interface CurrencyColumn {
  /** The field that has the currency, in the same row or in a parent row. A nested field has a dotted path. */
  column: string;
}

/** Each key names an argument with which the API returns at least the rows that satisfy the comparison. */
export interface ColumnFilters {
  /** The argument for `=`. */
  eq?: string;
  /** The argument for `IN`. It takes an array of values. */
  in?: string;
  /** The argument for `>`. */
  gt?: string;
  /** The argument for `>=`. */
  gte?: string;
  /** The argument for `<`. */
  lt?: string;
  /** The argument for `<=`. */
  lte?: string;
}

export interface SqlLimits {
  /** The maximum number of rows that one query may read. */
  sqlRows: Count;
  /** The timeout for executing one query, in milliseconds. */
  sqlTimeoutMs: Milliseconds;
  /** The maximum number of queries that execute at once, each in its own worker process. */
  sqlConcurrency: Count;
  /** The memory limit of each SQL worker process, in MB. */
  sqlMemoryMb: Count;
  /** The size of the cache of fetched tables for follow-up queries, in MB, for all callers together. */
  sqlCacheMb: Count;
  /** The maximum size of a file in `sql.files`, in MB. A workbook may expand to four times as much. */
  sqlFileMb: Count;
  /** The maximum number of unexpired exports of one caller. */
  exportsPerCaller: Count;
  /** The maximum size of one caller's unexpired exports, and so of one file, in MB. */
  exportMb: Count;
  /** The maximum size of the unexpired exports of all callers together, in MB. */
  exportTotalMb: Count;
}

export const DEFAULT_SQL_LIMITS: SqlLimits = {
  sqlRows: 1_000_000,
  sqlTimeoutMs: 60_000,
  sqlConcurrency: 2,
  sqlMemoryMb: 1536,
  sqlCacheMb: 256,
  sqlFileMb: 50,
  exportsPerCaller: 20,
  exportMb: 512,
  exportTotalMb: 2048,
};

export interface SqlSettingsFile {
  /** The path of a text file with the company's definitions, such as what "revenue" means and when the fiscal year starts. `sql.schema` shows it. It may have 6,000 characters. */
  instructions?: string;
  /**
   * How long a query waits for its tables, in seconds. It then answers "loading", and the load continues.
   * @default 45
   * @exclusiveMinimum 0
   * @maximum 86400
   */
  waitSeconds?: number;
  /**
   * How long a table is used before it is revalidated with the API, in seconds. Unless it is set, a table that was slow to load, cannot be refreshed and shows no change is reused for up to an hour.
   * @default 60
   * @asType integer
   * @minimum 0
   * @maximum 86400
   */
  maxAgeSeconds?: number;
  /**
   * With `disk`, loaded tables are stored encrypted in the top-level `store`: a directory, or Redis. With `memory`, they end with the process.
   * @default "disk"
   */
  store?: "disk" | "memory";
  /**
   * The maximum size of the stored tables, in MB, for all callers together.
   * @default 4096
   */
  storeMb?: Count;
  /**
   * A stored table that is not used for this many days is deleted.
   * @default 30
   */
  retentionDays?: Count;
  /** A directory of CSV and xlsx files. Each is a table, such as `files.budget`, for local callers and for the roles that name it. */
  files?: string;
  /** The organization that owns the files. Over HTTP, a caller whose verified claims have another organization, or none, cannot read them. Without this setting, no caller who has an organization can. */
  filesOrganization?: string;
  /** How to read the files, keyed by file name or table name. In a key, `*` matches any text. */
  fileSettings?: Record<string, FileSettings>;
}

export type DecimalSeparator = "." | ",";

/** How the cells of a CSV document or a worksheet become a table. By default, the cells must show it. */
export interface CellTableSettings {
  /**
   * The number of the row that has the column names. 0 means that there is none.
   * @asType integer
   * @minimum 0
   */
  headerRow?: number;
  /** The character before the fraction of a number. It decides what `1.234` and `1,234` mean. */
  decimalSeparator?: DecimalSeparator;
  /** The order of the numbers in a date such as `01/02/2026`. */
  dateOrder?: DateOrder;
  /** Rows to omit: a row number, or a pattern such as `Net income*` that one of the row's cells matches. */
  skipRows?: (Count | string)[];
  /** Rows that are data although they look like a total, a balance or a footer. The entries are as in `skipRows`. */
  keepRows?: (Count | string)[];
  /** Overrides for single columns, keyed by column name. */
  columns?: Record<string, CellColumnSettings>;
}

export interface CellColumnSettings extends Omit<ColumnSettings, "filters"> {
  /** Replaces the file's `decimalSeparator` for this column. */
  decimalSeparator?: DecimalSeparator;
}

export interface FileSettings extends CellTableSettings {
  /** What the table contains. `sql.schema` shows it. */
  description?: string;
  /** The encoding of a CSV file that has no byte order mark, such as `windows-1250`. By default it is detected. */
  encoding?: string;
  /**
   * The character between the cells of a CSV file. By default it is detected.
   * @minLength 1
   * @maxLength 1
   */
  delimiter?: string;
}

export interface BlobStoreSettings {
  /** An absolute directory path or a Redis URL. Absent for a store in memory. */
  location?: string;
  maxMb: number;
  retentionDays: number;
}

/** Returns where and for how long tables are stored. `store` is the resolved top-level setting of that name. */
export function getBlobStoreSettings(sql: SqlSettingsFile, store: string, limits: SqlLimits): BlobStoreSettings {
  const { storeMb = 4096, retentionDays = 30 } = sql;
  return sql.store === "memory"
    ? { maxMb: Math.min(storeMb, limits.sqlCacheMb), retentionDays }
    : { location: store, maxMb: storeMb, retentionDays };
}
