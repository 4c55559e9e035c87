/** Normalizes the schema keywords that contain no subschema: type, constraints, `enum` and `default`. */
import { isObject, type JsonObject } from "../core/json/lossless.ts";
import type { JsonSchema } from "../core/json/schema.ts";
import { toArrayOrEmpty, toFiniteNumber, toNonEmptyString } from "./coercion.ts";

/** The JSON Schema types, and the nonstandard type names that real specs use. */
const JSON_TYPE_BY_ALIAS: Record<string, string> = {
  string: "string",
  integer: "integer",
  number: "number",
  boolean: "boolean",
  array: "array",
  object: "object",
  int: "integer",
  long: "integer",
  float: "number",
  double: "number",
  bool: "boolean",
  file: "string",
  date: "string",
};
const BOUND_KEYWORDS = [
  ["minimum", "exclusiveMinimum"],
  ["maximum", "exclusiveMaximum"],
] as const;
const LENGTH_KEYWORDS = ["minLength", "maxLength", "minItems", "maxItems"];
const MAX_PATTERN_LENGTH = 1000;

/** Returns the keywords of `source` that contain no subschema, in their JSON Schema 2020-12 form. */
export function extractLeafKeywords(source: JsonObject, types: string[] = getDeclaredTypes(source)): JsonSchema {
  const type = types.length > 1 ? types : types[0];
  return { ...(type && { type }), ...extractConstraints(source), ...extractEnumAndDefault(source, types) };
}

/** Returns the non-null JSON types of `source`. Without a valid `type`, infers one from `properties` or `items`. */
export function getDeclaredTypes(source: JsonObject): string[] {
  const typeNames = [source.type].flat().map((type) => toNonEmptyString(type)?.toLowerCase() ?? "");
  const types = typeNames
    .filter((name) => Object.hasOwn(JSON_TYPE_BY_ALIAS, name))
    .map((name) => JSON_TYPE_BY_ALIAS[name] as string);
  if (types.length > 0) return [...new Set(types)];
  if (isObject(source.properties)) return ["object"];
  return (source.items ?? source.prefixItems) ? ["array"] : [];
}

function extractConstraints(source: JsonObject): JsonSchema {
  const schema: JsonSchema = {};
  for (const [inclusiveKeyword, exclusiveKeyword] of BOUND_KEYWORDS) {
    const bound = toFiniteNumber(source[inclusiveKeyword]);
    const exclusiveBound = toFiniteNumber(source[exclusiveKeyword]);
    // Before OpenAPI 3.1, the exclusive keyword is a boolean that modifies the inclusive one.
    if (bound !== undefined) schema[source[exclusiveKeyword] === true ? exclusiveKeyword : inclusiveKeyword] = bound;
    if (exclusiveBound !== undefined) schema[exclusiveKeyword] = exclusiveBound;
  }
  for (const keyword of LENGTH_KEYWORDS) {
    if (Number.isInteger(source[keyword]) && Number(source[keyword]) >= 0) schema[keyword] = source[keyword];
  }
  if (typeof source.pattern === "string" && isUsablePattern(source.pattern)) schema.pattern = source.pattern;
  for (const keyword of ["format", "description"] as const) {
    const text = toNonEmptyString(source[keyword]);
    if (text) schema[keyword] = text;
  }
  return schema;
}

/** Whether `pattern` is valid and safe to run on a caller's input. If it is dropped, the API still checks the value. */
function isUsablePattern(pattern: string): boolean {
  if (pattern.length > MAX_PATTERN_LENGTH) return false;
  // A quantified group, or several unbounded quantifiers, can cause catastrophic backtracking.
  const withoutEscapesAndClasses = pattern.replace(/\\.|\[[^\]]*]/g, "");
  const unboundedQuantifierCount = withoutEscapesAndClasses.match(/[*+]|,}/g)?.length ?? 0;
  const hasQuantifiedGroup = /\)[*+{]/.test(pattern);
  if (hasQuantifiedGroup || unboundedQuantifierCount > (pattern.startsWith("^") ? 2 : 1)) return false;
  // A regex literal with its slashes, such as `/^a$/`, is a common mistake and would match nothing.
  if (/^\/.*\/[a-z]*$/.test(pattern)) return false;
  try {
    new RegExp(pattern, "u");
    return true;
  } catch {
    return false;
  }
}

/** Returns `enum` (or `const`) and `default`, converted to `types`. Values of another type are dropped. */
function extractEnumAndDefault(source: JsonObject, types: string[]): JsonSchema {
  // A large integer was rounded during parsing, so the schema would advertise a wrong value.
  const hasLostPrecision = (value: unknown): boolean =>
    exceedsSafeInteger(value) || exceedsSafeInteger(coerceScalar(value, types));
  const declaredValues = source.const === undefined ? toArrayOrEmpty(source.enum) : [source.const];
  const enumValues = declaredValues.some(hasLostPrecision)
    ? []
    : declaredValues.map((value) => coerceScalar(value, types)).filter((value) => isScalarOfType(value, types));
  const defaultValue =
    source.default === undefined || hasLostPrecision(source.default) ? undefined : coerceScalar(source.default, types);
  return {
    ...(enumValues.length > 0 && { enum: [...new Set(enumValues)] }),
    ...(isScalarOfType(defaultValue, types) && { default: defaultValue }),
  };
}

/** Converts `value` to the only type in `types`. YAML parses `enum: [100, 200]` as numbers even for `type: string`. */
function coerceScalar(value: unknown, types: string[]): unknown {
  if (types.length !== 1 || typeof value === "object") return value;
  if (types[0] === "string") return String(value);
  if (types[0] === "boolean") return value === "true" || value === "false" ? value === "true" : value;
  return toFiniteNumber(value) ?? value;
}

function isScalarOfType(value: unknown, types: string[]): boolean {
  if (typeof value === "object" || value === undefined) return false;
  if (typeof value === "number" && !Number.isFinite(value)) return false;
  return types.length === 0 || types.some((type) => typeof value === (type === "integer" ? "number" : type));
}

function exceedsSafeInteger(value: unknown): boolean {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}
