import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { startSampleApi } from "../../../src/demo/sample-api.ts";
import { buildQueryParameter, buildSpec, sendJson } from "../../support/api.ts";
import { formatDay, INVOICE_COUNT, startBillingProxy } from "../../support/billing-api.ts";
import { V3_METADATA } from "../../support/odata-documents.ts";
import { createServiceLayerHandler, startODataProxy } from "../../support/odata-servers.ts";
import {
  addSqlMethods,
  buildArraySchema,
  buildHydraListOperation,
  buildHydraPage,
  buildNumberedRows,
  buildObjectSchema,
  DATE_SCHEMA,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxy,
} from "../../support/sql.ts";
import { startProxy, startVitrine } from "../../support/vitrine.ts";

test("returns the same results with and without pushdown", async () => {
  const api = await startSampleApi({ invoiceCount: 50 });
  onTestFinished(() => api.close());
  const { invoices, transactions } = api.dataset;
  const disableFilters = (row) => ({
    columns: Object.fromEntries(Object.keys(row).map((name) => [name, { filters: false }])),
  });
  const upstream = { url: api.url };
  const withPushdown = addSqlMethods(await startVitrine({ upstream }));
  const withoutPushdown = addSqlMethods(
    await startVitrine({
      upstream,
      namespaces: { invoices: disableFilters(invoices[0]), transactions: disableFilters(transactions[0]) },
    }),
  );

  // Literals come from the dataset, so that bounds coincide with the values of rows.
  const buildLiteralArbitrary = (rows, formatLiteral) => fc.constantFrom(...rows).map(formatLiteral);
  const buildComparisonArbitrary = (column, literalArbitrary) =>
    fc.oneof(
      fc
        .tuple(fc.constantFrom("=", "<", "<=", ">", ">=", "<>"), literalArbitrary, fc.boolean())
        .map(([operator, literal, isFlipped]) =>
          isFlipped ? `${literal} ${operator} ${column}` : `${column} ${operator} ${literal}`,
        ),
      fc.tuple(literalArbitrary, literalArbitrary).map(([lower, upper]) => `${column} BETWEEN ${lower} AND ${upper}`),
      fc
        .tuple(literalArbitrary, literalArbitrary, fc.constantFrom("IN", "NOT IN"))
        .map(([first, second, operator]) => `${column} ${operator} (${first}, ${second})`),
    );
  const comparison = fc.oneof(
    buildComparisonArbitrary(
      "i.issueDate",
      buildLiteralArbitrary(invoices, (row) => `DATE '${row.issueDate}'`),
    ),
    buildComparisonArbitrary(
      "i.dueDate",
      buildLiteralArbitrary(invoices, (row) => `'${row.dueDate}'`),
    ),
    buildComparisonArbitrary(
      "i.amount",
      buildLiteralArbitrary(invoices, (row) => row.amount),
    ),
    buildComparisonArbitrary(
      "i.id",
      fc.oneof(
        buildLiteralArbitrary(invoices, (row) => row.id),
        fc.constantFrom("'3.0'", "2.5"),
      ),
    ),
    buildComparisonArbitrary(
      "i.client",
      buildLiteralArbitrary(invoices, (row) => `'${row.client}'`),
    ),
    buildComparisonArbitrary(
      "i.name",
      buildLiteralArbitrary(invoices, (row) => `'${row.name?.slice(0, 12 - (row.id % 2))}'`),
    ),
    buildComparisonArbitrary("i.currency", fc.constantFrom("'EUR'", "'PLN'", "'pln'", "'GBP'")),
    buildComparisonArbitrary(
      "t.bookedAt",
      buildLiteralArbitrary(transactions, (row) => `'${row.bookedAt.slice(0, 10)}'`),
    ),
    buildComparisonArbitrary(
      "t.amount",
      buildLiteralArbitrary(transactions, (row) => row.amount),
    ),
    buildComparisonArbitrary("t.type", fc.constantFrom("'receipt'", "'purchase'")),
    fc.constantFrom("year(i.issueDate) = 2026", "date_trunc('month', i.dueDate) <= '2026-06-01'"),
    fc.constantFrom("t.id IS NULL", "i.id IS NULL", "i.status = 'draft'"),
  );
  const condition = fc.oneof(
    {
      weight: 8,
      arbitrary: fc.array(comparison, { minLength: 2, maxLength: 3 }).map((comparisons) => comparisons.join(" AND ")),
    },
    fc.tuple(comparison, comparison, comparison).map(([a, b, c]) => `(${a} OR ${b}) AND NOT (${c})`),
  );
  const edgeCaseJoins = [
    ...["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"].map(
      (joinType) => `invoices i ${joinType} transactions t ON t.counterparty = i.client`,
    ),
    "invoices i ASOF JOIN transactions t ON t.id <= i.id",
    "invoices i POSITIONAL JOIN transactions t",
    "invoices i JOIN invoices i2 ON i2.client = i.client, transactions t",
    "invoices i JOIN invoices_lines l ON l._parent = i.id + 1, transactions t",
    "(FROM invoices ORDER BY id LIMIT 20) i, transactions t",
  ];
  const edgeCaseJoin = fc.constantFrom(...edgeCaseJoins);
  // Each of these joins is also tested with conditions that a simple query would push down.
  const examples = edgeCaseJoins.map((tables) => [tables, "i.amount > 3000 AND t.amount > 3000", "1"]);
  const plainJoin = fc.constant("invoices i JOIN transactions t ON t.currency = i.currency");
  const join = fc.oneof({ weight: 8, arbitrary: plainJoin }, edgeCaseJoin);
  const secondTableReference = fc.constantFrom("(SELECT count(*) FROM invoices)", "(SELECT sum(net) FROM cash_flow)");
  const extraColumnArbitrary = fc.oneof({ weight: 5, arbitrary: fc.constant("1") }, secondTableReference);
  const cases = [...examples, ...fc.sample(fc.tuple(join, condition, extraColumnArbitrary), { seed: 4, numRuns: 28 })];
  // The second column is a checksum of the joined rows.
  const queries = cases.map(
    ([tables, where, extraColumn]) =>
      `SELECT count(*), bit_xor(hash(i.id, t.id))::VARCHAR, (${extraColumn})::VARCHAR FROM ${tables} WHERE ${where}`,
  );
  const allow = ["fanOut", "mixedCurrencies"];
  const hasSentArguments = ({ sources }) => sources.some((source) => Object.keys(source.arguments).length > 0);
  const runBaseline = (sql) => withoutPushdown.runSql(sql, { allow }, { token: "demo" });

  // One query computes the expected rows of all cases that no guard can reject.
  const isBatched = (sql) => !/bookedAt|'pln'|'GBP'|cash_flow/.test(sql);
  const batchedQueries = queries.filter(isBatched);
  const batchSql = batchedQueries.map((sql, index) => `SELECT ${index}, * FROM (${sql})`).join(" UNION ALL ");
  const batchResult = (await runBaseline(`${batchSql} ORDER BY 1`)).data;
  expect(hasSentArguments(batchResult)).toBe(false);

  let pushdownCount = 0;
  for (const sql of queries) {
    const pushdownCall = await withPushdown.runSql(sql, { fresh: true, allow }, { token: "demo" });
    const baselineCall = isBatched(sql) ? undefined : await runBaseline(sql);
    // Pushdown of another condition may exclude every row that the date cuts off, and the query is then answered.
    if (baselineCall?.errorCode === "timestampComparedWithDate") continue;
    if (baselineCall?.errorCode === "unknownEnumValue") {
      expect(pushdownCall.errorCode, sql).toBe("unknownEnumValue");
      continue;
    }
    const expectedRows = baselineCall?.data.rows ?? [batchResult.rows[batchedQueries.indexOf(sql)].slice(1)];
    expect([pushdownCall.data.rows, hasSentArguments(baselineCall?.data ?? batchResult)], sql).toEqual([
      expectedRows,
      false,
    ]);
    pushdownCount += Number(hasSentArguments(pushdownCall.data));
  }
  expect(pushdownCount).toBeGreaterThan(20);
});

test("returns the same columns and rows from subsets and wider stored tables as from a full read", async () => {
  const { runSql } = await startBillingProxy({ timeZone: "Pacific/Auckland" });
  const buildDayArbitrary = (maxDay) =>
    fc.integer({ min: 0, max: maxDay }).map((index) => formatDay(Date.UTC(2025, 11, 15 + index)));
  const id = fc.integer({ min: 1, max: INVOICE_COUNT + 20 });
  const periodCondition = fc
    .tuple(
      fc.constantFrom("issued_on", "paid_at"),
      fc.constantFrom("=", "<", "<=", ">", ">="),
      buildDayArbitrary(60),
      fc.constantFrom("year", "quarter", "month", "week", "day", "strftime"),
    )
    .map(([column, operator, day, unit]) => {
      if (unit === "year") return `year(${column}) ${operator} ${day.slice(0, 4)}`;
      if (unit === "strftime") return `strftime(${column}, '%Y-%m') ${operator} '${day.slice(0, 7)}'`;
      return unit === "day"
        ? `${column}::DATE ${operator} '${day}'`
        : `date_trunc('${unit}', ${column}) ${operator} '${day}'`;
    });
  const keyCondition = fc.array(id, { minLength: 1, maxLength: 3 }).map((ids) => `i.id IN (${ids})`);
  const otherCondition = fc.constantFrom(
    "status IN ('open', 'paid')",
    "status = 'void'",
    "i.id % 7 = 0",
    "total > 150",
  );
  const where = fc
    .array(fc.oneof(periodCondition, otherCondition), { minLength: 1, maxLength: 2 })
    .map((conditions) => conditions.join(" AND "));
  const limit = fc
    .tuple(fc.nat(30), fc.constantFrom(0, 3, 60))
    .map(([count, offset]) => `LIMIT ${count} OFFSET ${offset}`);
  const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 7, numRuns });
  const join = "SELECT i.id, n.id AS note, text FROM invoices i LEFT JOIN invoices_notes n ON n._parent = i.id";
  const queries = [
    ...sample(fc.tuple(where, limit), 8).map(([condition, clause]) => `FROM invoices i WHERE ${condition} ${clause}`),
    ...sample(periodCondition, 10).map((condition) => `SELECT id, paid_at FROM invoices WHERE ${condition}`),
    ...sample(keyCondition, 3).map((condition) => `FROM invoices i WHERE ${condition}`),
    ...sample(fc.oneof(where, keyCondition), 4).map((condition) => `${join} WHERE ${condition} ORDER BY ALL`),
  ];
  const results = [];
  // Every other query may use the tables of earlier ones.
  for (const [index, sql] of queries.entries()) results.push((await runSql(sql, { fresh: index % 2 === 0 })).data);

  // A table that is cached completely answers every query, and one this small is never cut to its first rows.
  await runSql("SELECT count(*) FROM invoices_notes", { fresh: true });
  for (const [index, sql] of queries.entries()) {
    const { columns, rows, sources } = (await runSql(sql)).data;
    expect(sources[0], sql).toMatchObject({ rows: INVOICE_COUNT, requests: 0 });
    expect(results[index], sql).toMatchObject({ columns, rows });
  }
  const reducedResults = results.filter(({ sources }) => sources[0].rows < INVOICE_COUNT);
  expect(reducedResults.length).toBeGreaterThan(queries.length / 2);
});

const getSentArguments = async ({ runSql }, sql, extraArgs) =>
  (await runSql(sql, { fresh: true, ...extraArgs })).data.sources[0].arguments;

test("pushes down only filters with known semantics, and never overrides the caller's arguments", async () => {
  const fields = { id: INTEGER_SCHEMA, day: DATE_SCHEMA, state: STRING_SCHEMA, kind: STRING_SCHEMA };
  const filters = [
    buildQueryParameter("day[after]"),
    buildQueryParameter("kind"),
    buildQueryParameter("state", "string", { description: "Void rows are left out unless asked for." }),
  ];
  const created = { type: "integer", format: "unix-time" };
  const rangeParameter = buildQueryParameter(
    "created",
    buildObjectSchema({ gte: INTEGER_SCHEMA, lte: INTEGER_SCHEMA }),
    {
      style: "deepObject",
    },
  );
  const vitrine = await startSqlProxy(
    {
      "/hydra": buildHydraListOperation(fields, filters),
      "/generic": buildHydraListOperation(
        { ...fields, created },
        [...filters, buildQueryParameter("since"), rangeParameter],
        {
          mediaType: "application/json",
        },
      ),
    },
    (request) => buildHydraPage([{ id: 1, day: "2026-01-01", state: "void", kind: "a" }], request),
    {
      namespaces: {
        generic: {
          columns: {
            day: { filters: { gte: "since" } },
            created: { filters: { gte: "created.gte", lte: "created.lte" } },
          },
        },
      },
    },
  );
  // `state` has a default that cannot be bypassed, so its value is sent for either list.
  const where = "WHERE day > '2026-02-01' AND kind = 'a' AND state = 'void'";
  expect(await getSentArguments(vitrine, `FROM hydra ${where}`)).toEqual({
    day_after: "2026-02-01",
    kind: "a",
    state: "void",
  });
  expect(await vitrine.queryRows(`FROM hydra ${where}`)).toEqual([]);
  expect(await getSentArguments(vitrine, `FROM hydra ${where}`, { arguments: { hydra: { kind: "b" } } })).toMatchObject(
    {
      kind: "b",
    },
  );
  expect(await getSentArguments(vitrine, `FROM generic ${where}`)).toEqual({ since: "2026-02-01", state: "void" });
  expect(
    await getSentArguments(
      vitrine,
      "FROM generic WHERE created BETWEEN '1970-01-04' AND '1970-01-08' AND state = 'void'",
    ),
  ).toEqual({
    state: "void",
    created: { gte: 86_400, lte: 9 * 86_400 },
  });
});

test("retries without a filter that the API rejects, or that hides an undeclared column", async () => {
  const { queryRows } = await startSqlProxy(
    { "/things": buildHydraListOperation({ id: INTEGER_SCHEMA, kind: STRING_SCHEMA }, [buildQueryParameter("kind")]) },
    (request, response) => {
      const kind = request.query.get("kind");
      if (kind === "invalid") return sendJson(response, {}, 400);
      return buildHydraPage(
        buildNumberedRows(2, () => ({ kind: "invalid", extra: 1 })).filter(() => !kind),
        request,
      );
    },
  );
  expect(await queryRows("SELECT count(extra) FROM things WHERE kind = 'absent'")).toEqual([[0]]);
  expect(await queryRows("SELECT count(*) FROM things WHERE kind = 'invalid'", { fresh: true })).toEqual([[2]]);
});

test.each([
  [2, "Total ge 12.5M and Day le datetime'2026-02-02T00:00:00' and (Name eq 'O''Brien' or Name eq 'B')"],
  [4, "Total ge 12.5 and Day le 2026-02-02T00:00:00Z and (Name eq 'O''Brien' or Name eq 'B')"],
])("sends $filter and $select to OData %i", async (version, expectedFilter) => {
  const orderSchema = buildObjectSchema({
    ID: INTEGER_SCHEMA,
    Name: STRING_SCHEMA,
    Notes: STRING_SCHEMA,
    Total: { type: "string", format: "decimal" },
    Day: { type: "string", format: "date-time" },
  });
  const parameters = [
    buildQueryParameter("$filter"),
    buildQueryParameter("$select"),
    buildQueryParameter("$top", "integer"),
    buildQueryParameter("$skip", "integer"),
    version === 2 ? buildQueryParameter("$inlinecount") : buildQueryParameter("$count", "boolean"),
  ];
  const rows = [
    { ID: 1, Name: "B", Total: "20.10", Day: version === 2 ? "/Date(1767225600000)/" : "2026-01-01T00:00:00Z" },
  ];
  const schema =
    version === 2
      ? buildObjectSchema({ d: buildObjectSchema({ results: buildArraySchema(orderSchema) }) })
      : buildObjectSchema({ value: buildArraySchema(orderSchema) });
  const { runSql, api } = addSqlMethods(
    await startProxy(
      buildSpec({
        "/Orders": { parameters, schema },
        "/Orders({ID})": {
          parameters: [{ name: "ID", in: "path", required: true, schema: INTEGER_SCHEMA }],
          schema: orderSchema,
        },
      }),
      () => (version === 2 ? { d: { results: rows, __count: "1" } } : { value: rows, "@odata.count": 1 }),
    ),
  );
  const sql = "SELECT sum(Total) FROM orders WHERE Total > 12.5 AND Day < '2026-01-31' AND Name IN ('O''Brien', 'B')";
  expect((await runSql(sql, { arguments: { orders: { filter: "ID eq 1 or ID eq 2" } } })).data.rows).toEqual([
    ["20.1000"],
  ]);
  const lastQuery = api.requests.at(-1).query;
  expect(lastQuery.get("$filter")).toBe(`(ID eq 1 or ID eq 2) and ${expectedFilter}`);
  expect(lastQuery.get("$select").split(",").sort()).toEqual(["Day", "ID", "Name", "Total"]);
  expect((await runSql("SELECT Name, count(*) FROM orders GROUP BY ALL ORDER BY ALL")).data.rows).toEqual([["B", 1]]);
  expect(api.requests.at(-1).query.get("$select")).toBe("ID,Name");
  await runSql("SELECT Notes FROM orders");
  expect(api.requests.at(-1).query.get("$select")).toContain("Notes");
});

test("sends $filter to OData 3, and selects only the key and the array for a child table", async () => {
  const documents = buildNumberedRows(3).map(({ id }) => ({
    DocEntry: id,
    DocTotal: id,
    DocumentLines: [{ LineTotal: 0.1 }],
  }));
  const { queryRows, getDataRequests } = addSqlMethods(
    await startODataProxy(V3_METADATA, "/b1s/v1", createServiceLayerHandler(documents)),
  );
  const getLastQueryOption = (option) => getDataRequests().at(-1).query.get(option);
  expect(await queryRows("SELECT sum(DocTotal) FROM orders WHERE DocTotal > 1.5 AND DocEntry IN (1, 3)")).toEqual([
    ["3.0000"],
  ]);
  expect(getLastQueryOption("$filter")).toBe("DocTotal ge 1.5 and (DocEntry eq 1 or DocEntry eq 3)");
  expect(await queryRows("SELECT sum(LineTotal) FROM orders_DocumentLines WHERE LineTotal > 0")).toEqual([["0.3000"]]);
  expect([getLastQueryOption("$filter"), getLastQueryOption("$select")]).toEqual([null, "DocEntry,DocumentLines"]);
});

test("omits OData options that an empty default disables", async () => {
  const namespaces = { orders: { defaults: { orderby: [], select: [] } } };
  const handleRequest = createServiceLayerHandler([{ DocEntry: 1, DocTotal: 2 }]);
  const { queryRows, getDataRequests } = addSqlMethods(
    await startODataProxy(V3_METADATA, "/b1s/v1", handleRequest, { namespaces }),
  );
  expect(await queryRows("SELECT sum(DocTotal) FROM orders")).toEqual([["2.0000"]]);
  expect(getDataRequests().filter(({ query }) => query.has("$orderby") || query.has("$select"))).toEqual([]);
});
