/**
 * Counts the API requests that queries cost on a list of 100,000 rows at 100 a page. With BENCH_BASELINE, each scenario
 * also runs on that build. BENCH_ROWS sets the number of rows, and BENCH_ONLY selects scenarios by label.
 */
import { resolve } from "node:path";
import { runDjangoThrottleBenchmark } from "./support/django-throttle.ts";
import { isLabelSelected, measureElapsedMs } from "./support/measure.ts";
import { createTempPath, stopProcesses } from "./support/process.ts";
import { QUOTA_API_PAGE_SIZE, startQuotaApi } from "./support/quota-api.ts";
import { type QuotaScenario, verifyTotals } from "./support/quota-scenario.ts";
import { type BenchmarkServer, CLI_PATH, launchVitrine } from "./support/servers.ts";
import { STORE_SCENARIOS } from "./support/store-scenarios.ts";
import { SUBSET_SCENARIOS } from "./support/subset-scenarios.ts";
import { printTable, type TableRow } from "./support/table.ts";

const ROW_COUNT = Number(process.env.BENCH_ROWS ?? 100_000);

const SCENARIOS: QuotaScenario[] = [
  {
    label: "Disconnect halfway, then repeat",
    async run({ api, launchServer, measure }) {
      const server = await launchServer();
      const controller = new AbortController();
      api.onRequest = () => {
        if (api.requestCount >= api.rows.length / QUOTA_API_PAGE_SIZE / 2) controller.abort();
      };
      await measure(async () => {
        await verifyTotals(server, api, controller.signal).catch((error: unknown) => {
          if (!controller.signal.aborted) throw error;
        });
        await verifyTotals(server, api);
      });
    },
  },
  {
    label: "Four queries at once",
    async run({ api, launchServer, measure }) {
      const server = await launchServer();
      await measure(() => Promise.all(Array.from({ length: 4 }, () => verifyTotals(server, api))));
    },
  },
  ...SUBSET_SCENARIOS,
  ...STORE_SCENARIOS,
];

export async function runBenchmark(): Promise<void> {
  const baselinePath = process.env.BENCH_BASELINE && resolve(process.env.BENCH_BASELINE);
  const rows: TableRow[] = [];
  for (const scenario of SCENARIOS.filter(({ label }) => isLabelSelected(label))) {
    const baselineCells = baselinePath ? await runScenario(scenario, baselinePath) : [];
    rows.push([scenario.label, ...(await runScenario(scenario, CLI_PATH)), ...baselineCells]);
  }
  if (rows.length > 0)
    printTable(
      `${ROW_COUNT.toLocaleString("en")} rows at ${QUOTA_API_PAGE_SIZE} a page`,
      ["Scenario", "Requests", "ms", ...(baselinePath ? ["Baseline requests", "Baseline ms"] : [])],
      rows,
    );
  if (isLabelSelected("Django throttle"))
    await runDjangoThrottleBenchmark({ "This build": CLI_PATH, ...(baselinePath && { Baseline: baselinePath }) });
}

/** Runs `scenario` on the build at `cliPath`. Returns the requests and the milliseconds that it measured. */
async function runScenario(scenario: QuotaScenario, cliPath: string): Promise<number[]> {
  const api = await startQuotaApi(ROW_COUNT);
  const servers: BenchmarkServer[] = [];
  const store = createTempPath("-store");
  let cells: number[] = [];
  await scenario.run({
    api,
    isBaseline: cliPath !== CLI_PATH,
    async launchServer(settings = {}) {
      // The default limit of 0.2.0 leaves no requests for verification after 1,000 pages.
      const limits = { ...(cliPath !== CLI_PATH && { requestsPerCall: 20_000 }), ...settings.limits };
      const commonSettings = { spec: api.specPath, upstream: { url: api.url }, store };
      // The baseline may not have the `sql` section.
      const sql = cliPath === CLI_PATH ? settings.sql : undefined;
      const server = await launchVitrine({ ...commonSettings, ...settings, sql, limits }, { cliPath });
      servers.push(server);
      return server;
    },
    async measure(task) {
      const initialRequestCount = api.requestCount;
      const elapsedMs = await measureElapsedMs(task);
      cells = [api.requestCount - initialRequestCount, elapsedMs];
    },
  });
  await stopProcesses(servers);
  api.close();
  return cells;
}
