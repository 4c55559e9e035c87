/** Measures CPU per call over HTTP, with validation, masking, rate limits and the audit log enabled. */
import { ok } from "node:assert";
import { Pool } from "undici";
import { resolvePackagePath } from "../src/package.ts";
import { createCompetitorTarget, launchCompetitor } from "./support/competitor.ts";
import { type BenchmarkTarget, measureCpuPerCall } from "./support/measure.ts";
import { type Payload, selectPayloads } from "./support/payloads.ts";
import { launchServer, stopProcesses } from "./support/process.ts";
import { createRpcClient } from "./support/rpc-client.ts";
import { buildFixedApiSettings, createVitrineTarget, launchFixedApi, launchVitrine } from "./support/servers.ts";
import { printTable, type TableRow } from "./support/table.ts";

const MINIMAL_PROXY_PATH = resolvePackagePath("bench/support/minimal-proxy.mjs");

export async function runBenchmark(): Promise<void> {
  const api = await launchFixedApi();
  const minimalProxy = await launchServer((port) => [MINIMAL_PROXY_PATH, port, api.url]);
  const vitrine = await launchVitrine(buildFixedApiSettings(api));
  const statelessClient = createRpcClient(vitrine.url, { isStateless: true });
  const competitor = await launchCompetitor(api.url, api.specPath);

  const minimalProxyPool = new Pool(minimalProxy.url, { connections: 64 });
  const createMinimalProxyTarget = ({ path, body }: Payload): BenchmarkTarget => ({
    processes: [minimalProxy],
    async call() {
      const response = await minimalProxyPool.request({
        method: "GET",
        path,
        headers: { authorization: "Bearer demo" },
      });
      ok((await response.body.text()) === body);
    },
  });

  const rows: TableRow[] = [];
  for (const payload of selectPayloads()) {
    const [minimalMs = 0, vitrineMs = 0, statelessMs = 0, competitorMs = 0] = await measureCpuPerCall([
      createMinimalProxyTarget(payload),
      createVitrineTarget(vitrine, payload),
      createVitrineTarget({ ...vitrine, rpc: statelessClient }, payload),
      createCompetitorTarget(competitor, payload),
    ]);
    rows.push([
      payload.label,
      minimalMs,
      vitrineMs,
      statelessMs,
      competitorMs,
      vitrineMs / competitorMs,
      vitrineMs / minimalMs,
    ]);
  }
  printTable(
    "CPU ms per call over HTTP",
    ["Response", "Minimal proxy", "Vitrine", "Vitrine, 2026-07-28", "Competitor", "÷ competitor", "÷ minimal"],
    rows,
  );
  await stopProcesses([api, minimalProxy, vitrine, competitor]);
}
