import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { runGrantsRevokeCommand } from "../../../src/cli/commands/grants.ts";
import { runTablesClearCommand, runTablesListCommand, runTablesSyncCommand } from "../../../src/cli/commands/tables.ts";
import { buildQueryParameter, sendJson } from "../../support/api.ts";
import { buildInvoiceSpec, startChangingApi } from "../../support/changing-api.ts";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { registerOAuthClient, startOAuthProxy } from "../../support/oauth-flow.ts";
import { REDIS_PATH, startRedis } from "../../support/redis.ts";
import { addSqlMethods, DATE_TIME_SCHEMA, STRING_SCHEMA } from "../../support/sql.ts";
import { startVitrine } from "../../support/vitrine.ts";

const SPEC = buildInvoiceSpec(
  [buildQueryParameter("updated_since", DATE_TIME_SCHEMA), buildQueryParameter("status")],
  { updated_at: DATE_TIME_SCHEMA, owner: STRING_SCHEMA },
  { "/salaries": { schema: { type: "array", items: { type: "object" } } } },
);
const OWNER_SQL = "SELECT min(owner), max(owner), count(*), sum(cents) FROM invoices";

/** Starts an API whose rows name the token and the tenant that read them, and returns a way to start servers on `store`. */
async function startApiWithStore(store = createTempDirectory()) {
  const deniedTokens = new Set();
  const getToken = ({ headers }) => headers.authorization.slice("Bearer ".length);
  const api = await startChangingApi(60, {
    formatRow: ({ changedAt, ...row }, request) => ({
      ...row,
      updated_at: new Date(changedAt).toISOString(),
      owner: `${getToken(request).toUpperCase()}/${request.headers.instance ?? ""}`,
    }),
    intercept(request, response) {
      if (request.path === "/me") return { id: getToken(request), roles: ["clerk"] };
      if (request.path === "/salaries") return [{ id: 1 }];
      return void (deniedTokens.has(getToken(request)) && sendJson(response, {}, 403));
    },
  });
  const startServer = async (settings) =>
    addSqlMethods(await startVitrine({ spec: SPEC, upstream: { url: api.url }, store, ...settings }));
  return { api, store, deniedTokens, startServer };
}

function writeConfig(settings) {
  return join(createTempDirectory({ "openapi.json": SPEC, "vitrine.json": settings }), "vitrine.json");
}

function captureConsoleLog() {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  return log;
}

function readStoreFiles(store) {
  return readdirSync(join(store, "tables")).map((name) => [name, readFileSync(join(store, "tables", name))]);
}

/** Expects that no name or content of `blobs` reveals a token, a row or a table name, even after decompression. */
function expectUnreadable(blobs) {
  expect(blobs.length).toBeGreaterThan(1);
  for (const [name, bytes] of blobs) {
    expect(name + bytes.toString("latin1")).not.toMatch(/-token|invoices|updated_at/i);
    for (const offset of [0, 1, 13])
      expect(() => JSON.parse(String(brotliDecompressSync(bytes.subarray(offset))))).toThrow();
  }
}

test("callers and tenants get only their own stored rows, and only while the API and their role allow", async () => {
  const { api, store, deniedTokens, startServer } = await startApiWithStore();
  const access = { identity: { path: "/me" }, roles: { clerk: ["*"] } };
  const callers = [
    [{ token: "ann-token" }, "ANN-TOKEN/"],
    [{ token: "ann-token", headers: { instance: "north" } }, "ANN-TOKEN/north"],
    [{ token: "bob-token" }, "BOB-TOKEN/"],
  ];
  for (const expectedRequestCount of [6, 0]) {
    const server = await startServer(access);
    for (const [options, owner] of callers) {
      const { rows, sources } = (await server.runSql(OWNER_SQL, {}, options)).data;
      expect([rows[0].slice(0, 3), sources[0].requests > 0]).toEqual([[owner, owner, 60], expectedRequestCount > 0]);
    }
    await server.close();
  }
  expectUnreadable(readStoreFiles(store));

  const narrowed = await startServer({ ...access, roles: { clerk: ["salaries.*"] } });
  expect((await narrowed.runSql(OWNER_SQL, {}, { token: "ann-token" })).errorCode).toBe("toolNotAllowed");
  const masked = await startServer({ ...access, tools: { mask: ["owner"] } });
  expect((await masked.runSql("FROM invoices", {}, { token: "ann-token" })).text).not.toContain("ANN-TOKEN");

  deniedTokens.add("bob-token");
  api.requests.length = 0;
  const expired = await startServer({ ...access, sql: { maxAgeSeconds: 0 } });
  expect((await expired.runSql(OWNER_SQL, {}, { token: "bob-token" })).errorCode).toBe("tableFetchFailed");
  expect(api.requests.map(({ path }) => path)).toEqual(["/me", "/invoices"]);
});

test.skipIf(!REDIS_PATH)(
  "two replicas on Redis load a table once, and a third refreshes it in three requests",
  async () => {
    const { url } = await startRedis();
    const { api, startServer } = await startApiWithStore(url);
    const replicas = await Promise.all([startServer(), startServer()]);
    const results = await Promise.all(replicas.map(({ queryRows }) => queryRows(OWNER_SQL)));
    expect(results[1]).toEqual(results[0]);
    expect(api.requests.filter(({ query }) => query.get("page") === "4")).toHaveLength(1);
    await Promise.all(replicas.map(({ close }) => close()));

    api.edit(44, { cents: 101 });
    api.requests.length = 0;
    const { queryRows } = await startServer({ sql: { maxAgeSeconds: 0 } });
    // The request that verifies the token is the refresh's first page, although the query has a filter to push down.
    const rows = await queryRows(`${OWNER_SQL} WHERE status = 'paid'`);
    expect([Number(rows[0][3]), api.requests.length]).toEqual([3001, 3]);

    const redis = new Redis(url);
    onTestFinished(() => redis.disconnect());
    const keys = (await redis.keys("vitrine:tables:*")).filter((key) => !/(index|lock)$/.test(key));
    const blobs = await Promise.all(keys.map(async (key) => [key, await redis.getBuffer(key)]));
    expectUnreadable(blobs.filter(([, bytes]) => bytes));
  },
);

test("revoking a grant deletes its tables, and no others", async () => {
  const store = createTempDirectory();
  const { api, url, service, call } = await startOAuthProxy({ store });
  const client = await registerOAuthClient(url);
  const blobStore = await service.sqlResources.openBlobStore();
  const fileNameSets = [];
  for (const key of ["ann-token", "bob-token"]) {
    const { access_token: token } = await client.obtainTokens({ choice: "key", key });
    expect((await call("sql.query", { sql: "SELECT count(*) FROM invoices" }, { token })).failed).toBe(false);
    await blobStore.flush();
    fileNameSets.push(readdirSync(join(store, "tables")));
  }
  const { grants } = service.access;
  const [firstGrant, secondGrant] = (await grants.list({})).grants.toSorted(
    (left, right) => left.createdAt - right.createdAt,
  );
  await grants.revoke(secondGrant, "operator");
  expect(fileNameSets[1].length).toBeGreaterThan(fileNameSets[0].length);
  expect(readdirSync(join(store, "tables"))).toEqual(fileNameSets[0]);

  const settings = {
    spec: "openapi.json",
    upstream: { url: api.url },
    auth: { mode: "oauth" },
    store,
    logLevel: "error",
  };
  captureConsoleLog();
  await runGrantsRevokeCommand(firstGrant.id, { config: writeConfig(settings) });
  expect(readStoreFiles(store)).toEqual([]);
});

test("vitrine tables syncs, lists and clears", async () => {
  const { api, store } = await startApiWithStore();
  const settings = { spec: "openapi.json", upstream: { url: api.url, auth: { bearer: "ann-token" } }, store };
  const config = writeConfig(settings);
  const { code, stdout, stderr } = await runCli([
    "tables",
    "sync",
    "invoices",
    "invoicez",
    "invoices",
    "--config",
    config,
  ]);
  expect(stdout).toMatch(/^invoices: 60 rows, [6-9] requests\ninvoices: 60 rows, 3 requests\n$/);
  expect([code, stderr]).toEqual([1, expect.stringContaining("Not synced: invoicez.")]);

  const log = captureConsoleLog();
  await runTablesListCommand({ config });
  expect(log.mock.calls[0][0]).toMatch(/^Table +Rows +Size +Age +Arguments\ninvoices +60 +\d KB +\d+ s$/);
  await runTablesClearCommand({ config });
  await runTablesListCommand({ config, json: true });
  expect([log.mock.lastCall[0], readStoreFiles(store)]).toEqual(["[]", []]);
});

test("vitrine tables keeps profiles apart, and accepts the qualified names that it prints", async () => {
  const { api, store } = await startApiWithStore();
  const buildProfile = (bearer) => ({ upstream: { url: api.url, auth: { bearer } } });
  const profiles = { north: buildProfile("ann-token"), south: buildProfile("bob-token") };
  const config = writeConfig({ spec: "openapi.json", profiles, store });
  const log = captureConsoleLog();
  await runTablesSyncCommand(["south.invoices"], { config });
  expect(log.mock.calls).toEqual([[expect.stringMatching(/^south\.invoices: 60 rows/)]]);
  expect(new Set(api.requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer bob-token"]));
  await runTablesListCommand({ config, json: true });
  expect(JSON.parse(log.mock.lastCall[0])).toMatchObject([{ profile: "south", table: "invoices", rows: 60 }]);
});
