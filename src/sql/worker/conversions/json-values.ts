/** Rejects queries in which DuckDB's JSON functions would round a number, or return numbers that then sort as text. */
import { quoteSqlString } from "../../../core/text/sql-quote.ts";
import { type BoundExpression, getBoundFunctionName } from "../bound-plan.ts";
import { WorkerQueryError } from "../errors.ts";
import { getSourceExpressions } from "../lineage.ts";
import { type ColumnUse, getStringLiteral } from "./column-uses.ts";
import type { ConversionContext, LoadedColumn } from "./loaded-column.ts";

export const JSON_EXTRACTION_PATTERN: RegExp = /^(->>?|json_(extract(_path)?(_string|_text)?|value))$/;
const JSON_FUNCTION_PATTERN = /^(->>?|json.*|from_json.*)$/;

export function hasJsonValues({ stats, type }: LoadedColumn): boolean {
  return type.kind === "json" || stats.hasLongJsonNumbers;
}

export async function checkJsonValues(context: ConversionContext): Promise<void> {
  for (const use of context.uses) {
    const column = use.column && context.columns.get(use.column);
    if (column?.stats.hasLongJsonNumbers && isParsedAsJson(use))
      throw new WorkerQueryError(
        "implicitRounding",
        `${column.qualifiedName} is text with JSON numbers of more than 15 digits, which the JSON functions would round. Read one with regexp_extract(${column.stats.name}, '"<key>": *([-0-9.]+)', 1).`,
      );
    if (use.kind === "order" || use.kind === "range") await assertSortsAsNumbers(use, context);
  }
}

function isParsedAsJson({ kind, consumer = {} }: ColumnUse): boolean {
  // The only cast from VARCHAR to VARCHAR is the one to JSON.
  if (kind === "cast") return consumer.return_type?.id === "VARCHAR";
  return JSON_FUNCTION_PATTERN.test(getBoundFunctionName(consumer));
}

/** Throws if `use` orders a JSON member that has only numbers, and their order as text could differ. */
async function assertSortsAsNumbers({ kind, source }: ColumnUse, context: ConversionContext): Promise<void> {
  const member = findJsonMember(source, context);
  if (!member) return;
  const { table, qualifiedName } = member.column;
  const valuesSql = `SELECT DISTINCT (${member.sql}) ->> '$' AS text, TRY_CAST(text AS DOUBLE) AS number FROM ${table.physicalName}`;
  const pairsSql = `SELECT number, lag(number) OVER (ORDER BY text) AS previous FROM (${valuesSql}) WHERE text <> ''`;
  const conditionSql = `bool_and(number IS NOT NULL) AND ${kind === "range" ? "true" : "bool_or(number < previous)"}`;
  if (await context.testRows(table, `SELECT ${conditionSql} FROM (${pairsSql})`))
    throw new WorkerQueryError(
      "ambiguousNumericText",
      `The query orders numbers from the JSON column ${qualifiedName} as text, where "9" sorts after "10". Cast them first, as in (${member.column.stats.name} ->> '<key>')::DECIMAL(38,4).`,
    );
}

/** If `source` is a JSON column, or a member of one at a constant path, returns the SQL that reads it as JSON. */
function findJsonMember(
  source: BoundExpression,
  context: ConversionContext,
): { column: LoadedColumn; sql: string } | undefined {
  const { columnStats, children: [json = {}, pathArgument = {}] = [] } = source;
  const column = columnStats && context.columns.get(columnStats);
  if (column) return column.type.kind === "json" ? { column, sql: `${column.physicalName}::JSON` } : undefined;
  const path = getStringLiteral(pathArgument);
  if (path === undefined || path.includes("*") || !JSON_EXTRACTION_PATTERN.test(getBoundFunctionName(source)))
    return undefined;
  const parent = findJsonMember(getSourceExpressions(json)[0] ?? {}, context);
  return parent && { column: parent.column, sql: `json_extract(${parent.sql}, ${quoteSqlString(path)})` };
}
