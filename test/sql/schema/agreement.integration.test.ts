import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSampleApi } from "../../../src/demo/sample-api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { checkSchemaAgainstEngine } from "../../support/schema-agreement.ts";
import {
  buildArraySchema,
  buildNumberedRows,
  buildObjectSchema,
  DATE_SCHEMA,
  INTEGER_SCHEMA,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxyWithLists,
} from "../../support/sql.ts";
import { startVitrine } from "../../support/vitrine.ts";

test("every table, join, view and example of the demo runs, with the listed types", async () => {
  const api = await startSampleApi({ invoiceCount: 100 });
  onTestFinished(() => api.close());
  const vitrine = await startVitrine({ upstream: { url: api.url } });
  const call = (name, args) => vitrine.call(name, args, { token: "demo" });
  const { disagreements, overview, details } = await checkSchemaAgainstEngine(call);
  expect(disagreements).toEqual([]);
  expect(JSON.stringify(overview.tables)).not.toContain('"unknown"');
  expect(overview.tables[0].enums).toMatchObject({ status: ["draft", "issued"], currency: ["PLN", "EUR", "USD"] });
  expect(overview.views[0].columnNames).toEqual(["month", "currency", "cash_in", "cash_out", "net"]);
  expect(details.flatMap(({ views, notes }) => (views.length > 0 ? notes : []))).toEqual([]);
  expect(details.flatMap(({ views }) => views).filter(({ columns }) => columns)).toHaveLength(9);

  const { rows } = (await call("sql.query", { sql: overview.examples[0] })).data;
  const issuedInvoices = api.dataset.invoices.filter(({ status }) => status === "issued");
  expect(issuedInvoices.length).toBeLessThan(api.dataset.invoices.length);
  expect(rows.reduce((sum, row) => sum + row.at(-1), 0)).toBe(issuedInvoices.length);
});

test("states no type that the rows contradict, and takes one table's columns and child tables from its rows", async () => {
  const itemsSchema = buildArraySchema(buildObjectSchema({ sku: STRING_SCHEMA }));
  const orders = {
    fields: {
      id: INTEGER_SCHEMA,
      due: STRING_SCHEMA,
      created: INTEGER_SCHEMA,
      untyped: {},
      customer: STRING_SCHEMA,
      items: itemsSchema,
      items_returned: itemsSchema,
    },
    rows: buildNumberedRows(3, () => ({
      due: "2026-01-31",
      created: 1767225600,
      untyped: true,
      customer: "Acme",
      items: [{ sku: "a", taxes: [{ rate: 0.19 }] }],
      items_returned: [{ sku: "b" }],
      undeclared: 1,
    })),
  };
  const customers = { fields: { id: INTEGER_SCHEMA }, rows: buildNumberedRows(1) };
  const { call } = await startSqlProxyWithLists({ orders, customers });
  const { disagreements, overview, details, joins } = await checkSchemaAgainstEngine(call);
  expect(disagreements).toEqual([]);
  expect(overview.tables[0].columns).toMatchObject({ due: "unknown", created: "unknown", untyped: "unknown" });
  expect(details[0].tables[0].columns).toMatchObject({ due: "DATE", created: "TIMESTAMP", undeclared: "BIGINT" });
  expect(joins.toSorted()).toEqual([
    "orders_items._parent = orders.id",
    "orders_items_returned._parent = orders.id",
    "orders_items_taxes._parent = orders_items._row",
  ]);
});

test("the description of a table omits a declared child table that no row has", async () => {
  const fields = { id: INTEGER_SCHEMA, lines: buildArraySchema(buildObjectSchema({ sku: STRING_SCHEMA })) };
  const { call } = await startSqlProxyWithLists({ orders: { fields, rows: buildNumberedRows(2) } });
  expect((await call("sql.schema", { table: "orders" })).data).toMatchObject({
    tables: [{ name: "orders" }],
    notes: [expect.stringContaining("orders_lines")],
  });
});

test.each([
  [{ Status: { enum: ["DRAFT", "AUTHORISED", "PAID", "VOIDED"] } }, "WHERE Status IN ('AUTHORISED', 'PAID') GROUP"],
  [{ is_draft: { type: "boolean" }, is_paid: { type: "boolean" } }, "WHERE is_draft IS NOT TRUE GROUP"],
  [{ status: STRING_SCHEMA }, "AS month, status, currency, sum(amount)"],
  [{ type: { type: "string", enum: ["sale", "bill"] } }, "AS month, type, currency, sum(amount)"],
])("the first example separates the rows that %j identifies", async (extraFields, expectedFragment) => {
  const fields = { date: DATE_SCHEMA, amount: NUMBER_SCHEMA, currency: STRING_SCHEMA, ...extraFields };
  const { call } = await startSqlProxyWithLists({ invoices: { fields, rows: [] } });
  expect((await call("sql.schema")).data.examples[0]).toContain(expectedFragment);
});

test("lists a view only if everything that it reads is available, and types its columns", async () => {
  const directory = createTempDirectory({
    "views.sql": `/* Nested /* comments; */ work. */ CREATE VIEW renamed(code) AS SELECT id, amount FROM invoices;
      CREATE MACRO scaled(factor, day, places := 2) AS TABLE SELECT id, amount * factor AS result, day::DATE AS due FROM invoices;
      CREATE VIEW after_comma AS SELECT s.id FROM invoices i, salaries s;
      CREATE VIEW shadowed AS WITH salaries AS (FROM salaries) FROM salaries;
      CREATE MACRO payroll() AS (SELECT count(*) FROM salaries);
      CREATE VIEW through_macro AS SELECT payroll() AS n;
      CREATE VIEW settings AS FROM duckdb_settings();`,
  });
  const list = { fields: { id: INTEGER_SCHEMA, amount: NUMBER_SCHEMA }, rows: [{ id: 1, amount: 2 }] };
  const { call } = await startSqlProxyWithLists(
    { invoices: list, salaries: list },
    { views: [join(directory, "views.sql")], tools: { exclude: ["salaries.*"] } },
  );
  expect((await call("sql.schema")).data.views).toMatchObject([
    { name: "renamed", columnNames: ["code", "amount"] },
    { name: "scaled(factor, day, places := 2)", columnNames: ["id", "result", "due"] },
  ]);
  expect((await call("sql.schema", { table: "scaled" })).data.views[0].columns).toEqual({
    id: "BIGINT",
    result: "unknown",
    due: "DATE",
  });
});

test.each([7, "a7"])("the id column of a reference that no row has combines with the id %j", async (id) => {
  const fields = { parent: { type: "string", format: "iri-reference" } };
  const { queryRows } = await startSqlProxyWithLists({ invoices: { fields, rows: [{ id, parent: null }] } });
  expect(await queryRows("SELECT coalesce(parent_id, id), parent_id FROM invoices")).toEqual([[id, null]]);
});
