import { CallError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import { getIdentifier, isKeyword, type SqlToken, tokenizeSql } from "../../core/text/sql-tokenizer.ts";
import { type CallContext, isSuccessfulRequest } from "../../core/tool.ts";
import { selectPageSize } from "../../namespaces/pagination/page-size.ts";
import { MAX_LOAD_WAIT_MS } from "../../proxy/http/retry.ts";
import { fetchFirstPage } from "../../proxy/pagination/first-page.ts";
import { fetchEndpointResponse } from "../../proxy/pagination/page-fetcher.ts";
import { addPaginationParameters } from "../../proxy/pagination/page-pointer.ts";
import { hasSameArguments } from "../cache/stored-table.ts";
import { type FoundTable, TableRepository } from "../cache/table-repository.ts";
import { warmUpStoredTable } from "../cache/warm-up.ts";
import type { SqlContext } from "../context.ts";
import { createLoadingError, getWaitDeadline } from "../jobs/query-job.ts";
import { getFirstRequestArguments } from "../load/default-filters/bypass-plan.ts";
import { isFilterRejection } from "../load/default-filters/errors.ts";
import { buildTableRequest, resolveTableArguments } from "../load/fetch-plan.ts";
import { hasPushdownFilters } from "../load/pushdown.ts";
import type { SqlPreflightPage } from "../load/table-fetcher.ts";
import { getTableLists } from "../refresh/sample-pages.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";

interface PreflightCandidate {
  source: SqlTableSource;
  args: JsonObject;
  /** The request is the first one that the query sends for `source`. */
  isPageReusable: boolean;
  /** The next candidate is the same list without the arguments that the API may reject. */
  hasFallback?: boolean;
}

const MAX_PREFLIGHT_ATTEMPTS = 3;
/** An API may send these statuses for one list even if the token is valid, so another list is tried. */
const LIST_SPECIFIC_STATUSES = [400, 403, 404];

/**
 * Verifies an unverified token with one API request, and returns the page that it fetched. A worker is expensive and
 * anyone can invent a token, so this precedes parsing. If possible, the request is the first page of a table that `sql`
 * needs anyway. Otherwise it asks for the smallest page of any list. If no worker runs yet and the caller has
 * stored tables, it first starts the worker and the warm-up of those tables.
 */
export async function runPreflight(
  sqlContext: SqlContext,
  sql: string,
  argsBySource: Map<SqlTableSource, JsonObject>,
  call: CallContext,
): Promise<SqlPreflightPage | undefined> {
  const { caller } = call;
  const { apiClient, tableCatalog, workerPool } = sqlContext;
  const isColdStart = !workerPool.hasWorker;
  if (caller.isTokenVerified && !isColdStart) return undefined;
  const tokens = tokenizeSql(sql);
  const likelySources = findLikelySources(tokens, sqlContext);
  const hasKeyword = (keyword: string): boolean => tokens.some((token) => isKeyword(token, keyword));
  const storedTables = await findStoredTables(sqlContext, likelySources, argsBySource, call);
  // Only a token that the API has accepted before can have a stored table.
  if (isColdStart && storedTables.size > 0) {
    workerPool.startFirstWorker();
    if (!hasKeyword("limit"))
      for (const [source, table] of storedTables) void warmUpStoredTable(sqlContext, source, table, caller);
  }
  if (caller.isTokenVerified) return undefined;

  function* generateCandidates(): Generator<PreflightCandidate> {
    for (const source of new Set([...likelySources, ...tableCatalog.sources])) {
      const { endpoint } = source;
      if (!isToolAllowed(caller, endpoint.name)) continue;
      const args = resolveTableArguments(source, argsBySource.get(source));
      if (endpoint.inputs.some(({ name, required }) => required && !(name in args))) continue;
      // Pushdown changes the request, so the query could not reuse this page.
      const mayUsePushdown = endpoint.odata || (hasKeyword("where") && hasPushdownFilters(source));
      // A revalidation starts with the first page of the stored table, whatever the query pushes down.
      const storedTable = mayUsePushdown ? storedTables.get(source) : undefined;
      if (storedTable) {
        const storedArgs = { ...getTableLists(storedTable)[0]?.args, _fields: storedTable.fields };
        yield { source, args: storedArgs, isPageReusable: true, hasFallback: true };
      }
      const isPageReusable = likelySources.includes(source) && !mayUsePushdown;
      const bypassArgs = isPageReusable ? getFirstRequestArguments(source, args) : undefined;
      // The API may reject a bypass value. The query handles that, so the token is then verified without it.
      if (bypassArgs && bypassArgs !== args) yield { source, args: bypassArgs, isPageReusable, hasFallback: true };
      yield { source, args, isPageReusable: bypassArgs === args };
    }
  }

  let lastError: unknown;
  let failureCount = 0;
  for (const { source, args, isPageReusable, hasFallback } of generateCandidates()) {
    const { endpoint } = source;
    const { pagination } = endpoint;
    const baseRequest = buildTableRequest(source, args, apiClient, caller);
    const pageSize =
      (isPageReusable ? undefined : getMinPageSize(source)) ??
      selectPageSize(pagination.sizeParameter, Number.POSITIVE_INFINITY);
    const firstRequest = addPaginationParameters(baseRequest, pagination, pageSize);
    try {
      const page = await fetchFirstPage(firstRequest, baseRequest, pagination, (request) =>
        fetchEndpointResponse(apiClient, endpoint, request, call),
      );
      return { request: firstRequest, record: call.requests.findLast(isSuccessfulRequest), ...page };
    } catch (error) {
      if (hasFallback && isFilterRejection(error)) continue;
      if (!isListSpecificError(error) || isPageReusable || ++failureCount === MAX_PREFLIGHT_ATTEMPTS) throw error;
      lastError = error;
    }
  }
  // This throws an error that names the missing argument.
  for (const source of lastError ? [] : likelySources.filter(({ endpoint }) => isToolAllowed(caller, endpoint.name)))
    if (source.isReport)
      buildTableRequest(source, resolveTableArguments(source, argsBySource.get(source)), apiClient, caller);
  throw (
    lastError ??
    new CallError(
      "missingTableArguments",
      "Every list has required arguments. Pass them in `arguments`; sql.schema shows which are required.",
    )
  );
}

/**
 * Calls `runPreflight`, and waits out the `Retry-After` of a 429, as a load does. No job may run for an unverified
 * token, so the call itself waits, and throws `tablesLoading` for the client to repeat it.
 */
export async function runPreflightWithinQuota(
  ...args: Parameters<typeof runPreflight>
): Promise<SqlPreflightPage | undefined> {
  const [sqlContext, sql, , call] = args;
  try {
    return await runPreflight(...args);
  } catch (error) {
    const isRateLimited = error instanceof CallError && error.kind === "api" && error.data.status === 429;
    const retryAfterMs = isRateLimited ? (error.data.retryAfterSeconds ?? 0) * 1000 : 0;
    const retryAt = performance.now() + retryAfterMs;
    if (retryAfterMs === 0 || retryAfterMs > MAX_LOAD_WAIT_MS || retryAt >= call.deadline) throw error;
    const wakeAt = call.shouldAwaitLoads
      ? retryAt
      : Math.min(retryAt, getWaitDeadline(call, sqlContext.apiClient.settings));
    await call.cancellation.sleep(Math.max(0, wakeAt - performance.now()));
    if (call.shouldAwaitLoads) return runPreflightWithinQuota(...args);
    const sources = findLikelySources(tokenizeSql(sql), sqlContext);
    const allowedSources = sources.filter(({ endpoint }) => isToolAllowed(call.caller, endpoint.name));
    const remainingMs = retryAt - performance.now();
    throw createLoadingError(allowedSources.map(({ name }) => ({ table: name, rows: 0, remainingMs })));
  }
}

/** Returns for each of `sources` the caller's stored table without pushed-down filters, or else the most recent one. */
async function findStoredTables(
  sqlContext: SqlContext,
  sources: SqlTableSource[],
  argsBySource: Map<SqlTableSource, JsonObject>,
  { caller }: CallContext,
): Promise<Map<SqlTableSource, FoundTable>> {
  const tablesBySource = new Map<SqlTableSource, FoundTable>();
  for (const source of new Set(sources)) {
    if (source.parent || !isToolAllowed(caller, source.endpoint.name)) continue;
    const tables = await new TableRepository(sqlContext, source, caller).list();
    if (!tables[0]) continue;
    const args = resolveTableArguments(source, argsBySource.get(source));
    tablesBySource.set(source, tables.find((table) => hasSameArguments(table, { args })) ?? tables[0]);
  }
  return tablesBySource;
}

/** Returns the sources, with their parents, that match an identifier in `queryTokens` or in a view that one matches. */
function findLikelySources(queryTokens: SqlToken[], { tableCatalog, views }: SqlContext): SqlTableSource[] {
  const getNames = (tokens: SqlToken[]): string[] =>
    tokens.flatMap((token) => getIdentifier(token)?.toLowerCase() ?? []);
  const names = new Set(getNames(queryTokens));
  // The loop also visits the names that it adds, and so follows views within views.
  for (const name of names) {
    const view = views.get(name);
    if (view) for (const nameInView of getNames(tokenizeSql(view.selectStatement))) names.add(nameInView);
  }
  return [...names]
    .flatMap((name) => tableCatalog.findTable(name)?.source ?? [])
    .flatMap((source) => (source.parent ? [source, source.parent.source] : [source]));
}

function isListSpecificError(error: unknown): boolean {
  return error instanceof CallError && error.kind === "api" && LIST_SPECIFIC_STATUSES.includes(error.data.status ?? 0);
}

function getMinPageSize({ endpoint }: SqlTableSource): number | undefined {
  const schema = endpoint.inputs.find(({ wireName }) => wireName === endpoint.pagination.sizeParameter?.name)?.schema;
  return schema && !schema.enum ? Math.max(1, schema.minimum ?? 1) : undefined;
}
