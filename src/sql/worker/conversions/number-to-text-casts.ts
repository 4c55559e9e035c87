/** Handles the queries in which DuckDB converts numbers to text, as a UNION with a VARCHAR branch does, and orders them. */
import { getBoundFunctionName } from "../bound-plan.ts";
import { WorkerQueryError } from "../errors.ts";
import { getSourceExpressions } from "../lineage.ts";
import type { ColumnUse } from "./column-uses.ts";
import { type ConversionContext, isEmptyTextColumn } from "./loaded-column.ts";
import { isColumnCast, NUMERIC_TYPE_PATTERN } from "./numeric-text.ts";

/** Each attempt binds the query once. */
const MAX_SINGLE_COLUMN_ATTEMPTS = 10;

/**
 * Reads columns without values as numbers if their type VARCHAR makes the query order numbers as text. Throws if a
 * column of numeric text is still ordered as text to select values, as in `max`. A sort key is allowed, because a label
 * such as 'Total' requires text.
 */
export async function checkNumberToTextCasts(context: ConversionContext): Promise<void> {
  const { job, conversions, columns } = context;
  const uses = conversions.size > 0 ? await context.findUses(conversions) : context.uses;
  const textOrderUses = uses?.filter(ordersNumbersAsText) ?? [];
  if (textOrderUses.length === 0) return;
  const emptyColumns = [...columns.values()].filter(
    (column) => isEmptyTextColumn(column) && !conversions.has(column.stats),
  );
  const namedColumns = emptyColumns.filter(({ stats }) => job.referencedNames.names.has(stats.name.toLowerCase()));
  const candidates = [...namedColumns.slice(0, MAX_SINGLE_COLUMN_ATTEMPTS).map((column) => [column]), namedColumns];
  for (const candidate of candidates) {
    // TINYINT converts to every other numeric type.
    const newConversions = candidate.map(({ stats }) => [stats, "NULL::TINYINT"] as const);
    const newUses = await context.findUses(new Map([...conversions, ...newConversions]));
    if (!newUses || newUses.some(ordersNumbersAsText)) continue;
    for (const [stats, sql] of newConversions) conversions.set(stats, sql);
    return;
  }
  const castOperands = textOrderUses.flatMap(({ consumer, source }) => (consumer && source.children) ?? []);
  const numberSources = castOperands.flatMap((operand) => getSourceExpressions(operand));
  const column = [...conversions.keys()].find((stats) => numberSources.some((source) => isColumnCast(source, stats)));
  if (column)
    throw new WorkerQueryError(
      "ambiguousNumericText",
      `${column.name} has numbers as text, where "9" sorts after "10", and a cast or another UNION branch keeps it VARCHAR. For numeric order, use TRY_CAST(${column.name} AS DECIMAL(38,${column.maxScale})), also on the other branches. For text order, use ${column.name} || ''.`,
    );
}

function ordersNumbersAsText({ kind, source }: ColumnUse): boolean {
  const [operand = {}] = source.children ?? [];
  if (kind !== "order" && kind !== "range") return false;
  if (getBoundFunctionName(source) !== "__cast" || source.return_type?.id !== "VARCHAR") return false;
  return (
    NUMERIC_TYPE_PATTERN.test(operand.return_type?.id ?? "") &&
    getSourceExpressions(operand).some(({ value }) => value === undefined)
  );
}
