/** A seeded set of invoices in no vendor's format, and the results that the finance views must give for it. Amounts are in hundredths. */
import { createHash } from "node:crypto";

const CURRENCIES = ["EUR", "EUR", "USD", "JPY", "KWD"];
const AGEING_LIMITS = [0, 30, 60, 90, Number.POSITIVE_INFINITY];
const DAY_MS = 86_400_000;

export const addDays = (day, count) => new Date(Date.parse(day) + count * DAY_MS).toISOString().slice(0, 10);
export const sumBy = (items, getValue) => items.reduce((sum, item) => sum + getValue(item), 0);
export const getGross = ({ net, tax }) => net + tax;
export const getRemaining = (invoice) =>
  getGross(invoice) - sumBy(invoice.credits, getGross) - sumBy(invoice.payments, ({ amount }) => amount);
export const toGuid = (kind, id) => `0000000${kind}-0000-4000-8000-${String(id).padStart(12, "0")}`;

/** Generates `count` sales and purchase invoices of 2025, with drafts, voids, credit notes and part payments. */
export function generateInvoices(count, seed = 16) {
  let drawCount = 0;
  const drawInteger = (limit) => createHash("md5").update(`${seed}:${drawCount++}`).digest().readUInt32BE() % limit;
  return Array.from({ length: count }, (_, index) => {
    const currency = CURRENCIES[drawInteger(CURRENCIES.length)];
    const smallestUnit = currency === "JPY" ? 100 : 1;
    const computePercentage = (amount, percent) => Math.floor((amount * percent) / 100 / smallestUnit) * smallestUnit;
    const date = addDays("2025-01-01", drawInteger(300));
    const net = (1000 + drawInteger(500_000)) * smallestUnit;
    const invoice = {
      id: index + 1,
      isSale: index % 3 !== 2,
      status: { 4: "draft", 9: "void" }[index % 13] ?? "issued",
      partyId: 1 + drawInteger(6),
      currency,
      date,
      dueDate: addDays(date, [0, 14, 30, 60][drawInteger(4)]),
      net,
      tax: computePercentage(net, 19),
      credits: [],
      payments: [],
    };
    if (invoice.status !== "issued") return invoice;
    let day = date;
    if (drawInteger(5) === 0) {
      day = addDays(day, drawInteger(40));
      invoice.credits.push({
        id: invoice.id,
        date: day,
        net: computePercentage(net, 30),
        tax: computePercentage(invoice.tax, 30),
      });
    }
    for (const percent of [[], [100], [100], [100], [40], [25, 100]][drawInteger(6)]) {
      day = addDays(day, drawInteger(70));
      const id = invoice.id * 10 + invoice.payments.length;
      invoice.payments.push({ id, date: day, amount: computePercentage(getRemaining(invoice), percent) });
    }
    return invoice;
  });
}

const selectIssued = (dataset, isSale) =>
  dataset.filter((invoice) => invoice.status === "issued" && invoice.isSale === isSale);

/** Adds up the numbers of `entries`, which are `[keys, numbers]`, by their keys. Returns sorted rows. */
function sumByKeys(entries) {
  const rowsByKey = new Map();
  for (const [keys, numbers] of entries) {
    const totals = rowsByKey.get(keys.join())?.slice(keys.length) ?? [];
    rowsByKey.set(keys.join(), [...keys, ...numbers.map((number, index) => number + (totals[index] ?? 0))]);
  }
  return [...rowsByKey.keys()].sort().map((key) => rowsByKey.get(key));
}

/** Returns `[number, currency, days overdue, amount, paid, open]` for each invoice that is open at the end of `asOf`. */
export function computeOpenBalances(dataset, asOf, isSale = true) {
  const isPast = ({ date }) => date <= asOf;
  return selectIssued(dataset, isSale)
    .filter(isPast)
    .flatMap(({ id, currency, dueDate, credits, payments, ...invoice }) => {
      const amount = getGross(invoice) - sumBy(credits.filter(isPast), getGross);
      const paid = sumBy(payments.filter(isPast), (payment) => payment.amount);
      const daysOverdue = (Date.parse(asOf) - Date.parse(dueDate)) / DAY_MS;
      return amount === paid ? [] : [[id, currency, daysOverdue, amount, paid, amount - paid]];
    });
}

export function computeAgeing(dataset, asOf, isSale) {
  return sumByKeys(
    computeOpenBalances(dataset, asOf, isSale).map(([, currency, daysOverdue, , , open]) => {
      const bucket = AGEING_LIMITS.find((limit) => daysOverdue <= limit);
      return [[currency], [1, ...AGEING_LIMITS.map((limit) => (limit === bucket ? open : 0)), open]];
    }),
  );
}

/** Returns `[month, currency, party, net, gross]` of the sales or the purchases. */
export function computeTurnover(dataset, isSale) {
  return sumByKeys(
    selectIssued(dataset, isSale).flatMap((invoice) =>
      [invoice, ...invoice.credits].map((document) => {
        const sign = document === invoice ? 1 : -1;
        const keys = [document.date.slice(0, 7), invoice.currency, `Party ${invoice.partyId}`];
        return [keys, [sign * document.net, sign * getGross(document)]];
      }),
    ),
  );
}

/** Returns `[month, currency, in, out, net]` of the payments. */
export function computeCashFlow(dataset) {
  return sumByKeys(
    dataset.flatMap(({ isSale, currency, payments }) =>
      payments.map(({ date, amount }) => [
        [date.slice(0, 7), currency],
        isSale ? [amount, 0, amount] : [0, amount, -amount],
      ]),
    ),
  );
}
