/** Determines the arguments and the request with which a table source is fetched. */
import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { ArgumentParser } from "../../namespaces/arguments/argument-parser.ts";
import type { Endpoint, ToolInput } from "../../namespaces/endpoint.ts";
import { getPaginationParameterNames, getRequiredPaginationDefaults } from "../../namespaces/pagination/plan.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import type { ApiRequest } from "../../proxy/request/api-request.ts";
import { parseEndpointCall } from "../../tools/endpoint/parse-call.ts";
import type { SqlPredicate } from "../parser/predicates.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";

/**
 * Limits a load to the part of a table that one query needs. It is plain JSON, and part of the key under which
 * concurrent queries share a load. A complete table with the same arguments satisfies any subset.
 */
export interface TableSubset {
  /** Pagination stops after the page with which this many rows have been read. */
  rowLimit?: number;
  /** Only the records with one of `values` in the key `field` are needed, and the `get` tool can return them. */
  keyLookup?: { field: string; values: string[]; hasNumericLiteral: boolean };
  /** For a sub-collection, only the parents whose rows can satisfy these predicates are needed. */
  parentPredicates?: SqlPredicate[];
}

export interface TableFetchPlan {
  source: SqlTableSource;
  /** The caller's arguments merged over the namespace's defaults, by argument name. */
  args: JsonObject;
  /** `args` plus the filters that are pushed down from the WHERE clause. */
  pushdownArgs?: JsonObject;
  /** For each default filter that the WHERE clause restricts, the values to request in turn, by argument name. */
  whereValues?: Record<string, unknown[]>;
  /** The only fields that the query needs. Set only if the API can omit the others. */
  fields?: string[];
  subset?: TableSubset;
  /** The `nestedPath` of each child table that the query reads. */
  nestedPaths: string[];
  /** The columns that the query reads, because a list among them must be complete too. */
  referencedColumns?: {
    /** The lowercase names in the query. */
    names: Set<string>;
    /** The references to the source's tables. `nestedPath` is empty for the top-level table. */
    tables: { nestedPath: string; selectsAllColumns: boolean }[];
  };
  /** The plan that supplies the parent keys of a sub-collection. Absent if `args` selects a single parent. */
  parentPlan?: TableFetchPlan;
}

type NamedTableEndpoint = Pick<SqlTableSource, "name" | "endpoint">;

/** Matches parameters that sort, project or count rows, such as `order[id]`, `sort_by` and `$select`. */
const NON_FILTER_PARAMETER_PATTERN = /^(order(\[|$|_?by)|sort|\$(orderby|select|count|inlinecount)$)/i;
const MAX_SUGGESTED_FILTERS = 40;
/** A subset has at least this many rows, so that column types are inferred from more than a few values. */
export const MIN_SUBSET_ROWS = 20;

/**
 * Returns `endpoint` without its defaults, which `resolveTableArguments` has already applied.
 * It is memoized because the compiled argument schema is cached by endpoint identity.
 */
const removeEndpointDefaults = memoizeByKey((endpoint: Endpoint): Endpoint => {
  // An empty default stays, because that is how an operator disables OData's $orderby or $select.
  const emptyDefaults = Object.entries(endpoint.defaults).filter(([, value]) => String(value) === "");
  return { ...endpoint, defaults: Object.fromEntries(emptyDefaults) };
});

function isPaginationInput({ wireName = "" }: ToolInput, { pagination }: Endpoint): boolean {
  return getPaginationParameterNames(pagination).some((name) => name === wireName || name.startsWith(`${wireName}[`));
}

/** Returns the inputs of `endpoint` that determine which rows it returns. */
export function getFilterInputs(endpoint: Endpoint): Endpoint["inputs"] {
  return endpoint.inputs.filter(
    (input) => !isPaginationInput(input, endpoint) && !NON_FILTER_PARAMETER_PATTERN.test(input.wireName ?? ""),
  );
}

/** Merges `callerArgs` over the namespace's defaults. Throws if `callerArgs` has a pagination argument. */
export function resolveTableArguments({ name, endpoint }: NamedTableEndpoint, callerArgs: JsonObject = {}): JsonObject {
  const builtInArgument = Object.keys(callerArgs).find((argument) => argument === "_rows" || argument === "_cursor");
  if (builtInArgument) throw createPaginationArgumentError(name, builtInArgument);
  const normalizedArgs = prefixArgumentErrors(name, () =>
    new ArgumentParser(endpoint.inputs).normalizeArguments(callerArgs),
  );
  const args = { ...endpoint.defaults, ...normalizedArgs };
  for (const input of endpoint.inputs) {
    if (!isPaginationInput(input, endpoint)) continue;
    if (input.name in normalizedArgs) throw createPaginationArgumentError(name, input.name);
    // A default page or offset would skip rows, and a default page size is tuned for a model's context window.
    delete args[input.name];
  }
  return { ...args, ...getRequiredPaginationDefaults(endpoint.inputs) };
}

/** Validates the resolved `args` as the list tool would for `caller`, and returns the request without pagination. */
export function buildTableRequest(
  { name, endpoint }: NamedTableEndpoint,
  args: JsonObject,
  apiClient: ApiClient,
  caller: Caller,
): ApiRequest {
  return prefixArgumentErrors(
    name,
    () => parseEndpointCall(removeEndpointDefaults(endpoint), apiClient, args, caller).request,
  );
}

/** Merges into the plan's `args` each of `filterArgumentSets` that passes validation. Returns `undefined` if none does. */
export function mergePushdownArguments(
  { source, args }: TableFetchPlan,
  filterArgumentSets: JsonObject[],
  apiClient: ApiClient,
  caller: Caller,
): JsonObject | undefined {
  let pushdownArgs: JsonObject | undefined;
  for (const filterArgs of filterArgumentSets) {
    const candidateArgs = { ...(pushdownArgs ?? args) };
    try {
      const normalizedArgs = new ArgumentParser(source.endpoint.inputs).normalizeArguments(filterArgs);
      for (const [name, value] of Object.entries(normalizedArgs))
        candidateArgs[name] = isObject(value) ? { ...(candidateArgs[name] as JsonObject), ...value } : value;
      // Called only for its validation.
      buildTableRequest(source, candidateArgs, apiClient, caller);
      pushdownArgs = candidateArgs;
    } catch (error) {
      if (!(error instanceof CallError)) throw error;
    }
  }
  return pushdownArgs;
}

/** Creates the error for a `source` that cannot be read completely. It suggests the filters of `sourceToFilter`. */
export function createIncompleteTableError(
  source: NamedTableEndpoint,
  reason: string,
  sourceToFilter: NamedTableEndpoint = source,
): CallError {
  const { name, endpoint } = sourceToFilter;
  const filterNames = getFilterInputs(endpoint).map((input) => input.name);
  const hint =
    filterNames.length === 0
      ? `${endpoint.name} has no filter that would reduce its rows.`
      : `To read fewer rows, pass arguments: {"${name}": {…}} with any of ${filterNames.slice(0, MAX_SUGGESTED_FILTERS).join(", ")}.`;
  return new CallError(
    "incompleteTable",
    `The query has no result, because ${source.name} cannot be read completely. ${reason} ${hint}`,
  );
}

function createPaginationArgumentError(tableName: string, argument: string): CallError {
  return new CallError(
    "paginationArgumentInQuery",
    `arguments.${tableName}: "${argument}" is a pagination argument, and a query always reads all pages. Use a filter, or LIMIT.`,
  );
}

/** Runs `task`, and prefixes the message of any argument error with `arguments.<tableName>`. */
function prefixArgumentErrors<Result>(tableName: string, task: () => Result): Result {
  try {
    return task();
  } catch (error) {
    throw error instanceof CallError && error.kind === "argument"
      ? error.withMessage(`arguments.${tableName}: ${error.message}`)
      : error;
  }
}
