/** Finds the filters of a list whose defaults omit rows. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import type { Endpoint, ParameterInput } from "../endpoint.ts";
import { getPaginationParameterNames } from "../pagination/plan.ts";
import { shortenDescription } from "../short-description.ts";
import { extractFilterFeatures, type FilterFeatures, findDateWindowSentence } from "./filter-features.ts";
import type { DefaultFilter, FilterDeclaration } from "./model.ts";
import { DEFAULT_FILTER_RULES } from "./rules.ts";
import { isGranularityValue, PERIOD_NAME_PATTERN, toPhrase } from "./vocabulary.ts";

const RANGE_START_NAME_PATTERN = /^(date )?(from|since|start|begin)( date| time)?$/;
const MAX_DEFAULT_TEXT_CHARS = 160;

/** Applies the rules to `declaration`, the parameter of `argument`. Returns `undefined` if its default omits no rows. */
export function detectDefaultFilter(argument: string, declaration: FilterDeclaration): DefaultFilter | undefined {
  const features = extractFilterFeatures(declaration);
  for (const { name, decide } of DEFAULT_FILTER_RULES) {
    const decision = decide(features);
    if (decision === false) return undefined;
    if (!decision) continue;
    const apiDefault = describeApiDefault(features, name);
    return { ...decision, argument, rule: name, apiDefault, enumValues: features.enumValues, declaration };
  }
  return undefined;
}

/** Returns the default filters of `endpoint`. They are computed on first use. */
export const getDefaultFilters = memoizeByKey((endpoint: Endpoint): DefaultFilter[] => {
  const { operation, pagination } = endpoint;
  const paginationNames = getPaginationParameterNames(pagination);
  const operationText = [operation.summary?.replace(/\.?$/, "."), operation.description].filter(Boolean).join(" ");
  return endpoint.inputs
    .filter(({ required, parameter }) => !required && parameter.in === "query")
    .flatMap(getDeclarations)
    .filter(([, { name }]) => !paginationNames.includes(name))
    .flatMap(
      ([argument, declaration]) =>
        detectDefaultFilter(argument, { ...declaration, operationText, pathNouns: pagination.pathNouns }) ?? [],
    );
});

/** Returns the default filters of `endpoint` that `args` does not set. */
export function findUnsetDefaultFilters(endpoint: Endpoint, args: JsonObject): DefaultFilter[] {
  return getDefaultFilters(endpoint).filter(({ argument, declaration, rule }) => {
    if (hasAlternativeRangeArgument(rule, args)) return false;
    const [name = "", property] = argument.split(/\.(.*)/);
    if (property !== undefined) return !isObject(args[name]) || args[name][property] === undefined;
    // `status` and `status[]` set the same filter.
    const baseName = declaration.name.replace(/\[]$/, "");
    return !endpoint.inputs.some((input) => input.name in args && input.wireName?.replace(/\[]$/, "") === baseName);
  });
}

/** Returns the API's defaults that omit rows from a call of `endpoint` with `args`, or `undefined` if there are none. */
export function describeUnsetDefaults(endpoint: Endpoint, args: JsonObject): JsonObject | undefined {
  return describeApiDefaults(findUnsetDefaultFilters(endpoint, args));
}

/** Returns the API's default of each of `filters` by argument name, or `undefined` if there are no filters. */
export function describeApiDefaults(filters: DefaultFilter[]): JsonObject | undefined {
  if (filters.length === 0) return undefined;
  return Object.fromEntries(filters.map(({ argument, apiDefault }) => [argument, apiDefault]));
}

/**
 * Returns whether `args` has a range start such as `from` when `rule` is "period", or a period when `rule` is
 * "dateBound". Each replaces the other's default, so sending a value for the filter could override the caller's range.
 */
function hasAlternativeRangeArgument(rule: string, args: JsonObject): boolean {
  if (rule === "period") return Object.keys(args).some((name) => RANGE_START_NAME_PATTERN.test(toPhrase(name)));
  return (
    rule === "dateBound" &&
    Object.entries(args).some(([name, value]) => PERIOD_NAME_PATTERN.test(toPhrase(name)) && !isGranularityValue(value))
  );
}

/** Returns the declaration of `input`, or one for each property if it is an object, each with its argument name. */
function getDeclarations({ name, parameter }: ParameterInput): [string, FilterDeclaration][] {
  const { schema, description, example } = parameter;
  if (!schema.properties) return [[name, { name: parameter.name, schema, description, example }]];
  return Object.entries(schema.properties).map(([property, propertySchema]) => [
    `${name}.${property}`,
    { name: `${parameter.name}[${property}]`, schema: propertySchema },
  ]);
}

function describeApiDefault(features: FilterFeatures, ruleName: string): unknown {
  if (features.declaredDefault !== undefined) return features.declaredDefault;
  const text = features.defaultText || (ruleName === "dateBound" && findDateWindowSentence(features));
  if (text) return shortenDescription(text, MAX_DEFAULT_TEXT_CHARS);
  const isAbsentFlagFalse = features.isBoolean && ruleName !== "stateFlag";
  return isAbsentFlagFalse ? false : "Not documented. Rows may be omitted unless this filter is set.";
}
