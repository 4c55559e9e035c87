import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createTempDirectory } from "../../support/files.ts";
import {
  buildNumberedRows,
  INTEGER_SCHEMA,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxyWithLists,
} from "../../support/sql.ts";

const invoices = {
  fields: { id: INTEGER_SCHEMA, amount: NUMBER_SCHEMA, currency: STRING_SCHEMA },
  rows: buildNumberedRows(3, (id) => ({ amount: id, currency: "EUR" })),
};

test("SQL reads only: rejects every statement except a single SELECT", async () => {
  const directory = createTempDirectory({ "private.csv": "a\nsecret" });
  const [outputPath, secretPath] = [join(directory, "out.csv"), join(directory, "private.csv")];
  const { runSql, queryRows } = await startSqlProxyWithLists({ invoices });
  const statements = [
    "DELETE FROM invoices",
    "SELECT 1; SELECT 2",
    "SELECT 1; DROP TABLE invoices",
    "CREATE TABLE t AS SELECT 1",
    `COPY invoices TO '${outputPath}'`,
    `WITH d AS (COPY invoices TO '${outputPath}') SELECT 1`,
    "WITH d AS (DELETE FROM invoices RETURNING *) SELECT * FROM d",
    "WITH d AS (INSERT INTO invoices VALUES (1) RETURNING *) SELECT 1",
    "WITH d AS (UPDATE invoices SET id = 1 RETURNING *) SELECT 1",
    `ATTACH '${outputPath}'`,
    `EXPORT DATABASE '${directory}'`,
    `SELECT * FROM '${secretPath}'`,
    "LOAD json",
    "SET threads = 1",
    "PRAGMA version",
    "CALL pragma_version()",
    "EXPLAIN SELECT 1",
    "DESCRIBE invoices",
    "SHOW ALL TABLES",
    "SELECT $1",
    "-- nothing",
  ];
  for (const statement of statements) expect((await runSql(statement)).result?.isError, statement).toBe(true);
  expect([existsSync(outputPath), readFileSync(secretPath, "utf8")]).toEqual([false, "a\nsecret"]);
  expect(await queryRows("SELECT count(*) FROM invoices; -- still three")).toEqual([[3]]);
});

/** Each function wraps a single-column SELECT in another single-column SELECT. */
const QUERY_WRAPPERS = [
  (innerSql) => `SELECT * FROM (${innerSql})`,
  (innerSql) => `SELECT (${innerSql} LIMIT 1)`,
  (innerSql) => `WITH w AS (${innerSql}) SELECT * FROM w`,
  (innerSql) => `WITH unused AS MATERIALIZED (${innerSql}) SELECT 1`,
  (innerSql) => `WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT 1 FROM r, (${innerSql})) SELECT n FROM r`,
  (innerSql) => `SELECT 1 WHERE EXISTS (${innerSql})`,
  (innerSql) => `SELECT id FROM invoices WHERE id IN (${innerSql})`,
  (innerSql) => `SELECT i.id FROM invoices i LEFT JOIN LATERAL (${innerSql}) l ON true`,
  (innerSql) => `SELECT * FROM (SELECT 1 UNION ALL (${innerSql}))`,
  (innerSql) => `SELECT CASE WHEN false THEN (SELECT count(*) FROM (${innerSql})) END`,
  (innerSql) => `SELECT sum(id) FILTER (EXISTS (${innerSql})) FROM invoices`,
  (innerSql) => `SELECT sum(EXISTS (${innerSql})::INT) OVER (ORDER BY id) FROM invoices`,
  (innerSql) => `SELECT id FROM invoices ORDER BY EXISTS (${innerSql})`,
  (innerSql) => `SELECT * FROM unnest([(SELECT count(*) FROM (${innerSql}))])`,
  (innerSql) => `SELECT * FROM (VALUES ((SELECT count(*) FROM (${innerSql}))))`,
  (innerSql) => `SELECT * REPLACE ((SELECT count(*) FROM (${innerSql})) AS a) FROM (SELECT 1 AS a)`,
  (innerSql) => `/* ' */ SELECT count(*) FROM (${innerSql}) -- ;\n`,
];

test("rejects forbidden constructs at any nesting depth, and accepts allowed ones", async () => {
  const secretPath = join(createTempDirectory({ "private.csv": "a\n1" }), "private.csv");
  const forbiddenQueries = [
    `SELECT 1 FROM read_csv('${secretPath}')`,
    `SELECT 1 FROM "READ_TEXT"('${secretPath}')`,
    `SELECT 1 FROM '${secretPath}'`,
    `SELECT 1 FROM glob('${secretPath}')`,
    "SELECT 1 FROM query('SELECT 1')",
    "SELECT 1 FROM query_table('invoices')",
    "SELECT 1 FROM duckdb_settings()",
    "SELECT 1 FROM system.main.duckdb_settings()",
    "SELECT 1 FROM duckdb_tables",
    "SELECT 1 FROM information_schema.tables",
    "SELECT 1 FROM store.t0",
    "SELECT 1 FROM (DESCRIBE invoices)",
    "SELECT length(current_setting('threads'))",
    "SELECT length(('threads').current_setting())",
    "SELECT length(getenv('HOME'))",
    "SELECT len(list_transform(['threads'], lambda x: current_setting(x)))",
    "SELECT length(json_serialize_plan('SELECT 1'))",
    "SELECT 1 FROM (WITH duckdb_tables AS (FROM duckdb_tables) FROM duckdb_tables)",
    "SELECT 1 FROM (WITH t AS (SELECT 1) FROM t), t",
    "SELECT 1 FROM (WITH d AS (DELETE FROM invoices RETURNING id) FROM d)",
  ];
  const { runSql } = await startSqlProxyWithLists({ invoices });
  const nestQuery = (innermostSql, wrappers) =>
    wrappers.reduce((innerSql, wrapQuery) => wrapQuery(innerSql), innermostSql);
  const wrappersArbitrary = fc.array(fc.constantFrom(...QUERY_WRAPPERS), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...forbiddenQueries), wrappersArbitrary, async (innermostSql, wrappers) => {
      const { errorCode } = await runSql(nestQuery(innermostSql, wrappers));
      expect(["statementNotAllowed", "functionNotAllowed", "unknownTable", "reservedName"]).toContain(errorCode);
    }),
    { seed: 4, numRuns: 150 },
  );
  await fc.assert(
    fc.asyncProperty(wrappersArbitrary, async (wrappers) => {
      expect((await runSql(nestQuery("SELECT id FROM invoices", wrappers), { allow: ["fanOut"] })).text).toMatch(
        /^{"columns"/,
      );
    }),
    { seed: 4, numRuns: 40 },
  );
});

test("returns a result or a query error for arbitrary text, without crashing the worker", async () => {
  const { runSql, queryRows } = await startSqlProxyWithLists({ invoices });
  const tokens =
    "SELECT FROM invoices WHERE ( ) , * ' \" ; -- /* id amount 1 = JOIN ON WITH AS UNION . [ ] :: \0 ż".split(" ");
  const sqlArbitrary = fc
    .array(fc.constantFrom(...tokens), { maxLength: 12 })
    .map((words) => `SELECT ${words.join(" ")}`);
  await fc.assert(
    fc.asyncProperty(sqlArbitrary, async (sql) => {
      const { error, errorCode, text } = await runSql(sql);
      expect(error).toBeUndefined();
      expect(["sqlTimeout", "sqlOutOfMemory"]).not.toContain(errorCode);
      expect(text).not.toContain("INTERNAL");
    }),
    { seed: 8, numRuns: 100 },
  );
  for (const deeplyNestedSql of [`SELECT ${"(".repeat(9000)}1${")".repeat(9000)}`, `SELECT 1${"+1".repeat(9000)}`])
    expect((await runSql(deeplyNestedSql)).error).toBeUndefined();
  expect((await runSql(`SELECT 1${" ".repeat(20_000)}`)).text).toMatch(/"sql".*20000/);
  expect(await queryRows("SELECT count(*) FROM invoices")).toEqual([[3]]);
});

test("accepts common analytical SQL", async () => {
  const { queryRows } = await startSqlProxyWithLists({ invoices });
  const queries = [
    "SELECT currency, sum(amount) FROM invoices GROUP BY ROLLUP (currency) HAVING grouping(currency) >= 0",
    "SELECT DISTINCT ON (currency) id FROM invoices WINDOW w AS (ORDER BY id) QUALIFY row_number() OVER w = 1 LIMIT 50%",
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id), string_agg(currency, ',' ORDER BY id DESC) FROM invoices",
    "SELECT extract(year FROM current_date - INTERVAL 3 MONTH), 'a' SIMILAR TO 'a', 'a' ILIKE 'A%', position('a' IN 'a')",
    "SELECT {a: 1}.a, [1, 2][1], [x * 2 FOR x IN [1] IF x > 0], '{\"a\":1}'::JSON ->> 'a', try_cast('x' AS INT), MAP {'a': 1}",
    "SELECT count(*) FROM invoices PIVOT (sum(amount) FOR currency IN ('EUR'))",
    "SELECT count(*) FROM (UNPIVOT (SELECT 1 AS a, 2 AS b) ON a, b)",
    "SELECT max(COLUMNS('amount|id')), trim(BOTH 'x' FROM 'xa'), 2 = ANY (SELECT 2), currency.lower() FROM invoices GROUP BY currency",
  ];
  for (const sql of queries) expect((await queryRows(sql)).length, sql).toBeLessThan(3);
});

test("reports the position of an error and the closest known name", async () => {
  const { runSql } = await startSqlProxyWithLists({ invoices });
  expect((await runSql("SELECT amont FROM invoices")).text).toMatch(/"amont" not found.*"amount".*LINE 1.*\^/s);
  expect(await runSql("SELECT 1 FROM invoice")).toMatchObject({
    errorCode: "unknownTable",
    text: expect.stringContaining('"invoices"'),
  });
  expect(await runSql("SELECT summ(1)")).toMatchObject({
    errorCode: "functionNotAllowed",
    text: expect.stringContaining('"sum"'),
  });
  expect(await runSql("SELECT 'żż'\nFROM invoices WHERE GROUP BY 1")).toMatchObject({
    errorCode: "sqlSyntaxError",
    text: expect.stringContaining("line 2, column 21"),
  });
});

test("computes exact_div and exact_avg exactly, and marks floating-point columns as approximate", async () => {
  const { runSql, queryRows } = await startSqlProxyWithLists({ invoices });
  expect(
    (await runSql("SELECT avg(amount::DOUBLE) AS a, exact_avg(amount, 2) AS b, exact_avg(id) AS c FROM invoices")).data,
  ).toMatchObject({
    columns: [{ type: "DOUBLE", approximate: true }, { type: "DECIMAL(36,2)" }, { type: "DECIMAL(36,4)" }],
    rows: [[2, "2.00", "2.0000"]],
  });
  expect(await queryRows("SELECT exact_div(2.01, 2, 2), exact_div(-2.01, 2, 2), exact_div(1, 0, 2)")).toEqual([
    ["1.01", "-1.01", null],
  ]);
  expect((await runSql("SELECT exact_div(1e0 / 3, 2, 2)")).text).toContain("floating-point");

  const formatDecimal = (units, scale) => {
    const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0");
    return (units < 0n ? "-" : "") + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
  };
  const unitsArbitrary = fc.bigInt(-(10n ** 18n), 10n ** 18n);
  const scaleArbitrary = fc.integer({ min: 0, max: 6 });
  await fc.assert(
    fc.asyncProperty(
      unitsArbitrary,
      scaleArbitrary,
      unitsArbitrary.filter(Boolean),
      scaleArbitrary,
      scaleArbitrary,
      async (dividend, dividendScale, divisor, divisorScale, resultScale) => {
        const [numerator, denominator] = [
          dividend * 10n ** BigInt(divisorScale + resultScale),
          divisor * 10n ** BigInt(dividendScale),
        ];
        const getAbsoluteValue = (value) => (value < 0n ? -value : value);
        const rounded =
          getAbsoluteValue(numerator) / getAbsoluteValue(denominator) +
          ((getAbsoluteValue(numerator) % getAbsoluteValue(denominator)) * 2n >= getAbsoluteValue(denominator)
            ? 1n
            : 0n);
        const expected = formatDecimal(numerator < 0n === denominator < 0n ? rounded : -rounded, resultScale);
        expect(
          await queryRows(
            `SELECT exact_div(${formatDecimal(dividend, dividendScale)}, ${formatDecimal(divisor, divisorScale)}, ${resultScale})`,
          ),
        ).toEqual([[expected]]);
      },
    ),
    { seed: 1, numRuns: 40 },
  );
});
