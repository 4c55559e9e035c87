import { isAbsolute, resolve } from "node:path";
import { SetupError } from "../core/errors.ts";
import type { ResultLimit } from "../core/result-limit.ts";
import { FINANCE_SPEC_PATH } from "../package.ts";
import type {
  LimitSettings,
  NamespaceSettings,
  ServerSettings,
  SettingsFile,
  TelemetrySettings,
  ToolSettings,
} from "./file.ts";
import { loadSqlInstructions } from "./instructions.ts";
import { assertTlsVerificationEnabled, isLoopback, parseHttpUrl } from "./network-validation.ts";
import { mergeProfileSettings } from "./profiles.ts";
import { type AccessSettings, DEFAULT_ACCESS_LIMITS, resolveAccessSettings } from "./sections/access.ts";
import { type ChatSettings, resolveChatSettings } from "./sections/chat.ts";
import { DEFAULT_SQL_LIMITS, type SqlSettingsFile } from "./sections/sql.ts";
import { resolveUpstreamSettings, type UpstreamSettings } from "./sections/upstream.ts";
import { getDefaultStateDir } from "./state-files.ts";
import { readPinsForUrls } from "./tls-pins.ts";

/** Validated settings, with defaults applied and paths made absolute. */
export interface Settings extends AccessSettings {
  spec: string;
  /** `auto`, `none`, the name of a built-in preset, or an absolute path. */
  preset: string;
  /** Set once the spec is loaded, if a preset applies. Its keys are then merged into these settings. */
  appliedPreset?: AppliedPreset;
  upstream: UpstreamSettings;
  /** The keys of `upstream` that the operator sets, and that a preset therefore does not. */
  configuredUpstreamKeys: string[];
  server: ServerSettings;
  tools: ToolSettings;
  namespaces: Record<string, NamespaceSettings>;
  sql: SqlSettingsFile;
  /** Set by `tables sync`: a table is loaded with all its fields, whichever the query reads. */
  loadsAllFields?: boolean;
  views: string[];
  /** The absolute path of `sql.instructions`. */
  instructionsPath?: string;
  /** The text of that file. It is part of the settings, so that a reload replaces a profile whose text has changed. */
  instructions?: string;
  timeZone: string;
  allowPrefixes: string[];
  errors: "protocol" | "result";
  limits: LimitSettings & ResultLimit;
  telemetry: TelemetrySettings;
  /** The `limits` that the settings file sets. A table load has higher defaults than a call. */
  configuredLimits: Partial<LimitSettings>;
  chat?: ChatSettings;
  logLevel: NonNullable<SettingsFile["logLevel"]>;
  stateDir: string;
  /** Set by `--trust-local`: an HTTP request without a credential uses the stored credential. */
  trustLocal: boolean;
  /** Empty unless the settings file has `profiles`. */
  profiles: ProfileSettings[];
}

export interface AppliedPreset {
  name: string;
  /** The absolute paths of its SQL files. */
  viewPaths: string[];
  /** The reason for each view that the API has no exact data for, by view name. */
  omittedViews: Record<string, string>;
}

export interface ProfileSettings {
  name: string;
  description?: string;
  roles: string[];
  /** Whether the profile's API is on the origin that may receive callers' own tokens. */
  isPrimaryOrigin: boolean;
  /** The profile's complete settings, as if its API were the only one. */
  settings: Settings;
  /** Why the profile cannot be opened, such as a password variable that is not set. */
  loadError?: string;
}

/** Inputs that do not come from the settings file. */
export interface ResolveSettingsOptions {
  /** The directory against which relative paths are resolved. The default is the working directory. */
  baseDirectory?: string;
  stateDir?: string;
  trustLocal?: boolean;
  /** Errors found while reading the settings file, keyed by profile name. */
  loadErrorsByProfile?: ReadonlyMap<string, string>;
}

/** Applies defaults to `settingsFile` and to each of its profiles, and validates what the JSON Schema cannot. */
export function resolveSettings(settingsFile: SettingsFile, options: ResolveSettingsOptions = {}): Settings {
  assertTlsVerificationEnabled();
  const topLevel = resolveApiSettings(settingsFile, options);
  const profiles = mergeProfileSettings(settingsFile).map(
    ({ settingsFile: profileFile, ...profile }): ProfileSettings => {
      const { name } = profile;
      try {
        return {
          ...profile,
          settings: resolveApiSettings(profileFile, options, name),
          loadError: options.loadErrorsByProfile?.get(name),
        };
      } catch (error) {
        throw error instanceof SetupError
          ? new SetupError("invalidProfile", `profiles.${name}: ${error.message}`, { cause: error })
          : error;
      }
    },
  );
  // The server must read from a request every header that any profile forwards.
  const allSettings = [topLevel, ...profiles.map(({ settings }) => settings)];
  const forwardHeaders = [...new Set(allSettings.flatMap(({ upstream }) => upstream.forwardHeaders))];
  return { ...topLevel, upstream: { ...topLevel.upstream, forwardHeaders }, profiles };
}

/** Resolves the settings of one API: the top level of the file, or the profile named `profile`. */
function resolveApiSettings(settingsFile: SettingsFile, options: ResolveSettingsOptions, profile?: string): Settings {
  const { baseDirectory = process.cwd(), trustLocal = false } = options;
  const stateDir = resolve(options.stateDir ?? getDefaultStateDir());
  const spec = resolveFileOrUrl(settingsFile.spec ?? FINANCE_SPEC_PATH, baseDirectory);
  const upstream = resolveUpstreamSettings(settingsFile.upstream ?? {}, baseDirectory);
  const downloadUrls = upstream.downloadHosts.map((host) => `https://${host}`);
  const pins = readPinsForUrls(
    [upstream.url, upstream.auth?.clientCredentials?.tokenUrl, spec, ...downloadUrls],
    stateDir,
  );
  const instructionsPath = settingsFile.sql?.instructions && resolve(baseDirectory, settingsFile.sql.instructions);
  const { preset = "auto" } = settingsFile;
  const otlpEndpoint = settingsFile.telemetry?.otlpEndpoint;
  const server = resolveServerSettings(settingsFile.server ?? {});
  if (trustLocal && (!isLoopback(server.host) || server.publicUrl)) {
    throw new SetupError(
      "conflictingSettings",
      "--trust-local needs a server that is bound to loopback and has no server.publicUrl.",
    );
  }
  return {
    ...resolveAccessSettings(settingsFile, baseDirectory, stateDir),
    spec,
    preset: /^[\w-]+$/.test(preset) ? preset : resolve(baseDirectory, preset),
    upstream: { ...upstream, pins, profile },
    configuredUpstreamKeys: Object.keys(settingsFile.upstream ?? {}),
    server,
    tools: {
      names: "auto",
      include: ["*"],
      exclude: [],
      allow: [],
      discovery: "list",
      mask: [],
      unmask: [],
      ...settingsFile.tools,
    },
    namespaces: settingsFile.namespaces ?? {},
    sql: { ...settingsFile.sql, files: settingsFile.sql?.files && resolve(baseDirectory, settingsFile.sql.files) },
    views: (settingsFile.views ?? []).map((path) => resolve(baseDirectory, path)),
    instructionsPath,
    instructions: loadSqlInstructions(instructionsPath),
    timeZone: settingsFile.timeZone === undefined ? "UTC" : resolveTimeZone(settingsFile.timeZone),
    allowPrefixes: settingsFile.allowPrefixes ?? [],
    errors: settingsFile.errors ?? "protocol",
    limits: {
      resultChars: 39_000,
      resultUnit: settingsFile.limits?.resultChars === undefined ? "bytes" : "characters",
      fileMb: 5,
      requestsPerCall: 1000,
      loadTimeoutMs: 300_000,
      inFlightMb: 256,
      ...DEFAULT_ACCESS_LIMITS,
      ...DEFAULT_SQL_LIMITS,
      ...settingsFile.limits,
    },
    configuredLimits: settingsFile.limits ?? {},
    chat: settingsFile.chat && resolveChatSettings(settingsFile.chat),
    telemetry: { otlpEndpoint: otlpEndpoint && parseHttpUrl(otlpEndpoint, "telemetry.otlpEndpoint").href },
    logLevel: settingsFile.logLevel ?? "info",
    stateDir,
    trustLocal,
    profiles: [],
  };
}

/** Returns `fileOrUrl` unchanged if it is a URL, and otherwise as an absolute path resolved against `baseDirectory`. */
export function resolveFileOrUrl(fileOrUrl: string, baseDirectory: string): string {
  return /^(https?|file):\/\//i.test(fileOrUrl) || isAbsolute(fileOrUrl)
    ? fileOrUrl
    : resolve(baseDirectory, fileOrUrl);
}

function resolveServerSettings(server: Partial<ServerSettings>): ServerSettings {
  const allowedOrigins = (server.allowedOrigins ?? []).map((origin) => {
    if (origin.includes("*"))
      throw new SetupError("invalidSetting", 'server.allowedOrigins cannot contain "*". List each origin.');
    const url = parseHttpUrl(origin, "server.allowedOrigins");
    if (url.href !== `${url.origin}/`)
      throw new SetupError(
        "invalidSetting",
        `server.allowedOrigins takes origins, without a path or query. Write ${url.origin}.`,
      );
    return url.origin;
  });
  const publicUrl = server.publicUrl
    ? parseHttpUrl(server.publicUrl, "server.publicUrl").href.replace(/\/$/, "")
    : null;
  return { host: "127.0.0.1", port: 8787, metricsToken: null, ...server, publicUrl, allowedOrigins };
}

function resolveTimeZone(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    throw new SetupError("invalidSetting", `timeZone: "${timeZone}" is not an IANA time zone such as Europe/Warsaw.`);
  }
}
