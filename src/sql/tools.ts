/** Defines the SQL tools. This module is loaded at start-up, and imports their implementations on first use. */

import { createRequire } from "node:module";
import type { Caller } from "../core/caller.ts";
import { CallError } from "../core/errors.ts";
import { EXPORT_FORMATS, type ExportFormat } from "../core/export.ts";
import type { JsonObject } from "../core/json/lossless.ts";
import { isToolAllowed } from "../core/permissions.ts";
import type { CallContext, Tool, ToolDefinition, ToolResult } from "../core/tool.ts";
import { ArgumentParser } from "../namespaces/arguments/argument-parser.ts";
import { buildInputSchema } from "../namespaces/arguments/input-schema.ts";
import type { ToolInput } from "../namespaces/endpoint.ts";
import { isSingletonNoun } from "../namespaces/path-segments.ts";
import type { ApiClient } from "../proxy/api-client.ts";
import { assertColumnFiltersExist } from "./column-overrides.ts";
import type { SqlContext } from "./context.ts";
import { canReadFiles } from "./files/file-access.ts";
import { SQL_GUARD_NAMES } from "./guard-names.ts";
import type { SqlProfileDirectory } from "./profiles/profile-directory.ts";
import type { SqlProfileResolver } from "./profiles/profile-resolver.ts";
import type { SqlQueryArguments } from "./query/run-query.ts";
import type { SqlResources } from "./resources.ts";
import { loadViewDefinitions } from "./views.ts";

const DUCKDB_PACKAGE_NAME = "@duckdb/node-api";
const DUCKDB_MISSING_MESSAGE = `SQL is not available: the optional dependency ${DUCKDB_PACKAGE_NAME} is not installed. Install Vitrine without --omit=optional, or set tools.exclude: ["sql.*"]. The list tools still work.`;

const SCHEMA_TOOL_DESCRIPTION =
  "The SQL tables and predefined views over this API, with their columns, joins and filters. Call it before sql.query.";
const SCHEMA_TOOL_INPUTS: ToolInput[] = [
  {
    name: "table",
    required: false,
    description: "One table or view, in detail. With *, the matching tables.",
    schema: { type: "string", maxLength: 500 },
  },
];

const QUERY_TOOL_DESCRIPTION =
  "Exact totals, rankings and joins in one call: runs one SELECT (DuckDB) over complete lists, or fails. Prefer it to paging and summing. Group money by currency. `/` and avg() are exact to 12 places: round() them.";
const QUERY_TOOL_INPUTS: ToolInput[] = [
  {
    name: "sql",
    required: true,
    description: "One SELECT.",
    schema: { type: "string", minLength: 1, maxLength: 20_000 },
  },
  {
    name: "arguments",
    required: false,
    description: "By table, the filters of its list tool: {table: {filter: value}}.",
    schema: { type: "object", additionalProperties: { type: "object" } },
  },
  {
    name: "fresh",
    required: false,
    description: "Read the lists again in full. Rarely needed.",
    schema: { type: "boolean" },
  },
  {
    name: "allow",
    required: false,
    description: "Disables a guard that rejected this query. Use only if the user wants such a total.",
    schema: { type: "array", items: { type: "string", enum: [...SQL_GUARD_NAMES] } },
  },
];

export interface SqlTool extends Tool {
  canReadSeveralProfiles: true;
  /** With `directory`, `caller` is not scoped to a profile. Without it, the tool reads only its own API. */
  prepareCall(args: JsonObject, caller: Caller, directory?: SqlProfileDirectory): ReturnType<Tool["prepareCall"]>;
}

export function isSqlTool(tool: ToolDefinition): tool is SqlTool {
  return "canReadSeveralProfiles" in tool;
}

const EXPORT_TOOL_DESCRIPTION =
  "Writes every row of a SELECT to a file for the user, and returns its link or path. Arguments as in sql.query.";
const EXPORT_TOOL_INPUTS: ToolInput[] = [
  ...QUERY_TOOL_INPUTS.filter(({ name }) => name !== "fresh").map(({ description, ...input }) => input),
  { name: "format", required: true, schema: { type: "string", enum: [...EXPORT_FORMATS] } },
];

/** Creates `sql.schema`, `sql.query` and `sql.export` for one API. Throws a `SetupError` for an invalid view file or column filter. */
export function createSqlTools(
  apiClient: ApiClient,
  resources: SqlResources,
): { sqlTools: SqlTool[]; loadSqlContext(): Promise<SqlContext> } {
  const viewDefinitions = loadViewDefinitions(apiClient.settings);
  const listEndpoints = apiClient.catalog.endpoints.filter(({ kind }) => kind === "list");
  assertColumnFiltersExist(listEndpoints, apiClient.settings);
  // Single records, such as that of `/me`, are no reason to offer SQL.
  const tableEndpoints = apiClient.catalog.endpoints.filter(
    ({ kind, namespace, operation }) =>
      kind === "list" ||
      (kind === "other" && /json|csv/.test(operation.mediaTypes.join()) && !isSingletonNoun([namespace])),
  );
  const isAvailable = isDuckDbInstalled();
  let sqlContextPromise: Promise<SqlContext> | undefined;

  function loadSqlContext(): Promise<SqlContext> {
    sqlContextPromise ??= import("./context.ts").then(async ({ createSqlContext }) =>
      createSqlContext(apiClient, viewDefinitions, {
        ...(await resources.load()),
        blobStore: await resources.openBlobStore(),
      }),
    );
    return sqlContextPromise;
  }

  function createTool(
    name: string,
    description: string,
    inputs: ToolInput[],
    runTool: (resolver: SqlProfileResolver, args: JsonObject, call: CallContext) => Promise<ToolResult>,
  ): SqlTool {
    const argumentParser = new ArgumentParser(inputs);
    return {
      name,
      description: isAvailable ? description : DUCKDB_MISSING_MESSAGE,
      inputSchema: buildInputSchema(inputs),
      isVisibleTo: (caller: Caller) =>
        tableEndpoints.some((endpoint) => isToolAllowed(caller, endpoint.name)) ||
        canReadFiles(caller, apiClient.settings),
      canReadSeveralProfiles: true,
      prepareCall(rawArgs, _caller, directory) {
        const args = argumentParser.parseArguments(rawArgs);
        return async (call) => {
          if (!isAvailable) throw new CallError("sqlUnavailable", DUCKDB_MISSING_MESSAGE);
          const { SqlProfileResolver } = await import("./profiles/profile-resolver.ts");
          return runTool(new SqlProfileResolver(await loadSqlContext(), call.caller, directory), args, call);
        };
      },
    };
  }

  /** Runs a query. Its rows go to a file if `args` or the call's `exportTarget` has a format. */
  async function runQueryTool(resolver: SqlProfileResolver, args: JsonObject, call: CallContext): Promise<ToolResult> {
    const query = args as JsonObject & SqlQueryArguments;
    const format = call.exportTarget?.format ?? (args.format as ExportFormat | undefined);
    if (!format) return (await import("./query/run-query.ts")).runSqlQueryTool(resolver, query, call);
    const { runSqlExportTool } = await import("./export/run-export.ts");
    return runSqlExportTool(resolver, { query, format, stores: resources.exportStores }, call);
  }

  const sqlTools = [
    createTool("sql.schema", SCHEMA_TOOL_DESCRIPTION, SCHEMA_TOOL_INPUTS, async (resolver, { table }, call) => {
      const { runSqlSchemaTool } = await import("./schema/profile-schema.ts");
      return runSqlSchemaTool(resolver, table as string | undefined, call);
    }),
    createTool("sql.query", QUERY_TOOL_DESCRIPTION, QUERY_TOOL_INPUTS, runQueryTool),
    createTool("sql.export", EXPORT_TOOL_DESCRIPTION, EXPORT_TOOL_INPUTS, runQueryTool),
  ];
  return { sqlTools, loadSqlContext };
}

function isDuckDbInstalled(): boolean {
  try {
    return Boolean(createRequire(import.meta.url).resolve(DUCKDB_PACKAGE_NAME));
  } catch {
    return false;
  }
}
