/** Compares a query over a CSV file with the same query over the same rows from an API with no latency. */
import { deepStrictEqual } from "node:assert";
import { mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { SqlQueryResult } from "../src/core/sql-result.ts";
import { buildTotalsSql, computeExpectedTotals, launchLongListApi } from "./support/long-list.ts";
import { measureElapsedMs, measureMedian } from "./support/measure.ts";
import { stopProcesses, writeTempJsonFile } from "./support/process.ts";
import { callToolForText, createRpcClient } from "./support/rpc-client.ts";
import { launchVitrineCommand } from "./support/servers.ts";
import { printTable, type TableRow } from "./support/table.ts";

const RUN_COUNT = 3;

export async function runBenchmark(rowCount = 100_000): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), "vitrine-bench-"));
  const api = await launchLongListApi({ variant: "flat", rowCount, sql: "" });
  const invoices: Record<string, string | number>[] = [];
  for (let page = 1; invoices.length < rowCount; page++) {
    const response = await fetch(`${api.url}/invoices?itemsPerPage=100&page=${page}`);
    invoices.push(...((await response.json()) as { "hydra:member": typeof invoices })["hydra:member"]);
  }
  const rows = [Object.keys(invoices[0] ?? {}), ...invoices.map(Object.values)];
  const total = computeExpectedTotals(rowCount).reduce((sum, [, , amount]) => sum + Number(amount), 0);
  const totalRow = (rows[0] as string[]).map((name, index) => (name === "amount" ? total : index === 0 ? "Total" : ""));
  const germanLines = [...rows, totalRow].map((cells) => cells.map((cell) => `"${formatGermanCell(cell)}"`).join(";"));
  writeBackdatedFile(join(directory, "plain.csv"), rows.map((cells) => cells.join(",")).join("\n"));
  writeBackdatedFile(join(directory, "formatted.csv"), ["Rechnungen 2026", "", ...germanLines].join("\r\n"));

  async function measureColdQueryMs(source: string): Promise<number> {
    const limits = { requestsPerCall: 20_000 };
    const settings = {
      upstream: { url: api.url, auth: { bearer: "demo" } },
      sql: { files: directory, store: "memory" as const },
      limits,
    };
    // Files serve only local callers and verified roles.
    const vitrine = await launchVitrineCommand(["serve", "--trust-local", "--config", writeTempJsonFile(settings)]);
    const rpc = createRpcClient(vitrine.url, { token: "" });
    const elapsedMs = await measureElapsedMs(async () => {
      const text = await callToolForText(rpc, "sql.query", { sql: buildTotalsSql({ source }) });
      deepStrictEqual((JSON.parse(text) as SqlQueryResult).rows, computeExpectedTotals(rowCount));
    });
    await vitrine.stop();
    return elapsedMs;
  }

  const tableRows: TableRow[] = [];
  let apiMs: number | undefined;
  for (const [label, source] of [
    ["API, 100 rows per page", "invoices"],
    ["CSV", "files.plain"],
    ["CSV with quotes, a title, a total, decimal commas and dotted dates", "files.formatted"],
  ] as const) {
    const elapsedMs = await measureMedian(RUN_COUNT, () => measureColdQueryMs(source));
    apiMs ??= elapsedMs;
    tableRows.push([label, elapsedMs / 1000, elapsedMs / apiMs]);
  }
  printTable(
    `${rowCount} rows read and grouped, in a new server`,
    ["Source", "Cold, s", "Ratio to the API"],
    tableRows,
  );
  await stopProcesses([api]);
  rmSync(directory, { recursive: true });
}

function formatGermanCell(value: string | number): string {
  if (typeof value === "string") return value.replace(/^(\d{4})-(\d\d)-(\d\d)$/, "$3.$2.$1");
  return Number.isInteger(value)
    ? String(value)
    : value
        .toFixed(2)
        .replace(".", ",")
        .replace(/\B(?=(\d{3})+,)/g, ".");
}

/** Writes a file with an old modification time, so that the server does not wait for further writes. */
function writeBackdatedFile(path: string, text: string): void {
  writeFileSync(path, text);
  utimesSync(path, 0, 0);
}
