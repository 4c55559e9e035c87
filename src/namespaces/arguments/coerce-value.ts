/** Converts argument values to the types that their schemas declare. */
import { CallError } from "../../core/errors.ts";
import { isObject, type JsonObject, parseLosslessJson, parseLosslessNumber } from "../../core/json/lossless.ts";
import { getSchemaTypes, type JsonSchema } from "../../core/json/schema.ts";
import { expandExponent } from "../../core/text/numbers.ts";
import { toArgumentNames } from "./argument-names.ts";

const JSON_NUMBER_PATTERN = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** A `pattern` from the spec is never run on a longer string, which bounds its matching time. */
const MAX_PATTERN_INPUT_LENGTH = 8192;

/**
 * Converts `value` to a type that `schema` allows, if the conversion is unambiguous. Otherwise validation rejects the
 * result. If `schema` allows strings, a string is never converted. `argumentName` is used in errors.
 */
export function coerceValue(value: unknown, schema: JsonSchema, argumentName: string): unknown {
  const types = getSchemaTypes(schema);
  const branches = getUnionBranches(schema);
  if (Array.isArray(value)) {
    const itemSchema = branches.find((branch) => branch.items)?.items ?? {};
    return value.map((item) => coerceValue(item, itemSchema, argumentName));
  }
  const requiresArray = types.every((type) => type === "array");
  if (isObject(value)) {
    return requiresArray && types.length > 0
      ? coerceValue([value], schema, argumentName)
      : coerceProperties(value, selectObjectBranch(value, schema), argumentName);
  }
  if (typeof value === "string" && value.length > MAX_PATTERN_INPUT_LENGTH && branches.some(({ pattern }) => pattern)) {
    throw new CallError(
      "argumentTooLong",
      `The argument "${argumentName}" has ${value.length} characters, so the request would be longer than 8 KiB. Send a shorter value.`,
    );
  }
  const acceptsAnyType = branches.some((branch) => !branch.type);
  if (acceptsAnyType || value === null) return value;
  if (typeof value === "string") {
    if (types.includes("string")) return value;
    const parsedJson = parseStringifiedJson(value, types);
    if (parsedJson) return coerceValue(parsedJson, schema, argumentName);
  }
  return requiresArray ? coerceValue([value], schema, argumentName) : coerceScalar(value, types);
}

/** Converts between strings, booleans and numbers, according to `types`. A number never loses digits. */
function coerceScalar(value: unknown, types: string[]): unknown {
  if (typeof value === "boolean") return types.includes("boolean") || !types.includes("string") ? value : String(value);
  const text = String(value);
  if (types.includes("boolean") && (text === "true" || text === "false")) return text === "true";
  if (!JSON_NUMBER_PATTERN.test(text)) return value;
  if (types.includes("number")) return parseLosslessNumber(text);
  const integerText = /^(-?\d+)(\.0+)?$/.exec(expandExponent(text))?.[1];
  // A fraction remains a string, so that validation rejects it even if a double would round it to an integer.
  return types.includes("integer") && integerText !== undefined ? parseLosslessNumber(integerText) : text;
}

/**
 * Parses `text` as a JSON array or object, if `types` allows that type. Some clients serialize such arguments to
 * strings. Sent to the API as a single item, the string would match nothing.
 */
function parseStringifiedJson(text: string, types: string[]): unknown {
  const isExpectedJson =
    (text.startsWith("[") && types.includes("array")) || (text.startsWith("{") && types.includes("object"));
  if (!isExpectedJson) return undefined;
  try {
    return parseLosslessJson(Buffer.from(text));
  } catch {
    return undefined;
  }
}

function getUnionBranches(schema: JsonSchema): JsonSchema[] {
  return schema.anyOf ? schema.anyOf.flatMap(getUnionBranches) : [schema];
}

/** Returns the first object branch of `schema` that declares every key of `value`, or else the first object branch. */
function selectObjectBranch(value: JsonObject, schema: JsonSchema): JsonSchema {
  const objectBranches = getUnionBranches(schema).filter((branch) => getSchemaTypes(branch).includes("object"));
  const declaresAllKeys = ({ properties = {} }: JsonSchema): boolean => {
    const declaredNames = [...Object.keys(properties), ...toArgumentNames(Object.keys(properties))];
    return Object.keys(value).every((key) => declaredNames.includes(key));
  };
  return objectBranches.find(declaresAllKeys) ?? objectBranches[0] ?? schema;
}

/** Returns `value` with its keys converted to wire names, its values coerced, and its null values removed. */
function coerceProperties(value: JsonObject, schema: JsonSchema, argumentName: string): JsonObject {
  const properties = schema.properties ?? {};
  const wireNames = Object.keys(properties);
  const exposedNames = toArgumentNames(wireNames);
  const additionalSchema = isObject(schema.additionalProperties) ? schema.additionalProperties : {};
  const entries = Object.entries(value).filter(([, propertyValue]) => propertyValue !== null);
  return Object.fromEntries(
    entries.map(([key, propertyValue]) => {
      const wireName = wireNames[exposedNames.indexOf(key)] ?? key;
      if (wireName !== key && Object.hasOwn(value, wireName) && value[wireName] !== null) {
        throw createDuplicateArgumentError(key);
      }
      const propertySchema = Object.hasOwn(properties, wireName)
        ? (properties[wireName] as JsonSchema)
        : additionalSchema;
      return [wireName, coerceValue(propertyValue, propertySchema, argumentName)];
    }),
  );
}

export function createDuplicateArgumentError(name: string): CallError {
  return new CallError("conflictingArguments", `The argument "${name}" is set twice, under two aliases. Remove one.`);
}
