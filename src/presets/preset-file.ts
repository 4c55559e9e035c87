/** Reads and validates a preset: a built-in one by its name, or an operator's by its path. */
import { readFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import { getErrorMessage, SetupError } from "../core/errors.ts";
import { parseDataFile } from "../core/formats/yaml.ts";
import { isObject, type JsonObject } from "../core/json/lossless.ts";
import { formatSuggestion } from "../core/text/suggestions.ts";
import { resolvePackagePath } from "../package.ts";
import type { SettingsFile } from "../settings/file.ts";
import { validateSettings } from "../settings/schema-validation.ts";
import type { AppliedPreset } from "../settings/settings.ts";
import { listBuiltInPresets } from "./built-in-presets.ts";

export interface Preset extends AppliedPreset {
  /** Has only the keys of `ALLOWED_KEYS`. A key of `namespaces` may contain `*`. */
  settings: SettingsFile;
  /** The request header in which the spec's version is sent, in lower case. */
  versionHeader?: string;
}

/** The settings that a preset may have. None of them exposes an operation or a field, or concerns a credential or a host. */
const ALLOWED_KEYS = [
  "upstream.concurrency",
  "upstream.requestsPerMinute",
  "upstream.timeoutMs",
  "sql.maxAgeSeconds",
  "namespaces.*.description",
  "namespaces.*.defaults",
  "namespaces.*.paging",
  "namespaces.*.sync",
  "namespaces.*.columns",
  "views",
];
const VERSION_HEADER_PATTERN = /^[a-z][a-z\d-]*-version$/i;

/** Reads `nameOrPath`, which is the name of a built-in preset or an absolute path. */
export async function readPreset(nameOrPath: string): Promise<Preset> {
  const isBuiltIn = !isAbsolute(nameOrPath);
  if (isBuiltIn) assertBuiltInPreset(nameOrPath, "preset");
  const path = isBuiltIn ? resolvePackagePath(`public/presets/${nameOrPath}.yaml`) : nameOrPath;
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new SetupError("unreadableFile", `preset: ${path} cannot be read: ${getErrorMessage(error)}`);
  });
  const document = (await parseDataFile(bytes, path)) ?? {};
  const createError = (problem: string): SetupError => new SetupError("invalidPreset", `${path}: ${problem}`);
  if (!isObject(document)) throw createError("a preset must be a mapping of keys to values.");

  const { omittedViews = {}, versionHeader, ...settingsKeys } = document;
  const settings = validateSettings(settingsKeys, path);
  const forbiddenKey = findForbiddenKey(settingsKeys, [], ALLOWED_KEYS);
  if (forbiddenKey !== undefined)
    throw createError(`a preset cannot set ${forbiddenKey}. Move it to the settings file.`);
  if (!isObject(omittedViews) || Object.values(omittedViews).some((reason) => typeof reason !== "string"))
    throw createError("omittedViews must map the name of each view to the reason, as text.");
  if (versionHeader !== undefined && !(typeof versionHeader === "string" && VERSION_HEADER_PATTERN.test(versionHeader)))
    throw createError(`versionHeader is ${JSON.stringify(versionHeader)}. Use a header name that ends in -Version.`);
  return {
    name: isBuiltIn ? nameOrPath : basename(path),
    viewPaths: (settings.views ?? []).map((viewPath) => resolve(dirname(path), viewPath)),
    omittedViews: omittedViews as Record<string, string>,
    settings,
    versionHeader: versionHeader?.toLowerCase(),
  };
}

/** Throws unless `name`, the value of the setting or flag `sourceName`, is a built-in preset. */
export function assertBuiltInPreset(name: string, sourceName: string): void {
  const names = listBuiltInPresets();
  if (names.includes(name)) return;
  throw new SetupError(
    "invalidPreset",
    `${sourceName}: there is no built-in preset "${name}".${formatSuggestion(name, names)} The built-in presets are ${names.join(", ")}.`,
  );
}

/** Returns the first dotted key in `section`, which is at `keyPath`, that is not on the way to one of `allowedKeys`. */
function findForbiddenKey(section: JsonObject, keyPath: string[], allowedKeys: string[]): string | undefined {
  for (const [key, value] of Object.entries(section)) {
    const matchingKeys = allowedKeys.filter((allowedKey) => [key, "*"].includes(allowedKey.split(".")[0] as string));
    if (matchingKeys.length === 0) return [...keyPath, key].join(".");
    const innerKeys = matchingKeys.flatMap((allowedKey) => allowedKey.split(".").slice(1).join(".") || []);
    const forbiddenKey = innerKeys.length > 0 && findForbiddenKey(value as JsonObject, [...keyPath, key], innerKeys);
    if (forbiddenKey) return forbiddenKey;
  }
  return undefined;
}
