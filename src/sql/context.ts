import type { ApiClient } from "../proxy/api-client.ts";
import type { BlobStore } from "../storage/blobs/blob-store.ts";
import { FILES_SCHEMA } from "./files/file-names.ts";
import { FileTableProvider } from "./files/file-tables.ts";
import type { LoadedSqlResources } from "./resources.ts";
import { SqlTableCatalog } from "./tables/table-catalog.ts";
import type { SqlTableProvider } from "./tables/table-provider.ts";
import { resolveViewCatalog, type SqlViewCatalog } from "./view-catalog.ts";
import type { SqlViewDefinitions } from "./views.ts";

/** The dependencies of one API's SQL tools. */
export interface SqlContext extends LoadedSqlResources, SqlViewCatalog {
  apiClient: ApiClient;
  /** Holds tables and load checkpoints. Use it through `openCallerBlobs`. */
  blobStore: BlobStore;
  tableCatalog: SqlTableCatalog;
  fileTables: FileTableProvider;
  /** The tables that belong to no API, by schema name. */
  tableProviders: ReadonlyMap<string, SqlTableProvider>;
  /** Caches the syntax tree and the flattened text of each view that a query has used. */
  parseResultCache: Map<string, string>;
}

export function createSqlContext(
  apiClient: ApiClient,
  viewDefinitions: SqlViewDefinitions,
  resources: LoadedSqlResources & Pick<SqlContext, "blobStore">,
): SqlContext {
  const { settings } = apiClient;
  const fileTables = new FileTableProvider(settings, resources.fileCache);
  const tableCatalog = new SqlTableCatalog(apiClient);
  return {
    ...resources,
    apiClient,
    tableCatalog,
    ...resolveViewCatalog(viewDefinitions, tableCatalog),
    fileTables,
    tableProviders: new Map(settings.sql.files ? [[FILES_SCHEMA, fileTables]] : []),
    parseResultCache: new Map(),
  };
}
