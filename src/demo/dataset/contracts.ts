/** Generates client and supplier contracts, with the invoices and payments of their schedules. */
import type { CostGroup } from "../api.generated.ts";
import { formatDayIndex, LAST_DAY_INDEX, toDayIndex } from "./calendar.ts";
import { COST_GROUPS } from "./chart-of-accounts.ts";
import type { LedgerCounterparties } from "./counterparties.ts";
import type { Ledger, LedgerClient, LedgerContract, LedgerInvoice, LedgerSupplier } from "./ledger.ts";
import { computeTaxAmount, convertFromPln, type MinorUnits } from "./money.ts";
import { recordSupplierPayment } from "./purchases.ts";
import type { SeededRandom } from "./random.ts";
import { generateInvoicePayments, getClientTaxGroup, getInvoiceDueDay } from "./sales.ts";
import { isProjectActiveOn } from "./transactions.ts";

type LedgerContractTerms = Pick<LedgerContract, "name" | "direction" | "frequency" | "counterparty" | "amount">;

interface StandingOrderTemplate extends Pick<LedgerContract, "name" | "frequency"> {
  costGroup: CostGroup;
  /** In PLN. */
  netAmount: MinorUnits;
  dueDayOfMonth: number;
  monthRange: [firstMonth: number, monthCount: number];
}

const STANDING_ORDERS: StandingOrderTemplate[] = [
  {
    name: "Office lease",
    costGroup: COST_GROUPS.office,
    frequency: "monthly",
    netAmount: 1_450_000,
    dueDayOfMonth: 1,
    monthRange: [0, 36],
  },
  {
    name: "Cloud hosting",
    costGroup: COST_GROUPS.software,
    frequency: "monthly",
    netAmount: 380_000,
    dueDayOfMonth: 1,
    monthRange: [0, 30],
  },
  {
    name: "Bookkeeping",
    costGroup: COST_GROUPS.professionalServices,
    frequency: "monthly",
    netAmount: 290_000,
    dueDayOfMonth: 15,
    monthRange: [2, 34],
  },
  {
    name: "Liability cover",
    costGroup: COST_GROUPS.insurance,
    frequency: "quarterly",
    netAmount: 540_000,
    dueDayOfMonth: 20,
    monthRange: [0, 36],
  },
  {
    name: "Trade campaign",
    costGroup: COST_GROUPS.marketing,
    frequency: "monthly",
    netAmount: 450_000,
    dueDayOfMonth: 10,
    monthRange: [4, 12],
  },
  {
    name: "On-call fitters",
    costGroup: COST_GROUPS.subcontractors,
    frequency: "quarterly",
    netAmount: 960_000,
    dueDayOfMonth: 5,
    monthRange: [13, 24],
  },
];

/**
 * Generates one retainer per 100 of `invoiceCount`, up to 12, and all standing orders.
 * A retainer produces at most 24 invoices, so retainers cannot exceed `invoiceCount`.
 */
export function generateContracts(
  ledger: Ledger,
  invoiceCount: number,
  { clients, suppliers }: LedgerCounterparties,
  random: SeededRandom,
): void {
  const retainerCount = Math.min(Math.floor(invoiceCount / 100), 12);
  for (const client of clients.slice(0, retainerCount)) generateRetainer(ledger, client, random);
  for (const order of STANDING_ORDERS) {
    const supplier = suppliers.find(({ costGroup }) => costGroup === order.costGroup) as LedgerSupplier;
    generateStandingOrder(ledger, order, supplier, random);
  }
}

function generateRetainer(ledger: Ledger, client: LedgerClient, random: SeededRandom): void {
  const unitPrice = convertFromPln(random.nextInteger(20, 90) * 10_000, client.currency, 0);
  const line = { name: "Support retainer", quantity: 1, unitPrice, taxGroup: getClientTaxGroup(client) };
  const amount = unitPrice + computeTaxAmount(unitPrice, line.taxGroup);
  const terms: LedgerContractTerms = {
    name: line.name,
    direction: "incoming",
    frequency: "monthly",
    counterparty: client,
    amount,
  };
  const firstMonth = random.nextInteger(0, 9);
  const monthCount = random.pickItem([12, 30, 30, 36]);
  const { contract, paymentMonths } = recordContract(ledger, terms, firstMonth, monthCount);
  contract.project = client.projects.find(
    (project) => isProjectActiveOn(project, contract.startDay) && project.endDay === undefined,
  );
  for (const month of paymentMonths) {
    const issueDay = toDayIndex(month, 25);
    const invoice: LedgerInvoice = {
      id: 0,
      client,
      issueDay,
      deliveryDay: issueDay,
      lines: [line],
      project: contract.project,
      contract,
    };
    contract.installments.push({
      dueDay: getInvoiceDueDay(invoice),
      invoice: issueDay <= LAST_DAY_INDEX ? invoice : undefined,
    });
    if (issueDay > LAST_DAY_INDEX) continue;
    ledger.invoices.push(invoice);
    generateInvoicePayments(ledger, invoice, random);
  }
}

function generateStandingOrder(
  ledger: Ledger,
  order: StandingOrderTemplate,
  supplier: LedgerSupplier,
  random: SeededRandom,
): void {
  const netAmount = convertFromPln(order.netAmount, supplier.currency, 0);
  const amount = netAmount + computeTaxAmount(netAmount, supplier.taxGroup);
  const { name, frequency } = order;
  const { contract, paymentMonths } = recordContract(
    ledger,
    { name, direction: "outgoing", frequency, counterparty: supplier, amount },
    ...order.monthRange,
  );
  for (const month of paymentMonths) {
    const dueDay = toDayIndex(month, order.dueDayOfMonth);
    const supplierInvoice = {
      supplier,
      number: `U${contract.id}/${formatDayIndex(dueDay).slice(0, 7)}`,
      issueDay: dueDay,
      netAmount,
      contract,
    };
    // Standing orders are booked just after local midnight, which in UTC is the previous day, or even quarter.
    contract.installments.push({
      dueDay,
      transaction: recordSupplierPayment(ledger, supplierInvoice, dueDay, random, random.nextInteger(0, 40)),
    });
  }
}

/** Adds a contract to `ledger`. Returns it with the indexes of the months in which a payment is due. */
function recordContract(
  ledger: Ledger,
  terms: LedgerContractTerms,
  firstMonth: number,
  monthCount: number,
): { contract: LedgerContract; paymentMonths: number[] } {
  const id = ledger.contracts.length + 1;
  const contract = {
    ...terms,
    id,
    startDay: toDayIndex(firstMonth, 1),
    endDay: toDayIndex(firstMonth + monthCount, 0),
    installments: [],
  };
  ledger.contracts.push(contract);
  terms.counterparty.record.cyclic = true;
  const intervalMonths = terms.frequency === "monthly" ? 1 : 3;
  return {
    contract,
    paymentMonths: Array.from(
      { length: monthCount / intervalMonths },
      (_, index) => firstMonth + index * intervalMonths,
    ),
  };
}
