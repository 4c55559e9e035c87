/** Measures a SQL aggregation over the invoices of long-list-api.mjs. */
import { deepStrictEqual, ok } from "node:assert";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { SqlQueryResult } from "../../src/core/sql-result.ts";
import { resolvePackagePath } from "../../src/package.ts";
import { computeMedian, measureElapsedMs, measureMedian } from "./measure.ts";
import { launchServer, type ServerProcess, stopProcesses } from "./process.ts";
import { callToolForText } from "./rpc-client.ts";
import { type BenchmarkServer, launchVitrine } from "./servers.ts";

export interface LongListCase {
  /** The label. For some variants, long-list-api.mjs also adds a field to each row. */
  variant: string;
  rowCount: number;
  /** Must return the currency, row count and total amount of each currency. */
  sql: string;
}

export interface LongListMetrics {
  /** The first query in a new server, which includes fetching every row. */
  coldQueryMs: number;
  /** The same query on cached rows. */
  repeatedQueryMs: number;
  peakMemoryMb: number | undefined;
  /** The latency of `invoices.get` calls made during the cold query. */
  medianGetMs: number;
  maxGetMs: number;
}

const GET_INTERVAL_MS = 50;

export const DEFAULT_LONG_LIST_CASE: LongListCase = { variant: "default", rowCount: 100_000, sql: buildTotalsSql() };

/** Builds a query for the totals per currency, from SQL expressions for the `currency`, `amount` and `source`. */
export function buildTotalsSql({ currency = "currency", amount = "amount", source = "invoices" } = {}): string {
  return `SELECT ${currency}, count(*), sum(${amount}) FROM ${source} GROUP BY ALL ORDER BY ALL`;
}

export function launchLongListApi({ rowCount, variant }: LongListCase): Promise<ServerProcess> {
  const scriptPath = resolvePackagePath("bench/support/long-list-api.mjs");
  return launchServer((port) => [scriptPath, port, String(rowCount), variant]);
}

/** Runs the query of `listCase` in a new server from the build at `cliPath`: once cold, then `repeatCount` times. */
export async function measureLongList(
  listCase: LongListCase,
  { cliPath, repeatCount = 1 }: { cliPath?: string; repeatCount?: number } = {},
): Promise<LongListMetrics> {
  const api = await launchLongListApi(listCase);
  const vitrine = await launchVitrine({ upstream: { url: api.url }, limits: { requestsPerCall: 20_000 } }, { cliPath });
  const expectedRows = computeExpectedTotals(listCase.rowCount);
  const measureQueryMs = (): Promise<number> =>
    measureElapsedMs(async () => {
      const text = await callToolForText(vitrine.rpc, "sql.query", { sql: listCase.sql });
      deepStrictEqual((JSON.parse(text) as SqlQueryResult).rows, expectedRows);
    });

  const coldQuery = measureQueryMs();
  const getLatenciesMs = await measureGetLatencies(vitrine, coldQuery);
  const metrics = {
    coldQueryMs: await coldQuery,
    repeatedQueryMs: await measureMedian(repeatCount, measureQueryMs),
    peakMemoryMb: readPeakMemoryMb(vitrine),
    medianGetMs: computeMedian(getLatenciesMs),
    maxGetMs: Math.max(...getLatenciesMs),
  };
  await stopProcesses([vitrine, api]);
  return metrics;
}

/** Invoice n has an amount of n cents, in EUR if n is even and in PLN if it is odd. `rowCount` must be even. */
export function computeExpectedTotals(rowCount: number): (string | number)[][] {
  const rowsPerCurrency = rowCount / 2;
  return [
    ["EUR", rowsPerCurrency, ((rowsPerCurrency * (rowsPerCurrency + 1)) / 100).toFixed(4)],
    ["PLN", rowsPerCurrency, (rowsPerCurrency ** 2 / 100).toFixed(4)],
  ];
}

/** Calls `invoices.get` at intervals until `pendingQuery` settles. Returns each call's latency in milliseconds. */
async function measureGetLatencies(vitrine: BenchmarkServer, pendingQuery: Promise<unknown>): Promise<number[]> {
  let isPending = true;
  void Promise.allSettled([pendingQuery]).then(() => {
    isPending = false;
  });
  const getInvoice = async (): Promise<void> =>
    ok((await callToolForText(vitrine.rpc, "invoices.get", { id: 7 })).includes('"id":7,'));
  const latenciesMs: number[] = [];
  await sleep(GET_INTERVAL_MS);
  while (isPending) {
    latenciesMs.push(await measureElapsedMs(getInvoice));
    await sleep(GET_INTERVAL_MS);
  }
  return latenciesMs;
}

/**
 * Sums the peak resident memory of the server and of each SQL worker, which is an upper bound on their combined peak.
 * Reads /proc, so it returns `undefined` on a system other than Linux.
 */
export function readPeakMemoryMb({ child: { pid } }: BenchmarkServer): number | undefined {
  if (process.platform !== "linux") return undefined;
  const workerPids = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  const readPeakKb = (processId: string): number =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${processId}/status`, "utf8"))?.[1]);
  return [String(pid), ...workerPids].map(readPeakKb).reduce((sum, peakKb) => sum + peakKb) / 1024;
}
