import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { checkSchemaAgainstEngine } from "../support/schema-agreement.ts";
import { startVitrine } from "../support/vitrine.ts";
import { hasPythonModules, normalizeDecimals, PYTHON_PATH, startServerProcess } from "./server-process.ts";

const TOKEN = "9944b09199c62bcf9418ad846dd0e4bbdfc6ee4b";
/** The generator of Django REST framework declares no security scheme. Its documentation gives this one. */
const TOKEN_SCHEME = { type: "apiKey", in: "header", name: "Authorization" };

describe.runIf(hasPythonModules("rest_framework", "django_filters", "uritemplate"))("Django REST framework", () => {
  let server;
  let generatedSpec;
  let expectedMetrics;

  beforeAll(async () => {
    server = await startServerProcess(({ port, directory }) => ({
      program: PYTHON_PATH,
      args: [join(import.meta.dirname, "django/serve.py"), port, TOKEN, "metrics.json"],
      env: { DATABASE_PATH: join(directory, "billing.sqlite") },
    }));
    generatedSpec = await (await fetch(`${server.url}/openapi.json`)).json();
    expectedMetrics = JSON.parse(readFileSync(join(server.directory, "metrics.json"), "utf8"));
  });
  afterAll(() => server?.stop());

  function addSecurityScheme(scheme) {
    const components = { ...generatedSpec.components, securitySchemes: { tokenAuth: scheme } };
    return { ...generatedSpec, components, security: [{ tokenAuth: [] }] };
  }

  /** Returns a function that calls a tool with the `authorization` header. */
  async function startDjangoProxy(spec, authorization) {
    const { call } = await startVitrine({ spec, upstream: { url: server.url }, timeZone: "Europe/Berlin" });
    return (name, args) => call(name, args, { headers: { authorization } });
  }

  test("a list of twice the throttle's quota gives the right total, and only verification reads a page twice", async () => {
    const spec = await (await fetch(`${server.url}/throttled.json`)).json();
    const upstream = { url: server.url, tokenPrefix: "Token" };
    const { call, close, settings } = await startVitrine({ spec, upstream, sql: { waitSeconds: 0.5 } });
    const args = { sql: "SELECT count(*), sum(id) FROM accounts" };
    let result = await call("sql.query", args, { token: TOKEN });
    expect(result.errorCode, result.text).toBe("tablesLoading");
    while (result.errorCode === "tablesLoading") result = await call("sql.query", args, { token: TOKEN });
    expect(result.data.rows[0].map(Number)).toEqual([120, 7260]);
    await close();

    const entries = readFileSync(settings.audit.path, "utf8").trim().split("\n");
    const requests = entries.flatMap((line) => JSON.parse(line).requests);
    const readTargets = requests.filter(({ status }) => status === 200).map(({ target }) => target);
    expect(new Set(readTargets).size).toBe(20);
    // The last page is read early, and the first and the last again at the end.
    expect(readTargets.length).toBeLessThanOrEqual(23);
  });

  test("month-end totals over the three paginators equal the ORM's", async () => {
    const call = await startDjangoProxy(generatedSpec, `Token ${TOKEN}`);
    const queriesByMetric = {
      revenueByMonth: `SELECT strftime(issue_date, '%Y-%m'), currency, sum(total), count(*)
        FROM invoices WHERE status = 'issued' GROUP BY ALL ORDER BY ALL`,
      receiptsByMonth: `SELECT strftime(received_at, '%Y-%m'), currency, sum(amount), count(*)
        FROM payments GROUP BY ALL ORDER BY ALL`,
      marchRevenueByCustomer: `SELECT c.name, i.currency, sum(i.total) FROM invoices i JOIN customers c ON i.customer = c.id
        WHERE i.status = 'issued' AND i.issue_date BETWEEN '2026-03-01' AND '2026-03-31' GROUP BY ALL ORDER BY ALL`,
      revenueByProduct: `SELECT l.product, i.currency, sum(l.amount) FROM invoices i JOIN invoices_lines l ON l._parent = i.id
        WHERE i.status = 'issued' GROUP BY ALL ORDER BY ALL`,
      receiptsByCustomer: `SELECT c.name, p.currency, sum(p.amount) FROM payments p
        JOIN invoices i ON i.id = p.invoice JOIN customers c ON c.url = i.customer GROUP BY ALL ORDER BY ALL`,
    };
    for (const [metric, sql] of Object.entries(queriesByMetric)) {
      const { rows } = (await call("sql.query", { sql })).data;
      expect(normalizeDecimals(rows), metric).toEqual(normalizeDecimals(expectedMetrics[metric]));
    }
    const counts = ["customers", "invoices", "invoices_lines", "payments"].map(
      (table) => `(SELECT count(*) FROM ${table})`,
    );
    expect((await call("sql.query", { sql: `SELECT ${counts}` })).data.rows).toEqual([expectedMetrics.rowCounts]);

    const filteredResult = await call("sql.query", {
      sql: queriesByMetric.revenueByMonth,
      arguments: { invoices: { status: "issued", issue_date__gte: "2026-03-01", issue_date__lte: "2026-03-31" } },
    });
    const marchRevenue = expectedMetrics.revenueByMonth.filter(([month]) => month === "2026-03");
    expect(normalizeDecimals(filteredResult.data.rows)).toEqual(normalizeDecimals(marchRevenue));
    expect(filteredResult.data.sources[0].rows).toBe(marchRevenue.reduce((sum, row) => sum + row[3], 0));
  });

  test("LIMIT, key lookups and django-filter's parameters give the rows of a full read", async () => {
    const call = await startDjangoProxy(generatedSpec, `Token ${TOKEN}`);
    const runSql = async (sql, fresh) => (await call("sql.query", { sql, fresh })).data;
    const cases = [
      ["FROM invoices LIMIT 5 OFFSET 10", { requests: 1, partial: true }],
      ["FROM invoices WHERE id IN (7, 300, 999)", { requests: 4, partial: true }],
      [
        "SELECT id FROM invoices WHERE date_trunc('month', issue_date) = '2026-02-01' AND status IN ('draft', 'void')",
        { arguments: { issue_date__gte: "2026-02-01", issue_date__lte: "2026-03-01", status__in: "draft,void" } },
      ],
      [
        "SELECT id, received_at FROM payments WHERE received_at::DATE = '2026-03-01' ORDER BY id",
        { arguments: { received_at__gte: "2026-02-27T00:00:00Z", received_at__lte: "2026-03-04T00:00:00Z" } },
      ],
    ];
    const results = [];
    for (const [sql] of cases) results.push(await runSql(sql, true));
    const fullResult = await runSql("SELECT count(*), (SELECT count(*) FROM invoices) FROM payments", true);
    const paymentSource = fullResult.sources.find(({ table }) => table === "payments");
    // Three pages of 100 rows, the page that reveals max_page_size, two pages of 250, and the check for shifted rows.
    expect(paymentSource).toMatchObject({ rows: expectedMetrics.rowCounts[3], requests: 7 });
    for (const [index, [sql, expectedSource]] of cases.entries()) {
      const { columns, rows, sources } = await runSql(sql);
      expect([rows.length > 0, sources[0].arguments, sources[0].partial], sql).toEqual([true, {}, undefined]);
      expect(results[index], sql).toMatchObject({ columns, rows, sources: [expectedSource] });
    }
  });

  test("rejects sums that repeat invoices, mix currencies or cut off a day", async () => {
    const call = await startDjangoProxy(generatedSpec, `Token ${TOKEN}`);
    for (const [sql, expectedName] of [
      ["SELECT i.currency, sum(i.total) FROM invoices i JOIN payments p ON p.invoice = i.id GROUP BY ALL", "fanOut"],
      ["SELECT sum(amount) FROM invoices_lines", "mixedCurrencies"],
      ["SELECT count(*) FROM payments WHERE received_at BETWEEN '2026-01-01' AND '2026-01-31'", "received_at"],
      ["SELECT count(*) FROM invoices WHERE status = 'paid'", "issued"],
    ])
      expect(await call("sql.query", { sql }), sql).toMatchObject({
        failed: true,
        text: expect.stringContaining(expectedName),
      });
  });

  test.each([
    ["Token", TOKEN_SCHEME],
    ["Bearer Token", TOKEN_SCHEME],
    ["Bearer", { ...TOKEN_SCHEME, description: 'Token-based authentication with required prefix "Token"' }],
  ])("a caller who sends `%s KEY` gets the authenticated view of a public list", async (prefix, scheme) => {
    const call = await startDjangoProxy(addSecurityScheme(scheme), `${prefix} ${TOKEN}`);
    const [, invoiceCount] = expectedMetrics.rowCounts;
    expect(expectedMetrics.publicInvoiceCount).toBeLessThan(invoiceCount);
    expect((await call("invoices.list")).data.total).toBe(invoiceCount);
  });

  test("an invalid token gets 401, and not the anonymous view", async () => {
    const call = await startDjangoProxy(addSecurityScheme(TOKEN_SCHEME), "Token invalid");
    expect((await call("sql.query", { sql: "SELECT count(*) FROM invoices" })).status).toBe(401);
  });

  test("sql.schema agrees with the engine", async () => {
    const call = await startDjangoProxy(addSecurityScheme(TOKEN_SCHEME), `Bearer Token ${TOKEN}`);
    const { disagreements, tableNames, joins, overview } = await checkSchemaAgainstEngine(call);
    expect(disagreements).toEqual([]);
    expect(tableNames).toEqual(["customers", "invoices", "invoices_lines", "payments"]);
    expect(joins).toEqual(
      expect.arrayContaining(["invoices.customer = customers.url", "payments.invoice = invoices.id"]),
    );
    const { rows } = (await call("sql.query", { sql: overview.examples[0] })).data;
    expect(normalizeDecimals(rows)).toEqual(normalizeDecimals(expectedMetrics.revenueByMonth));
  });
});
