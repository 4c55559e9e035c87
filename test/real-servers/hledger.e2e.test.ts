import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findExecutable, findSharedPath } from "../support/prerequisites.ts";
import { checkSchemaAgainstEngine } from "../support/schema-agreement.ts";
import { addSqlMethods } from "../support/sql.ts";
import { startVitrine } from "../support/vitrine.ts";
import { normalizeDecimals, startServerProcess } from "./server-process.ts";

const HLEDGER_PATH = findExecutable("hledger");
const HLEDGER_WEB_PATH = findExecutable("hledger-web");
const SPEC_PATH = findSharedPath("specs/hledger-web.yaml");
const JOURNAL_FILE_NAME = "books.journal";
/** With these, no list has 10 rows. An unpaginated list of a common page size cannot be shown to be complete. */
const EXPENSE_ACCOUNTS = ["rent", "café", "travel", "office", "insurance"];
const TRANSACTION_COUNT = 150;
const POSTING_AMOUNTS_SQL = `transactions t
  JOIN transactions_tpostings p ON p._parent = t._row
  JOIN transactions_tpostings_pamount a ON a._parent = p._row`;

/** Builds a journal of sales and costs in two currencies over four months. One posting of each is left to hledger. */
function buildJournal() {
  const transactions = Array.from({ length: TRANSACTION_COUNT }, (_, index) => {
    const date = new Date(Date.UTC(2026, 0, 1 + ((index * 37) % 120))).toISOString().slice(0, 10);
    const cents = 100 + ((index * 7_919_311) % 900_000);
    const formatAmount = (value) => `${(value / 100).toFixed(2)} ${index % 4 === 0 ? "USD" : "EUR"}`;
    const postings =
      index % 3 === 0
        ? [`expenses:${EXPENSE_ACCOUNTS[(index / 3) % EXPENSE_ACCOUNTS.length]}  ${formatAmount(cents)}`]
        : [`income:sales  ${formatAmount(-cents)}`, `liabilities:vat  ${formatAmount(-Math.round(cents * 0.19))}`];
    const header = `${date} ${index % 5 ? "*" : "!"} (${index + 1}) Entry ${index + 1}  ; project:p${index % 3}`;
    return [header, ...postings, "assets:bank"].join("\n    ");
  });
  return ["P 2026-01-01 USD 0.92 EUR", ...transactions, ""].join("\n\n");
}

describe.runIf(HLEDGER_PATH && HLEDGER_WEB_PATH && SPEC_PATH)("hledger-web", () => {
  let server;

  beforeAll(async () => {
    server = await startServerProcess(({ port, directory }) => {
      writeFileSync(join(directory, JOURNAL_FILE_NAME), buildJournal());
      const args = ["--file", JOURNAL_FILE_NAME, "--serve-api", "--host", "127.0.0.1", "--port", port];
      return { program: HLEDGER_WEB_PATH, args };
    });
  });
  afterAll(() => server?.stop());

  const startHledgerProxy = async () =>
    addSqlMethods(await startVitrine({ spec: SPEC_PATH, upstream: { url: server.url } }));

  /** Returns `[account, commodity, balance]` for each line of `hledger balance` with `queryArgs`. */
  function runBalanceReport(...queryArgs) {
    const args = [
      "--file",
      JOURNAL_FILE_NAME,
      "balance",
      "--no-total",
      "--layout=bare",
      "--output-format=csv",
      ...queryArgs,
    ];
    const options = { cwd: server.directory, encoding: "utf8", env: { ...process.env, LC_ALL: "C.UTF-8" } };
    const [, ...lines] = execFileSync(HLEDGER_PATH, args, options).trim().split("\n");
    expect(lines.length).toBeGreaterThan(0);
    return normalizeDecimals(lines.map((line) => JSON.parse(`[${line}]`)));
  }

  test("month-end balances equal those of `hledger balance`", async () => {
    const { queryRows } = await startHledgerProxy();
    for (const [condition, queryArgs] of [
      ["t.tdate <= '2026-01-31'", ["--end=2026-02-01"]],
      ["t.tdate BETWEEN '2026-03-01' AND '2026-03-31'", ["--period=2026-03"]],
      ["t.tstatus = 'Cleared'", ["--cleared"]],
    ]) {
      const rows = await queryRows(`SELECT p.paccount, a.acommodity, sum(a.aquantity.floatingPoint)
        FROM ${POSTING_AMOUNTS_SQL} WHERE ${condition} GROUP BY ALL ORDER BY ALL`);
      expect(normalizeDecimals(rows), condition).toEqual(runBalanceReport(...queryArgs));
    }
    const accountRows = await queryRows(`SELECT aname, acommodity, aquantity.floatingPoint
      FROM accounts a JOIN accounts_aebalance b ON b._parent = a._row ORDER BY ALL`);
    expect(normalizeDecimals(accountRows)).toEqual(runBalanceReport());
  });

  test("the register of an account, whose rows are tuples, sums to its balance", async () => {
    const { queryRows } = await startHledgerProxy();
    const rows = await queryRows(
      `SELECT 'assets:bank', acommodity, sum(aquantity.floatingPoint)
        FROM accounttransactions_get_column5 GROUP BY ALL ORDER BY ALL`,
      { arguments: { accounttransactions_get: { name: "assets:bank" } } },
    );
    expect(normalizeDecimals(rows)).toEqual(runBalanceReport("assets:bank"));
  });

  test("rejects a sum over several commodities", async () => {
    const { runSql } = await startHledgerProxy();
    const sql = `SELECT p.paccount, sum(a.aquantity.floatingPoint) FROM ${POSTING_AMOUNTS_SQL} GROUP BY ALL`;
    expect(await runSql(sql)).toMatchObject({
      errorCode: "mixedCurrencies",
      text: expect.stringContaining("acommodity"),
    });
  });

  test("sql.schema agrees with the engine", async () => {
    const { call } = await startHledgerProxy();
    const argumentsByTable = { accounttransactions_get: { name: "assets:bank" } };
    const { disagreements, overview } = await checkSchemaAgainstEngine(call, { argumentsByTable });
    expect(disagreements).toEqual([]);
    const tables = new Map(overview.tables.map((table) => [table.name, table]));
    expect(tables.get("transactions").columns.tdate).toBe("DATE");
    expect([...tables.keys()]).toEqual(
      expect.arrayContaining(["transactions_tpostings_pamount", "transactions_tsourcepos", "accounts_aibalance"]),
    );
  });
});
