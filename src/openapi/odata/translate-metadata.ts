/** Translates the `$metadata` of an OData 2, 3 or 4 service to an OpenAPI document of its read operations. */
import { SetupError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json/lossless.ts";
import type { WithheldOperation } from "../model.ts";
import { CsdlDocument, type CsdlMember } from "./csdl.ts";
import { ODataPathBuilder } from "./path-builder.ts";
import { getChildElements, parseMetadataXml } from "./xml.ts";

export interface ODataMetadataTranslation {
  document: JsonObject;
  /** The operations of the service that `document` omits. */
  withheld: WithheldOperation[];
}

const CALLABLE_WITHHELD_REASON =
  "It is an OData function or action, which may have side effects. Only entity sets and singletons are exposed.";

/** Translates the XML in `bytes`. `label` names the document in errors, and `serviceRoot` becomes its server URL. */
export function translateODataMetadata(bytes: Buffer, label: string, serviceRoot?: string): ODataMetadataTranslation {
  const root = parseMetadataXml(bytes, label);
  if (root?.name !== "Edmx") {
    throw new SetupError("invalidSpec", `${label} is XML, but not OData $metadata: its root element is not Edmx.`);
  }
  const csdl = new CsdlDocument(root);
  const members = getContainerMembers(csdl);
  const entitySets = members.filter(({ element }) => element.name === "EntitySet" || element.name === "Singleton");
  if (entitySets.length === 0) {
    throw new SetupError("invalidSpec", `${label} declares no EntitySet or Singleton, so there is nothing to serve.`);
  }
  const pathBuilder = new ODataPathBuilder(csdl);
  pathBuilder.addEntitySets(entitySets);
  // `Namespace.Container/Set` is reduced to `Namespace`.
  const title = entitySets[0]?.annotationTarget.replace(/\.[^.]*$/, "");
  const document = {
    openapi: "3.1.0",
    "x-odata-version": csdl.version,
    info: { title, version: `OData ${csdl.version}` },
    servers: serviceRoot ? [{ url: serviceRoot }] : [],
    paths: Object.fromEntries(pathBuilder.paths),
    components: { schemas: pathBuilder.schemaBuilder.buildComponents() },
  };
  return { document, withheld: [...pathBuilder.withheld, ...listWithheldCallables(csdl, members)] };
}

/**
 * Returns the members of every entity container. Before OData 4 there can be several containers, and a member of a
 * non-default one is addressed as `Container.Member`.
 */
function getContainerMembers(csdl: CsdlDocument): CsdlMember[] {
  const containers = csdl.declarations.filter(({ element }) => element.name === "EntityContainer");
  const defaultContainer = containers.find(({ element }) => element.attributes.IsDefaultEntityContainer === "true");
  return containers.flatMap((container) => {
    const prefix = defaultContainer && container !== defaultContainer ? `${container.element.attributes.Name}.` : "";
    return container.element.children.flatMap((element) => {
      const { Name } = element.attributes;
      return Name ? { name: prefix + Name, element, annotationTarget: `${container.name}/${Name}` } : [];
    });
  });
}

/** Lists every imported or bound function and action as withheld. */
function listWithheldCallables(csdl: CsdlDocument, members: CsdlMember[]): WithheldOperation[] {
  const importedCallables = members.filter(({ element }) => /^(Function|Action)Import$/.test(element.name));
  const boundCallables = csdl.declarations
    .filter(({ element }) => element.attributes.IsBound === "true")
    .map(({ name, element }) => {
      const { typeName } = csdl.parseTypeReference(getChildElements(element, "Parameter")[0]?.attributes.Type);
      return { name: `${typeName}/${name}`, element };
    });
  return [...importedCallables, ...boundCallables].map(({ name, element }) => {
    const { HttpMethod, IsSideEffecting } = element.attributes;
    const isAction = element.name.startsWith("Action") || (csdl.version === 3 && IsSideEffecting !== "false");
    return { method: HttpMethod ?? (isAction ? "POST" : "GET"), path: `/${name}`, reason: CALLABLE_WITHHELD_REASON };
  });
}
