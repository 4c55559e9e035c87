/** Reads the first page of tables, from which a worker infers what the spec leaves open or states wrongly. */
import { CallError } from "../../core/errors.ts";
import type { CallContext } from "../../core/tool.ts";
import { findCachedTable } from "../cache/load-tables.ts";
import type { SqlContext } from "../context.ts";
import type { TableFetchPlan } from "../load/fetch-plan.ts";
import { fetchTableSnapshot } from "../load/fetch-table.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import { TableFetcher } from "../load/table-fetcher.ts";
import { buildTablePlan } from "../load/table-plan.ts";
import { isListFetchedSeparately } from "../load/unpopulated-lists.ts";
import { createFetchPlans } from "../query/planner.ts";
import type { SqlValueSchema } from "../tables/row-schema.ts";
import { getChildTables, type SqlChildTable, type SqlTable, type SqlTableSource } from "../tables/table-catalog.ts";
import { MAX_UNPRUNED_TABLE_ROWS } from "../worker-protocol.ts";

export interface SampledSchema {
  rowSchema: SqlValueSchema;
  /** The child tables that the spec declares, but for which no sampled row has an array. `rowSchema` omits them. */
  absentTableNames: string[];
}

/** Each child table costs a worker job. The ones beyond this limit are described from the spec. */
const MAX_SAMPLED_CHILD_TABLES = 30;

/** Infers the schema of the source of `table` from its first page. Among the child tables, `table` is sampled first. */
export async function sampleRowSchema(
  sqlContext: SqlContext,
  table: SqlTable,
  call: CallContext,
): Promise<SampledSchema> {
  const { source } = table;
  const fetcher = new TableFetcher(sqlContext.apiClient, call);
  const snapshot = [...(await loadSampleSnapshots(sqlContext, [source], fetcher)).values()].at(-1) as TableSnapshot;
  const callerKey = call.caller.identityKey;
  const { timeZone } = sqlContext.apiClient.settings;
  const inferSchema = (sampledTable: SqlTable): Promise<SqlValueSchema> =>
    sqlContext.workerPool.run(
      callerKey,
      { type: "describe", callerKey, timeZone, tablePlan: buildTablePlan(sampledTable, snapshot, true) },
      { cancellation: call.cancellation, chunksBySnapshotId: new Map([[snapshot.id, snapshot.chunks]]) },
    );
  const rowSchema = await inferSchema({ name: source.name, source });
  const absentTableNames: string[] = [];
  const sampledNames = new Set<string>();
  const isRelated = ({ nestedPath = "" }: SqlChildTable): boolean =>
    nestedPath.startsWith(table.nestedPath ?? "") || `${table.nestedPath}_`.startsWith(`${nestedPath}_`);
  // The child tables are listed again after each job, because a job can reveal arrays inside an array.
  while (sampledNames.size < MAX_SAMPLED_CHILD_TABLES) {
    const [childTable] = getChildTables(source, rowSchema)
      .filter((candidate) => isRelated(candidate) && !sampledNames.has(candidate.name))
      .sort((left, right) => left.name.length - right.name.length);
    if (!childTable) break;
    sampledNames.add(childTable.name);
    try {
      childTable.schema.items = await inferSchema(childTable);
    } catch (error) {
      if (!isRecoverableSampleError(error)) throw error;
      if (error.code !== "unknownTable" || isListFetchedSeparately(source, childTable.nestedPath ?? "")) continue;
      absentTableNames.push(childTable.name);
      removeField(rowSchema, childTable.schema);
    }
  }
  return { rowSchema, absentTableNames };
}

/** Returns a snapshot for each of `sources`, after those of its parents: a small cached one, or else the first page. */
export async function loadSampleSnapshots(
  sqlContext: SqlContext,
  sources: SqlTableSource[],
  fetcher: TableFetcher,
): Promise<Map<TableFetchPlan, TableSnapshot>> {
  const { caller } = fetcher.call;
  const snapshots = new Map<TableFetchPlan, TableSnapshot>();
  for (const fetchPlan of createFetchPlans(sources, new Map(), caller)) {
    const cachedSnapshot = findCachedTable(sqlContext, fetchPlan, fetcher);
    const parentSnapshot = fetchPlan.parentPlan && snapshots.get(fetchPlan.parentPlan);
    const snapshot =
      cachedSnapshot && cachedSnapshot.rowCount <= MAX_UNPRUNED_TABLE_ROWS
        ? cachedSnapshot
        : await fetchTableSnapshot(fetchPlan, fetcher, { parentSnapshot, isSample: true });
    snapshots.set(fetchPlan, snapshot);
  }
  return snapshots;
}

/** Returns whether a description from the spec is a useful result after `error`. A client must see a 401. */
export function isRecoverableSampleError(error: unknown): error is CallError {
  return error instanceof CallError && error.data.status !== 401 && error.code !== "cancelled";
}

/** Deletes the field that has `fieldSchema` from `objectSchema`, at any depth. */
function removeField(objectSchema: SqlValueSchema, fieldSchema: SqlValueSchema): void {
  for (const [name, schema] of objectSchema.fields ?? []) {
    if (schema === fieldSchema) objectSchema.fields?.delete(name);
    else removeField(schema.items ?? schema, fieldSchema);
  }
}
