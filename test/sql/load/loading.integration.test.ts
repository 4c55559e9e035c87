import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { buildQueryParameter, sendJson } from "../../support/api.ts";
import { useDedicatedSqlWorkers } from "../../support/shared-sql-workers.ts";
import {
  buildArraySchema,
  buildHydraListOperation,
  buildHydraPage,
  buildNumberedRows,
  buildObjectSchema,
  DATE_SCHEMA,
  INTEGER_SCHEMA,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxy,
} from "../../support/sql.ts";

useDedicatedSqlWorkers();

const invoicesOperation = buildHydraListOperation(
  { id: INTEGER_SCHEMA, amount: NUMBER_SCHEMA, currency: STRING_SCHEMA, day: DATE_SCHEMA },
  [buildQueryParameter("day[after]", DATE_SCHEMA)],
);
const invoiceRows = buildNumberedRows(250, (id) => ({
  amount: 1,
  currency: id % 2 ? "PLN" : "EUR",
  day: "2026-01-01",
}));
const COUNT_QUERY = "SELECT count(*) FROM invoices";

test("reads all pages of a list, reports them in sources, and rejects invalid arguments", async () => {
  const { runSql, api } = await startSqlProxy(
    { "/invoices": invoicesOperation },
    (request) => buildHydraPage(invoiceRows, request),
    {
      namespaces: { invoices: { defaults: { page: 2, itemsPerPage: 5 } } },
    },
  );
  const { data: result } = await runSql(COUNT_QUERY, { arguments: { invoices: { "day[after]": "2026-01-01" } } });
  expect(result).toMatchObject({
    rows: [[250]],
    sources: [
      { table: "invoices", rows: 250, requests: 5, arguments: { day_after: "2026-01-01" }, currencies: ["EUR", "PLN"] },
    ],
  });
  expect(api.requests.map(({ query }) => query.get("day[after]"))).toEqual(Array(5).fill("2026-01-01"));

  const expectArgumentError = async (args, errorCode, expectedText) =>
    expect(await runSql(COUNT_QUERY, { arguments: args })).toMatchObject({
      errorCode,
      text: expect.stringContaining(expectedText),
    });
  for (const name of ["page", "itemsPerPage", "_rows", "_cursor"])
    await expectArgumentError({ invoices: { [name]: 2 } }, "paginationArgumentInQuery", `"${name}"`);
  await expectArgumentError({ invoices: { day_afterr: "x" } }, "unknownArgument", '"day_after"');
  await expectArgumentError({ invoices: { day_after: "soon" } }, "invalidArgument", "arguments.invoices");
  await expectArgumentError({ invoice: {} }, "unknownArgument", '"invoices"');
  expect(api.requests).toHaveLength(5);
});

test("rejects a query, and suggests filters, if a list cannot be read completely", async () => {
  const casesByTable = {
    failing: {
      handleRequest: (request, response) =>
        request.query.get("page") === "2" ? sendJson(response, {}, 403) : buildHydraPage(invoiceRows, request),
      errorCode: "tableFetchFailed",
      messagePattern: /403/,
    },
    miscounted: {
      handleRequest: (request) => buildHydraPage(invoiceRows, request, 260),
      errorCode: "incompleteTable",
      messagePattern: /250.*260|260.*250/,
    },
    repeating: {
      handleRequest: () => ({ "hydra:member": invoiceRows.slice(0, 100) }),
      errorCode: "incompleteTable",
      messagePattern: /same rows|duplicate|repeat(?!ing)/,
    },
    // This list reports no total, so the limit can be detected only while it is read.
    oversized: {
      handleRequest: (request) => buildHydraPage(buildNumberedRows(450), request, null),
      errorCode: "incompleteTable",
      messagePattern: /limits\.sqlRows/,
    },
  };
  const { runSql } = await startSqlProxy(
    Object.fromEntries(Object.keys(casesByTable).map((table) => [`/${table}`, invoicesOperation])),
    (request, response) => casesByTable[request.path.slice(1)].handleRequest(request, response),
    { limits: { sqlRows: 350 } },
  );
  for (const [table, { errorCode, messagePattern }] of Object.entries(casesByTable)) {
    const response = await runSql(`SELECT count(*) FROM ${table}`);
    expect
      .soft(response, table)
      .toMatchObject({ failed: true, errorCode, text: expect.stringMatching(messagePattern) });
    expect.soft(response.text, table).toContain("day_after");
  }
});

test.each([{ sqlRows: 249 }, { requestsPerCall: 2 }])(
  "rejects a list after its first page if its total exceeds %o",
  async (limits) => {
    const { runSql, api } = await startSqlProxy(
      { "/invoices": invoicesOperation },
      (request) => buildHydraPage(invoiceRows, request),
      {
        limits,
      },
    );
    const { result, errorCode, text } = await runSql(COUNT_QUERY);
    expect([result.isError, errorCode, api.requests.length]).toEqual([true, "incompleteTable", 1]);
    expect(text).toContain(`limits.${Object.keys(limits)[0]}`);
  },
);

const contractOperations = {
  "/contracts": buildHydraListOperation({ id: INTEGER_SCHEMA }, [buildQueryParameter("status")]),
  "/contracts/{id}/lines": buildHydraListOperation({ amount: NUMBER_SCHEMA }, [
    { name: "id", in: "path", required: true, schema: INTEGER_SCHEMA },
  ]),
};
const handleContractRequest = (request) => {
  const id = Number(/\d+/.exec(request.path)?.[0]);
  return buildHydraPage(
    id ? buildNumberedRows(id, () => ({ amount: id })) : buildNumberedRows(request.query.has("status") ? 2 : 20),
    request,
  );
};

test("fetches a sub-collection with one request per parent row, within limits.requestsPerCall", async () => {
  const { runSql, queryRows } = await startSqlProxy(contractOperations, handleContractRequest, {
    limits: { requestsPerCall: 10 },
  });
  const sql = "SELECT _parent, sum(amount)::INT FROM contracts_lines GROUP BY ALL ORDER BY ALL";
  expect(await runSql(sql)).toMatchObject({
    errorCode: "incompleteTable",
    text: expect.stringMatching(/20 rows of contracts.*"contracts".*status/),
  });
  expect((await runSql(sql, { arguments: { contracts: { status: "active" } } })).data).toMatchObject({
    rows: [
      [1, 1],
      [2, 4],
    ],
    sources: [
      { table: "contracts", requests: 1 },
      { table: "contracts_lines", rows: 3, requests: 2 },
    ],
  });
  expect(await queryRows(sql, { arguments: { contracts_lines: { id: 7 } } })).toEqual([[7, 49]]);
});

test("fetches the rest of a nested list with has_more, and rejects its table if no tool matches the URL", async () => {
  const buildListSchema = (items) =>
    buildObjectSchema({ data: buildArraySchema(items), has_more: { type: "boolean" }, url: STRING_SCHEMA });
  const lineSchema = buildObjectSchema({ id: STRING_SCHEMA, amount: INTEGER_SCHEMA });
  const paginationParameters = [buildQueryParameter("limit", "integer"), buildQueryParameter("starting_after")];
  const operations = {
    "/v1/invoices": {
      parameters: paginationParameters,
      schema: buildListSchema(
        buildObjectSchema({
          id: STRING_SCHEMA,
          lines: buildListSchema(lineSchema),
          notes: buildListSchema(lineSchema),
        }),
      ),
    },
    "/v1/invoices/{invoice}/lines": {
      parameters: [...paginationParameters, { name: "invoice", in: "path", required: true, schema: STRING_SCHEMA }],
      schema: buildListSchema(lineSchema),
    },
  };
  const lines = buildNumberedRows(130, (id) => ({ id: `il_${id}`, amount: 100 }));
  const buildNestedList = (url, count, hasMore) => ({ data: lines.slice(0, count), has_more: hasMore, url });
  const { runSql, api } = await startSqlProxy(operations, ({ path, query }) => {
    const startIndex = lines.findIndex(({ id }) => id === query.get("starting_after")) + 1;
    if (path.endsWith("/lines"))
      return { data: lines.slice(startIndex, startIndex + 100), has_more: startIndex + 100 < lines.length };
    const partialInvoice = {
      id: "in_1",
      lines: buildNestedList("/v1/invoices/in_1/lines", 10, true),
      notes: buildNestedList("/v1/notes", 1, true),
    };
    return {
      data: [partialInvoice, { id: "in_2", lines: buildNestedList("/v1/invoices/in_2/lines", 2, false) }],
      has_more: false,
    };
  });
  expect((await runSql("SELECT count(*) FROM invoices")).data.rows).toEqual([[2]]);
  const { data: result } = await runSql("SELECT _parent, sum(amount) FROM invoices_lines GROUP BY ALL ORDER BY ALL");
  expect(result.rows).toEqual([
    ["in_1", "13000"],
    ["in_2", "200"],
  ]);
  expect(await runSql("FROM invoices_notes")).toMatchObject({
    errorCode: "incompleteTable",
    text: expect.stringMatching(/has_more.*\/v1\/notes/),
  });
  expect(api.requests.map(({ path }) => path)).toEqual(["/v1/invoices", ...Array(2).fill("/v1/invoices/in_1/lines")]);
});

test("caches tables for one minute, and evicts them on fresh and on a 401", async () => {
  let isRevoked = false;
  const { runSql, call, api } = await startSqlProxy(
    { "/a": buildHydraListOperation(), "/b": buildHydraListOperation() },
    (request, response) => (isRevoked ? sendJson(response, {}, 401) : buildHydraPage(buildNumberedRows(3), request)),
  );
  const getRequestedPaths = async (sql, extraArgs) => {
    const previousRequestCount = api.requests.length;
    expect((await runSql(sql, extraArgs)).failed).toBe(false);
    return api.requests.slice(previousRequestCount).map(({ path }) => path);
  };
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  expect(await getRequestedPaths("FROM a")).toEqual(["/a"]);
  vi.advanceTimersByTime(40_000);
  expect(await getRequestedPaths("FROM a, b")).toEqual(["/b"]);
  vi.advanceTimersByTime(30_000);
  expect(await getRequestedPaths("FROM b")).toEqual([]);
  expect(await getRequestedPaths("FROM a, b")).toEqual(["/a", "/b"]);
  expect(await getRequestedPaths("FROM a", { fresh: true })).toEqual(["/a"]);

  isRevoked = true;
  expect((await call("b.list")).status).toBe(401);
  expect((await runSql("FROM a")).status).toBe(401);
  isRevoked = false;
  expect(await getRequestedPaths("FROM a")).toEqual(["/a"]);
});

test("applies the caller's permissions, masking and the audit log to SQL", async () => {
  const { runSql, call, listTools, settings } = await startSqlProxy(
    {
      "/invoices": invoicesOperation,
      "/salaries": buildHydraListOperation({ id: INTEGER_SCHEMA }),
      "/me": { schema: buildObjectSchema({ id: STRING_SCHEMA }) },
    },
    (request) => {
      const role = request.headers.authorization.slice("Bearer ".length);
      return request.path === "/me"
        ? { id: role, roles: [role] }
        : buildHydraPage([{ id: 1, iban: "PL61", amount: 1 }], request);
    },
    {
      identity: { path: "/me", subject: "id", roles: "roles" },
      roles: { controller: ["*"], clerk: ["invoices.*"], guest: ["me.*"] },
      agents: { bot: { tools: ["invoices.*"] } },
      tools: { mask: ["iban"] },
    },
  );
  const [controller, clerk, guest] = ["controller", "clerk", "guest"].map((token) => ({ token }));
  const bot = { ...controller, headers: { "x-agent-id": "bot" } };
  expect((await runSql("SELECT iban FROM salaries", {}, controller)).data.rows).toEqual([["[masked]"]]);
  for (const caller of [clerk, bot]) {
    expect((await runSql("FROM invoices, (FROM salaries)", {}, caller)).error.code).toBe(-32003);
    expect((await call("sql.schema", { table: "salaries" }, caller)).error.code).toBe(-32003);
    expect((await call("sql.schema", {}, caller)).text).not.toContain("salaries");
    expect((await runSql("FROM salarie", {}, caller)).text).not.toContain("salaries");
    expect((await runSql(COUNT_QUERY, {}, caller)).data.rows).toEqual([[1]]);
  }
  expect((await listTools(guest)).map(({ name }) => name).join()).not.toContain("sql");
  expect((await runSql("SELECT 1", {}, guest)).error.code).toBe(-32003);
  expect(readFileSync(settings.audit.path, "utf8")).toMatch(/sql\.query.*\/salaries\?itemsPerPage=100/);
});

test("counts the pages of a table against limits.requestsPerDay", async () => {
  const { runSql } = await startSqlProxy(
    { "/invoices": invoicesOperation },
    (request) => buildHydraPage(invoiceRows, request),
    {
      limits: { requestsPerDay: 2 },
    },
  );
  expect((await runSql(COUNT_QUERY)).error).toMatchObject({ code: -32000, data: { status: 429 } });
});

test("loads a list that exceeds limits.inFlightMb by compressing it", async () => {
  const wideRows = buildNumberedRows(3000, () => ({ amount: 0.01, note: "words ".repeat(500) }));
  const { queryRows } = await startSqlProxy(
    { "/invoices": invoicesOperation },
    (request) => buildHydraPage(wideRows, request),
    {
      limits: { inFlightMb: 6 },
    },
  );
  expect(await queryRows("SELECT sum(amount), sum(length(note)) FROM invoices")).toEqual([["30.0000", 9_000_000]]);
});
