/** A mock for Stripe's API. It has only the sales of the dataset. */
import { getGross, getRemaining, sumBy } from "./invoices.ts";
import { createMockApi } from "./mock-api.ts";

/** Noon UTC, which is the same day in every time zone of the tests. */
export const toUnixTime = (day) => Date.parse(`${day}T12:00:00Z`) / 1000;
const toMinorUnits = (hundredths, currency) =>
  ({ JPY: hundredths / 100, KWD: hundredths * 10 })[currency] ?? hundredths;
const EMPTY_LIST = { object: "list", data: [], has_more: false, url: "/v1/lines" };

function buildTotals(document, { currency, partyId }) {
  return {
    created: toUnixTime(document.date),
    currency: currency.toLowerCase(),
    customer: `cus_${partyId}`,
    number: String(document.id),
    livemode: false,
    lines: EMPTY_LIST,
    amount_shipping: 0,
    subtotal: toMinorUnits(document.net, currency),
    total_excluding_tax: toMinorUnits(document.net, currency),
    total: toMinorUnits(getGross(document), currency),
  };
}

function buildInvoice(invoice) {
  const { id, currency, date, payments } = invoice;
  const status = invoice.status === "issued" ? (getRemaining(invoice) ? "open" : "paid") : invoice.status;
  const credited = sumBy(invoice.credits, getGross);
  return {
    id: `in_${id}`,
    object: "invoice",
    ...buildTotals(invoice, invoice),
    customer_name: `Party ${invoice.partyId}`,
    status,
    due_date: invoice.dueDate === date ? null : toUnixTime(invoice.dueDate),
    effective_at: status === "draft" ? null : toUnixTime(date),
    status_transitions: {
      finalized_at: status === "draft" ? null : toUnixTime(date),
      paid_at: status === "paid" ? toUnixTime(payments.at(-1).date) : null,
      voided_at: status === "void" ? toUnixTime(invoice.dueDate) : null,
      marked_uncollectible_at: null,
    },
    amount_due: toMinorUnits(getGross(invoice) - credited, currency),
    amount_paid: toMinorUnits(
      sumBy(payments, ({ amount }) => amount),
      currency,
    ),
    amount_remaining: toMinorUnits(getRemaining(invoice), currency),
    pre_payment_credit_notes_amount: toMinorUnits(credited, currency),
    post_payment_credit_notes_amount: 0,
    starting_balance: 0,
    paid: status === "paid",
    paid_out_of_band: false,
    attempt_count: 0,
    attempted: false,
    automatic_tax: { enabled: false },
    collection_method: invoice.dueDate === date ? "charge_automatically" : "send_invoice",
    default_tax_rates: [],
    total_tax_amounts: [],
    payment_settings: {},
    period_start: toUnixTime(date),
    period_end: toUnixTime(date),
  };
}

export function buildBalanceTransaction(id, type, day, currency, amount, fee = 0) {
  const created = toUnixTime(day);
  const constants = { object: "balance_transaction", status: "available", fee_details: [], reporting_category: type };
  return {
    id: `txn_${id}`,
    ...constants,
    type,
    created,
    available_on: created,
    currency,
    amount,
    fee,
    net: amount - fee,
  };
}

/** `hasPartialPayments` adds the fields and the list of the API versions since 2025. */
export function createStripeMockApi(dataset, hasPartialPayments = false) {
  const sales = dataset.filter(({ isSale }) => isSale);
  const payments = sales.flatMap(({ id, currency, payments }) =>
    payments.map((payment) => ({
      ...payment,
      invoice: `in_${id}`,
      currency: currency.toLowerCase(),
      amount: toMinorUnits(payment.amount, currency),
    })),
  );
  const lists = {
    invoices: sales.map(buildInvoice),
    credit_notes: sales.flatMap((invoice) =>
      invoice.credits.map((credit) => {
        const amount = toMinorUnits(getGross(credit), invoice.currency);
        return {
          id: `cn_${credit.id}`,
          object: "credit_note",
          ...buildTotals(credit, invoice),
          invoice: `in_${invoice.id}`,
          status: "issued",
          type: "pre_payment",
          amount,
          ...(hasPartialPayments && { pre_payment_amount: amount }),
          discount_amount: 0,
          discount_amounts: [],
          tax_amounts: [],
          pdf: "",
        };
      }),
    ),
    balance_transactions: payments.flatMap(({ id, date, currency, amount }) => [
      buildBalanceTransaction(id, "charge", date, currency, amount),
      buildBalanceTransaction(`${id}_payout`, "payout", date, currency, -amount),
    ]),
    ...(hasPartialPayments && {
      invoice_payments: payments.map(({ id, invoice, date, currency, amount }) => ({
        id: `inpay_${id}`,
        invoice,
        currency,
        status: "paid",
        amount_paid: amount,
        status_transitions: { paid_at: toUnixTime(date) },
      })),
    }),
  };
  return createMockApi(lists, { requestCount: 100, windowMs: 1000 }, ({ pathname, searchParams: query }) => {
    const rows = lists[pathname.slice("/v1/".length)]?.toReversed();
    const limit = Number(query.get("limit") ?? 10);
    if (!rows || limit > 100) return { status: rows ? 400 : 404 };
    const startIndex = rows.findIndex(({ id }) => id === query.get("starting_after")) + 1;
    const data = rows.slice(startIndex, startIndex + limit);
    return { object: "list", url: pathname, data, has_more: startIndex + limit < rows.length };
  });
}
