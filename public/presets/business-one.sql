-- What each payment applied to each document, with its cash discount. `kind` is spelled as in the Service Layer.
CREATE VIEW _payments AS
SELECT ri.InvoiceType::VARCHAR AS kind, ri.DocEntry AS entry, ri.InstallmentId AS instalment, r.DocDate AS day,
  abs(ri.SumApplied) + abs(coalesce(ri.TotalDiscount, 0)) AS local_sum,
  abs(ri.AppliedFC) + abs(coalesce(ri.TotalDiscountFC, 0)) AS foreign_sum
FROM incomingPayments r JOIN incomingPayments_PaymentInvoices ri ON ri._parent = r.DocEntry WHERE r.Cancelled = 'tNO'
UNION ALL
SELECT vi.InvoiceType::VARCHAR, vi.DocEntry, vi.InstallmentId, v.DocDate,
  abs(vi.SumApplied) + abs(coalesce(vi.TotalDiscount, 0)),
  abs(vi.AppliedFC) + abs(coalesce(vi.TotalDiscountFC, 0))
FROM vendorPayments v JOIN vendorPayments_PaymentInvoices vi ON vi._parent = v.DocEntry WHERE v.Cancelled = 'tNO';

-- Without the payments, only today's balances are known.
CREATE VIEW _payments AS
SELECT '' AS kind, 0 AS entry, 0 AS instalment, NULL::DATE AS day, 0 AS local_sum, 0 AS foreign_sum WHERE false;

CREATE VIEW _sales_documents AS
SELECT 'it_Invoice' AS kind, 1 AS sign, i.DocEntry, i.DocNum, i.CardCode, i.CardName, i.DocCurrency, i.DocDate, i.DocDueDate,
  i.DocumentStatus, i.DocTotal, i.DocTotalFc, i.PaidToDate, i.PaidToDateFC
FROM invoices i WHERE i.CancelStatus = 'csNo'
UNION ALL
SELECT 'it_CredItnote', -1, c.DocEntry, c.DocNum, c.CardCode, c.CardName, c.DocCurrency, c.DocDate, c.DocDueDate,
  c.DocumentStatus, c.DocTotal, c.DocTotalFc, c.PaidToDate, c.PaidToDateFC
FROM creditNotes c WHERE c.CancelStatus = 'csNo'
UNION ALL
SELECT 'it_DownPayment', 1, d.DocEntry, d.DocNum, d.CardCode, d.CardName, d.DocCurrency, d.DocDate, d.DocDueDate,
  d.DocumentStatus, d.DocTotal, d.DocTotalFc, d.PaidToDate, d.PaidToDateFC
FROM downPayments d WHERE d.CancelStatus = 'csNo' AND d.DownPaymentType = 'dptInvoice';

-- The document that each credit note was copied from, if there is only one.
CREATE VIEW _sales_credit_bases AS
SELECT l._parent AS entry, if(min(l.BaseType) = 13, 'it_Invoice', 'it_DownPayment') AS base_kind, min(l.BaseEntry) AS base_entry
FROM creditNotes_DocumentLines l WHERE l.BaseType IN (13, 203)
GROUP BY l._parent HAVING count(DISTINCT (l.BaseType, l.BaseEntry)) = 1;

-- An invoice with several instalments has an open item for each.
CREATE MACRO _receivables(as_of) AS TABLE
WITH credits AS (
  SELECT b.entry, b.base_kind, b.base_entry, d.DocDate AS day, d.PaidToDate AS local_sum, d.PaidToDateFC AS foreign_sum
  FROM _sales_credit_bases b JOIN _sales_documents d ON d.kind = 'it_CredItnote' AND d.DocEntry = b.entry
), settlements AS (
  SELECT kind, entry, instalment, day, local_sum, foreign_sum, false AS is_credit FROM _payments
  UNION ALL SELECT base_kind, base_entry, NULL, day, local_sum, foreign_sum, true FROM credits
  UNION ALL SELECT 'it_CredItnote', entry, NULL, day, local_sum, foreign_sum, true FROM credits
), instalments AS (
  SELECT n._parent AS entry, n.InstallmentId, n.DueDate, n.Total, n.TotalFC, n.PaidToDate, n.PaidToDateFC
  FROM invoices_DocumentInstallments n QUALIFY count(*) OVER (PARTITION BY n._parent) > 1
), items AS (
  SELECT d.kind, d.sign, d.DocEntry AS entry, p.InstallmentId AS instalment, d.DocNum::VARCHAR AS name, d.CardName AS party,
    d.CardCode AS party_id, d.DocCurrency AS currency, d.DocDate AS issueDate,
    coalesce(p.DueDate, d.DocDueDate, d.DocDate) AS dueDate, d.DocTotalFc <> 0 AS is_foreign,
    if(d.DocTotalFc <> 0, coalesce(p.TotalFC, d.DocTotalFc), coalesce(p.Total, d.DocTotal)) AS total,
    CASE WHEN d.DocumentStatus = 'bost_Close' THEN NULL
      WHEN p.entry IS NOT NULL THEN coalesce(if(d.DocTotalFc <> 0, p.PaidToDateFC, p.PaidToDate), _reject(concat(
        'The instalments of the invoice ', d.DocNum, ' have no PaidToDate.')))
      ELSE coalesce(if(d.DocTotalFc <> 0, d.PaidToDateFC, d.PaidToDate), 0)
    END AS settled_if_open
  FROM _sales_documents d LEFT JOIN instalments p ON d.kind = 'it_Invoice' AND p.entry = d.DocEntry
), history AS (
  SELECT t.kind, t.entry, t.instalment,
    sum(if(t.is_foreign, s.foreign_sum, s.local_sum)) AS dated,
    sum(if(s.day > as_of::DATE, if(t.is_foreign, s.foreign_sum, s.local_sum), 0)) AS later,
    sum(if(s.day <= as_of::DATE AND s.is_credit, if(t.is_foreign, s.foreign_sum, s.local_sum), 0)) AS credited
  FROM items t JOIN settlements s ON s.kind = t.kind AND s.entry = t.entry AND (t.instalment IS NULL OR s.instalment = t.instalment)
  GROUP BY ALL
)
SELECT concat_ws(':', t.kind[4:], t.entry, t.instalment) AS id, t.name, t.party, t.party_id, t.currency, t.issueDate, t.dueDate,
  t.sign * (if(t.issueDate <= as_of::DATE, t.total, 0) - coalesce(h.credited, 0)) AS amount,
  CASE
    WHEN k.row_count > 0 THEN _reject(k.message)
    WHEN coalesce(t.settled_if_open, t.total) <> coalesce(h.dated, 0) AND t.issueDate <= as_of::DATE AND as_of::DATE < current_date
      THEN _reject(concat('The document ', t.name, ' was settled by a reconciliation or a payment whose date the API does not give. as_of is ',
        as_of::DATE, ': use current_date.'))
    ELSE t.sign * (if(t.issueDate <= as_of::DATE, coalesce(t.settled_if_open, t.total), coalesce(h.dated, 0))
      - coalesce(h.later, 0) - coalesce(h.credited, 0))
  END AS paid
FROM items t
LEFT JOIN history h ON h.kind = t.kind AND h.entry = t.entry AND h.instalment IS NOT DISTINCT FROM t.instalment
CROSS JOIN _sales_corrections k;

-- DocTotal is after withholding tax and drawn down payments, which are added back. SAP does not document that formula,
-- so the lines must confirm it. A down payment is not a sale, so a credit note for one does not count.
CREATE VIEW _sales AS
WITH drawn AS (
  SELECT 1 AS sign, w._parent AS entry, sum(w.AmountToDraw) AS net, sum(w.Tax) AS tax, sum(w.AmountToDrawFC) AS net_fc, sum(w.TaxFC) AS tax_fc
  FROM invoices_DownPaymentsToDraw w GROUP BY ALL
  UNION ALL
  SELECT -1, v._parent, sum(v.AmountToDraw), sum(v.Tax), sum(v.AmountToDrawFC), sum(v.TaxFC)
  FROM creditNotes_DownPaymentsToDraw v GROUP BY ALL
), lines AS (
  SELECT sign, entry, sum(amount) AS amount FROM (
    SELECT 1 AS sign, il._parent AS entry, il.LineTotal AS amount FROM invoices_DocumentLines il
    UNION ALL SELECT 1, ie._parent, ie.LineTotal FROM invoices_DocumentAdditionalExpenses ie
    UNION ALL SELECT -1, cl._parent, cl.LineTotal FROM creditNotes_DocumentLines cl
    UNION ALL SELECT -1, ce._parent, ce.LineTotal FROM creditNotes_DocumentAdditionalExpenses ce
  ) GROUP BY ALL
), documents AS (
  SELECT 1 AS sign, i.DocEntry, i.DocDate, i.DocCurrency, i.CardCode, i.CardName, i.DocTotal, i.DocTotalFc, i.VatSum, i.VatSumFc,
    i.WTAmount, i.WTAmountFC, i.DocNum, i.DownPaymentAmount, i.TotalDiscount, i.RoundingDiffAmount
  FROM invoices i WHERE i.CancelStatus = 'csNo'
  UNION ALL
  SELECT -1, c.DocEntry, c.DocDate, c.DocCurrency, c.CardCode, c.CardName, c.DocTotal, c.DocTotalFc, c.VatSum, c.VatSumFc,
    c.WTAmount, c.WTAmountFC, c.DocNum, c.DownPaymentAmount, c.TotalDiscount, c.RoundingDiffAmount
  FROM creditNotes c WHERE c.CancelStatus = 'csNo'
    AND c.DocEntry NOT IN (SELECT l._parent FROM creditNotes_DocumentLines l WHERE l.BaseType = 203)
), totals AS (
  SELECT d.sign, d.DocDate AS day, d.DocCurrency AS currency, d.CardCode AS party_id, d.CardName AS party,
    if(d.DocTotalFc <> 0 OR x.net_fc <> 0, d.DocTotalFc + coalesce(d.WTAmountFC, 0) + coalesce(x.net_fc + x.tax_fc, 0),
      d.DocTotal + coalesce(d.WTAmount, 0) + coalesce(x.net + x.tax, 0)) AS gross,
    if(d.DocTotalFc <> 0 OR x.net_fc <> 0, d.VatSumFc + coalesce(x.tax_fc, 0), d.VatSum + coalesce(x.tax, 0)) AS tax,
    CASE
      WHEN k.row_count > 0 THEN k.message
      WHEN (d.WTAmount <> 0 OR d.DownPaymentAmount <> 0 OR x.net <> 0)
        AND abs(d.DocTotal - d.VatSum + coalesce(d.WTAmount, 0) + coalesce(x.net, 0)
          - coalesce(n.amount, 0) + coalesce(d.TotalDiscount, 0) - coalesce(d.RoundingDiffAmount, 0)) > 0.01
        THEN concat('The document ', d.DocNum, ' has withholding tax or a down payment, and its lines do not add up to ',
          'DocTotal with those added back. Query DocumentLines directly.')
    END AS rejection
  FROM documents d
  LEFT JOIN drawn x ON x.sign = d.sign AND x.entry = d.DocEntry
  LEFT JOIN lines n ON n.sign = d.sign AND n.entry = d.DocEntry
  CROSS JOIN _sales_corrections k
)
SELECT day, currency, party_id, party,
  sign * if(rejection IS NULL, gross - tax, _reject(rejection)) AS net,
  sign * if(rejection IS NULL, gross, _reject(rejection)) AS gross
FROM totals;

-- Some localizations correct an invoice with a document of another type, whose amounts these views do not interpret.
CREATE VIEW _sales_corrections AS
SELECT count(c.DocEntry) AS row_count, 'The company has documents in correctionInvoice, which this view does not include. Query the tables directly.' AS message
FROM correctionInvoice c;

CREATE VIEW _sales_corrections AS SELECT 0 AS row_count, '' AS message;

CREATE VIEW _purchase_documents AS
SELECT 'it_PurchaseInvoice' AS kind, 1 AS sign, i.DocEntry, i.DocNum, i.CardCode, i.CardName, i.DocCurrency, i.DocDate, i.DocDueDate,
  i.DocumentStatus, i.DocTotal, i.DocTotalFc, i.PaidToDate, i.PaidToDateFC
FROM purchaseInvoices i WHERE i.CancelStatus = 'csNo'
UNION ALL
SELECT 'it_PurchaseCreditNote', -1, c.DocEntry, c.DocNum, c.CardCode, c.CardName, c.DocCurrency, c.DocDate, c.DocDueDate,
  c.DocumentStatus, c.DocTotal, c.DocTotalFc, c.PaidToDate, c.PaidToDateFC
FROM purchaseCreditNotes c WHERE c.CancelStatus = 'csNo'
UNION ALL
SELECT 'it_PurchaseDownPayment', 1, d.DocEntry, d.DocNum, d.CardCode, d.CardName, d.DocCurrency, d.DocDate, d.DocDueDate,
  d.DocumentStatus, d.DocTotal, d.DocTotalFc, d.PaidToDate, d.PaidToDateFC
FROM purchaseDownPayments d WHERE d.CancelStatus = 'csNo' AND d.DownPaymentType = 'dptInvoice';

-- The document that each credit note was copied from, if there is only one.
CREATE VIEW _purchase_credit_bases AS
SELECT l._parent AS entry, if(min(l.BaseType) = 18, 'it_PurchaseInvoice', 'it_PurchaseDownPayment') AS base_kind, min(l.BaseEntry) AS base_entry
FROM purchaseCreditNotes_DocumentLines l WHERE l.BaseType IN (18, 204)
GROUP BY l._parent HAVING count(DISTINCT (l.BaseType, l.BaseEntry)) = 1;

-- An invoice with several instalments has an open item for each.
CREATE MACRO _payables(as_of) AS TABLE
WITH credits AS (
  SELECT b.entry, b.base_kind, b.base_entry, d.DocDate AS day, d.PaidToDate AS local_sum, d.PaidToDateFC AS foreign_sum
  FROM _purchase_credit_bases b JOIN _purchase_documents d ON d.kind = 'it_PurchaseCreditNote' AND d.DocEntry = b.entry
), settlements AS (
  SELECT kind, entry, instalment, day, local_sum, foreign_sum, false AS is_credit FROM _payments
  UNION ALL SELECT base_kind, base_entry, NULL, day, local_sum, foreign_sum, true FROM credits
  UNION ALL SELECT 'it_PurchaseCreditNote', entry, NULL, day, local_sum, foreign_sum, true FROM credits
), instalments AS (
  SELECT n._parent AS entry, n.InstallmentId, n.DueDate, n.Total, n.TotalFC, n.PaidToDate, n.PaidToDateFC
  FROM purchaseInvoices_DocumentInstallments n QUALIFY count(*) OVER (PARTITION BY n._parent) > 1
), items AS (
  SELECT d.kind, d.sign, d.DocEntry AS entry, p.InstallmentId AS instalment, d.DocNum::VARCHAR AS name, d.CardName AS party,
    d.CardCode AS party_id, d.DocCurrency AS currency, d.DocDate AS issueDate,
    coalesce(p.DueDate, d.DocDueDate, d.DocDate) AS dueDate, d.DocTotalFc <> 0 AS is_foreign,
    if(d.DocTotalFc <> 0, coalesce(p.TotalFC, d.DocTotalFc), coalesce(p.Total, d.DocTotal)) AS total,
    CASE WHEN d.DocumentStatus = 'bost_Close' THEN NULL
      WHEN p.entry IS NOT NULL THEN coalesce(if(d.DocTotalFc <> 0, p.PaidToDateFC, p.PaidToDate), _reject(concat(
        'The instalments of the invoice ', d.DocNum, ' have no PaidToDate.')))
      ELSE coalesce(if(d.DocTotalFc <> 0, d.PaidToDateFC, d.PaidToDate), 0)
    END AS settled_if_open
  FROM _purchase_documents d LEFT JOIN instalments p ON d.kind = 'it_PurchaseInvoice' AND p.entry = d.DocEntry
), history AS (
  SELECT t.kind, t.entry, t.instalment,
    sum(if(t.is_foreign, s.foreign_sum, s.local_sum)) AS dated,
    sum(if(s.day > as_of::DATE, if(t.is_foreign, s.foreign_sum, s.local_sum), 0)) AS later,
    sum(if(s.day <= as_of::DATE AND s.is_credit, if(t.is_foreign, s.foreign_sum, s.local_sum), 0)) AS credited
  FROM items t JOIN settlements s ON s.kind = t.kind AND s.entry = t.entry AND (t.instalment IS NULL OR s.instalment = t.instalment)
  GROUP BY ALL
)
SELECT concat_ws(':', t.kind[4:], t.entry, t.instalment) AS id, t.name, t.party, t.party_id, t.currency, t.issueDate, t.dueDate,
  t.sign * (if(t.issueDate <= as_of::DATE, t.total, 0) - coalesce(h.credited, 0)) AS amount,
  CASE
    WHEN k.row_count > 0 THEN _reject(k.message)
    WHEN coalesce(t.settled_if_open, t.total) <> coalesce(h.dated, 0) AND t.issueDate <= as_of::DATE AND as_of::DATE < current_date
      THEN _reject(concat('The document ', t.name, ' was settled by a reconciliation or a payment whose date the API does not give. as_of is ',
        as_of::DATE, ': use current_date.'))
    ELSE t.sign * (if(t.issueDate <= as_of::DATE, coalesce(t.settled_if_open, t.total), coalesce(h.dated, 0))
      - coalesce(h.later, 0) - coalesce(h.credited, 0))
  END AS paid
FROM items t
LEFT JOIN history h ON h.kind = t.kind AND h.entry = t.entry AND h.instalment IS NOT DISTINCT FROM t.instalment
CROSS JOIN _purchase_corrections k;

-- DocTotal is after withholding tax and drawn down payments, which are added back. SAP does not document that formula,
-- so the lines must confirm it. A down payment is not a purchase, so a credit note for one does not count.
CREATE VIEW _purchases AS
WITH drawn AS (
  SELECT 1 AS sign, w._parent AS entry, sum(w.AmountToDraw) AS net, sum(w.Tax) AS tax, sum(w.AmountToDrawFC) AS net_fc, sum(w.TaxFC) AS tax_fc
  FROM purchaseInvoices_DownPaymentsToDraw w GROUP BY ALL
  UNION ALL
  SELECT -1, v._parent, sum(v.AmountToDraw), sum(v.Tax), sum(v.AmountToDrawFC), sum(v.TaxFC)
  FROM purchaseCreditNotes_DownPaymentsToDraw v GROUP BY ALL
), lines AS (
  SELECT sign, entry, sum(amount) AS amount FROM (
    SELECT 1 AS sign, il._parent AS entry, il.LineTotal AS amount FROM purchaseInvoices_DocumentLines il
    UNION ALL SELECT 1, ie._parent, ie.LineTotal FROM purchaseInvoices_DocumentAdditionalExpenses ie
    UNION ALL SELECT -1, cl._parent, cl.LineTotal FROM purchaseCreditNotes_DocumentLines cl
    UNION ALL SELECT -1, ce._parent, ce.LineTotal FROM purchaseCreditNotes_DocumentAdditionalExpenses ce
  ) GROUP BY ALL
), documents AS (
  SELECT 1 AS sign, i.DocEntry, i.DocDate, i.DocCurrency, i.CardCode, i.CardName, i.DocTotal, i.DocTotalFc, i.VatSum, i.VatSumFc,
    i.WTAmount, i.WTAmountFC, i.DocNum, i.DownPaymentAmount, i.TotalDiscount, i.RoundingDiffAmount
  FROM purchaseInvoices i WHERE i.CancelStatus = 'csNo'
  UNION ALL
  SELECT -1, c.DocEntry, c.DocDate, c.DocCurrency, c.CardCode, c.CardName, c.DocTotal, c.DocTotalFc, c.VatSum, c.VatSumFc,
    c.WTAmount, c.WTAmountFC, c.DocNum, c.DownPaymentAmount, c.TotalDiscount, c.RoundingDiffAmount
  FROM purchaseCreditNotes c WHERE c.CancelStatus = 'csNo'
    AND c.DocEntry NOT IN (SELECT l._parent FROM purchaseCreditNotes_DocumentLines l WHERE l.BaseType = 204)
), totals AS (
  SELECT d.sign, d.DocDate AS day, d.DocCurrency AS currency, d.CardCode AS party_id, d.CardName AS party,
    if(d.DocTotalFc <> 0 OR x.net_fc <> 0, d.DocTotalFc + coalesce(d.WTAmountFC, 0) + coalesce(x.net_fc + x.tax_fc, 0),
      d.DocTotal + coalesce(d.WTAmount, 0) + coalesce(x.net + x.tax, 0)) AS gross,
    if(d.DocTotalFc <> 0 OR x.net_fc <> 0, d.VatSumFc + coalesce(x.tax_fc, 0), d.VatSum + coalesce(x.tax, 0)) AS tax,
    CASE
      WHEN k.row_count > 0 THEN k.message
      WHEN (d.WTAmount <> 0 OR d.DownPaymentAmount <> 0 OR x.net <> 0)
        AND abs(d.DocTotal - d.VatSum + coalesce(d.WTAmount, 0) + coalesce(x.net, 0)
          - coalesce(n.amount, 0) + coalesce(d.TotalDiscount, 0) - coalesce(d.RoundingDiffAmount, 0)) > 0.01
        THEN concat('The document ', d.DocNum, ' has withholding tax or a down payment, and its lines do not add up to ',
          'DocTotal with those added back. Query DocumentLines directly.')
    END AS rejection
  FROM documents d
  LEFT JOIN drawn x ON x.sign = d.sign AND x.entry = d.DocEntry
  LEFT JOIN lines n ON n.sign = d.sign AND n.entry = d.DocEntry
  CROSS JOIN _purchase_corrections k
)
SELECT day, currency, party_id, party, NULL::VARCHAR AS cost_group,
  sign * if(rejection IS NULL, gross - tax, _reject(rejection)) AS net,
  sign * if(rejection IS NULL, gross, _reject(rejection)) AS gross
FROM totals;

-- Some localizations correct an invoice with a document of another type, whose amounts these views do not interpret.
CREATE VIEW _purchase_corrections AS
SELECT count(c.DocEntry) AS row_count, 'The company has documents in correctionPurchaseInvoice, which this view does not include. Query the tables directly.' AS message
FROM correctionPurchaseInvoice c;

CREATE VIEW _purchase_corrections AS SELECT 0 AS row_count, '' AS message;
