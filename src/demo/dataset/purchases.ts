/** Generates supplier payments, including realistic errors: duplicates, missing cost groups and missing attachments. */
import type { DayIndex } from "./calendar.ts";
import { COST_GROUPS } from "./chart-of-accounts.ts";
import type { LedgerCounterparties } from "./counterparties.ts";
import type { Ledger, LedgerContract, LedgerProject, LedgerSupplier, LedgerTransaction } from "./ledger.ts";
import { computeTaxAmount, convertFromPln, type MinorUnits, scaleAmount } from "./money.ts";
import type { SeededRandom } from "./random.ts";
import { isProjectActiveOn, pickTransactionDay, recordTransaction } from "./transactions.ts";

/** A supplier invoice, or a credit note if `netAmount` is negative. */
export interface LedgerSupplierInvoice {
  supplier: LedgerSupplier;
  number: string;
  issueDay: DayIndex;
  netAmount: MinorUnits;
  project?: LedgerProject;
  contract?: LedgerContract;
  isUncategorized?: boolean;
  isAttachmentMissing?: boolean;
}

export function generatePurchases(
  ledger: Ledger,
  purchaseCount: number,
  { suppliers, projects }: LedgerCounterparties,
  random: SeededRandom,
): void {
  for (let sequenceNumber = 1; sequenceNumber <= purchaseCount; sequenceNumber++) {
    const supplier = random.pickSkewedItem(suppliers);
    const day = pickTransactionDay(random);
    const isProjectCost =
      supplier.costGroup === COST_GROUPS.subcontractors || supplier.costGroup === COST_GROUPS.materials;
    const project = random.pickSkewedItem(projects);
    const invoice: LedgerSupplierInvoice = {
      supplier,
      number: `F/${10_000 + sequenceNumber}`,
      issueDay: Math.max(day - supplier.record.paymentTermDays, 0),
      netAmount: convertFromPln(random.nextInteger(9_000, isProjectCost ? 1_100_000 : 240_000), supplier.currency, day),
      project: isProjectCost && isProjectActiveOn(project, day) ? project : undefined,
      isUncategorized: sequenceNumber % 14 === 0,
      isAttachmentMissing: supplier.record.requireAttachment ? sequenceNumber % 31 === 0 : random.nextBoolean(70),
    };
    recordSupplierPayment(ledger, invoice, day, random);
    // A duplicate payment.
    if (sequenceNumber % 170 === 15) recordSupplierPayment(ledger, invoice, day + random.nextInteger(1, 4), random);
    // A credit note for part of the invoice.
    if (sequenceNumber % 45 === 0) {
      const issueDay = day + random.nextInteger(5, 25);
      const netAmount = -scaleAmount(invoice.netAmount, random.nextInteger(10, 60), 100);
      recordSupplierPayment(
        ledger,
        { ...invoice, number: `K/${10_000 + sequenceNumber}`, issueDay, netAmount },
        issueDay + 3,
        random,
      );
    }
  }
}

/** Records the payment of `invoice`, or the refund of a credit note. Returns `undefined` if `day` is in the future. */
export function recordSupplierPayment(
  ledger: Ledger,
  invoice: LedgerSupplierInvoice,
  day: DayIndex,
  random: SeededRandom,
  minuteOfDay?: number,
): LedgerTransaction | undefined {
  const { supplier, number, netAmount, project, contract } = invoice;
  const { taxGroup } = supplier;
  const cost = {
    netAmount: -netAmount,
    costGroup: invoice.isUncategorized ? undefined : supplier.costGroup,
    project,
    contract,
    attachment: invoice.isAttachmentMissing ? undefined : { number, day: invoice.issueDay, taxGroup },
  };
  const type = netAmount < 0 ? "supplierRefund" : "purchase";
  const amount = -netAmount - computeTaxAmount(netAmount, taxGroup);
  return recordTransaction(
    ledger,
    supplier.currency,
    { type, day, minuteOfDay, amount, title: number, counterparty: supplier, cost },
    random,
  );
}
