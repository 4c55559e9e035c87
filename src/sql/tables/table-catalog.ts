/** Maps the endpoints of one API to SQL tables. */

import type { Caller } from "../../core/caller.ts";
import { memoize } from "../../core/memoize.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import { toSingular } from "../../core/text/words.ts";
import type { Endpoint, ParameterInput } from "../../namespaces/endpoint.ts";
import { getToolDescriptionOverride, getToolOverrides } from "../../namespaces/overrides.ts";
import type { RefResolver } from "../../openapi/model.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import type { CellTableSettings, ColumnSettings } from "../../settings/sections/sql.ts";
import { findOwnerPathKeys, getPathInputs, getPathKey } from "./related-endpoints.ts";
import { buildReportRowSchema, canReturnRows, isReportEndpoint } from "./report-layout.ts";
import { applyTypeOverride, buildRowSchema, findNestedArrays, type SqlValueSchema } from "./row-schema.ts";

/** An endpoint that supplies the rows of one table and of its child tables. */
export interface SqlTableSource {
  /** Unique in the process, to distinguish sources of the same `name` in different profiles. */
  id: number;
  /** The table name, such as `invoices` or `contracts_paymentScheduleLines`. */
  name: string;
  endpoint: Endpoint;
  /** The `description` setting of the tool or its namespace. */
  description?: string;
  /** The response is a report or one record. Its arguments decide its amounts, so a query never adds to them. */
  isReport: boolean;
  /** The `csv` setting of the tool or its namespace. */
  csvSettings?: CellTableSettings;
  /** Computed on first access. */
  readonly rowSchema: SqlValueSchema;
  columnOverrides: Record<string, ColumnSettings>;
  /** The fields that may be a row's key, most likely first. */
  keyCandidates: string[];
  /** Set for a sub-collection, such as `/contracts/{id}/lines`. */
  parent?: SqlTableParent;
  /** The lists below one record, each with the rest of its path as its `name`. */
  subCollections: { name: string; source: SqlTableSource }[];
  /** The endpoint that returns one record of the list. */
  getEndpoint?: Endpoint;
}

export interface SqlTableParent {
  source: SqlTableSource;
  /** The path inputs of the sub-collection, in order. The parent's rows supply those that the query does not. */
  inputs: ParameterInput[];
  /** The last of `inputs`. */
  input: ParameterInput;
}

/** A table of the top-level rows of `source`, or a child table of an array that is nested in those rows. */
export interface SqlTable {
  name: string;
  source: SqlTableSource;
  /** For a child table, the lowercase part of `name` after the source's name: `lines` in `invoices_lines`. */
  nestedPath?: string;
}

export interface SqlChildTable extends SqlTable {
  /** The schema of the nested array. */
  schema: SqlValueSchema;
}

type TableCatalogInput = Pick<ApiClient, "settings" | "catalog">;

let lastSourceId = 0;

export class SqlTableCatalog {
  /** The sources that are lists. */
  readonly sources: SqlTableSource[];
  /** `sources`, followed by the reports and single records. */
  readonly #allSources: SqlTableSource[];
  readonly #sourcesByName = new Map<string, SqlTableSource>();

  constructor(apiClient: TableCatalogInput) {
    const { endpoints } = apiClient.catalog;
    const addSource = (endpoint: Endpoint): SqlTableSource => {
      const baseName = endpoint.name.replace(/\.list$/, "").replace(".", "_");
      let name = baseName;
      for (let suffix = 2; this.#sourcesByName.has(name.toLowerCase()); suffix++) name = `${baseName}${suffix}`;
      const source = createTableSource(name, endpoint, apiClient);
      this.#sourcesByName.set(name.toLowerCase(), source);
      return source;
    };
    this.sources = endpoints.filter(({ kind }) => kind === "list").map(addSource);
    const otherEndpoints = endpoints.filter((endpoint) => endpoint.kind !== "list" && canReturnRows(endpoint));
    this.#allSources = [...this.sources, ...otherEndpoints.map(addSource)];
    linkRelatedEndpoints(this.sources, apiClient.catalog.endpoints);
  }

  /** Returns the sources whose list tool `caller` may use. */
  getAllowedSources(caller: Caller): SqlTableSource[] {
    return this.sources.filter(({ endpoint }) => isToolAllowed(caller, endpoint.name));
  }

  /** Returns the sources whose tool `caller` may use, including reports and single records. */
  getReadableSources(caller: Caller): SqlTableSource[] {
    return this.#allSources.filter(({ endpoint }) => isToolAllowed(caller, endpoint.name));
  }

  /** Finds a source by its table name, ignoring case, or by its tool name. */
  findSource(name: string): SqlTableSource | undefined {
    return (
      this.#sourcesByName.get(name.toLowerCase()) ?? this.#allSources.find(({ endpoint }) => endpoint.name === name)
    );
  }

  /**
   * Resolves `tableName`, ignoring case. Any `<source>_<path>` resolves to a child table, because the rows may have an
   * array that the spec does not declare. `hasArguments` returns whether the query has arguments for a source.
   */
  findTable(tableName: string, hasArguments: (source: SqlTableSource) => boolean = () => false): SqlTable | undefined {
    const name = tableName.toLowerCase();
    const exactSource = this.#sourcesByName.get(name);
    for (let index = name.lastIndexOf("_"); index > 0; index = name.lastIndexOf("_", index - 1)) {
      const source = this.#sourcesByName.get(name.slice(0, index));
      if (!source) continue;
      const nestedPath = name.slice(index + 1);
      const declaredTable = getChildTables(source).find((childTable) => childTable.nestedPath === nestedPath);
      // A sub-collection of the same name costs one request per parent row. The nested list is preferred if it has an
      // envelope, which reports when it is partial, unless the query has arguments for the sub-collection.
      // A declared child table is also preferred to a report or a record.
      const isNestedPreferred =
        exactSource?.endpoint.kind === "list" ? declaredTable?.schema.hasEnvelope : declaredTable;
      if (exactSource && (!isNestedPreferred || hasArguments(exactSource))) break;
      return declaredTable ?? { name: `${source.name}_${tableName.slice(index + 1)}`, source, nestedPath };
    }
    return exactSource && { name: exactSource.name, source: exactSource };
  }
}

/** Returns a child table of `source` for each array of objects in `rowSchema`. */
export function getChildTables(source: SqlTableSource, rowSchema: SqlValueSchema = source.rowSchema): SqlChildTable[] {
  return findNestedArrays(rowSchema).map(({ path, schema }) => ({
    name: [source.name, ...path].join("_"),
    source,
    nestedPath: path.join("_").toLowerCase(),
    schema,
  }));
}

/** Finds the source whose rows supply the last path parameters of `endpoint`. */
function findOwner(
  endpoint: Endpoint,
  sourcesByPathKey: Map<string, SqlTableSource>,
): { source: SqlTableSource; remainingPath: string } | undefined {
  const { pathKeys, remainingPath } = findOwnerPathKeys(endpoint);
  const source = pathKeys.map((pathKey) => sourcesByPathKey.get(pathKey)).find(Boolean);
  return source && source.endpoint !== endpoint ? { source, remainingPath } : undefined;
}

/** Sets the `parent`, `subCollections` and `getEndpoint` of each of `sources`, by the paths of `endpoints`. */
function linkRelatedEndpoints(sources: SqlTableSource[], endpoints: Endpoint[]): void {
  const sourcesByPathKey = new Map(sources.map((source) => [getPathKey(source.endpoint), source]));
  const sourcesByEndpoint = new Map(sources.map((source) => [source.endpoint, source]));
  for (const endpoint of endpoints) {
    const owner = findOwner(endpoint, sourcesByPathKey);
    if (!owner) continue;
    const source = sourcesByEndpoint.get(endpoint);
    const inputs = getPathInputs(endpoint);
    const input = inputs.at(-1);
    if (source && input) {
      source.parent = { source: owner.source, input, inputs };
      owner.source.subCollections.push({ name: owner.remainingPath, source });
    } else if (endpoint.kind === "get" && owner.remainingPath === "") owner.source.getEndpoint ??= endpoint;
  }
  // `/invoices/search` has the records of `/invoices`.
  for (const source of sources) {
    const collectionPathKey = getPathKey(source.endpoint).replace(/\/(search|list|all)$/, "");
    const collection = sourcesByPathKey.get(collectionPathKey) ?? source;
    source.getEndpoint ??= collection.getEndpoint;
    if (source.subCollections.length === 0) source.subCollections = collection.subCollections;
  }
}

function createTableSource(name: string, endpoint: Endpoint, { settings, catalog }: TableCatalogInput): SqlTableSource {
  const columnOverrides: SqlTableSource["columnOverrides"] = Object.assign(
    {},
    ...getToolOverrides(endpoint.name, settings.namespaces).map(({ columns }) => columns),
  );
  const singleFieldKeys = [endpoint.odata?.keyProperties ?? [], ...endpoint.pagination.candidateKeys]
    .filter((keyFields) => keyFields.length === 1)
    .flat();
  // `invoiceId` for `invoices`, and `lineId` for `invoices_lines`.
  const conventionalKey = `${toSingular(name.replace(/.*_/, ""))}Id`;
  const getRowSchema = memoize(() => buildSourceRowSchema(endpoint, columnOverrides, catalog.spec.resolveRef));
  return {
    id: ++lastSourceId,
    name,
    endpoint,
    description: getToolDescriptionOverride(endpoint, catalog.endpoints, settings.namespaces),
    isReport: isReportEndpoint(endpoint),
    csvSettings: getToolOverrides(endpoint.name, settings.namespaces).findLast(({ csv }) => csv)?.csv,
    columnOverrides,
    subCollections: [],
    // `@id` comes last: an IRI is unique too, but path parameters and references contain the `id`.
    keyCandidates: [...singleFieldKeys.filter((key) => key !== "@id"), conventionalKey, "@id"],
    get rowSchema(): SqlValueSchema {
      return getRowSchema();
    },
  };
}

function buildSourceRowSchema(
  endpoint: Endpoint,
  columnOverrides: SqlTableSource["columnOverrides"],
  resolveRef: RefResolver,
): SqlValueSchema {
  const { kind, recordSchema, odata } = endpoint;
  const declaredSchema = buildRowSchema(recordSchema, resolveRef);
  const rowSchema = kind === "list" ? declaredSchema : buildReportRowSchema(declaredSchema, endpoint);
  // Rows have navigation properties and their annotations only with $expand. They are then inferred from the data.
  for (const field of rowSchema.fields?.keys() ?? []) {
    if (odata && (odata.navigationProperties.has(field) || field.includes("@"))) rowSchema.fields?.delete(field);
  }
  for (const [path, settings] of Object.entries(columnOverrides)) applyTypeOverride(rowSchema, path, settings);
  return rowSchema;
}
