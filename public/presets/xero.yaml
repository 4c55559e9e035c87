# Xero Accounting. An organisation allows 5 requests at once and 60 a minute.
upstream:
  concurrency: 4
  requestsPerMinute: 55
views: [xero.sql]
namespaces:
  # Archived records and deleted transfers are omitted by default, and unit prices are rounded to two places.
  "*":
    defaults: { includeArchived: true, includeDeleted: true, unitdp: 4 }
    sync: false
    columns:
      # Xero sends a day as midnight UTC, which must not be converted to timeZone.
      ? Date, DueDate, FullyPaidOnDate, ExpectedPaymentDate, PlannedPaymentDate, DeliveryDate, ExpiryDate, JournalDate,
        Payments.Date, Allocations.Date
      : { type: DATE }
  invoices.list, creditNotes.list, overpayments.list, prepayments.list, bankTransactions.list, purchaseOrders.list, quotes.list:
    columns:
      ? SubTotal, TotalTax, Total, TotalDiscount, AmountDue, AmountPaid, AmountCredited, RemainingCredit, CISDeduction,
        LineItems.UnitAmount, LineItems.LineAmount, LineItems.TaxAmount, Payments.Amount, Allocations.Amount
      : { currency: { column: CurrencyCode }, unit: major }
      LineItems.LineAmount: { description: Includes tax if the document's LineAmountTypes is Inclusive. }
      LineItems, Payments, Allocations: { embedded: true }
  # Without `page`, these lists have no line items.
  ? invoices.list, creditNotes.list, overpayments.list, prepayments.list, bankTransactions.list, purchaseOrders.list,
    payments.list, manualJournals.list, contacts.list
  : paging: { style: page, parameter: page, firstPage: 1, sizeParameter: pageSize, maxSize: 1000 }
  accounts.list, currencies.list, organisation.list, taxRates.list, trackingCategories.list:
    paging: none
  # A deleted or voided row stays in these lists, with another Status.
  creditNotes.list, overpayments.list, prepayments.list, bankTransactions.list, payments.list, manualJournals.list:
    sync: { header: If-Modified-Since, field: UpdatedDateUTC, format: localDateTime, deletions: true }
  invoices.list:
    description: >-
      Sales invoices (Type ACCREC) and supplier bills (ACCPAY) together. Only Status AUTHORISED and PAID count.
      AmountDue is as of today. Credit notes are in creditNotes.
    sync:
      header: If-Modified-Since
      field: UpdatedDateUTC
      format: localDateTime
      deletions: true
      # A new DueDate on a partly paid invoice does not change its UpdatedDateUTC.
      recheck: { Statuses: [AUTHORISED], where: AmountPaid>0 OR AmountCredited>0 }
  creditNotes.list:
    description: >-
      Credit notes to clients (Type ACCRECCREDIT) and from suppliers (ACCPAYCREDIT), with positive amounts. Only Status
      AUTHORISED and PAID count.
  overpayments.list:
    description: Payments above what was invoiced. Each is also a row of bankTransactions, so do not add the two.
  prepayments.list:
    description: Payments ahead of an invoice. Each is also a row of bankTransactions, so do not add the two.
  payments.list:
    description: >-
      Payments and refunds in both directions, all positive: see PaymentType. Status DELETED does not count. The Account
      may not be a bank account.
    columns:
      Amount: { currency: { column: Invoice.CurrencyCode }, unit: major }
      BankAmount: { description: In the currency of the Account., unit: major }
  bankTransactions.list:
    description: >-
      Money spent, received or transferred without an invoice, all positive: see Type. Payments of invoices are not here,
      but in payments. Only Status AUTHORISED counts.
  bankTransfers.list:
    description: Transfers between own accounts, including deleted ones. Both sides are also rows of bankTransactions.
  # Balances, IsCustomer and IsSupplier change without UpdatedDateUTC, so contacts are always read in full.
  contacts.list:
    description: Clients and suppliers together, including archived ones (ContactStatus).
  manualJournals.list:
    description: Only Status POSTED counts. Lines are in the base currency, and a debit is positive.
  # `offset` is the last JournalNumber, and not a count of rows. If-Modified-Since selects by the time of creation.
  journals.list:
    description: The general ledger, in the base currency. A debit is positive. An edit adds a reversal and a new journal.
    paging: { style: lastId, parameter: offset, key: [JournalNumber] }
    sync: { header: If-Modified-Since, field: CreatedDateUTC, format: localDateTime, deletions: true }
    columns:
      JournalLines.NetAmount, JournalLines.GrossAmount, JournalLines.TaxAmount: { currency: local, unit: major }
