import { expect, test } from "vitest";
import { buildSpec } from "../../support/api.ts";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";

const SPEC = buildSpec({ "/invoices": {}, "/logout": {} }, { info: { title: "Ledger\u001b[2J" } });

test("prints the tools and withheld operations, with control characters escaped", async () => {
  const { code, stdout } = await runCli(["inspect", "--spec", "api.json"], {
    cwd: createTempDirectory({ "api.json": SPEC }),
  });
  expect(code).toBe(0);
  expect(stdout).toContain("Ledger\\u001b[2J: 1 tool\n");
  expect(stdout).toMatch(/invoices\.list +\/invoices.*GET \/logout +\S[^\n]+\n.*tools\.allow/s);
});

test("--json includes every profile", async () => {
  const profiles = { a: { spec: "api.json" }, b: { spec: "api.json", tools: { allow: ["/logout"] } } };
  const cwd = createTempDirectory({
    "api.json": SPEC,
    "vitrine.json": { upstream: { url: "https://api.example.com" }, profiles },
  });
  expect(JSON.parse((await runCli(["inspect", "--json"], { cwd })).stdout)).toMatchObject({
    tools: [
      { profile: "a", name: "invoices.list", path: "/invoices", inputSchema: { type: "object" } },
      { profile: "b", path: "/invoices" },
      { profile: "b", path: "/logout" },
    ],
    withheld: [{ profile: "a", method: "GET", path: "/logout", reason: expect.any(String) }],
  });
});
