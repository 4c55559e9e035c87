import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { startApi } from "../support/api.ts";
import { createTempDirectory } from "../support/files.ts";
import { buildInvoiceApiFlags, handleInvoiceRequest } from "../support/invoice-api.ts";

const ROOT = join(import.meta.dirname, "../..");
const INSTALL_TIMEOUT_MS = 600_000;

const MOUNT_SCRIPT = `
import { once } from "node:events";
import { createServer } from "node:http";
import { createVitrine } from "vitrine-mcp";
const vitrine = await createVitrine({ upstream: { url: process.argv[2] } });
const server = createServer(vitrine.handler).listen(0, "127.0.0.1");
await once(server, "listening");
const url = "http://127.0.0.1:" + server.address().port;
const body = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"invoices.get","arguments":{"id":7}}}';
const response = await fetch(url + "/mcp", { method: "POST", headers: { "x-api-key": "t" }, body });
console.log((await response.json()).result.content[0].text, (await fetch(url + "/console")).status);
server.close().closeAllConnections();
await vitrine.close();
`;

async function runProgram(cwd, program, ...args) {
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: process.env.REGISTRY_CA_CERTS };
  return (await promisify(execFile)(program, args, { cwd, env, timeout: INSTALL_TIMEOUT_MS })).stdout;
}

// Opt-in, because it installs from the npm registry and takes minutes.
describe.runIf(process.env.TEST_PACKAGE)("the packed package", () => {
  let tarball;

  beforeAll(async () => {
    // `npm pack` rebuilds dist/, which other tests are using, so it runs in a copy of the checkout.
    const copy = mkdtempSync(join(tmpdir(), "vitrine-pack-"));
    cpSync(ROOT, copy, {
      recursive: true,
      filter: (path) => !/^(node_modules|dist|\.compiled-src|\.git|.*\.tgz)$/.test(relative(ROOT, path)),
    });
    symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
    await runProgram(copy, "npm", "pack");
    tarball = join(
      copy,
      readdirSync(copy).find((name) => name.endsWith(".tgz")),
    );
    return () => rmSync(copy, { recursive: true });
  }, INSTALL_TIMEOUT_MS);

  test.each(["--include=optional", "--omit=optional"])(
    "installs with %s, and its command and library work",
    async (optionalFlag) => {
      const api = await startApi(handleInvoiceRequest);
      const directory = createTempDirectory({ "package.json": { private: true }, "mount.mjs": MOUNT_SCRIPT });
      await runProgram(
        directory,
        "npm",
        "install",
        tarball,
        optionalFlag,
        "--no-audit",
        "--no-fund",
        "--prefer-offline",
      );
      const runVitrine = (...args) => runProgram(directory, join(directory, "node_modules/.bin/vitrine"), ...args);

      expect(JSON.parse(await runVitrine("inspect", "--json")).tools.map(({ name }) => name)).toContain(
        "bankAccounts.list",
      );
      expect(await runVitrine("call", "invoices.get", '{"id":7}', ...buildInvoiceApiFlags(api))).toBe(
        '{"id":"7","amount":"12.30"}\n',
      );
      expect(await runProgram(directory, process.execPath, "mount.mjs", api.url)).toBe(
        '{"id":"7","amount":"12.30"} 200\n',
      );
      expect(existsSync(join(directory, "node_modules/vitrine-mcp/dist/index.d.ts"))).toBe(true);

      const count = runVitrine(
        "sql",
        "SELECT count(*) FROM invoices",
        "--format",
        "json",
        ...buildInvoiceApiFlags(api),
      );
      if (optionalFlag === "--omit=optional") {
        await expect(count).rejects.toMatchObject({ stderr: expect.stringContaining("@duckdb/node-api") });
        return;
      }
      expect(JSON.parse(await count).rows).toEqual([[6]]);

      // The export reads the table that the previous process stored.
      const requestCount = api.requests.length;
      await runVitrine("sql", "FROM invoices", "--format", "csv", "--output", "rows.csv", ...buildInvoiceApiFlags(api));
      expect(readFileSync(join(directory, "rows.csv"), "utf8").trim().split("\n")).toHaveLength(7);
      expect(api.requests.length - requestCount).toBeLessThanOrEqual(1);
    },
    INSTALL_TIMEOUT_MS,
  );
});
