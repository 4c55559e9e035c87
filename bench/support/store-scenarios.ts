/** The scenarios of bench/quota.ts that use the table store. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { findFreePort } from "../../test/support/free-port.ts";
import type { QuotaApi } from "./quota-api.ts";
import { type QuotaScenario, runQuery, verifyTotals } from "./quota-scenario.ts";
import { printTable } from "./table.ts";

const EDIT_COUNT = 50;
const MEMORY_SCENARIO_SCALE = 10;
/** Every query revalidates its table. */
const REVALIDATING_SETTINGS = { sql: { maxAgeSeconds: 0 } };
/** A server is stopped by SIGKILL, so it first gets this long to write its table. */
const WRITE_DELAY_MS = 3000;

/** Changes rows that are spread over the whole list, so that every chunk of the stored table is affected. */
function editRows({ rows }: QuotaApi): void {
  for (let editIndex = 0; editIndex < EDIT_COUNT; editIndex++) {
    const row = rows[Math.floor(((editIndex + 0.5) * rows.length) / EDIT_COUNT)];
    if (row) Object.assign(row, { cents: row.cents + 1, updated_at: new Date().toISOString() });
  }
}

/** Returns the peak resident memory of the process `pid`, and then of each of its children, in MB. Needs Linux. */
function readPeakMemoryMb(pid: number | string | undefined): number[] {
  const peakKb = /^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  const childPids = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  return [Number(peakKb) / 1024, ...childPids.flatMap(readPeakMemoryMb)];
}

export const STORE_SCENARIOS: QuotaScenario[] = [
  {
    label: "Cold load and group, with the store on",
    async run({ launchServer, measure }) {
      const server = await launchServer();
      await measure(() => runQuery(server, "SELECT status, count(*), sum(cents) FROM invoices GROUP BY ALL"));
    },
  },
  {
    label: `Refresh after ${EDIT_COUNT} edits`,
    async run({ api, launchServer, measure, isBaseline }) {
      const server = await launchServer(REVALIDATING_SETTINGS);
      await verifyTotals(server, api);
      // The baseline's cache lasts a minute.
      await sleep(isBaseline ? 60_000 : WRITE_DELAY_MS);
      editRows(api);
      await measure(() => verifyTotals(server, api));
    },
  },
  {
    label: `Refresh after ${EDIT_COUNT} edits and a restart`,
    async run({ api, launchServer, measure }) {
      const firstServer = await launchServer();
      await verifyTotals(firstServer, api);
      await sleep(WRITE_DELAY_MS);
      firstServer.child.kill("SIGKILL");
      editRows(api);
      const server = await launchServer(REVALIDATING_SETTINGS);
      await measure(() => verifyTotals(server, api));
    },
  },
  {
    label: "Two replicas on Redis",
    async run({ api, launchServer, measure }) {
      const port = String(await findFreePort());
      const redis = spawn("redis-server", ["--port", port, "--bind", "127.0.0.1", "--save", ""]);
      try {
        await once(redis, "spawn");
        for await (const text of redis.stdout.iterator({ destroyOnReturn: false }))
          if (String(text).includes("Ready to accept")) break;
        const settings = { store: `redis://127.0.0.1:${port}` };
        const replicas = [await launchServer(settings), await launchServer(settings)];
        await measure(() => Promise.all(replicas.map((replica) => verifyTotals(replica, api))));
      } finally {
        redis.kill("SIGKILL");
      }
    },
  },
  {
    label: "Memory: load, store and refresh ten times the rows",
    async run({ api, launchServer, measure, isBaseline }) {
      const originalRows = [...api.rows];
      for (let copyIndex = 1; copyIndex < MEMORY_SCENARIO_SCALE; copyIndex++)
        for (const row of originalRows) api.rows.push({ ...row, id: api.rows.length + 1 });
      const server = await launchServer(REVALIDATING_SETTINGS);
      await measure(async () => {
        await verifyTotals(server, api);
        if (isBaseline) return;
        editRows(api);
        await verifyTotals(server, api);
      });
      await sleep(WRITE_DELAY_MS);
      const [serverMb = 0, ...workersMb] = readPeakMemoryMb(server.child.pid);
      const workerMb = workersMb.reduce((sum, peakMb) => sum + peakMb, 0);
      printTable(
        `Peak memory for ${api.rows.length.toLocaleString("en")} rows, in MB`,
        ["Build", "Server", "Workers", "Total"],
        [[isBaseline ? "Baseline" : "This build", serverMb, workerMb, serverMb + workerMb]],
      );
    },
  },
];
