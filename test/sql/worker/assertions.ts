import { expect } from "vitest";

/** Asserts that the query `sql` fails with `errorCode`, and that its message contains each of `expectedSubstrings`. */
export async function expectQueryError(vitrine, sql, errorCode, ...expectedSubstrings) {
  const result = await vitrine.runSql(sql);
  expect(result.errorCode, `${sql}: ${result.text}`).toBe(errorCode);
  for (const substring of expectedSubstrings) expect(result.text, sql).toContain(substring);
  return result;
}

/** Asserts that `SELECT count(*) FROM <fromClause>` returns `expectedCount` for each of `cases`. */
export async function expectRowCounts(vitrine, cases) {
  for (const [fromClause, expectedCount] of cases)
    expect(await vitrine.queryRows(`SELECT count(*) FROM ${fromClause}`), fromClause).toEqual([[expectedCount]]);
}
