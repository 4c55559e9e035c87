import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { describe, expect, test } from "vitest";
import { DATASET_END_DATE, generateSampleDataset } from "../../src/demo/dataset.ts";
import { FINANCE_SPEC_PATH } from "../../src/package.ts";

const toCents = (amount) => Math.round(amount * 100);
const sumCents = (rows, field = "amount") => rows.reduce((sum, row) => sum + toCents(row[field]), 0);
const countDuplicates = (rows, getKey) => rows.length - new Set(rows.map((row) => JSON.stringify(getKey(row)))).size;

describe.each([0, 1, 100, 2000])("a dataset of %i invoices", (invoiceCount) => {
  const dataset = generateSampleDataset(invoiceCount);
  const { invoices, transactions } = dataset;
  const records = Object.values(dataset).flat();
  const recordsByIri = new Map(records.map((record) => [record["@id"], record]));
  const getRecord = (iri) => recordsByIri.get(iri);

  test("has that many invoices, and is deterministic", () => {
    expect(invoices).toHaveLength(invoiceCount);
    expect(JSON.stringify(generateSampleDataset(invoiceCount)) === JSON.stringify(dataset)).toBe(true);
  });

  test("matches the spec, and has consecutive ids and no dangling reference", () => {
    const { components } = JSON.parse(readFileSync(FINANCE_SPEC_PATH, "utf8"));
    for (const schema of Object.values(components.schemas)) schema.additionalProperties = false;
    const ajv = addFormats(
      new Ajv2020({ strict: false, formats: { decimal: /^\d+\.\d\d$/, "iri-reference": /^\/[a-z-]+\/\d+$/ } }),
    );
    for (const rows of Object.values(dataset).filter(({ length }) => length > 0)) {
      ajv.validate({ components, items: { $ref: `#/components/schemas/${rows[0]["@type"]}` } }, rows);
      expect(ajv.errors).toBeNull();
      expect(rows.filter(({ id }, index) => id !== index + 1)).toEqual([]);
    }
    const json = JSON.stringify(dataset);
    expect(json.match(/(?<=")\/[a-z-]+\/\d+(?=")/g).filter((iri) => !getRecord(iri))).toEqual([]);
    // No amount has a third decimal place.
    expect(json.match(/"(amount\w*|unitPrice|\w*[bB]alance\w*)":-?\d+\.\d{3}/)).toBeNull();
  });

  test("has invoice totals that equal the sums of their lines and payments", () => {
    for (const invoice of invoices) {
      for (const { quantity, unitPrice, taxGroup, amountNet, amountTax, amount } of invoice.lines) {
        const netAmount = quantity * toCents(unitPrice);
        // `+ 0` converts negative zero to zero.
        const taxAmount =
          Math.sign(netAmount) * Math.round((Math.abs(netAmount) * (getRecord(taxGroup).rate ?? 0)) / 100) + 0;
        expect([amountNet, amountTax, amount].map(toCents)).toEqual([netAmount, taxAmount, netAmount + taxAmount]);
      }
      for (const field of ["amountNet", "amountTax", "amount"])
        expect(sumCents(invoice.lines, field)).toBe(toCents(invoice[field]));
      expect(sumCents(invoice.payments)).toBe(toCents(invoice.amountPaid));
      expect(Math.abs(invoice.amountPaid)).toBeLessThanOrEqual(
        invoice.status === "draft" ? 0 : Math.abs(invoice.amount),
      );
      expect(invoice.payments.filter(({ date }) => date < invoice.issueDate || date > DATASET_END_DATE)).toEqual([]);
      if (invoice.parent) expect(getRecord(invoice.parent).childrenInvoices).toContain(invoice["@id"]);
    }
    expect(
      countDuplicates(
        invoices.filter(({ name }) => name),
        ({ name }) => name,
      ),
    ).toBe(0);
  });

  test("records each payment identically on the invoice and on the transaction", () => {
    const invoicePayments = invoices.flatMap((invoice) =>
      invoice.payments.map(({ transaction, date, amount }) =>
        [invoice["@id"], transaction, date, amount, invoice.currency, invoice.client].join(),
      ),
    );
    const transactionAllocations = transactions.flatMap((row) =>
      row.allocations.map(({ invoice, amount }) =>
        [invoice, row["@id"], row.bookedAt.slice(0, 10), amount, row.currency, row.counterparty].join(),
      ),
    );
    expect(invoicePayments.sort()).toEqual(transactionAllocations.sort());
    expect(
      transactions.filter((row) => row.allocations.length > 0 && sumCents(row.allocations) !== toCents(row.amount)),
    ).toEqual([]);
  });

  test("has running balances that start at the opening balance and stay positive", () => {
    const balanceByAccount = new Map(
      dataset.bankAccounts.map((account) => [account["@id"], toCents(account.openingBalance)]),
    );
    for (const { bankAccount, amount, balanceAfter, currency } of transactions) {
      balanceByAccount.set(bankAccount, balanceByAccount.get(bankAccount) + toCents(amount));
      expect([toCents(balanceAfter), balanceAfter > 0, currency]).toEqual([
        balanceByAccount.get(bankAccount),
        true,
        getRecord(bankAccount).currency,
      ]);
    }
  });

  test("orders transactions chronologically in Warsaw time, from the first day to the last", () => {
    const warsawFormatter = new Intl.DateTimeFormat("sv", {
      timeZone: "Europe/Warsaw",
      dateStyle: "short",
      timeStyle: "medium",
    });
    const timestamps = transactions.map(({ bookedAt }) => bookedAt);
    expect(
      timestamps.filter(
        (timestamp) => warsawFormatter.format(new Date(timestamp)) !== timestamp.slice(0, 19).replace("T", " "),
      ),
    ).toEqual([]);
    expect(timestamps).toEqual(timestamps.toSorted());
    expect([timestamps[0].slice(0, 10), timestamps.at(-1).slice(0, 10)]).toEqual(["2025-01-01", "2026-12-31"]);
  });

  test("has transfers, attachments and schedule lines that match the records they reference", () => {
    const convertToPln = ({ amount, conversionRate }) => amount * conversionRate;
    for (const row of transactions.filter(({ type }) => type === "transfer")) {
      expect(getRecord(row.pairedTransaction).pairedTransaction).toBe(row["@id"]);
      expect(convertToPln(row) + convertToPln(getRecord(row.pairedTransaction))).toBeCloseTo(0, 2);
    }
    for (const attachment of dataset.attachments) {
      const { amount, amountNet, counterparty } = attachment;
      expect(toCents(amountNet) + toCents(attachment.amountTax)).toBe(toCents(amount));
      expect(getRecord(attachment.transaction)).toMatchObject({
        amount: -amount,
        amountNet: -amountNet,
        counterparty,
        attachments: [attachment["@id"]],
      });
    }
    for (const { invoice, transaction, amount, dueDate, contract } of dataset.paymentScheduleLines) {
      if (invoice) expect(getRecord(invoice)).toMatchObject({ amount, dueDate, contract });
      else if (transaction) expect(getRecord(transaction)).toMatchObject({ amount: -amount, contract });
      else expect(dueDate > DATASET_END_DATE).toBe(true);
    }
  });
});

describe("the default dataset contains", () => {
  const { invoices, transactions, attachments, paymentScheduleLines, counterparties, projects, taxGroups } =
    generateSampleDataset();
  const getCounterparty = (row) => counterparties.find((counterparty) => counterparty["@id"] === row.counterparty);
  const purchases = transactions.filter(({ type }) => type === "purchase");
  const purchasesWithoutAttachment = purchases.filter((row) => row.attachments.length === 0);
  const getUtcMonth = (timestamp) => new Date(timestamp).toISOString().slice(0, 7);
  const getInvoiceKey = ({ client, issueDate, amount }) => [client, issueDate, amount];

  test.each(
    Object.entries({
      drafts: invoices.filter(({ status }) => status === "draft"),
      corrections: invoices.filter(({ type, amount }) => type === "correction" && amount < 0),
      "invoices paid in two installments": invoices.filter(({ payments }) => payments.length === 2),
      "partially paid invoices": invoices.filter(({ amountPaid, amount }) => amountPaid > 0 && amountPaid < amount),
      "long overdue invoices": invoices.filter((row) => row.name && row.amountPaid === 0 && row.dueDate < "2026-09"),
      "invoices with mixed rates": invoices.filter(({ lines }) => new Set(lines.map((line) => line.taxGroup)).size > 1),
      "payments of several invoices": transactions.filter(({ allocations }) => allocations.length > 1),
      "refunds to clients": transactions.filter(({ type, amount }) => type === "clientRefund" && amount < 0),
      "refunds from suppliers": transactions.filter(({ type, amount }) => type === "supplierRefund" && amount > 0),
      "internal transfers": transactions.filter(({ pairedTransaction }) => pairedTransaction),
      "unmatched receipts": transactions.filter(
        ({ type, allocations }) => type === "receipt" && allocations.length === 0,
      ),
      "uncategorized costs": purchases.filter(({ costGroup }) => costGroup === null),
      "payments without a required attachment": purchasesWithoutAttachment.filter(
        (row) => getCounterparty(row).requireAttachment,
      ),
      "payments that require no attachment": purchasesWithoutAttachment.filter(
        (row) => !getCounterparty(row).requireAttachment,
      ),
      "transactions that fall in another quarter in UTC": transactions.filter(
        ({ bookedAt }) => /-(01|04|07|10)-01T/.test(bookedAt) && !bookedAt.startsWith(getUtcMonth(bookedAt)),
      ),
      "future schedule lines that are already invoiced": paymentScheduleLines.filter(
        (line) => line.invoice && line.dueDate > DATASET_END_DATE,
      ),
      "outgoing payments due within 30 days": paymentScheduleLines.filter(
        ({ direction, dueDate }) => direction === "outgoing" && dueDate.startsWith("2027-01"),
      ),
      "projects with revenue and cost": projects.filter((project) =>
        [invoices, purchases].every((rows) => rows.some((row) => row.project === project["@id"])),
      ),
      "non-ASCII names": counterparties.filter(({ name }) => /[^ -~]/.test(name)),
    }),
  )("%s", (_, rows) => expect(rows.length).toBeGreaterThan(2));

  test("a few duplicates, and many recurring fees", () => {
    for (const count of [
      countDuplicates(invoices, getInvoiceKey),
      countDuplicates(attachments, (row) => [row.counterparty, row.number]),
    ]) {
      expect(count).toBeGreaterThan(2);
      expect(count).toBeLessThan(15);
    }
    expect(
      countDuplicates(
        invoices.filter((row) => row.contract),
        (row) => [row.client, row.amount],
      ),
    ).toBeGreaterThan(50);
    expect(
      countDuplicates(
        purchases.filter((row) => row.contract),
        (row) => [row.counterparty, row.amount],
      ),
    ).toBeGreaterThan(50);
    expect(countDuplicates(counterparties, ({ name }) => name)).toBe(0);
  });

  test("three currencies, and sales at every VAT rate, including 0% and exempt", () => {
    expect(new Set(invoices.map(({ currency }) => currency))).toEqual(new Set(["PLN", "EUR", "USD"]));
    const usedTaxGroupIris = new Set(invoices.flatMap(({ lines }) => lines.map(({ taxGroup }) => taxGroup)));
    expect(taxGroups.filter((group) => usedTaxGroupIris.has(group["@id"])).map(({ rate }) => rate)).toEqual([
      23,
      8,
      5,
      0,
      null,
    ]);
  });
});
