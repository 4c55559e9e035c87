/** Loads tables as a query does, but without a SQL worker, which makes a load cost a few milliseconds. */
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Cancellation } from "../../src/core/cancellation.ts";
import { MemoryReservation } from "../../src/core/memory-budget.ts";
import { openApiInstance } from "../../src/service/api-instance.ts";
import { resolveSettings } from "../../src/settings/settings.ts";
import { loadTableSnapshots } from "../../src/sql/cache/load-tables.ts";
import { TableSnapshotCache } from "../../src/sql/cache/memory-cache.ts";
import { TableRepository } from "../../src/sql/cache/table-repository.ts";
import { warmUpStoredTable } from "../../src/sql/cache/warm-up.ts";
import { getChunkBytes, parseChunkRows } from "../../src/sql/chunks.ts";
import { createSqlContext } from "../../src/sql/context.ts";
import { LoadJobRegistry } from "../../src/sql/jobs/registry.ts";
import { TableFetcher } from "../../src/sql/load/table-fetcher.ts";
import { createFetchPlans } from "../../src/sql/query/planner.ts";
import { SqlResources } from "../../src/sql/resources.ts";
import { createTempDirectory } from "./files.ts";

const CALLER = {
  identityKey: "local",
  accounts: ["local"],
  isTokenVerified: true,
  tenantHeaders: {},
  isLocal: true,
  permissions: [],
};

/** Opens a loader in front of `api`. By default, every load revalidates. `restart` drops all that is not in the store. */
export async function openTableLoader(api, spec, settingsFile = {}) {
  const baseDirectory = createTempDirectory({ "openapi.json": spec });
  const settings = resolveSettings(
    {
      spec: "openapi.json",
      upstream: { url: api.url },
      ...settingsFile,
      sql: { store: "memory", maxAgeSeconds: 0, ...settingsFile.sql },
    },
    { baseDirectory, stateDir: join(baseDirectory, "state") },
  );
  const resources = new SqlResources(settings).retain();
  const apiInstance = await openApiInstance(settings, resources);
  const blobStore = await resources.openBlobStore();
  onTestFinished(() => Promise.all([apiInstance.close(), resources.release()]));
  const createContext = () =>
    createSqlContext(
      apiInstance,
      { views: new Map(), presetViews: [], omittedViews: new Map() },
      {
        blobStore,
        cache: new TableSnapshotCache(16),
        loadJobs: new LoadJobRegistry(async () => blobStore),
      },
    );
  let sqlContext = createContext();

  /** Returns the snapshot of `table` with its `rows`, and the number of requests that the API got meanwhile. */
  async function load({
    table = "invoices",
    args,
    isFresh = false,
    cancellation = new Cancellation(),
    ...planFields
  } = {}) {
    const initialRequestCount = api.requests.length;
    const source = sqlContext.tableCatalog.findSource(table);
    const fetchPlans = createFetchPlans([source], new Map(args ? [[source, args]] : []), CALLER);
    const fetchPlan = Object.assign(fetchPlans.at(-1), planFields);
    const memory = new MemoryReservation({ reservedBytes: 0, limitMb: 64 });
    const call = { caller: CALLER, cancellation, deadline: performance.now() + 30_000, requests: [], memory };
    const fetcher = Object.assign(new TableFetcher(apiInstance, call), { isFresh });
    const snapshot = (await loadTableSnapshots(fetchPlans, fetcher, sqlContext)).get(fetchPlan);
    await blobStore.flush();
    const rows = snapshot.chunks.flatMap((chunk) => parseChunkRows(getChunkBytes(chunk)));
    return { ...snapshot, rows, requestCount: api.requests.length - initialRequestCount };
  }

  /** Prepares the first stored table of `table`, as the first query of a process does. */
  async function warmUp(table = "invoices") {
    const source = sqlContext.tableCatalog.findSource(table);
    const repository = new TableRepository(sqlContext, source, CALLER);
    await warmUpStoredTable(sqlContext, source, (await repository.list())[0], CALLER);
    return sqlContext.cache.list(CALLER.identityKey, source);
  }

  function restart() {
    sqlContext = createContext();
  }

  return { load, settings, blobStore, restart, warmUp };
}
