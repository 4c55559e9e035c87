/** Merges each profile's keys with the top-level keys of the settings file. */
import { SetupError } from "../core/errors.ts";
import type { ProfileFile, SettingsFile } from "./file.ts";
import type { UpstreamFile } from "./sections/upstream.ts";

const PROFILE_NAME_PATTERN = /^[\p{L}\d][\p{L}\d _-]{0,63}$/u;
const MAX_PROFILES = 200;

interface MergedProfile {
  name: string;
  description?: string;
  roles: string[];
  isPrimaryOrigin: boolean;
  /** The profile's keys merged over the top-level keys. */
  settingsFile: SettingsFile;
}

export function mergeProfileSettings({ profiles = {}, ...topLevel }: SettingsFile): MergedProfile[] {
  validateProfileNames(Object.keys(profiles));
  const primaryOrigin = findPrimaryOrigin(topLevel, Object.values(profiles));
  return Object.entries(profiles).map(([name, { description, roles = [], upstream = {}, tools, ...overrides }]) => {
    const origin = parseOrigin(upstream.url ?? topLevel.upstream?.url);
    const isPrimaryOrigin = primaryOrigin !== undefined && origin === primaryOrigin;
    // These lists are concatenated, so that a profile cannot expose what the top level masks or excludes.
    const concatenateLists = (key: "mask" | "exclude"): string[] => [
      ...(topLevel.tools?.[key] ?? []),
      ...(tools?.[key] ?? []),
    ];
    const settingsFile = {
      ...topLevel,
      ...overrides,
      upstream: mergeUpstreamSettings(topLevel.upstream ?? {}, upstream, isPrimaryOrigin),
      tools: { ...topLevel.tools, ...tools, mask: concatenateLists("mask"), exclude: concatenateLists("exclude") },
      sql: { ...topLevel.sql, ...overrides.sql },
      namespaces: { ...topLevel.namespaces, ...overrides.namespaces },
    };
    return { name, description, roles, isPrimaryOrigin, settingsFile };
  });
}

/**
 * Returns the origin that may receive the top-level credential and callers' own tokens: that of the top-level
 * `upstream.url`, or else the one that all `profiles` share. Returns `undefined` if it is ambiguous.
 */
function findPrimaryOrigin(topLevel: SettingsFile, profiles: ProfileFile[]): string | undefined {
  if (topLevel.upstream?.url !== undefined) return parseOrigin(topLevel.upstream.url);
  const origins = new Set(profiles.map(({ upstream }) => parseOrigin(upstream?.url)));
  return origins.size === 1 ? [...origins][0] : undefined;
}

function parseOrigin(url: string | undefined): string | undefined {
  return url !== undefined && URL.canParse(url) ? new URL(url).origin : undefined;
}

/** Applies `overrides` to the top-level `upstream`, whose `auth` and `headers` are inherited only if `isPrimaryOrigin`. */
function mergeUpstreamSettings(
  { auth, headers, ...originIndependentKeys }: UpstreamFile,
  overrides: UpstreamFile,
  isPrimaryOrigin: boolean,
): UpstreamFile {
  const upstream = isPrimaryOrigin
    ? { ...originIndependentKeys, auth, ...overrides, headers: { ...headers, ...overrides.headers } }
    : { ...originIndependentKeys, ...overrides };
  // A profile is one tenant, so by default a caller's header cannot select another tenant for its stored credential.
  return upstream.auth ? { forwardHeaders: [], ...upstream } : upstream;
}

function validateProfileNames(names: string[]): void {
  if (names.length > MAX_PROFILES)
    throw new SetupError("invalidSetting", `profiles has ${names.length} entries. Define at most ${MAX_PROFILES}.`);
  const lowerCaseNames = new Set<string>();
  for (const name of names) {
    if (!PROFILE_NAME_PATTERN.test(name) || name.endsWith(" ")) {
      throw new SetupError(
        "invalidSetting",
        `profiles: ${JSON.stringify(name)} is not a valid name. Use up to 64 letters, digits, spaces, - and _.`,
      );
    }
    if (lowerCaseNames.has(name.toLowerCase()))
      throw new SetupError("invalidSetting", `profiles: "${name}" differs from another name only in case. Rename it.`);
    lowerCaseNames.add(name.toLowerCase());
  }
}
