import { expect, test } from "vitest";
import { startApi } from "../../support/api.ts";
import { runCli, startCliServer } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { createMcpClient } from "../../support/vitrine.ts";

const DEMO_ARGS = ["demo", "--invoices", "50"];
const listInvoices = (url, token) => createMcpClient(url).call("invoices.list", {}, { token });

test.each(["SIGINT", "SIGTERM"])(
  "requires no token, prints the connection command, and stops on %s",
  async (signal) => {
    const { url, child, exited } = await startCliServer(DEMO_ARGS);
    for (const token of [null, "demo", "demo-clerk"]) expect((await listInvoices(url, token)).data.total).toBe(50);
    expect((await listInvoices(url, "other")).status).toBe(401);
    child.kill(signal);
    const { code, stdout } = await exited;
    expect(code).toBe(0);
    expect(stdout).toContain(`claude mcp add --transport http vitrine ${url}/mcp\n`);
    expect(stdout).toContain(`${url}/console`);
  },
);

test("ignores ./vitrine.yaml, VITRINE_* variables for another API, and HTTP_PROXY", async () => {
  const otherApi = await startApi((_, response) => response.writeHead(500).end());
  const { url } = await startCliServer(DEMO_ARGS, {
    cwd: createTempDirectory({ "vitrine.yaml": "unknownKey: true" }),
    env: {
      HTTP_PROXY: otherApi.url,
      VITRINE_UPSTREAM: otherApi.url,
      VITRINE_SPEC: "missing.json",
      VITRINE_API_KEY: "real",
    },
  });
  expect((await listInvoices(url, null)).data.total).toBe(50);
  expect(otherApi.requests).toEqual([]);
});

test("requires a token on a non-loopback host, and prints the header to send", async () => {
  const { url, output } = await startCliServer([...DEMO_ARGS, "--host", "0.0.0.0"]);
  expect((await listInvoices(url, null)).status).toBe(401);
  expect((await listInvoices(url, "demo")).data.total).toBe(50);
  expect(output.stdout).toContain('--header "Authorization: Bearer demo"');
});

test("stops the sample API and exits with code 2 when the port is in use", async () => {
  const { port } = new URL((await startApi(() => {})).url);
  expect(await runCli([...DEMO_ARGS, "--port", port])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(port),
  });
});
