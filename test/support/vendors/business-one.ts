/** A mock for SAP Business One's Service Layer, version 2. The local currency is EUR. */
import { getGross, getRemaining } from "./invoices.ts";
import { buildMetadata, buildODataPage, createMockApi, NO_QUOTA } from "./mock-api.ts";

const DOCUMENT_SETS = [
  "Invoices",
  "CreditNotes",
  "DownPayments",
  "CorrectionInvoice",
  "PurchaseInvoices",
  "PurchaseCreditNotes",
  "PurchaseDownPayments",
  "CorrectionPurchaseInvoice",
  "Drafts",
];
const METADATA = buildMetadata(
  "SAPB1",
  {
    Document: {
      "DocEntry DocNum": "Int32",
      "CardCode CardName DocCurrency DocumentStatus CancelStatus Cancelled DownPaymentType": "String",
      "DocDate DocDueDate": "DateTimeOffset",
      "DocTotal DocTotalFc VatSum VatSumFc PaidToDate PaidToDateFC WTAmount WTAmountFC": "Double",
      "DownPaymentAmount TotalDiscount RoundingDiffAmount": "Double",
      DocumentLines: "Line",
      DocumentAdditionalExpenses: "Expense",
      DocumentInstallments: "Installment",
      DownPaymentsToDraw: "DownPaymentToDraw",
    },
    Line: { "LineNum BaseType BaseEntry": "Int32", LineTotal: "Double" },
    Expense: { LineTotal: "Double" },
    Installment: {
      InstallmentId: "Int32",
      DueDate: "DateTimeOffset",
      "Total TotalFC PaidToDate PaidToDateFC": "Double",
    },
    DownPaymentToDraw: { "AmountToDraw AmountToDrawFC Tax TaxFC": "Double" },
    Payment: { DocEntry: "Int32", DocDate: "DateTimeOffset", Cancelled: "String", PaymentInvoices: "PaymentInvoice" },
    PaymentInvoice: {
      "DocEntry InstallmentId": "Int32",
      InvoiceType: "String",
      "SumApplied AppliedFC TotalDiscount TotalDiscountFC": "Double",
    },
  },
  {
    ...Object.fromEntries(DOCUMENT_SETS.map((name) => [name, "Document"])),
    IncomingPayments: "Payment",
    VendorPayments: "Payment",
  },
);

/** Returns the local and the foreign amount. Every foreign currency is worth 2 EUR. */
const splitAmount = (hundredths, currency) =>
  currency === "EUR" ? [hundredths / 100, 0] : [hundredths / 50, hundredths / 100];

/** Builds the row of `document`, of which `remaining` is open. `invoice` supplies its party and currency. */
export function buildBusinessOneDocument(document, invoice, remaining, overrides = {}) {
  const [DocTotal, DocTotalFc] = splitAmount(getGross(document), invoice.currency);
  const [VatSum, VatSumFc] = splitAmount(document.tax, invoice.currency);
  const [PaidToDate, PaidToDateFC] = splitAmount(getGross(document) - remaining, invoice.currency);
  const DocDueDate = `${document.dueDate ?? document.date}T00:00:00Z`;
  return {
    ...{
      DocEntry: document.id,
      DocNum: document.id,
      CardCode: `P${invoice.partyId}`,
      CardName: `Party ${invoice.partyId}`,
    },
    ...{ DocCurrency: invoice.currency, DocDate: `${document.date}T00:00:00Z`, DocDueDate },
    ...{ DocTotal, DocTotalFc, VatSum, VatSumFc, PaidToDate, PaidToDateFC, WTAmount: 0, WTAmountFC: 0 },
    DocumentStatus: remaining ? "bost_Open" : "bost_Close",
    CancelStatus: "csNo",
    Cancelled: "tNO",
    DownPaymentType: "dptInvoice",
    DocumentLines: [{ LineNum: 0, BaseType: -1, BaseEntry: null }],
    DocumentInstallments: [
      { InstallmentId: 1, DueDate: DocDueDate, Total: DocTotal, TotalFC: DocTotalFc, PaidToDate, PaidToDateFC },
    ],
    DownPaymentsToDraw: [],
    DocumentAdditionalExpenses: [],
    ...overrides,
  };
}

export function createBusinessOneMockApi(dataset) {
  const lists = Object.fromEntries([...DOCUMENT_SETS, "IncomingPayments", "VendorPayments"].map((name) => [name, []]));
  for (const invoice of dataset) {
    const { id, isSale, status, currency } = invoice;
    const prefix = isSale ? "" : "Purchase";
    const invoices = lists[status === "draft" ? "Drafts" : `${prefix}Invoices`];
    if (status === "void")
      invoices.push(
        buildBusinessOneDocument(invoice, invoice, 0, { CancelStatus: "csYes", Cancelled: "tYES" }),
        buildBusinessOneDocument({ ...invoice, id: id + 100_000 }, invoice, 0, { CancelStatus: "csCancellation" }),
      );
    else invoices.push(buildBusinessOneDocument(invoice, invoice, getRemaining(invoice)));
    const DocumentLines = [{ LineNum: 0, BaseType: isSale ? 13 : 18, BaseEntry: id }];
    for (const credit of invoice.credits)
      lists[`${prefix}CreditNotes`].push(buildBusinessOneDocument(credit, invoice, 0, { DocumentLines }));
    for (const payment of invoice.payments) {
      const [SumApplied, AppliedFC] = splitAmount(payment.amount, currency);
      const line = {
        DocEntry: id,
        InstallmentId: 1,
        InvoiceType: `it_${prefix}Invoice`,
        SumApplied,
        AppliedFC,
        TotalDiscount: 0,
        TotalDiscountFC: 0,
      };
      lists[isSale ? "IncomingPayments" : "VendorPayments"].push({
        DocEntry: payment.id,
        DocDate: `${payment.date}T00:00:00Z`,
        Cancelled: "tNO",
        PaymentInvoices: [line],
      });
    }
  }
  return createMockApi(lists, NO_QUOTA, (url, headers) => {
    const name = url.pathname.split("/").at(-1);
    if (name === "$metadata") return METADATA;
    return lists[name] ? buildODataPage(lists[name], url, headers, { defaultSize: 20, maxSize: 50 }) : { status: 404 };
  });
}
