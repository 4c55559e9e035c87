import { expect, test } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { runCli } from "../../support/cli.ts";
import { COMPANY_API_SPEC } from "../../support/company-api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { buildInvoiceApiFlags, handleInvoiceRequest, PDF_BYTES } from "../../support/invoice-api.ts";

async function runCallCommand(args, handleRequest = handleInvoiceRequest) {
  const api = await startApi(handleRequest);
  const cliResult = await runCli(["call", ...args, ...buildInvoiceApiFlags(api)], {
    env: { VITRINE_API_KEY: "my-key" },
  });
  return { api, ...cliResult };
}

test("prints the result without rounding numbers", async () => {
  const recordJson = '{"id":9007199254740993,"amount":12345678901234567.89}';
  const { api, ...cliResult } = await runCallCommand(["invoices_get", '{"id":9007199254740993}'], (_, response) =>
    sendJson(response, recordJson),
  );
  expect(cliResult).toEqual({ code: 0, stdout: `${recordJson}\n`, stderr: "" });
  expect(api.requests).toMatchObject([
    { url: "/invoices/9007199254740993", headers: { authorization: "Bearer my-key" } },
  ]);
});

test("writes a file to stdout unchanged", async () => {
  expect((await runCallCommand(["invoices.pdf", '{"id":7}'])).stdout).toBe(PDF_BYTES.toString());
});

test.each([
  [["invoices.get", '{"id":"status-404"}'], "404 Not Found: Upstream error detail"],
  [["invoices.get", '{"di":7}'], /"di".*"id"/],
  [["invoices.lst"], '"invoices.list"'],
  [["invoices.get", '{"id":".."}', "--dry-run"], /"id".*"\.\."/],
])("%j exits with code 1", async (args, messagePattern) => {
  expect(await runCallCommand(args)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(messagePattern),
  });
});

test("--dry-run prints the request with the token masked, and sends nothing", async () => {
  const { api, code, stdout } = await runCallCommand([
    "invoices.list",
    '{"status":"a b"}',
    "--dry-run",
    "--header",
    "X-Company=acme",
  ]);
  expect(code).toBe(0);
  expect(stdout.split("\n")).toEqual(
    expect.arrayContaining([
      `GET ${api.url}/invoices?status=a%20b`,
      "x-company: acme",
      "authorization: Bearer [masked]",
    ]),
  );
  expect(api.requests).toEqual([]);
});

test("--dry-run prints the header names of a stored credential, but not their values", async () => {
  const api = await startApi(handleInvoiceRequest);
  const auth = { basic: { username: "u", password: "hunter2" }, headers: { "x-tenant-code": "hunter3" } };
  const cwd = createTempDirectory({
    "api.json": COMPANY_API_SPEC,
    "vitrine.json": { spec: "api.json", upstream: { url: api.url, auth } },
  });
  const { stdout } = await runCli(["call", "invoices.list", "--dry-run"], { cwd });
  expect(stdout).toContain("x-tenant-code: [masked]\nauthorization: [masked]");
  expect(stdout).not.toContain("hunter");
});
