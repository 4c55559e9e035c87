import type { SqlValueSchema } from "../tables/row-schema.ts";
import type { ColumnStats } from "./column-stats.ts";
import type { MaterializedTable } from "./materialize-table.ts";
import { findIriColumns, getVisibleColumns, isChildTable } from "./visible-columns.ts";

/** Returns the declared schema of `column`, updated with the fields and types that were observed in `table`. */
export function buildObservedSchema(column: ColumnStats, table: MaterializedTable): SqlValueSchema {
  const { declaredSchema } = column;
  if (isChildTable(column))
    return { ...declaredSchema, kind: "array", items: { ...declaredSchema.items, kind: "object" } };
  const inferredType = table.inferredTypes.get(column);
  const kind = inferredType?.kind ?? "object";
  const childTables = [...column.children.values()].filter(isChildTable);
  const members = [...getVisibleColumns(column), ...childTables.map((child) => [child.name, child] as const)];
  const fields = new Map(members.map(([sqlName, member]) => [sqlName, buildObservedSchema(member, table)]));
  const hasValues = column.valueCount > column.emptyStringCount || kind === "boolean";
  return {
    ...declaredSchema,
    kind: hasValues || !inferredType ? kind : declaredSchema.kind,
    observedSqlType: hasValues ? inferredType?.sqlType : undefined,
    // An array that was declared with object items is a column if its rows hold other values.
    items: declaredSchema.items?.kind === "object" ? undefined : declaredSchema.items,
    isIri: findIriColumns(table).includes(column) || (!hasValues && declaredSchema.isIri),
    example: column.sampleIri ?? declaredSchema.example,
    fields: fields.size > 0 && kind === "object" ? fields : undefined,
  };
}
