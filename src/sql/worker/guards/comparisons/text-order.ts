/** Rejects the ordering of text that holds numbers or dates, if the loaded rows are in another order as text. */
import { quoteSqlString } from "../../../../core/text/sql-quote.ts";
import { splitWords, truncateText } from "../../../../core/text/words.ts";
import { isPeriodFieldName } from "../../../tables/column-name-hints.ts";
import { type BoundExpression, getBoundFunctionName } from "../../bound-plan.ts";
import { type ColumnUse, findColumnUses, getOtherSources, getStringLiteral } from "../../conversions/column-uses.ts";
import { WorkerQueryError } from "../../errors.ts";
import { getSourceExpressions } from "../../lineage.ts";
import {
  getSourceType,
  isDerivedFromTime,
  type RowProbeContext,
  runProbeIfBindable,
  toRowExpression,
} from "./row-probe.ts";

/** A kind of text whose values have an order of their own. */
interface TextFormat {
  /** Builds the value by which `textSql` is meant to sort. It is NULL for text of another kind. */
  buildKeySql(textSql: string): string;
  /** Matches the parts of a text that the key covers. Only texts that are equal without them are compared. */
  keyPattern: string;
  /** Builds the expression that an error message suggests. */
  buildCorrection(textSql: string): string;
}

const NUMBER_PATTERN = String.raw`-?\d+(?:[.,]\d+)*`;
/** A number with an optional currency before it, and an optional unit after it. Valid in JavaScript and in DuckDB. */
const QUANTITY_PATTERN = String.raw`^ *(?:\p{Sc} ?|[A-Z]{3} )?${NUMBER_PATTERN} ?(?:[\p{L}\p{Sc}%°/²³]{1,12}\.?)? *$`;
const QUANTITY_REGEXP = new RegExp(QUANTITY_PATTERN, "u");
/** A year followed by a month, week or day, as in `2026-9`, `2026-W9` and `FY2026 P9`. */
const PERIOD_REGEXP = /^(FY ?)?\d{4}[-/. ]?[-/. A-Z]\d\d?([-/.]\d\d?)?$/i;
/** A month, quarter or serial number followed by its year, as in `9/2026` and `Q1 2026`. */
const YEAR_LAST_REGEXP = /^\D*\d{1,3}[-/ ](19|20)\d\d$/;
/** A `strftime` format whose results sort chronologically. */
const SORTABLE_DATE_FORMAT_PATTERN = /^[^%]*%[YyG]([^%]|%[mdHMSVWUjfg])*$/;
/** The last words of names whose values are listed alphabetically, whichever digits they contain. */
const FREE_TEXT_WORD_PATTERN = /^(u?u?id|name|title|description|label|sku|key|account|zip|postcode|address|street)$/;
/** The last words of names whose values are listed alphabetically, but whose `min` and `max` mean the first and last. */
const SEQUENCE_WORD_PATTERN = /^(number|num|no|nr|code|ref|reference|version)$/;
const SAMPLE_ROW_COUNT = 200;
const MAX_VALUE_CHARS = 60;

const QUANTITY_FORMAT: TextFormat = {
  buildKeySql: (
    textSql,
  ) => String.raw`CASE WHEN regexp_matches(${textSql}, '${QUANTITY_PATTERN}') THEN TRY_CAST(replace(
    regexp_replace(regexp_extract(${textSql}, '${NUMBER_PATTERN}'), ',(\d{3})', '\1', 'g'), ',', '.') AS DOUBLE) END`,
  // A final `s` is a plural, as in `1 day` and `10 days`.
  keyPattern: `${NUMBER_PATTERN}| |s$`,
  buildCorrection: (textSql) => `regexp_extract(${textSql}, '-?[0-9][0-9.,]*')::DECIMAL(38,6)`,
};
const SEQUENCE_FORMAT: TextFormat = {
  buildKeySql: (textSql) => `nullif(TRY_CAST(regexp_extract_all(${textSql}, '[0-9]+') AS DOUBLE[]), [])`,
  keyPattern: "[0-9]+",
  buildCorrection: (textSql) => `regexp_extract_all(${textSql}, '[0-9]+')::BIGINT[]`,
};
const YEAR_LAST_FORMAT: TextFormat = {
  ...SEQUENCE_FORMAT,
  buildKeySql: (textSql) => `list_reverse(${SEQUENCE_FORMAT.buildKeySql(textSql)})`,
  buildCorrection: (textSql) => `list_reverse(${SEQUENCE_FORMAT.buildCorrection(textSql)})`,
};

/** Throws if `expressions` sort or compare text such as `9 kg` or `2026-9`, and two of its values are misordered. */
export async function assertValidTextOrder(expressions: BoundExpression[], context: RowProbeContext): Promise<void> {
  for (const use of findColumnUses(expressions)) {
    const { kind, source } = use;
    if ((kind !== "order" && kind !== "range") || getSourceType(source, context) !== "VARCHAR") continue;
    if (source.columnStats?.hasDigitsInString === false) continue;
    const { sql, table } = (isTextOrderExplicit(source) ? undefined : toRowExpression(source, context)) ?? {};
    if (!table) continue;
    const valuesSql = `SELECT ${sql} AS text FROM ${table.physicalName} WHERE text <> ''`;
    const format = await detectTextFormat(use, context, () =>
      runProbeIfBindable(context, table, `${valuesSql} LIMIT ${SAMPLE_ROW_COUNT}`),
    );
    if (!format) continue;
    for (const probeSql of buildProbeQueries(use, valuesSql, format, context)) {
      const [pair] = await runProbeIfBindable(context, table, probeSql);
      if (pair) throw createTextOrderError(toRowExpression(source, context, true)?.sql ?? "", JSON.parse(pair), format);
    }
  }
}

/** Whether `source` is `x || ''`, or a column whose type is set to VARCHAR. */
function isTextOrderExplicit(source: BoundExpression): boolean {
  if (getBoundFunctionName(source) === "||") return getStringLiteral(source.children?.[1] ?? {}) === "";
  return source.columnStats?.declaredSchema.isOverridden === true;
}

/** Returns the format that most values of `use` have, or `undefined` if they are meant to sort as text. */
async function detectTextFormat(
  { kind, source, column, consumer }: ColumnUse,
  context: RowProbeContext,
  readSample: () => Promise<string[]>,
): Promise<TextFormat | undefined> {
  if (getBoundFunctionName(source) === "strftime") {
    const dateFormat = source.children?.map(getStringLiteral).findLast((text) => text?.includes("%")) ?? "";
    if (SORTABLE_DATE_FORMAT_PATTERN.test(dateFormat)) return kind === "range" ? SEQUENCE_FORMAT : undefined;
    if (/%[YybB]/.test(dateFormat)) return createDateFormat(dateFormat);
  }
  if (getBoundFunctionName(source) === "monthname") return createDateFormat("%B");
  const name = (column ?? getCleanedColumn(source))?.name ?? "";
  const lastWord = splitWords(name).at(-1) ?? "";
  // conversions/numeric-text.ts covers the columns of plain numbers.
  if (FREE_TEXT_WORD_PATTERN.test(lastWord) || (column && column.countByCategory.number * 2 >= column.valueCount))
    return undefined;
  const isSequence = SEQUENCE_WORD_PATTERN.test(lastWord);
  if (isSequence && !(kind === "order" && consumer)) return undefined;
  const sample = await readSample();
  const matchesMost = (pattern: RegExp): boolean =>
    sample.filter((text) => pattern.test(text)).length * 2 > sample.length;
  if (matchesMost(YEAR_LAST_REGEXP)) return YEAR_LAST_FORMAT;
  if (isSequence || matchesMost(PERIOD_REGEXP)) return SEQUENCE_FORMAT;
  if (matchesMost(QUANTITY_REGEXP)) return QUANTITY_FORMAT;
  return isPeriodFieldName(name) || isDerivedFromTime(source, context) ? SEQUENCE_FORMAT : undefined;
}

/** Returns the column of a call such as `lower(name)`, whose values keep their meaning. */
function getCleanedColumn(source: BoundExpression): BoundExpression["columnStats"] {
  if (!/^([lr]?trim|lower|upper|[lu]case)$/.test(getBoundFunctionName(source))) return source.columnStats;
  return getSourceExpressions(source.children?.[0] ?? {}).map(getCleanedColumn)[0];
}

function createDateFormat(dateFormat: string): TextFormat {
  const formatSql = quoteSqlString(dateFormat);
  return {
    buildKeySql: (textSql) => `coalesce(try_strptime(${textSql}, ${formatSql}), TRY_CAST(${textSql} AS TIMESTAMP))`,
    keyPattern: ".+",
    buildCorrection: (textSql) => `strptime(${textSql}, ${formatSql})`,
  };
}

/** Builds the queries that select two misordered texts as a JSON array, the one that sorts first as text first. */
function buildProbeQueries(use: ColumnUse, valuesSql: string, format: TextFormat, context: RowProbeContext): string[] {
  const buildKeysSql = (sql: string): string =>
    `SELECT text, ${format.buildKeySql("text")} AS sort_key FROM (SELECT DISTINCT text FROM (${sql})) WHERE sort_key IS NOT NULL`;
  const buildInversionSql = (sql: string): string => `SELECT to_json([lag(text) OVER ordered, text])
    FROM (${buildKeysSql(sql)})
    WINDOW ordered AS (PARTITION BY regexp_replace(text, '${format.keyPattern}', '', 'g') ORDER BY text)
    QUALIFY lag(sort_key) OVER ordered > sort_key LIMIT 1`;
  if (use.kind === "order") return [buildInversionSql(valuesSql)];
  return getOtherSources(use).map((source) => {
    const bound = toRowExpression(source, context);
    if (!bound) return buildInversionSql(valuesSql);
    if (bound.table)
      return buildInversionSql(`${valuesSql} UNION ALL SELECT ${bound.sql} FROM ${bound.table.physicalName}`);
    return `SELECT to_json(list_sort([item.text, bound.text]))
      FROM (${buildKeysSql(valuesSql)}) item, (${buildKeysSql(`SELECT ${bound.sql}::VARCHAR AS text`)}) bound
      WHERE item.sort_key <> bound.sort_key AND (item.text < bound.text) <> (item.sort_key < bound.sort_key) LIMIT 1`;
  });
}

function createTextOrderError(textSql: string, pair: string[], format: TextFormat): WorkerQueryError {
  const [first, second] = pair.map((text) => quoteSqlString(truncateText(text, MAX_VALUE_CHARS)));
  return new WorkerQueryError(
    "ambiguousNumericText",
    `${textSql} is text, in which ${first} sorts before ${second}. Order by \`${format.buildCorrection(textSql)}\`, and convert both sides of a comparison in this way. For the text of the highest value, use arg_max(${textSql}, <that expression>). For text order, use ${textSql} || ''.`,
  );
}
