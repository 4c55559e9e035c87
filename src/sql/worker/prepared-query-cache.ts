/** Keeps recently prepared queries, so that a repeated query is only executed, and not checked or rewritten again. */
import { getIdentifier, isKeyword, removeComments, tokenizeSql } from "../../core/text/sql-tokenizer.ts";
import type { SqlQueryJob } from "../worker-protocol.ts";
import type { MaterializedTablesByPlan } from "./materialize-table.ts";
import type { PreparedQuery } from "./prepare-query.ts";

export const MAX_PREPARED_QUERIES = 32;
/** The date changes at a multiple of this in every time zone, so `current_date` is constant in between. */
const DATE_CHANGE_INTERVAL_MS = 15 * 60_000;
/** Functions whose result can differ between two runs on the same date. */
const VOLATILE_FUNCTION_PATTERN = /^(random|now|age|ago|\w*uuid\w*)$/i;
/** The names of the current time, most of which need no parentheses. */
const CURRENT_TIME_PATTERN = /^(get_)?(current_(local)?|local|transaction_)time(stamp)?$/i;

export class PreparedQueryCache {
  /** Least recently used first. No connection in it has an open transaction. */
  readonly #queriesByKey = new Map<string, PreparedQuery>();

  /**
   * Calls `execute` in a read-only transaction with the prepared query of `job`. Calls `prepare` first, unless the same
   * query has succeeded on the same `tables`. A volatile query is prepared each time, as its checks can have another result.
   */
  async runPrepared<Result>(
    job: SqlQueryJob,
    tables: MaterializedTablesByPlan,
    prepare: () => Promise<PreparedQuery>,
    execute: (query: PreparedQuery) => Promise<Result>,
  ): Promise<Result> {
    const key = buildQueryCacheKey(job, tables);
    const cachedQuery = this.#queriesByKey.get(key);
    this.#queriesByKey.delete(key);
    const query = cachedQuery ?? (await prepare());
    try {
      await cachedQuery?.connection.run("BEGIN TRANSACTION READ ONLY");
      const result = await execute(query);
      const isReusable = cachedQuery !== undefined || ![job.sql, ...job.viewStatements].some(isVolatileSql);
      if (isReusable && (await tryRollback(query))) {
        this.#queriesByKey.set(key, query);
        this.#evictOldest(MAX_PREPARED_QUERIES);
      }
      return result;
    } finally {
      if (!this.#queriesByKey.has(key)) query.connection.closeSync();
    }
  }

  /** Closes every connection. DuckDB frees a database only after its last connection is closed. */
  clear(): void {
    this.#evictOldest(0);
  }

  #evictOldest(retainedCount: number): void {
    for (const [key, { connection }] of this.#queriesByKey) {
      if (this.#queriesByKey.size <= retainedCount) return;
      this.#queriesByKey.delete(key);
      connection.closeSync();
    }
  }
}

/**
 * Ends the transaction of `query`, which would keep dropped tables in memory. Returns false if that fails, as it does
 * after a result that was too long to be read to its end.
 */
function tryRollback({ connection }: PreparedQuery): Promise<boolean> {
  return connection.run("ROLLBACK").then(
    () => true,
    () => false,
  );
}

/** Whether `sql` reads the current time, a random value or a sample of rows. The current date does not count. */
export function isVolatileSql(sql: string): boolean {
  return removeComments(tokenizeSql(sql)).some((token, index, tokens) => {
    const name = getIdentifier(token) ?? "";
    if (VOLATILE_FUNCTION_PATTERN.test(name)) return tokens[index + 1]?.text === "(";
    return CURRENT_TIME_PATTERN.test(name) || isKeyword(token, "sample", "tablesample");
  });
}

/** A `physicalName` is never reused, so it identifies the rows and the loaded columns of a table. */
function buildQueryCacheKey(job: SqlQueryJob, tables: MaterializedTablesByPlan): string {
  const tableKeys = [...tables].map(([{ name, parentTablePlan }, { physicalName }]) => [
    name,
    physicalName,
    parentTablePlan?.snapshotId,
    parentTablePlan?.revision,
  ]);
  const dateInterval = Math.floor(Date.now() / DATE_CHANGE_INTERVAL_MS);
  return JSON.stringify([
    job.sql,
    job.viewStatements,
    job.allowedGuards,
    job.hasPushdownFilters,
    tableKeys,
    job.documentTables?.map(({ name, plan }) => [name, plan?.snapshotId, plan?.revision]),
    dateInterval,
  ]);
}
