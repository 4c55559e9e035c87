import { expect, test } from "vitest";
import { createCliProgram } from "../../src/cli/program.ts";
import { VERSION } from "../../src/package.ts";
import { startApi } from "../support/api.ts";
import { runCli } from "../support/cli.ts";
import { buildInvoiceApiFlags, handleInvoiceRequest } from "../support/invoice-api.ts";

const COMMANDS = ["demo", "serve", "stdio", "inspect", "call", "sql", "init", "check", "trust", "login", "audit"];

test("--help lists every command and the exit codes, and --version prints the version", async () => {
  const { code, stdout } = await runCli(["--help"]);
  expect(code).toBe(0);
  for (const name of COMMANDS) expect(stdout).toMatch(new RegExp(`^  ${name} `, "m"));
  expect(stdout).toContain("Exit codes");
  expect(await runCli(["--version"])).toMatchObject({ code: 0, stdout: `${VERSION}\n` });
});

test.each(COMMANDS)("%s --help describes every option", async (name) => {
  const { code, stdout, stderr } = await runCli([name, "--help"]);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toContain(`Usage: vitrine ${name}`);
  const { options } = createCliProgram().commands.find((command) => command.name() === name);
  for (const { long } of options) expect(stdout).toMatch(new RegExp(`${long}( \\S+)? {2,}\\w`));
});

test.each([
  [[], "Usage: vitrine"],
  [["serv"], "Did you mean serve?"],
  [["serve", "--prot", "1"], "Did you mean --port?"],
  [["serve"], "--upstream"],
  [["serve", "--port", "70000"], "65535"],
  [["serve", "--upstream", "http://api.example"], "allowInsecureHttp"],
  [["inspect", "--spec", "missing.yaml"], "missing.yaml"],
  [["inspect", "--config", "missing.yaml"], "missing.yaml"],
  [["inspect", "--header", "Authorization=Bearer x"], "Authorization"],
  [["call"], "missing required argument"],
  [["call", "invoices.get", "{id: 7}"], "JSON object"],
])("%j exits with code 2 and no stack trace", async (args, expectedText) => {
  const { code, stdout, stderr } = await runCli(args);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(expectedText);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("serve exits with code 2 when the port is in use", async () => {
  const api = await startApi(handleInvoiceRequest);
  const { code, stderr } = await runCli(["serve", ...buildInvoiceApiFlags(api), "--port", new URL(api.url).port]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("--port")]);
});
