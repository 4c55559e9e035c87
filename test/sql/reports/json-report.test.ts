import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseDataFile } from "../../../src/core/formats/yaml.ts";
import { SecretFieldMatcher } from "../../../src/core/json/secret-fields.ts";
import { convertJsonReport } from "../../../src/sql/reports/json-report.ts";

import { findSharedPath } from "../../support/prerequisites.ts";

const xeroSpecPath = findSharedPath("specs/xero-accounting.yaml");

const convertReport = (document, path = "/reports/x") =>
  convertJsonReport(
    document,
    { name: "report", endpoint: { kind: "other", operation: { path } } },
    new SecretFieldMatcher(),
  ).rows;

/** Returns the labels of the data rows of `document`, or the code of the error. */
function getLabels(document, labelName) {
  try {
    return convertReport(document)
      .map((row) => row[labelName])
      .join();
  } catch (error) {
    return error.code ?? error;
  }
}

test.each([
  ["a total", "A 1,B 2,Total 3", "A,B"],
  ["a total above its lines", "Total 3,A 1,B 2", "A,B"],
  ["a total without a label", "A 1,B 2, 3", "A,B"],
  ["a supplier named Total", "A 1,B 2,Total Energies 7", "A,B,Total Energies"],
  ["such a supplier and a total", "A 1,Total Energies 7,Total 8", "A,Total Energies"],
  [
    "such a supplier with an id and the amount of a total",
    "A 1 1,B 2 2,Total Energies 3 3,Total 6",
    "A,B,Total Energies",
  ],
  ["the same without other evidence", "A 1 1,B 2 2,Total Energies 3 3", "ambiguousReportRow"],
  ["subtotals and a computed line", "A 10,Total Income 10,B 3,C 4,Total Travel 7,Net Profit 3", "A,B,C"],
  ["a computed line without subtotals", "A 10,B 3,Gross Profit 7,C 5,Net Profit 2", "A,B,C"],
  ["German computed lines", "A 10,B 3,Rohertrag 7,C 5,Jahresüberschuss 2", "A,B,C"],
  ["French computed lines", "A 10,B 3,Marge brute 7,C 5,Résultat d'exploitation 2", "A,B,C"],
  ["an account with the name of a computed line", "A 10 1,Jahresüberschuss 4 2", "A,Jahresüberschuss"],
  ["a total that the lines do not prove", "A 1,B 2,Total 4", "ambiguousReportRow"],
  ["an unproven total with an id", "A 1 1,Total Expenses 4 2", "ambiguousReportRow"],
  ["a supplier whose whole name is Total", "A 1 1,Total 4 2", "A,Total"],
  ["a line that equals the sum by chance", "A 1,B 2,C 3", "A,B,C"],
])("separates lines with %s", (_, text, expected) => {
  const lines = text.split(",").map((line) => {
    const [, name, amount, code] = /^(\D*) (\d+)(?: (\d+))?$/.exec(line);
    return { name, amount: Number(amount), code };
  });
  expect(getLabels(JSON.parse(JSON.stringify({ lines })), "name")).toBe(expected);
});

test("omits a line whose type marks a total, but not a record whose type is summary", () => {
  const lines = [
    { id: 1, type: "summary", name: "A" },
    { type: "summary", name: "B" },
    { id: 3, row_type: "subtotal", name: "C" },
  ];
  expect(getLabels({ lines }, "name")).toBe("A");
});

test("omits computed lines in untitled sections, and rejects one that the amounts do not prove", () => {
  const buildRow = (label, amount, RowType = "Row", Attributes = []) => ({
    RowType,
    Cells: [{ Value: label, Attributes }, { Value: amount }],
  });
  const buildSection = (Title, label, amount) => ({
    Title,
    Rows: [
      buildRow(label, amount, "Row", [{ Id: "account", Value: "a1" }]),
      buildRow(`Total ${Title}`, amount, "SummaryRow"),
    ],
  });
  const buildReport = (netProfit) => ({
    Rows: [
      buildRow("", "2026", "Header"),
      buildSection("Income", "Sales", "100.00"),
      { Title: "", Rows: [buildRow("Gross Profit", "100.00")] },
      buildSection("Expenses", "Total Energies", "100.00"),
      buildSection("Other Income", "Interest", "5.00"),
      { Title: "", Rows: [buildRow("Jahresüberschuss", netProfit)] },
    ],
  });
  expect(getLabels(buildReport("5.00"), "label")).toBe("Sales,Total Energies,Interest");
  expect(getLabels(buildReport("6.00"), "label")).toBe("ambiguousReportRow");
});

test("keeps the postings in the heading of a parent account, and a line that its section's total includes", () => {
  const buildRow = (value, amount, id?) => ({ ColData: [{ value, id }, { value: amount }] });
  const rows = convertReport({
    Header: { Currency: "USD" },
    Columns: { Column: [{ ColTitle: "", ColType: "Account" }, { ColTitle: "Total" }] },
    Rows: {
      Row: [
        {
          Header: buildRow("Capital", "79.96", "55"),
          Rows: { Row: [buildRow("Shares", ".50", "56"), buildRow("Net Income", "2")] },
          Summary: buildRow("Total Capital", "82.46"),
        },
        { Summary: buildRow("Total Equity", "82.46") },
      ],
    },
  });
  expect(rows.map((row) => [row.section, row.Account, String(row.Total), row.account_id, row.Currency])).toEqual([
    ["Capital", "Capital", "79.96", "55", "USD"],
    ["Capital", "Shares", "0.50", "56", "USD"],
    ["Capital", "Net Income", "2", undefined, "USD"],
  ]);
});

test("reads the layouts of Xero's profit and loss: an empty period, and groups below an empty heading", () => {
  const buildRow = (RowType, label, amount) => ({ RowType, Cells: [{ Value: label }, { Value: amount }] });
  const buildSection = (Title, ...Rows) => ({ RowType: "Section", Title, Rows });
  const buildGroup = (title, label, amount) =>
    buildSection(title, buildRow("Row", label, amount), buildRow("SummaryRow", `Total ${title}`, amount));
  const buildComputedLine = (label, amount) => buildSection("", buildRow("Row", label, amount));
  const buildReport = (...sections) => ({
    Status: "OK",
    Reports: [{ ReportID: "ProfitAndLoss", Fields: [], Rows: [buildRow("Header", "", "31 Mar 25"), ...sections] }],
  });
  const emptyReport = buildReport(buildComputedLine("Gross Profit", "0.00"), buildComputedLine("Net Profit", "0.00"));
  expect(convertReport(emptyReport)).toEqual([]);
  const report = buildReport(
    buildGroup("Income", "Sales", "900.00"),
    buildSection("Less Cost of Sales"),
    buildGroup("Goods", "Purchases", "250.00"),
    buildGroup("Labour", "Wages", "100.00"),
    buildSection("", buildRow("SummaryRow", "Total Cost of Sales", "350.00")),
    buildComputedLine("Gross Profit", "550.00"),
    buildGroup("Less Operating Expenses", "Rent", "600.00"),
    buildComputedLine("Net Profit", "-50.00"),
  );
  expect(convertReport(report).map(({ label, parent_section }) => `${parent_section}: ${label}`)).toEqual([
    "Income: Sales",
    "Less Cost of Sales: Purchases",
    "Less Cost of Sales: Wages",
    "Less Operating Expenses: Rent",
  ]);
});

test.runIf(xeroSpecPath)("reads every report example in Xero's description", async () => {
  const { paths } = await parseDataFile(readFileSync(xeroSpecPath), xeroSpecPath);
  const rowsByName = {};
  for (const [reportPath, { get }] of Object.entries(paths).filter(([name]) => name.startsWith("/Reports/"))) {
    const { example } = get.responses[200].content["application/json"];
    if (example)
      rowsByName[reportPath.slice(9)] = convertReport(
        typeof example === "string" ? JSON.parse(example) : example,
        reportPath,
      );
  }
  expect(Object.fromEntries(Object.entries(rowsByName).map(([name, rows]) => [name, rows.length]))).toEqual({
    TenNinetyNine: 4,
    AgedPayablesByContact: 2,
    AgedReceivablesByContact: 3,
    BalanceSheet: 11,
    BankSummary: 1,
    BudgetSummary: 0,
    ExecutiveSummary: 23,
    TrialBalance: 19,
  });
  const sumCents = (name) =>
    rowsByName.TrialBalance.reduce((sum, row) => sum + Math.round(Number(String(row[name] ?? 0)) * 100), 0);
  expect([sumCents("YTD Debit"), sumCents("YTD Credit")]).toEqual([4_601_900, 4_601_900]);
  expect(rowsByName.BalanceSheet[0]).toMatchObject({
    parent_section: "Assets",
    section: "Bank",
    account_id: expect.any(String),
  });
  expect(rowsByName.BalanceSheet.at(-1)).toMatchObject({ parent_section: "Equity" });
});
