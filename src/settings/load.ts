/** Loads the settings from the settings file, `VITRINE_*` environment variables and command-line flags. */
import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { getErrorMessage, SetupError } from "../core/errors.ts";
import { parseDataFile } from "../core/formats/yaml.ts";
import { isObject } from "../core/json/lossless.ts";
import type { SettingsFile } from "./file.ts";
import { parseHeaderFlag } from "./network-validation.ts";
import { assertNoReadableSecret } from "./plaintext-secrets.ts";
import { validateSettings } from "./schema-validation.ts";
import { resolveFileOrUrl, resolveSettings, type Settings } from "./settings.ts";

export interface SettingsFlags {
  config?: string;
  spec?: string;
  upstream?: string;
  /** Each item has the form `NAME=VALUE`. */
  header?: string[];
  host?: string;
  port?: string;
  trustLocal?: boolean;
}

type EnvironmentVariables = Record<string, string | undefined>;

const DEFAULT_SETTINGS_FILES = ["vitrine.yaml", "vitrine.yml", "vitrine.json"];
/** Deeper than any valid setting. It also stops the recursion on a YAML alias that contains itself. */
const MAX_NESTING_DEPTH = 16;
/**
 * Matches a key under a profile's `upstream.auth`, and captures the profile name. `tokenUrl` and `sendAs` are
 * excluded because their values are validated, which an unexpanded `${NAME}` would fail.
 */
const PROFILE_SECRET_KEY_PATTERN = /^profiles\.([^.]+)\.upstream\.auth\.(?!clientCredentials\.(tokenUrl|sendAs)$)/;

/** Returns the path in `--config` or `VITRINE_CONFIG`, or else the first default file in the working directory. */
export function findSettingsFile(
  flags: SettingsFlags,
  environment: EnvironmentVariables = process.env,
): string | undefined {
  return flags.config ?? (environment.VITRINE_CONFIG || DEFAULT_SETTINGS_FILES.find((name) => existsSync(name)));
}

/** Reads, validates and resolves the settings. `flags` override `environment`, which overrides the file. */
export async function loadSettings(
  flags: SettingsFlags,
  environment: EnvironmentVariables = process.env,
): Promise<Settings> {
  const filePath = findSettingsFile(flags, environment);
  const loadErrorsByProfile = new Map<string, string>();
  const settingsFile = filePath === undefined ? {} : await readSettingsFile(filePath, environment, loadErrorsByProfile);
  return resolveSettings(applySettingsOverrides(settingsFile, flags, environment), {
    baseDirectory: filePath === undefined ? undefined : dirname(resolve(filePath)),
    stateDir: environment.VITRINE_STATE_DIR || undefined,
    trustLocal: flags.trustLocal,
    loadErrorsByProfile,
  });
}

/** Returns a copy of `settingsFile` in which `flags` and the `VITRINE_*` variables override individual keys. */
export function applySettingsOverrides(
  settingsFile: SettingsFile,
  flags: SettingsFlags,
  environment: EnvironmentVariables = process.env,
): SettingsFile {
  const getVariable = (name: string): string | undefined => environment[`VITRINE_${name}`] || undefined;
  const { upstream, server } = settingsFile;
  const spec = flags.spec ?? getVariable("SPEC");
  const port = flags.port ?? getVariable("PORT");
  const bearer = getVariable("API_KEY")?.trim();
  const origins = getVariable("ALLOWED_ORIGINS");
  const logLevel = getVariable("LOG_LEVEL");
  // The variable is often set for other programs, so a gRPC address in it is not an error.
  const otlpEndpoint = /^https?:\/\/.+/.exec(environment.OTEL_EXPORTER_OTLP_ENDPOINT ?? "")?.[0];
  return {
    ...settingsFile,
    ...(otlpEndpoint && { telemetry: { otlpEndpoint, ...settingsFile.telemetry } }),
    ...(spec && { spec: resolveFileOrUrl(spec, process.cwd()) }),
    ...(logLevel && validateSettings({ logLevel }, "VITRINE_LOG_LEVEL")),
    upstream: mergeDefinedValues(upstream, {
      url: flags.upstream ?? getVariable("UPSTREAM"),
      auth: bearer ? { bearer, headers: upstream?.auth?.headers } : undefined,
      headers: { ...upstream?.headers, ...Object.fromEntries((flags.header ?? []).map(parseHeaderFlag)) },
    }),
    server: mergeDefinedValues(server, {
      host: flags.host ?? getVariable("HOST"),
      port: port === undefined ? undefined : parsePort(port),
      publicUrl: getVariable("PUBLIC_URL"),
      allowedOrigins: origins?.split(",").map((origin) => origin.trim()),
    }),
  };
}

function mergeDefinedValues<Section extends object>(base: Section | undefined, overrides: Section): Section {
  const definedEntries = Object.entries(overrides).filter(([, value]) => value !== undefined);
  return { ...base, ...Object.fromEntries(definedEntries) } as Section;
}

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new SetupError("invalidUsage", `--port or VITRINE_PORT must be a number from 0 to 65535, not "${text}".`);
}

/**
 * Parses the file at `filePath`, expands each `${NAME}` from `environment`, and validates the result. An unset variable
 * in a profile's credential is added to `loadErrorsByProfile` instead of thrown, so that the other profiles still load.
 */
async function readSettingsFile(
  filePath: string,
  environment: EnvironmentVariables,
  loadErrorsByProfile: Map<string, string>,
): Promise<SettingsFile> {
  const [bytes, { mode }] = await Promise.all([readFile(filePath), stat(filePath)]).catch((error: unknown) => {
    throw new SetupError("unreadableFile", `Cannot read the settings: ${getErrorMessage(error)}`, { cause: error });
  });
  const expandedKeys = new Set<string>();

  function expandVariables(value: unknown, keyPath: string[]): unknown {
    if (keyPath.length > MAX_NESTING_DEPTH) {
      const key = keyPath.slice(0, 3).join(".");
      throw new SetupError("settingsSchemaViolation", `${filePath}: ${key} is nested too deeply.`);
    }
    if (Array.isArray(value)) return value.map((item, index) => expandVariables(item, [...keyPath, String(index)]));
    if (isObject(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([name, item]) => [name, expandVariables(item, [...keyPath, name])]),
      );
    }
    if (typeof value !== "string") return value;
    return value.replace(/\$\{(\w+)}/g, (reference, variableName: string) => {
      const key = keyPath.join(".");
      const variableValue = environment[variableName];
      expandedKeys.add(key);
      if (variableValue) return variableValue;
      const message = `${key} needs the variable ${variableName}, which is not set.`;
      const profileName = PROFILE_SECRET_KEY_PATTERN.exec(key)?.[1];
      if (profileName === undefined) throw new SetupError("missingSetting", `${filePath}: ${message}`);
      loadErrorsByProfile.set(profileName, message);
      return reference;
    });
  }

  const rawSettings = (await parseDataFile(bytes, filePath)) ?? {};
  const settingsFile = validateSettings(expandVariables(rawSettings, []), filePath, expandedKeys);
  assertNoReadableSecret(rawSettings, filePath, mode);
  return settingsFile;
}
