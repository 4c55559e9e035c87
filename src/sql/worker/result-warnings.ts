import { truncateText } from "../../core/text/words.ts";
import type { SqlLogicalType } from "../tables/row-schema.ts";
import type { SqlQueryJob } from "../worker-protocol.ts";
import type { MaterializedTable, MaterializedTablesByPlan } from "./materialize-table.ts";
import { buildMissingColumnWarnings } from "./profiles/peer-types.ts";
import {
  buildIriHints,
  findReferencedColumns,
  MAX_DIAGNOSTIC_CHARS,
  type ReferencedColumn,
} from "./referenced-columns.ts";
import { hasAmbiguousDates } from "./type-inference.ts";
import { findIdColumn } from "./visible-columns.ts";

/** Declared types whose values sort differently when they are read as text. */
const NUMERIC_OR_TEMPORAL_TYPES: SqlLogicalType[] = ["decimal", "date", "timestamp", "unix"];

/**
 * Returns warnings about top-level columns that can make the result of `job` misleading: columns that the API never
 * sent, numbers or dates that were read as text, timestamps that were read as dates, and IRIs that match no id.
 */
export function buildResultWarnings(job: SqlQueryJob, tables: MaterializedTablesByPlan): string[] {
  const columns = findReferencedColumns(job, tables).filter(({ columnStats }) => columnStats.path.length === 1);
  const allNullColumns = columns.filter(({ columnStats }) => columnStats.valueCount + columnStats.falseCount === 0);
  const textFallbackColumns = columns.filter(
    ({ columnStats, kind }) =>
      kind === "text" &&
      columnStats.maskedCount === 0 &&
      !hasAmbiguousDates(columnStats) &&
      NUMERIC_OR_TEMPORAL_TYPES.includes(columnStats.declaredSchema.kind),
  );
  const dateOnlyColumns = columns.filter(
    ({ columnStats, table }) => table.timeZone !== "UTC" && table.inferredTypes.get(columnStats)?.isAssumedDateOnly,
  );
  const iriHints = canCompareIriWithTextId(job, tables)
    ? columns.filter((column) => !isIdJoinColumn(job, column)).flatMap(buildIriHints)
    : [];
  return [
    ...formatWarning("The API sent no value in any row for", allNullColumns),
    ...formatWarning(
      "Read as text, because no value is the number or date that the spec declares",
      textFallbackColumns,
    ),
    ...formatWarning(
      `Read as dates and not converted to ${dateOnlyColumns[0]?.table.timeZone}, because every loaded value is at midnight`,
      dateOnlyColumns,
    ),
    ...iriHints,
    ...buildMissingColumnWarnings(job, tables),
  ];
}

/** Returns one warning that lists `columns` after `prefix`, or no warning if `columns` is empty. */
function formatWarning(prefix: string, columns: ReferencedColumn[]): string[] {
  if (columns.length === 0) return [];
  const columnNames = columns.map(({ qualifiedName }) => qualifiedName).join(", ");
  return [truncateText(`${prefix}: ${columnNames}.`, MAX_DIAGNOSTIC_CHARS)];
}

/** Comparing an IRI with a numeric id raises an error, but comparing it with a text id silently matches no row. */
function canCompareIriWithTextId({ referencedNames }: SqlQueryJob, tables: MaterializedTablesByPlan): boolean {
  const { names } = referencedNames;
  return tables.size > 1 && names.has("id") && !names.has("@id") && [...tables.values()].some(hasTextIdColumn);
}

function hasTextIdColumn(table: MaterializedTable): boolean {
  const idColumn = findIdColumn(table);
  return idColumn?.iriCount === 0 && table.inferredTypes.get(idColumn)?.kind === "text";
}

function isIdJoinColumn({ idJoins }: SqlQueryJob, { qualifiedName }: ReferencedColumn): boolean {
  return idJoins.some(({ table, column }) => `${table}.${column}`.toLowerCase() === qualifiedName.toLowerCase());
}
