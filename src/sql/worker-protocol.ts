/** The messages between the server and a SQL worker process. They contain neither credentials nor the API's base URL. */
import type { CallErrorCode } from "../core/error-codes.ts";
import type { ExportBatch, ExportFormat } from "../core/export.ts";
import type { SqlResultColumn } from "../core/sql-result.ts";
import type { SqlGuardName } from "./guard-names.ts";
import type { ListFieldNode } from "./tables/nested-lists.ts";
import type { SqlValueSchema } from "./tables/row-schema.ts";

/** A table of up to this many rows is loaded with all its columns, so that a follow-up query needs no reload. */
export const MAX_UNPRUNED_TABLE_ROWS = 5000;

/** Identifies the caller whose tables a job uses. A worker holds the tables of one caller at a time. */
export interface SqlJobScope {
  /** The caller's `identityKey`, or for several profiles the result of `joinCallerKeys`. */
  callerKey: string;
  timeZone: string;
}

const CALLER_KEY_SEPARATOR = "\n";

/** Returns the `callerKey` of a job that reads the tables of all `identityKeys`, one for each of its profiles. */
export function joinCallerKeys(identityKeys: string[]): string {
  return identityKeys.toSorted().join(CALLER_KEY_SEPARATOR);
}

export function includesIdentityKey(callerKey: string | undefined, identityKey: string): boolean {
  return callerKey?.split(CALLER_KEY_SEPARATOR).includes(identityKey) ?? false;
}

/** A JSON array of rows as the API sent them, with secret fields masked. */
export interface RowChunk {
  bytes: Uint8Array;
  /** `bytes` is compressed with Brotli. */
  isCompressed?: boolean;
  /** For a sub-collection, the key of the parent record, as JSON. */
  parentKeyJson?: string;
  /** For a sub-collection, the path arguments that its parent record supplied, as JSON. */
  pathArgsJson?: string;
  /** Several parent records have the same key, so `parentKeyJson` does not identify one. */
  hasDuplicateParentKey?: boolean;
  /** In the first chunk of a CSV response or of a report with a header row, its columns, which replace those of the spec. */
  columns?: { name: string; schema: SqlValueSchema; currency?: SqlColumnCurrency }[];
}

/** The configured currency of a column: a code, the column that has it, or `false` if it has none. */
export type SqlColumnCurrency = string | { column: string } | false;

/** Describes how to build one table from a snapshot. */
export interface SqlTablePlan {
  /** The flat name, such as `north.invoices`. */
  name: string;
  profile?: string;
  /** The zone to which times in UTC are converted. The default is that of the job. */
  timeZone?: string;
  snapshotId: number;
  rowCount: number;
  /** The snapshot's `revision`. A table that was built from another revision is not reused. */
  revision?: number;
  /** The snapshot has only the rows that one query needs. */
  isSubset?: boolean;
  /** The schema of the source's top-level rows, also for a child table. */
  rowSchema: SqlValueSchema;
  /** The fields that may be a row's key, most likely first. */
  keyCandidates: string[];
  /** For a child table, the path of its array: lowercase field names joined by `_`. */
  nestedPath?: string;
  /** The child table exists, and is empty, even if no row has its array. */
  isAbsentListEmpty?: boolean;
  /** The list fields that a previous pass over the same rows found. Only the worker sets it. */
  listFields?: ListFieldNode;
  /** For a sub-collection, the schema of the `_parent` column. */
  parentKeySchema?: SqlValueSchema;
  /** For a sub-collection, the table of its parent rows, if they were fetched. It may have the currency. */
  parentTablePlan?: SqlTablePlan;
  /** The `currency` settings of the source, by dotted field path. */
  columnCurrencies?: Record<string, SqlColumnCurrency>;
  /** The query may read any column, for example through `*`. */
  selectsAllColumns: boolean;
}

/** A list of orders, invoices or the like, which may have the currency of the rows that refer to it. */
export interface SqlDocumentTable {
  name: string;
  /** Set if its rows were fetched. The worker can fail with `documentTableRequired` to get them. */
  plan?: SqlTablePlan;
  /** A filter or a row limit has omitted rows from `plan`. */
  isPartial?: boolean;
}

/** The identifiers in a query and its views, in lowercase. */
export interface SqlReferencedNames {
  names: Set<string>;
  /** The last segment of each column reference. A nested object with such a name is read in full. */
  leafNames: Set<string>;
}

/** A comparison of `column` with another table's `id`. If `column` holds IRIs, the worker compares their id part. */
export interface SqlIdJoin {
  table: string;
  column: string;
  alias?: string;
  /** The tables to which that `id` may belong. Empty if it is a column of a subquery. */
  targetTables: string[];
  /** The position of the column reference in the UTF-8 text of the query. */
  byteOffset: number;
  byteLength: number;
}

export interface SqlQueryJob extends SqlJobScope {
  type: "query";
  sql: string;
  tablePlans: SqlTablePlan[];
  /** The CREATE statements of the views, in dependency order. */
  viewStatements: string[];
  referencedNames: SqlReferencedNames;
  idJoins: SqlIdJoin[];
  /** Pushdown removed rows from at least one table. The worker can fail with `unfilteredRowsRequired` to get them. */
  hasPushdownFilters?: boolean;
  documentTables?: SqlDocumentTable[];
  /** The guards that are disabled for this query. */
  allowedGuards?: SqlGuardName[];
  /** The maximum length of the serialized columns and rows. */
  maxResultChars: number;
  /** Every row is sent in `batch` messages in this format, and the output has no columns or rows. */
  exportFormat?: ExportFormat;
}

export interface SqlParseJob {
  type: "parse";
  sql: string;
}

/** Rewrites the names in `sql` as flat names, and puts `prefix` before the unqualified tables and `macroNames`. */
export interface SqlFlattenJob {
  type: "flatten";
  sql: string;
  prefix: string;
  macroNames: string[];
}

/** Starts to build a table while the rest of its rows are still being fetched. */
export interface SqlPreloadJob extends SqlJobScope {
  type: "preload";
  tablePlan: SqlTablePlan;
  names: SqlReferencedNames["names"];
}

export interface SqlQueryOutput {
  columns: SqlResultColumn[];
  /** Each row, serialized as JSON. */
  jsonRows: string[];
  isTruncated: boolean;
  /** The number of rows before truncation. */
  rowCount: number;
  /** Counting stopped at a limit, so the result may have more than `rowCount` rows. */
  isRowCountLowerBound?: true;
  currenciesBySnapshotId: Map<number, string[]>;
  warnings: string[];
}

export interface SqlJobResultByType {
  /** The syntax tree, as JSON. */
  parse: string;
  flatten: string;
  preload: undefined;
  query: SqlQueryOutput;
  /** The row schema that is inferred from the data. */
  describe: SqlValueSchema;
}

export type SqlJob =
  | SqlParseJob
  | SqlFlattenJob
  | SqlPreloadJob
  | SqlQueryJob
  | ({ type: "describe"; tablePlan: SqlTablePlan } & SqlJobScope);

export type MessageToSqlWorker = SqlJob | { type: "chunks"; chunks: RowChunk[] } | { type: "batchWritten" };

export type MessageFromSqlWorker =
  | { type: "ready" }
  /** Requests a snapshot's chunks from `startIndex` on. An empty `chunks` message marks the end. */
  | { type: "read"; snapshotId: number; startIndex: number }
  /** Carries encoded rows of an export. The worker sends nothing more until it receives `batchWritten`. */
  | { type: "batch"; batch: ExportBatch; isFirst: boolean }
  | { type: "done"; result: SqlJobResultByType[SqlJob["type"]] }
  /** `missingName` is a column or array that no row has. After `isFatal`, the worker must be killed. */
  | {
      type: "failed";
      code: CallErrorCode;
      message: string;
      missingName?: string;
      correctedSql?: string;
      isFatal?: boolean;
    };

/** In a set of column names, selects the table's key columns. No field has this name, because it contains NUL. */
export const KEY_COLUMNS_SELECTOR = "\0keys";

/**
 * Returns the columns to load for a query that has `tableCount` tables and references `names`. With several tables,
 * the aggregate guards need the keys to find a parent row's currency.
 */
export function selectColumnsToLoad(names: Set<string>, tableCount: number): Set<string> {
  return tableCount > 1 ? new Set([...names, KEY_COLUMNS_SELECTOR]) : names;
}
