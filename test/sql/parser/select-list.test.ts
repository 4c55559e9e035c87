import { expect, test } from "vitest";
import { findResultColumnNames } from "../../../src/sql/parser/select-list.ts";

test.each([
  ['SELECT a, t.b, sum(c, d) AS "c d", count(*) n, t.e f, g: 1 + 2, FROM t', ["a", "b", "c d", "n", "f", "g"]],
  ["WITH c AS (SELECT x FROM t) SELECT DISTINCT ON (a, b) a FROM c UNION SELECT b FROM c", ["a"]],
  ["FROM t SELECT a IS DISTINCT FROM b AS differs, t.order, [1, 2] AS limit WHERE true", ["differs", "order", "limit"]],
  ["SELECT CASE WHEN a THEN 1 END flag", ["flag"]],
  ["SELECT a, * FROM t", undefined],
  ["SELECT a * b FROM t", undefined],
  ["SELECT a::DATE FROM t", undefined],
  ["SELECT CASE WHEN a THEN f(b) END FROM t", undefined],
  ["SELECT NOT a FROM t", undefined],
  ["SELECT 1", undefined],
  ["SELECT t.a, u.A FROM t, u", undefined],
  ["SELECT a FROM t UNION ALL BY NAME SELECT b FROM t", undefined],
  ["FROM t", undefined],
])("finds the result columns of %j", (sql, expectedNames) => {
  expect(findResultColumnNames(sql)).toEqual(expectedNames);
});
