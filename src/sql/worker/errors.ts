import type { CallErrorCode } from "../../core/error-codes.ts";

/** An expected job failure. The server converts it to a `CallError` with the same `code` and `message`. */
export class WorkerQueryError extends Error {
  /** A complete query that passes the guard that rejected this one. */
  correctedSql?: string;

  constructor(
    readonly code: CallErrorCode,
    message: string,
    /** The column or child table that the query references and the rows do not have. */
    readonly missingName?: string,
  ) {
    super(message);
  }
}

/** The codes of the errors that generated SQL raises while a query runs. */
const SQL_RAISED_ERROR_CODES = [
  "columnTypeMismatch",
  "divisionByZero",
  "invalidFunctionArgument",
  "maskedColumn",
  "quotientOverflow",
  "viewNotExact",
] as const satisfies CallErrorCode[];
type SqlRaisedErrorCode = (typeof SQL_RAISED_ERROR_CODES)[number];

/** Returns the prefix by which `parseRaisedError` recognizes `code` in the text of a DuckDB error. */
export function formatErrorMarker(code: SqlRaisedErrorCode): string {
  return `[vitrine:${code}] `;
}

/**
 * Builds a call of DuckDB's `error()` function that fails the query with `code`. `messageSql` is a VARCHAR expression.
 * A DuckDB error carries only text, so `code` is prepended as a marker, which `parseRaisedError` removes.
 */
export function buildRaiseErrorSql(code: SqlRaisedErrorCode, messageSql: string): string {
  return `error(concat('${formatErrorMarker(code)}', ${messageSql}))`;
}

/**
 * Returns the error that `buildRaiseErrorSql` raised, or `undefined` if `message` does not start with a marker.
 * A marker later in `message` is ignored, because DuckDB's own errors quote values from the rows.
 */
export function parseRaisedError(message: string): WorkerQueryError | undefined {
  const code = SQL_RAISED_ERROR_CODES.find((candidate) => message.startsWith(formatErrorMarker(candidate)));
  return code && new WorkerQueryError(code, message.slice(formatErrorMarker(code).length));
}
