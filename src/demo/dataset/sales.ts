/** Generates sales invoices and the clients' payments. */
import type { TaxGroup } from "../api.generated.ts";
import { type DayIndex, LAST_DAY_INDEX } from "./calendar.ts";
import { TAX_GROUPS } from "./chart-of-accounts.ts";
import type { Ledger, LedgerAllocation, LedgerClient, LedgerInvoice, LedgerInvoiceLine } from "./ledger.ts";
import { computeTaxAmount, convertFromPln, type MinorUnits, scaleAmount, sumAmounts } from "./money.ts";
import type { SeededRandom } from "./random.ts";
import { isProjectActiveOn, pickTransactionDay, recordTransaction } from "./transactions.ts";

const PRODUCTS = [
  { name: "Engineering, hours", price: 24_000, maxQuantity: 40, taxGroup: TAX_GROUPS.standard },
  { name: "Sensor module", price: 38_999, maxQuantity: 16, taxGroup: TAX_GROUPS.standard },
  { name: "Installation in housing", price: 86_550, maxQuantity: 6, taxGroup: TAX_GROUPS.reduced },
  { name: "Vocational training, days", price: 210_000, maxQuantity: 3, taxGroup: TAX_GROUPS.exempt },
  { name: "Printed handbook", price: 7_990, maxQuantity: 30, taxGroup: TAX_GROUPS.books },
  { name: "Software licence", price: 149_900, maxQuantity: 5, taxGroup: TAX_GROUPS.standard },
];

export function getLineNetAmount({ quantity, unitPrice }: LedgerInvoiceLine): MinorUnits {
  return quantity * unitPrice;
}

export function getLineTaxAmount(line: LedgerInvoiceLine): MinorUnits {
  return computeTaxAmount(getLineNetAmount(line), line.taxGroup);
}

export function getInvoiceGrossAmount({ lines }: LedgerInvoice): MinorUnits {
  return sumAmounts(lines, getLineNetAmount) + sumAmounts(lines, getLineTaxAmount);
}

export function getInvoiceDueDay({ issueDay, client }: LedgerInvoice): DayIndex {
  return issueDay + client.record.paymentTermDays;
}

/** Returns `domesticTaxGroup` for a Polish client or an exempt product, and otherwise the 0% group. */
export function getClientTaxGroup(client: LedgerClient, domesticTaxGroup: TaxGroup = TAX_GROUPS.standard): TaxGroup {
  return client.record.country === "PL" || domesticTaxGroup.exempt ? domesticTaxGroup : TAX_GROUPS.zero;
}

/**
 * Adds invoices until `ledger` has `invoiceCount` of them.
 * Rare cases occur at fixed intervals instead of randomly, so that small datasets contain them too.
 */
export function generateSales(
  ledger: Ledger,
  invoiceCount: number,
  clients: LedgerClient[],
  random: SeededRandom,
): void {
  const { invoices } = ledger;
  for (let sequenceNumber = 1; invoices.length < invoiceCount; sequenceNumber++) {
    const isDraft = sequenceNumber % 41 === 0;
    const invoice = createInvoice(
      random.pickSkewedItem(clients),
      isDraft ? LAST_DAY_INDEX - random.nextInteger(0, 75) : pickTransactionDay(random),
      random,
    );
    invoices.push(invoice);
    const canAddInvoice = invoices.length < invoiceCount;
    if (isDraft) invoice.isDraft = true;
    else if (canAddInvoice && sequenceNumber % 29 === 0) generateCorrection(ledger, invoice, random);
    else if (canAddInvoice && sequenceNumber % 23 === 0)
      generateSecondInvoiceWithCombinedPayment(ledger, invoice, random);
    else {
      // A duplicate invoice. The client pays only the original.
      if (canAddInvoice && sequenceNumber % 250 === 30) invoices.push({ ...invoice });
      generateInvoicePayments(ledger, invoice, random);
    }
    if (sequenceNumber % 120 === 20) generateUnmatchedReceipt(ledger, invoice.client, random);
  }
}

/** Pays `invoice` in full (86%), in two installments (10%), partially (2%) or not at all (2%). */
export function generateInvoicePayments(ledger: Ledger, invoice: LedgerInvoice, random: SeededRandom): void {
  const grossAmount = getInvoiceGrossAmount(invoice);
  const day = pickPaymentDay(invoice, random);
  const percentile = random.nextInteger(1, 100);
  if (percentile <= 2) return;
  const firstAmount = percentile <= 14 ? scaleAmount(grossAmount, random.pickItem([30, 50, 70]), 100) : grossAmount;
  recordClientPayment(ledger, day, [{ invoice, amount: firstAmount }], random);
  if (firstAmount < grossAmount && percentile > 4)
    recordClientPayment(
      ledger,
      day + random.nextInteger(10, 50),
      [{ invoice, amount: grossAmount - firstAmount }],
      random,
    );
}

function createInvoice(client: LedgerClient, issueDay: DayIndex, random: SeededRandom): LedgerInvoice {
  const products = new Set(Array.from({ length: random.nextInteger(1, 4) }, () => random.pickSkewedItem(PRODUCTS)));
  const lines = [...products].map(({ name, price, maxQuantity, taxGroup }) => ({
    name,
    quantity: random.nextInteger(1, maxQuantity),
    unitPrice: convertFromPln(scaleAmount(price, random.nextInteger(85, 115), 100), client.currency, 0),
    taxGroup: getClientTaxGroup(client, taxGroup),
  }));
  const project = random.nextBoolean(70)
    ? client.projects.find((candidate) => isProjectActiveOn(candidate, issueDay))
    : undefined;
  return { id: 0, client, issueDay, deliveryDay: Math.max(issueDay - random.nextInteger(0, 6), 0), lines, project };
}

/**
 * Issues a correction for a third of the first line of `invoice`.
 * The client deducts it from the payment, or receives a refund if it has already paid.
 */
function generateCorrection(ledger: Ledger, invoice: LedgerInvoice, random: SeededRandom): void {
  const lines = invoice.lines.slice(0, 1).map((line) => ({ ...line, quantity: -Math.ceil(line.quantity / 3) }));
  const correction = {
    ...invoice,
    issueDay: Math.min(invoice.issueDay + random.nextInteger(3, 60), LAST_DAY_INDEX),
    lines,
    correctedInvoice: invoice,
  };
  ledger.invoices.push(correction);
  const paymentDay = pickPaymentDay(invoice, random);
  if (correction.issueDay <= paymentDay && getInvoiceGrossAmount(invoice) + getInvoiceGrossAmount(correction) > 0) {
    recordClientPayment(ledger, paymentDay, [createFullAllocation(invoice), createFullAllocation(correction)], random);
  } else {
    recordClientPayment(ledger, paymentDay, [createFullAllocation(invoice)], random);
    recordClientPayment(
      ledger,
      Math.max(paymentDay, correction.issueDay) + random.nextInteger(2, 10),
      [createFullAllocation(correction)],
      random,
    );
  }
}

function generateSecondInvoiceWithCombinedPayment(ledger: Ledger, invoice: LedgerInvoice, random: SeededRandom): void {
  const secondInvoice = createInvoice(
    invoice.client,
    Math.min(invoice.issueDay + random.nextInteger(1, 12), LAST_DAY_INDEX),
    random,
  );
  ledger.invoices.push(secondInvoice);
  recordClientPayment(
    ledger,
    pickPaymentDay(secondInvoice, random),
    [createFullAllocation(invoice), createFullAllocation(secondInvoice)],
    random,
  );
}

/** Records an incoming payment that is allocated to no invoice. */
function generateUnmatchedReceipt(ledger: Ledger, client: LedgerClient, random: SeededRandom): void {
  const title = random.pickItem(["Payment", "Zapłata za fakturę", "As agreed", "Advance"]);
  const counterparty = random.nextBoolean(50) ? client : undefined;
  const amount = random.nextInteger(20_000, 600_000);
  recordTransaction(
    ledger,
    client.currency,
    { type: "receipt", day: pickTransactionDay(random), amount, title, counterparty },
    random,
  );
}

function createFullAllocation(invoice: LedgerInvoice): LedgerAllocation {
  return { invoice, amount: getInvoiceGrossAmount(invoice) };
}

function pickPaymentDay(invoice: LedgerInvoice, random: SeededRandom): DayIndex {
  return getInvoiceDueDay(invoice) + invoice.client.paymentDelayDays + random.nextInteger(-6, 9);
}

function recordClientPayment(
  ledger: Ledger,
  day: DayIndex,
  allocations: [LedgerAllocation, ...LedgerAllocation[]],
  random: SeededRandom,
): void {
  const counterparty = allocations[0].invoice.client;
  const amount = sumAmounts(allocations, (allocation) => allocation.amount);
  recordTransaction(
    ledger,
    counterparty.currency,
    { type: amount < 0 ? "clientRefund" : "receipt", day, amount, counterparty, allocations },
    random,
  );
}
