import { beforeAll, describe, expect, test } from "vitest";
import { findSharedPath } from "../support/prerequisites.ts";
import { buildArraySchema, buildObjectSchema, expectOutcomes, INTEGER_SCHEMA, STRING_SCHEMA } from "../support/sql.ts";
import {
  CURRENT_DAY,
  DATASET,
  expectRowsMatchSpec,
  expectViewResults,
  PAST_DAY,
  queryHundredths,
  readSharedSpec,
  startVendorProxy,
  withFreshQueries,
} from "../support/vendors/finance-views.ts";
import { createMockApi, NO_QUOTA } from "../support/vendors/mock-api.ts";
import { buildBalanceTransaction, createStripeMockApi, toUnixTime } from "../support/vendors/stripe.ts";

const SPECS_DIRECTORY = findSharedPath("specs");
const SALES = DATASET.filter(({ isSale }) => isSale);

describe.skipIf(!SPECS_DIRECTORY)("the Stripe preset", () => {
  let spec;
  beforeAll(async () => {
    spec = await readSharedSpec("stripe.yaml", ["/v1/invoices", "/v1/credit_notes", "/v1/balance_transactions"]);
  });

  test("gives the expected results, and rejects a past day on which a part payment has no date", async () => {
    const mockApi = createStripeMockApi(DATASET);
    const vitrine = await startVendorProxy(mockApi, { spec });
    expectRowsMatchSpec(vitrine, mockApi);
    await expectViewResults(vitrine, "open_balances receivables_ageing revenue cash_flow", CURRENT_DAY, SALES);
    await expectOutcomes(vitrine, [
      [`FROM receivables_ageing('${PAST_DAY}')`, "viewNotExact", "partly paid"],
      [`FROM payables_ageing('${PAST_DAY}')`, "viewOmitted", "no supplier invoices"],
      ["FROM spend", "viewOmitted"],
    ]);
    expect(mockApi.requests[0].headers["stripe-version"]).toBe(spec.info.version);
  });

  test("dates part payments if the spec has invoice payments", async () => {
    const newerSpec = structuredClone(spec);
    newerSpec.components.schemas.credit_note.properties.pre_payment_amount = INTEGER_SCHEMA;
    const get = structuredClone(spec.paths["/v1/credit_notes"].get);
    newerSpec.paths["/v1/invoice_payments"] = { get };
    const transitions = buildObjectSchema({ paid_at: { type: "integer", format: "unix-time" } });
    get.operationId = "GetInvoicePayments";
    get.responses[200].content["application/json"].schema.properties.data = buildArraySchema(
      buildObjectSchema({
        id: STRING_SCHEMA,
        invoice: STRING_SCHEMA,
        status: STRING_SCHEMA,
        amount_paid: INTEGER_SCHEMA,
        status_transitions: transitions,
      }),
    );
    const vitrine = await startVendorProxy(createStripeMockApi(DATASET, true), { spec: newerSpec });
    await expectViewResults(vitrine, "open_balances receivables_ageing", PAST_DAY);
  });

  test("handles write-offs, the customer's balance, fees, and currencies with special units", async () => {
    const invoice = {
      isSale: true,
      status: "issued",
      partyId: 1,
      date: "2025-03-10",
      dueDate: "2025-03-31",
      net: 50_000,
      tax: 0,
      credits: [],
      payments: [],
    };
    const mockApi = createStripeMockApi(
      ["UGX", "ISK", "HUF", "MGA"].map((currency, index) => ({ ...invoice, id: index + 1, currency })),
    );
    const { invoices, balance_transactions: transactions } = mockApi.lists;
    Object.assign(invoices[0], { status: "uncollectible" }).status_transitions.marked_uncollectible_at =
      toUnixTime("2025-05-01");
    Object.assign(invoices[1], { starting_balance: -20_000, amount_due: 30_000, amount_remaining: 30_000 });
    const movements = [
      ["charge", 1000, 59],
      ["refund", -300, 0],
      ["payout", -500, 50],
      ["reserve_hold", -70, 0],
    ];
    transactions.push(
      ...movements.map(([type, amount, fee]) => buildBalanceTransaction(type, type, "2025-03-10", "usd", amount, fee)),
    );
    const vitrine = await startVendorProxy(mockApi, { spec });
    const queryBalances = (asOf) =>
      queryHundredths(vitrine, `SELECT currency, paid, open FROM open_balances('${asOf}') ORDER BY 1`);
    const stillOpen = [
      ["HUF", 0, 50_000],
      ["ISK", 20_000, 30_000],
      ["MGA", 0, 5_000_000],
    ];
    expect(await queryBalances("2025-04-30")).toEqual([...stillOpen, ["UGX", 0, 50_000]]);
    expect(await queryBalances("2025-05-01")).toEqual(stillOpen);
    expect(await queryHundredths(vitrine, "FROM cash_flow")).toEqual([["2025-03", "USD", 1000, 409, 591]]);
  });

  test("handles an empty account, sparse invoices, and a negative invoice", async () => {
    const lists = { invoices: [], credit_notes: [], balance_transactions: [] };
    const mockApi = createMockApi(lists, NO_QUOTA, (url) => ({
      object: "list",
      has_more: false,
      url: url.pathname,
      data: lists[url.pathname.slice(4)],
    }));
    const vitrine = await startVendorProxy(mockApi, { spec });
    await expectOutcomes(
      vitrine,
      ["receivables_ageing('2025-03-31')", "revenue", "cash_flow"].map((view) => [`FROM ${view}`, []]),
    );
    const status_transitions = {
      finalized_at: 1741608000,
      paid_at: null,
      voided_at: null,
      marked_uncollectible_at: null,
    };
    const common = {
      object: "invoice",
      created: 1741608000,
      effective_at: null,
      due_date: null,
      customer: "cus_1",
      customer_name: null,
      amount_paid: 0,
      pre_payment_credit_notes_amount: 0,
      status_transitions,
    };
    lists.invoices.push(
      {
        ...common,
        id: "in_1",
        status: "open",
        currency: "kwd",
        total: 10120,
        total_excluding_tax: 10120,
        amount_due: 10120,
      },
      {
        ...common,
        id: "in_2",
        status: "paid",
        currency: "usd",
        total: -500,
        total_excluding_tax: -500,
        amount_due: 0,
        status_transitions: { ...status_transitions, paid_at: 1741608000 },
      },
      { ...common, id: "in_3", status: "draft", currency: "jpy", total: 5, total_excluding_tax: null, amount_due: 5 },
    );
    await expectOutcomes(withFreshQueries(vitrine), [
      ["SELECT id, days_overdue, open FROM open_balances('2025-03-31')", [["in_1", 21, "10.120"]]],
      [
        "SELECT currency, net FROM revenue",
        [
          ["KWD", "10.120"],
          ["USD", "-5.000"],
        ],
      ],
    ]);
  });
});
