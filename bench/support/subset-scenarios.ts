/** The scenarios of bench/quota.ts in which a query needs only a few rows. */
import { deepStrictEqual } from "node:assert";
import { type QuotaScenario, runQuery, verifyTotals } from "./quota-scenario.ts";
import type { BenchmarkServer } from "./servers.ts";

const LIMIT_SQL = "SELECT * FROM invoices LIMIT 5";
const FIRST_IDS = [1, 2, 3, 4, 5];
const CACHED_TABLE_SCALE = 10;

async function verifyIds(server: BenchmarkServer, sql: string, expectedIds: number[]): Promise<void> {
  const { rows } = await runQuery(server, sql);
  deepStrictEqual(
    rows.map(([id]) => id),
    expectedIds,
  );
}

export const SUBSET_SCENARIOS: QuotaScenario[] = [
  {
    label: "LIMIT 5",
    async run({ launchServer, measure }) {
      const server = await launchServer();
      await measure(() => verifyIds(server, LIMIT_SQL, FIRST_IDS));
    },
  },
  {
    label: "WHERE id = 7",
    async run({ launchServer, measure }) {
      const server = await launchServer();
      await measure(() => verifyIds(server, "SELECT * FROM invoices WHERE id = 7", [7]));
    },
  },
  {
    label: "WHERE id = the last id",
    async run({ api, launchServer, measure }) {
      const server = await launchServer();
      const id = api.rows.length;
      await measure(() => verifyIds(server, `SELECT * FROM invoices WHERE id = ${id}`, [id]));
    },
  },
  {
    label: "SELECT * LIMIT 5, cached, on ten times the rows",
    async run({ api, launchServer, measure }) {
      const originalRows = [...api.rows];
      for (let copyIndex = 1; copyIndex < CACHED_TABLE_SCALE; copyIndex++)
        for (const row of originalRows) api.rows.push({ ...row, id: api.rows.length + 1 });
      const server = await launchServer();
      await verifyTotals(server, api);
      await measure(() => verifyIds(server, LIMIT_SQL, FIRST_IDS));
    },
  },
];
