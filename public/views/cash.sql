-- Inflow and outflow per month and currency, excluding transfers between own accounts. cash_out is positive.
CREATE VIEW cash_flow AS
SELECT strftime(bookedAt, '%Y-%m') AS month, currency,
  sum(greatest(amount, 0)) AS cash_in, -sum(least(amount, 0)) AS cash_out, sum(amount) AS net
FROM transactions
WHERE type <> 'transfer'
GROUP BY ALL ORDER BY ALL;

-- Costs per month, currency, supplier and cost group, as positive net and gross sums minus refunds. Excludes own
-- transfers and taxes. Costs without a group are 'Uncategorised'.
CREATE VIEW spend AS
SELECT year(t.bookedAt) AS year, year(t.bookedAt) || '-Q' || quarter(t.bookedAt) AS quarter,
  strftime(t.bookedAt, '%Y-%m') AS month, t.currency, t.counterparty_id, c.name AS supplier, c.type AS supplier_type,
  coalesce(g.name, 'Uncategorised') AS cost_group, -sum(t.amountNet) AS net, -sum(t.amount) AS gross
FROM transactions t
LEFT JOIN counterparties c ON c.id = t.counterparty_id
LEFT JOIN costGroups g ON g.id = t.costGroup_id
WHERE t.type IN ('purchase', 'supplierRefund', 'payroll', 'bankFee') AND c.budgetNeutral IS NOT TRUE
GROUP BY ALL ORDER BY ALL;
