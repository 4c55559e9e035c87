-- Unpaid contract payments that are due between from_day and to_day, inclusive.
-- `amount` is negative for outgoing payments. An `invoiced` line is already in the receivables.
CREATE MACRO contract_payments_due(from_day, to_day) AS TABLE
SELECT l.dueDate, c.id AS contract_id, c.name AS contract, p.name AS counterparty, l.direction, l.currency,
  if(l.direction = 'outgoing', -l.amount, l.amount) AS amount, l.invoice IS NOT NULL AS invoiced
FROM contracts_paymentScheduleLines l
JOIN contracts c ON c.id = l._parent
LEFT JOIN counterparties p ON p.id = c.counterparty_id
WHERE l.dueDate BETWEEN from_day::DATE AND to_day::DATE AND l.transaction IS NULL
ORDER BY l.dueDate, c.id;
