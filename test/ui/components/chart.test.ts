import { expect, test } from "vitest";
import { listChartChoices } from "../../../src/ui/components/chart/series.ts";
import { buildTimeTicks } from "../../../src/ui/components/chart/time-axis.ts";
import { createValueAxis } from "../../../src/ui/components/chart/value-axis.ts";

/** Builds the first chart of `rows`, whose last column is the decimal `measureName`. The sources have two currencies. */
function buildModel(labelTypes, rows, sql = "FROM t WHERE currency = 'EUR'", measureName = "total") {
  const columns = Object.entries({ ...labelTypes, [measureName]: "DECIMAL(38,4)" }).map(([name, type]) => ({
    name,
    type,
  }));
  const result = { columns, rows: rows.map((row) => [...row, "1.5000"]), sources: [{ currencies: ["EUR", "PLN"] }] };
  return listChartChoices(result, sql)[0].buildModel();
}

test.each([
  ["SELECT c, sum(x) AS total FROM t WHERE y > 0 AND t.currency = 'EUR' GROUP BY c", true],
  ["WITH u AS (FROM t WHERE currency IN ('EUR')) SELECT c, sum(x) AS total FROM u GROUP BY c", true],
  ["SELECT c, sum(x) FILTER (WHERE currency = 'EUR') AS total FROM t GROUP BY c", true],
  ["SELECT c, round(sum(x * exchangeRate), 2) AS total FROM t GROUP BY c", true],
  ["WITH u AS (SELECT c, x * r.rate AS y FROM t, r) SELECT c, sum(y) AS total FROM u GROUP BY c", true],
  ["SELECT c, sum(x * CASE currency WHEN 'EUR' THEN 4.3 ELSE 1 END) AS total FROM t GROUP BY c", true],
  ["SELECT c, sum(amountPln) AS total FROM t GROUP BY c", true],
  ["SELECT c, sum(x) AS total FROM t GROUP BY c", false],
  ["SELECT c, sum(x * vatRate) AS total FROM t GROUP BY c", false],
  ["SELECT c, sum(x * rate) AS other, max(x) AS total FROM t GROUP BY c", false],
  ["SELECT c, x AS total FROM t WHERE currency = 'EUR' AND a OR b", false],
  ["SELECT c, x AS total FROM t WHERE NOT currency = 'EUR'", false],
  ["SELECT c, x AS total FROM t WHERE currency <> 'EUR'", false],
  ["SELECT c, x AS total FROM t WHERE c IN (SELECT c FROM t WHERE currency = 'EUR')", false],
  ["SELECT c, x AS total FROM t WHERE currency = 'EUR' UNION ALL SELECT c, x FROM u", false],
])("decides whether one axis can show %s", (sql, isCharted) => {
  expect(typeof buildModel({ c: "VARCHAR" }, [["a"], ["b"]], sql) !== "string").toBe(isCharted);
});

test.each([
  [{ m: "VARCHAR" }, [["2026-04"], ["2026-01"], ["2026-02"]], ["Jan 2026", "Feb 2026", "Mar 2026", "Apr 2026"]],
  [{ q: "VARCHAR" }, [["2025-Q4"], ["2026-Q1"], ["2026-Q3"]], ["Q4 2025", "Q1 2026", "Q2 2026", "Q3 2026"]],
  [
    { y: "TIMESTAMP" },
    [["2024-01-01 00:00:00"], ["2025-01-01 00:00:00"], ["2027-01-01 00:00:00"]],
    ["2024", "2025", "2026", "2027"],
  ],
  [
    { year: "BIGINT", month: "BIGINT" },
    [
      ["2025", "11"],
      ["2025", "12"],
      ["2026", "2"],
    ],
    ["Nov 2025", "Dec 2025", "Jan 2026", "Feb 2026"],
  ],
  [{ '"month"(issueDate)': "BIGINT" }, [["1"], ["3"], ["4"]], ["Jan", "Feb", "Mar", "Apr"]],
  [{ d: "DATE" }, [["2026-02-27"], ["2026-02-28"], ["2026-03-02"]], ["27 Feb", "28 Feb", "1 Mar", "2 Mar"]],
  [{ d: "DATE" }, [["2026-01-15"], ["2026-01-16"], ["2026-04-20"]], ["Feb 2026", "Mar 2026", "Apr 2026"]],
])("builds a time axis with gaps for %j", (labelTypes, rows, expectedLabels) => {
  expect(buildTimeTicks(buildModel(labelTypes, rows).timeAxis, 4).map(({ label }) => label)).toEqual(expectedLabels);
});

test.each([
  ["date_trunc('month', d)", "m", "2026-01-01", "Jan 2026"],
  ["date_trunc('month', d)", "m", "2026-01-01 2026-04-01 2026-07-01", "Jan 2026"],
  ["date_trunc('quarter', d)", "q", "2025-01-01 2026-01-01", "Q1 2025"],
  ["date_trunc('year', d)", "y", "2025-01-01 2026-01-01", "2025"],
  ["month", "month", "2024-01-01 2025-01-01 2026-01-01", "Jan 2024"],
  ["dueDate", "dueDate", "2026-01-01 2026-04-01", "2026-01-01"],
])("labels %s AS %s for %s with no longer period than it has", (expression, name, dates, expectedLabel) => {
  const rows = dates.split(" ").map((date) => [date]);
  const { seriesList } = buildModel({ [name]: "DATE" }, rows, `SELECT ${expression} FROM t WHERE currency = 'EUR'`);
  expect(seriesList[0].points[0].label).toBe(expectedLabel);
});

test("reads a date part, and a conversion, from the expression of an alias", () => {
  const sql =
    "SELECT year(d) y, extract(month FROM d) AS m, currency, sum(x * conversionRate) total FROM t GROUP BY ALL";
  const rows = ["1", "2", "4"].map((month) => ["2026", month, "EUR"]);
  const [series] = buildModel({ y: "BIGINT", m: "BIGINT", currency: "VARCHAR" }, rows, sql).seriesList;
  expect([series.title, series.subtitle, ...series.points.map(({ label }) => label)]).toEqual([
    "total",
    "of the rows in EUR",
    "Jan 2026",
    "Feb 2026",
    "Apr 2026",
  ]);
});

test("does not take a tax base for an amount in the base currency", () => {
  expect(buildModel({ c: "VARCHAR" }, [["a"], ["b"]], "SELECT c, x AS tax_base FROM t", "tax_base")).toMatch(
    /currency/,
  );
});

test("labels bars with the fewest columns that tell the rows apart, and keeps a row without a date", () => {
  const labelTypes = { year: "BIGINT", month: "VARCHAR", supplier_id: "BIGINT", supplier: "VARCHAR", type: "VARCHAR" };
  const rows = [
    ["2026", "2026-01", "1", "Acme", "x"],
    ["2026", "2026-01", "2", "Bolt", "x"],
    [null, null, "1", "Acme", "x"],
  ];
  const { seriesList, timeAxis } = buildModel(labelTypes, rows);
  expect([timeAxis, seriesList[0].points.map(({ label }) => label)]).toEqual([
    undefined,
    ["Jan 2026 · Acme", "Jan 2026 · Bolt", "null · Acme"],
  ]);
});

test.each([
  [[58003.29], ["0", "20K", "40K", "60K"]],
  [
    [-0.3, 0.5],
    ["-0.4", "-0.2", "0", "0.2", "0.4", "0.6"],
  ],
  [
    [1, 2],
    ["0", "1", "2"],
  ],
  [[0], ["0", "1"]],
])("gives %j a value axis with round ticks", (values, expectedLabels) => {
  const { ticks, toPercent } = createValueAxis(values, 4);
  expect(ticks.map(({ label }) => label)).toEqual(expectedLabels);
  expect([ticks[0], ticks.at(-1)].map(({ value }) => Math.round(toPercent(value)))).toEqual([0, 100]);
});
