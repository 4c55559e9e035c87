/** Measures `sql.export`: the time of a workbook against the cold load of its rows, and the memory of a long CSV file. */
import { equal } from "node:assert";
import type { SqlExportResult } from "../src/core/sql-result.ts";
import { MIB } from "../src/core/units.ts";
import { DEFAULT_LONG_LIST_CASE, launchLongListApi, measureLongList, readPeakMemoryMb } from "./support/long-list.ts";
import { measureElapsedMs } from "./support/measure.ts";
import { stopProcesses } from "./support/process.ts";
import { callToolForText } from "./support/rpc-client.ts";
import { type BenchmarkServer, launchVitrine } from "./support/servers.ts";
import { printTable, type TableRow } from "./support/table.ts";

/** BENCH_SCALE=0.01 is a quick check that the benchmark runs. */
const SCALE = Number(process.env.BENCH_SCALE ?? 1);
const INVOICES_SQL =
  "SELECT id, name, status, client, currency, amountNet, amountTax, amount, issueDate, dueDate FROM invoices";

export async function runBenchmark(): Promise<void> {
  await benchmarkWorkbook(100_000 * SCALE);
  await benchmarkCsvMemory([100_000, 300_000, 1_000_000].map((rowCount) => rowCount * SCALE));
}

async function benchmarkWorkbook(rowCount: number): Promise<void> {
  const listCase = { ...DEFAULT_LONG_LIST_CASE, rowCount };
  const { coldQueryMs } = await measureLongList(listCase);
  const api = await launchLongListApi(listCase);
  const vitrine = await launchVitrine({ upstream: { url: api.url } });
  const cold = await measureExport(vitrine, INVOICES_SQL, "xlsx", rowCount);
  const repeated = await measureExport(vitrine, INVOICES_SQL, "xlsx", rowCount);
  await stopProcesses([vitrine, api]);
  printTable(
    "Invoices with 10 columns to xlsx, with the download. Each cold figure is from a new server",
    ["Rows", "Cold load, s", "Cold load and export, s", "Ratio", "Export of loaded rows, s", "File, MB"],
    [[rowCount, coldQueryMs / 1000, cold.ms / 1000, cold.ms / coldQueryMs, repeated.ms / 1000, cold.sizeMb]],
  );
}

/** The query generates its rows, so that no loaded table hides the memory of the export itself. */
async function benchmarkCsvMemory(rowCounts: number[]): Promise<void> {
  const api = await launchLongListApi(DEFAULT_LONG_LIST_CASE);
  const rows: TableRow[] = [];
  for (const rowCount of rowCounts) {
    const vitrine = await launchVitrine({ upstream: { url: api.url } });
    const sql = `SELECT range AS id, 'FV/2026/' || range AS name, repeat('memo ', 12) AS memo, range * 0.01 AS amount,
      DATE '2026-01-01' + (range % 365)::INTEGER AS issued FROM range(${rowCount})`;
    const { ms, sizeMb } = await measureExport(vitrine, sql, "csv", rowCount);
    rows.push([rowCount, ms / 1000, sizeMb, readPeakMemoryMb(vitrine) ?? "?"]);
    await vitrine.stop();
  }
  await api.stop();
  printTable(
    "Generated rows with 5 columns to CSV, with the download, in a new server",
    ["Rows", "Time, s", "File, MB", "Peak MB, server and worker"],
    rows,
  );
}

/** Exports `sql`, which must have `expectedRowCount` rows, and downloads the file. */
async function measureExport(
  vitrine: BenchmarkServer,
  sql: string,
  format: string,
  expectedRowCount: number,
): Promise<{ ms: number; sizeMb: number }> {
  let downloadedBytes = 0;
  const ms = await measureElapsedMs(async () => {
    const result: SqlExportResult = JSON.parse(await callToolForText(vitrine.rpc, "sql.export", { sql, format }));
    for await (const chunk of (await fetch(result.url as string)).body ?? []) downloadedBytes += chunk.length;
    equal(result.rowCount, expectedRowCount);
    equal(downloadedBytes, result.bytes);
  });
  return { ms, sizeMb: downloadedBytes / MIB };
}
