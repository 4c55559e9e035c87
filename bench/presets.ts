/** Counts the requests of a receivables ageing on the Xero mock. BENCH_ROWS sets the number of invoices. */
import { deepStrictEqual } from "node:assert";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { findSharedPath } from "../test/support/prerequisites.ts";
import { computeAgeing, generateInvoices } from "../test/support/vendors/invoices.ts";
import { createXeroMockApi } from "../test/support/vendors/xero.ts";
import { measureElapsedMs } from "./support/measure.ts";
import { createTempPath, stopProcesses } from "./support/process.ts";
import { runQuery } from "./support/quota-scenario.ts";
import { launchVitrine } from "./support/servers.ts";
import { printTable, type TableRow } from "./support/table.ts";

const INVOICE_COUNT = Number(process.env.BENCH_ROWS ?? 20_000);
const AS_OF = "2025-08-31";
const LIST_NAMES = ["Invoices", "CreditNotes", "Overpayments", "Prepayments"];

export async function runBenchmark(): Promise<void> {
  const spec = findSharedPath("specs/xero-accounting.yaml");
  if (!spec) return console.log("\nThe presets benchmark needs Xero's spec in ../shared/specs.");
  const dataset = generateInvoices(INVOICE_COUNT);
  const mockApi = createXeroMockApi(dataset);
  const api = createServer(mockApi.handle).listen(0, "127.0.0.1");
  await once(api, "listening");
  const url = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;
  const server = await launchVitrine({
    spec,
    upstream: { url, headers: { "xero-tenant-id": "tenant" } },
    store: createTempPath("-store"),
    sql: { maxAgeSeconds: 0 },
  });

  async function measureAgeing(label: string): Promise<TableRow> {
    const initialRequestCount = mockApi.requests.length;
    const elapsedMs = await measureElapsedMs(async () => {
      const { rows } = await runQuery(server, `FROM receivables_ageing('${AS_OF}')`);
      const hundredths = rows.map((row) => row.map((value, index) => (index < 2 ? value : Number(`${value}e2`))));
      deepStrictEqual(hundredths, computeAgeing(dataset, AS_OF, true));
    });
    const paths = mockApi.requests.slice(initialRequestCount).map((request) => request.url.pathname);
    const counts = LIST_NAMES.map((name) => paths.filter((path) => path.endsWith(`/${name}`)).length);
    return [label, paths.length, ...counts, elapsedMs];
  }

  const rows = [await measureAgeing("First"), await measureAgeing("Later, nothing changed")];
  const openInvoices = dataset.filter(
    ({ status, date, payments }) => status === "issued" && date <= AS_OF && payments.length === 0,
  );
  for (const invoice of openInvoices.slice(0, 100)) {
    invoice.payments.push({ id: invoice.id * 10, date: AS_OF, amount: 100 });
    const [row] = createXeroMockApi([invoice]).lists.Invoices;
    mockApi.lists.Invoices[invoice.id - 1] = { ...row, UpdatedDateUTC: `/Date(${Date.now()}+0000)/` };
  }
  rows.push(await measureAgeing("Later, after 100 payments"));
  printTable(
    `Receivables ageing on the Xero mock, ${INVOICE_COUNT.toLocaleString("en")} invoices`,
    ["Query", "Requests", ...LIST_NAMES, "ms"],
    rows,
  );
  await stopProcesses([server]);
  api.close();
}
