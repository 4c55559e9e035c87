/** Generates the sample dataset: two years of accounting data for a fictional company. It is deterministic. */
import type {
  Attachment,
  BankAccount,
  Contract,
  CostGroup,
  Counterparty,
  Invoice,
  PaymentScheduleLine,
  Project,
  Supplier,
  TaxGroup,
  Transaction,
} from "./api.generated.ts";
import { formatDayIndex, LAST_DAY_INDEX } from "./dataset/calendar.ts";
import { BANK_ACCOUNTS, COST_GROUPS, TAX_GROUPS } from "./dataset/chart-of-accounts.ts";
import { generateContracts } from "./dataset/contracts.ts";
import { generateCounterparties } from "./dataset/counterparties.ts";
import type { Ledger, LedgerInvoice, LedgerProject, LedgerTransaction } from "./dataset/ledger.ts";
import { type MinorUnits, scaleAmount, sumAmounts } from "./dataset/money.ts";
import { generatePurchases } from "./dataset/purchases.ts";
import { createSeededRandom } from "./dataset/random.ts";
import {
  toAttachmentRecord,
  toBankAccountRecord,
  toContractRecord,
  toInvoiceRecord,
  toProjectRecord,
  toScheduleLineRecords,
  toSupplierRecord,
  toTransactionRecord,
} from "./dataset/records.ts";
import { generateSales, getLineNetAmount } from "./dataset/sales.ts";
import { generateTreasuryTransactions } from "./dataset/treasury.ts";

/** Each array is sorted by id. Ids are consecutive and start at 1. */
export interface SampleDataset {
  invoices: Invoice[];
  transactions: Transaction[];
  bankAccounts: BankAccount[];
  counterparties: Counterparty[];
  suppliers: Supplier[];
  contracts: Contract[];
  paymentScheduleLines: PaymentScheduleLine[];
  attachments: Attachment[];
  costGroups: CostGroup[];
  taxGroups: TaxGroup[];
  projects: Project[];
}

/** The current date from the dataset's point of view. */
export const DATASET_END_DATE: string = formatDayIndex(LAST_DAY_INDEX);

const RANDOM_SEED = 20_261_231;

/** Generates a dataset with `invoiceCount` invoices from `seed`. The number of other records grows with it. */
export function generateSampleDataset(invoiceCount = 2000, seed: number = RANDOM_SEED): SampleDataset {
  const random = createSeededRandom(seed);
  const counterparties = generateCounterparties(invoiceCount, random);
  const ledger: Ledger = { invoices: [], transactions: [], contracts: [] };
  generateContracts(ledger, invoiceCount, counterparties, random);
  generateSales(ledger, invoiceCount, counterparties.clients, random);
  generatePurchases(ledger, Math.ceil(invoiceCount / 2), counterparties, random);
  generateTreasuryTransactions(ledger, counterparties, random);
  assignIdsAndInvoiceNumbers(ledger);
  return {
    invoices: buildInvoiceRecords(ledger),
    ...buildBankRecords(ledger.transactions),
    counterparties: counterparties.records,
    suppliers: counterparties.suppliers.map((supplier, index) => toSupplierRecord(supplier, index + 1)),
    contracts: ledger.contracts.map(toContractRecord),
    paymentScheduleLines: toScheduleLineRecords(ledger.contracts),
    costGroups: Object.values(COST_GROUPS),
    taxGroups: Object.values(TAX_GROUPS),
    projects: buildProjectRecords(counterparties.projects, ledger.invoices),
  };
}

/** Assigns ids in chronological order. Invoices (FV) and corrections (KOR) have separate yearly number series. */
function assignIdsAndInvoiceNumbers({ invoices, transactions }: Ledger): void {
  transactions.sort((left, right) => left.day - right.day || left.minuteOfDay - right.minuteOfDay);
  for (const [index, transaction] of transactions.entries()) transaction.id = index + 1;
  invoices.sort((left, right) => left.issueDay - right.issueDay);
  const lastNumberBySeries = new Map<string, number>();
  for (const [index, invoice] of invoices.entries()) {
    invoice.id = index + 1;
    if (invoice.isDraft) continue;
    const series = `${invoice.correctedInvoice ? "KOR" : "FV"}/${formatDayIndex(invoice.issueDay).slice(0, 4)}`;
    const number = (lastNumberBySeries.get(series) ?? 0) + 1;
    lastNumberBySeries.set(series, number);
    invoice.name = `${series}/${String(number).padStart(4, "0")}`;
  }
}

function buildInvoiceRecords({ invoices, transactions }: Ledger): Invoice[] {
  const correctionsByInvoice = groupByKeys(invoices, ({ correctedInvoice }) => [correctedInvoice]);
  const paymentsByInvoice = groupByKeys(transactions, ({ allocations = [] }) =>
    allocations.map(({ invoice }) => invoice),
  );
  return invoices.map((invoice) =>
    toInvoiceRecord(invoice, correctionsByInvoice.get(invoice) ?? [], paymentsByInvoice.get(invoice) ?? []),
  );
}

function buildBankRecords(
  transactions: LedgerTransaction[],
): Pick<SampleDataset, "bankAccounts" | "transactions" | "attachments"> {
  const transactionsByAccount = groupByKeys(transactions, ({ account }) => [account]);
  const balanceByAccount = new Map(
    Object.values(BANK_ACCOUNTS).map((account) => [
      account,
      computeOpeningBalance(transactionsByAccount.get(account) ?? []),
    ]),
  );
  const bankAccounts = [...balanceByAccount].map(([account, openingBalance]) =>
    toBankAccountRecord(account, openingBalance),
  );
  const attachments: Attachment[] = [];
  const transactionRecords = transactions.map((transaction) => {
    const balance = (balanceByAccount.get(transaction.account) ?? 0) + transaction.amount;
    balanceByAccount.set(transaction.account, balance);
    const attachment = toAttachmentRecord(attachments.length + 1, transaction);
    if (attachment) attachments.push(attachment);
    return toTransactionRecord(transaction, balance, attachment);
  });
  return { bankAccounts, transactions: transactionRecords, attachments };
}

/** Returns an opening balance with which `transactions` never overdraw the account. */
function computeOpeningBalance(transactions: LedgerTransaction[]): MinorUnits {
  let [balance, minBalance] = [0, 0];
  for (const { amount } of transactions) {
    balance += amount;
    minBalance = Math.min(minBalance, balance);
  }
  // The margin is 25,000.00 plus an arbitrary term, so that it differs between accounts.
  return 2_500_000 + transactions.length * 137 - minBalance;
}

/** Sets the price of each project to about 110% of its invoiced net amount, rounded up to a multiple of 1,000.00. */
function buildProjectRecords(projects: LedgerProject[], invoices: LedgerInvoice[]): Project[] {
  const invoicesByProject = groupByKeys(invoices, ({ project }) => [project]);
  return projects.map((project) => {
    const netAmount = sumAmounts(invoicesByProject.get(project) ?? [], ({ lines }) =>
      sumAmounts(lines, getLineNetAmount),
    );
    return toProjectRecord(project, (scaleAmount(netAmount, 11, 1_000_000) + 1) * 100_000);
  });
}

/** Groups `items` by key. An item belongs to the group of every key that `getKeys` returns for it. */
function groupByKeys<Item, Key>(items: Item[], getKeys: (item: Item) => Key[]): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    for (const key of getKeys(item)) {
      const group = groups.get(key);
      if (group) group.push(item);
      else groups.set(key, [item]);
    }
  }
  return groups;
}
