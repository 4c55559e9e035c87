import type { Caller } from "../../core/caller.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { openCallerBlobs } from "../../storage/blobs/caller-blobs.ts";
import type { SqlContext } from "../context.ts";
import { CATALOG_BLOB_KIND } from "./persistent-tables.ts";
import type { TableCatalogBlob } from "./table-format.ts";
import { TableRepository } from "./table-repository.ts";

export interface StoredTableSummary {
  table: string;
  arguments: JsonObject;
  /** Absent if the table has all fields. */
  fields?: string[];
  rows: number;
  /** The compressed size in the blob store, or the size in memory of a table that is only there. */
  sizeBytes: number;
  /** When the rows were last shown to be current. */
  fetchedAt: string;
}

/** Lists the tables that `caller` has in memory and in the blob store, and may still use. It sends no API request. */
export async function listStoredTables(sqlContext: SqlContext, caller: Caller): Promise<StoredTableSummary[]> {
  const { apiClient, blobStore, cache, tableCatalog } = sqlContext;
  const blobs = await openCallerBlobs(blobStore, apiClient.settings, caller);
  const storedNames = (await blobs.listJson<TableCatalogBlob>(CATALOG_BLOB_KIND)).map(({ tableName }) => tableName);
  const summaries: StoredTableSummary[] = [];
  for (const source of tableCatalog.getReadableSources(caller)) {
    if (!storedNames.includes(source.name) && cache.list(caller.identityKey, source).length === 0) continue;
    const repository = new TableRepository(sqlContext, source, caller);
    const entries = await (await repository.openPersistentTables()).list();
    for (const table of await repository.list()) {
      const entry = entries.find(({ state }) => state.version === table.state.version);
      const chunks = "chunks" in table ? table.chunks : [];
      summaries.push({
        table: source.name,
        arguments: table.args,
        fields: table.fields,
        rows: table.rowCount,
        sizeBytes: entry?.sizeBytes ?? chunks.reduce((sum, { bytes }) => sum + bytes.length, 0),
        fetchedAt: table.fetchedAt.toISOString(),
      });
    }
  }
  return summaries;
}
