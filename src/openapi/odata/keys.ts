/** Infers entity keys from the key predicates in a spec's paths, as in `/Lines(Order='{Order}',Position={Position})`. */
import type { Operation, RefResolver } from "../model.ts";
import { inferEdmType } from "./edm.ts";
import type { ODataKeyPart, ODataVersion } from "./model.ts";
import { type ODataResponseShape, TRAILING_KEY_PREDICATE_PATTERN } from "./response-shape.ts";

export interface ODataKeyIndex {
  /** Returns the key properties of the records that `shape` describes, or an empty array if they are unknown. */
  getKeyProperties(shape: ODataResponseShape): string[];
  /** Returns the key predicate parameters of `operation`, by name. */
  getKeyParts(operation: Operation): Map<string, ODataKeyPart>;
}

/**
 * Matches one part of a key predicate: `({id}`, `(Order='{Order}` or `,Uuid=guid'{Uuid}`. It captures the property
 * name if present, the opening quote if present, the placeholder's name, and the `,` or `)` that follows.
 */
const KEY_PART_PATTERN = /(?:[(,]\s*([^(),={}]+)=|\()[\w.]*?('?)\{([^{}]+)}(?='?([,)]))/g;

export function buildODataKeyIndex(
  shapes: ODataResponseShape[],
  version: ODataVersion,
  resolveRef: RefResolver,
): ODataKeyIndex {
  /** The record properties at each path. A path that continues below a record looks up that record's key here. */
  const propertiesByPath = new Map(
    shapes.map(({ operation, recordType }) => [operation.path.replace(/\/$/, ""), recordType.properties]),
  );
  const keyPartsByOperation = new Map<Operation, Map<string, ODataKeyPart>>();

  function getKeyParts(operation: Operation): Map<string, ODataKeyPart> {
    const keyParts = keyPartsByOperation.get(operation) ?? parseKeyParts(operation);
    keyPartsByOperation.set(operation, keyParts);
    return keyParts;
  }

  function parseKeyParts({ path, parameters }: Operation): Map<string, ODataKeyPart> {
    const keyParts = new Map<string, ODataKeyPart>();
    for (const match of path.matchAll(KEY_PART_PATTERN)) {
      const [partText, explicitPropertyName, quote, parameterName = "", nextDelimiter] = match;
      const recordPath = path.slice(0, path.indexOf(")", match.index) + 1);
      const properties = propertiesByPath.get(recordPath) ?? new Map<string, unknown>();
      const propertyName = explicitPropertyName ?? findPropertyName(parameterName, properties);
      const { schema, description = "" } =
        parameters.find((parameter) => parameter.in === "path" && parameter.name === parameterName) ?? {};
      const parameterType =
        /\((Edm\.\w+)\)/.exec(description)?.[1] ?? inferEdmType(schema, resolveRef, version) ?? "Edm.String";
      // Specs often declare every path parameter as a string. The record's schema is then more precise.
      const propertyType =
        parameterType === "Edm.String" &&
        propertyName &&
        inferEdmType(properties.get(propertyName), resolveRef, version);
      keyParts.set(parameterName, {
        edmType: propertyType || parameterType,
        propertyName,
        isQuoted: quote === "'",
        isComposite: partText.startsWith(",") || nextDelimiter === ",",
      });
    }
    return keyParts;
  }

  const keyByCollectionPath = new Map<string, string[]>();
  /** For a list that returns the same record type at another path. */
  const keyByRecordSchema = new Map<unknown, string[]>();
  for (const { operation, recordType, responseKind } of shapes) {
    const predicate = TRAILING_KEY_PREDICATE_PATTERN.exec(operation.path)?.[0];
    if (!predicate || responseKind !== "record") continue;
    const keyProperties = [...getKeyParts(operation)]
      .filter(([parameterName]) => predicate.includes(`{${parameterName}}`))
      .map(([, { propertyName = "" }]) => propertyName);
    const collectionPath = operation.path.slice(0, -predicate.length);
    // The parameters of a function look like a key predicate, but a function has no collection path.
    if (!propertiesByPath.has(collectionPath)) continue;
    if (!keyProperties.every((name) => recordType.properties.has(name))) continue;
    keyByCollectionPath.set(collectionPath, keyProperties);
    // Below a parent record, a predicate may omit the parent's part of the key, so it is not valid for other paths.
    if (!collectionPath.includes("(")) keyByRecordSchema.set(recordType.schema, keyProperties);
  }
  return {
    getKeyParts,
    getKeyProperties: ({ operation, recordType }) =>
      keyByCollectionPath.get(operation.path) ?? keyByRecordSchema.get(recordType.schema) ?? [],
  };
}

/** Finds the property for `parameterName`, ignoring case: spec generators write `docEntry` for `DocEntry`. */
function findPropertyName(parameterName: string, properties: Map<string, unknown>): string | undefined {
  if (properties.has(parameterName)) return parameterName;
  return [...properties.keys()].find((name) => name.toLowerCase() === parameterName.toLowerCase());
}
