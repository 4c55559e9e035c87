/** An index over CSDL (Common Schema Definition Language), the XML format of OData `$metadata`. */
import type { ODataVersion } from "./model.ts";
import { getChildElements, type ParsedXmlElement } from "./xml.ts";

/** An element that can have annotations, either inline or in a separate `<Annotations Target="…">` element. */
export interface CsdlAnnotatable {
  element: ParsedXmlElement;
  /** The `Target` value that refers to `element`, with aliases resolved. */
  annotationTarget: string;
}

/** A property of a type, or a member of an entity container. */
export interface CsdlMember extends CsdlAnnotatable {
  name: string;
}

export interface CsdlNavigationProperty {
  name: string;
  /** The qualified name of the target entity type. */
  typeName: string;
  isCollection: boolean;
  /** True if the target entities belong to the parent entity, and not to an entity set. */
  isContainment: boolean;
}

/** An entity type or a complex type, including its inherited members. */
export interface CsdlStructuredType {
  name: string;
  element?: ParsedXmlElement;
  keyProperties: string[];
  properties: CsdlMember[];
  navigationProperties: CsdlNavigationProperty[];
}

const MAX_INHERITANCE_DEPTH = 32;
const COLLECTION_PREFIX = "Collection(";

/** The declarations of all schemas in a `$metadata` document, by qualified name and with aliases resolved. */
export class CsdlDocument {
  readonly version: ODataVersion;
  readonly declarations: { name: string; element: ParsedXmlElement }[] = [];
  readonly #typeByName = new Map<string, ParsedXmlElement>();
  readonly #namespaceByAlias = new Map<string, string>();
  readonly #annotationsByTarget = new Map<string, ParsedXmlElement[]>();
  readonly #structuredTypeByName = new Map<string, CsdlStructuredType>();

  constructor(root: ParsedXmlElement) {
    const [dataServices] = getChildElements(root, "DataServices");
    this.version = detectVersion(root, dataServices);

    const schemas = getChildElements(dataServices, "Schema");
    const aliasDeclarations = [
      ...getChildElements(root, "Reference").flatMap((reference) => getChildElements(reference, "Include")),
      ...schemas,
      ...schemas.flatMap((schema) => getChildElements(schema, "Using")),
    ];
    for (const { attributes } of aliasDeclarations) {
      if (attributes.Alias && attributes.Namespace) this.#namespaceByAlias.set(attributes.Alias, attributes.Namespace);
    }
    for (const schema of schemas) for (const element of schema.children) this.#registerDeclaration(element, schema);
  }

  /** Replaces the alias in `name`, if it has one, with its namespace. */
  qualifyName(name = ""): string {
    if (name.startsWith("Edm.")) return name;
    const dotIndex = name.lastIndexOf(".");
    const namespace = this.#namespaceByAlias.get(name.slice(0, dotIndex));
    return namespace ? namespace + name.slice(dotIndex) : name;
  }

  /** Parses a `Type` attribute. For example, `Collection(self.Line)` is a collection of `Sales.Line`. */
  parseTypeReference(typeReference = ""): { typeName: string; isCollection: boolean } {
    const isCollection = typeReference.startsWith(COLLECTION_PREFIX);
    const name = isCollection ? typeReference.slice(COLLECTION_PREFIX.length, -1) : typeReference;
    return { typeName: this.qualifyName(name), isCollection };
  }

  findType(name: string): ParsedXmlElement | undefined {
    return this.#typeByName.get(name);
  }

  /** Returns the type with the qualified `name`. If this document does not declare it, the type has no members. */
  getStructuredType(name: string): CsdlStructuredType {
    const cachedType = this.#structuredTypeByName.get(name);
    if (cachedType) return cachedType;
    const type: CsdlStructuredType = {
      name,
      element: this.findType(name),
      keyProperties: [],
      properties: [],
      navigationProperties: [],
    };
    for (const [declaringTypeName, typeElement] of this.#getInheritanceChain(name)) {
      for (const element of typeElement.children) {
        const memberName = element.attributes.Name;
        if (element.name === "Key") {
          type.keyProperties = element.children.flatMap((propertyRef) => propertyRef.attributes.Name ?? []);
        } else if (memberName && element.name === "NavigationProperty") {
          type.navigationProperties.push(this.#parseNavigationProperty(memberName, element));
        } else if (memberName && element.name === "Property") {
          type.properties.push({ name: memberName, element, annotationTarget: `${declaringTypeName}/${memberName}` });
        }
      }
    }
    this.#structuredTypeByName.set(name, type);
    return type;
  }

  /** Whether an element may have annotations. Most have none, so callers check this before looking up each term. */
  isAnnotated({ element, annotationTarget }: CsdlAnnotatable): boolean {
    return (
      element.children.length > 0 ||
      (this.#annotationsByTarget.size > 0 && this.#annotationsByTarget.has(annotationTarget))
    );
  }

  /** Finds an inline or external annotation that has no `Qualifier`. `term` is the term's name without a namespace. */
  findAnnotation({ element, annotationTarget }: CsdlAnnotatable, term: string): ParsedXmlElement | undefined {
    const matchesTerm = ({ attributes }: ParsedXmlElement): boolean =>
      !attributes.Qualifier && !!attributes.Term?.endsWith(`.${term}`);
    return element.children.find(matchesTerm) ?? this.#annotationsByTarget.get(annotationTarget)?.find(matchesTerm);
  }

  #registerDeclaration(element: ParsedXmlElement, schema: ParsedXmlElement): void {
    const { Name, Target, Qualifier } = element.attributes;
    if (element.name === "Annotations" && Target && !Qualifier) {
      const target = Target.replace(/^[^/]*/, (parentName) => this.qualifyName(parentName));
      const annotations = this.#annotationsByTarget.get(target) ?? [];
      for (const annotation of element.children) annotations.push(annotation);
      this.#annotationsByTarget.set(target, annotations);
    } else if (Name) {
      const name = `${schema.attributes.Namespace}.${Name}`;
      this.declarations.push({ name, element });
      // Only types and associations are indexed, because a container or a function may have the same name as a type.
      if (/Type$|^TypeDefinition$|^Association$/.test(element.name)) this.#typeByName.set(name, element);
    }
  }

  /** Returns the type `name` and its base types, root type first. Stops at a cycle. */
  #getInheritanceChain(name: string): [string, ParsedXmlElement][] {
    const elementByTypeName = new Map<string, ParsedXmlElement>();
    let typeName = name;
    while (!elementByTypeName.has(typeName) && elementByTypeName.size < MAX_INHERITANCE_DEPTH) {
      const element = this.findType(typeName);
      if (!element) break;
      elementByTypeName.set(typeName, element);
      typeName = this.qualifyName(element.attributes.BaseType);
    }
    return [...elementByTypeName].reverse();
  }

  #parseNavigationProperty(name: string, { attributes }: ParsedXmlElement): CsdlNavigationProperty {
    const isContainment = attributes.ContainsTarget === "true";
    if (attributes.Type) return { name, isContainment, ...this.parseTypeReference(attributes.Type) };
    // Before OData 4, the target is one `End` of an `Association`.
    const ends = getChildElements(this.findType(this.qualifyName(attributes.Relationship)), "End");
    const target = ends.find((end) => end.attributes.Role === attributes.ToRole)?.attributes;
    return {
      name,
      isContainment,
      typeName: this.qualifyName(target?.Type),
      isCollection: target?.Multiplicity === "*",
    };
  }
}

function detectVersion(root: ParsedXmlElement, dataServices: ParsedXmlElement | undefined): ODataVersion {
  if (root.attributes.Version?.startsWith("4")) return 4;
  const { DataServiceVersion, MaxDataServiceVersion } = dataServices?.attributes ?? {};
  return Number(DataServiceVersion) >= 3 || Number(MaxDataServiceVersion) >= 3 ? 3 : 2;
}
