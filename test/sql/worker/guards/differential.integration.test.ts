/** Compares the guards with an independent calculation in BigInt, over random ledgers and generated queries. */
import { expect, test } from "vitest";
import { startSqlProxyWithLists } from "../../../support/sql.ts";

const SEED = Number(process.env.GUARD_TEST_SEED ?? 20_270_108);
const LEDGER_COUNT = 4;
/** The number of decimal places of an average. */
const SCALE = 12;
const QUERIES_PER_LEDGER = Number(process.env.GUARD_TEST_QUERIES ?? 30);

/** Returns a function that gives pseudo-random integers from 0 to `bound` - 1. */
function createRandom(seed) {
  let state = BigInt(seed);
  return (bound) => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 33n) % bound;
  };
}

function generateLedger(random) {
  const buildRows = (count, buildRow) =>
    Array.from({ length: count }, (_, index) => ({ id: index + 1, ...buildRow() }));
  const buildAmount = () => (random(8) === 0 ? [0, null][random(2)] : random(2_000_000) - 500_000);
  const currencies = ["EUR", "PLN", "USD"].slice(0, 1 + random(3));
  const maxLineCount = 1 + random(3);
  const invoices = buildRows(8, () => ({
    currency: currencies[random(currencies.length)],
    kind: random(3),
    customer: 1 + random(4),
    amount: buildAmount(),
    lines: buildRows(1 + random(maxLineCount), () => ({
      kind: random(2),
      amount: buildAmount(),
      quantity: 1 + random(3),
    })),
  }));
  const payments = buildRows(3 + random(6), () => {
    const { id, currency } = invoices[random(invoices.length)];
    return { invoice: id, currency, kind: random(2), amount: buildAmount() };
  });
  return { invoices, payments, customers: buildRows(3, () => ({ kind: random(2), seats: 1 + random(9) })) };
}

/** Each join has its SQL, and a function that returns the rows that match an invoice. */
const JOINS = {
  l: (_, name) => [`${name}invoices_lines l ON l._parent = i.id`, (invoice) => invoice.lines],
  p: (ledger, name) => [
    `${name}payments p ON p.invoice = i.id`,
    ({ id }) => ledger.payments.filter(({ invoice }) => invoice === id),
  ],
  c: (ledger, name) => [
    `${name}customers c ON c.id = i.customer`,
    ({ customer }) => ledger.customers.filter(({ id }) => id === customer),
  ],
};

/** A measure is a sum of signed columns. Each column is `[alias, name, sign]`. */
const MEASURES = [
  { sql: "i.amount", columns: [["i", "amount", 1n]] },
  { sql: "l.amount", columns: [["l", "amount", 1n]] },
  { sql: "l.quantity", columns: [["l", "quantity", 1n]] },
  { sql: "-p.amount", columns: [["p", "amount", -1n]] },
  { sql: "c.seats", columns: [["c", "seats", 1n]] },
  {
    sql: "coalesce(i.amount, 0) - coalesce(p.amount, 0)",
    isNeverNull: true,
    columns: [
      ["i", "amount", 1n],
      ["p", "amount", -1n],
    ],
  },
];

function generateQuery(ledger, name, random) {
  const pick = (items) => items[random(items.length)];
  let rows = ledger.invoices.map((invoice) => ({ i: invoice }));
  let from = `${name}invoices i`;
  const aliases = ["i"];
  for (const alias of Object.keys(JOINS).filter(() => random(2))) {
    const [sql, findMatches] = JOINS[alias](ledger, name);
    const isLeft = random(2) === 0;
    from += `${isLeft ? " LEFT" : ""} JOIN ${sql}`;
    aliases.push(alias);
    rows = rows.flatMap((row) => {
      const matches = findMatches(row.i);
      return matches.length === 0 && isLeft ? [row] : matches.map((match) => ({ ...row, [alias]: match }));
    });
  }
  const columns = [
    ["i", "currency"],
    ["i", "currency"],
    ...aliases.flatMap((alias) => [
      [alias, "id"],
      [alias, "kind"],
    ]),
  ];
  const generateCondition = () => {
    const [alias, column] = pick(columns);
    const value = column === "currency" ? pick(["EUR", "PLN"]) : random(2) + (column === "id" ? 1 : 0);
    return random(2)
      ? { sql: "true", test: () => true }
      : {
          sql: `${alias}.${column} = ${column === "currency" ? `'${value}'` : value}`,
          test: (row) => row[alias]?.[column] === value,
        };
  };
  const [where, filter] = [generateCondition(), generateCondition()];
  const groups = Array.from({ length: random(3) }, () => pick(columns));
  const measure = pick(MEASURES.filter((candidate) => candidate.columns.every(([alias]) => aliases.includes(alias))));

  const key = `concat_ws('|', ''${groups.map(([alias, column]) => `, coalesce(${alias}.${column}::VARCHAR, '')`).join("")})`;
  const groupList = groups.map((group) => group.join(".")).join(", ") || "()";
  const source = `FROM ${from} WHERE ${where.sql}`;
  const isAverage = random(3) === 0;
  const aggregate = isAverage ? "avg" : "sum";
  const sql = pick([
    `SELECT ${key}, ${aggregate}(${measure.sql}) FILTER (${filter.sql}) ${source} GROUP BY ${groupList}`,
    `SELECT ${key} AS k, ${aggregate}(CASE WHEN ${filter.sql} THEN ${measure.sql} ${isAverage ? "" : "ELSE 0"} END) ${source} GROUP BY ALL`,
    `WITH t AS (SELECT ${key} AS k, ${measure.sql} AS v ${source} AND ${filter.sql}) SELECT k, ${aggregate}(v) FROM t GROUP BY k`,
    `SELECT DISTINCT ${key}, ${aggregate}(${measure.sql}) FILTER (${filter.sql}) OVER (PARTITION BY ${key}) ${source}`,
    isAverage
      ? `SELECT ${key} AS k, mean(${measure.sql}) ${source} AND ${filter.sql} GROUP BY k`
      : `SELECT k, sum(v) FROM (SELECT ${key} AS k, ${aliases.at(-1)}.id, sum(${measure.sql}) AS v ${source} AND ${filter.sql} GROUP BY ALL) GROUP BY k`,
  ]);
  const getKey = (row) => ["", ...groups.map(([alias, column]) => row[alias]?.[column] ?? "")].join("|");
  return {
    sql,
    aggregate,
    ...computeExpected(rows.filter(where.test).filter(filter.test), getKey, measure, isAverage),
  };
}

/** Divides `total` by `count` to `SCALE` decimal places, rounding half away from zero. Returns the unscaled digits. */
function divideRounded(total, count) {
  return (2n * total * 10n ** BigInt(SCALE) + (total < 0n ? -count : count)) / (2n * count);
}

/** Returns the unscaled digits of the decimal `value` at `SCALE` decimal places. */
function parseDecimal(value) {
  const [integerDigits, fractionDigits = ""] = String(value).split(".");
  return BigInt(integerDigits + fractionDigits.padEnd(SCALE, "0"));
}

/**
 * Returns the non-zero sum or average of each group, and the guards that the query violates. A zero has no currency,
 * and may be repeated in a sum but not in an average.
 */
function computeExpected(rows, getKey, measure, isAverage) {
  const groups = new Map();
  const violations = new Set();
  for (const row of rows) {
    const group = groups.get(getKey(row)) ?? {
      total: 0n,
      valueCount: 0n,
      countedRows: new Set(),
      currencies: new Set(),
    };
    groups.set(getKey(row), group);
    const presentColumns = measure.columns.filter(([alias, column]) => typeof row[alias]?.[column] === "number");
    if (presentColumns.length > 0 || measure.isNeverNull) group.valueCount++;
    for (const [alias, column, sign] of presentColumns) {
      const value = BigInt(row[alias][column]);
      if (value === 0n && !isAverage) continue;
      if (group.countedRows.has(row[alias])) violations.add("fanOut");
      group.countedRows.add(row[alias]);
      if (column === "amount" && value !== 0n && group.currencies.add(row.i.currency).size > 1)
        violations.add("mixedCurrencies");
      group.total += sign * value;
    }
  }
  const totals = [...groups].flatMap(([key, { total, valueCount }]) =>
    total ? [[key, divideRounded(total, isAverage ? valueCount : 1n)]] : [],
  );
  return { totals: new Map(totals), violations };
}

test("no repeated or mixed-currency sum or average passes, and no valid query is rejected", {
  timeout: 300_000,
}, async () => {
  const random = createRandom(SEED);
  const ledgers = ["a", "b", "c", "d"].slice(0, LEDGER_COUNT).map((name) => [name, generateLedger(random)]);
  const lists = ledgers.flatMap(([name, ledger]) =>
    Object.entries(ledger).map(([table, rows]) => [name + table, { rows }]),
  );
  const { runSql } = await startSqlProxyWithLists(Object.fromEntries(lists));
  const countByOutcome = { valid: 0, fanOut: 0, mixedCurrencies: 0 };
  const testedCases = new Set();
  for (const [name, ledger] of ledgers) {
    for (let index = 0; index < QUERIES_PER_LEDGER; index++) {
      const { sql, aggregate, totals, violations } = generateQuery(ledger, name, random);
      const result = await runSql(sql);
      testedCases.add(`${aggregate} ${result.errorCode ?? "valid"}`);
      countByOutcome[result.errorCode ?? "valid"]++;
      if (violations.size > 0) {
        expect([...violations], `${sql}\n${result.text}`).toContain(result.errorCode);
        continue;
      }
      expect(result.errorCode, `${sql}\n${result.text}`).toBeUndefined();
      const actualTotals = result.data.rows.flatMap(([key, total]) =>
        Number(total) ? [[key, parseDecimal(total)]] : [],
      );
      expect(new Map(actualTotals), sql).toEqual(totals);
    }
  }
  for (const count of Object.values(countByOutcome)) expect(count).toBeGreaterThan(4);
  // Each of the two aggregates had each of the three outcomes.
  expect(testedCases.size).toBe(6);
});
