/** A mock for Xero's Accounting API. */
import { getGross, getRemaining, sumBy, toGuid } from "./invoices.ts";
import { createMockApi } from "./mock-api.ts";

const CURRENCIES = ["EUR", "USD", "JPY", "KWD"];

export const toXeroDate = (day) => `/Date(${Date.parse(day)}+0000)/`;
const parseXeroDate = (text) => Number(/\d+/.exec(text)[0]);
const getBankAccountId = (currency) => toGuid(5, CURRENCIES.indexOf(currency));

/** Builds the fields that invoices and credit notes share. Every second document has lines that include tax. */
function buildDocument(document, { isSale, currency, partyId }) {
  const isInclusive = document.id % 2 === 0;
  const lineAmount = isInclusive ? getGross(document) : document.net;
  return {
    Contact: { ContactID: toGuid(4, partyId), Name: `Party ${partyId}` },
    CurrencyCode: currency,
    Date: toXeroDate(document.date),
    LineAmountTypes: isInclusive ? "Inclusive" : "Exclusive",
    LineItems: [{ AccountCode: isSale ? "200" : "400", LineAmount: lineAmount / 100, TaxAmount: document.tax / 100 }],
    SubTotal: document.net / 100,
    TotalTax: document.tax / 100,
    Total: getGross(document) / 100,
    UpdatedDateUTC: `/Date(${Date.parse(document.date) + 1000 * document.id + 7}+0000)/`,
  };
}

function buildLists(dataset) {
  const buildPayment = ({ id, date, amount }) => ({
    PaymentID: toGuid(3, id),
    Date: toXeroDate(date),
    Amount: amount / 100,
  });
  return {
    Invoices: dataset.map((invoice) => ({
      InvoiceID: toGuid(1, invoice.id),
      InvoiceNumber: String(invoice.id),
      Type: invoice.isSale ? "ACCREC" : "ACCPAY",
      Status: { draft: "DRAFT", void: "VOIDED" }[invoice.status] ?? (getRemaining(invoice) ? "AUTHORISED" : "PAID"),
      ...buildDocument(invoice, invoice),
      DueDate: toXeroDate(invoice.dueDate),
      Payments: invoice.payments.map(buildPayment),
      AmountDue: invoice.status === "void" ? 0 : getRemaining(invoice) / 100,
      AmountPaid: sumBy(invoice.payments, ({ amount }) => amount) / 100,
      AmountCredited: sumBy(invoice.credits, getGross) / 100,
    })),
    CreditNotes: dataset.flatMap((invoice) =>
      invoice.credits.map((credit) => ({
        CreditNoteID: toGuid(2, credit.id),
        CreditNoteNumber: `CN-${credit.id}`,
        Type: invoice.isSale ? "ACCRECCREDIT" : "ACCPAYCREDIT",
        Status: "PAID",
        ...buildDocument(credit, invoice),
        RemainingCredit: 0,
        Payments: [],
        Allocations: [
          {
            Date: toXeroDate(credit.date),
            Amount: getGross(credit) / 100,
            Invoice: { InvoiceID: toGuid(1, invoice.id) },
          },
        ],
      })),
    ),
    Payments: dataset.flatMap((invoice) =>
      invoice.payments.map((payment) => ({
        ...buildPayment(payment),
        BankAmount: payment.amount / 100,
        PaymentType: invoice.isSale ? "ACCRECPAYMENT" : "ACCPAYPAYMENT",
        Status: "AUTHORISED",
        Account: { AccountID: getBankAccountId(invoice.currency) },
        Invoice: { InvoiceID: toGuid(1, invoice.id), CurrencyCode: invoice.currency },
        UpdatedDateUTC: toXeroDate(payment.date),
      })),
    ),
    Accounts: [
      ...CURRENCIES.map((code) => ({
        AccountID: getBankAccountId(code),
        Name: code,
        Type: "BANK",
        CurrencyCode: code,
      })),
      { AccountID: toGuid(6, 200), Code: "200", Name: "Sales", Type: "REVENUE" },
      { AccountID: toGuid(6, 400), Code: "400", Name: "Advertising", Type: "EXPENSE" },
      { AccountID: toGuid(6, 900), Code: "900", Name: "Loan", Type: "TERMLIAB" },
    ],
    Overpayments: [],
    Prepayments: [],
    BankTransactions: [],
  };
}

/** Without `includeArchived` it omits every tenth settled invoice, and without `page` it omits line items. */
export function createXeroMockApi(dataset, quota = { requestCount: 60, windowMs: 60_000 }) {
  const lists = buildLists(dataset);
  return createMockApi(lists, quota, ({ pathname, searchParams: query }, headers) => {
    const name = pathname.split("/").at(-1);
    if (!headers["xero-tenant-id"]) return { status: 403 };
    if (!lists[name]) return { status: 404 };
    if (name === "Accounts") return { Accounts: lists.Accounts };
    const since = headers["if-modified-since"] && Date.parse(`${headers["if-modified-since"].slice(0, 19)}Z`);
    const positiveFields = query
      .get("where")
      ?.split(" OR ")
      .map((condition) => condition.replace(">0", ""));
    const rows = lists[name].filter(
      (row) =>
        (query.get("includeArchived") === "true" || !(row.InvoiceNumber?.endsWith("0") && row.Status === "PAID")) &&
        (!since || parseXeroDate(row.UpdatedDateUTC) >= since) &&
        (query.get("Statuses")?.split(",").includes(row.Status) ?? true) &&
        (positiveFields?.some((field) => row[field] > 0) ?? true),
    );
    if (!query.has("page")) return { [name]: rows.map((row) => ({ ...row, LineItems: [] })) };
    const [page, pageSize] = [Number(query.get("page")), Math.min(1000, Number(query.get("pageSize") ?? 100))];
    return {
      Status: "OK",
      pagination: { page, pageSize, pageCount: Math.ceil(rows.length / pageSize), itemCount: rows.length },
      [name]: rows.slice((page - 1) * pageSize, page * pageSize),
    };
  });
}
