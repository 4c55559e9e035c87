import { expect, test } from "vitest";
import {
  buildArraySchema,
  buildNumberedRows,
  buildObjectSchema,
  DATE_SCHEMA,
  DATE_TIME_SCHEMA,
  INTEGER_SCHEMA,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxyWithLists,
} from "../../support/sql.ts";

const getColumnTypes = ({ data }) => Object.fromEntries(data.columns.map(({ name, type }) => [name, type]));

test("keeps amounts exact, as numbers or strings, with or without a declared schema", async () => {
  const rows = [
    '{"id":9007199254740993,"amount":12345678901234567.89,"price":"0.10","fee":1e-7,"code":"007"}',
    '{"id":2,"amount":0.01,"price":"0.20","fee":2.5E2,"code":"1.10"}',
  ];
  const fields = {
    id: INTEGER_SCHEMA,
    amount: NUMBER_SCHEMA,
    price: STRING_SCHEMA,
    fee: NUMBER_SCHEMA,
    code: STRING_SCHEMA,
  };
  const { runSql } = await startSqlProxyWithLists({ declared: { fields, rows }, undeclared: { rows } });
  for (const table of ["declared", "undeclared"]) {
    const { data } = await runSql(
      `SELECT max(id), min(id), sum(amount), sum(price), sum(fee), list(code) FROM ${table}`,
    );
    expect(data.rows).toEqual([
      ["9007199254740993", 2, "12345678901234567.9000", "0.3000", "250.0000001", ["007", "1.10"]],
    ]);
    expect(data.sources).toEqual([
      { table, rows: 2, requests: 1, arguments: {}, fetchedAt: expect.stringMatching(/Z$/) },
    ]);
  }
});

test("infers types from the data where the spec is wrong or incomplete", async () => {
  const fields = {
    id: INTEGER_SCHEMA,
    count: INTEGER_SCHEMA,
    client: STRING_SCHEMA,
    day: DATE_SCHEMA,
    paid: { type: "boolean" },
    cents_total: INTEGER_SCHEMA,
  };
  const rows = [
    {
      id: "a1",
      count: 1.5,
      client: { name: "Acme" },
      day: "2026-01-31T10:00:00",
      paid: "no",
      cents_total: 5,
      extra: true,
    },
    { id: "a2", count: 2, client: null, day: "", paid: "yes", cents_total: 7, tags: ["x", 1.5], any: 1 },
    { id: "a3", any: { a: 1 }, ANY: 2 },
  ];
  const { runSql } = await startSqlProxyWithLists({ things: { fields, rows } });
  const result = await runSql("FROM things");
  expect(getColumnTypes(result)).toEqual({
    id: "VARCHAR",
    count: "DECIMAL(24,4)",
    client: 'STRUCT("name" VARCHAR)',
    day: "TIMESTAMP",
    paid: "VARCHAR",
    cents_total: "DECIMAL(20,0)",
    extra: "BOOLEAN",
    tags: "VARCHAR[]",
    any: "JSON",
    ANY_2: "BIGINT",
  });
  expect(result.data.rows.slice(0, 2)).toEqual([
    ["a1", "1.5000", { name: "Acme" }, "2026-01-31 10:00:00", "no", "5", true, null, null, null],
    ["a2", "2.0000", null, null, "yes", "7", null, ["x", "1.5"], "1", null],
  ]);
});

test("fails only the queries that use a column with a type mismatch", async () => {
  const fields = {
    id: INTEGER_SCHEMA,
    amount: NUMBER_SCHEMA,
    due: DATE_SCHEMA,
    tax: buildObjectSchema({ amount: NUMBER_SCHEMA, name: STRING_SCHEMA }),
  };
  const rows = buildNumberedRows(3, (id) => ({
    amount: id === 2 ? "12,50" : 1,
    due: id === 3 ? "2026-02-30" : "2026-02-28",
    tax: { amount: id === 1 ? true : 1, name: "VAT" },
    total: id === 3 ? "n/a" : "1.00",
    price: id === 1 ? 1e60 : 1,
  }));
  const { runSql, queryRows } = await startSqlProxyWithLists({
    invoices: { fields, rows },
    others: { rows: [{ id: 1, amount: 5 }] },
  });
  const messagePatternByExpression = {
    "sum(amount)": /invoices\.amount\b.*"12,50".*row 2 \(id 2\)/,
    "count(due)": /invoices\.due\b.*"2026-02-30".*row 3/,
    "sum(tax.amount)": /invoices\.tax\.amount\b.*true.*row 1/,
    tax: /invoices\.tax\.amount/,
    "sum(total)": /invoices\.total\b.*"n\/a".*row 3/,
    "sum(price)": /invoices\.price\b.*row 1/,
    "*": /invoices\./,
  };
  for (const [expression, messagePattern] of Object.entries(messagePatternByExpression)) {
    const { result, errorCode, text } = await runSql(`SELECT ${expression} FROM invoices`);
    expect([result.isError, errorCode, text]).toEqual([
      true,
      "columnTypeMismatch",
      expect.stringMatching(messagePattern),
    ]);
  }
  expect(await queryRows("SELECT count(*), max(tax.name) FROM invoices")).toEqual([[3, "VAT"]]);
  expect(await queryRows("SELECT o.amount FROM invoices JOIN others o USING (id)")).toEqual([["5.0000"]]);
});

test("keeps the day of a date or an offset time, and converts a UTC time to timeZone", async () => {
  const unixTimeSchema = { type: "integer", format: "unix-time" };
  const fields = {
    id: INTEGER_SCHEMA,
    withOffset: DATE_TIME_SCHEMA,
    utc: DATE_TIME_SCHEMA,
    midnight: DATE_TIME_SCHEMA,
    created: unixTimeSchema,
    day: DATE_SCHEMA,
  };
  const epochMs = Date.parse("2026-04-01T02:30:00Z");
  const row = {
    id: 1,
    withOffset: "2026-04-01T00:30:00+02:00",
    utc: "2026-04-01T02:30:00Z",
    midnight: "2026-04-01T00:00:00Z",
    created: epochMs / 1000,
    day: "2026-04-01T00:00:00+02:00",
    xero: `/Date(${epochMs}+0000)/`,
    xeroDay: `/Date(${Date.parse("2026-04-01")})/`,
    paid_at: epochMs / 1000,
  };
  const { queryRows, runSql } = await startSqlProxyWithLists(
    { events: { fields, rows: [row] } },
    { timeZone: "America/New_York" },
  );
  const [evening, midnight] = ["2026-03-31 22:30:00", "2026-04-01 00:00:00"];
  expect(await queryRows("SELECT * EXCLUDE id FROM events")).toEqual([
    ["2026-04-01 00:30:00", evening, midnight, evening, "2026-04-01", evening, midnight, evening],
  ]);
  expect((await runSql("SELECT utc, midnight, day FROM events")).data.notes).toEqual([
    expect.stringMatching(/America\/New_York.*: events\.midnight\.$/),
  ]);
});

test("exposes nested arrays as child tables at any depth, with or without a declared schema", async () => {
  const lineSchema = buildObjectSchema({
    amount: NUMBER_SCHEMA,
    taxes: buildArraySchema(buildObjectSchema({ rate: NUMBER_SCHEMA })),
  });
  const rows = [
    { id: 7, lines: [{ amount: 1.1, taxes: [{ rate: 23 }, { rate: 8 }] }, { amount: 2.2 }] },
    { id: 8, lines: [] },
    { id: 9, lines: [{ amount: 4.4, taxes: [{ rate: 5 }] }] },
  ];
  const vitrine = await startSqlProxyWithLists({
    bills: { fields: { id: INTEGER_SCHEMA, lines: buildArraySchema(lineSchema) }, rows },
    undeclared: { rows },
  });
  for (const table of ["bills", "undeclared"]) {
    const sql = `SELECT b.id, l._index, l.amount, t.rate::INT FROM ${table} b JOIN ${table}_lines l ON l._parent = b.id
      LEFT JOIN ${table}_lines_taxes t ON t._parent = l._row ORDER BY ALL`;
    expect(await vitrine.queryRows(sql)).toEqual([
      [7, 1, "1.1000", 8],
      [7, 1, "1.1000", 23],
      [7, 2, "2.2000", null],
      [9, 1, "4.4000", 5],
    ]);
  }
  expect((await vitrine.runSql("SELECT lines FROM bills")).text).toContain("bills_lines");
  expect(await vitrine.runSql("FROM bills_linez")).toMatchObject({
    errorCode: "unknownTable",
    text: expect.stringMatching(/bills_linez.*bills_lines/s),
  });
});

test("joins an IRI column with @id and with id", async () => {
  const { queryRows } = await startSqlProxyWithLists({
    invoices: { rows: buildNumberedRows(3, (id) => ({ client: id === 3 ? null : "/api/clients/a%20b" })) },
    clients: { rows: [{ "@id": "/api/clients/a%20b", id: "a b", name: "Żuk" }] },
  });
  for (const condition of ['i.client = c."@id"', "i.client_id = c.id", "i.client = c.id", "c.id = client"]) {
    const sql = `SELECT 'żółć', c.name, count(*) FROM invoices i JOIN clients c ON ${condition} GROUP BY ALL`;
    expect(await queryRows(sql), condition).toEqual([["żółć", "Żuk", 2]]);
  }
});

test("loads further columns of a large table for later queries without refetching", async () => {
  const rows = buildNumberedRows(5100, (id) => ({
    amount: 0.1,
    client: "/clients/4",
    ...(id > 5050 && { late: "x" }),
  }));
  const { queryRows, api } = await startSqlProxyWithLists({ entries: { rows } });
  expect(await queryRows("SELECT sum(amount) FROM entries")).toEqual([["510.0000"]]);
  const requestCount = api.requests.length;
  expect(await queryRows("SELECT count(late), max(client_id) FROM entries")).toEqual([[50, 4]]);
  expect(await queryRows("SELECT e FROM entries e WHERE id = 5100")).toEqual([
    [{ id: 5100, amount: "0.1000", client: "/clients/4", late: "x", client_id: 4 }],
  ]);
  expect(api.requests).toHaveLength(requestCount);
});

test("applies column types from the settings, and rejects a value that they would round", async () => {
  const columns = { total: { type: "VARCHAR" }, when: { type: "UNIX" }, "tax.rate": { type: "DECIMAL(9,1)" } };
  const rows = [{ id: 1, total: "1.50", when: 86_400, tax: { rate: 0.25 } }];
  const vitrine = await startSqlProxyWithLists({ things: { rows } }, { namespaces: { things: { columns } } });
  expect(await vitrine.queryRows('SELECT total, "when" FROM things')).toEqual([["1.50", "1970-01-02 00:00:00"]]);
  expect(await vitrine.runSql("SELECT tax.rate FROM things")).toMatchObject({
    errorCode: "columnTypeMismatch",
    text: expect.stringMatching(/tax\.rate\b.*0\.25.*row 1/),
  });
});

test("treats field names and values from the API as data, never as SQL", async () => {
  const name = 'x" FROM store.t0; --';
  const rows = [
    { id: 1, [name]: "'; DROP", "": 1, constructor: "c", password: "hunter2" },
    '{"id":2,"__proto__":{"a":1}}',
  ];
  const { runSql } = await startSqlProxyWithLists({ things: { rows } });
  const { data, text } = await runSql("FROM things");
  expect(data.columns.map((column) => column.name)).toEqual(["id", name, "_", "constructor", "password", "__proto__"]);
  expect(data.rows[0]).toEqual([1, "'; DROP", 1, "c", "[masked]", null]);
  expect(text).not.toContain("hunter2");
});

test("returns an empty table for an empty list, and warns about a column without values", async () => {
  const fields = {
    id: INTEGER_SCHEMA,
    amount: NUMBER_SCHEMA,
    lines: buildArraySchema(buildObjectSchema({ amount: NUMBER_SCHEMA })),
  };
  const { queryRows, runSql } = await startSqlProxyWithLists({
    none: { fields, rows: [] },
    some: { fields, rows: [{ id: 1 }] },
    undeclared: { rows: [] },
  });
  expect(await queryRows("SELECT count(*), sum(l.amount) FROM none n JOIN none_lines l ON l._parent = n.id")).toEqual([
    [0, null],
  ]);
  expect(await queryRows("SELECT count(*) FROM undeclared")).toEqual([[0]]);
  expect((await runSql('SELECT sum(amount) FROM "some"')).data.notes).toEqual([expect.stringContaining("some.amount")]);
});

test("rejects a join with a child table on a duplicate parent key", async () => {
  const rows = [1, 2].map((amount) => ({ id: 1, lines: [{ amount }] }));
  const vitrine = await startSqlProxyWithLists({ bills: { rows } });
  expect(await vitrine.queryRows("SELECT sum(amount) FROM bills_lines")).toEqual([["3.0000"]]);
  expect(await vitrine.runSql("FROM bills JOIN bills_lines ON _parent = id")).toMatchObject({
    errorCode: "columnTypeMismatch",
    text: expect.stringMatching(/_parent.*row 2/),
  });
});

test("warns about a date column that is read as text, and types balance_transaction as text", async () => {
  const fields = { id: INTEGER_SCHEMA, due: DATE_SCHEMA, balance_transaction: STRING_SCHEMA };
  const { runSql, call } = await startSqlProxyWithLists({ bills: { fields, rows: [{ id: 1, due: "end of March" }] } });
  expect((await runSql("SELECT max(due) FROM bills")).data.notes).toEqual([
    expect.stringMatching(/(text|VARCHAR).*bills\.due/),
  ]);
  expect((await call("sql.schema")).data.tables[0].columns.balance_transaction).toBe("VARCHAR");
});
