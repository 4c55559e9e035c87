import { CallError } from "../../core/errors.ts";
import { assertToolAllowed } from "../../core/permissions.ts";
import { measureResultText } from "../../core/result-limit.ts";
import type { SqlSchemaSummary } from "../../core/sql-result.ts";
import { createToolNameMatcher } from "../../core/text/tool-patterns.ts";
import { type CallContext, createTextResult, type ToolResult } from "../../core/tool.ts";
import type { SqlContext } from "../context.ts";
import { createUnknownTableError } from "../query/name-errors.ts";
import { findNestedArrays, type SqlValueSchema } from "../tables/row-schema.ts";
import type { SqlTable, SqlTableSource } from "../tables/table-catalog.ts";
import { assertViewNotOmitted } from "../view-catalog.ts";
import type { SqlView } from "../views.ts";
import { listColumns } from "./columns.ts";
import { buildExampleQueries, findExampleSource } from "./examples.ts";
import { getRequiredArguments } from "./required-arguments.ts";
import { isRecoverableSampleError, sampleRowSchema } from "./sample.ts";
import { type DescribedTable, describeSourceTables } from "./summary.ts";
import { isListedSource } from "./table-index.ts";
import {
  formatSchemaSummary,
  generateOverviewVariants,
  generateSearchVariants,
  generateTableVariants,
  MAX_DETAILED_SOURCES,
} from "./variants.ts";
import { describeView, findUsableViews } from "./view-summary.ts";

/** Matches a name with up to three `*`. More would make the caller's pattern slow to match. */
const NAME_GLOB_PATTERN = /^[^*]*(\*[^*]*){1,3}$/;
const MAX_SAMPLED_OVERVIEW_SOURCES = 5;

/**
 * Describes the table or view `name` of one API, or returns an overview if `name` is absent. It appends `extraNotes`.
 * With `name`, it reads one page of each table involved. The overview reads only those of `hasOnlyUntypedFields`.
 */
export async function describeSchema(
  sqlContext: SqlContext,
  name: string | undefined,
  call: CallContext,
  extraNotes: string[],
): Promise<ToolResult> {
  const { limits } = sqlContext.apiClient.settings;
  const { resultChars } = limits;
  const allowedSources = sqlContext.tableCatalog.getReadableSources(call.caller);
  const views = findUsableViews(sqlContext, allowedSources);
  const variants = name
    ? await buildDetailVariants(name, sqlContext, allowedSources, views, call)
    : await buildOverviewVariants(sqlContext, allowedSources.filter(isListedSource), views, call);
  let text = "";
  for (const variant of variants) {
    text = formatSchemaSummary({ ...variant, notes: [...variant.notes, ...extraNotes] });
    if (measureResultText(text, limits) <= resultChars) break;
  }
  if (measureResultText(text, limits) > resultChars)
    throw new CallError(
      "resultTooLarge",
      `The schema exceeds the ${resultChars} ${limits.resultUnit} of limits.resultChars. Request a single table with "table", or raise the limit.`,
    );
  return createTextResult(text);
}

async function buildOverviewVariants(
  sqlContext: SqlContext,
  allowedSources: SqlTableSource[],
  views: SqlView[],
  call: CallContext,
): Promise<Iterable<SqlSchemaSummary>> {
  const untypedSources =
    allowedSources.length > MAX_DETAILED_SOURCES ? [] : allowedSources.filter(hasOnlyUntypedFields);
  const rowSchemaBySource = new Map<SqlTableSource, SqlValueSchema>();
  for (const source of untypedSources.slice(0, MAX_SAMPLED_OVERVIEW_SOURCES)) {
    const { rowSchema } = await resolveRowSchema(sqlContext, { name: source.name, source }, allowedSources, call);
    rowSchemaBySource.set(source, rowSchema);
  }
  const getRowSchema = (source: SqlTableSource): SqlValueSchema => rowSchemaBySource.get(source) ?? source.rowSchema;
  const describeSource = (source: SqlTableSource): DescribedTable[] =>
    describeSourceTables(source, allowedSources, getRowSchema(source)).filter((table) =>
      isResolvedByName(table, sqlContext),
    );
  const exampleSource = findExampleSource(
    allowedSources.filter(({ isReport }) => !isReport),
    getRowSchema,
  );
  const examples = buildExampleQueries(exampleSource ? describeSource(exampleSource) : [], views);
  return generateOverviewVariants(
    allowedSources,
    describeSource,
    views,
    examples,
    sqlContext.apiClient.settings.instructions,
  );
}

/**
 * Returns whether the spec declares child tables for `source`, but no type for any column. Such a spec was not generated
 * from the server's code, so its child tables are listed only if rows confirm them.
 */
function hasOnlyUntypedFields({ rowSchema }: SqlTableSource): boolean {
  const columns = listColumns(rowSchema);
  return (
    findNestedArrays(rowSchema).length > 0 &&
    columns.length > 0 &&
    columns.every(({ schema }) => (schema.items ?? schema).kind === "unknown")
  );
}

/** A sub-collection and a child table can have the same name. Returns whether a query reads `table` by that name. */
function isResolvedByName({ summary, source }: DescribedTable, { tableCatalog }: SqlContext): boolean {
  return tableCatalog.findTable(summary.name)?.source === source;
}

async function buildDetailVariants(
  name: string,
  sqlContext: SqlContext,
  allowedSources: SqlTableSource[],
  views: SqlView[],
  call: CallContext,
): Promise<Iterable<SqlSchemaSummary>> {
  const { tableCatalog } = sqlContext;
  if (NAME_GLOB_PATTERN.test(name)) {
    const isMatch = createToolNameMatcher([name.toLowerCase()]);
    const sources = allowedSources.filter((source) => isMatch(source.name.toLowerCase()));
    if (sources.length === 0) throw createUnknownTableError(name, [{ sqlContext, caller: call.caller }]);
    return generateSearchVariants(sources, allowedSources);
  }
  const namedSource = tableCatalog.findSource(name);
  // `name` may be a macro's signature, as the overview shows it.
  const [viewName] = name.toLowerCase().split("(");
  const view = views.find((candidate) => candidate.name === viewName);
  if (view && !namedSource) return [await describeView(sqlContext, view, call)];
  if (!namedSource) assertViewNotOmitted(viewName as string, sqlContext);

  const table = tableCatalog.findTable(namedSource?.name ?? name);
  if (!table) throw createUnknownTableError(name, [{ sqlContext, caller: call.caller }]);
  const { source } = table;
  assertToolAllowed(call.caller, source.endpoint.name);
  const { rowSchema, notes } = await resolveRowSchema(sqlContext, table, allowedSources, call);
  const describedTables = describeSourceTables(source, allowedSources, rowSchema);
  const describedTable = describedTables.find(({ summary }) => summary.name.toLowerCase() === table.name.toLowerCase());
  if (!describedTable) {
    const error = createUnknownTableError(name, [{ sqlContext, caller: call.caller }]);
    throw error.withMessage([error.message, ...notes].join(" "));
  }
  const descendants = findDescendants(describedTable, describedTables).filter((child) =>
    isResolvedByName(child, sqlContext),
  );
  return generateTableVariants(describedTable, descendants, notes);
}

/** Returns the schema that a sample of `table` has, or the declared one if it cannot be sampled, and notes on that. */
async function resolveRowSchema(
  sqlContext: SqlContext,
  table: SqlTable,
  allowedSources: SqlTableSource[],
  call: CallContext,
): Promise<{ rowSchema: SqlValueSchema; notes: string[] }> {
  const declaredSchema = table.source.rowSchema;
  if (getRequiredArguments(table.source, allowedSources).length > 0) return { rowSchema: declaredSchema, notes: [] };
  try {
    const { rowSchema, absentTableNames } = await sampleRowSchema(sqlContext, table, call);
    const absenceNote = `The spec also declares ${absentTableNames.join(", ")}, but no row of the first page has such an array.`;
    return { rowSchema, notes: absentTableNames.length > 0 ? [absenceNote] : [] };
  } catch (error) {
    if (!isRecoverableSampleError(error) || !declaredSchema.fields?.size) throw error;
    return { rowSchema: declaredSchema, notes: [`The columns are from the spec, and not from rows. ${error.message}`] };
  }
}

function findDescendants(parent: DescribedTable, tables: DescribedTable[]): DescribedTable[] {
  const parentName = parent.summary.name;
  return tables
    .filter(({ summary, parentJoin }) => parentJoin?.targetTable === parentName && summary.name !== parentName)
    .flatMap((child) => [child, ...findDescendants(child, tables)]);
}
