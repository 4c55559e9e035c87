import type { BankAccount, TaxGroup } from "../api.generated.ts";
import type { DayIndex } from "./calendar.ts";

/** An integer number of grosze or cents. All arithmetic uses this unit. */
export type MinorUnits = number;
export type SampleCurrency = BankAccount["currency"];

/** Exchange rates are integers in units of 1/10,000 PLN. */
const RATE_SCALE = 10_000;
const MIN_SCALED_RATE_BY_CURRENCY = { EUR: 42_100, USD: 37_400 };

/** Returns `amount * numerator / denominator`, rounded half away from zero. */
export function scaleAmount(amount: MinorUnits, numerator: number, denominator: number): MinorUnits {
  const rounded = Math.floor((Math.abs(amount) * numerator + denominator / 2) / denominator);
  // `0 - rounded` avoids negative zero.
  return amount < 0 ? 0 - rounded : rounded;
}

export function computeTaxAmount(netAmount: MinorUnits, { rate }: TaxGroup): MinorUnits {
  return scaleAmount(netAmount, rate ?? 0, 100);
}

export function sumAmounts<Item>(items: readonly Item[], getAmount: (item: Item) => MinorUnits): MinorUnits {
  return items.reduce((total, item) => total + getAmount(item), 0);
}

/** Returns the double nearest to `amount / 100`, which JSON serializes with at most two decimal places. */
export function toMajorUnits(amount: MinorUnits): number {
  return amount / 100;
}

/** Returns a fictional exchange rate to PLN: a triangle wave with a period of 320 days, plus daily noise. */
function getScaledRate(currency: SampleCurrency, day: DayIndex): number {
  return currency === "PLN"
    ? RATE_SCALE
    : MIN_SCALED_RATE_BY_CURRENCY[currency] + Math.abs((day % 320) - 160) * 9 + ((day * 37) % 101);
}

export function getConversionRate(currency: SampleCurrency, day: DayIndex): number {
  return getScaledRate(currency, day) / RATE_SCALE;
}

export function convertToPln(amount: MinorUnits, currency: SampleCurrency, day: DayIndex): MinorUnits {
  return scaleAmount(amount, getScaledRate(currency, day), RATE_SCALE);
}

export function convertFromPln(amount: MinorUnits, currency: SampleCurrency, day: DayIndex): MinorUnits {
  return scaleAmount(amount, RATE_SCALE, getScaledRate(currency, day));
}
