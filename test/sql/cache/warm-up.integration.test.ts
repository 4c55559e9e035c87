import { expect, test } from "vitest";
import { buildInvoiceSpec, startChangingApi } from "../../support/changing-api.ts";
import { openTableLoader } from "../../support/table-loader.ts";

test("a warm-up reads a stored table into memory without a request, and the query still refreshes it", async () => {
  const api = await startChangingApi(60);
  const { load, restart, warmUp } = await openTableLoader(api, buildInvoiceSpec(), { sql: { store: "disk" } });
  await load();
  restart();
  api.edit(44, { cents: 1 });
  api.requests.length = 0;
  expect(await warmUp()).toMatchObject([{ rowCount: 60 }]);
  const { rows } = await load();
  expect([rows[43].cents, api.requests.length]).toEqual([1, 3]);
});
