import { expect, onTestFinished, test } from "vitest";
import { startSampleApi } from "../../../../src/demo/sample-api.ts";
import { addSqlMethods } from "../../../support/sql.ts";
import { startVitrine } from "../../../support/vitrine.ts";
import { DEMO_QUERIES } from "./demo-queries.ts";
import { expectGuardOutcomes, findOfferedSql } from "./expect-guard-outcomes.ts";

async function startDemo(invoiceCount) {
  const api = await startSampleApi({ invoiceCount });
  onTestFinished(() => api.close());
  const vitrine = addSqlMethods(await startVitrine({ upstream: { url: api.url } }));
  return (sql, args) => vitrine.runSql(sql, args, { token: "demo" });
}

test("rejects a repeated or mixed-currency total, offers the right query, and applies allow", async () => {
  const runSql = await startDemo(2000);
  const joinedSql =
    "SELECT sum(i.amount) FROM invoices i JOIN invoices_lines l ON l._parent = i.id WHERE i.status = 'issued' AND i.currency = 'PLN'";
  const fanOut = await runSql(joinedSql);
  expect(fanOut.errorCode).toBe("fanOut");
  expect(fanOut.text).toMatch(/sum\(i\.amount\).* invoices .* invoices_lines/);
  expect((await runSql(findOfferedSql(fanOut.text))).data.rows).toEqual([["10486735.9400"]]);
  expect((await runSql(joinedSql, { allow: ["fanOut"] })).data.rows).toEqual([["21835271.6000"]]);
  expect((await runSql(joinedSql, { allow: ["mixedCurrencies"] })).errorCode).toBe("fanOut");
  const filtered = await runSql(`${joinedSql} AND l._index > 0`);
  expect((await runSql(findOfferedSql(filtered.text))).data.rows).toEqual([["10486735.9400"]]);

  const mixedSql = "SELECT sum(amount) FROM invoices WHERE status = 'issued'";
  const mixed = await runSql(mixedSql);
  expect(mixed.errorCode).toBe("mixedCurrencies");
  expect(mixed.text).toContain("EUR, PLN, USD");
  expect((await runSql(findOfferedSql(mixed.text))).data.rows).toContainEqual(["10486735.9400", "PLN"]);
  expect((await runSql(mixedSql, { allow: ["mixedCurrencies"] })).data.rows).toHaveLength(1);
  expect((await runSql(mixedSql)).errorCode).toBe("mixedCurrencies");
  expect((await runSql(mixedSql, { allow: ["everything"] })).errorCode).toBe("invalidArgument");
});

test("gives the expected outcome on each kind of query", { timeout: 120_000 }, async () => {
  await expectGuardOutcomes(await startDemo(200), DEMO_QUERIES);
});
