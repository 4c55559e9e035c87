import { beforeAll, describe, expect, test } from "vitest";
import { findSharedPath } from "../support/prerequisites.ts";
import { expectOutcomes } from "../support/sql.ts";
import {
  DATASET,
  expectRowsMatchSpec,
  expectViewResults,
  PAST_DAY,
  queryHundredths,
  readSharedSpec,
  startVendorProxy,
  withFreshQueries,
} from "../support/vendors/finance-views.ts";
import { computeAgeing, generateInvoices, toGuid } from "../support/vendors/invoices.ts";
import { createMockApi, NO_QUOTA } from "../support/vendors/mock-api.ts";
import { createXeroMockApi, toXeroDate } from "../support/vendors/xero.ts";

const SPECS_DIRECTORY = findSharedPath("specs");
let spec;
const startXero = (mockApi, settings) =>
  startVendorProxy(mockApi, {
    spec,
    upstream: { headers: { "xero-tenant-id": "tenant" } },
    ...settings,
  });
const queryOpenItems = (vitrine, asOf) =>
  queryHundredths(vitrine, `SELECT name, amount, paid, open FROM open_balances('${asOf}') ORDER BY ALL`);

describe.skipIf(!SPECS_DIRECTORY)("the Xero preset", () => {
  beforeAll(async () => {
    spec = await readSharedSpec(
      "xero-accounting.yaml",
      Object.keys(createXeroMockApi([]).lists).map((name) => `/${name}`),
    );
  });

  test("gives the expected results, within the quota", async () => {
    const mockApi = createXeroMockApi(DATASET);
    const vitrine = await startXero(mockApi);
    expectRowsMatchSpec(vitrine, mockApi);
    await expectViewResults(
      vitrine,
      "open_balances receivables_ageing payables_ageing revenue spend cash_flow",
      PAST_DAY,
    );
    await expectOutcomes(vitrine, [
      ["SELECT sum(net) FROM revenue", "mixedCurrencies"],
      ["SELECT sum(Amount) FROM payments", "mixedCurrencies"],
    ]);
    const { views, tables } = (await vitrine.call("sql.schema")).data;
    expect(views.map(({ name }) => name).join(" ")).toBe(
      "open_balances(as_of) receivables_ageing(as_of) payables_ageing(as_of) revenue spend cash_flow",
    );
    expect(JSON.stringify(tables)).toContain("supplier bills");
    expect(mockApi.throttledCount).toBe(0);
  });

  test("handles unapplied credits, refunds, overpayments, prepayments and bank transactions", async () => {
    const invoice = {
      id: 1,
      isSale: true,
      status: "issued",
      partyId: 1,
      currency: "EUR",
      date: "2025-03-10",
      dueDate: "2025-03-31",
    };
    const mockApi = createXeroMockApi([
      { ...invoice, net: 100_000, tax: 0, credits: [], payments: [{ id: 1, date: "2025-03-05", amount: 10_000 }] },
    ]);
    const { Invoices, CreditNotes, Overpayments, Prepayments, BankTransactions, Payments } = mockApi.lists;
    const { Contact, CurrencyCode, UpdatedDateUTC, InvoiceID } = Invoices[0];
    const common = {
      Contact,
      CurrencyCode,
      UpdatedDateUTC,
      Status: "AUTHORISED",
      Date: toXeroDate("2025-03-01"),
      TotalTax: 0,
      LineItems: [],
    };
    const allocate = (Amount) => [{ Amount, Date: toXeroDate("2025-04-15"), Invoice: { InvoiceID } }];
    const refund = (Amount) => [{ Amount, Date: toXeroDate("2025-04-20") }];
    CreditNotes.push({
      ...common,
      CreditNoteID: toGuid(2, 1),
      CreditNoteNumber: "CN",
      Type: "ACCRECCREDIT",
      Total: 200,
      RemainingCredit: 30,
      Allocations: allocate(150),
      Payments: refund(20),
    });
    Overpayments.push({
      ...common,
      OverpaymentID: toGuid(7, 1),
      Type: "RECEIVE-OVERPAYMENT",
      Total: 80,
      RemainingCredit: 25,
      Allocations: allocate(50),
      Payments: refund(5),
    });
    Prepayments.push({
      ...common,
      PrepaymentID: toGuid(8, 1),
      Type: "RECEIVE-PREPAYMENT",
      Total: 500,
      RemainingCredit: 200,
      Allocations: allocate(300),
      Payments: [],
    });
    Object.assign(Invoices[0], { AmountDue: 360, CISDeduction: 40 });
    Payments.push(
      { ...Payments[0], PaymentID: toGuid(3, 2), Status: "DELETED" },
      { ...Payments[0], PaymentID: toGuid(3, 3), Account: { AccountID: toGuid(6, 900) } },
      { ...Payments[0], PaymentID: toGuid(3, 4), PaymentType: "ARCREDITPAYMENT", Amount: 20, BankAmount: 19 },
    );
    const transactions = [
      ["RECEIVE", "200", 11],
      ["SPEND", "400", 22],
      ["SPEND", "900", 44],
      ["SPEND-TRANSFER", "", 88],
      ["RECEIVE-PREPAYMENT", "200", 500],
    ];
    for (const [Type, AccountCode, Total] of transactions)
      BankTransactions.push({
        ...common,
        BankTransactionID: toGuid(9, Total),
        Type,
        Total,
        LineAmountTypes: "Inclusive",
        LineItems: [{ AccountCode, LineAmount: Total, TaxAmount: 1 }],
      });
    const vitrine = await startXero(mockApi);

    expect(await queryOpenItems(vitrine, "2025-03-06")).toEqual([
      ["1", 0, 10_000, -10_000],
      ["CN", -20_000, 0, -20_000],
      ["Overpayment", 0, 8000, -8000],
    ]);
    expect(await queryOpenItems(vitrine, "2025-04-30")).toEqual([
      ["1", 81_000, 45_000, 36_000],
      ["CN", -5000, -2000, -3000],
      ["Overpayment", 0, 2500, -2500],
    ]);
    expect(await queryHundredths(vitrine, "SELECT net, gross FROM revenue")).toEqual([[81_000, 81_100]]);
    expect(await queryHundredths(vitrine, "SELECT cost_group, net, gross FROM spend")).toEqual([
      ["Advertising", 2100, 2200],
    ]);
    expect(await queryHundredths(vitrine, "SELECT cash_in, cash_out FROM cash_flow")).toEqual([[61_100, 8500]]);

    Invoices[0].AmountDue = 0;
    const result = await vitrine.runSql("FROM receivables_ageing('2025-04-30')", { fresh: true });
    expect([result.errorCode, result.text]).toEqual(["viewNotExact", expect.stringContaining(InvoiceID)]);
  });

  test("runs the views on the response examples of Xero's description", async () => {
    const mockApi = createXeroMockApi([]);
    const vitrine = await startXero(mockApi);
    for (const { operation } of vitrine.service.profiles.all[0].api.catalog.endpoints) {
      const name = operation.path.slice(1);
      const example = operation.responseExample;
      if (mockApi.lists[name]) mockApi.lists[name] = JSON.parse(JSON.stringify(example[name]));
    }
    expect(await queryOpenItems(vitrine, "2018-11-28")).toEqual([
      ["INV-0002", 4600, 0, 4600],
      ["INV-0003", 11_500, 0, 11_500],
    ]);
    // INV-0003 of 115.00, minus the 32.50 that remains of CN-0005, minus three overpayments of 20.00.
    expect(
      await queryHundredths(
        vitrine,
        "SELECT currency, days_1_30, over_90, total FROM receivables_ageing('2019-03-31')",
      ),
    ).toEqual([["NZD", -9250, 11_500, 2250]]);
    expect(await queryHundredths(vitrine, "SELECT currency, total FROM payables_ageing('2019-03-31')")).toEqual([
      ["NZD", -350_000],
    ]);
    expect(await queryHundredths(vitrine, "SELECT month, net, gross FROM revenue")).toEqual([
      ["2018-10", 4000, 4600],
      ["2018-11", 10_000, 11_500],
      ["2019-03", -3000, -3450],
    ]);
    expect(await queryHundredths(vitrine, "FROM spend")).toEqual([]);
    expect(await queryHundredths(vitrine, "FROM cash_flow")).toEqual([["2016-10", "USD", 1000, 1700, -700]]);
  });

  test("refreshes each table with at most 3 requests, and sees a due date that does not change UpdatedDateUTC", async () => {
    const dataset = generateInvoices(2100);
    const mockApi = createXeroMockApi(dataset);
    const vitrine = await startXero(mockApi, { sql: { maxAgeSeconds: 0 } });
    const sql = `FROM receivables_ageing('${PAST_DAY}')`;
    await vitrine.queryRows(sql);
    expect(mockApi.requests.length).toBeLessThanOrEqual(8);
    const partlyPaid = mockApi.lists.Invoices.filter(
      (row) => row.Type === "ACCREC" && row.Status === "AUTHORISED" && row.AmountPaid > 0,
    );
    for (const row of partlyPaid.slice(-2)) {
      const invoice = dataset[row.InvoiceNumber - 1];
      invoice.dueDate = "2024-01-01";
      row.DueDate = toXeroDate(invoice.dueDate);
      mockApi.requests.length = 0;
      expect(await queryHundredths(vitrine, sql)).toEqual(computeAgeing(dataset, PAST_DAY, true));
      const paths = mockApi.requests.map(({ url }) => url.pathname);
      expect(
        paths.filter((path, index) => paths.slice(0, index).filter((other) => other === path).length >= 3),
      ).toEqual([]);
      expect(mockApi.requests.some(({ url }) => url.searchParams.has("Statuses"))).toBe(true);
    }
  });

  test("handles an empty company, sparse documents, and a list that the token cannot read", async () => {
    const lists = {
      Invoices: [],
      CreditNotes: [],
      Overpayments: [],
      Prepayments: [],
      BankTransactions: [],
      Payments: [],
      Accounts: [],
    };
    let forbiddenName;
    const mockApi = createMockApi(lists, NO_QUOTA, (url) => {
      const name = url.pathname.split("/").at(-1);
      if (name === forbiddenName) return { status: 401, Title: "Unauthorized", Detail: "AuthorizationUnsuccessful" };
      return { Id: "1", Status: "OK", [name]: Number(url.searchParams.get("page")) > 1 ? [] : lists[name] };
    });
    const spec = await readSharedSpec(
      "xero-accounting.yaml",
      Object.keys(lists).map((name) => `/${name}`),
    );
    const vitrine = await startVendorProxy(mockApi, {
      spec,
      upstream: { headers: { "xero-tenant-id": "t" }, requestsPerMinute: 6000 },
    });
    await expectOutcomes(
      vitrine,
      ["receivables_ageing('2025-03-31')", "revenue", "spend", "cash_flow"].map((view) => [`FROM ${view}`, []]),
    );
    const common = {
      Contact: { ContactID: "c1", Name: "A" },
      Date: "/Date(1741564800000+0000)/",
      UpdatedDateUTC: "/Date(1741564800123+0000)/",
      LineAmountTypes: "NoTax",
    };
    lists.Invoices.push(
      {
        ...common,
        InvoiceID: "i1",
        Type: "ACCREC",
        Status: "AUTHORISED",
        CurrencyCode: "KWD",
        Total: 10.125,
        TotalTax: 0,
        AmountDue: 10.125,
      },
      { InvoiceID: "i2", Type: "ACCREC", Status: "DRAFT", CurrencyCode: "KWD", UpdatedDateUTC: common.UpdatedDateUTC },
      {
        ...common,
        InvoiceID: "i3",
        Type: "ACCPAY",
        Status: "AUTHORISED",
        CurrencyCode: "JPY",
        Total: 500,
        TotalTax: 0,
        AmountDue: 500,
        LineItems: [{ LineAmount: 500, AccountCode: "400" }, { Description: "Note" }],
      },
    );
    await expectOutcomes(withFreshQueries(vitrine), [
      ["SELECT id, days_overdue, open FROM open_balances('2025-03-31')", [["i1", 21, "10.1250"]]],
      ["SELECT currency, cost_group, gross FROM spend", [["JPY", "Uncategorised", "500.0000"]]],
    ]);
    const summaryOptions = { arguments: { invoices: { summaryOnly: true } } };
    expect((await vitrine.runSql("FROM invoices_Payments", summaryOptions)).errorCode).toBe("unknownTable");
    forbiddenName = "Prepayments";
    await expectOutcomes(withFreshQueries(vitrine), [
      ["FROM open_balances(current_date)", "upstreamRejectedCaller", "prepayments"],
    ]);
  });
});
