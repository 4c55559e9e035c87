import { expect, test } from "vitest";
import { startApi } from "../../support/api.ts";
import { startCliServer } from "../../support/cli.ts";
import { buildInvoiceApiFlags } from "../../support/invoice-api.ts";
import { createMcpClient } from "../../support/vitrine.ts";

const repeatWithCommas = (json, count) => Array(count).fill(json).join();

test("rejects a response whose items, fields or secrets would exhaust the heap, and keeps serving", async () => {
  const bodyByCase = {
    items: `[${repeatWithCommas("0", 3e6)}]`,
    fields: `{${repeatWithCommas('"a":1', 1e6)}}`,
    "nested fields": `{${repeatWithCommas(`"a":{${repeatWithCommas('"a":1', 30)}}`, 3e4)}}`,
    secrets: `[${repeatWithCommas(`{${repeatWithCommas('"pwd":1', 100)}}`, 2e4)}]`,
  };
  const api = await startApi(({ query }) => bodyByCase[query.get("status")] ?? [{ id: 1 }]);
  const { url } = await startCliServer(["serve", ...buildInvoiceApiFlags(api)], {
    env: { NODE_OPTIONS: "--max-old-space-size=128" },
  });
  const { call } = createMcpClient(url);
  for (const status of Object.keys(bodyByCase))
    expect((await call("invoices.list", { status })).text).toMatch(/502.*items and fields/);
  expect((await call("invoices.list")).data.items).toEqual([{ id: 1 }]);
});
