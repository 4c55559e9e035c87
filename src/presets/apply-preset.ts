/** Merges a preset with the operator's settings, which take precedence. */
import type { Catalog } from "../namespaces/endpoint.ts";
import type { Settings } from "../settings/settings.ts";
import { mergePresetNamespaces } from "./merge-namespaces.ts";
import { readPreset } from "./preset-file.ts";

const VERSION_VALUE_PATTERN = /^[\w.-]{1,64}$/;

/** Returns `settings` with the preset `nameOrPath` applied. `catalog` was built from `settings` alone. */
export async function applyPreset(nameOrPath: string, settings: Settings, catalog: Catalog): Promise<Settings> {
  const { settings: presetSettings, versionHeader, ...appliedPreset } = await readPreset(nameOrPath);
  const { version } = catalog.spec;
  const presetLimits = Object.entries(presetSettings.upstream ?? {}).filter(
    ([key]) => !settings.configuredUpstreamKeys.includes(key),
  );
  const upstream = { ...settings.upstream, ...Object.fromEntries(presetLimits) };
  upstream.listConcurrency = Math.min(upstream.listConcurrency, upstream.concurrency);
  if (versionHeader && VERSION_VALUE_PATTERN.test(version) && !upstream.forwardHeaders.includes(versionHeader))
    upstream.headers = { [versionHeader]: version, ...upstream.headers };
  return {
    ...settings,
    upstream,
    sql: { ...presetSettings.sql, ...settings.sql },
    namespaces: mergePresetNamespaces(presetSettings.namespaces ?? {}, settings.namespaces, catalog),
    appliedPreset,
  };
}
