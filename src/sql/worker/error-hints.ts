/** Converts DuckDB's errors to `WorkerQueryError`, with hints that are derived from the loaded rows. */
import { getErrorMessage } from "../../core/errors.ts";
import type { SqlQueryJob } from "../worker-protocol.ts";
import { parseRaisedError, WorkerQueryError } from "./errors.ts";
import type { MaterializedTablesByPlan } from "./materialize-table.ts";
import { buildIriHints, findReferencedColumns, type ReferencedColumn } from "./referenced-columns.ts";
import { isChildTable } from "./visible-columns.ts";

const MAX_HINTS = 4;
// DuckDB's client exposes no error codes, so these patterns match the text of its messages.
/** DuckDB's prefix for several errors, including those that `error()` raises. */
const INVALID_INPUT_PREFIX_PATTERN = /^Invalid Input Error: /;
/** More than four consecutive indented lines, which list the overloads of a function. Captures the first four. */
const LONG_CANDIDATE_LIST_PATTERN = /((?:\n\t.*){4})(?:\n\t.*)+/;
const NAME_OR_TYPE_ERROR_PATTERN = /^(Binder|Conversion) Error/;
/** Captures the name of a column, table or struct member that does not exist. */
const MISSING_NAME_PATTERN = /(?:Referenced (?:column|table)|column named|find key) "(.*?)"/;
/** Errors that have a common correction, whichever columns the query uses. */
const HINTS_BY_MESSAGE_PATTERN: [RegExp, string][] = [
  [
    /^Binder Error: Cannot (compare|mix) values of type (VARCHAR and (type )?(DATE|TIMESTAMP)|(DATE|TIMESTAMP)[A-Z ]* and (type )?VARCHAR)/,
    "If the text is a month or a quarter, compare it with text of that form: '2026-10', '2026-Q4' or strftime(current_date, '%Y-%m').",
  ],
  [
    /^Out of Range Error: Overflow in multiplication of DECIMAL/,
    "A quotient has 12 decimal places. round() it before it is multiplied, or multiply and divide in one expression.",
  ],
];
const TEXT_TYPE_PATTERN = /VARCHAR|JSON|string/;

/** Converts `error`, which was thrown while the query of `job` ran, and appends hints to name and type errors. */
export function toQueryErrorWithHints(
  error: unknown,
  job: SqlQueryJob,
  tables: MaterializedTablesByPlan,
): WorkerQueryError {
  if (error instanceof WorkerQueryError) return error;
  const message = getErrorMessage(error)
    .replace(INVALID_INPUT_PREFIX_PATTERN, "")
    .replace(LONG_CANDIDATE_LIST_PATTERN, "$1\n\t…");
  const raisedError = parseRaisedError(message);
  if (raisedError) return raisedError;
  const generalHints = HINTS_BY_MESSAGE_PATTERN.filter(([pattern]) => pattern.test(message)).map(([, hint]) => hint);
  if (!NAME_OR_TYPE_ERROR_PATTERN.test(message))
    return new WorkerQueryError("queryFailed", [message, ...generalHints].join("\n"));

  const missingName = MISSING_NAME_PATTERN.exec(message)?.[1];
  let hints: string[] = [];
  if (missingName !== undefined || message.includes("empty struct")) hints = buildMissingColumnHints(job, tables);
  else if (TEXT_TYPE_PATTERN.test(message)) hints = findReferencedColumns(job, tables).flatMap(buildTypeHints);
  return new WorkerQueryError(
    "queryFailed",
    [message, ...hints.slice(0, MAX_HINTS), ...generalHints].join("\n"),
    missingName,
  );
}

/** Explains why a referenced name is not a column: it is a child table, or the table's columns are unknown. */
function buildMissingColumnHints({ referencedNames }: SqlQueryJob, tables: MaterializedTablesByPlan): string[] {
  return [...tables].flatMap(([plan, { rootStats, rowCount, inferredTypes }]) => {
    const arrayField = [...inferredTypes.keys()].find(
      (column) => isChildTable(column) && referencedNames.names.has(column.name.toLowerCase()),
    );
    if (arrayField) {
      const childTableName = [plan.name, ...arrayField.path].join("_");
      return `${arrayField.name} is a separate table: ${childTableName}. Join it on _parent.`;
    }
    const hasUnknownColumns = rowCount === 0 && !rootStats.declaredSchema.fields?.size;
    return hasUnknownColumns ? `${plan.name} has no rows, so its columns are unknown.` : [];
  });
}

/** Explains why `column` is text or JSON, for a query that uses it as another type. */
function buildTypeHints(column: ReferencedColumn): string[] {
  const { qualifiedName, columnStats, kind } = column;
  if (kind === "json") return [`${qualifiedName} is JSON, because its values have no common structure.`];
  const category = (["number", "time"] as const).find((candidate) => columnStats.hasCategory(candidate));
  const mismatch = category && columnStats.getMismatch(category);
  return kind === "text" && mismatch ? [`${qualifiedName} is text, and contains ${mismatch}.`] : buildIriHints(column);
}
