import { expect } from "vitest";

/**
 * Asserts that each of `queries` has the `errorCode` that is its key in `queriesByOutcome`, or none under `valid`.
 * The query that a rejection offers must run.
 */
export async function expectGuardOutcomes(runSql, queriesByOutcome) {
  for (const [outcome, queries] of Object.entries(queriesByOutcome)) {
    for (const sql of queries) {
      const { errorCode = "valid", text } = await runSql(sql);
      expect.soft(errorCode, `${sql}\n${text.slice(0, 400)}`).toBe(outcome);
      if (errorCode !== "fanOut" && errorCode !== "mixedCurrencies") continue;
      expect.soft(text, sql).toContain(`allow: ["${errorCode}"]`);
      const offeredSql = findOfferedSql(text);
      if (offeredSql) expect.soft((await runSql(offeredSql)).errorCode, offeredSql).toBeUndefined();
    }
  }
}

export const findOfferedSql = (message) => /: ((?:SELECT|WITH) .*)$/s.exec(message)?.[1];
