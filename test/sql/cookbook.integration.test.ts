import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { startSampleApi } from "../../src/demo/sample-api.ts";
import { addSqlMethods } from "../support/sql.ts";
import { startVitrine } from "../support/vitrine.ts";
import { computeExpectedResults } from "./expected-results.ts";

/** Returns the SQL code blocks of a page in docs/. */
const readDocumentedQueries = (page) =>
  [...readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8").matchAll(/```sql\n(.*?)```/gs)].map(
    ([, sql]) => sql,
  );
const DEMO_CALLER = { token: "demo" };

async function startSampleProxy(invoiceCount) {
  const api = await startSampleApi({ invoiceCount });
  onTestFinished(() => api.close());
  return { ...addSqlMethods(await startVitrine({ upstream: { url: api.url } })), dataset: api.dataset };
}

/** Parses a decimal as a number of hundredths, and asserts that it has no further nonzero digits. */
function parseHundredths(text) {
  const [integerPart, fraction = ""] = text.split(".");
  expect(fraction.slice(2)).toMatch(/^0*$/);
  return BigInt(integerPart + fraction.slice(0, 2).padEnd(2, "0"));
}

test.each([2000, 300])("the 15 cookbook queries are exact to the cent for %i invoices", async (invoiceCount) => {
  const { runSql, dataset } = await startSampleProxy(invoiceCount);
  // test/demo/month-end.integration.test.ts runs the later queries, which read files.
  const queries = readDocumentedQueries("cookbook.md").slice(0, 15);
  const expectedResults = computeExpectedResults(dataset);
  expect([queries.length, expectedResults.length]).toEqual([15, 15]);
  const formatSortedRows = (rows) =>
    rows.map((row) => row.map((cell) => (typeof cell === "bigint" ? `${cell}¢` : cell)).join(" | ")).sort();
  for (const [index, query] of queries.entries()) {
    const { columns, rows, truncated } = (await runSql(query, {}, DEMO_CALLER)).data;
    const exactRows = rows.map((row) =>
      row.map((cell, columnIndex) =>
        cell !== null && columns[columnIndex].type.startsWith("DECIMAL") ? parseHundredths(cell) : cell,
      ),
    );
    expect.soft(formatSortedRows(exactRows), `query ${index + 1}`).toEqual(formatSortedRows(expectedResults[index]));
    expect
      .soft([rows.length > 0, truncated, columns.some(({ approximate }) => approximate)], `query ${index + 1}`)
      .toEqual([true, false, false]);
  }
});

test("sql.schema is compact, needs no API request, and its examples and those of the manual run", async () => {
  const { runSql, call } = await startSampleProxy(200);
  const { text, data } = await call("sql.schema", {}, { token: "never-sent" });
  expect(text.length).toBeLessThan(14_000);
  expect(data.tables.find(({ name }) => name === "invoices")).toMatchObject({
    key: "id",
    description: expect.stringContaining("Drafts"),
    columns: { amount: "DECIMAL(24,4)", issueDate: "DATE" },
    joins: expect.arrayContaining(['invoices.client = counterparties."@id"']),
    filters: expect.arrayContaining(["status", "issueDate_after"]),
  });
  expect(data.views).toHaveLength(9);
  expect((await runSql("FROM receivables_ageing('2026-12-31')", {}, DEMO_CALLER)).text.length).toBeLessThan(4000);

  const documentedQueries = ["sql.md", "sql-types.md"]
    .flatMap(readDocumentedQueries)
    .filter((query) => !query.includes("CREATE"));
  for (const example of [...data.examples, ...documentedQueries])
    expect((await runSql(example, {}, DEMO_CALLER)).text, example).toMatch(/^{"columns"/);
});
