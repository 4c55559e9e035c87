/** Rejects queries that treat text as dates, or that compare a column with a marker that was loaded as NULL. */
import { truncateText } from "../../../core/text/words.ts";
import {
  isDateLikeFieldName,
  isDayFieldName,
  isLabelFieldName,
  isPeriodFieldName,
} from "../../tables/column-name-hints.ts";
import { getBoundFunctionName } from "../bound-plan.ts";
import { WorkerQueryError } from "../errors.ts";
import { SOURCE_TEXT_SUFFIX } from "../internal-names.ts";
import { isEmptyDate } from "../timestamps.ts";
import { hasAmbiguousDates } from "../type-inference.ts";
import { type ColumnUse, getOtherSources, getStringLiteral } from "./column-uses.ts";
import { type ConversionContext, getColumnUses, type LoadedColumn } from "./loaded-column.ts";

const ISO_DATE_PREFIX_PATTERN = /^\d{4}-\d\d-\d\d/;
/** The start of an ISO date as a literal, a LIKE pattern or a format: `2026-01`, `2026-%`, `2026%` or `%Y-%m`. */
const ISO_YEAR_PREFIX_PATTERN = /^(\d{4}-|(19|20)\d\d%|%Y-)/;
/** The calls that extract the year, the month or both from an ISO date, as the name and the integer arguments. */
const ISO_SLICE_PATTERN = /^(left [47]|substr(ing)? (1 [47]|6 2))$/;
/** A day, month or quarter that precedes its year, as in `31/12/2025`, `Q1 2026` or `Jan 2026`. */
const YEAR_LAST_SQL_PATTERN =
  "(?i)^(\\D*\\d\\d?\\D+|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\\D*)(\\d\\d?\\D+)?(\\d\\d){1,2}(\\D|$)";
const MAX_SAMPLE_CHARS = 60;

export function isAmbiguousDateColumn({ stats, type }: LoadedColumn): boolean {
  return type.kind === "text" && hasAmbiguousDates(stats);
}

export function createAmbiguousDateError({ qualifiedName, stats, settingPath }: LoadedColumn): WorkerQueryError {
  const sample = stats.dates.orderDependentSample ?? "";
  const [, separator = "", year = ""] = /^\d\d?(\D*)\d\d?\1(\d+)/.exec(sample) ?? [];
  const buildParseSql = (first: string, second: string): string =>
    `strptime(${stats.name}, '${[first, second, year.length === 2 ? "%y" : "%Y"].join(separator)}')`;
  const timeHint = stats.dates.hasTimeOfDay ? ", with the format of the time appended" : "";
  return new WorkerQueryError(
    "ambiguousDate",
    `${qualifiedName} has dates such as "${truncateText(sample, MAX_SAMPLE_CHARS)}", and its values do not prove one order of day, month and year. If you know the order, use ${buildParseSql("%d", "%m")} or ${buildParseSql("%m", "%d")}${timeHint}. The operator can set ${settingPath}.dateOrder to DMY, MDY or YMD.`,
  );
}

/** Throws if the query orders dates that are text, or compares them with a date in ISO 8601. */
export async function checkTextDates(context: ConversionContext): Promise<void> {
  for (const column of context.columns.values()) {
    const { type } = column;
    const uses = getColumnUses(context, column);
    if (type.kind === "text" && column.stats.hasClockTimes) await assertClockTimesSortAsText(column, uses, context);
    if (isAmbiguousDateColumn(column)) {
      if (uses.some(isChronologicalUse)) throw createAmbiguousDateError(column);
    } else if (type.kind === "text") await assertSortsChronologically(column, uses, context);
    else if (context.conversions.has(column.stats)) await assertSourceTextIsIntended(column, context);
    else if (type.kind === "date" || type.kind === "timestamp") assertNoMarkerComparison(column, uses);
  }
}

/** Throws if the query reads the dates of `column` as the API wrote them, but needs their order or their ISO format. */
async function assertSourceTextIsIntended(column: LoadedColumn, context: ConversionContext): Promise<void> {
  const { stats, type, physicalName, table, qualifiedName } = column;
  const uses = context.uses.filter(({ source }) => source.sourceTextOf === stats);
  if (!uses.some(isChronologicalUse)) return;
  // A format that starts with the year, such as `2026/01/15`, has the order and the positions of ISO 8601.
  const isComparedWithIso = uses.flatMap(getOtherLiterals).some((literal) => /^\d{4}-/.test(literal));
  const conditionSql = `NOT regexp_matches(${physicalName}${SOURCE_TEXT_SUFFIX}, '^\\d{4}\\D?\\d\\d\\D?\\d\\d|^$')`;
  const probeSql = `SELECT bool_or(${conditionSql}) FROM ${table.physicalName}`;
  if (!isComparedWithIso && !(await context.testRows(table, probeSql))) return;
  throw new WorkerQueryError(
    "ambiguousDate",
    `${qualifiedName} is ${type.sqlType}, but the query passes it to a text function, which reads the API's format and not ISO 8601. Use ${stats.name} without parsing it, and strftime(${stats.name}, '%Y-%m-%d') where text is needed.`,
  );
}

/** Whether `column` is text although its schema, its name or most of its values denote dates or periods. */
export function isUnparsedDateColumn({ stats, type }: LoadedColumn): boolean {
  const { name, declaredSchema, dates, valueCount } = stats;
  if (type.kind !== "text" || declaredSchema.isOverridden || valueCount === 0) return false;
  const isMostlyDates = dates.nonIsoCount * 2 >= valueCount && (!isLabelFieldName(name) || isDateLikeFieldName(name));
  return (
    isMostlyDates || /^(date|timestamp)$/.test(declaredSchema.kind) || isDayFieldName(name) || isPeriodFieldName(name)
  );
}

/** Throws if `uses` need the chronological order of the text `column`, and its values do not start with the year. */
async function assertSortsChronologically(
  column: LoadedColumn,
  uses: ColumnUse[],
  context: ConversionContext,
): Promise<void> {
  const { stats, physicalName, table, qualifiedName, settingPath } = column;
  const buildMatchSql = (pattern: string): string => `regexp_matches(${physicalName}, '${pattern}')`;
  let conditionSql: string;
  if (uses.some(isIsoRangeUse)) conditionSql = `${buildMatchSql("\\d")} AND NOT ${buildMatchSql("^\\d{4}(-\\d\\d|$)")}`;
  else if (isUnparsedDateColumn(column) && uses.some(({ kind }) => kind === "order" || kind === "range"))
    conditionSql = buildMatchSql(YEAR_LAST_SQL_PATTERN);
  else return;
  if (!(await context.testRows(table, `SELECT bool_or(${conditionSql}) FROM ${table.physicalName}`))) return;
  const mismatch = stats.getMismatch("time");
  throw new WorkerQueryError(
    "ambiguousDate",
    `${qualifiedName} is text${mismatch ? `, with ${mismatch}` : ""}, so its order is alphabetical and not chronological. Parse it with try_strptime(${stats.name}, <format>). The operator can set ${settingPath}.type to DATE or VARCHAR, or its dateOrder.`,
  );
}

/** Throws if `uses` order `column`, and all its values are times such as `9:30` and `10:15`, or have AM or PM. */
async function assertClockTimesSortAsText(
  { stats, physicalName, table, qualifiedName }: LoadedColumn,
  uses: ColumnUse[],
  context: ConversionContext,
): Promise<void> {
  const isCompared = uses.some(({ kind }) => kind === "range");
  if (stats.declaredSchema.isOverridden || !(isCompared || uses.some(({ kind }) => kind === "order"))) return;
  const probeSql = `SELECT bool_and(regexp_matches(text, '(?i)^\\d+(:\\d\\d)+( ?[ap]m)?$'))
    AND (${isCompared} OR count(DISTINCT strpos(text, ':')) > 1 OR bool_or(text ILIKE '%m'))
    FROM (SELECT ${physicalName} AS text FROM ${table.physicalName}) WHERE text <> ''`;
  if (await context.testRows(table, probeSql))
    throw new WorkerQueryError(
      "ambiguousNumericText",
      `${qualifiedName} has times as text, where "9:30" sorts after "10:15". Use TRY_CAST(${stats.name} AS INTERVAL), or try_strptime(${stats.name}, '%I:%M %p')::TIME for AM and PM. For text order, use ${stats.name} || ''.`,
    );
}

function assertNoMarkerComparison({ qualifiedName, stats }: LoadedColumn, uses: ColumnUse[]): void {
  const marker = uses
    .filter(({ consumer }) => /^COMPARE_(EQUAL|IN|(NOT_)?DISTINCT_FROM)$/.test(consumer?.type ?? ""))
    .flatMap(getOtherLiterals)
    .find(isEmptyDate);
  if (marker !== undefined)
    throw new WorkerQueryError(
      "emptyMarkerCompared",
      `${qualifiedName} never equals '${truncateText(marker, MAX_SAMPLE_CHARS)}', because that value means "no date" and is read as NULL. Use ${stats.name} IS NULL.`,
    );
}

function getOtherLiterals(use: ColumnUse): string[] {
  return getOtherSources(use).flatMap((source) => getStringLiteral(source) ?? []);
}

function isIsoRangeUse(use: ColumnUse): boolean {
  return use.kind === "range" && getOtherLiterals(use).some((literal) => ISO_DATE_PREFIX_PATTERN.test(literal));
}

/** Whether the result of `use` depends on which number of a date is the day. Grouping and parsing do not. */
function isChronologicalUse(use: ColumnUse): boolean {
  const { kind, consumer } = use;
  if (kind === "order" || kind === "range") return true;
  if (kind === "cast") return /^(DATE|TIME)/.test(consumer?.return_type?.id ?? "");
  const integerArguments = getOtherSources(use).map(({ value, children }) => (value ?? children?.[0]?.value)?.value);
  return (
    ISO_SLICE_PATTERN.test([getBoundFunctionName(consumer ?? {}), ...integerArguments].join(" ")) ||
    getOtherLiterals(use).some((literal) => ISO_YEAR_PREFIX_PATTERN.test(literal))
  );
}
