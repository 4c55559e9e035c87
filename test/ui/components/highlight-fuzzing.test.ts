import fc from "fast-check";
import { beforeEach, expect, test } from "vitest";
import { highlightSql, renderJsonSnippet } from "../../../src/ui/components/highlight.ts";
import { createTextArbitrary, FUZZ_OPTIONS } from "../../support/fuzzing.ts";
import { stubDocument } from "../dom-stub.ts";

beforeEach(() => stubDocument(/^(span|pre|div|button)$/, /^(class=[a-z -]*|tabindex=0|type=button|[a-z-]+=Copy)$/));

test("highlightSql preserves the text", () => {
  const sqlArbitrary = createTextArbitrary(..."'\"\n\r\u2028 1.ż😀\\", "--", "select", "as", "<b>");
  const property = fc.property(sqlArbitrary, (sql) => {
    const childTexts = highlightSql(sql).map((child) => child.text ?? child);
    expect(childTexts.join("")).toBe(sql);
  });
  fc.assert(property, FUZZ_OPTIONS);
});

test("renderJsonSnippet changes only the indentation", () => {
  const stringArbitrary = createTextArbitrary(...' "\\:,[]{}\n\u00a0\u2028', "true", "1.5");
  const valueArbitrary = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      stringArbitrary,
      fc.constantFrom(null, true, 7, -1.5e-9),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(stringArbitrary, tie("value"), { maxKeys: 3 }),
    ),
  })).value;
  // Replaces the number 7 with one that a double cannot represent.
  const insertUnsafeNumbers = (json) => json.replace(/(?<![\d.])7/g, "12345678901234567.890");
  const property = fc.property(valueArbitrary, (value) => {
    const snippet = renderJsonSnippet(insertUnsafeNumbers(JSON.stringify(value)));
    expect(snippet.text).toBe(insertUnsafeNumbers(JSON.stringify(value, null, 2)));
  });
  fc.assert(property, FUZZ_OPTIONS);
});
