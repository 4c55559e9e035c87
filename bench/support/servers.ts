/** Starts Vitrine from its command line, as a user would, and the API behind it. Calls use real sockets. */
import { resolvePackagePath } from "../../src/package.ts";
import type { SettingsFile } from "../../src/settings/file.ts";
import type { BenchmarkTarget } from "./measure.ts";
import { FIXED_API_SPEC, type Payload } from "./payloads.ts";
import { launchServer, type MeasuredProcess, type ServerProcess, writeTempJsonFile } from "./process.ts";
import { callToolForText, createRpcClient, type RpcClient } from "./rpc-client.ts";

export const CLI_PATH: string = resolvePackagePath("dist/cli.js");

/** Rate limits that are too high to be reached. The cost of counting calls is still measured. */
export const RAISED_LIMITS = { callsPerMinute: 1e9, organizationCallsPerMinute: 1e9 };

/** An MCP server process with a connected client, over HTTP or stdio. */
export interface McpProcess extends MeasuredProcess {
  rpc: RpcClient;
}

export type BenchmarkServer = McpProcess & ServerProcess;

export interface FixedApi extends ServerProcess {
  specPath: string;
}

/** Runs `vitrine ...args --port N` from the build at `cliPath`. The returned client sends `token`. */
export async function launchVitrineCommand(
  args: string[],
  { cliPath = CLI_PATH, token = "demo" } = {},
): Promise<BenchmarkServer> {
  const server = await launchServer((port) => [cliPath, ...args, "--port", port]);
  return { ...server, rpc: createRpcClient(server.url, { token }) };
}

/** Runs `vitrine serve` with `settings` and `RAISED_LIMITS` in a settings file. */
export function launchVitrine(
  settings: SettingsFile,
  options?: { cliPath?: string; token?: string },
): Promise<BenchmarkServer> {
  const configPath = writeTempJsonFile({ ...settings, limits: { ...RAISED_LIMITS, ...settings.limits } });
  return launchVitrineCommand(["serve", "--config", configPath], options);
}

/** Starts the API that serves `PAYLOADS`, and writes its spec to a file. */
export async function launchFixedApi(): Promise<FixedApi> {
  const api = await launchServer((port) => ["--import", "tsx", resolvePackagePath("bench/support/fixed-api.ts"), port]);
  return { ...api, specPath: writeTempJsonFile(FIXED_API_SPEC) };
}

/** Returns settings for `api`, with `limits.resultChars` high enough that no payload is truncated. */
export function buildFixedApiSettings(api: FixedApi): SettingsFile {
  return { spec: api.specPath, upstream: { url: api.url }, limits: { resultChars: 2_000_000 } };
}

/** Creates a target that requests `payload` from `vitrine`, and requires exactly `payload.expectedResult`. */
export function createVitrineTarget(vitrine: McpProcess, payload: Payload): BenchmarkTarget {
  return {
    processes: [vitrine],
    async call() {
      const text = await callToolForText(vitrine.rpc, payload.toolName, payload.args);
      if (text !== payload.expectedResult)
        throw new Error(`Vitrine's result for "${payload.label}" differs from expectedResult: ${text.slice(0, 500)}`);
    },
  };
}
