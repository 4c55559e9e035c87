import type { JsonObject } from "../../core/json/lossless.ts";
import type { WithheldOperation } from "../model.ts";
import { getCsdlLabel, parseODataCapabilities } from "./annotations.ts";
import type { CsdlDocument, CsdlMember } from "./csdl.ts";
import { buildListPathItem, buildRecordPathItem, type ODataPathTemplate, type ODataResource } from "./path-items.ts";
import { CsdlSchemaBuilder } from "./schemas.ts";
import type { ParsedXmlElement } from "./xml.ts";

/** An identifier with an optional container prefix. Names are inserted into paths and queries without escaping. */
const IDENTIFIER_PATTERN = /^[\p{L}_][\p{L}\p{N}\p{M}_]*(\.[\p{L}\p{N}\p{M}_]+)?$/u;
/** The number of paths through navigation properties grows exponentially with depth, so both are limited. */
const MAX_NAVIGATION_DEPTH = 2;
const MAX_NAVIGATION_PATHS = 2000;
const EMPTY_ELEMENT: ParsedXmlElement = { name: "", attributes: {}, children: [], text: "" };

/** Builds the OpenAPI `paths` for the entity sets, singletons and navigation properties of a service. */
export class ODataPathBuilder {
  readonly paths = new Map<string, JsonObject>();
  readonly withheld: WithheldOperation[] = [];
  readonly schemaBuilder: CsdlSchemaBuilder;
  /** The entity types that have a listable entity set. */
  readonly #listableTypeNames = new Set<string>();
  /** The entity set of each entity type. Its capabilities also apply to navigation properties of that type. */
  readonly #entitySetByTypeName = new Map<string, CsdlMember>();
  #remainingNavigationPathCount = MAX_NAVIGATION_PATHS;

  constructor(readonly csdl: CsdlDocument) {
    this.schemaBuilder = new CsdlSchemaBuilder(csdl);
  }

  /** Adds the paths of `entitySets`, which must be all entity sets and singletons of the service. */
  addEntitySets(entitySets: CsdlMember[]): void {
    // Every set is indexed before any path is added, because navigation paths depend on the index.
    const resources = entitySets.map((entitySet) => {
      const { EntityType, Type } = entitySet.element.attributes;
      const typeName = this.csdl.qualifyName(EntityType ?? Type);
      const resource = this.#createResource(entitySet, typeName, entitySet.element.name === "EntitySet");
      if (resource.isCollection) {
        this.#entitySetByTypeName.set(typeName, entitySet);
        if (resource.capabilities.canList) this.#listableTypeNames.add(typeName);
      }
      return resource;
    });
    for (const resource of resources) this.#addResourcePaths(resource, { path: "", parameters: [] }, 0);
  }

  #createResource(member: CsdlMember, typeName: string, isCollection: boolean): ODataResource {
    const entityType = this.csdl.getStructuredType(typeName);
    return {
      name: member.name,
      label:
        getCsdlLabel(this.csdl, member) ??
        getCsdlLabel(this.csdl, { element: entityType.element ?? EMPTY_ELEMENT, annotationTarget: typeName }),
      isCollection,
      entityType,
      recordSchema: this.schemaBuilder.getSchemaRef(typeName),
      capabilities: parseODataCapabilities(this.csdl, member, entityType),
    };
  }

  /** Adds the list path, record path and navigation paths of `resource`. `depth` counts navigation properties. */
  #addResourcePaths(resource: ODataResource, parent: ODataPathTemplate, depth: number): void {
    const { version } = this.csdl;
    const { name, isCollection, capabilities, entityType } = resource;
    const template = { ...parent, path: `${parent.path}/${name}` };
    if (!IDENTIFIER_PATTERN.test(name)) {
      this.#withholdPath(template, "Its name is not an OData identifier.");
      return;
    }
    if (depth > 0 && --this.#remainingNavigationPathCount < 0) {
      this.#withholdPath(template, `At most ${MAX_NAVIGATION_PATHS} navigation properties become tools.`);
      return;
    }
    if (!capabilities.canList) this.#withholdPath(template, "$metadata marks it as not readable or not addressable.");
    else if (isCollection) this.paths.set(template.path, buildListPathItem(resource, template, version));

    if (!capabilities.canGet) return;
    const recordTemplate = isCollection ? this.#buildKeyedPath(resource, template) : template;
    if (!recordTemplate) return;
    // A related record whose type has an entity set is read through that set, so it needs no nested path.
    const isRedundant = depth > 0 && isCollection && this.#entitySetByTypeName.has(entityType.name);
    if (!isRedundant) this.paths.set(recordTemplate.path, buildRecordPathItem(resource, recordTemplate, version));
    if (depth < MAX_NAVIGATION_DEPTH) this.#addNavigationPaths(resource, recordTemplate, depth + 1);
  }

  #withholdPath({ path }: ODataPathTemplate, reason: string): void {
    this.withheld.push({ method: "GET", path, reason });
  }

  /**
   * Adds paths for containment navigation properties and, at depth 1, for those whose target type has no listable
   * entity set. Other related records are available through `$filter` on their entity set, or through `$expand`.
   */
  #addNavigationPaths({ entityType }: ODataResource, parent: ODataPathTemplate, depth: number): void {
    for (const { name, typeName, isCollection, isContainment } of entityType.navigationProperties) {
      if (this.#remainingNavigationPathCount < 0 && depth > 1) return;
      const needsPath =
        isContainment || (depth === 1 && !this.#listableTypeNames.has(typeName) && this.csdl.findType(typeName));
      if (!needsPath) continue;
      const annotationSource = this.#entitySetByTypeName.get(typeName) ?? {
        element: EMPTY_ELEMENT,
        annotationTarget: `${entityType.name}/${name}`,
      };
      const resource = this.#createResource({ ...annotationSource, name }, typeName, isCollection);
      const capabilities = { ...resource.capabilities, canList: true, isFilterRequired: false };
      this.#addResourcePaths({ ...resource, capabilities }, parent, depth);
    }
  }

  /** Appends a key predicate to `template`. Returns `undefined` if the key is missing, incomplete or invalid. */
  #buildKeyedPath(resource: ODataResource, template: ODataPathTemplate): ODataPathTemplate | undefined {
    const { keyProperties: keyNames, properties } = resource.entityType;
    const keyProperties = keyNames.flatMap((keyName) => properties.find(({ name }) => name === keyName) ?? []);
    if (keyProperties.length === 0 || keyProperties.length < keyNames.length) return undefined;
    if (!keyNames.every((keyName) => IDENTIFIER_PATTERN.test(keyName))) return undefined;
    const parameters = [...template.parameters];
    const predicateParts = keyProperties.map((property) => {
      const { edmType, schema } = this.schemaBuilder.buildKeyArgument(property);
      // A parent and its child often both have a key named `ID`.
      let name = property.name;
      while (parameters.some((parameter) => parameter.name === name)) name = `${resource.name}_${name}`;
      // keys.ts reads the EDM type back from this description.
      const description = `${getCsdlLabel(this.csdl, property) ?? "Key"} (${edmType})`;
      parameters.push({ name, in: "path", required: true, description, schema });
      const placeholder = edmType === "Edm.String" ? `'{${name}}'` : `{${name}}`;
      return keyProperties.length > 1 ? `${property.name}=${placeholder}` : placeholder;
    });
    return { path: `${template.path}(${predicateParts.join(",")})`, parameters };
  }
}
