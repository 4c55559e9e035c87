/** The OData-specific parts of a request: key literals, a stable sort order, `$select`, and protocol headers. */
import { CallError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import type { Endpoint, ParameterInput } from "../../namespaces/endpoint.ts";
import { getOptionEnumValues } from "../../openapi/odata/detect.ts";
import { formatODataLiteral, getEdmExample } from "../../openapi/odata/edm.ts";
import type { ODataInfo, ODataKeyPart } from "../../openapi/odata/model.ts";
import { percentEncode, type QueryPair } from "./parameter-styles.ts";

/** A longer `$select` may exceed the service's URL limit, and would save little. */
const MAX_SELECT_LENGTH = 1500;
/** Matches a complete string literal, such as `'O''Brien'`. */
const STRING_LITERAL_PATTERN = /^'(?:[^']|'')*'$/;
/** Captures the value of a prefixed literal other than binary (`guid'…'`) or of a suffixed number (`12L`, `1.5M`). */
const TYPED_LITERAL_PATTERN = /^(?:(?!binary)[\w.]+'([^']*)'|(-?[\d.]+)[LM])$/;
/** Splits a quoted literal into its type prefix with the opening quote, its content, and the closing quote. */
const QUOTED_LITERAL_PARTS_PATTERN = /^([\w.]*')(.*)(')$/s;
const MAX_PAGE_SIZE_PREFERENCE_PATTERN = /^(odata\.)?maxpagesize=[1-9]\d{0,8}$/;

/**
 * Serializes `value` as the percent-encoded literal for `keyPart` in a path. Quotes are escaped and other types are
 * validated, so `value` cannot end the literal and inject OData syntax.
 */
export function serializeODataKeyPart(
  argumentName: string,
  value: unknown,
  keyPart: ODataKeyPart,
  { version }: ODataInfo,
): string {
  const { edmType, isQuoted } = keyPart;
  const text = String(value);
  const isString = edmType === "Edm.String";
  if (isQuoted && (isString || version === 4)) return percentEncode(text.replaceAll("'", "''"));
  // A key that was copied from a record's URL is already a typed literal.
  const unwrappedText = isString ? text : text.replace(TYPED_LITERAL_PATTERN, "$1$2");
  // If the path template has no quotes, the caller may have supplied them.
  const literal =
    isString && STRING_LITERAL_PATTERN.test(text) ? text : formatODataLiteral(unwrappedText, edmType, version);
  if (literal === undefined) {
    throw new CallError(
      "invalidArgument",
      `The argument "${argumentName}" must be an ${edmType}, such as ${getEdmExample(edmType)}.`,
    );
  }
  const [, prefix = "", content, suffix = ""] = QUOTED_LITERAL_PARTS_PATTERN.exec(literal) ?? [];
  if (isQuoted) return percentEncode(content ?? unwrappedText);
  return content === undefined ? percentEncode(literal) : prefix + percentEncode(content) + suffix;
}

/** Builds the `$orderby` and `$select` options that `endpoint` supports and `args` does not set. */
export function buildODataQueryOptions(endpoint: Endpoint, odata: ODataInfo, args: JsonObject): QueryPair[] {
  const findInput = (option: string): ParameterInput | undefined =>
    endpoint.inputs.find((input) => input.wireName === option);
  const getOptionValue = (option: string): string => String(args[findInput(option)?.name ?? ""] ?? "");
  // An option with a default is never generated. An empty default disables it, for a service that rejects it.
  const findUnsetInput = (option: string): ParameterInput | undefined => {
    const input = findInput(option);
    return input && !getOptionValue(option) && !Object.hasOwn(endpoint.defaults, input.name) ? input : undefined;
  };
  // `$apply` returns aggregated rows, which have neither the entity's key nor its properties.
  if (getOptionValue("$apply")) return [];
  const fields = Array.isArray(args._fields)
    ? args._fields.map((path) => getTopLevelProperty(String(path), odata))
    : [];
  assertRelationsExpanded(fields, getOptionValue("$expand"), odata);

  const options: [option: string, propertyNames: string[]][] = [];
  // Without `$orderby` the row order may differ between requests, so `$skip` could repeat or miss rows.
  if (odata.canSortByKey && findUnsetInput("$orderby") && !getOptionValue("$search")) {
    options.push(["$orderby", odata.keyProperties]);
  }
  const selectInput = findUnsetInput("$select");
  if (selectInput) options.push(["$select", buildSelectList(fields, odata, selectInput)]);
  return options
    .filter(([, propertyNames]) => propertyNames.length > 0)
    .map(([option, propertyNames]) => [option, propertyNames.map(percentEncode).join()]);
}

/**
 * Returns `args` with the properties in `_fields` added to an explicit or default `$select`. Otherwise a field that the
 * caller or a SQL query needs would be missing from the response and appear empty.
 */
export function addFieldsToODataSelect({ inputs }: Endpoint, odata: ODataInfo, args: JsonObject): JsonObject {
  const argumentName = inputs.find(({ wireName }) => wireName === "$select")?.name ?? "";
  const selectedNames = String(args[argumentName] ?? "").split(/\s*,\s*/);
  if (!Array.isArray(args._fields) || !selectedNames[0] || selectedNames.includes("*") || odata.isAggregate)
    return args;
  const requiredNames = args._fields
    .map((path) => getTopLevelProperty(String(path), odata))
    .filter((name) => odata.properties.has(name) && !odata.navigationProperties.has(name));
  const mergedNames = [...new Set([...selectedNames, ...requiredNames])];
  return { ...args, [argumentName]: Array.isArray(args[argumentName]) ? mergedNames : mergedNames.join() };
}

/** Returns the first segment of the dotted `path`, unless `path` is itself the name of a property. */
function getTopLevelProperty(path: string, { properties }: ODataInfo): string {
  return properties.has(path) ? path : (path.split(".", 1)[0] as string);
}

/** Throws if `fields` names a navigation property that the `expand` option does not include. */
function assertRelationsExpanded(fields: string[], expand: string, { navigationProperties }: ODataInfo): void {
  const expandedNames: string[] = expand.match(/[^,/();=\s]+/g) ?? [];
  if (expandedNames.includes("*")) return;
  const relation = fields.find((name) => navigationProperties.has(name) && !expandedNames.includes(name));
  if (relation) {
    throw new CallError(
      "unknownField",
      `The argument "_fields" names "${relation}", a related record. Add expand: "${relation}".`,
    );
  }
}

/**
 * Returns the key properties and `fields` for `$select`, or an empty list unless the spec declares every one of them.
 * Without `$select` the full record is fetched, so an undeclared property is still found, and a misspelled one is
 * rejected with a suggestion.
 */
function buildSelectList(fields: string[], odata: ODataInfo, selectInput: ParameterInput): string[] {
  const { keyProperties, properties, navigationProperties, version } = odata;
  // Pagination detects duplicate rows by key, so a list without a known key needs all its properties.
  if (fields.length === 0 || odata.isAggregate || (odata.responseKind !== "record" && keyProperties.length === 0))
    return [];
  // From version 4, an expanded property is returned without being selected.
  const requiredNames = fields.filter((name) => version < 4 || !navigationProperties.has(name));
  const names = [...new Set([...keyProperties, ...requiredNames])];
  const enumValues = getOptionEnumValues(selectInput.parameter);
  const isDeclared = (name: string): boolean =>
    enumValues?.includes(name) ?? (properties.has(name) || navigationProperties.has(name));
  return names.every(isDeclared) && names.join().length <= MAX_SELECT_LENGTH ? names : [];
}

/**
 * Builds the OData protocol headers. `prefer` is the caller's `Prefer` header, if the spec exposes it as an argument.
 */
export function buildODataHeaders(
  { pagination }: Endpoint,
  odata: ODataInfo,
  prefer: string | undefined,
): Record<string, string> {
  const { version } = odata;
  if (prefer !== undefined && /maxpagesize/i.test(prefer) && !MAX_PAGE_SIZE_PREFERENCE_PATTERN.test(prefer)) {
    // SAP Business One parses any other form as 0, which disables pagination.
    throw new CallError(
      "invalidArgument",
      'The header Prefer must be exactly "odata.maxpagesize=N", with N of 1 or more. Or use _rows.',
    );
  }
  const headers: Record<string, string> = {};
  // Before version 4, a service sends Atom unless JSON is requested, and this header selects the JSON format.
  if (version < 4) headers.maxdataserviceversion = `${version}.0`;
  if (odata.responseKind) headers.accept = "application/json";
  if (version > 2 && odata.responseKind === "list" && prefer === undefined) {
    headers.prefer = `odata.maxpagesize=${pagination.sizeParameter?.maxSize ?? odata.maxPageSize}`;
  }
  return headers;
}

/**
 * Splits comma-separated items in `args`, in place, for each `$` option that the spec declares as an array of enum
 * values. OData's own syntax `a,b` is then accepted as well as `["a","b"]`. The default direction ` asc` is removed.
 */
export function splitODataListOptions(args: JsonObject, { inputs }: Endpoint): void {
  for (const { name, wireName, schema } of inputs) {
    const value = args[name];
    if (!wireName?.startsWith("$") || !schema.items?.enum || !Array.isArray(value)) continue;
    args[name] = value.flatMap((item) => String(item).split(",")).map((item) => item.trim().replace(/ asc$/, ""));
  }
}
