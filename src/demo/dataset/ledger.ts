/** The intermediate model of the dataset: amounts in minor units, dates as day indexes, and object references. */
import type { Contract, CostGroup, Counterparty, TaxGroup, Transaction } from "../api.generated.ts";
import type { DayIndex } from "./calendar.ts";
import type { MinorUnits, SampleCurrency } from "./money.ts";

export interface Ledger {
  invoices: LedgerInvoice[];
  transactions: LedgerTransaction[];
  contracts: LedgerContract[];
}

export interface LedgerEntity {
  /** Invoices and transactions are numbered chronologically, so their id is 0 until all have been generated. */
  id: number;
}

export interface LedgerBankAccount extends LedgerEntity {
  name: string;
  currency: SampleCurrency;
}

export interface LedgerCounterparty {
  record: Counterparty;
  currency: SampleCurrency;
}

export interface LedgerClient extends LedgerCounterparty {
  /** The typical number of days between the due date and this client's payment. */
  paymentDelayDays: number;
  projects: LedgerProject[];
}

export interface LedgerSupplier extends LedgerCounterparty {
  costGroup: CostGroup;
  taxGroup: TaxGroup;
}

export interface LedgerProject extends LedgerEntity {
  name: string;
  client: LedgerClient;
  startDay: DayIndex;
  endDay?: DayIndex;
}

export interface LedgerInvoice extends LedgerEntity {
  /** The invoice number. It is assigned together with `id`, and a draft has none. */
  name?: string;
  client: LedgerClient;
  issueDay: DayIndex;
  deliveryDay: DayIndex;
  lines: LedgerInvoiceLine[];
  isDraft?: boolean;
  correctedInvoice?: LedgerInvoice;
  project?: LedgerProject;
  contract?: LedgerContract;
}

export interface LedgerInvoiceLine {
  name: string;
  quantity: number;
  unitPrice: MinorUnits;
  taxGroup: TaxGroup;
}

/** A bank transaction. */
export interface LedgerTransaction extends LedgerEntity {
  type: Transaction["type"];
  account: LedgerBankAccount;
  day: DayIndex;
  minuteOfDay: number;
  amount: MinorUnits;
  /** Defaults to the numbers of the invoices in `allocations`. */
  title?: string;
  counterparty?: LedgerCounterparty;
  allocations?: LedgerAllocation[];
  cost?: LedgerCost;
  pairedTransaction?: LedgerTransaction;
}

/** The part of a transaction that pays one invoice. */
export interface LedgerAllocation {
  invoice: LedgerInvoice;
  amount: MinorUnits;
}

export interface LedgerCost {
  /** Has the same sign as the transaction's `amount`. */
  netAmount: MinorUnits;
  costGroup?: CostGroup;
  project?: LedgerProject;
  contract?: LedgerContract;
  attachment?: { number: string; day: DayIndex; taxGroup: TaxGroup };
}

export interface LedgerContract extends LedgerEntity, Pick<Contract, "name" | "direction" | "frequency"> {
  counterparty: LedgerCounterparty;
  project?: LedgerProject;
  startDay: DayIndex;
  endDay: DayIndex;
  amount: MinorUnits;
  installments: { dueDay: DayIndex; invoice?: LedgerInvoice; transaction?: LedgerTransaction }[];
}
