/** Generates the files that accompany the sample dataset: a bank statement, a budget and exchange rates. */
import type { Transaction } from "./api.generated.ts";
import { DATASET_MONTH_COUNT, formatDayIndex, toDayIndex } from "./dataset/calendar.ts";
import { BANK_ACCOUNTS } from "./dataset/chart-of-accounts.ts";
import { getConversionRate, type MinorUnits, scaleAmount, sumAmounts } from "./dataset/money.ts";
import type { SampleDataset } from "./dataset.ts";

export interface StatementLine {
  /** An ISO date. */
  day: string;
  description: string;
  amount: MinorUnits;
}

export interface SampleStatement {
  lines: StatementLine[];
  /** The planted differences: the lines that match no transaction, and the transactions that match no line. */
  bankOnlyLines: StatementLine[];
  ledgerOnlyLines: StatementLine[];
}

const STATEMENT_MONTH = "2026-12";
const BUDGET_YEAR = 2026;
/** The budget is the previous year's actual cost times this percentage, rounded to a multiple of 100.00. */
const BUDGET_GROWTH_PERCENT = 115;
const MISTYPED_AMOUNT_ERROR: MinorUnits = 900;

/** Returns the content of each file, by file name. */
export function generateSampleFiles(dataset: SampleDataset): Record<string, string> {
  return {
    "bank_statement.csv": formatStatement(generateSampleStatement(dataset).lines),
    "budget.csv": formatBudget(dataset),
    "exchange_rates.csv": formatExchangeRates(),
  };
}

/**
 * Generates the statement of the current account for `STATEMENT_MONTH`. It omits one transaction, has one twice and one
 * with a wrong amount, and has a charge that is not in the ledger. Two more have a later date and another description.
 */
export function generateSampleStatement({ transactions }: SampleDataset): SampleStatement {
  const ledgerLines = transactions
    .filter(({ bankAccount }) => bankAccount === `/bank-accounts/${BANK_ACCOUNTS.PLN.id}`)
    .filter(({ bookedAt }) => bookedAt.startsWith(STATEMENT_MONTH))
    .map(({ bookedAt, title, amount }) => ({
      day: bookedAt.slice(0, 10),
      description: title,
      amount: toMinorUnits(amount),
    }));
  // A line with a unique amount has only one possible match, so each difference is unambiguous.
  const candidates = ledgerLines.filter(
    (line) =>
      line.day < `${STATEMENT_MONTH}-29` &&
      !ledgerLines.some((other) => other !== line && other.amount === line.amount),
  );
  const step = Math.max(1, Math.floor(candidates.length / 5));
  const [omitted, duplicated, mistyped, ...delayed] = candidates.filter((_, index) => index % step === 0).slice(0, 5);
  const bankOnlyLines = [
    { day: `${STATEMENT_MONTH}-31`, description: "Card service charge", amount: -3517 },
    ...(duplicated ? [duplicated] : []),
    ...(mistyped ? [{ ...mistyped, amount: mistyped.amount + MISTYPED_AMOUNT_ERROR }] : []),
  ];
  const ledgerOnlyLines = ledgerLines.filter((line) => line === omitted || line === mistyped);
  const matchedLines = ledgerLines
    .filter((line) => !ledgerOnlyLines.includes(line))
    .map((line) =>
      delayed.includes(line) ? { ...line, day: addDays(line.day, 2), description: "SEPA TRANSFER" } : line,
    );
  const lines = [...matchedLines, ...bankOnlyLines].sort((left, right) => left.day.localeCompare(right.day));
  return { lines, bankOnlyLines, ledgerOnlyLines };
}

/** Formats `lines` as a European bank does: with title rows, semicolons, decimal commas and the day first. */
function formatStatement(lines: StatementLine[]): string {
  const rows = lines.map(({ day, description, amount }, index) =>
    [
      index + 1,
      day.split("-").reverse().join("."),
      `"${description.replaceAll('"', '""')}"`,
      formatAmount(amount).replace(".", ","),
      "PLN",
    ].join(";"),
  );
  const titleRows = ["Sample Bank", `Statement of the current account for ${STATEMENT_MONTH}`, ""];
  return [...titleRows, "line;date;description;amount;currency", ...rows, ""].join("\r\n");
}

function formatBudget({ transactions, costGroups }: SampleDataset): string {
  const previousYearCosts = transactions.filter(({ bookedAt }) => bookedAt.startsWith(String(BUDGET_YEAR - 1)));
  const getCostInPln = ({ amountNet, conversionRate }: Transaction): MinorUnits =>
    toMinorUnits(-(amountNet ?? 0) * conversionRate);
  const rows = costGroups.flatMap((group) => {
    const yearlyCost = sumAmounts(
      previousYearCosts.filter(({ costGroup }) => costGroup === group["@id"]),
      getCostInPln,
    );
    const quarterlyBudget = scaleAmount(yearlyCost, BUDGET_GROWTH_PERCENT, 100 * 4 * 10_000) * 10_000;
    return [1, 2, 3, 4].map(
      (quarter) => `${BUDGET_YEAR}-Q${quarter},${group.name},${formatAmount(quarterlyBudget)},PLN`,
    );
  });
  return ["quarter,cost_group,amount,currency", ...rows, ""].join("\n");
}

/** Formats the value in PLN of one unit of each currency, on the last day of each month. */
function formatExchangeRates(): string {
  const rows = Array.from({ length: DATASET_MONTH_COUNT }, (_, month) => toDayIndex(month + 1, 0)).flatMap((day) =>
    (["EUR", "PLN", "USD"] as const).map(
      (currency) => `${formatDayIndex(day)},${currency},${getConversionRate(currency, day).toFixed(4)}`,
    ),
  );
  return ["date,currency,rate", ...rows, ""].join("\n");
}

function toMinorUnits(amount: number): MinorUnits {
  return Math.round(amount * 100);
}

function formatAmount(amount: MinorUnits): string {
  return (amount / 100).toFixed(2);
}

/** Adds `dayCount` days to the ISO date `day`. The result must be in the same month. */
function addDays(day: string, dayCount: number): string {
  return day.slice(0, 8) + String(Number(day.slice(8)) + dayCount).padStart(2, "0");
}
