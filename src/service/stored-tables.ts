/** Lists a caller's stored tables for the console. It is loaded on first use. */
import type { Caller } from "../core/caller.ts";
import { listStoredTables, type StoredTableSummary } from "../sql/cache/list-tables.ts";
import type { Service } from "./service.ts";

/**
 * Lists the tables that `caller` has stored in each open profile that it may use. A token that the API has not
 * accepted recently may be revoked, so it gets an empty list.
 */
export async function listCallerTables(
  { profiles }: Service,
  caller: Caller,
): Promise<(StoredTableSummary & { profile?: string })[]> {
  if (!caller.isTokenVerified) return [];
  const tableLists = profiles.all.map(async (profile) => {
    if (!profile.api || !profile.isAccessibleTo(caller)) return [];
    const sqlContext = await profile.api.loadSqlContext();
    if (profile.isDefault) return listStoredTables(sqlContext, caller);
    const tables = await listStoredTables(sqlContext, profile.scopeCaller(caller));
    return tables.map((table) => ({ ...table, profile: profile.name }));
  });
  return (await Promise.all(tableLists)).flat();
}
