import { join } from "node:path";
import { expect, test } from "vitest";
import { buildQueryParameter } from "../../../support/api.ts";
import { createTempDirectory } from "../../../support/files.ts";
import {
  buildHydraListOperation,
  buildHydraPage,
  buildObjectSchema,
  DATE_SCHEMA,
  DATE_TIME_SCHEMA,
  STRING_SCHEMA,
  startSqlProxy,
} from "../../../support/sql.ts";

const FIELDS = {
  bookedAt: DATE_TIME_SCHEMA,
  dueDate: DATE_SCHEMA,
  team: STRING_SCHEMA,
  status: { type: "string", enum: ["draft", "issued", "void"] },
  priority: { type: "integer", enum: [1, 2] },
  payment: buildObjectSchema({ method: { type: "string", enum: ["card", "cash"] } }),
};
const ROWS = [
  ["2026-10-31T00:00:00", "2026-10-31", "red", "draft"],
  ["2026-11-30T15:30:00", "2026-11-30", "red", "issued"],
  ["2026-12-05T08:00:00", "2026-12-20", "blue", "legacy"],
  [`${new Date().toISOString().slice(0, 10)}T00:00:01`, null, "blue", null],
].map(([bookedAt, dueDate, team, status], index) => ({
  id: index + 1,
  bookedAt,
  dueDate,
  team,
  status,
  priority: 1,
  payment: { method: "card" },
}));
const VIEWS_SQL = `
  CREATE VIEW periods AS SELECT strftime(bookedAt, '%Y-%m') AS month, year(bookedAt) || '-Q' || quarter(bookedAt) AS quarter
    FROM entries WHERE id < 4 GROUP BY ALL;
  CREATE VIEW active AS SELECT id, status AS state FROM entries WHERE status <> 'cancelled';
  CREATE MACRO booked_until(last_day) AS TABLE SELECT id FROM entries WHERE bookedAt <= last_day;
  CREATE MACRO with_status(expected_status) AS TABLE SELECT id FROM entries WHERE status = expected_status;`;

function startEntriesProxy() {
  const filters = ["team", "status", "bookedAt[after]", "bookedAt[before]"].map((name) =>
    buildQueryParameter(name, STRING_SCHEMA),
  );
  const matchesFilters = (row, query) =>
    ["team", "status"].every((name) => !query.has(name) || query.get(name) === row[name]) &&
    row.bookedAt >= (query.get("bookedAt[after]") ?? "0") &&
    row.bookedAt <= (query.get("bookedAt[before]") ?? "9");
  return startSqlProxy(
    { "/entries": buildHydraListOperation(FIELDS, filters) },
    (request) =>
      buildHydraPage(
        ROWS.filter((row) => matchesFilters(row, request.query)),
        request,
      ),
    { views: [join(createTempDirectory({ "views.sql": VIEWS_SQL }), "views.sql")] },
  );
}

/** Asserts the row count or the error code of `SELECT count(*) FROM <key>` for each key of `expectedByFromClause`. */
async function expectOutcomes({ runSql }, expectedByFromClause) {
  for (const [fromClause, expected] of Object.entries(expectedByFromClause)) {
    const result = await runSql(`SELECT count(*) FROM ${fromClause}`);
    expect.soft(result.errorCode ?? result.data.rows[0][0], `${fromClause}: ${result.text}`).toBe(expected);
  }
}

/** Runs `condition` on `tableName`, and returns the row count for the correction that its rejection suggests. */
async function countRowsAfterCorrection({ runSql, queryRows }, tableName, condition) {
  const { text } = await runSql(`SELECT count(*) FROM ${tableName} WHERE ${condition}`);
  return (await queryRows(`SELECT count(*) FROM ${tableName} WHERE ${/`(.+?)`/.exec(text)?.[1]}`))[0][0];
}

test("rejects a comparison of a timestamp with a date only if it affects that day's rows", async () => {
  const vitrine = await startEntriesProxy();
  const code = "timestampComparedWithDate";
  await expectOutcomes(vitrine, {
    // The first query reads a table that is filtered by pushdown.
    "entries WHERE bookedAt BETWEEN '2026-11-01' AND '2026-11-30'": code,
    "entries WHERE bookedAt > DATE '2026-11-30'": code,
    "entries WHERE '2026-11-30' = bookedAt": code,
    "entries WHERE bookedAt <> '2026-11-30'": code,
    "entries WHERE bookedAt IN ('2026-10-31', '2026-11-30')": code,
    "entries WHERE bookedAt <= dueDate": code,
    "entries WHERE bookedAt <= current_date": code,
    "entries WHERE bookedAt <= last_day(DATE '2026-11-01')": code,
    "entries WHERE bookedAt <= DATE '2026-11-01' + INTERVAL 1 MONTH - INTERVAL 1 DAY": code,
    "entries WHERE bookedAt <= (SELECT max(dueDate) FROM entries WHERE id = 2)": code,
    "entries a JOIN entries b ON a.bookedAt = b.dueDate": code,
    "(WITH c AS (SELECT max(bookedAt) AS t FROM entries GROUP BY team) FROM c) WHERE t <= '2026-11-30'": code,
    "booked_until('2026-11-30')": code,
    "booked_until(DATE '2026-10-31')": 1,
    "entries WHERE bookedAt <= last_day(make_date(2026, 10, 1)) + 1": 1,
    "entries WHERE bookedAt <= DATE '2026-10-01' + INTERVAL 1 MONTH - INTERVAL 1 DAY": 1,
    "entries WHERE bookedAt >= '2026-11-30' AND bookedAt < '2026-12-05'": 1,
    "entries WHERE bookedAt BETWEEN '2026-11-30' AND '2026-12-01'": 1,
    "entries WHERE id < 4 AND bookedAt <= '2026-11-30 00:00:00'": 1,
    "entries WHERE id < 4 AND bookedAt <= dueDate + TIME '00:00'": 2,
    "entries WHERE bookedAt = bookedAt::DATE": 1,
    "entries WHERE date_trunc('day', bookedAt) = '2026-11-30' AND dueDate <= '2026-11-30'": 1,
  });
  expect(await countRowsAfterCorrection(vitrine, "entries", "bookedAt = '2026-11-30'")).toBe(1);
});

test("rejects a comparison of a text month or quarter with a date that selects the wrong periods", async () => {
  const vitrine = await startEntriesProxy();
  const code = "periodComparedWithDate";
  await expectOutcomes(vitrine, {
    "periods WHERE month >= '2026-10-01'": code,
    "periods WHERE month < '2026-12-01'": code,
    "periods WHERE month <= '2026-11-15'": code,
    "periods WHERE month IN ('2026-11-01')": code,
    "periods WHERE month = DATE '2026-11-01'": code,
    "periods WHERE quarter BETWEEN '2026-10-01' AND '2026-12-31'": code,
    "entries WHERE left(dueDate::VARCHAR, 7) = '2026-11-01'": code,
    "periods WHERE month <= '2026-11-30'": 2,
    "periods WHERE month >= '2026-01-01'": 3,
    "periods WHERE month >= '2026-11' AND quarter = '2026-Q4'": 2,
    "entries WHERE strftime(dueDate, '%Y-%m-%d') >= '2026-11-01'": 2,
  });
  expect(await countRowsAfterCorrection(vitrine, "periods", "month >= '2026-10-01'")).toBe(3);
  expect(await countRowsAfterCorrection(vitrine, "periods", "quarter = '2026-10-01'")).toBe(3);
  for (const condition of ["month >= DATE '2026-10-01'", "month BETWEEN DATE '2026-10-01' AND current_date"])
    expect((await vitrine.runSql(`FROM periods WHERE ${condition}`)).text).toContain("strftime");
});

test("rejects a literal that is neither in a column's enum nor in its rows", async () => {
  const vitrine = await startEntriesProxy();
  const code = "unknownEnumValue";
  // Pushdown of `team` excludes the only row with this status, which must still count as a known value.
  await expectOutcomes(vitrine, { "entries WHERE team = 'red' AND status <> 'legacy'": 2 });
  const { errorCode, text } = await vitrine.runSql("FROM entries WHERE status = 'paid'", { fresh: true });
  expect(errorCode).toBe(code);
  for (const value of ["paid", "draft", "issued", "void", "legacy"]) expect(text).toContain(`'${value}'`);
  expect(text).not.toContain("= 'void'");
  await expectOutcomes(vitrine, {
    "entries WHERE status NOT IN ('draft', 'paid')": code,
    "entries WHERE status IN ['draft', 'paid']": code,
    "entries WHERE CASE status WHEN 'paid' THEN true END": code,
    "entries HAVING count(*) FILTER (lower(status) = 'paid') = 0": code,
    "entries WHERE payment.method = 'wire'": code,
    "entries WHERE priority = 7": code,
    "active WHERE state = 'cancelled'": code,
    "with_status('paid')": code,
    "with_status('legacy')": 1,
    active: 3,
    "active WHERE 'cancelled' <> ''": 3,
    "entries WHERE status = 'void' OR priority = 2 OR team = 'green'": 0,
    "entries WHERE coalesce(status, 'none') = 'none'": 1,
    "entries WHERE upper(status) = 'LEGACY' AND status <> ''": 1,
    "entries JOIN (VALUES ('draft'), ('paid')) labels(status) USING (status)": 1,
  });
  expect(await countRowsAfterCorrection(vitrine, "entries", "status = 'Issued'")).toBe(1);
});
