/** Measures the time from starting a server process to its first response. */
import { ok } from "node:assert";
import { createRequire } from "node:module";
import { FINANCE_SPEC_PATH } from "../../src/package.ts";
import { callToolForText } from "./rpc-client.ts";
import { type BenchmarkServer, launchVitrineCommand } from "./servers.ts";

/** A small spec and a very large one. A server that lists fewer than `minToolCount` tools fails the benchmark. */
export const STARTUP_SPECS = [
  { label: "finance", specPath: FINANCE_SPEC_PATH, minToolCount: 16 },
  {
    label: "GitHub, 13 MB",
    specPath: createRequire(import.meta.url).resolve("@octokit/openapi/generated/api.github.com.json"),
    minToolCount: 500,
  },
];

/** Runs `vitrine serve` with flags and no settings file, which is how the competitor is started. */
export function launchVitrineWithFlags(apiUrl: string, specPath: string, cliPath?: string): Promise<BenchmarkServer> {
  return launchVitrineCommand(["serve", "--spec", specPath, "--upstream", apiUrl], { cliPath });
}

/** Times `launchMcpServer` and the first `tools/list` together. The caller must stop the returned `server`. */
export async function measureFirstToolList(
  launchMcpServer: () => Promise<BenchmarkServer>,
  minToolCount: number,
): Promise<{ server: BenchmarkServer; toolCount: number; startupMs: number }> {
  const startTime = performance.now();
  const server = await launchMcpServer();
  const toolCount = (await server.rpc("tools/list")).tools.length;
  const startupMs = performance.now() - startTime;
  ok(toolCount >= minToolCount, `tools/list returned ${toolCount} tools; expected at least ${minToolCount}.`);
  return { server, toolCount, startupMs };
}

/** Times `launchMcpServer` and `callTool` together, so the result includes modules that load on first use. */
export async function measureFirstCallMs(
  launchMcpServer: () => Promise<BenchmarkServer>,
  callTool: (server: BenchmarkServer) => Promise<unknown>,
): Promise<number> {
  const startTime = performance.now();
  const server = await launchMcpServer();
  await callTool(server);
  const elapsedMs = performance.now() - startTime;
  await server.stop();
  return elapsedMs;
}

/** Returns the time from starting `vitrine demo` to the result of its first tool call. */
export function measureDemoFirstCallMs(cliPath?: string): Promise<number> {
  return measureFirstCallMs(
    () => launchVitrineCommand(["demo"], { cliPath }),
    async ({ rpc }) => ok((await callToolForText(rpc, "invoices.get", { id: 1 })).includes('"/invoices/1"')),
  );
}
