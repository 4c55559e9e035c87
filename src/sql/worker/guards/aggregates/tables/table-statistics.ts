/** Statistics about the rows of loaded tables, which let the guards prove a total safe without a probe query. */
import type { DuckDBConnection } from "@duckdb/node-api";
import { memoizeByKey } from "../../../../../core/memoize.ts";
import type { SqlDocumentTable, SqlTablePlan } from "../../../../worker-protocol.ts";
import { WorkerQueryError } from "../../../errors.ts";
import type { MaterializedTable } from "../../../materialize-table.ts";

export interface LoadedTable {
  plan: SqlTablePlan;
  table: MaterializedTable;
}

/** The results of the statistics queries of each table, by SQL text. They are discarded with the table. */
const getCachedResults = memoizeByKey((_table: MaterializedTable) => new Map<string, string[]>());

/**
 * Provides statistics to the analysis, which is synchronous. A statistic that is not known yet is reported as `undefined` and
 * queued. The caller then calls `loadMissingStatistics` and repeats the analysis.
 */
export class TableStatistics {
  readonly #missingStatistics = new Map<string, () => Promise<unknown>>();
  readonly #relatedTablesByName = new Map<string, LoadedTable>();

  constructor(
    readonly connection: DuckDBConnection,
    readonly loadTable: (plan: SqlTablePlan) => Promise<MaterializedTable>,
    readonly documentTables: SqlDocumentTable[],
  ) {}

  /** Returns the first column of the result of `sql`, which reads `table`. */
  getValues(table: MaterializedTable, sql: string): string[] | undefined {
    const results = getCachedResults(table);
    if (!results.has(sql)) {
      this.#missingStatistics.set(sql, async () => {
        const rows = (await this.connection.runAndReadAll(sql)).getRows();
        results.set(
          sql,
          rows.map(([value]) => String(value)),
        );
      });
    }
    return results.get(sql);
  }

  /** Returns the table that `_parent` refers to, even if the query does not name it. */
  getParent(child: LoadedTable): LoadedTable | undefined {
    const plan = getParentPlan(child);
    return plan && this.#getRelatedTable(plan);
  }

  /** Returns the table of `document`. If its rows were not fetched, `loadMissingStatistics` throws to request them. */
  getDocument({ name, plan }: SqlDocumentTable): LoadedTable | undefined {
    if (plan) return this.#getRelatedTable(plan);
    this.#missingStatistics.set(name, async () => {
      throw new WorkerQueryError("documentTableRequired", `The currency of the amounts is in ${name}.`, name);
    });
    return undefined;
  }

  #getRelatedTable(plan: SqlTablePlan): LoadedTable | undefined {
    if (!this.#relatedTablesByName.has(plan.name))
      this.#missingStatistics.set(plan.name, async () => {
        this.#relatedTablesByName.set(plan.name, { plan, table: await this.loadTable(plan) });
        await restartTransaction(this.connection);
      });
    return this.#relatedTablesByName.get(plan.name);
  }

  /** Loads the queued statistics, and returns whether there were any. */
  async loadMissingStatistics(): Promise<boolean> {
    const loaders = [...this.#missingStatistics.values()];
    this.#missingStatistics.clear();
    for (const load of loaders) await load();
    return loaders.length > 0;
  }
}

/** Starts a new read-only transaction. An error aborts the current one, and it cannot see tables that are newer than it. */
export async function restartTransaction(connection: DuckDBConnection): Promise<void> {
  await connection.run("ROLLBACK; BEGIN TRANSACTION READ ONLY");
}

function getParentPlan({ plan, table: { parentPathLength = 0 } }: LoadedTable): SqlTablePlan | undefined {
  const { name, nestedPath } = plan;
  if (nestedPath === undefined) return plan.parentTablePlan;
  // The parent's name lacks the rest of the path, and the underscore before it.
  const removedLength = nestedPath.length - parentPathLength + (parentPathLength === 0 ? 1 : 0);
  return {
    ...plan,
    name: name.slice(0, -removedLength),
    nestedPath: nestedPath.slice(0, parentPathLength) || undefined,
    selectsAllColumns: false,
  };
}
