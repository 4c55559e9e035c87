import type { Operation } from "../model.ts";

export type ODataVersion = 2 | 3 | 4;

/** The OData properties of an operation, whether its spec is `$metadata` or OpenAPI. */
export interface ODataInfo {
  version: ODataVersion;
  /** Absent if the spec does not determine it. */
  responseKind?: "list" | "record";
  /** The properties of the entity key. Empty if unknown. */
  keyProperties: string[];
  /** True if `$orderby` accepts every key property. */
  canSortByKey: boolean;
  /** The schema of each property of a record, by name. */
  properties: ReadonlyMap<string, unknown>;
  /** A record includes these only if `$expand` names them. */
  navigationProperties: ReadonlySet<string>;
  /** The properties that `$filter` does not accept. */
  unfilterableProperties: ReadonlySet<string>;
  /** True for an analytical entity set, whose rows are aggregated over the properties that `$select` omits. */
  isAggregate: boolean;
  /** The maximum number of records to request in one page. */
  maxPageSize: number;
  /** The path parameters that are inside a key predicate, such as `('{id}')`, by parameter name. */
  keyParts: ReadonlyMap<string, ODataKeyPart>;
}

export interface ODataKeyPart {
  /** A primitive type such as `Edm.Guid`, or the qualified name of an enumeration. */
  edmType: string;
  /** The name of the key property, if known. It can differ from the parameter's name. */
  propertyName?: string;
  /** True if the path template already has quotes around the placeholder. */
  isQuoted: boolean;
  /** True if the key has more than one part. */
  isComposite: boolean;
}

/**
 * Returns the OData properties of an operation, or `undefined` if it is not an OData operation. They are stored in
 * `extensions` under a key without the `x-` prefix, so a spec cannot set them directly.
 */
export function getODataInfo({ extensions }: Operation): ODataInfo | undefined {
  return (extensions as { odata?: ODataInfo }).odata;
}
