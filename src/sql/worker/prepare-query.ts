/** The stages that check and rewrite a query before it runs. */

import type { DuckDBConnection } from "@duckdb/node-api";
import type { SqlQueryJob, SqlTablePlan } from "../worker-protocol.ts";
import { prepareExactQuery } from "./arithmetic/exact-query.ts";
import { type BoundExpression, getBoundExpressions } from "./bound-plan.ts";
import { chooseColumnConversions } from "./conversions/choose-conversions.ts";
import { assertValidAggregates } from "./guards/aggregates/aggregate-guards.ts";
import { assertValidComparisons } from "./guards/comparisons/check-comparisons.ts";
import { rewriteIdJoins } from "./id-joins.ts";
import { assertNoIriIdComparison } from "./iri-comparisons.ts";
import type { MaterializedTable, MaterializedTablesByPlan } from "./materialize-table.ts";
import { assertNoIdCollisions } from "./profiles/id-collisions.ts";
import { assertNoMissingColumns } from "./profiles/missing-columns.ts";
import { adoptPeerTypes, assertNoNumbersOrderedAsText } from "./profiles/peer-types.ts";
import type { WorkerDatabase } from "./table-builder.ts";
import { assertNoUnloadedColumns, buildTableViewSql, type ColumnConversions } from "./table-view.ts";

/** A query that has passed every check. `connection` has its temporary views, and closing it drops them. */
export interface PreparedQuery {
  connection: DuckDBConnection;
  sql: string;
}

interface QueryBinding extends PreparedQuery {
  expressions: BoundExpression[];
  conversions: ColumnConversions;
}

/**
 * Creates the views of `job` on a new connection, checks its query, and makes its quotients exact. The connection is
 * left in a read-only transaction. `loadParentTable` materializes a parent table that the query does not name.
 */
export async function prepareQuery(
  database: WorkerDatabase,
  job: SqlQueryJob,
  tablesByPlan: MaterializedTablesByPlan,
  loadParentTable: (plan: SqlTablePlan) => Promise<MaterializedTable>,
): Promise<PreparedQuery> {
  const { viewStatements } = job;
  const tables = [...tablesByPlan.values()];
  const viewsSql = viewStatements.join(";\n");
  const { connection, sql, expressions, conversions } = await bindWithChosenConversions(database, job, tablesByPlan);
  try {
    assertNoUnloadedColumns(expressions);
    assertNoIriIdComparison(expressions, tables);
    assertNoNumbersOrderedAsText(expressions, job, tablesByPlan);
    assertNoMissingColumns(expressions, job, tablesByPlan);
    await assertNoIdCollisions(expressions, connection, job, tablesByPlan);
    await assertValidComparisons(expressions, { connection, tables, sql, viewsSql });
    await assertValidAggregates(sql, { connection, job, tablesByPlan, conversions, loadParentTable });
    return { connection, sql: await prepareExactQuery({ connection, sql, viewStatements, expressions, tables }) };
  } catch (error) {
    connection.closeSync();
    throw error;
  }
}

/** Chooses the conversions of `job`, and binds its query with them. Most queries need none, and are bound only once. */
async function bindWithChosenConversions(
  database: WorkerDatabase,
  job: SqlQueryJob,
  tablesByPlan: MaterializedTablesByPlan,
): Promise<QueryBinding> {
  let plainBinding: QueryBinding | undefined;
  try {
    const conversions = await chooseColumnConversions(database, job, tablesByPlan, async (candidate) => {
      const binding = await bindQuery(database, job, tablesByPlan, candidate);
      if (candidate.size === 0 && !plainBinding) plainBinding = binding;
      else binding.connection.closeSync();
      return binding.expressions;
    });
    if (conversions.size > 0 || !plainBinding) return await bindQuery(database, job, tablesByPlan, conversions);
    const binding = plainBinding;
    plainBinding = undefined;
    return binding;
  } finally {
    plainBinding?.connection.closeSync();
  }
}

/** Binds the query of `job` on a new connection, which has its views and is left in a read-only transaction. */
async function bindQuery(
  database: WorkerDatabase,
  job: SqlQueryJob,
  tablesByPlan: MaterializedTablesByPlan,
  conversions: ColumnConversions,
): Promise<QueryBinding> {
  const connection = await database.connect();
  try {
    const allConversions = new Map([...adoptPeerTypes(job, tablesByPlan), ...conversions]);
    const tableViews = [...tablesByPlan].map(([plan, table]) =>
      buildTableViewSql(table, plan, job.referencedNames, allConversions),
    );
    if (tableViews.length > 0) await connection.run(tableViews.join(";\n"));
    // The views must start their own text, because `isExplicitCast` uses byte offsets into it.
    await connection.run([...job.viewStatements, "BEGIN TRANSACTION READ ONLY"].join(";\n"));
    const sql = rewriteIdJoins(job, tablesByPlan);
    const expressions = await getBoundExpressions(connection, sql, [...tablesByPlan.values()]);
    return { connection, sql, expressions, conversions: allConversions };
  } catch (error) {
    connection.closeSync();
    throw error;
  }
}
