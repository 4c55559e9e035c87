import { join } from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory } from "../../support/files.ts";
import { INTEGER_SCHEMA, startSqlProxyWithLists } from "../../support/sql.ts";
import { expectQueryError } from "./assertions.ts";

const ENTRY = { id: 1, amount: 1.25, net: 0.11, fee: "0.123456789012345678", rate: 1.12345678, total: 150 };
const startEntriesProxy = (rows = [ENTRY]) =>
  startSqlProxyWithLists({ entries: { fields: { total: INTEGER_SCHEMA }, rows } });

test("combines decimals of different scales without rounding", async () => {
  const { queryRows } = await startEntriesProxy();
  const expectedValueByExpression = {
    "coalesce(fee, amount)": "0.123456789012345678",
    "least(amount, total)": "1.2500",
    "if(id = 1, amount * rate, amount)": "1.404320975000",
    "if(id = 2, round(amount * net, 2), amount)": "1.25",
    "if(id = 2, exact_div(amount, 3, 2), amount)": "1.2500",
    "coalesce(sum(amount * net), sum(amount))": "0.1375",
    "coalesce(sum(amount) * 1.23, sum(amount))": "1.5375",
    "coalesce(sum(total), 0.00)": "150",
    "sum(rate)::DECIMAL(38, 2)": "1.12",
    "rate FROM entries UNION ALL SELECT amount": "1.12345678",
  };
  for (const [expression, expectedValue] of Object.entries(expectedValueByExpression))
    expect(await queryRows(`SELECT ${expression} FROM entries`), expression).toContainEqual([expectedValue]);
});

test("rejects an implicit cast that would round, including in a recursive CTE, and suggests a fix", async () => {
  const vitrine = await startEntriesProxy();
  for (const expression of [
    "coalesce(sum(rate), sum(amount))",
    "least(sum(amount), sum(total))",
    "coalesce(sum(amount) * 4.3125, sum(amount))",
    "sum(fee) FROM entries UNION ALL SELECT sum(amount)",
    "coalesce(sum(rate), sum(amount)::DECIMAL(38,4))",
    "coalesce(sum(rate)::DECIMAL(38,8), sum(amount)::DECIMAL(38,4))",
    "coalesce(a, b::DECIMAL(38,4)) FROM (SELECT sum(rate) AS a, sum(amount) AS b FROM entries) UNION SELECT 1",
    "sum(rate) AS r, coalesce(r, sum(amount)::DECIMAL(38,4))",
    "[{x: sum(rate)}, {x: sum(amount)}]",
    "amount = '1.25001'",
    "id = '1.4'",
    "lag(amount, 1, rate) OVER ()",
  ])
    await expectQueryError(vitrine, `SELECT ${expression} FROM entries`, "implicitRounding", "DECIMAL(38,");
  expect(await vitrine.queryRows("SELECT coalesce(sum(rate), sum(amount)::DECIMAL(38,8)) FROM entries")).toEqual([
    ["1.12345678"],
  ]);

  // DuckDB casts the recursive term to the type of the anchor term.
  const buildRecursiveSql = (nextBalance) =>
    `WITH RECURSIVE r(n, b) AS (SELECT 1, amount FROM entries UNION ALL SELECT n + 1, ${nextBalance} FROM r WHERE n < 3) SELECT max(b) FROM r`;
  await expectQueryError(vitrine, buildRecursiveSql("b * 1.005"), "implicitRounding", "round()");
  await expectQueryError(vitrine, buildRecursiveSql("b / 0.3"), "implicitRounding", "round()");
  expect(await vitrine.queryRows(buildRecursiveSql("round(b * 1.005, 2)"))).toEqual([["1.2700"]]);
});

test("allows an explicit cast to round in a query, a view or a macro", async () => {
  const directory = createTempDirectory({
    "views.sql":
      "CREATE VIEW v AS SELECT rate::DECIMAL(38,2) AS r FROM entries; CREATE MACRO m(x) AS x::DECIMAL(38,2);",
  });
  const vitrine = await startSqlProxyWithLists(
    { entries: { rows: [ENTRY] } },
    { views: [join(directory, "views.sql")] },
  );
  for (const sql of [
    "SELECT r FROM v",
    "SELECT m(rate) FROM entries",
    "SELECT 'ż' IS NULL AS x, CAST(rate AS DECIMAL(38, 2)) FROM entries",
    "SELECT rate::DECIMAL(38,2) AS r FROM entries WHERE r > 0 GROUP BY r",
    "SELECT try_cast(sum(rate) OVER () AS NUMERIC(9,2)) FROM entries",
    "SELECT [x::DECIMAL(38,2) FOR x IN [rate]][1] FROM entries",
    "SELECT (rate / 1)::DECIMAL(38,2) FROM entries",
    "SELECT '1.123'::DECIMAL(9,2)",
  ])
    expect((await vitrine.queryRows(sql))[0].at(-1), sql).toBe("1.12");
  // The padding moves the implicit cast's byte offset, which must not be attributed to the text of the view.
  const implicitCastSql = "SELECT coalesce(s, r) FROM v, (SELECT sum(rate) AS s FROM entries)";
  for (const padding of ["", " ", "  ", "   "])
    await expectQueryError(vitrine, padding + implicitCastSql, "implicitRounding", "DECIMAL(38,8)");
});

test("computes a median exactly, or rejects the query", async () => {
  const vitrine = await startEntriesProxy([ENTRY, { ...ENTRY, id: 2, total: 151, amount: 1.26 }]);
  for (const expression of [
    "median(total)",
    "median(total) OVER ()",
    "list_median(list(total))",
    "quantile_cont(total, [0.25, 0.5])",
    "percentile_cont(0.5) WITHIN GROUP (ORDER BY total)",
  ])
    await expectQueryError(vitrine, `SELECT ${expression} FROM entries`, "implicitRounding", " 0 ", "DECIMAL(38,");
  expect(await vitrine.queryRows("SELECT median(total::DECIMAL(38,1)) FROM entries")).toEqual([["150.5"]]);
  expect(await vitrine.queryRows("SELECT median(amount) FROM entries")).toEqual([["1.2550"]]);
});
