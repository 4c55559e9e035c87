/** Determines how a list is asked for its changed rows: from the `sync` setting, and otherwise from the spec. */

import type { JsonSchema } from "../../core/json/schema.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { normalizeName } from "../../core/text/words.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { getToolOverrides } from "../../namespaces/overrides.ts";
import { inferEdmType } from "../../openapi/odata/edm.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import type { SyncDeletions, SyncSettings, SyncTimeFormat } from "../../settings/sections/sync.ts";
import type { SqlValueSchema } from "../tables/row-schema.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";

export interface SyncPlan {
  /** The dotted path of the row field that has the time of the last change. */
  field: string;
  /** Where the time is sent. For `filter`, `name` is an OData condition with the placeholder `{since}`. */
  location: "parameter" | "header" | "filter";
  name: string;
  /** If absent, the time is sent in the form in which the rows have it. */
  format?: SyncTimeFormat;
  deletions?: SyncDeletions;
  /** The arguments that list the rows which can change while `field` does not. */
  recheck?: SyncSettings["recheck"];
}

type SyncTarget = Pick<SyncPlan, "location" | "name" | "format">;

/** These patterns match normalized names, such as `updatedat`, `lastmodifieddatetime` and `updateddateutc`. */
const MODIFIED_TIME =
  "(date|time)?(last)?(updated?|modified|modification|changed?|edited)(at|on|date|time|datetime|timestamp)?(utc|gmt)?";
const MODIFIED_FIELD_PATTERN = new RegExp(`^${MODIFIED_TIME}$`);
const MODIFIED_SINCE_PATTERN = new RegExp(
  `^(filters?)?((since|min|from|after)${MODIFIED_TIME}|${MODIFIED_TIME}(since|after|from|min|start|gte?|ge))$`,
);
/** A parameter that is called only `since` counts if its description mentions changes. */
const MODIFIED_DESCRIPTION_PATTERN = /\b(updated|modified|changed)\b/i;
const FORMAT_BY_SCHEMA_FORMAT: Record<string, SyncTimeFormat> = { date: "date", "unix-time": "unix" };

/** Returns the plan for refreshing `source`, or `undefined` if `sync` is false or no way to ask for changes is known. */
export const getSyncPlan: (source: SqlTableSource, apiClient: ApiClient) => SyncPlan | undefined = memoizeByKey(
  (source: SqlTableSource, apiClient: ApiClient): SyncPlan | undefined => {
    const { endpoint, rowSchema } = source;
    const overrides = getToolOverrides(endpoint.name, apiClient.settings.namespaces);
    const settings = overrides.findLast(({ sync }) => sync !== undefined)?.sync ?? {};
    if (settings === false) return undefined;
    const field = settings.field ?? findModifiedField(rowSchema);
    if (field === undefined) return undefined;
    const target =
      getConfiguredTarget(settings, endpoint) ?? inferTarget(endpoint) ?? inferODataTarget(endpoint, field, apiClient);
    const deletions = settings.deletions === true ? {} : settings.deletions || undefined;
    return (
      target && { ...target, field, format: settings.format ?? target.format, deletions, recheck: settings.recheck }
    );
  },
);

/** Returns the path of the only field of `rowSchema` that is named like a modification time. */
function findModifiedField({ fields }: SqlValueSchema): string | undefined {
  const findNames = (schemas: SqlValueSchema["fields"] = new Map()): string[] =>
    [...schemas]
      .filter(([name, { kind }]) => kind !== "boolean" && MODIFIED_FIELD_PATTERN.test(normalizeName(name)))
      .map(([name]) => name);
  const topLevelNames = findNames(fields);
  const nestedPaths = [...(fields ?? [])]
    .filter(([name]) => /^(meta|metadata|attributes)$/i.test(name))
    .flatMap(([name, schema]) => findNames(schema.fields).map((childName) => `${name}.${childName}`));
  const paths = topLevelNames.length > 0 ? topLevelNames : nestedPaths;
  // Of `UpdateDate`, `UpdateTime` and `UpdateDateTime`, the second is only a time of day, and the third is the most precise.
  const isSuperseded = (path: string): boolean =>
    [`${path}time`, path.replace(/time$/, "date")].some(
      (name) => name !== path && paths.map(normalizeName).includes(name),
    );
  const [path, otherPath] = paths.filter((candidate) => !isSuperseded(normalizeName(candidate)));
  return otherPath === undefined ? path : undefined;
}

function getConfiguredTarget({ parameter, header, filter }: SyncSettings, endpoint: Endpoint): SyncTarget | undefined {
  if (filter !== undefined) return { location: "filter", name: filter };
  if (header !== undefined) return createHeaderTarget(header, endpoint);
  if (parameter === undefined) return undefined;
  const target = listParameterTargets(endpoint).find(({ name, argument }) => [name, argument].includes(parameter));
  return { location: "parameter", name: target?.name ?? parameter, format: target?.format };
}

/** `If-Modified-Since` takes an HTTP date, unless the spec declares it as a date-time. */
function createHeaderTarget(header: string, { inputs }: Endpoint): SyncTarget {
  const name = header.toLowerCase();
  const schema = inputs.find(({ parameter }) => parameter.name.toLowerCase() === name)?.schema;
  const isHttpDate = name === "if-modified-since" && schema?.format !== "date-time";
  return { location: "header", name, format: isHttpDate ? "httpDate" : undefined };
}

function inferTarget(endpoint: Endpoint): SyncTarget | undefined {
  const target = listParameterTargets(endpoint).find(
    ({ name, description = "" }) =>
      MODIFIED_SINCE_PATTERN.test(normalizeName(name)) ||
      (name === "since" && MODIFIED_DESCRIPTION_PATTERN.test(description)),
  );
  if (target) return { location: "parameter", name: target.name, format: target.format };
  const hasHeader = endpoint.inputs.some(
    ({ parameter }) => parameter.in === "header" && parameter.name.toLowerCase() === "if-modified-since",
  );
  return hasHeader ? createHeaderTarget("if-modified-since", endpoint) : undefined;
}

/** Lists the query parameters of `endpoint`, with one such as `updated[gte]` for each property of a deep object. */
function listParameterTargets({
  inputs,
}: Endpoint): { name: string; argument?: string; description?: string; format?: SyncTimeFormat }[] {
  const getFormat = ({ format }: JsonSchema): SyncTimeFormat | undefined => FORMAT_BY_SCHEMA_FORMAT[String(format)];
  return inputs.flatMap(({ name: argument, description, schema, parameter }) => {
    if (parameter.in !== "query") return [];
    const properties = parameter.style === "deepObject" ? Object.entries(schema.properties ?? {}) : [];
    return [
      { name: parameter.name, argument, description, format: getFormat(schema) },
      ...properties.map(([key, child]) => ({ name: `${parameter.name}[${key}]`, format: getFormat(child) })),
    ];
  });
}

function inferODataTarget({ odata, inputs }: Endpoint, field: string, { catalog }: ApiClient): SyncTarget | undefined {
  const hasFilter = inputs.some(({ parameter }) => parameter.name === "$filter");
  if (!odata || !hasFilter || odata.isAggregate || odata.unfilterableProperties.has(field)) return undefined;
  const createTarget = (literal: string, format: SyncTimeFormat): SyncTarget => ({
    location: "filter",
    name: `${field} ge ${literal}`,
    format,
  });
  switch (inferEdmType(odata.properties.get(field), catalog.spec.resolveRef, odata.version)) {
    case "Edm.DateTimeOffset":
      return createTarget(odata.version === 4 ? "{since}" : "datetimeoffset'{since}'", "dateTime");
    case "Edm.DateTime":
      return createTarget("datetime'{since}'", "localDateTime");
    case "Edm.Date":
      return createTarget("{since}", "date");
    default:
      return undefined;
  }
}
