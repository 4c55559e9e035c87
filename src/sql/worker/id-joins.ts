import { quoteSqlIdentifier } from "../../core/text/sql-quote.ts";
import { truncateText } from "../../core/text/words.ts";
import type { SqlIdJoin, SqlQueryJob } from "../worker-protocol.ts";
import { WorkerQueryError } from "./errors.ts";
import type { MaterializedTable, MaterializedTablesByPlan } from "./materialize-table.ts";
import { findIdColumn, findIriColumns } from "./visible-columns.ts";

/**
 * Returns `sql` with each IRI column in `idJoins` replaced by its `<name>_id` column, because an IRI never equals an id.
 * For example, `i.client = c.id` becomes `i.client_id = c.id`.
 */
export function rewriteIdJoins({ sql, idJoins }: SqlQueryJob, tables: MaterializedTablesByPlan): string {
  const tablesByName = new Map([...tables].map(([{ name }, table]) => [name, table]));
  // An unqualified column has one entry per candidate table, and must be replaced only once.
  const joinsByOffset = new Map(
    idJoins.filter((join) => shouldRewriteIdJoin(join, tablesByName)).map((join) => [join.byteOffset, join]),
  );
  for (const join of idJoins) {
    const rewrittenJoin = joinsByOffset.get(join.byteOffset);
    if (rewrittenJoin && hasPlainValues(join, tablesByName))
      throw new WorkerQueryError(
        "ambiguousIriJoin",
        `${rewrittenJoin.table}.${join.column} has IRIs, and ${join.table}.${join.column} has other values. Join each profile's tables separately, and unite the results.`,
      );
  }
  // Replacing from the end keeps the remaining offsets valid.
  const sortedJoins = [...joinsByOffset.values()].sort((left, right) => right.byteOffset - left.byteOffset);
  let sqlBytes = Buffer.from(sql);
  for (const { column, alias, byteOffset, byteLength } of sortedJoins) {
    const qualifier = alias === undefined ? "" : `${quoteSqlIdentifier(alias)}.`;
    sqlBytes = Buffer.concat([
      sqlBytes.subarray(0, byteOffset),
      Buffer.from(qualifier + quoteSqlIdentifier(`${column}_id`)),
      sqlBytes.subarray(byteOffset + byteLength),
    ]);
  }
  return sqlBytes.toString();
}

/** Whether the column of `join` has values, but no `<name>_id` column. */
function hasPlainValues(
  { table: tableName, column }: SqlIdJoin,
  tablesByName: Map<string, MaterializedTable>,
): boolean {
  const table = tablesByName.get(tableName);
  const stats = [...(table?.rootStats.children.values() ?? [])].find(({ name }) => name.toLowerCase() === column);
  return table !== undefined && stats !== undefined && stats.valueCount > 0 && !findIriColumns(table).includes(stats);
}

/** Whether `join` compares IRIs with ids that are not IRIs. Throws if those IRIs refer to several collections. */
function shouldRewriteIdJoin(join: SqlIdJoin, tablesByName: Map<string, MaterializedTable>): boolean {
  const table = tablesByName.get(join.table);
  const iriColumn = table && findIriColumns(table).find(({ name }) => name.toLowerCase() === join.column);
  const targetNames = join.targetTables.length > 0 ? join.targetTables : [...tablesByName.keys()];
  const targetHasIriIds = targetNames.some((name) => findIdColumn(tablesByName.get(name))?.iriCount);
  if (!iriColumn || targetHasIriIds) return false;
  if (iriColumn.iriCollections.size < 2) return true;
  const collections = truncateText([...iriColumn.iriCollections].join(" and "), 200);
  throw new WorkerQueryError(
    "ambiguousIriJoin",
    `${join.table}.${iriColumn.name} refers to both ${collections}, whose ids can collide. Join it on the other table's "@id".`,
  );
}
