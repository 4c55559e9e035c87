import { parseXml, XmlElement, XmlText } from "@rgrove/parse-xml";
import { getErrorMessage, SetupError } from "../../core/errors.ts";
import { toUtf8 } from "../../core/text/encoding.ts";
import { truncateText } from "../../core/text/words.ts";

/**
 * An element whose name and attribute names have no namespace prefix. They cannot collide: CSDL names start with an
 * uppercase letter, and SAP's extension attributes with a lowercase one.
 */
export interface ParsedXmlElement {
  name: string;
  attributes: Record<string, string | undefined>;
  children: ParsedXmlElement[];
  text: string;
}

const MAX_XML_DEPTH = 100;
/** Captures a single-byte encoding from the XML declaration. `toUtf8` detects Unicode encodings itself. */
const LEGACY_ENCODING_PATTERN = /^<\?xml[^>]*encoding=["'](iso-8859-\d|windows-125\d)/i;

/**
 * Parses `bytes` and returns the root element. `label` names the document in errors. A DOCTYPE is rejected, so no
 * custom entity is expanded and no external resource is read.
 */
export function parseMetadataXml(bytes: Buffer, label: string): ParsedXmlElement | undefined {
  const createError = (reason: string): SetupError =>
    new SetupError("invalidSpec", `${label} is not an OData $metadata document: ${reason}.`);
  const declaredEncoding = LEGACY_ENCODING_PATTERN.exec(String(bytes.subarray(0, 100)))?.[1];
  const text = toUtf8(bytes, declaredEncoding).toString().trimStart();
  if (/<html|<!doctype html/i.test(text.slice(0, 500))) throw createError("it is an HTML page, possibly a login form");
  if (text.includes("<!DOCTYPE")) throw createError("it has a DOCTYPE, which could define entities");
  try {
    const { root } = parseXml(text, { ignoreUndefinedEntities: true });
    return root ? toParsedElement(root, 1) : undefined;
  } catch (error) {
    // Either the depth check of `toParsedElement`, or a stack overflow in the parser.
    if (error instanceof RangeError)
      throw createError(`its elements are nested more than ${MAX_XML_DEPTH} levels deep`);
    // Only the first line is used, because the following lines quote the document.
    throw createError(truncateText(getErrorMessage(error).replace(/\n.*/s, ""), 200));
  }
}

function toParsedElement(source: XmlElement, depth: number): ParsedXmlElement {
  if (depth > MAX_XML_DEPTH) throw new RangeError();
  const element: ParsedXmlElement = { name: getLocalName(source.name), attributes: {}, children: [], text: "" };
  for (const name in source.attributes) {
    if (!name.startsWith("xmlns")) element.attributes[getLocalName(name)] = source.attributes[name];
  }
  for (const child of source.children) {
    if (child instanceof XmlElement) element.children.push(toParsedElement(child, depth + 1));
    else if (child instanceof XmlText) element.text += child.text;
  }
  element.text = element.text.trim();
  return element;
}

function getLocalName(qualifiedName: string): string {
  return qualifiedName.slice(qualifiedName.indexOf(":") + 1);
}

export function getChildElements(parent: ParsedXmlElement | undefined, name: string): ParsedXmlElement[] {
  return parent?.children.filter((child) => child.name === name) ?? [];
}
