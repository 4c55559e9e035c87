import { expect, test } from "vitest";
import { buildSpec } from "../support/api.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/files.ts";

test("init --preset writes settings with the values of the flags, and inspect shows the preset", async () => {
  const cwd = createTempDirectory({ "api.json": buildSpec({ "/v1/charges": { schema: { type: "array" } } }) });
  const flags = ["--spec", "api.json", "--upstream", "http://127.0.0.1:1", "--header", "Stripe-Account=acct_1"];
  expect(await runCli(["init", "--preset", "stripe", ...flags], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Set STRIPE_KEY in"),
  });
  const { stdout } = await runCli(["inspect"], { cwd, env: { STRIPE_KEY: "rk_test" } });
  expect(stdout).toContain("Preset: stripe\n");
  expect(stdout).toContain("Omitted: spend. Stripe has no supplier invoices.");
});
