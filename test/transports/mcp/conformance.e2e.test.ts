import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build as runEsbuild } from "esbuild";
import { beforeAll, expect, test } from "vitest";
import { startApi } from "../../support/api.ts";
import { SHORT_PROCESS_FLAGS } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import { handleInvoiceRequest, INVOICE_API_SPEC } from "../../support/invoice-api.ts";
import { startVitrine } from "../../support/vitrine.ts";

const SUITE_PATH = createRequire(import.meta.url).resolve("@modelcontextprotocol/conformance/dist/index.js");
const EXPECTED_FAILURES_PATH = join(import.meta.dirname, "conformance/expected-failures.yaml");

let bundlePath;

// One CommonJS file starts faster than the suite's hundreds of modules. It also runs on Node 20, where the suite's
// unused import of `fs.globSync` fails.
beforeAll(async () => {
  const directory = mkdtempSync(join(tmpdir(), "vitrine-conformance-"));
  bundlePath = join(directory, "suite.cjs");
  await runEsbuild({
    entryPoints: [SUITE_PATH],
    outfile: bundlePath,
    bundle: true,
    platform: "node",
    define: { "import.meta.url": JSON.stringify(pathToFileURL(SUITE_PATH)) },
  });
  return () => rmSync(directory, { recursive: true });
});

test.each([
  ["2026-07-28", "server-stateless"],
  ["2026-07-28", "http-header-validation"],
  ["2026-07-28", "caching"],
  ["2026-07-28", "tools-list"],
  ["2026-07-28", "dns-rebinding-protection"],
  ["2026-07-28", "server-sse-multiple-streams"],
  ["2025-11-25", "server-initialize"],
  ["2025-11-25", "ping"],
  ["2025-11-25", "tools-list"],
  ["2025-11-25", "dns-rebinding-protection"],
])("passes the official conformance suite: %s %s", async (protocolVersion, scenario) => {
  const api = await startApi(handleInvoiceRequest);
  // The suite cannot send a credential.
  const upstream = { url: api.url, auth: { bearer: "stored-token" } };
  const { url } = await startVitrine({ spec: INVOICE_API_SPEC, upstream }, { trustLocal: true });
  const flags = {
    url: `${url}/mcp`,
    "spec-version": protocolVersion,
    scenario,
    "expected-failures": EXPECTED_FAILURES_PATH,
  };
  const args = [
    ...SHORT_PROCESS_FLAGS,
    bundlePath,
    "server",
    ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
  ];

  const { error, output } = await new Promise((resolve) => {
    execFile(process.execPath, args, { cwd: createTempDirectory(), timeout: 55_000 }, (error, stdout, stderr) =>
      resolve({ error, output: stdout + stderr }),
    );
  });

  expect(error, output).toBeNull();
  expect(output).toMatch(/Passed: [1-9]/);
});
