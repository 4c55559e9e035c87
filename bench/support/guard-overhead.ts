/** Measures what the aggregate guards add to a query over 100,000 cached invoices. */
import { deepStrictEqual, ok } from "node:assert";
import type { SqlQueryResult } from "../../src/core/sql-result.ts";
import { SQL_GUARD_NAMES } from "../../src/sql/guard-names.ts";
import { buildTotalsSql, DEFAULT_LONG_LIST_CASE, launchLongListApi } from "./long-list.ts";
import { computeMedian, measureElapsedMs } from "./measure.ts";
import { stopProcesses } from "./process.ts";
import { callToolForText } from "./rpc-client.ts";
import { launchVitrine } from "./servers.ts";
import { printTable, type TableRow } from "./table.ts";

const MAX_REPEATED_OVERHEAD = 0.25;
const REPEAT_COUNT = 41;
const NEW_QUERY_COUNT = 5;
const INVOICE_LINES = "invoices i JOIN invoices_lines l ON l._parent = i.id";
const SQL_BY_LABEL = {
  "one table, proven statically": buildTotalsSql(),
  "join, currency probed": buildTotalsSql({ amount: "l.amount", source: INVOICE_LINES }),
  "join, repetition probed": buildTotalsSql({ amount: "i.amount", source: `${INVOICE_LINES} AND l._index = 1` }),
};

/** Prints the times with and without the guards, and throws if they add more than 25% to a repeated query. */
export async function benchmarkGuardOverhead(): Promise<void> {
  const api = await launchLongListApi(DEFAULT_LONG_LIST_CASE);
  const vitrine = await launchVitrine({ upstream: { url: api.url }, limits: { requestsPerCall: 20_000 } });
  const queryRows = async (sql: string, allow: readonly string[]): Promise<unknown> =>
    (JSON.parse(await callToolForText(vitrine.rpc, "sql.query", { sql, allow })) as SqlQueryResult).rows;

  /** Returns the median times without and with the guards. The calls alternate, so that both see the same load. */
  async function measureMediansMs(count: number, buildSql: (index: number) => string): Promise<[number, number]> {
    const expectedRows = await queryRows(buildSql(count), SQL_GUARD_NAMES);
    const measureQueryMs = (index: number, allow: readonly string[]): Promise<number> =>
      measureElapsedMs(async () => deepStrictEqual(await queryRows(buildSql(index), allow), expectedRows));
    const [unguardedMs, guardedMs]: [number[], number[]] = [[], []];
    for (let index = 0; index < count; index++) {
      unguardedMs.push(await measureQueryMs(index, SQL_GUARD_NAMES));
      guardedMs.push(await measureQueryMs(index, []));
    }
    return [computeMedian(unguardedMs), computeMedian(guardedMs)];
  }

  const rows: TableRow[] = [];
  const overheads: number[] = [];
  for (const [label, sql] of Object.entries(SQL_BY_LABEL)) {
    const [unguardedMs, guardedMs] = await measureMediansMs(REPEAT_COUNT, () => sql);
    // An outcome is cached by the query's text, so a different comment makes it a new query.
    const [, newQueryMs] = await measureMediansMs(NEW_QUERY_COUNT, (index) => `${sql} /* ${index} */`);
    const overhead = guardedMs / unguardedMs - 1;
    overheads.push(overhead);
    rows.push([label, unguardedMs, guardedMs, 100 * overhead, newQueryMs]);
  }
  await stopProcesses([vitrine, api]);
  printTable(
    "Aggregate guards over 100,000 cached invoices with two lines each",
    ["Query", "Guards disabled, ms", "Repeated, ms", "Overhead, %", "New query, ms"],
    rows,
  );
  ok(Math.max(...overheads) <= MAX_REPEATED_OVERHEAD, `The guards add more than ${100 * MAX_REPEATED_OVERHEAD}%.`);
}
