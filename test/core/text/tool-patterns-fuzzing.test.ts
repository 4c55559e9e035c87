import fc from "fast-check";
import { expect, test } from "vitest";
import { createToolNameMatcher } from "../../../src/core/text/tool-patterns.ts";
import { createTextArbitrary, FUZZ_OPTIONS } from "../../support/fuzzing.ts";

test("createToolNameMatcher treats every character except * as a literal", () => {
  const nameArbitrary = createTextArbitrary(..."ab\\^$+?()[]{}|");
  const property = fc.property(nameArbitrary, nameArbitrary, (prefix, name) => {
    expect(createToolNameMatcher([prefix])(name)).toBe(prefix === name);
    expect(createToolNameMatcher([`${prefix}*`])(name)).toBe(name.startsWith(prefix));
    expect(createToolNameMatcher([`${prefix}*`])(prefix + name)).toBe(true);
  });
  fc.assert(property, FUZZ_OPTIONS);
});
