/** Measures CPU per call and startup time over stdio: for Vitrine, its bridge to an HTTP server, and the competitor. */

import { buildCompetitorArguments, createCompetitorTarget } from "./support/competitor.ts";
import { measureCpuPerCall, measureMedian } from "./support/measure.ts";
import { selectPayloads } from "./support/payloads.ts";
import { stopProcesses, writeTempJsonFile } from "./support/process.ts";
import {
  buildFixedApiSettings,
  CLI_PATH,
  createVitrineTarget,
  launchFixedApi,
  launchVitrine,
  RAISED_LIMITS,
} from "./support/servers.ts";
import { launchStdioServer } from "./support/stdio-client.ts";
import { printTable, type TableRow } from "./support/table.ts";

const STARTUP_RUN_COUNT = 5;

export async function runBenchmark(): Promise<void> {
  const api = await launchFixedApi();
  const settings = buildFixedApiSettings(api);
  const httpServer = await launchVitrine(settings);
  const configPath = writeTempJsonFile({ ...settings, limits: { ...RAISED_LIMITS, ...settings.limits } });
  const vitrineArgs = [CLI_PATH, "stdio", "--config", configPath];
  const bridgeArgs = [CLI_PATH, "stdio", "--remote", `${httpServer.url}/mcp`];
  const competitorArgs = buildCompetitorArguments(api.url, api.specPath);

  const startupTimesMs: number[] = [];
  for (const args of [vitrineArgs, bridgeArgs, competitorArgs])
    startupTimesMs.push(await measureMedian(STARTUP_RUN_COUNT, () => measureStartupMs(args)));

  const vitrine = await launchStdioServer(vitrineArgs);
  const bridge = await launchStdioServer(bridgeArgs);
  const competitor = await launchStdioServer(competitorArgs);
  const rows: TableRow[] = [];
  for (const payload of selectPayloads()) {
    const targets = [
      createVitrineTarget(vitrine, payload),
      createVitrineTarget(bridge, payload),
      createCompetitorTarget(competitor, payload),
    ];
    rows.push(buildTableRow(payload.label, await measureCpuPerCall(targets, { warmupMs: 3000, roundMs: 1500 })));
  }
  rows.push(buildTableRow("Start to first tools/list, elapsed ms", startupTimesMs));
  printTable(
    "CPU ms per call over stdio",
    ["Response", "Vitrine stdio", "Bridge, without its server", "Competitor stdio", "stdio ÷ competitor"],
    rows,
  );
  await stopProcesses([vitrine, bridge, competitor, httpServer, api]);
}

async function measureStartupMs(args: string[]): Promise<number> {
  const startTime = performance.now();
  const server = await launchStdioServer(args);
  const elapsedMs = performance.now() - startTime;
  await server.stop();
  return elapsedMs;
}

function buildTableRow(label: string, [vitrineMs = 0, bridgeMs = 0, competitorMs = 0]: number[]): TableRow {
  return [label, vitrineMs, bridgeMs, competitorMs, vitrineMs / competitorMs];
}
