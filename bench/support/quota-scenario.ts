/** The contract between bench/quota.ts and its scenarios. */
import { deepStrictEqual } from "node:assert";
import type { SqlQueryResult } from "../../src/core/sql-result.ts";
import type { SettingsFile } from "../../src/settings/file.ts";
import type { QuotaApi } from "./quota-api.ts";
import { MCP_HEADERS } from "./rpc-client.ts";
import type { BenchmarkServer } from "./servers.ts";

export interface QuotaScenarioContext {
  /** A new API for this run. */
  api: QuotaApi;
  isBaseline: boolean;
  /** Starts the build under test in front of `api`. All servers of a run share a store, and are stopped after it. */
  launchServer(settings?: SettingsFile): Promise<BenchmarkServer>;
  /** Runs `task`, and reports its requests and duration as the result of the scenario. */
  measure(task: () => Promise<unknown>): Promise<void>;
}

export interface QuotaScenario {
  label: string;
  run(context: QuotaScenarioContext): Promise<void>;
}

export const TOTALS_SQL = "SELECT count(*), sum(cents) FROM invoices";

/** Calls `sql.query` on the server at `url`, and repeats the call while it answers "loading". */
export async function runQuery(
  { url }: { url: string },
  sql: string,
  { signal, token = "demo", onCall }: { signal?: AbortSignal; token?: string; onCall?(durationMs: number): void } = {},
): Promise<SqlQueryResult> {
  const params = { name: "sql.query", arguments: { sql } };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  const headers = { ...MCP_HEADERS, authorization: `Bearer ${token}` };
  for (;;) {
    const startedAt = performance.now();
    const responseJson = await (await fetch(`${url}/mcp`, { method: "POST", headers, body, signal })).text();
    onCall?.(performance.now() - startedAt);
    const { result } = JSON.parse(responseJson);
    const text: string = result?.content[0].text ?? "";
    if (result && !result.isError) return JSON.parse(text);
    if (!text.startsWith('{"status":"loading"')) throw new Error(`The call failed: ${responseJson.slice(0, 500)}`);
  }
}

/** Runs `TOTALS_SQL`, and compares the result with the current rows of `api`. */
export async function verifyTotals(server: BenchmarkServer, { rows }: QuotaApi, signal?: AbortSignal): Promise<void> {
  const result = await runQuery(server, TOTALS_SQL, { signal });
  deepStrictEqual(result.rows[0]?.map(Number), [rows.length, rows.reduce((sum, { cents }) => sum + cents, 0)]);
}
