import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { SqlWorkerProcess } from "../../../src/sql/worker-process.ts";
import { joinCallerKeys } from "../../../src/sql/worker-protocol.ts";
import { buildQueryParameter, buildSpec, sendJson, startApi } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import {
  addSqlMethods,
  buildArraySchema,
  buildHydraListOperation,
  buildHydraPage,
  buildObjectSchema,
  expectOutcomes,
} from "../../support/sql.ts";
import { startVitrine } from "../../support/vitrine.ts";

const ROWS_BY_PROFILE = {
  north: {
    invoices: [
      {
        id: 1,
        clientId: 1,
        amount: 10.5,
        currency: "EUR",
        code: 9,
        fee: 1,
        feeCurrency: "PLN",
        paidAt: "2026-01-31T23:30:00Z",
      },
      { id: 2, clientId: 2, amount: 20, currency: "EUR", code: 10, paidAt: "2026-01-15T10:00:00Z" },
    ],
    clients: [
      { id: 1, name: "Acme", balance: 1.5, since: "2020-05-01", terms: { days: 7 } },
      { id: 2, name: "Bolt", balance: 2 },
    ],
  },
  south: {
    invoices: [
      {
        id: 1,
        clientId: 1,
        amount: 7.125,
        currency: "EUR",
        code: "A1",
        fee: 2,
        feeCurrency: "USD",
        paidAt: "2026-01-31T23:30:00Z",
      },
    ],
    clients: [{ id: 1, name: "Crux", balance: 100, region: "S", since: null, debt: 5, terms: { days: 14, fine: 3 } }],
  },
  "the bank": { transactions: [{ id: 70, invoiceId: 1, amount: 10.5 }] },
};
const VIEWS_SQL = `
  CREATE MACRO doubled(x) AS x * 2;
  CREATE VIEW sales AS SELECT currency, sum(doubled(amount) / 2) AS total FROM invoices GROUP BY ALL;
  CREATE MACRO large(minimum, step := 1) AS TABLE SELECT invoices.id * step AS id FROM invoices WHERE amount > minimum;`;

/** Starts one API, whose rows depend on the bearer token, and a server with a profile for each token. */
async function startProfiles({
  overridesByProfile = {},
  settings = {},
  intercept = () => undefined,
  rowsByProfile = ROWS_BY_PROFILE,
} = {}) {
  const api = await startApi(async (request, response) => {
    const token = request.headers.authorization.slice("Bearer ".length);
    if (request.path === "/me") return { id: token, roles: [token] };
    request.profile = decodeURIComponent(token.slice("key-".length));
    await intercept(request, response);
    const rows = rowsByProfile[request.profile][request.path.slice(1)];
    const isSelected = (row) =>
      ["id", "name"].every((key) => [null, String(row[key])].includes(request.query.get(key)));
    return buildHydraPage(rows.filter(isSelected), request);
  });
  const operation = buildHydraListOperation({ id: { type: "integer" }, name: { type: "string" } }, [
    buildQueryParameter("id", "integer"),
    buildQueryParameter("name"),
  ]);
  const directory = createTempDirectory({
    "ledger.json": buildSpec({ "/invoices": operation, "/clients": operation }),
    "bank.json": buildSpec({ "/transactions": operation }),
    "views.sql": VIEWS_SQL,
    "north.sql": "CREATE VIEW names AS SELECT name FROM clients;",
  });
  const buildProfile = (name, overrides) => [
    name,
    { upstream: { auth: { bearer: `key-${encodeURIComponent(name)}` } }, ...overrides, ...overridesByProfile[name] },
  ];
  const auditPath = join(directory, "audit.jsonl");
  const startServer = () =>
    startVitrine(
      {
        spec: join(directory, "ledger.json"),
        upstream: { url: api.url },
        views: [join(directory, "views.sql")],
        audit: { path: auditPath },
        profiles: Object.fromEntries([
          buildProfile("north", {
            timeZone: "Europe/Warsaw",
            roles: ["clerk"],
            views: ["views.sql", "north.sql"].map((name) => join(directory, name)),
          }),
          buildProfile("south", { timeZone: "America/New_York" }),
          buildProfile("the bank", { spec: join(directory, "bank.json"), roles: ["clerk"] }),
        ]),
        ...settings,
      },
      { trustLocal: true },
    );
  let vitrine = await startServer();
  async function restartServer() {
    await vitrine.close();
    vitrine = await startServer();
  }
  const call = (name, args, options) => vitrine.call(name, args, { token: null, ...options });
  const readLastAuditEntry = () => JSON.parse(readFileSync(auditPath, "utf8").trim().split("\n").at(-1));
  return { api, restartServer, readLastAuditEntry, ...addSqlMethods({ ...vitrine, call }) };
}

test("joins profiles, each with its own credential, and names them in the sources and the audit log", async () => {
  const { runSql, api, readLastAuditEntry, listTools } = await startProfiles();
  const { data } = await runSql(`SELECT invoices.amount, t.id FROM North.invoices
    JOIN "the bank".transactions t ON t.invoiceId = invoices.id WHERE invoices.id = 1`);
  expect(data).toMatchObject({
    rows: [["10.5", 70]].map(([amount, id]) => [expect.stringContaining(amount), id]),
    sources: [
      { profile: "north", table: "invoices" },
      { profile: "the bank", table: "transactions", arguments: {} },
    ],
  });
  expect(api.requests.filter(({ profile }) => profile === "the bank").map(({ query }) => query.get("id"))).toEqual([
    null,
  ]);
  const entry = readLastAuditEntry();
  expect(entry.profiles).toEqual(["north", "the bank"]);
  expect(new Set(entry.requests.map(({ profile }) => profile))).toEqual(new Set(entry.profiles));
  const tools = await listTools({ token: null });
  expect(tools.find(({ name }) => /^sql.query$/.test(name)).inputSchema.required).toEqual(["sql"]);
});

test("resolves qualified names, views and unions", async () => {
  const vitrine = await startProfiles();
  await expectOutcomes(vitrine, [
    [
      "SELECT _profile, paidAt::DATE FROM all_profiles.invoices WHERE id = 1 ORDER BY 1",
      [
        ["north", "2026-02-01"],
        ["south", "2026-01-31"],
      ],
    ],
    ["SELECT count(*) FROM north.invoices JOIN south.invoices ON north.invoices.paidAt = south.invoices.paidAt", [[1]]],
    ["SELECT round(sum(total), 3)::VARCHAR FROM all_profiles.sales", [["37.625"]]],
    ["SELECT list(id ORDER BY id)::VARCHAR FROM all_profiles.large(8, step := 10)", [["[10, 20]"]]],
    ["WITH invoices AS (FROM south.invoices) SELECT count(*) FROM invoices, north.invoices n", [[2]]],
    ["SELECT year(max(since)) FROM all_profiles.clients", [[2020]]],
    ["FROM all_profiles.names", "viewMissingInProfile", '"south"'],
    ["FROM invoices", "profileRequired", "north.invoices"],
    ["FROM nort.invoices", "unknownTable", "north"],
    ["FROM south.invoice", "unknownTable", 'Profile "south"', "invoices"],
    ["FROM internal.table_0", "unknownTable"],
    ["FROM main.read_text('x')", "unknownTable"],
    ["SELECT max(code) FROM all_profiles.invoices", "ambiguousNumericText", "north.invoices.code"],
  ]);
  const { data } = await vitrine.runSql("SELECT upper(region) FROM all_profiles.clients ORDER BY region");
  expect(data.omittedProfiles).toEqual({ "all_profiles.clients": ["the bank"] });
  expect(data.notes.join()).toContain("north.clients lacks these columns, which are NULL in its rows: region");
  expect(await vitrine.queryRows("SELECT count(*) FROM invoices, north.invoices n", { _profile: "south" })).toEqual([
    [2],
  ]);
});

test("rejects a computation on a column that one profile lacks, unless the query handles that profile", async () => {
  const from = "FROM all_profiles.clients";
  await expectOutcomes(await startProfiles(), [
    [`SELECT sum(coalesce(debt, 0)) ${from}`, "columnMissingInProfile", `'north' have no column "debt"`],
    [`WITH c AS (SELECT debt * 2 AS x ${from}) SELECT max(x) FROM c`, "columnMissingInProfile"],
    [`SELECT name ${from} WHERE region IS NULL AND _profile <> 'the bank'`, "columnMissingInProfile", "region"],
    [`SELECT name ${from} ORDER BY debt DESC LIMIT 1`, "columnMissingInProfile", "debt"],
    [
      `WITH c AS (${from}) SELECT (SELECT max(debt) FROM c WHERE _profile = 'south'), (SELECT min(debt) FROM c)`,
      "columnMissingInProfile",
    ],
    [`WITH c AS (${from} WHERE _profile = 'south') SELECT (FROM c SELECT max(debt)::INT), count(*) FROM c`, [[5, 1]]],
    [`SELECT max(terms.fine), max(terms.days) ${from}`, "columnMissingInProfile", "fine"],
    [`SELECT max(terms.days), max(coalesce(debt, balance))::INT ${from}`, [[14, 5]]],
    [`SELECT count(region) ${from} WHERE _profile <> 'north' AND debt > 1`, [[1]]],
    [
      `SELECT max(CASE WHEN _profile = 'north' THEN 0 ELSE debt END)::INT, count(debt) FILTER (_profile IN ('south')) ${from}`,
      [[5, 1]],
    ],
    [
      `SELECT region, count(*) ${from} GROUP BY ALL ORDER BY 1`,
      [
        ["S", 1],
        [null, 2],
      ],
    ],
  ]);
});

test("converts by profile only if each profile has one currency, and offers queries that work", async () => {
  const buildInvoice = (id, currency, amount) => ({ id, currency, amount, lines: [{ amount }] });
  const rowsByProfile = {
    north: { invoices: [buildInvoice(1, "EUR", 1), buildInvoice(2, "USD", 2), buildInvoice(3, "USD", 4)] },
    south: { invoices: [buildInvoice(1, "GBP", 8)] },
  };
  const vitrine = await startProfiles({ rowsByProfile });
  const buildRateSql = (name) => `SELECT sum(amount * ${name})::INT FROM all_profiles.invoices i
    JOIN (VALUES ('north', 2), ('south', 3)) r(company, ${name}) ON r.company = i._profile`;
  await expectOutcomes(vitrine, [
    [buildRateSql("rate"), "mixedCurrencies", "EUR", "USD"],
    [`${buildRateSql("rate")} WHERE id = 1`, [[26]]],
  ]);
  for (const [table, expected] of [
    ["all_profiles.invoices", { EUR: 1, USD: 6, GBP: 8 }],
    ["all_profiles.invoices_lines", { EUR: 1, USD: 6, GBP: 8 }],
    ["north.invoices_lines", { EUR: 1, USD: 6 }],
    ["invoices_lines", { EUR: 1, USD: 6 }],
  ]) {
    const { text } = await vitrine.runSql(`SELECT sum(amount) FROM ${table}`, { _profile: "north" });
    const sql = /(?:Corrected query|For example): (.*)/s.exec(text)[1];
    const rows = await vitrine.queryRows(sql, { _profile: "north" });
    const totals = rows.map((row) => row.toSorted()).map(([total, currency]) => [currency, Number(total)]);
    expect(Object.fromEntries(totals), sql).toEqual(expected);
  }
});

test("keeps the masks and the stored tables of each profile apart", async () => {
  const overridesByProfile = { south: { tools: { mask: ["name"] } } };
  const settings = { store: createTempDirectory() };
  const { queryRows, restartServer, api } = await startProfiles({ overridesByProfile, settings });
  const sql = "SELECT name FROM all_profiles.clients ORDER BY _profile, id";
  const expected = [["Acme"], ["Bolt"], ["[masked]"]];
  expect(await queryRows(sql)).toEqual(expected);
  await restartServer();
  const requestCount = api.requests.length;
  expect(await queryRows(sql)).toEqual(expected);
  expect(api.requests).toHaveLength(requestCount);
});

test("the exhausted quota of one profile stops a union, but not another profile", async () => {
  const overridesByProfile = { south: { upstream: { auth: { bearer: "key-south" }, requestsPerMinute: 1 } } };
  const { runSql, api } = await startProfiles({ overridesByProfile, settings: { sql: { waitSeconds: 0.1 } } });
  const getText = async (table) => (await runSql(`SELECT count(*) FROM ${table}`)).text;
  await expect.poll(() => getText("all_profiles.clients")).toContain('"rows":[[3]]');
  expect(await getText("all_profiles.invoices")).toMatch(/"status":"loading".*"profile":"south"/);
  await expect.poll(() => getText("north.invoices")).toContain('"rows":[[2]]');
  expect(api.requests.filter(({ profile }) => profile === "south")).toHaveLength(1);
});

test("guards ids that collide and local currencies that differ", async () => {
  const vitrine = await startProfiles();
  const clientsSql = "FROM all_profiles.clients c WHERE";
  const joinSql = "FROM all_profiles.invoices i JOIN all_profiles.clients c ON c.id = i.clientId";
  await expectOutcomes(vitrine, [
    [`SELECT count(*) ${joinSql} WHERE c.name = 'Acme'`, "fanOut", "_profile"],
    [`SELECT sum(i.amount)::DOUBLE ${joinSql} AND c._profile = i._profile`, [[37.625]]],
    [
      "SELECT sum(balance) FROM all_profiles.clients",
      "mixedCurrencies",
      "the local currency of south",
      "Corrected query",
    ],
    ["SELECT sum(fee) FROM all_profiles.invoices", "mixedCurrencies", "PLN, USD", "GROUP BY invoices.feeCurrency"],
    ["WITH i AS (FROM all_profiles.invoices) SELECT count(*) FROM i JOIN i other ON i.clientId = other.id", "fanOut"],
    [
      `SELECT count(*) ${joinSql} JOIN all_profiles.clients x ON x._profile = i._profile
        JOIN all_profiles.invoices y ON y._profile = c._profile`,
      "fanOut",
      "different profiles",
    ],
    [`SELECT count(*) FILTER (c._profile = i._profile), count(*) ${joinSql}`, "fanOut"],
    [`SELECT count(*) ${joinSql.replace("all_profiles.c", "north.c")}`, "fanOut", "different profiles"],
    [`SELECT count(*) ${joinSql.replace("all_profiles.c", "north.c")} WHERE i._profile = 'north'`, [[2]]],
    [`SELECT count(*) ${joinSql} AND c._profile <> i._profile`, [[2]]],
    [`SELECT count(*) ${clientsSql} NOT EXISTS (FROM all_profiles.invoices i WHERE i.clientId = c.id)`, "fanOut"],
    [
      `SELECT count(*) ${clientsSql} EXISTS (FROM all_profiles.invoices i WHERE i.clientId = c.id AND i.amount > c.balance)`,
      "fanOut",
    ],
    [
      `SELECT count(*) ${clientsSql} EXISTS (FROM all_profiles.invoices i
        WHERE i.clientId = c.id AND i._profile = c._profile AND i.amount > c.balance)`,
      [[2]],
    ],
    [
      `SELECT count(*) ${clientsSql} (SELECT max(amount) FROM all_profiles.invoices i
        WHERE i.clientId = c.id AND i._profile = c._profile) > 8`,
      [[2]],
    ],
    ["SELECT sum(balance)::DOUBLE FROM all_profiles.clients GROUP BY _profile ORDER BY 1", [[3.5], [100]]],
    ["SELECT sum(balance * if(_profile = 'south', 0.25, 1))::DOUBLE FROM all_profiles.clients", [[28.5]]],
  ]);
});

test("adds amounts without a currency column if the settings give both profiles one currency", async () => {
  const overrides = { namespaces: { clients: { columns: { balance: { currency: "EUR" } } } } };
  const { queryRows } = await startProfiles({ overridesByProfile: { north: overrides, south: overrides } });
  expect(await queryRows("SELECT sum(balance)::DOUBLE FROM all_profiles.clients")).toEqual([[103.5]]);
});

test("passes arguments to the profiles that their key names", async () => {
  const { runSql, queryRows } = await startProfiles();
  const sql = "SELECT list(name ORDER BY name)::VARCHAR FROM all_profiles.clients";
  expect(await queryRows(sql, { arguments: { "north.clients": { id: 2 } } })).toEqual([["[Bolt, Crux]"]]);
  expect(await queryRows(sql, { arguments: { "all_profiles.clients": { id: 2 } } })).toEqual([["[Bolt]"]]);
  const ambiguousResult = await runSql(sql, { _profile: "north", arguments: { clients: { id: 2 } } });
  expect(ambiguousResult.errorCode).toBe("conflictingArguments");
  expect((await runSql(sql, { arguments: { "south.invoices": { id: 2 } } })).errorCode).toBe("unusedTableArguments");
});

test("fails a union, and names the profile, if one fails or cannot be opened", async () => {
  const intercept = ({ profile }, response) => profile === "south" && sendJson(response, {}, 403);
  const failing = await startProfiles({ intercept });
  expect(await failing.runSql("FROM all_profiles.invoices")).toMatchObject({
    failed: true,
    text: expect.stringMatching(/^Profile "south": .*403/),
  });
  const unopened = await startProfiles({ overridesByProfile: { south: { spec: "missing.json" } } });
  await expectOutcomes(unopened, [
    ["FROM all_profiles.invoices", "profileUnavailable", '"south"'],
    ["SELECT count(*) FROM north.invoices", [[2]]],
  ]);
});

test("treats a profile that the caller may not use like one that does not exist", async () => {
  const settings = { identity: { path: "/me" }, roles: { clerk: ["invoices.*"] } };
  const { call, runSql, api } = await startProfiles({ settings });
  const options = { token: "clerk" };
  const getTexts = async (name) => [
    (await runSql(`FROM ${name}.invoices`, {}, options)).text,
    (await runSql("FROM north.invoices", { arguments: { [`${name}.invoices`]: { id: 1 } } }, options)).text,
    (await call("sql.schema", { table: `${name}.invoices` }, options)).text,
  ];
  expect((await getTexts("south")).map((text) => text.replace("south", "sooth"))).toEqual(await getTexts("sooth"));
  const union = await runSql("SELECT count(*) FROM all_profiles.invoices", {}, options);
  const overview = await call("sql.schema", {}, options);
  const detail = await call("sql.schema", { table: "all_profiles.invoices" }, options);
  expect(union.data.rows).toEqual([[2]]);
  expect(overview.data.profiles[0]).toMatchObject({ name: "north", tables: ["invoices"] });
  expect(detail.data.notes.join()).toContain("all_profiles.<table or view>");
  expect(union.text + overview.text + detail.text).not.toContain("south");
  expect((await runSql("FROM north.clients", {}, options)).errorCode).toBe("toolNotAllowed");
  expect(api.requests.filter(({ profile }) => profile === "south")).toEqual([]);
});

test("loads profiles concurrently, and reports all of them while they load", async () => {
  let releaseResponses;
  const release = new Promise((resolve) => {
    releaseResponses = resolve;
  });
  const { runSql, api } = await startProfiles({ settings: { sql: { waitSeconds: 0.1 } }, intercept: () => release });
  const runCount = () => runSql("SELECT count(*) FROM all_profiles.invoices", { fresh: true });
  await expect
    .poll(async () =>
      JSON.parse((await runCount()).text)
        .tables.map(({ profile }) => profile)
        .sort(),
    )
    .toEqual(["north", "south"]);
  releaseResponses();
  await expect.poll(async () => JSON.parse((await runCount()).text).rows).toEqual([[3]]);
  expect(api.requests).toHaveLength(2);
});

test("evicting the caller of one profile kills the worker that holds the tables of several", async () => {
  const { queryRows, service } = await startProfiles();
  const { workerPool } = await service.sqlResources.load();
  const caller = await service.access.getLocalCaller();
  const identityKeys = service.profiles.all.slice(0, 2).map((profile) => profile.scopeCaller(caller).identityKey);
  const runJob = vi.spyOn(SqlWorkerProcess.prototype, "run");
  onTestFinished(() => runJob.mockRestore());
  await queryRows("SELECT count(*) FROM all_profiles.invoices");
  const worker = runJob.mock.contexts.at(-1);
  expect([worker.callerKey, worker.isAlive]).toEqual([joinCallerKeys(identityKeys), true]);
  workerPool.killCallerWorkers(identityKeys[1]);
  expect(worker.isAlive).toBe(false);
});

test("rejects the current date and time where the profiles' time zones would change the result", async () => {
  const overridesByProfile = { north: { timeZone: "Pacific/Kiritimati" }, south: { timeZone: "Etc/GMT+12" } };
  await expectOutcomes(await startProfiles({ overridesByProfile }), [
    ["SELECT count(*) FROM all_profiles.invoices WHERE paidAt::DATE < current_date", "mixedOffsets", '"south"'],
    ["SELECT max(now() - paidAt) FROM all_profiles.invoices", "mixedOffsets", "paidAt_utc"],
  ]);
});

test("does not restrict the sub-collections of one profile by parents that a union can take from another", async () => {
  const api = await startApi(({ path, headers }) =>
    path === "/orders" ? [{ id: 1, name: headers.authorization.includes("north") ? "first" : "second" }] : [{ id: 7 }],
  );
  const buildList = (properties) => buildArraySchema(buildObjectSchema({ id: { type: "integer" }, ...properties }));
  const spec = buildSpec({
    "/orders": { schema: buildList({ name: { type: "string" } }) },
    "/orders/{id}/notes": {
      schema: buildList(),
      parameters: [{ name: "id", in: "path", required: true, schema: { type: "integer" } }],
    },
  });
  const profiles = Object.fromEntries(
    ["north", "south"].map((name) => [name, { upstream: { auth: { bearer: `${name}-key` } } }]),
  );
  const { call } = await startVitrine({ spec, upstream: { url: api.url }, profiles }, { trustLocal: true });
  const sql = `SELECT count(*) FROM all_profiles.orders o JOIN all_profiles.orders_notes n ON n._parent = o.id
    WHERE o.name = 'first'`;
  expect((await call("sql.query", { sql, allow: ["fanOut"] }, { token: null })).data.rows).toEqual([[2]]);
});
