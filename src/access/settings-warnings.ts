import { DISCOVERY_TOOL_NAMES, SQL_TOOL_NAMES } from "../core/built-in-tools.ts";
import { formatSuggestion } from "../core/text/suggestions.ts";
import { createToolNameMatcher } from "../core/text/tool-patterns.ts";
import { isRedisUrl } from "../settings/sections/access.ts";
import type { AccessDependencies } from "./dependencies.ts";

/** Returns warnings about access settings that are valid, but probably not what the operator intended. */
export function getAccessWarnings(dependencies: AccessDependencies): string[] {
  const { auth, identity, hasExplicitForwardHeaders, profiles, server, store, upstream } = dependencies.settings;
  // A profile may be unavailable at start-up, so with profiles the tool names are not known yet.
  const warnings = profiles.length === 0 ? getUnmatchedPatternWarnings(dependencies) : [];
  if (auth.mode === "jwt" && hasExplicitForwardHeaders && upstream.forwardHeaders.length > 0 && !auth.claims?.tenants) {
    warnings.push(
      `Every caller may select any tenant of the stored credential through upstream.forwardHeaders (${upstream.forwardHeaders.join(", ")}). Set auth.claims.tenants.`,
    );
  }
  if (auth.mode === "jwt" && identity)
    warnings.push("In jwt mode, identity applies only to local callers. A token's claims are named in auth.claims.");
  if (auth.mode === "oauth" && isRedisUrl(store) && !server.publicUrl)
    warnings.push("A token is valid only at the URL that issued it. Give all replicas the same server.publicUrl.");
  return warnings;
}

function getUnmatchedPatternWarnings({ settings, getApiClient }: AccessDependencies): string[] {
  const { roles, scopes, agents, limits } = settings;
  const patternSettings: (readonly [settingKey: string, patterns: string[]])[] = [
    ["limits.toolCallsPerMinute", Object.keys(limits.toolCallsPerMinute ?? {})],
    ...Object.entries(roles ?? {}).map(([name, patterns]) => [`roles.${name}`, patterns] as const),
    ...Object.entries(scopes ?? {}).map(([name, patterns]) => [`scopes.${name}`, patterns] as const),
    ...Object.entries(agents ?? {}).map(([id, { tools = [] }]) => [`agents.${id}.tools`, tools] as const),
  ];
  const endpointNames = getApiClient().catalog.endpoints.map(({ name }) => name);
  const toolNames = [...endpointNames, ...SQL_TOOL_NAMES, ...DISCOVERY_TOOL_NAMES];
  return patternSettings.flatMap(([settingKey, patterns]) =>
    patterns
      .filter((pattern) => !(settings.sql.files && pattern.startsWith("files.")))
      .filter((pattern) => !toolNames.some(createToolNameMatcher([pattern])))
      .map((pattern) => `${settingKey}: "${pattern}" matches no tool.${formatSuggestion(pattern, toolNames)}`),
  );
}
