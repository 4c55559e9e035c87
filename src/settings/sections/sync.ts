/** How a stored table is refreshed with only the rows that changed. Keys that are not set are inferred from the spec. */
export interface SyncSettings {
  /** The row field that has the time of the last change, such as `updated_at`. A nested field has a dotted path. */
  field?: string;
  /** The query parameter that selects the rows that changed since a time, such as `updated_since`. */
  parameter?: string;
  /**
   * The request header that does so, such as `If-Modified-Since`.
   * @pattern ^[A-Za-z][A-Za-z0-9-]*$
   */
  header?: string;
  /**
   * The OData `$filter` condition that does so, with `{since}` for the time, such as `UpdateDate ge '{since}'`.
   * @pattern \{since\}
   */
  filter?: string;
  /** How the time is sent: `2026-01-31T09:30:00Z`, the same without `Z`, `2026-01-31`, as an HTTP date, or in seconds or milliseconds since 1970. */
  format?: SyncTimeFormat;
  /** Declares that a deleted record is listed as a changed row, so that a list without a total can be refreshed. `true` means that such rows stay in the list. */
  deletions?: boolean | SyncDeletions;
  /** The arguments that list the rows which can change while `field` does not, such as `{status: open}`. Each refresh reads one page of those rows again, round-robin. */
  recheck?: Record<string, unknown>;
}

export type SyncTimeFormat = "dateTime" | "localDateTime" | "date" | "httpDate" | "unix" | "unixMs";

export interface SyncDeletions {
  /** The arguments with which the list includes deleted records, such as `{include_deleted: true}`. */
  arguments?: Record<string, unknown>;
  /** The field that marks a deleted record. Such a row is removed, unless the table was loaded with `arguments`. */
  field?: string;
  /** The values of `field` that mark a deleted record. The default is any value but null and false. */
  values?: (string | number | boolean)[];
}
