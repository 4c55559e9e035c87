import { hash } from "node:crypto";
import type { Caller } from "../../core/caller.ts";
import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { getToolOverrides } from "../../namespaces/overrides.ts";
import { VERSION } from "../../package.ts";
import type { ApiClient } from "../../proxy/api-client.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";

/**
 * Returns a hash of everything but the API's data that determines the rows that `caller` gets from `source`. A table
 * that was stored under another fingerprint is not used. It covers the tools that are denied, because a row can embed
 * records of any other tool.
 */
export function computeTableFingerprint(source: SqlTableSource, apiClient: ApiClient, caller: Caller): string {
  const deniedNames = apiClient.catalog.endpoints.flatMap(({ name }) => (isToolAllowed(caller, name) ? [] : name));
  return hash("sha256", JSON.stringify([computeSourceFingerprint(source, apiClient), deniedNames]), "base64url");
}

const computeSourceFingerprint = memoizeByKey((source: SqlTableSource, { settings, catalog }: ApiClient): string => {
  function describeEndpoint({ name, operation, inputs, defaults, pagination }: Endpoint): unknown {
    const overrides = getToolOverrides(name, settings.namespaces).map(({ paging, sync }) => [paging, sync]);
    const parameters = inputs.map(({ name, description, schema, parameter }) => [
      [name, description, schema],
      [parameter.name, parameter.in, parameter.style, parameter.explode],
    ]);
    const { path, description, mediaTypes } = operation;
    return [name, path, description, mediaTypes, parameters, stringifyLosslessJson(defaults), pagination, overrides];
  }

  const relatedEndpoints = [
    source.getEndpoint ?? [],
    source.subCollections.map(({ source }) => source.endpoint),
  ].flat();
  const { mask, unmask } = settings.tools;
  const description = [
    // Another release may read, mask or verify rows differently.
    VERSION,
    catalog.spec.basePath,
    [source.endpoint, ...relatedEndpoints].map(describeEndpoint),
    source.rowSchema,
    [mask, unmask, catalog.excludedEndpoints.map(({ name }) => name)],
  ];
  const replaceCollection = (_key: string, value: unknown): unknown =>
    value instanceof Map || value instanceof Set ? [...value] : value;
  return hash("sha256", JSON.stringify(description, replaceCollection), "base64url");
});
