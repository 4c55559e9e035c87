/** Measures a query over five profiles whose APIs have latency, against the same query on the slowest alone. */
import { deepStrictEqual } from "node:assert";
import type { SqlQueryResult } from "../src/core/sql-result.ts";
import { startSampleApi } from "../src/demo/sample-api.ts";
import { measureElapsedMs, measureMedian } from "./support/measure.ts";
import { stopProcesses } from "./support/process.ts";
import { callToolForText } from "./support/rpc-client.ts";
import { launchVitrine } from "./support/servers.ts";
import { printTable } from "./support/table.ts";

/** The last profile is the slowest. */
const LATENCIES_MS = [100, 150, 200, 250, 300];
const MAX_TIME_RATIO = 1.5;

export async function runBenchmark(invoiceCount = 2000, runCount = 5): Promise<void> {
  const apis = await Promise.all(LATENCIES_MS.map((latencyMs) => startSampleApi({ invoiceCount, latencyMs })));
  const profiles = apis.map(({ url }, index) => [
    `company${index + 1}`,
    { roles: ["controller"], upstream: { url, auth: { bearer: "demo" } } },
  ]);
  const vitrine = await launchVitrine({
    upstream: { url: apis[0]?.url },
    identity: { path: "/me" },
    profiles: Object.fromEntries(profiles),
  });
  const rowsPerProfile = apis[0]?.dataset.invoices.length ?? 0;

  const measureQueryMs = (schemaName: string, profileCount: number): Promise<number> =>
    measureElapsedMs(async () => {
      const sql = `SELECT currency, sum(amount), count(*) FROM ${schemaName}.invoices GROUP BY currency`;
      const { rows }: SqlQueryResult = JSON.parse(
        await callToolForText(vitrine.rpc, "sql.query", { sql, fresh: true }),
      );
      deepStrictEqual(
        rows.reduce((sum, row) => sum + Number(row[2]), 0),
        profileCount * rowsPerProfile,
      );
    });
  const slowestMs = await measureMedian(runCount, () => measureQueryMs(`company${apis.length}`, 1));
  const unionMs = await measureMedian(runCount, () => measureQueryMs("all_profiles", apis.length));
  printTable(
    `Totals over ${invoiceCount.toLocaleString("en")} invoices in each profile, read in full, with latencies of ${LATENCIES_MS.join(", ")} ms`,
    ["Slowest profile alone (ms)", "Five profiles (ms)", "Ratio", "Target"],
    [[slowestMs, unionMs, unionMs / slowestMs, `at most ${MAX_TIME_RATIO}`]],
  );
  await stopProcesses([vitrine]);
  await Promise.all(apis.map((api) => api.close()));
}
