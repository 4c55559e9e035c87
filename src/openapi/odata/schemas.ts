/** Converts CSDL entity types, complex types and enumerations to JSON Schema. */
import type { JsonSchema } from "../../core/json/schema.ts";
import { getCsdlLabel } from "./annotations.ts";
import type { CsdlDocument, CsdlMember } from "./csdl.ts";
import { getChildElements } from "./xml.ts";

const INTEGER_SCHEMA: JsonSchema = { type: "integer", format: "int32" };
const DATE_TIME_SCHEMA: JsonSchema = { type: "string", format: "date-time" };
const STRING_SCHEMA: JsonSchema = { type: "string" };

/** `Edm.Decimal` and `Edm.Int64` are serialized as strings before OData 4, and by some OData 4 services too. */
const SCHEMA_BY_EDM_TYPE = new Map<string, JsonSchema>([
  ["Edm.String", STRING_SCHEMA],
  ["Edm.Boolean", { type: "boolean" }],
  ["Edm.Byte", INTEGER_SCHEMA],
  ["Edm.SByte", INTEGER_SCHEMA],
  ["Edm.Int16", INTEGER_SCHEMA],
  ["Edm.Int32", INTEGER_SCHEMA],
  ["Edm.Int64", { type: ["integer", "string"], format: "int64" }],
  ["Edm.Decimal", { type: ["number", "string"], format: "decimal" }],
  // No `format: double`: SAP Business One declares monetary amounts as `Edm.Double`, but sends exact decimal digits.
  ["Edm.Double", { type: "number" }],
  ["Edm.Single", { type: "number" }],
  ["Edm.Guid", { type: "string", format: "uuid" }],
  ["Edm.Date", { type: "string", format: "date" }],
  ["Edm.DateTime", DATE_TIME_SCHEMA],
  ["Edm.DateTimeOffset", DATE_TIME_SCHEMA],
  ["Edm.Time", STRING_SCHEMA],
  ["Edm.TimeOfDay", STRING_SCHEMA],
  ["Edm.Duration", STRING_SCHEMA],
  ["Edm.Binary", STRING_SCHEMA],
]);

/** The same schemas with `x-edm-type`. They are shared, because a large service has tens of thousands of properties. */
const ANNOTATED_SCHEMA_BY_EDM_TYPE = new Map(
  [...SCHEMA_BY_EDM_TYPE].map(([edmType, schema]) => [edmType, { ...schema, "x-edm-type": edmType }]),
);

/** Builds one component schema for each type that is referenced. */
export class CsdlSchemaBuilder {
  readonly #refByTypeName = new Map<string, JsonSchema>();
  /** Keyed by the unparsed `Type` attribute of a property. */
  readonly #schemaByTypeReference = new Map<string, JsonSchema>();

  constructor(readonly csdl: CsdlDocument) {}

  /** Returns a `$ref` to the component of `typeName`, and registers that type for `buildComponents`. */
  getSchemaRef(typeName: string): JsonSchema {
    const ref = this.#refByTypeName.get(typeName) ?? { $ref: `#/components/schemas/${toComponentName(typeName)}` };
    this.#refByTypeName.set(typeName, ref);
    return ref;
  }

  /**
   * Returns the EDM type and the argument schema of a key property. The schema has no `format`, because
   * `formatODataLiteral` validates dates and GUIDs when the path is built.
   */
  buildKeyArgument({ element }: CsdlMember): { edmType: string; schema: JsonSchema } {
    const edmType = this.#getUnderlyingType(this.csdl.qualifyName(element.attributes.Type));
    const enumMembers = this.#getEnumMembers(edmType);
    return {
      edmType,
      schema: { type: SCHEMA_BY_EDM_TYPE.get(edmType)?.type ?? "string", ...(enumMembers && { enum: enumMembers }) },
    };
  }

  /** Returns `components.schemas`. Call it after the last `getSchemaRef`. */
  buildComponents(): Record<string, JsonSchema> {
    const entries: [string, JsonSchema][] = [];
    // The map grows during iteration, because building one component can register others.
    for (const typeName of this.#refByTypeName.keys()) {
      entries.push([toComponentName(typeName), this.#buildComponentSchema(typeName)]);
    }
    return Object.fromEntries(entries);
  }

  /** Omits navigation properties: a record has them only with `$expand`, so in SQL they would be empty columns. */
  #buildComponentSchema(typeName: string): JsonSchema {
    if (this.csdl.findType(typeName)?.name === "EnumType") {
      return { ...STRING_SCHEMA, enum: this.#getEnumMembers(typeName), "x-edm-type": typeName };
    }
    // V8 stores an object without a prototype as a hash table, instead of creating a hidden class for each new key.
    const properties: Record<string, JsonSchema> = Object.create(null);
    for (const property of this.csdl.getStructuredType(typeName).properties) {
      if (property.element.attributes.Type === "Edm.Stream") continue;
      properties[property.name] = this.#buildPropertySchema(property);
    }
    return { type: "object", properties };
  }

  #buildPropertySchema(property: CsdlMember): JsonSchema {
    const { Type = "" } = property.element.attributes;
    const schema = this.#schemaByTypeReference.get(Type) ?? this.#buildTypeSchema(Type);
    const description = getCsdlLabel(this.csdl, property);
    return description ? { ...schema, description } : schema;
  }

  #buildTypeSchema(typeReference: string): JsonSchema {
    const { typeName, isCollection } = this.csdl.parseTypeReference(typeReference);
    const underlyingType = this.#getUnderlyingType(typeName);
    const valueSchema =
      ANNOTATED_SCHEMA_BY_EDM_TYPE.get(underlyingType) ??
      (this.csdl.findType(underlyingType) ? this.getSchemaRef(underlyingType) : {});
    const schema = isCollection ? { type: "array", items: valueSchema } : valueSchema;
    this.#schemaByTypeReference.set(typeReference, schema);
    return schema;
  }

  /** Resolves a `TypeDefinition` to its primitive type. Any other `typeName` is returned unchanged. */
  #getUnderlyingType(typeName: string): string {
    const declaration = this.csdl.findType(typeName);
    return declaration?.name === "TypeDefinition" ? (declaration.attributes.UnderlyingType ?? "") : typeName;
  }

  /** Returns the member names of an enumeration. A flags enumeration has none, since any combination is valid. */
  #getEnumMembers(typeName: string): string[] | undefined {
    const declaration = this.csdl.findType(typeName);
    if (declaration?.name !== "EnumType" || declaration.attributes.IsFlags === "true") return undefined;
    return getChildElements(declaration, "Member").flatMap(({ attributes }) => attributes.Name ?? []);
  }
}

/** Escapes each character of `typeName` that OpenAPI does not allow in a component name. */
function toComponentName(typeName: string): string {
  return typeName.replace(/[^\w.]/g, (character) => `-${character.charCodeAt(0)}-`);
}
