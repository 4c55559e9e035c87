import { getErrorMessage, SetupError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import { MASK } from "../../core/json/secret-fields.ts";
import { toUnderscoreName } from "../../core/text/tool-patterns.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { formatPaginationPlan } from "../../namespaces/pagination/plan.ts";
import { getTokenPlacement } from "../../proxy/token-form/placement.ts";
import { type LoadedCatalog, loadCatalog } from "../../service/api-instance.ts";
import { selectProfile } from "../../service/profiles/select-profile.ts";
import { loadSettings, type SettingsFlags } from "../../settings/load.ts";
import type { Settings } from "../../settings/settings.ts";
import { SqlTableCatalog } from "../../sql/tables/table-catalog.ts";
import { resolveViewCatalog } from "../../sql/view-catalog.ts";
import { loadViewDefinitions } from "../../sql/views.ts";
import { joinEscapedLines } from "../format.ts";

interface InspectedApi extends LoadedCatalog {
  profileName?: string;
}

interface PresetDescription {
  name: string;
  profile?: string;
  views: string[];
  omittedViews: Record<string, string>;
}

export async function runInspectCommand(flags: SettingsFlags & { json?: boolean; profile?: string }): Promise<void> {
  const apis = await loadInspectedApis(await loadSettings(flags), flags.profile);
  if (!flags.json) return console.log(apis.map((api) => joinEscapedLines(formatInspectReport(api))).join("\n\n"));
  const tools = apis.flatMap((api) => api.endpoints.map((endpoint) => toToolJson(endpoint, api)));
  const withheld = apis.flatMap(({ withheld, profileName }) =>
    withheld.map(({ method, path, reason }) => ({ method, path, reason, profile: profileName })),
  );
  const presets = apis.flatMap((api) => describePreset(api) ?? []);
  console.log(JSON.stringify({ tools, withheld, presets: presets.length > 0 ? presets : undefined }, null, 2));
}

/** Loads the catalog of the profile that `requestedProfile` selects, or of every profile. */
async function loadInspectedApis(
  rootSettings: Settings,
  requestedProfile: string | undefined,
): Promise<InspectedApi[]> {
  if (rootSettings.profiles.length === 0) {
    if (requestedProfile !== undefined)
      throw new SetupError("invalidUsage", "--profile was passed, but the settings define no profiles.");
    return [await loadCatalog(rootSettings)];
  }
  const apis: InspectedApi[] = [];
  const profiles =
    requestedProfile === undefined
      ? rootSettings.profiles
      : [selectProfile(rootSettings.profiles, requestedProfile, "--profile")];
  for (const { name, settings } of profiles) {
    const catalog = await loadCatalog(settings).catch((error: unknown) => {
      throw new SetupError("invalidProfile", `profiles.${name}: ${getErrorMessage(error)}`, { cause: error });
    });
    apis.push({ ...catalog, profileName: name });
  }
  return apis;
}

function formatEndpointName({ name }: Endpoint, { settings }: InspectedApi): string {
  return settings.tools.names === "underscore" ? toUnderscoreName(name) : name;
}

function toToolJson(endpoint: Endpoint, api: InspectedApi): JsonObject {
  const { operation, kind, description, inputSchema } = endpoint;
  return {
    name: formatEndpointName(endpoint, api),
    profile: api.profileName,
    path: operation.path,
    kind,
    paging: kind === "list" ? formatPaginationPlan(endpoint.pagination) : undefined,
    description,
    inputSchema,
    annotations: { readOnlyHint: true },
  };
}

function formatInspectReport(api: InspectedApi): string[] {
  const { spec, endpoints, withheld, profileName } = api;
  const nameWidth = Math.max(0, ...endpoints.map(({ name }) => name.length));
  const toolLines = endpoints.map((endpoint) => {
    const paginationNote = endpoint.kind === "list" ? `  [paging: ${formatPaginationPlan(endpoint.pagination)}]` : "";
    return `  ${formatEndpointName(endpoint, api).padEnd(nameWidth)}  ${endpoint.operation.path}${paginationNote}`;
  });
  const withheldGets = withheld.filter(({ method }) => method === "GET");
  const otherMethodCount = withheld.length - withheldGets.length;
  return [
    `${profileName ? `${profileName}: ` : ""}${spec.title}: ${toolLines.length} ${toolLines.length === 1 ? "tool" : "tools"}`,
    `A caller's token is sent ${formatTokenLocation(api)}.`,
    ...formatPresetLines(api),
    "",
    ...toolLines.sort(),
    ...(withheld.length > 0 ? ["", `Withheld: ${withheld.length}`] : []),
    ...withheldGets.map(({ path, reason }) => `  GET ${path}  ${reason}`),
    ...(otherMethodCount > 0
      ? [`  ${otherMethodCount} with other methods, because Vitrine sends only GET. --json lists them.`]
      : []),
    ...(withheldGets.some(({ isHeuristic }) => isHeuristic)
      ? ["", "If one of these has no side effects, add its path to tools.allow."]
      : []),
  ];
}

function describePreset(api: InspectedApi): PresetDescription | undefined {
  const { settings, profileName } = api;
  if (!settings.appliedPreset) return undefined;
  const tableCatalog = new SqlTableCatalog({ settings, catalog: api });
  const { views, omittedViews } = resolveViewCatalog(loadViewDefinitions(settings), tableCatalog);
  return {
    name: settings.appliedPreset.name,
    profile: profileName,
    views: [...views.values()].flatMap(({ isInternal, signature }) => (isInternal ? [] : signature)),
    omittedViews: Object.fromEntries(omittedViews),
  };
}

function formatPresetLines(api: InspectedApi): string[] {
  const preset = describePreset(api);
  if (!preset) return [];
  return [
    `Preset: ${preset.name}${api.settings.preset === "auto" ? " (recognized from the spec; preset: none disables it)" : ""}`,
    ...(preset.views.length > 0 ? [`  Views: ${preset.views.join(", ")}`] : []),
    ...Object.entries(preset.omittedViews).map(([name, reason]) => `  Omitted: ${name}. ${reason}`),
  ];
}

function formatTokenLocation({ spec, settings }: InspectedApi): string {
  const { location, prefixes, describedPrefix } = getTokenPlacement({ token: MASK }, settings.upstream, spec);
  const locationText = `in the ${location.in === "query" ? "query parameter" : location.in} ${location.name}`;
  if (prefixes.length > 1 && describedPrefix === undefined)
    return `${locationText}, with the prefix that the API is found to read (upstream.tokenPrefix)`;
  if (location.name === "authorization" && prefixes[0] === "Bearer") return "as a bearer token";
  return prefixes[0] ? `${locationText}, after "${prefixes[0]}"` : locationText;
}
