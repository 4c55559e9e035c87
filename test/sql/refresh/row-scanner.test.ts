import { expect, test } from "vitest";
import { RowScanner } from "../../../src/sql/refresh/row-scanner.ts";

const TIME = Date.UTC(2026, 0, 31, 9, 30);

function scanRows(json, keyFields = ["id"], timePath = ["at"]) {
  const bytes = Buffer.from(json);
  return new RowScanner(keyFields, timePath).scanRows(bytes, 0, bytes.length);
}

test.for([
  ['"2026-01-31T09:30:00Z"', TIME],
  ['"2026-01-31T10:30:00.000123+01:00"', TIME],
  ['"2026-01-31 04:30:00 -0500"', TIME],
  ['"2026-01-31 10:30:00+01"', TIME],
  ['"2026-01-31T09:30"', TIME],
  ['"2026-01-31"', Date.UTC(2026, 0, 31)],
  [String.raw`"\/Date(${TIME}+0000)\/"`, TIME],
  [`${TIME / 1000}`, TIME],
  [`"${TIME}"`, TIME],
  ['"31/01/2026"', Number.NaN],
  ["17", Number.NaN],
  ["null", Number.NaN],
])("reads the time %s, also in a nested field", ([json, expectedTime]) => {
  expect(scanRows(`{"at":${json}}`).times).toEqual([expectedTime]);
  expect(scanRows(`{"meta":{"at":${json}}}`, ["id"], ["meta", "at"]).times).toEqual([expectedTime]);
});

test("a key depends on each of its top-level fields, and on nothing else", () => {
  const rows = [
    '{"a":1,"b":2}',
    '{"x":{"a":5},"y":"},{","b":2,"a":1}',
    '{"a":2,"b":1}',
    '{"a":1,"b":null}',
    "{}",
    "[1]",
    "7",
  ];
  const [key, sameKey, swappedKey, ...missingKeys] = scanRows(rows.join(), ["a", "b"]).keys;
  expect([sameKey === key, swappedKey === key, missingKeys]).toEqual([true, false, Array(4).fill(Number.NaN)]);
  const longIds = ["9007199254740992", "9007199254740993", ...Array(20_000).keys()];
  expect(new Set(scanRows(longIds.map((id) => `{"id":${id}}`).join()).keys).size).toBe(longIds.length);
});
