import { test } from "vitest";
import { buildNumberedRows, startSqlProxyWithLists } from "../../../support/sql.ts";
import { expectGuardOutcomes } from "./expect-guard-outcomes.ts";

/** Nests `source` in 12 subqueries, each of which uses the amount twice. */
function nestSubqueries(source) {
  let sql = source;
  for (let depth = 0; depth < 12; depth++)
    sql = `SELECT id, amount + if(id = ${depth}, amount, 0) AS amount FROM (${sql})`;
  return sql;
}

test("checks a total whose terms double in each subquery", async () => {
  const { runSql } = await startSqlProxyWithLists({
    invoices: { rows: buildNumberedRows(2, () => ({ amount: 5 })) },
    tags: { rows: buildNumberedRows(3, (id) => ({ invoice: Math.min(id, 2) })) },
  });
  const joinTags = (source) => `SELECT i.id, i.amount FROM (${source}) i JOIN tags t ON t.invoice = i.id`;
  const invoices = "SELECT id, amount FROM invoices";
  const sums = [joinTags(nestSubqueries(invoices)), nestSubqueries(joinTags(invoices))].map(
    (source) => `SELECT sum(amount) FROM (${source})`,
  );
  await expectGuardOutcomes(runSql, {
    valid: sums.map((sql) => `${sql} WHERE id = 1`),
    fanOut: sums,
    queryNotVerifiable: [`SELECT sum(${Array(65).fill("amount").join(" + ")}) FROM invoices, tags`],
  });
});
