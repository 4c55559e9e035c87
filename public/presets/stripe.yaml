# Stripe. Live mode allows 100 requests a second.
upstream:
  concurrency: 20
  requestsPerMinute: 6000
# Without it, responses have the account's own API version, and not the fields of the spec.
versionHeader: Stripe-Version
# No list can select changed rows, and any old row can change. An expired table is read again in full.
sql: { maxAgeSeconds: 60 }
views: [stripe.sql]
omittedViews:
  payables_ageing: Stripe has no supplier invoices.
  spend: Stripe has no supplier invoices. Its own fees are in balanceTransactions.fee.
namespaces:
  "*":
    sync: false
  ? balanceTransactions.list, charges.list, creditNotes.list, disputes.list, invoiceitems.list, invoicePayments.list,
    invoices.list, paymentIntents.list, payouts.list, plans.list, prices.list, refunds.list, transfers.list
  : paging: { maxSize: 100 }
    columns:
      ? amount, amount_captured, amount_due, amount_overpaid, amount_paid, amount_received, amount_refunded,
        amount_remaining, amount_reversed, amount_shipping, application_fee_amount, discount_amount, fee, net,
        pre_payment_amount, post_payment_amount, pre_payment_credit_notes_amount, post_payment_credit_notes_amount,
        starting_balance, ending_balance, subtotal, subtotal_excluding_tax, tax, total, total_excluding_tax, unit_amount,
        lines.amount, fee_details.amount
      : { currency: { column: currency }, unit: minor }
      arrival_date: { description: A day. It is not converted to timeZone. }
  invoices.list:
    description: >-
      Amounts are in minor units: cents, but whole yen. Status draft and void do not count. total is before credit notes.
      Payments without an invoice are only in charges.
  creditNotes.list:
    description: Reductions of invoices, as positive amounts in minor units. Status void does not count.
  charges.list:
    description: >-
      Includes failed and uncaptured attempts: money received is amount_captured minus amount_refunded where status is
      succeeded, in minor units, before fees.
  paymentIntents.list:
    description: Includes attempts that never succeeded. Each payment is also in charges, so do not add the two. Minor units.
  refunds.list:
    description: Positive amounts in minor units. Only status succeeded has been paid.
  balanceTransactions.list:
    description: >-
      Every change to the Stripe balance, signed, in minor units of the settlement currency. net is amount minus fee. A
      payout is a transfer to the company's own bank account, and not a cost.
  payouts.list:
    description: Transfers to the company's own bank account, in minor units. They are neither revenue nor costs.
  customers.list:
    description: Deleted customers are not listed, although their invoices are. A negative balance is the customer's credit.
    columns:
      balance: { currency: { column: currency }, unit: minor }
  # Stripe omits canceled subscriptions by default.
  subscriptions.list:
    description: Includes canceled and incomplete subscriptions, so filter on status.
    defaults: { status: all }
  customers.subscriptions:
    description: Only the active subscriptions of a customer. The table subscriptions has them all.
