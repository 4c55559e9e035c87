/** Reads labels and capabilities from `sap:` attributes (OData 2) and from vocabulary annotations (OData 4). */
import type { CsdlAnnotatable, CsdlDocument, CsdlStructuredType } from "./csdl.ts";
import { getChildElements, type ParsedXmlElement } from "./xml.ts";

export interface ODataCapabilities {
  canList: boolean;
  canGet: boolean;
  supportsTop: boolean;
  supportsSkip: boolean;
  supportsCount: boolean;
  supportsFilter: boolean;
  supportsOrderBy: boolean;
  supportsSelect: boolean;
  supportsExpand: boolean;
  isFilterRequired: boolean;
  /** The properties that `$filter` must include. */
  requiredFilterProperties: string[];
  unfilterableProperties: string[];
  unsortableProperties: string[];
}

/** Returns the label and the description of `target` as one string, or `undefined` if it has neither. */
export function getCsdlLabel(csdl: CsdlDocument, target: CsdlAnnotatable): string | undefined {
  const { attributes } = target.element;
  if (!csdl.isAnnotated(target)) return joinLabelAndDescription(attributes.label, attributes.quickinfo);
  const [documentation] = getChildElements(target.element, "Documentation");
  const label = attributes.label || getScalarValue(csdl.findAnnotation(target, "Label"), "String");
  const description =
    attributes.quickinfo ||
    getScalarValue(csdl.findAnnotation(target, "Description") ?? csdl.findAnnotation(target, "QuickInfo"), "String") ||
    getChildElements(documentation, "Summary")[0]?.text;
  return joinLabelAndDescription(label, description);
}

function joinLabelAndDescription(label: string | undefined, description: string | undefined): string | undefined {
  return label && description && !description.startsWith(label) ? `${label}: ${description}` : description || label;
}

/** Returns the capabilities of `entitySet`. Each one is supported unless the service explicitly disables it. */
export function parseODataCapabilities(
  csdl: CsdlDocument,
  entitySet: CsdlAnnotatable,
  entityType: CsdlStructuredType,
): ODataCapabilities {
  const isAnnotated = csdl.isAnnotated(entitySet);
  /** Finds the annotation `term`, then descends through its nested records along `propertyPath`. */
  const findValue = (term: string, ...propertyPath: string[]): ParsedXmlElement | undefined =>
    isAnnotated ? propertyPath.reduce(findRecordProperty, csdl.findAnnotation(entitySet, term)) : undefined;
  const isEnabled = (term: string, ...propertyPath: string[]): boolean =>
    getScalarValue(findValue(term, ...propertyPath), "Bool") !== "false";
  /** Returns the property names that an annotation lists, and those that have the equivalent `sap:` attribute. */
  const getPropertyNames = (term: string, listName: string, sapAttribute: string, sapValue: string): string[] => [
    ...(getChildElements(findValue(term, listName), "Collection")[0]?.children.map(({ text }) => text) ?? []),
    ...entityType.properties
      .filter(({ element }) => element.attributes[sapAttribute] === sapValue)
      .map(({ name }) => name),
  ];
  const { addressable, pageable, topable, countable } = entitySet.element.attributes;
  const isReadable = isEnabled("ReadRestrictions", "Readable");
  const readByKeyValue = getScalarValue(findValue("ReadRestrictions", "ReadByKeyRestrictions", "Readable"), "Bool");
  return {
    canList: isReadable && addressable !== "false",
    canGet: (readByKeyValue ? readByKeyValue === "true" : isReadable) && isEnabled("IndexableByKey"),
    supportsTop: pageable !== "false" && topable !== "false" && isEnabled("TopSupported"),
    supportsSkip: pageable !== "false" && isEnabled("SkipSupported"),
    supportsCount: countable !== "false" && isEnabled("CountRestrictions", "Countable"),
    supportsFilter: isEnabled("FilterRestrictions", "Filterable"),
    supportsOrderBy: isEnabled("SortRestrictions", "Sortable"),
    supportsSelect: isEnabled("SelectSupport", "Supported"),
    supportsExpand: isEnabled("ExpandRestrictions", "Expandable") && entityType.navigationProperties.length > 0,
    isFilterRequired:
      entitySet.element.attributes["requires-filter"] === "true" ||
      getScalarValue(findValue("FilterRestrictions", "RequiresFilter"), "Bool") === "true",
    requiredFilterProperties: getPropertyNames(
      "FilterRestrictions",
      "RequiredProperties",
      "required-in-filter",
      "true",
    ),
    unfilterableProperties: getPropertyNames("FilterRestrictions", "NonFilterableProperties", "filterable", "false"),
    unsortableProperties: getPropertyNames("SortRestrictions", "NonSortableProperties", "sortable", "false"),
  };
}

function findRecordProperty(parent: ParsedXmlElement | undefined, name: string): ParsedXmlElement | undefined {
  return getChildElements(parent, "Record")[0]?.children.find(({ attributes }) => attributes.Property === name);
}

/** Returns the value of `element`, which CSDL allows as an attribute or as a child element named `valueType`. */
function getScalarValue(element: ParsedXmlElement | undefined, valueType: "String" | "Bool"): string | undefined {
  return element && (element.attributes[valueType] ?? getChildElements(element, valueType)[0]?.text);
}
