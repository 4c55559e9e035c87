import { expect, test } from "vitest";
import { buildNumberedRows, INTEGER_SCHEMA, STRING_SCHEMA, startSqlProxyWithLists } from "../../support/sql.ts";
import { expectQueryError } from "./assertions.ts";

test("a mismatched value on the last page fails queries of its column, and does not make it text", async () => {
  const validValues = { hours: 5, score: "1.50", open: true, due: "2026-01-01", ref: 5, rate: "23", weight: "1.5" };
  const lastValues = {
    hours: "n/a",
    score: "high",
    open: "maybe",
    due: "soon",
    ref: "A1",
    rate: "exempt",
    weight: "heavy",
  };
  const rows = buildNumberedRows(150, (id) =>
    id < 150 ? { ...validValues, tax: { amount: 0.1 } } : { ...lastValues, tax: [] },
  );
  const vitrine = await startSqlProxyWithLists({
    tasks: { fields: { id: INTEGER_SCHEMA, weight: STRING_SCHEMA }, rows },
  });
  for (const column of ["hours", "score", "open", "due"]) {
    const sql = `SELECT max(${column}) FROM tasks`;
    const { text } = await expectQueryError(vitrine, sql, "columnTypeMismatch", `"${lastValues[column]}" in row 150`);
    expect(text.split(" ")[0], "starts with the column name, not the marker").toBe(`tasks.${column}`);
  }
  await expectQueryError(vitrine, "FROM tasks", "columnTypeMismatch", "row 150");
  expect(await vitrine.queryRows("SELECT max(ref), max(rate), sum(tax.amount) FROM tasks")).toEqual([
    ["A1", "exempt", "14.9000"],
  ]);
  await expectQueryError(vitrine, "SELECT sum(weight) FROM tasks", "queryFailed", "tasks.weight", '"heavy" in row 150');
});

test("reads scientific notation in strings, and a UTC offset after a space, exactly", async () => {
  const rows = [
    { id: 1, amount: "0E-8", code: "1e3", sent: "2026-03-31 23:30:00 -0500" },
    { id: 2, amount: "1.5E+2", code: "2e3", sent: "2026-03-31 23:30:00 UTC" },
    { id: 3, amount: "-1.234567890123456789e-1" },
  ];
  const { queryRows } = await startSqlProxyWithLists({ payments: { rows } }, { timeZone: "Europe/Warsaw" });
  expect(
    await queryRows(
      "SELECT sum(amount), max(code), first(sent ORDER BY id), first(sent) FILTER (id = 2) FROM payments",
    ),
  ).toEqual([["149.8765432109876543211", "2e3", "2026-03-31 23:30:00", "2026-04-01 01:30:00"]]);
});

test("exact_div and exact_avg reject floating-point operands and an out-of-range places argument", async () => {
  const vitrine = await startSqlProxyWithLists({ bills: { rows: buildNumberedRows(3) } });
  for (const [sql, ...expectedSubstrings] of [
    ["SELECT exact_div(1e0 / 3, 2, 2)", "DOUBLE"],
    ["SELECT exact_avg(id::DOUBLE / 3) FROM bills", "DOUBLE"],
    ["SELECT exact_div(1, 3, 13)", "places", "13"],
    ["SELECT exact_avg(id, places := -1) FROM bills", "places", "-1"],
    // The error is raised after the query has produced a row.
    ["SELECT n FROM range(3001) r(n) WHERE n = 0 OR n > 2999 AND exact_div(n, 3, 13) > 0", "places", "13"],
  ]) {
    const { text } = await expectQueryError(vitrine, sql, "invalidFunctionArgument", ...expectedSubstrings);
    expect(text, sql).not.toContain("[vitrine:");
  }
  await expectQueryError(vitrine, "SELECT error('custom message')", "queryFailed", "custom message");
});
