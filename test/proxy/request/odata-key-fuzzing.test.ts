import fc from "fast-check";
import { expect, test } from "vitest";
import { CallError } from "../../../src/core/errors.ts";
import { serializeODataKeyPart } from "../../../src/proxy/request/odata-options.ts";
import { FUZZ_OPTIONS } from "../../support/fuzzing.ts";
import { ODATA_LITERAL_ARBITRARY, SINGLE_LITERAL_PATTERN } from "../../support/odata-arbitraries.ts";

test("serializeODataKeyPart returns a single URL-encoded literal or throws a CallError for any value", () => {
  const property = fc.property(ODATA_LITERAL_ARBITRARY, fc.boolean(), ({ value, edmType, version }, isQuoted) => {
    try {
      const keyPart = serializeODataKeyPart("id", value, { edmType, isQuoted }, { version });
      expect(keyPart).not.toMatch(/[/?#\s]/);
      expect(decodeURIComponent(isQuoted ? `'${keyPart}'` : keyPart)).toMatch(SINGLE_LITERAL_PATTERN);
    } catch (error) {
      if (!(error instanceof CallError)) throw error;
    }
  });
  fc.assert(property, { ...FUZZ_OPTIONS, numRuns: 2000 });
});
