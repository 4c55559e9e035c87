import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSqlViews } from "../../src/sql/views.ts";
import { createTempDirectory } from "../support/files.ts";

function loadViewsFromText(fileText) {
  const path = join(createTempDirectory({ "my-views.sql": fileText }), "my-views.sql");
  return [...loadSqlViews({ spec: "", views: [path] }).values()];
}

test.each([
  ["-- First\n/* second. */ FROM a", { name: "my_views", description: "First second.", selectStatement: "FROM a" }],
  ['CREATE OR REPLACE TEMP VIEW "Sales" AS FROM a;', { name: "sales", signature: "Sales", isMacro: false }],
  ["create function f(x,\n y := 'a') as x + 1", { signature: "f(x, y := 'a')", selectStatement: "SELECT x + 1" }],
  ["CREATE MACRO m(x) AS /* rows */ TABLE SELECT $$a;b$$", { isMacro: true, selectStatement: "SELECT $$a;b$$" }],
])("parses %j", (fileText, expectedView) => {
  expect(loadViewsFromText(fileText)).toMatchObject([expectedView]);
});

test.each([
  "CREATE TABLE a AS SELECT 1",
  "SELECT 1; SELECT 2",
  'CREATE VIEW "a b" AS SELECT 1',
  "CREATE MACRO m(x := now()) AS x",
  "CREATE MACRO m(x AS x",
  "/* unclosed CREATE VIEW a AS SELECT 1",
])("rejects %j", (fileText) => {
  expect(() => loadViewsFromText(fileText)).toThrow(
    expect.objectContaining({ code: "invalidView", message: expect.stringContaining("my-views.sql") }),
  );
});
