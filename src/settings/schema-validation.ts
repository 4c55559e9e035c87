import type { ErrorObject } from "ajv";
import { SetupError } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json/lossless.ts";
import { formatSchemaError, getSchemaErrorPath, selectBestSchemaError } from "../core/json/schema-validator.ts";
import { formatSuggestion } from "../core/text/suggestions.ts";
import { normalizeName } from "../core/text/words.ts";
import { readSettingsSchema } from "../package.ts";
import { getSettingsValidator } from "./compiled-validator.ts";
import type { SettingsFile } from "./file.ts";

/** A boolean, or a non-negative integer of up to 15 digits, which a double represents exactly. */
const COERCIBLE_TEXT_PATTERN = /^(true|false|0|[1-9]\d{0,14})$/;

/**
 * Validates `input` against public/settings.schema.json. `sourceName` is the file or variable that errors name.
 * `expandedKeys` are the dotted keys whose values came from `${NAME}`; they are coerced in place to the schema's type.
 */
export function validateSettings(input: unknown, sourceName: string, expandedKeys?: ReadonlySet<string>): SettingsFile {
  const validate = getSettingsValidator();
  while (!validate(input)) {
    const errors = validate.errors ?? [];
    const hasCoercedValue = errors.some(
      (error) => expandedKeys?.has(getSchemaErrorPath(error).join(".")) && coerceEnvironmentValue(input, error),
    );
    if (hasCoercedValue) continue;
    const message = formatSettingsError(selectBestSchemaError(errors), readSettingsSchema());
    throw new SetupError("settingsSchemaViolation", `${sourceName}: ${message}`);
  }
  return input as SettingsFile;
}

/**
 * Converts the string in `input` that caused the type `error` to a number or boolean, and returns whether it did.
 * Environment variables are always strings, so `port: ${PORT}` would otherwise be invalid.
 */
function coerceEnvironmentValue(input: unknown, error: ErrorObject): boolean {
  const text = error.data;
  if (error.keyword !== "type" || typeof text !== "string" || !COERCIBLE_TEXT_PATTERN.test(text)) return false;
  const keyPath = getSchemaErrorPath(error);
  const key = keyPath.pop() as string;
  const parent = keyPath.reduce((section, name) => section[name] as JsonObject, input as JsonObject);
  parent[key] = JSON.parse(text);
  return true;
}

function formatSettingsError(error: ErrorObject, rootSchema: JsonObject): string {
  const keyPath = getSchemaErrorPath(error);
  const validKeys = Object.keys(getSchemaProperties(error.parentSchema, rootSchema));
  const validKeysHint = keyPath.length > 1 && validKeys.length > 0 ? ` Its keys are: ${validKeys.join(", ")}.` : "";
  if (error.keyword === "additionalProperties") {
    const key = String(error.params.additionalProperty);
    const isTypo = validKeys.some((validKey) => normalizeName(validKey) === normalizeName(key));
    const intendedKey = isTypo ? undefined : findIntendedKey(key, keyPath, error.parentSchema, rootSchema);
    const hint = intendedKey ? ` Did you mean "${intendedKey}"?` : formatSuggestion(key, validKeys) + validKeysHint;
    return `unknown key "${[...keyPath, key].join(".")}".${hint}`;
  }
  const isUnquotedString = error.params.type === "string" && typeof error.data !== "object";
  const hint = isUnquotedString ? " Put it in quotes." : validKeysHint;
  return `${keyPath.join(".") || "the settings"} ${formatSchemaError(error)}${hint}`;
}

/**
 * Returns the dotted key at which `key`, unknown under `parentPath`, is valid one level up or down, since wrong
 * indentation is a common mistake in YAML. It searches only near the top level of the file or of a profile:
 * deeper than that, a key of the same name elsewhere is a coincidence.
 */
function findIntendedKey(
  key: string,
  parentPath: string[],
  parentSchema: unknown,
  rootSchema: JsonObject,
): string | undefined {
  const isInProfile = parentPath.length === 2 && parentPath[0] === "profiles";
  if (parentPath.length > 1 && !isInProfile) return undefined;
  const prefix = isInProfile ? `${parentPath.join(".")}.` : "";
  const sections = getSchemaProperties(isInProfile ? parentSchema : rootSchema, rootSchema);
  for (const [name, sectionSchema] of Object.entries(sections)) {
    if (name === key) return prefix + key;
    if (Object.hasOwn(getSchemaProperties(sectionSchema, rootSchema), key)) return `${prefix}${name}.${key}`;
  }
  return undefined;
}

/** Returns the `properties` of `schema`, following a `$ref` into the definitions of `rootSchema`. */
function getSchemaProperties(schema: unknown, rootSchema: JsonObject): JsonObject {
  if (!isObject(schema)) return {};
  if (typeof schema.$ref !== "string") return isObject(schema.properties) ? schema.properties : {};
  const definitionName = decodeURIComponent(schema.$ref.slice(schema.$ref.lastIndexOf("/") + 1));
  return getSchemaProperties((rootSchema.definitions as JsonObject)[definitionName], rootSchema);
}
