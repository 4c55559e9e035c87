import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { buildDemoSettings } from "../../src/cli/commands/demo.ts";
import { startSampleData } from "../../src/demo/sample-data.ts";
import { generateSampleStatement } from "../../src/demo/sample-files.ts";
import { startServer } from "../../src/server.ts";
import { createTempDirectory } from "../support/files.ts";
import { shareSqlWorkers } from "../support/shared-sql-workers.ts";
import { addSqlMethods } from "../support/sql.ts";
import { createMcpClient } from "../support/vitrine.ts";

const COOKBOOK = readFileSync(new URL("../../docs/cookbook.md", import.meta.url), "utf8");
const [RECONCILIATION_SQL, CONSOLIDATION_SQL, BUDGET_SQL] = [...COOKBOOK.matchAll(/```sql\n(.*?)```/gs)]
  .map(([, sql]) => sql)
  .slice(15);
const CONTROLLER = { token: "demo" };
const toCents = (amount) => Math.round(Number(amount) * 100);

/** Sums `[key, cents, rate]` entries by key. Each sum is exact, and is rounded to cents half away from zero. */
function sumConverted(entries) {
  const sums = new Map();
  for (const [key, cents, rate] of entries) sums.set(key, (sums.get(key) ?? 0) + cents * Math.round(rate * 10_000));
  return new Map([...sums].map(([key, sum]) => [key, Math.sign(sum) * Math.floor((Math.abs(sum) + 5000) / 10_000)]));
}

test("the cookbook's reconciliation, consolidation and budget queries equal an independent calculation", async () => {
  const data = await startSampleData({ invoiceCount: 300 }, true);
  onTestFinished(data.close);
  const settings = await buildDemoSettings({ port: 0 }, data, createTempDirectory({}));
  const server = await startServer({ ...settings, logLevel: "error" });
  onTestFinished(() => server.close());
  shareSqlWorkers(server.service);
  const { queryRows, runSql } = addSqlMethods(createMcpClient(`http://127.0.0.1:${server.port}`));
  const { dataset } = data.api;
  const readCsvRows = (name) =>
    readFileSync(join(data.filesDirectory, name), "utf8")
      .split("\n")
      .map((line) => line.split(","));
  const rateRows = readCsvRows("exchange_rates.csv");
  const getRate = (date, currency) =>
    Number(rateRows.find((row) => row[0].startsWith(date.slice(0, 7)) && row[1] === currency)[2]);
  const isInLastQuarter = (date) => /^2026-1[012]/.test(date);

  const { bankOnlyLines, ledgerOnlyLines, lines } = generateSampleStatement(dataset);
  const differences = await queryRows(RECONCILIATION_SQL, { _profile: "north" }, CONTROLLER);
  const formatLine = (side) => (line) => [side, line.day, line.amount, line.description].join();
  expect(differences.map(([side, day, amount, text]) => [side, day, toCents(amount), text].join()).sort()).toEqual(
    [...bankOnlyLines.map(formatLine("bank")), ...ledgerOnlyLines.map(formatLine("ledger"))].sort(),
  );
  expect([differences.length, lines.filter(({ description }) => description === "SEPA TRANSFER").length]).toEqual([
    5, 2,
  ]);

  const revenueEntries = Object.entries({ north: dataset, south: data.secondApi.dataset }).flatMap(
    ([name, { invoices }]) =>
      invoices
        .filter(({ status, issueDate }) => status === "issued" && isInLastQuarter(issueDate))
        .flatMap(({ issueDate, amountNet, currency }) =>
          [name, null].map((company) => [
            `${issueDate.slice(0, 7)} ${company}`,
            toCents(amountNet),
            getRate(issueDate, currency),
          ]),
        ),
  );
  const revenueRows = await queryRows(CONSOLIDATION_SQL, {}, CONTROLLER);
  expect(revenueRows).toHaveLength(9);
  expect(new Map(revenueRows.map(([month, company, total]) => [`${month} ${company}`, toCents(total)]))).toEqual(
    sumConverted(revenueEntries),
  );

  const findRecord = (records, iri) => records.find((record) => record["@id"] === iri);
  const actuals = sumConverted(
    dataset.transactions
      .filter(
        ({ type, bookedAt }) => /^(purchase|supplierRefund|payroll|bankFee)$/.test(type) && isInLastQuarter(bookedAt),
      )
      .filter(({ counterparty }) => !findRecord(dataset.counterparties, counterparty)?.budgetNeutral)
      .map(({ costGroup, amountNet, bookedAt, currency }) => [
        findRecord(dataset.costGroups, costGroup)?.name ?? "Uncategorised",
        -toCents(amountNet),
        getRate(bookedAt, currency),
      ]),
  );
  const budgetRows = readCsvRows("budget.csv").filter(([quarter]) => quarter === "2026-Q4");
  const budgets = new Map(budgetRows.map(([, group, amount]) => [group, toCents(amount)]));
  const expectedComparison = [...new Set([...budgets.keys(), ...actuals.keys()])].sort().map((group) => {
    const [budget, actual] = [budgets.get(group) ?? 0, actuals.get(group) ?? 0];
    return [group, budget, actual, actual - budget];
  });
  const comparison = await queryRows(BUDGET_SQL, { _profile: "north" }, CONTROLLER);
  expect(comparison.map(([group, ...amounts]) => [group, ...amounts.map(toCents)])).toEqual(expectedComparison);

  expect((await runSql("FROM files.budget", {}, { token: "demo-clerk" })).failed).toBe(true);
});
