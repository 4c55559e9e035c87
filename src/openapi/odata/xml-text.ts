const PREDEFINED_ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
/** Captures the name of a predefined entity, or the digits of a decimal or hexadecimal character reference. */
const XML_REFERENCE_PATTERN = /&(?:(amp|lt|gt|quot|apos)|#(\d{1,7}|x[\da-fA-F]{1,6}));/g;
const MAX_CODE_POINT = 0x10ffff;

/** Decodes the five predefined entities and the character references in `text`. Other entities are unchanged. */
export function unescapeXml(text: string): string {
  if (!text.includes("&")) return text;
  return text.replace(XML_REFERENCE_PATTERN, (reference, entityName, digits) => {
    // The leading zero turns `x17C` into the hexadecimal literal `0x17C`.
    const codePoint = Number(`0${digits}`);
    return (
      PREDEFINED_ENTITIES[entityName] ?? (codePoint <= MAX_CODE_POINT ? String.fromCodePoint(codePoint) : reference)
    );
  });
}
