-- Each invoice and unapplied credit that is open at the end of the day as_of, in major units of its currency. `amount`
-- is after credit notes. `open` is negative if the client is owed money. Drafts and voided documents never count.
CREATE MACRO open_balances(as_of) AS TABLE
SELECT id, name, party AS client, party_id AS client_id, currency, issueDate, dueDate,
  as_of::DATE - dueDate AS days_overdue, amount, paid, amount - paid AS open
FROM _receivables(as_of)
WHERE amount <> paid;

-- What clients owe at the end of the day as_of, per currency, by days overdue, in major units.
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

-- What is owed to suppliers at the end of the day as_of, per currency, by days overdue, in major units.
CREATE MACRO payables_ageing(as_of) AS TABLE
SELECT currency, count(*) AS invoices,
  sum(if(days_overdue <= 0, open, 0)) AS not_due,
  sum(if(days_overdue BETWEEN 1 AND 30, open, 0)) AS days_1_30,
  sum(if(days_overdue BETWEEN 31 AND 60, open, 0)) AS days_31_60,
  sum(if(days_overdue BETWEEN 61 AND 90, open, 0)) AS days_61_90,
  sum(if(days_overdue > 90, open, 0)) AS over_90,
  sum(open) AS total
FROM (
  SELECT currency, as_of::DATE - dueDate AS days_overdue, amount - paid AS open FROM _payables(as_of) WHERE amount <> paid
)
GROUP BY currency ORDER BY currency;

-- Invoiced sales minus credit notes per month, currency and client, in major units. `net` excludes tax. Excludes drafts,
-- voided documents, journal entries and payments without a sales document, so it is not the revenue line of the income statement.
CREATE VIEW revenue AS
SELECT year(day) AS year, year(day) || '-Q' || quarter(day) AS quarter, strftime(day, '%Y-%m') AS month, currency,
  party_id AS client_id, party AS client, sum(net) AS net, sum(gross) AS gross
FROM _sales
GROUP BY ALL ORDER BY ALL;

-- Purchases minus suppliers' credit notes per month of the document, currency and supplier, in major units. `net`
-- excludes tax. Excludes drafts, voided documents and journal entries such as payroll and depreciation.
CREATE VIEW spend AS
SELECT year(day) AS year, year(day) || '-Q' || quarter(day) AS quarter, strftime(day, '%Y-%m') AS month, currency,
  party_id AS counterparty_id, party AS supplier, NULL::VARCHAR AS supplier_type, cost_group,
  sum(net) AS net, sum(gross) AS gross
FROM _purchases
GROUP BY ALL ORDER BY ALL;

-- Inflow and outflow per month and currency, in major units, excluding transfers between own accounts. cash_out is
-- positive.
CREATE VIEW cash_flow AS
SELECT strftime(day, '%Y-%m') AS month, currency,
  sum(greatest(amount, 0)) AS cash_in, -sum(least(amount, 0)) AS cash_out, sum(amount) AS net
FROM _cash_movements
GROUP BY ALL ORDER BY ALL;

-- Fails the query with `message`. Call it inside `paid` or an amount: a separate filter may be applied too late.
CREATE MACRO _reject(message) AS error('[vitrine:viewNotExact] ' || message);
