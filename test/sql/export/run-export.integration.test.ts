import { hash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parse as parseCsv } from "csv-parse/sync";
import { strFromU8, unzipSync } from "fflate";
import { expect, test, vi } from "vitest";
import { COMPANY_API_SPEC, startCompanyApi } from "../../support/company-api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { readJsonLines, startProxyWithRoles } from "../../support/multi-user-api.ts";
import { buildNumberedRows, startSqlProxyWithLists } from "../../support/sql.ts";
import { startVitrine } from "../../support/vitrine.ts";

const INVOICES = buildNumberedRows(600, (id) => ({
  amount: -id - 0.5,
  currency: id % 2 ? "EUR" : "PLN",
  name: id === 1 ? "=1+1" : `Żółć ${id}`,
  password: "hunter2",
}));

const downloadBytes = async (url) => Buffer.from(await (await fetch(url)).arrayBuffer());
const downloadCsv = async ({ url }) => parseCsv(await downloadBytes(url), { bom: true });

test("writes every row, and applies the guards and masks of sql.query", async () => {
  const store = createTempDirectory();
  const vitrine = await startSqlProxyWithLists(
    { invoices: { rows: INVOICES } },
    { store, limits: { resultChars: 2000 } },
  );
  const exportCsv = (sql, args) => vitrine.call("sql.export", { sql, format: "csv", ...args });

  // The first rows of the list have too few matches, so the query runs twice.
  const limited = await downloadCsv((await exportCsv("SELECT id FROM invoices WHERE id % 100 = 1 LIMIT 5")).data);
  expect(limited.flat()).toEqual(["id", "1", "101", "201", "301", "401"]);

  const sql = 'SELECT id, amount, name AS "=name", password FROM invoices ORDER BY id';
  expect((await vitrine.runSql(sql)).data).toMatchObject({
    truncated: true,
    notes: [expect.stringContaining("sql.export")],
  });
  const { data, result } = await vitrine.call("sql.export", { sql, format: "csv" }, { protocolVersion: "2025-06-18" });
  const bytes = await downloadBytes(data.url);
  expect(Object.keys(data)).toEqual(["url", "rowCount", "bytes", "expiresAt", "sources"]);
  expect(data).toMatchObject({ rowCount: 600, bytes: bytes.length, sources: [{ table: "invoices", rows: 600 }] });
  expect(result.content[1]).toMatchObject({ type: "resource_link", uri: data.url, mimeType: "text/csv" });
  const records = parseCsv(bytes, { bom: true });
  expect(records).toHaveLength(601);
  expect(records[0]).toEqual(["id", "amount", "'=name", "password"]);
  expect(records[1]).toEqual(["1", "-1.5000", "'=1+1", "[masked]"]);
  expect(records[600]).toEqual(["600", "-600.5000", "Żółć 600", "[masked]"]);
  expect(readJsonLines(vitrine.settings.audit.path).at(-2)).toMatchObject({
    tool: "sql.export",
    rows: 600,
    bytes: bytes.length,
    sha256: hash("sha256", bytes),
  });

  const total = "SELECT sum(amount) FROM invoices";
  expect((await exportCsv(total)).errorCode).toBe("mixedCurrencies");
  const allowed = await exportCsv(total, { allow: ["mixedCurrencies"] });
  // A client of the version 2025-03-26 does not know resource links.
  expect(allowed.result.content).toHaveLength(1);
  expect((await downloadCsv(allowed.data))[1]).toEqual(["-180600.0000"]);
  expect(await downloadCsv((await exportCsv("SELECT id FROM invoices WHERE id < 0")).data)).toEqual([["id"]]);
  const infiniteDates = await exportCsv("SELECT 'infinity'::DATE, ['-infinity'::DATE]");
  expect((await downloadCsv(infiniteDates.data))[1]).toEqual(["infinity", '["-infinity"]']);
  expect((await exportCsv(sql, { path: "/tmp/chosen.csv" })).errorCode).toBe("unknownArgument");
  expect((await exportCsv(sql, { format: "json" })).errorCode).toBe("invalidArgument");

  const blobNames = readdirSync(join(store, "exports"));
  const longCellSql = "SELECT repeat('x', CASE WHEN range = 2000 THEN 32768 ELSE 900 END) AS memo FROM range(2001)";
  expect(await exportCsv(longCellSql, { format: "xlsx" })).toMatchObject({
    errorCode: "sheetLimitExceeded",
    text: expect.stringMatching(/"memo" has 32,768 characters in sheet row 2002/),
  });
  expect(readdirSync(join(store, "exports"))).toEqual(blobNames);
});

test("answers loading, and exports every row when the call is repeated", async () => {
  const vitrine = await startSqlProxyWithLists({ invoices: { rows: INVOICES } }, { sql: { waitSeconds: 0.001 } });
  const sql = "SELECT id, name FROM invoices ORDER BY id";
  const callExport = () => vitrine.call("sql.export", { sql, format: "csv" });
  expect(JSON.parse((await callExport()).text).status).toBe("loading");
  const records = await downloadCsv(await vi.waitFor(async () => (await callExport()).data, 20_000));
  expect([records.length, records[1]]).toEqual([601, ["1", "'=1+1"]]);
});

test("roles and the limits of sql.query apply", async () => {
  const vitrine = await startProxyWithRoles({ limits: { toolCallsPerMinute: { "sql.query": 2 } } });
  const { call } = vitrine.createUserClient("bob-token");
  expect((await call("sql.export", { sql: "FROM salaries", format: "csv" })).errorCode).toBe("toolNotAllowed");
  expect((await call("sql.export", { sql: "FROM invoices", format: "csv" })).data.rowCount).toBe(1);
  expect((await call("sql.query", { sql: "FROM invoices" })).errorCode).toBe("rateLimited");
});

test.each([
  [{ exclude: ["sql.query"] }, ["sql.schema"]],
  [{ exclude: ["sql_query"] }, ["sql.schema"]],
  [{ exclude: ["sql.export"] }, ["sql.schema", "sql.query"]],
  [{ include: ["invoices.*", "sql.query"] }, ["sql.query"]],
  [{ include: ["invoices.*", "sql.*"] }, ["sql.schema", "sql.query", "sql.export"]],
])("tools: %j lists %j", async (tools, expectedNames) => {
  const vitrine = await startVitrine({ spec: COMPANY_API_SPEC, upstream: { url: "http://127.0.0.1:1" }, tools });
  const names = (await vitrine.listTools()).map(({ name }) => name);
  expect(names.filter((name) => name.startsWith("sql."))).toEqual(expectedNames);
});

test("exports a query over several profiles, unless one of them excludes sql.export", async () => {
  const [north, south] = await Promise.all([startCompanyApi("north", 1), startCompanyApi("south", 2)]);
  const vitrine = await startVitrine(
    {
      spec: COMPANY_API_SPEC,
      profiles: {
        north: { upstream: { url: north.url } },
        south: { upstream: { url: south.url }, timeZone: "Asia/Tokyo" },
        west: { upstream: { url: south.url }, tools: { exclude: ["sql.export"] } },
      },
    },
    { trustLocal: true },
  );
  const exportSheet = (sql) => vitrine.call("sql.export", { sql, format: "xlsx" }, { token: null });
  const { data } = await exportSheet("SELECT company FROM north.invoices UNION ALL SELECT company FROM south.invoices");
  expect(data).toMatchObject({ rowCount: 8, sources: [{ profile: "north" }, { profile: "south" }] });
  const parts = unzipSync(await downloadBytes(data.url));
  expect(strFromU8(parts["xl/worksheets/sheet1.xml"]).match(/north|south/g)).toHaveLength(8);
  expect(strFromU8(parts["xl/worksheets/sheet2.xml"])).toMatch(/>south<.*>Asia\/Tokyo</);
  expect((await exportSheet("FROM west.invoices")).text).toContain("exclude sql.export");
});
