import fc from "fast-check";
import { expect, test } from "vitest";
import {
  compareNumberTexts,
  formatDecimal,
  formatEpochDate,
  getDisplayScale,
} from "../../../src/ui/components/format-values.ts";
import { buildSortedSql, parseSortOrder, sortRows } from "../../../src/ui/components/sort-rows.ts";

test.each([
  ["9919.3 2267.14", "9919.30 2267.14"],
  ["58003.2900 1.0000", "58003.29 1.00"],
  ["0.1250 3", "0.125 3.000"],
  ["100 20", "100 20"],
  ["1e21 0.5", "1e21 0.5"],
])("displays the column %s as %s", (column, expected) => {
  const texts = column.split(" ");
  expect(texts.map((text) => formatDecimal(text, getDisplayScale(texts))).join(" ")).toBe(expected);
});

test("formatting never changes a value, and comparing is exact", () => {
  const toDecimal = (units) =>
    `${units < 0n ? "-" : ""}${String(units < 0n ? -units : units)
      .padStart(7, "0")
      .replace(/\d{6}$/, ".$&")}`;
  const property = fc.property(fc.bigInt(), fc.bigInt(-2n, 2n), fc.nat(8), (units, difference, scale) => {
    const order = compareNumberTexts(formatDecimal(toDecimal(units + difference), scale), toDecimal(units));
    expect(order).toBe(Math.sign(Number(difference)));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ["/Date(1767225600000+0000)/", "2026-01-01"],
  ["/Date(1518685950940)/", "2018-02-15T09:12:30.940Z"],
  ["/Date(1767225600000-0330)/", "2025-12-31T20:30:00-03:30"],
  ["/Date(x)/", "/Date(x)/"],
])("displays %s as %s", (text, expected) => {
  expect(formatEpochDate(text)).toBe(expected);
});

test("sorts nulls last, and wraps a query only once", () => {
  const order = { columnIndex: 0, isDescending: true };
  expect(sortRows([[null], ["9"], ["1e2"], ["-inf"], ["10"]], order, true).flat()).toEqual([
    "1e2",
    "10",
    "9",
    "-inf",
    null,
  ]);
  const sortedSql = buildSortedSql(buildSortedSql("FROM t; -- all", { columnIndex: 4, isDescending: false }), order);
  expect([sortedSql, parseSortOrder(sortedSql)]).toEqual(["SELECT * FROM (\nFROM t\n) ORDER BY 1 DESC", order]);
});

test.each([
  ["-10.5", "-9", "1.25", "1.5"],
  ["2026-01-01 10:00:00", "2026-01-01 10:00:00.25", "2026-01-01 10:00:00.250001", "2026-01-01 10:00:00.5"],
  ["2026-10-24", "2026-10-25T02:30:00+02:00", "2026-10-25 02:10:00+01", "2026-10-25T01:20:00Z"],
  ["INV-9", "INV-10"],
])("sorts text by its value, from %s", (...texts) => {
  const rows = texts.toReversed().map((text) => [text]);
  expect(sortRows(rows, { columnIndex: 0, isDescending: false }, false).flat()).toEqual(texts);
});
