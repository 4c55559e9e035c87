import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { loadSettings } from "../../../src/settings/load.ts";
import { buildSpec } from "../../support/api.ts";
import { runCli, startCliServer } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { findSharedPath } from "../../support/prerequisites.ts";

const specsDirectory = findSharedPath("specs");

test.skipIf(!specsDirectory).each([
  ["xero-accounting.yaml", `xero-tenant-id: "\${XERO_TENANT_ID}"`, "xero_tenant_id"],
  ["invoiceninja.yaml", 'X-Requested-With: "XMLHttpRequest"', "X_Requested_With"],
])(
  "writes loadable settings that fix the required header of %s",
  async (specFileName, expectedLine, argumentName) => {
    const cwd = createTempDirectory();
    await runCli(["init", "--spec", join(specsDirectory, specFileName), "--upstream", "https://api.example.com"], {
      cwd,
    });
    expect(readFileSync(join(cwd, "vitrine.yaml"), "utf8")).toContain(expectedLine);
    const { stdout } = await runCli(["inspect", "--json"], { cwd, env: { XERO_TENANT_ID: "t" } });
    const { properties } = JSON.parse(stdout).tools.find(({ name }) => name === "invoices.list").inputSchema;
    expect(properties).not.toHaveProperty(argumentName);
  },
  30_000,
);

test("copies no variable reference from the spec, keeps secrets out of upstream.headers, and never overwrites a file", async () => {
  const buildRequiredHeader = (name, schema) => ({ name, in: "header", required: true, schema });
  const parameters = [
    buildRequiredHeader("X-Region", { default: `\${HOME}` }),
    buildRequiredHeader("X-App-Secret", {}),
  ];
  const cwd = createTempDirectory({ "api.json": buildSpec({ "/invoices": { parameters } }) });
  expect((await runCli(["init", "--spec", "api.json"], { cwd })).stdout).toContain("REGION");
  const settingsText = readFileSync(join(cwd, "vitrine.yaml"), "utf8");
  expect(settingsText).not.toContain("HOME");
  expect(settingsText.split("\n").filter((line) => line.includes("X-App-Secret"))).toEqual([
    expect.stringMatching(/# auth: \{ headers/),
  ]);
  expect(await runCli(["init", "--spec", "api.json"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("vitrine.yaml"),
  });
}, 30_000);

test("past 100 tools, init sets discovery: search, and serve suggests it", async () => {
  const spec = buildSpec(Object.fromEntries(Array.from({ length: 101 }, (_, index) => [`/things${index}`, {}])));
  const cwd = createTempDirectory({ "api.json": spec });
  const flags = ["--spec", "api.json", "--upstream", "http://127.0.0.1:1"];
  const { output } = await startCliServer(["serve", ...flags], { cwd });
  await vi.waitFor(() => expect(output.stdout).toMatch(/101 tools are more.*discovery: search/));
  await runCli(["init", ...flags], { cwd });
  expect((await loadSettings({ config: join(cwd, "vitrine.yaml") })).tools.discovery).toBe("search");
});
