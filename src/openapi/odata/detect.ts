/** Detects that an OpenAPI document describes an OData service, and collects what requests to that service need. */
import type { JsonObject } from "../../core/json/lossless.ts";
import type { Operation, OperationParameter, RefResolver } from "../model.ts";
import { buildODataKeyIndex, type ODataKeyIndex } from "./keys.ts";
import type { ODataInfo, ODataVersion } from "./model.ts";
import {
  createRecordTypeResolver,
  findNestedProperties,
  findQueryOption,
  inferODataResponseShape,
  type ODataResponseShape,
} from "./response-shape.ts";

/** The query options that indicate OData. `$select` is not among them, because other query languages have it too. */
const ODATA_OPTION_PATTERN = /^\$(filter|top|skip|orderby|expand|inlinecount)$/;
/** A spec without `x-odata-version` must use this many distinct options to count as OData. */
const MIN_ODATA_OPTION_COUNT = 2;
const DEFAULT_PAGE_SIZE = 1000;
/** A record with nested rows, such as an invoice with its lines, can be 100 kB. A response is limited to 64 MiB. */
const NESTED_RECORD_PAGE_SIZE = 200;

interface ODataServiceContext {
  version: ODataVersion;
  keyIndex: ODataKeyIndex;
  /** The schema of every record type that some operation returns. */
  entitySchemas: Set<unknown>;
  resolveRef: RefResolver;
}

/** Returns `operations`, with each OData operation replaced by a copy for which `getODataInfo` returns a value. */
export function annotateODataOperations(
  operations: Operation[],
  document: JsonObject,
  resolveRef: RefResolver,
): Operation[] {
  const declaredVersion = /^[234]/.exec(String(document["x-odata-version"]))?.[0];
  const parameterNames = new Set(operations.flatMap(({ parameters }) => parameters.map(({ name }) => name)));
  const optionCount = [...parameterNames].filter((name) => ODATA_OPTION_PATTERN.test(name)).length;
  if (!declaredVersion && optionCount < MIN_ODATA_OPTION_COUNT) return operations;

  const resolveRecordType = createRecordTypeResolver(resolveRef);
  const shapes = operations
    .filter((operation) => declaredVersion || hasODataSyntax(operation))
    .map((operation) => inferODataResponseShape(operation, resolveRecordType, resolveRef));
  const version = declaredVersion
    ? (Number(declaredVersion) as ODataVersion)
    : inferODataVersion(document, shapes, parameterNames);
  const context: ODataServiceContext = {
    version,
    keyIndex: buildODataKeyIndex(shapes, version, resolveRef),
    entitySchemas: new Set(shapes.map(({ recordType }) => recordType.schema)),
    resolveRef,
  };
  const annotatedByOperation = new Map(
    shapes.map((shape) => {
      const { operation } = shape;
      // The proxy removes the `d` wrapper from a single record, so the schema must omit it too.
      const responseSchema = shape.responseKind === "record" ? shape.recordSchema : operation.responseSchema;
      const extensions = { ...operation.extensions, odata: buildODataInfo(shape, context) };
      return [operation, { ...operation, responseSchema, extensions }];
    }),
  );
  return operations.map((operation) => annotatedByOperation.get(operation) ?? operation);
}

/** Whether an operation has a key predicate in its path, or a `$` query option. */
function hasODataSyntax({ path, parameters }: Operation): boolean {
  return path.includes("(") || parameters.some(({ name }) => name.startsWith("$"));
}

function inferODataVersion(
  document: JsonObject,
  shapes: ODataResponseShape[],
  parameterNames: Set<string>,
): ODataVersion {
  if (shapes.some(({ hasVerboseWrapper }) => hasVerboseWrapper) || document["x-sap-api-type"] === "ODATA") return 2;
  return parameterNames.has("$inlinecount") ? 3 : 4;
}

/**
 * Builds the `ODataInfo` of one operation. A spec translated from `$metadata` declares the values in `x-odata-`
 * extensions. For any other spec they are inferred from the enums of the query options and from the schemas.
 */
function buildODataInfo(shape: ODataResponseShape, context: ODataServiceContext): ODataInfo {
  const { version, keyIndex, resolveRef } = context;
  const { operation, recordType } = shape;
  const keyProperties = getExtensionNames(operation, "x-odata-key") ?? keyIndex.getKeyProperties(shape);
  const orderByOption = findQueryOption(operation, "$orderby");
  const isSortable = (name: string): boolean =>
    recordType.properties.has(name) &&
    (getOptionEnumValues(orderByOption)?.includes(name) ??
      !getExtensionNames(operation, "x-odata-unsortable")?.includes(name));
  const navigationProperties = new Set(findNavigationPropertyNames(shape, context));
  let hasNestedCollection: boolean | undefined;
  return {
    version,
    responseKind: shape.responseKind,
    keyProperties,
    keyParts: keyIndex.getKeyParts(operation),
    canSortByKey: orderByOption !== undefined && keyProperties.length > 0 && keyProperties.every(isSortable),
    properties: recordType.properties,
    navigationProperties,
    unfilterableProperties: new Set(getExtensionNames(operation, "x-odata-unfilterable")),
    isAggregate: operation.extensions["x-odata-aggregates"] === true,
    // Computed on first use, because a service has hundreds of entity sets and most are never requested.
    get maxPageSize() {
      hasNestedCollection ??= findNestedProperties(recordType, resolveRef).some(
        ({ name, isCollection }) => isCollection && !navigationProperties.has(name),
      );
      return hasNestedCollection ? NESTED_RECORD_PAGE_SIZE : DEFAULT_PAGE_SIZE;
    },
  };
}

/** Uses the extension, else the enum of `$expand`, else the properties whose type some operation returns. */
function findNavigationPropertyNames(
  { operation, recordType }: ODataResponseShape,
  { entitySchemas, resolveRef }: ODataServiceContext,
): string[] {
  return (
    getExtensionNames(operation, "x-odata-navigation-properties") ??
    getOptionEnumValues(findQueryOption(operation, "$expand"))?.filter((name) => name !== "*") ??
    findNestedProperties(recordType, resolveRef)
      .filter(({ targetSchemas }) => targetSchemas.some((schema) => entitySchemas.has(schema)))
      .map(({ name }) => name)
  );
}

/** Returns the property names that the extension `extensionName` lists, if it is an array. */
function getExtensionNames({ extensions }: Operation, extensionName: string): string[] | undefined {
  const names = extensions[extensionName];
  return Array.isArray(names) ? names.map(String) : undefined;
}

/** Returns the values that the query option `option` accepts, or `undefined` if its schema has no `enum`. */
export function getOptionEnumValues(option: OperationParameter | undefined): string[] | undefined {
  return (option?.schema.items ?? option?.schema)?.enum?.map(String);
}
