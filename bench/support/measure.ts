import type { MeasuredProcess } from "./process.ts";

export interface BenchmarkTarget {
  /** The processes whose CPU time is counted. */
  processes: MeasuredProcess[];
  /** Makes one call. Throws unless the response is correct. */
  call(): Promise<unknown>;
}

const ROUND_COUNT = 3;
const DEFAULT_CONCURRENCY = 32;

/** Whether `label` matches the regular expression in BENCH_ONLY. Every label matches if the variable is not set. */
export function isLabelSelected(label: string): boolean {
  return new RegExp(process.env.BENCH_ONLY ?? "").test(label);
}

/** Calls `target`, `concurrency` calls at a time, for about `durationMs`. Returns the number of calls. */
async function generateLoad(
  target: BenchmarkTarget,
  durationMs: number,
  concurrency = DEFAULT_CONCURRENCY,
): Promise<number> {
  const deadline = performance.now() + durationMs;
  let callCount = 0;
  const callUntilDeadline = async (): Promise<void> => {
    for (; performance.now() < deadline; callCount++) await target.call();
  };
  await Promise.all(Array.from({ length: concurrency }, callUntilDeadline));
  return callCount;
}

/** Returns the CPU milliseconds per call of `target` in one round of load that lasts about `roundMs`. */
export async function measureCpuRound(target: BenchmarkTarget, roundMs: number, concurrency?: number): Promise<number> {
  const startCpuMs = await getCpuMs(target);
  const callCount = await generateLoad(target, roundMs, concurrency);
  return ((await getCpuMs(target)) - startCpuMs) / callCount;
}

/**
 * Returns the median CPU milliseconds per call of each of `targets`, after warming each up for `warmupMs`.
 * The targets alternate in rounds of `roundMs`, so that a change in machine speed affects all of them.
 */
export async function measureCpuPerCall(
  targets: BenchmarkTarget[],
  { warmupMs = 4000, roundMs = 2000, concurrency = DEFAULT_CONCURRENCY } = {},
): Promise<number[]> {
  for (const target of targets) await generateLoad(target, warmupMs, concurrency);
  const samplesByTarget = targets.map((): number[] => []);
  for (let round = 0; round < ROUND_COUNT; round++) {
    for (const [index, target] of targets.entries())
      samplesByTarget[index]?.push(await measureCpuRound(target, roundMs, concurrency));
  }
  return samplesByTarget.map(computeMedian);
}

async function getCpuMs({ processes }: BenchmarkTarget): Promise<number> {
  const usages = await Promise.all(processes.map((measuredProcess) => measuredProcess.getUsage()));
  return usages.reduce((sum, { cpuMs }) => sum + cpuMs, 0);
}

export async function measureElapsedMs(operation: () => Promise<unknown>): Promise<number> {
  const startTime = performance.now();
  await operation();
  return performance.now() - startTime;
}

/** Calls `measureSample` `sampleCount` times in sequence, and returns the median of its results. */
export async function measureMedian(sampleCount: number, measureSample: () => Promise<number>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < sampleCount) samples.push(await measureSample());
  return computeMedian(samples);
}

export function computeMedian(samples: number[]): number {
  return computeQuantile(samples, 0.5);
}

/** Returns the quantile of `samples` at `fraction` (0 to 1), interpolating between the two nearest samples. */
export function computeQuantile(samples: number[], fraction: number): number {
  const sortedSamples = samples.toSorted((left, right) => left - right);
  const rank = (samples.length - 1) * fraction;
  const lower = sortedSamples[Math.floor(rank)] ?? Number.NaN;
  const upper = sortedSamples[Math.ceil(rank)] ?? Number.NaN;
  return lower + (upper - lower) * (rank % 1);
}
