/**
 * Masks the secrets in XML. It scans tags instead of parsing, because the text may be truncated or malformed, and
 * everything but the secrets must stay as it was sent.
 */
import type { Span } from "../../core/json/json-text.ts";
import { findPairIndexes, isSecretPair } from "../../core/json/secret-cells.ts";
import { MASK, type SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { getFieldContext, isSecretValue, TYPE_FIELD_PATTERN } from "../../core/json/secret-values.ts";
import { unescapeXml } from "../../openapi/odata/xml-text.ts";

/** An attribute or an element, with the span of its value or content. `name` has no namespace prefix. */
interface XmlField extends Span {
  name: string;
}

interface OpenElement extends XmlField {
  /** The attributes, and the child elements that have been closed. */
  fields: XmlField[];
}

/** Matches a comment, or captures the slash, the local name and the attributes of a tag. The text may end inside either. */
const TAG_PATTERN =
  /<!--[\s\S]*?(?:-->|$)|<(\/?)(?:[\w.-]+:)?([^\s<>/!?:"']+)(?=[\s/>])([^<>"']*(?:(?:"[^"<]*(?:"|$)|'[^'<]*(?:'|$))[^<>"']*)*)(?:>|$)/g;
const ATTRIBUTE_PATTERN = /\s(?!xmlns)(?:[\w.-]+:)?([^\s=:]+)\s*=\s*(?:"([^"]*)|'([^']*))/g;
/** Bounds the search for the element that an end tag closes. */
const MAX_UNCLOSED_ELEMENT_COUNT = 100;
/** Longer content is secret only by its name, so only this much of it is examined. */
const MAX_EXAMINED_LENGTH = 500;

/** Returns `xml` with the attribute values and the element contents that `matcher` matches masked. */
export function maskXml(xml: string, matcher: SecretFieldMatcher): string {
  const openElements: OpenElement[] = [{ name: "", start: 0, end: 0, fields: [] }];
  const secretSpans: Span[] = [];
  const closeElements = (remainingCount: number, end: number): void => {
    while (openElements.length > remainingCount) {
      const element = { ...(openElements.pop() as OpenElement), end };
      for (const span of findSecretFields(xml, element, matcher)) secretSpans.push(span);
      openElements.at(-1)?.fields.push({ name: element.name, start: element.start, end });
    }
  };
  for (const { 0: tag, 1: slash, 2: name, index } of xml.matchAll(TAG_PATTERN)) {
    if (name === undefined) continue;
    if (slash) {
      const innermostElements = openElements.slice(-MAX_UNCLOSED_ELEMENT_COUNT);
      const matchIndex = innermostElements.findLastIndex((element) => element.name === name);
      if (matchIndex >= 0) closeElements(openElements.length - innermostElements.length + matchIndex, index);
      continue;
    }
    const start = index + tag.length;
    openElements.push({ name, start, end: start, fields: parseAttributes(tag, index) });
    if (tag.endsWith("/>")) closeElements(openElements.length - 1, start);
  }
  closeElements(0, xml.length);

  let maskedXml = "";
  let copiedLength = 0;
  for (const { start, end } of secretSpans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (start < copiedLength) continue;
    maskedXml += xml.slice(copiedLength, start) + MASK;
    copiedLength = end;
  }
  return maskedXml + xml.slice(copiedLength);
}

function parseAttributes(tag: string, tagStart: number): XmlField[] {
  return [...tag.matchAll(ATTRIBUTE_PATTERN)].map((match) => {
    const end = tagStart + match.index + match[0].length;
    return { name: match[1] as string, start: end - (match[2] ?? match[3] ?? "").length, end };
  });
}

/** Returns the secret fields of `element`, by the rules for the members of a JSON object. */
function findSecretFields(xml: string, element: OpenElement, matcher: SecretFieldMatcher): Span[] {
  const { fields } = element;
  if (fields.length === 0) return [];
  const getText = ({ start, end }: Span): string => {
    const content = xml.slice(start, end).trim().slice(0, MAX_EXAMINED_LENGTH);
    const text = unescapeXml(content.replace(/<!\[CDATA\[|]]>/g, "")).trim();
    return /^(true|false)$/.test(text) ? "" : text;
  };
  const names = fields.map(({ name }) => name);
  const types = fields.filter(({ name }) => TYPE_FIELD_PATTERN.test(name)).map(getText);
  const context = getFieldContext(names, element.name, types);
  const namedSecrets = fields.filter((field) => {
    const kind = matcher.getFieldKind(field.name);
    return kind !== undefined && isSecretValue(kind, getText(field), context);
  });
  // In `<setting name="password">…</setting>`, the content is the value of the pair.
  const hasOnlyAttributes = fields.every(({ start }) => start < element.start);
  const pairFields = hasOnlyAttributes ? [...fields, { ...element, name: "value" }] : fields;
  const pairValues = findPairIndexes(pairFields.map(({ name }) => name)).flatMap(([nameIndex, valueIndex]) => {
    const [name, value] = [pairFields[nameIndex] as Span, pairFields[valueIndex] as Span];
    return isSecretPair(getText(name), getText(value), matcher) ? value : [];
  });
  return [...namedSecrets, ...pairValues];
}
