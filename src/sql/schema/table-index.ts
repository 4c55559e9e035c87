/** Lists tables without their columns, for an API whose full overview would be too long. */

import type { SqlSchemaSummary, SqlTableSummary } from "../../core/sql-result.ts";
import { splitWords } from "../../core/text/words.ts";
import { isSingletonNoun } from "../../namespaces/path-segments.ts";
import { shortenDescription } from "../../namespaces/short-description.ts";
import { declaresCsv, hasReportPath } from "../tables/report-layout.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { getRequiredArguments } from "./required-arguments.ts";

type TableIndex = Pick<SqlSchemaSummary, "tables" | "moreTables">;

/** With more namespaces than this, the unlisted tables are grouped by their first letter. */
const MAX_TABLE_GROUPS = 80;
/** Each shorter index lists this fraction of the tables of the previous one. */
const SHRINK_RATIO = 0.85;

/**
 * Returns whether the overview lists `source`. It omits single records, and a singleton without a response schema, such
 * as `/version`, which is a source in case it has rows.
 */
export function isListedSource({ endpoint, description }: SqlTableSource): boolean {
  const { name, kind, pagination, operation } = endpoint;
  if (description || declaresCsv(endpoint)) return true;
  if (kind !== "list")
    return (
      hasReportPath(endpoint) || (!operation.path.includes("{") && !isSingletonNoun(splitWords(endpoint.namespace)))
    );
  if (!name.endsWith(".get") || pagination.isPaginated || hasReportPath(endpoint)) return true;
  return (pagination.declaredRowsPath ?? pagination.rowsPathOverride) !== undefined;
}

/** Returns `sources` with the described ones first, and those that need a parent or an argument last. */
function rankSources(sources: SqlTableSource[], allowedSources: SqlTableSource[]): SqlTableSource[] {
  const getRank = (source: SqlTableSource): number => {
    if (source.description) return 0;
    return getRequiredArguments(source, allowedSources).length > 0 ? 3 : source.parent ? 2 : 1;
  };
  const ranks = new Map(sources.map((source) => [source, getRank(source)]));
  return sources.toSorted((left, right) => (ranks.get(left) ?? 0) - (ranks.get(right) ?? 0));
}

/**
 * Yields ever shorter indexes of `sources`. The spec's descriptions are dropped first, then the tables from the end of
 * `rankSources`, which `moreTables` counts instead. A description from the settings stays as long as its table does.
 */
export function* generateTableIndexes(
  sources: SqlTableSource[],
  allowedSources: SqlTableSource[],
): Generator<TableIndex> {
  const rankedSources = rankSources(sources, allowedSources);
  const summarizeTables = (maxDescriptionChars: number): SqlTableSummary[] =>
    rankedSources.map((source) => ({
      name: source.name,
      description:
        source.description ??
        (maxDescriptionChars > 0 ? shortenDescription(source.endpoint.description, maxDescriptionChars) : undefined),
      required: getRequiredArguments(source, allowedSources),
    }));
  for (const maxDescriptionChars of [200, 60]) yield { tables: summarizeTables(maxDescriptionChars) };
  const tables = summarizeTables(0);
  yield { tables };
  const shortTables = tables.map((table) => (table.description ? table : { name: table.name }));
  yield { tables: shortTables };
  for (let count = tables.length; count > 0; ) {
    count = Math.floor(count * SHRINK_RATIO);
    yield { tables: shortTables.slice(0, count), moreTables: countByPattern(tables.slice(count)) };
  }
}

/** Returns the number of `tables` for each name pattern, such as `repos*`. */
function countByPattern(tables: SqlTableSummary[]): Record<string, number> {
  const namespaces = tables.map(({ name }) => name.replace(/_.*/, ""));
  const prefixes =
    new Set(namespaces).size > MAX_TABLE_GROUPS ? namespaces.map((name) => name.charAt(0).toLowerCase()) : namespaces;
  const counts: Record<string, number> = {};
  for (const prefix of prefixes) counts[`${prefix}*`] = (counts[`${prefix}*`] ?? 0) + 1;
  return counts;
}
