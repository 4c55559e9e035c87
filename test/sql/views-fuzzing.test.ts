import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SetupError } from "../../src/core/errors.ts";
import { loadSqlViews } from "../../src/sql/views.ts";
import { createTempDirectory } from "../support/files.ts";
import { createTextArbitrary, FUZZ_OPTIONS } from "../support/fuzzing.ts";

function loadViewsFromText(directory, fileText) {
  const filePath = join(directory, "views.sql");
  writeFileSync(filePath, fileText);
  return [...loadSqlViews({ spec: "", views: [filePath] }).values()];
}

describe("loadSqlViews", () => {
  test("does not split statements at a semicolon in a string, a quoted identifier or a comment", () => {
    const directory = createTempDirectory();
    const fragments = ["';'", "'it''s;--'", '"a;\'"', "-- ;'\n", '/* ;" */', "1 - 2", "3 / 4", " ", "\n"];
    const property = fc.property(fc.array(createTextArbitrary(...fragments), { maxLength: 4 }), (expressions) => {
      const selects = expressions.map((expression) => `SELECT ${expression} 1`);
      const fileText = selects.map((select, index) => `-- One; two.\nCREATE VIEW v${index} AS ${select};\n`).join("");
      expect(loadViewsFromText(directory, fileText).map(({ selectStatement }) => selectStatement)).toEqual(selects);
    });
    fc.assert(property, { ...FUZZ_OPTIONS, numRuns: 200 });
  });

  test("returns only views and macros, or throws a SetupError, for any file content", () => {
    const directory = createTempDirectory();
    const prefixArbitrary = fc.constantFrom("", "CREATE VIEW a AS ", "create macro b(c) as table ", "SELECT ");
    const bodyArbitrary = createTextArbitrary(..."'\";()\n\0é", "--", "/*", "*/", "DROP ", "CREATE VIEW ");
    const property = fc.property(prefixArbitrary, bodyArbitrary, (prefix, body) => {
      try {
        for (const { createStatement } of loadViewsFromText(directory, prefix + body))
          expect(createStatement).toMatch(/^CREATE TEMP (VIEW|MACRO) "\w+"/);
      } catch (error) {
        if (!(error instanceof SetupError)) throw error;
      }
    });
    fc.assert(property, { ...FUZZ_OPTIONS, numRuns: 200 });
  });
});
