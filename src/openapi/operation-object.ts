import { getErrorMessage } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json/lossless.ts";
import { toArrayOrEmpty, toNonEmptyString } from "./coercion.ts";
import { type Operation, type RefFollower, type RefResolver, UnsupportedOperationError } from "./model.ts";
import { parseOperationParameters, REQUEST_BODY_REASON } from "./parameter-object.ts";
import { findAlternateServerUrl } from "./server-object.ts";

export interface SpecParseContext {
  document: JsonObject;
  /** The servers of every operation that does not declare its own. */
  defaultServers: unknown;
  followRef: RefFollower;
  resolveRef: RefResolver;
}

const INVALID_PATH_REASON = "Its path is not a valid OpenAPI path template.";
/** Matches `?`, `#`, `\` or a control character; an Express-style `/:id`; a `.` or `..` segment; or a leading `//`. */
const INVALID_PATH_PATTERN = /[?#\\\p{Control}]|\/:|(^|\/)\.\.?(\/|$)|^\/\//u;

/**
 * Parses the GET of `pathItem`, whose key in `paths` is `rawPath`. Throws `UnsupportedOperationError` if it cannot
 * be called safely. An invalid response schema is tolerated.
 */
export function parseOperation(rawPath: string, pathItem: JsonObject, context: SpecParseContext): Operation {
  try {
    return parseGetOperation(rawPath, pathItem, context);
  } catch (error) {
    // Any field of a spec can have any type. An unexpected error must withhold only this operation.
    throw error instanceof UnsupportedOperationError
      ? error
      : new UnsupportedOperationError(`It cannot be parsed: ${getErrorMessage(error)}.`);
  }
}

/**
 * Removes the query and the fragment from `rawPath`. OpenAPI allows neither, but real specs contain
 * `/invoices?kind=sales`, `/invoices{?kind}` and `/invoices#byDay`.
 */
export function stripQueryAndFragment(rawPath: string): string {
  return rawPath.replace(/\{\?[^{}]*}$|(?<!\{)[?#].*/s, "");
}

/** Converts the query in `rawPath` to required Parameter Objects that each allow one value. */
function parseInlineQueryParameters(rawPath: string): JsonObject[] {
  if (!rawPath.includes("?")) return [];
  // The text between the first `?` and the fragment, unless that `?` starts a `{?name}` template.
  const query = /^[^#?]*(?<!\{)\?([^#]*)/.exec(rawPath)?.[1];
  // `?kind={kind}` only repeats a declared parameter.
  const constantEntries = [...new URLSearchParams(query)].filter(([name, value]) => value !== `{${name}}`);
  return constantEntries.map(([name, value]) => {
    if (!/^[^{}]+$/.test(value)) throw new UnsupportedOperationError(INVALID_PATH_REASON);
    return { name, in: "query", required: true, schema: { type: "string", enum: [value] } };
  });
}

function isValidPathTemplate(path: string): boolean {
  const hasUnmatchedBrace = /[{}]/.test(path.replace(/\{[^{}/]+}/g, ""));
  return !hasUnmatchedBrace && !INVALID_PATH_PATTERN.test(path);
}

function parseGetOperation(rawPath: string, pathItem: JsonObject, context: SpecParseContext): Operation {
  const { document, defaultServers, followRef, resolveRef } = context;
  const path = stripQueryAndFragment(rawPath);
  const source = followRef(pathItem.get);
  if (!isObject(source)) throw new UnsupportedOperationError('Its "get" field is not an object.');
  if (!isValidPathTemplate(path)) throw new UnsupportedOperationError(INVALID_PATH_REASON);
  if (resolveRef(source.requestBody)?.required === true) throw new UnsupportedOperationError(REQUEST_BODY_REASON);
  return {
    path,
    operationId: toNonEmptyString(source.operationId),
    summary: toNonEmptyString(source.summary) ?? toNonEmptyString(pathItem.summary),
    description: toNonEmptyString(source.description) ?? toNonEmptyString(pathItem.description),
    tags: toArrayOrEmpty(source.tags).flatMap((tag) => toNonEmptyString(tag) ?? []),
    deprecated: source.deprecated === true,
    parameters: parseOperationParameters(
      path,
      [pathItem.parameters, source.parameters, parseInlineQueryParameters(rawPath)],
      followRef,
      "swagger" in document,
    ),
    ...parseSuccessResponse(source, context),
    alternateServerUrl: findAlternateServerUrl(source.servers ?? pathItem.servers, defaultServers),
    hasWriteMethod: Boolean(pathItem.post ?? pathItem.put ?? pathItem.patch ?? pathItem.delete),
    extensions: Object.fromEntries(
      [...Object.entries(pathItem), ...Object.entries(source)].filter(([key]) => key.startsWith("x-")),
    ),
  };
}

/** Parses the first 2xx response of the Operation Object `source`, or else its `default` response. */
function parseSuccessResponse(
  source: JsonObject,
  { document, resolveRef }: SpecParseContext,
): Pick<Operation, "mediaTypes" | "responseSchema" | "responseExample" | "responseHeaderNames"> {
  const responses = resolveRef(source.responses) ?? {};
  const status = Object.keys(responses).find((key) => key.startsWith("2")) ?? "default";
  const response = resolveRef(responses[status]) ?? {};
  const responseHeaderNames = Object.keys(resolveRef(response.headers) ?? {});
  if ("swagger" in document) {
    const producedTypes = [source.produces ?? document.produces].flat().flatMap((type) => toNonEmptyString(type) ?? []);
    const [responseExample] = Object.values(resolveRef(response.examples) ?? {});
    return {
      mediaTypes: sortMediaTypes(producedTypes),
      responseSchema: response.schema,
      responseExample,
      responseHeaderNames,
    };
  }
  const content = resolveRef(response.content) ?? {};
  const mediaTypes = sortMediaTypes(Object.keys(content));
  const jsonType = mediaTypes.find((type) => isJsonMediaType(type) || type === "*/*");
  const mediaTypeObject = jsonType === undefined ? undefined : resolveRef(content[jsonType]);
  const [exampleObject] = Object.values(resolveRef(mediaTypeObject?.examples) ?? {});
  const responseExample = mediaTypeObject?.example ?? resolveRef(exampleObject)?.value;
  return { mediaTypes, responseSchema: mediaTypeObject?.schema, responseExample, responseHeaderNames };
}

/** Whether `mediaType`, without its parameters, ends in `/json`, `+json` or `-json`. */
export function isJsonMediaType(mediaType: string): boolean {
  return /^[^;]*[/+-]json\s*(;|$)/i.test(mediaType);
}

/**
 * Sorts `mediaTypes` by preference: JSON-LD, other JSON, other types, HTML. JSON-LD is first because API Platform's
 * `application/json` response is a top-level array without a total count.
 */
export function sortMediaTypes(mediaTypes: string[]): string[] {
  return mediaTypes.toSorted((left, right) => getMediaTypeRank(left) - getMediaTypeRank(right));
}

function getMediaTypeRank(mediaType: string): number {
  if (mediaType.includes("ld+json")) return 0;
  if (isJsonMediaType(mediaType)) return 1;
  return mediaType.includes("html") ? 3 : 2;
}
