-- Invoiced sales minus corrections per month of issue, currency and client. `net` excludes VAT. Excludes drafts.
CREATE VIEW revenue AS
SELECT year(issueDate) AS year, year(issueDate) || '-Q' || quarter(issueDate) AS quarter,
  strftime(issueDate, '%Y-%m') AS month, currency, client_id, client, sum(amountNet) AS net, sum(amount) AS gross
FROM invoices
WHERE status = 'issued'
GROUP BY ALL ORDER BY ALL;
