/** Supplies lists such as `orders`, which have the currency of the rows of a separate list such as `orderItems`. */
import { CallError } from "../../core/errors.ts";
import { hasSameArguments } from "../cache/stored-table.ts";
import { getFilterInputs, resolveTableArguments, type TableFetchPlan } from "../load/fetch-plan.ts";
import type { TableSnapshot } from "../load/snapshot.ts";
import { canHoldCurrency, isDocumentTableName } from "../tables/money-names.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import type { SqlDocumentTable } from "../worker-protocol.ts";
import type { ResolvedTableReference, SqlQueryAnalysis } from "./analyze-query.ts";
import { loadQueryTables, type QueryLoadRequest } from "./load-query-tables.ts";
import { createFetchPlans, finalizeFetchPlans } from "./planner.ts";
import { buildProfileTablePlan } from "./query-job-builder.ts";

type Snapshots = Map<TableFetchPlan, TableSnapshot>;

/** Returns the lists of documents that the query's profiles can read and that may have a currency, with plans for those in `snapshots`. */
export function listDocumentTables(analysis: SqlQueryAnalysis, snapshots: Snapshots): SqlDocumentTable[] {
  const snapshotsBySource = new Map([...snapshots].map(([{ source }, snapshot]) => [source, snapshot]));
  return listDocumentSources(analysis).flatMap(({ name, source, reference }) => {
    const { endpoint } = source;
    const snapshot = snapshotsBySource.get(source);
    if (snapshot) {
      const plan = buildProfileTablePlan({ name: source.name, source }, snapshot, reference, analysis);
      const isPartial =
        Boolean(snapshot.subset) || !hasSameArguments(snapshot, { args: resolveTableArguments(source) });
      return { name, plan: { ...plan, selectsAllColumns: false }, isPartial };
    }
    return getFilterInputs(endpoint).some((input) => input.required && !(input.name in endpoint.defaults))
      ? []
      : { name };
  });
}

/** Returns each source of documents with its flat name, and with a reference to a table of the same profile. */
function listDocumentSources({
  tableReferences,
}: SqlQueryAnalysis): { name: string; source: SqlTableSource; reference: ResolvedTableReference }[] {
  const referencesByPrefix = new Map(tableReferences.map((reference) => [reference.prefix, reference]));
  return [...referencesByPrefix].flatMap(([prefix, reference]) =>
    reference.profile.sqlContext.tableCatalog
      .getAllowedSources(reference.profile.caller)
      .filter((source) => !source.parent && isDocumentTableName(source.name) && canHaveCurrency(source))
      .map((source) => ({ name: prefix + source.name, source, reference })),
  );
}

function canHaveCurrency({ rowSchema: { fields } }: SqlTableSource): boolean {
  return !fields?.size || [...fields.keys()].some((name) => canHoldCurrency(name));
}

/** Loads all rows of `tableName`, one of `listDocumentTables`, for the query of `request`. */
export async function loadDocumentTable(tableName: string, request: QueryLoadRequest): Promise<Snapshots> {
  const document = listDocumentSources(request.analysis).find(({ name }) => name === tableName);
  if (!document) throw new Error(`The SQL worker requested ${tableName}, which is not a document table.`);
  const { sqlContext, caller } = document.reference.profile;
  try {
    const fetchPlans = createFetchPlans([document.source], new Map(), caller);
    finalizeFetchPlans(fetchPlans, request.analysis, sqlContext.apiClient, caller);
    return await loadQueryTables(fetchPlans, request);
  } catch (error) {
    if (!(error instanceof CallError) || error.code === "tablesLoading") throw error;
    throw error.withMessage(
      `${error.message} The query needs ${tableName}, which has the currency of its amounts. Join it, or pass allow: ["mixedCurrencies"] if they have one currency.`,
    );
  }
}
