import fc from "fast-check";
import { expect, test } from "vitest";
import { formatODataLiteral } from "../../../src/openapi/odata/edm.ts";
import { FUZZ_OPTIONS } from "../../support/fuzzing.ts";
import { ODATA_LITERAL_ARBITRARY, SINGLE_LITERAL_PATTERN } from "../../support/odata-arbitraries.ts";

test("formatODataLiteral returns a single literal or undefined for any value", () => {
  const property = fc.property(ODATA_LITERAL_ARBITRARY, ({ value, edmType, version }) => {
    const literal = formatODataLiteral(value, edmType, version);
    if (literal !== undefined) expect(literal).toMatch(SINGLE_LITERAL_PATTERN);
    if (edmType === "Edm.String") expect(literal.slice(1, -1).replaceAll("''", "'")).toBe(value);
  });
  fc.assert(property, { ...FUZZ_OPTIONS, numRuns: 2000 });
});
