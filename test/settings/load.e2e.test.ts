import { expect, test } from "vitest";
import { startApi } from "../support/api.ts";
import { runCli, startCliServer } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";
import { buildInvoiceApiFlags, handleInvoiceRequest, INVOICE_API_SPEC } from "../support/invoice-api.ts";
import { createMcpClient } from "../support/vitrine.ts";

test("a flag overrides a variable, which overrides the settings file in the working directory", async () => {
  const { url } = await startApi(handleInvoiceRequest);
  const cwd = createTempDirectory({
    "api.json": INVOICE_API_SPEC,
    "vitrine.yaml": `spec: api.json\nupstream: {url: "${url}/file"}`,
  });
  const getRequestLine = async (env, ...flags) =>
    (await runCli(["call", "invoices.list", "--dry-run", ...flags], { cwd, env })).stdout.split("\n")[0];
  const env = { VITRINE_UPSTREAM: `${url}/variable` };
  expect(await getRequestLine({})).toBe(`GET ${url}/file/invoices`);
  expect(await getRequestLine(env)).toBe(`GET ${url}/variable/invoices`);
  expect(await getRequestLine(env, "--upstream", `${url}/flag`)).toBe(`GET ${url}/flag/invoices`);
});

test.each([
  [[], 401, ["Bearer caller-token"]],
  [["--trust-local"], 200, ["Bearer stored-key", "Bearer caller-token"]],
])("with the flags %j, a caller without a credential gets %i", async (flags, expectedStatus, expectedHeaders) => {
  const api = await startApi(handleInvoiceRequest);
  const env = { VITRINE_API_KEY: "stored-key" };
  const { url, child, exited } = await startCliServer(["serve", ...buildInvoiceApiFlags(api), ...flags], { env });
  const getStatus = async (token) => (await createMcpClient(url).call("invoices.get", { id: 7 }, { token })).status;
  expect([await getStatus(null), await getStatus("caller-token")]).toEqual([expectedStatus, 200]);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(expectedHeaders);
  child.kill("SIGTERM");
  expect((await exited).code).toBe(0);
});
