-- Every dated change to the balance of a document. `amount` is what was invoiced or credited, and `paid` is money.
-- An allocation moves a credit or an overpayment to an invoice. A prepayment counts only once it is allocated.
CREATE VIEW _settlements AS
SELECT ip._parent AS id, ip.Date AS day, 0 AS amount, ip.Amount AS paid FROM invoices_Payments ip
UNION ALL
SELECT cp._parent, cp.Date, 0, -cp.Amount FROM creditNotes_Payments cp
UNION ALL
SELECT op._parent, op.Date, 0, -op.Amount FROM overpayments_Payments op
UNION ALL
SELECT ca.Invoice.InvoiceID, ca.Date, -ca.Amount, 0 FROM creditNotes_Allocations ca
UNION ALL
SELECT ca._parent, ca.Date, ca.Amount, 0 FROM creditNotes_Allocations ca
UNION ALL
SELECT oa.Invoice.InvoiceID, oa.Date, 0, oa.Amount FROM overpayments_Allocations oa
UNION ALL
SELECT oa._parent, oa.Date, 0, -oa.Amount FROM overpayments_Allocations oa
UNION ALL
SELECT pa.Invoice.InvoiceID, pa.Date, 0, pa.Amount FROM prepayments_Allocations pa;

-- The approved documents. `remaining` is Xero's own figure for today, and `withheld` is a UK CIS deduction.
CREATE VIEW _documents AS
SELECT i.InvoiceID AS id, i.InvoiceNumber AS name, i.Type = 'ACCREC' AS is_sale, i.Contact.Name AS party,
  i.Contact.ContactID AS party_id, i.CurrencyCode AS currency, i.Date AS issueDate, coalesce(i.DueDate, i.Date) AS dueDate,
  i.Total AS amount, 0 AS paid, i.AmountDue AS remaining, i.CISDeduction AS withheld
FROM invoices i WHERE i.Status IN ('AUTHORISED', 'PAID')
UNION ALL
SELECT c.CreditNoteID, c.CreditNoteNumber, c.Type = 'ACCRECCREDIT', c.Contact.Name, c.Contact.ContactID, c.CurrencyCode,
  c.Date, c.Date, -c.Total, 0, -c.RemainingCredit, -c.CISDeduction
FROM creditNotes c WHERE c.Status IN ('AUTHORISED', 'PAID')
UNION ALL
SELECT o.OverpaymentID, 'Overpayment', o.Type IN ('RECEIVE-OVERPAYMENT', 'AROVERPAYMENT'), o.Contact.Name,
  o.Contact.ContactID, o.CurrencyCode, o.Date, o.Date, 0, o.Total, -o.RemainingCredit, NULL
FROM overpayments o WHERE o.Status IN ('AUTHORISED', 'PAID');

-- A payment can precede its invoice, which then has a negative balance, as in the ledger.
CREATE MACRO _balances(as_of, of_sales) AS TABLE
WITH settled AS (
  SELECT id, sum(paid) - sum(amount) AS total,
    sum(if(day <= as_of::DATE, amount, 0)) AS amount, sum(if(day <= as_of::DATE, paid, 0)) AS paid
  FROM _settlements GROUP BY id
), documents AS (
  SELECT d.id, d.name, d.party, d.party_id, d.currency, d.issueDate, d.dueDate, d.amount, d.paid, d.withheld,
    coalesce(s.amount, 0) AS settled_amount, coalesce(s.paid, 0) AS settled_paid,
    d.amount - d.paid - coalesce(s.total, 0) - d.remaining AS difference
  FROM _documents d LEFT JOIN settled s ON s.id = d.id
  WHERE d.is_sale = of_sales
)
SELECT id, name, party, party_id, currency, issueDate, dueDate,
  if(issueDate <= as_of::DATE, amount - difference, 0) + settled_amount AS amount,
  CASE WHEN difference = 0 OR difference = withheld THEN if(issueDate <= as_of::DATE, paid, 0) + settled_paid
    ELSE _reject(concat('The payments and allocations of the document ', id, ' do not add up to its remaining amount. ',
      'It may have changed during the load: repeat the query with fresh: true.'))
  END AS paid
FROM documents;

CREATE MACRO _receivables(as_of) AS TABLE FROM _balances(as_of, true);

CREATE MACRO _payables(as_of) AS TABLE FROM _balances(as_of, false);

-- The lines of money spent or received without an invoice. Spending is positive.
CREATE VIEW _bank_lines AS
SELECT b.Date AS day, b.CurrencyCode AS currency, b.Contact.ContactID AS party_id, b.Contact.Name AS party,
  a.Type AS account_type, a.Name AS account,
  if(b.Type = 'SPEND', 1, -1) * (l.LineAmount - if(b.LineAmountTypes = 'Inclusive', coalesce(l.TaxAmount, 0), 0)) AS net,
  if(b.Type = 'SPEND', 1, -1) * (l.LineAmount + if(b.LineAmountTypes = 'Inclusive', 0, coalesce(l.TaxAmount, 0))) AS gross
FROM bankTransactions b
JOIN bankTransactions_LineItems l ON l._parent = b.BankTransactionID
JOIN accounts a ON a.Code = l.AccountCode
WHERE b.Status = 'AUTHORISED' AND b.Type IN ('SPEND', 'RECEIVE');

-- Sales invoices, credit notes, and cash sales.
CREATE VIEW _sales AS
SELECT i.Date AS day, i.CurrencyCode AS currency, i.Contact.ContactID AS party_id, i.Contact.Name AS party,
  i.Total - i.TotalTax AS net, i.Total AS gross
FROM invoices i WHERE i.Type = 'ACCREC' AND i.Status IN ('AUTHORISED', 'PAID')
UNION ALL
SELECT c.Date, c.CurrencyCode, c.Contact.ContactID, c.Contact.Name, c.TotalTax - c.Total, -c.Total
FROM creditNotes c WHERE c.Type = 'ACCRECCREDIT' AND c.Status IN ('AUTHORISED', 'PAID')
UNION ALL
SELECT day, currency, party_id, party, -net, -gross FROM _bank_lines WHERE account_type IN ('REVENUE', 'SALES');

-- Bills, suppliers' credit notes, and cash purchases. The cost group is the line's account.
CREATE VIEW _purchases AS
WITH lines AS (
  SELECT i.Date AS day, i.CurrencyCode AS currency, i.Contact.ContactID AS party_id, i.Contact.Name AS party,
    il.AccountCode AS code, i.LineAmountTypes = 'Inclusive' AS includes_tax, il.LineAmount AS amount,
    coalesce(il.TaxAmount, 0) AS tax
  FROM invoices i JOIN invoices_LineItems il ON il._parent = i.InvoiceID
  WHERE i.Type = 'ACCPAY' AND i.Status IN ('AUTHORISED', 'PAID')
  UNION ALL
  SELECT c.Date, c.CurrencyCode, c.Contact.ContactID, c.Contact.Name, cl.AccountCode, c.LineAmountTypes = 'Inclusive',
    -cl.LineAmount, -coalesce(cl.TaxAmount, 0)
  FROM creditNotes c JOIN creditNotes_LineItems cl ON cl._parent = c.CreditNoteID
  WHERE c.Type = 'ACCPAYCREDIT' AND c.Status IN ('AUTHORISED', 'PAID')
)
SELECT day, currency, party_id, party, coalesce(a.Name, 'Uncategorised') AS cost_group,
  amount - if(includes_tax, tax, 0) AS net, amount + if(includes_tax, 0, tax) AS gross
FROM lines LEFT JOIN accounts a ON a.Code = lines.code
WHERE amount IS NOT NULL
UNION ALL
SELECT day, currency, party_id, party, account, net, gross FROM _bank_lines
WHERE account_type IN ('DIRECTCOSTS', 'EXPENSE', 'OVERHEADS', 'FIXED', 'INVENTORY');

-- Overpayments and prepayments are bank transactions. A payment to another kind of account moves no cash.
CREATE VIEW _cash_movements AS
SELECT b.Date AS day, b.CurrencyCode AS currency, if(b.Type LIKE 'RECEIVE%', b.Total, -b.Total) AS amount
FROM bankTransactions b WHERE b.Status = 'AUTHORISED' AND b.Type NOT LIKE '%-TRANSFER'
UNION ALL
SELECT p.Date, a.CurrencyCode,
  CASE
    WHEN p.BankAmount IS NULL THEN _reject(concat('The payment ', p.PaymentID, ' has no BankAmount.'))
    WHEN p.PaymentType IN ('ACCRECPAYMENT', 'APCREDITPAYMENT', 'APOVERPAYMENTPAYMENT', 'APPREPAYMENTPAYMENT') THEN p.BankAmount
    WHEN p.PaymentType IN ('ACCPAYPAYMENT', 'ARCREDITPAYMENT', 'AROVERPAYMENTPAYMENT', 'ARPREPAYMENTPAYMENT') THEN -p.BankAmount
    ELSE _reject(concat('The direction of the PaymentType ', p.PaymentType, ' is not known. Query payments directly.'))
  END
FROM payments p JOIN accounts a ON a.AccountID = p.Account.AccountID
WHERE p.Status = 'AUTHORISED' AND a.Type = 'BANK';
