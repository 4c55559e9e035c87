// Computes the expected rows of the cookbook's queries from the sample dataset, without SQL. Amounts are BigInt cents.

const toCents = (amount) => BigInt(amount.toFixed(2).replace(".", ""));
const getNetCents = ({ amountNet }) => toCents(amountNet);
const sumBy = (items, getValue) => items.reduce((sum, item) => sum + getValue(item), 0n);
const getAbsoluteValue = (value) => (value < 0n ? -value : value);
const countDaysBetween = (startDate, endDate) => (Date.parse(endDate) - Date.parse(startDate)) / 86_400_000;
const getBookingDate = ({ bookedAt }) => bookedAt.slice(0, 10);
const formatQuarter = (date) => `${date.slice(0, 4)}-Q${Math.ceil(date.slice(5, 7) / 3)}`;
const compareDescending = (left, right) => (left < right ? 1 : left > right ? -1 : 0);
const getSignedCents = (line) => (line.direction === "incoming" ? 1n : -1n) * toCents(line.amount);

/** Returns the inflow, the outflow and the net total of `amounts`. */
const sumCashFlows = (amounts) => [
  sumBy(amounts, (amount) => (amount > 0n ? amount : 0n)),
  sumBy(amounts, (amount) => (amount < 0n ? -amount : 0n)),
  sumBy(amounts, (amount) => amount),
];

/** Returns `numerator / denominator` in hundredths, rounded half away from zero. */
function computeRatio(numerator, denominator) {
  if (denominator === 0n) return null;
  const thousandths = (getAbsoluteValue(numerator) * 1000n) / getAbsoluteValue(denominator);
  return ((thousandths + 5n) / 10n) * (numerator < 0n === denominator < 0n ? 1n : -1n);
}

/** Groups `items` like GROUP BY. Each row has the columns of `getKey(item)`, then those of `summarizeGroup(group)`. */
function aggregateGroups(items, getKey, summarizeGroup) {
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(getKey(item));
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups].map(([key, group]) => [...JSON.parse(key), ...summarizeGroup(group)]);
}

function findMatchingPairs(items, isMatch) {
  return items.flatMap((first, index) =>
    items.slice(index + 1).flatMap((second) => (isMatch(first, second) ? [[first, second]] : [])),
  );
}

/** Returns the rows of each query in docs/cookbook.md, in the order of that page. */
export function computeExpectedResults(dataset) {
  const recordsByIri = new Map(
    Object.values(dataset)
      .flat()
      .map((record) => [record["@id"], record]),
  );
  const getRecord = (iri) => recordsByIri.get(iri);
  const { transactions, paymentScheduleLines } = dataset;
  const issuedInvoices = dataset.invoices.filter(({ status }) => status !== "draft");
  const originalInvoices = issuedInvoices.filter(({ parent }) => !parent);
  const costs = transactions.filter(({ amountNet }) => amountNet !== null);

  // These come from the transactions' allocations. The view uses the invoices' payments, so the two are independent.
  const settlements = transactions.flatMap((transaction) =>
    transaction.allocations.map(({ invoice, amount }) => ({
      invoice: getRecord(invoice),
      date: getBookingDate(transaction),
      amount: toCents(amount),
    })),
  );

  function computeOpenBalances(asOfDate) {
    const balancesByInvoice = new Map();
    const addToBalance = (invoice, amount) => {
      const originalInvoice = getRecord(invoice.parent) ?? invoice;
      balancesByInvoice.set(originalInvoice, (balancesByInvoice.get(originalInvoice) ?? 0n) + amount);
    };
    for (const invoice of issuedInvoices)
      if (invoice.issueDate <= asOfDate) addToBalance(invoice, toCents(invoice.amount));
    for (const { invoice, date, amount } of settlements) if (date <= asOfDate) addToBalance(invoice, -amount);
    return [...balancesByInvoice].flatMap(([invoice, balance]) =>
      balance ? { ...invoice, balance, daysOverdue: countDaysBetween(invoice.dueDate, asOfDate) } : [],
    );
  }

  const ageingBuckets = [
    [-Infinity, 0],
    [1, 30],
    [31, 60],
    [61, 90],
    [91, Infinity],
    [-Infinity, Infinity],
  ];
  const ageing = aggregateGroups(
    computeOpenBalances("2026-09-30"),
    ({ currency }) => [currency],
    (group) => [
      group.length,
      ...ageingBuckets.map(([minDays, maxDays]) =>
        sumBy(group, ({ daysOverdue, balance }) => (daysOverdue >= minDays && daysOverdue <= maxDays ? balance : 0n)),
      ),
    ],
  );

  const overdueByClient = aggregateGroups(
    computeOpenBalances("2026-12-31").filter(({ daysOverdue }) => daysOverdue > 0),
    ({ currency, client }) => [currency, client],
    (group) => [sumBy(group, ({ balance }) => balance), Math.max(...group.map(({ daysOverdue }) => daysOverdue))],
  ).sort((left, right) => compareDescending(left[2], right[2]));
  const topOverdueClients = ["PLN", "EUR", "USD"]
    .flatMap((currency) => overdueByClient.filter((row) => row[0] === currency).slice(0, 10))
    .map(([currency, client, ...aggregates]) => [currency, getRecord(client).name, ...aggregates]);

  const daysToPay = aggregateGroups(
    settlements.filter(({ invoice }) => !invoice.parent),
    ({ invoice }) => [invoice.client, invoice.currency],
    (group) => {
      const paidCents = sumBy(group, ({ amount }) => amount);
      const weightedDays = sumBy(
        group,
        ({ amount, invoice, date }) => amount * BigInt(countDaysBetween(invoice.issueDate, date)),
      );
      return [paidCents, computeRatio(weightedDays, paidCents)];
    },
  ).map(([client, ...otherColumns]) => [getRecord(client).name, ...otherColumns]);

  const supplierIris = new Set(dataset.suppliers.map(({ counterparty }) => counterparty));
  const supplierSpend = aggregateGroups(
    costs.filter((cost) => supplierIris.has(cost.counterparty) && cost.bookedAt.startsWith("2026")),
    (cost) => [formatQuarter(cost.bookedAt), getRecord(cost.counterparty).name, cost.currency],
    (group) => [-sumBy(group, getNetCents)],
  );

  const costGroups = aggregateGroups(
    costs,
    (cost) => [getRecord(cost.costGroup)?.name ?? "Uncategorised", cost.currency],
    (group) => {
      const [currentYearCents, previousYearCents] = ["2026", "2025"].map(
        (year) => -sumBy(group, (cost) => (cost.bookedAt.startsWith(year) ? getNetCents(cost) : 0n)),
      );
      return [currentYearCents, previousYearCents, currentYearCents - previousYearCents];
    },
  );

  const vat = aggregateGroups(
    issuedInvoices
      .filter(({ issueDate }) => formatQuarter(issueDate) === "2026-Q2")
      .flatMap(({ lines, currency }) => lines.map((line) => ({ ...line, currency }))),
    (line) => [line.currency, getRecord(line.taxGroup).name],
    (group) => [
      sumBy(group, getNetCents),
      sumBy(group, (line) => computeRatio(getNetCents(line) * BigInt(getRecord(line.taxGroup).rate ?? 0), 10_000n)),
    ],
  );

  const cashFlow = aggregateGroups(
    transactions.filter(({ pairedTransaction, bookedAt }) => !pairedTransaction && bookedAt >= "2026"),
    ({ bookedAt, currency }) => [bookedAt.slice(0, 7), currency],
    (group) => sumCashFlows(group.map(({ amount }) => toCents(amount))),
  );

  const accountBalances = dataset.bankAccounts.map((account) => {
    const lastTransaction = transactions.findLast(({ bankAccount }) => bankAccount === account["@id"]);
    return [account.name, account.currency, toCents(lastTransaction?.balanceAfter ?? account.openingBalance)];
  });

  const getForecastWeek = ({ dueDate }) => Math.floor(countDaysBetween("2027-01-01", dueDate) / 7) + 1;
  const plannedPayments = paymentScheduleLines
    .filter((line) => !line.invoice && !line.transaction)
    .map((line) => ({ ...line, balance: getSignedCents(line) }));
  const forecast = aggregateGroups(
    [...computeOpenBalances("2026-12-31"), ...plannedPayments].filter(
      (item) => getForecastWeek(item) >= 1 && getForecastWeek(item) <= 13,
    ),
    (item) => [item.currency, getForecastWeek(item)],
    (group) => sumCashFlows(group.map(({ balance }) => balance)),
  );

  const duePayments = paymentScheduleLines
    .filter(({ dueDate, transaction }) => {
      const daysUntilDue = countDaysBetween("2026-12-31", dueDate);
      return !transaction && daysUntilDue >= 1 && daysUntilDue <= 30;
    })
    .map((line) => {
      const contract = getRecord(line.contract);
      return [line.dueDate, contract.id, contract.name, line.direction, line.currency, getSignedCents(line)];
    });

  const unmatchedReceipts = transactions
    .filter(({ type, allocations }) => type === "receipt" && allocations.length === 0)
    .map((receipt) => [receipt.id, getBookingDate(receipt), receipt.title, receipt.currency, toCents(receipt.amount)]);

  const irisWithAttachment = new Set(dataset.attachments.map(({ transaction }) => transaction));
  const undocumentedPurchases = transactions
    .filter(({ type, counterparty }) => type === "purchase" && getRecord(counterparty).requireAttachment)
    .filter((purchase) => !irisWithAttachment.has(purchase["@id"]))
    .map((purchase) => [
      purchase.id,
      getBookingDate(purchase),
      getRecord(purchase.counterparty).name,
      purchase.currency,
      toCents(purchase.amount),
    ]);

  const duplicates = [
    ...findMatchingPairs(
      originalInvoices.filter(({ contract }) => !contract),
      (first, second) =>
        first.client === second.client &&
        first.amount === second.amount &&
        Math.abs(countDaysBetween(first.issueDate, second.issueDate)) <= 7,
    ).map(([first, second]) => ["invoice", first.id, second.id, second.currency, toCents(second.amount)]),
    // A payment's title is the number of the supplier's invoice.
    ...findMatchingPairs(
      transactions.filter(({ type, contract }) => type === "purchase" && !contract),
      (first, second) => first.counterparty === second.counterparty && first.title === second.title,
    ).map(([first, second]) => ["payment", first.id, second.id, second.currency, -toCents(second.amount)]),
  ];

  const projectMargins = aggregateGroups(
    [...issuedInvoices, ...costs].filter(({ project }) => project),
    ({ project, currency }) => [getRecord(project).id, getRecord(project).name, currency],
    (group) => {
      const margin = sumBy(group, getNetCents);
      const invoices = group.filter(({ lines }) => lines);
      const revenue = sumBy(invoices, getNetCents);
      return [revenue, revenue - margin, margin, computeRatio(100n * margin, revenue)];
    },
  );

  const quarterlyRevenue = aggregateGroups(
    issuedInvoices,
    ({ currency, issueDate }) => [currency, formatQuarter(issueDate)],
    (group) => {
      const clientRevenues = aggregateGroups(
        group,
        ({ client }) => [client],
        (clientInvoices) => [sumBy(clientInvoices, getNetCents)],
      ).map(([, revenue]) => revenue);
      const totalRevenue = sumBy(group, getNetCents);
      return [totalRevenue, computeRatio(100n * clientRevenues.sort(compareDescending)[0], totalRevenue)];
    },
  );
  const revenueTrend = quarterlyRevenue.map(([currency, quarter, revenue, topClientShare]) => {
    const previousRow = quarterlyRevenue.findLast((row) => row[0] === currency && row[1] < quarter);
    return [currency, quarter, revenue, previousRow ? revenue - previousRow[2] : null, topClientShare];
  });

  return [
    ageing,
    topOverdueClients,
    daysToPay,
    supplierSpend,
    costGroups,
    vat,
    cashFlow,
    accountBalances,
    forecast,
    duePayments,
    unmatchedReceipts,
    undocumentedPurchases,
    duplicates,
    projectMargins,
    revenueTrend,
  ];
}
