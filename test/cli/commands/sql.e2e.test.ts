import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { strFromU8, unzipSync } from "fflate";
import { expect, test } from "vitest";
import { resolvePackagePath } from "../../../src/package.ts";
import { buildSpec, startApi } from "../../support/api.ts";
import { CLI_PATH, runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { findExecutable } from "../../support/prerequisites.ts";
import { buildHydraListOperation, buildHydraPage, buildNumberedRows } from "../../support/sql.ts";
import { startStdioClient } from "../../support/stdio-client.ts";

const execFileAsync = promisify(execFile);

const INVOICES = buildNumberedRows(250, (id) => ({ name: id === 1 ? "=1+1\x1b[2J" : "Acme", amount: -1.5 }));

/** Starts an API whose invoices are `rows`, and returns the CLI flags that select it. */
async function startInvoiceApi(rows = INVOICES) {
  const api = await startApi((request) => buildHydraPage(rows, request));
  const spec = join(
    createTempDirectory({ "api.json": buildSpec({ "/invoices": buildHydraListOperation() }) }),
    "api.json",
  );
  return ["--spec", spec, "--upstream", api.url];
}

test("prints a table, CSV or JSON, and exits with 1 for a rejected query and 2 for invalid usage", async () => {
  const flags = await startInvoiceApi();
  const sql = "SELECT name, sum(amount) AS total FROM invoices GROUP BY ALL ORDER BY ALL";
  const runSql = (...args) => runCli(["sql", ...args, ...flags], { env: { VITRINE_API_KEY: "local-key" } });
  expect(await runSql(sql)).toEqual({
    code: 0,
    stderr: "",
    stdout:
      "name               total\n-------------  ---------\n=1+1\\u001b[2J    -1.5000\nAcme           -373.5000\n2 rows, from invoices (250)\n",
  });
  expect((await runSql(sql, "--format", "csv")).stdout).toBe(
    "name,total\r\n'=1+1\x1b[2J,-1.5000\r\nAcme,-373.5000\r\n",
  );
  expect(JSON.parse((await runSql("FROM range(50000)", "--format", "json")).stdout).rows).toHaveLength(50_000);
  expect(await runSql("DROP TABLE invoices")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("SELECT"),
  });
  expect((await runSql(sql, "--arguments", "[")).code).toBe(2);
});

test("--output writes a whole file, or leaves the existing one", async () => {
  const flags = await startInvoiceApi();
  const cwd = createTempDirectory({ "kept.csv": "old" });
  const runSql = (...args) => runCli(["sql", ...args, ...flags], { cwd });
  const lateFailureSql = "SELECT CASE WHEN range < 300000 THEN range::VARCHAR ELSE 'x' END::INT FROM range(300001)";
  const [workbook, failure, noOutput] = await Promise.all([
    runSql("FROM invoices", "--format", "xlsx", "--output", "invoices.xlsx"),
    runSql(lateFailureSql, "--output", "kept.csv"),
    runSql("FROM invoices", "--format", "xlsx"),
  ]);
  expect(workbook).toEqual({ code: 0, stdout: "", stderr: "" });
  const parts = unzipSync(readFileSync(join(cwd, "invoices.xlsx")));
  expect(strFromU8(parts["xl/worksheets/sheet1.xml"]).match(/<row /g)).toHaveLength(251);
  expect(failure).toMatchObject({ code: 1, stderr: expect.stringContaining("Conversion Error") });
  expect(noOutput).toMatchObject({ code: 2, stderr: expect.stringContaining("--output") });
  expect(readFileSync(join(cwd, "kept.csv"), "utf8")).toBe("old");
  expect(readdirSync(cwd)).toEqual(["invoices.xlsx", "kept.csv"]);
});

test("over stdio, sql.export returns a path in the state directory", async () => {
  const stateDirectory = createTempDirectory();
  const client = startStdioClient(await startInvoiceApi(), { env: { VITRINE_STATE_DIR: stateDirectory } });
  await client.initialize();
  const args = { sql: "SELECT count(*) AS n FROM invoices", format: "csv" };
  const [text, link] = (await client.rpc("tools/call", { name: "sql.export", arguments: args })).result.content;
  const { path } = JSON.parse(text.text);
  expect(path.startsWith(join(stateDirectory, "exported-files"))).toBe(true);
  expect(link).toMatchObject({ type: "resource_link", uri: `file://${path}` });
  await client.closeStdin();
  expect(readFileSync(path, "utf8")).toBe("\ufeffn\r\n250\r\n");
});

test("--allow disables the guards that it names", async () => {
  const rows = buildNumberedRows(2, (id) => ({ amount: id, currency: id === 1 ? "EUR" : "USD" }));
  const flags = await startInvoiceApi(rows);
  const sql = "SELECT sum(a.amount)::INTEGER AS total FROM invoices a, invoices b";
  const runSql = (...args) => runCli(["sql", sql, "--format", "csv", ...args, ...flags]);
  const [oneGuard, commaList, repeatedFlag, unknownGuard] = await Promise.all([
    runSql("--allow", "fanOut"),
    runSql("--allow", "fanOut,mixedCurrencies"),
    runSql("--allow", "mixedCurrencies", "--allow", "fanOut"),
    runSql("--allow", "everything"),
  ]);
  expect(oneGuard).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("mixedCurrencies") });
  for (const result of [commaList, repeatedFlag]) expect(result).toMatchObject({ code: 0, stdout: "total\r\n6\r\n" });
  expect(unknownGuard).toMatchObject({ stdout: "", stderr: expect.stringContaining("fanOut") });
});

test("--profile selects the API", async () => {
  const [, spec, , url] = await startInvoiceApi();
  const otherApi = await startApi((request) => buildHydraPage(buildNumberedRows(2), request));
  const profiles = { acme: { upstream: { url } }, other: { upstream: { url: otherApi.url } } };
  const config = join(createTempDirectory({ "vitrine.json": { spec, profiles } }), "vitrine.json");
  const countInvoices = (name) =>
    runCli(["sql", "SELECT count(*) n FROM invoices", "--format", "csv", "--config", config, "--profile", name]);
  expect(await countInvoices("other")).toEqual({ code: 0, stderr: "", stdout: "n\r\n2\r\n" });
  expect(await countInvoices("acne")).toMatchObject({ stdout: "", stderr: expect.stringContaining("acme") });
});

// script(1) runs a command in a pseudo-terminal.
const scriptPath = process.platform === "linux" && findExecutable("script");
test.runIf(scriptPath)("shows progress on a terminal", async () => {
  const command = [process.execPath, CLI_PATH, "sql", "SELECT count(*) FROM invoices", ...(await startInvoiceApi())];
  const commandLine = command.map((word) => `'${word}'`).join(" ");
  const { stdout } = await execFileAsync(scriptPath, ["-qec", commandLine, "/dev/null"], {
    cwd: createTempDirectory(),
  });
  expect(stdout).toMatch(/invoices: 100 of 250 rows.*\w….*250/s);
});

test("without DuckDB, `call` works and `sql` names the missing package", async () => {
  const directory = createTempDirectory();
  for (const name of ["dist", "public", "package.json"])
    cpSync(resolvePackagePath(name), join(directory, name), { recursive: true });
  const modulesDirectory = realpathSync(resolvePackagePath("node_modules"));
  mkdirSync(join(directory, "node_modules"));
  for (const name of readdirSync(modulesDirectory))
    if (name !== "@duckdb") symlinkSync(join(modulesDirectory, name), join(directory, "node_modules", name));
  const flags = await startInvoiceApi();
  const runCopiedCli = (...args) =>
    execFileAsync(process.execPath, [join(directory, "dist/cli.js"), ...args, ...flags], {
      cwd: directory,
      env: { ...process.env, NODE_PATH: "" },
    });
  expect(JSON.parse((await runCopiedCli("call", "invoices.list")).stdout).total).toBe(250);
  await expect(runCopiedCli("sql", "SELECT 1")).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/@duckdb\/node-api/),
  });
});
