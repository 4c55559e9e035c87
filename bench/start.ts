/** Measures startup time, the cost of `tools/list` and idle memory, with a small spec and a very large one. */
import { equal } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { launchCompetitor } from "./support/competitor.ts";
import { computeMedian, measureElapsedMs, measureMedian } from "./support/measure.ts";
import { type BenchmarkServer, launchFixedApi } from "./support/servers.ts";
import { launchVitrineWithFlags, measureFirstToolList, STARTUP_SPECS } from "./support/startup.ts";
import { printTable, type TableRow } from "./support/table.ts";

const RUN_COUNT = 7;
const LIST_CALL_COUNT = 25;
const IDLE_MS = 500;

const METRIC_LABELS = [
  ["toolCount", "Tools listed"],
  ["startupMs", "Start to first tools/list, ms"],
  ["listMs", "tools/list, ms at the client, parsing included"],
  ["listCpuMs", "tools/list, CPU ms"],
  ["idleRssMb", "Idle memory, MB"],
] as const;

type StartupMetrics = Record<(typeof METRIC_LABELS)[number][0], number>;

export async function runBenchmark(): Promise<void> {
  const api = await launchFixedApi();
  const rows: TableRow[] = [];
  for (const { label, specPath, minToolCount } of STARTUP_SPECS) {
    const vitrineRuns: StartupMetrics[] = [];
    const competitorRuns: StartupMetrics[] = [];
    while (vitrineRuns.length < RUN_COUNT) {
      vitrineRuns.push(await measureStartup(() => launchVitrineWithFlags(api.url, specPath), minToolCount));
      competitorRuns.push(await measureStartup(() => launchCompetitor(api.url, specPath), minToolCount));
    }
    for (const [metric, metricLabel] of METRIC_LABELS) {
      const vitrineMedian = computeMedian(vitrineRuns.map((run) => run[metric]));
      const competitorMedian = computeMedian(competitorRuns.map((run) => run[metric]));
      rows.push([label, metricLabel, vitrineMedian, competitorMedian, vitrineMedian / competitorMedian]);
    }
  }
  printTable("Startup and tools/list", ["Spec", "Metric", "Vitrine", "Competitor", "÷ competitor"], rows);
  await api.stop();
}

async function measureStartup(
  launchMcpServer: () => Promise<BenchmarkServer>,
  minToolCount: number,
): Promise<StartupMetrics> {
  const { server, toolCount, startupMs } = await measureFirstToolList(launchMcpServer, minToolCount);
  await sleep(IDLE_MS);
  const idleUsage = await server.getUsage();
  const listTools = async (): Promise<void> => equal((await server.rpc("tools/list")).tools.length, toolCount);
  const listMs = await measureMedian(LIST_CALL_COUNT, () => measureElapsedMs(listTools));
  const listCpuMs = ((await server.getUsage()).cpuMs - idleUsage.cpuMs) / LIST_CALL_COUNT;
  await server.stop();
  return { toolCount, startupMs, listMs, listCpuMs, idleRssMb: idleUsage.rssMb };
}
