/** Generates the candidate results of `sql.schema` in decreasing detail. The first one that fits is returned. */
import type { SqlSchemaSummary, SqlTableSummary } from "../../core/sql-result.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { SqlView } from "../views.ts";
import { UNKNOWN_SQL_TYPE } from "./columns.ts";
import { buildExampleQueries } from "./examples.ts";
import type { DescribedTable } from "./summary.ts";
import { generateTableIndexes } from "./table-index.ts";
import { summarizeView } from "./view-summary.ts";

/** A less detailed variant is preferred to one that is longer than this. */
const PREFERRED_MAX_RESULT_CHARS = 14_000;
/** The limit for an overview without columns. It leaves 500 of 12,000 characters for the notes on profiles. */
const MAX_INDEX_CHARS = 11_500;
const OPTIONAL_FIELD_NAMES = new Set(["description", "columns", "enums", "joins", "filters", "required", "about"]);
/** An overview of more sources than this has no columns. */
export const MAX_DETAILED_SOURCES = 60;
const MAX_LISTED_CHILD_TABLES = 30;
/** A shortened variant omits a longer enum, because a part of it would look like all of it. */
const MAX_SHORT_ENUM_VALUES = 20;
const OVERVIEW_NOTES = [
  "Amounts are in the API's unit: see the column's description. Never sum different currencies.",
  "/ and avg() on decimals and integers are exact to 12 places, and round() rounds half away from zero.",
  "A column of IRIs, such as client, has its ids in client_id.",
  "Pass a table's filters in `arguments`. A table's `defaults` names the filters that the API applies unless they are set.",
];
const TABLE_DETAIL_HINT = "sql.schema {table} returns a table's columns and their meaning.";
const REPORT_NOTE =
  "A report's table omits its total rows, which are in <table>_totals. Its other fields are in <table>_summary. A get tool is a table too: <namespace>_get.";
const MORE_TABLES_NOTE =
  'moreTables counts the tables that are not listed. To list them, pass its key, or a pattern such as "*word*", as `table`.';
const UNKNOWN_TYPE_NOTE = `The rows decide a type that is "${UNKNOWN_SQL_TYPE}", and may add columns and child tables.`;

/**
 * Yields an overview of `sources` with their columns if that is short enough, and then the ever shorter indexes that fit
 * in `MAX_INDEX_CHARS`. The `instructions` and the `views` come first in each.
 */
export function* generateOverviewVariants(
  sources: SqlTableSource[],
  describeSource: (source: SqlTableSource) => DescribedTable[],
  views: SqlView[],
  examples: string[],
  instructions: string | undefined,
): Generator<SqlSchemaSummary> {
  const notes = [
    ...OVERVIEW_NOTES,
    TABLE_DETAIL_HINT,
    ...(sources.some(({ isReport }) => isReport) ? [REPORT_NOTE] : []),
  ];
  let viewSummaries = views.map(summarizeView);
  const describedFirst = sources.toSorted((left, right) => Number(!left.description) - Number(!right.description));
  const tables = summarizeTablesWithinLimit(describedFirst, describeSource);
  if (tables) {
    const hasUnknownType = tables.some(({ columns = {} }) => Object.values(columns).includes(UNKNOWN_SQL_TYPE));
    const variant = {
      views: viewSummaries,
      tables,
      examples,
      notes: hasUnknownType ? [...notes, UNKNOWN_TYPE_NOTE] : notes,
    };
    if (formatSchemaSummary(variant).length <= PREFERRED_MAX_RESULT_CHARS) yield { instructions, ...variant };
  }
  // The views may use half of the characters that remain after `instructions`.
  const maxViewChars = (MAX_INDEX_CHARS - (instructions?.length ?? 0)) / 2;
  const areViewsTooLong = (): boolean => JSON.stringify(viewSummaries).length > maxViewChars;
  if (areViewsTooLong()) viewSummaries = viewSummaries.map(({ name, description }) => ({ name, description }));
  if (areViewsTooLong()) viewSummaries = viewSummaries.map(({ name }) => ({ name }));
  for (const index of generateTableIndexes(sources, sources)) {
    const variant = {
      instructions,
      views: viewSummaries,
      ...index,
      examples,
      notes: index.moreTables ? [...notes, MORE_TABLES_NOTE] : notes,
    };
    if (index.tables.length === 0 || formatSchemaSummary(variant).length <= MAX_INDEX_CHARS) yield variant;
  }
}

/** Yields ever shorter indexes of `sources`, which match a name pattern. */
export function* generateSearchVariants(
  sources: SqlTableSource[],
  allowedSources: SqlTableSource[],
): Generator<SqlSchemaSummary> {
  for (const index of generateTableIndexes(sources, allowedSources))
    yield { ...index, views: [], examples: [], notes: [index.moreTables ? MORE_TABLES_NOTE : TABLE_DETAIL_HINT] };
}

/** Returns the JSON of `summary` without its empty optional fields. */
export function formatSchemaSummary(summary: SqlSchemaSummary): string {
  return JSON.stringify(summary, (key, value) => (isEmptyOptionalField(key, value) ? undefined : value));
}

function isEmptyOptionalField(key: string, value: unknown): boolean {
  if (!OPTIONAL_FIELD_NAMES.has(key)) return false;
  return value === "" || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

/** Yields `table` with its `descendants` in full, then with only its children's names and ever fewer nested columns. */
export function* generateTableVariants(
  table: DescribedTable,
  descendants: DescribedTable[],
  commonNotes: string[],
): Generator<SqlSchemaSummary> {
  const examples = buildExampleQueries([table, ...descendants], []);
  const summaries = [table, ...descendants].map(({ summary }) => summary);
  const fullVariant = { tables: summaries, views: [], examples, notes: commonNotes };
  if (hasPreferredLength(fullVariant)) yield fullVariant;

  const summary = omitLongEnums(table.summary);
  // The first join of a child table is the one to its parent.
  const childTables = descendants
    .filter(({ parentJoin }) => parentJoin?.targetTable === summary.name)
    .map(({ summary: { name, joins } }) => ({ name, joins: joins?.slice(0, 1) }))
    .sort((left, right) => left.name.length - right.name.length)
    .slice(0, MAX_LISTED_CHILD_TABLES);

  function buildVariant(maxDepth: number, about: SqlTableSummary["about"], notes: string[]): SqlSchemaSummary {
    const [columns, enums] = [filterByDepth(summary.columns, maxDepth), filterByDepth(summary.enums, 1)];
    const tables = [{ ...summary, columns, enums, about }, ...childTables];
    return { tables, views: [], examples, notes: [...commonNotes, ...notes] };
  }

  for (const maxDepth of [4, 2]) {
    const depthNote = `Columns nested more than ${maxDepth} deep can be used, but are not shown.`;
    const variant = buildVariant(maxDepth, filterByDepth(summary.about, 1), [TABLE_DETAIL_HINT, depthNote]);
    if (maxDepth === 2 || hasPreferredLength(variant)) yield variant;
  }
  yield buildVariant(1, undefined, ["Nested columns are not shown."]);
}

/** Returns the tables of `sources` with their columns. It stops, and returns `undefined`, once they cannot fit. */
function summarizeTablesWithinLimit(
  sources: SqlTableSource[],
  describeSource: (source: SqlTableSource) => DescribedTable[],
): SqlTableSummary[] | undefined {
  if (sources.length > MAX_DETAILED_SOURCES) return undefined;
  const tables: SqlTableSummary[] = [];
  for (const source of sources) {
    tables.push(...describeSource(source).map(({ summary }) => ({ ...omitLongEnums(summary), about: undefined })));
    if (JSON.stringify(tables.map(({ columns }) => columns)).length > PREFERRED_MAX_RESULT_CHARS) return undefined;
  }
  return tables;
}

function omitLongEnums(summary: SqlTableSummary): SqlTableSummary {
  const shortEnums = Object.entries(summary.enums ?? {}).filter(([, values]) => values.length <= MAX_SHORT_ENUM_VALUES);
  return { ...summary, enums: Object.fromEntries(shortEnums) };
}

function hasPreferredLength(variant: SqlSchemaSummary): boolean {
  return JSON.stringify(variant).length <= PREFERRED_MAX_RESULT_CHARS;
}

/** Keeps the entries whose dotted path has at most `maxDepth` segments. */
function filterByDepth<Value>(
  valuesByPath: Record<string, Value> | undefined,
  maxDepth: number,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(valuesByPath ?? {}).filter(([path]) => path.split(".").length <= maxDepth));
}
