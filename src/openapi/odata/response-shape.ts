/** Infers from a response schema whether an OData operation returns a list or one record, and of which type. */
import type { JsonObject } from "../../core/json/lossless.ts";
import { toArrayOrEmpty } from "../coercion.ts";
import type { Operation, OperationParameter, RefResolver } from "../model.ts";
import { getItemSchema, getPropertySchemas } from "../schema-fields.ts";
import type { ODataInfo } from "./model.ts";

export interface ODataResponseShape {
  operation: Operation;
  responseKind: ODataInfo["responseKind"];
  /** The schema of one record, with its references unresolved. */
  recordSchema: unknown;
  /** The resolved form of `recordSchema`. */
  recordType: ODataRecordType;
  /** True if the response body is wrapped in `{ "d": … }`, as in OData 2. */
  hasVerboseWrapper: boolean;
}

export interface ODataRecordType {
  schema?: JsonObject;
  /** The schema of each property, by name. */
  properties: Map<string, unknown>;
}

interface ODataNestedProperty {
  name: string;
  isCollection: boolean;
  targetSchemas: JsonObject[];
}

type ODataRecordTypeResolver = (recordSchema: unknown) => ODataRecordType;

/** Matches parentheses with a placeholder at the end of a path, as in `/Orders('{id}')`. */
export const TRAILING_KEY_PREDICATE_PATTERN: RegExp = /\([^/]*\{[^/]*\)\/?$/;
/** Matches control information such as `@odata.count`, `odata.count` and `__count`. */
const ANNOTATION_NAME_PATTERN = /@|^odata\.|^__/;
const COLLECTION_OPTIONS = ["$top", "$skip", "$filter"];

export function findQueryOption({ parameters }: Operation, name: string): OperationParameter | undefined {
  return parameters.find((parameter) => parameter.name === name && parameter.in === "query");
}

export function inferODataResponseShape(
  operation: Operation,
  resolveRecordType: ODataRecordTypeResolver,
  resolveRef: RefResolver,
): ODataResponseShape {
  const rootProperties = resolveRecordType(operation.responseSchema).properties;
  const hasVerboseWrapper = rootProperties.size === 1 && rootProperties.has("d");
  const createShape = (responseKind: ODataInfo["responseKind"], recordSchema?: unknown): ODataResponseShape => ({
    operation,
    responseKind,
    recordSchema,
    recordType: resolveRecordType(recordSchema),
    hasVerboseWrapper,
  });
  const bodySchema = hasVerboseWrapper ? rootProperties.get("d") : operation.responseSchema;
  if (operation.extensions["x-odata-response-kind"] === "record") return createShape("record", bodySchema);

  const { properties } = resolveRecordType(bodySchema);
  const rowsProperty = hasVerboseWrapper ? "results" : "value";
  const rowSchema = getItemSchema(properties.get(rowsProperty) ?? bodySchema, resolveRef);
  const hasCollectionOption = COLLECTION_OPTIONS.some((name) => findQueryOption(operation, name));
  // An array named `value` is not sufficient, because a record can have such a property too.
  const hasOnlyRows = (): boolean =>
    [...properties.keys()].every((name) => name === rowsProperty || ANNOTATION_NAME_PATTERN.test(name));
  if (rowSchema !== undefined && (hasCollectionOption || hasOnlyRows())) return createShape("list", rowSchema);
  if (hasCollectionOption) return createShape(undefined);

  const isRecord =
    hasVerboseWrapper ||
    findQueryOption(operation, "$select") !== undefined ||
    (TRAILING_KEY_PREDICATE_PATTERN.test(operation.path) && properties.size > 1);
  return isRecord ? createShape("record", bodySchema) : createShape(undefined);
}

/** Creates a resolver that caches by schema, because many entity sets can share one type with many properties. */
export function createRecordTypeResolver(resolveRef: RefResolver): ODataRecordTypeResolver {
  const typeBySchema = new Map<unknown, ODataRecordType>();
  return (recordSchema) => {
    const schema = resolveRef(recordSchema);
    const recordType = typeBySchema.get(schema) ?? { schema, properties: getPropertySchemas(schema, resolveRef) };
    typeBySchema.set(schema, recordType);
    return recordType;
  };
}

/** Returns the properties that can contain an object or an array, each with the schemas that it references. */
export function findNestedProperties({ properties }: ODataRecordType, resolveRef: RefResolver): ODataNestedProperty[] {
  return [...properties].flatMap(([name, propertySchema]) => {
    const declaredType = resolveRef(propertySchema)?.type;
    if (declaredType !== undefined && !/array|object/.test(String(declaredType))) return [];
    const itemSchema = getItemSchema(propertySchema, resolveRef);
    const valueSchema = resolveRef(itemSchema ?? propertySchema);
    const targetSchemas = [valueSchema, ...toArrayOrEmpty(valueSchema?.allOf ?? valueSchema?.anyOf)]
      .map((node) => resolveRef(node))
      .filter((schema) => schema !== undefined);
    return { name, isCollection: itemSchema !== undefined, targetSchemas };
  });
}
