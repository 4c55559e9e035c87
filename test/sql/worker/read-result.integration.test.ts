import { expect, test } from "vitest";
import { formatTruncatedRowCount } from "../../../src/core/sql-result.ts";
import { startSqlProxyWithLists } from "../../support/sql.ts";

test("rowCount is the number of rows before truncation, or a lower bound for a huge result", async () => {
  const { runSql } = await startSqlProxyWithLists({ entries: { rows: [] } }, { limits: { resultChars: 2000 } });
  const queryRange = async (size) => (await runSql(`FROM range(${size})`)).data;
  expect(await queryRange(0)).toMatchObject({ rowCount: 0, truncated: false });
  expect(await queryRange(3)).toMatchObject({ rowCount: 3, truncated: false });

  const truncatedResult = await queryRange(123_456);
  expect(truncatedResult).toMatchObject({ rowCount: 123_456, truncated: true });
  expect(formatTruncatedRowCount(truncatedResult)).toBe(`${truncatedResult.rows.length} of 123,456`);

  const hugeResult = await queryRange(10 ** 15);
  expect(hugeResult).toMatchObject({ rowCountIsLowerBound: true, truncated: true });
  expect(hugeResult.rowCount).toBeGreaterThan(hugeResult.rows.length);
  expect(formatTruncatedRowCount(hugeResult)).toContain("of at least");
});
