import fc from "fast-check";
import { expect, test } from "vitest";
import { unescapeXml } from "../../../src/openapi/odata/xml-text.ts";
import { createTextArbitrary, FUZZ_OPTIONS } from "../../support/fuzzing.ts";

const NAMED_ENTITIES = { "&": "&amp;", "<": "&lt;", '"': "&quot;" };
const CHARACTER_ENCODERS = [
  (character) => NAMED_ENTITIES[character] ?? character,
  (character) => `&#${character.codePointAt(0)};`,
  (character) => `&#x${character.codePointAt(0).toString(16)};`,
];

test("unescapeXml decodes each named, decimal and hexadecimal reference exactly once", () => {
  const textArbitrary = createTextArbitrary(...'&<"#;ż😀', "&amp;", "&#65;");
  const property = fc.property(textArbitrary, fc.constantFrom(...CHARACTER_ENCODERS), (text, encodeCharacter) => {
    expect(unescapeXml([...text].map(encodeCharacter).join(""))).toBe(text);
  });
  fc.assert(property, FUZZ_OPTIONS);
});
