/** Generates the monthly transactions that derive from sales and purchases: payroll, VAT, bank fees and transfers. */
import { DATASET_MONTH_COUNT, type DayIndex, formatDayIndex, toDayIndex, toMonthIndex } from "./calendar.ts";
import { BANK_ACCOUNTS, COST_GROUPS } from "./chart-of-accounts.ts";
import type { LedgerCounterparties } from "./counterparties.ts";
import type { Ledger } from "./ledger.ts";
import { convertToPln, type MinorUnits, type SampleCurrency, scaleAmount, sumAmounts } from "./money.ts";
import type { SeededRandom } from "./random.ts";
import { getLineNetAmount, getLineTaxAmount } from "./sales.ts";
import { recordTransaction } from "./transactions.ts";

interface LedgerMonthTotals {
  /** In PLN. */
  revenue: MinorUnits;
  /** In PLN: the VAT on sales invoices minus the VAT on supplier documents. */
  vat: MinorUnits;
  netInflowByCurrency: Record<SampleCurrency, MinorUnits>;
}

export function generateTreasuryTransactions(
  ledger: Ledger,
  { bank, taxOffice, payroll }: LedgerCounterparties,
  random: SeededRandom,
): void {
  const monthlyTotals = computeMonthTotals(ledger);
  const totalRevenue = sumAmounts(monthlyTotals, ({ revenue }) => revenue);
  const averageRevenue = scaleAmount(totalRevenue, 1, DATASET_MONTH_COUNT);
  for (const [month, { vat, netInflowByCurrency }] of monthlyTotals.entries()) {
    const lastDayOfMonth = toDayIndex(month + 1, 0);
    const period = formatDayIndex(lastDayOfMonth).slice(0, 7);
    // 8,000.00 plus 38% of the average revenue, rising by one percentage point per quarter.
    const payrollAmount = 800_000 + scaleAmount(averageRevenue, 38 + Math.floor(month / 3), 100);
    for (const [type, title, counterparty, costGroup, amount] of [
      ["payroll", "Salaries", payroll, COST_GROUPS.salaries, -payrollAmount],
      ["bankFee", "Account fee", bank, COST_GROUPS.bankFees, -14_900],
    ] as const) {
      const cost = { netAmount: amount, costGroup };
      recordTransaction(
        ledger,
        "PLN",
        { type, day: lastDayOfMonth, amount, title: `${title} ${period}`, counterparty, cost },
        random,
      );
    }
    if (vat > 0) {
      const day = toDayIndex(month + 1, 25);
      recordTransaction(
        ledger,
        "PLN",
        { type: "tax", day, amount: -vat, title: `VAT ${period}`, counterparty: taxOffice },
        random,
      );
    }
    for (const currency of ["EUR", "USD"] as const) {
      // 90% of the month's net inflow, rounded to a multiple of 100.00.
      const exchangedAmount = scaleAmount(netInflowByCurrency[currency], 9, 100_000) * 10_000;
      recordTransfer(ledger, currency, "PLN", exchangedAmount, lastDayOfMonth, random);
    }
    // 4% of the average revenue, rounded to a multiple of 100.00.
    const reserveAmount = scaleAmount(averageRevenue, 4, 1_000_000) * 10_000;
    recordTransfer(ledger, "PLN", "reserve", reserveAmount, toDayIndex(month, 12), random);
  }
}

function computeMonthTotals({ invoices, transactions }: Ledger): LedgerMonthTotals[] {
  const monthlyTotals = Array.from({ length: DATASET_MONTH_COUNT }, () => ({
    revenue: 0,
    vat: 0,
    netInflowByCurrency: { PLN: 0, EUR: 0, USD: 0 },
  }));
  for (const { issueDay, client, lines, isDraft } of invoices) {
    if (isDraft) continue;
    const totals = monthlyTotals[toMonthIndex(issueDay)] as LedgerMonthTotals;
    totals.revenue += convertToPln(sumAmounts(lines, getLineNetAmount), client.currency, issueDay);
    totals.vat += convertToPln(sumAmounts(lines, getLineTaxAmount), client.currency, issueDay);
  }
  for (const { day, account, amount, cost } of transactions) {
    const totals = monthlyTotals[toMonthIndex(day)] as LedgerMonthTotals;
    totals.netInflowByCurrency[account.currency] += amount;
    if (cost?.attachment) totals.vat += convertToPln(amount - cost.netAmount, account.currency, day);
  }
  return monthlyTotals;
}

/** Records a transfer between two of the company's accounts as a pair of linked transactions. */
function recordTransfer(
  ledger: Ledger,
  sourceAccount: SampleCurrency,
  targetAccount: "PLN" | "reserve",
  amount: MinorUnits,
  day: DayIndex,
  random: SeededRandom,
): void {
  if (amount <= 0) return;
  const sharedFields = {
    type: "transfer",
    day,
    title: `${BANK_ACCOUNTS[sourceAccount].name} to ${BANK_ACCOUNTS[targetAccount].name}`,
  } as const;
  const outgoing = recordTransaction(ledger, sourceAccount, { ...sharedFields, amount: -amount }, random);
  if (!outgoing) return;
  outgoing.pairedTransaction = recordTransaction(
    ledger,
    targetAccount,
    {
      ...sharedFields,
      minuteOfDay: outgoing.minuteOfDay,
      amount: convertToPln(amount, sourceAccount, day),
      pairedTransaction: outgoing,
    },
    random,
  );
}
