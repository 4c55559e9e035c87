/** Measures SQL queries: the receivables aging of the sample dataset, and long lists from an API with no latency. */
import { deepStrictEqual, ok } from "node:assert";
import type { SqlQueryResult } from "../src/core/sql-result.ts";
import { startSampleApi } from "../src/demo/sample-api.ts";
import { FINANCE_SPEC_PATH } from "../src/package.ts";
import { getCompetitorInvoicesToolName, launchCompetitor } from "./support/competitor.ts";
import { benchmarkGuardOverhead } from "./support/guard-overhead.ts";
import {
  buildTotalsSql,
  DEFAULT_LONG_LIST_CASE,
  type LongListCase,
  type LongListMetrics,
  launchLongListApi,
  measureLongList,
} from "./support/long-list.ts";
import { measureElapsedMs, measureMedian } from "./support/measure.ts";
import { stopProcesses } from "./support/process.ts";
import { callToolForText } from "./support/rpc-client.ts";
import { launchVitrine } from "./support/servers.ts";
import { printTable, type TableRow } from "./support/table.ts";

const AGING_SQL = "SELECT * FROM receivables_ageing(DATE '2026-12-31')";
const PAGE_SIZE = 100;

/** Each query computes the same totals from different fields. */
const LONG_LIST_CASES: LongListCase[] = [
  DEFAULT_LONG_LIST_CASE,
  { variant: "non-ASCII", rowCount: 100_000, sql: buildTotalsSql({ currency: "right(buyer, 3)" }) },
  { variant: "deep", rowCount: 100_000, sql: buildTotalsSql({ amount: "ledger.entry.split.sums.gross" }) },
  { variant: "long numbers", rowCount: 100_000, sql: buildTotalsSql({ amount: "balance - 90000000000000000" }) },
  { variant: "every column", rowCount: 100_000, sql: buildTotalsSql({ source: "(SELECT * FROM invoices)" }) },
  { ...DEFAULT_LONG_LIST_CASE, rowCount: 300_000 },
  { ...DEFAULT_LONG_LIST_CASE, rowCount: 1_000_000 },
];

export async function runBenchmark(): Promise<void> {
  await benchmarkAgingQuery();
  await benchmarkGuardOverhead();
  await benchmarkLongLists();
}

async function benchmarkAgingQuery(): Promise<void> {
  const api = await startSampleApi({ invoiceCount: 2000 });
  const vitrine = await launchVitrine({ upstream: { url: api.url } });
  const outstandingCents = api.dataset.invoices
    .filter(({ status, currency }) => status === "issued" && currency === "PLN")
    .reduce((sum, { amount, amountPaid }) => sum + Math.round(amount * 100) - Math.round(amountPaid * 100), 0);
  let resultLength = 0;
  const measureQueryMs = ({ fresh }: { fresh: boolean }): Promise<number> =>
    measureElapsedMs(async () => {
      const text = await callToolForText(vitrine.rpc, "sql.query", { sql: AGING_SQL, fresh });
      const { rows }: SqlQueryResult = JSON.parse(text);
      deepStrictEqual(rows.find(([currency]) => currency === "PLN")?.at(-1), (outstandingCents / 100).toFixed(4));
      resultLength = text.length;
    });
  const coldMs = await measureQueryMs({ fresh: false });
  const refetchMs = await measureMedian(5, () => measureQueryMs({ fresh: true }));
  const repeatedMs = await measureMedian(21, () => measureQueryMs({ fresh: false }));
  printTable(
    "Receivables aging over 2,000 invoices, in one call",
    ["Result characters", "Cold, with worker startup, ms", "Refetched, ms", "Repeated, ms"],
    [[resultLength, coldMs, refetchMs, repeatedMs]],
  );
  await Promise.all([vitrine.stop(), api.close()]);
}

async function benchmarkLongLists(): Promise<void> {
  const rows: TableRow[] = [];
  for (const listCase of LONG_LIST_CASES) {
    const { coldQueryMs, repeatedQueryMs, peakMemoryMb, medianGetMs, maxGetMs } = await measureMedianRun(listCase);
    rows.push([
      listCase.variant,
      listCase.rowCount,
      coldQueryMs / 1000,
      (coldQueryMs * 1000) / listCase.rowCount,
      repeatedQueryMs,
      peakMemoryMb ?? "?",
      medianGetMs,
      maxGetMs,
    ]);
  }
  const competitorFetchMs = await measureCompetitorFetchMs(DEFAULT_LONG_LIST_CASE);
  rows.push(["competitor, fetch only", DEFAULT_LONG_LIST_CASE.rowCount, competitorFetchMs / 1000]);
  printTable(
    `SQL over invoices with two lines each, ${PAGE_SIZE} per page, in a new server`,
    [
      "Variant",
      "Rows",
      "Cold, s",
      "µs per row",
      "Repeated, ms",
      "Peak MB, server and worker",
      "Concurrent get, median ms",
      "Concurrent get, max ms",
    ],
    rows,
  );
}

/** Returns the metrics of the run with the median cold query time. A case above 100,000 rows runs only once. */
async function measureMedianRun(listCase: LongListCase): Promise<LongListMetrics> {
  const runCount = listCase.rowCount > 100_000 ? 1 : 3;
  const runs: LongListMetrics[] = [];
  while (runs.length < runCount) runs.push(await measureLongList(listCase));
  runs.sort((left, right) => left.coldQueryMs - right.coldQueryMs);
  return runs[Math.floor(runCount / 2)] as LongListMetrics;
}

/** Times fetching every page of `listCase` through the competitor. It has no SQL, so its caller must aggregate the rows. */
async function measureCompetitorFetchMs(listCase: LongListCase): Promise<number> {
  const api = await launchLongListApi(listCase);
  const competitor = await launchCompetitor(api.url, FINANCE_SPEC_PATH);
  const toolName = await getCompetitorInvoicesToolName(competitor);
  const elapsedMs = await measureElapsedMs(async () => {
    for (let page = 1; page * PAGE_SIZE <= listCase.rowCount; page++) {
      const text = await callToolForText(competitor.rpc, toolName, { itemsPerPage: PAGE_SIZE, page });
      ok(text.includes(`"/invoices/${page * PAGE_SIZE}"`));
    }
  });
  await stopProcesses([competitor, api]);
  return elapsedMs;
}
