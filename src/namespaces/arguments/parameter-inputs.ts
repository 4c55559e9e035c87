/** Selects the parameters of an operation that a caller may set, and converts them to tool inputs. */
import type { JsonObject } from "../../core/json/lossless.ts";
import type { JsonSchema } from "../../core/json/schema.ts";
import type { ApiSpec, Operation, OperationParameter } from "../../openapi/model.ts";
import { RESERVED_HEADER_PATTERN } from "../../settings/network-validation.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import type { ParameterInput } from "../endpoint.ts";
import { toArgumentNames } from "./argument-names.ts";

const BUILT_IN_INPUT_NAMES = ["_rows", "_cursor", "_fields", "_profile"];
/** Header parameters that never become arguments. The OpenAPI specification requires ignoring the first three. */
const IGNORED_HEADER_PATTERN = /^(accept|content-type|authorization|proxy-authorization|cookie|traceparent)$/;
/** Hydra date filters such as `date[after]`, which specs declare as strings without a format. */
const DATE_FILTER_PATTERN = /\[(strictly_)?(after|before)]$/;
/** If parameters share a name, the one whose location comes first here retains it. */
const LOCATION_PRECEDENCE = ["path", "query", "header", "cookie"];

/** Returns an input for each parameter of `operation`, except credentials and those that `upstream` supplies. */
export function buildParameterInputs(
  operation: Operation,
  spec: ApiSpec,
  upstream: UpstreamSettings,
): ParameterInput[] {
  const fixedQuery = new URLSearchParams(upstream.url?.split("?")[1]);
  const parameters = operation.parameters.filter((parameter) => {
    const name = parameter.in === "header" ? parameter.name.toLowerCase() : parameter.name;
    if (spec.credentialLocations.some((location) => location.in === parameter.in && location.name === name)) {
      return false;
    }
    // Many frameworks let `_method` override the HTTP method.
    if (parameter.in === "query") return !fixedQuery.has(name) && name !== "_method";
    return parameter.in !== "header" || isCallerSettableHeader(name, upstream);
  });
  const argumentNames = toArgumentNames(
    parameters.map((parameter) => disambiguateParameterName(parameter, parameters)),
    BUILT_IN_INPUT_NAMES,
  );
  return parameters.map((parameter, index) => ({
    name: argumentNames[index] as string,
    wireName: parameter.name,
    required: parameter.required,
    description: parameter.description,
    schema: getParameterSchema(parameter, operation),
    parameter,
  }));
}

function isCallerSettableHeader(lowercaseName: string, upstream: UpstreamSettings): boolean {
  const isSetBySettings =
    Object.hasOwn(upstream.headers, lowercaseName) ||
    Object.hasOwn(upstream.auth?.headers ?? {}, lowercaseName) ||
    upstream.forwardHeaders.includes(lowercaseName) ||
    lowercaseName === upstream.tokenHeader?.toLowerCase();
  return (
    !isSetBySettings && !IGNORED_HEADER_PATTERN.test(lowercaseName) && !RESERVED_HEADER_PATTERN.test(lowercaseName)
  );
}

/**
 * Qualifies a name that collides with a built-in input (`api rows`) or with another of `parameters` (`id query`).
 * The space makes the name invalid, so `toArgumentNames` gives precedence to a parameter really named `id_query`.
 */
function disambiguateParameterName(parameter: OperationParameter, parameters: OperationParameter[]): string {
  const { name, in: location } = parameter;
  if (BUILT_IN_INPUT_NAMES.includes(name)) return `api ${name.slice(1)}`;
  const isShadowed = parameters.some(
    (candidate) =>
      candidate.name === name && LOCATION_PRECEDENCE.indexOf(candidate.in) < LOCATION_PRECEDENCE.indexOf(location),
  );
  return isShadowed ? `${name} ${location}` : name;
}

/** Returns the parameter's schema, adjusted for the conventions of Hydra and JSON-LD APIs. */
function getParameterSchema({ name, in: location, schema }: OperationParameter, operation: Operation): JsonSchema {
  // `page[after]` and `cursor[after]` are pagination cursors, not dates.
  if (DATE_FILTER_PATTERN.test(name) && schema.type === "string" && !schema.format && !/^(page|cursor)/.test(name)) {
    return { ...schema, format: "date-time" };
  }
  const acceptsIri = location === "path" && operation.mediaTypes.some((mediaType) => mediaType.includes("ld+json"));
  return acceptsIri && !schema.enum && !schema.anyOf && !schema.items
    ? { ...schema, type: ["string", "integer"] }
    : schema;
}

/**
 * Returns defaults for the required `inputs` whose value the spec determines: the only value of an `enum`, or the
 * `default` of a version or format parameter outside the path.
 */
export function getImpliedDefaults(inputs: ParameterInput[]): JsonObject {
  const entries = inputs.flatMap(({ name, required, schema, parameter }) => {
    const schemaDefault = parameter.in !== "path" && /(version|format)$/i.test(name) ? schema.default : undefined;
    const value = schema.enum?.length === 1 ? schema.enum[0] : schemaDefault;
    return required && value !== undefined ? [[name, value]] : [];
  });
  return Object.fromEntries(entries);
}
