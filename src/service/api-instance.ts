import { authorizeRequest } from "../access/authorization/authorize-request.ts";
import { SecretFieldMatcher } from "../core/json/secret-fields.ts";
import { toUnderscoreName } from "../core/text/tool-patterns.ts";
import type { Tool, ToolDefinition } from "../core/tool.ts";
import { buildCatalog } from "../namespaces/catalog.ts";
import type { Catalog } from "../namespaces/endpoint.ts";
import { loadSpec } from "../openapi/load-spec.ts";
import { getODataServiceRoot } from "../openapi/odata/metadata-url.ts";
import { recognizePreset } from "../presets/built-in-presets.ts";
import type { ApiClient } from "../proxy/api-client.ts";
import { createStoredCredential, type StoredCredential } from "../proxy/credentials/stored-credential.ts";
import { createSpecDownloader } from "../proxy/spec-download.ts";
import { Upstream } from "../proxy/upstream.ts";
import type { Settings } from "../settings/settings.ts";
import type { SqlContext } from "../sql/context.ts";
import type { SqlResources } from "../sql/resources.ts";
import { createSqlTools } from "../sql/tools.ts";
import { createDiscoveryTools } from "../tools/discovery/discovery-tools.ts";
import { createEndpointTool } from "../tools/endpoint/endpoint-tool.ts";

/** One upstream API: its client, and the tools that were compiled from its spec. */
export interface ApiInstance extends ApiClient {
  tools: ToolDefinition[];
  /**
   * The executable tools, keyed by underscore name so that both name styles resolve. `vitrine.call` is only in `tools`,
   * because it is unwrapped instead of executed.
   */
  toolsByName: Map<string, Tool>;
  loadSqlContext(): Promise<SqlContext>;
  close(): Promise<void>;
}

export interface LoadedCatalog extends Catalog {
  /** The settings that the catalog was built with, which include the preset's. */
  settings: Settings;
}

/**
 * Loads the spec and compiles its catalog. The API is contacted only if it serves the spec, as with OData `$metadata`.
 */
export async function loadCatalog(settings: Settings): Promise<LoadedCatalog> {
  const storedCredential = createStoredCredential(settings.upstream, () => getServiceRootPath(settings));
  try {
    return await loadCatalogWithCredential(settings, storedCredential);
  } finally {
    await storedCredential?.close?.();
  }
}

/** Loads the spec that `settings` names, and creates the API's client and tools. */
export async function openApiInstance(settings: Settings, sqlResources: SqlResources): Promise<ApiInstance> {
  let catalog: LoadedCatalog | undefined;
  const storedCredential = createStoredCredential(
    settings.upstream,
    () => catalog?.spec.basePath ?? getServiceRootPath(settings),
  );
  try {
    catalog = await loadCatalogWithCredential(settings, storedCredential);
    return createApiInstance(catalog.settings, catalog, sqlResources, storedCredential);
  } catch (error) {
    await storedCredential?.close?.();
    throw error;
  }
}

async function loadCatalogWithCredential(
  settings: Settings,
  storedCredential?: StoredCredential,
): Promise<LoadedCatalog> {
  const spec = await loadSpec(settings.spec, createSpecDownloader(settings.upstream, storedCredential));
  const catalog = buildCatalog(spec, settings);
  const preset = settings.preset === "auto" ? recognizePreset(spec) : settings.preset;
  if (preset === undefined || preset === "none") return { ...catalog, settings };
  // A preset is matched against the tools of the first catalog, and changes them in the second.
  const { applyPreset } = await import("../presets/apply-preset.ts");
  const mergedSettings = await applyPreset(preset, settings, catalog);
  return { ...buildCatalog(spec, mergedSettings), settings: mergedSettings };
}

/**
 * Derives an OData service's root path from its `$metadata` URL, for a login that must happen before the spec is
 * loaded. Returns an empty string for any other `spec`.
 */
function getServiceRootPath({ spec }: Settings): string {
  const serviceRoot = URL.canParse(spec) ? getODataServiceRoot(new URL(spec)) : undefined;
  return serviceRoot?.slice(new URL(serviceRoot).origin.length) ?? "";
}

function createApiInstance(
  settings: Settings,
  catalog: Catalog,
  sqlResources: SqlResources,
  storedCredential?: StoredCredential,
): ApiInstance {
  const secretNames = new SecretFieldMatcher(settings.tools.mask, settings.tools.unmask);
  const upstream = new Upstream(
    settings,
    catalog.spec,
    {
      authorizeRequest: (caller, request) => authorizeRequest(caller, request, catalog),
      findToolName: (path) => catalog.routeMatcher.match(path)?.endpoint?.name,
      secretNames,
      onUnauthorized: (caller) => sqlResources.evictCaller(caller.identityKey),
    },
    storedCredential,
  );
  const apiClient: ApiClient = {
    settings,
    catalog,
    upstream,
    secretNames,
  };
  const { searchTool, callToolDefinition } = createDiscoveryTools(catalog, settings.limits);
  const { sqlTools, loadSqlContext } = createSqlTools(apiClient, sqlResources);
  const tools = [
    ...catalog.endpoints.map((endpoint) => createEndpointTool(endpoint, apiClient)),
    ...sqlTools.filter((tool) => catalog.isToolIncluded(tool.name)),
    searchTool,
  ];
  return {
    ...apiClient,
    tools: [...tools, callToolDefinition],
    toolsByName: new Map(tools.map((tool) => [toUnderscoreName(tool.name), tool])),
    loadSqlContext,
    async close() {
      await Promise.all([upstream.close(), storedCredential?.close?.()]);
    },
  };
}
