import fc from "fast-check";
import { expect, test } from "vitest";
import { INTEGER_SCHEMA, startSqlProxyWithLists } from "../../../support/sql.ts";

const SEED = 20_270_108;
const FORMULAS_PER_QUERY = 40;

/** Formats `unscaledValue` as a decimal with `scale` places. */
function formatDecimal(unscaledValue, scale) {
  const digits = String(unscaledValue < 0n ? -unscaledValue : unscaledValue).padStart(scale + 1, "0");
  const fraction = scale > 0 ? `.${digits.slice(-scale)}` : "";
  return `${unscaledValue < 0n ? "-" : ""}${digits.slice(0, digits.length - scale)}${fraction}`;
}

// A rational number is `[numerator, denominator]`, with a positive denominator.
const parseRational = (text) => [BigInt(text.replace(".", "")), 10n ** BigInt(text.split(".")[1]?.length ?? 0)];
const OPERATIONS = {
  "+": ([a, b], [c, d]) => [a * d + c * b, b * d],
  "-": ([a, b], [c, d]) => [a * d - c * b, b * d],
  "*": ([a, b], [c, d]) => [a * c, b * d],
  "/": ([a, b], [c, d]) => (c < 0n ? [-a * d, -b * c] : [a * d, b * c]),
};
const formatRounded = ([numerator, denominator], scale) =>
  formatDecimal(
    (2n * numerator * 10n ** BigInt(scale) + (numerator < 0n ? -denominator : denominator)) / (2n * denominator),
    scale,
  );

const buildNonZeroArbitrary = (max) => fc.bigInt(-max, max).filter((value) => value !== 0n);
const ROWS = fc
  .sample(
    fc.record({
      amount: buildNonZeroArbitrary(10n ** 8n).map((value) => formatDecimal(value, 2)),
      rate: fc.bigInt(10n ** 5n, 10n ** 7n).map((value) => formatDecimal(value, 6)),
      quantity: fc.integer({ min: 1, max: 12 }),
    }),
    { seed: SEED, numRuns: 30 },
  )
  .map((row, index) => ({ id: index + 1, ...row }));

// An expression has `sql`, and `evaluate(row)`, which returns its rational value.
const buildColumn = (name) => ({ sql: name, evaluate: (row) => parseRational(String(row[name])) });
const buildConstant = (sql) => ({ sql, evaluate: () => parseRational(sql) });
const buildOperation = ([left, operator, right]) => ({
  sql: `(${left.sql} ${operator} ${right.sql})`,
  evaluate: (row) => OPERATIONS[operator](left.evaluate(row), right.evaluate(row)),
});

/** Builds a running `sum` or `avg` of the column `name`. */
const buildWindowAggregate = ([functionName, name]) => ({
  sql: `${functionName}(${name}) OVER (ORDER BY id)`,
  evaluate({ id }) {
    const total = ROWS.slice(0, id).map(buildColumn(name).evaluate).reduce(OPERATIONS["+"]);
    return functionName === "sum" ? total : OPERATIONS["/"](total, [BigInt(id), 1n]);
  },
});

const columnNameArbitrary = fc.constantFrom("amount", "rate", "quantity");
const operandArbitrary = fc.oneof(
  columnNameArbitrary.map(buildColumn),
  fc.constantFrom("2", "3", "6", "12", "100", "1.23", "1.5").map(buildConstant),
  fc.tuple(fc.constantFrom("sum", "avg"), columnNameArbitrary).map(buildWindowAggregate),
);
const operatorArbitrary = fc.constantFrom(...Object.keys(OPERATIONS));
const quotientArbitrary = fc.tuple(operandArbitrary, fc.constant("/"), operandArbitrary).map(buildOperation);
const extendFormula = (formulaArbitrary) =>
  fc.oneof(
    formulaArbitrary,
    fc.tuple(formulaArbitrary, operatorArbitrary, operandArbitrary).map(buildOperation),
    fc.tuple(formulaArbitrary, operatorArbitrary, quotientArbitrary).map(buildOperation),
  );
const caseArbitrary = fc.tuple(
  extendFormula(extendFormula(quotientArbitrary)),
  fc.constantFrom(undefined, 0, 2, 2, 4, 11),
);

test("random formulas of / and avg equal a BigInt calculation that rounds once", async () => {
  const { queryRows } = await startSqlProxyWithLists({ entries: { fields: { quantity: INTEGER_SCHEMA }, rows: ROWS } });
  // A floating-point division in the same query selects the rewrite with type dispatch.
  for (const [index, firstColumn] of ["0", "0", "0", "0e0 / 1"].entries()) {
    const cases = fc.sample(caseArbitrary, { seed: SEED + index, numRuns: FORMULAS_PER_QUERY });
    const columns = cases.map(([{ sql }, places]) => (places === undefined ? sql : `round(${sql}, ${places})`));
    const actualRows = await queryRows(`SELECT ${firstColumn}, ${columns.join(", ")} FROM entries ORDER BY id`);
    for (const [caseIndex, [{ evaluate }, places = 12]] of cases.entries())
      expect(
        actualRows.map((row) => row[caseIndex + 1]),
        columns[caseIndex],
      ).toEqual(ROWS.map((row) => formatRounded(evaluate(row), places)));
  }
});
