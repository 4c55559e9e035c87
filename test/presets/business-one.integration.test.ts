import { join } from "node:path";
import { expect, test } from "vitest";
import { findSharedPath } from "../support/prerequisites.ts";
import { expectOutcomes } from "../support/sql.ts";
import { buildBusinessOneDocument, createBusinessOneMockApi } from "../support/vendors/business-one.ts";
import {
  CURRENT_DAY,
  DATASET,
  expectRowsMatchSpec,
  expectViewResults,
  PAST_DAY,
  queryHundredths,
  startVendorProxy,
} from "../support/vendors/finance-views.ts";

const SPECS_DIRECTORY = findSharedPath("specs");
const startBusinessOne = (mockApi) => startVendorProxy(mockApi, { spec: (url) => `${url}/b1s/v2/$metadata` });

test("gives the expected results from $metadata", async () => {
  const vitrine = await startBusinessOne(createBusinessOneMockApi(DATASET));
  await expectViewResults(vitrine, "open_balances receivables_ageing payables_ageing revenue spend", PAST_DAY);
  await expectOutcomes(vitrine, [
    ["FROM cash_flow", "viewOmitted"],
    ["SELECT sum(DocTotal) > 0 FROM invoices", [[true]]],
    ["SELECT sum(DocTotalFc) FROM invoices", "mixedCurrencies"],
  ]);
});

test.skipIf(!SPECS_DIRECTORY)("has only today's receivables if the spec has only the sales module", async () => {
  const mockApi = createBusinessOneMockApi(DATASET);
  const vitrine = await startVendorProxy(mockApi, { spec: join(SPECS_DIRECTORY, "sap-b1-sales.json") });
  expectRowsMatchSpec(vitrine, mockApi);
  await expectViewResults(vitrine, "receivables_ageing revenue", CURRENT_DAY);
  await expectOutcomes(vitrine, [
    [`FROM open_balances('${PAST_DAY}')`, "viewNotExact", "current_date"],
    ["FROM spend", "viewOmitted", "purchaseInvoices"],
  ]);
});

test("handles instalments, down payments, withholding tax, unapplied credit notes and correction invoices", async () => {
  const mockApi = createBusinessOneMockApi([]);
  const { Invoices, CreditNotes, DownPayments, CorrectionInvoice } = mockApi.lists;
  const buildDocument = (id, net, tax, overrides) =>
    buildBusinessOneDocument(
      { id, net, tax, date: "2025-03-10" },
      { partyId: 1, currency: "EUR" },
      net + tax,
      overrides,
    );
  const buildInstalment = (InstallmentId, day) => ({
    InstallmentId,
    DueDate: `${day}T00:00:00Z`,
    Total: 300,
    TotalFC: 0,
    PaidToDate: 0,
    PaidToDateFC: 0,
  });
  Invoices.push(
    buildDocument(1, 50_000, 10_000, {
      DocumentInstallments: [buildInstalment(1, "2025-03-20"), buildInstalment(2, "2025-06-20")],
    }),
    buildDocument(2, 7000, 1600, {
      WTAmount: 10,
      TotalDiscount: 5,
      DocumentLines: [{ LineNum: 0, BaseType: -1, LineTotal: 97 }],
      DocumentAdditionalExpenses: [{ LineTotal: 8 }],
      DownPaymentsToDraw: [{ AmountToDraw: 20, Tax: 4, AmountToDrawFC: 0, TaxFC: 0 }],
    }),
  );
  DownPayments.push(buildDocument(1, 2000, 400), buildDocument(2, 9000, 0, { DownPaymentType: "dptRequest" }));
  CreditNotes.push(buildDocument(1, 500, 100));
  const vitrine = await startBusinessOne(mockApi);
  expect(
    await queryHundredths(vitrine, "SELECT id, days_overdue, open FROM open_balances('2025-03-31') ORDER BY id"),
  ).toEqual([
    ["CredItnote:1", 21, -600],
    ["DownPayment:1", 21, 2400],
    ["Invoice:1:1", 11, 30_000],
    ["Invoice:1:2", -81, 30_000],
    ["Invoice:2", 21, 8600],
  ]);
  expect(await queryHundredths(vitrine, "SELECT net, gross FROM revenue")).toEqual([[59_500, 71_400]]);
  expect(await vitrine.queryRows("SELECT DISTINCT BaseType FROM invoices_DocumentLines")).toEqual([[null]]);
  // In this invoice, DocTotal is before the withholding tax.
  const DocumentLines = [{ LineNum: 0, LineTotal: 100 }];
  Invoices.push(buildDocument(3, 10_000, 0, { DocDate: "2025-04-01T00:00:00Z", WTAmount: 10, DocumentLines }));
  expect((await vitrine.runSql("FROM revenue", { fresh: true })).text).toContain("The document 3 has withholding tax");
  Invoices.pop();
  CorrectionInvoice.push(buildDocument(1, 100, 0));
  expect((await vitrine.runSql("FROM revenue", { fresh: true })).errorCode).toBe("viewNotExact");
});

test("dates a cash discount by its payment, and rejects a past day if the payment does not explain the balance", async () => {
  const mockApi = createBusinessOneMockApi([]);
  const document = { id: 1, net: 10_000, tax: 0, date: "2025-03-10" };
  mockApi.lists.Invoices.push(buildBusinessOneDocument(document, { partyId: 1, currency: "EUR" }, 0));
  const line = { DocEntry: 1, InstallmentId: 1, InvoiceType: "it_Invoice", SumApplied: 98, TotalDiscount: 2 };
  const payment = { DocEntry: 7, DocDate: "2025-03-20T00:00:00Z", Cancelled: "tNO", PaymentInvoices: [line] };
  mockApi.lists.IncomingPayments.push(payment);
  const vitrine = await startBusinessOne(mockApi);
  const sql = "SELECT open FROM open_balances('2025-03-19')";
  expect(await queryHundredths(vitrine, sql)).toEqual([[10_000]]);
  line.SumApplied = 100;
  expect((await vitrine.runSql(sql, { fresh: true })).errorCode).toBe("viewNotExact");
});

test("an empty company has empty views", async () => {
  const vitrine = await startBusinessOne(createBusinessOneMockApi([]));
  await expectOutcomes(
    vitrine,
    ["receivables_ageing('2025-03-31')", "revenue"].map((view) => [`FROM ${view}`, []]),
  );
});
