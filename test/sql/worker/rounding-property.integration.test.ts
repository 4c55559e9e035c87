import fc from "fast-check";
import { expect, test } from "vitest";
import { INTEGER_SCHEMA, startSqlProxyWithLists } from "../../support/sql.ts";

/** Expected values are fixed-point BigInts with this many decimal places, which no generated product exceeds. */
const FIXED_POINT_SCALE = 80;
const ONE = 10n ** BigInt(FIXED_POINT_SCALE);
const toFixedPoint = (text) => {
  const [integer, fraction = ""] = String(text).split(".");
  return BigInt(integer + fraction.padEnd(FIXED_POINT_SCALE, "0"));
};

const ENTRIES = [
  { id: 1, amount: "1.25", net: "0.1111", rate: "1.12345678", fee: "0.123456789012", total: 150 },
  { id: 2, amount: "-7.01", net: "1.2501", rate: "1.25000001", fee: "1.250000000001", total: 1 },
  { id: 3, amount: "1.00", net: "3.0007", rate: "-0.00000007", fee: "0.000000000003", total: -3 },
];
const sumValues = (values) => values.reduce((sum, value) => sum + value, 0n);
const getMaximum = (left, right) => (left - right > 0n ? left : right);
const convertBoolean = (condition) => (condition ? ONE : 0n);

// An expression has `sql`, and `evaluate(row)`, which returns its expected value. `a` and `b` are operand expressions.
const leafSqlArbitrary = fc.oneof(
  { weight: 3, arbitrary: fc.constantFrom("amount", "net", "rate", "fee", "total", "id", "tax.amount", "tax.rate") },
  fc.constantFrom("0", "2", "1.23", "0.005", "1.2500", "0.00001"),
);
const leafArbitrary = leafSqlArbitrary.map((sql) => ({
  sql,
  evaluate: (row) => toFixedPoint(row[sql.replace("tax.", "")] ?? sql),
}));

/** Each operation returns the `sql` and `evaluate` of a new expression. */
const UNARY_OPERATIONS = [
  (a) => [`(SELECT sum(${a.sql} + 0 * id) FROM entries)`, () => sumValues(ENTRIES.map(a.evaluate))],
  (a) => [`(SELECT max(${a.sql} + 0 * id) FROM entries)`, () => ENTRIES.map(a.evaluate).reduce(getMaximum)],
  (a) => [`abs(${a.sql})`, (row) => getMaximum(a.evaluate(row), -a.evaluate(row))],
];
const BINARY_OPERATIONS = [
  (a, b) => [`(${a.sql} + ${b.sql})`, (row) => a.evaluate(row) + b.evaluate(row)],
  (a, b) => [`(${a.sql} * ${b.sql})`, (row) => (a.evaluate(row) * b.evaluate(row)) / ONE],
  (a, b) => [`coalesce(${a.sql}, ${b.sql})`, a.evaluate],
  (a, b) => [`greatest(${a.sql}, ${b.sql})`, (row) => getMaximum(a.evaluate(row), b.evaluate(row))],
  (a, b) => [`CASE WHEN id = 1 THEN ${a.sql} ELSE ${b.sql} END`, (row) => (row.id === 1 ? a : b).evaluate(row)],
  (a, b) => [`[${a.sql}, ${b.sql}][2]`, b.evaluate],
  (a, b) => [`list_concat([${a.sql}], [${b.sql}])[1]`, a.evaluate],
  (a, b) => [`if(id = 1, {x: ${a.sql}}, {x: ${b.sql}}).x`, (row) => (row.id === 1 ? a : b).evaluate(row)],
  (a, b) => [`list_append([${a.sql}], ${b.sql})[2]`, b.evaluate],
  (a, b) => [`list_resize([${a.sql}], 2, ${b.sql})[2]`, b.evaluate],
  (a, b) => [
    `(${a.sql} BETWEEN ${b.sql} AND ${b.sql})::INT`,
    (row) => convertBoolean(a.evaluate(row) === b.evaluate(row)),
  ],
  (a, b) => [`(${a.sql} IN (SELECT ${b.sql}))::INT`, (row) => convertBoolean(a.evaluate(row) === b.evaluate(row))],
  (a, b) => [`(${a.sql} < ${b.sql})::INT`, (row) => convertBoolean(a.evaluate(row) < b.evaluate(row))],
  (a, b) => [`(${a.sql} IN (${b.sql}, 99))::INT`, (row) => convertBoolean(a.evaluate(row) === b.evaluate(row))],
  (a, b) => [`list_contains([${a.sql}], ${b.sql})::INT`, (row) => convertBoolean(a.evaluate(row) === b.evaluate(row))],
];
const toExpression = ([sql, evaluate]) => ({ sql, evaluate });
const createExpressionArbitrary = (depth) =>
  depth === 0
    ? leafArbitrary
    : fc.oneof(
        leafArbitrary,
        fc
          .tuple(fc.constantFrom(...UNARY_OPERATIONS), createExpressionArbitrary(depth - 1))
          .map(([applyOperation, a]) => toExpression(applyOperation(a))),
        {
          weight: 2,
          arbitrary: fc
            .tuple(
              fc.constantFrom(...BINARY_OPERATIONS),
              createExpressionArbitrary(depth - 1),
              createExpressionArbitrary(depth - 1),
            )
            .map(([applyOperation, a, b]) => toExpression(applyOperation(a, b))),
        },
      );

const sumOverEntries = (a) => sumValues(ENTRIES.map(a.evaluate));
const findJoinedRows = (a, b) =>
  ENTRIES.flatMap((left) => ENTRIES.filter((right) => a.evaluate(left) === b.evaluate(right)));
/** Each template returns a single-column query and its expected values. The CTE `operands` has `a` as x and `b` as y. */
const QUERY_TEMPLATES = [
  (a) => [`SELECT ${a.sql} FROM entries`, ENTRIES.map(a.evaluate)],
  (a, b) => [
    `SELECT ${a.sql} FROM entries UNION ALL SELECT ${b.sql} FROM entries`,
    [a, b].flatMap(({ evaluate }) => ENTRIES.map(evaluate)),
  ],
  (a, b) => [
    `SELECT sum(x) FROM operands UNION ALL SELECT sum(y) FROM operands`,
    [sumOverEntries(a), sumOverEntries(b)],
  ],
  (a) => [`SELECT coalesce(sum(x), sum(y)) FROM operands`, [sumOverEntries(a)]],
  (a, b) => [
    `SELECT if(id = 1, sum(x) OVER (), y) FROM operands`,
    ENTRIES.map((row) => (row.id === 1 ? sumOverEntries(a) : b.evaluate(row))),
  ],
  (a, b) => [
    `SELECT lag(x, 1, y) OVER (ORDER BY id) FROM operands`,
    [b.evaluate(ENTRIES[0]), ...ENTRIES.slice(0, -1).map(a.evaluate)],
  ],
  (a, b) => [
    `SELECT count(*) FROM operands l JOIN operands r ON l.x = r.y`,
    [toFixedPoint(findJoinedRows(a, b).length)],
  ],
  (a, b) => [
    `SELECT v FROM (SELECT sum(x) AS v FROM operands) FULL JOIN (SELECT sum(y) AS v FROM operands) USING (v)`,
    [...new Set([sumOverEntries(a), sumOverEntries(b)])],
  ],
  (a, b) => [
    `SELECT coalesce((SELECT sum(y) FROM operands i WHERE i.id < o.id), x) FROM operands o`,
    ENTRIES.map((row, index) => (index === 0 ? a.evaluate(row) : sumValues(ENTRIES.slice(0, index).map(b.evaluate)))),
  ],
  (a, b) => [
    `FROM (WITH RECURSIVE r(n, v) AS (SELECT 1, x FROM operands WHERE id = 1 UNION ALL SELECT 2, v + y FROM r, operands WHERE n = 1 AND id = 2) SELECT v FROM r)`,
    [a.evaluate(ENTRIES[0]), a.evaluate(ENTRIES[0]) + b.evaluate(ENTRIES[1])],
  ],
];

test("decimal arithmetic matches BigInt arithmetic, or the query is rejected", async () => {
  const rows = ENTRIES.map((entry) => ({ ...entry, tax: { amount: entry.amount, rate: entry.rate } }));
  const { runSql } = await startSqlProxyWithLists({ entries: { fields: { total: INTEGER_SCHEMA }, rows } });
  const sortAsStrings = (values) => values.map(String).sort();
  const outcomeCounts = { succeeded: 0, rejected: 0 };
  const numRuns = 150;
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...QUERY_TEMPLATES),
      createExpressionArbitrary(2),
      createExpressionArbitrary(2),
      async (buildQuery, a, b) => {
        const [subquery, expectedValues] = buildQuery(a, b);
        const sql = `WITH operands AS (SELECT id, ${a.sql} AS x, ${b.sql} AS y FROM entries) FROM (${subquery})`;
        // An operand can be a scalar subquery, whose value the sums repeat on purpose.
        const result = await runSql(sql, { allow: ["fanOut"] });
        outcomeCounts[result.failed ? "rejected" : "succeeded"]++;
        if (!result.failed) {
          const actualValues = result.data.rows.map(([value]) => toFixedPoint(value));
          expect(sortAsStrings(actualValues), sql).toEqual(sortAsStrings(expectedValues));
        } else if (result.errorCode !== "implicitRounding") {
          // DuckDB's own errors can be told apart only by their text.
          expect(result.text, sql).toMatch(/overflow|out of range|could not cast|scale/i);
        }
      },
    ),
    { seed: 4, numRuns, endOnFailure: true },
  );
  expect(outcomeCounts.succeeded).toBeGreaterThan(numRuns / 2);
  expect(outcomeCounts.rejected).toBeGreaterThan(0);
});
