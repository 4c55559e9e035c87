import { getColumnCurrencies } from "../column-overrides.ts";
import { applyTypeOverride, findKeyField, type SqlValueSchema, UNKNOWN_VALUE_SCHEMA } from "../tables/row-schema.ts";
import type { SqlTable, SqlTableSource } from "../tables/table-catalog.ts";
import type { RowChunk, SqlTablePlan } from "../worker-protocol.ts";
import type { PartialTableSnapshot, TableSnapshot } from "./snapshot.ts";
import { isDeclaredEmbedded } from "./unpopulated-lists.ts";

/** Builds the description from which a worker creates a table out of a snapshot's chunks. */
export function buildTablePlan(
  { name, source, nestedPath }: SqlTable,
  { id, rowCount, revision, subset, chunks, args }: PartialTableSnapshot & Partial<Pick<TableSnapshot, "args">>,
  selectsAllColumns: boolean,
): SqlTablePlan {
  const parentKeySchema = source.parent && getKeyFieldSchema(source.parent.source);
  const columns = chunks[0]?.columns;
  // An argument such as `summaryOnly` removes the lists from the rows.
  const isSummary = Object.entries(args ?? {}).some(
    ([key, value]) => /summary/i.test(key) && String(value) !== "false",
  );
  return {
    name,
    snapshotId: id,
    rowCount,
    revision,
    isSubset: subset && true,
    rowSchema: columns ? buildColumnsSchema(columns, source) : source.rowSchema,
    keyCandidates: source.keyCandidates,
    nestedPath,
    isAbsentListEmpty: nestedPath !== undefined && !isSummary && isDeclaredEmbedded(source, nestedPath),
    parentKeySchema,
    columnCurrencies: {
      ...getColumnCurrencies(Object.fromEntries((columns ?? []).map((column) => [column.name, column]))),
      ...getColumnCurrencies(source.columnOverrides),
    },
    selectsAllColumns,
  };
}

/** Returns the row schema of a response that names its own `columns`, with the configured types of `source` applied. */
function buildColumnsSchema(columns: NonNullable<RowChunk["columns"]>, source: SqlTableSource): SqlValueSchema {
  const fields = new Map(columns.map(({ name, schema }) => [name, { ...schema }]));
  const rowSchema: SqlValueSchema = { kind: "object", fields };
  for (const [path, settings] of Object.entries(source.columnOverrides)) applyTypeOverride(rowSchema, path, settings);
  return rowSchema;
}

export function getKeyFieldSchema({
  rowSchema,
  keyCandidates,
}: Pick<SqlTableSource, "rowSchema" | "keyCandidates">): SqlValueSchema {
  return rowSchema.fields?.get(findKeyField(rowSchema.fields.keys(), keyCandidates) ?? "") ?? UNKNOWN_VALUE_SCHEMA;
}
