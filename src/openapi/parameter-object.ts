import { isObject, type JsonObject } from "../core/json/lossless.ts";
import type { JsonSchema } from "../core/json/schema.ts";
import { memoizeByKey } from "../core/memoize.ts";
import { truncateText } from "../core/text/words.ts";
import { toArrayOrEmpty, toNonEmptyString } from "./coercion.ts";
import { type OperationParameter, type ParameterStyle, type RefFollower, UnsupportedOperationError } from "./model.ts";
import { isNullableSchema, toStandaloneSchema } from "./schema-object.ts";

export const REQUEST_BODY_REASON = "It requires a request body, which Vitrine never sends.";

/** The styles that each location allows. The first is the default. */
const STYLES_BY_LOCATION: Record<OperationParameter["in"], ParameterStyle[]> = {
  path: ["simple", "label", "matrix"],
  query: ["form", "spaceDelimited", "pipeDelimited", "deepObject"],
  header: ["simple"],
  cookie: ["form"],
};
/** Swagger 2.0 has `collectionFormat` instead of `style`. */
const STYLE_BY_COLLECTION_FORMAT = new Map<unknown, ParameterStyle>([
  ["ssv", "spaceDelimited"],
  ["pipes", "pipeDelimited"],
  ["tsv", "tabDelimited"],
]);
const ISO_DATE_SAMPLES = ["2026-01-31", "2026-01-31T10:00:00", "2026-01-31T10:00:00Z", "2026-01-31T10:00:00.000Z"];
/** The `token` syntax of RFC 9110. */
const HEADER_NAME_PATTERN = /^[\w!#$%&'*+.^`|~-]+$/;

/** Operations that share a Parameter Object get the same parsed object, and so share every cache keyed by it. */
const parseParameterMemoized = memoizeByKey(parseParameter);

/**
 * Parses and merges `parameterLists`. A parameter in a later list replaces one with the same name and location.
 * A placeholder of `path` that is not declared becomes a string parameter. A path parameter without a placeholder
 * is dropped.
 */
export function parseOperationParameters(
  path: string,
  parameterLists: unknown[],
  followRef: RefFollower,
  isSwagger: boolean,
): OperationParameter[] {
  const parameterByKey = new Map<string, OperationParameter>();
  for (const node of parameterLists.flatMap((list) => toArrayOrEmpty(followRef(list)))) {
    const source = followRef(node);
    if (!isObject(source)) throw new UnsupportedOperationError('An entry of "parameters" is not an object.');
    for (const parameter of parseParameterMemoized(source, followRef, isSwagger)) {
      const name = parameter.in === "header" ? parameter.name.toLowerCase() : parameter.name;
      parameterByKey.set(`${parameter.in} ${name}`, parameter);
    }
  }
  const placeholders = getPlaceholderNames(path);
  const undeclaredParameters = placeholders
    .filter((name) => !parameterByKey.has(`path ${name}`))
    .flatMap((name) => parseParameter({ name, in: "path", schema: { type: "string" } }, followRef, false));
  return [...undeclaredParameters, ...parameterByKey.values()].filter(
    (parameter) => parameter.in !== "path" || placeholders.includes(parameter.name),
  );
}

/** Returns the distinct names of the `{placeholders}` in `path`. */
export function getPlaceholderNames(path: string): string[] {
  return [...new Set(path.match(/\{[^{}]+}/g))].map((placeholder) => placeholder.slice(1, -1));
}

/** Returns an array, because an optional parameter that cannot be sent is dropped, and `querystring` has several. */
function parseParameter(source: JsonObject, followRef: RefFollower, isSwagger: boolean): OperationParameter[] {
  const isRequired = source.in === "path" || source.required === true || source.required === "true";
  if (source.in === "body" || source.in === "formData") {
    if (isRequired) throw new UnsupportedOperationError(REQUEST_BODY_REASON);
    return [];
  }
  const [mediaType, contentNode] = Object.entries(isObject(source.content) ? source.content : {})[0] ?? [];
  const mediaTypeObject = followRef(contentNode);
  // In Swagger 2.0 the schema keywords are on the parameter itself.
  const declaredSchema = isObject(mediaTypeObject)
    ? mediaTypeObject.schema
    : (source.schema ?? { ...source, description: undefined });
  if (source.in === "querystring") return parseQueryStringParameters(mediaType, declaredSchema, followRef);

  const name = typeof source.name === "number" ? String(source.name) : toNonEmptyString(source.name);
  const location = String(source.in).trim().toLowerCase() as OperationParameter["in"];
  if (name === undefined) throw new UnsupportedOperationError('A parameter has no "name".');
  if (!Object.hasOwn(STYLES_BY_LOCATION, location)) {
    throw new UnsupportedOperationError(
      `The parameter "${truncateText(name, 100)}" has "in": "${truncateText(location, 40)}". Expected path, query, header or cookie.`,
    );
  }
  if (location === "header" && !HEADER_NAME_PATTERN.test(name)) {
    if (!isRequired) return [];
    throw new UnsupportedOperationError(
      `It requires the header "${truncateText(name, 100)}", which is not a valid header name.`,
    );
  }
  const schema = toStandaloneSchema(declaredSchema, followRef);
  const style = mediaType?.includes("json") ? "json" : parseStyle(source, location);
  const example = source.example ?? (isObject(declaredSchema) ? declaredSchema.example : undefined);
  return [
    {
      name,
      in: location,
      required: isRequired,
      description: toNonEmptyString(source.description),
      example,
      schema: hasNonIsoDateFormat(schema, example) ? { ...schema, format: undefined } : schema,
      nullable: isNullableSchema(declaredSchema, followRef),
      style,
      explode: isSwagger ? source.collectionFormat === "multi" : String(source.explode ?? style === "form") === "true",
      allowReserved: source.allowReserved === true,
    },
  ];
}

function parseStyle(source: JsonObject, location: OperationParameter["in"]): ParameterStyle {
  const allowedStyles = STYLES_BY_LOCATION[location];
  return (
    STYLE_BY_COLLECTION_FORMAT.get(source.collectionFormat) ??
    allowedStyles.find((style) => style === source.style) ??
    (allowedStyles[0] as ParameterStyle)
  );
}

/**
 * Whether a schema has a date `format` that its `enum`, its `pattern` or `example` contradicts. Specs often put
 * `format: date` on values such as `20260131` or `31/01/2026`, and it would reject every value that the API accepts.
 */
function hasNonIsoDateFormat({ format, pattern, enum: enumValues = [] }: JsonSchema, example: unknown): boolean {
  if (format !== "date" && format !== "date-time") return false;
  const samples = typeof example === "string" && /\d{4}/.test(example) ? [...enumValues, example] : enumValues;
  if (samples.some((sample) => !/^\d{4}-\d\d-\d\d/.test(String(sample)))) return true;
  return typeof pattern === "string" && !ISO_DATE_SAMPLES.some((sample) => new RegExp(pattern, "u").test(sample));
}

/** Parses an OpenAPI 3.2 `in: querystring` parameter. It describes the query as a form: each field is a parameter. */
function parseQueryStringParameters(
  mediaType: string | undefined,
  declaredSchema: unknown,
  followRef: RefFollower,
): OperationParameter[] {
  const { properties, required } = toStandaloneSchema(declaredSchema, followRef);
  if (!mediaType?.includes("x-www-form-urlencoded") || !properties) {
    throw new UnsupportedOperationError('Its "querystring" parameter is not a URL-encoded form with named fields.');
  }
  return Object.entries(properties).flatMap(([name, schema]) => {
    const serialization = schema.type === "object" ? { content: { "application/json": { schema } } } : { schema };
    return parseParameter(
      { name, in: "query", required: required?.includes(name), ...serialization },
      followRef,
      false,
    );
  });
}
