/** Determines which fields of a materialized table a query can use as columns, and under which names. */
import { isUrlFieldName } from "../tables/column-name-hints.ts";
import { isObjectArraySchema } from "../tables/row-schema.ts";
import type { ColumnStats } from "./column-stats.ts";
import type { MaterializedTable } from "./materialize-table.ts";

/**
 * Returns the fields of `parent` that are not child tables, each with its SQL name.
 * SQL names are case-insensitive, so a name that collides with a previous one gets the suffix `_2`, `_3` and so on.
 */
export function getVisibleColumns(parent: ColumnStats): [sqlName: string, column: ColumnStats][] {
  const usedNames = new Set<string>();
  return [...parent.children.values()]
    .filter((column) => !isChildTable(column))
    .map((column) => {
      const baseName = column.name.replaceAll("\0", "") || "_";
      let sqlName = baseName;
      for (let suffix = 2; usedNames.has(sqlName.toLowerCase()); suffix++) sqlName = `${baseName}_${suffix}`;
      usedNames.add(sqlName.toLowerCase());
      return [sqlName, column];
    });
}

/** Whether `column` is an array of objects, which is exposed as a child table instead of a column. */
export function isChildTable(column: ColumnStats): boolean {
  return (
    column.hasObjectItems ||
    (isObjectArraySchema(column.declaredSchema) && !column.hasCategory("scalar") && !column.hasCategory("object"))
  );
}

/**
 * Returns the top-level IRI columns that get a derived `<name>_id` column, for joins with another table's `id`.
 * A column is omitted if the API already has a field named `<name>_id`.
 */
export function findIriColumns({ rootStats }: MaterializedTable): ColumnStats[] {
  const fieldNames = new Set([...rootStats.children.keys()].map((name) => name.toLowerCase()));
  return getVisibleColumns(rootStats).flatMap(([name, column]) => {
    const { declaredSchema, valueCount, iriCount } = column;
    const hasOnlyIris = valueCount === 0 ? declaredSchema.isIri : iriCount === valueCount;
    // Metadata fields (`@type`, `_self`) and URL fields can look like IRIs without referring to another record.
    const isReference = declaredSchema.isIri || !(/^[@_]/.test(name) || isUrlFieldName(name));
    return hasOnlyIris && isReference && name !== "@id" && !fieldNames.has(`${name.toLowerCase()}_id`) ? column : [];
  });
}

export function findIdColumn(table: MaterializedTable | undefined): ColumnStats | undefined {
  return [...(table?.rootStats.children.values() ?? [])].find(({ name }) => name.toLowerCase() === "id");
}
