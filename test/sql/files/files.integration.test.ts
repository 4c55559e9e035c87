import { symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildSpec, startApi } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { startJwtProxy } from "../../support/jwt-issuer.ts";
import { readJsonLines } from "../../support/multi-user-api.ts";
import { buildHydraListOperation, buildHydraPage, expectOutcomes } from "../../support/sql.ts";
import { startVitrine } from "../../support/vitrine.ts";
import { buildWorkbook } from "../../support/workbook.ts";

const STATEMENT_CSV =
  "Kontoauszug\n\nDatum;Beleg;Betrag;Password\n02.01.2026;FV-1;1.500,00;hunter2\n13.01.2026;FV-2;64,99-;hunter3\nSumme;;1.435,01;\n";

/** Creates a directory whose `files` are old enough to be read without a wait. */
function createFileDirectory(files) {
  const directory = createTempDirectory(files);
  for (const name of Object.keys(files)) utimesSync(join(directory, name), 0, 0);
  return directory;
}

async function startWithFiles(directory, { sql, ...settings } = {}) {
  const invoices = [
    { id: 1, number: "FV-1", amount: 1500 },
    { id: 2, number: "FV-2", amount: 70 },
  ];
  const api = await startApi((request) => buildHydraPage(invoices, request));
  const vitrine = await startVitrine(
    {
      spec: buildSpec({ "/invoices": buildHydraListOperation() }),
      upstream: { url: api.url, auth: { bearer: "stored-token" } },
      sql: { files: directory, ...sql },
      ...settings,
    },
    { trustLocal: true },
  );
  const callLocally = (name, args) => vitrine.call(name, args, { token: null });
  return { ...vitrine, callLocally, runSql: (text) => callLocally("sql.query", { sql: text }) };
}

test("a file joins an API table, shows in sources, the schema and the audit log, and is read again when it changes", async () => {
  const directory = createFileDirectory({ "Bank Statement.csv": STATEMENT_CSV, "~$lock.xlsx": "x", "notes.txt": "x" });
  const vitrine = await startWithFiles(directory);
  const sql =
    "SELECT Datum, i.id, Betrag, Password FROM files.bank_statement JOIN invoices i ON i.number = Beleg ORDER BY 1";
  const { data } = await vitrine.runSql(sql);
  expect(data.rows).toEqual([
    ["2026-01-02", 1, "1500.0000", "[masked]"],
    ["2026-01-13", 2, "-64.9900", "[masked]"],
  ]);
  const skippedRows = ['row 1 (above the table): "Kontoauszug"', 'row 6 (total): "Summe | 1.435,01"'];
  const file = "Bank Statement.csv";
  expect(data.sources[1]).toMatchObject({ table: "files.bank_statement", file, rows: 2, requests: 0, skippedRows });
  expect(readJsonLines(vitrine.settings.audit.path).at(-1).files).toEqual([
    { name: file, modifiedAt: "1970-01-01T00:00:00.000Z" },
  ]);
  const { tables } = (await vitrine.callLocally("sql.schema", {})).data;
  expect(tables.slice(1)).toMatchObject([
    { name: "files.bank_statement", columns: { Datum: "DATE", Betrag: "DECIMAL(24,4)" }, skippedRows },
  ]);

  // The new content has the same size and modification time.
  writeFileSync(join(directory, file), STATEMENT_CSV.replace("02.01", "03.01"));
  utimesSync(join(directory, file), 0, 0);
  expect((await vitrine.runSql(sql)).data.rows[0][0]).toBe("2026-01-03");
});

test("sheets are tables, the guards apply, and a file or a column that cannot be read is rejected", async () => {
  const directory = createFileDirectory({
    "budget.xlsx": buildWorkbook([
      {
        name: "Plan",
        rows: [
          ["team", "amount"],
          ["IT", 100],
        ],
      },
      {
        name: "Q1",
        rows: [
          ["team", "amount"],
          ["IT", 1.234],
          ["IT", 2],
        ],
      },
    ]),
    "fees.csv": "text,amount\nA,€1.50\nB,£2.50\n",
    "unclear.csv": "text,date,amount\nA,03/04/2026,1.234\n",
    "settled.csv": "text,date,amount\nA,03/04/2026,1.234\n",
    "twice.csv": "a\n1\n",
    "Twice.tsv": "a\n1\n",
    "large.csv": "a\n".repeat(600_000),
  });
  const outsidePath = join(createFileDirectory({ "secret.csv": "a\n1\n" }), "secret.csv");
  symlinkSync(outsidePath, join(directory, "link.csv"));
  const fileSettings = { "settled.csv": { decimalSeparator: ",", dateOrder: "MDY" } };
  const vitrine = await startWithFiles(directory, { sql: { fileSettings }, limits: { sqlFileMb: 1 } });
  await expectOutcomes(vitrine, [
    ["SELECT sum(amount) FROM files.budget_q1", [["3.2340"]]],
    ["SELECT sum(b.amount) FROM files.budget b JOIN files.budget_q1 USING (team)", "fanOut"],
    ["SELECT sum(amount) FROM files.fees", "mixedCurrencies"],
    ["SELECT text FROM files.unclear", [["A"]]],
    [
      "SELECT sum(amount) FROM files.unclear",
      "columnTypeMismatch",
      "unclear.csv, row 2",
      "sql.fileSettings.unclear.decimalSeparator",
    ],
    ["SELECT count(*) FROM files.unclear WHERE date < '2026-04-01'", "columnTypeMismatch", "dateOrder"],
    ["SELECT date, amount FROM files.settled", [["2026-03-04", "1234.0000"]]],
    ["FROM files.twice", "ambiguousTableName"],
    ["FROM files.large", "fileTooLarge", "limits.sqlFileMb"],
    ["FROM files.link", "unreadableFile", "is not followed"],
    [`FROM files."${outsidePath}"`, "unknownTable"],
    ["FROM files.budget_q2", "unknownTable", "budget_q1"],
  ]);
  const { tables } = (await vitrine.callLocally("sql.schema", { table: "files.budget_q1" })).data;
  expect(tables).toMatchObject([
    { name: "files.budget_q1", sheet: "Q1", rows: 2 },
    { name: "files.budget", sheet: "Plan" },
  ]);
  expect((await vitrine.call("sql.query", { sql: "FROM files.fees" }, { token: "any-token" })).errorCode).toBe(
    "fileNotAllowed",
  );
});

test("over HTTP, only a role that names the file grants it, and only within the organization that owns it", async () => {
  const files = createFileDirectory({ "budget.csv": "a\n1\n", "budget_salaries.csv": "a\n2\n" });
  const roles = { admin: ["*"], controller: ["files.*"], planner: ["invoices.*", "files.budget"] };
  const ownedProxy = await startJwtProxy({ roles, sql: { files, filesOrganization: "acme" } });
  const unownedProxy = await startJwtProxy({ roles, sql: { files } });
  for (const [vitrine, role, organization, table, expected] of [
    [ownedProxy, "controller", "acme", "budget_salaries", [[2]]],
    [ownedProxy, "planner", "acme", "budget", [[1]]],
    [ownedProxy, "planner", "acme", "budget_salaries", "unknownTable"],
    [ownedProxy, "planner", "acme", "missing", "fileNotAllowed"],
    [ownedProxy, "admin", "acme", "budget", "fileNotAllowed"],
    [ownedProxy, "planner", "globex", "budget", "fileNotAllowed"],
    [ownedProxy, "planner", undefined, "budget", "fileNotAllowed"],
    [unownedProxy, "planner", "acme", "budget", "fileNotAllowed"],
    [unownedProxy, "planner", undefined, "budget", [[1]]],
  ]) {
    const token = await vitrine.signToken({ roles: [role], organization });
    const result = await vitrine.call("sql.query", { sql: `SELECT a FROM files.${table}` }, { token });
    expect.soft(result.errorCode ?? result.data.rows, `${role} of ${organization}: ${table}`).toEqual(expected);
  }
  const token = await ownedProxy.signToken({ roles: ["planner"], organization: "acme" });
  const { text } = await ownedProxy.call("sql.schema", {}, { token });
  expect(text).toContain("files.budget");
  expect(text).not.toContain("budget_salaries");
});
