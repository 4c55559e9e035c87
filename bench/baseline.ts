/**
 * Compares this build with another build of Vitrine, in about three minutes:
 * `BENCH_BASELINE=../previous-release/dist/cli.js npm run bench -- baseline`. BENCH_ONLY selects comparisons by label.
 *
 * The speed of a shared machine can change twofold within minutes. The builds therefore alternate in short rounds,
 * and the reported ratio is the median of the per-round ratios, not the ratio of the two medians.
 */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { DEFAULT_LONG_LIST_CASE, measureLongList } from "./support/long-list.ts";
import { computeMedian, computeQuantile, isLabelSelected, measureCpuRound } from "./support/measure.ts";
import { GET_PAYLOAD, type Payload, TYPICAL_PAYLOADS } from "./support/payloads.ts";
import { stopProcesses } from "./support/process.ts";
import {
  type BenchmarkServer,
  buildFixedApiSettings,
  CLI_PATH,
  createVitrineTarget,
  type FixedApi,
  launchFixedApi,
  launchVitrine,
} from "./support/servers.ts";
import {
  launchVitrineWithFlags,
  measureDemoFirstCallMs,
  measureFirstCallMs,
  measureFirstToolList,
  STARTUP_SPECS,
} from "./support/startup.ts";
import { printTable, type TableRow } from "./support/table.ts";

/** CPU per call differs between two processes of the same build, so the rounds are spread over several pairs. */
const SERVER_PAIR_COUNT = 5;
const CPU_ROUND_MS = 150;
/** Low enough that a round of the 1 MB list ends near `CPU_ROUND_MS`. Smaller payloads use the default of 32. */
const LARGE_PAYLOAD_CONCURRENCY = 8;
const LARGE_PAYLOAD_CHARS = 500_000;
const SQL_REPEAT_COUNT = 9;
/** How long each phase alternates, so a slower machine runs fewer rounds. The first three are per server pair. */
const DURATIONS_MS = {
  serverWarmup: 3000,
  payloadWarmup: 1000,
  cpuPerCall: 2200,
  firstToolList: 14_000,
  firstCall: 8000,
  sql: 50_000,
};

/** One value for each of the two builds. */
interface BuildPair<Value> {
  current: Value;
  baseline: Value;
}

export async function runBenchmark(): Promise<void> {
  const cliPaths = { current: CLI_PATH, baseline: getBaselineCliPath() };
  const api = await launchFixedApi();
  const rows = [
    ...(await compareCpuPerCall(cliPaths, api)),
    ...(await compareFirstToolList(cliPaths, api)),
    ...(await compareFirstCall(cliPaths, api)),
    ...(await compareSqlQuery(cliPaths)),
  ];
  printTable(
    `This build and ${cliPaths.baseline}, in ms (medians; a ratio above 1 means that this build is slower)`,
    ["Metric", "This build", "Baseline", "÷ baseline", "Quartiles of the ratio", "Rounds"],
    rows,
  );
  await api.stop();
}

function getBaselineCliPath(): string {
  const path = process.env.BENCH_BASELINE;
  if (path && existsSync(path)) return resolve(path);
  const problem = path ? `is "${path}", which does not exist` : "is not set";
  console.error(`BENCH_BASELINE ${problem}. Set it to the path of dist/cli.js in another build of Vitrine.`);
  process.exit(2);
}

async function compareCpuPerCall(cliPaths: BuildPair<string>, api: FixedApi): Promise<TableRow[]> {
  const comparisons = TYPICAL_PAYLOADS.map((payload) => ({
    label: `CPU per call: ${payload.label}`,
    payload,
    rounds: [] as BuildPair<number>[],
  })).filter(({ label }) => isLabelSelected(label));
  if (comparisons.length === 0) return [];
  for (let pairIndex = 0; pairIndex < SERVER_PAIR_COUNT; pairIndex++) {
    const servers = await mapBuilds(cliPaths, (cliPath) => launchVitrine(buildFixedApiSettings(api), { cliPath }));
    // Small calls are the fastest way to get the code that all payloads share compiled by the JIT.
    await measureCpuRounds(servers, GET_PAYLOAD, DURATIONS_MS.serverWarmup);
    for (const { payload, rounds } of comparisons) {
      await measureCpuRounds(servers, payload, DURATIONS_MS.payloadWarmup);
      rounds.push(...(await measureCpuRounds(servers, payload, DURATIONS_MS.cpuPerCall)));
    }
    await stopProcesses(Object.values(servers));
  }
  return comparisons.map(({ label, rounds }) => summarizeRounds(label, rounds));
}

function measureCpuRounds(
  servers: BuildPair<BenchmarkServer>,
  payload: Payload,
  durationMs: number,
): Promise<BuildPair<number>[]> {
  const concurrency = payload.body.length > LARGE_PAYLOAD_CHARS ? LARGE_PAYLOAD_CONCURRENCY : undefined;
  return measureBuildsAlternately(servers, durationMs, (server) =>
    measureCpuRound(createVitrineTarget(server, payload), CPU_ROUND_MS, concurrency),
  );
}

async function compareFirstToolList(cliPaths: BuildPair<string>, api: FixedApi): Promise<TableRow[]> {
  const rows: TableRow[] = [];
  for (const { label: specLabel, specPath, minToolCount } of STARTUP_SPECS) {
    const label = `Start to first tools/list: ${specLabel}`;
    if (!isLabelSelected(label)) continue;
    const rounds = await measureBuildsAlternately(cliPaths, DURATIONS_MS.firstToolList, async (cliPath) => {
      const { server, startupMs } = await measureFirstToolList(
        () => launchVitrineWithFlags(api.url, specPath, cliPath),
        minToolCount,
      );
      await server.stop();
      return startupMs;
    });
    rows.push(summarizeRounds(label, rounds));
  }
  return rows;
}

async function compareFirstCall(cliPaths: BuildPair<string>, api: FixedApi): Promise<TableRow[]> {
  const measureServeFirstCallMs = (cliPath: string): Promise<number> =>
    measureFirstCallMs(
      () => launchVitrineWithFlags(api.url, api.specPath, cliPath),
      (server) => createVitrineTarget(server, GET_PAYLOAD).call(),
    );
  const rows: TableRow[] = [];
  for (const [label, measureSample] of [
    ["Start to first call result: vitrine serve", measureServeFirstCallMs],
    ["Start to first call result: vitrine demo", measureDemoFirstCallMs],
  ] as const) {
    if (!isLabelSelected(label)) continue;
    rows.push(summarizeRounds(label, await measureBuildsAlternately(cliPaths, DURATIONS_MS.firstCall, measureSample)));
  }
  return rows;
}

async function compareSqlQuery(cliPaths: BuildPair<string>): Promise<TableRow[]> {
  const label = "SQL over 100,000 rows";
  if (!isLabelSelected(label)) return [];
  const rounds = await measureBuildsAlternately(cliPaths, DURATIONS_MS.sql, (cliPath) =>
    measureLongList(DEFAULT_LONG_LIST_CASE, { cliPath, repeatCount: SQL_REPEAT_COUNT }),
  );
  const selectMetric = (metric: "coldQueryMs" | "repeatedQueryMs"): BuildPair<number>[] =>
    rounds.map(({ current, baseline }) => ({ current: current[metric], baseline: baseline[metric] }));
  return [
    summarizeRounds(`${label}: cold`, selectMetric("coldQueryMs")),
    summarizeRounds(`${label}: repeated`, selectMetric("repeatedQueryMs")),
  ];
}

/** Applies `mapValue` to the value of the current build, waits for it, and then applies it to that of the baseline. */
async function mapBuilds<Input, Output>(
  inputs: BuildPair<Input>,
  mapValue: (input: Input) => Promise<Output>,
): Promise<BuildPair<Output>> {
  return { current: await mapValue(inputs.current), baseline: await mapValue(inputs.baseline) };
}

/**
 * Calls `measureSample` once per build in each round, until `durationMs` has elapsed. The order is reversed in every
 * round and the round count is even, so each build runs first equally often.
 */
async function measureBuildsAlternately<Input, Sample>(
  inputs: BuildPair<Input>,
  durationMs: number,
  measureSample: (input: Input) => Promise<Sample>,
): Promise<BuildPair<Sample>[]> {
  const deadline = performance.now() + durationMs;
  const rounds: BuildPair<Sample>[] = [];
  while (performance.now() < deadline) {
    rounds.push({ current: await measureSample(inputs.current), baseline: await measureSample(inputs.baseline) });
    rounds.push({ baseline: await measureSample(inputs.baseline), current: await measureSample(inputs.current) });
  }
  return rounds;
}

function summarizeRounds(label: string, rounds: BuildPair<number>[]): TableRow {
  const ratios = rounds.map(({ current, baseline }) => current / baseline);
  return [
    label,
    computeMedian(rounds.map(({ current }) => current)),
    computeMedian(rounds.map(({ baseline }) => baseline)),
    computeMedian(ratios),
    [0.25, 0.75].map((fraction) => computeQuantile(ratios, fraction).toFixed(2)).join(" to "),
    rounds.length,
  ];
}
