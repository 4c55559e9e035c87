import { CallError } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { splitWords } from "../../core/text/words.ts";
import type { Endpoint, ParameterInput } from "../../namespaces/endpoint.ts";
import type { Operation } from "../../openapi/model.ts";
import type { ODataInfo } from "../../openapi/odata/model.ts";
import { sortMediaTypes } from "../../openapi/operation-object.ts";
import { type ApiRequest, hasDotSegment } from "./api-request.ts";
import { buildODataHeaders, buildODataQueryOptions, serializeODataKeyPart } from "./odata-options.ts";
import {
  createEmptyListError,
  percentEncode,
  serializeHeaderParameter,
  serializePathParameter,
  serializeQueryParameter,
} from "./parameter-styles.ts";

/**
 * Matches the space-separated words of a parameter name that selects records, such as `customer ids` or `status in`.
 */
const RECORD_SELECTOR_NAME_PATTERN = /(^| )((uu|gu)?id|key|number|code|ref|reference)s?$|(^| )in$/;
const ODATA_SHAPING_OPTION_PATTERN = /^\$(select|expand|orderby)$/;
/** A header value may contain only tabs, printable ASCII and printable Latin-1. */
const INVALID_HEADER_CHARACTER_PATTERN = /[^\t\x20-\x7e\xa0-\xff]/;
const DEFAULT_ACCEPTED_MEDIA_TYPES = ["application/ld+json", "application/json", "*/*"];
const MAX_ACCEPTED_MEDIA_TYPES = 5;

/**
 * Builds the request for a call to `endpoint`. `args` must already be validated, and is keyed by tool argument name.
 */
export function buildApiRequest(endpoint: Endpoint, args: JsonObject): ApiRequest {
  const { odata } = endpoint;
  const request: ApiRequest = {
    path: getEncodedPathTemplate(endpoint.operation),
    query: [],
    headers: { accept: getAcceptHeader(endpoint.operation) },
  };
  for (const input of endpoint.inputs) {
    if (!Object.hasOwn(args, input.name)) continue;
    const { parameter } = input;
    const value = args[input.name];
    if (Array.isArray(value) && value.length === 0 && parameter.style !== "json") {
      // RFC 6570 treats an empty list as unset. But an empty list of record keys means "no records", and omitting it
      // would make the API return all records.
      if (!parameter.required && !RECORD_SELECTOR_NAME_PATTERN.test(splitWords(parameter.name).join(" "))) continue;
      throw createEmptyListError(input.name);
    }
    // OData services reject an empty option, and it would duplicate the one that `buildODataQueryOptions` adds.
    if (odata && ODATA_SHAPING_OPTION_PATTERN.test(parameter.name) && String(value) === "") continue;
    if (parameter.in === "path") request.path = substitutePathParameter(request.path, input, value, odata);
    else if (parameter.in === "query") request.query = request.query.concat(serializeQueryParameter(parameter, value));
    else if (parameter.in === "header") request.headers[parameter.name.toLowerCase()] = buildHeaderValue(input, value);
    else {
      const cookies = serializeQueryParameter({ ...parameter, allowReserved: false }, value).map((pair) =>
        pair.join("="),
      );
      request.headers.cookie = [request.headers.cookie ?? [], cookies].flat().join("; ");
    }
  }
  if (/\/\.\.?(\/|$)/.test(request.path))
    throw new CallError(
      "dotSegmentInPath",
      'The path arguments combine to a "." or ".." path segment. Use other values.',
    );
  if (odata) {
    request.query.push(...buildODataQueryOptions(endpoint, odata, args));
    Object.assign(request.headers, buildODataHeaders(endpoint, odata, request.headers.prefer));
  }
  return request;
}

/** Percent-encodes spaces, control characters and non-ASCII characters in the path, except inside `{placeholders}`. */
const getEncodedPathTemplate = memoizeByKey((operation: Operation): string =>
  operation.path.replace(/(\{[^{}]+\})|[^\x21-\x7e]/gu, (text, placeholder) => placeholder ?? percentEncode(text)),
);

/** Lists the media types of `operation` that are valid in a header, in order of preference: `a, b;q=0.9, c;q=0.8`. */
const getAcceptHeader = memoizeByKey((operation: Operation): string => {
  const declaredTypes = sortMediaTypes(operation.mediaTypes).filter((type) => /^[\w.+-]+\/[\x20-\x7e]+$/.test(type));
  const types =
    declaredTypes.length > 0 ? declaredTypes.slice(0, MAX_ACCEPTED_MEDIA_TYPES) : DEFAULT_ACCEPTED_MEDIA_TYPES;
  return types.map((type, index) => (index ? `${type};q=0.${10 - index}` : type)).join(", ");
});

function substitutePathParameter(
  path: string,
  { name, parameter }: ParameterInput,
  value: unknown,
  odata: ODataInfo | undefined,
): string {
  const keyPart = odata?.keyParts.get(parameter.name);
  const placeholder = `{${parameter.name}}`;
  // In SAP systems, an empty string is a common part of a composite key.
  const allowsEmptyValue = keyPart?.edmType === "Edm.String" && keyPart.isComposite;
  const parts = (isObject(value) ? Object.entries(value).flat() : Array.isArray(value) ? value : [value]).map(String);
  if (parts.length === 0 || (!allowsEmptyValue && parts.some((part) => part.trim() === "")))
    throw new CallError("invalidArgument", `The argument "${name}" is empty.`);
  if (parts.some(hasDotSegment)) {
    throw new CallError(
      "dotSegmentInPath",
      `The argument "${name}" contains "." or ".." as a path segment, which would change the request path.`,
    );
  }
  if (odata && keyPart) return path.replaceAll(placeholder, () => serializeODataKeyPart(name, value, keyPart, odata));
  // Inside an OData-style string literal, a single quote is escaped by doubling it.
  const isQuoted = typeof value === "string" && path.includes(`'${placeholder}'`);
  const text = serializePathParameter(parameter, isQuoted ? value.replaceAll("'", "''") : value);
  return path.replaceAll(placeholder, () => text);
}

function buildHeaderValue({ name, parameter }: ParameterInput, value: unknown): string {
  const text = serializeHeaderParameter(parameter, value);
  if (INVALID_HEADER_CHARACTER_PATTERN.test(text))
    throw new CallError(
      "invalidArgument",
      `The argument "${name}" contains a character that is not valid in an HTTP header.`,
    );
  return text;
}
