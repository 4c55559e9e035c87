# Dynamics 365 Business Central, API v2.0. A user may run 5 requests at once, and 6,000 in 5 minutes.
upstream:
  concurrency: 5
  requestsPerMinute: 1200
  timeoutMs: 120000
sql: { maxAgeSeconds: 60 }
views: [business-central.sql]
omittedViews:
  payables_ageing: >-
    A purchase invoice has no remaining amount in this API. The table agedAccountsPayables has Business Central's own
    report, with other periods.
  cash_flow: >-
    The API has no bank account ledger entries. The table cashFlowStatements has Business Central's own report.
namespaces:
  # Balances, stock and remaining amounts are computed on each read, and change without lastModifiedDateTime.
  "*":
    sync: false
  ? salesInvoices.list, salesCreditMemos.list, salesOrders.list, salesQuotes.list, purchaseInvoices.list,
    purchaseCreditMemos.list, purchaseOrders.list
  : paging: { maxSize: 5000 }
    columns:
      totalAmountExcludingTax, totalTaxAmount, totalAmountIncludingTax, discountAmount, remainingAmount:
        { currency: { column: currencyCode }, unit: major }
      currencyCode: { description: Blank means the local currency. }
      currencyId, orderId, invoiceId, paymentTermsId, shipmentMethodId:
        nullValue: 00000000-0000-0000-0000-000000000000
  salesInvoices.list:
    description: >-
      Posted and unposted invoices together. Draft and In Review are unposted, and so is an Open one that is only
      released. A Canceled invoice is reversed by a Corrective credit memo. remainingAmount is as of today.
  purchaseInvoices.list:
    description: >-
      Posted and unposted invoices together. Draft and In Review are unposted, and so is an Open one that is only
      released. A Canceled invoice is reversed by a Corrective credit memo.
  salesCreditMemos.list, purchaseCreditMemos.list:
    description: Positive amounts. Draft and In Review are unposted. A Corrective one reverses a Canceled invoice.
  customerPayments.list, vendorPayments.list, journalLines.list:
    description: Journal lines that are not posted yet. Posted payments are only in generalLedgerEntries.
  # A posted entry is only deleted by date compression, which changes the count.
  generalLedgerEntries.list:
    description: >-
      The posted ledger, in the local currency, including year-end closing entries. In documentType, _x0020_ is a space.
    paging: { maxSize: 20000 }
    sync: { field: lastModifiedDateTime }
    columns:
      debitAmount, creditAmount, additionalCurrencyDebitAmount, additionalCurrencyCreditAmount:
        { currency: local, unit: major }
  accounts.list:
    description: Includes headings and totals, so sum only where accountType is Posting.
