/**
 * Builds the OpenAPI Path Item Object of an OData list or record. What OpenAPI cannot express is stored in `x-odata-`
 * extensions, which detect.ts and response-shape.ts read.
 */
import type { JsonObject } from "../../core/json/lossless.ts";
import type { JsonSchema } from "../../core/json/schema.ts";
import type { ODataCapabilities } from "./annotations.ts";
import type { CsdlStructuredType } from "./csdl.ts";
import type { ODataInfo, ODataVersion } from "./model.ts";

/** An entity set, a singleton, or the target of a navigation property. */
export interface ODataResource {
  name: string;
  label?: string;
  isCollection: boolean;
  entityType: CsdlStructuredType;
  recordSchema: JsonSchema;
  capabilities: ODataCapabilities;
}

/** A path, and the Parameter Objects of its placeholders. */
export interface ODataPathTemplate {
  path: string;
  parameters: (JsonObject & { name: string })[];
}

const STRING_SCHEMA: JsonSchema = { type: "string" };
const STRING_ARRAY_SCHEMA: JsonSchema = { type: "array", items: { type: "string" } };
const NON_NEGATIVE_INTEGER_SCHEMA: JsonSchema = { type: "integer", minimum: 0 };
/** These objects are shared by all entity sets, so that each is parsed only once. */
const QUERY_OPTIONS = {
  orderby: createQueryOption("$orderby", STRING_ARRAY_SCHEMA, 'As in "Day desc". Default: the key.'),
  select: createQueryOption("$select", STRING_ARRAY_SCHEMA, "Defaults to _fields."),
  top: createQueryOption("$top", NON_NEGATIVE_INTEGER_SCHEMA, "Rows per page."),
  skip: createQueryOption("$skip", NON_NEGATIVE_INTEGER_SCHEMA),
  count: createQueryOption("$count", { type: "boolean" }),
  inlinecount: createQueryOption("$inlinecount", { type: "string", enum: ["allpages", "none"] }),
};
const FILTER_EXAMPLE_BY_VERSION: Record<ODataVersion, string> = {
  2: "Name eq 'O''Brien' and Net gt 9.5M and Day ge datetime'2026-01-31T00:00:00' and substringof('a',City)",
  3: "Name eq 'O''Brien' and Count gt 9 and Day ge datetime'2026-01-31T00:00:00' and substringof('a',City)",
  4: "Name eq 'O''Brien' and Net gt 9.5 and Day ge 2026-01-31 and contains(City,'a')",
};

export function buildListPathItem(
  resource: ODataResource,
  template: ODataPathTemplate,
  version: ODataVersion,
): JsonObject {
  const { capabilities, entityType, recordSchema } = resource;
  const options = [
    capabilities.supportsFilter && buildFilterOption(capabilities, version),
    capabilities.supportsOrderBy && QUERY_OPTIONS.orderby,
    ...buildSelectAndExpandOptions(resource),
    capabilities.supportsTop && QUERY_OPTIONS.top,
    capabilities.supportsSkip && QUERY_OPTIONS.skip,
    capabilities.supportsCount && (version === 4 ? QUERY_OPTIONS.count : QUERY_OPTIONS.inlinecount),
  ];
  const rowsSchema = { type: "array", items: recordSchema };
  const responseSchema =
    version === 2
      ? wrapInObjectSchema("d", wrapInObjectSchema("results", rowsSchema))
      : wrapInObjectSchema("value", rowsSchema);
  const keyHint = entityType.keyProperties.length > 0 ? `. Key: ${entityType.keyProperties.join(", ")}` : "";
  const summary = `Lists ${formatResourceTitle(resource)}${keyHint}`;
  return buildPathItem("list", resource, summary, [...template.parameters, ...options], responseSchema);
}

export function buildRecordPathItem(
  resource: ODataResource,
  template: ODataPathTemplate,
  version: ODataVersion,
): JsonObject {
  const summary = `Reads ${resource.isCollection ? "one of " : ""}${formatResourceTitle(resource)}`;
  const parameters = [...template.parameters, ...buildSelectAndExpandOptions(resource)];
  const responseSchema = version === 2 ? wrapInObjectSchema("d", resource.recordSchema) : resource.recordSchema;
  return buildPathItem("record", resource, summary, parameters, responseSchema);
}

/** An entry of `parameters` is `false` if the service does not support that query option. */
function buildPathItem(
  responseKind: ODataInfo["responseKind"],
  { entityType, capabilities }: ODataResource,
  summary: string,
  parameters: (JsonObject | false)[],
  responseSchema: JsonSchema,
): JsonObject {
  return {
    get: {
      summary,
      parameters: parameters.filter(Boolean),
      responses: { 200: { description: "OK", content: { "application/json": { schema: responseSchema } } } },
      "x-odata-response-kind": responseKind,
      "x-odata-key": entityType.keyProperties,
      "x-odata-navigation-properties": entityType.navigationProperties.map(({ name }) => name),
      "x-odata-unsortable": capabilities.unsortableProperties,
      "x-odata-unfilterable": capabilities.unfilterableProperties,
      "x-odata-aggregates": entityType.element?.attributes.semantics === "aggregate",
    },
  };
}

function buildFilterOption(
  { isFilterRequired, requiredFilterProperties }: ODataCapabilities,
  version: ODataVersion,
): JsonObject {
  const hasRequiredProperties = requiredFilterProperties.length > 0;
  const requirementHint = hasRequiredProperties ? ` It must name ${requiredFilterProperties.join(", ")}.` : "";
  const description = `OData ${version}, as in ${FILTER_EXAMPLE_BY_VERSION[version]}.${requirementHint}`;
  return {
    ...createQueryOption("$filter", STRING_SCHEMA, description),
    required: isFilterRequired || hasRequiredProperties,
  };
}

function buildSelectAndExpandOptions({ capabilities, entityType }: ODataResource): (JsonObject | false)[] {
  const navigationNames = entityType.navigationProperties.map(({ name }) => name).join(", ");
  return [
    capabilities.supportsSelect && QUERY_OPTIONS.select,
    capabilities.supportsExpand &&
      createQueryOption("$expand", STRING_ARRAY_SCHEMA, `Related records to include: ${navigationNames}.`),
  ];
}

function createQueryOption(name: string, schema: JsonSchema, description?: string): JsonObject {
  return { name, in: "query", explode: false, schema, description };
}

function wrapInObjectSchema(propertyName: string, schema: JsonSchema): JsonSchema {
  return { type: "object", properties: { [propertyName]: schema } };
}

function formatResourceTitle({ name, label }: ODataResource): string {
  return label && label !== name ? `${name} (${label})` : name;
}
