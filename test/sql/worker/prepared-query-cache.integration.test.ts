import { expect, test } from "vitest";
import { buildNumberedRows, startSqlProxyWithLists } from "../../support/sql.ts";

test("repeats an exact or a truncated result, and checks the query again on refetched rows", async () => {
  const rows = buildNumberedRows(3, (id) => ({ amount: id, currency: "EUR" }));
  const { runSql, queryRows } = await startSqlProxyWithLists({ bills: { rows } });
  const totalSql = "SELECT sum(amount) / 9 FROM bills";
  for (let runIndex = 0; runIndex < 3; runIndex++) {
    expect(await queryRows(totalSql)).toEqual([["0.666666666667"]]);
    expect((await queryRows("SELECT true, range FROM range(100000000)"))[1][1]).toBe(1);
  }
  rows[0] = { id: 1, amount: 1, currency: "USD" } as (typeof rows)[0];
  expect((await runSql(totalSql, { fresh: true })).errorCode).toBe("mixedCurrencies");
});
