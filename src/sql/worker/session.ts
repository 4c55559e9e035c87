import type { RowSink } from "../../core/export.ts";
import type { SqlValueSchema } from "../tables/row-schema.ts";
import {
  KEY_COLUMNS_SELECTOR,
  MAX_UNPRUNED_TABLE_ROWS,
  type SqlPreloadJob,
  type SqlQueryJob,
  type SqlQueryOutput,
  type SqlTablePlan,
  selectColumnsToLoad,
} from "../worker-protocol.ts";
import { toQueryErrorWithHints } from "./error-hints.ts";
import { type MaterializedTable, type MaterializedTablesByPlan, materializeTable } from "./materialize-table.ts";
import { buildObservedSchema } from "./observed-schema.ts";
import { prepareQuery } from "./prepare-query.ts";
import { PreparedQueryCache } from "./prepared-query-cache.ts";
import { readQueryResult } from "./read-result.ts";
import { buildResultWarnings } from "./result-warnings.ts";
import { assertSubsetsDetermineTypes } from "./subset-types.ts";
import { isColumnSelected, SqlTableBuilder, type WorkerDatabase } from "./table-builder.ts";
import { writeQueryResult } from "./write-result.ts";

const MAX_PRELOADED_TABLES = 4;
const MAX_CACHED_ROWS = 500_000;
const SUBSET_KEY_PREFIX = "subset";

/** Runs the jobs of one caller, and caches that caller's tables and prepared queries. */
export class SqlWorkerSession {
  /** Least recently used first. A table has no expiry time, because its key changes whenever its rows do. */
  readonly #tablesByKey = new Map<string, MaterializedTable>();
  /** The builders of preloaded tables, oldest first. */
  readonly #buildersByKey = new Map<string, SqlTableBuilder>();
  readonly #preparedQueries = new PreparedQueryCache();

  constructor(readonly database: WorkerDatabase) {}

  /** Stages the rows that the server has fetched so far, so that the upcoming query has fewer rows to read. */
  async preloadTable({ tablePlan, names }: SqlPreloadJob): Promise<undefined> {
    await this.#evictTables([tablePlan]);
    const builder = await this.#acquireBuilder(tablePlan, tablePlan.selectsAllColumns ? undefined : names);
    // Drops the oldest builders, so that at most `MAX_PRELOADED_TABLES` exist once `builder` is added.
    await this.#dropBuilders([...this.#buildersByKey.keys()].slice(0, 1 - MAX_PRELOADED_TABLES));
    await builder.appendPendingChunks();
    this.#buildersByKey.set(buildTableCacheKey(tablePlan), builder);
  }

  /** Returns the schema that is inferred from the rows of `plan`. The table is not cached. */
  async describeTable(plan: SqlTablePlan): Promise<SqlValueSchema> {
    const table = await materializeTable(new SqlTableBuilder(this.database, plan), plan);
    await this.database.connection.run(`DROP TABLE ${table.physicalName}`);
    return buildObservedSchema(table.rootStats, table);
  }

  /** Loads the tables of `job`, prepares its query unless it is cached, and runs it in a read-only transaction. Any `rowSink` receives the rows. */
  async runQuery(job: SqlQueryJob, rowSink?: RowSink): Promise<SqlQueryOutput> {
    const tablesByPlan = await this.#loadTables(job);
    assertSubsetsDetermineTypes(job, tablesByPlan);
    try {
      const result = await this.#preparedQueries.runPrepared(
        job,
        tablesByPlan,
        () => prepareQuery(this.database, job, tablesByPlan, (plan) => this.#getOrMaterializeParentTable(plan)),
        async ({ connection, sql }) => {
          const stream = await connection.stream(sql);
          if (rowSink) return writeQueryResult(stream, rowSink);
          return { ...(await readQueryResult(stream, job.maxResultChars)), warnings: [] };
        },
      );
      const currenciesBySnapshotId = new Map(
        [...tablesByPlan].map(([plan, table]) => [plan.snapshotId, table.currencies]),
      );
      return {
        ...result,
        currenciesBySnapshotId,
        warnings: [...buildResultWarnings(job, tablesByPlan), ...result.warnings],
      };
    } catch (error) {
      throw toQueryErrorWithHints(error, job, tablesByPlan);
    }
  }

  /** Closes the connections of this session. Call it before the database is closed. */
  close(): void {
    this.#preparedQueries.clear();
  }

  /** Frees the tables and builders that are no longer needed, and then materializes each of `tablePlans`. */
  async #loadTables({ tablePlans, referencedNames }: SqlQueryJob): Promise<MaterializedTablesByPlan> {
    await this.#evictTables(tablePlans);
    const requiredKeys = tablePlans.map(buildTableCacheKey);
    await this.#dropBuilders([...this.#buildersByKey.keys()].filter((key) => !requiredKeys.includes(key)));
    const tablesByPlan: MaterializedTablesByPlan = new Map();
    const columnNames = selectColumnsToLoad(referencedNames.names, tablePlans.length);
    for (const plan of tablePlans) tablesByPlan.set(plan, await this.#getOrMaterializeTable(plan, columnNames));
    return tablesByPlan;
  }

  /** Returns the table of `plan` with at least its key and its currency. */
  async #getOrMaterializeParentTable(plan: SqlTablePlan): Promise<MaterializedTable> {
    return this.#getOrMaterializeTable({ ...plan, selectsAllColumns: false }, new Set([KEY_COLUMNS_SELECTOR]));
  }

  async #getOrMaterializeTable(plan: SqlTablePlan, referencedNames: Set<string>): Promise<MaterializedTable> {
    const key = buildTableCacheKey(plan);
    const cachedTable = this.#tablesByKey.get(key);
    if (cachedTable && hasRequiredColumns(cachedTable, plan, referencedNames)) {
      this.#tablesByKey.delete(key);
      this.#tablesByKey.set(key, cachedTable);
      return cachedTable;
    }
    await this.#dropTable(key);
    // The columns of `cachedTable` are included, so that alternating queries do not reload the table each time.
    const selectedColumns =
      plan.selectsAllColumns || plan.rowCount <= MAX_UNPRUNED_TABLE_ROWS
        ? undefined
        : new Set([...referencedNames, ...(cachedTable?.selectedColumns ?? [])]);
    const table = await materializeTable(await this.#acquireBuilder(plan, selectedColumns), plan);
    if (plan.nestedPath === undefined && table.rowCount !== plan.rowCount)
      throw new Error(`The SQL worker received ${table.rowCount} of the ${plan.rowCount} rows of ${plan.name}.`);
    this.#tablesByKey.set(key, table);
    return table;
  }

  /**
   * Returns the preloaded builder for `plan` if it can be reused, and otherwise a new builder. Reuse requires all of
   * `selectedColumns`.
   */
  async #acquireBuilder(plan: SqlTablePlan, selectedColumns: Set<string> | undefined): Promise<SqlTableBuilder> {
    const key = buildTableCacheKey(plan);
    const builder = this.#buildersByKey.get(key);
    this.#buildersByKey.delete(key);
    if (builder && includesColumns(builder.selectedColumns, selectedColumns)) return builder;
    await builder?.stagingTable.drop();
    return new SqlTableBuilder(this.database, plan, selectedColumns);
  }

  async #dropBuilders(keys: string[]): Promise<void> {
    for (const key of keys) {
      await this.#buildersByKey.get(key)?.stagingTable.drop();
      this.#buildersByKey.delete(key);
    }
  }

  /**
   * Drops the tables of subsets, and the least recently used tables beyond `MAX_CACHED_ROWS`. The tables of
   * `requiredPlans` are retained. A query on a few rows of a subset displaces no complete table.
   */
  async #evictTables(requiredPlans: SqlTablePlan[]): Promise<void> {
    const requiredKeys = new Set(requiredPlans.map(buildTableCacheKey));
    let totalRowCount = requiredPlans.reduce((sum, plan) => sum + plan.rowCount, 0);
    const isSmallSubset = totalRowCount <= MAX_UNPRUNED_TABLE_ROWS && requiredPlans.some(({ isSubset }) => isSubset);
    for (const [key, table] of [...this.#tablesByKey].reverse()) {
      if (requiredKeys.has(key)) continue;
      // A minimum size per table also limits the number of small tables.
      totalRowCount += Math.max(table.rowCount, MAX_UNPRUNED_TABLE_ROWS);
      if (key.startsWith(SUBSET_KEY_PREFIX) || (totalRowCount > MAX_CACHED_ROWS && !isSmallSubset))
        await this.#dropTable(key);
    }
  }

  async #dropTable(key: string): Promise<void> {
    const table = this.#tablesByKey.get(key);
    this.#tablesByKey.delete(key);
    if (table) await this.database.connection.run(`DROP TABLE ${table.physicalName}`);
  }
}

/** The first rows of a cached snapshot have the id of that snapshot, so the key of a subset includes its row count. */
function buildTableCacheKey({ snapshotId, revision = 0, name, isSubset, rowCount }: SqlTablePlan): string {
  return `${isSubset ? `${SUBSET_KEY_PREFIX} ${rowCount} ` : ""}${snapshotId} ${revision} ${name}`;
}

/** Whether `table` has loaded every column that a query with `plan` and `referencedNames` needs. */
function hasRequiredColumns(table: MaterializedTable, plan: SqlTablePlan, referencedNames: Set<string>): boolean {
  return [KEY_COLUMNS_SELECTOR, ...[...table.rootStats.children.values()].map(({ name }) => name)]
    .filter((name) => plan.selectsAllColumns || isColumnSelected(name, referencedNames))
    .every((name) => isColumnSelected(name, table.selectedColumns));
}

/** Whether `loadedColumns` is a superset of `requiredColumns`. In both, `undefined` means all columns. */
function includesColumns(loadedColumns: Set<string> | undefined, requiredColumns: Set<string> | undefined): boolean {
  if (!loadedColumns) return true;
  return requiredColumns !== undefined && [...requiredColumns].every((name) => loadedColumns.has(name));
}
