/** Converts ledger entities to the JSON-LD records that the sample API returns. */
import type {
  Attachment,
  BankAccount,
  Contract,
  Invoice,
  PaymentScheduleLine,
  Project,
  Supplier,
  Transaction,
} from "../api.generated.ts";
import { formatDayIndex, formatWarsawTimestamp, LAST_DAY_INDEX } from "./calendar.ts";
import { BANK_ACCOUNTS } from "./chart-of-accounts.ts";
import type {
  LedgerBankAccount,
  LedgerContract,
  LedgerEntity,
  LedgerInvoice,
  LedgerProject,
  LedgerSupplier,
  LedgerTransaction,
} from "./ledger.ts";
import { getConversionRate, type MinorUnits, sumAmounts, toMajorUnits } from "./money.ts";
import {
  getClientTaxGroup,
  getInvoiceDueDay,
  getInvoiceGrossAmount,
  getLineNetAmount,
  getLineTaxAmount,
} from "./sales.ts";

function buildIri(collection: string, entity: LedgerEntity | undefined): string | null {
  return entity ? `/${collection}/${entity.id}` : null;
}

export function toInvoiceRecord(
  invoice: LedgerInvoice,
  corrections: LedgerInvoice[],
  payments: LedgerTransaction[],
): Invoice {
  const { id, client, lines, correctedInvoice } = invoice;
  const getAllocatedAmount = ({ allocations }: LedgerTransaction): MinorUnits =>
    allocations?.find((allocation) => allocation.invoice === invoice)?.amount ?? 0;
  return {
    "@id": `/invoices/${id}`,
    "@type": "Invoice",
    id,
    name: invoice.name ?? null,
    type: correctedInvoice ? "correction" : "invoice",
    status: invoice.isDraft ? "draft" : "issued",
    parent: buildIri("invoices", correctedInvoice),
    childrenInvoices: corrections.map((correction) => `/invoices/${correction.id}`),
    client: client.record["@id"],
    tin: client.record.tin,
    project: buildIri("projects", invoice.project),
    contract: buildIri("contracts", invoice.contract),
    bankAccount: `/bank-accounts/${BANK_ACCOUNTS[client.currency].id}`,
    currency: client.currency,
    conversionRate: getConversionRate(client.currency, (correctedInvoice ?? invoice).issueDay),
    amountNet: toMajorUnits(sumAmounts(lines, getLineNetAmount)),
    amountTax: toMajorUnits(sumAmounts(lines, getLineTaxAmount)),
    amount: toMajorUnits(getInvoiceGrossAmount(invoice)),
    amountPaid: toMajorUnits(sumAmounts(payments, getAllocatedAmount)),
    issueDate: formatDayIndex(invoice.issueDay),
    saleDate: formatDayIndex(invoice.deliveryDay),
    dueDate: formatDayIndex(getInvoiceDueDay(invoice)),
    updatedAt: formatWarsawTimestamp(
      Math.max(invoice.issueDay, ...payments.map(({ day }) => day), ...corrections.map(({ issueDay }) => issueDay)),
      // A minute between 08:00 and 16:00.
      480 + (id % 480),
    ),
    lines: lines.map((line) => ({
      name: line.name,
      quantity: line.quantity,
      unitPrice: toMajorUnits(line.unitPrice),
      taxGroup: line.taxGroup["@id"],
      amountNet: toMajorUnits(getLineNetAmount(line)),
      amountTax: toMajorUnits(getLineTaxAmount(line)),
      amount: toMajorUnits(getLineNetAmount(line) + getLineTaxAmount(line)),
    })),
    payments: payments.map((transaction) => ({
      transaction: `/transactions/${transaction.id}`,
      date: formatDayIndex(transaction.day),
      amount: toMajorUnits(getAllocatedAmount(transaction)),
    })),
  };
}

export function toTransactionRecord(
  transaction: LedgerTransaction,
  balance: MinorUnits,
  attachment?: Attachment,
): Transaction {
  const { id, account, day, cost, allocations = [] } = transaction;
  return {
    "@id": `/transactions/${id}`,
    "@type": "Transaction",
    id,
    type: transaction.type,
    bankAccount: `/bank-accounts/${account.id}`,
    bookedAt: formatWarsawTimestamp(day, transaction.minuteOfDay),
    title: transaction.title ?? allocations.map(({ invoice }) => invoice.name).join(", "),
    counterparty: transaction.counterparty?.record["@id"] ?? null,
    currency: account.currency,
    conversionRate: getConversionRate(account.currency, day),
    amount: toMajorUnits(transaction.amount),
    amountNet: cost ? toMajorUnits(cost.netAmount) : null,
    balanceAfter: toMajorUnits(balance),
    costGroup: cost?.costGroup?.["@id"] ?? null,
    project: buildIri("projects", cost?.project),
    contract: buildIri("contracts", cost?.contract),
    pairedTransaction: buildIri("transactions", transaction.pairedTransaction),
    allocations: allocations.map(({ invoice, amount }) => ({
      invoice: `/invoices/${invoice.id}`,
      amount: toMajorUnits(amount),
    })),
    attachments: attachment ? [attachment["@id"]] : [],
  };
}

/** Returns the supplier document that is attached to `transaction`, or `undefined` if it has none. */
export function toAttachmentRecord(id: number, transaction: LedgerTransaction): Attachment | undefined {
  const { amount, counterparty, cost } = transaction;
  if (!counterparty || !cost?.attachment) return undefined;
  const { number, day, taxGroup } = cost.attachment;
  return {
    "@id": `/attachments/${id}`,
    "@type": "Attachment",
    id,
    type: amount < 0 ? "invoice" : "creditNote",
    number,
    counterparty: counterparty.record["@id"],
    transaction: `/transactions/${transaction.id}`,
    issueDate: formatDayIndex(day),
    currency: counterparty.currency,
    taxGroup: taxGroup["@id"],
    amountNet: toMajorUnits(-cost.netAmount),
    amountTax: toMajorUnits(cost.netAmount - amount),
    amount: toMajorUnits(-amount),
    fileName: `${number.replaceAll("/", "-")}.pdf`,
    mimeType: "application/pdf",
    // An arbitrary but deterministic file size.
    size: 40_000 + (Math.abs(amount) % 180_000),
  };
}

export function toBankAccountRecord(
  { id, name, currency }: LedgerBankAccount,
  openingBalance: MinorUnits,
): BankAccount {
  return {
    "@id": `/bank-accounts/${id}`,
    "@type": "BankAccount",
    id,
    name,
    // No real IBAN has the check digits 00.
    iban: `PL0099900000${String(id).padStart(16, "0")}`,
    currency,
    openingBalance: toMajorUnits(openingBalance),
    openingDate: formatDayIndex(0),
  };
}

export function toSupplierRecord({ record, currency, costGroup }: LedgerSupplier, id: number): Supplier {
  const { name, tin, "@id": counterparty } = record;
  return {
    "@id": `/suppliers/${id}`,
    "@type": "Supplier",
    id,
    name,
    counterparty,
    tin,
    currency,
    costGroup: costGroup["@id"],
  };
}

export function toContractRecord(contract: LedgerContract): Contract {
  const { id, name, counterparty, direction, frequency, endDay } = contract;
  return {
    "@id": `/contracts/${id}`,
    "@type": "Contract",
    id,
    name: `${name}: ${counterparty.record.name}`,
    counterparty: counterparty.record["@id"],
    direction,
    status: endDay < LAST_DAY_INDEX ? "ended" : "active",
    frequency,
    project: buildIri("projects", contract.project),
    currency: counterparty.currency,
    amount: toMajorUnits(contract.amount),
    dateFrom: formatDayIndex(contract.startDay),
    dateTo: formatDayIndex(endDay),
  };
}

export function toScheduleLineRecords(contracts: LedgerContract[]): PaymentScheduleLine[] {
  return contracts
    .flatMap((contract) => contract.installments.map((installment) => ({ contract, ...installment })))
    .map(({ contract, dueDay, invoice, transaction }, index) => ({
      "@id": `/payment-schedule-lines/${index + 1}`,
      "@type": "PaymentScheduleLine",
      id: index + 1,
      contract: `/contracts/${contract.id}`,
      direction: contract.direction,
      dueDate: formatDayIndex(dueDay),
      currency: contract.counterparty.currency,
      amount: toMajorUnits(contract.amount),
      invoice: buildIri("invoices", invoice),
      transaction: buildIri("transactions", transaction),
    }));
}

export function toProjectRecord({ id, name, client, startDay, endDay }: LedgerProject, price: MinorUnits): Project {
  return {
    "@id": `/projects/${id}`,
    "@type": "Project",
    id,
    name,
    client: client.record["@id"],
    currency: client.currency,
    priceNet: toMajorUnits(price).toFixed(2),
    taxGroup: getClientTaxGroup(client)["@id"],
    dateFrom: formatDayIndex(startDay),
    dateTo: endDay === undefined ? null : formatDayIndex(endDay),
  };
}
