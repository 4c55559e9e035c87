import { join } from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory } from "../../../support/files.ts";
import { DATE_TIME_SCHEMA, INTEGER_SCHEMA, startSqlProxyWithLists } from "../../../support/sql.ts";
import { expectQueryError } from "../assertions.ts";

const ENTRIES = [
  { id: 1, amount: 2.01, quantity: 3, fee: "0.123456789012345678", bookedAt: "2026-01-01T00:00:00" },
  { id: 2, amount: 1, quantity: 0, fee: "0.000000000000000002", bookedAt: "2026-01-03T00:00:00" },
  { id: 3, amount: 1, quantity: 4, fee: null, bookedAt: null },
];
const VIEWS_SQL = `
  CREATE VIEW halves AS SELECT id, amount / 2 AS half, amount / 4 FROM entries; -- A comment.
  CREATE MACRO halve(x) AS x / 2;
  CREATE MACRO shares(parts := 2) AS TABLE SELECT id, round(half * 2 / parts, 2) AS share FROM halves;`;

function startEntriesProxy() {
  const views = [join(createTempDirectory({ "views.sql": VIEWS_SQL }), "views.sql")];
  const fields = { quantity: INTEGER_SCHEMA, bookedAt: DATE_TIME_SCHEMA };
  return startSqlProxyWithLists({ entries: { fields, rows: ENTRIES } }, { views });
}

/** Asserts the first row of each query in `expectedRowBySql`. */
async function expectFirstRows(expectedRowBySql) {
  const vitrine = await startEntriesProxy();
  for (const [sql, expectedRow] of Object.entries(expectedRowBySql)) {
    const result = await vitrine.runSql(sql);
    expect.soft(result.errorCode ? result.text : result.data.rows[0], sql).toEqual(expectedRow);
  }
}

test("divides exactly, and rounds a formula once", () =>
  expectFirstRows({
    "SELECT round(amount / 2, 2)::DECIMAL(18,2), round(-amount / 2, 2) FROM entries": ["1.01", "-1.01"],
    "SELECT 2 / 3, -2 / 3, 7 // 2, NULL / 2": ["0.666666666667", "-0.666666666667", 3, null],
    "SELECT round(0.01 / 3 * 1.5, 2), 1 / 3 * 3 = 1, -(1 / 3) * 3, 1 / 3 / (1 / 6)": [
      "0.01",
      true,
      "-1.000000000000",
      "2.000000000000",
    ],
    "SELECT round(0.0049999999999 / 1, 2), round(49999999999999 / 10000000000000000, 2)": ["0.00", "0.00"],
    "SELECT floor(9999999999999 / 10000000000000), (9999999999999 / 20000000000000)::INT": ["0", 0],
    "SELECT round(1 / 3, 15), round(2 / 3, 12)": ["0.333333333333333", "0.666666666667"],
    "SELECT 1 / 4 FROM entries USING SAMPLE 100.0 PERCENT (bernoulli)": ["0.250000000000"],
    "SELECT fee / 2 FROM entries": ["0.061728394506172839"],
    "SELECT round(100 * sum(amount * 1e0::DECIMAL(38,8)) / sum(amount) * sum(amount), 2) FROM entries": ["401.00"],
    "SELECT round(99999999999999999999.9999 / 7.0001 * 7.0001, 4)": ["99999999999999999999.9999"],
    "SELECT exact_div(amount / 2, 1, 2), exact_avg(amount / 2, 2) FROM entries WHERE id = 1 GROUP BY amount": [
      "1.01",
      "1.01",
    ],
    "SELECT amount / 2 AS h, round(h / 1, 2), [x / 2 FOR x IN [amount]] FROM entries": [
      "1.005000000000",
      "1.01",
      ["1.005000000000"],
    ],
    "SELECT round(amount / (SELECT count(*) - 1 FROM entries e WHERE e.id >= o.id), 2) FROM entries o WHERE id = 1": [
      "1.01",
    ],
    "SELECT amount / 2 * 100 FROM entries GROUP BY amount / 2 ORDER BY amount / 2 DESC": ["100.500000000000"],
    "SELECT round(amount / 2, 2), count(*) FROM entries GROUP BY ALL HAVING round(sum(amount) / 2, 2) = 1.01": [
      "1.01",
      1,
    ],
    "SELECT round(half, 2), round(halve(2.01), 2), halve(1e0), share FROM halves JOIN shares() USING (id) WHERE id = 1":
      ["1.01", "1.01", 0.5, "1.01"],
  }));

test("averages exactly with DISTINCT, FILTER, windows and PIVOT", () =>
  expectFirstRows({
    "SELECT avg(amount), MEAN(quantity), round(avg(DISTINCT amount), 2) FROM entries": [
      "1.336666666667",
      "2.333333333333",
      "1.51",
    ],
    "SELECT round(avg(amount) FILTER (id / 2 <= 1), 2), avg(amount) FILTER (id > 3) FROM entries": ["1.51", null],
    "SELECT round(avg(amount) OVER w, 2) FROM entries WINDOW w AS (ORDER BY id ROWS 1 PRECEDING) QUALIFY id = 2": [
      "1.51",
    ],
    "SELECT round(avg(sum(amount) / 2) OVER (), 4) FROM entries GROUP BY id": ["0.6683"],
    "SELECT list_avg([2.01, NULL, 0]), avg(COLUMNS('amount|quantity')) FROM entries": [
      "1.005000000000",
      "2.333333333333",
      "1.336666666667",
    ],
    "FROM (SELECT id < 3 AS early, amount FROM entries) PIVOT (avg(amount) FOR early IN (true))": ["1.505000000000"],
  }));

test("leaves floating-point, interval and timestamp operands unchanged", () =>
  expectFirstRows({
    "SELECT amount::DOUBLE / 4, 1e0 / 4 * amount, round(amount / 2, 2) FROM entries": [0.5025, 0.5025, "1.01"],
    "SELECT bookedAt + INTERVAL 1 DAY / 2, round(amount / 2, 2) FROM entries": ["2026-01-01 12:00:00", "1.01"],
    "SELECT avg(bookedAt), avg(to_days(id::INT)), avg(id::DOUBLE), round(avg(DISTINCT amount), 2) FROM entries": [
      "2026-01-02 00:00:00",
      "2 days",
      2,
      "1.51",
    ],
    "SELECT pow(8, 1 / 3), (1 / 3)::DOUBLE": [2, 1 / 3],
  }));

test("combines a quotient with a sum or a product without rounding either", () =>
  expectFirstRows({
    "SELECT coalesce(avg(amount), 0), coalesce(avg(amount), sum(amount)) FROM entries": [
      "1.336666666667",
      "1.336666666667",
    ],
    "SELECT CASE WHEN id = 1 THEN amount / 7 ELSE amount * amount END FROM entries": ["0.287142857143"],
    "SELECT coalesce(round(amount / NULL, 0), amount) FROM entries": ["2.010000000000"],
    "SELECT greatest(q, s) FROM (SELECT avg(amount) AS q, sum(-amount) AS s FROM entries)": ["1.336666666667"],
    "SELECT 'avg', avg(amount) FROM entries UNION ALL SELECT 'sum', sum(amount) FROM entries ORDER BY 1": [
      "avg",
      "1.336666666667",
    ],
    "SELECT median(amount / 3), median(round(amount / 3, 2)) FROM entries WHERE id < 3": [
      "0.501666666666",
      "0.500000000000",
    ],
  }));

test("keeps the names of result columns", async () => {
  const { runSql } = await startEntriesProxy();
  const getColumnNames = async (sql) => (await runSql(sql)).data.columns.map(({ name }) => name);
  expect(await getColumnNames("SELECT sum(amount) / 2, AVG(amount), round(mean(id), 1) AS m FROM entries")).toEqual([
    "(sum(amount) / 2)",
    "avg(amount)",
    "m",
  ]);
  expect(await getColumnNames("FROM halves")).toEqual(["id", "half", "(amount / 4)"]);
  expect(await getColumnNames("SELECT avg(COLUMNS('amount')), (SELECT 1 / 2) FROM entries")).toEqual([
    "amount",
    "(SELECT (1 / 2))",
  ]);
  expect(await getColumnNames("SELECT coalesce(avg(id), sum(amount)) FROM entries")).toEqual([
    "COALESCE(avg(id), sum(amount))",
  ]);
});

test("rejects a zero divisor and an overflow, unless the query avoids them", async () => {
  const vitrine = await startEntriesProxy();
  await expectQueryError(vitrine, "SELECT amount / quantity FROM entries", "divisionByZero", "nullif");
  await expectQueryError(vitrine, "SELECT 99999999999999999999 / 0.00000001", "quotientOverflow", "DOUBLE");
  for (const expression of [
    "amount / nullif(quantity, 0)",
    "TRY(amount / quantity)",
    "if(quantity = 0, NULL, amount / quantity)",
  ])
    expect(await vitrine.queryRows(`SELECT round(${expression}, 2) FROM entries`)).toEqual([
      ["0.67"],
      [null],
      ["0.25"],
    ]);
  expect(await vitrine.queryRows("SELECT id FROM entries WHERE quantity <> 0 AND amount / quantity > 0.5")).toEqual([
    [1],
  ]);
});
