import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec, startApi } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { readJsonLines } from "../../support/multi-user-api.ts";
import {
  addSqlMethods,
  buildArraySchema,
  buildObjectSchema,
  DATE_SCHEMA,
  expectOutcomes,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxy,
} from "../../support/sql.ts";
import { startVitrine } from "../../support/vitrine.ts";

const LINE_SCHEMA = buildObjectSchema({ account: STRING_SCHEMA, name: STRING_SCHEMA, balance: NUMBER_SCHEMA });
const ID_PARAMETER = { name: "id", in: "path", required: true, schema: STRING_SCHEMA };
const buildCellRow = (RowType, ...values) => ({ RowType, Cells: values.map((Value) => ({ Value })) });

test("reads reports and single records as tables, and checks a trial balance against its journal", async () => {
  const responses = {
    "/journal": [
      { id: 1, account: "400", amount: -70.1, currency: "EUR" },
      { id: 2, account: "400", amount: -30.1, currency: "EUR" },
      { id: 3, account: "610", amount: 40, currency: "EUR" },
    ],
    "/journal/2": { data: { id: 2, account: "400", password: "hunter2" } },
    "/reports/trial-balance": {
      as_of: "2026-06-30",
      currency: "EUR",
      net_total: -55.2,
      lines: [
        { account: "400", name: "Sales", balance: -100.2 },
        { account: "610", name: "Total Energies", balance: 45 },
        { name: "Total", balance: -55.2 },
      ],
    },
    "/reports/bank": {
      Reports: [
        {
          Rows: [
            buildCellRow("Header", "Bank", "Total", "Password"),
            {
              Title: "Banks",
              Rows: [buildCellRow("Row", "A", "0.10", "hunter2"), buildCellRow("SummaryRow", "Total", "0.10")],
            },
          ],
        },
      ],
    },
    "/reports/short": { count: 9, lines: [{ name: "A" }] },
    "/reports/failed": { status: "error", lines: [] },
    "/company": { name: "Acme", offices: [{ city: "Oslo" }, { city: "Rome" }] },
  };
  const vitrine = await startSqlProxy(
    {
      "/journal": { schema: buildArraySchema({}) },
      "/journal/{id}": { parameters: [ID_PARAMETER] },
      "/reports/trial-balance": {
        parameters: [buildQueryParameter("as_of", DATE_SCHEMA, { required: true })],
        schema: buildObjectSchema({
          as_of: DATE_SCHEMA,
          currency: STRING_SCHEMA,
          lines: buildArraySchema(LINE_SCHEMA),
        }),
      },
      "/reports/bank": {},
      "/reports/short": {},
      "/reports/failed": { schema: buildObjectSchema({ lines: buildArraySchema(LINE_SCHEMA) }) },
      "/company": { schema: buildObjectSchema({ name: STRING_SCHEMA, offices: buildArraySchema({ type: "object" }) }) },
    },
    ({ path }) => responses[path],
  );
  const options = { arguments: { reports_trialBalance: { as_of: "2026-06-30" } } };
  const comparison = await vitrine.runSql(
    /```sql\n(.*?)```/s.exec(readFileSync(new URL("../../../docs/reports.md", import.meta.url), "utf8"))[1],
    options,
  );
  expect(comparison.data?.rows, comparison.text).toEqual([["610", "2026-06-30", "5.0000"]]);
  expect(await vitrine.queryRows("SELECT net_total FROM reports_trialBalance_summary", options)).toEqual([
    ["-55.2000"],
  ]);
  expect(vitrine.api.requests.filter(({ path }) => path === "/reports/trial-balance")).toHaveLength(1);
  const record = await vitrine.runSql("SELECT id, password FROM journal_get", {
    arguments: { journal_get: { id: "2" } },
  });
  expect(record.data.rows).toEqual([[2, "[masked]"]]);
  await expectOutcomes(vitrine, [
    ["FROM reports_trialBalance", "invalidArgument", "as_of"],
    ["SELECT section, Bank, Total, Password FROM reports_bank", [["Banks", "A", "0.1000", "[masked]"]]],
    ["SELECT Bank, Total FROM reports_bank_totals", [["Total", "0.1000"]]],
    ["FROM reports_failed", "incompleteTable"],
    ["FROM reports_short", "incompleteTable"],
    ["SELECT name, (SELECT count(*) FROM company_get_offices) FROM company_get", [["Acme", 2]]],
  ]);
  const { tables } = (await vitrine.call("sql.schema")).data;
  expect(tables.find(({ name }) => name === "reports_trialBalance")).toMatchObject({ required: ["as_of"] });
});

test("reads every page of a CSV response, and masks a column that only the first page names", async () => {
  const pages = ["name;amount;api_key\nA;1,50;hunter1\nB;2,25;hunter2\n", "C;3,00;hunter3\nTotal;6,75;\n"];
  const operation = {
    mediaType: "text/csv",
    parameters: [buildQueryParameter("page", { type: "integer", default: 1 })],
  };
  const vitrine = await startSqlProxy(
    { "/exports/sales": operation, "/exports/partial": { mediaType: "text/csv" }, "/exports/profit": {} },
    ({ path, query }, response) => {
      const isPartial = path === "/exports/partial";
      response.writeHead(200, { "content-type": "text/csv", ...(isPartial && { "x-total-count": "9" }) });
      if (path === "/exports/profit") return response.end("line,amount\nSales,10\nFreight,3\nGross Profit,7\n");
      return response.end(pages[isPartial ? 0 : Number(query.get("page") ?? 1) - 1] ?? "");
    },
  );
  await expectOutcomes(vitrine, [
    [
      "SELECT name, amount, api_key FROM exports_sales WHERE name > 'A'",
      [
        ["B", "2.2500", "[masked]"],
        ["C", "3.0000", "[masked]"],
      ],
    ],
    ["SELECT line FROM exports_profit", [["Sales"], ["Freight"]]],
    ["SELECT count(*) FROM exports_partial", "incompleteTable"],
  ]);
  expect((await vitrine.call("exports.sales", { page: 2 })).text).toBe("C;3,00;[masked]\nTotal;6,75;\n");
});

test("audits the request of a report, and reads its rows and totals from the disk store after a restart", async () => {
  const Rows = [
    buildCellRow("Header", "Bank", "Sum"),
    buildCellRow("Row", "A", "0.10"),
    buildCellRow("SummaryRow", "Total", "0.10"),
  ];
  const api = await startApi(() => ({ Rows }));
  const stateDir = createTempDirectory({ "openapi.json": buildSpec({ "/reports/bank": {} }) });
  const settings = { spec: `${stateDir}/openapi.json`, upstream: { url: api.url }, sql: { maxAgeSeconds: 600 } };
  for (const isRestarted of [false, true]) {
    api.requests.length = 0;
    // The restarted server requests the report once to verify the token, so only other rows show that it uses the store.
    if (isRestarted) Rows.splice(1);
    const vitrine = addSqlMethods(await startVitrine(settings, { stateDir }));
    expect(
      await vitrine.queryRows(
        "SELECT Bank, Sum FROM reports_bank UNION ALL SELECT Bank, Sum FROM reports_bank_totals ORDER BY Bank",
      ),
    ).toEqual([
      ["A", "0.1000"],
      ["Total", "0.1000"],
    ]);
    await vitrine.close();
    const { requests = [] } = readJsonLines(vitrine.settings.audit.path).findLast(
      (entry) => entry.tool === "sql.query",
    );
    expect(requests).toEqual(api.requests.map(() => ({ target: "/reports/bank", status: 200 })));
    expect(requests.length).toBeGreaterThan(0);
  }
});
