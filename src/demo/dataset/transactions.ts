/** Date selection and transaction recording, shared by all generators. */
import { type DayIndex, LAST_DAY_INDEX } from "./calendar.ts";
import { BANK_ACCOUNTS } from "./chart-of-accounts.ts";
import type { Ledger, LedgerProject, LedgerTransaction } from "./ledger.ts";
import type { SeededRandom } from "./random.ts";

type LedgerTransactionInput = Omit<LedgerTransaction, "id" | "account" | "minuteOfDay"> & { minuteOfDay?: number };

/** Picks a day in the dataset's range. Later days are more likely, to simulate growth. */
export function pickTransactionDay(random: SeededRandom): DayIndex {
  const day = random.nextInteger(0, LAST_DAY_INDEX);
  return random.nextBoolean(30) ? Math.max(day, random.nextInteger(0, LAST_DAY_INDEX)) : day;
}

export function isProjectActiveOn({ startDay, endDay = LAST_DAY_INDEX }: LedgerProject, day: DayIndex): boolean {
  return startDay <= day && day <= endDay;
}

/**
 * Adds a transaction to `ledger` and returns it. `input.minuteOfDay` defaults to a random time from 08:00 to 18:00.
 * If `input.day` is after `LAST_DAY_INDEX`, it adds nothing and returns `undefined`.
 */
export function recordTransaction(
  ledger: Ledger,
  accountKey: keyof typeof BANK_ACCOUNTS,
  input: LedgerTransactionInput,
  random: SeededRandom,
): LedgerTransaction | undefined {
  const {
    type,
    day,
    minuteOfDay = random.nextInteger(8 * 60, 18 * 60),
    amount,
    title,
    counterparty,
    allocations,
    cost,
    pairedTransaction,
  } = input;
  if (day > LAST_DAY_INDEX) return undefined;
  const transaction = {
    id: 0,
    type,
    account: BANK_ACCOUNTS[accountKey],
    day,
    minuteOfDay,
    amount,
    title,
    counterparty,
    allocations,
    cost,
    pairedTransaction,
  };
  ledger.transactions.push(transaction);
  return transaction;
}
