-- Converts Stripe's integer `amount` to major units. ISK and UGX have no decimals, but Stripe sends them with two.
CREATE MACRO _to_major_units(amount, currency) AS amount * CASE
  WHEN lower(currency) IN ('bif', 'clp', 'djf', 'gnf', 'jpy', 'kmf', 'krw', 'mga', 'pyg', 'rwf', 'vnd', 'vuv', 'xaf', 'xof', 'xpf')
    THEN 1.000
  WHEN lower(currency) IN ('bhd', 'jod', 'kwd', 'omr', 'tnd') THEN 0.001
  ELSE 0.010
END;

-- The part of each credit note that reduced what was due. The rest was refunded or credited to the customer's balance.
CREATE VIEW _credits AS
SELECT c.invoice AS id, coalesce(c.effective_at::DATE, c.created::DATE) AS day, c.pre_payment_amount AS amount
FROM creditNotes c WHERE c.status = 'issued';

-- In an API version without partial payments, a credit note is entirely before or after the payment.
CREATE VIEW _credits AS
SELECT c.invoice AS id, coalesce(c.effective_at::DATE, c.created::DATE) AS day, c.amount
FROM creditNotes c WHERE c.status = 'issued' AND c.type = 'pre_payment';

CREATE VIEW _payments AS
SELECT p.invoice AS id, p.status_transitions.paid_at::DATE AS day, p.amount_paid AS amount
FROM invoicePayments p WHERE p.status = 'paid';

-- In an API version without partial payments, an invoice is paid at once, at its paid_at.
CREATE VIEW _payments AS
SELECT NULL::VARCHAR AS id, NULL::DATE AS day, 0 AS amount WHERE false;

CREATE VIEW _invoices AS
SELECT i.id, i.number AS name, i.customer_name AS party, i.customer AS party_id, upper(i.currency) AS currency,
  coalesce(i.effective_at::DATE, i.status_transitions.finalized_at::DATE, i.created::DATE) AS day,
  i.due_date::DATE AS due_day, i.status, i.total, i.total_excluding_tax, i.amount_due, i.amount_paid,
  i.pre_payment_credit_notes_amount AS credited,
  least(i.status_transitions.paid_at::DATE, i.status_transitions.marked_uncollectible_at::DATE) AS closing_day
FROM invoices i WHERE i.status IN ('open', 'paid', 'uncollectible');

-- An invoice is open until it is paid or written off. What the customer's balance covered counts as paid at issue.
CREATE MACRO _receivables(as_of) AS TABLE
WITH credits AS (
  SELECT id, sum(amount) AS total, sum(if(day <= as_of::DATE, amount, 0)) AS to_date FROM _credits GROUP BY id
), payments AS (
  SELECT id, sum(amount) AS total, sum(if(day <= as_of::DATE, amount, 0)) AS to_date FROM _payments GROUP BY id
)
SELECT i.id, i.name, i.party, i.party_id, i.currency, i.day AS issueDate, coalesce(i.due_day, i.day) AS dueDate,
  _to_major_units(i.total - coalesce(c.to_date, 0), i.currency) AS amount,
  _to_major_units(i.total - i.credited - i.amount_due + CASE
    WHEN coalesce(c.total, 0) <> i.credited THEN _reject(concat('The credit notes of the invoice ', i.id,
      ' do not add up to its credited amount. It may have changed during the load: repeat the query with fresh: true.'))
    WHEN as_of::DATE >= current_date THEN i.amount_paid
    WHEN i.status = 'paid' OR coalesce(p.total, 0) = i.amount_paid THEN coalesce(p.to_date, 0)
    ELSE _reject(concat('The invoice ', i.id, ' is partly paid, and the API does not say when. as_of is ', as_of::DATE,
      ': use current_date, or a spec that has /v1/invoice_payments.'))
  END, i.currency) AS paid
FROM _invoices i LEFT JOIN credits c ON c.id = i.id LEFT JOIN payments p ON p.id = i.id
WHERE i.day <= as_of::DATE AND coalesce(i.closing_day > as_of::DATE, i.status = 'open');

CREATE VIEW _sales AS
WITH documents AS (
  SELECT id, day, currency, party_id, party, total_excluding_tax AS net, total AS gross FROM _invoices
  UNION ALL
  SELECT c.id, coalesce(c.effective_at::DATE, c.created::DATE), i.currency, i.party_id, i.party, -c.total_excluding_tax, -c.total
  FROM creditNotes c JOIN _invoices i ON i.id = c.invoice WHERE c.status = 'issued'
)
SELECT day, currency, party_id, party,
  _to_major_units(CASE WHEN net IS NULL THEN _reject(concat(id, ' has no total_excluding_tax.')) ELSE net END, currency) AS net,
  _to_major_units(gross, currency) AS gross
FROM documents;

-- Changes to the Stripe balance, with each fee as an outflow. Payouts, top-ups and holds move only the company's own money.
CREATE VIEW _cash_movements AS
SELECT t.created::DATE AS day, upper(t.currency) AS currency, _to_major_units(t.amount, t.currency) AS amount
FROM balanceTransactions t
WHERE NOT regexp_matches(t.type, '^(payout|topup|inbound_transfer|advance|reserve|issuing_authorization_|payment_network_reserve_)')
UNION ALL
SELECT t.created::DATE, upper(t.currency), _to_major_units(-t.fee, t.currency) FROM balanceTransactions t WHERE t.fee <> 0;
