import { expect, test } from "vitest";
import { startApi } from "../support/api.ts";
import { expectOutcomes } from "../support/sql.ts";
import { createBusinessCentralMockApi } from "../support/vendors/business-central.ts";
import { createBusinessOneMockApi } from "../support/vendors/business-one.ts";
import {
  CURRENT_DAY,
  DATASET,
  expectViewResults,
  PAST_DAY,
  queryHundredths,
  startVendorProxy,
} from "../support/vendors/finance-views.ts";
import { computeOpenBalances, computeTurnover } from "../support/vendors/invoices.ts";
import { startVitrine } from "../support/vitrine.ts";

test("gives the expected results for today, and rejects what the API cannot show", async () => {
  const mockApi = createBusinessCentralMockApi(DATASET);
  const vitrine = await startVendorProxy(mockApi, {
    spec: (url) => `${url}/api/v2.0/$metadata`,
    basePath: "/api/v2.0/companies(1)",
  });
  await expectViewResults(vitrine, "open_balances receivables_ageing revenue spend", CURRENT_DAY);
  await expectOutcomes(vitrine, [
    [`FROM receivables_ageing('${PAST_DAY}')`, "viewNotExact", "no payment history"],
    [`FROM payables_ageing('${CURRENT_DAY}')`, "viewOmitted", "agedAccountsPayables"],
    ["FROM cash_flow", "viewOmitted"],
  ]);

  const creditMemo = mockApi.lists.salesCreditMemos.find(({ status }) => status === "Paid");
  const { postingDate } = creditMemo;
  creditMemo.postingDate = "2099-01-01";
  const postdated = await vitrine.runSql("FROM receivables_ageing(current_date)", { fresh: true });
  expect([postdated.errorCode, postdated.text]).toEqual(["viewNotExact", expect.stringContaining("2099-01-01")]);

  Object.assign(creditMemo, { postingDate, status: "Open" });
  const result = await vitrine.runSql("FROM receivables_ageing(current_date)", { fresh: true });
  expect([result.errorCode, result.text]).toEqual(["viewNotExact", expect.stringContaining("open_invoices")]);
  expect(await vitrine.queryRows("SELECT count(*) FROM open_invoices")).toEqual([
    [computeOpenBalances(DATASET, CURRENT_DAY).length],
  ]);
});

test("all_profiles unites the views of different vendors, and fails if one of them omits the view", async () => {
  const [north, south] = await Promise.all(
    [createBusinessOneMockApi(DATASET), createBusinessCentralMockApi(DATASET)].map(({ handle }) => startApi(handle)),
  );
  const auth = { bearer: "token" };
  const profiles = {
    north: { spec: `${north.url}/b1s/v2/$metadata`, upstream: { url: north.url, auth } },
    west: { spec: `${north.url}/b1s/v2/$metadata`, upstream: { url: north.url, auth } },
    south: { spec: `${south.url}/api/v2.0/$metadata`, upstream: { url: `${south.url}/api/v2.0/companies(1)`, auth } },
  };
  const vitrine = await startVitrine({ profiles }, { trustLocal: true });
  const runSql = (sql) => vitrine.call("sql.query", { sql }, { token: null });
  const expectedRows = computeTurnover(DATASET, true).map(([month, currency, client, net]) => [
    month,
    currency,
    client,
    3 * net,
  ]);
  expect(
    await queryHundredths(
      { runSql },
      "SELECT month, currency, client, sum(net) FROM all_profiles.revenue GROUP BY ALL ORDER BY ALL",
    ),
  ).toEqual(expectedRows);
  await expectOutcomes({ runSql }, [
    ["SELECT sum(DocTotal) FROM all_profiles.invoices", "mixedCurrencies", "local currency"],
    ["SELECT sum(net) FROM all_profiles.revenue", "mixedCurrencies"],
    ["SELECT r.currency, sum(r.net) FROM south.revenue r JOIN range(2) ON true GROUP BY ALL", "fanOut"],
    [`FROM all_profiles.payables_ageing('${CURRENT_DAY}')`, "viewMissingInProfile", '"south"', "agedAccountsPayables"],
  ]);
});

test("an empty company has empty views", async () => {
  const vitrine = await startVendorProxy(createBusinessCentralMockApi([]), {
    spec: (url) => `${url}/api/v2.0/$metadata`,
    basePath: "/api/v2.0/companies(1)",
  });
  await expectOutcomes(
    vitrine,
    ["receivables_ageing('2025-03-31')", "revenue"].map((view) => [`FROM ${view}`, []]),
  );
});
