/** A mock for Business Central's API v2.0. The local currency is EUR, and documents in it have a blank code. */
import { getGross, getRemaining, toGuid } from "./invoices.ts";
import { buildMetadata, buildODataPage, createMockApi } from "./mock-api.ts";

const DOCUMENT_PROPERTIES = {
  id: "Guid",
  "number status currencyCode": "String",
  "postingDate dueDate": "Date",
  "totalAmountExcludingTax totalTaxAmount totalAmountIncludingTax": "Decimal",
  lastModifiedDateTime: "DateTimeOffset",
};
const SALES_PROPERTIES = { ...DOCUMENT_PROPERTIES, billToCustomerId: "Guid", billToName: "String" };
const PURCHASE_PROPERTIES = { ...DOCUMENT_PROPERTIES, payToVendorId: "Guid", payToName: "String" };
const TYPE_BY_SET = {
  salesInvoices: "salesInvoice",
  salesCreditMemos: "salesCreditMemo",
  purchaseInvoices: "purchaseInvoice",
  purchaseCreditMemos: "purchaseCreditMemo",
  generalLedgerEntries: "generalLedgerEntry",
  companyInformation: "companyInformation",
};
const METADATA = buildMetadata(
  "Microsoft.NAV",
  {
    company: { id: "Guid", ...TYPE_BY_SET },
    salesInvoice: { ...SALES_PROPERTIES, remainingAmount: "Decimal" },
    salesCreditMemo: { ...SALES_PROPERTIES, invoiceNumber: "String" },
    purchaseInvoice: PURCHASE_PROPERTIES,
    purchaseCreditMemo: { ...PURCHASE_PROPERTIES, invoiceNumber: "String" },
    generalLedgerEntry: {
      id: "Guid",
      "documentNumber documentType": "String",
      postingDate: "Date",
      lastModifiedDateTime: "DateTimeOffset",
    },
    companyInformation: { id: "Guid", currencyCode: "String" },
  },
  { companies: "company", ...TYPE_BY_SET },
);

/** Every second draft is released, which the API reports as Open although it is not posted. */
export function createBusinessCentralMockApi(dataset) {
  const lists = Object.fromEntries(Object.keys(TYPE_BY_SET).map((name) => [name, []]));
  lists.companyInformation.push({ id: toGuid(9, 1), currencyCode: "EUR" });
  const lastModifiedDateTime = "2026-06-01T08:00:00Z";
  const addPosting = (documentType, documentNumber, postingDate) =>
    lists.generalLedgerEntries.push({
      id: toGuid(8, lists.generalLedgerEntries.length),
      documentType,
      documentNumber,
      postingDate,
      lastModifiedDateTime,
    });
  for (const invoice of dataset) {
    const { id, isSale, status, currency, partyId } = invoice;
    const addDocument = (isInvoice, document, fields) => {
      const number = isInvoice ? String(id) : `CM-${id}`;
      if (status !== "draft") addPosting(isInvoice ? "Invoice" : "Credit_x0020_Memo", number, document.date);
      lists[`${isSale ? "sales" : "purchase"}${isInvoice ? "Invoices" : "CreditMemos"}`].push({
        ...{
          id: toGuid(isInvoice ? 1 : 2, id),
          number,
          currencyCode: currency === "EUR" ? "" : currency,
          lastModifiedDateTime,
        },
        ...{ postingDate: document.date, dueDate: document.dueDate ?? "0001-01-01" },
        [isSale ? "billToCustomerId" : "payToVendorId"]: toGuid(4, partyId),
        [isSale ? "billToName" : "payToName"]: `Party ${partyId}`,
        totalAmountExcludingTax: document.net / 100,
        totalTaxAmount: document.tax / 100,
        totalAmountIncludingTax: getGross(document) / 100,
        ...fields,
      });
    };
    const remainingAmount = status === "void" ? 0 : getRemaining(invoice) / 100;
    addDocument(true, invoice, {
      status: { draft: id % 2 ? "Open" : "Draft", void: "Canceled" }[status] ?? (remainingAmount ? "Open" : "Paid"),
      ...(isSale && { remainingAmount }),
    });
    if (status === "void") addDocument(false, invoice, { status: "Corrective", invoiceNumber: String(id) });
    for (const credit of invoice.credits) addDocument(false, credit, { status: "Paid", invoiceNumber: String(id) });
    for (const payment of invoice.payments) addPosting("Payment", `PAY-${payment.id}`, payment.date);
  }
  return createMockApi(lists, { requestCount: 6000, windowMs: 300_000 }, (url, headers) => {
    if (url.pathname.endsWith("/v2.0/$metadata")) return METADATA;
    const rows = lists[/\/companies\([^)]+\)\/(\w+)$/.exec(url.pathname)?.[1]];
    return rows ? buildODataPage(rows, url, headers, { defaultSize: 20_000, maxSize: 100 }) : { status: 404 };
  });
}
