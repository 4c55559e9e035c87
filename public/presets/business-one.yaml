# SAP Business One's Service Layer. It has no quota, but shares its server with the company's users.
upstream:
  concurrency: 8
  timeoutMs: 60000
sql: { maxAgeSeconds: 60 }
views: [business-one.sql]
omittedViews:
  cash_flow: >-
    Payments omit cash that journal entries and deposits move, and no GET returns the currency of the journal. Query
    journalEntries_JournalEntryLines for the bank accounts.
namespaces:
  # SAP does not state that a payment, a reconciliation or a later document changes UpdateDate, and balances and stock do not.
  "*":
    sync: false
    columns:
      # Version 2 sends a day as midnight UTC, which must not be converted to timeZone.
      ? DocDate, DocDueDate, TaxDate, DueDate, ReferenceDate, CancelDate, CreationDate, CreateDate, UpdateDate, TransferDate,
        DocumentInstallments.DueDate, DocumentLines.ShipDate, JournalEntryLines.DueDate
      : { type: DATE }
      ? DocTotal, VatSum, PaidToDate, TotalDiscount, WTAmount, DownPaymentAmount, RoundingDiffAmount, DocumentLines.LineTotal,
        DocumentInstallments.Total, DocumentInstallments.PaidToDate, PaymentInvoices.SumApplied, JournalEntryLines.Debit,
        JournalEntryLines.Credit
      : { description: "In the local currency, and not in DocCurrency.", currency: local, unit: major }
      ? DocTotalFc, VatSumFc, PaidToDateFC, TotalDiscountFC, WTAmountFC, DownPaymentAmountFC, DocumentLines.RowTotalFC,
        DocumentInstallments.TotalFC, DocumentInstallments.PaidToDateFC
      : {
          description: "In DocCurrency, or 0 if that is the local currency.",
          currency: { column: DocCurrency },
          unit: major,
        }
      DocTotalSys, VatSumSys, PaidToDateSys, DocumentLines.RowTotalSC:
        { description: In the system currency., currency: local, unit: major }
      DocumentAdditionalExpenses: { embedded: true }
      DocumentLines.BaseType: { nullValue: "-1" }
      # salesPersons has a row with this key, so a join must still match it.
      SalesPersonCode: { description: -1 means none. }
  invoices.list, purchaseInvoices.list:
    description: >-
      DocTotal is in the local currency, and DocTotalFc in DocCurrency. Count only CancelStatus csNo: a cancellation is a
      second, positive document. Drafts and credit notes are in other tables.
  creditNotes.list, purchaseCreditNotes.list:
    description: >-
      Positive amounts, to subtract from invoices. DocTotal is in the local currency, and DocTotalFc in DocCurrency. Count
      only CancelStatus csNo.
  downPayments.list, purchaseDownPayments.list:
    description: Down payment invoices and requests (DownPaymentType). The final invoice's DocTotal is reduced by them.
  drafts.list:
    description: Unposted documents of every type (DocObjectCode). None of them is in the books.
  incomingPayments.list, vendorPayments.list:
    description: >-
      A payment has no total: it is CashSum, TransferSum, and its checks, cards and bills of exchange. Cancelled tYES does
      not count.
  businessPartners.list:
    description: Customers, suppliers and leads together (CardType).
  journalEntries.list:
    description: The general ledger, including period-end closing entries. Debit and Credit are in the local currency.
