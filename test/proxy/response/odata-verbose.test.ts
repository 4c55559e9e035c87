import fc from "fast-check";
import { expect, test } from "vitest";
import { stripODataVerboseMetadata } from "../../../src/proxy/response/odata-verbose.ts";

/** Fragments that resemble JSON syntax or a metadata key when they occur inside a string. */
const MISLEADING_FRAGMENTS = [",", "{", '"', "\\", ',"__metadata":', '":{"__deferred":', "ż", "a"];
const textArbitrary = fc
  .array(fc.constantFrom(...MISLEADING_FRAGMENTS), { maxLength: 4 })
  .map((parts) => parts.join(""));
const keyArbitrary = fc.constantFrom("__metadata", "id", "to_Items", "Straße", "a,", "{", ":");
const { value: valueArbitrary } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    textArbitrary,
    fc.integer(),
    fc.array(tie("value"), { maxLength: 3 }),
    tie("record"),
  ),
  record: fc.dictionary(keyArbitrary, fc.oneof(tie("value"), fc.record({ __deferred: tie("value") }))),
}));

/** The reference implementation, on parsed values. */
function removeMetadata(node) {
  if (Array.isArray(node)) return node.map(removeMetadata);
  if (typeof node !== "object") return node;
  const dataEntries = Object.entries(node).filter(
    ([key, member]) => key !== "__metadata" && member.__deferred === undefined,
  );
  return Object.fromEntries(dataEntries.map(([key, member]) => [key, removeMetadata(member)]));
}

test("removes only __metadata and __deferred stubs, whatever the strings contain", () => {
  fc.assert(
    fc.property(valueArbitrary, fc.constantFrom(0, 2), (d, indent) => {
      const responseBody = Buffer.from(JSON.stringify({ d }, null, indent));
      expect(String(stripODataVerboseMetadata(responseBody, { version: 2 }))).toBe(
        JSON.stringify(removeMetadata({ d })),
      );
      expect(String(stripODataVerboseMetadata(responseBody, { version: 2, responseKind: "record" }))).toBe(
        JSON.stringify(removeMetadata(d)),
      );
    }),
    { seed: 6, numRuns: 2000 },
  );
});
