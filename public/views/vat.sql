-- VAT on sales per month of issue, currency and rate, as rounded on each invoice line. Corrections count in their own
-- month. Excludes drafts. Exempt sales have no rate, and are separate from 0%.
CREATE VIEW vat_by_rate AS
SELECT strftime(i.issueDate, '%Y-%m') AS month, year(i.issueDate) || '-Q' || quarter(i.issueDate) AS quarter,
  i.currency, g.name AS tax_group, g.rate, g.exempt,
  sum(l.amountNet) AS net, sum(l.amountTax) AS vat, sum(l.amount) AS gross
FROM invoices i
JOIN invoices_lines l ON l._parent = i.id
LEFT JOIN taxGroups g ON g.id = l.taxGroup_id
WHERE i.status = 'issued'
GROUP BY ALL ORDER BY ALL;
