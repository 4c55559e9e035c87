-- Each issued invoice that is unsettled at the end of the day as_of, plus corrections and minus payments up to that
-- day. `open` is negative if the client is owed money.
CREATE MACRO open_balances(as_of) AS TABLE
WITH paid AS (
  SELECT _parent AS id, sum(amount) AS paid FROM invoices_payments WHERE date <= as_of::DATE GROUP BY ALL
), families AS (
  SELECT coalesce(i.parent_id, i.id) AS id, sum(i.amount) AS amount, sum(coalesce(p.paid, 0)) AS paid
  FROM invoices i LEFT JOIN paid p ON p.id = i.id
  WHERE i.status = 'issued' AND i.issueDate <= as_of::DATE
  GROUP BY ALL
)
SELECT f.id, i.name, i.client, i.client_id, i.currency, i.issueDate, i.dueDate,
  as_of::DATE - i.dueDate AS days_overdue, f.amount, f.paid, f.amount - f.paid AS open
FROM families f LEFT JOIN invoices i ON i.id = f.id
WHERE f.amount <> f.paid;

-- Open balances at the end of the day as_of, per currency, by days overdue.
CREATE MACRO receivables_ageing(as_of) AS TABLE
SELECT currency, count(*) AS invoices,
  sum(if(days_overdue <= 0, open, 0)) AS not_due,
  sum(if(days_overdue BETWEEN 1 AND 30, open, 0)) AS days_1_30,
  sum(if(days_overdue BETWEEN 31 AND 60, open, 0)) AS days_31_60,
  sum(if(days_overdue BETWEEN 61 AND 90, open, 0)) AS days_61_90,
  sum(if(days_overdue > 90, open, 0)) AS over_90,
  sum(open) AS total
FROM open_balances(as_of)
GROUP BY currency ORDER BY currency;
