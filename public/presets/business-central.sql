CREATE VIEW _local_currency AS SELECT max(nullif(c.currencyCode, '')) AS code FROM companyInformation c;

CREATE VIEW _local_currency AS SELECT NULL::VARCHAR AS code;

CREATE VIEW _postings AS
SELECT e.documentNumber AS name, replace(e.documentType::VARCHAR, '_x0020_', ' ') AS type, e.postingDate AS day
FROM generalLedgerEntries e;

-- The posted documents. A released document is Open before it is posted, so the ledger decides. A Canceled document and
-- the Corrective one that reverses it are both left out.
CREATE VIEW _sales_documents AS
WITH documents AS (
  SELECT i.id, i.number AS name, 'Invoice' AS type, i.status::VARCHAR AS status, i.postingDate AS day, i.dueDate,
    i.currencyCode AS code, i.billToCustomerId AS party_id, i.billToName AS party,
    i.totalAmountExcludingTax AS net, i.totalAmountIncludingTax AS gross
  FROM salesInvoices i
  UNION ALL
  SELECT c.id, c.number, 'Credit Memo', c.status::VARCHAR, c.postingDate, c.dueDate, c.currencyCode, c.billToCustomerId,
    c.billToName, -c.totalAmountExcludingTax, -c.totalAmountIncludingTax
  FROM salesCreditMemos c
)
SELECT d.id, d.name, d.type, d.status, d.day, d.dueDate, coalesce(nullif(d.code, ''), l.code, 'LCY') AS currency,
  d.party_id, d.party, d.net, d.gross
FROM documents d CROSS JOIN _local_currency l
WHERE d.status = 'Paid'
  OR (d.status = 'Open' AND EXISTS (FROM _postings p WHERE p.name = d.name AND p.type = d.type AND p.day = d.day));

CREATE VIEW _sales AS FROM _sales_documents;

-- Lines, which have the account, need one request for each document, so there is no cost group.
CREATE VIEW _purchases AS
WITH documents AS (
  SELECT i.id, i.number AS name, 'Invoice' AS type, i.status::VARCHAR AS status, i.postingDate AS day, i.dueDate,
    i.currencyCode AS code, i.payToVendorId AS party_id, i.payToName AS party,
    i.totalAmountExcludingTax AS net, i.totalAmountIncludingTax AS gross
  FROM purchaseInvoices i
  UNION ALL
  SELECT c.id, c.number, 'Credit Memo', c.status::VARCHAR, c.postingDate, c.dueDate, c.currencyCode, c.payToVendorId,
    c.payToName, -c.totalAmountExcludingTax, -c.totalAmountIncludingTax
  FROM purchaseCreditMemos c
)
SELECT d.id, d.name, d.type, d.status, d.day, d.dueDate, coalesce(nullif(d.code, ''), l.code, 'LCY') AS currency,
  d.party_id, d.party, d.net, d.gross, NULL::VARCHAR AS cost_group
FROM documents d CROSS JOIN _local_currency l
WHERE d.status = 'Paid'
  OR (d.status = 'Open' AND EXISTS (FROM _postings p WHERE p.name = d.name AND p.type = d.type AND p.day = d.day));

-- Each posted sales invoice that is open now, in major units of its currency, without unapplied credit memos and payments.
CREATE VIEW open_invoices AS
SELECT s.id, s.name, s.party AS client, s.party_id AS client_id, s.currency, s.day AS issueDate, s.dueDate,
  current_date - s.dueDate AS days_overdue, s.gross AS amount, s.gross - i.remainingAmount AS paid, i.remainingAmount AS open
FROM _sales_documents s JOIN salesInvoices i ON i.id = s.id
WHERE i.remainingAmount <> 0;

-- The API has only today's remaining amount of an invoice, and none of a credit memo.
CREATE MACRO _receivables(as_of) AS TABLE
WITH credits AS (
  SELECT c.invoiceNumber AS name, sum(c.totalAmountIncludingTax) AS amount
  FROM salesCreditMemos c WHERE c.status::VARCHAR = 'Paid' GROUP BY ALL
), last_payment AS (
  SELECT max(day) AS day FROM (
    SELECT day FROM _postings WHERE type IN ('Payment', 'Refund')
    UNION ALL SELECT day FROM _sales_documents WHERE type = 'Credit Memo'
  )
)
SELECT s.id, s.name, s.party, s.party_id, s.currency, s.day AS issueDate, coalesce(s.dueDate, s.day) AS dueDate,
  s.gross - least(coalesce(r.amount, 0), greatest(s.gross - i.remainingAmount, 0)) AS amount,
  CASE
    WHEN as_of::DATE < current_date THEN _reject(concat('as_of is ', as_of::DATE,
      ', but Business Central''s API has no payment history. Use current_date.'))
    WHEN as_of::DATE < p.day THEN _reject(concat('as_of is ', as_of::DATE, ', but a payment or a credit memo is posted on ',
      p.day, ', and the remaining amounts may include it. Use that date.'))
    WHEN s.type = 'Credit Memo' THEN _reject(concat('The credit memo ', s.name, ' is open, and the API does not say how much ',
      'of it is applied. Query open_invoices, which leaves out credit memos, or agedAccountsReceivables.'))
    ELSE s.gross - i.remainingAmount - least(coalesce(r.amount, 0), greatest(s.gross - i.remainingAmount, 0))
  END AS paid
FROM _sales_documents s
LEFT JOIN salesInvoices i ON i.id = s.id
LEFT JOIN credits r ON r.name = s.name
CROSS JOIN last_payment p
WHERE s.day <= as_of::DATE AND (s.type = 'Invoice' OR s.status = 'Open');
