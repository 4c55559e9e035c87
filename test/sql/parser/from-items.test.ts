import { expect, test } from "vitest";
import { findFromItems } from "../../../src/sql/parser/from-items.ts";

test.each([
  ['FROM a JOIN "B c" ON true', ["tableOrView a", "tableOrView B c"]],
  ["SELECT 'from x' /* from y */ FROM -- join z\n a", ["tableOrView a"]],
  ["SELECT extract(year FROM coalesce(x, y)), x IS DISTINCT FROM y FROM a", ["tableOrView a"]],
  ["SELECT trim((SELECT x FROM a))", ["tableOrView a"]],
  ["FROM range(3) JOIN LATERAL (FROM a) ON true", ["call range", "tableOrView a"]],
  ["WITH c(x, y) AS NOT MATERIALIZED (FROM a) FROM C", ["tableOrView a", "cte C"]],
  ["FROM a AS b WHERE (true)", ["tableOrView a"]],
  ["FROM a, b x, LATERAL (FROM c), unnest([1, 2])", ["tableOrView a", "tableOrView b", "tableOrView c", "call unnest"]],
  ["FROM a JOIN b ON x IN (y, z) AND [u, v] = w, c", ["tableOrView a", "tableOrView b", "tableOrView c"]],
  ["FROM (a JOIN b USING (x, y)), (VALUES (1), (2)) v(x), c", ["tableOrView a", "tableOrView b", "tableOrView c"]],
  ["FROM (SELECT x, y FROM a), b GROUP BY x, y ORDER BY x, y", ["tableOrView a", "tableOrView b"]],
  ["FROM a SELECT x, a.from, y AS join", ["tableOrView a"]],
  ["FROM x: a, north.b", ["tableOrView a", "tableOrView north.b"]],
  ["FROM (PIVOT a ON x, y USING sum(z)) UNION TABLE b", ["tableOrView a", "tableOrView b"]],
  ["FROM a PIVOT (sum(x) FOR y IN (1)), b", ["tableOrView a", "tableOrView b"]],
  ["WITH a(x) AS (FROM a), b AS (FROM a) FROM b", ["tableOrView a", "cte a", "cte b"]],
  ["FROM (WITH a AS (SELECT 1) FROM a), a", ["cte a", "tableOrView a"]],
  ["WITH RECURSIVE r AS (FROM a UNION FROM r) FROM r", ["tableOrView a", "cte r", "cte r"]],
  ["FROM a /* /* */ JOIN b */", ["tableOrView a"]],
])("finds the FROM items of %j", (sql, expectedItems) => {
  expect(findFromItems(sql).map(({ kind, name }) => `${kind} ${name}`)).toEqual(expectedItems);
});
