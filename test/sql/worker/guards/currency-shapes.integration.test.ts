import { join } from "node:path";
import { expect, test } from "vitest";
import { buildQueryParameter } from "../../../support/api.ts";
import { createTempDirectory } from "../../../support/files.ts";
import {
  buildHydraListOperation,
  buildHydraPage,
  buildNumberedRows,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxy,
  startSqlProxyWithLists,
} from "../../../support/sql.ts";
import { expectGuardOutcomes } from "./expect-guard-outcomes.ts";

/** Starts a server whose lists have no schema. Each value of `rowsByTable` is an array of rows, which get an `id`. */
function startWithRows(rowsByTable, settings) {
  const lists = Object.entries(rowsByTable).map(([name, rows]) => [
    name,
    { rows: rows.map((row, index) => ({ id: index + 1, ...row })) },
  ]);
  return startSqlProxyWithLists(Object.fromEntries(lists), settings);
}
const inCurrencies = (buildRow) => ["EUR", "USD"].map(buildRow);

test("finds the currency beside the amount, nested, and as an object, an IRI or an id", async () => {
  const { runSql } = await startWithRows({
    nested: inCurrencies((currency) => ({
      amount: { value: "1.50", currency },
      fee: { value: "1.00", currency: "EUR" },
    })),
    objects: inCurrencies((code) => ({ total: 5, currency: { code, symbol: "$" } })),
    iris: inCurrencies((code) => ({ total: 5, currency: `/currencies/${code}` })),
    ids: inCurrencies((_, index) => ({ betrag: 5, currency_id: index })),
    references: inCurrencies((value) => ({ TotalAmt: 5.5, HomeTotalAmt: 5.5, CurrencyRef: { value } })),
    cases: ["eur", "EUR "].map((currency) => ({ amount: 5, currency })),
    gaps: ["EUR", "", null].map((currencyCode) => ({ amount: 5, currencyCode })),
    zeros: inCurrencies((currency, index) => ({ amount: index, net: index || null, currency })),
    transfers: inCurrencies((code) => ({
      source_amount: 5,
      source_currency: "GBP",
      target_amount: 5,
      target_currency: code,
    })),
    ledger: inCurrencies((currency) => ({
      currency,
      amount_base: 1.5,
      totalPLN: 1.5,
      totalEur: 1.5,
      BaseAmount: 1.5,
      tax_base: 1.5,
      hours: 1.5,
      seats: 2,
    })),
    documents: inCurrencies((DocCurrency) => ({ DocCurrency, DocTotal: 1.5, DocTotalFc: 1.5 })),
    blobs: [...inCurrencies((currency) => ({ meta: { amount: 5, currency } })), { meta: "none" }],
  });
  await expectGuardOutcomes(runSql, {
    valid: [
      "SELECT amount.currency, sum(amount.value) FROM nested GROUP BY ALL",
      "SELECT sum(fee.value) FROM nested",
      "SELECT currency.code, sum(total) FROM objects GROUP BY ALL",
      "SELECT currency_id, sum(total) FROM iris GROUP BY ALL",
      'SELECT sum(HomeTotalAmt) FROM "references"',
      "SELECT sum(amount) FROM cases",
      "SELECT currencyCode, sum(amount) FROM gaps GROUP BY ALL",
      "SELECT coalesce(nullif(currencyCode, ''), 'EUR') AS c, sum(amount) FROM gaps GROUP BY c",
      "SELECT sum(amount), sum(net) FROM zeros",
      "SELECT sum(source_amount) FROM transfers",
      "SELECT sum(amount_base), sum(totalPLN), sum(BaseAmount), sum(hours), sum(seats) FROM ledger",
      "SELECT sum(DocTotal) FROM documents",
      "SELECT meta->>'currency', sum((meta->>'amount')::DECIMAL) FROM blobs GROUP BY ALL",
    ],
    mixedCurrencies: [
      "SELECT sum(amount.value) FROM nested",
      "SELECT sum(a['value']) FROM (SELECT amount AS a FROM nested)",
      "SELECT amount.currency, sum(amount.value + fee.value) FROM nested GROUP BY ALL",
      "SELECT sum(total) FROM objects",
      "SELECT sum(total) FROM iris",
      "SELECT sum(betrag) FROM ids",
      'SELECT sum(TotalAmt) FROM "references"',
      "SELECT sum(amount) FROM gaps",
      "SELECT sum(target_amount) FROM transfers",
      "SELECT sum(tax_base) FROM ledger",
      "SELECT sum(totalPLN + totalEur) FROM ledger",
      "SELECT sum(DocTotalFc) FROM documents",
      "SELECT sum((meta->>'amount')::DECIMAL) FROM blobs",
    ],
  });
});

test("guards accounting and payment APIs: child tables, rates and price lookups", async () => {
  const { runSql } = await startWithRows({
    invoices: inCurrencies((CurrencyCode, index) => ({
      CurrencyCode,
      CurrencyRate: index + 1,
      Total: 30.5,
      Contact: { Name: "A" },
      LineItems: [1, 2].map((Quantity) => ({
        Quantity,
        ItemCode: "X",
        UnitAmount: 5.5,
        LineAmount: 5.5 * Quantity,
        Tax_Parts: [{ TaxAmount: 1.5 }],
      })),
    })),
    payments: ["EUR", "EUR", "USD"].map((CurrencyCode, index) => ({
      Amount: 10.5,
      Invoice: { InvoiceID: index < 2 ? 1 : 2, CurrencyCode },
    })),
    products: [{ code: "X", price: 4.5, stock: 7 }],
    rates: ["2026-01-01", "2026-02-01"].flatMap((date) => inCurrencies((currency) => ({ date, currency, rate: 1.1 }))),
    charges: ["usd", "usd", "jpy"].map((currency) => ({
      currency,
      amount: 100,
      amount_refunded: 20,
      date: "2026-02-10",
      customer: 1,
      tags: ["a", "b"],
    })),
    refunds: [1, 1].map((charge) => ({ charge, amount: 10, currency: "usd" })),
    customers: [{ balance: 50, currency: "usd" }],
    orders: inCurrencies((currency) => ({ currency })),
    orderItems: [1, 2].map((order_id) => ({ order_id, amount: 2.5 })),
  });
  const lines = "invoices i JOIN invoices_LineItems l ON l._parent = i.id";
  await expectGuardOutcomes(runSql, {
    valid: [
      "SELECT sum(Total / CurrencyRate), sum(exact_div(Total, coalesce(CurrencyRate, 1), 2)) FROM invoices",
      `SELECT sum(l.LineAmount / i.CurrencyRate), sum(l.Quantity * l.UnitAmount * (1 / i.CurrencyRate)), sum(l.Quantity * i.CurrencyRate) FROM ${lines}`,
      `SELECT i.CurrencyCode, sum(l.Quantity * l.UnitAmount) FROM ${lines} GROUP BY ALL`,
      "SELECT sum(p.price), sum(l.Quantity * p.price) FROM invoices_LineItems l JOIN products p ON p.code = l.ItemCode",
      "SELECT Invoice.CurrencyCode, sum(Amount) FROM payments GROUP BY ALL",
      "SELECT sum(c.amount * r.rate) FROM charges c ASOF JOIN rates r ON upper(c.currency) = r.currency AND c.date >= r.date",
      "SELECT r.date, sum(c.amount * r.rate) FROM charges c JOIN rates r ON upper(c.currency) = r.currency GROUP BY ALL",
      "SELECT currency, sum(amount - amount_refunded) / 100 FROM charges GROUP BY ALL",
      "SELECT tag, currency, sum(amount) FROM charges, unnest(tags) t(tag) GROUP BY ALL",
      "SELECT sum(r.amount) FROM charges c LEFT JOIN refunds r ON r.charge = c.id",
      "SELECT o.currency, sum(t.amount) FROM orderItems t JOIN orders o ON o.id = t.order_id GROUP BY ALL",
    ],
    fanOut: [
      `SELECT i.Contact.Name, sum(i.Total / i.CurrencyRate) FROM ${lines} GROUP BY ALL`,
      "SELECT i.CurrencyCode, sum(i.Total) - sum(p.Amount) FROM invoices i JOIN payments p ON p.Invoice.InvoiceID = i.id GROUP BY ALL",
      "SELECT sum(p.stock) FROM invoices_LineItems l JOIN products p ON p.code = l.ItemCode",
      "SELECT sum(c.amount * r.rate) FROM charges c JOIN rates r ON upper(c.currency) = r.currency",
      "SELECT c.currency, sum(c.amount) FROM charges c LEFT JOIN refunds r ON r.charge = c.id GROUP BY ALL",
      "SELECT sum(DISTINCT c.amount) FROM charges c LEFT JOIN refunds r ON r.charge = c.id WHERE c.currency = 'usd'",
      "SELECT sum(u.balance) FROM customers u JOIN charges c ON c.customer = u.id",
      "SELECT currency, sum(amount) FROM charges, unnest(tags) GROUP BY ALL",
    ],
    mixedCurrencies: [
      "SELECT Contact.Name, sum(Total) FROM invoices GROUP BY ALL",
      "SELECT ItemCode, sum(Quantity * UnitAmount) FROM invoices_LineItems GROUP BY ALL",
      "SELECT sum(TaxAmount) FROM invoices_LineItems_Tax_Parts",
      "SELECT sum(Amount) FROM payments",
      "SELECT sum(amount / CASE WHEN currency = 'jpy' THEN 1 ELSE 100.0 END) FROM charges",
      "SELECT sum(amount_refunded) FROM charges",
      "SELECT sum(t.amount) FROM orderItems t JOIN orders o ON o.id = t.order_id",
    ],
  });
});

test("guards numeric strings, quotients and averages, and finds a currency in a group of fields", async () => {
  const { runSql } = await startWithRows({
    texts: inCurrencies((currency) => ({ currency, total: "100", summe: "5.50", lines: [{ qty: "1" }, { qty: "2" }] })),
    journal: inCurrencies((TransactionCurrency) => ({
      TransactionCurrency,
      AmountInTransactionCurrency: "5.50",
      sumGrossForeignCurrency: "5.50",
      debit: 5.5,
      debit_in_account_currency: 5.5,
    })),
    resources: inCurrencies((id) => ({ attributes: { amount: 5 }, relationships: { currency: { data: { id } } } })),
    quantities: inCurrencies((unit) => ({ amount: { value: 5.5, unit } })),
  });
  const lines = "texts t JOIN texts_lines l ON l._parent = t.id";
  await expectGuardOutcomes(runSql, {
    valid: [
      "SELECT currency, avg(summe / 3), sum(total) / 7 FROM texts GROUP BY ALL",
      "SELECT sum(debit) FROM journal",
      "SELECT avg(100 * summe / total) FROM texts",
    ],
    fanOut: [`SELECT currency, avg(t.total / 3) FROM ${lines} GROUP BY ALL`],
    mixedCurrencies: [
      "SELECT avg(total) FROM texts",
      "SELECT sum(summe / 2) FROM texts",
      "SELECT sum(summe * summe / total) FROM texts",
      "SELECT sum(AmountInTransactionCurrency) FROM journal",
      "SELECT sum(sumGrossForeignCurrency) FROM journal",
      "SELECT sum(attributes.amount) FROM resources",
      "SELECT sum(amount.value) FROM quantities",
    ],
  });
});

test("guards a parent record and its items when they are separate lists", async () => {
  const { runSql } = await startWithRows({
    orders: inCurrencies((currency, index) => ({ currency, number: `N${index + 1}`, shipping_price: 2.5 })),
    items: [1, 1, 2].map((order_id) => ({ order_id, order_number: `N${order_id}`, amount: 2.5 })),
    orderFees: [1, 2].map((id) => ({ order: `/orders/${id}`, amount: 2.5 })),
    bookings: [{ price: 10.5 }],
    bookingLines: [{ booking_id: 1 }, { booking_id: 1 }],
    wallets: inCurrencies((currency) => ({ currency })),
    movements: [1, 2].map((wallet_id) => ({ wallet_id, amount: 2.5 })),
  });
  const subtotals =
    "(SELECT order_id, sum(amount) AS total FROM items GROUP BY ALL) t JOIN orders o ON o.id = t.order_id";
  await expectGuardOutcomes(runSql, {
    valid: [
      "SELECT sum(amount) FROM items WHERE order_id = 1",
      "SELECT currency, sum(amount) FROM items t LEFT JOIN orders o ON o.id = t.order_id GROUP BY ALL",
      `SELECT currency, sum(total) FROM ${subtotals} GROUP BY ALL`,
      "SELECT sum(amount) FROM items t JOIN (SELECT DISTINCT id FROM orders WHERE currency = 'EUR') o ON o.id = t.order_id",
    ],
    fanOut: [
      "SELECT currency, sum(shipping_price) FROM orders o JOIN items t ON t.order_id = o.id GROUP BY ALL",
      "SELECT sum(price) FROM bookings b JOIN bookingLines l ON l.booking_id = b.id",
    ],
    mixedCurrencies: [
      "SELECT sum(amount) FROM items",
      "SELECT avg(amount) FROM movements",
      "SELECT sum(amount) FROM items t LEFT JOIN orders o ON o.id = t.order_id AND o.currency = 'EUR'",
      "SELECT currency, sum(amount) FROM items t LEFT JOIN orders o ON o.id = t.order_id AND o.id > 2 GROUP BY ALL",
      "SELECT sum(amount) FROM orderFees WHERE \"order\" IN (SELECT '/orders/' || id FROM orders)",
      `SELECT sum(total) FROM ${subtotals}`,
      "SELECT sum(amount) FROM items t JOIN orders o ON o.id::VARCHAR = t.order_id::VARCHAR",
      "WITH o AS (SELECT id FROM orders) SELECT sum(amount) FROM items t JOIN o ON o.id = t.order_id",
      "SELECT sum(amount) FROM items t JOIN orders o ON o.number = t.order_number",
      "SELECT sum(amount) FROM movements m JOIN wallets w ON w.id = m.wallet_id",
    ],
  });
});

test("does not take the currency of an item from a filtered list of orders", async () => {
  const orders = ["EUR", "USD", "GBP", "USD"].map((currency, index) => ({ id: index + 1, currency }));
  const items = orders.map(({ id }) => ({ id, order_id: id, amount: 2.5 }));
  const { runSql, queryRows } = await startSqlProxy(
    {
      "/orders": buildHydraListOperation({ id: INTEGER_SCHEMA, currency: STRING_SCHEMA }, [
        buildQueryParameter("currency"),
      ]),
      "/items": buildHydraListOperation(),
    },
    (request) => {
      const isListed = ({ currency }) => currency === (request.query.get("currency") ?? currency);
      return buildHydraPage(request.path === "/items" ? items : orders.filter(isListed), request);
    },
  );
  const otherItemsSql =
    "SELECT sum(amount) FROM items WHERE order_id NOT IN (SELECT id FROM orders WHERE currency = 'EUR')";
  expect((await runSql(otherItemsSql)).text).toContain("2 currencies: GBP, USD");
  expect(await queryRows(`${otherItemsSql} AND order_id % 2 = 0`, { fresh: true })).toEqual([["5.0000"]]);
  const filterArgs = { arguments: { orders: { currency: "USD" } } };
  const joinSql = "SELECT sum(amount) FROM items t LEFT JOIN orders o ON o.id = t.order_id";
  expect((await runSql(joinSql, filterArgs)).errorCode).toBe("mixedCurrencies");
  expect(await queryRows(joinSql.replace("LEFT ", ""), filterArgs)).toEqual([["5.0000"]]);
});

test("finds the currency of a sub-collection on its parent, and that of a pruned table", async () => {
  const accounts = inCurrencies((currency, index) => ({ id: index + 1, currency }));
  const bills = buildNumberedRows(5100, (id) => ({
    amount: 1,
    money: { unit: id > 1 ? "EUR" : "USD" },
    fee: 1,
    fee_currency: id > 1 ? "EUR" : "USD",
    lines: [{ net: 1 }],
  }));
  const { runSql } = await startSqlProxy(
    {
      "/accounts": buildHydraListOperation(),
      "/accounts/{id}/entries": buildHydraListOperation(undefined, [
        { name: "id", in: "path", required: true, schema: { type: "integer" } },
      ]),
      "/bills": buildHydraListOperation(),
    },
    (request) =>
      buildHydraPage(
        { "/accounts": accounts, "/bills": bills }[request.path] ?? [{ id: request.path, amount: 5 }],
        request,
      ),
    {
      namespaces: {
        bills: {
          columns: {
            amount: { currency: { column: "money.unit" } },
            "lines.net": { currency: { column: "money.unit" } },
          },
        },
      },
    },
  );
  await expectGuardOutcomes(runSql, {
    valid: [
      "SELECT _parent, sum(amount) FROM accounts_entries GROUP BY ALL",
      "SELECT sum(fee) FROM bills WHERE id > 1",
    ],
    mixedCurrencies: [
      "SELECT sum(amount) FROM accounts_entries",
      "SELECT sum(net) FROM bills_lines",
      "SELECT sum(amount) FROM bills",
      "SELECT sum(fee) FROM bills",
    ],
  });
});

test("applies the currency settings, shows unit and description, and guards views and macros", async () => {
  const directory = createTempDirectory({
    "views.sql": `CREATE MACRO total_of(x) AS sum(x);
      CREATE VIEW totals(kind, total) AS SELECT 'all', sum(amount) FROM sales;
      CREATE MACRO totals_in(code := 'EUR') AS TABLE SELECT sum(amount) AS total FROM sales WHERE currency = code OR code = 'any';`,
  });
  const columns = {
    booked: { currency: false },
    fee: { currency: "GBP" },
    seats: { currency: { column: "currency" } },
    amount: { unit: "minor", description: "Gross." },
  };
  const { runSql, call } = await startWithRows(
    { sales: inCurrencies((currency) => ({ currency, amount: 5, booked: 1.5, fee: 1, seats: 1 })) },
    { namespaces: { sales: { columns } }, views: [join(directory, "views.sql")] },
  );
  await expectGuardOutcomes(runSql, {
    valid: [
      "SELECT sum(booked), sum(fee) FROM sales",
      "SELECT currency, total_of(amount) FROM sales GROUP BY ALL",
      "FROM totals_in()",
      "SELECT kind FROM totals",
    ],
    mixedCurrencies: [
      "SELECT sum(seats) FROM sales",
      "SELECT currency, sum(amount - fee) FROM sales GROUP BY ALL",
      "SELECT total_of(amount) FROM sales",
      "FROM totals",
      "FROM totals_in(code := 'any')",
    ],
  });
  const [{ about }] = (await call("sql.schema", { table: "sales" })).data.tables;
  expect(about.amount).toMatch(/Gross\..*minor/);
  expect(about.fee).toContain("GBP");
});

test("decides currencies and rates by their values, and follows pro rata amounts and subqueries in VALUES", async () => {
  const { runSql } = await startWithRows({
    sales: [
      ["EUR", 4.3],
      ["USD", 3.9],
      ["PLN", 1],
    ].map(([currency, rate]) => ({ currency, rate, amount: 6, lines: [{ n: 1 }, { n: 2 }], tags: ["a", "b"] })),
    taxed: inCurrencies((currency, index) => ({ currency, amount: 5, totalSeats: 2, rate: [0.19, 0.07][index] })),
    balances: ["BTC", "PEPE"].map((asset) => ({ asset, amount: 1.5 })),
    payouts: buildNumberedRows(5001, (id) => ({ paidIn: id > 1 ? "eur" : "usd", amount: 1 })),
    machines: ["CAR", "VAN"].map((asset) => ({ asset, cost: 1.5 })),
  });
  const share = "s.amount / (SELECT count(*) FROM sales_lines WHERE _parent = s.id)";
  const lines = "sales s JOIN sales_lines l ON l._parent = s.id";
  const inValues = (condition) =>
    `(VALUES ('a', (SELECT sum(amount) FROM sales WHERE ${condition})), ('b', 1)) v(k, x)`;
  await expectGuardOutcomes(runSql, {
    valid: [
      "SELECT sum(amount * rate) FROM sales",
      "SELECT sum(CASE currency WHEN 'PLN' THEN amount WHEN 'EUR' THEN amount * 4.3 * 2 ELSE amount * 3.9 * 2 END) FROM sales",
      "SELECT sum(amount * CASE asset WHEN 'BTC' THEN 90000 ELSE 0.5 END) FROM balances",
      "SELECT sum(cost) FROM machines",
      `SELECT currency, sum(${share}) FROM ${lines} GROUP BY ALL`,
      `FROM ${inValues("currency = 'EUR'")}`,
    ],
    fanOut: [`SELECT currency, sum(${share}) FROM ${lines}, unnest(s.tags) GROUP BY ALL`],
    mixedCurrencies: [
      "SELECT sum(amount * rate) FROM taxed",
      "SELECT sum(amount / totalSeats) FROM taxed",
      "SELECT sum(amount) FROM balances",
      "SELECT sum(amount) FROM payouts",
      "SELECT sum(CASE WHEN currency = 'PLN' THEN amount ELSE amount * 4.3 END) FROM sales",
      "SELECT sum(amount * CASE WHEN currency <> '' AND id > 1 THEN -0.5 ELSE 0.5 END) FROM sales",
      "SELECT sum(CASE WHEN currency = 'PLN' THEN amount * -1 ELSE amount / 100 END) FROM sales",
      `SELECT sum(${share}) FROM ${lines}`,
      "SELECT sum(total / n) FROM (SELECT sum(amount) AS total, count(*) AS n FROM sales GROUP BY currency)",
      "SELECT sum(amount / (SELECT count(DISTINCT currency) FROM sales)) FROM sales",
      `FROM ${inValues("true")}`,
    ],
  });
});
