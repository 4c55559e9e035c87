/** Prepares a query's stored tables while its SQL worker starts, which both take hundreds of milliseconds. */
import type { Caller } from "../../core/caller.ts";
import type { SqlContext } from "../context.ts";
import { getMaxAgeMs, isRecent } from "../load/row-age.ts";
import { RowIndex } from "../refresh/row-index.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { isWorthRevalidating } from "./stored-table.ts";
import { type FoundTable, TableRepository } from "./table-repository.ts";
import { findUsableSyncPlan } from "./update-table.ts";

/**
 * Reads `record`, a table of `source`, into the memory cache and scans its rows, if a refresh is due. It sends no
 * request and does not make the table current. It never rejects, because the refresh does whatever is left.
 */
export async function warmUpStoredTable(
  sqlContext: SqlContext,
  source: SqlTableSource,
  record: FoundTable,
  caller: Caller,
): Promise<void> {
  const { apiClient, cache } = sqlContext;
  const isCurrent = isRecent(record.state.checkedAt, getMaxAgeMs(apiClient.settings.sql));
  if (isCurrent || source.parent || !isWorthRevalidating(record)) return;
  const repository = new TableRepository(sqlContext, source, caller);
  try {
    const syncPlan = await findUsableSyncPlan(repository);
    const table = syncPlan && (await repository.restore(record));
    // The query may have cached a newer table meanwhile.
    if (!table || cache.get(caller.identityKey, source, table.args)) return;
    repository.cache(table);
    await RowIndex.build(table, source, syncPlan.field);
  } catch {}
}
