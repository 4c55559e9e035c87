import { expect, test } from "vitest";
import { planDrillDown } from "../../../src/ui/components/drill-down.ts";

/** `columnList` has names, each with an optional `:TYPE`. */
function buildDetailSql(sql, columnList, row = []) {
  const columns = columnList
    .split(" ")
    .map((column) => ({ name: column.split(":")[0], type: column.split(":")[1] ?? "VARCHAR" }));
  return planDrillDown(sql, columns)?.(row).replace(/\s+/g, " ");
}

test.each([
  [
    "SELECT c, sum(x) FROM t GROUP BY ALL ORDER BY 2 LIMIT 3;",
    "c s",
    ["O'Neil"],
    "SELECT * FROM t WHERE c = 'O''Neil'",
  ],
  [
    "SELECT c, sum(x) FROM t WHERE a OR b -- note\nGROUP BY 1 HAVING sum(x) > 1",
    "c s",
    [null],
    "SELECT * FROM t WHERE (a OR b) AND c IS NULL",
  ],
  [
    "SELECT year(d) y, x > 0 AS p, count(*) FROM t GROUP BY y, p",
    "y:BIGINT p:BOOLEAN n",
    ["2026", true],
    "SELECT * FROM t WHERE year(d) = 2026 AND (x > 0) = true",
  ],
  [
    "SELECT m: month(d), round(sum(x) / count(*), 2) FROM t WHERE m > 1 GROUP BY ALL",
    "m:BIGINT a",
    ["2"],
    "SELECT m: month(d), * FROM t WHERE m > 1 AND month(d) = 2",
  ],
  [
    "WITH u AS (SELECT 1 FROM v GROUP BY 1) FROM u JOIN w USING (id) SELECT w.name, max(x) GROUP BY name",
    "name m",
    ["A"],
    "WITH u AS (SELECT 1 FROM v GROUP BY 1) SELECT * FROM u JOIN w USING (id) WHERE w.name = 'A'",
  ],
  [
    "SELECT sum(x) FILTER (WHERE y > 0) FROM t WHERE a IS DISTINCT FROM b",
    "s",
    [],
    "SELECT * FROM t WHERE a IS DISTINCT FROM b",
  ],
  ["SELECT c, sum(x) / (SELECT sum(x) FROM t) FROM t GROUP BY c", "c s", ["A"], "SELECT * FROM t WHERE c = 'A'"],
])("opens the rows behind %s", (sql, columnList, row, expectedSql) => {
  expect(buildDetailSql(sql, columnList, row)).toBe(expectedSql);
});

test.each([
  ["SELECT c, x FROM t", "c x"],
  ["SELECT c, x / (SELECT sum(x) FROM t) FROM t", "c s"],
  ["SELECT c, (SELECT sum(y) FROM u WHERE u.id = t.id) AS s FROM t", "c s"],
  ["SELECT c, sum(x) FROM t WHERE random() < 0.1 GROUP BY c", "c s"],
  ["SELECT c, sum(x) FROM (FROM t USING SAMPLE 10) GROUP BY c", "c s"],
  ["SELECT c, sum(x) OVER () FROM t", "c s"],
  ["SELECT c, sum(x) FROM t GROUP BY c, hidden", "c s"],
  ["SELECT c || sum(x) FROM t GROUP BY ALL", "s"],
  ["SELECT upper(c) AS c, sum(x) FROM t GROUP BY c", "c s"],
  ["SELECT c, sum(x) AS s, s * 2 FROM t GROUP BY ALL", "c s d"],
  ["SELECT c, sum(x) FROM t GROUP BY ROLLUP (c)", "c s"],
  ["SELECT c, sum(x) FROM t GROUP BY c UNION ALL SELECT 'all', 1", "c s"],
  ["SELECT DISTINCT c, sum(x) FROM t GROUP BY ALL", "c s"],
  ["SELECT r, sum(x) FROM t GROUP BY r", "r:DOUBLE s"],
  ["SELECT * FROM t GROUP BY ALL", "c"],
])("offers no drill-down for %s", (sql, columnList) => {
  expect(buildDetailSql(sql, columnList)).toBeUndefined();
});
