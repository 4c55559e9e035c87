-- Receipts and refunds to clients that are not fully allocated to invoices.
CREATE VIEW unmatched_transactions AS
WITH allocated AS (SELECT _parent AS id, sum(amount) AS amount FROM transactions_allocations GROUP BY ALL)
SELECT t.id, t.bookedAt::DATE AS day, t.title, t.counterparty_id, t.currency, t.amount,
  t.amount - coalesce(a.amount, 0) AS unmatched
FROM transactions t LEFT JOIN allocated a ON a.id = t.id
WHERE t.type IN ('receipt', 'clientRefund') AND t.amount <> coalesce(a.amount, 0)
ORDER BY t.id;

-- Possible duplicates: invoices with the same client and amount within 7 days, and payments to one supplier with the
-- same document number, or the same amount and title within 7 days. Excludes contract items.
CREATE VIEW likely_duplicates AS
WITH sales AS (
  SELECT id, name, client_id, currency, amount, issueDate FROM invoices
  WHERE status = 'issued' AND type = 'invoice' AND contract IS NULL
), payments AS (
  SELECT t.id, t.counterparty_id, t.currency, t.amount, t.title, t.bookedAt::DATE AS day, a.number
  FROM transactions t LEFT JOIN attachments a ON a.transaction_id = t.id
  WHERE t.type = 'purchase' AND t.contract IS NULL
)
SELECT 'invoice' AS kind, a.id AS first_id, b.id AS second_id, a.client_id AS counterparty_id, b.currency, b.amount,
  abs(b.issueDate - a.issueDate) AS days_apart
FROM sales a JOIN sales b ON a.client_id = b.client_id AND a.currency = b.currency AND a.amount = b.amount
WHERE a.id < b.id AND abs(b.issueDate - a.issueDate) <= 7
UNION
SELECT 'payment', a.id, b.id, a.counterparty_id, b.currency, -b.amount, abs(b.day - a.day)
FROM payments a JOIN payments b ON a.counterparty_id = b.counterparty_id AND a.number = b.number
WHERE a.id < b.id
UNION
SELECT 'payment', a.id, b.id, a.counterparty_id, b.currency, -b.amount, abs(b.day - a.day)
FROM payments a
JOIN payments b ON a.counterparty_id = b.counterparty_id AND a.currency = b.currency AND a.amount = b.amount AND a.title = b.title
WHERE a.id < b.id AND abs(b.day - a.day) <= 7
ORDER BY ALL;
