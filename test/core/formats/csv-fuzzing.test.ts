import fc from "fast-check";
import { expect, test } from "vitest";
import { formatCsv } from "../../../src/core/formats/csv.ts";
import { createTextArbitrary, FUZZ_OPTIONS } from "../../support/fuzzing.ts";

/** Captures a quoted field or an unquoted field, and then its delimiter. */
const CSV_FIELD_PATTERN = /(?:"((?:[^"]|"")*)"|([^",;\t\r\n]*))(,|\r\n)/gy;

test("formatCsv round-trips every cell, and writes no cell that starts a formula", () => {
  const cellArbitrary = fc.option(createTextArbitrary(..."\"',;\t\r\n =+-@＝0a").map((text) => text.slice(0, 6)));
  const columns = ["a", "b"].map((name) => ({ name, type: "VARCHAR" }));
  const property = fc.property(fc.array(fc.tuple(cellArbitrary, cellArbitrary)), (rows) => {
    const fields = [...formatCsv(columns, rows).matchAll(CSV_FIELD_PATTERN)];
    const expectedCells = ["a", "b", ...rows.flat()];
    const delimiters = fields.map((field) => field[3]);
    expect(delimiters).toEqual(expectedCells.map((_, index) => (index % 2 ? "\r\n" : ",")));
    for (const [index, [, quotedText, unquotedText]] of fields.entries()) {
      const parsedCell = quotedText?.replaceAll('""', '"') ?? (unquotedText || null);
      expect([expectedCells[index], `'${expectedCells[index]}`]).toContain(parsedCell);
      expect(parsedCell ?? "").not.toMatch(/^\s*[=+\-@＝]/);
    }
  });
  fc.assert(property, FUZZ_OPTIONS);
});
