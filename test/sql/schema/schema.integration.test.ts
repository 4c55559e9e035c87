import { join } from "node:path";
import { expect, test } from "vitest";
import { createTempDirectory } from "../../support/files.ts";
import { findSharedPath } from "../../support/prerequisites.ts";
import {
  addSqlMethods,
  buildNumberedRows,
  INTEGER_SCHEMA,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxyWithLists,
} from "../../support/sql.ts";
import { startProxy } from "../../support/vitrine.ts";

const invoices = {
  fields: { id: INTEGER_SCHEMA, amount: NUMBER_SCHEMA, note: STRING_SCHEMA },
  rows: buildNumberedRows(3, (id) => ({ amount: id, note: "a;b" })),
};

test("sql.schema makes no request for the overview, and samples one page for a table", async () => {
  const rows = buildNumberedRows(500, () => ({
    total: "1.50",
    invoice: "/invoices/1",
    lines: [{ day: "2026-01-01" }],
  }));
  const { call, api } = await startSqlProxyWithLists({ invoices, undeclared: { rows } });
  expect((await call("sql.schema")).data.tables.map(({ name }) => name)).toEqual(["invoices", "undeclared"]);
  expect(api.requests).toHaveLength(0);
  expect((await call("sql.schema", { table: "INVOICES" })).data.tables[0].columns.amount).toBe("DECIMAL(24,4)");
  expect((await call("sql.schema", { table: "undeclared" })).data.tables).toMatchObject([
    { key: "id", columns: { id: "BIGINT", total: "DECIMAL(24,4)" }, joins: ["undeclared.invoice_id = invoices.id"] },
    {
      name: "undeclared_lines",
      columns: { day: "DATE", _parent: "BIGINT" },
      joins: ["undeclared_lines._parent = undeclared.id"],
    },
  ]);
  expect(api.requests).toHaveLength(2);
  expect(await call("sql.schema", { table: "invoice" })).toMatchObject({
    errorCode: "unknownTable",
    text: expect.stringContaining('"invoices"'),
  });
});

test("loads views and macros from SQL files, and validates them like queries", async () => {
  const directory = createTempDirectory({
    "large.sql": "-- Invoices over 1.\nSELECT * FROM invoices WHERE amount > 1 AND note = 'a;b' -- all of them",
    "macros.sql": `CREATE MACRO gross(net) AS net * 1.23;
      /* Large invoices, up to a limit. */ CREATE OR REPLACE MACRO capped(max_amount) AS TABLE FROM large WHERE amount <= max_amount;
      CREATE VIEW settings AS FROM duckdb_settings(); CREATE VIEW circular AS FROM circular;`,
    "invalid.sql": "DROP TABLE invoices",
  });
  const { runSql, queryRows, call } = await startSqlProxyWithLists(
    { invoices },
    { views: ["large.sql", "macros.sql"].map((file) => join(directory, file)) },
  );
  expect((await call("sql.schema")).data.views).toEqual(
    expect.arrayContaining([
      { name: "large", description: "Invoices over 1." },
      { name: "capped(max_amount)", description: "Large invoices, up to a limit." },
    ]),
  );
  expect((await call("sql.schema", { table: "capped" })).data.views[0].sql).toContain("amount <= max_amount");
  expect(await queryRows("SELECT gross(amount) FROM capped(2)")).toEqual([["2.460000"]]);
  expect(await runSql("FROM capped")).toMatchObject({
    errorCode: "invalidViewCall",
    text: expect.stringContaining("capped(max_amount)"),
  });
  expect(await runSql("FROM settings")).toMatchObject({
    errorCode: "invalidViewCall",
    text: expect.stringMatching(/view settings.*"duckdb_settings"/),
  });
  expect(await runSql("FROM circular")).toMatchObject({
    errorCode: "invalidViewCall",
    text: expect.stringContaining("view circular"),
  });
  await expect(startSqlProxyWithLists({ invoices }, { views: [join(directory, "invalid.sql")] })).rejects.toThrow(
    expect.objectContaining({ code: "invalidView", message: expect.stringMatching(/invalid\.sql.*DROP TABLE/) }),
  );
});

test.each([
  [{ unknown: { filters: { gte: "since" } } }, /columns\.unknown\.filters\.gte.*"since"/],
  [{ amount: { filters: { gte: "page" } } }, /columns\.amount\.filters\.gte/],
])("fails at start-up if a column filter names no filter argument: %j", async (columns, messagePattern) => {
  await expect(startSqlProxyWithLists({ invoices }, { namespaces: { invoices: { columns } } })).rejects.toThrow(
    expect.objectContaining({ code: "unmatchedSetting", message: expect.stringMatching(messagePattern) }),
  );
});

const specsDirectory = findSharedPath("specs");
test.runIf(specsDirectory).each([
  ["stripe.yaml", "invoices", { created: "TIMESTAMP", total: "DECIMAL(20,0)", customer: "VARCHAR" }, "invoices_lines"],
  [
    "xero-accounting.yaml",
    "invoices",
    { Total: "DECIMAL(24,4)", DueDate: "DATE", "Contact.Name": "VARCHAR" },
    "invoices_LineItems",
  ],
])("returns compact schemas for the vendor spec %s", async (fileName, table, expectedColumns, childTable) => {
  const { call, api } = await startProxy(join(specsDirectory, fileName), () => ({}));
  expect((await call("sql.schema")).text.length).toBeLessThanOrEqual(14_000);
  expect(api.requests).toHaveLength(0);
  const { tables } = (await call("sql.schema", { table })).data;
  expect(tables[0].columns).toMatchObject(expectedColumns);
  expect(tables.map(({ name }) => name)).toContain(childTable);
  expect(api.requests.length).toBeLessThanOrEqual(1);
});

test.runIf(specsDirectory)("loads Stripe and Xero responses with their vendor specs", async () => {
  const buildLine = (id) => ({ id: `il_${id}`, amount: 150 });
  const lines = {
    object: "list",
    data: [buildLine(1)],
    has_more: true,
    total_count: 2,
    url: "/v1/invoices/in_1/lines",
  };
  const stripe = await startProxy(join(specsDirectory, "stripe.yaml"), ({ path }) => ({
    object: "list",
    has_more: false,
    data: path.endsWith("/lines")
      ? [buildLine(1), buildLine(2)]
      : [{ id: "in_1", created: 1767225600, metadata: { order: "7" }, lines }],
  }));
  const stripeSql =
    "SELECT i.created::DATE, i.metadata.order, sum(l.amount) FROM invoices i JOIN invoices_lines l ON l._parent = i.id GROUP BY ALL";
  expect(await addSqlMethods(stripe).queryRows(stripeSql)).toEqual([["2026-01-01", "7", "300"]]);

  const invoice = {
    InvoiceID: "a",
    Contact: { Name: "Acme" },
    Date: "/Date(1767225600000+0000)/",
    LineItems: [{ LineAmount: 0.1 }, { LineAmount: 0.2 }],
  };
  const xero = await startProxy(
    join(specsDirectory, "xero-accounting.yaml"),
    () => ({ pagination: { page: 1, pageSize: 100, pageCount: 1, itemCount: 1 }, Invoices: [invoice] }),
    { upstream: { headers: { "xero-tenant-id": "t" } }, timeZone: "America/New_York" },
  );
  const xeroSql =
    "SELECT Contact.Name, Date, sum(LineAmount) FROM invoices JOIN invoices_LineItems ON _parent = InvoiceID GROUP BY ALL";
  expect(await addSqlMethods(xero).queryRows(xeroSql)).toEqual([["Acme", "2026-01-01", "0.3000"]]);
});
