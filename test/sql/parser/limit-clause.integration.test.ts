import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, expect, test } from "vitest";
import { isAggregateFunction, isAllowedSqlFunction } from "../../../src/sql/parser/allowlist.ts";
import { parseSingleStatement } from "../../../src/sql/parser/ast.ts";
import { findStreamingLimit } from "../../../src/sql/parser/limit-clause.ts";
import { isJoinedToParent } from "../../../src/sql/parser/parent-joins.ts";
import { validateStatement } from "../../../src/sql/parser/validate-statement.ts";
import { serializeSql } from "../../../src/sql/worker/syntax/codec.ts";

const database = await DuckDBInstance.create();
const connection = await database.connect();
afterAll(() => {
  connection.closeSync();
  database.closeSync();
});
const parseSql = async (sql) => parseSingleStatement(await serializeSql(connection, sql), sql);

test("every allowed aggregate of DuckDB, and every macro that calls one, is known as an aggregate", async () => {
  const reader = await connection.runAndReadAll(
    "SELECT DISTINCT function_name, function_type, macro_definition FROM duckdb_functions()",
  );
  const functions = reader.getRows();
  const aggregateNames = new Set(functions.filter(([, type]) => type === "aggregate").map(([name]) => name));
  const callsAggregate = (definition) =>
    [...(definition ?? "").matchAll(/(\w+)"?\(/g)].some(([, name]) => aggregateNames.has(name)) &&
    !/SELECT/.test(definition);
  const names = functions
    .filter(([, type, definition]) => type === "aggregate" || callsAggregate(definition))
    .map(([name]) => name);
  // These need an OVER clause, which is recognized by itself.
  const windowFunctionPattern = /^(cume_dist|fill|lag|lead|ntile|row_number|\w+_value|\w*rank\w*)$/;
  expect(names).toContain("geomean");
  expect(
    names.filter(
      (name) => isAllowedSqlFunction(name) && !isAggregateFunction(name) && !windowFunctionPattern.test(name),
    ),
  ).toEqual([]);
});

test("recognizes a LIMIT only if the first rows determine the result", async () => {
  expect(findStreamingLimit(await parseSql("SELECT unnest(a) FROM t WHERE b LIMIT 5 OFFSET 2"))).toEqual({
    rowCount: 5,
    offset: 2,
  });
  for (const sql of [
    "FROM t OFFSET 5",
    "FROM t LIMIT 5%",
    "FROM t LIMIT 2 + 3",
    "FROM t ORDER BY a LIMIT 5",
    "FROM t USING SAMPLE 10 LIMIT 5",
    "FROM t TABLESAMPLE 10% LIMIT 5",
    "SELECT DISTINCT a FROM t LIMIT 5",
    "SELECT 1 + SUM(a) FROM t LIMIT 1",
    "SELECT a FROM t GROUP BY a LIMIT 5",
    "SELECT a FROM t GROUP BY ALL LIMIT 5",
    "SELECT 1 FROM t HAVING true LIMIT 5",
    "SELECT lead(a) OVER () FROM t LIMIT 5",
    "SELECT * REPLACE (max(a) OVER () AS a) FROM t LIMIT 5",
    "FROM t QUALIFY row_number() OVER () > 1 LIMIT 5",
    "FROM t UNION ALL FROM u LIMIT 5",
  ])
    expect(findStreamingLimit(await parseSql(sql)), sql).toBeUndefined();
});

test.each([
  ["p JOIN c ON c._parent = p.id AND c.x", true],
  ["c JOIN p ON p.id = _parent", true],
  ["p, c WHERE c._parent = p.id", true],
  ["p ANTI JOIN c ON c._parent = p.id", true],
  ["c LEFT JOIN p ON c._parent = p.id", false],
  ["p FULL JOIN c ON c._parent = p.id", false],
  ["p JOIN c ON c._parent = p.id OR c.x", false],
  ["p JOIN c ON c._parent = p.other", false],
  ["p ASOF JOIN c ON c._parent = p.id AND c.x > p.x", false],
  ["p JOIN (c POSITIONAL JOIN u) ON c._parent = p.id", false],
])("FROM %s joins a sub-collection to its parent: %s", async (tables, expected) => {
  const { tableReferences } = validateStatement(await parseSql(`FROM ${tables}`), new Set());
  const [child, parent] = ["c", "p"].map((name) => tableReferences.find((reference) => reference.name === name));
  expect(isJoinedToParent(child, parent, "id")).toBe(expected);
});
